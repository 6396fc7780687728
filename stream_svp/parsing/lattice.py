"""The chart's compiled inner loops. `chart.py` has the theory and the invariants."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from stream_svp.numeric import Doubles, Ints, compiled

Records = NDArray[Any]

RULE = np.dtype(
    [("source", "i8"), ("lane", "i8"), ("repeats", "?"), ("opens", "?"), ("weight", "f8")],
    align=True,
)
LANE = np.dtype([(name, "i8") for name in ("target", "unit", "shortest", "longest", "label")])
CELL = np.dtype(
    [("score", "f8"), ("count", "i8"), ("rule", "i8"), ("start", "i8"), ("opened", "i8")]
)
"""pi[X, j], the number of units in that parse, its last run, and where its last action began."""
HYPOTHESIS = np.dtype([*CELL.descr, ("entry", "f8")])
"""The same for a parse whose last segment is still open, and its score before that segment."""

DEAD = -np.inf
ROOT = -1
"""The rule and start of the empty run that precedes the stream."""
_OPEN = 1 << 60


@compiled
def extend(
    now: int, scores: Doubles, lanes: Records, hypotheses: Records, running_mean: bool
) -> tuple[tuple[int, int], float]:
    """Score every open segment as ending at `now`.

    Returns the leader's lane and slot, and its lead over all that are in another label.
    """
    size = hypotheses.shape[1]
    best, rival, leader = DEAD, DEAD, (0, 0)
    for lane in range(len(lanes)):
        unit, longest = lanes[lane]["unit"], lanes[lane]["longest"]
        slot = now % size
        for length in range(1, min(longest, now) + 1):
            slot = slot - 1 if slot else size - 1
            own = hypotheses[lane, slot]
            if own["entry"] == DEAD:
                continue
            if running_mean:  # Eq. 6
                total = own["count"] * own["entry"] + scores[length, unit]
                own["score"] = total / (own["count"] + 1)
            else:
                own["score"] = own["entry"] + scores[length, unit]
            rivals = lanes[lane]["label"] != lanes[leader[0]]["label"]
            if own["score"] > best:
                rival = best if rivals else rival
                best, leader = own["score"], (lane, slot)
            elif rivals:
                rival = max(rival, own["score"])
    return leader, best - rival


@compiled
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


@compiled
def prune(
    now: int,
    leader: tuple[int, int],
    beam: float,
    due: int,
    rules: Records,
    lanes: Records,
    hypotheses: Records,
    cells: Records,
) -> int:
    """Drop what trails the leader by more than `beam`, or departs from it before the mark `due`.

    Returns the mark up to which the survivors agree.
    """
    size = hypotheses.shape[1]
    best = hypotheses[leader]
    agreed = mark = 2 * now
    last_run = (best["rule"], best["start"])
    for lane in range(len(lanes)):
        slot = now % size
        for _ in range(min(lanes[lane]["longest"], now)):
            slot = slot - 1 if slot else size - 1
            own = hypotheses[lane, slot]
            if own["entry"] == DEAD:
                continue
            if own["score"] < best["score"] - beam:
                own["entry"] = DEAD
                continue
            if (own["rule"], own["start"]) != last_run:
                last_run = (own["rule"], own["start"])
                mark = _agreement(best, own, now, rules, cells)
            if mark < due:
                own["entry"] = DEAD
            else:
                agreed = min(agreed, mark)
    return agreed


@compiled
def close(now: int, lanes: Records, hypotheses: Records, cells: Records) -> None:
    """Fill pi[X, now] from the open segments that may end here."""
    size = hypotheses.shape[1]
    for state in range(len(cells)):
        cells[state, now % size]["score"] = DEAD
    for lane in range(len(lanes)):
        cell = cells[lanes[lane]["target"], now % size]
        slot = (now - lanes[lane]["shortest"] + 1) % size
        for _ in range(lanes[lane]["shortest"], min(lanes[lane]["longest"], now) + 1):
            slot = slot - 1 if slot else size - 1
            own = hypotheses[lane, slot]
            if own["entry"] != DEAD and own["score"] > cell["score"]:
                cell["score"], cell["count"] = own["score"], own["count"] + 1
                cell["rule"], cell["start"], cell["opened"] = (
                    own["rule"],
                    own["start"],
                    own["opened"],
                )


@compiled
def begin(now: int, rules: Records, hypotheses: Records, cells: Records) -> None:
    """Open a segment at `now` in each lane, by the best rule that enters it."""
    slot = now % hypotheses.shape[1]
    for lane in range(len(hypotheses)):
        hypotheses[lane, slot]["entry"] = DEAD
    for index in range(len(rules)):
        rule = rules[index]
        cell, own = cells[rule["source"], slot], hypotheses[rule["lane"], slot]
        if cell["score"] + rule["weight"] > own["entry"]:
            own["entry"], own["count"] = cell["score"] + rule["weight"], cell["count"]
            own["opened"] = now if rule["opens"] else cell["opened"]
            if rule["repeats"] and now > 0:
                own["rule"], own["start"] = cell["rule"], cell["start"]
            else:
                own["rule"], own["start"] = index, now


@compiled
def trace(now: int, last: Any, settled: int, rules: Records, cells: Records, path: Ints) -> int:
    """Write the rule, start and end of each run past the mark `settled`, newest first."""
    rule, start, end = last["rule"], last["start"], now
    count = 0
    while 2 * end + 1 > settled:
        path[count, 0], path[count, 1], path[count, 2] = rule, start, end
        count += 1
        if 2 * start + 1 <= settled:
            break
        parent = cells[rules[rule]["source"], start % cells.shape[1]]
        rule, start, end = parent["rule"], parent["start"], start
    return count
