"""VGG Image Annotator 3: a saved project, or either of its CSV exports."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import BaseModel, FiniteFloat

from stream_svp.errors import InputError
from svp_trainer.annotations.documents import parse_json, shaped
from svp_trainer.annotations.reading import POINT_EVENTS, Reading
from svp_trainer.annotations.records import Interval, Row
from svp_trainer.annotations.tables import Layout, find_table, text_grids
from svp_trainer.annotations.times import TimeReader

_HEADER = re.compile(r"#\s*CSV_HEADER\s*=\s*(?=metadata_id)", re.IGNORECASE)
_ATTRIBUTES = re.compile(r"^#\s*ATTRIBUTE\s*=\s*(\{.*\})", re.MULTILINE)
_LAYOUT = Layout(
    {
        "files": ["file_list"],
        "values": ["metadata"],
        "times": ["temporal_coordinates"],
        "start": ["temporal_segment_start"],
        "end": ["temporal_segment_end"],
    },
    ["files", "values"],
)
_CHECKBOX, _PLACEHOLDERS = 2, ("", "_DEFAULT", "default")


class _Attribute(BaseModel):
    aname: str
    type: int = 1
    options: dict[str, str] = {}


class _Entry(BaseModel):
    vid: int | str
    z: list[FiniteFloat] = []
    av: dict[str, str | int] = {}


class _File(BaseModel):
    fname: str


class _View(BaseModel):
    fid_list: list[int | str]


class _Project(BaseModel):
    attribute: dict[str, _Attribute]
    file: dict[str, _File]
    metadata: dict[str, _Entry]
    view: dict[str, _View]


def recognises(document: Any) -> bool:
    return isinstance(document, dict) and {"metadata", "attribute", "file"} <= document.keys()


def is_csv(text: str) -> bool:
    return _HEADER.search(text) is not None


def rows(path: Path, document: Any, reading: Reading) -> Iterator[Row]:
    project = shaped(path, _Project, document)
    videos = {
        view_id: project.file[str(view.fid_list[0])].fname
        for view_id, view in project.view.items()
        if view.fid_list and str(view.fid_list[0]) in project.file
    }
    entries = [
        (f"{path}, metadata {key}", videos.get(str(entry.vid), ""), entry)
        for key, entry in project.metadata.items()
    ]
    for video in set(videos.values()) - {video for _, video, _ in entries}:
        reading.leave_out(f"{path}, file {video}", "videos that have no annotation")
    return _rows(path, entries, project.attribute, reading)


def csv_rows(path: Path, text: str, reading: Reading) -> Iterator[Row]:
    stated = _ATTRIBUTES.search(text)
    attributes = shaped(
        path, dict[str, _Attribute], parse_json(str(path), stated[1]) if stated else {}
    )
    # Its comments hold quotes that would open a cell, and the header is inside one of them.
    plain = re.sub(r"(?m)^#.*", "", _HEADER.sub("", text))
    table = find_table(text_grids(path, plain), {"via": _LAYOUT})
    if table is None or not ("times" in table.places or {"start", "end"} <= table.places.keys()):
        raise InputError(f"{path}: this VIA export has no times")
    entries, records = [], list(table.records(reading))
    seconds = TimeReader(cells.get(edge, "") for _, cells in records for edge in ("start", "end"))
    for where, cells in records:
        files = shaped(where, list[str], parse_json(where, cells["files"]))
        if "times" in cells:
            times = parse_json(where, cells["times"])
        else:
            times = [seconds(where, cells[column]) for column in ("start", "end")]
        entry = {"vid": "", "z": times, "av": parse_json(where, cells["values"])}
        entries.append((where, "".join(files[:1]), shaped(where, _Entry, entry)))
    return _rows(path, entries, attributes, reading)


def _rows(
    path: Path,
    entries: list[tuple[str, str, _Entry]],
    attributes: dict[str, _Attribute],
    reading: Reading,
) -> Iterator[Row]:
    def labels(entry: _Entry) -> dict[str, list[str]]:
        named = {}
        for key, value in entry.av.items():
            attribute = attributes.get(key) or _Attribute(aname=key)
            values = str(value).split(",") if attribute.type == _CHECKBOX else [str(value)]
            texts = [
                attribute.options.get(choice, choice).strip()
                for choice in values
                if choice not in _PLACEHOLDERS
            ]
            if texts and attribute.aname in (reading.tiers or [attribute.aname]):
                named[attribute.aname] = texts
        return named

    def convert(where: str, video: str, entry: _Entry) -> Iterator[Row]:
        if not video:
            raise InputError(f"{where}: it belongs to no file")
        yield Row(where, video)
        texts = [text for values in labels(entry).values() for text in values]
        if len(entry.z) != 2 or entry.z[0] == entry.z[1]:
            reading.leave_out(where, POINT_EVENTS)
        elif not texts:
            reading.leave_out(where, "segments with no label")
        else:
            start, end = entry.z
            yield from (
                Row(where, video, Interval(start, end, text, where=where)) for text in texts
            )

    for where, _, entry in entries:
        if len(entry.z) == 2 and len(candidates := labels(entry)) > 1 and not reading.tiers:
            choices = " or ".join(map(repr, candidates))
            raise InputError(f"{where}: the label could be {choices}; choose with --tier")
    if reading.tiers and not any(labels(entry) for _, _, entry in entries):
        raise InputError(f"{path}: no segment has the attribute {reading.tiers[0]!r}")
    reading.use_tiers(name for _, _, entry in entries for name in labels(entry))
    return reading.convert_all(convert, entries)
