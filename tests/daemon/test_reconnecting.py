"""What a subscriber is told when a camera drops, freezes or refuses, or the clock is set."""

import gc
import glob
import itertools
import os
import threading
import time
from concurrent.futures import Future
from contextlib import contextmanager
from itertools import groupby

import cv2
import numpy as np
import pytest

from cameras import FPS, Gate, HlsCamera, broadcast, fragments, noise, serving, web_server
from stream_svp import ImageFrame, SourceError, read_frames
from stream_svp.clock import Clock, EventClock
from stream_svp.daemon.camera import Camera
from stream_svp.daemon.channel import Assignment
from stream_svp.daemon.lockout import LockoutGuard
from stream_svp.daemon.plan import Plan
from stream_svp.pipeline import Pipeline
from stream_svp.settings.schema import Settings
from stream_svp.sources.feeding import Feeder, Resumption
from stream_svp.sources.stream import Stream
from stream_svp.warmup import rehearse
from support import actions_in, assert_alerts_close, assert_tiles, frames_of, parse_all, wait_until

HOUR = 3600


class Reports(list):
    def events(self, kind=None):
        return [event for report in self for event in report.events if kind in (None, event.type)]

    def statuses(self):
        return [online for online, _ in groupby(report.online for report in self)]

    def gaps(self):
        return [gap.reason for gap in self.events("gap")]


@pytest.fixture
def plan_for(model_path, model, tmp_path):
    rehearse(model)

    def plan_for(source, **settings):
        camera = {"source": source, "model": model_path, "retry_within": 0.2, **settings}
        values = {"mqtt": {"url": "127.0.0.1"}, "state_dir": tmp_path, "cameras": {"door": camera}}
        return Plan.of(Settings.checked(values)).cameras["door"]

    return plan_for


@contextmanager
def watching(plan):
    """Run a worker's loop in a thread."""
    reports, stop = Reports(), Future()
    thread = threading.Thread(target=Camera(Assignment(plan, {}), reports.append, stop).run)
    thread.start()
    try:
        yield reports
        assert thread.is_alive()
    finally:
        stop.set_result("stopped")
        thread.join()


def test_live_mp4_is_reconnected_after_a_clean_end_with_a_true_gap(plan_for):
    pieces, sessions = fragments(noise(2 * FPS)), itertools.count()

    def answer(request):
        time.sleep(2 if next(sessions) else 0)
        request.stream(pieces, "video/mp4")

    with web_server(answer) as url, watching(plan_for(url)) as reports:
        gap = wait_until(lambda: reports.events("gap"))[0]
    assert (gap.reason, gap.live) == ("camera_lost", True)
    assert 1.5 < gap.end - gap.start < 4
    assert_tiles(reports.events())


def test_a_lost_session_is_freed_without_the_garbage_collector(plan_for):
    pieces = fragments(noise(FPS))
    gc.collect()
    gc.disable()
    try:
        with (
            web_server(lambda request: request.stream(pieces, "video/mp4")) as url,
            watching(plan_for(url)) as reports,
        ):
            wait_until(lambda: reports.statuses().count(True) >= 4)
            streams = [item for item in gc.get_objects() if type(item) is Stream]
    finally:
        gc.enable()
    assert sum(stream.source.location == url for stream in streams) <= 2


@pytest.mark.slow
def test_hls_gives_each_action_once_at_its_true_time_across_a_reconnection(
    plan_for, model, pictures
):
    filmed = pictures + pictures[-1:] * (-len(pictures) % (6 * FPS) + 48 * FPS)
    truth = actions_in(parse_all(model, frames_of(pictures)))
    camera = HlsCamera(broadcast(filmed), 6, already_filmed=9)
    with web_server(camera) as url, watching(plan_for(url, frozen_after=0)) as reports:
        wait_until(lambda: len(reports.events("action")) >= len(truth))
        camera.ended = True
        wait_until(lambda: any("now gives a recording" in text for text in reports[-1].problems))
        camera.ended = False
        wait_until(lambda: reports.statuses().count(True) == 2)
    found = reports.events("action")
    assert [action.label for action in found] == [action.label for action in truth]
    starts = [camera.began + action.start for action in truth]
    assert [action.start for action in found] == pytest.approx(starts, abs=1.2, rel=0)
    assert set(reports.gaps()) == {"camera_lost"}
    assert all(gap.end - gap.start < 1.2 for gap in reports.events("gap"))
    assert assert_tiles(reports.events())[1] < time.time()


