"""Two models on clips that neither was trained on.

Only their detections are kept. Scores are worked out from the labels as they are now, so settling a
disagreement changes them at once.
"""

import logging
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from stream_svp.errors import InputError
from stream_svp.model import Model
from svp_trainer.annotations import Interval
from svp_trainer.annotations.records import AMBIGUOUS, name_key
from svp_trainer.evaluation import noticing
from svp_trainer.evaluation.metrics import Outcome
from svp_trainer.evaluation.plain_words import verdicts
from svp_trainer.jobs import scoring
from svp_trainer.runner import Runner
from svp_trainer.studio.cameras.config_file import ConfigFile, camera_in, spelled
from svp_trainer.studio.cameras.watching import models_of
from svp_trainer.studio.labels import ClipLabels
from svp_trainer.studio.models import material
from svp_trainer.studio.project import Project

log = logging.getLogger(__name__)

SIDES = ("running", "candidate")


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


def scored(record: Mapping[str, Any], clips: Mapping[str, ClipLabels]) -> dict[str, Any]:
    """A stored comparison, for the page."""
    views, shared = record["views"], set(record["shared"])
    labelled = [(view, clips[view["clip"]]) for view in views if view["clip"] in clips]
    outcomes = {side: [_outcome(view, side, labels) for view, labels in labelled] for side in SIDES}
    return {
        **{key: record[key] for key in ("camera", *SIDES)},
        "clips": len({view["clip"] for view in views}),
        "labelled": len({view["clip"] for view, _ in labelled}),
        "verdicts": {side: [*map(asdict, verdicts(outcomes[side]))] for side in SIDES},
        "disagreements": [found for view in views for found in _disagreements(view, shared)],
        "detections": [
            {"clip": view["clip"], "region": view["region"]}
            | {side: view[side]["detected"] for side in SIDES}
            for view in views
        ],
    }


def _outcome(view: Mapping[str, Any], side: str, labels: ClipLabels) -> Outcome:
    marks = [mark for mark in labels.marks if mark.region in ("", view["region"])]
    wholes = [Interval(*mark[:3]) for mark in marks if not mark.step]
    unsure = [Interval(start, end, AMBIGUOUS) for start, end in labels.unwatched]
    unsure += [whole for whole in wholes if name_key(whole.label) == AMBIGUOUS]
    truth = [whole for whole in wholes if name_key(whole.label) != AMBIGUOUS]
    alerts = [noticing.RaisedAlert(*alert) for alert in view[side]["alerts"]]
    return Outcome(truth, _detected(view, side), view[side]["seconds"], unsure, alerts)


def _detected(view: Mapping[str, Any], side: str) -> Sequence[Interval]:
    return [Interval(*found) for found in view[side]["detected"]]


def _disagreements(view: Mapping[str, Any], shared: set[str]) -> Iterator[dict[str, Any]]:
    """What one model reports and the other does not, among the labels that both know."""
    for side, other in (SIDES, SIDES[::-1]):
        rivals = _detected(view, other)
        for found in _detected(view, side):
            key = name_key(found.label)
            same = [rival for rival in rivals if name_key(rival.label) == key]
            if key in shared and not noticing.near(found, same):
                place = {"clip": view["clip"], "region": view["region"], "side": side}
                yield place | {"start": found.start, "end": found.end, "label": found.label}
