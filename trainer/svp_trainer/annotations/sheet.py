"""The native labels table: `video,start,end,label`, and optional columns."""

from collections.abc import Iterator
from pathlib import Path

from stream_svp.errors import InputError
from stream_svp.spreadsheet import unguarded
from svp_trainer.annotations.records import Interval, Row
from svp_trainer.annotations.tables import read_table
from svp_trainer.annotations.times import TimeReader, parse_number

_REQUIRED = ("video", "start", "end", "label")
_COLUMNS = {
    "video": ("video", "file", "filename", "videofile", "videoname", "clip", "path"),
    "start": ("start", "starttime", "from", "begin", "onset"),
    "end": ("end", "endtime", "to", "stop", "stoptime", "offset"),
    "label": ("label", "action", "behavior", "behaviour", "activity", "class", "event", "type"),
    "group": ("group",),
    "step": ("step", "subaction", "phase"),
    "confidence": ("confidence", "score"),
}


def rows(path: Path, text: str) -> Iterator[Row]:
    seconds = TimeReader()
    for where, cells in read_table(path, text, _COLUMNS, _REQUIRED):
        empty = [name for name in _REQUIRED if not cells[name]]
        video, group = unguarded(cells["video"]), cells.get("group")
        if empty == ["start", "end", "label"]:
            if not video.startswith(("#", "```")):
                yield Row(where, video, None, group)
        elif empty:
            raise InputError(
                f"{where}: the row has no {' and no '.join(empty)}; fill it in, "
                f"or give only the video to list one in which nothing happens"
            )
        else:
            start, end = seconds(where, cells["start"]), seconds(where, cells["end"])
            confidence = _confidence(where, cells.get("confidence", ""))
            label, step = (" ".join(unguarded(cells.get(n, "")).split()) for n in ("label", "step"))
            yield Row(where, video, Interval(start, end, label, confidence, where), group, step)


def _confidence(where: str, text: str) -> float | None:
    if not text:
        return None
    number = parse_number(text.removesuffix("%").strip())
    if number is None:
        raise InputError(f"{where}: the confidence {text[:40]!r} is not a number")
    return number / 100 if text.endswith("%") else number
