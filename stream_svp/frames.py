"""What a parser takes in: pictures or vectors, with times."""

import math
import re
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
LARGEST_VALUE = 1e11
MAX_ANIMALS, MAX_PARTS = 64, 128

TRANSPOSED = "The array seems to be transposed: save its .T, with one row for each moment in time"

_PLACEHOLDER = re.compile(r"(individual|ind|idv|id|track|animal|instance|inst)?[\W_]*\d*", re.I)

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
    """One vector of features that were computed elsewhere. An array of any shape is flattened.

    A value that is missing is NaN.
    """

    __slots__ = ("is_empty", "live", "time", "vector")

    def __init__(self, time: float, vector: ArrayLike, live: bool = False) -> None:
        values = np.ravel(vector)
        if values.size > MAX_VECTOR_WIDTH:
            raise InputError(f"a vector may have {MAX_VECTOR_WIDTH} values, not {values.size}")
        largest = np.fmax.reduce(np.abs(values, dtype=np.float64), initial=-1)
        if largest >= LARGEST_VALUE:
            raise InputError(f"a value is beyond {LARGEST_VALUE:g}; write NaN for a missing one")
        self.time = time
        self.live = live
        self.vector: Floats = values.astype(np.float32)
        self.is_empty = bool(largest < 0)


class ArrayRow(VectorFrame):
    """It knows how wide the rows of its file would be, if time were the last axis."""

    __slots__ = ("transposed_width",)

    def __init__(self, time: float, vector: ArrayLike, transposed_width: int) -> None:
        super().__init__(time, vector)
        self.transposed_width = transposed_width


@dataclass(frozen=True)
class PoseLayout:
    """The names of a pose frame's animals and body parts, in the order of its points."""

    animals: tuple[str, ...]
    parts: tuple[str, ...]
    usual: int | None = None
    """How many of the animals are often in view together, if not all."""
    source: str = "the input"

    def __post_init__(self) -> None:
        for field, most in (("animals", MAX_ANIMALS), ("parts", MAX_PARTS)):
            names = tuple(getattr(self, field))
            object.__setattr__(self, field, names)
            if not 1 <= len(names) <= most:
                raise InputError(f"there may be 1 to {most} {field}, not {len(names)}")
            if len(set(names)) < len(names):
                raise InputError(f"two {field} have the same name, among {', '.join(names)}")


def is_placeholder(animal: str) -> bool:
    """Whether a tracker made this name up, as it does individual1 and track_0."""
    return bool(_PLACEHOLDER.fullmatch(animal))


class PoseFrame(VectorFrame):
    """Body points: x and y for each part of each animal, or NaN where one is not seen."""

    __slots__ = ("layout",)

    def __init__(
        self, time: float, points: ArrayLike, layout: PoseLayout, live: bool = False
    ) -> None:
        shape = (len(layout.animals), len(layout.parts), 2)
        if np.shape(points) != shape:
            raise InputError(f"the points must have the shape {shape}, not {np.shape(points)}")
        super().__init__(time, points, live)
        self.layout = layout


AnyFrame = Frame | VectorFrame


def as_picture(frame: AnyFrame) -> Frame:
    if isinstance(frame, VectorFrame):
        raise InputError("the model reads pictures, but was given vectors")
    return frame


def as_vector(frame: AnyFrame) -> Floats:
    if not isinstance(frame, VectorFrame):
        raise InputError("the model reads vectors, but was given pictures")
    return frame.vector
