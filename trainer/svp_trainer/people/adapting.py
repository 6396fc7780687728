"""`train --from people`: the simulator's examples and a user's, learned together."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from stream_svp.events import Action
from stream_svp.for_trainer.running import Parser
from stream_svp.model import READY_MADE, Model
from svp_trainer.annotations import Interval
from svp_trainer.annotations.records import name_key
from svp_trainer.data.examples import Example
from svp_trainer.people.ready_made import LABELS

_USERS_SHARE = 0.08  # of all the footage, which the user's is repeated to make up
_MOST_REPEATS = 30


def spelled_as_ours(examples: Sequence[Example]) -> list[Example]:
    ours = {name_key(label): label for label in LABELS}
    return [
        replace(
            example,
            intervals=tuple(
                replace(interval, label=ours.get(name_key(interval.label), interval.label))
                for interval in example.intervals
            ),
        )
        for example in examples
    ]


def completed(examples: Sequence[Example], labelled: Collection[str]) -> list[Example]:
    """Add the ready-made model's own actions, for each of its labels that the user did not use.

    Someone who marks only falls has not said that nobody walks. Falls are never added: a clip with
    none labelled is a false alarm to learn from. A user's step names give way to the model's.
    """
    model = Model.load(READY_MADE)
    guessed = set(LABELS) - {"fall", *labelled}
    tracks = {label: track for track in model.tracks for label in track.grammar.labels}
    result = []
    for example in examples:
        parser = Parser(model)
        given = [
            replace(interval, steps=())
            for interval in example.intervals
            if interval.label in LABELS
        ]
        found = [
            Interval(event.start, event.end, event.label)
            for event in parser.observe(example.observations) + parser.finish()
            if isinstance(event, Action) and event.label in guessed
        ]
        added = [
            guess
            for guess in found
            if not any(
                guess.overlap(true) and tracks[true.label] is tracks[guess.label] for true in given
            )
        ]
        intervals = sorted([*given, *added], key=lambda interval: interval.start)
        result.append(replace(example, intervals=tuple(intervals)))
    return result


def weighted(examples: Sequence[Example], simulated: Sequence[Example]) -> list[Example]:
    """Repeated, or a few minutes would be lost among hours."""
    ticks, others = (
        sum(len(example.observations) for example in part) for part in (examples, simulated)
    )
    return list(examples) * min(max(round(_USERS_SHARE * others / ticks), 1), _MOST_REPEATS)
