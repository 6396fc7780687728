"""One actor's sightings as numbers that do not depend on place, size or mirroring.

Lengths are in metres at the actor's distance, and sideways directions lose their sign. Points and
silhouette are described apart, since they fail in different places. Whichever is lost keeps its
last value, and a flag says so. What tells the floor from a bed comes last, since models of 0.2.0 do
not read it.
"""

import math
from collections import deque

import numpy as np
from numpy.typing import NDArray

from stream_svp.features.people.body import ANKLES, HEAD, HIPS, KNEES, SHOULDERS, WRISTS, Body
from stream_svp.features.people.findings import BED, FLOOR, UP, Finding
from stream_svp.features.people.following import Glimpse
from stream_svp.features.people.silhouette import Flow, Silhouette
from stream_svp.numeric import Doubles, Floats

VERSION = 3
"""Raise it when the same footage gets other numbers, by a change here or in the tracker."""

_LAGS = (1, 2, 4, 7, 12)  # ticks
# In ticks of movement. These memories stand still while the actor does, so how someone came to be
# where they are is known for as long as they stay there.
_MEMORIES = np.array([[10.0], [40.0]])
_BRISK = 0.04  # square metres in motion
_LONG_LOST = 20  # ticks
_FADED_AT = 0.7  # metres

_POSTURE, _OUTLINE, _MOTION, _FLAGS = 47, 10, 8, 8
_HEIGHTS, _SIDEWAYS, _SIZES, _TURNS = 8, 2, 6, 3
_COURSE = _HEIGHTS + _SIDEWAYS + _SIZES + _TURNS
_COURSE_OF_BODY = np.array([0, 1, 2, 3, 8, 10, 11, 16, 18])
OF_BODY = _POSTURE + _OUTLINE + _MOTION + _FLAGS + _COURSE * (len(_LAGS) + len(_MEMORIES))
_FOOTING, _FINDING = 2, 14
SECOND_LOOKS = OF_BODY + _FOOTING
"""Where what they have shown begins."""
WIDTH = SECOND_LOOKS + _FINDING

_PARTS = np.zeros((6, 13))
for _row, _points in enumerate(([HEAD], SHOULDERS, HIPS, KNEES, ANKLES, WRISTS)):
    _PARTS[_row, _points] = 1 / len(_points)
_LIMBS = np.array([(2, 1), (1, 0), (3, 2), (4, 3), (4, 0), (5, 1)]).T
"""From which part to which: trunk, neck, thigh, shin, whole body, arm."""


_FIRST_FLAG = _POSTURE + _OUTLINE + _MOTION
HAS_SILHOUETTE = _FIRST_FLAG + 3
"""The place of that flag in a description."""


def is_settled(values: Floats) -> NDArray[np.bool_]:
    """For each description: whether they are still, and more than one look has seen them there."""
    looks, bearing = values[:, SECOND_LOOKS + 1], values[:, SECOND_LOOKS + 4]
    is_still: NDArray[np.bool_] = values[:, _POSTURE + _OUTLINE] == 0
    return is_still & (looks > 0.5) & (bearing > 0.8)


def placing_in(description: Floats) -> int:
    """FLOOR, BED or UP: what its second looks have shown, if there have been any."""
    return int(description[-3:].argmax())


def without_body(values: Floats) -> Floats:
    """These descriptions as they would be if the network had not yet found the body."""
    blind = values.copy()
    blind[:, :_POSTURE] = 0
    blind[:, _POSTURE + 5 : _POSTURE + 7] = 0  # how far the silhouette passes the points
    blind[:, _FIRST_FLAG:HAS_SILHOUETTE] = (0, 0, 1)
    blind[:, OF_BODY:SECOND_LOOKS] = 0
    for first in range(_FIRST_FLAG + _FLAGS, OF_BODY, _COURSE):
        blind[:, first + _COURSE_OF_BODY] = 0
    return blind


