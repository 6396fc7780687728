"""ActivityNet-style JSON: truth under `database`, or detections under `results`."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel, FiniteFloat

from stream_svp.errors import InputError
from svp_trainer.annotations.documents import shaped
from svp_trainer.annotations.reading import POINT_EVENTS, Reading
from svp_trainer.annotations.records import Interval, Row


class _Segment(BaseModel):
    segment: tuple[FiniteFloat, FiniteFloat]
    label: str
    score: FiniteFloat | None = None


class _Video(BaseModel):
    annotations: list[_Segment]
    subset: str = ""


class _File(BaseModel):
    database: dict[str, _Video] = {}
    results: dict[str, list[_Segment]] = {}


def rows(path: Path, document: Any, reading: Reading) -> Iterator[Row]:
    def convert(where: str, video: str, segment: _Segment) -> Iterator[Row]:
        start, end = segment.segment
        if start == end:  # ActivityNet's own files have some
            reading.leave_out(where, POINT_EVENTS)
        else:
            yield Row(
                where, video, Interval(start, end, segment.label.strip(), segment.score, where)
            )

    for video, segments in _videos(path, document).items():
        where = f"{path}, video {video}"
        yield Row(where, video)
        yield from reading.convert_all(convert, ((where, video, segment) for segment in segments))


def _videos(path: Path, document: Any) -> dict[str, list[_Segment]]:
    if not (isinstance(document, dict) and {"database", "results"} & document.keys()):
        raise InputError(f"{path}: this JSON is not from BORIS, Label Studio, VIA 3 or ActivityNet")
    file = shaped(path, _File, document)
    # The labels of its testing videos are withheld, which is not the same as nothing happening.
    known = {
        name: video.annotations
        for name, video in file.database.items()
        if video.annotations or video.subset != "testing"
    }
    return known or file.results
