"""Keep each animal in its row from frame to frame, whatever the tracker calls it.

Trackers swap animals that touch, and start new tracks for those that they lose. Either would look
like a leap across the cage.
"""

import numpy as np

from stream_svp.features.animals.bodies import MISSING, Points


class Follower:
    def __init__(self, animals: int, parts: int) -> None:
        self._last = np.full((animals, parts), MISSING)

    def ordered(self, found: Points) -> Points:
        """One row for each animal. Of too many instances, those with the fewest parts go."""
        animals = len(self._last)
        if animals == len(found) == 1:
            return found
        counts = (found == found).sum(axis=1)
        found = found[np.argsort(-counts, kind="stable")[: min(animals, np.count_nonzero(counts))]]
        apart = np.abs(found[:, None] - self._last)
        shared = (apart == apart).sum(axis=2)
        costs = np.fmax(apart, 0).sum(axis=2) / np.maximum(shared, 1)
        if not shared.all():  # NaN, which sorts last, is left only for a row that was never filled
            between_any = np.abs(found[:, None, :, None] - self._last[:, None])
            costs = np.where(shared, costs, np.fmin.reduce(between_any, axis=(2, 3)))
        ordered = np.full_like(self._last, MISSING)
        instances, rows = set(range(len(found))), set(range(animals))
        for pair in np.argsort(costs, axis=None, kind="stable").tolist():
            instance, row = divmod(pair, animals)
            if instance in instances and row in rows:
                instances.remove(instance)
                rows.remove(row)
                ordered[row] = self._last[row] = found[instance]
        return ordered
