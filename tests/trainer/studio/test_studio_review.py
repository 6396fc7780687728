"""Verdicts on the daemon's clips, and what they do to a comparison of two models."""

import shutil
from contextlib import closing
from dataclasses import asdict
from types import SimpleNamespace

import pytest

from boards import SCENE_MODEL
from stream_svp.clips.coding import Coding
from stream_svp.clips.folder import ClipFolder, Label
from stream_svp.model import Model
from stream_svp.settings.schema import ClipSettings
from stream_svp.sources import Source
from stream_svp.sources.stream import Stream
from support import CHECKOUT
from svp_trainer.annotations import read_annotations
from svp_trainer.runner import QUIET
from svp_trainer.studio.api import Api
from svp_trainer.studio.models import training
from svp_trainer.studio.models.choices import TrainingChoices
from svp_trainer.studio.project import Project
from svp_trainer.studio.questions import Question

CLIP, ALARMS_CLIP = "saved/door-20270104-101500.mp4", "saved/door_fell_0be42d-20270104-101517.mp4"


@pytest.fixture
def project(tmp_path, clip):
    (tmp_path / "svp.toml").write_text('[cameras.door]\nmodel = "people"\nclips.folder = "saved"')
    (tmp_path / "saved").mkdir()
    for name, rows in {CLIP: ["1,4,walk", "6,8,fall"], ALARMS_CLIP: ["2,3,fall"]}.items():
        path = shutil.copy(clip, tmp_path / name)
        lines = ["video,start,end,label", *(f"{path.name},{row}" for row in rows)]
        path.with_suffix(".csv").write_text("\n".join(lines))
    return Project(tmp_path)


def test_only_what_has_a_verdict_is_learned_and_the_rest_goes_on_waiting(project):
    calls = Api(project).calls
    assert [(r.clip, r.label) for r in calls["reported"]()] == [(CLIP, "fall"), (CLIP, "walk")]
    assert calls["clips"]() == []

    fall, walk = calls["reported"]()
    calls["answer"](question=fall, answer="no")

    (learned,) = read_annotations(project.labels).clips
    assert (learned.video, learned.intervals) == (CLIP.replace("saved", "clips"), ())
    assert [unsure.start for unsure in learned.ambiguous] == [0, 8]
    assert not list(project.root.glob("saved/door-*"))
    assert [(r.clip, r.label) for r in calls["reported"]()] == [(learned.video, "walk")]

    # A second tab still has the old name.
    calls["answer"](question=walk, answer="yes")
    assert calls["reported"]() == []


def test_a_clip_that_waits_in_recent_is_reviewed_too(project, clip):
    saved = ClipFolder(ClipSettings(folder=project.root / "saved"), "front door")
    with closing(Stream(Source(str(clip)))) as stream:
        retime = stream.retimer()
        packets = [retime(packet, 0) for packet in stream.packets() if packet.size]
        path = saved.add(
            saved.new_name(1.9e9, ".mp4"),
            1.9e9,
            Coding(stream),
            packets,
            [Label(2, 3.5, "sit", "")],
            place="recent",
        )
    calls = Api(project).calls
    report, *_ = calls["reported"]()
    assert (report.clip, report.label, report.date) == (project.name_of(path), "sit", 1.9e9 + 2)
    assert report.detail.endswith("front door")
    assert calls["clips"]() == []

    calls["answer"](question=report, answer="yes")

    (learned,) = read_annotations(project.labels).clips
    assert (learned.video, learned.intervals[0].label) == (f"clips/{path.name}", "sit")
    assert not list(path.parent.iterdir())
    assert "sit" not in [report.label for report in calls["reported"]()]


@pytest.mark.parametrize(
    "other",
    [("wave", "left", ()), ("sit", "right", ()), ("wave", "right", (0.9, 0.5))],
    ids=["region", "label", "person"],
)
@pytest.mark.parametrize("is_right", [True, False])
def test_an_answer_says_nothing_of_another_proposal_at_that_time(project, clip, other, is_right):
    shutil.copy(clip, project.root / "a.mp4")
    first = Question("a.mp4", 2, 4, "wave", "right", 0.5, point=(0.6, 0.5))
    second = Question("a.mp4", 1, 4, *other[:2], 0.9, point=other[2])
    project.save_note("proposals", [asdict(first), asdict(second)])
    calls = Api(project).calls

    def answer(proposal, is_right):
        return calls["answer"](question=proposal, answer="yes" if is_right else "no")

    def waiting():
        return [proposal.start for proposal in calls["proposals"]()]

    answered = answer(first, is_right)
    assert waiting() == [1]
    assert answered["clip"]["unwatched"] == [(0, answered["clip"]["seconds"])]
    calls["retrace"](edit=answered["edit"], undone=True)
    assert waiting() == [2, 1]

    answer(first, is_right)
    assert answer(second, False)["clip"]["unwatched"][0] == (0, 1)
    assert waiting() == []


