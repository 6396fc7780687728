"""Find the animals' usual shape from their points alone. No name of a part means anything here."""

from collections.abc import Sequence

import numpy as np

from stream_svp.for_trainer.measuring import MAX_KEY_PARTS, Points, Skeleton, fit
from stream_svp.numeric import Doubles

_ROUNDS = 10
_STIFFEST = 0.1  # body lengths that even a part of the trunk strays from its place
_LONE_POINT = 0.5  # of how far the animals range
_DIGITS = 4


def fit_skeleton(parts: Sequence[str], bodies: Points) -> Skeleton:
    """Generalised Procrustes analysis. `bodies` has a row of points for each sighting."""
    seen = bodies == bodies
    shape, weights = _first_shape(bodies), np.ones(len(parts))
    # If only a centre is tracked, a body has no length, and the cage gives the scale.
    length = float(np.std(bodies[seen])) * _LONE_POINT or 1.0
    for _ in range(_ROUNDS):
        found = fit(bodies, shape, weights)
        usable = np.abs(found.turn) > 0
        if not usable.any():
            break
        length = float(np.median(np.abs(found.turn[usable])))
        upright = (bodies - found.centre[:, None])[usable] / found.turn[usable, None]
        shape = _median(upright.real) + 1j * _median(upright.imag)
        size = np.abs(shape[:, None] - shape).max()
        strays = _median(np.abs(upright - shape)) / size
        weights = (seen.mean(axis=0) + 0.01) / (strays**2 + _STIFFEST**2)
        weights /= weights.sum()
        shape, length = (shape - weights @ shape) / size, length * size
    order = _spread_out(shape, seen.mean(axis=0))
    # The line between the first two parts is known only up to rounding; the main axis is steadier.
    shape = shape * np.exp(-0.5j * np.angle(weights @ shape**2))
    shape *= 1 if shape[order[0]].real >= 0 else -1
    return Skeleton(
        parts=tuple(parts[place] for place in order),
        x=_rounded(shape.real[order]),
        y=_rounded(shape.imag[order]),
        weights=_rounded(np.maximum(weights[order], 10.0**-_DIGITS)),
        length=float(f"{length:.{_DIGITS}g}"),
    )


def _first_shape(bodies: Points) -> Points:
    """Of the sightings with the most parts, the one of middling size."""
    counts = (bodies == bodies).sum(axis=1)
    fullest = bodies[counts == counts.max()]
    fullest = np.nan_to_num(fullest - np.nanmean(fullest, axis=1, keepdims=True))
    shape = fullest[np.argsort(np.abs(fullest).sum(axis=1), kind="stable")[len(fullest) // 2]]
    return np.asarray(shape / (np.abs(shape).max() or 1))


def _median(values: Doubles) -> Doubles:
    """Of each column. It is 0 for a part that is never seen."""
    return np.asarray(np.nanmedian(np.where(np.isnan(values).all(axis=0), 0, values), axis=0))


def _spread_out(shape: Points, seen: Doubles) -> list[int]:
    """Each next part is one that is often seen, and far from those before it."""
    order: list[int] = []
    distances = np.abs(shape)
    for _ in range(min(len(shape), MAX_KEY_PARTS)):
        scores = np.round((distances + 0.01) * seen, _DIGITS)
        scores[order] = -1
        order.append(int(scores.argmax()))
        to_latest = np.abs(shape - shape[order[-1]])
        distances = np.minimum(distances, to_latest) if order[1:] else to_latest
    return order + [place for place in range(len(shape)) if place not in order]


def _rounded(values: Doubles) -> tuple[float, ...]:
    return tuple((np.round(values, _DIGITS) + 0.0).tolist())
