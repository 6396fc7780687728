"""Find where an action was, given only that the model missed one a moment ago."""

from collections.abc import Sequence

import numpy as np

from stream_svp.alarms.sightings import Moment

_SOME_SUPPORT = 0.02
_SHORTEST = 1.0  # seconds
_SCORED_AFTER = 0.8  # seconds by which a moment follows the ticks that its support is about


def likeliest_time(
    label: str, moments: Sequence[Moment], reported: Sequence[tuple[float, float]]
) -> tuple[float, float] | None:
    """Where the model came nearest to seeing it or, if nowhere, where there was most motion.

    `reported` are the times of the actions of that label which were not missed.
    """
    times = np.array([moment.time for moment in moments])
    is_free = np.ones(len(moments), bool)
    for start, end in reported:
        is_free &= (times < start - _SHORTEST) | (times > end + _SHORTEST + _SCORED_AFTER)
    scores = is_free * np.array([moment.support.get(label, 0.0) for moment in moments])
    delay = _SCORED_AFTER
    if scores.max(initial=0) < _SOME_SUPPORT:
        moved = [0 if moment.moved is None else moment.moved.sum() for moment in moments]
        scores, delay = is_free * np.array(moved, float), _SCORED_AFTER / 2
    if not scores.any():
        return None
    first = last = peak = int(scores.argmax())
    while first > 0 and scores[first - 1] > scores[peak] / 3:
        first -= 1
    while last + 1 < len(scores) and scores[last + 1] > scores[peak] / 3:
        last += 1
    return float(times[first] - delay - _SHORTEST / 2), float(times[last] - delay + _SHORTEST / 2)
