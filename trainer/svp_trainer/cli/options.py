"""Options that several of the trainer's commands share, in groups."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import dataclass, is_dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from stream_svp.cli.options import CameraName, ConfigOption, Rate
from stream_svp.errors import InputError

if TYPE_CHECKING:
    from stream_svp.for_trainer.configuring import Views
    from svp_trainer.annotations import Reading
    from svp_trainer.data.dataset import Dataset
    from svp_trainer.jobs.presets import Request

Labels = Annotated[
    list[Path], typer.Argument(metavar="LABELS...", help="Annotation files, or folders of them.")
]
Seed = Annotated[int, typer.Option(min=0, max=2**32, help="The same seed gives the same model.")]
Doze = Annotated[
    bool, typer.Option(help="As in `parse`: decode only the keyframes while the scene is empty.")
]
ReportFile = Annotated[
    Path | None, typer.Option(metavar="FILE.html", help="Write a page of timelines and mistakes.")
]


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """Spread each dataclass parameter into its fields, since Typer has no groups of options."""
    declared = inspect.signature(command).parameters
    groups: dict[str, Any] = {
        name: parameter.annotation
        for name, parameter in declared.items()
        if is_dataclass(parameter.annotation)
    }
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}

    @functools.wraps(command)
    def spread(**values: Any) -> None:
        for name, group in groups.items():
            values[name] = group(**{field: values.pop(field) for field in members[name]})
        command(**values)

    parameters = [
        parameter
        for name in declared
        for parameter in members.get(name, {name: declared[name]}).values()
    ]
    named = [parameter.replace(kind=parameter.KEYWORD_ONLY) for parameter in parameters]
    spread.__signature__ = inspect.Signature(named)  # type: ignore[attr-defined]
    spread.__annotations__ = {parameter.name: parameter.annotation for parameter in named}
    return spread


@dataclass(frozen=True)
class LabelOptions:
    videos: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Where to look for the videos.", exists=True, file_okay=False
        ),
    ] = None
    column: Annotated[
        list[str] | None,
        typer.Option(metavar="OURS=YOURS", help="Name a column, such as label=Ethogram."),
    ] = None
    label_fps: Annotated[
        float | None,
        typer.Option(metavar="FPS", help="The rate of times that are frames.", min=0.01, max=1000),
    ] = None
    tier: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="An ELAN tier or a VIA attribute to read."),
    ] = None
    background: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="With one label a frame: a name that means no action."),
    ] = None

    def reading(self, keep_going: bool = False) -> "Reading":
        from svp_trainer.annotations import Reading

        columns: dict[str, str] = {}
        for choice in self.column or []:
            ours, equals, yours = choice.partition("=")
            if not equals:
                raise InputError("write --column OURS=YOURS, such as label=Ethogram")
            if columns.setdefault(ours.strip().lower(), yours.strip()) != yours.strip():
                raise InputError(f"--column names two columns for {ours}; give only one")
        return Reading(
            self.videos,
            columns,
            self.label_fps,
            tuple(self.tier or ()),
            keep_going,
            background=tuple(self.background or ()),
        )


@dataclass(frozen=True)
class DataOptions(LabelOptions):
    config: ConfigOption = None
    camera: CameraName = None
    rate: Rate = None

    def views(self) -> "Views":
        from stream_svp.for_trainer.configuring import read_views

        views = read_views(self.config, self.camera)
        if self.config and not any(views.values()):
            raise InputError(
                f"--config has no effect, because the camera in {self.config} has no regions "
                f"or masks; leave it out"
            )
        return views

    def dataset(self, labels: list[Path], reading: "Reading | None" = None) -> "Dataset":
        from svp_trainer.data.dataset import read_dataset

        return read_dataset(labels, reading or self.reading(), self.views(), self.rate)


@dataclass(frozen=True)
class TrainingOptions:
    preset: Annotated[
        Literal["default", "paper"], typer.Option(help="paper: the method as published.")
    ] = "default"
    seed: Seed = 0
    ambiguity: Annotated[
        str,
        typer.Option(metavar="LAMBDA", help="How soft the labels are, 0 to 1; or best, to search."),
    ] = "1"
    grammar: Annotated[
        Path | None, typer.Option(metavar="FILE", help="The order, options and repeats of steps.")
    ] = None
    appearance: Annotated[
        str | None,
        typer.Option(
            metavar="ENCODER",
            help="Add pretrained features: default, a timm model's name, or an .onnx file.",
        ),
    ] = None
    actors: Annotated[
        Literal["people"] | None,
        typer.Option(help="Learn from each person's body, so that it holds in other rooms."),
    ] = None
    start_from: Annotated[
        Literal["people"] | None,
        typer.Option("--from", help="Improve the ready-made model with these clips."),
    ] = None
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Spread the work over a Dask cluster.")
    ] = None

    def request(self) -> "Request":
        from svp_trainer.jobs.presets import Request

        return Request(
            self.preset,
            self.seed,
            self.ambiguity,
            self.grammar,
            self.appearance,
            self.actors,
            self.start_from,
        )
