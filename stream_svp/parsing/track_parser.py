"""The parse of one unbroken run of ticks by one track."""

import math
from collections.abc import Iterable, Iterator
from functools import partial

import numpy as np

from stream_svp.encoders import Rows
from stream_svp.numeric import Doubles, Floats, vectorised
from stream_svp.parsing.alerts import Accusation, Alert, Alerts, Confirmation, Withdrawal
from stream_svp.parsing.chart import Run, Search
from stream_svp.parsing.cycles import CycleFollower, Departure
from stream_svp.parsing.evidence import Evidence
from stream_svp.parsing.track import LONGEST_SEGMENT, Track, Tuning
from stream_svp.parsing.tree import Branch, Leaf, Part, Tree
from stream_svp.scoring import Tables

# The lead at which an action is called, for each tick of lag: one setting moves both waits.
_ALERT_LEAD = 0.1
_GLANCE = 0.64  # seconds

Finding = Leaf | Alert | Confirmation | Withdrawal | Accusation


class TrackParser:
    """Window scores, chart, tree and alerts, joined."""

    def __init__(
        self,
        track: Track,
        tick_seconds: float,
        beam: float,
        max_lag: float,
        usual_lag: float = math.inf,
        whole_start: bool = True,
        row_delay: int = 0,
    ) -> None:
        """`whole_start`: the ticks begin where a recording does, so nothing was missed before.
        `row_delay`: by how many ticks an encoded row comes after its observation.
        """
        grammar = track.correcting_grammar
        lag, longest_lag, longest_leaf = (
            max(1, int(seconds / tick_seconds + 1e-6))
            for seconds in (min(usual_lag, max_lag), max_lag, LONGEST_SEGMENT)
        )
        self._lag = lag
        self._history = longest_leaf + longest_lag + 1
        self._scorer = track.head.scorer(grammar.longest, self._history)
        self._chart = track.objective.chart(grammar, Search(longest_lag, beam, usual_lag=lag))
        self._tree = Tree(grammar, self._scorer.log_distribution, self._evidence, longest_leaf)
        self._cycles = {
            cycle.label: CycleFollower(track.grammar, cycle, tick_seconds, whole_start)
            for cycle in grammar.cycles
        }
        self._glance = max(1, round(_GLANCE / tick_seconds))
        self._look_ahead = track.head.after + row_delay
        self._alerts = Alerts(
            _ALERT_LEAD * (lag + row_delay),
            partial(self._evidence, ahead=track.head.after),
            longest_leaf,
        )
        self._labels = [unit.label for unit in grammar.units]
        tunings = [track.tunings.get(label or "", Tuning()) for label in self._labels]
        self._sensitivity = np.array([tuning.sensitivity for tuning in tunings], np.float32)
        self._weights = track.objective.length_weights(grammar.longest)
        self._tunings = track.tunings
        self._pushed = 0
        self._recent_values: list[Floats] = []
        self._leader: str | None = None

    @property
    def is_idle(self) -> bool:
        """Whether no action is under way, or likely to be."""
        return self._leader is None and not self._alerts.are_open

    def push(self, rows: Rows, values: Floats) -> list[tuple[int, Finding]]:
        """Take ticks, as encoded and as observed. Each finding names the tick that decided it."""
        offset = self._look_ahead - self._pushed - 1
        del self._recent_values[: -self._history - self._look_ahead]
        self._recent_values.extend(values)
        self._pushed += len(values)
        return [(now + offset, finding) for now, finding in self._advance(self._scorer.push(rows))]

    def finish(self, whole_end: bool = True, late_rows: Rows = ()) -> list[Finding]:
        """`whole_end`: the ticks end where a recording does."""
        findings = [finding for _, finding in self._advance(self._scorer.push(late_rows))]
        findings += [finding for _, finding in self._advance(self._scorer.finish())]
        findings += self._settle(self._chart.finish(), ending=True)
        now = self._chart.now
        for follower in self._cycles.values():
            findings += self._findings(follower.finish(now, whole_end), now, settled=now)
        return findings + self._alerts.withdraw(now, under_way=())

    def outlook(self) -> tuple[int, Doubles] | None:
        """The label distribution of the last moments that have been scored, and their middle."""
        now = self._chart.now
        if not now:
            return None
        start = max(now - self._glance, 0)
        return (start + now) // 2, np.exp(self._scorer.log_distribution(start, now))

    def _evidence(self, label: str, start: int, end: int, ahead: int = 0) -> Evidence:
        """Of these ticks, or the latest that are remembered. Those `ahead` must be familiar too."""
        start = max(start, end - self._history + 1)
        degrees = np.exp(self._scorer.log_distribution(start, end)).tolist()
        support = sum(
            degree for degree, of in zip(degrees, self._labels, strict=True) if of == label
        )
        familiarity = 1.0
        if profile := self._tunings[label].profile:
            first = self._pushed - len(self._recent_values)
            values = self._recent_values[start - first : end + ahead - first]
            familiarity = profile.familiarity(np.array(values))
        ticks = end - start
        return Evidence(ticks, ticks * support, ticks * familiarity)

    def _advance(self, blocks: Iterable[Tables]) -> Iterator[tuple[int, Finding]]:
        chart = self._chart
        for tables in blocks:
            weigh(tables, self._sensitivity, self._weights)
            runs: dict[int, list[Run]] = {}
            for run in chart.advance(tables):
                runs.setdefault(run.decided, []).append(run)
            for now, (unit, start, margin) in enumerate(chart.leads(), chart.now - len(tables) + 1):
                findings = self._settle(runs[now], ending=False) if now in runs else []
                self._leader = self._labels[unit]
                if self._leader:
                    findings += self._lead(now, self._leader, start, margin)
                for finding in findings:
                    yield now, finding

    def _lead(self, now: int, label: str, start: int, margin: float) -> list[Alert]:
        if follower := self._cycles.get(label):
            if follower.under_way:  # whether this is another cycle is for the follower to say
                return []
            start = min(max(start, follower.free_since), now - 1)
        return self._alerts.lead(now, label, start, margin)

    def _settle(self, runs: list[Run], ending: bool) -> list[Finding]:
        if not runs:
            return []
        findings: list[Finding] = []
        for run in runs:
            findings += self._findings(self._grow(run, ending), run.decided, run.end)
        now, settled = runs[-1].decided, runs[-1].end
        under_way = [follower.under_way for follower in self._cycles.values() if follower.under_way]
        for cycle in under_way:
            findings += self._alerts.announce(now, cycle, settled)
        if action := self._tree.under_way:
            under_way.append(action)
            if now - action.start > self._lag:
                findings += self._alerts.announce(now, action, settled)
        return findings + self._alerts.withdraw(settled, under_way)

    def _grow(self, run: Run, ending: bool) -> Iterator[Leaf | Branch | Departure]:
        label = self._labels[run.rule.unit]
        for followed, follower in self._cycles.items():
            if follower.under_way or followed == label:
                yield from follower.see(run)
        for node in self._tree.grow(run, ending and run.end == run.decided):
            if isinstance(node, Part):
                yield from self._cycles[str(label)].add(node)
            else:
                yield node

    def _findings(
        self, nodes: Iterable[Leaf | Branch | Departure], now: int, settled: int
    ) -> Iterator[Finding]:
        for node in nodes:
            match node:
                case Branch():
                    yield from self._alerts.confirm(now, node)
                case Departure(action, kind, unit):
                    yield from self._alerts.accuse(now, action, settled, kind, unit)
                case Leaf():
                    yield node


@vectorised
def weigh(tables: Tables, sensitivity: Floats, weights: Floats) -> None:
    """Turn log degrees into what the chart adds up, in place."""
    for tick in range(len(tables)):
        for unit in range(len(sensitivity)):
            row = tables[tick, unit]
            for length in range(len(row)):
                row[length] = (row[length] + sensitivity[unit]) * weights[length]
