import json
import logging
import sys
from datetime import datetime
from typing import Annotated, Any

import typer

from stream_svp.cli.options import MqttVersion, Prefix
from stream_svp.events import UNIX_TIMES_FROM

log = logging.getLogger(__name__)


def watch(
    url: Annotated[
        str, typer.Argument(metavar="URL", envvar="SVP_BROKER", help="mqtt://user:password@host")
    ],
    prefix: Prefix = "svp",
    mqtt_version: MqttVersion = "5",
) -> None:
    """Subscribe, and show events: readably on a terminal, as JSON lines in a pipe."""
    import asyncio

    from stream_svp.mqtt.broker import Broker
    from stream_svp.mqtt.subscriber import subscribe
    from stream_svp.mqtt.topics import Topics

    broker, topics = Broker.from_url(url, mqtt_version), Topics(prefix)

    async def show() -> None:
        async for item in subscribe(broker, topics, lambda: log.info("watching %s", broker)):
            try:
                print(describe(item) if sys.stdout.isatty() else json.dumps(item), flush=True)
            except (KeyError, TypeError, ValueError, OverflowError):
                log.warning("skipped a malformed event")

    asyncio.run(show())


def describe(item: dict[str, Any]) -> str:
    """One line, in which a stranger's text cannot steer the terminal."""
    match item["type"]:
        case "status":
            text = f"is {item['status']}"
        case "segment":
            unit = f"{item['label']}, step {item['step']}" if item["label"] else "background"
            text = f"{_span(item)}    {unit}"
        case "action":
            steps = " + ".join(f"{step['duration']:.1f}" for step in item["steps"])
            text = f"{_span(item)}  ACTION {item['label']} ({item['confidence']:.0%}; {steps} s)"
        case "started":
            text = f"{_clock(item['start'])}  started? {item['label']}"
        case "withdrawn":
            text = f"{_clock(item['decided_at'])}  no {item['label']} after all"
        case "gap":
            text = f"{_span(item)}  NOT SEEN ({item['reason']})"
        case other:
            text = str(other)
    line = f"{item.get('camera') or 'daemon ' + item['daemon']}  {text}"
    return "".join(letter if letter.isprintable() else "?" for letter in line)


def _span(item: dict[str, Any]) -> str:
    return f"{_clock(item['start'])} to {_clock(item['end'])}"


def _clock(seconds: float) -> str:
    if seconds < UNIX_TIMES_FROM:
        return f"{seconds // 60:02.0f}:{seconds % 60:04.1f}"
    return datetime.fromtimestamp(seconds).strftime("%H:%M:%S.%f")[:-5]
