"""The default features: descriptors of moving patches, and the shape of the foreground."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from stream_svp.features.appearance import Appearance
from stream_svp.features.change import Change
from stream_svp.features.kinds import OfPictures
from stream_svp.features.observations import Measurement
from stream_svp.features.resampling import check_rate
from stream_svp.features.scene.background import Background
from stream_svp.features.scene.motion import CHANNEL_WIDTHS, CoarseFlow, MotionPatches
from stream_svp.features.scene.shape import SHAPE_WIDTH, describe_shape
from stream_svp.features.view import View
from stream_svp.frames import AnyFrame, Frame, as_picture
from stream_svp.numeric import Bytes, Floats, compiled, vectorised

WIDTH, HEIGHT = 160, 120
_PICTURES_PER_TICK = 2
_PICTURES_PER_LOOK = 4  # of the image encoder, which is costly
# Shadows and slow changes of light build up against a background, but not between two pictures.
_FOREGROUND_FACTOR = 2
_IDLE_AFTER = 3.0  # seconds without foreground


@dataclass(frozen=True)
class SceneFeatures(OfPictures):
    rate: float = 12.5
    """Pictures a second."""
    appearance: Appearance | None = None
    words: bool = True
    """Whether moving patches are described too. That is most of the cost of a busy picture."""
    kind: ClassVar[str] = "scene"

    def __post_init__(self) -> None:
        check_rate(self.rate)

    @property
    def tick_seconds(self) -> float:
        return _PICTURES_PER_TICK / self.rate

    @property
    def value_width(self) -> int:
        return SHAPE_WIDTH + (self.appearance.width if self.appearance else 0)

    @property
    def channel_widths(self) -> tuple[int, ...]:
        return CHANNEL_WIDTHS if self.words else ()

    def describe(self) -> str:
        motion = "motion words" if self.words else "motion"
        text = f"{motion} and foreground shape, {WIDTH}x{HEIGHT} at {self.rate:g} fps"
        return f"{text}, with {self.appearance.name}" if self.appearance else text

    def extractor(self, first: AnyFrame, view: View) -> "SceneExtractor":
        return SceneExtractor(self, as_picture(first), view.visible(WIDTH, HEIGHT))


class SceneExtractor:
    """Its buffers are made once. A NumPy call costs as much as a kernel here, so there are few."""

    def __init__(self, features: SceneFeatures, first: Frame, visible: Bytes) -> None:
        self._rate = features.rate
        self._appearance = features.appearance
        self._samples = 0
        self._time = first.time
        self._change = Change(first.grey(WIDTH, HEIGHT), visible)
        self._background = Background(self._change.coarse, self._change.stencil)
        self._motion = (MotionPatches if features.words else CoarseFlow)(WIDTH, HEIGHT)
        self._values = np.zeros(features.value_width, np.float32)
        self._sum = np.zeros_like(self._values)
        self._summed = 0

    @property
    def is_idle(self) -> bool:
        """Never with an image encoder, which sees changes of colour that would wake nothing."""
        return self._background.empty_for > _IDLE_AFTER and not self._appearance

    def push(self, frame: AnyFrame) -> list[Measurement]:
        """Take the frame of one sample. A slow camera's frame comes for several."""
        frame = as_picture(frame)
        if frame.time == self._time:
            self._motion.repeat()
        else:
            self._look(frame.grey(WIDTH, HEIGHT), frame.time - self._time)
            self._time = frame.time
        if self._appearance and self._samples % _PICTURES_PER_LOOK == 0:
            self._values[SHAPE_WIDTH:] = self._appearance(frame)
        self._samples += 1
        self._summed += 1
        _add(self._values, self._sum)
        return self.finish() if self._summed == _PICTURES_PER_TICK else []

    def finish(self) -> list[Measurement]:
        count, self._summed = self._summed, 0
        return [Measurement(_take_mean(self._sum, count), self._motion.describe())] if count else []

    def _look(self, picture: Bytes, elapsed: float) -> None:
        change, background, motion = self._change, self._background, self._motion
        if change.push(picture):
            background.relight(change.coarse)
        motion.push(change, picture, elapsed * self._rate)
        background.update(change.coarse, _FOREGROUND_FACTOR * change.threshold, elapsed)
        describe_shape(
            background.foreground, background.fresh, change.moved_share, motion.flow, self._values
        )


@vectorised
def _add(values: Floats, total: Floats) -> None:
    for index in range(len(total)):
        total[index] += values[index]


@compiled
def _take_mean(total: Floats, count: int) -> Floats:
    mean = total / np.float32(count)
    total[:] = 0
    return mean
