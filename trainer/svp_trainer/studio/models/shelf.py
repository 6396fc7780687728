"""The models in the project, and what is known of how well each does."""

import hashlib
from contextlib import suppress
from dataclasses import asdict
from typing import Any

from stream_svp.errors import InputError
from stream_svp.model import PEOPLE
from svp_trainer.studio.cameras.watching import load_model
from svp_trainer.studio.models.choices import TrainingChoices, TrainingMenu
from svp_trainer.studio.models.tasks import Tasks
from svp_trainer.studio.project import Project


def lanes_note(model_id: str, clip: str, region: str) -> str:
    return f"lanes/{model_id}/{hashlib.sha256(repr((clip, region)).encode()).hexdigest()[:24]}"


def check_model_name(project: Project, model: str) -> None:
    if model != PEOPLE and project.inside(model).suffix != ".svp":
        raise InputError(f"{model} is not a model")


class Shelf:
    def __init__(self, project: Project, tasks: Tasks, choices: TrainingMenu) -> None:
        self._choices = choices
        self._project = project
        self._tasks = tasks
        self._facts: dict[tuple[str, float], tuple[str, tuple[str, ...], int]] = {}

    def train(self, choices: TrainingChoices) -> None:
        self._choices.settle(choices)
        self._tasks.start("propose" if choices.purpose == "propose" else "train", asdict(choices))

    def models(self) -> list[dict[str, Any]]:
        """Newest first."""
        paths = [path for path in self._project.files() if path.suffix == ".svp"]
        dated = [(path.stat().st_mtime, self._project.name_of(path)) for path in paths]
        models = []
        for made, name in sorted(dated, reverse=True):
            with suppress(InputError):  # one that is damaged cannot be chosen
                if (name, made) not in self._facts:
                    model = load_model(self._project, name)
                    self._facts[name, made] = model.id, model.labels, model.training.videos
                identity, labels, clips = self._facts[name, made]
                record = self._project.note(f"models/{identity}", {})
                models.append(
                    {"name": name, "made": made, "labels": labels, "clips": clips}
                    | {"tested": record.get("tested"), "verdicts": record.get("verdicts", [])}
                )
        return models

    def mistakes(self, model: str) -> Any:
        return self._project.note(f"models/{self._id(model)}-mistakes", [])

    def lanes(self, model: str, clip: str, region: str) -> Any:
        """What a model that had not seen this clip made of it."""
        return self._project.note(lanes_note(self._id(model), clip, region), [])

    def _id(self, model: str) -> str:
        check_model_name(self._project, model)
        return load_model(self._project, model).id
