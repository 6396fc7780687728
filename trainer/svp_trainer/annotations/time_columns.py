"""The start and end of a spreadsheet's rows, in the units that headings and options state."""

import re
from collections.abc import Sequence

from stream_svp.errors import InputError
from svp_trainer.annotations.headings import parse_heading
from svp_trainer.annotations.reading import Reading
from svp_trainer.annotations.tables import Record, Table
from svp_trainer.annotations.times import (
    FRAMES,
    SECONDS,
    SECONDS_IN,
    TimeReader,
    TimeUnit,
    is_timecode,
    parse_number,
)

_NO_TIME = ("", "na", "n/a", "-", "\N{EN DASH}")
_CLOCK_PARTS = ("h", "min")


def with_clock_parts(table: Table) -> Table:
    """Add columns such as `start_min`, which may hold the minutes that `start_sec` leaves out."""
    headings = [parse_heading(text) for text in table.header]
    parts = {}
    for column in table.places.keys() & {"start", "end", "duration"}:
        _, unit, name = headings[table.places[column]]
        if unit and unit.fields == SECONDS.fields:
            for place, other in enumerate(headings):
                for field in _CLOCK_PARTS:
                    if other.time_name == name and other.unit and other.unit.fields == (field,):
                        parts[f"{column} {field}"] = place
    return table._replace(places=table.places | parts)


class TimeColumns:
    def __init__(self, table: Table, records: Sequence[Record], reading: Reading) -> None:
        self.last = "end" if "end" in table.places else "duration"
        self._columns = ("start", self.last)
        self._reading = reading
        self._has_parts = any(name.partition(" ")[2] in _CLOCK_PARTS for name in table.places)
        texts = [cells[column] for _, cells in records for column in self.filled_in(cells)]
        self._times = TimeReader(texts, comma_separated=table.separator == ",")
        self._units = column_units(table, self.last, texts, reading)
        # Checked here so that the file gets one message, and not one for each row.
        counts_frames = any(unit.fields == FRAMES.fields for unit in self._units.values())
        stated_rate = "fps" in table.places or any(unit.frame_rate for unit in self._units.values())
        needs_rate = counts_frames or any(map(is_timecode, texts))
        if needs_rate and not (reading.use_frame_rate() or stated_rate):
            raise InputError(
                f"{table.path}: times are in frames, at an unknown rate; give --label-fps"
            )

    def filled_in(self, cells: dict[str, str]) -> list[str]:
        """The time columns in which this row has a value."""
        return [column for column in self._columns if cells[column].lower() not in _NO_TIME]

    def span(self, where: str, cells: dict[str, str]) -> tuple[float, float]:
        start, last = (self._seconds(where, cells, column) for column in self._columns)
        return start, last if self.last == "end" else round(start + last, 9)

    def _seconds(self, where: str, cells: dict[str, str], column: str) -> float:
        unit = self._units[column]
        rate = self._reading.frame_rate or unit.frame_rate or parse_number(cells.get("fps", ""))
        seconds = self._times(
            where, cells[column], unit._replace(frame_rate=rate) if rate else unit
        )
        if not self._has_parts:
            return seconds
        parts = {field: cells.get(f"{column} {field}") for field in _CLOCK_PARTS}
        counts = {field: self._times(where, text) for field, text in parts.items() if text}
        # 1 min and 30 s are parts of one time. 1.5 min and 90 s are that time twice over.
        if seconds < 60 and all(count.is_integer() for count in counts.values()):
            seconds += sum(count * SECONDS_IN[field] for field, count in counts.items())
        return round(seconds, 9)


def column_units(
    table: Table, last: str, texts: Sequence[str], reading: Reading
) -> dict[str, TimeUnit]:
    start_unit, last_unit = (_stated_unit(table, column, reading) for column in ("start", last))
    if parse_heading(table.header[table.places[last]]).name.endswith("max"):
        start_unit = last_unit  # beside `t_max`, `t_min` is not in minutes
    if not (start_unit or last_unit):
        unit = FRAMES if _are_frame_numbers(table, texts, reading) else SECONDS
        return {"start": unit, last: unit}
    if start_unit and last_unit:
        return {"start": start_unit, last: last_unit}
    # One heading states a unit. An end shares its start's, but a duration often does not.
    stated = start_unit or last_unit or SECONDS
    units = {"start": stated, last: stated}
    is_clock = stated.separator == ":" and "s" in stated.fields
    is_coarse = stated.clock_fields not in ((), SECONDS.fields)
    if last == "duration" and is_clock:
        units["duration" if start_unit else "start"] = SECONDS
    elif (
        last == "duration" and is_coarse and (start_unit or not any(":" in text for text in texts))
    ):
        bare = "duration" if start_unit else "start"
        raise InputError(
            f"{table.path}: the {bare} may be in seconds or in {stated.fields[0]}; "
            f"put its unit in its heading, such as `{bare} (s)`"
        )
    return units


def _stated_unit(table: Table, column: str, reading: Reading) -> TimeUnit | None:
    """From the heading, or else from an option such as `--column "start=Von (ms)"`."""
    heading = table.header[table.places[column]]
    unit = parse_heading(heading).unit or parse_heading(reading.columns.get(column, "")).unit
    if unit and ("unknown" in unit.fields or (len(unit.fields) > 1 and not unit.clock_fields)):
        raise InputError(
            f"{table.path}: the unit of the column {heading!r} is unknown; "
            f"give times in seconds, milliseconds, minutes, hours or frames"
        )
    return unit


def _are_frame_numbers(table: Table, texts: Sequence[str], reading: Reading) -> bool:
    """Whether `--label-fps` was meant for these times, whose headings state no unit."""
    if not reading.plain_numbers_are_frames:
        return False
    start_name = parse_heading(table.header[table.places["start"]]).time_name
    for _, unit, name in map(parse_heading, table.header):
        if name == start_name and unit and unit.fields == FRAMES.fields:
            return False  # the frames are in another column
    numbers = (parse_number(re.sub(r",(?=\d{3}$)", "", text)) for text in texts)
    return all(number is not None and number.is_integer() for number in numbers)
