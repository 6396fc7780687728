"""The default preset: its features, and its recipe."""

from dataclasses import replace

from stream_svp.errors import InputError
from stream_svp.for_trainer.measuring import Features, PoseFeatures, SceneFeatures, VectorFeatures
from stream_svp.model import LONGEST_LAG
from svp_trainer.data.arrays import array_features
from svp_trainer.data.dataset import Dataset
from svp_trainer.data.pretrained import find_encoder
from svp_trainer.training.encoders.temporal import TemporalEncoding
from svp_trainer.training.fitting.method import DefaultMethod
from svp_trainer.training.fitting.track import Fitting
from svp_trainer.training.planning import SharedTracks
from svp_trainer.training.recipe import Recipe
from svp_trainer.training.selection import Criterion, Options

_SHORTEST_TICK = 0.1  # seconds; faster vectors are pooled
_BALANCE = 0.15
_HELD_BACK = 0.2  # seconds for which the check for a dead input delays an array's ticks
_VECTOR_LOOK_AHEAD = 2.0  # seconds
_LENT_TO_LOOK_AHEAD = 0.7  # seconds of lag, so that the usual wait is no longer than a video's


def default_preset(dataset: Dataset, appearance: str | None) -> tuple[Features, Recipe]:
    if vectors := array_features(dataset, _SHORTEST_TICK):
        if appearance:
            raise InputError("--appearance is for videos, with the default preset")
        return vectors, _array_recipe(vectors)
    image_encoder = find_encoder(appearance) if appearance else None
    # Named steps differ in fine motion, which needs words. Whole actions are better without.
    has_steps = any(action.steps for clip in dataset.clips for action in clip.intervals)
    scene = SceneFeatures(appearance=image_encoder, words=has_steps)
    width = image_encoder.width if image_encoder else 0
    encoding = TemporalEncoding(appearance_width=width)
    return scene, default_recipe(scene.tick_seconds, encoding)


def _array_recipe(features: VectorFeatures | PoseFeatures) -> Recipe:
    """Only disputes need a long lag, so most of the wait can be spent on the encoder.

    Tracked animals gain nothing by a longer lag, and lose by a longer look-ahead.
    """
    are_poses = isinstance(features, PoseFeatures)
    encoding = None if are_poses else TemporalEncoding(look_ahead=_VECTOR_LOOK_AHEAD)
    recipe = default_recipe(features.tick_seconds, encoding)
    lag = recipe.max_lag - _HELD_BACK
    if are_poses:
        return replace(recipe, max_lag=lag)
    return replace(recipe, usual_lag=lag - _LENT_TO_LOOK_AHEAD, max_lag=min(2 * lag, LONGEST_LAG))


def default_recipe(tick_seconds: float, encoding: TemporalEncoding | None = None) -> Recipe:
    """It suits any features."""

    def ticks(seconds: float) -> int:
        return max(1, round(seconds / tick_seconds))

    method = DefaultMethod(
        before=ticks(4.0),
        after=ticks(0.48),
        longest_step=max(ticks(6.4), 8),
        longest_background=ticks(2.0),
        # A window that holds a brief action and some stillness passes for background. Only a high
        # sensitivity would then find that action, and it would stretch every action at both ends.
        background_share=0.5,
    )
    encoding = encoding or TemporalEncoding()
    # Clean readings of a practised cycle can be fitted more closely than tracked animals can.
    bolder = replace(encoding, strengths=(0.6,) * 4, learning_rate=8e-3, weight_decay=0.4)
    return Recipe(
        preset="default",
        planning=SharedTracks(tick_seconds),
        encodings=(encoding, bolder),
        fitting=Fitting(method, _BALANCE),
        options=Options(
            penalties=(0.05, 0.015, 0.15),
            sensitivities=(0.5, 0.0, 1.0, 1.5, 2.0, -0.5, -1.0, -1.5),
            grammar_weights=(1.0, 1.5, 0.6, 0.35, 0.2, 0.1, 0.05),
            windows=(2.0, 0.7),
            label_steps=(0.0, 0.5, -0.5),
            criterion=Criterion(f1_weight=0.5, caution=1.0, miscount_weight=0.6),
            rounds=1,
        ),
        beam=15.0,
        # With the look-ahead of the encoder and of the LDL model, the wait is under 4.5 s.
        max_lag=min(max(2.4, 12 * tick_seconds), LONGEST_LAG),
        profiles=True,
        shuffle_steps=True,
    )
