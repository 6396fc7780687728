"""What a parser takes in: pictures or vectors, with times."""

import math
from dataclasses import dataclass
from typing import Protocol, cast

import cv2
import numpy as np
from numpy.typing import ArrayLike

from stream_svp.errors import InputError
from stream_svp.numeric import Bytes, Floats

LONGEST_INTERVAL = 5.0
"""Seconds. Frames that are further apart have a hole between them."""

MAX_VECTOR_WIDTH = 16_384
_LARGEST_VALUE = 1e11

Box = tuple[float, float, float, float]
"""Left, top, right and bottom, from 0 to 1."""
WHOLE: Box = (0.0, 0.0, 1.0, 1.0)


class Frame(Protocol):
    """A picture at a time. Its pixels are asked for only if the model's rate needs this frame."""

    @property
    def time(self) -> float:
        """Seconds; each frame of a stream is later than the last."""

    @property
    def live(self) -> bool:
        """Whether `time` is Unix time, from a live source."""

    @property
    def size(self) -> tuple[int, int]:
        """Width and height, upright. Only models of people ask."""

    def grey(self, width: int, height: int, box: Box = WHOLE) -> Bytes:
        """The brightness of this part of the upright picture, stretched to this size."""

    def rgb(self, width: int, height: int, box: Box = WHOLE) -> Bytes:
        """The same in colour. Only models of people or with appearance features ask."""


@dataclass(frozen=True, slots=True)
class ImageFrame:
    """A frame from your own capture code: `uint8` pixels, grey (H, W) or RGB (H, W, 3)."""

    time: float
    image: Bytes
    live: bool = False

    def __post_init__(self) -> None:
        shape = self.image.shape
        well_shaped = len(shape) >= 2 and shape[2:] in ((), (3,)) and self.image.size > 0
        if self.image.dtype != np.uint8 or not well_shaped:
            raise InputError(
                f"an image must be uint8 of shape (H, W) or (H, W, 3), "
                f"not {self.image.dtype} of shape {shape}"
            )

    @property
    def size(self) -> tuple[int, int]:
        return self.image.shape[1], self.image.shape[0]

    def grey(self, width: int, height: int, box: Box = WHOLE) -> Bytes:
        small = resized(self.image, width, height, box)
        return cast(Bytes, small if small.ndim == 2 else cv2.cvtColor(small, cv2.COLOR_RGB2GRAY))

    def rgb(self, width: int, height: int, box: Box = WHOLE) -> Bytes:
        small = resized(self.image, width, height, box)
        return cast(Bytes, small if small.ndim == 3 else cv2.cvtColor(small, cv2.COLOR_GRAY2RGB))


def resized(image: Bytes, width: int, height: int, box: Box) -> Bytes:
    left, top, right, bottom = (np.array(box) * np.tile(image.shape[1::-1], 2)).tolist()
    part = image[int(top) : math.ceil(bottom), int(left) : math.ceil(right)]
    return cast(Bytes, cv2.resize(part, (width, height), interpolation=cv2.INTER_AREA))


class VectorFrame:
    """One vector of features that were computed elsewhere. An array of any shape is flattened."""

    __slots__ = ("live", "time", "vector")

    def __init__(self, time: float, vector: ArrayLike, live: bool = False) -> None:
        values = np.ravel(vector)
        if values.size > MAX_VECTOR_WIDTH:
            raise InputError(f"a vector may have {MAX_VECTOR_WIDTH} values, not {values.size}")
        if not (np.abs(values, dtype=np.float64) < _LARGEST_VALUE).all():
            raise InputError(
                f"a value is NaN or beyond {_LARGEST_VALUE:g}; fill in missing values first"
            )
        self.time = time
        self.live = live
        self.vector: Floats = values.astype(np.float32)


AnyFrame = Frame | VectorFrame


def as_picture(frame: AnyFrame) -> Frame:
    if isinstance(frame, VectorFrame):
        raise InputError("the model reads pictures, but was given vectors")
    return frame


def as_vector(frame: AnyFrame) -> Floats:
    if not isinstance(frame, VectorFrame):
        raise InputError("the model reads vectors, but was given pictures")
    return frame.vector
