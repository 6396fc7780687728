"""The recent rows of an endless sequence."""

import numpy as np

from stream_svp.numeric import Doubles


class Ring:
    """Rows are addressed by absolute number; only the last `capacity` of them are kept."""

    def __init__(self, capacity: int, shape: tuple[int, ...]) -> None:
        self.count = 0
        self._capacity = capacity
        # Each row is stored twice, so that any run of rows is one contiguous view.
        self._rows = np.zeros((2 * capacity, *shape))

    def append(self, row: Doubles) -> None:
        self._rows[self.count % self._capacity :: self._capacity] = row
        self.count += 1

    def rows(self, start: int, end: int) -> Doubles:
        if not max(0, self.count - self._capacity) <= start <= end <= self.count:
            raise IndexError(f"rows {start} to {end} are not among the last {self._capacity}")
        first = start % self._capacity
        return self._rows[first : first + end - start]
