"""Open the database, or write a new one in place of one that is old, damaged or deleted.

Nothing is mended in place. The new file is written beside the old, and renamed once it is whole.
"""

import logging
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, suppress
from itertools import pairwise
from pathlib import Path

from stream_svp.delivery import database
from stream_svp.delivery.camera_state import CameraState
from stream_svp.delivery.database import VERSION, Contents, DamageError, Database, Waiting
from stream_svp.delivery.reading import Format1, Format2, Reader
from stream_svp.delivery.state_dir import StateDir
from stream_svp.errors import InputError

log = logging.getLogger(__name__)

_LEAST_SEQ_FLOOR, _LEAST_LEAP = 10**9, 10**6
_MAX_NAMED = 10
_MAX_NOTICES = 20


class Losses:
    """What the log and `/health` are told."""

    def __init__(self) -> None:
        self.count = 0
        """Events that will never be published."""
        self._notices: dict[Path | str, str] = {}

    @property
    def notices(self) -> list[str]:
        """Deleting the file that a notice names is how a person says that they have read it."""
        notices = self._notices.items()
        return [text for about, text in notices if isinstance(about, str) or os.path.exists(about)]

    def report(self, text: str, kept: Path | None, count: int) -> None:
        log.error("%s", text)
        self.count += count
        self._notices[kept or text] = text
        if len(self._notices) > _MAX_NOTICES:
            del self._notices[next(iter(self._notices))]

    def report_damage(
        self, kept: Path | None, holes: list[tuple[str, range]], doubts: list[str]
    ) -> None:
        count = sum(len(hole) for _, hole in holes)
        named = [f"{camera} seq {_span(hole)}" for camera, hole in holes[:_MAX_NAMED]]
        named += ["and more"] * (len(holes) > _MAX_NAMED)
        parts = ["the outbox was damaged"]
        if count:
            parts.append(f"waiting events lost: {count} ({', '.join(named)})")
        elif not doubts:
            parts.append("no waiting event was lost")
        parts += doubts
        if kept:
            parts.append(f"the damaged file is kept as {kept}")
        self.report("; ".join(parts), kept, count)


def open_database(folder: StateDir, losses: Losses) -> tuple[Database, Contents]:
    """For a daemon that is starting, and knows only what the files say."""
    if not folder.database.exists():
        folder.note_numbered(0)
        with folder.replacing_database() as path:
            database.create(path, Contents(facts={"format": VERSION}), ())
    with suppress(DamageError):
        return _loaded(folder)
    _convert(folder, losses)
    return _loaded(folder)


def rewrite(
    folder: StateDir, old: Database, contents: Contents, losses: Losses, is_damaged: bool
) -> Database:
    """For a running daemon, which has all but the events in memory. `old` may have no name left."""
    folder.claim()
    with folder.replacing_database() as path:
        database.create(path, contents, _still_waiting(Reader(old.sql).events(), contents))
        kept = folder.set_aside("damaged" if folder.has_our_database else "replaced")
    new, _ = _loaded(folder)
    old.close()
    if (holes := _holes(contents, new.events())) or is_damaged:
        losses.report_damage(kept, holes, [])
    else:
        log.warning("%s was deleted or replaced; it has been written again", folder.database)
    return new


def _loaded(folder: StateDir) -> tuple[Database, Contents]:
    folder.watch_database()
    with ExitStack() as on_failure:
        opened = on_failure.enter_context(closing(Database(folder.database)))
        contents = opened.load()
        if contents.numbered < folder.numbered:
            raise DamageError("its latest changes are missing")
        folder.note_own_changes()
        on_failure.pop_all()
    return opened, contents


def _convert(folder: StateDir, losses: Losses) -> None:
    with folder.replacing_database() as path, closing(Database(folder.database)) as old:
        reading = _read(folder, old)
        contents, doubts = reading.contents, []
        is_count_lost = "cameras" in reading.damaged or contents.numbered < folder.numbered
        if is_count_lost:
            contents.cameras = _states_shown_by(reading.events()) | contents.cameras
        holes = _holes(contents, _still_waiting(reading.events(), contents))
        if reading.damaged - {"events", "cameras"}:
            doubts.append("pauses, and the record of retained topics, may be lost")
        if is_count_lost:
            doubts.append(_count_from_afar(contents))
        contents.facts["format"] = VERSION
        database.create(path, contents, _still_waiting(reading.events(), contents))
        if type(reading) is Reader or reading.damaged or holes or doubts:
            losses.report_damage(folder.set_aside("damaged"), holes, doubts)
    folder.note_numbered(contents.numbered)


def _read(folder: StateDir, old: Database) -> Reader:
    version = 0
    with suppress(DamageError):
        version = old.version
    reading = Reader(old.sql)
    reading.read_contents()
    if reading.contents.facts.get("format") == VERSION:  # whatever a garbled header may say
        return reading
    if version > VERSION:
        raise InputError(
            f"{folder.database} is from a newer stream-svp; upgrade, or use another state directory"
        )
    if version in (1, 2):
        reading = Format1(old.sql) if version == 1 else Format2(old.sql, folder.old_journal)
        reading.read_contents()
    return reading


def _states_shown_by(events: Iterable[Waiting]) -> dict[str, CameraState]:
    states: dict[str, CameraState] = {}
    for _, event in events:
        name, before = event["camera"], event["seq"] - 1
        state = states.setdefault(name, CameraState(name, before, removed=before))
        state.removed = min(state.removed, before)
        state.follow(event)
    return states


def _count_from_afar(contents: Contents) -> str:
    """Go on from a `seq` that no camera can have reached. A subscriber drops one that comes again.

    Unix time serves, and is higher again if all is lost twice.
    """
    highest = max((state.seq for state in contents.cameras.values()), default=0)
    floor = max(int(time.time()), _LEAST_SEQ_FLOOR, highest + _LEAST_LEAP)
    contents.facts["seq_floor"] = floor
    for state in contents.cameras.values():
        state.seq = floor
    return f"the latest events may be lost, so every camera goes on from seq {floor + 1}"


def _still_waiting(events: Iterable[Waiting], contents: Contents) -> Iterator[Waiting]:
    """Not those that were delivered, nor those of another outbox that was copied over this one."""
    for waiting in events:
        state = contents.cameras.get(waiting.event["camera"])
        if state and state.removed < waiting.event["seq"] <= state.seq:
            yield waiting


def _holes(contents: Contents, events: Iterable[Waiting]) -> list[tuple[str, range]]:
    """The numbers that have been given out, have not left the queue, and are not in it."""
    found = {name: {state.removed, state.seq + 1} for name, state in contents.cameras.items()}
    for _, event in events:
        found[event["camera"]].add(event["seq"])
    return [
        (camera, range(before + 1, after))
        for camera, numbers in found.items()
        for before, after in pairwise(sorted(numbers))
        if before + 1 < after != contents.seq_floor + 1
    ]


def _span(numbers: range) -> str:
    return f"{numbers[0]} to {numbers[-1]}" if len(numbers) > 1 else str(numbers[0])
