"""From what a user asks for to the features and the recipe."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Literal, NamedTuple

from stream_svp.errors import InputError
from stream_svp.for_trainer.measuring import Features, PeopleFeatures
from svp_trainer.annotations.times import parse_number
from svp_trainer.data.dataset import Dataset
from svp_trainer.people.actions import actors_recipe
from svp_trainer.training.default import default_preset
from svp_trainer.training.grammar.file import read_grammar
from svp_trainer.training.grammar.step_order import check_step_orders
from svp_trainer.training.paper.preset import paper_preset
from svp_trainer.training.recipe import Recipe
from svp_trainer.training.selection import EIGHTHS

PresetName = Literal["default", "paper"]

_PRESETS: dict[PresetName, Callable[[Dataset, str | None], tuple[Features, Recipe]]] = {
    "default": default_preset,
    "paper": paper_preset,
}


class Request(NamedTuple):
    preset: PresetName = "default"
    seed: int = 0
    ambiguity: str = "1"
    grammar: Path | None = None
    appearance: str | None = None
    actors: Literal["people"] | None = None
    start_from: Literal["people"] | None = None


def resolve(request: Request, dataset: Dataset) -> tuple[Features, Recipe]:
    intervals = [interval for clip in dataset.clips for interval in clip.intervals]
    stated = read_grammar(request.grammar, intervals) if request.grammar else {}
    check_step_orders(intervals, stated)
    ambiguities = _ambiguities(request.ambiguity)

    features: Features
    if request.actors:
        check_for_people(request, dataset)
        features, recipe = PeopleFeatures(), actors_recipe()
    else:
        features, recipe = _PRESETS[request.preset](dataset, request.appearance)
    options = replace(recipe.options, ambiguities=ambiguities)
    return features, replace(recipe, seed=request.seed, stated=stated, options=options)


def check_for_people(request: Request, dataset: Dataset) -> None:
    option = "--from" if request.start_from else "--actors"
    if dataset.has_arrays():
        raise InputError(f"{option} people is for videos, not arrays or pose files")
    unused: dict[str, object] = {
        "--preset paper": request.preset == "paper",
        "--appearance": request.appearance,
    }
    if request.start_from:
        unused |= {"--grammar": request.grammar, "--ambiguity": request.ambiguity != "1"}
    if names := [name for name, is_given in unused.items() if is_given]:
        raise InputError(f"{names[0]} cannot go with {option} people; leave one of them out")


def _ambiguities(text: str) -> tuple[float, ...]:
    if text.lower() == "best":
        return EIGHTHS
    level = parse_number(text)
    if level is None or not 0 <= level <= 1:
        raise InputError(f"--ambiguity must be a number from 0 to 1, or best, not {text!r}")
    return (level,)
