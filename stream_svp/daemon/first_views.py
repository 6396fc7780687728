"""What each camera should show, so that one that is turned while the daemon is down is noticed."""

from collections.abc import Collection

import numpy as np

from stream_svp.delivery.outbox import Outbox
from stream_svp.features.steadying.landmarks import HEIGHT, WIDTH
from stream_svp.numeric import Bytes
from stream_svp.settings.regions import Geometry

_CAMERAS = "cameras with a view"


class FirstViews:
    """Each is a fact of its own, so that a change to one does not write them all again."""

    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox

    def get(self, camera: str, geometry: Geometry) -> Bytes | None:
        """None too if it was taken with another `rotate` or `aspect`."""
        if self._outbox.recall(f"display of {camera}") != _display(geometry):
            return None
        pixels = self._outbox.recall(f"view of {camera}")
        return np.frombuffer(pixels, np.uint8).reshape(HEIGHT, WIDTH).copy() if pixels else None

    def keep(self, camera: str, geometry: Geometry, picture: Bytes) -> None:
        self._outbox.remember(_CAMERAS, sorted({*self._cameras(), camera}))
        self._outbox.remember(f"view of {camera}", picture.tobytes())
        self._outbox.remember(f"display of {camera}", _display(geometry))

    def forget(self, camera: str) -> None:
        if camera in self._cameras():
            self._outbox.remember(f"view of {camera}", None)
            self._outbox.remember(f"display of {camera}", None)
            self._outbox.remember(_CAMERAS, sorted(self._cameras() - {camera}))

    def keep_only(self, cameras: Collection[str]) -> None:
        for camera in self._cameras().difference(cameras):
            self.forget(camera)

    def _cameras(self) -> set[str]:
        return set(self._outbox.recall(_CAMERAS) or ())


def _display(geometry: Geometry) -> str | None:
    """None for a camera with neither key, as in an outbox that is older than they are."""
    return f"{geometry.rotate} {geometry.aspect}" if geometry.rotate or geometry.aspect else None
