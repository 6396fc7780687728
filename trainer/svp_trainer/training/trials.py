"""Try choices on the inner folds: fit a track without each fold, and parse that fold with it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from stream_svp.for_trainer.model_parts import Alert, Confirmation, Encoder, Track, TrackParser
from svp_trainer.data.examples import Example, encoded
from svp_trainer.data.folds import inner_folds
from svp_trainer.evaluation.metrics import Detection, Outcome
from svp_trainer.evaluation.noticing import RaisedAlert
from svp_trainer.training.fitting.track import Choices, adjusted

INNER_FOLDS = 3

FitEncoder = Callable[[Sequence[Example]], tuple[Encoder, list[Example]]]
FitTrack = Callable[[Encoder, Sequence[Example], Choices], Track]


class SearchSettings(NamedTuple):
    """The model's settings for its parser. Times are in seconds."""

    tick_seconds: float
    beam: float
    max_lag: float
    usual_lag: float = math.inf


class Split(NamedTuple):
    """One inner fold and the rest, both encoded."""

    encoder: Encoder
    training: list[Example]
    held_out: list[Example]


def make_splits(examples: Sequence[Example], fit: FitEncoder, refit: bool) -> list[Split]:
    """With `refit`, each split gets an encoder that has not seen its held-out examples."""
    folds = inner_folds(examples, INNER_FOLDS)
    shared = None if refit else fit(examples)[0]
    splits = []
    for held_out in folds if len(folds) > 1 else []:
        rest = [example for fold in folds if fold is not held_out for example in fold]
        encoder, training = (shared, encoded(rest, shared)) if shared else fit(rest)
        splits.append(Split(encoder, training, encoded(held_out, encoder)))
    return splits


class Trials:
    """Gives the held-out outcomes of any choices. It never makes the same fit twice."""

    def __init__(self, splits: Sequence[Split], fit: FitTrack, search: SearchSettings) -> None:
        self._splits = splits
        self._fit = fit
        self._search = search
        self._tracks: dict[str, list[Track]] = {}
        self._outcomes: dict[str, list[Outcome]] = {}

    def __call__(self, choices: Choices) -> list[Outcome]:
        key = repr(choices)
        if key not in self._outcomes:
            tracks = [adjusted(track, choices) for track in self._fitted(choices)]
            self._outcomes[key] = [
                judge(track, self._search, example, split.encoder.look_ahead)
                for track, split in zip(tracks, self._splits, strict=True)
                for example in split.held_out
            ]
        return self._outcomes[key]

    def _fitted(self, choices: Choices) -> list[Track]:
        unbiased = replace(choices, sensitivity={}, grammar_weight=1.0)
        key = repr(unbiased)
        if key not in self._tracks:
            self._tracks[key] = [
                self._fit(split.encoder, split.training, unbiased) for split in self._splits
            ]
        return self._tracks[key]


def judge(track: Track, search: SearchSettings, example: Example, look_ahead: int) -> Outcome:
    """`look_ahead` is that of the encoder which made the example's rows."""
    parser = TrackParser(track, *search, row_delay=look_ahead)
    in_time = max(len(example.rows) - look_ahead, 0)
    starts, ends, seen_at = example.observations.times.T.tolist()
    findings = parser.push(example.rows[:in_time], example.observations.values)
    timed = [(seen_at[tick], finding) for tick, finding in findings]
    timed += [(seen_at[-1], finding) for finding in parser.finish(late_rows=example.rows[in_time:])]
    confirmations = [finding for _, finding in timed if isinstance(finding, Confirmation)]
    confirmed = {id(confirmation.alert) for confirmation in confirmations}
    alerts = [
        RaisedAlert(
            alert.label,
            starts[alert.start],
            raised_at,
            confidence=track.alert_confidence(alert),
            confirmed=id(alert) in confirmed,
            evidence=alert.evidence,
        )
        for raised_at, alert in timed
        if isinstance(alert, Alert)
    ]
    detected = [
        Detection(
            starts[action.start],
            ends[action.end - 1],
            action.label,
            track.confidence(action),
            evidence=action.evidence,
        )
        for _, action in confirmations
    ]
    return Outcome(
        truth=[interval for interval in example.intervals if interval.label in track.tunings],
        detected=detected,
        seconds=example.end - example.start,
        ambiguous=example.ambiguous,
        alerts=alerts,
        start=example.start,
    )
