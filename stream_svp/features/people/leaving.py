"""Notice that someone has walked out at a side of the picture.

What stays behind for a moment is a leg, a shadow or a patch of sun. It is low and long, and the
pose network may draw a body on it, so their stay must end before it looks like a fall.
"""

import math

from stream_svp.features.people.body import HEAD, HIPS, SHOULDERS, Body
from stream_svp.features.people.silhouette import Silhouette

_STRIDE, _STRIDE_FADES = 0.25, 0.85  # metres in about a second; a tick
_AT_SIDE = 0.35  # metres from the trunk
_ERECT = 0.38  # metres from the hips up to the shoulders; less in someone who topples
_PASSES_IN = 3  # ticks


class Leaving:
    def __init__(self, aspect: float) -> None:
        self._aspect = aspect
        self._stride = 0.0
        self._shoulders, self._ticks_since = math.inf, 0
        """Their height when they last reached a side, and how long ago that was."""
        self.has_left = False

    def push(
        self, body: Body | None, silhouette: Silhouette | None, across: float, metre: float
    ) -> None:
        """`across` is how many metres they have moved to the right in this tick."""
        self._stride = _STRIDE_FADES * self._stride + across
        self._ticks_since += 1
        if body and self._is_reaching_side(body, metre):
            self._shoulders, self._ticks_since = body.points[SHOULDERS, 1].mean(), 0
        top = silhouette.box[1] if silhouette else math.inf
        self.has_left = 0 < self._ticks_since <= _PASSES_IN and top > self._shoulders

    def _is_reaching_side(self, body: Body, metre: float) -> bool:
        if abs(self._stride) < _STRIDE:
            return False
        x, y = body.points.T / metre
        middle = x[[HEAD, *HIPS]].mean()
        to_side = self._aspect / metre - middle if self._stride > 0 else middle
        return bool(to_side < _AT_SIDE and y[HIPS].mean() - y[SHOULDERS].mean() > _ERECT)
