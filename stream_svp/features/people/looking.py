"""Spend one view's second looks. One is under way at a time, and no tick waits for its answer.

The more looks the view has had lately, the longer the next must have been due. Most people have
moved on by then, and someone who is down has not. Whoever has just dropped does not wait, nor
whoever was last seen on the floor.
"""

from collections.abc import Iterable, Sequence
from concurrent.futures import Future
from typing import NamedTuple

from stream_svp.features.people.findings import BED, Look, Looker
from stream_svp.features.people.following import Person
from stream_svp.features.people.foreground import Foreground
from stream_svp.features.people.restless import RestlessPlaces
from stream_svp.features.people.sweep import Place, Sweep
from stream_svp.frames import Box, Frame

# Ticks, of 0.16 s.
_BETWEEN_LOOKS, _ASK_AGAIN_AFTER = 2, 200
_LIGHT_SETTLES, _BETWEEN_SWEEPS = 12, 60
_REPEAT_AFTER = 190  # a sweep in which someone was in the way
_BETWEEN_CHECKS = 750  # of the restless places
_MEMORY = 1900
_DELAY_EACH, _LONGEST_DELAY = 12, 30  # for each recent look past the free ones, and in all

_FREE_LOOKS, _MOST_CHECKED = 4, 3
_UPRIGHT_DELAYS = 3  # times as long
_OTHER_LIGHT = 1.5  # times as bright or as dark as at the last sweep, however slowly that came


class _Asked(NamedTuple):
    answer: Future[Look | None]
    box: Box
    about: Person | Sweep


class Looking:
    def __init__(
        self, looker: Looker, scene: Foreground, restless: RestlessPlaces, whole: Box
    ) -> None:
        self.is_answered = False
        """Whether the latest look was. If not, the network is missing."""
        self._looker, self._scene, self._whole = looker, scene, whole
        self._restless = restless
        self._recent_looks = 0.0
        self._asked: _Asked | None = None
        self._sweep: Sweep | None = None
        self._sweep_due: int | None = 0
        self._swept_in = scene.brightness
        self._was_dark = self._was_blocked = False
        self._ticks = self._free_at = self._check_due = 0
        self._swept_at = -_BETWEEN_SWEEPS

    @property
    def is_searching(self) -> bool:
        """Or is about to."""
        return self._sweep is not None or self._sweep_due is not None

    @property
    def has_searched(self) -> bool:
        """Whether everyone who can be found has been, since the start, a gap or a new light."""
        return not (self.is_searching or self._was_dark)

    def search_again(self, wait: int = _LIGHT_SETTLES) -> None:
        earliest = self._swept_at + _BETWEEN_SWEEPS if wait else 0
        self._sweep, self._sweep_due = None, max(self._ticks + wait, earliest)

    def push(
        self, frame: Frame, tracks: Sequence[Person], expected: Iterable[Box]
    ) -> tuple[Box, Look] | None:
        """Take a tick. Returns where the sweep has found someone, if it has."""
        self._ticks += 1
        self._recent_looks *= 1 - 1 / _MEMORY
        ratio = self._scene.brightness / self._swept_in
        # Whoever is up may stand in front of someone who is down.
        is_blocked = any(track.number and track.findings.verdict != BED for track in tracks)
        self._was_blocked |= is_blocked and self._sweep is not None
        may_repeat = not is_blocked and self._ticks >= self._swept_at + _REPEAT_AFTER
        is_outdated = max(ratio, 1 / ratio) > _OTHER_LIGHT or (self._was_blocked and may_repeat)
        if self._sweep_due is None and is_outdated:
            self.search_again()
        if self._sweep_due is not None and self._ticks >= self._sweep_due:
            self._sweep, self._sweep_due = Sweep.of_view(self._whole, expected), None
            self._swept_at, self._swept_in = self._ticks, self._scene.brightness
            self._was_blocked = False
        if self._ticks >= self._check_due and not self._sweep and self._restless.mask.any():
            places = [Place(box, "restless") for box in self._restless.boxes]
            turn = self._ticks // _BETWEEN_CHECKS * _MOST_CHECKED % len(places)
            self._sweep = Sweep((places[turn:] + places[:turn])[:_MOST_CHECKED], self._was_dark)
            self._check_due = self._ticks + _BETWEEN_CHECKS
        if not self._asked and self._ticks >= self._free_at:
            self._asked = self._ask(frame, tracks)
        if not (self._asked and self._asked.answer.done()):
            return None
        (answer, box, about), self._asked = self._asked, None
        look = answer.result()
        self.is_answered = look is not None
        self._free_at = self._ticks + (_BETWEEN_LOOKS if look else _ASK_AGAIN_AFTER)
        if look and isinstance(about, Person):
            about.note_second_look(look, box, self._scene)
        elif look and about is self._sweep and (found := self._sweep.note(look)):
            return found, look
        return None

    def _ask(self, frame: Frame, tracks: Sequence[Person]) -> _Asked | None:
        if sweep := self._sweep:
            if place := sweep.next_place([track.box for track in tracks if track.number]):
                return _Asked(self._looker.look(frame, place.box, place.looks), place.box, sweep)
            self._sweep, self._was_dark = None, sweep.was_dark
        overdue = {track: self._overdue(track) for track in tracks}
        track = max(overdue, key=overdue.__getitem__, default=None)
        if track is None or overdue[track] < 0:
            return None
        self._recent_looks += 1
        answer = self._looker.look(frame, track.whole_box, track.findings.looks_here)
        return _Asked(answer, track.box, track)

    def _overdue(self, track: Person) -> int:
        overdue = track.second_look_overdue(self._scene)
        delay = min(_DELAY_EACH * (self._recent_looks - _FREE_LOOKS), _LONGEST_DELAY)
        if delay <= 0 or track.has_dropped or track.findings.was_on_floor:
            return overdue
        delay *= _UPRIGHT_DELAYS if track.is_upright else 1
        return min(overdue, max(track.findings.stayed_for, track.stooped_for)) - int(delay)
