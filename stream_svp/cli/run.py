import signal
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from stream_svp import urls
from stream_svp.cli import logs
from stream_svp.cli.options import (
    Beam,
    MaxLag,
    MqttVersion,
    Prefix,
    Rate,
    Sensitivity,
    sensitivities,
)
from stream_svp.errors import InputError

if TYPE_CHECKING:
    from stream_svp.daemon.settings import Settings


def run(
    model: Annotated[Path, typer.Option(help="A file that `train` made.")],
    camera: Annotated[
        list[str],
        typer.Option(metavar="NAME=SOURCE", help="A camera URL or file; repeat for more."),
    ],
    broker: Annotated[
        str, typer.Option(metavar="URL", envvar="SVP_BROKER", help="mqtt://user:password@host:1883")
    ],
    payload: Annotated[
        Literal["msgpack", "json"], typer.Option(help="How events are encoded.")
    ] = "msgpack",
    state_dir: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where events wait for the broker.")
    ] = None,
    prefix: Prefix = "svp",
    instance: Annotated[str | None, typer.Option(help="This daemon's name in its topic.")] = None,
    mqtt_version: MqttVersion = "5",
    sensitivity: Sensitivity = None,
    beam: Beam = None,
    max_lag: MaxLag = None,
    rate: Rate = None,
) -> None:
    """Watch cameras, and publish their events over MQTT."""
    import asyncio

    from stream_svp.daemon.settings import Settings

    shared = {
        "model": model,
        "rate": rate,
        "beam": beam,
        "max_lag": max_lag,
        "sensitivity": sensitivities(sensitivity),
    }
    settings = Settings.checked(
        {
            "mqtt": {"url": broker, "version": mqtt_version, "prefix": prefix, "payload": payload},
            "cameras": {name: {"source": at, **shared} for name, at in _sources(camera).items()},
            "instance": instance,
            **({"state_dir": state_dir} if state_dir else {}),
        }
    )
    logs.configure(timestamps=True)
    asyncio.run(_serve_until_signalled(settings))


def _sources(options: list[str]) -> dict[str, str]:
    sources = {}
    for option in options:
        name, _, source = option.partition("=")
        if not (name and source) or urls.is_url(name):  # not quoted: it may hold a password
            raise InputError("write each camera as --camera NAME=SOURCE, such as door=rtsp://...")
        if name in sources:
            raise InputError(f"two cameras are named {name}; give each its own name")
        sources[name] = source
    return sources


async def _serve_until_signalled(settings: "Settings") -> None:
    import asyncio

    from stream_svp.daemon.service import serve

    stop = asyncio.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        asyncio.get_running_loop().add_signal_handler(number, stop.set)
    await serve(settings, stop)
