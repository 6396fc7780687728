"""What a parser takes in: pictures with times."""

from dataclasses import dataclass
from typing import Protocol, cast

import cv2
import numpy as np

from stream_svp.errors import InputError
from stream_svp.numeric import Bytes

LONGEST_INTERVAL = 5.0
"""Seconds. Frames that are further apart have a hole between them."""


class Frame(Protocol):
    """A picture at a time. Its pixels are asked for only if the model's rate needs this frame."""

    @property
    def time(self) -> float:
        """Seconds; each frame of a stream is later than the last."""

    def grey(self, width: int, height: int) -> Bytes:
        """The upright picture's brightness, stretched to this size."""


@dataclass(frozen=True, slots=True)
class ImageFrame:
    """A frame from your own capture code: `uint8` pixels, grey (H, W) or RGB (H, W, 3)."""

    time: float
    image: Bytes

    def __post_init__(self) -> None:
        shape = self.image.shape
        well_shaped = len(shape) >= 2 and shape[2:] in ((), (3,)) and self.image.size > 0
        if self.image.dtype != np.uint8 or not well_shaped:
            raise InputError(
                f"an image must be uint8 of shape (H, W) or (H, W, 3), "
                f"not {self.image.dtype} of shape {shape}"
            )

    def grey(self, width: int, height: int) -> Bytes:
        small = cv2.resize(self.image, (width, height), interpolation=cv2.INTER_AREA)
        return cast(Bytes, small if small.ndim == 2 else cv2.cvtColor(small, cv2.COLOR_RGB2GRAY))
