import logging
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from stream_svp.cli.options import AsJson, Rate
from stream_svp.errors import InputError
from stream_svp.files import check_writable
from svp_trainer.cli.options import LabelOptions, with_groups
from svp_trainer.cli.summary_times import TimeOptions

if TYPE_CHECKING:
    from svp_trainer.summary import Bins, Timeline

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Selection:
    only: Annotated[
        list[str] | None,
        typer.Option(metavar="PATTERN", help="Only the videos or cameras whose names fit."),
    ] = None
    label: Annotated[list[str] | None, typer.Option(metavar="NAME", help="Only this label.")] = None
    group: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=PATTERN", help="Make a group, such as 'control=ctl-*'."),
    ] = None

    def applied(self, timelines: list["Timeline"]) -> list["Timeline"]:
        from svp_trainer.summary.inputs import in_groups, only_labels, only_named

        groups = [choice.partition("=")[::2] for choice in self.group or []]
        if not all(map(all, groups)):
            raise InputError("write --group NAME=PATTERN, such as 'control=ctl-*'")
        timelines = in_groups(timelines, groups)
        timelines = only_named(timelines, self.only) if self.only else timelines
        return only_labels(timelines, self.label) if self.label else timelines


@with_groups
def summary(
    files: Annotated[
        list[Path],
        typer.Argument(metavar="FILE...", help="Events, labels, folders of them, or - for a pipe."),
    ],
    times: TimeOptions,
    selection: Selection,
    options: LabelOptions,
    rate: Rate = None,
    by: Annotated[
        Literal["video", "camera", "group", "all"], typer.Option(help="What gets rows of its own.")
    ] = "video",
    table: Annotated[
        Literal["budget", "cycles", "steps", "blind"] | None,
        typer.Option(help="Print only this table. CSV holds one, by default the budget."),
    ] = None,
    output: Annotated[
        Literal["table", "csv", "json"], typer.Option("--format", case_sensitive=False)
    ] = "table",
    as_json: AsJson = False,
    ethogram: Annotated[
        Path | None, typer.Option(metavar="FILE.png", help="Draw when each label happened.")
    ] = None,
    cycle_chart: Annotated[
        Path | None, typer.Option(metavar="FILE.png", help="Draw how long each cycle took.")
    ] = None,
) -> None:
    """Time budgets, bouts and cycle times, from events or from labels."""
    from svp_trainer.cli.summary_tables import Printer
    from svp_trainer.summary import read_timelines, tabulate
    from svp_trainer.summary.bins import is_live

    _check_charts([path for path in (ethogram, cycle_chart) if path], files)
    reading = options.reading()
    reading.rate = rate
    with _with_piped_input(files) as paths:
        timelines = selection.applied(read_timelines(paths, reading))
    live = is_live(timelines)
    bins = times.bins(live)
    tables = tabulate(timelines, bins, "source" if by == "video" or by == "camera" else by)
    if ethogram or cycle_chart:
        _draw(timelines, bins, ethogram, cycle_chart)

    printer = Printer(tables, bins, live, is_pooled=by in ("group", "all"))
    if as_json or output == "json":
        printer.as_json(table)
    elif output == "csv":
        printer.as_csv(table or "budget")
    else:
        printer.as_text(table)


def _check_charts(charts: list[Path], inputs: list[Path]) -> None:
    for number, path in enumerate(charts):
        from svp_trainer.summary.figures import format_of

        format_of(path)
        check_writable(path, inputs)
        if path in charts[:number]:
            raise InputError(f"cannot draw both charts in {path}; give each its own file")


def _draw(
    timelines: list["Timeline"], bins: "Bins", ethogram_file: Path | None, cycles_file: Path | None
) -> None:
    from svp_trainer.summary.cycle_chart import cycle_chart
    from svp_trainer.summary.ethogram import ethogram
    from svp_trainer.summary.figures import save

    for path, chart in ((ethogram_file, ethogram), (cycles_file, cycle_chart)):
        if path:
            save(chart(timelines, bins), path)
            log.info("Drew %s", path)


@contextmanager
def _with_piped_input(files: list[Path]) -> Iterator[list[Path]]:
    """A file is read twice, first to learn its kind, so what comes down a pipe is saved."""
    with TemporaryDirectory() as folder:
        paths = []
        for number, path in enumerate(files, 1):
            if path == Path("-") or path.is_fifo():
                source = sys.stdin.buffer if path == Path("-") else path.open("rb")
                path = Path(folder, f"input-{number}")
                with source as pipe, path.open("wb") as saved:
                    shutil.copyfileobj(pipe, saved)
            paths.append(path)
        yield paths
