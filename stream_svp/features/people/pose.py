"""Google's BlazePose (Bazarevsky et al., 2020): a detector, and a network for the body's points."""

import numpy as np
from numpy.typing import NDArray

from stream_svp.features.people.body import Body, Square
from stream_svp.features.people.crops import Cropper
from stream_svp.frames import Frame
from stream_svp.networks import fetching
from stream_svp.networks.catalogue import POSE_DETECTOR, POSE_LANDMARKS
from stream_svp.numeric import Doubles, Floats

_DETECTOR_SIDE, _LANDMARKS_SIDE = 224, 256
_USED = [0, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28]
_HIPS_MARK, _CROWN_MARK = 33, 34
_LIKELY, _LEAST_PRESENCE = 0.55, 0.5
_MOST_DETECTIONS = 4

_ANCHORS = np.vstack(
    [
        np.repeat((np.indices((cells, cells))[::-1].reshape(2, -1).T + 0.5) / cells, count, axis=0)
        for cells, count in ((28, 2), (14, 2), (7, 6))
    ]
)


class BlazePose:
    """For one camera."""

    def __init__(self) -> None:
        self._detector = fetching.load(POSE_DETECTOR)
        self._landmarks = fetching.load(POSE_LANDMARKS)
        self._cropper: Cropper | None = None

    def detect(self, frame: Frame, square: Square) -> list[Square]:
        image = self._crop(frame, square, _DETECTOR_SIDE)
        offsets, logits = self._detector.run(image)
        chances = _chance(logits[:, 0])
        kept = chances > _LIKELY
        chances, offsets, anchors = chances[kept], offsets[kept], _ANCHORS[kept]
        offsets /= _DETECTOR_SIDE
        marks = offsets[:, 4:8].reshape(-1, 2, 2) + anchors[:, None]
        faces = offsets[:, :2] + anchors
        waiting = np.arange(len(chances))
        found: list[Square] = []
        while len(waiting) and len(found) < _MOST_DETECTIONS:
            best = waiting[chances[waiting].argmax()]
            same = np.hypot(*(faces[waiting] - faces[best]).T) <= offsets[best, 2]
            same |= waiting == best
            weights = chances[waiting[same]]
            hips, crown = _in_view(np.average(marks[waiting[same]], 0, weights), square)
            found.append(Square.around(hips, crown))
            waiting = waiting[~same]
        return found

    def locate(self, frame: Frame, square: Square) -> Body | None:
        image = self._crop(frame, square, _LANDMARKS_SIDE)
        marks, presence, world = self._landmarks.run(image)
        if presence[0] < _LEAST_PRESENCE:
            return None
        marks, shape = marks.reshape(-1, 5), world.reshape(-1, 3)[_USED].astype(np.float64)
        places = _in_view(marks[:, :2] / _LANDMARKS_SIDE, square)
        shape[:, :2] = shape[:, :2] @ square.turn.T
        return Body(
            points=places[_USED],
            visibility=_chance(marks[_USED, 3]),
            shape=shape,
            certainty=float(presence[0]),
            square=Square.around(places[_HIPS_MARK], places[_CROWN_MARK]),
        )

    def _crop(self, frame: Frame, square: Square, side: int) -> NDArray[np.int8]:
        if self._cropper is None or frame is not self._cropper.frame:
            self._cropper = Cropper(frame)
        return (self._cropper.crop(square, side) - np.uint8(128)).view(np.int8)


def _in_view(places: Floats | Doubles, square: Square) -> Doubles:
    """From places in the square, which run from 0 to 1."""
    return np.asarray((places - 0.5) * square.side @ square.turn.T + (square.x, square.y))


def _chance(logits: Floats) -> Doubles:
    return np.asarray((1 + np.tanh(logits / 2)) / 2, np.float64)
