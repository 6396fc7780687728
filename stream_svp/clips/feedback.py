"""What a user says of the model's work: "that was wrong", and "you missed one".

The daemon passes each through a `FeedbackLimit` to the camera's `Clipper`, which has the latest
video. While the camera is away, it calls `mark_wrong` itself.
"""

import logging
from collections import defaultdict, deque
from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np

from stream_svp.alarms.sightings import Moment
from stream_svp.clips.folder import ClipFolder, Reported
from stream_svp.events import region_in
from stream_svp.numeric import Doubles

log = logging.getLogger(__name__)

NAMES_REACH_BACK = 86400.0
"""Seconds. "The last fall" is not one of last month, which may well have been real."""

_SOME_SUPPORT = 0.02
_SHORTEST = 1.0  # seconds


class Wrong(NamedTuple):
    view: str
    which: str
    """An id, or the name of the latest of this `kind`."""
    kind: Literal["alarm", "action"]


class Missed(NamedTuple):
    view: str
    label: str
    times: tuple[float, float] | None


_SAME_WITHIN = {Wrong: 5.0, Missed: 30.0}  # seconds
_MOST_IN_PERIOD = {Wrong: 200, Missed: 10}
_PERIOD = 600.0


class FeedbackLimit:
    """For one camera. Each costs work on the disk, and a miss a long clip that is never deleted."""

    def __init__(self) -> None:
        self._said_at: dict[Wrong | Missed, float] = {}
        self._obeyed_at: dict[type, deque[float]] = defaultdict(deque)

    def admits(self, feedback: Wrong | Missed, now: float) -> bool:
        """Not if it repeats what was just said, as a stuck button does, or is one too many."""
        kind, said_at = type(feedback), self._said_at.items()
        self._said_at = {old: at for old, at in said_at if now - at <= _SAME_WITHIN[type(old)]}
        obeyed_at = self._obeyed_at[kind]
        while obeyed_at and now - obeyed_at[0] > _PERIOD:
            obeyed_at.popleft()
        is_new = feedback not in self._said_at
        if is_new and len(obeyed_at) >= (most := _MOST_IN_PERIOD[kind]):
            verb = kind.__name__.lower()
            log.warning("%s: ignored a `%s`, after %d in ten minutes", feedback.view, verb, most)
            return False
        self._said_at[feedback] = now
        if is_new:
            obeyed_at.append(now)
        return is_new


def mark_wrong(folder: ClipFolder, camera: str, request: Wrong, now: float) -> Reported | None:
    """Returns what was meant: that id, or else the latest alarm or action of that name."""
    region = region_in(request.view, camera)
    try:
        here = [item for item, _ in folder.reported() if item.region == region]
        named = [i for i in here if i.name == request.which and i.time > now - NAMES_REACH_BACK]
        meant = [item for item in here if item.id == request.which]
        meant += [item for item in named if item.kind == request.kind]
        clips = folder.mark_wrong(meant[0]) if meant else []
    except OSError as error:
        log.warning("%s: the correction was not kept: %s", request.view, error)
        return None
    if not meant:
        log.warning("%s: no clip of %r is left to correct", request.view, request.which[:100])
        return None
    names = ", ".join(clip.name for clip in clips)
    log.info("%s: the %s %s was wrong; kept %s", request.view, meant[0].kind, meant[0].name, names)
    return meant[0]


def likeliest_time(
    label: str, moments: Sequence[Moment], reported: Sequence[tuple[float, float]]
) -> tuple[float, float] | None:
    """Where the model came nearest to seeing it or, if nowhere, where there was most motion.

    `reported` are the times of the actions of that label which were not missed.
    """
    scores = np.array([moment.support.get(label, 0.0) for moment in moments])
    times = np.array([moment.time - moment.delay for moment in moments])
    found = _peak(times, scores, reported, _SOME_SUPPORT)
    moved = np.array([0.0 if moment.moved is None else moment.moved.sum() for moment in moments])
    times = np.array([moment.time - moment.seconds / 2 for moment in moments])
    return found or _peak(times, moved, reported, 1)


def _peak(
    times: Doubles, scores: Doubles, reported: Sequence[tuple[float, float]], least: float
) -> tuple[float, float] | None:
    for start, end in reported:
        scores = scores * ((times < start - _SHORTEST) | (times > end + _SHORTEST))
    if scores.max(initial=0) < least:
        return None
    first = last = peak = int(scores.argmax())
    while first > 0 and scores[first - 1] > scores[peak] / 3:
        first -= 1
    while last + 1 < len(scores) and scores[last + 1] > scores[peak] / 3:
        last += 1
    return float(times[first] - _SHORTEST / 2), float(times[last] + _SHORTEST / 2)
