"""Tell a camera that repeats one picture from a scene in which nothing moves.

Between keyframes a codec repeats a still scene exactly, so equal frames prove nothing. But each
keyframe is coded afresh, and a working sensor's noise makes every block of it a little different.
A frozen picture's keyframes are not wholly equal either, if a clock is printed on it or the encoder
varies its quality. But time and again, nearly all of their detailed blocks are.
"""

import math
from dataclasses import replace

import av
import numpy as np
from numpy.typing import NDArray

from stream_svp.features.view import View
from stream_svp.frames import WHOLE
from stream_svp.sources.display import Display
from stream_svp.sources.pictures import first_plane

Blocks = NDArray[np.int16]
"""Grey levels, by block, row and column."""

_BLOCK = 8  # samples along a side
_SAMPLES_ACROSS = 320  # at least, if the picture has as many
_PRINTED = 0.2  # of the height, at the top and at the bottom
_REFINEMENT = 6  # grey levels by which a block differs, on average, if it is only coded afresh

# These codecs predict a block from its neighbours, which spreads the least noise through the blocks
# that have detail. Others may round noise away there too, so only wholly equal keyframes tell.
_SPREADING = ("h264", "hevc")
_DETAILED_SHARE, _EQUAL_SHARE = 0.1, 0.85  # of all blocks, and of those
_LAPSES = 4  # keyframes in a row that may have too few equal blocks


class FreezeDetector:
    """Outlives a session, so that a new one which shows the same picture is still frozen."""

    def __init__(self, patience: float, view: View | None = None) -> None:
        """`patience` is in seconds, and 0 for never. What `view` masks is ignored."""
        self._patience = patience or math.inf
        self._view = replace(view or View(), box=WHOLE)
        self._keyframe: Blocks = np.zeros((0, 0), np.int16)
        self._repeats_for = 0
        """Keyframes for which the picture counts as repeated, without further evidence."""
        self._frozen = self._spreads_noise = False
        self._since = 0.0
        self._session_began: float | None = None
        self._session_keyframes = 0
        self.wants_new_session = False
        """This session is frozen, and has had time enough to recover."""

    def begin_session(self, codec: str) -> None:
        self._repeats_for *= self._frozen
        self._session_began, self._session_keyframes = None, 0
        self._spreads_noise = codec in _SPREADING
        self.wants_new_session = False

    def is_frozen(self, frame: av.VideoFrame, time: float, turns: int = 0) -> bool:
        """`turns` are those of its `Display`."""
        if self._patience == math.inf:
            return False
        if self._session_began is None:
            self._session_began = time
        if frame.key_frame or self._repeats_for:
            self._compare(self._blocks(frame, turns), frame.key_frame)
        if not self._repeats_for:
            self._since = time
        is_evident = self._repeats_for > _LAPSES or not self._spreads_noise
        has_lasted = self._frozen or (is_evident and time - self._since > self._patience)
        self._frozen = bool(self._repeats_for) and has_lasted
        had_time = self._session_keyframes > 1 and time - self._session_began > self._patience
        self.wants_new_session = self._frozen and had_time
        return self._frozen

    def _compare(self, blocks: Blocks, is_keyframe: bool) -> None:
        if _differ(blocks, self._keyframe):
            self._repeats_for = 0
        elif is_keyframe and self._session_keyframes:  # a new session may code it differently
            if not self._spreads_noise:
                self._repeats_for = int(np.array_equal(blocks, self._keyframe))
            elif _equal_share(blocks, self._keyframe) > _EQUAL_SHARE:
                self._repeats_for = 1 + _LAPSES
            elif self._repeats_for:
                self._repeats_for -= 1
        if is_keyframe:
            self._keyframe = blocks
            self._session_keyframes += 1

    def _blocks(self, frame: av.VideoFrame, turns: int) -> Blocks:
        """Those that are neither masked nor where a clock is printed.

        Masks are drawn on the upright picture, but a camera prints on the stored one.
        """
        picture = first_plane(frame)
        stride = max(picture.shape[1] // _SAMPLES_ACROSS, 1)
        samples = picture[::stride, ::stride]
        rows, columns = (max(side // _BLOCK, 1) for side in samples.shape)
        visible = self._view.visible(*Display(turns).turned(columns, rows))
        judged = np.rot90(visible, -turns) > 0
        margin = round(_PRINTED * rows)
        if judged[margin : rows - margin].any():
            judged[:margin] = judged[rows - margin :] = False
        judged |= not judged.any()
        grid = samples[: rows * _BLOCK, : columns * _BLOCK]
        blocks = grid.reshape(rows, len(grid) // rows, columns, -1).swapaxes(1, 2)
        return blocks[judged].astype(np.int16)


def _differ(one: Blocks, other: Blocks) -> bool:
    if one.shape != other.shape:
        return True
    return bool((np.abs(one - other).mean(axis=(1, 2)) > _REFINEMENT).any())


def _equal_share(one: Blocks, other: Blocks) -> float:
    """Among the blocks with most detail."""
    detail = sum(np.abs(np.diff(one, 2, axis)).sum(axis=(1, 2)) for axis in (1, 2))
    chosen = detail >= np.quantile(detail, 1 - _DETAILED_SHARE)
    return float((one[chosen] == other[chosen]).all(axis=(1, 2)).mean())
