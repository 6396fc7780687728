"""From a preset's name and a labels file to all that training needs."""

import math
import statistics
from collections.abc import Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from stream_svp.errors import InputError
from stream_svp.features import Features
from stream_svp.features.scene import SceneFeatures
from stream_svp.features.vectors import VectorFeatures
from stream_svp.paper.stip import StipFeatures
from stream_svp.video import Source, read_frames
from stream_svp.video.arrays import ArrayFile
from svp_trainer.annotations.times import parse_number
from svp_trainer.data.dataset import Dataset
from svp_trainer.data.footage import Footage, load_footage
from svp_trainer.data.pretrained import find_encoder
from svp_trainer.grammar.file import read_grammar
from svp_trainer.grammar.step_order import check_courses
from svp_trainer.training.recipe import EIGHTHS, Preset, Recipe, default_recipe, paper_recipe

_SHORTEST_STEP = 0.1  # seconds; faster vectors are pooled
_RATE_SAMPLE = 25  # videos, and frames of each


class Request(NamedTuple):
    preset: Preset = "default"
    seed: int = 0
    ambiguity: str = "1"
    grammar: Path | None = None
    appearance: str | None = None


class Job(NamedTuple):
    footage: list[Footage]
    features: Features
    recipe: Recipe


def prepare(dataset: Dataset, request: Request | None = None) -> Job:
    """Everything that can be checked is, before the videos are measured."""
    request = request or Request()
    intervals = [interval for video in dataset.videos for interval in video.clip.intervals]
    stated = read_grammar(request.grammar, intervals) if request.grammar else {}
    check_courses(intervals, stated)
    ambiguities = _ambiguities(request.ambiguity)

    features = _features(request, dataset)
    recipe = paper_recipe() if request.preset == "paper" else default_recipe(features.tick_seconds)
    recipe = replace(recipe, seed=request.seed, courses=stated, ambiguity_options=ambiguities)
    return Job(load_footage(dataset, features), features, recipe)


def _ambiguities(text: str) -> tuple[float, ...]:
    if text.lower() == "best":
        return EIGHTHS
    level = parse_number(text)
    if level is None or not 0 <= level <= 1:
        raise InputError(f"--ambiguity must be a number from 0 to 1, or best, not {text!r}")
    return (level,)


def _features(request: Request, dataset: Dataset) -> Features:
    paths = [video.path for video in dataset.videos]
    arrays = [path for path in paths if Source(str(path)).is_array]
    if request.appearance and (arrays or request.preset == "paper"):
        raise InputError("--appearance is for videos, with the default preset")
    if not arrays and request.preset == "paper":
        return StipFeatures(_frame_rate(paths, dataset.rate))
    if not arrays:
        looks = find_encoder(request.appearance) if request.appearance else None
        return SceneFeatures(appearance=looks)
    if len(arrays) < len(paths):
        raise InputError(f"the labels mix videos with arrays such as {arrays[0].name}")
    array = ArrayFile(arrays[0], dataset.rate)
    pooled = 1 if request.preset == "paper" else math.ceil(_SHORTEST_STEP * array.rate - 1e-9)
    return VectorFeatures(array.rate, len(next(iter(array)).vector), pooled)


def _frame_rate(paths: Sequence[Path], raw_rate: float | None) -> float:
    """The paper counts in frames, so its model runs at the training videos' own rate."""
    rates = []
    for path in paths[:: math.ceil(len(paths) / _RATE_SAMPLE)]:
        times = [frame.time for frame in islice(read_frames(path, raw_rate), _RATE_SAMPLE)]
        rates += [(len(times) - 1) / times[-1]] if times[-1] else []
    return round(statistics.median_low(rates or [25.0]), 2)
