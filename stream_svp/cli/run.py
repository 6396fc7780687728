import os
import re
import signal
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from stream_svp import urls
from stream_svp.cli import logs
from stream_svp.cli.options import Beam, MaxLag, Rate, Sensitivity, sensitivities
from stream_svp.errors import InputError

if TYPE_CHECKING:
    from stream_svp.daemon.plan import Plan
    from stream_svp.settings.schema import Settings


def run(
    config: Annotated[
        Path | None, typer.Argument(metavar="[CONFIG]", help="A TOML file of cameras.")
    ] = None,
    check: Annotated[bool, typer.Option("--check", help="Check the settings, and exit.")] = False,
    model: Annotated[Path | None, typer.Option(help="A file that `train` made, or people.")] = None,
    camera: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=SOURCE", help="A camera URL or file; repeat for more."),
    ] = None,
    broker: Annotated[
        str | None, typer.Option(metavar="URL", help="mqtt://user:password@host, or SVP_BROKER.")
    ] = None,
    notify: Annotated[
        list[str] | None,
        typer.Option(metavar="URL", help="Where alarms go: an Apprise URL, or SVP_NOTIFY."),
    ] = None,
    payload: Annotated[
        Literal["msgpack", "json"] | None, typer.Option(help="How events are encoded.")
    ] = None,
    state_dir: Annotated[
        Path | None, typer.Option(metavar="DIR", help="For the outbox and the history.")
    ] = None,
    prefix: Annotated[str | None, typer.Option(help="The first level of every topic.")] = None,
    instance: Annotated[str | None, typer.Option(help="This daemon's name in its topic.")] = None,
    mqtt_version: Annotated[Literal["5", "3.1.1"] | None, typer.Option()] = None,
    listen: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="Where to serve health and metrics.")
    ] = None,
    log_format: Annotated[Literal["text", "json"] | None, typer.Option()] = None,
    sensitivity: Sensitivity = None,
    beam: Beam = None,
    max_lag: MaxLag = None,
    rate: Rate = None,
) -> None:
    """Watch cameras, tell people of alarms, and publish events. Options override the file."""
    signal.signal(signal.SIGHUP, signal.SIG_IGN)  # until there is something to reload
    tuning = _given(
        model=model, rate=rate, beam=beam, max_lag=max_lag, sensitivity=sensitivities(sensitivity)
    )
    if config and (tuning or camera):
        raise InputError(f"set cameras, their models and their tuning in {config}, not as options")
    if not config:
        broker = broker or os.environ.get("SVP_BROKER")
        notify = notify or os.environ.get("SVP_NOTIFY", "").split()
        if not (model and camera and (broker or notify)):
            raise InputError(
                "give a configuration file, or --model, --camera and --broker or --notify"
            )
    options = _given(
        cameras={name: {"source": at, **tuning} for name, at in _sources(camera or []).items()},
        mqtt=_given(url=broker, version=mqtt_version, prefix=prefix, payload=payload),
        notify={f"recipient-{n}": {"url": url} for n, url in enumerate(notify or [], 1)},
        monitor=_given(listen=listen),
        state_dir=state_dir and state_dir.absolute(),
        instance=instance,
        log_format=log_format,
    )

    if check:
        plan = _load(config, options)
        _fetch_networks(plan)
        print("\n".join(_summary(plan)))
        return
    import asyncio

    from stream_svp.daemon.forking import early_start

    with early_start():
        asyncio.run(_serve_until_signalled(partial(_load, config, options)))


def _load(config: Path | None, options: dict[str, Any]) -> "Plan":
    from stream_svp.daemon.plan import Plan
    from stream_svp.settings.schema import Settings
    from stream_svp.settings.values import read_toml

    values = _merged(read_toml(config), options) if config else options
    settings = Settings.checked(values, config)
    try:
        return replace(Plan.of(settings), config=config and config.absolute())
    except InputError as error:
        raise InputError(_blamed(str(error), settings, values)) from None


