"""Serve the page and its calls."""

import asyncio
import json
import logging
import os
import secrets
import signal
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from aiohttp import web
from aiohttp.typedefs import Handler
from pydantic import ValidationError
from pydantic_core import to_json

from stream_svp import urls
from stream_svp.errors import InputError, SvpError
from stream_svp.for_trainer.pages import add_headers, add_page
from svp_trainer.studio.api import Api
from svp_trainer.studio.guard import guard
from svp_trainer.studio.project import Conflict, Project
from svp_trainer.studio.uploads import Uploads

log = logging.getLogger(__name__)

MAX_CALL_BYTES = 2**20

_PACKAGE = Path(__file__).parents[1]
_THREADS = 24  # most of them wait, for a camera or for a clip's reader


def make_app(project: Project, token: str) -> web.Application:
    api, uploads = Api(project), Uploads(project)

    async def call(request: web.Request) -> web.Response:
        if (function := api.calls.get(request.match_info["name"])) is None:
            raise web.HTTPNotFound
        try:
            arguments = dict(json.loads(await request.read()))
        except (ValueError, TypeError, RecursionError):
            raise InputError("a call takes a JSON object") from None
        body = await asyncio.to_thread(lambda: to_json(function(**arguments), inf_nan_mode="null"))
        return web.Response(body=body, content_type="application/json")

    async def upload(request: web.Request) -> web.Response:
        return web.json_response(await uploads.receive(request))

    @web.middleware
    async def explain_failures(request: web.Request, handler: Handler) -> web.StreamResponse:
        try:
            return await handler(request)
        except SvpError as error:
            status, text = 409 if isinstance(error, Conflict) else 400, str(error)
        except ValidationError as error:
            first = error.errors()[0]
            status, text = 400, f"{first['loc'][0]}: {first['msg']}"
        except OSError as error:
            status, text = 500, f"{error.filename or 'a file'}: {error.strerror}"
        return web.Response(status=status, text=urls.scrubbed(text).replace(f"{project.root}/", ""))

    async def close(_: web.Application) -> None:
        await asyncio.to_thread(api.close)

    app = web.Application(
        middlewares=[guard(token), explain_failures], client_max_size=MAX_CALL_BYTES
    )
    app.on_response_prepare.append(add_headers)
    app.on_shutdown.append(close)
    app.router.add_post("/api/{name:.+}", call)
    app.router.add_put("/upload", upload)
    # The timeline is the static report's too.
    add_page(app, _PACKAGE, "studio/web/**/*", "evaluation/report/timeline*.js")
    return app


async def serve(folder: Path, host: str, port: int, announce: Callable[[str], None]) -> None:
    """Until SIGINT or SIGTERM. `announce` is given the link, which holds the token."""
    token, stop, loop = secrets.token_urlsafe(24), asyncio.Event(), asyncio.get_running_loop()
    loop.set_default_executor(ThreadPoolExecutor(_THREADS))
    for number in (signal.SIGINT, signal.SIGTERM):
        loop.add_signal_handler(number, stop.set)
    runner = web.AppRunner(make_app(Project(folder), token), access_log=None, shutdown_timeout=2)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
            raise InputError(f"cannot listen on port {port} ({reason}); use --listen") from None
        name = f"[{host}]" if ":" in host else host
        announce(f"http://{name}:{runner.addresses[0][1]}/#token={token}")
        await stop.wait()
    finally:
        await runner.cleanup()
