"""The project's clips as datasets, and which of them a model has learned from."""

import hashlib
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path

from stream_svp.for_trainer.configuring import Views, read_views
from stream_svp.for_trainer.media import Source
from stream_svp.model import READY_MADE, Model
from svp_trainer.annotations import Clip, read_annotations
from svp_trainer.data.dataset import Dataset
from svp_trainer.studio.cameras.config_file import ConfigFile
from svp_trainer.studio.cameras.watching import load_model
from svp_trainer.studio.labelling import Labelling
from svp_trainer.studio.playback import Playback, rate_for
from svp_trainer.studio.project import Project
from svp_trainer.studio.reports import recorded_at

MAX_CLIPS = 50
"""For proposals and for a comparison, which would otherwise take hours in a large project."""


def views_of(project: Project, camera: str | None) -> Views:
    return read_views(project.config, camera) if camera else {None: None}


def labelling_of(project: Project) -> Labelling:
    return Labelling(project, ConfigFile(project), Playback(project))


def unlabelled(project: Project, names: Sequence[str], views: Views) -> Dataset:
    clips = [Clip(n, (), region=region, path=project.clip(n)) for n in names for region in views]
    return Dataset(clips, rate_for(project, list(names)), views)


def newest_readable(project: Project, names: Sequence[str], model: Model) -> list[str]:
    """Of the kind that this model reads."""
    fitting = [name for name in names if Source(name).is_array != model.features.reads_pictures]
    fitting.sort(key=lambda name: project.clip(name).stat().st_mtime, reverse=True)
    return fitting[:MAX_CLIPS]


def fingerprint(clip: Path) -> str:
    """It stays the same when a clip is renamed or copied."""
    with clip.open("rb") as file:
        return hashlib.sha256(file.read(2**18) + b"%d" % clip.stat().st_size).hexdigest()[:24]


def unseen_by(project: Project, model_name: str, names: Sequence[str]) -> list[str]:
    """The clips that this model has certainly not learned from, nor from their group."""
    model = load_model(project, model_name)
    if model.id == load_model(project, READY_MADE).id:
        return list(names)
    if (record := project.note(f"models/{model.id}", None)) is None:
        # It was trained elsewhere, so only clips that were recorded since then are safe.
        made = datetime.fromtimestamp(
            (project.root / Path(model_name).expanduser()).stat().st_mtime
        )
        return [name for name in names if (recorded_at(name) or datetime.min) > made]
    prints, groups = set(record["fingerprints"]), set(record["groups"])
    listed = read_annotations(project.labels).clips if groups else ()
    related = {Path(clip.video).name for clip in listed if clip.group in groups}
    return [
        name
        for name in names
        if Path(name).name not in related and fingerprint(project.clip(name)) not in prints
    ]
