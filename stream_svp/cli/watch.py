import json
import logging
import sys
from collections.abc import AsyncIterator
from typing import Annotated, Any, Literal

import typer

log = logging.getLogger(__name__)


def watch(
    url: Annotated[
        str, typer.Argument(metavar="URL", envvar="SVP_BROKER", help="mqtt://user:password@host")
    ],
    prefix: Annotated[str, typer.Option(help="The first level of every topic.")] = "svp",
    mqtt_version: Annotated[Literal["5", "3.1.1"], typer.Option()] = "5",
    ca_file: Annotated[str | None, typer.Option(metavar="FILE", help="Trust these.")] = None,
    cert_file: Annotated[str | None, typer.Option(metavar="FILE", help="With its key.")] = None,
) -> None:
    """Subscribe: a live table on a terminal, and JSON lines in a pipe."""
    import asyncio

    from stream_svp.delivery.mqtt.subscriber import subscribe
    from stream_svp.delivery.mqtt.topics import Topics
    from stream_svp.settings.schema import MqttSettings

    given = {"url": url, "version": mqtt_version, "ca_file": ca_file, "cert_file": cert_file}
    broker = MqttSettings.checked(given).as_broker()
    items = subscribe(broker, Topics(prefix), lambda: log.info("watching %s", broker))
    asyncio.run(_show_table(items) if sys.stdout.isatty() else _print_lines(items))


async def _print_lines(items: AsyncIterator[dict[str, Any]]) -> None:
    async for item in items:
        if item["type"] not in ("state", "daemon"):  # the events say as much
            try:
                print(json.dumps(item), flush=True)
            except (TypeError, ValueError):
                log.warning("skipped a malformed event")


async def _show_table(items: AsyncIterator[dict[str, Any]]) -> None:
    from rich.live import Live

    from stream_svp.cli import logs
    from stream_svp.cli.dashboard import Dashboard
    from stream_svp.cli.terminal import new_console

    dashboard = Dashboard()
    with Live(dashboard, console=new_console()):
        logs.configure()  # to the stderr that Live has put in place, which prints above the table
        async for item in items:
            dashboard.take(item)