@pytest.mark.slow
def test_an_hls_outage_that_the_server_can_make_up_cuts_no_action(plan_for, model, pictures):
    truth = actions_in(parse_all(model, frames_of(pictures)))
    filmed = pictures[:1] * 20 * FPS + pictures + pictures[-1:] * 30 * FPS
    camera = HlsCamera(broadcast(filmed), 1, already_filmed=20, keeps=20)
    with web_server(camera) as url, watching(plan_for(url, frozen_after=0)) as reports:
        wait_until(lambda: True in reports.statuses() and time.time() > camera.began + 23)
        camera.down = True  # in the middle of the walk
        wait_until(lambda: not reports[-1].online)
        camera.down = False
        wait_until(lambda: reports[-1].online and len(reports.events("action")) >= len(truth))
    found = [(action.label, action.end_reason) for action in reports.events("action")]
    assert found == [(action.label, "completed") for action in truth]
    assert not reports.gaps()


def test_a_frozen_session_is_replaced_and_is_one_gap_until_the_picture_moves(plan_for):
    still = noise(1)[0]
    # The later sessions code the same picture a little differently.
    sessions = [[still] * 20 * FPS, [still + 1] * 20 * FPS, [still + 2] * 20 * FPS, noise(20 * FPS)]
    sessions = [broadcast(pictures, keyframe_every=5) for pictures in sessions]
    with (
        web_server(lambda request: request.stream(sessions.pop(0))) as url,
        watching(plan_for(url, frozen_after=1)) as reports,
    ):
        wait_until(reports.gaps)
    assert (sessions, reports.gaps()) == ([], ["frozen"])
    assert reports.statuses() == [False, True, False, True, False]


@pytest.mark.slow
def test_a_refused_password_is_not_tried_again_until_the_settings_change(plan_for):
    gate, pieces = Gate("MD5"), broadcast(noise(10 * FPS))
    with web_server(gate.guarding(lambda request: request.stream(pieces))) as url:
        plan = plan_for(url, user="me", password="hunter2")
        for _ in ("first worker", "its replacement"):
            with watching(plan) as reports:
                wait_until(lambda reports=reports: len(reports) > 3)
            (problem,) = reports[-1].problems
            assert problem.startswith("door: cannot read")
            assert "password was refused; waiting 5 minutes" in problem
        assert gate.wrong_logins == 1
        with watching(plan_for(url, user="me", password="s3cr@t")) as reports:
            wait_until(lambda: True in reports.statuses())
        assert not reports[-1].problems


def test_waits_after_refusals_grow_to_half_an_hour(plan_for):
    plan, waits = plan_for("rtsp://127.0.0.1/"), []
    for _ in range(5):
        LockoutGuard(plan).note_refusal("refused")
        waits.append(round((LockoutGuard(plan).retry_at - time.monotonic()) / 60))
    assert waits == [5, 10, 20, 30, 30]


