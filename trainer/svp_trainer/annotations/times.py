"""Numbers and times as people write them."""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

from stream_svp.errors import InputError

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,2})?", re.IGNORECASE)
_PLAIN = re.compile(r"[0-9]{1,12}(\.[0-9]{1,20})?")
_GROUPED = re.compile(
    r"[1-9]\d{0,2}(?P<mark>[,.'\N{RIGHT SINGLE QUOTATION MARK}\s])(\d{2,3}(?P=mark))*\d{3}"
    r"((?!(?P=mark))[.,]\d+)?"
)
_THOUSANDS_OR_FRACTION = re.compile(r"[1-9]\d{0,2}([.,])\d{3}")
_CLOCK = re.compile(r"(?:(\d{1,4}):(?=[0-5]?\d:))?(\d{1,6}):([0-5]?\d(?:[.,]\d*)?)")
_TIMECODE = re.compile(r"(\d{1,4}):([0-5]\d):([0-5]\d)([:;])(\d{1,3})")
_DOTTED_CLOCK = re.compile(r"\d+([.,]\d+){0,3}")
_WITH_UNITS = re.compile(
    r"(?:(?P<h>[\d.,]+)\s*(?:h|hrs?|hours?)\s*)?"
    r"(?:(?P<min>[\d.,]+)\s*(?:m|mins?|minutes?)\s*)?"
    r"(?:(?P<s>[\d.,]+)\s*(?:s|secs?|seconds?)\s*)?"
    r"(?:(?P<ms>[\d.,]+)\s*(?:ms|msecs?|milliseconds?))?",
    re.IGNORECASE,
)
_CLOCK_SUFFIX = re.compile(r"\s*(s|secs?|seconds?|mins?)$", re.IGNORECASE)
_LONGEST = 40  # characters

SECONDS_IN = {
    "h": 3600,
    "min": 60,
    "s": 1,
    "ds": 0.1,
    "cs": 0.01,
    "ms": 1e-3,
    "us": 1e-6,
    "ns": 1e-9,
}
_COUNTED = ("frame", "ms", "us", "ns")
"""Units so small that nobody writes them to three decimal places."""


class TimeUnit(NamedTuple):
    fields: tuple[str, ...]
    """One for a plain number, such as `("ms",)`; more for a clock, such as `("h", "min")`."""
    separator: str = ""
    """Between the fields of a clock: `:` for `mm:ss`, `.` for `mm.ss`, and none for `mmss`."""
    frame_rate: float | None = None

    @property
    def clock_fields(self) -> tuple[str, ...]:
        """Without the fraction of a second: `ss.msec` has one field."""
        return tuple(field for field in ("h", "min", "s") if field in self.fields)


SECONDS, MILLISECONDS, FRAMES = TimeUnit(("s",)), TimeUnit(("ms",)), TimeUnit(("frame",))


def parse_number(text: str) -> float | None:
    """A single `,` or `.` is the decimal mark. `1,250.5`, `1 250` and `1,250,000` are grouped."""
    if _PLAIN.fullmatch(text):
        return float(text)
    if not 0 < len(text) <= _LONGEST:
        return None
    if (grouped := _GROUPED.fullmatch(text)) and not _THOUSANDS_OR_FRACTION.fullmatch(text):
        text = text.replace(grouped["mark"], "")
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


def is_timecode(text: str) -> bool:
    """Whether it is `hh:mm:ss:ff`, which ends in frames. Three last digits are milliseconds."""
    timecode = _TIMECODE.fullmatch(text)
    return timecode is not None and len(timecode[5]) < 3


