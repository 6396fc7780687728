"""What all features of pictures have in common, and what all features of arrays have."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import ClassVar

import numpy as np

from stream_svp.errors import InputError
from stream_svp.features.steadying.landmarks import HEIGHT, WIDTH
from stream_svp.features.steadying.steadier import Steadier
from stream_svp.features.view import View
from stream_svp.frames import (
    TRANSPOSED,
    AnyFrame,
    ArrayRow,
    ImageFrame,
    PoseFrame,
    VectorFrame,
)

_LONGEST_WAIT = 2.5  # seconds by which dozing may hold back a scene's alert


class OfPictures:
    """As they are for a whole scene. `Features` says what each member means."""

    reads_pictures: ClassVar[bool] = True
    follows_actors: ClassVar[bool] = False
    needs_networks: ClassVar[bool] = False

    def check(self, frame: AnyFrame) -> None:
        if isinstance(frame, VectorFrame):
            raise InputError(f"the model reads pictures, but was given {_kind_of(frame)}")

    def steadier(self, view: View) -> Steadier | None:
        return Steadier(view, may_be_plain=True)

    def longest_doze(self, briefest_visit: float) -> float:
        return min(briefest_visit, _LONGEST_WAIT)

    def sample_frames(self, times: list[float]) -> Iterator[AnyFrame]:
        """A square crosses a chequered wall, whose corners show that the camera is still."""
        wall = (60 + 60 * ((np.indices((HEIGHT, WIDTH)) // 10).sum(axis=0) % 2)).astype(np.uint8)
        for number, time in enumerate(times):
            picture = wall.copy()
            picture[40:80, 4 * number : 4 * number + 40] = 200
            yield ImageFrame(time, picture)


class OfArrays(ABC):
    reads_pictures: ClassVar[bool] = False
    follows_actors: ClassVar[bool] = False
    needs_networks: ClassVar[bool] = False

    @property
    @abstractmethod
    def vector_width(self) -> int:
        """The number of values in a frame."""

    @property
    def channel_widths(self) -> tuple[int, ...]:
        return ()

    def check(self, frame: AnyFrame) -> None:
        self._check_vector(frame, f"vectors of {self.vector_width} values")

    def steadier(self, view: View) -> None:
        return None

    def longest_doze(self, briefest_visit: float) -> float:
        return 0.0

    def sample_frames(self, times: list[float]) -> Iterator[AnyFrame]:
        return (VectorFrame(time, np.zeros(self.vector_width)) for time in times)

    def _check_vector(self, frame: AnyFrame, reads: str) -> None:
        fits = isinstance(frame, VectorFrame) and len(frame.vector) == self.vector_width
        if fits and not isinstance(frame, PoseFrame):
            return
        is_transposed = isinstance(frame, ArrayRow) and frame.transposed_width == self.vector_width
        hint = f". {TRANSPOSED}" if is_transposed else ""
        raise InputError(f"the model reads {reads}, but was given {_kind_of(frame)}{hint}")


def _kind_of(frame: AnyFrame) -> str:
    if not isinstance(frame, VectorFrame):
        return "pictures"
    return "poses" if isinstance(frame, PoseFrame) else f"vectors of {len(frame.vector)} values"
