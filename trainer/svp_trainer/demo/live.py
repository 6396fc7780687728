"""Stream a take through the daemon and an embedded broker, and receive its events."""

import asyncio
import logging
import socket
import tempfile
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager
from pathlib import Path
from typing import Any, Final

from amqtt.broker import Broker as EmbeddedBroker

from stream_svp.for_trainer.configuring import Settings
from stream_svp.for_trainer.serving import Broker, Plan, Requests, Topics, serve, subscribe
from svp_trainer.demo.camera import http_camera

_VERSION: Final = "3.1.1"  # amqtt has no MQTT 5


async def stream(model: Path, video: Path, show: Callable[[dict[str, Any]], None]) -> None:
    """Call `show` with each event that a subscriber gets, until the camera goes offline."""
    logging.getLogger("stream_svp").setLevel(logging.ERROR)  # the take's end is no fault
    async with _broker() as url:
        with http_camera(video) as camera, tempfile.TemporaryDirectory() as state:
            settings = Settings.checked(
                {
                    "mqtt": {"url": url, "version": _VERSION},
                    "cameras": {"demo": {"source": camera, "model": model}},
                    "state_dir": state,
                    "home_assistant": {"enabled": False},
                    "monitor": {"enabled": False},
                }
            )
            plan, subscribed, requests = Plan.of(settings), asyncio.Event(), Requests()
            listening = asyncio.create_task(_listen(url, show, subscribed))
            listening.add_done_callback(lambda _: subscribed.set())
            listening.add_done_callback(lambda _: requests.stop())
            await subscribed.wait()
            await serve(plan, requests, lambda: plan)
            await listening


async def _listen(
    url: str, show: Callable[[dict[str, Any]], None], subscribed: asyncio.Event
) -> None:
    begun = False
    items = subscribe(Broker.from_url(url, _VERSION), Topics(), subscribed.set)
    async with aclosing(items):
        async for item in items:
            if "seq" in item:
                begun = True
                show(item)
            elif begun and item.get("status") == "offline":
                return


@asynccontextmanager
async def _broker() -> AsyncIterator[str]:
    for name in ("amqtt", "transitions"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"
    broker = EmbeddedBroker(
        {
            "listeners": {"default": {"type": "tcp", "bind": address}},
            "plugins": {
                "amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}
            },
        }
    )
    await broker.start()
    try:
        yield f"mqtt://{address}"
    finally:
        await broker.shutdown()