def with_body_lost(values: Floats) -> Floats:
    """These descriptions of someone who keeps still, had the network lost them at the first."""
    lost = values.copy()
    lost_for = np.minimum(np.arange(1, len(values) + 1), _LONG_LOST)
    lost[:, _FIRST_FLAG] = 0
    lost[:, _FIRST_FLAG + 2] = np.maximum(lost[:, _FIRST_FLAG + 2], np.sqrt(lost_for / _LONG_LOST))
    return lost


class PersonDescriber:
    def __init__(self, aspect: float) -> None:
        self._aspect = aspect
        self._body: Body | None = None
        self._posture = np.zeros(_POSTURE)
        self._posed: tuple[Doubles | None, float] = None, 0.0
        """What that is of. It holds until the next look, even if the body is carried along."""
        self._silhouette: Silhouette | None = None
        self._lost_for = _LONG_LOST
        self._descent = 0.0
        self._stood_on: float | None = None
        self._past: deque[Doubles] = deque(maxlen=max(_LAGS) + 1)
        self._remembered = np.full((len(_MEMORIES), _COURSE), np.nan)

    def describe(self, sighting: Glimpse, metre: float) -> Floats:
        self._body = sighting.body or self._body
        if self._body and (self._body.shape is not self._posed[0] or metre != self._posed[1]):
            self._posture, self._posed = _posture(self._body, metre), (self._body.shape, metre)
        self._silhouette = sighting.silhouette or self._silhouette
        self._lost_for = 0 if sighting.body else min(self._lost_for + 1, _LONG_LOST)
        moving = sighting.motion.area / metre**2
        self._descent += sighting.motion.down * min(moving / _BRISK, 1)
        parts: list[Doubles | list[float]] = [
            self._posture,
            _outline(self._silhouette, self._body, metre),
            _motion(sighting.motion, sighting.box, metre),
            self._flags(sighting),
            self._changes(metre, moving),
            self._footing(sighting, metre),
            _finding(sighting.finding),
        ]
        return np.clip(np.concatenate(parts), -4, 4).astype(np.float32)

    def _flags(self, sighting: Glimpse) -> list[float]:
        left, top, right, bottom = sighting.box
        return [
            sighting.body is not None,
            self._body is not None,
            math.sqrt(self._lost_for / _LONG_LOST),
            sighting.silhouette is not None,
            top < 0.02,
            bottom > 0.98,
            left < 0.02 or right > self._aspect - 0.02,
            min(len(self._past) / max(_LAGS), 1),
        ]

    def _footing(self, sighting: Glimpse, metre: float) -> list[float]:
        """Whether they have been seen standing, and how far above that floor they now are."""
        bottom = sighting.box[3]
        if sighting.body and sighting.body.is_upright:
            self._stood_on = bottom
        return [0, 0] if self._stood_on is None else [1, (self._stood_on - bottom) / metre]

    def _changes(self, metre: float, moving: float) -> Doubles:
        """How each quantity of `_course` differs from what it was some ticks ago."""
        now = self._course(metre)
        self._past.appendleft(now)
        past = np.array([self._past[min(lag, len(self._past) - 1)] for lag in _LAGS])
        self._remembered = np.where(np.isnan(self._remembered), now, self._remembered)
        self._remembered += (now - self._remembered) * min(moving / _BRISK, 1) / _MEMORIES
        changes = np.nan_to_num(now - np.vstack([past, self._remembered]))
        changes[:, : _COURSE - _TURNS] /= metre
        sideways = slice(_HEIGHTS, _HEIGHTS + _SIDEWAYS)
        changes[:, sideways] = np.abs(changes[:, sideways])
        return np.asarray(changes.ravel())

    def _course(self, metre: float) -> Doubles:
        """Heights, sideways places, sizes and turns. What has never been seen is NaN."""
        head = shoulders = hips = ankles = hips_x = width = height = upright = math.nan
        top = middle = bottom = x = across = down = long = root = slant = math.nan
        if body := self._body:
            parts = _PARTS @ body.points
            head, shoulders, hips, _, ankles, _ = parts[:, 1].tolist()
            hips_x = parts[2, 0]
            width, height = np.ptp(body.points, axis=0).tolist()
            upright = (hips - shoulders) / (math.dist(parts[1], parts[2]) + 0.05 * metre)
        if shape := self._silhouette:
            left, top, right, bottom = shape.box
            middle, x, across, down = shape.y, shape.x, right - left, bottom - top
            long, root, slant = 3 * shape.long, math.sqrt(shape.area), _slant(shape)
        heights = [head, shoulders, hips, ankles, top, middle, bottom, self._descent]
        sizes = [width, height, across, down, long, root]
        return np.array([*heights, hips_x, x, *sizes, upright, slant, math.log(metre)])


