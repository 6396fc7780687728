"""Tell someone who gets up from the floor from a visitor who has come to stand over them.

Both put a moving, upright body in that place. But whoever gets up uncovers the floor.
"""

from typing import NamedTuple

import numpy as np

from stream_svp.features.people.body import Body
from stream_svp.features.people.foreground import Foreground, Pixels
from stream_svp.frames import Box
from stream_svp.numeric import Floats

_UNCOVERED, _ADDED, _MOSTLY = 0.25, 0.4, 0.6  # of the pixels that they covered


class Berth(NamedTuple):
    """Someone on the floor, as they were when a second look last saw them keep still."""

    mask: Pixels
    box: Box
    body: Body | None
    picture: Floats

    def is_left(self, scene: Foreground) -> bool:
        uncovered = self.mask & scene.changed_since(self.picture) & ~scene.differs
        return bool(np.count_nonzero(uncovered) > _UNCOVERED * np.count_nonzero(self.mask))

    def is_joined(self, scene: Foreground, beside: Pixels) -> bool:
        """Whether much has been added `beside` them."""
        added = beside & scene.changed_since(self.picture) & scene.differs
        return bool(np.count_nonzero(added) > _ADDED * np.count_nonzero(self.mask))

    def is_in_sight(self, scene: Foreground) -> bool:
        """Whether a good part of them can be seen to lie as it did."""
        return bool(scene.changed_since(self.picture)[self.mask].mean() < _MOSTLY)
