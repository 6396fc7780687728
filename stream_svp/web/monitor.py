"""`/health`, `/metrics` and the board. The daemon's own loop answers, which proves it alive."""

import logging
import os
import socket
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler
from prometheus_client.aiohttp import make_aiohttp_handler

from stream_svp import urls
from stream_svp.daemon.control import api_address, is_owner
from stream_svp.daemon.status import Daemon
from stream_svp.errors import InputError, SvpError
from stream_svp.settings.schema import MonitorSettings
from stream_svp.web.access import Access
from stream_svp.web.api import LOGIN, Api
from stream_svp.web.metrics import Metrics
from stream_svp.web.pages import PAGE, add_headers, add_page

log = logging.getLogger(__name__)

MAX_REQUEST_BYTES = 2**16

_OPEN_TO_ALL = ("/health", "/metrics")


@asynccontextmanager
async def monitoring(daemon: Daemon, metrics: Metrics) -> AsyncIterator[None]:
    settings, access = daemon.plan.settings.monitor, Access(daemon)
    api = Api(daemon, access)
    app = _make_app(daemon, metrics, access, api)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.2, keepalive_timeout=75)
    await runner.setup()
    try:
        if settings.enabled and await _listen(runner, settings):
            api.board = settings.listen
        if daemon.plan.config:
            await _listen_for_studio(runner, daemon.plan.config)
        yield
    finally:
        await runner.cleanup()


def _make_app(daemon: Daemon, metrics: Metrics, access: Access, api: Api) -> web.Application:
    async def show_health(_: web.Request) -> web.Response:
        # 200 even when degraded: a restart mends no camera or broker, and blinds the others.
        return web.json_response(daemon.health())

    @web.middleware
    async def guard(request: web.Request, handler: Handler) -> web.StreamResponse:
        is_from_owner = _is_from_owner(request)
        if not (api.board or is_from_owner):
            return _refusal(request, 403, "it belongs to another user, and its board is off")
        if request.path in _OPEN_TO_ALL:
            return await handler(request)
        try:
            if not is_from_owner:
                access.check_address(request)
                if request.match_info.route.name not in (PAGE, LOGIN):
                    access.check_login(request)
            response = await handler(request)
        except web.HTTPError as error:
            response = _refusal(request, error.status, error.text or "")
            for name in error.headers.keys() - {"Content-Type"}:
                response.headers[name] = error.headers[name]
        except SvpError as error:
            response = _refusal(request, 400 if isinstance(error, InputError) else 500, str(error))
        await add_headers(request, response)
        return response

    app = web.Application(middlewares=[guard], client_max_size=MAX_REQUEST_BYTES)
    app.router.add_get("/health", show_health)
    app.router.add_get("/metrics", make_aiohttp_handler(metrics.registry))
    app.add_routes(api.routes())
    add_page(app, Path(__file__).parent, "board/*")
    return app


def _is_from_owner(request: web.Request) -> bool:
    """The daemon's own user can read its password anyway. No browser can reach that socket."""
    channel = request.get_extra_info("socket")
    return bool(channel) and channel.family == socket.AF_UNIX and is_owner(channel)


def _refusal(request: web.Request, status: int, text: str) -> web.Response:
    if request.path.startswith("/api/"):
        return web.json_response({"error": urls.scrubbed(text)}, status=status)
    return web.Response(text=text, status=status)


async def _listen(runner: web.AppRunner, settings: MonitorSettings) -> bool:
    try:
        await web.TCPSite(runner, *settings.address).start()
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        problem = f"cannot serve metrics on {settings.listen} ({reason}); set monitor.listen"
        if "listen" in settings.model_fields_set:
            raise InputError(problem) from None
        log.warning("%s", problem)  # probably a second daemon, whose cameras matter more
        return False
    return True


async def _listen_for_studio(runner: web.AppRunner, config: Path) -> None:
    try:
        await web.UnixSite(runner, api_address(config)).start()
    except OSError as error:  # another daemon runs the same file
        log.warning("the studio cannot reach this daemon (%s)", error.strerror)
