"""Descriptors to words."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from stream_svp.errors import InputError
from stream_svp.features.observations import Observations
from stream_svp.numeric import Floats, Ints, compiled

_ROWS_AT_ONCE = 4096


@dataclass(frozen=True, eq=False)
class Vocabulary:
    codebooks: tuple[Floats, ...]
    """One for each channel of a descriptor; a row is a word's centre."""

    def __post_init__(self) -> None:
        if any(codebook.ndim != 2 or not codebook.size for codebook in self.codebooks):
            raise InputError("a codebook must be a table with at least one word")

    def __len__(self) -> int:
        return sum(map(len, self.codebooks))

    @property
    def channel_widths(self) -> tuple[int, ...]:
        return tuple(codebook.shape[1] for codebook in self.codebooks)

    def words(self, observations: Observations) -> Ints:
        """The nearest word, by descriptor and channel. Words are numbered through all channels."""
        descriptors = observations.descriptors
        words = np.empty((len(descriptors), len(self.codebooks)), np.int64)
        for row in range(0, len(descriptors), _ROWS_AT_ONCE):
            rows = slice(row, row + _ROWS_AT_ONCE)
            column = first_word = 0
            for channel, codebook in enumerate(self.codebooks):
                part = descriptors[rows, column : column + codebook.shape[1]].astype(np.float32)
                nearness = part @ codebook.T - self._half_norms[channel]
                words[rows, channel] = first_word + nearness.argmax(axis=1)
                column += codebook.shape[1]
                first_word += len(codebook)
        return words

    def counts(self, observations: Observations) -> Floats:
        """How often each word occurs, by tick."""
        return _tally(self.words(observations), np.array(observations.offsets), len(self))

    @cached_property
    def _half_norms(self) -> list[Floats]:
        return [np.square(codebook).sum(axis=1) / 2 for codebook in self.codebooks]


@compiled
def _tally(words: Ints, offsets: Ints, size: int) -> Floats:
    counts = np.zeros((len(offsets) - 1, size), np.float32)
    for tick in range(len(counts)):
        for word in words[offsets[tick] : offsets[tick + 1]].ravel():
            counts[tick, word] += 1
    return counts
