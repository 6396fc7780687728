"""Show a view of a camera's frames as it would be if the camera did not shake."""

import math
from dataclasses import dataclass, replace
from typing import cast

import cv2
import numpy as np

from stream_svp.features.steadying.blank import BlankCheck
from stream_svp.features.steadying.landmarks import HEIGHT, STILL, WIDTH, Motion
from stream_svp.features.steadying.tracker import CameraTracker, FirstView
from stream_svp.features.view import View
from stream_svp.frames import WHOLE, Box, Frame
from stream_svp.numeric import Bytes, Floats

MOVED, BLANK = "moved", "blank"

_LONGEST_BLINK = 1.0  # seconds; meanwhile the last picture stands in for the blank ones

# Shifting a picture by part of a pixel is never exact. While the camera shakes, a change that is
# under this share of the contrast around a pixel only creeps in, and so averages out.
_TOLERANCE = 0.3
_TOLERANCE_FADES_IN = 5.0  # seconds
_CREEP = 0.15
_NEIGHBOURS = np.ones((3, 3), np.uint8)


@dataclass(frozen=True, slots=True)
class SteadyFrame:
    """A frame whose small grey picture is ready. Colour is not steadied."""

    frame: Frame
    picture: Bytes

    @property
    def time(self) -> float:
        return self.frame.time

    @property
    def live(self) -> bool:
        return self.frame.live

    @property
    def size(self) -> tuple[int, int]:
        return self.frame.size

    def grey(self, width: int, height: int, box: Box = WHOLE) -> Bytes:
        assert (height, width, box) == (*self.picture.shape, WHOLE), "only this size is steadied"
        return self.picture

    def rgb(self, width: int, height: int, box: Box = WHOLE) -> Bytes:
        return self.frame.rgb(width, height, box)


class Steadier:
    """The pictures of a camera that keeps still pass through unchanged.

    Motion is judged on the whole picture, since one actor can fill a region.
    """

    def __init__(self, view: View, may_be_plain: bool = True) -> None:
        self._view = view
        self._visible = view.visible(WIDTH, HEIGHT) if view.masks else None
        unmasked = replace(view, box=WHOLE).visible(WIDTH, HEIGHT)
        self._tracker = CameraTracker(unmasked)
        self._blank_check = BlankCheck(unmasked, may_be_plain)
        self._latest: SteadyFrame | None = None
        self._seen_at: float | None = None
        self.blind_reason = MOVED
        """Why `push` last gave None."""
        left, top, right, bottom = view.box
        self._to_whole = np.array(
            [[right - left, 0, left * WIDTH], [0, bottom - top, top * HEIGHT], [0, 0, 1]]
        )
        self._shown: Bytes | Floats | None = None
        self._motion = STILL
        self._shaken_at = -math.inf

    @property
    def first_view(self) -> FirstView:
        return self._tracker.first_view

    def expect(self, picture: Bytes | None) -> None:
        """Take this for the first view or, with None, whatever the camera shows next."""
        self._tracker.expect(picture)
        if picture is not None:
            self._blank_check.is_blank(picture)  # it learns whether the view is a plain one

    def restart(self) -> None:
        """The next frame follows a hole."""
        self._tracker.restart()
        self._shown = self._latest = None
        if self.blind_reason != BLANK:
            self._seen_at = None

    def push(self, frame: Frame, is_calm: bool = False) -> SteadyFrame | None:
        """None while the picture is blank, or the camera moves too far for that to be cancelled."""
        picture = frame.grey(WIDTH, HEIGHT)
        is_blank = self._blank_check.is_blank(picture)
        if self._seen_at is None or not is_blank:  # a camera may well begin with a black picture
            self._seen_at = frame.time
        if frame.time - self._seen_at > _LONGEST_BLINK:
            self._shown, self._latest, self.blind_reason = None, None, BLANK
        elif not (is_blank and self._latest):
            self._latest, self.blind_reason = self._steady(frame, picture, is_calm), MOVED
        return self._latest

    def _steady(self, frame: Frame, picture: Bytes, is_calm: bool) -> SteadyFrame | None:
        motion = self._tracker.push(picture, frame.time, is_calm)
        if motion is None:
            self._shown = None
            return None
        if self._view.box != WHOLE:
            picture = frame.grey(WIDTH, HEIGHT, self._view.box)
        if self._shown is None:
            self._motion, self._shaken_at = motion, -math.inf
        elif motion is not self._motion:
            self._motion, self._shaken_at = motion, frame.time
        shaking = 1 - (frame.time - self._shaken_at) / _TOLERANCE_FADES_IN
        if self._shown is not None and (motion is not STILL or shaking > 0):
            in_view = np.linalg.solve(self._to_whole, motion @ self._to_whole)
            shown = np.asarray(self._shown, np.float32)
            self._shown = _steadied(picture, in_view, shown, _TOLERANCE * max(shaking, 0))
            picture = cast(Bytes, cv2.convertScaleAbs(self._shown))
        else:
            self._shown = picture
        masked = picture if self._visible is None else picture & self._visible
        return SteadyFrame(self._view.of(frame), masked)


def _steadied(picture: Bytes, motion: Motion, shown: Floats, tolerance: float) -> Floats:
    """Undo the motion. The strip that has left the picture changes as its neighbours do."""
    undone = cv2.warpAffine(
        picture,
        motion[:2],
        (WIDTH, HEIGHT),
        flags=cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    change: Floats = undone.astype(np.float32) - shown
    contrast = cv2.morphologyEx(shown, cv2.MORPH_GRADIENT, _NEIGHBOURS)
    change[np.abs(change) < tolerance * contrast] *= _CREEP

    corners = np.array([[0, WIDTH, 0, WIDTH], [0, 0, HEIGHT, HEIGHT], [1, 1, 1, 1]])
    across, down = (motion @ corners - corners)[:2]
    lost = np.ceil([-down.min(), down.max(), -across.min(), across.max()]) + 1
    top, bottom, left, right = lost.clip(0, HEIGHT // 3).astype(int).tolist()
    inner = change[top : HEIGHT - bottom, left : WIDTH - right]
    change = cast(Floats, cv2.copyMakeBorder(inner, top, bottom, left, right, cv2.BORDER_REPLICATE))
    return np.asarray(np.clip(shown + change, 0, 255))
