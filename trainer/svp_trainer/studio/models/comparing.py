"""Two models on clips that neither was trained on.

Only their detections are kept. Scores are worked out from the labels as they are now, so settling a
disagreement changes them at once.
"""

import logging
from typing import Any

from stream_svp.errors import InputError
from stream_svp.model import Model
from svp_trainer.annotations.records import name_key
from svp_trainer.jobs import scoring
from svp_trainer.runner import Runner
from svp_trainer.studio.cameras.config_file import ConfigFile, camera_in, spelled
from svp_trainer.studio.cameras.watching import models_of
from svp_trainer.studio.models import material
from svp_trainer.studio.models.comparison import SIDES
from svp_trainer.studio.project import Project

log = logging.getLogger(__name__)


def compare(project: Project, running: str, candidate: str, camera: str, runner: Runner) -> None:
    labelling, table = (
        material.labelling_of(project),
        camera_in(ConfigFile(project).values(), camera),
    )
    models = [
        models_of(project, table | {spelled(table, "model"): m}) for m in (running, candidate)
    ]
    names = [clip["name"] for clip in labelling.clips()]
    names += [*dict.fromkeys(report.clip for report in labelling.reports.all())]
    names = [name for name in dict.fromkeys(names) if (project.root / name).exists()]
    for model in (running, candidate):
        names = material.unseen_by(project, model, names)
    names = material.newest_readable(project, names, next(iter(models[1].values())))
    if not names:
        raise InputError(
            "there is no clip that is new to both models, so a comparison would flatter one of "
            "them. Record a few minutes more, and compare again"
        )
    views = []
    for done, name in enumerate(names):
        runner.progress("Running both models", done, len(names))
        try:
            views += [
                {"clip": name, "region": region or ""}
                | {
                    side: _run(project, name, by[region])
                    for side, by in zip(SIDES, models, strict=True)
                }
                for region in models[0]
            ]
        except InputError as error:
            if len(names) == 1:
                raise
            log.warning("%s was passed over: %s", name, error)
    labels = [{name_key(label) for m in by.values() for label in m.labels} for by in models]
    record = {"camera": camera, "running": running, "candidate": candidate, "views": views}
    project.save_note("comparison", record | {"shared": sorted(labels[0] & labels[1])})


def _run(project: Project, clip: str, model: Model) -> dict[str, Any]:
    (review,) = scoring.evaluate(model, material.unlabelled(project, [clip], {None: None}))
    outcome = review.outcome
    return {
        "seconds": outcome.seconds,
        "detected": [(found.start, found.end, found.label) for found in outcome.detected],
        "alerts": [
            (a.label, a.start, a.raised_at, a.confidence, a.confirmed) for a in outcome.raised
        ],
    }
