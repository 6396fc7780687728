"""The native labels table, `video,start,end,label`, and spreadsheets that say the same."""

from collections.abc import Iterator

from stream_svp.errors import InputError
from stream_svp.spreadsheet import unguarded
from svp_trainer.annotations.reading import POINTS, Reading
from svp_trainer.annotations.records import Interval, Row, name_key
from svp_trainer.annotations.tables import Layout, Table
from svp_trainer.annotations.times import TimeReader, parse_number

_REQUIRED = ("video", "start", "end", "label")
_NAMES = {
    "video": "video file filename videofile videoname videoid videopath filepath clip movie "
    "recording media mediafile path datei fichier archivo bestand vidéo vídeo",
    "start": "start starttime from begin begintime onset tstart timestart startsec "
    "von beginn anfang début inicio inizio van",
    "end": "end endtime to stop stoptime until finish offset tend timeend endsec "
    "bis ende fin fine tot einde",
    "label": "label action behavior behaviour activity class event category annotation "
    "verhalten aktion comportement comportamiento comportamento gedrag type",
    "group": "group",
    "step": "step subaction phase",
    "region": "region",
    "confidence": "confidence score",
}
_TOTALS = ("", "total", "sum")
_NO_TIME = ("", "na", "n/a", "-", "\N{EN DASH}")


def layout(reading: Reading) -> Layout:
    if unknown := reading.columns.keys() - _NAMES.keys():
        raise InputError(f"--column takes {', '.join(_NAMES)}, not {min(unknown)!r}")
    usual = {column: names.split() for column, names in _NAMES.items()}
    chosen = {column: [name] if name else [] for column, name in reading.columns.items()}
    return Layout(
        usual | chosen, [*_REQUIRED, *(c for c in chosen if chosen[c] and c not in _REQUIRED)]
    )


def rows(table: Table, reading: Reading) -> Iterator[Row]:
    times = TimeReader()
    scales = {column: _seconds_per_unit(table, column, reading) for column in ("start", "end")}
    moments: list[tuple[str, str]] = []

    def convert(where: str, cells: dict[str, str]) -> Iterator[Row]:
        video, group = unguarded(cells["video"]), cells.get("group")
        label, step, region = (
            " ".join(unguarded(cells.get(name, "")).split()) for name in ("label", "step", "region")
        )
        given = [column for column in scales if cells[column].lower() not in _NO_TIME]
        listed = Row(where, video, None, group, None, region or None)
        if not (label or given):
            if video and not video.startswith(("#", "```")):
                yield listed
        elif not label and (len(given) == 1 or name_key(video).rstrip(":") in _TOTALS):
            reading.leave_out(where, "rows with no label, such as totals")
        elif not (video and label):
            raise InputError(f"{where}: the row has no {'label' if video else 'video'}; fill it in")
        elif "start" not in given:
            raise InputError(f"{where}: the row has no start; fill it in")
        elif "end" not in given:
            moments.append((where, label))
            yield listed
        else:
            start, end = (round(times(where, cells[c]) * scales[c], 9) for c in scales)
            if start == end:
                reading.leave_out(where, POINTS)
                yield listed
            else:
                confidence = _confidence(where, cells.get("confidence", ""))
                interval = Interval(start, end, label, confidence, where)
                yield Row(where, video, interval, group, step, region or None)

    found = list(reading.each(convert, table.records(reading)))
    lasting = set(map(name_key, {row.interval.label for row in found if row.interval}))
    for where, label in moments:
        if name_key(label) in lasting:  # so this is a slip, and would be learned as background
            remedy = f"other rows of {label!r} have one; fill it in"
            reading.fault(InputError(f"{where}: the row has no end, but {remedy}"))
        else:
            reading.leave_out(where, POINTS)
    yield from found


def _seconds_per_unit(table: Table, column: str, reading: Reading) -> float:
    unit = table.unit(column)
    if unit != "frame":
        return 1e-3 if unit == "ms" else 1
    if reading.frame_rate is None:
        raise InputError(f"{table.path}: times are in frames, at an unknown rate; give --label-fps")
    return 1 / reading.frame_rate


def _confidence(where: str, text: str) -> float | None:
    if not text:
        return None
    number = parse_number(text.removesuffix("%").strip())
    if number is None:
        raise InputError(f"{where}: the confidence {text[:40]!r} is not a number")
    return number / 100 if text.endswith("%") else number
