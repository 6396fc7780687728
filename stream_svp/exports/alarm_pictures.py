"""The picture that goes with an alarm."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import cv2
import numpy as np

from stream_svp.alarms.rules import PictureStyle
from stream_svp.features.people.body import BONES, HEAD
from stream_svp.features.people.findings import overlap
from stream_svp.features.view import View
from stream_svp.frames import WHOLE, Box, Frame
from stream_svp.numeric import Bytes, Doubles
from stream_svp.pipeline import Pipeline

MAX_SIDE = 640  # pixels
MAX_BYTES = 60_000

_MARK = (255, 64, 32)
_GROUND, _INK = 235, (40, 40, 40)
_QUALITY = 80
_LEAST_SIDE = 48


class AlarmPicture(NamedTuple):
    view: str
    name: str
    alarm: str
    style: PictureStyle
    box: Box | None
    most_bytes: int


def draw_alarm(request: AlarmPicture, pipeline: Pipeline, frame: Frame) -> bytes:
    """As a JPEG. The actor is known by their place."""
    view, boxes = pipeline.models[request.view].view, pipeline.boxes(request.view)
    near = [actor for actor in boxes if request.box and overlap(boxes[actor], request.box)]
    actor = min(near, key=lambda n: math.dist(boxes[n], request.box or boxes[n]), default=0)
    box = boxes.get(actor, request.box)
    if request.style == "marked":
        picture = marked_picture(frame, view, box)
    else:
        bodies = pipeline.body_points(request.view)
        shown = [bodies[actor]] if actor in bodies else [] if box else [*bodies.values()]
        picture = stick_figure(frame.size, view, box, shown)
    return as_jpeg(picture, request.most_bytes)


def marked_picture(frame: Frame, view: View, box: Box | None) -> Bytes:
    """What the model sees, so with nothing that is masked or outside the region."""
    seen = view.of(frame)
    picture = np.ascontiguousarray(seen.rgb(*_fitted(seen.size)))
    _draw_box(picture, view, box)
    return picture


def stick_figure(
    size: tuple[int, int], view: View, box: Box | None, bodies: Sequence[Doubles]
) -> Bytes:
    """It takes only the frame's `size`, so no pixel of the camera's can be in it."""
    left, top, right, bottom = view.box
    width, height = _fitted((round(size[0] * (right - left)), round(size[1] * (bottom - top))))
    picture = np.full((height, width, 3), _GROUND, np.uint8)
    _draw_box(picture, view, box)
    for points in bodies:
        joints = _in_pixels(picture, view, points)
        for one, other in BONES:
            cv2.line(picture, joints[one], joints[other], _INK, 3, cv2.LINE_AA)
        radius = max(round(0.07 * float(np.hypot(*np.ptp(joints, axis=0)))), 3)
        cv2.circle(picture, joints[HEAD], radius, _INK, cv2.FILLED, cv2.LINE_AA)
    return picture


def as_jpeg(picture: Bytes, most_bytes: int = MAX_BYTES) -> bytes:
    """Made smaller until it fits, or is too small to show anything."""
    picture = np.ascontiguousarray(picture[..., ::-1])
    while True:
        jpeg = cv2.imencode(".jpg", picture, [cv2.IMWRITE_JPEG_QUALITY, _QUALITY])[1].tobytes()
        if len(jpeg) <= min(most_bytes, MAX_BYTES) or min(picture.shape[:2]) < _LEAST_SIDE:
            return jpeg
        smaller = cv2.resize(picture, None, fx=0.8, fy=0.8, interpolation=cv2.INTER_AREA)
        picture = np.asarray(smaller, np.uint8)


def _fitted(size: tuple[int, int]) -> tuple[int, int]:
    scale = min(MAX_SIDE / max(size), 1)
    return max(round(size[0] * scale), 1), max(round(size[1] * scale), 1)


def _draw_box(picture: Bytes, view: View, box: Box | None) -> None:
    if box and box != WHOLE:
        top_left, bottom_right = _in_pixels(picture, view, np.reshape(box, (2, 2)))
        cv2.rectangle(picture, top_left, bottom_right, _MARK, 2)


def _in_pixels(picture: Bytes, view: View, points: Doubles) -> list[list[int]]:
    shares = (points - view.box[:2]) / np.subtract(view.box[2:], view.box[:2])
    return list((shares.clip(-10, 10) * picture.shape[1::-1]).round().astype(int).tolist())
