"""Write a new database from all that can be read of one that is old, damaged or deleted."""

import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import Any, NamedTuple

from stream_svp.delivery import format_1
from stream_svp.delivery.camera_state import CameraState
from stream_svp.delivery.contents import Contents, Waiting
from stream_svp.delivery.database import SUMMARY, VERSION, Database
from stream_svp.delivery.pages import Pages
from stream_svp.delivery.records import MARK, DamageError, find_records, unseal
from stream_svp.errors import InputError

_LEAST_SEQ_FLOOR = 10**9


class Salvaged(NamedTuple):
    contents: Contents
    version: int | None
    """The format that its rows are in, if any say."""
    damaged: bool
    """False if the old file was only of an older format."""
    doubts: list[str]
    """What may have been lost, apart from events that leave a hole in `seq`."""


def copy_events(old: Database, new_path: Path, contents: Contents) -> None:
    """For a running daemon, which has all but the events in memory."""

    def is_ours(waiting: Waiting) -> bool:  # another outbox may have been copied over it
        state = contents.cameras.get(waiting.event["camera"])
        return bool(state and waiting.event["seq"] <= state.seq and waiting.id <= contents.last_id)

    with closing(Database.create(new_path)) as new:
        new.count += new.insert(old.readable_events())  # SQLite may hold pages the file has lost
        if new.count != old.count:
            new.count += new.insert(filter(is_ours, _events(Pages(old.descriptor), facts={})))
        _finish(new, contents)


def salvage(old: Database, new_path: Path) -> Salvaged:
    """For a daemon that is starting, and knows only what the file says."""
    pages = Pages(old.descriptor)
    with closing(Database.create(new_path)) as new:
        if format_1.is_sound(old.sql):
            result = _migrate(format_1.all_rows(old.sql), new, sound=True)
        else:
            result = _from_records(pages, new) or _migrate(_rows_in_use(pages), new, sound=False)
        # One wrong bit in the header's version must not stop the daemon for good.
        claimed = pages.user_version
        is_garbled = result.version is not None and (claimed ^ result.version).bit_count() == 1
        if claimed > VERSION and not is_garbled:
            raise InputError(
                f"{old.path} is from a newer stream-svp; upgrade, or use another state directory"
            )
        _finish(new, result.contents)
    return result


def _from_records(pages: Pages, new: Database) -> Salvaged | None:
    """None if there are no records, as in format 1."""
    newest: dict[str, tuple[int, Any]] = {}
    new.count += new.insert(_events(pages, newest))
    if not (new.count or newest):
        return None
    facts = {name: value for name, (_, value) in newest.items()}
    if summary := facts.pop(SUMMARY, None):
        if summary["version"] != VERSION:
            return Salvaged(Contents(), summary["version"], True, [])
        doubts = _lost_facts(set(summary["facts"]) - facts.keys())
        return Salvaged(Contents.from_summary(summary, facts), VERSION, True, doubts)
    contents = Contents(facts=facts)
    for waiting in new.events():
        name, before = waiting.event["camera"], waiting.event["seq"] - 1
        state = contents.cameras.setdefault(name, CameraState(name, before, removed=before))
        state.follow(waiting.event)
        contents.revision = contents.last_id = waiting.id
    return Salvaged(contents, VERSION, True, [_count_from_afar(contents)])


def _migrate(rows: Iterable[Sequence[Any]], new: Database, sound: bool) -> Salvaged:
    migration = format_1.Migration()
    new.count += new.insert(migration.events(rows))
    new.write(migration.contents, remove=migration.misplaced(new.events()))
    migration.contents.stored.clear()  # its states may yet be changed, and no event is in memory
    contents, damaged = migration.contents, bool(migration.unreadable) or not sound
    doubts = []
    if damaged:
        doubts.append("a camera's oldest events, open alerts or pause may be lost unnoticed")
    if damaged and not migration.has_cameras:
        doubts.append(_count_from_afar(contents))
    return Salvaged(contents, 1 if contents.cameras or contents.facts else None, damaged, doubts)


def _count_from_afar(contents: Contents) -> str:
    """Where a camera's last `seq` is unknown, go on from a number that it cannot have reached.

    Unix time serves, and is higher again if this happens twice.
    """
    contents.seq_floor = max(int(time.time()), _LEAST_SEQ_FLOOR)
    for state in contents.cameras.values():
        if not state.seq:
            state.seq = state.removed = contents.seq_floor
    return f"a camera with no event waiting goes on from seq {contents.seq_floor + 1}"


def _lost_facts(names: set[str]) -> list[str]:
    return [f"the record of {name!r} is lost" for name in sorted(names)]


def _events(pages: Pages, facts: dict[str, tuple[int, Any]]) -> Iterator[Waiting]:
    """Also notes the newest revision of each fact."""
    for number in pages.numbers:
        for record in _records(pages, number):
            match record:
                case ["event", row_id, _, event]:
                    yield Waiting(row_id, event)
                case ["fact", revision, name, value] if revision > facts.get(name, [-1])[0]:
                    facts[name] = revision, value


def _records(pages: Pages, number: int) -> Iterator[Any]:
    """A search finds those within the page, however garbled it is. Rows lead to the longer ones."""
    page = pages.read(number)
    whole = [found.value for found in find_records(page)]
    yield from whole
    if len(whole) < page.count(MARK):
        for row in pages.rows(number, at_least=page.count(MARK)):
            with suppress(DamageError):
                yield unseal(row[-1])


def _rows_in_use(pages: Pages) -> Iterator[Sequence[Any]]:
    free = pages.free()
    for number in pages.numbers:
        if number not in free:
            yield from pages.rows(number)


def _finish(new: Database, contents: Contents) -> None:
    new.write(contents, facts=contents.facts, remove=new.rows_that_left(contents))
