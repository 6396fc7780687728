"""Draw when each label happened, in each video or camera."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from stream_svp.errors import InputError
from stream_svp.for_trainer.media import Palette
from stream_svp.numeric import Doubles
from svp_trainer.spans import as_spans, joined, seconds_in_bins, union
from svp_trainer.summary import figures
from svp_trainer.summary.bins import Bins, is_live
from svp_trainer.summary.figures import INK, TimeAxis, literal
from svp_trainer.summary.timeline import Timeline, natural_order

MAX_LANES = 300
_ROOMY_LANES = 24
_MOST_BARS = 500  # in a lane; more would run together, and overstate the time
_COLUMNS = 300
_LANE_INCHES, _BAR, _PAUSE = 0.27, 0.8, 0.6
_BLIND: dict[str, Any] = {"facecolor": "white", "edgecolor": "#7d848e", "hatch": "////", "lw": 0}


class _Lane(NamedTuple):
    timeline: Timeline
    labels: list[str]
    middle: float


def ethogram(timelines: Sequence[Timeline], bins: Bins | None = None) -> Figure:
    """Of `bins`, only the time and the zone are used."""
    bins = bins or Bins()
    axis = TimeAxis(*bins.window(timelines), live=is_live(timelines), zone=bins.zone)
    timelines = sorted(timelines, key=lambda line: natural_order(line.group or ""))
    labels = sorted({label for line in timelines for label in line.bouts}, key=natural_order)
    palette = Palette(labels)
    colours = {label: np.divide(palette.of_label(label), 255) for label in labels}
    every = (bouts for line in timelines for bouts in line.bouts.values())
    is_dense = any(len(_shown(bouts.spans, axis)) > _MOST_BARS for bouts in every)
    shares_lanes = not is_dense and _can_share_lanes(timelines)
    lanes = _lanes(timelines, shares_lanes)

    key = [(label, Patch(color=tuple(colours[label]))) for label in labels if shares_lanes]
    entries: list[tuple[str, Artist]] = [*key]
    if any(len(spans) for line in timelines for spans in line.blind.values()):
        entries.append(("blind", Patch(**_BLIND)))
    rows = max(lanes[-1].middle + 1, 0.75 * min(len(entries), 24))
    figure = figures.new_figure(1.1 + _LANE_INCHES * rows)
    axes = figure.add_subplot()
    for line, lane_labels, middle in lanes:
        _bars(axes, axis, as_spans([line.start, line.end]), middle, facecolor="#f0f2f4")
        _bars(axes, axis, union(joined(line.blind.values())), middle, **_BLIND)
        for label in lane_labels:
            spans, colour = line.bouts[label].spans, tuple(colours[label])
            if is_dense:
                _shares(axes, axis, spans, middle, colour)
            else:  # the outline keeps a short bout in sight
                _bars(axes, axis, spans, middle, color=colour, lw=0.4)

    _name_lanes(axes, lanes, shares_lanes)
    axis.draw(axes)
    figures.tidy(axes)
    figures.legend(axes, entries)
    axes.spines["left"].set_visible(False)
    axes.tick_params(axis="y", length=0)
    axes.grid(axis="x", color=figures.FAINT)
    title = f"Ethogram of {literal(timelines[0].name)}" if len(timelines) == 1 else "Ethogram"
    if is_dense:
        title += " (height is the share of the time, scaled to each lane's highest)"
    axes.set_title(title, loc="left", color=INK)
    return figure


def _can_share_lanes(timelines: Sequence[Timeline]) -> bool:
    """Many videos are easier to compare with one lane each, if that hides no bout."""
    if len(timelines) == 1 or sum(len(line.bouts) for line in timelines) <= _ROOMY_LANES:
        return False
    for line in timelines:
        apart = sum(np.diff(union(bouts.spans)).sum() for bouts in line.bouts.values())
        together = union(joined(bouts.spans for bouts in line.bouts.values()))
        if np.diff(together).sum() < 0.99 * apart:
            return False
    return True


def _lanes(timelines: Sequence[Timeline], shared: bool) -> list[_Lane]:
    lanes: list[_Lane] = []
    for line in timelines:
        labels = sorted(line.bouts, key=natural_order)
        middle = lanes[-1].middle + 1 if lanes else 0
        if lanes and (not shared or line.group != lanes[-1].timeline.group):
            middle += _PAUSE
        sets = [labels] if shared or not labels else [[label] for label in labels]
        lanes += [_Lane(line, members, middle + place) for place, members in enumerate(sets)]
    if len(lanes) > MAX_LANES:
        raise InputError(
            f"the ethogram would have {len(lanes)} lanes, and the limit is {MAX_LANES}; "
            f"choose fewer with --only or --label"
        )
    return lanes


def _name_lanes(axes: Axes, lanes: list[_Lane], shared: bool) -> None:
    def title(line: Timeline) -> str:
        return literal(line.name) + (f" ({literal(line.group)})" if line.group else "")

    names = [title(lane.timeline) if shared else literal("".join(lane.labels)) for lane in lanes]
    axes.set_yticks([lane.middle for lane in lanes], names)
    axes.set_ylim(lanes[-1].middle + 0.7, -0.7)
    tops = {title(lane.timeline): lane.middle for lane in reversed(lanes)}
    if not shared and len(tops) > 1:
        axes.set_ylim(top=-1.2)
        for name, middle in tops.items():
            place = axes.get_yaxis_transform()
            axes.text(0, middle - 0.5, name, transform=place, size=9, weight="bold", color=INK)


def _shown(spans: Doubles, axis: TimeAxis) -> Doubles:
    return as_spans(spans[(spans[:, 1] > axis.start) & (spans[:, 0] < axis.end)])


def _bars(axes: Axes, axis: TimeAxis, spans: Doubles, middle: float, **style: Any) -> None:
    bars = [(left, right - left) for left, right in axis.at(_shown(spans, axis)).tolist()]
    axes.broken_barh(bars, (middle - _BAR / 2, _BAR), **style)


def _shares(
    axes: Axes, axis: TimeAxis, spans: Doubles, middle: float, colour: tuple[float, ...]
) -> None:
    edges = np.linspace(axis.start, axis.end, _COLUMNS + 1, dtype=float)
    seconds = seconds_in_bins(spans, edges)
    heights = np.where(seconds > 0, np.maximum(seconds / (seconds.max() or 1), 0.08), 0)
    floor = middle + _BAR / 2
    axes.stairs(floor - _BAR * heights, axis.at(edges), baseline=floor, fill=True, color=colour)
