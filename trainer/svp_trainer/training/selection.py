"""Choose a track's settings by cross-validation within the training set."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from stream_svp.parsing.alerts import Alert, Confirmation
from stream_svp.parsing.track import Track
from stream_svp.parsing.track_parser import TrackParser
from svp_trainer.data.examples import EncodedSet, Example
from svp_trainer.evaluation.metrics import USUAL_IOU, Detection, Outcome, summarise
from svp_trainer.evaluation.noticing import RaisedAlert
from svp_trainer.fitting.track import Choices, fit_track
from svp_trainer.grammar.step_order import Course
from svp_trainer.training.recipe import Recipe


class Split(NamedTuple):
    training: EncodedSet
    held_out: EncodedSet


def winner(trials: Sequence[Sequence[Outcome]], recipe: Recipe) -> int:
    """The first, unless another is better by more than so few examples could be by luck."""
    summaries = list(map(summarise, trials))
    share = recipe.f1_weight
    merits = [
        (1 - share) * own["map"][str(USUAL_IOU)] + share * own["f1"] * own["mean_iou"]
        for own in summaries
    ]
    first = summaries[0]
    variance = first["f1"] * (1 - first["f1"]) / max(first["found"] + first["missed"], 1)
    merits[0] += recipe.caution * variance**0.5
    return int(np.argmax(merits))


class Selection:
    """Tries one setting at a time, keeping the best before it goes on to the next."""

    def __init__(
        self,
        splits: Sequence[Split],
        courses: Mapping[str, Sequence[Course]],
        recipe: Recipe,
        tick_seconds: float,
    ) -> None:
        """`courses` has each label's options."""
        self._splits = splits
        self._courses = courses
        self._recipe = replace(recipe, rounds=recipe.trial_rounds)
        self._tick_seconds = tick_seconds
        self._fitted: dict[str, list[Track]] = {}
        self._judged: dict[str, list[Outcome]] = {}
        self.choices = Choices.first(courses, recipe)

    def outcomes(self, **changes: Any) -> list[Outcome]:
        """On the held-out folds, under the choices so far with these changes."""
        choices = replace(self.choices, **changes)
        unbiased = replace(choices, sensitivity={})
        if repr(unbiased) not in self._fitted:
            tracks = [fit_track(each.training, unbiased, self._recipe) for each in self._splits]
            self._fitted[repr(unbiased)] = tracks
        if repr(choices) not in self._judged:
            self._judged[repr(choices)] = [
                self._judge(track.more_sensitive(choices.sensitivity), example, vectors)
                for track, (_, own) in zip(self._fitted[repr(unbiased)], self._splits, strict=True)
                for example, vectors in zip(own.examples, own.vectors, strict=True)
            ]
        return self._judged[repr(choices)]

    def run(self) -> None:
        recipe = self._recipe
        self._choose_by_label("courses", self._courses)
        self._choose("ambiguity", recipe.ambiguity_options)
        self._choose("penalty", recipe.penalty_options)
        self._choose_by_label(
            "sensitivity", dict.fromkeys(self._courses, recipe.sensitivity_options)
        )

    def _choose(self, setting: str, options: Sequence[Any]) -> None:
        best = winner([self.outcomes(**{setting: each}) for each in options], self._recipe)
        self.choices = replace(self.choices, **{setting: options[best]})

    def _choose_by_label(self, setting: str, options: Mapping[str, Sequence[Any]]) -> None:
        """All labels try their n-th option together, so the cost does not grow with the labels."""
        trials = []
        for turn in range(max(map(len, options.values()))):
            trying = {label: own[turn if turn < len(own) else 0] for label, own in options.items()}
            trials.append(self.outcomes(**{setting: trying}))
        best: Any = {}
        for label, own in options.items():
            its_trials = [[each.only(label) for each in trial] for trial in trials[: len(own)]]
            best[label] = own[winner(its_trials, self._recipe)]
        self.choices = replace(self.choices, **{setting: best})

    def _judge(self, track: Track, example: Example, vectors: Any) -> Outcome:
        parser = TrackParser(track, self._tick_seconds, self._recipe.beam, self._recipe.max_lag)
        starts, ends, seen_at = example.steps.times.T.tolist()
        timed = [
            (seen_at[tick], finding) for tick, finding in parser.push(vectors, example.steps.values)
        ]
        timed += [(seen_at[-1], finding) for finding in parser.finish()]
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
            [each for each in example.clip.intervals if each.label in track.tunings],
            detected,
            ends[-1] - starts[0],
            example.clip.ambiguous,
            alerts,
            starts[0],
        )
