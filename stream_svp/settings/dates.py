"""Dates as people type them."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta, tzinfo

from stream_svp.errors import InputError

_DAYS_AGO = {"today": 0, "yesterday": 1}
# Not 01/02/2026, which is January in some countries and February in others.
_DATES: tuple[str, ...] = ("%Y-%m-%d", "%Y/%m/%d", "%Y.%m.%d", "%Y%m%d", "%d.%m.%Y")
_DATES += ("%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_TIME = r"(\d\d?)(?:[:.](\d\d)(?::(\d\d))?)? ?(?:([ap])\.?m\.?)?"


def read_date(text: str, zone: tzinfo | None = None, is_end: bool = False) -> float:
    """Its Unix time. A day with no time means its start, or with `is_end` its end.

    With no `zone`, it is in this computer's.
    """
    plain = " ".join(text[:100].lower().replace(",", " ").split())
    with suppress(ValueError, OverflowError, OSError):
        if found := re.fullmatch(r"(\d+) ?(?:d|days?)(?: ago)?", plain):
            return (datetime.now(zone) - timedelta(int(found[1]))).timestamp()
        if day := _day(plain, zone):
            return datetime.combine(day + timedelta(is_end), time(), zone).timestamp()
        if (found := re.fullmatch(f"(.+?) ({_TIME})", plain)) and (day := _day(found[1], zone)):
            return datetime.combine(day, read_time(found[2]), zone).timestamp()
        moment = datetime.fromisoformat(plain.upper())
        return moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
    raise InputError(
        f"{text[:100]!r} is not a date that can be read in only one way; "
        f'write 2026-03-31, "2026-03-31 22:00", yesterday or 7d'
    )


def read_time(value: object) -> time:
    """A time of day, such as "9", "09:00", "21.30" or "9:30 pm"."""
    if found := re.fullmatch(_TIME, str(value).strip().lower()):
        hour, minute, second = (int(part or 0) for part in found.groups()[:3])
        with suppress(ValueError):
            if not found[4]:
                return time(hour, minute, second)
            if 1 <= hour <= 12:
                return time(hour % 12 + 12 * (found[4] == "p"), minute, second)
    raise ValueError('write a time of day, such as "09:00"')


def _day(text: str, zone: tzinfo | None) -> date | None:
    if text in _DAYS_AGO:
        return datetime.now(zone).date() - timedelta(_DAYS_AGO[text])
    for pattern in _DATES:
        with suppress(ValueError):
            return datetime.strptime(text, pattern).date()
    return None
