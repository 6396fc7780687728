"""One made-up recording, measured as a real one is, and labelled from what happened in it."""

import itertools
from collections import defaultdict
from collections.abc import Iterator

import numpy as np

from stream_svp.for_trainer.measuring import (
    BED,
    FLOOR,
    ActorTicks,
    Observations,
    PeopleExtractor,
    PeopleFeatures,
    View,
)
from stream_svp.numeric import Doubles, Floats
from svp_trainer.annotations import Interval
from svp_trainer.data.examples import Example
from svp_trainer.people.simulation.disturbances import disturbed
from svp_trainer.people.simulation.film import Figure, Room
from svp_trainer.people.simulation.life import Life
from svp_trainer.people.simulation.look_errors import SimulatedLooker
from svp_trainer.people.simulation.performance import TICK, Performance, Scripted
from svp_trainer.people.simulation.pose_errors import SimulatedFinder
from svp_trainer.people.simulation.stage import FilmSet

FEATURES = PeopleFeatures(is_sparing=True)
"""The ready-made model's."""

_TICKS = 170
_SHORTEST_STAY = 6  # ticks
_GAP_CHANCE = 0.2
_WITHOUT_LOOKS, _GLOSSY = 0.2, 0.3  # of episodes
_BRIEFEST_STATE = 8  # ticks


def episode(seed: tuple[int, int]) -> list[Example]:
    """One example for each actor."""
    random = np.random.default_rng(seed)
    stage = FilmSet(random)
    room = Room(random, stage)
    company = random.choice([1, 2, 3], p=[0.84, 0.12, 0.04])
    lives = [Life(random, stage).live(_TICKS * TICK) for _ in range(company)]
    figures = [Figure(random, life, _TICKS, stage, room) for life in lives]
    seated = [span.end for span in lives[0].spans if span.label == "sitdown" and span.end < _TICKS]
    if seated and not stage.is_overhead and random.random() < (0.8 if room.is_dim else 0.3):
        room.add_sofa(figures[0], seated[0])
    finder = SimulatedFinder(random, figures, room.is_dim)
    is_missing = random.random() < _WITHOUT_LOOKS
    looker = SimulatedLooker(random, figures, is_missing)
    for life, figure in zip(lives, figures, strict=True):
        life.spans += [] if is_missing else _states(figure)  # the body alone cannot tell them

    room.gloss = random.uniform(0.1, 0.5) * (random.random() < _GLOSSY)
    pictures = disturbed((room.picture(figures, n, n * TICK) for n in range(_TICKS)), random)
    first = next(pictures)
    extractor = PeopleExtractor(first, View(), finder, looker, FEATURES)
    parts: dict[int, list[ActorTicks]] = defaultdict(list)
    last_tick: dict[int, int] = {}
    for tick, picture in enumerate(itertools.chain([first], pictures)):
        for ticks in extractor.push(picture)[0].present:
            parts[ticks.actor].append(ticks)
            last_tick[ticks.actor] = tick

    gap = int(random.integers(_TICKS)) if random.random() < _GAP_CHANCE else 0
    examples = []
    for actor, stay in parts.items():
        values = np.concatenate([ticks.values for ticks in stay])
        boxes = np.concatenate([ticks.boxes for ticks in stay]) * ((stage.aspect, 1) * 2)
        start = last_tick[actor] + 1 - len(values)
        # A gap ends a stay, and someone who keeps their place begins the next one as they were.
        cut = min(max(gap - start, 0), len(values))
        for begin, end in ((0, cut), (cut, len(values))):
            if end - begin >= _SHORTEST_STAY:
                labels = _labels_of(boxes[begin:end], start + begin, lives, figures, stage)
                examples.append(_example(values[begin:end], labels, name=f"simulated {seed}"))
    return examples


def _states(figure: Figure) -> Iterator[Scripted]:
    start = 0
    for placing, run in itertools.groupby(figure.placings.tolist()):
        end = start + len(list(run))
        if placing in (FLOOR, BED) and end - start >= _BRIEFEST_STATE:
            yield Scripted("on_floor" if placing == FLOOR else "in_bed", start, end)
        start = end


def _labels_of(
    boxes: Doubles, first: int, lives: list[Performance], figures: list[Figure], stage: FilmSet
) -> list[tuple[bool, Interval]]:
    """What the actor with these boxes did, and whether each was seen well enough to learn from."""
    shown = np.array([_overlaps(boxes, figure, first) for figure in figures])
    labels = []
    for person, (life, figure) in enumerate(zip(lives, figures, strict=True)):
        is_them = (shown.argmax(axis=0) == person) & (shown[person] > 0)
        for is_clear, interval in _labels(life.spans, is_them, first):
            last_seen = figure.visible[first + round(interval.end / TICK) - 1]
            # From above, a fall that ends outside the picture looks like any walker at its edge.
            is_cut = stage.is_overhead and interval.label != "walk" and last_seen.mean() < 0.5
            labels.append((is_clear and not is_cut, interval))
    return labels


def _example(values: Floats, labels: list[tuple[bool, Interval]], name: str) -> Example:
    edges = TICK * np.arange(len(values) + 1)
    labels = sorted(labels, key=lambda pair: pair[1].start)
    return Example(
        Observations.of_values(np.column_stack([edges[:-1], edges[1:], edges[1:]]), values),
        intervals=tuple(interval for is_clear, interval in labels if is_clear),
        video=name,
        ambiguous=tuple(interval for is_clear, interval in labels if not is_clear),
    )


def _overlaps(boxes: Doubles, figure: Figure, first: int) -> Doubles:
    """For each tick, the IoU of the actor's box with the person's visible points."""
    span = slice(first, first + len(boxes))
    places, hidden = figure.places[span], ~figure.visible[span, :, None]
    low = np.where(hidden, 9, places).min(axis=1) - 0.03
    high = np.where(hidden, -9, places).max(axis=1) + 0.03
    shared = (np.minimum(high, boxes[:, 2:]) - np.maximum(low, boxes[:, :2])).clip(0).prod(axis=1)
    areas = (high - low).clip(0).prod(axis=1) + (boxes[:, 2:] - boxes[:, :2]).prod(axis=1)
    return np.asarray(shared / (areas - shared + 1e-9))


def _labels(
    spans: list[Scripted], is_them: np.ndarray, first: int
) -> Iterator[tuple[bool, Interval]]:
    """The part of each span in which the actor is that person, and whether that is enough of it."""
    for label, start, end in spans:
        offset = max(start - first, 0)
        seen = np.flatnonzero(is_them[offset : max(end - first, 0)]) + offset
        if len(seen):
            lasting = label in ("walk", "lying", "on_floor", "in_bed")
            is_clear = len(seen) >= (4 if lasting else max(3, 0.5 * (end - start)))
            # Someone may fall into view, and be seen only as they land.
            is_clear |= label == "fall" and len(seen) >= 4 and seen[-1] >= end - first - 2
            is_clear &= len(seen) > 0.6 * (seen[-1] + 1 - seen[0])
            yield bool(is_clear), Interval(int(seen[0]) * TICK, int(seen[-1] + 1) * TICK, label)
