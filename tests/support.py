"""Run the program as users do, and check what every stream of events must satisfy."""

import csv
import fcntl
import json
import subprocess
import sys
import time
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import pytest

import forked
from stream_svp import Action, ImageFrame, InputError, Parser
from stream_svp.cli import _build_app

CHECKOUT = Path(__file__).parents[1]
FORMATS = CHECKOUT / "tests/formats"
FORMAT_1 = FORMATS / "model-1"
PROGRAM = [sys.executable, "-m", "stream_svp"]
BRIEFLY = 60
"""The `updates` of a training, in a test that is not about how well the networks learn."""


def cli(*arguments, status=0, updates=None, niceness=None, **options):
    """The daemon, and a command with its own `env` or `input`, start a new interpreter."""
    arguments = list(map(str, arguments))
    if niceness is None:  # training must not starve the tests whose cameras run in real time
        niceness = 10 if arguments[0] in ("train", "crossval") else 0
    if (arguments[0] == "run" and "--check" not in arguments) or options.keys() & {"env", "input"}:
        command = ["nice", f"-n{niceness}", *PROGRAM, *arguments]
        options |= {"capture_output": True, "text": True, "timeout": forked.TIMEOUT}
        result = subprocess.run(command, **options)
    else:
        result = forked.run(arguments, niceness=niceness, updates=updates, **options)
    assert result.returncode == status, result.stderr
    assert "Traceback" not in result.stderr
    return result


def refusal(*arguments):
    """Why a command refuses its input. It runs in this process, which saves a second or two."""
    with pytest.raises(InputError) as refused:
        _build_app()(list(map(str, arguments)), standalone_mode=False)
    return str(refused.value)


def made_once(path, make):
    """By whichever of pytest-xdist's processes comes first."""
    path.parent.mkdir(exist_ok=True)
    with path.with_name(f".{path.name}.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not path.exists():
            make(path)
    return path


def write_rows(path, labels, is_wanted):
    """Write some rows of a labels file as another, which finds the same videos."""
    rows = list(filter(is_wanted, csv.DictReader(labels.read_text().splitlines())))
    with path.open("w", newline="") as file:
        writer = csv.DictWriter(file, rows[0])
        writer.writeheader()
        writer.writerows(row | {"video": labels.parent / row["video"]} for row in rows)
    return path


def json_lines(text):
    return [json.loads(line) for line in text.splitlines()]


@contextmanager
def running(command, output):
    """A process with its stdout in `output` and its stderr beside it, killed if still alive."""
    with output.open("a") as out, output.with_suffix(".log").open("a") as err:
        process = subprocess.Popen(list(map(str, command)), stdout=out, stderr=err)
    try:
        yield process
    finally:
        process.kill()
        process.wait()


def wait_until(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.05)
    return result


def frames_of(pictures, fps=25, start=0):
    return (ImageFrame(start + n / fps, picture) for n, picture in enumerate(pictures))


def parse_all(model, frames):
    parser = Parser(model)
    return [event for frame in frames for event in parser.push(frame)] + parser.finish()


def actions_in(events):
    return [event for event in events if isinstance(event, Action)]


def assert_finds(events, truths, within):
    """Just these actions, each with both its edges `within` so many seconds."""
    actions = actions_in(events)
    assert [action.label for action in actions] == [truth.label for truth in truths]
    for action, truth in zip(actions, truths, strict=True):
        assert (action.start, action.end) == pytest.approx((truth.start, truth.end), abs=within)


def assert_tiles(events, track=0):
    """Returns the start and end of the time that segments and gaps cover."""
    events = [event if isinstance(event, dict) else event.to_dict() for event in events]
    spans = [
        (event["start"], event["end"])
        for event in events
        if event["type"] in ("segment", "gap") and event["track"] in (None, track)
    ]
    assert all(start < end for start, end in spans)
    assert all(one[1] == other[0] for one, other in pairwise(spans))
    return spans[0][0], spans[-1][1]


def assert_alerts_close(events):
    """Each `started` is followed by just one `action` or `withdrawn`, and none comes without."""
    under_way = {}
    for event in (item if isinstance(item, dict) else item.to_dict() for item in events):
        if event["type"] == "started":
            assert event["id"] not in under_way
            under_way[event["id"]] = event["label"]
        elif event["type"] in ("action", "withdrawn"):
            assert under_way.pop(event["id"]) == event["label"]
    assert not under_way


def assert_alarms_clear(events):
    """Each `alarm` is followed by just one `cleared`, and none comes without."""
    ringing, ids = {}, set()
    for event in (item if isinstance(item, dict) else item.to_dict() for item in events):
        if event["type"] == "alarm":
            assert event["id"] not in ids
            ids.add(event["id"])
            ringing[event["id"]] = event["name"]
        elif event["type"] == "cleared":
            assert ringing.pop(event["id"]) == event["name"]
    assert not ringing


def assert_whole(events):
    """All that is promised of one camera's events. Returns the time that they cover."""
    assert [event["seq"] for event in events] == list(range(1, len(events) + 1))
    assert_alerts_close(events)
    return assert_tiles(events)
