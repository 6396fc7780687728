"""Receive what daemons publish."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Callable
from typing import Any
from urllib.parse import unquote

import aiomqtt

from stream_svp.backoff import Backoff
from stream_svp.errors import SvpError
from stream_svp.mqtt.broker import Broker
from stream_svp.mqtt.topics import Topics, decode

log = logging.getLogger(__name__)


async def subscribe(
    broker: Broker, topics: Topics, on_ready: Callable[[], None] = lambda: None
) -> AsyncGenerator[dict[str, Any], None]:
    """Yield events, and what is retained, as items of the types `status`, `state` and `daemon`.

    A broker that cannot be reached at first is an error; one that is lost later is waited for.
    """
    backoff = Backoff(longest=5)
    reached = connected = False
    while True:
        try:
            async with broker.client() as client:
                await client.subscribe(f"{topics.prefix}/#", qos=1)
                reached = connected = True
                backoff.reset()
                on_ready()
                async for message in client.messages:
                    if item := _read(message, topics):
                        yield item
        except aiomqtt.MqttError as error:
            if not reached:
                raise SvpError(f"cannot reach the broker at {broker}: {error}") from None
            if connected:
                log.warning("lost the broker at %s; trying again", broker)
            connected = False
        await asyncio.sleep(backoff.next())


def _read(message: aiomqtt.Message, topics: Topics) -> dict[str, Any] | None:
    levels = message.topic.value.removeprefix(f"{topics.prefix}/").split("/")
    try:
        match levels:
            case ["cameras", _, "segments" | "actions"]:
                return decode(message.payload)
            case [("cameras" | "daemons") as kind, name, "status"] if message.payload:
                status = message.payload.decode()
                return {"type": "status", kind[:-1]: unquote(name), "status": status}
            case ["cameras", name, "state", label]:
                state = {"label": unquote(label), "state": message.payload.decode()}
                return {"type": "state", "camera": unquote(name), **state}
            case ["cameras", name, "daemon"]:
                owner = message.payload.decode()
                return {"type": "daemon", "camera": unquote(name), "daemon": owner}
    except (ValueError, RecursionError):
        log.warning("skipped a message on %r that is not an event", message.topic.value)
    return None
