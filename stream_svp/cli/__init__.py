"""The `stream-svp` program. Commands import their work when called, so `--help` stays quick."""

import atexit
import gc
import io
import os
import sys
from importlib.metadata import entry_points, version
from typing import Annotated, Any, NoReturn

import typer

from stream_svp import urls
from stream_svp.cli import logs
from stream_svp.cli.confirm import confirm
from stream_svp.cli.fetch import fetch
from stream_svp.cli.history import history
from stream_svp.cli.inspect import inspect
from stream_svp.cli.notify import notify
from stream_svp.cli.parse import parse
from stream_svp.cli.probe import probe
from stream_svp.cli.record import record
from stream_svp.cli.reload import reload
from stream_svp.cli.run import run
from stream_svp.cli.schema import schema
from stream_svp.cli.watch import watch
from stream_svp.errors import InputError, SvpError

_DAEMON_ONLY = "an installation for the daemon cannot train, but one made with `pip install .` can"


def main() -> None:
    # Work is spread by camera or by file; thread pools inside the libraries would fight that.
    for variable in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"):
        os.environ[variable] = "1"
    os.environ["PYTHONSAFEPATH"] = "1"  # or workers would import from the current folder first
    if isinstance(sys.stdout, io.TextIOWrapper):
        # Data must not depend on the locale, and a file's name need not be UTF-8.
        sys.stdout.reconfigure(encoding="utf-8", errors="surrogateescape")
    if sys.argv[1:2] != ["run"]:
        _spare_the_collector()
    logs.configure()
    try:
        _build_app()()
    except SvpError as error:
        _fail(str(error), 2 if isinstance(error, InputError) else 1)
    except ModuleNotFoundError as error:
        _fail(f"this command needs the module {error.name}; {_DAEMON_ONLY}", 1)
    except OSError as error:
        _fail(f"{error.filename}: {error.strerror}" if error.filename else str(error), 1)


def _spare_the_collector() -> None:
    """A command keeps nearly all that it loads, and searching that took a fifth of its time."""
    gc.set_threshold(*gc.get_threshold()[:2], 100)
    atexit.register(gc.freeze)


def _build_app() -> typer.Typer:
    # Typer's own tracebacks can show local variables, and so passwords.
    # Help drawn by Rich takes twice as long to appear.
    plain: dict[str, Any] = {"pretty_exceptions_enable": False, "rich_markup_mode": None}
    app = typer.Typer(no_args_is_help=True, add_completion=False, **plain)
    app.callback()(_program)
    for entry in entry_points(group="stream_svp.commands"):
        app.command(entry.name)(entry.load())
    serving = (run, reload, notify, history, watch)
    for command in (probe, record, parse, *serving, schema, confirm, inspect, fetch):
        app.command()(command)
    return app


def _print_version(asked: bool) -> None:
    if asked:
        print(f"stream-svp {version('stream-svp')}")
        raise typer.Exit


def _program(
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version.")
    ] = False,
) -> None:
    """Recognise actions and their steps on live cameras, and tell people or a broker."""


def _fail(message: str, status: int) -> NoReturn:
    print(f"error: {urls.scrubbed(message)}", file=sys.stderr)
    sys.exit(status)
