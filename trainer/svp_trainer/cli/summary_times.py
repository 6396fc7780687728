"""The options of `summary` that choose a time, and cut it into bins."""

import re
from dataclasses import dataclass
from datetime import datetime, time, tzinfo
from typing import TYPE_CHECKING, Annotated

import typer

from stream_svp.errors import InputError

if TYPE_CHECKING:
    from svp_trainer.summary import Bins

_UNITS = {
    "second": 1,
    "sec": 1,
    "minute": 60,
    "min": 60,
    "hour": 3600,
    "day": 86_400,
    "week": 604_800,
}
_UNITS |= {name[0]: seconds for name, seconds in _UNITS.items()}


@dataclass(frozen=True)
class TimeOptions:
    width: Annotated[
        str | None,
        typer.Option("--bin", metavar="LENGTH", help="Rows for each 30s, 5m, 1h, 1d or the like."),
    ] = None
    since: Annotated[
        str | None,
        typer.Option("--from", metavar="TIME", help="Such as 5m, or if live, 2026-03-01T06:00."),
    ] = None
    until: Annotated[str | None, typer.Option("--to", metavar="TIME", help="Like --from.")] = None
    timezone: Annotated[
        str | None,
        typer.Option(metavar="ZONE", help="Such as Europe/Paris, if not this computer's."),
    ] = None
    day_start: Annotated[
        str | None, typer.Option(metavar="HH:MM", help="When a day's bins begin, if not at 00:00.")
    ] = None

    def bins(self, live: bool) -> "Bins":
        from svp_trainer.summary import Bins

        width = None if self.width is None else _seconds("--bin", self.width)
        if width is not None and not 1 <= width <= 366 * _UNITS["day"]:
            raise InputError("--bin must be from 1 second to 366 days")
        if self.day_start and not width:
            raise InputError("--day-start has no effect without --bin; leave it out")
        if not live and (self.timezone or self.day_start):
            option = "--timezone" if self.timezone else "--day-start"
            raise InputError(f"{option} has no effect, since a recording has no date; leave it out")
        zone = _zone(self.timezone if live else "UTC")
        since, until = (
            None if text is None else _date(name, text, zone) if live else _seconds(name, text)
            for name, text in (("--from", self.since), ("--to", self.until))
        )
        try:
            day_start = time.fromisoformat((self.day_start or "00:00").zfill(5))
        except ValueError:
            raise InputError("write --day-start as HH:MM, such as 06:00") from None
        return Bins(width, since, until, zone, day_start)


def _seconds(option: str, text: str) -> float:
    from svp_trainer.annotations.times import TimeReader

    parts = re.fullmatch(r"(\d+(?:\.\d+)?)?\s*([a-z]+?)s?", text.strip().lower())
    if parts and parts[2] in _UNITS:
        return float(parts[1] or 1) * _UNITS[parts[2]]
    try:
        return TimeReader([text])(option, text.strip())
    except InputError:
        raise InputError(f"write {option} as a length of time, such as 90, 5m, 1h or 1d") from None


def _date(option: str, text: str, zone: tzinfo) -> float:
    try:
        moment = datetime.fromisoformat(text.strip())
        return moment.replace(tzinfo=moment.tzinfo or zone).timestamp()
    except ValueError:
        raise InputError(
            f"for live cameras, write {option} as a date, such as 2026-03-01 or 2026-03-01T06:00"
        ) from None


def _zone(name: str | None) -> tzinfo:
    from zoneinfo import ZoneInfo

    from tzlocal import get_localzone

    try:
        return ZoneInfo(name) if name else get_localzone()
    except (LookupError, ValueError, OSError):
        problem = f"there is no time zone {name!r}" if name else "this computer's zone is unknown"
        raise InputError(f"{problem}; give --timezone a name such as Europe/Paris") from None
