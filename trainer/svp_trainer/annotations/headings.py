"""Split a column's heading into a name and a unit: `Start (ms)` is `start`, in milliseconds."""

import re
import unicodedata
from functools import lru_cache
from typing import NamedTuple

from svp_trainer.annotations.times import TimeUnit

_SPELLINGS = {
    "h": "h hh hr hrs hour hours std stunden heures horas ore uren",
    "min": "m mm min mins minute minutes minuten minutos minuti",
    "s": "s ss sec secs second seconds sek sekunden secondes seg segundos secondi seconden",
    "cs": "cs centiseconds hundredths",
    "ds": "ds deciseconds tenths",
    "ms": "ms msec msecs msek milli millis millisec millisecs millisecond milliseconds "
    "millisekunden millisecondes milisegundos millisecondi milliseconden",
    "us": "us μs usec micros microsec microsecond microseconds",
    "ns": "ns nsec nanos nanosecond nanoseconds",
    "frame": "f ff fr frm frame frames bild bilder fotograma fotogramas fotogrammi",
    "unknown": "sample samples tick ticks pts day days percent",
}
_FIELD_OF = {word: field for field, words in _SPELLINGS.items() for word in words.split()}
_UNIT_WORD = "|".join(sorted(_FIELD_OF, key=len, reverse=True))

_TIME_WORDS = ("time", "timestamp", "timecode", "tc", "zeit", "t")
_UNIT_FILLER = re.compile("in|of|at|number|num|no|nr|n|index|idx|id|decimal|fff|sss|x+|0+")

_EDGE = "start|begin|onset|end|stop|offset|finish|duration"
_FILLER = "timestamp|timecode|time|zeit|number|num|no|index|idx|in"
_RUN_TOGETHER = re.compile(rf"(t|[a-z]{{2,}}?)??({_EDGE})({_FILLER})?({_UNIT_WORD})?({_FILLER})?")
_PACKED_CLOCK = re.compile(r"(hh?)?(mm)(ss)?")
_CAMEL_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})")
_FRAME_RATE = re.compile(r"(?<![\d.,])([1-9]\d{0,2}(?:[.,]\d+)?)\s*fps")
_SCALED = re.compile(r"\d\s*/\s*\d")
_LONGEST = 200  # characters


class Heading(NamedTuple):
    name: str
    """In lower case, with no spaces or punctuation."""
    unit: TimeUnit | None
    time_name: str
    """Also without words such as `time`, which add nothing to the name of a time column."""


@lru_cache(maxsize=1024)
def parse_heading(heading: str) -> Heading:
    text = _CAMEL_HUMP.sub(" ", unicodedata.normalize("NFKC", heading[:_LONGEST])).casefold()
    text = re.sub(r"\b(milli|micro|nano|m(?=[ -]sec))[ _-](?=sec)", r"\1", text)
    text = re.sub("frame[ _-]?rate", "fps", text)
    stated_rate = _FRAME_RATE.search(text)
    words = _words(_FRAME_RATE.sub("", text))
    fields = tuple(dict.fromkeys(_FIELD_OF[word] for word in words if word in _FIELD_OF))
    name = [word for word in words if word not in _FIELD_OF and not _UNIT_FILLER.fullmatch(word)]
    if not fields or (not name and len(text) == 1):  # a lone letter is a name, not a unit
        return _heading(words, None)
    before_bracket = _words(re.split(r"[(\[]", text)[0])
    if before_bracket and _FIELD_OF.keys().isdisjoint(before_bracket):
        name = before_bracket  # `Start (min into the video)`
    if _SCALED.search(text):  # such as 1/30 s
        fields = ("unknown",)
    separator = ":" if ":" in text else "" if re.search("hmm|mmss", text) else "."
    rate = float(stated_rate[1].replace(",", ".")) if stated_rate else None
    return _heading(name or words, TimeUnit(fields, separator, rate))


def _words(text: str) -> list[str]:
    return [part for word in re.findall(r"[^\W_]+", text) for part in _split(word)]


def _split(word: str) -> list[str]:
    """Take apart words that were run together, such as `startframe` and `hhmmss`."""
    parts = _RUN_TOGETHER.fullmatch(word) or _PACKED_CLOCK.fullmatch(word)
    return [part for part in parts.groups() if part] if parts else [word]


def _heading(words: list[str], unit: TimeUnit | None) -> Heading:
    without_time = [word for word in words if word not in _TIME_WORDS]
    return Heading("".join(words), unit, "".join(without_time or words))