def test_a_camera_is_offline_while_it_pans_and_its_new_view_is_a_problem(plan_for, caplog):
    scene = cv2.resize(np.random.default_rng(0).integers(0, 200, (16, 30), np.uint8), (450, 240))
    lefts = [0] * 3 * FPS + list(range(0, 100, 2)) + [100] * 30 * FPS
    grain = itertools.cycle(picture // 8 for picture in noise(7, (320, 240)))
    pieces = broadcast([scene[:, left : left + 320] + next(grain) for left in lefts])
    with serving(pieces) as url, watching(plan_for(url)) as reports:
        wait_until(lambda: reports.gaps() and reports[-1].online and reports[-1].problems)
        (problem,) = reports[-1].problems
    assert reports.gaps() == ["moved"]
    assert reports.statuses() == [False, True, False, True, False]
    reasons = [reason for reason, _ in groupby(filter(None, (r.blind_reason for r in reports)))]
    assert reasons == ["moved", "stopped"]
    assert problem.startswith("door: ")
    assert caplog.messages.count(problem) == 1
    assert sum("camera is moving" in message for message in caplog.messages) == 1
    assert_tiles(reports.events())


class Computer(Clock):
    """A camera's parsers, on a computer whose clock the test sets."""

    def __init__(self, model, wrong_by=0, last_event=None):
        self.wrong_by = wrong_by
        self.true_epoch = time.time() - time.monotonic()
        self.clock = EventClock(self)
        resumptions = {"door": Resumption(last_event, "stopped", True)} if last_event else {}
        self.feeder = Feeder(Pipeline({"door": model}, in_daemon=True), self.clock, resumptions)
        self._moment = time.monotonic() - 5

    def epoch(self):
        return self.true_epoch + self.wrong_by

    def watch(self, wrong_by=None):
        """Set the clock, parse a second of video, and return the gaps and the error in time."""
        self.wrong_by = self.wrong_by if wrong_by is None else wrong_by
        self.clock.check()
        events = []
        for picture in noise(FPS):
            self._moment += 1 / FPS
            (fed,) = self.feeder.feed([ImageFrame(self._moment + self.clock.epoch, picture, True)])
            events += fed.events
        events += self.feeder.finish("camera_lost")
        gaps = [event.reason for event in events if event.type == "gap"]
        error = assert_tiles(events)[1] - self._moment - self.true_epoch
        self._moment += 1
        return gaps, round(error)


def test_a_restart_in_1970_is_reported_and_mended_when_the_clock_is_set(model):
    computer = Computer(model, wrong_by=60 - time.time(), last_event=time.time() - 60)
    assert computer.watch()[0] == []
    assert "clock is not set" in computer.feeder.clock_problem
    assert computer.watch(wrong_by=0) == (["clock_set"], 0)
    assert computer.feeder.clock_problem is None


def test_a_clock_that_is_set_before_the_first_frame_leaves_no_trace(model):
    computer = Computer(model, wrong_by=60 - time.time(), last_event=time.time() - 60)
    assert computer.watch(wrong_by=0) == (["stopped"], 0)


@pytest.mark.parametrize("ahead", [60, 8 * HOUR, 1e9])
def test_a_last_event_in_the_future_silences_and_misdates_nothing(model, ahead):
    computer = Computer(model, last_event=time.time() + ahead)
    assert computer.watch() == ([], 0)
    assert "behind the last event" in computer.feeder.clock_problem


@pytest.mark.parametrize(("step", "gaps"), [(HOUR, ["clock_set"]), (-HOUR, []), (-4, [])])
def test_a_step_while_the_camera_is_away_is_followed(model, step, gaps):
    computer = Computer(model, wrong_by=-step)
    computer.watch()
    assert computer.watch(wrong_by=0) == (gaps, 0)


def test_read_frames_never_goes_back_when_the_clock_does(monkeypatch):
    with serving(broadcast(noise(5 * FPS))) as url:
        frames, true_time = read_frames(url), time.time
        next(frames)
        monkeypatch.setattr(time, "time", lambda: true_time() - HOUR)
        with pytest.raises(SourceError, match="clock was set back"):
            list(frames)


def test_the_daemon_follows_its_clock_both_ways_without_reconnecting(
    daemon, mediamtx, mosquitto, tmp_path
):
    library = glob.glob("/usr/lib/*/faketime/libfaketimeMT.so.1")
    if not library:
        pytest.skip("libfaketime is not installed (see docs/architecture.md)")
    offset_file, inbox = tmp_path / "faketime", mosquitto.subscribe()

    def set_clock(wrong_by):
        (tmp_path / "next").write_text(f"{wrong_by:+.0f}\n")
        (tmp_path / "next").replace(offset_file)

    def wait_for_segment(wrong_by):
        def error():
            segments = inbox.events("segment")
            return segments and segments[-1]["end"] - time.time() - wrong_by

        wait_until(lambda: error() and -15 < error() < 1)

    faked = {
        "LD_PRELOAD": library[0],
        "FAKETIME_TIMESTAMP_FILE": str(offset_file),
        "FAKETIME_CACHE_DURATION": "1",
        "FAKETIME_DONT_FAKE_MONOTONIC": "1",
        "FAKETIME_FORCE_MONOTONIC_FIX": "0",
        "NO_FAKE_STAT": "1",
    }
    in_1970 = HOUR - round(time.time())
    set_clock(in_1970)
    daemon.configure({"door": mediamtx.url}).start(env=os.environ | faked)
    wait_for_segment(in_1970)
    assert any("clock is not set" in problem for problem in daemon.health()["problems"])
    for wrong_by in (8 * HOUR, 0):
        set_clock(wrong_by)
        wait_for_segment(wrong_by)
    wait_until(lambda: daemon.health()["status"] == "ok")
    assert daemon.metric("svp_camera_reconnects_total") == 0
    daemon.stop()
    wait_until(lambda: inbox.latest(daemon.STATUS) == "stopped")

    assert [gap["reason"] for gap in inbox.events("gap")] == ["clock_set"]
    assert all(0 < action["end"] - action["start"] < 20 for action in inbox.events("action"))
    assert_alerts_close(inbox.events())
