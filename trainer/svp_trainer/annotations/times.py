"""Numbers and times as people write them."""

import re

from stream_svp.errors import InputError

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)(e[+-]?\d{1,2})?", re.IGNORECASE)
_GROUPED = re.compile(r"\d{1,3}(?P<mark>[,.'\s])\d{3}((?P=mark)\d{3})*(?!(?P=mark))[.,]\d+")
_CLOCK = re.compile(r"(?:(\d{1,4}):(?=[0-5]?\d:))?(\d{1,6}):([0-5]?\d(?:[.,]\d*)?)")
_UNIT = re.compile(r"\s*(s|secs?|seconds?)$", re.IGNORECASE)
_COULD_BE_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
_LONGEST = 40  # characters


def parse_number(text: str) -> float | None:
    if len(text) > _LONGEST:
        return None
    if grouped := _GROUPED.fullmatch(text):
        text = text.replace(grouped["mark"], "")
    return float(text.replace(",", ".")) if _NUMBER.fullmatch(text) else None


class TimeReader:
    """Reads the times of one file, which must not leave in doubt what `1,250` means."""

    def __init__(self) -> None:
        self._decimal_marks: set[str] = set()
        self._doubtful: dict[str, tuple[str, str]] = {}

    def __call__(self, where: str, text: str) -> float:
        bare = _UNIT.sub("", text) if len(text) <= _LONGEST else text
        if clock := _CLOCK.fullmatch(bare):
            hours, minutes, rest = clock.groups("0")
            return round(int(hours) * 3600 + int(minutes) * 60 + float(rest.replace(",", ".")), 9)
        seconds = parse_number(bare)
        if seconds is None:
            raise InputError(
                f"{where}: {text[:_LONGEST]!r} is not a time; write seconds, mm:ss.f or hh:mm:ss.f"
            )
        if marks := re.findall("[.,]", bare):
            if _COULD_BE_THOUSANDS.fullmatch(bare):
                self._doubtful.setdefault(marks[-1], (where, text))
            else:
                self._decimal_marks.add(marks[-1])
            self._refuse_doubt()
        return seconds

    def _refuse_doubt(self) -> None:
        for mark, (where, text) in self._doubtful.items():
            if self._decimal_marks - {mark} and mark not in self._decimal_marks:
                raise InputError(
                    f"{where}: {text!r} may be thousands or a fraction, since other times use "
                    f"another decimal mark; write times without thousands separators"
                )
