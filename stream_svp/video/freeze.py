"""Tell a camera that repeats one picture from a scene in which nothing moves.

Between keyframes a codec repeats a still scene exactly, so equal frames prove nothing. But each
keyframe is coded afresh, and a working sensor's noise makes every one a little different.
"""

import math

import av
import cv2
import numpy as np

from stream_svp.numeric import Bytes
from stream_svp.video.pictures import first_plane

_STRIDE = 8  # pixels between samples
_REFINEMENT = 24  # grey levels by which later frames may improve on their keyframe


class FreezeDetector:
    def __init__(self, patience: float) -> None:
        self._patience = patience or math.inf
        self._keyframe: Bytes = np.zeros((0, 0), np.uint8)
        self._repeated = False
        self._since = 0.0

    def is_frozen(self, frame: av.VideoFrame, time: float) -> bool:
        if frame.key_frame:
            samples = _samples(frame)
            self._repeated = np.array_equal(samples, self._keyframe)
            self._keyframe = samples
        elif self._repeated and self._differs(_samples(frame)):
            self._repeated = False
        if not self._repeated:
            self._since = time
        return time - self._since > self._patience

    def _differs(self, samples: Bytes) -> bool:
        same_size = samples.shape == self._keyframe.shape
        return not same_size or cv2.norm(samples, self._keyframe, cv2.NORM_INF) > _REFINEMENT


def _samples(frame: av.VideoFrame) -> Bytes:
    return first_plane(frame)[::_STRIDE, ::_STRIDE].copy()
