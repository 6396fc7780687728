"""Verdicts on the daemon's clips, and what they do to a comparison of two models."""

import shutil

import pytest

from svp_trainer.annotations import read_annotations
from svp_trainer.studio.api import Api
from svp_trainer.studio.project import Project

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

    calls["clip/edit"](clip=CLIP, edit={"watch": [(6, 8)]})

    (learned,) = read_annotations(project.labels).clips
    assert (learned.video, learned.intervals) == (CLIP.replace("saved", "clips"), ())
    assert [unsure.start for unsure in learned.ambiguous] == [0, 8]
    assert not list(project.root.glob("saved/door-*"))
    assert [(r.clip, r.label) for r in calls["reported"]()] == [(learned.video, "walk")]

    # A second tab still has the old name.
    calls["clip/edit"](clip=CLIP, edit={"changes": [{"after": [1, 4, "walk", "", ""]}]})
    assert calls["reported"]() == []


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
    assert [(d["side"], d["start"]) for d in comparison["disagreements"]] == [
        ("running", 1),
        ("candidate", 6),
    ]
    assert comparison["verdicts"] == {"running": [], "candidate": []}

    fall = {"after": [6, 8, "fall", "", ""]}
    calls["clip/edit"](clip=CLIP, edit={"changes": [fall], "watch": [(1, 2), (6, 8)]})

    scores = calls["live/comparison"]()["verdicts"].values()
    assert [(v["noticed"], v["false_alerts"]) for (v,) in scores] == [(0, 1), (1, 0)]
