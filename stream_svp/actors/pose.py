"""Google's BlazePose (Bazarevsky et al., 2020): a detector, and a network for the body's points."""

import numpy as np
from ai_edge_litert.interpreter import Interpreter

from stream_svp.actors.body import Body, Square
from stream_svp.actors.crops import Cropper
from stream_svp.frames import Frame
from stream_svp.numeric import Doubles, Floats

_DETECTOR_SIDE, _LANDMARKS_SIDE = 224, 256
_USED = [0, 11, 12, 13, 14, 15, 16, 23, 24, 25, 26, 27, 28]
_HIPS_MARK, _CROWN_MARK = 33, 34
_LEAST_DETECTION, _LEAST_PRESENCE = 0.55, 0.5
_MOST_DETECTIONS = 4

_ANCHORS = np.vstack(
    [
        np.repeat((np.indices((cells, cells))[::-1].reshape(2, -1).T + 0.5) / cells, count, axis=0)
        for cells, count in ((28, 2), (14, 2), (7, 6))
    ]
)


class _Network:
    def __init__(self, content: bytes) -> None:
        self._interpreter = Interpreter(model_content=content, num_threads=1)
        self._interpreter.allocate_tensors()
        self._input = self._interpreter.get_input_details()[0]["index"]
        self._outputs = [output["index"] for output in self._interpreter.get_output_details()]

    def run(self, image: Floats, *wanted: int) -> list[Floats]:
        self._interpreter.set_tensor(self._input, image[None])
        self._interpreter.invoke()
        return [self._interpreter.get_tensor(self._outputs[number])[0] for number in wanted]


class BlazePose:
    """Not for two threads at once."""

    def __init__(self, detector: bytes, landmarks: bytes) -> None:
        self._detector, self._landmarks = _Network(detector), _Network(landmarks)
        self._cropper: Cropper | None = None

    def detect(self, frame: Frame, square: Square) -> list[Square]:
        image = self._crop(frame, square, _DETECTOR_SIDE)
        offsets, logits = self._detector.run(2 * image - 1, 0, 1)
        chances = _chance(logits[:, 0])
        waiting = np.flatnonzero(chances > _LEAST_DETECTION)
        marks = offsets[:, 4:8].reshape(-1, 2, 2) / _DETECTOR_SIDE + _ANCHORS[:, None]
        faces = offsets[:, :2] / _DETECTOR_SIDE + _ANCHORS
        found: list[Square] = []
        while len(waiting) and len(found) < _MOST_DETECTIONS:
            best = waiting[chances[waiting].argmax()]
            same = np.hypot(*(faces[waiting] - faces[best]).T) <= offsets[best, 2] / _DETECTOR_SIDE
            same |= waiting == best
            mean = np.average(marks[waiting[same]], axis=0, weights=chances[waiting[same]])
            found.append(Square.around(*_in_view(mean, square)))
            waiting = waiting[~same]
        return found

    def locate(self, frame: Frame, square: Square) -> Body | None:
        image = self._crop(frame, square, _LANDMARKS_SIDE)
        marks, presence, world = self._landmarks.run(image, 0, 1, 4)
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

    def _crop(self, frame: Frame, square: Square, side: int) -> Floats:
        if self._cropper is None or frame is not self._cropper.frame:
            self._cropper = Cropper(frame)
        return self._cropper.crop(square, side)


def _in_view(places: Floats | Doubles, square: Square) -> Doubles:
    """From places in the square, which run from 0 to 1."""
    return np.asarray((places - 0.5) * square.side @ square.turn.T + (square.x, square.y))


def _chance(logits: Floats) -> Doubles:
    return np.asarray((1 + np.tanh(logits / 2)) / 2, np.float64)
