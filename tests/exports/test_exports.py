"""What `parse` writes, read by other programs."""

import json
from dataclasses import replace

import av
import numpy as np
import pympi
import pytest

from stream_svp import Action, Step, read_frames
from stream_svp.events import Deviation
from stream_svp.exports import Parse
from stream_svp.exports.elan import as_elan
from stream_svp.exports.webvtt import as_webvtt
from support import cli, json_lines
from svp_trainer.annotations import read_annotations

AWKWARD = "=<b>a --> b & c"


@pytest.fixture
def parse(model):
    steps = (Step("pick", 3661.5, 3662, 0.5), Step("fit", 3662, 3663.25, 1.25))
    common = {"camera": "", "seq": 1, "decided_at": 0, "track": 0, "id": "", "model": ""}
    times = {"start": 3661.5, "end": 3663.25, "steps": steps, "end_reason": "completed"}
    return Parse(None, model, [Action(label=AWKWARD, confidence=0.9, **common, **times)])


def test_ffmpeg_reads_the_subtitles(parse, tmp_path):
    (tmp_path / "a.vtt").write_text(as_webvtt([parse]))
    with av.open(tmp_path / "a.vtt") as container:
        (cue,) = (packet for packet in container.demux() if packet.size)
        assert (cue.pts, cue.duration) == (3661500, 1750)
        assert cue.decode()[0].dialogue.decode() == f"{AWKWARD} (90%)"


def test_pympi_and_our_own_reader_read_the_elan_file(parse, tmp_path):
    (tmp_path / "a.eaf").write_text(as_elan(tmp_path / "my clip.mp4", [parse]))
    document = pympi.Eaf(tmp_path / "a.eaf")
    assert document.get_annotation_data_for_tier("actions") == [(3661500, 3663250, AWKWARD)]
    assert document.get_child_tiers_for("actions") == ["actions (steps)"]
    (clip,) = read_annotations(tmp_path / "a.eaf").clips
    assert clip.video == str(tmp_path / "my clip.mp4")
    assert [step.label for step in clip.intervals[0].steps] == ["pick", "fit"]


def test_subtitles_name_the_deviations(parse):
    deviations = (Deviation("skipped", "<glue>"), Deviation("out_of_order", "fit"))
    parse.events[0] = replace(parse.events[0], deviations=deviations)
    assert as_webvtt([parse]).endswith("(90%)\nskipped: &lt;glue&gt;\nout of order: fit\n")


def test_an_interruption_gets_a_tier_and_steps_named_by_number_are_kept(parse, tmp_path):
    steps = (Step("10", 0, 2, 2, 0.9), Step("20", 5, 8, 3, 0.9))
    cycle = replace(parse.events[0], label="job", start=0, end=8, steps=steps)
    call = replace(cycle, label="call", start=2, end=5, steps=(Step("1", 2, 5, 3),))
    (tmp_path / "a.eaf").write_text(
        as_elan(tmp_path / "a.mp4", [replace(parse, events=[call, cycle])])
    )

    document = pympi.Eaf(tmp_path / "a.eaf")
    assert document.get_annotation_data_for_tier("actions") == [(0, 8000, "job")]
    (clip,) = read_annotations(tmp_path / "a.eaf").clips
    read = {one.label: [step.label for step in one.steps] for one in clip.intervals}
    assert read == {"job": ["10", "20"], "call": []}


@pytest.mark.slow
def test_a_render_shows_each_action_while_it_lasts(model_path, clip, tmp_path):
    path = tmp_path / "out.mp4"
    (tmp_path / "a.eaf").write_text(
        cli("parse", model_path, clip, "--format", "ELAN", "--render", path).stdout
    )
    actions = read_annotations(tmp_path / "a.eaf").clips[0].intervals
    assert [action.label for action in actions] == ["walk", "fall"]

    def has_colour(frame):
        caption = frame.rgb(*frame.size)[-66:-42, :200].astype(int)
        return (np.ptp(caption, axis=2) > 50).sum() > 100

    shown = {frame.time: has_colour(frame) for frame in read_frames(path)}
    assert list(shown) == pytest.approx([frame.time for frame in read_frames(clip)])
    assert shown == {t: any(action.start <= t < action.end for action in actions) for t in shown}


def test_an_input_is_never_overwritten(model_path, clip):
    assert "one of the inputs" in cli("parse", model_path, clip, "--render", clip, status=2).stderr


@pytest.mark.slow
def test_files_parsed_together_give_what_each_gives_alone(model_path, clip, labels):
    files = [labels.with_name("take-0.mp4"), clip]
    alone = [event for file in files for event in json_lines(cli("parse", model_path, file).stdout)]
    assert json_lines(cli("parse", model_path, *files).stdout) == alone


def test_probe_measures_a_file(clip):
    found = json.loads(cli("probe", clip, "--json").stdout)
    facts = ("codec", "width", "height", "frame_rate", "keyframe_gap", "live")
    assert [found[key] for key in facts] == ["h264", 320, 240, 25, 2, False]
