"""A `.npy` array of one vector a row, in place of a video."""

import os
from collections import Counter
from collections.abc import Iterator

import numpy as np

from stream_svp.errors import InputError
from stream_svp.features.resampling import check_rate
from stream_svp.frames import MAX_VECTOR_WIDTH, TRANSPOSED, ArrayRow


class ArrayFile:
    def __init__(self, path: str | os.PathLike[str], rate: float | None) -> None:
        self.name = os.fspath(path)
        if rate is None:
            raise InputError(f"{self.name} has no times; give its vectors a second with --rate")
        check_rate(rate)
        self.rate = rate
        self.tally = Counter[str]()
        try:
            self.rows = np.lib.format.open_memmap(self.name, mode="r")
        except (OSError, ValueError) as error:
            raise InputError(f"cannot read {self.name} as an array of numbers: {error}") from None
        if self.rows.dtype.kind not in "biuf" or not self.rows.ndim or not self.rows.size:
            raise InputError(
                f"{self.name} must hold real numbers, with one row for each moment in time"
            )
        self.width = self.rows[0].size
        self.transposed_width = self.rows.size // self.rows.shape[-1]
        if self.width > MAX_VECTOR_WIDTH:
            hint = f". {TRANSPOSED}" if self.transposed_width < self.width else ""
            raise InputError(
                f"{self.name}: a row may have {MAX_VECTOR_WIDTH} values, not {self.width}{hint}"
            )

    def close(self) -> None:
        """The mapping ends with the last frame that refers to it."""

    def __iter__(self) -> Iterator[ArrayRow]:
        for number, row in enumerate(self.rows):
            try:
                yield ArrayRow(number / self.rate, row, self.transposed_width)
            except InputError as error:
                raise InputError(f"{self.name}, row {number}: {error}") from None
