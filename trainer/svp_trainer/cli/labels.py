import sys
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

from stream_svp.spreadsheet import write_rows
from svp_trainer.cli.options import LabelOptions, Labels, with_groups

if TYPE_CHECKING:
    from svp_trainer.annotations import Clip

_ALWAYS = ("video", "start", "end", "label")
_IF_USED = ("group", "step", "region", "confidence")


@with_groups
def labels(files: Labels, options: LabelOptions) -> None:
    """Print any supported annotation file as the native CSV. Needs no video."""
    from svp_trainer.annotations import read_annotations

    clips = read_annotations(files, options.reading()).clips
    rows = [row for clip in clips for row in _rows(clip)]
    header = [*_ALWAYS, *(key for key in _IF_USED if any(r.get(key) is not None for r in rows))]
    write_rows(sys.stdout, [header, *([row.get(key) for key in header] for row in rows)])


def _rows(clip: "Clip") -> Iterator[dict[str, Any]]:
    common = {"video": clip.video, "group": clip.group, "region": clip.region}
    if not clip.intervals:
        yield {**common}
    for each in (*clip.intervals, *clip.ambiguous):
        whole = {**common, "label": each.label, "confidence": each.confidence}
        yield whole | {"start": each.start, "end": each.end}
        yield from (whole | {"start": s.start, "end": s.end, "step": s.label} for s in each.steps)
