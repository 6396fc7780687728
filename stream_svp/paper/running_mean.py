"""Eq. 6: a parse's score is the mean of its units' scores, whatever their lengths.

    pi[X, j] = max over rules X -> Y w and lengths k of  (m * pi[Y, j-k] + s) / (m + 1)

where `m` is the number of units in the stored best parse of `(Y, j-k)`.
"""

import math
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from stream_svp.numeric import Doubles, Floats, compiled
from stream_svp.parsing import lattice
from stream_svp.parsing.chart import Chart
from stream_svp.parsing.lattice import DEAD, TOTAL, Records
from stream_svp.parsing.track import Tuning
from stream_svp.parsing.tree import Branch
from stream_svp.scoring import Tables


class RunningMeanChart(Chart):
    shares_lanes = False  # which way in is best depends on the score that follows

    def _take(self, tables: Tables) -> tuple[int, int]:
        settled, count = self._settled, 0
        for tick, table in enumerate(tables):
            now = self.now + tick + 1
            top = _extend(now, table, self._lanes, self._scores, self._hypotheses)
            settled, filled = lattice.decide(
                now,
                top,
                settled,
                search=self._search,
                rules=self._rules,
                lanes=self._lanes,
                scores=self._scores,
                hypotheses=self._hypotheses,
                cells=self._cells,
                lead=self._leads[tick],
                runs=self._runs[count:],
            )
            count += filled
        return settled, count


@dataclass(frozen=True)
class RunningMean:
    """The paper's objective, and its confidence: the mean score of an action's steps."""

    kind: ClassVar[str] = "running_mean"
    chart: ClassVar[type[Chart]] = RunningMeanChart

    def length_weights(self, longest: int) -> Floats:
        return np.ones(longest + 1, np.float32)

    def confidence(self, action: Branch, tuning: Tuning) -> float:
        return math.exp(action.mean_score)


@compiled
def _extend(
    now: int, table: Tables, lanes: Records, scores: Doubles, hypotheses: Records
) -> tuple[int, float, float]:
    """As `lattice._extend`, with the mean in place of the sum."""
    leader, best, rival = 0, DEAD, DEAD
    for index in range(len(lanes)):
        lane, top = lanes[index], DEAD
        lane["reach"] = min(lane["reach"] + 1, lane["longest"])
        for length in range(1, lane["reach"] + 1):
            mean = scores[now % 2, index, length] = scores[1 - now % 2, index, length - 1]
            if mean > DEAD:
                units = hypotheses[index, (now - length) % hypotheses.shape[1]]["count"]
                mean = (units * mean + table[lane["unit"], length]) / (units + 1)
            scores[TOTAL, index, length] = mean
            top = max(top, mean)
        other_label = lane["label"] != lanes[leader]["label"]
        if top > best:
            leader, best, rival = index, top, best if other_label else rival
        elif other_label:
            rival = max(rival, top)
    return leader, best, rival
