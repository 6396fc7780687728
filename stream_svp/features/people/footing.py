"""The point on which someone rests, which says whether they are in a zone.

A zone is drawn on the floor or on a bed, but a picture has no depth: the body of someone who stands
in front of a bed covers it. Only the part that bears their weight is where it seems to be.
"""

import numpy as np

from stream_svp.features.people.body import ANKLES, HIPS, KNEES, SHOULDERS, Body
from stream_svp.features.people.findings import BED, FLOOR, UP
from stream_svp.features.people.following import Person
from stream_svp.frames import Box
from stream_svp.numeric import Doubles

_BENT = 55.0  # degrees from straight
_TALL = 1.3  # a box's height over its width
# The least metres by which each drops in the picture, if it is upright. Cameras can be high.
_TRUNK, _LEG, _SHIN = 0.2, 0.2, 0.1


def footing(person: Person) -> Doubles:
    """The feet or the knees of someone who is on them, and otherwise the hips.

    The network guesses where hidden feet are, even outside the picture.
    """
    body, findings = person.body, person.findings
    if body is None:
        return _foot_of(person.box) if _stands(person, person.box) else _middle_of(person.box)
    pairs = SHOULDERS, HIPS, KNEES, ANKLES
    shoulders, hips, knees, ankles = (body.points[pair].mean(axis=0) for pair in pairs)
    lowest = knees if knees[1] > ankles[1] else ankles

    def is_above(upper: Doubles, lower: Doubles, metres: float) -> bool:
        return bool(lower[1] - upper[1] > metres * body.metre)

    has_legs_up, shape = not is_above(hips, lowest, _LEG), person.silhouette
    if has_legs_up and findings.verdict == UP and shape and _stands(person, shape.box):
        return _foot_of(shape.box)  # the look and the silhouette outvote the points
    is_folded, is_knee_bent = _bends(body)
    sits = is_folded and is_knee_bent and is_above(knees, ankles, _SHIN)
    sits_up = sits and is_above(shoulders, hips, _TRUNK)
    is_seen_in_bed = findings.verdict == BED and findings.looks_here > 0  # they may have got out
    if is_seen_in_bed or has_legs_up:
        is_on_hips = True
    elif findings.verdict == FLOOR:
        # Whoever lies with their feet to the camera seems to stand. Whoever crawls, or has begun
        # to rise, seems to sit. But the look may also have mistaken someone on a bed's edge.
        is_on_hips = findings.looks_here > 0 and (sits_up or not is_knee_bent)
    else:  # whoever rises from the floor passes through a stoop
        is_on_hips = sits_up or (sits and person.is_resting)
    return np.asarray(hips if is_on_hips else lowest)


def _stands(person: Person, box: Box) -> bool:
    left, top, right, bottom = box
    return not person.is_down and bottom - top > _TALL * (right - left)


def _middle_of(box: Box) -> Doubles:
    return np.asarray(np.add(box[:2], box[2:]) / 2)


def _foot_of(box: Box) -> Doubles:
    return np.array([_middle_of(box)[0], box[3]])


def _bends(body: Body) -> tuple[bool, bool]:
    """Whether both hips are bent, and whether the knees are. Angles hold from any side."""
    shape = body.shape
    trunk = shape[HIPS].mean(axis=0) - shape[SHOULDERS].mean(axis=0)
    thighs, shins = shape[KNEES] - shape[HIPS], shape[ANKLES] - shape[KNEES]
    return bool(_angles(thighs, trunk).min() > _BENT), bool(_angles(thighs, shins).mean() > _BENT)


def _angles(limbs: Doubles, others: Doubles) -> Doubles:
    sines = np.linalg.norm(np.cross(limbs, others), axis=-1)
    return np.asarray(np.degrees(np.arctan2(sines, (limbs * others).sum(axis=-1))))
