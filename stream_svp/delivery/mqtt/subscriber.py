"""Receive what daemons publish."""

import asyncio
import logging
from collections.abc import AsyncGenerator, Callable
from contextlib import closing
from dataclasses import asdict
from secrets import token_hex
from typing import Any
from urllib.parse import unquote

from paho.mqtt.client import MQTTMessage

from stream_svp.delivery.backoff import Backoff
from stream_svp.delivery.mqtt.broker import Broker
from stream_svp.delivery.mqtt.connection import Connection
from stream_svp.delivery.mqtt.failures import BrokerError, RefusedError
from stream_svp.delivery.mqtt.topics import Topics, decode
from stream_svp.errors import SvpError
from stream_svp.events import CameraStatus, DaemonStatus

log = logging.getLogger(__name__)


async def subscribe(
    broker: Broker, topics: Topics, on_ready: Callable[[], None] = lambda: None
) -> AsyncGenerator[dict[str, Any], None]:
    """Yield events, and what is retained, as items of the types `status`, `state` and `daemon`.

    A broker that cannot be reached at first is an error; one that is lost later is waited for.
    A refused subscription is an error at any time.
    """
    backoff = Backoff(longest=5)
    reached = connected = subscribing = False
    while True:
        try:
            with closing(await Connection.open(broker, f"svp-watch-{token_hex(6)}")) as connection:
                subscribing = True
                await connection.subscribe(f"{topics.prefix}/#")
                reached = connected = True
                backoff.reset()
                on_ready()
                while True:
                    if item := _read(await connection.receive(), topics):
                        yield item
        except RefusedError as refusal:
            raise SvpError(str(refusal)) from None
        except BrokerError as error:
            if not reached:
                aim = f"subscribe to {topics.prefix}/#" if subscribing else "reach the broker"
                raise SvpError(f"cannot {aim} at {broker}: {error}") from None
            if connected:
                log.warning("lost the broker at %s; trying again", broker)
            connected = False
        await asyncio.sleep(backoff.next())


def _read(message: MQTTMessage, topics: Topics) -> dict[str, Any] | None:
    levels = message.topic.removeprefix(f"{topics.prefix}/").split("/")
    try:
        match levels:
            case ["cameras", _, "segments" | "actions" | "alarms"]:
                return decode(bytes(message.payload))
            case [("cameras" | "daemons") as kind, name, "status"] if message.payload:
                status: Any = message.payload.decode()
                shape = CameraStatus if kind == "cameras" else DaemonStatus
                return asdict(shape(unquote(name), status))
            case ["cameras", name, ("state" | "alarm") as kind, label]:
                state: dict[str, Any] = {"label": unquote(label), "state": message.payload.decode()}
                state["is_alarm"] = kind == "alarm"
                return {"type": "state", "camera": unquote(name), **state}
            case ["cameras", name, "daemon"]:
                owner = message.payload.decode()
                return {"type": "daemon", "camera": unquote(name), "daemon": owner}
    except (ValueError, RecursionError):
        log.warning("skipped a message on %r that is not an event", message.topic)
    return None
