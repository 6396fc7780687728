"""The default features: descriptors of moving patches, and the shape of the foreground."""

from dataclasses import dataclass
from typing import Literal, cast

import cv2
import numpy as np

from stream_svp.features.observations import Measurement
from stream_svp.features.resampling import check_rate
from stream_svp.features.scene.appearance import Appearance
from stream_svp.features.scene.background import Background
from stream_svp.features.scene.change import ChangeThreshold, CutDetector, fit_exposure
from stream_svp.features.scene.motion import CHANNEL_WIDTHS, MotionPatches
from stream_svp.features.scene.shape import SHAPE_WIDTH, describe_shape
from stream_svp.frames import Frame
from stream_svp.numeric import Bytes, Floats

WIDTH, HEIGHT = 160, 120
_COARSE = (WIDTH // 4, HEIGHT // 4)
_PICTURES_PER_STEP = 2
_PICTURES_PER_LOOK = 4  # of the image encoder, which is costly
# Shadows and slow changes of light build up against a background, but not between two pictures.
_FOREGROUND_FACTOR = 2


@dataclass(frozen=True)
class SceneFeatures:
    rate: float = 12.5
    """Pictures a second."""
    appearance: Appearance | None = None
    kind: Literal["scene"] = "scene"

    def __post_init__(self) -> None:
        check_rate(self.rate)

    @property
    def step_seconds(self) -> float:
        return _PICTURES_PER_STEP / self.rate

    @property
    def value_width(self) -> int:
        return SHAPE_WIDTH + (self.appearance.width if self.appearance else 0)

    @property
    def channel_widths(self) -> tuple[int, ...]:
        return CHANNEL_WIDTHS

    def describe(self) -> str:
        text = f"motion words and foreground shape, {WIDTH}x{HEIGHT} at {self.rate:g} fps"
        return f"{text}, with {self.appearance.name}" if self.appearance else text

    def extractor(self, first: Frame) -> "SceneExtractor":
        return SceneExtractor(self, first)


class SceneExtractor:
    def __init__(self, features: SceneFeatures, first: Frame) -> None:
        self._rate = features.rate
        self._appearance = features.appearance
        self._looks: Floats = np.zeros(0, np.float32)
        self._ticks = 0
        self._time = first.time
        self._picture = first.grey(WIDTH, HEIGHT)
        self._coarse = _coarse(self._picture)
        self._threshold = ChangeThreshold()
        self._cuts = CutDetector()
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
        if self._appearance and self._ticks % _PICTURES_PER_LOOK == 0:
            self._looks = self._appearance(frame)
        self._ticks += 1
        self._shapes.append(np.concatenate([self._shape, self._looks]))
        return self.finish() if len(self._shapes) == _PICTURES_PER_STEP else []

    def finish(self) -> list[Measurement]:
        shapes, self._shapes = self._shapes, []
        return [Measurement(np.mean(shapes, axis=0), self._motion.describe())] if shapes else []

    def _look(self, picture: Bytes, elapsed: float) -> None:
        coarse = _coarse(picture)
        gain, offset = fit_exposure(coarse, self._coarse, self._threshold.settled)
        previous = cast(Bytes, cv2.addWeighted(self._picture, gain, picture, 0, offset))
        threshold = self._threshold.update(previous, picture)
        change = cv2.absdiff(previous, picture)
        if self._cuts.is_cut(cast(Bytes, change), gain, self._threshold.settled):
            self._background.relight(coarse)
            change[:] = 0
        moved = (change > threshold).view(np.uint8)

        self._motion.push(previous, picture, moved, elapsed * self._rate)
        foreground, fresh = self._background.update(coarse, _FOREGROUND_FACTOR * threshold, elapsed)
        self._shape = describe_shape(foreground, fresh, _coarse(moved), _coarse(self._motion.flow))
        self._picture, self._coarse = picture, coarse


def _coarse(picture: Bytes | Floats) -> Floats:
    exact = picture.astype(np.float32, copy=False)
    return cast(Floats, cv2.resize(exact, _COARSE, interpolation=cv2.INTER_AREA))
