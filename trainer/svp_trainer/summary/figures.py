"""What the charts share. They are drawn without pyplot, so they need no display and no lock."""

import logging
import warnings
from datetime import tzinfo
from pathlib import Path

import numpy as np
from matplotlib import dates, ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from stream_svp.errors import InputError
from stream_svp.files import replacing
from stream_svp.numeric import Doubles
from svp_trainer.summary.bins import DAY, HOUR

log = logging.getLogger(__name__)

FORMATS = ("png", "svg", "pdf")
WIDTH, DOTS_AN_INCH = 11, 150
INK, FAINT = "#30343b", "#e3e6ea"
_LONGEST_NAME = 40


def new_figure(inches_high: float) -> Figure:
    return Figure((WIDTH, inches_high), dpi=DOTS_AN_INCH, layout="constrained")


def format_of(path: Path) -> str:
    kind = path.suffix.lower().removeprefix(".")
    if kind not in FORMATS:
        raise InputError(f"cannot draw {path}: its name must end in .{', .'.join(FORMATS)}")
    return kind


def save(figure: Figure, path: Path) -> None:
    with warnings.catch_warnings(record=True) as caught, replacing(path) as file:
        warnings.simplefilter("always")
        figure.savefig(file, format=format_of(path))
    if any("Glyph" in str(warning.message) for warning in caught):
        log.warning("%s: the font lacks some letters; set font.family in a matplotlibrc", path)


def literal(name: str) -> str:
    """A user's text, short enough to fit, and not to be read as a formula."""
    if len(name) > _LONGEST_NAME:
        name = f"{name[: _LONGEST_NAME // 2]}…{name[1 - _LONGEST_NAME // 2 :]}"
    return "".join(letter if letter.isprintable() else "?" for letter in name).replace("$", r"\$")


def tidy(axes: Axes) -> None:
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[:].set_color("#9aa0a8")
    axes.tick_params(colors=INK, labelsize=9)
    axes.set_axisbelow(True)


def legend(axes: Axes, entries: list[tuple[str, Artist]]) -> None:
    if entries:
        axes.legend(
            [artist for _, artist in entries],
            [literal(name) for name, _ in entries],
            loc="upper left",
            bbox_to_anchor=(1.005, 1),
            ncols=1 + (len(entries) - 1) // 24,
            frameon=False,
            fontsize=9,
        )


def unit_for(seconds: float) -> tuple[str, int]:
    """The name and the length of a unit in which times up to this one are easy to read."""
    return (
        ("seconds", 1)
        if seconds <= 300
        else ("minutes", 60)
        if seconds <= 4 * HOUR
        else ("hours", HOUR)
    )


class TimeAxis:
    """Dates in a zone for live cameras, and time from the first frame for recordings."""

    def __init__(self, start: float, end: float, live: bool, zone: tzinfo) -> None:
        self.start, self.end = start, max(end, start + 1)
        self._live, self.zone = live, zone
        self._unit, self._unit_seconds = ("days", DAY) if live else unit_for(end)

    def at(self, seconds: Doubles) -> Doubles:
        return seconds / self._unit_seconds  # Matplotlib's dates are days since 1970

    def draw(self, axes: Axes) -> None:
        left, right = self.at(np.array([self.start, self.end]))
        axes.set_xlim(left, right)
        if self._live:
            locator = dates.AutoDateLocator(self.zone)  # type: ignore[no-untyped-call]
            formatter = dates.ConciseDateFormatter(locator, self.zone)  # type: ignore[no-untyped-call]
            axes.xaxis.set(major_locator=locator, major_formatter=formatter)
        else:
            axes.xaxis.set_major_locator(ticker.MaxNLocator(steps=[1, 2, 5, 10]))
        title = f"time ({self.zone})" if self._live else f"{self._unit} from the first frame"
        axes.set_xlabel(title, color=INK)
