"""`summary`, on the files that users have."""

import csv
import gzip
import io
import json
import subprocess
from pathlib import Path

import numpy as np
import pytest
from matplotlib.image import imread

from servers import program
from stream_svp.cli import _build_app
from stream_svp.delivery.mqtt.topics import Topics, encode
from stream_svp.exports.palette import Palette
from support import FORMAT_1, cli, json_lines, refusal
from svp_trainer.summary import event_files, read_timelines
from svp_trainer.summary.cycle_chart import cycle_chart

SAVED = FORMAT_1 / "named-steps.jsonl"
LINES = SAVED.read_text()
EVENTS = json_lines(LINES)
ACTIONS = [event for event in EVENTS if event["type"] == "action"]


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        _build_app()(list(map(str, arguments)), standalone_mode=False)
        return capsys.readouterr().out

    return run


def table(text):
    return list(csv.DictReader(io.StringIO(text)))


def test_events_through_a_pipe():
    (row,) = table(cli("summary", "-", "--format", "csv", input=LINES).stdout)
    assert (row["video"], row["label"], row["bouts"]) == ("unseen.npy", "job", "3")
    assert float(row["total"]) == pytest.approx(sum(a["end"] - a["start"] for a in ACTIONS))
    assert float(row["latency"]) == ACTIONS[0]["start"]


