"""Read the date in a file's name."""

import os
import re
from datetime import UTC, datetime
from typing import NamedTuple

from stream_svp.errors import InputError

LONGEST_PATTERN, _MOST_STARS = 200, 5

# strptime reads only whole strings, so these find the date first. They are stricter too: it
# would read 2215 with %H%M%S as 22:01:05.
_CODES = {
    **dict.fromkeys("mdHIMS", r"\d\d|(?<!\d)\d(?!\d)"),
    **dict.fromkeys("aAbB", "[a-z]{3,9}"),
    "Y": r"\d{4}",
    "y": r"\d\d",
    "j": r"\d{3}",
    "f": r"\d{1,6}",
    "s": r"\d{10}",
    "p": "[ap]m",
    "z": r"Z|[+-]\d\d:?\d\d",
}
_SPELLINGS = {"%F": "%Y-%m-%d", "%T": "%H:%M:%S", "\\": "/"}
_EXAMPLE = '"%Y-%m-%d_%H-%M-%S"'


class NamedFile(NamedTuple):
    path: str
    date: datetime
    """With a zone only if the name gives one."""
    rest: tuple[str, str]
    """The path before and after what the pattern matched, without its extension."""


class NamePattern:
    """As for `strptime`, but text may come before and after it, and `*` stands for any text.

    With `/`, it takes in the folders that the file is in. `%s` is Unix time.
    """

    def __init__(self, text: str) -> None:
        self._text = text = text.strip()
        if len(text) > LONGEST_PATTERN or text.count("*") > _MOST_STARS:
            raise InputError(
                f"a pattern may have {LONGEST_PATTERN} characters, and {_MOST_STARS} of *"
            )
        for short, long in _SPELLINGS.items():
            text = text.replace(short, long)
        tokens = re.findall("%.?|.", text, re.DOTALL)
        self._codes = [token[1:] for token in tokens if token[0] == "%" and token != "%%"]
        self._check_codes()
        self._levels = text.count("/") + 1
        body = "".join(map(_regex_for, tokens)) + "$" * text.endswith("*")
        # A date does not begin or end in the middle of a number.
        edge = r"(?!(?<=\d)\d)"
        self._regex = re.compile(edge + body + edge, re.I | re.ASCII)
        codes = set(self._codes)
        self.precision = 1 if codes & {"S", "s"} else 60 if "M" in codes else 3600
        """Seconds by which a name may be out."""

    def __str__(self) -> str:
        return f'"{self._text}"'

    def read(self, path: str) -> NamedFile | None:
        """None if the name does not fit. Of two dates, the first is when the file began."""
        whole = os.path.abspath(path)
        tail = "/".join(whole.split("/")[-self._levels :])
        if not (found := self._regex.search(whole, len(whole) - len(tail))):
            return None
        # A code that comes twice, as in a folder's name and the file's, is read from the last.
        fields = dict(zip(self._codes, found.groups(), strict=True))
        try:
            if "s" in fields:
                date = datetime.fromtimestamp(float(f"{fields['s']}.{fields.get('f', 0)}"), UTC)
            else:
                date = datetime.strptime(" ".join(fields.values()).upper(), "%" + " %".join(fields))
        except ValueError:
            raise InputError(f"{path}: by the pattern {self}, {found[0]} is no date") from None
        if not 1900 < date.year < 3000:
            raise InputError(f"{path}: by the pattern {self}, it is of the year {date.year}")
        after = re.sub(r"\.\w+$", "", whole[found.end() :])
        return NamedFile(path, date, (whole[: found.start()], after))

    def _check_codes(self) -> None:
        codes = set(self._codes)
        if unknown := sorted(codes - _CODES.keys()):
            known = " ".join(f"%{code}" for code in sorted(_CODES))
            raise InputError(f"a pattern cannot have %{unknown[0]}, only {known}")
        has = {
            "the year (%Y)": codes & {"Y", "y"},
            "the month (%m)": codes & {"m", "b", "B", "j"},
            "the day (%d)": codes & {"d", "j"},
            "the hour (%H)": "H" in codes or {"I", "p"} <= codes,
            "the minute (%M)": "M" in codes or "S" not in codes,
        }
        if "s" not in codes and (lacking := [part for part, is_in in has.items() if not is_in]):
            raise InputError(f"the pattern {self} lacks {lacking[0]}; write one such as {_EXAMPLE}")


def _regex_for(token: str) -> str:
    if token == "*":
        return "[^/]*?"
    return f"({_CODES[token[1]]})" if token[1:] in _CODES else re.escape(token[-1])
