"""Stand in for the second look, and make its kinds of error.

It confuses postures that are alike: lying on the floor with lying on a bed, and crouching with
kneeling. A mistake mostly lasts for as long as the person stays as they are, so more looks help
only a little. It may not see someone who is under the covers, or mostly hidden.
"""

from collections.abc import Sequence
from concurrent.futures import Future

import numpy as np
from numpy.random import Generator

from stream_svp.for_trainer.measuring import BED, FLOOR, UP, Look, overlap
from stream_svp.frames import Box, Frame
from svp_trainer.people.simulation.film import Figure
from svp_trainer.people.simulation.performance import TICK

_RIGHT, _ALIKE = 4.4, 2.1  # logits
_LASTING_ERROR, _PASSING_ERROR = 0.9, 0.5
_BLUNDERS = 0.03  # of looks


class SimulatedLooker:
    """A `Looker`."""

    def __init__(self, random: Generator, figures: Sequence[Figure], is_missing: bool) -> None:
        self._random = random
        self._figures = figures
        self._is_missing = is_missing
        self._errors = random.normal(0, _LASTING_ERROR, (len(figures), 3, 4))

    def look(self, frame: Frame, box: Box, number: int) -> Future[Look | None]:
        outcome = Future[Look | None]()
        outcome.set_result(None if self._is_missing else self._seen(round(frame.time / TICK), box))
        return outcome

    def _seen(self, tick: int, box: Box) -> Look:
        random = self._random
        boxes = {n: found for n, one in enumerate(self._figures) if (found := one.box(tick))}
        inside = sorted(
            (n for n in boxes if overlap(boxes[n], box) > 0.3),
            key=lambda n: np.abs(np.subtract(boxes[n], box)).sum(),
        )
        placing, someone = random.normal(0, 1.5, 3), random.normal(-2.5, 1.4)
        if inside:
            figure = self._figures[inside[0]]
            place = int(figure.placings[tick])
            error = self._errors[inside[0], place] + random.normal(0, _PASSING_ERROR, 4)
            placing = error[:3]
            placing[place if random.random() > _BLUNDERS else random.integers(3)] += _RIGHT
            if figure.is_level[tick]:
                placing[BED if place == FLOOR else FLOOR] += _ALIKE
            elif figure.is_low[tick]:
                placing[UP if place == FLOOR else FLOOR] += _ALIKE
            shown = float(np.interp(figure.visible[tick].sum(), [1, 6], [1.5, 5.5]))
            someone = 1.3 * error[3] + (0.5 if figure.is_covered[tick] else shown)
        figures = [tuple((boxes[n] + random.normal(0, 0.015, 4)).tolist()) for n in inside]
        return Look(placing, float(someone), figures)
