"""The point on which someone rests, which says whether they are in a zone.

A zone is drawn on the floor or on a bed, but a picture has no depth: the body of someone who stands
in front of a bed covers it. Only the part that bears their weight is where it seems to be.
"""

import numpy as np

from stream_svp.features.people.body import ANKLES, HIPS, KNEES, SHOULDERS, Body
from stream_svp.features.people.findings import BED, FLOOR
from stream_svp.features.people.following import Person
from stream_svp.numeric import Doubles

_BENT = 55.0  # degrees from straight
_TALL = 1.3  # a box's height over its width
# Metres down the picture. From a high camera, someone who stands has their ankles only 0.35 below
# their hips, and so has someone who sits.
_LEGS_BELOW, _SHINS_BELOW = 0.2, 0.1


def footing(person: Person) -> Doubles:
    """The feet or the knees of someone who is on them, and otherwise the hips.

    The network guesses where hidden feet are, even outside the picture.
    """
    body, findings = person.body, person.findings
    if body is None:
        left, top, right, bottom = person.box
        stands = not person.is_down and bottom - top > _TALL * (right - left)
        return np.array([(left + right) / 2, bottom if stands else (top + bottom) / 2])
    hips, knees, ankles = (body.points[pair].mean(axis=0) for pair in (HIPS, KNEES, ANKLES))
    lowest: Doubles = knees if knees[1] > ankles[1] else ankles
    if findings.verdict == BED or lowest[1] - hips[1] < _LEGS_BELOW * body.metre:
        return np.asarray(hips)
    is_folded, is_knee_bent = _bends(body)
    sits = is_folded and is_knee_bent and ankles[1] - knees[1] > _SHINS_BELOW * body.metre
    if findings.verdict != FLOOR:
        return hips if sits else lowest
    # Whoever lies with their feet to the camera seems to stand, and whoever rises seems to sit.
    has_stayed = findings.looks_here > 0
    return hips if has_stayed and (sits or not is_knee_bent) else lowest


def _bends(body: Body) -> tuple[bool, bool]:
    """Whether both hips are bent, and whether the knees are. Angles hold from any side."""
    shape = body.shape
    trunk = shape[HIPS].mean(axis=0) - shape[SHOULDERS].mean(axis=0)
    thighs, shins = shape[KNEES] - shape[HIPS], shape[ANKLES] - shape[KNEES]
    return bool(_angles(thighs, trunk).min() > _BENT), bool(_angles(thighs, shins).mean() > _BENT)


def _angles(limbs: Doubles, others: Doubles) -> Doubles:
    sines = np.linalg.norm(np.cross(limbs, others), axis=-1)
    return np.asarray(np.degrees(np.arctan2(sines, (limbs * others).sum(axis=-1))))
