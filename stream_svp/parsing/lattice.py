"""The chart's compiled inner loops. `chart.py` has the theory and the invariants.

What every tick touches lies by lane and *length*, so that the loops run in vectors: `scores[TOTAL]`
is each hypothesis's score, and `scores[now % 2]` its score before its open segment. A tick moves
those up by one length, from one buffer into the other. The rest lies in rings, by start.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_svp.numeric import Doubles, Ints, vectorised
from stream_svp.scoring import Tables

Records = NDArray[Any]

RULE = np.dtype(
    [
        *((key, "i8") for key in ("target", "source", "lane")),
        ("repeats", "?"),
        ("opens", "?"),
        ("weight", "f8"),
    ],
    align=True,
)
NO_LANE = -1
"""That of a link. The links come before the other rules."""
LANE = np.dtype(
    [(key, "i8") for key in ("target", "unit", "shortest", "longest", "label", "reach")]
)
"""`reach` is the length beyond which no hypothesis is alive."""
HYPOTHESIS = np.dtype([(key, "i8") for key in ("count", "rule", "start", "opened")])
"""The number of units before the open one, the last run, and where the last action began."""
CELL = np.dtype([*HYPOTHESIS.descr, ("score", "f8")])
"""The same for the parse that pi[X, j] scores."""

TOTAL = 2
DEAD = -np.inf
ROOT = -1
"""The rule and start of the empty run that precedes the stream."""
_OPEN = 1 << 60
_REBASE_BEYOND = 1e4


@vectorised
def advance(
    tables: Tables,
    now: int,
    settled: int,
    search: tuple[int, int, float, bool],
    rules: Records,
    lanes: Records,
    scores: Doubles,
    hypotheses: Records,
    cells: Records,
    leads: Doubles,
    runs: Ints,
) -> tuple[int, int]:
    """Take a tick for each table. Returns the settled mark, and how many `runs` were filled."""
    count = 0
    for tick in range(len(tables)):
        now += 1
        top = _extend(now, tables[tick], lanes, scores)
        settled, filled = decide(
            now,
            top,
            settled,
            search,
            rules,
            lanes,
            scores,
            hypotheses,
            cells,
            leads[tick],
            runs[count:],
        )
        count += filled
        if abs(top[1]) > _REBASE_BEYOND:
            _rebase(now, top[1], scores)
    return settled, count


@vectorised
def decide(
    now: int,
    top: tuple[int, float, float],
    settled: int,
    search: tuple[int, int, float, bool],
    rules: Records,
    lanes: Records,
    scores: Doubles,
    hypotheses: Records,
    cells: Records,
    lead: Doubles,
    runs: Ints,
) -> tuple[int, int]:
    """The rest of a tick, once the open segments are scored: prune, settle, close and open.

    `top` is what `_extend` returns. Returns the settled mark, and how many `runs` were filled.
    """
    usual_lag, max_lag, beam, offline = search
    lane, best, rival = top
    length = 1 + _place_of(best, scores[TOTAL, lane, 1 : lanes[lane]["reach"] + 1])
    leader = hypotheses[lane, (now - length) % cells.shape[1]]
    lead[0], lead[1], lead[2] = lanes[lane]["unit"], leader["opened"], best - rival

    _drop_below(now, best - beam, lanes, scores)
    marks = (settled, 2 * (now - usual_lag), 2 * (now - max_lag))
    agreed, filled = settled, 0
    if not offline or now > max_lag:
        agreed = _agree(now, leader, marks, rules, lanes, scores, hypotheses, cells)
    if agreed > settled:
        filled = trace(now, leader, (settled, agreed), rules, cells, runs)
    _close(now, lanes, scores, hypotheses, cells)
    begin(now, rules, scores, hypotheses, cells)
    return max(settled, agreed), filled


@vectorised
def _extend(now: int, table: Tables, lanes: Records, scores: Doubles) -> tuple[int, float, float]:
    """Score every open segment as ending at `now`.

    Returns the leader's lane, its score, and the best score of any that is in another label.
    """
    leader, best, rival = 0, DEAD, DEAD
    for index in range(len(lanes)):
        lane = lanes[index]
        lane["reach"] = reach = min(lane["reach"] + 1, lane["longest"])
        old, entries = scores[1 - now % 2, index], scores[now % 2, index, 1:]
        gains, totals = table[lane["unit"], 1:], scores[TOTAL, index, 1 : reach + 1]
        for k in range(reach):
            entries[k] = old[k]
            totals[k] = old[k] + gains[k]
        top, rivals = _greatest(totals), lane["label"] != lanes[leader]["label"]
        if top > best:
            leader, best, rival = index, top, best if rivals else rival
        elif rivals:
            rival = max(rival, top)
    return leader, best, rival


@vectorised
def _greatest(values: Doubles) -> float:
    """LLVM puts a maximum in vectors only for integers."""
    top = _ordered(np.float64(DEAD).view(np.int64))
    for k in range(len(values)):
        top = max(top, _ordered(np.float64(values[k]).view(np.int64)))
    return float(np.int64(_ordered(top)).view(np.float64))


@vectorised
def _ordered(bits: np.int64) -> np.int64:
    """A float's bits as an integer that sorts as the float does, or back."""
    return np.int64(bits ^ ((bits >> 63) & 0x7FFFFFFFFFFFFFFF))


