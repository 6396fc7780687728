"""`/health` and `/metrics`. The daemon's own loop answers, which proves it alive."""

import logging
import os
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Any

from aiohttp import web
from prometheus_client.aiohttp import make_aiohttp_handler

from stream_svp.errors import InputError
from stream_svp.settings.schema import MonitorSettings
from stream_svp.web.metrics import Metrics

log = logging.getLogger(__name__)


@asynccontextmanager
async def monitoring(
    settings: MonitorSettings, metrics: Metrics, health: Callable[[], dict[str, Any]]
) -> AsyncIterator[None]:
    async def show_health(_: web.Request) -> web.Response:
        # 200 even when degraded: a restart mends no camera or broker, and blinds the others.
        return web.json_response(health())

    app = web.Application()
    app.router.add_get("/health", show_health)
    app.router.add_get("/metrics", make_aiohttp_handler(metrics.registry))
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.2, keepalive_timeout=75)
    await runner.setup()
    try:
        if settings.enabled:
            await _listen(runner, settings)
        yield
    finally:
        await runner.cleanup()


async def _listen(runner: web.AppRunner, settings: MonitorSettings) -> None:
    try:
        await web.TCPSite(runner, *settings.address).start()
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno and error.errno > 0 else error.strerror
        problem = f"cannot serve metrics on {settings.listen} ({reason}); set monitor.listen"
        if "listen" in settings.model_fields_set:
            raise InputError(problem) from None
        log.warning("%s", problem)  # probably a second daemon, whose cameras matter more
