"""Copies of examples in which the body is found late, never or wrongly, or is lost.

A user's clips seldom lose the body, and the simulator loses mostly walkers under a ceiling camera.
Without these copies, a model learns that a silhouette alone does nothing but walk, and that the
body's points can overrule any number of second looks.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import groupby

import numpy as np

from stream_svp.for_trainer.measuring import (
    END,
    HAS_SILHOUETTE,
    SECOND_LOOKS,
    START,
    UP,
    Observations,
    is_settled,
    placing_in,
    with_body_lost,
    without_body,
)
from svp_trainer.annotations import Interval
from svp_trainer.data.examples import Example

_SHARE = 0.5
_LEAST_SILHOUETTE = 0.9  # of the ticks, or the copy would show nothing
_BRIEFEST_REST = 16  # ticks
_EDGE = 0.5  # seconds; a label may end a little before the movement shows


def blinded_copies(examples: Sequence[Example], random: np.random.Generator) -> list[Example]:
    copies = []
    for example in examples:
        values = example.observations.values
        if random.random() < _SHARE and values[:, HAS_SILHOUETTE].mean() > _LEAST_SILHOUETTE:
            found_at = round(random.uniform(0.2, 1.5) * len(values))
            blind = np.vstack([without_body(values[:found_at]), values[found_at:]])
            observations = replace(example.observations, values=blind)
            copies.append(replace(example, observations=observations, is_copy=True))
    return copies


def misread_copies(
    examples: Sequence[Example], places: Mapping[str, int], random: np.random.Generator
) -> list[Example]:
    """Of each time that someone rests, with the body and silhouette of someone else who does.

    The labels in `places` go with the second looks that show that placing, and the others with
    the body. In some, that body is then lost, which changes no label.
    """
    rests = [rest for example in examples for rest in _rests(example)]
    copies = []
    for rest in rests:
        labels = [interval.label for interval in rest.intervals if interval.label in places]
        if placing_in(rest.observations.values[0]) != (places[labels[0]] if labels else UP):
            continue  # its looks are out of date, which only its own body could tell
        other = rests[random.integers(len(rests))]
        values = rest.observations.values.copy()
        values[:, :SECOND_LOOKS] = other.observations.values[-1, :SECOND_LOOKS]
        values = with_body_lost(values) if random.random() < _SHARE else values
        labels += [interval.label for interval in other.intervals if interval.label not in places]
        intervals = tuple(Interval(rest.start, rest.end, label) for label in labels)
        observations = replace(rest.observations, values=values)
        copies.append(Example(observations, intervals, rest.video, is_copy=True))
    return copies


def _rests(example: Example) -> Iterator[Example]:
    """The stretches in which they are settled, and no label begins or ends."""
    times, values, last = example.observations.times, example.observations.values, 0
    for settled, run in groupby(is_settled(values).tolist()):
        first, last = last, last + len(list(run))
        if not settled or last - first < _BRIEFEST_REST:
            continue
        middle = Interval(times[first, START] + _EDGE, times[last - 1, END] - _EDGE, "rest")
        during = tuple(filter(middle.overlap, example.intervals))
        is_plain = all(one.start <= middle.start and middle.end <= one.end for one in during)
        if is_plain and not any(map(middle.overlap, example.ambiguous)):
            rest = Observations.of_values(times[first:last], values[first:last])
            yield Example(rest, during, example.video)
