"""Find where an action was, given only that the model missed one a moment ago."""

from collections.abc import Sequence

import numpy as np

from stream_svp.alarms.sightings import Moment
from stream_svp.numeric import Doubles

_SOME_SUPPORT = 0.02
_SHORTEST = 1.0  # seconds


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
