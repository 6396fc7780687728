"""One grammar with its LDL model, and the parse of one stream by them."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from stream_svp.errors import InputError
from stream_svp.numeric import Doubles, Floats
from stream_svp.parsing.chart import Chart, Search
from stream_svp.parsing.grammar import Grammar
from stream_svp.parsing.pooled import PooledHead
from stream_svp.parsing.tree import Branch, Node, Tree


@dataclass(frozen=True, eq=False)
class Track:
    """Labels that exclude each other."""

    grammar: Grammar
    head: PooledHead

    def __post_init__(self) -> None:
        if self.head.units != len(self.grammar.units):
            raise InputError("a track's LDL model and grammar have different units")

    def confidence(self, action: Branch) -> float:
        return action.support / (action.end - action.start)


class TrackParser:
    """Window scores, chart and tree, joined."""

    def __init__(self, track: Track, search: Search, longest_leaf: int) -> None:
        longest = track.grammar.longest
        self._scorer = track.head.scorer(longest, history=longest_leaf + search.max_lag + 1)
        self._chart = Chart(track.grammar, search)
        self._tree = Tree(track.grammar, self._scorer.log_distribution, longest_leaf)
        # Weighted by length, a parse's score does not depend on how finely it cuts the stream.
        self._weights = np.arange(longest + 1.0)[:, None]

    def push(self, vector: Floats) -> list[Node]:
        return self._advance(self._scorer.push(vector))

    def finish(self) -> list[Node]:
        nodes = self._advance(self._scorer.finish())
        for run in self._chart.finish():
            nodes += self._tree.grow(run, at_stream_end=run.end == self._chart.now)
        return nodes

    def _advance(self, tables: Iterable[Doubles]) -> list[Node]:
        return [
            node
            for table in tables
            for run in self._chart.advance(table * self._weights)
            for node in self._tree.grow(run)
        ]
