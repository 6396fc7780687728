"""The default features: descriptors of moving patches, and the shape of the foreground."""

from dataclasses import dataclass
from typing import Literal, cast

import cv2
import numpy as np

from stream_svp.errors import InputError
from stream_svp.features.background import Background
from stream_svp.features.change import ChangeThreshold, fit_exposure
from stream_svp.features.motion import CHANNEL_WIDTHS, MotionPatches
from stream_svp.features.observations import Measurement
from stream_svp.features.shape import SHAPE_WIDTH, describe_shape
from stream_svp.frames import Frame
from stream_svp.numeric import Bytes, Floats

WIDTH, HEIGHT = 160, 120
_COARSE = (WIDTH // 4, HEIGHT // 4)
_PICTURES_PER_STEP = 2
# Shadows and slow changes of light build up against a background, but not between two pictures.
_FOREGROUND_FACTOR = 2


@dataclass(frozen=True)
class SceneFeatures:
    rate: float = 12.5
    """Pictures a second."""
    kind: Literal["scene"] = "scene"

    def __post_init__(self) -> None:
        if not 1 <= self.rate <= 120:
            raise InputError("the features' rate must be 1 to 120 pictures a second")

    @property
    def step_seconds(self) -> float:
        return _PICTURES_PER_STEP / self.rate

    @property
    def value_width(self) -> int:
        return SHAPE_WIDTH

    @property
    def channel_widths(self) -> tuple[int, ...]:
        return CHANNEL_WIDTHS

    def describe(self) -> str:
        return f"motion words and foreground shape, {WIDTH}x{HEIGHT} at {self.rate:g} fps"

    def extractor(self, first: Frame) -> "SceneExtractor":
        return SceneExtractor(self.rate, first)


class SceneExtractor:
    def __init__(self, rate: float, first: Frame) -> None:
        self._rate = rate
        self._time = first.time
        self._picture = first.grey(WIDTH, HEIGHT)
        self._coarse = _coarse(self._picture)
        self._threshold = ChangeThreshold()
        self._background = Background(self._coarse)
        self._motion = MotionPatches(WIDTH, HEIGHT)
        self._shape = np.zeros(SHAPE_WIDTH, np.float32)
        self._shapes: list[Floats] = []

    def push(self, frame: Frame) -> list[Measurement]:
        """Take the frame of one tick. A slow camera's frame comes for several."""
        if frame.time == self._time:
            self._motion.repeat()
        else:
            self._look(frame.grey(WIDTH, HEIGHT), frame.time - self._time)
            self._time = frame.time
        self._shapes.append(self._shape)
        return self.finish() if len(self._shapes) == _PICTURES_PER_STEP else []

    def finish(self) -> list[Measurement]:
        shapes, self._shapes = self._shapes, []
        return [Measurement(np.mean(shapes, axis=0), self._motion.describe())] if shapes else []

    def _look(self, picture: Bytes, elapsed: float) -> None:
        coarse = _coarse(picture)
        threshold = self._threshold.update(self._picture, picture)
        gain, offset = fit_exposure(coarse, self._coarse, threshold)
        previous = cast(Bytes, cv2.addWeighted(self._picture, gain, picture, 0, offset))
        moved = (cv2.absdiff(previous, picture) > threshold).view(np.uint8)

        self._motion.push(previous, picture, moved, elapsed * self._rate)
        foreground, fresh = self._background.update(coarse, _FOREGROUND_FACTOR * threshold, elapsed)
        self._shape = describe_shape(foreground, fresh, _coarse(moved), _coarse(self._motion.flow))
        self._picture, self._coarse = picture, coarse


def _coarse(picture: Bytes | Floats) -> Floats:
    exact = picture.astype(np.float32, copy=False)
    return cast(Floats, cv2.resize(exact, _COARSE, interpolation=cv2.INTER_AREA))
