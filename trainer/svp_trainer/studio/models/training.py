"""Train on `labels.csv`, test the result, and propose labels for what has not been watched."""

import logging
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict

import numpy as np

from stream_svp.errors import InputError, SvpError
from stream_svp.events import Action
from stream_svp.for_trainer.media import Palette
from stream_svp.model import Model
from svp_trainer.annotations import Reading, read_annotations
from svp_trainer.annotations.records import name_key
from svp_trainer.data.dataset import Dataset, locate
from svp_trainer.data.folds import group_key
from svp_trainer.evaluation.plain_words import verdicts
from svp_trainer.evaluation.report.mistakes import Mistake, mistakes_in
from svp_trainer.evaluation.report.timeline import Bar, Lane, css_colour, timeline
from svp_trainer.evaluation.review import Review
from svp_trainer.evaluation.score_text import counted
from svp_trainer.jobs import scoring
from svp_trainer.jobs.people import prepare_adapting
from svp_trainer.jobs.presets import Request
from svp_trainer.jobs.scoring import cross_validate
from svp_trainer.jobs.training import TrainingJob, prepare
from svp_trainer.runner import Runner
from svp_trainer.studio.models import material
from svp_trainer.studio.models.choices import TrainingChoices
from svp_trainer.studio.models.shelf import lanes_note
from svp_trainer.studio.playback import rate_for
from svp_trainer.studio.project import Project, unused_path
from svp_trainer.studio.questions import Question
from svp_trainer.training.diagnosis import why_blind

log = logging.getLogger(__name__)

FOLDS = 3
MAX_MISTAKES = 5000

_REQUESTS = {
    "scene": Request(),
    "people": Request(actors="people"),
    "ready-made": Request(actors="people", start_from="people"),
}


def train(project: Project, choices: TrainingChoices, runner: Runner) -> str | None:
    """Returns the new model's name, unless it was only for proposing."""
    dataset, request = dataset_for(project, choices), _REQUESTS[choices.kind]
    job = (prepare_adapting if request.start_from else prepare)(dataset, request, runner)
    trained = job.run(runner.progress)
    if choices.purpose == "propose":
        _propose(project, trained.model, dataset, runner)
        return None
    if cause := why_blind(trained, job.footage):
        raise SvpError(f"the model does no better than chance, so it was not kept: {cause}")

    (folder := project.inside("models")).mkdir(exist_ok=True)
    path = unused_path(folder / f"{time.strftime('%Y-%m-%d-%H%M')}.svp")
    note = f"models/{trained.model.id}"
    record = {
        "fingerprints": sorted({material.fingerprint(clip.path) for clip in dataset.clips}),
        "groups": sorted({clip.group for clip in dataset.clips if clip.group}),
        "tested": "simulation" if request.start_from else "tuning",
        "verdicts": [
            asdict(verdict) for outcomes in trained.held_out for verdict in verdicts(outcomes)
        ],
    }
    # The same labels give the same model, and what a test showed of it still holds.
    if project.note(note, {}).get("tested") != "unseen":
        project.save_note(note, record)
    trained.model.save(path)

    groups = {group_key(clip) for clip in dataset.clips if clip.intervals}
    if choices.purpose == "test" and isinstance(job, TrainingJob) and len(groups) > 1:
        reviews = cross_validate(job, min(FOLDS, len(set(map(group_key, dataset.clips)))), runner)
        _save_mistakes(project, trained.model, reviews)
        judged = verdicts([review.outcome for review in reviews])
        project.save_note(note, record | {"tested": "unseen", "verdicts": [*map(asdict, judged)]})
    _propose(project, trained.model, dataset, runner)
    return project.name_of(path)


