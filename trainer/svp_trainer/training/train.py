"""Footage in, model out: choose the settings on inner folds, then fit to everything."""

from collections import Counter
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from statistics import median
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from stream_svp.features import Features
from stream_svp.features.scene import SceneFeatures
from stream_svp.features.scene.mirror import mirrored
from stream_svp.features.view import View
from stream_svp.model import LabelRecord, Model, Training
from svp_trainer.annotations import Interval
from svp_trainer.annotations.overlaps import assign_tracks
from svp_trainer.annotations.records import check_label_count
from svp_trainer.data.examples import EncodedSet, Example, examples_of, inner_folds
from svp_trainer.data.footage import Footage
from svp_trainer.encoders.learned import fit_encoder
from svp_trainer.evaluation.metrics import Outcome, summarise
from svp_trainer.fitting.profiles import fit_profiles, with_profiles
from svp_trainer.fitting.signal_limits import fit_signal_limits
from svp_trainer.fitting.track import Choices, fit_track
from svp_trainer.grammar.step_order import Course, named_courses
from svp_trainer.progress import progress
from svp_trainer.training.calibration import calibrated
from svp_trainer.training.recipe import Recipe
from svp_trainer.training.selection import Selection, Split, winner

INNER_FOLDS = 3

# Mirror images help only a small training set, and they are held in memory.
_MIRROR_EXAMPLES, _MIRROR_SECONDS = 16, 2 * 3600


class Trained(NamedTuple):
    model: Model
    held_out: list[list[Outcome]]
    """For each track, how its chosen settings did on the inner folds."""


def train(footage: Sequence[Footage], features: Features, recipe: Recipe) -> Trained:
    """The same footage and recipe give the same model, byte for byte."""
    options = course_options(footage, features, recipe)
    examples, seconds = examples_of(footage), round(sum(each.seconds for each in footage), 3)
    counts = Counter(interval.label for each in footage for interval in each.clip.intervals)
    small = median(counts.values()) <= _MIRROR_EXAMPLES and seconds <= _MIRROR_SECONDS
    can_mirror = small and isinstance(features, SceneFeatures)
    encodings = [
        Encoding(options, features, recipe, mirror)
        for mirror in (recipe.mirror_options if can_mirror else [False])
    ]
    tracks, held_out = [], []
    records: dict[str, LabelRecord] = {}

    # One thread, because sums split among threads round differently from run to run.
    with threadpool_limits(1), progress("Training", len(encodings) + 2 * len(options)) as advance:
        candidates = []
        for encoding in encodings:
            splits = encoding.splits(examples)
            candidates.append(
                [Selection(splits, c, recipe, features.tick_seconds) for c in options]
            )
            advance()
        best = winner([[o for each in own for o in each.outcomes()] for own in candidates], recipe)
        whole = encodings[best].fit(examples)
        profiles = fit_profiles(whole.examples, features) if recipe.learned_encoder else {}
        for selection in candidates[best]:
            selection.run()
            advance()
            held_out.append(selection.outcomes())
            track = calibrated(fit_track(whole, selection.choices, recipe), held_out[-1])
            tracks.append(with_profiles(track, profiles))
            records |= _records(counts, selection.choices, held_out[-1])
            advance()

    facts = Training(
        *(version("stream-svp"), recipe.preset, recipe.seed, len(footage), seconds),
        mirrored=encodings[best].mirror,
        labels=records,
    )
    views = {each.view for each in footage}
    view = views.pop() if len(views) == 1 else View()
    model = Model(
        features,
        whole.encoder,
        tuple(tracks),
        recipe.beam,
        recipe.max_lag,
        facts,
        view,
        fit_signal_limits(examples, features),
    )
    return Trained(model, held_out)


class Encoding(NamedTuple):
    """One way to fit the encoder."""

    tracks: Sequence[Mapping[str, Sequence[Course]]]
    features: Features
    recipe: Recipe
    mirror: bool

    def fit(self, examples: Sequence[Example]) -> EncodedSet:
        if self.mirror:
            examples = [*examples, *(Example(mirrored(steps), clip) for steps, clip in examples)]
        first = [{label: own[0] for label, own in track.items()} for track in self.tracks]
        return fit_encoder(examples, first, self.features, self.recipe)

    def splits(self, examples: Sequence[Example]) -> list[Split]:
        """An encoder that learns from labels is fitted anew for each inner fold."""
        folds = inner_folds(examples, INNER_FOLDS)
        shared = None if self.recipe.learned_encoder else self.fit(examples).encoder
        splits = []
        for held_out in folds if len(folds) > 1 else []:
            rest = [each for fold in folds if fold is not held_out for each in fold]
            training = EncodedSet.of(shared, rest) if shared else self.fit(rest)
            splits.append(Split(training, EncodedSet.of(training.encoder, held_out)))
        return splits


def course_options(
    footage: Sequence[Footage], features: Features, recipe: Recipe
) -> list[dict[str, list[Course]]]:
    """For each track and label, the courses to try."""
    intervals = [interval for each in footage for interval in each.clip.intervals]
    labels = sorted({interval.label for interval in intervals})
    check_label_count(len(labels))
    named = named_courses(intervals, recipe.courses)

    def options(label: str) -> list[Course]:
        if label in named:
            return [named[label]]
        own = [each for each in intervals if each.label == label]
        return list(map(Course.numbered, _step_counts(own, features.tick_seconds, recipe)))

    tracks = assign_tracks([each.clip for each in footage])
    if recipe.track_per_label:
        tracks = [(label,) for label in labels]
    return [{label: options(label) for label in track} for track in tracks]


def _step_counts(own: Sequence[Interval], tick_seconds: float, recipe: Recipe) -> list[int]:
    if recipe.fixed_limits:
        return list(recipe.step_options)
    low, middle, high = np.quantile([each.duration for each in own], [0.1, 0.5, 0.9])
    counts = [
        count for count in recipe.step_options if count == 1 or count * 1.5 * tick_seconds <= middle
    ]
    # An action whose length varies widely, like walking, has no set course: try one step first.
    return sorted(counts, key=lambda count: count if high > 4 * low else -count)


def _records(
    examples: Mapping[str, int], choices: Choices, outcomes: Sequence[Outcome]
) -> dict[str, LabelRecord]:
    scores = summarise(outcomes)["labels"]
    return {
        label: LabelRecord(
            examples[label],
            choices.ambiguity,
            choices.penalty,
            *(scores.get(label, {}).get(count, 0) for count in ("found", "missed", "false_alarms")),
        )
        for label in choices.courses
    }
