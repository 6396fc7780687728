"""Pictures of recordings that have none: body points as figures, and arrays as curves."""

import warnings
from collections.abc import Iterator

import cv2
import numpy as np
from scipy.sparse.csgraph import minimum_spanning_tree

from stream_svp.for_trainer.media import ArrayFile, Palette, PoseFile, write_text
from stream_svp.numeric import Bytes, Doubles

_WIDTH, _HEIGHT, _MARGIN = 800, 500, 30  # pixels
_GROUND = (20, 24, 31)
_SAMPLE = 500  # frames, from which the scale is taken
_CURVES = 8
_WINDOW = 10.0  # seconds


class PosePictures:
    def __init__(self, file: PoseFile) -> None:
        self.times = np.arange(len(file.points)) / file.rate
        self.values = file.points
        self._animals = file.layout.animals
        self._palette = Palette(self._animals)
        sample = _sample(file.points)
        low, high = _limits(sample.reshape(-1, 2))
        room = np.array([_WIDTH, _HEIGHT])
        self._scale = float(((room - 2 * _MARGIN) / (high - low)).min())
        self._origin = room / 2 - self._scale * (low + high) / 2
        self._bones = list(_bones(sample.reshape(-1, *sample.shape[2:])))

    def picture(self, number: int, width: int) -> Bytes:
        picture = np.full((_HEIGHT, _WIDTH, 3), _GROUND, np.uint8)
        for animal, points in zip(self._animals, self.values[number], strict=True):
            colour = self._palette.of_label(animal, lighter=0.3)
            places = np.clip(points * self._scale + self._origin, -_WIDTH, 2 * _WIDTH)
            seen = {
                part: (round(x), round(y))
                for part, (x, y) in enumerate(places.tolist())
                if np.isfinite(x + y)
            }
            for one, other in self._bones:
                if one in seen and other in seen:
                    cv2.line(picture, seen[one], seen[other], colour, 2, cv2.LINE_AA)
            for place in seen.values():
                cv2.circle(picture, place, 4, colour, -1, cv2.LINE_AA)
            if seen:
                x, y = seen[min(seen)]
                write_text(picture, animal, (x + 8, y - 8), 13, colour)
        if np.isnan(self.values[number]).any(axis=-1).all():
            write_text(
                picture, "No point was found in this frame", (_MARGIN, _HEIGHT - _MARGIN), 15
            )
        return _narrowed(picture, width)


class ArrayPictures:
    """The first columns, around the present moment."""

    def __init__(self, file: ArrayFile) -> None:
        self.times = np.arange(len(file.rows)) / file.rate
        self.values = file.rows
        self._reach = max(round(_WINDOW / 2 * file.rate), 1)
        self._low, self._high = _limits(self._columns(_sample(file.rows)))
        self._palette = Palette([str(column) for column in range(_CURVES)])

    def picture(self, number: int, width: int) -> Bytes:
        picture = np.full((_HEIGHT, _WIDTH, 3), _GROUND, np.uint8)
        cv2.line(picture, (_WIDTH // 2, 0), (_WIDTH // 2, _HEIGHT), (110, 118, 130))
        rows = np.arange(max(number - self._reach, 0), min(number + self._reach, len(self.times)))
        rows = rows[:: max(len(rows) // _WIDTH, 1)]
        shares = np.clip(
            (self._columns(self.values[rows]) - self._low) / (self._high - self._low), 0, 1
        )
        xs, band = _WIDTH / 2 * (1 + (rows - number) / self._reach), _HEIGHT / shares.shape[1]
        for column, curve in enumerate(shares.T):
            colour = self._palette.of_label(str(column), lighter=0.3)
            points = np.c_[xs, band * (column + 0.9 - 0.8 * curve)]
            runs = np.split(points, np.flatnonzero(np.isnan(curve)))
            lines = [run[np.isfinite(run[:, 1])].round().astype(np.int32) for run in runs]
            cv2.polylines(
                picture, [line for line in lines if len(line)], False, colour, 1, cv2.LINE_AA
            )
            write_text(picture, f"column {column}", (8, round(band * column) + 18), 13)
        return _narrowed(picture, width)

    def _columns(self, rows: np.ndarray) -> Doubles:
        return np.asarray(rows.reshape(len(rows), -1)[:, :_CURVES], np.float64)


def _sample(values: np.ndarray) -> Doubles:
    return np.asarray(values[:: max(len(values) // _SAMPLE, 1)], np.float64)


def _limits(rows: Doubles) -> tuple[Doubles, Doubles]:
    """Of each column, without its wildest values."""
    with warnings.catch_warnings(action="ignore"):  # a column may be empty
        low, high = np.nan_to_num(np.nanpercentile(rows, [0.1, 99.9], axis=0))
    return low, np.where(high > low, high, low + 1)


def _bones(bodies: Doubles) -> Iterator[tuple[int, int]]:
    """Files seldom say which parts are joined, so join those that stay closest."""
    bodies = bodies[:: max(len(bodies) // 100, 1)]
    with warnings.catch_warnings(action="ignore"):  # two parts may never be seen together
        lengths = np.nanmedian(
            np.linalg.norm(bodies[:, None] - bodies[:, :, None], axis=-1), axis=0
        )
    ones, others = minimum_spanning_tree(np.nan_to_num(lengths)).nonzero()
    return zip(ones.tolist(), others.tolist(), strict=True)


def _narrowed(picture: Bytes, width: int) -> Bytes:
    size = (min(width, _WIDTH), round(min(width, _WIDTH) * _HEIGHT / _WIDTH))
    return np.asarray(cv2.resize(picture, size, interpolation=cv2.INTER_AREA), np.uint8)