@vectorised
def _place_of(value: float, values: Doubles) -> int:
    place = 0
    while values[place] != value and place + 1 < len(values):
        place += 1
    return place


@vectorised
def _drop_below(now: int, floor: float, lanes: Records, scores: Doubles) -> None:
    for index in range(len(lanes)):
        reach = lanes[index]["reach"]
        entries, totals = scores[now % 2, index, 1:], scores[TOTAL, index, 1:]
        for k in range(reach if floor > DEAD else 0):
            entries[k] = DEAD if totals[k] < floor else entries[k]
            totals[k] = DEAD if totals[k] < floor else totals[k]
        while reach and totals[reach - 1] == DEAD:
            reach -= 1
        lanes[index]["reach"] = reach


@vectorised
def _agree(
    now: int,
    leader: Any,
    marks: tuple[int, int, int],
    rules: Records,
    lanes: Records,
    scores: Doubles,
    hypotheses: Records,
    cells: Records,
) -> int:
    """Drop what departs from the leader before the mark `due`, or `overdue` if it is a dispute.

    Returns how far the rest agree.
    """
    settled, due, overdue = marks
    size = hypotheses.shape[1]
    agreed = mark = 2 * now
    rule, start = leader["rule"], leader["start"]
    for lane in range(len(lanes)):
        reach = lanes[lane]["reach"]
        slot = (now - reach) % size
        for length in range(reach, 0, -1):  # the oldest are the likeliest to disagree
            hypothesis = hypotheses[lane, slot]
            slot = slot + 1 if slot + 1 < size else 0
            if scores[TOTAL, lane, length] == DEAD:
                continue
            if hypothesis["rule"] != rule or hypothesis["start"] != start:
                rule, start = hypothesis["rule"], hypothesis["start"]
                mark = _agreement(leader, hypothesis, now, rules, cells)
            disputes = (hypothesis["opened"] >= mark // 2) != (leader["opened"] >= mark // 2)
            if mark < (overdue if disputes else due):
                scores[TOTAL, lane, length] = scores[now % 2, lane, length] = DEAD
            elif due <= settled and mark <= settled:  # none can be dropped, and nothing is new
                return settled
            else:
                agreed = min(agreed, mark)
    return agreed


@vectorised
def _agreement(one: Any, other: Any, now: int, rules: Records, cells: Records) -> int:
    """The mark up to which two hypotheses tell the same story."""
    size = cells.shape[1]
    rule, start, end = one["rule"], one["start"], _OPEN
    other_rule, other_start, other_end = other["rule"], other["start"], _OPEN
    while rule != other_rule or start != other_start:
        if start >= other_start:
            parent = cells[rules[rule]["source"], start % size]
            rule, start, end = parent["rule"], parent["start"], start
        else:
            parent = cells[rules[other_rule]["source"], other_start % size]
            other_rule, other_start, other_end = parent["rule"], parent["start"], other_start
    return 2 * min(end, other_end, now) + int(end == other_end != _OPEN)


@vectorised
def _close(now: int, lanes: Records, scores: Doubles, hypotheses: Records, cells: Records) -> None:
    """Fill pi[X, now] from the open segments that may end here."""
    size = hypotheses.shape[1]
    slot = now % size
    for state in range(len(cells)):
        cells[state, slot]["score"] = DEAD
    for index in range(len(lanes)):
        lane = lanes[index]
        cell = cells[lane["target"], slot]
        totals = scores[TOTAL, index, lane["shortest"] : lane["reach"] + 1]
        top = _greatest(totals)
        if top > cell["score"]:
            hypothesis = hypotheses[index, (now - lane["shortest"] - _place_of(top, totals)) % size]
            cell["score"], cell["count"], cell["opened"] = (
                top,
                hypothesis["count"] + 1,
                hypothesis["opened"],
            )
            cell["rule"], cell["start"] = hypothesis["rule"], hypothesis["start"]


@vectorised
def begin(now: int, rules: Records, scores: Doubles, hypotheses: Records, cells: Records) -> None:
    """Follow the links, then open a segment at `now` in each lane, by the best rule into it."""
    slot, entries = now % hypotheses.shape[1], scores[now % 2]
    for lane in range(len(entries)):
        entries[lane, 0] = DEAD
    for index in range(len(rules)):
        rule = rules[index]
        cell, lane = cells[rule["source"], slot], rule["lane"]
        if lane == NO_LANE:
            linked = cells[rule["target"], slot]
            if cell["score"] + rule["weight"] > linked["score"]:
                linked["score"], linked["count"] = cell["score"] + rule["weight"], cell["count"]
                linked["rule"], linked["start"] = cell["rule"], cell["start"]
                linked["opened"] = cell["opened"]
        elif cell["score"] + rule["weight"] > entries[lane, 0]:
            hypothesis = hypotheses[lane, slot]
            entries[lane, 0], hypothesis["count"] = cell["score"] + rule["weight"], cell["count"]
            hypothesis["opened"] = now if rule["opens"] else cell["opened"]
            if rule["repeats"] and now > 0:
                hypothesis["rule"], hypothesis["start"] = cell["rule"], cell["start"]
            else:
                hypothesis["rule"], hypothesis["start"] = index, now


@vectorised
def _rebase(now: int, best: float, scores: Doubles) -> None:
    """Only differences matter, and sums that grew for years would lose them."""
    for buffer in (now % 2, TOTAL):
        for lane in range(scores.shape[1]):
            row = scores[buffer, lane]
            for k in range(len(row)):
                row[k] -= best


@vectorised
def trace(
    now: int, last: Any, marks: tuple[int, int], rules: Records, cells: Records, runs: Ints
) -> int:
    """Write the runs between two marks, oldest first, as `chart.Run` has them. Returns how many."""
    settled, mark = marks
    rule, start, end = last["rule"], last["start"], now
    count = 0
    while 2 * end + 1 > settled:
        if start < mark // 2:
            row = runs[count]
            row[0], row[1], row[2], row[3] = rule, start, min(end, mark // 2), 2 * end < mark
            row[4] = now
            count += 1
        if 2 * start + 1 <= settled:
            break
        parent = cells[rules[rule]["source"], start % cells.shape[1]]
        rule, start, end = parent["rule"], parent["start"], start
    for early in range(count // 2):
        late = count - 1 - early
        for field in range(runs.shape[1]):
            runs[early, field], runs[late, field] = runs[late, field], runs[early, field]
    return count
