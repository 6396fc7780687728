import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from stream_svp.cli.options import Rate
from stream_svp.files import write_rows
from svp_trainer.cli.options import LabelOptions, Labels, with_groups

if TYPE_CHECKING:
    from svp_trainer.annotations import Clip

_ALWAYS = ("video", "start", "end", "label")
_IF_USED = ("group", "step", "region", "confidence", "actor_x", "actor_y")


@with_groups
def labels(files: Labels, options: LabelOptions, rate: Rate = None) -> None:
    """Print any supported annotation file as the native CSV. Needs no video."""
    from svp_trainer.annotations import read_annotations

    reading = options.reading()
    reading.rate = rate
    clips = read_annotations(files, reading).clips
    reading.check_rate_was_used()
    rows = [row for clip in clips for row in _rows(clip)]
    header = [*_ALWAYS, *(key for key in _IF_USED if any(row.get(key) is not None for row in rows))]
    write_rows(sys.stdout, [header, *([row.get(key) for key in header] for row in rows)])


def _rows(clip: "Clip") -> Iterator[dict[str, Any]]:
    common = {"video": clip.video, "group": clip.group, "region": clip.region}
    if not clip.intervals:
        yield {**common}
    for action in (*clip.intervals, *clip.ambiguous):
        whole = {**common, "label": action.label, "confidence": action.confidence}
        whole |= zip(("actor_x", "actor_y"), action.point or (), strict=False)
        yield whole | {"start": action.start, "end": action.end}
        yield from (
            whole | {"start": step.start, "end": step.end, "step": step.label}
            for step in action.steps
        )
