"""Follow where a camera points, and whether that is still the view that it began with."""

import math

import numpy as np

from stream_svp.features.steadying.landmarks import STILL, WIDTH, Landmarks, Motion, reach
from stream_svp.numeric import Bytes

SMALL_MOTION = 0.04 * WIDTH
"""Pixels. Motion up to this is cancelled. Past it, the camera has moved."""
SETTLED_AFTER = 1.0
"""Seconds for which a camera that has moved must keep still."""

_RENEW_AFTER = 10.0  # seconds; scenes change, so landmarks grow stale
_LONGEST_BLUR = 2.0  # seconds in which a lost picture is taken for more of a turn
_LONGEST_UNLIKE = 60.0  # seconds; a lorry or a crowd can hide the view for a while
_NEGLIGIBLE, _SLIGHT = 0.1, 0.01 * WIDTH  # pixels
_LASTING = 300.0  # seconds off the anchor
_OTHER_VIEW, _SAME_VIEW = 0.25, 0.55  # likeness


class FirstView:
    """Whether the camera still shows what it showed at first."""

    def __init__(self, visible: Bytes, picture: Bytes | None = None) -> None:
        """`picture` is what it showed in an earlier run."""
        self.turned = False
        """Whether the camera has been seen to move, and not to come back."""
        self.is_lost = False
        self._visible = visible
        self._view = None if picture is None else Landmarks(picture, visible)
        self._confirmed = picture is not None
        """Whether that was seen twice. If not, someone may just have been passing the lens."""
        self._alike_at = self._compared_at = -math.inf

    @property
    def picture(self) -> Bytes | None:
        """The same object, until other light or furniture has made another take its place."""
        return self._view.picture if self._view else None

    def compare(self, picture: Bytes, time: float) -> None:
        """Take a picture from a camera at rest."""
        before, self._compared_at = self._compared_at, time
        if time - before > 2 * _RENEW_AFTER and not self.is_lost:  # blind time is no evidence
            self._alike_at = time
        if self._view and not self.is_lost and not self.turned and self._view.in_place(picture):
            self._confirmed, self._alike_at = True, time
            return
        now = Landmarks(picture, self._visible)
        if now.is_blank:  # darkness says nothing of the view
            self._alike_at = time
            return
        if self._view is None:
            self._view, self._alike_at = now, time
        shift, certain, likeness = self._view.compare(picture)
        same, shifted = likeness >= _SAME_VIEW, shift > SMALL_MOTION
        self.turned = (shifted or not same) if self.turned else (shifted and certain)
        if likeness >= _OTHER_VIEW or not self._confirmed:
            self._alike_at = time
            if not (self.turned or same):  # other light, or moved furniture
                self._view = now
        self.is_lost = self.turned or time - self._alike_at > _LONGEST_UNLIKE


class CameraTracker:
    """The *anchor* is where the camera pointed when it last came to rest."""

    def __init__(self, visible: Bytes) -> None:
        self._visible = visible
        self.first_view = FirstView(visible)
        self._landmarks: Landmarks | None = None
        self._renewed_at = self._anchored_at = self._moved_at = self._unsure_at = -math.inf
        self._moving = False
        self._to_landmarks = STILL
        self._from_landmarks = STILL
        self._compare_at = -math.inf

    def expect(self, picture: Bytes | None) -> None:
        self.first_view, self._compare_at = FirstView(self._visible, picture), -math.inf

    def restart(self) -> None:
        """The next picture follows a hole, and becomes the anchor."""
        self._landmarks, self._moving = None, False

    def push(self, picture: Bytes, time: float, is_calm: bool = False) -> Motion | None:
        """The motion from the anchor to this picture, or None while the camera is moving.

        While the view `is_calm`, its landmarks stay, so it does not matter which pictures come.
        """
        motion = self._follow(picture, time, math.inf if is_calm else _RENEW_AFTER)
        limit = SMALL_MOTION / 3 if self._moving else SMALL_MOTION
        if motion is not STILL and reach(motion) > limit:
            self._moving = self.first_view.turned = True
            self._moved_at = self._unsure_at = time
            self._renew(picture, time, STILL)
        if self._moving:
            if time - min(self._unsure_at, self._moved_at + _LONGEST_BLUR) < SETTLED_AFTER:
                return None
            self._moving, self._compare_at, motion = False, time, STILL
            self._renew(picture, time, STILL)
        if time >= self._compare_at:
            self._compare_at = time + _RENEW_AFTER
            self.first_view.compare(picture, time)
        return motion

    def _follow(self, picture: Bytes, time: float, renew_after: float) -> Motion:
        if self._landmarks is None:
            self._renew(picture, time, STILL)
            self._compare_at = time
            return STILL
        blank = self._landmarks.is_blank
        located = None if blank else self._landmarks.locate(picture, self._from_landmarks)
        if located is not None:
            self._from_landmarks = located
        motion = _chained(self._to_landmarks, self._from_landmarks)
        lost = located is None and not blank
        if lost:
            self._unsure_at, self._compare_at = time, time + SETTLED_AFTER
        if lost or time - self._renewed_at > (SETTLED_AFTER if blank else renew_after):
            motion = self._eased(motion, time)
            self._renew(picture, time, motion)
        return motion

    def _eased(self, motion: Motion, time: float) -> Motion:
        """The anchor follows a slight, lasting shift, in steps that are too small to be seen.

        Otherwise slips would add up until they passed for a move, and no picture be left as it is.
        Following a larger one would outdate what a model has learned of the background.
        """
        shift = reach(motion)
        if shift < _NEGLIGIBLE:
            return STILL
        if shift < _SLIGHT and time - self._anchored_at > _LASTING:
            return STILL + (motion - STILL) * (1 - _NEGLIGIBLE / shift)
        return motion

    def _renew(self, picture: Bytes, time: float, from_anchor: Motion) -> None:
        self._landmarks, self._renewed_at = Landmarks(picture, self._visible), time
        self._to_landmarks, self._from_landmarks = from_anchor, STILL
        if from_anchor is STILL:
            self._anchored_at = time


def _chained(first: Motion, second: Motion) -> Motion:
    """`STILL` stays itself, which is how a fixed camera skips all further work."""
    if first is STILL or second is STILL:
        return second if first is STILL else first
    return np.asarray(second @ first)
