"""The incremental segmental-grammar DP, and the decision of what is final.

`pi[X, j]` is the score of the best parse of steps `0..j` that ends in state `X`:

    pi[X, j] = max over rules X -> Y w and lengths k of  pi[Y, j-k] + weight + score[k, w]

or, as published (Eq. 6), the running mean of the units' scores in place of their sum. The chart
sees scores and nothing else.

A *hypothesis* is a parse whose last segment is still open. Under the sum, rules that differ only
in their source share a *lane*, because only the best way in can matter; a lane holds one
hypothesis for each start in the last rho_u steps. Any parse of the future extends one of them, so
whatever they all agree on is final.

They are compared by *runs*. A run is a segment with its repeats, named by the rule that began it
and its start. Two hypotheses that cut one stretch of background differently are thus in the same
run, and agree. The run before `(X -> Y w, i)` is the last run of `pi[Y, i]`, so runs form a tree,
and agreement is their common ancestor.

How far they agree is a *mark*: `2t` if on everything before step `t`, and `2t + 1` if also that a
run ends there. The odd marks let an action be reported before it is known what follows.

Invariants, after each step:

- Some hypothesis is alive: the leader is never pruned, and every state has a way on.
- All that are alive agree up to `_settled`, and so will their descendants. Nothing is revised.
- `_settled` is at most `max_lag` steps old, so no traceback leaves the ring.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from stream_svp.numeric import Doubles
from stream_svp.parsing import lattice
from stream_svp.parsing.grammar import BACKGROUND, START, Grammar, Role, Rule

_REBASE_BEYOND = 1e4


@dataclass(frozen=True, slots=True)
class Search:
    max_lag: int
    """Steps after which the leading parse is committed, whatever the others say."""
    beam: float = math.inf
    """Hypotheses that score this far below the leader are dropped."""


class Run(NamedTuple):
    """A unit that is certain from `start` to `end`. Until `closed`, it is reported as it grows."""

    rule: Rule
    start: int
    end: int
    closed: bool


class Lead(NamedTuple):
    """Where the best hypothesis is now. It is not final."""

    unit: int
    opened: int
    """The step at which its action began."""
    margin: float
    """Over the best hypothesis that is in another label."""


class Chart:
    def __init__(self, grammar: Grammar, search: Search, running_mean: bool = False) -> None:
        self.now = 0
        self.lead = Lead(BACKGROUND, 0, 0.0)
        self._grammar = grammar
        self._search = search
        self._running_mean = running_mean
        self._settled = 1
        self._scores_shape = (grammar.longest + 1, len(grammar.units))
        self._rules, self._lanes = _lay_out(grammar, share_lanes=not running_mean)
        self._lane_units: list[int] = self._lanes["unit"].tolist()

        size = max(grammar.longest, search.max_lag) + 2
        self._hypotheses = np.zeros((len(self._lanes), size), lattice.HYPOTHESIS)
        self._cells = np.zeros((len(grammar.states), size), lattice.CELL)
        self._path = np.zeros((size, 3), np.int64)

        self._cells[:, 0] = (-grammar.cut_cost, 0, lattice.ROOT, lattice.ROOT, 0)
        self._cells["score"][list(grammar.accepting), 0] = lattice.DEAD
        self._cells["score"][START, 0] = 0.0
        lattice.begin(0, self._rules, self._hypotheses, self._cells)

    def advance(self, scores: Doubles) -> list[Run]:
        """Take one step, and return the runs that it makes certain.

        `scores[k, w]` is what unit `w` earns by covering the last `k` steps, and must be finite.
        """
        if scores.shape != self._scores_shape:
            raise ValueError(f"scores must have shape {self._scores_shape}, not {scores.shape}")
        now = self.now = self.now + 1
        search, rules, lanes = self._search, self._rules, self._lanes
        hypotheses, cells = self._hypotheses, self._cells

        leader, margin = lattice.extend(now, scores, lanes, hypotheses, self._running_mean)
        due = 2 * (now - search.max_lag)
        agreed = lattice.prune(now, leader, search.beam, due, rules, lanes, hypotheses, cells)
        lattice.close(now, lanes, hypotheses, cells)
        lattice.begin(now, rules, hypotheses, cells)

        best, _, _, _, opened, _ = hypotheses[leader].item()
        self.lead = Lead(self._lane_units[leader[0]], opened, margin)
        if abs(best) > _REBASE_BEYOND and not self._running_mean:
            # Only differences matter, and sums that grew for years would lose them.
            hypotheses["entry"] -= best
            hypotheses["score"] -= best
        return self._settle(leader, agreed)

    def finish(self) -> list[Run]:
        """End the stream, and return the rest of the best parse."""
        if self.now == 0:
            return []
        lanes, size = self._lanes[:, None], self._hypotheses.shape[1]
        lengths = (self.now - np.arange(size)) % size
        alive = (lengths >= 1) & (lengths <= np.minimum(lanes["longest"], self.now))
        alive &= self._hypotheses["entry"] != lattice.DEAD
        whole = np.isin(lanes["target"], self._grammar.accepting) & (lengths >= lanes["shortest"])

        scores = np.where(alive, self._hypotheses["score"], lattice.DEAD)
        if (alive & whole).any():
            scores = np.where(whole, scores, scores - self._grammar.cut_cost)
        return self._settle(divmod(int(scores.argmax()), size), 2 * self.now + 1)

    def _settle(self, leader: tuple[int, int], mark: int) -> list[Run]:
        if mark <= self._settled:
            return []
        count = lattice.trace(
            self.now, self._hypotheses[leader], self._settled, self._rules, self._cells, self._path
        )
        self._settled = mark
        return [
            Run(self._grammar.rules[rule], start, min(end, mark // 2), closed=2 * end < mark)
            for rule, start, end in reversed(self._path[:count].tolist())
            if start < mark // 2
        ]


def _lay_out(grammar: Grammar, share_lanes: bool) -> tuple[lattice.Records, lattice.Records]:
    lanes: dict[tuple[int, ...], int] = {}
    labels, rules = (None, *grammar.labels), []
    for index, rule in enumerate(grammar.rules):
        label = labels.index(grammar.units[rule.unit].label)
        key = (
            rule.target,
            rule.unit,
            rule.shortest,
            rule.longest,
            label,
            0 if share_lanes else index,
        )
        lane = lanes.setdefault(key, len(lanes))
        rules.append(
            (rule.source, lane, rule.role is Role.REPEATS, rule.role is Role.OPENS, rule.weight)
        )
    return np.array(rules, lattice.RULE), np.array([key[:-1] for key in lanes], lattice.LANE)
