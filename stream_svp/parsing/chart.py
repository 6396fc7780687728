"""The incremental segmental-grammar DP, and the decision of what is final.

`pi[X, j]` is the score of the best parse of ticks `0..j` that ends in state `X`:

    pi[X, j] = max over rules X -> Y w and lengths k of  pi[Y, j-k] + weight + score[k, w]

A *link* `X -> Y` covers no time: it copies `pi[Y, j]`, with its weight, if that is the better.

The chart sees scores and nothing else. (`paper/running_mean.py` puts Eq. 6 in place of the sum.)

A *hypothesis* is a parse whose last segment is still open. Rules that differ only
in their source share a *lane*, because only the best way in can matter; a lane holds one
hypothesis for each start in the last rho_u ticks. Any parse of the future extends one of them, so
whatever they all agree on is final.

They are compared by *runs*. A run is a segment with its repeats, named by the rule that began it
and its start. Two hypotheses that cut one stretch of background differently are thus in the same
run, and agree. The run before `(X -> Y w, i)` is the last run of `pi[Y, i]`, so runs form a tree,
and agreement is their common ancestor.

How far they agree is a *mark*: `2t` if on everything before tick `t`, and `2t + 1` if also that a
run ends there. The odd marks let an action be reported before it is known what follows.

Most rivals of the leader only move a boundary by a tick or two, and are dropped after `usual_lag`.
A rival *disputes* the leader if, since they parted, one has opened an action or a pause and the
other has not. To settle that wrongly would split an action or lose one, so it may take `max_lag`.

Invariants, after each tick:

- Some hypothesis is alive: the leader is never pruned, and every state has a way on.
- All that are alive agree up to `_settled`, and so will their descendants. Nothing is revised.
- `_settled` is at most `max_lag` ticks old, so no traceback leaves the ring.
"""

import math
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

import numpy as np

from stream_svp.parsing import lattice
from stream_svp.parsing.grammar import START, Grammar, Production, Role
from stream_svp.scoring import Tables


@dataclass(frozen=True, slots=True)
class Search:
    max_lag: int
    """Ticks after which the leading parse is committed, whatever the others say."""
    beam: float = math.inf
    """Hypotheses that score this far below the leader are dropped."""
    offline: bool = False
    """Decide nothing before `max_lag` ticks. Without a beam, looking for agreement costs most."""
    usual_lag: int | None = None
    """Ticks after which only a dispute is still waited for. At most `max_lag`, and by default."""


class Run(NamedTuple):
    """A unit that is certain from `start` to `end`. Until `closed`, it is reported as it grows."""

    rule: Production
    start: int
    end: int
    closed: bool
    decided: int
    """How many ticks had been taken by then."""


class Lead(NamedTuple):
    """Where the best hypothesis was after a tick. It is not final."""

    unit: int
    opened: int
    """The tick at which its action began."""
    margin: float
    """Over the best hypothesis that is in another label."""


class Chart:
    shares_lanes: ClassVar[bool] = True

    def __init__(self, grammar: Grammar, search: Search) -> None:
        self.now = 0
        self._grammar = grammar
        usual_lag = min(search.usual_lag or search.max_lag, search.max_lag)
        self._search = (usual_lag, search.max_lag, float(search.beam), search.offline)
        self._settled = 1
        self._table_shape = (len(grammar.units), grammar.longest + 1)
        self._rules, self._lanes = _lay_out(grammar, self.shares_lanes)

        lanes, size = len(self._lanes), max(grammar.longest, search.max_lag) + 2
        self._scores = np.full((3, lanes, grammar.longest + 1), lattice.DEAD)
        self._hypotheses = np.zeros((lanes, size), lattice.HYPOTHESIS)
        self._cells = np.zeros((len(grammar.states), size), lattice.CELL)
        self._leads = np.zeros((0, 3))
        self._runs = np.zeros((size, 5), np.int64)
        self._taken = 0

        self._cells[:, 0] = (0, lattice.ROOT, lattice.ROOT, 0, -grammar.cut_cost)
        self._cells["score"][list(grammar.accepting), 0] = lattice.DEAD
        self._cells["score"][START, 0] = 0.0
        lattice.begin(0, self._rules, self._scores, self._hypotheses, self._cells)

    def advance(self, tables: Tables) -> list[Run]:
        """Take some ticks, and return the runs that they make certain.

        `tables[i, w, k]` is what unit `w` earns by covering the last `k` ticks, and must be finite.
        """
        if tables.shape[1:] != self._table_shape:
            raise ValueError(f"a table must have shape {self._table_shape}, not {tables.shape[1:]}")
        self._taken = len(tables)
        if self._taken > len(self._leads):
            self._leads = np.zeros((self._taken, 3))
            # A tick can close one run more than it adds, and report one that is still open.
            self._runs = np.zeros((self._cells.shape[1] + 2 * self._taken, 5), np.int64)
        self._settled, count = self._take(tables)
        self.now += self._taken
        return self._listed(count)

    def leads(self) -> list[Lead]:
        """After each of the ticks that `advance` last took."""
        rows = self._leads[: self._taken].tolist()
        return [Lead(int(unit), int(opened), margin) for unit, opened, margin in rows]

    def finish(self) -> list[Run]:
        """End the stream, and return the rest of the best parse."""
        if self.now == 0:
            return []
        lanes, lengths = self._lanes[:, None], np.arange(self._scores.shape[2])
        alive = (lengths >= 1) & (lengths <= lanes["reach"])
        scores = np.where(alive, self._scores[lattice.TOTAL], lattice.DEAD)
        whole = np.isin(lanes["target"], self._grammar.accepting) & (lengths >= lanes["shortest"])
        if (whole & (scores > lattice.DEAD)).any():
            scores = np.where(whole, scores, scores - self._grammar.cut_cost)
        lane, length = divmod(int(scores.argmax()), len(lengths))
        last = self._hypotheses[lane, (self.now - length) % self._cells.shape[1]]
        marks = (self._settled, 2 * self.now + 1)
        self._settled = marks[1]
        return self._listed(
            lattice.trace(self.now, last, marks, self._rules, self._cells, self._runs)
        )

    def _take(self, tables: Tables) -> tuple[int, int]:
        return lattice.advance(
            tables,
            now=self.now,
            settled=self._settled,
            search=self._search,
            rules=self._rules,
            lanes=self._lanes,
            scores=self._scores,
            hypotheses=self._hypotheses,
            cells=self._cells,
            leads=self._leads,
            runs=self._runs,
        )

    def _listed(self, count: int) -> list[Run]:
        rules, links = self._grammar.rules, len(self._grammar.links)
        return [
            Run(rules[rule - links], start, end, closed == 1, decided)
            for rule, start, end, closed, decided in self._runs[:count].tolist()
        ]


def _lay_out(grammar: Grammar, share_lanes: bool) -> tuple[lattice.Records, lattice.Records]:
    lanes: dict[tuple[int, ...], int] = {}
    labels = (None, *grammar.labels)
    rules = [
        (link.target, link.source, lattice.NO_LANE, False, False, link.weight)
        for link in grammar.links
    ]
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
        repeats, opens = rule.role is Role.REPEATS, rule.role is Role.OPENS
        rules.append((rule.target, rule.source, lane, repeats, opens, rule.weight))
    return np.array(rules, lattice.RULE), np.array([(*key[:-1], 0) for key in lanes], lattice.LANE)