def dataset_for(project: Project, choices: TrainingChoices) -> Dataset:
    missing = material.labelling_of(project).store.missing()
    rows = {video.replace("\\", "/").removeprefix("./") for video in missing}
    reading = Reading()
    reading.use_recordings(None)
    listed = read_annotations(project.labels, reading).clips if project.labels.exists() else ()
    clips = [clip for clip in listed if clip.video not in rows]
    if missing:
        log.warning(
            "left out the rows of %s that cannot be found, such as %s; mend them under Label",
            counted(len(missing), "video"),
            next(iter(missing)),
        )
    if not any(clip.intervals or choices.kind == "ready-made" for clip in clips):
        raise InputError("nothing is labelled yet; mark a few examples under Label")
    views = material.views_of(project, choices.camera)
    clips = locate(clips, reading, views)
    return Dataset(clips, rate_for(project, [str(clip.path) for clip in clips]), views)


def _save_mistakes(project: Project, model: Model, reviews: Sequence[Review]) -> None:
    shown = [r for r in reviews if r.footage.clip.path.resolve().is_relative_to(project.root)]
    names = [project.name_of(review.footage.clip.path) for review in shown]
    found = mistakes_in([review.outcome for review in shown])[:MAX_MISTAKES]
    mistakes = [
        {"clip": names[video], "region": shown[video].footage.clip.region or ""}
        | mistake._asdict()
        | {"rival": _rival(model, mistake)}
        for video, mistake in found
    ]
    palette = material.labelling_of(project).names.palette(model.labels)
    for video in {video for video, _ in found}:
        region = shown[video].footage.clip.region or ""
        lanes = [lane.as_data() for lane in _lanes(shown[video], palette)]
        project.save_note(lanes_note(model.id, names[video], region), lanes)
    project.save_note(f"models/{model.id}-mistakes", mistakes)


def _rival(model: Model, mistake: Mistake) -> str:
    """Labels on different tracks can happen at once, so one need not give way to the other."""
    both = {mistake.label, mistake.labelled_as}
    is_rival = len(both) == 2 and any(both <= {*track.grammar.labels} for track in model.tracks)
    return mistake.labelled_as if is_rival else ""


def _lanes(review: Review, palette: Palette) -> Iterator[Lane]:
    """The report's, but with whole actions in place of their steps, and no ground of their own."""
    blocks = [
        Bar(
            found.start,
            found.end,
            css_colour(palette.of_label(found.label)),
            f"model: {found.label}",
        )
        for found in sorted(review.outcome.detected, key=lambda found: found.start)
    ]
    yield Lane("What the model reported", blocks)
    for lane in timeline(review, palette, None).lanes:
        if lane.name == "degrees":
            yield Lane("How likely it found each label", areas=lane.areas[1:])
        elif lane.name == "withdrawn":
            yield Lane("Alerts that it withdrew", lane.blocks)


def _propose(project: Project, model: Model, dataset: Dataset, runner: Runner) -> None:
    unfinished = [c["name"] for c in material.labelling_of(project).clips() if c["state"] != "done"]
    names, proposals = material.newest_readable(project, unfinished, model), []
    for done, name in enumerate(names):
        runner.progress("Looking for more examples", done, len(names))
        try:
            unlabelled = material.unlabelled(project, [name], dataset.views)
            reviews = scoring.evaluate(model, unlabelled, doze=False)  # so the cache serves
            proposals += [proposal for review in reviews for proposal in _proposals(review)]
        except InputError as error:
            log.warning("%s was passed over: %s", name, error)
    # The ready-made model knows more labels. To accept one of those would say that the user's
    # other clips have none of it.
    used = {name_key(action.label) for clip in dataset.clips for action in clip.intervals}
    wanted = [proposal for proposal in proposals if name_key(proposal.label) in {*used, "fall"}]
    project.save_note("proposals", [asdict(proposal) for proposal in wanted])


def _proposals(review: Review) -> Iterator[Question]:
    clip = review.footage.clip
    for action in review.events:
        if isinstance(action, Action):
            box = action.box if action.actor is not None else None
            middle = np.reshape(box, (2, 2)).mean(axis=0).clip(0, 1) if box else np.empty(0)
            yield Question(
                clip.video,
                round(action.start, 3),
                round(action.end, 3),
                action.label,
                clip.region or "",
                action.confidence,
                point=middle.round(3).tolist(),
            )
