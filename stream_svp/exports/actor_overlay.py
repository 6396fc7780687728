"""Draw each actor's box on a picture, with their number and what they are doing."""

from bisect import bisect_right
from collections import defaultdict

import cv2
import numpy as np

from stream_svp.events import Action
from stream_svp.exports import Parse
from stream_svp.exports.drawing import write_text
from stream_svp.exports.palette import Palette
from stream_svp.numeric import Bytes

_IDLE = (255, 255, 255)
_LINE = 18  # pixels
_STALE_AFTER = 1.0  # seconds; nobody is drawn during a gap


class ActorOverlay:
    def __init__(self, parse: Parse) -> None:
        self._palette = Palette(parse.model.labels)
        self._outlooks = parse.outlooks
        self._actions: dict[int | None, list[Action]] = defaultdict(list)
        for action in sorted(parse.actions, key=lambda action: action.track):
            self._actions[action.actor].append(action)

    def draw(self, picture: Bytes, time: float) -> None:
        index = bisect_right(self._outlooks, time, key=lambda outlook: outlook.boxes_at) - 1
        if index < 0 or time - self._outlooks[index].boxes_at > _STALE_AFTER:
            return
        for actor, box in (self._outlooks[index].boxes or {}).items():
            actions = [
                action for action in self._actions[actor] if action.start <= time < action.end
            ]
            colours = [self._palette.of_label(action.label, lighter=0.35) for action in actions]
            left, top, right, bottom = (np.tile(picture.shape[1::-1], 2) * box).astype(int).tolist()
            cv2.rectangle(
                picture, (left, top), (right, bottom), colours[0] if colours else _IDLE, 2
            )
            lines = [f"{action.label} ({action.confidence:.0%})" for action in actions]
            for row, (text, colour) in enumerate(
                zip([str(actor), *lines], [_IDLE, *colours], strict=True), 1
            ):
                corner = (left + 5, min(top, len(picture) - 3 * _LINE) + row * _LINE)
                write_text(picture, text, (corner[0] + 1, corner[1] + 1), 16, (0, 0, 0))
                write_text(picture, text, corner, 16, colour)
