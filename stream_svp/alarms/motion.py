"""Where something moves."""

from collections import deque
from dataclasses import dataclass
from typing import cast

import cv2
import numpy as np

from stream_svp.alarms.sightings import COLUMNS, ROWS
from stream_svp.features.change import Change
from stream_svp.features.change_detector import changed_cells
from stream_svp.numeric import Bytes

_LEAST_CELLS = 3  # side by side; a hand that waves across a room covers more
_FADING = 0.07  # of the brightness, from one picture to the next
_REACH = np.ones((9, 9), np.uint8)  # cells that something can cross between two pictures

# Counts of pictures.
_LASTING = 6  # from a first stir to the latest: about 3 s
_CALM = 2  # in a row, which end a flurry
_UNSTIRRED = 4  # in a row, which end it even if a clock in the picture never lets it be calm
_REMEMBERED = 7  # whose median is the scene before a flurry

# Shares of the view. Someone who looks smaller is too far off to cross it within `_LASTING`.
_BODY_HEIGHT, _BODY_AREA = 0.3, 0.015

_SHARP_EDGE = 0.3  # of a patch's contrast
_SHARP_PIXELS = 15
_AROUND = np.ones((3, 3), np.uint8)


class StirMeter:
    """A *stir* is a patch that changes, by more than noise and exposure explain, twice running.

    A lamp that is switched, a keyframe and a glitch each change the picture only once.
    """

    def __init__(self, first: Bytes, visible: Bytes) -> None:
        self._change = Change(first, visible)
        self._visible = visible
        self._brightness = _brightness(first, visible)
        self._changed = np.zeros((ROWS, COLUMNS), np.uint8)
        self.is_calm = True
        """Whether the latest picture is like the one before."""

    def push(self, picture: Bytes) -> Bytes | None:
        """The cells in which something stirs, or None if there are none."""
        is_cut = self._change.push(picture)
        before, self._changed = self._changed, changed_cells(self._change, picture, _LEAST_CELLS)
        was, self._brightness = self._brightness, _brightness(picture, self._visible)
        is_fading = abs(self._brightness - was) > _FADING * was + 1
        self.is_calm = not (is_cut or is_fading or self._changed.any())
        if is_fading:  # a codec follows a fade in patches
            self._changed[:] = 0
        if not (before.any() and self._changed.any()):
            return None
        moved = cast(Bytes, cv2.bitwise_and(self._changed, cv2.dilate(before, _REACH)))
        return moved if moved.any() else None


@dataclass
class _Flurry:
    """A run of stirs."""

    scene: Bytes
    """As it was before."""
    cells: Bytes
    """All that have stirred."""
    length: int = 1
    """In pictures."""
    unstirred_for: int = 0
    calm_for: int = 0
    is_motion: bool = False


class MotionMeter:
    """Takes about two pictures a second, and tells motion from the flurry of an insect.

    A flurry is motion from when it shows a body, or has lasted. If it ends before either, it is
    motion only if it has left a trace, as someone does who turns over.
    """

    def __init__(self, first: Bytes, visible: Bytes) -> None:
        self._stirs = StirMeter(first, visible)
        self._visible = visible
        self._recent = deque([first], maxlen=_REMEMBERED)
        self._flurry: _Flurry | None = None

    def push(self, picture: Bytes) -> Bytes | None:
        """The cells in which something moves, or has just moved. None if there are none."""
        stirred, moved = self._stirs.push(picture), None
        if self._flurry:
            self._flurry.length += 1
        if stirred is not None:
            moved = self._follow(picture, stirred)
        elif flurry := self._flurry:
            flurry.calm_for = flurry.calm_for + 1 if self._stirs.is_calm else 0
            flurry.unstirred_for += 1
            if flurry.calm_for == _CALM or flurry.unstirred_for == _UNSTIRRED:
                self._flurry = None
                moved = None if flurry.is_motion else self._trace(flurry, picture)
        self._recent.append(picture)
        return moved

    def _follow(self, picture: Bytes, stirred: Bytes) -> Bytes | None:
        if self._flurry is None:
            scene = np.sort(self._recent, axis=0)[len(self._recent) // 2]
            self._flurry = _Flurry(scene, np.zeros_like(stirred))
        flurry = self._flurry
        flurry.unstirred_for = flurry.calm_for = 0
        if flurry.is_motion:
            return stirred
        flurry.cells |= stirred
        flurry.is_motion = flurry.length >= _LASTING or self._shows_body(flurry, picture)
        return flurry.cells if flurry.is_motion else None

    def _shows_body(self, flurry: _Flurry, picture: Bytes) -> bool:
        # A first stir needs two changes, so the picture before it may be the only one to show it.
        pictures = [picture, self._recent[-1]] if flurry.length == 1 else [picture]
        return any(_has_body(shown, flurry.scene, self._visible) for shown in pictures)

    def _trace(self, flurry: _Flurry, picture: Bytes) -> Bytes | None:
        change = Change(flurry.scene, self._visible)
        if change.push(picture):  # too much differs to tell
            return flurry.cells
        trace = changed_cells(change, picture, _LEAST_CELLS)
        return flurry.cells if trace[cv2.dilate(flurry.cells, _AROUND) > 0].any() else None


def _has_body(picture: Bytes, scene: Bytes, visible: Bytes) -> bool:
    """Whether something large and in focus has come. An insect that looks large is too near."""
    change = Change(scene, visible)
    change.push(picture)
    apart = cv2.absdiff(picture, change.previous)
    solid = cv2.morphologyEx((apart > change.threshold).astype(np.uint8), cv2.MORPH_OPEN, _AROUND)
    _, patches, stats, _ = cv2.connectedComponentsWithStats(solid)
    new_edges = cv2.subtract(_edges(picture), cv2.dilate(_edges(change.previous), _AROUND))
    for number, (*_, height, area) in enumerate(stats[1:].tolist(), 1):
        if height >= _BODY_HEIGHT * len(picture) and area >= _BODY_AREA * picture.size:
            patch = patches == number
            least = max(_SHARP_EDGE * float(np.median(apart[patch])), change.threshold)
            if np.count_nonzero(new_edges[patch] > least) >= _SHARP_PIXELS:
                return True
    return False


def _edges(picture: Bytes) -> Bytes:
    """The second derivative, which blur weakens far more than it does the first."""
    return cast(Bytes, cv2.convertScaleAbs(cv2.Laplacian(picture, cv2.CV_16S)))


def _brightness(picture: Bytes, visible: Bytes) -> float:
    return cv2.mean(picture, visible)[0]
