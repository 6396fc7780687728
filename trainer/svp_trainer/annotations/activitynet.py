"""ActivityNet-style JSON: truth under `database`, or detections under `results`."""

import logging
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel, FiniteFloat, ValidationError

from stream_svp.errors import InputError
from svp_trainer.annotations.records import Interval, Row
from svp_trainer.annotations.thumos import AMBIGUOUS

log = logging.getLogger(__name__)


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


def rows(path: Path, text: str) -> Iterator[Row]:
    empty = 0
    for video, segments in _videos(path, text).items():
        where = f"{path}, video {video}"
        yield Row(where, video)
        for each in segments:
            start, end = each.segment
            if start == end:  # ActivityNet's own files have some
                empty += 1
                continue
            interval = Interval(start, end, each.label.strip(), each.score, where)
            yield Row(where, video, interval, ambiguous=interval.label.lower() == AMBIGUOUS)
    if empty:
        log.warning("%s: left out %d segments of no length", path, empty)


def _videos(path: Path, text: str) -> dict[str, list[_Segment]]:
    try:
        file = _File.model_validate_json(text)
    except ValidationError as error:
        first = error.errors()[0]
        place = "/".join(map(str, first["loc"])) or "the top"
        raise InputError(f"{path}, at {place}: {first['msg']}") from None
    if not file.model_fields_set:
        raise InputError(f'{path}: JSON labels need a "database" or "results", as in ActivityNet')
    # The labels of its testing videos are withheld, which is not the same as nothing happening.
    known = {
        name: video.annotations
        for name, video in file.database.items()
        if video.annotations or video.subset != "testing"
    }
    return known or file.results
