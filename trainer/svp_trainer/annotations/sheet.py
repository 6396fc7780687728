"""The native labels table, `video,start,end,label`, and spreadsheets that say the same."""

from collections.abc import Iterator, Sequence

from stream_svp.errors import InputError
from stream_svp.files import unguarded
from svp_trainer.annotations.reading import POINT_EVENTS, Reading
from svp_trainer.annotations.records import Interval, Row, name_key
from svp_trainer.annotations.tables import Layout, Record, Table
from svp_trainer.annotations.time_columns import TimeColumns, with_clock_parts
from svp_trainer.annotations.times import parse_number

_NAMES = {
    "video": "video file filename videofile videoname videoid videopath filepath clip movie "
    "recording media mediafile path datei fichier archivo bestand vidéo vídeo",
    "start": "start from begin onset von beginn anfang début inicio inizio van first",
    "end": "end to stop until finish offset bis ende fin fine tot einde last",
    "duration": "duration dur length dauer durée duración durata duur",
    "fps": "fps framerate videofps",
    "label": "label action behavior behaviour activity class event category annotation "
    "verhalten aktion comportement comportamiento comportamento gedrag type",
    "group": "group",
    "step": "step subaction phase",
    "region": "region",
    "actor_x": "actorx",
    "actor_y": "actory",
    "confidence": "confidence score",
}
_TOTALS = ("", "total", "sum")
_TIMED = ("start", "end", "duration")


def layouts(reading: Reading) -> dict[str, Layout]:
    """A table gives either the end of each action or its duration."""
    if unknown := reading.columns.keys() - _NAMES.keys():
        raise InputError(f"--column takes {', '.join(_NAMES)}, not {min(unknown)!r}")
    named = [column for column, heading in reading.columns.items() if heading]
    if {"end", "duration"} <= set(named):
        raise InputError("--column names both an end and a duration; give only one of them")
    chosen = {column: [heading] if heading else [] for column, heading in reading.columns.items()}
    return {
        f"plain with {last}": Layout(
            _usual_headings(last) | chosen | {other: []},
            required=list(dict.fromkeys(["video", "start", last, "label", *named])),
            timed=_TIMED,
        )
        for last, other in (("end", "duration"), ("duration", "end"))
        if other not in named
    }


def _usual_headings(last: str = "end") -> dict[str, list[str]]:
    headings = {column: names.split() for column, names in _NAMES.items()}
    if last == "duration":  # only then is it plain that a time is the start
        headings["start"] += ["time", "timestamp"]
    return headings


def rows(table: Table, reading: Reading) -> Iterator[Row]:
    usual = Layout(_usual_headings(), required=(), timed=_TIMED).places(table.header)
    for column in reading.columns.keys() & (usual.keys() | table.places.keys()):
        reading.use_column(column)
    table = with_clock_parts(table)
    records = list(table.records(reading))
    times = TimeColumns(table, records, reading)
    # Under another name, such as Score, a column that holds only words is the user's own.
    is_confidence = "confidence" in reading.columns or _is_confidence(table, records)
    rows_without_end: list[tuple[str, str]] = []

    def convert(where: str, cells: dict[str, str]) -> Iterator[Row]:
        video, group = unguarded(cells["video"]), cells.get("group")
        label, step, region = (
            " ".join(unguarded(cells.get(name, "")).split()) for name in ("label", "step", "region")
        )
        given = times.filled_in(cells)
        video_only = Row(where, video, group=group, region=region or None)
        if not (label or given):
            if video and not video.startswith(("#", "```")):
                yield video_only
        elif not label and (len(given) == 1 or name_key(video).rstrip(":") in _TOTALS):
            reading.leave_out(where, "rows with no label, such as totals")
        elif not (video and label):
            raise InputError(f"{where}: the row has no {'label' if video else 'video'}; fill it in")
        elif "start" not in given:
            raise InputError(f"{where}: the row has no start; fill it in")
        elif times.last not in given:
            rows_without_end.append((where, label))
            yield video_only
        else:
            start, end = times.span(where, cells)
            if start == end:
                reading.leave_out(where, POINT_EVENTS)
                yield video_only
            else:
                confidence = _confidence(where, cells["confidence"]) if is_confidence else None
                interval = Interval(
                    start, end, label, confidence, where, point=_point(where, cells)
                )
                yield Row(where, video, interval, group, step, region or None)

    found = list(reading.convert_all(convert, records))
    labels_with_ends = set(map(name_key, {row.interval.label for row in found if row.interval}))
    for where, label in rows_without_end:
        if (
            name_key(label) in labels_with_ends
        ):  # so this is a slip, and would be learned as background
            remedy = f"other rows of {label!r} have one; fill it in"
            reading.fault(InputError(f"{where}: the row has no {times.last}, but {remedy}"))
        else:
            reading.leave_out(where, POINT_EVENTS)
    yield from found


def _point(where: str, cells: dict[str, str]) -> tuple[float, float] | None:
    texts = [cells.get(name, "") for name in ("actor_x", "actor_y")]
    x, y = map(parse_number, texts)
    if x is not None and y is not None and 0 <= x <= 1 and 0 <= y <= 1:
        return x, y
    if any(texts):
        raise InputError(
            f"{where}: give both actor_x and actor_y, each from 0 to 1 over the picture"
        )
    return None


def _is_confidence(table: Table, records: Sequence[Record]) -> bool:
    if "confidence" not in table.places:
        return False
    texts = {cells["confidence"].removesuffix("%").strip() for _, cells in records} - {""}
    is_named = name_key(table.header[table.places["confidence"]]) == "confidence"
    return is_named or not texts or any(parse_number(text) is not None for text in texts)


def _confidence(where: str, text: str) -> float | None:
    if not text:
        return None
    number = parse_number(text.removesuffix("%").strip())
    if number is None:
        raise InputError(f"{where}: the confidence {text[:40]!r} is not a number")
    return number / 100 if text.endswith("%") else number
