"""What each camera should show, so that one that is turned while the daemon is down is noticed."""

from collections.abc import Collection

import numpy as np

from stream_svp.delivery.outbox import Outbox
from stream_svp.features.steadying.landmarks import HEIGHT, WIDTH
from stream_svp.numeric import Bytes

_CAMERAS = "cameras with a view"


class FirstViews:
    """Each is a fact of its own, so that a change to one does not write them all again."""

    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox

    def get(self, camera: str) -> Bytes | None:
        pixels = self._outbox.recall(f"view of {camera}")
        return np.frombuffer(pixels, np.uint8).reshape(HEIGHT, WIDTH).copy() if pixels else None

    def keep(self, camera: str, picture: Bytes) -> None:
        self._outbox.remember(_CAMERAS, sorted({*self._cameras(), camera}))
        self._outbox.remember(f"view of {camera}", picture.tobytes())

    def forget(self, camera: str) -> None:
        if camera in self._cameras():
            self._outbox.remember(f"view of {camera}", None)
            self._outbox.remember(_CAMERAS, sorted(self._cameras() - {camera}))

    def keep_only(self, cameras: Collection[str]) -> None:
        for camera in self._cameras().difference(cameras):
            self.forget(camera)

    def _cameras(self) -> set[str]:
        return set(self._outbox.recall(_CAMERAS) or ())