def test_settling_a_disagreement_scores_both_models(project):
    def saw(*falls):
        alerts = [("fall", start, end, 0.9, True) for start, end in falls]
        return {"seconds": 12, "detected": [(*fall, "fall") for fall in falls], "alerts": alerts}

    view = {
        "clip": CLIP,
        "region": "",
        "running": saw((1, 2), (10, 11)),
        "candidate": saw((6, 8), (10, 11)),
    }
    record = {"camera": "door", "running": "a", "candidate": "b", "shared": ["fall"]}
    project.save_note("comparison", record | {"views": [view]})
    calls = Api(project).calls
    comparison = calls["live/comparison"]()
    assert [(d.detail, d.start) for d in comparison["disagreements"]] == [
        ("Only the running model saw it", 1),
        ("Only the new model saw it", 6),
    ]
    assert comparison["verdicts"] == {"running": [], "candidate": []}

    for question, answer in zip(comparison["disagreements"], ("no", "yes"), strict=True):
        calls["answer"](question=question, answer=answer)

    scores = calls["live/comparison"]()["verdicts"].values()
    assert [(v["noticed"], v["false_alerts"]) for (v,) in scores] == [(0, 1), (1, 0)]


def test_only_an_answer_or_a_whole_viewing_counts_against_a_model(project, clip):
    def saw(*found):
        alerts = [(label, start, end, 0.9, True) for start, end, label in found]
        return {"seconds": 12, "detected": found, "alerts": alerts}

    shutil.copy(clip, project.root / "a.mp4")
    rows = ["0,4,ambiguous,not watched", "6,7,ambiguous,", "9.8,99,ambiguous,not watched"]
    project.labels.write_text("\na.mp4,".join(["video,start,end,label,note", *rows]))
    falls, walk = [(start, start + 1, "fall") for start in (1, 6, 9)], (1.2, 1.8, "walk")
    view = {"clip": "a.mp4", "region": "", "running": saw(walk), "candidate": saw(walk, *falls)}
    record = {"camera": "door", "running": "a", "candidate": "b", "shared": ["fall", "walk"]}
    project.save_note("comparison", record | {"views": [view]})
    calls = Api(project).calls

    calls["answer"](question=calls["live/comparison"]()["disagreements"][0], answer="no")

    comparison = calls["live/comparison"]()
    assert [question.answer for question in comparison["disagreements"]] == ["no", None, None]
    scores = comparison["verdicts"]["candidate"]
    assert [(v["label"], v["false_alerts"]) for v in scores] == [("fall", 1), ("walk", 0)]


def test_a_folder_of_release_0_2_0_opens_whole(tmp_path):
    formats, reviewed = CHECKOUT / "tests/formats", "clips/door-20990104-101500.mp4"
    shutil.copytree(formats / "studio-2", tmp_path, dirs_exist_ok=True)
    shutil.copy(formats / "model-1/scene.svp", tmp_path)
    (tmp_path / "clips").mkdir()
    for name in ("a.mp4", "b.mp4", reviewed):
        shutil.copy(formats / "model-1/unseen.mp4", tmp_path / name)
    calls = Api(Project(tmp_path)).calls

    names = [(n["number"], n["label"], n["steps"], n["colour"]) for n in calls["names"]()]
    assert names[:2] == [(1, "wave", ["raise"], "#d55e00"), (2, "fall", [], "#0072b2")]
    assert [(p.clip, p.label) for p in calls["proposals"]()] == [("b.mp4", "fall")]
    assert [(r.clip, r.label) for r in calls["reported"]()] == [(reviewed, "walk")]
    assert calls["live/comparison"]()["detections"][0]["clip"] == reviewed
    mistake, *_ = calls["model/mistakes"](model="scene.svp")
    calls["answer"](question=mistake, answer="no")
    assert calls["model/mistakes"](model="scene.svp")[0].answer == "no"


def test_a_repeated_quick_training_keeps_what_a_test_showed(project, monkeypatch):
    Model.load(SCENE_MODEL).save(path := project.private("trained.svp"))  # in the present format
    model = Model.load(path)
    job = SimpleNamespace(run=lambda _: SimpleNamespace(model=model, held_out=[]), footage=[])
    monkeypatch.setattr(training, "prepare", lambda *_: job)
    monkeypatch.setattr(training, "why_blind", lambda *_: None)
    project.labels.write_text(f"video,start,end,label\n{CLIP},6,8,fall\n")
    project.save_note(f"models/{model.id}", {"tested": "unseen", "verdicts": ["as tested"]})

    training.train(project, TrainingChoices(purpose="quick"), QUIET)

    (listed,) = Api(project).calls["models"]()
    assert (listed["tested"], listed["verdicts"]) == ("unseen", ["as tested"])
