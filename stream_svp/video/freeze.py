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
    """Outlives a session, so that a new one which shows the same picture is still frozen."""

    def __init__(self, patience: float) -> None:
        """`patience` is in seconds, and 0 for never."""
        self._patience = patience or math.inf
        self._keyframe: Bytes = np.zeros((0, 0), np.uint8)
        self._repeated = self._frozen = False
        self._since = 0.0
        self._session_began: float | None = None
        self._session_keyframes = 0
        self.wants_new_session = False
        """This session is frozen, and has had time enough to recover."""

    def begin_session(self) -> None:
        self._repeated = self._frozen
        self._session_began, self._session_keyframes = None, 0
        self.wants_new_session = False

    def is_frozen(self, frame: av.VideoFrame, time: float) -> bool:
        if self._session_began is None:
            self._session_began = time
        if frame.key_frame:
            samples = _samples(frame)
            if self._session_keyframes:
                self._repeated = np.array_equal(samples, self._keyframe)
            else:  # a new session may code the same picture differently
                self._repeated = self._frozen and not self._differs(samples)
            self._keyframe = samples
            self._session_keyframes += 1
        elif self._repeated and self._differs(_samples(frame)):
            self._repeated = False
        if not self._repeated:
            self._since = time
        self._frozen = self._repeated and (self._frozen or time - self._since > self._patience)
        had_time = self._session_keyframes > 1 and time - self._session_began > self._patience
        self.wants_new_session = self._frozen and had_time
        return self._frozen

    def _differs(self, samples: Bytes) -> bool:
        same_size = samples.shape == self._keyframe.shape
        return not same_size or cv2.norm(samples, self._keyframe, cv2.NORM_INF) > _REFINEMENT


def _samples(frame: av.VideoFrame) -> Bytes:
    return first_plane(frame)[::_STRIDE, ::_STRIDE].copy()
