"""Find a recorder's files, and put them in order."""

import logging
import math
import os
import re
from collections.abc import Iterator, Sequence
from datetime import tzinfo
from itertools import islice, pairwise
from operator import itemgetter

from stream_svp.errors import InputError
from stream_svp.sources.recorders.clock_changes import unix_times
from stream_svp.sources.recorders.names import NamedFile, NamePattern
from stream_svp.sources.source import RecordedFile, Source

log = logging.getLogger(__name__)

MAX_FILES = 1_000_000
_LONGEST_TURN = 6 * 3600.0  # seconds

# Recorders keep thumbnails and notes beside their videos, and FFmpeg would play those too.
_VIDEO = re.compile(
    r".*\.(mp4|m4v|mov|3gp|mkv|webm|avi|flv|asf|wmv|mpe?g|m?ts|m2ts|ps|dav|h?26[45]|hevc|mjpe?g)",
    re.IGNORECASE | re.DOTALL,
)


def joined(locations: Sequence[str], pattern: str | None, zone: tzinfo | None) -> Source:
    """One source of these files, and of the videos in and below these folders.

    `pattern` dates them by their names, in this `zone`, or else in the computer's.
    """
    names = None if pattern is None else NamePattern(pattern)
    paths = list(islice((path for place in locations for path in _videos(place)), MAX_FILES + 1))
    if len(paths) > MAX_FILES:
        raise InputError(f"there are over {MAX_FILES:,} videos; name a folder that has fewer")
    place = locations[0]
    if len(locations) > 1:
        place = os.path.commonpath([os.path.abspath(location) for location in locations])
    if not paths:
        raise InputError(f"there is no video in {place}")
    files = _dated(paths, names, zone) if names else map(RecordedFile, paths)
    return Source(os.path.normpath(place), files=tuple(files))


def _videos(place: str) -> Iterator[str]:
    if not os.path.isdir(place):
        source = Source(place)
        source.check()
        if source.remote or source.is_array:
            raise InputError(f"only video files can be joined, and {source.name} is not one")
        yield place
        return
    with os.scandir(place) as entries:
        shown = [entry for entry in entries if not entry.name.startswith(".")]
    for entry in sorted(shown, key=lambda entry: _as_people_sort(entry.name)):
        if entry.is_dir(follow_symlinks=False) and os.access(entry, os.R_OK):
            yield from _videos(entry.path)
        elif _VIDEO.fullmatch(entry.name) and entry.is_file():
            yield entry.path


def _as_people_sort(name: str) -> list[str]:
    """clip.mp4, then clip-2.mp4, then clip-10.mp4."""
    return [re.sub(r"\d+", lambda digits: digits[0].zfill(20), os.path.splitext(name)[0]), name]


def _dated(paths: list[str], names: NamePattern, zone: tzinfo | None) -> list[RecordedFile]:
    read = {path: names.read(path) for path in paths}
    named = sorted(filter(None, read.values()), key=lambda file: file.date)
    if others := [path for path, file in read.items() if file is None]:
        if not named:
            raise InputError(f"no video's name fits the pattern {names}; one is {others[0]}")
        log.warning(
            "left out %d of the videos, whose names do not fit the pattern; one is %s",
            len(others),
            others[0],
        )
    if not (zone or named[0].date.tzinfo):
        log.warning("the names are read in this computer's time zone; --time-zone sets another")
    in_order = sorted(zip(unix_times(named, zone), named, strict=True), key=itemgetter(0))
    _check_one_camera(in_order)
    return [RecordedFile(file.path, time, names.precision) for time, file in in_order]


def _check_one_camera(in_order: list[tuple[float, NamedFile]]) -> None:
    """Two cameras' names take turns. A counter or an end time comes back only on another day."""
    last_seen, recurring = {}, {}
    for (time, file), (next_time, following) in pairwise(in_order):
        last_seen[file.rest] = time
        is_back = next_time - last_seen.get(following.rest, -math.inf) < _LONGEST_TURN
        if is_back and following.rest != file.rest:
            recurring[following.rest] = following.path
    if len(recurring) > 1:
        one, other = sorted(recurring.values())[:2]
        raise InputError(
            f"{one} and {other} seem to be of different cameras. Put one camera's name in the "
            f"pattern; or if there is only one, put * where the names differ"
        )