def _blamed(problem: str, settings: "Settings", values: dict[str, Any]) -> str:
    """An alarm that does not fit a camera may have been written under [defaults]."""
    from stream_svp.settings.defaults import origin

    for name, camera in settings.cameras.items():
        for key in (["cameras", name, "alarms", alarm] for alarm in camera.alarms):
            start, written = ".".join(key) + ":", origin(values, key)
            if problem.startswith(start) and written != key:
                return f"{'.'.join(written)}, for {name}:{problem.removeprefix(start)}"
    return problem


def _fetch_networks(plan: "Plan") -> None:
    from stream_svp.networks.second_look import fetch_networks

    if plan.needs_networks:
        fetch_networks()


def _given(**values: Any) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value not in (None, {})}


def _merged(values: dict[str, Any], options: dict[str, Any]) -> dict[str, Any]:
    for key, option in options.items():
        both_tables = isinstance(option, dict) and isinstance(values.get(key), dict)
        values[key] = values[key] | option if both_tables else option
    return values


def _sources(options: list[str]) -> dict[str, str]:
    sources = {}
    for option in options:
        name, _, source = option.partition("=")
        if not (name and source) or _is_one_address(name, source):  # not quoted: it may be secret
            raise InputError("write each camera as --camera NAME=SOURCE, such as door=rtsp://...")
        if name in sources:
            raise InputError(f"two cameras are named {name}; give each its own name")
        sources[name] = source
    return sources


def _is_one_address(name: str, source: str) -> bool:
    """Whether the `=` between them is a URL's, as in host/flv?user=admin&password=..."""
    if urls.is_url(name) or re.search(r"[/:@.].*\?\w", name):
        return True
    is_source = urls.is_url(source) or os.path.exists(source)
    return not is_source and bool(re.search("[/:@?&;]", name))


def _summary(plan: "Plan") -> list[str]:
    from stream_svp.daemon.plan import TELLS_NOBODY

    broker = plan.settings.mqtt.as_broker() if plan.settings.mqtt else "no broker"
    lines = [f"The settings are valid. Events go to {broker}, from:"]
    for camera in plan.cameras.values():
        source = camera.settings.as_source().name
        for view, model in camera.models.items():
            lines.append(f"  {view}: {', '.join(model.labels)} in {source}")
            if rules := plan.rules[view]:
                lines.append(f"    alarms: {', '.join(rule.name for rule in rules)}")
            if why := plan.without_fallen.get(view):
                lines.append(f"    {why}")
    for name, group in plan.groups.items():
        lines.append(f"  {name}: the group of {', '.join(group.views)}")
        lines.append(f"    alarms: {', '.join(rule.name for rule in group.rules)}")
    for name, recipient in plan.recipients.items():
        alarms = "every alarm" if recipient.alarms is None else ", ".join(sorted(recipient.alarms))
        views = f" in {', '.join(sorted(recipient.views))}" if recipient.views else ""
        after = f", if nobody has answered in {recipient.after:g} s" if recipient.after else ""
        daily = f", with a report at {recipient.daily:%H:%M}" if recipient.daily else ""
        lines.append(f"{name} is told of {alarms or 'no alarm'}{views}{after}{daily}.")
    if plan.tells_nobody:
        lines.append(TELLS_NOBODY)
    return lines


async def _serve_until_signalled(load: Callable[[], "Plan"]) -> None:
    import asyncio

    from stream_svp.daemon.control import Requests
    from stream_svp.daemon.service import serve

    plan = load()
    logs.configure(plan.settings.log_format)
    if plan.is_batch:  # a daemon would go on trying, but this has to end
        _fetch_networks(plan)
    requests, loop = Requests(), asyncio.get_running_loop()
    loop.add_signal_handler(signal.SIGINT, requests.stop)
    loop.add_signal_handler(signal.SIGTERM, requests.stop)
    loop.add_signal_handler(signal.SIGHUP, requests.reload)
    await serve(plan, requests, load)
