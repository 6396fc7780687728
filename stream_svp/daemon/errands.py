"""What a worker does on request, between two frames: pictures, clips and corrections."""

import logging
import math
from queue import SimpleQueue

from stream_svp.alarms.timers import SAME_PLACE, overlap
from stream_svp.daemon.channel import (
    AcceptView,
    AlarmClip,
    AlarmPicture,
    CarryOn,
    Missed,
    WorkerRequest,
    Wrong,
)
from stream_svp.daemon.clipper import Clipper
from stream_svp.daemon.plan import CameraPlan
from stream_svp.exports.alarm_pictures import as_jpeg, marked_picture, stick_figure
from stream_svp.frames import AnyFrame, Box, as_picture
from stream_svp.pipeline import Pipeline

log = logging.getLogger(__name__)


class Errands:
    def __init__(
        self, plan: CameraPlan, pipeline: Pipeline, requests: SimpleQueue[WorkerRequest]
    ) -> None:
        self._plan = plan
        self._pipeline = pipeline
        self._requests = requests

    def run(
        self, frame: AnyFrame, clipper: Clipper | None, until_told: bool
    ) -> list[tuple[AlarmPicture, bytes]]:
        """Those that wait or, with `until_told`, all up to a `CarryOn`. Returns the pictures."""
        pictures = []
        while until_told or not self._requests.empty():
            match request := self._requests.get():
                case CarryOn():
                    until_told = False
                case AcceptView():
                    self._pipeline.expect_view(None)
                case AlarmPicture():
                    pictures.append((request, self._draw(request, frame)))
                case AlarmClip() if clipper:
                    clipper.save_alarm(request)
                case Wrong() if clipper:
                    clipper.mark_wrong(request)
                case Missed() if clipper:
                    clipper.mark_missed(request)
                case _:
                    log.warning("%s: no clip is kept of a recording", self._plan.name)
        return pictures

    def _draw(self, request: AlarmPicture, frame: AnyFrame) -> bytes:
        """The actor is known by their place, since their number may have changed."""
        view, boxes = self._plan.models[request.view].view, self._pipeline.boxes(request.view)
        near = [actor for actor in boxes if overlap(boxes[actor], request.box) > SAME_PLACE]
        actor = max(near, key=lambda actor: _likeness(boxes[actor], request.box), default=0)
        box = boxes.get(actor, request.box)
        if request.style == "marked":
            picture = marked_picture(as_picture(frame), view, box)
        else:
            bodies = self._pipeline.body_points(request.view)
            shown = [bodies[actor]] if actor in bodies else [] if box else [*bodies.values()]
            picture = stick_figure(as_picture(frame).size, view, box, shown)
        return as_jpeg(picture, request.most_bytes)


def _likeness(one: Box, other: Box | None) -> float:
    return -math.dist(one, other or one)
