"""Find the events in what `parse`, `watch` or mosquitto_sub saved, without holding it in memory."""

import gzip
import io
import json
import logging
import re
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import IO, Any, cast

import msgpack
from pydantic_core import from_json

from stream_svp.errors import InputError

log = logging.getLogger(__name__)

MAX_EVENT_BYTES = 2**20
_OPENING_BYTES = 2**20
# An event, a status from `watch`, or a message as `mosquitto_sub -F %j` wraps it.
_JSON_EVENT = re.compile(r'"decided_at"\s*:|"type":\s*"status",|"payloadlen":')
# mosquitto_sub puts topics and other payloads between events, with nothing to tell them apart. So
# each event is found by how it begins: a map whose first keys are `v` and `type`.
_PACKED_EVENT = re.compile(rb"(?:[\x80-\x8f]|\xde\x00.)\xa1v[\x01-\x7f]\xa4type", re.DOTALL)

LocatedRecord = tuple[str, Any]
"""A place in a file, for messages, and the event there."""


def holds_events(path: Path) -> bool:
    opening = _opening(path)
    text = opening.decode(json.detect_encoding(opening), "replace")
    return bool(_PACKED_EVENT.search(opening) or _JSON_EVENT.search(text))


def events_in(path: Path) -> Iterator[LocatedRecord]:
    """A subscriber that is killed leaves half an event, so those are skipped with a warning."""
    opening = _opening(path)
    whole, damaged, first_damaged = 0, 0, ""
    with _opened(path) as file:
        if _PACKED_EVENT.search(opening):
            found = _packed_events(path, file)
        else:
            text = io.TextIOWrapper(file, json.detect_encoding(opening), "replace")
            found = _json_events(path, text)
        for where, event in found:
            if event is None:
                damaged, first_damaged = damaged + 1, first_damaged or where
            else:
                whole += 1
                yield where, event
    if not whole:
        raise InputError(f"{path} must have one whole event on each line; `jq -c` writes them so")
    if damaged:
        log.warning("skipped %d damaged events; the first is at %s", damaged, first_damaged)


def _json_events(path: Path, text: IO[str]) -> Iterator[LocatedRecord]:
    for number, line in enumerate(iter(partial(text.readline, MAX_EVENT_BYTES), ""), 1):
        if len(line) == MAX_EVENT_BYTES:
            raise InputError(f"{path}, line {number}: it is over 1 MiB, the limit for an event")
        # A topic or a time may come first, and lines such as `online` hold no event.
        if opening := re.search(r'\{\s*"', line):
            yield f"{path}, line {number}", _from_json(line[opening.start() :])


def _from_json(text: str) -> Any:
    try:
        event = from_json(text)
    except ValueError:
        return None
    if "topic" not in event:
        return event
    payload = event.get("payload")  # as `mosquitto_sub -F %j` and `-F %J` wrap it
    if isinstance(payload, str) and payload.startswith("{"):
        return _from_json(payload)
    return payload if isinstance(payload, dict) else {}


def _packed_events(path: Path, file: IO[bytes]) -> Iterator[LocatedRecord]:
    number, rest = 0, b""
    while rest := rest + (chunk := file.read(_OPENING_BYTES)):
        starts = [match.start() for match in _PACKED_EVENT.finditer(rest)]
        # The last event may go on in the next chunk, unless it is too long to be one.
        is_open = chunk and starts and len(rest) - starts[-1] < MAX_EVENT_BYTES
        ends = starts[1:] if is_open else [*starts[1:], len(rest)]
        for start, end in zip(starts, ends, strict=False):
            number += 1
            yield f"{path}, event {number}", _unpacked(rest[start:end])
        rest = rest[starts[-1] if is_open else -16 :] if chunk else b""


def _unpacked(data: bytes) -> Any:
    try:
        return msgpack.unpackb(data)
    except msgpack.ExtraData as followed:
        return followed.unpacked
    except ValueError:
        return None


def _opening(path: Path) -> bytes:
    with _opened(path) as file:
        return file.read(_OPENING_BYTES)


@contextmanager
def _opened(path: Path) -> Iterator[IO[bytes]]:
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            yield cast(IO[bytes], file)
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', '') or error}") from None