@pytest.mark.parametrize("form", ["json", "csv", "elan", "webvtt"])
def test_every_format_of_parse_gives_the_same_bouts(run, form):
    model, array = FORMAT_1 / "named-steps.svp", FORMAT_1 / "unseen.npy"
    actions = [e for e in json_lines(run("parse", model, array)) if e["type"] == "action"]
    Path("saved").write_text(run("parse", model, array, "--format", form))
    (row,) = json.loads(run("summary", "saved", "--json"))["budget"]
    assert row["bouts"] == len(actions) > 0
    assert row["total"] == pytest.approx(sum(a["end"] - a["start"] for a in actions), abs=0.01)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("twice.jsonl", (LINES + LINES).encode()),
        ("killed.jsonl", (LINES[:250] + "\n" + LINES + LINES[:50]).encode()),
        ("windows.txt", LINES.replace("\n", "\r\n").encode("utf-16")),
        ("rotated.jsonl.1.gz", gzip.compress(LINES.encode(), mtime=0)),
        ("watch.log", ('{"type": "status", "camera": "a", "status": "online"}\n' + LINES).encode()),
        ("packed.msgpack", b"online\n".join(encode(event, "msgpack") for event in EVENTS * 9)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_ways_of_saving_events(run, monkeypatch, name, content):
    monkeypatch.setattr(event_files, "_OPENING_BYTES", 777)  # so that events straddle the reads
    Path("logs").mkdir()
    Path("logs", name).write_bytes(content)
    assert run("summary", "logs", "--json") == run("summary", SAVED, "--json")


@pytest.mark.parametrize(
    ("payload", "options"),
    [("msgpack", []), ("msgpack", ["-v"]), ("json", ["-v"]), ("json", ["-F", "%j"])],
)
def test_what_mosquitto_sub_saves(run, mosquitto, payload, options):
    address = ["-h", "127.0.0.1", "-p", str(mosquitto.port), "-q", "1"]
    subscribe = [program("mosquitto_sub"), *address, "-c", "-i", "saver", "-t", "svp/#"]
    subprocess.run([*subscribe, "-E"], check=True, timeout=60)
    messages = [("svp/cameras/küche/status", b"online")]
    for event in ({**event, "camera": "küche"} for event in EVENTS):
        messages.append((Topics().for_event(event), encode(event, payload)))
    for topic, body in messages:
        publish = [program("mosquitto_pub"), *address, "-t", topic, "-s"]
        subprocess.run(publish, input=body, check=True, timeout=60)
    saved = subprocess.check_output([*subscribe, *options, "-C", str(len(messages))], timeout=60)
    Path("saved").write_bytes(saved)

    expected = run("summary", SAVED, "--format", "csv").replace("unseen.npy", "küche")
    assert run("summary", "saved", "--format", "csv") == expected


def test_labels_with_groups_and_a_video_in_which_nothing_happens(run):
    Path("labels.csv").write_text(
        "video,start,end,label,group\nr10.npy,50,80,=groom,a\nr10.npy,50,80,=groom,a\n"
        "r10.npy,0,5,ambiguous,a\nr2.mp4,,,,b\n"
    )
    np.save("r10.npy", np.zeros((900, 2)))
    text = run("summary", "labels.csv", "--bin", "1m", "--rate", 10, "--format", "csv")
    assert text.splitlines() == [
        "video,group,start,end,label,bouts,total,share,mean_bout,latency,cut_short,watched,blind",
        "r2.mp4,b,0.0,60.0,'=groom,0,0.0,,,,0,,",
        "r10.npy,a,0.0,60.0,'=groom,1,10.0,0.181818,30.0,50.0,0,55.0,5.0",
        "r10.npy,a,60.0,120.0,'=groom,0,20.0,0.666667,,,0,30.0,0.0",
    ]


def test_live_times_are_shown_in_their_zone(run):
    Path("live.csv").write_text("video,start,end,label\nrtsp://cam,1782864000,1782864060,eat")
    options = ["--bin", "day", "--timezone", "America/New_York"]
    (row,) = table(run("summary", "live.csv", *options, "--format", "csv"))
    assert (row["camera"], row["start"]) == ("rtsp://cam", "2026-06-30T00:00:00-04:00")
    assert "2026-06-30 00:00  eat" in run("summary", "live.csv", *options)


def test_the_terminal_shows_cycles_and_steps(run):
    words = " ".join(run("summary", SAVED).split())
    assert "unseen.npy job 3 5.7 s 5.9 s 0.4 s 5.3 s 6.0 s 9.6 s" in words
    assert words.index("pick 3") < words.index("screw 3") < words.index("check 3")


def test_the_ethogram_draws_each_label_for_as_long_as_it_lasts(run):
    Path("a.csv").write_text("video,start,end,label\na,0,10,$\\oops$\na,10,40,_rest")
    run("summary", "a.csv", "--ethogram", "a.png", "--cycle-chart", "a.svg")
    pixels, labels = np.round(imread("a.png")[..., :3] * 255), ["$\\oops$", "_rest"]
    short, long = ((pixels == Palette(labels).of_label(n)).all(axis=2).sum() for n in labels)
    assert long / short == pytest.approx(3, rel=0.05)
    assert "<svg" in Path("a.svg").read_text()


def test_the_cycle_chart_stacks_the_steps():
    (axes,) = cycle_chart(read_timelines([SAVED])).axes
    wholes, *steps = ([bar.get_height() for bar in bars] for bars in axes.containers)
    assert wholes == pytest.approx([action["end"] - action["start"] for action in ACTIONS])
    assert np.allclose(steps, np.transpose([[s["duration"] for s in a["steps"]] for a in ACTIONS]))


@pytest.mark.parametrize(("videos", "bouts", "start"), [(30, 2, 0), (1, 600, 2e9), (2, 9, 2e9)])
def test_charts_of_many_videos_and_of_long_times(run, videos, bouts, start):
    rows = [
        f"v{video},{start + 60 * bout},{start + 60 * bout + 20},job"
        for video in range(videos)
        for bout in range(bouts)
    ]
    Path("a.csv").write_text("\n".join(["video,start,end,label", *rows]))
    run("summary", "a.csv", "--ethogram", "a.png", "--cycle-chart", "b.png")
    for name in ("a.png", "b.png"):
        coloured = np.ptp(imread(name)[..., :3], axis=2) > 0.3
        assert coloured.mean() > 0.001


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--bin", "often"], "write --bin as a length of time"),
        (["--bin", "0"], "from 1 second"),
        (["--timezone", "UTC"], "a recording has no date"),
        (["--by", "group"], "nothing has a group"),
        (["--group", "a=x*"], "no video or camera fits 'x*'"),
        (["--group", "a=u*", "--group", "b=*"], "fits both"),
        (["--label", "jib"], "the closest are ['job']"),
        (["--tier", "a"], "no effect on events"),
        (["--ethogram", "a.bmp"], "must end in .png"),
    ],
)
def test_bad_options(options, message):
    assert message in refusal("summary", SAVED, *options)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (json.dumps(ACTIONS[0], indent=2), "one whole event on each line"),
        (json.dumps(ACTIONS[0] | {"end": "soon"}), "line 1, at end"),
        (json.dumps(ACTIONS[0] | {"v": 2}), "upgrade"),
        (json.dumps(EVENTS[0]), "there is no action, segment or gap"),
    ],
    ids=["indented", "wrong", "newer", "only an alert"],
)
def test_bad_events(tmp_path, text, message):
    (tmp_path / "a.jsonl").write_text(text)
    assert message in refusal("summary", tmp_path / "a.jsonl")