def _posture(body: Body, metre: float) -> Doubles:
    points = body.points / metre
    parts, solid = _PARTS @ points, _PARTS @ body.shape
    limbs = parts[_LIMBS[1]] - parts[_LIMBS[0]]
    lengths = np.hypot(*limbs.T)
    shape = body.shape
    trunk, thighs, shins = (
        solid[1] - solid[2],
        shape[KNEES] - shape[HIPS],
        shape[ANKLES] - shape[KNEES],
    )
    seen = _PARTS @ body.visibility
    return np.concatenate(
        [
            np.abs(limbs[:, 0]),
            limbs[:, 1],
            lengths,
            limbs[:, 1] / (lengths + 0.05),
            points[:, 1].max() - parts[[0, 2, 3, 5], 1],
            np.sort(points[WRISTS, 1]) - parts[1, 1],
            np.ptp(points, axis=0),
            [math.dist(*points[pair]) for pair in (SHOULDERS, ANKLES)],
            np.sign(limbs[0, 0]) * min(abs(limbs[0, 0]) * 8, 1) * limbs[[2, 3], 0],
            np.sort(_cosines(thighs, shins)),
            np.sort(_cosines(thighs, trunk[None])),
            [trunk[2], thighs[:, 2].mean()],
            seen[[0, 2, 3, 4]],
            [body.certainty],
        ]
    )


def _cosines(one: Doubles, other: Doubles) -> Doubles:
    sizes = np.sqrt(np.square(one).sum(axis=1) * np.square(other).sum(axis=1))
    return np.asarray((one * other).sum(axis=1) / (sizes + 1e-6))


def _slant(shape: Silhouette) -> float:
    """1 if long and upright, -1 if long and level, and 0 if round."""
    return math.cos(2 * shape.angle) * (1 - shape.short / shape.long)


def _outline(shape: Silhouette | None, body: Body | None, metre: float) -> list[float]:
    if shape is None:
        return [0.0] * _OUTLINE
    left, top, right, bottom = shape.box
    _, body_top, _, body_bottom = body.box() if body else shape.box
    lengths = [right - left, bottom - top, 3 * shape.long, 3 * shape.short, math.sqrt(shape.area)]
    lengths += [top - body_top, bottom - body_bottom]
    fill = shape.area / (12 * shape.long * shape.short)
    return [
        *(length / metre for length in lengths),
        1 - shape.short / shape.long,
        _slant(shape),
        fill,
    ]


def _motion(motion: Flow, box: tuple[float, ...], metre: float) -> list[float]:
    if not motion.area:
        return [0.0] * _MOTION
    speeds = (abs(motion.across), motion.down, motion.speed, motion.top_down, motion.spread)
    return [
        math.sqrt(motion.area) / metre,
        (motion.y - (box[1] + box[3]) / 2) / metre,
        math.hypot(motion.across, motion.down) / (motion.speed + 0.02 * metre),
        *(math.asinh(10 * speed / metre) for speed in speeds),
    ]


def _finding(finding: Finding | None) -> list[float]:
    """Its bearing fades as they move from where they were seen."""
    if finding is None:
        return [0.0] * _FINDING
    placing, looks, someone, away = finding
    bearing = math.exp(-((away / _FADED_AT) ** 2)) if looks else 0.0
    odds = np.tanh((placing[[FLOOR, FLOOR, BED]] - placing[[BED, UP, UP]]) / 2)
    shares = np.exp(placing) / np.exp(placing).sum()
    return [
        1.0,
        min(looks / 3, 1),
        math.tanh(someone / 3),
        min(away, 2),
        bearing,
        *odds,
        *(bearing * odds),
        *(bearing * shares),
    ]
