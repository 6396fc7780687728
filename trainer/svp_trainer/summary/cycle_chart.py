"""Draw how long each cycle took, and which of them went wrong."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, NamedTuple

import numpy as np
from matplotlib import colormaps, ticker
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from numpy.typing import NDArray

from stream_svp.errors import InputError
from stream_svp.numeric import Doubles
from svp_trainer.summary import figures
from svp_trainer.summary.bins import Bins, is_live
from svp_trainer.summary.figures import INK, TimeAxis, literal
from svp_trainer.summary.timeline import BoutEnding, Timeline, cycle_labels, step_names

MAX_PANELS = 24
_MOST_BARS, _MOST_NAMED_VIDEOS = 120, 40
_BLUE, _RED, _GREY = "#0072b2", "#d55e00", "#8b919a"


class _Cycles(NamedTuple):
    """In the order in which they are drawn: by video, and then by time."""

    starts: Doubles
    lengths: Doubles
    endings: NDArray[np.int8]
    deviated: NDArray[np.bool_]


def cycle_chart(timelines: Sequence[Timeline], bins: Bins | None = None) -> Figure:
    """A panel for each label, and for each live camera. Of `bins`, the time and zone are used."""
    bins, live = bins or Bins(), is_live(timelines)
    axis = TimeAxis(*bins.window(timelines), live=live, zone=bins.zone)
    panels = [
        (label, members)
        for label in cycle_labels(timelines)
        for pooled in ([[line] for line in timelines] if live else [timelines])
        if (members := [line for line in pooled if len(_chosen(line, label, axis))])
    ]
    if len(panels) > MAX_PANELS:
        raise InputError(
            f"the cycle chart would have {len(panels)} panels, and the limit is {MAX_PANELS}; "
            f"choose fewer with --only or --label"
        )
    figure = figures.new_figure(4.6 if len(panels) < 2 else 3.4 * len(panels))
    if not panels:
        figure.text(0.5, 0.5, "There is no cycle in this time.", ha="center", color=INK)
    for number, (label, members) in enumerate(panels, 1):
        _panel(figure.add_subplot(len(panels), 1, number), label, members, axis)
    return figure


def _chosen(line: Timeline, label: str, axis: TimeAxis) -> NDArray[np.intp]:
    starts = line.bouts[label].starts if label in line.bouts else np.empty(0)
    order = np.argsort(starts)
    return order[(starts[order] >= axis.start) & (starts[order] < axis.end)]


def _panel(axes: Axes, label: str, members: list[Timeline], axis: TimeAxis) -> None:
    picks = [(line.bouts[label], _chosen(line, label, axis)) for line in members]
    columns = (
        np.concatenate([getattr(bouts, name)[chosen] for bouts, chosen in picks])
        for name in _Cycles._fields
    )
    cycles = _Cycles(*columns)
    unit, unit_seconds = figures.unit_for(float(np.median(cycles.lengths)))
    heights, whole = cycles.lengths / unit_seconds, cycles.endings == BoutEnding.WHOLE
    has_bars = len(heights) <= _MOST_BARS
    if members[0].live and not has_bars:
        places = axis.at(cycles.starts)
        axis.draw(axes)
    else:
        places = np.arange(1, len(heights) + 1, dtype=float)
        _number_cycles(axes, members, [len(chosen) for _, chosen in picks])
        if members[0].live:
            _date_cycles(axes, cycles.starts, axis)

    entries: list[tuple[str, Artist]] = []

    def mark(name: str, chosen: NDArray[np.bool_], lift: float = 0, **style: Any) -> None:
        if chosen.any():
            style = {"ls": "", "ms": 6 if has_bars else 3, "rasterized": not has_bars} | style
            (marks,) = axes.plot(places[chosen], heights[chosen] + lift, **style)
            entries.append((name, marks))

    lift = 0.04 * heights.max() * has_bars
    if has_bars:
        entries += _stack_steps(axes, label, members, axis, heights, unit_seconds)
    else:
        opacity = float(np.clip(2000 / len(heights), 0.1, 0.7))
        mark("cycle", whole & ~cycles.deviated, marker="o", mew=0, color=_BLUE, alpha=opacity)
    mark("deviated", whole & cycles.deviated, lift, marker="v", mew=0, color=_RED)
    mark("abandoned", cycles.endings == BoutEnding.ABANDONED, lift, marker="x", color=_RED)
    mark(
        "cut short", cycles.endings == BoutEnding.CUT_SHORT, lift, marker="o", mfc="w", color=_GREY
    )
    if whole.any():
        median = float(np.median(heights[whole]))
        line = axes.axhline(median, color=INK, lw=1, ls="--")
        entries.append((f"median: {median:.1f} {unit}", line))

    where = f" in {literal(members[0].name)}" if len(members) == 1 else ""
    axes.set_title(f"Cycle times of {literal(label)}{where}", loc="left", color=INK)
    axes.set_ylabel(unit, color=INK)
    axes.set_ylim(0, 1.1 * heights.max() or 1)
    axes.grid(axis="y", color=figures.FAINT)
    figures.tidy(axes)
    figures.legend(axes, entries)


def _stack_steps(
    axes: Axes,
    label: str,
    members: list[Timeline],
    axis: TimeAxis,
    heights: Doubles,
    unit_seconds: int,
) -> list[tuple[str, Artist]]:
    """A bar for each cycle, with its steps in their usual order. Returns what the legend needs."""
    names = step_names(line.bouts[label] for line in members)
    places = np.arange(1, len(heights) + 1)
    axes.bar(places, heights, color="#cfd4da" if names else _BLUE)
    colours = colormaps["viridis"](np.linspace(0.1, 0.95, len(names)))
    if len(names) > 6:  # neighbours on a smooth scale could not be told apart
        colours = colormaps["tab20"](np.arange(len(names)) % 20)
    floor = np.zeros(len(heights))
    entries: list[tuple[str, Artist]] = []
    for name, colour in zip(names, colours, strict=True):
        seconds = np.concatenate([_step_seconds(line, label, name, axis) for line in members])
        axes.bar(places, seconds / unit_seconds, bottom=floor, color=colour)
        floor = floor + seconds / unit_seconds
        entries.insert(0, (name, Patch(color=colour)))
    if names and (heights - floor > 0.01 * heights).any():
        entries.insert(0, ("no step", Patch(color="#cfd4da")))
    return entries


def _step_seconds(line: Timeline, label: str, step: str, axis: TimeAxis) -> Doubles:
    bouts = line.bouts[label]
    seconds = np.zeros(len(bouts.spans))
    if step in bouts.step_names:
        rows = bouts.steps[bouts.steps["step"] == bouts.step_names.index(step)]
        seconds[rows["bout"]] = rows["seconds"]
    return seconds[_chosen(line, label, axis)]


def _date_cycles(axes: Axes, starts: Doubles, axis: TimeAxis) -> None:
    """So that an odd cycle can be found again in a recorder or a shift's log."""
    shown = range(0, len(starts), 1 + len(starts) // 9)
    moments = [datetime.fromtimestamp(starts[index], axis.zone) for index in shown]
    axes.set_xticks(np.add(shown, 1), [moment.strftime("%H:%M:%S\n%b %d") for moment in moments])
    axes.set_xlabel(f"when the cycle began ({axis.zone})", color=INK)


def _number_cycles(axes: Axes, members: list[Timeline], counts: list[int]) -> None:
    ends = np.cumsum(counts) + 0.5
    axes.set_xlim(0.3, max(ends[-1], 6) + 0.2)
    if not 1 < len(members) <= _MOST_NAMED_VIDEOS:
        axes.xaxis.set_major_locator(ticker.MaxNLocator(integer=True))
        axes.set_xlabel("cycle", color=INK)
        return
    names = [literal(line.name) for line in members]
    axes.set_xticks(ends - np.divide(counts, 2), names, rotation=30, ha="right")
    for end in ends[:-1] if max(counts) > 1 else ():
        axes.axvline(end, color=_GREY, lw=0.6)
