"""What a training can be asked for, given the project's clips, labels and cameras."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from stream_svp.errors import InputError
from stream_svp.for_trainer.media import Source
from stream_svp.model import PEOPLE
from svp_trainer.annotations.records import AMBIGUOUS, name_key
from svp_trainer.studio.cameras.config_file import ConfigFile, get
from svp_trainer.studio.cameras.watching import load_model
from svp_trainer.studio.labels import ClipLabels, LabelStore
from svp_trainer.studio.project import Project

Kind = Literal["scene", "people", "ready-made"]


@dataclass(frozen=True)
class TrainingChoices:
    purpose: Literal["test", "quick", "propose"] = "test"
    kind: Kind = "scene"
    camera: str | None = None
    """Whose regions and masks apply."""


class TrainingMenu:
    def __init__(self, project: Project, config: ConfigFile, store: LabelStore) -> None:
        self._project = project
        self._config = config
        self._store = store

    def offered(self) -> dict[str, Any]:
        """With `kind` and `camera` as they were last chosen, as far as those can still work."""
        clips, last = self._store.clips(), self._project.note("choices", {})
        has_pictures = not any(Source(clip).is_array for clip in clips)
        used = {name_key(mark.label) for labels in clips.values() for mark in labels.marks}
        known = {AMBIGUOUS, *map(name_key, load_model(self._project, PEOPLE).labels)}
        kinds: list[Kind] = []
        if used - {AMBIGUOUS}:
            kinds += ["scene", "people"] if has_pictures else ["scene"]
        if clips and has_pictures and used <= known:  # it learns from false alarms alone, too
            kinds.append("ready-made")
        regions = self._regions() if has_pictures else {}
        fitting = [name for name in regions if not _misfit(clips, regions[name])]
        usable = fitting if _misfit(clips, ()) else [*fitting, ""]
        usual = next(iter([*fitting, *regions]), "")
        # "No camera" is remembered only if there was one to choose at the time.
        is_kept = last.get("camera") in usable and last.get("among") == list(regions)
        return {
            "kinds": kinds,
            "kind": last["kind"] if last.get("kind") in kinds else next(iter(kinds), "scene"),
            "cameras": list(regions),
            "camera": last["camera"] if is_kept else usual,
        }

    def settle(self, choices: TrainingChoices) -> None:
        """Remember them, or say why they cannot work."""
        regions = self._regions()
        if problem := _misfit(self._store.clips(), regions.get(choices.camera or "", ())):
            raise InputError(problem)
        chosen = {"kind": choices.kind, "camera": choices.camera or "", "among": list(regions)}
        self._project.save_note("choices", chosen)

    def _regions(self) -> dict[str, list[str]]:
        """Of each camera that has regions or masks."""
        with suppress(InputError):  # the Cameras screen says what is wrong with the file
            return {
                name: list(get(camera, "regions", {}))
                for name, camera in self._config.cameras().items()
                if get(camera, "regions") or get(camera, "masks")
            }
        return {}


def _misfit(clips: Mapping[str, ClipLabels], regions: Collection[str]) -> str | None:
    """Why these labels cannot be learned with these regions."""
    allowed = {*regions} if len(regions) > 1 else {*regions, ""}
    for clip, labels in clips.items():
        for mark in labels.marks:
            if mark.region in allowed or (not mark.region and name_key(mark.label) == AMBIGUOUS):
                continue
            minutes, seconds = divmod(int(mark.start), 60)
            which = f"the “{mark.label}” at {minutes}:{seconds:02} in {Path(clip).name}"
            if mark.region:
                return (
                    f"{which} is in the region {mark.region}. Choose a camera that has that "
                    "region, or select the label under Label and change its region"
                )
            return (
                f"{which} is in no region. Select it under Label and choose "
                f"{' or '.join(regions)}, or train with no camera's regions"
            )
    return None
