"""Verdicts on the daemon's clips, and what they do to a comparison of two models."""

import shutil
from contextlib import closing
from dataclasses import asdict

import pytest

from stream_svp.clips.coding import Coding
from stream_svp.clips.folder import ClipFolder, Label
from stream_svp.settings.schema import ClipSettings
from stream_svp.sources import Source
from stream_svp.sources.stream import Stream
from svp_trainer.annotations import read_annotations
from svp_trainer.studio.api import Api
from svp_trainer.studio.project import Project
from svp_trainer.studio.proposals import Proposal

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

    calls["clip/edit"](clip=CLIP, edit={"watch": [(6, 8)], "reject": [(6, 8, "fall")]})

    (learned,) = read_annotations(project.labels).clips
    assert (learned.video, learned.intervals) == (CLIP.replace("saved", "clips"), ())
    assert [unsure.start for unsure in learned.ambiguous] == [0, 8]
    assert not list(project.root.glob("saved/door-*"))
    assert [(r.clip, r.label) for r in calls["reported"]()] == [(learned.video, "walk")]

    # A second tab still has the old name.
    calls["clip/edit"](clip=CLIP, edit={"changes": [{"after": [1, 4, "walk", "", ""]}]})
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

    calls["clip/edit"](clip=report.clip, edit={"changes": [{"after": (2, 3.5, "sit")}]})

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
    first = Proposal("a.mp4", 2, 4, "wave", "right", 0.5, point=(0.6, 0.5))
    second = Proposal("a.mp4", 1, 4, *other[:2], 0.9, point=other[2])
    project.save_note("proposals", [asdict(first), asdict(second)])
    calls = Api(project).calls

    def answer(proposal, is_right):
        span = proposal.start, proposal.end
        mark = (*span, proposal.label, "", proposal.region, proposal.point)
        edit = {"changes": [{"after": mark}]} if is_right else {"reject": [mark]}
        return calls["clip/edit"](clip="a.mp4", edit=edit | {"watch": [span]})

    def waiting():
        return [proposal.start for proposal in calls["proposals"]()]

    answered = answer(first, is_right)
    assert waiting() == [1]
    assert answered["clip"]["unwatched"] == [(0, answered["clip"]["seconds"])]
    calls["clip/edit"](clip="a.mp4", edit=answered["undo"])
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
    assert [(d["side"], d["start"]) for d in comparison["disagreements"]] == [
        ("running", 1),
        ("candidate", 6),
    ]
    assert comparison["verdicts"] == {"running": [], "candidate": []}

    fall, walk = {"after": [6, 8, "fall", "", ""]}, (1, 4, "walk")
    edit = {"changes": [fall], "watch": [(1, 2), (6, 8)], "reject": [walk]}
    calls["clip/edit"](clip=CLIP, edit=edit)

    scores = calls["live/comparison"]()["verdicts"].values()
    assert [(v["noticed"], v["false_alerts"]) for (v,) in scores] == [(0, 1), (1, 0)]