class TimeReader:
    """Reads the times of one file. It is shown all of them first, to tell what `1,250` means."""

    def __init__(self, texts: Iterable[str], comma_separated: bool = False) -> None:
        self._decimal_marks: set[str] = set()
        self._grouping_marks: set[str] = set()
        self._clocks_end_in_zero = self._thousands_are_round = True
        # Where commas separate cells, the file's language seldom has a decimal comma.
        self._suspect_marks = {","} if comma_separated else set()
        for text in texts:
            if not self._is_plain(text):
                self._learn_from(unicodedata.normalize("NFKC", text[:_LONGEST]))

    def __call__(self, where: str, text: str, unit: TimeUnit = SECONDS) -> float:
        """In seconds."""
        if unit.fields == SECONDS.fields and self._is_plain(text):
            return round(float(text), 9)
        text = unicodedata.normalize("NFKC", text)  # full-width digits and marks
        seconds = self._read(where, text, unit) if 0 < len(text) <= _LONGEST else None
        if seconds is None:
            form = "seconds, mm:ss.f or hh:mm:ss.f"
            if unit.fields != SECONDS.fields:
                form = f"it as the heading says, in {(unit.separator or ' ').join(unit.fields)}"
            raise InputError(f"{where}: {text[:_LONGEST]!r} is not a time; write {form}")
        return round(float(seconds), 9)

    def _is_plain(self, text: str) -> bool:
        """Such as 12.5, once the point is known as the decimal mark. Long files have only these."""
        return "." in self._decimal_marks and _PLAIN.fullmatch(text) is not None

    def _learn_from(self, text: str) -> None:
        if text.count(":") == 2 and not text.endswith(":00"):
            self._clocks_end_in_zero = False
        number = text.rstrip("abcdefghijklmnopqrstuvwxyz ")
        if _THOUSANDS_OR_FRACTION.fullmatch(number):
            self._thousands_are_round &= number.endswith("000")
        elif grouped := _GROUPED.fullmatch(number):
            self._grouping_marks.add(grouped["mark"])
            self._decimal_marks.update((grouped[3] or "")[:1])
        elif _NUMBER.fullmatch(number):
            self._decimal_marks.update(re.findall("[.,]", number))

    def _read(self, where: str, text: str, unit: TimeUnit) -> float | None:
        if timecode := _TIMECODE.fullmatch(text):
            return _timecode(where, timecode, unit)
        if clock := _CLOCK.fullmatch(_CLOCK_SUFFIX.sub("", text)):
            return self._clock(where, clock, unit)
        if spelled := _WITH_UNITS.fullmatch(text):  # such as 1m30s, which needs no heading
            parts = {field: part for field, part in spelled.groupdict().items() if part}
            amounts = [
                self._amount(where, part, TimeUnit((field,))) for field, part in parts.items()
            ]
            return None if None in amounts else sum(filter(None, amounts))
        if len(unit.clock_fields) < 2:
            return self._amount(where, text, unit)
        if unit.separator != ":":
            return _dotted_clock(text, unit)
        # Under `mm:ss`, 45 can only be seconds, but 1.30 may be 1:30.
        is_seconds = "s" in unit.fields and not re.fullmatch(r"\d+[.,][0-5]\d", text)
        return self._amount(where, text, SECONDS) if is_seconds or text == "0" else None

    def _clock(self, where: str, clock: re.Match[str], unit: TimeUnit) -> float:
        hours, minutes, rest = clock.groups("0")
        seconds = int(hours) * 3600 + int(minutes) * 60 + float(rest.replace(",", "."))
        if clock[1] is None:
            return seconds * 60 if unit.clock_fields in (("h",), ("h", "min")) else seconds
        if unit.clock_fields == ("min", "s") and self._clocks_end_in_zero and seconds:
            raise InputError(
                f"{where}: {clock[0]!r} has hours, but the heading says minutes and seconds; "
                f"a spreadsheet may have added the :00. Correct the times or the heading"
            )
        return seconds

    def _amount(self, where: str, text: str, unit: TimeUnit) -> float | None:
        field = (unit.clock_fields or unit.fields)[0]
        doubtful = _THOUSANDS_OR_FRACTION.fullmatch(text)
        if doubtful and self._is_grouping(where, text, doubtful[1], field):
            text = text.replace(doubtful[1], "")
        number = parse_number(text)
        if number is None:
            return None
        return number / _frame_rate(where, unit) if field == "frame" else number * SECONDS_IN[field]

    def _is_grouping(self, where: str, text: str, mark: str, field: str) -> bool:
        """Whether the mark in a number such as `1,250` separates thousands."""
        if mark in self._decimal_marks:
            return False
        if mark in self._grouping_marks:
            return True
        if field in _COUNTED:
            # Programs do print frame 50 as 50.000.
            if not (field == "frame" and mark == "." and self._thousands_are_round):
                return True
        elif not (self._decimal_marks or mark in self._suspect_marks):
            return False
        raise InputError(
            f"{where}: {text!r} may be thousands or a fraction; "
            f"write times with no thousands separator, and a point before any fraction"
        )


def _dotted_clock(text: str, unit: TimeUnit) -> float | None:
    """A clock with no colons. 90 s is 1.30 or 1.3 under `mm.ss`, and 130 under `mmss`."""
    if not _DOTTED_CLOCK.fullmatch(text):
        return None
    parts, fields = re.split("[.,]", text), unit.clock_fields
    if len(parts) == 1 and not unit.separator:
        packed = text.zfill(2 * len(fields))
        lead = len(packed) - 2 * (len(fields) - 1)
        parts = [packed[:lead], *re.findall("..", packed[lead:])]
    elif len(parts) == 2 == len(fields):  # a spreadsheet saves 1.30 as the number 1.3
        parts[1] = parts[1].rstrip("0").ljust(2, "0")
    fraction = float(f"0.{parts.pop()}") if len(parts) == len(fields) + 1 else 0
    if len(parts) > len(fields) or any(len(part) > 2 or int(part) > 59 for part in parts[1:]):
        return None
    if len(parts) < len(fields) > 2:
        return None
    whole = sum(int(part) * SECONDS_IN[field] for part, field in zip(parts, fields, strict=False))
    return whole + fraction * SECONDS_IN[fields[-1]]


def _timecode(where: str, timecode: re.Match[str], unit: TimeUnit) -> float | None:
    hours, minutes, seconds, mark, last = timecode.groups()
    whole = int(hours) * 3600 + int(minutes) * 60 + int(seconds)
    if not is_timecode(timecode[0]):
        return whole + int(last) / 1000
    rate = _frame_rate(where, unit)
    if int(last) >= rate:
        return None
    # At 29.97 frames a second, only drop-frame timecode (with a semicolon) keeps up with the clock.
    return whole + int(last) / rate if mark == ";" else (whole * round(rate) + int(last)) / rate


def _frame_rate(where: str, unit: TimeUnit) -> float:
    if not unit.frame_rate:
        raise InputError(f"{where}: times are in frames, at an unknown rate; give --label-fps")
    return unit.frame_rate
