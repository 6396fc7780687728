"""Examples in, model out: choose the settings on inner folds, then fit to everything."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from importlib.metadata import version
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from stream_svp.for_trainer.measuring import Features
from stream_svp.for_trainer.model_parts import Encoder, Track
from stream_svp.model import LabelRecord, Model, Training
from svp_trainer.data.examples import Example, distinct_intervals
from svp_trainer.evaluation.metrics import Outcome, summarise
from svp_trainer.progress import Progress, Stage, ignore_progress
from svp_trainer.training.calibration import calibrated
from svp_trainer.training.encoders import Encoding
from svp_trainer.training.fitting.track import Choices, fit_track
from svp_trainer.training.grammar.shuffling import shuffled_copies
from svp_trainer.training.planning import plan_tracks, step_order_turns
from svp_trainer.training.recipe import Recipe
from svp_trainer.training.selection import select
from svp_trainer.training.trials import SearchSettings, Trials, make_splits
from svp_trainer.training.usual_input import (
    briefest_visit,
    fit_profiles,
    fit_signal_limits,
    with_profiles,
)


class Trained(NamedTuple):
    model: Model
    held_out: list[list[Outcome]]
    """For each track, how its chosen settings did on the inner folds."""


def train(
    examples: Sequence[Example],
    features: Features,
    recipe: Recipe,
    progress: Progress = ignore_progress,
) -> Trained:
    """The same examples and recipe give the same model, byte for byte."""
    # One thread, because sums split among threads round differently from run to run.
    with threadpool_limits(1):
        return _Trainer(examples, features, recipe, progress).run()


class _Trainer:
    def __init__(
        self, examples: Sequence[Example], features: Features, recipe: Recipe, progress: Progress
    ) -> None:
        self._examples = examples
        self._features = features
        self._recipe = recipe
        self._plans = plan_tracks(examples, recipe.planning, recipe.stated)
        self._counts = Counter(interval.label for interval in distinct_intervals(examples))
        self._seconds = round(sum(example.end - example.start for example in examples), 3)
        self._stage = Stage(progress, "Training", len(recipe.encodings) + 1 + 2 * len(self._plans))

    def run(self) -> Trained:
        recipe = self._recipe
        encoding, trials = self._choose_encoding()
        encoder, examples = self._fit_encoder(encoding, self._examples)
        self._stage.advance()
        profiles = fit_profiles(examples, self._features) if recipe.profiles else {}
        tracks, held_out = [], []
        records: dict[str, LabelRecord] = {}
        for plan in self._plans:
            choices = select(plan, recipe.options, trials)
            self._stage.advance()
            outcomes = trials(choices)
            track = fit_track(encoder, examples, choices, recipe.fitting, recipe.seed)
            tracks.append(with_profiles(calibrated(track, outcomes), profiles))
            held_out.append(outcomes)
            records |= label_records(self._counts, choices, outcomes)
            self._stage.advance()

        facts = Training(
            version=version("stream-svp"),
            preset=recipe.preset,
            seed=recipe.seed,
            videos=len({example.video for example in examples}),
            seconds=self._seconds,
            mirrored=False,
            labels=records,
        )
        model = Model(
            features=self._features,
            encoder=encoder,
            tracks=tuple(tracks),
            beam=recipe.beam,
            max_lag=recipe.max_lag,
            usual_lag=recipe.usual_lag,
            training=facts,
            signal_limits=fit_signal_limits(self._examples, self._features),
            briefest_visit=briefest_visit(self._examples, self._features),
        )
        return Trained(model, held_out)

    def _choose_encoding(self) -> tuple[Encoding, Trials]:
        """Judged with the first value of every other setting.

        If the last and lightest makes no mistake, it is taken: stronger noise would only make the
        networks lean on faint cues too. But a cycle can be found although its steps are confused,
        so with named steps it is the first that may be taken at once.
        """
        recipe, options = self._recipe, self._recipe.options
        tick_seconds = self._features.tick_seconds
        search = SearchSettings(tick_seconds, recipe.beam, recipe.max_lag, recipe.usual_lag)
        has_steps = any(action.steps for example in self._examples for action in example.intervals)
        turn = 1 if has_steps else -1
        candidates = []
        outcomes: list[list[Outcome]] = []
        for encoding in recipe.encodings[::turn]:
            if not (outcomes and summarise(outcomes[0])["f1"] == 1):
                fit_encoder = partial(self._fit_encoder, encoding.for_trials())
                splits = make_splits(self._examples, fit_encoder, refit=encoding.reads_labels)
                trials = Trials(splits, self._fit_for_trial, search)
                candidates.append((encoding, trials))
                outcomes.append(
                    [outcome for plan in self._plans for outcome in trials(options.first(plan))]
                )
            self._stage.advance()
        return candidates[::turn][options.criterion.winner(outcomes[::turn])]

    def _fit_encoder(
        self, encoding: Encoding, examples: Sequence[Example]
    ) -> tuple[Encoder, list[Example]]:
        self._stage.report()
        seed = self._recipe.seed
        if self._recipe.shuffle_steps:
            copies = [replace(copy, is_copy=True) for copy in shuffled_copies(examples, seed)]
            examples = [*examples, *copies]
        tasks = [orders for plan in self._plans for orders in step_order_turns(plan)]
        return encoding.fit(examples, tasks, self._features, seed, self._stage.report)

    def _fit_for_trial(
        self, encoder: Encoder, examples: Sequence[Example], choices: Choices
    ) -> Track:
        self._stage.report()
        fitting = replace(self._recipe.fitting, rounds=self._recipe.options.rounds)
        return fit_track(encoder, examples, choices, fitting, self._recipe.seed)


def label_records(
    counts: Mapping[str, int], choices: Choices, outcomes: Sequence[Outcome]
) -> dict[str, LabelRecord]:
    by_label = summarise(outcomes)["labels"]
    records = {}
    for label in choices.step_orders:
        scores = by_label.get(label, {})
        records[label] = LabelRecord(
            examples=counts[label],
            ambiguity=choices.ambiguity,
            penalty=choices.penalty,
            found=scores.get("found", 0),
            missed=scores.get("missed", 0),
            false_alarms=scores.get("false_alarms", 0),
            noticed=scores.get("noticed", 0),
            false_alerts=scores.get("false_alerts", 0),
        )
    return records
