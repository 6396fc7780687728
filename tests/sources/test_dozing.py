import math
import time
from concurrent.futures import Future
from contextlib import closing
from dataclasses import replace
from types import SimpleNamespace

import av
import cv2
import numpy as np
import pytest

from daemons import Daemon
from servers import MediaMtx
from stream_svp import read_frames
from stream_svp.daemon.camera import Camera
from stream_svp.daemon.channel import Assignment
from stream_svp.daemon.plan import Plan
from stream_svp.features.view import View
from stream_svp.pipeline import Pipeline
from stream_svp.settings.schema import Settings
from stream_svp.sources import Source, open_feed
from stream_svp.sources.dozing import Dozer
from stream_svp.warmup import blank_model, rehearse
from support import assert_tiles, assert_whole, wait_until
from svp_trainer.demo.scene import empty_room

FPS = 10
MODEL = replace(blank_model(words=False), briefest_visit=5.0)
CONSTANT_RATE = {"x264-params": "bitrate=150:vbv-maxrate=150:vbv-bufsize=150:nal-hrd=cbr"}


def film(path, seconds, visits=(), codec="libx264", clock=False, noise=3, **options):
    """An empty room with sensor noise. During each visit, a figure crosses it."""
    room = cv2.cvtColor(empty_room(), cv2.COLOR_RGB2GRAY)
    grain = np.random.default_rng(0).normal(0, noise, (7, *room.shape))
    usual = {"preset": "veryfast", "bf": "0", "g": "20", "sc_threshold": "0", "threads": "1"}
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, FPS, usual | options, width=320, height=240)
        for number in range(round(seconds * FPS)):
            picture, moment = room.copy(), number / FPS
            for start, end in visits:
                if start <= moment < end:
                    x = 20 + 280 * (moment - start) / (end - start)
                    cv2.ellipse(picture, (int(x), 130), (14, 40), 0, 0, 360, 40, -1)
            if clock:
                cv2.putText(picture, str(int(moment)), (250, 30), 0, 1, 0, 3)
            noisy = (picture + grain[number % len(grain)]).clip(0, 255).astype(np.uint8)
            container.mux(stream.encode(av.VideoFrame.from_ndarray(noisy, "gray")))
        container.mux(stream.encode())
    return path


def watched(path, model=MODEL, **source):
    """The pictures that a pipeline is given, by time."""
    pipeline, pictures = Pipeline({"door": model}), {}
    with closing(open_feed(Source(str(path), **source), watcher=pipeline)) as feed:
        for frame in feed:
            pipeline.push(frame)
            pictures[frame.time] = frame.grey(160, 120)
    return pictures


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("plain.mp4", {}),
        ("constant.ts", CONSTANT_RATE),
        ("reordered.mp4", {"bf": "3"}),
        ("open.mkv", {"bf": "3", "x264-params": "open-gop=1"}),
        ("hevc.mp4", {"codec": "libx265", "x265-params": "scenecut=0:log-level=none:pools=none"}),
    ],
)
def test_every_frame_of_a_visit_is_seen_as_if_all_were_decoded(tmp_path, name, options):
    visits = [(12.3, 15.3), (31.9, 34.1)]
    path = film(tmp_path / name, 47.5, visits, **options)
    everything = {frame.time: frame.grey(160, 120) for frame in read_frames(path)}

    seen = watched(path)

    for start, end in visits:
        assert {at for at in everything if start - 0.1 <= at <= end} <= seen.keys()
    assert all(np.array_equal(picture, everything[at]) for at, picture in seen.items())
    assert max(seen) == max(everything)
    assert len(seen) < 0.7 * len(everything)


def test_a_visit_between_two_keyframes_shows_in_the_bit_rate(tmp_path):
    seen = watched(film(tmp_path / "a.mp4", 18, [(12.4, 13.6)], noise=1))
    assert {number / FPS for number in range(124, 136)} <= seen.keys()
    assert 9.0 not in seen


def test_with_rare_keyframes_it_wakes_as_soon_as_the_packets_swell(tmp_path):
    watcher = SimpleNamespace(longest_doze=math.inf, change_detector=lambda _: lambda frame: False)
    path, read, read_by = film(tmp_path / "a.mp4", 24, [(16.5, 22)], noise=1, g="40"), [], {}
    with closing(open_feed(Source(str(path)), watcher=watcher)) as feed:
        packets = feed.stream.packets()
        feed.stream.packets = lambda: (read.append(packet) or packet for packet in packets)
        for frame in feed:
            read_by[frame.time] = len(read) / FPS
    assert [time for time in read_by if 4 < time < 16] == [8, 12]
    assert read_by[16.5] < 18


def test_waking_decodes_each_frame_only_when_it_is_read(tmp_path):
    watcher = SimpleNamespace(longest_doze=math.inf, change_detector=lambda _: lambda frame: True)
    decoded, at_once = [], []
    with closing(open_feed(Source(str(film(tmp_path / "a.mp4", 8))), watcher=watcher)) as feed:
        decode = feed.stream.decode
        feed.stream.decode = lambda packet: decoded.append(packet) or decode(packet)
        for _ in feed:
            at_once.append(len(decoded))
            decoded.clear()
    assert len(at_once) == 8 * FPS < sum(at_once), "it dozed, and gave every frame"
    assert max(at_once) < FPS  # a keyframe interval holds twice as many


@pytest.mark.parametrize(
    ("options", "model", "source"),
    [
        ({"g": "30"}, MODEL, {}),
        ({"x264-params": "intra-refresh=1"}, MODEL, {}),
        ({}, replace(MODEL, briefest_visit=1.5), {}),
        ({}, MODEL, {"doze": False}),
    ],
    ids=["rare keyframes", "intra refresh", "brief actions", "switched off"],
)
def test_it_stays_awake_if_dozing_could_miss_something(tmp_path, options, model, source):
    assert len(watched(film(tmp_path / "a.mp4", 14, **options), model, **source)) == 14 * FPS


def test_a_masked_clock_does_not_keep_it_awake(tmp_path):
    path = film(tmp_path / "a.mp4", 20, clock=True)
    masked = MODEL.tuned(view=View(masks=(((0.7, 0), (1, 0), (1, 0.2), (0.7, 0.2)),)))
    assert len(watched(path)) == 20 * FPS
    assert len(watched(path, masked)) < 12 * FPS


def test_a_live_camera_dozes_and_its_time_is_tiled_up_to_the_stop(tmp_path, mosquitto):
    MODEL.save(tmp_path / "m.svp")
    with (
        MediaMtx(tmp_path / "server", film(tmp_path / "a.mp4", 20)) as server,
        Daemon(tmp_path / "daemon", mosquitto.url, tmp_path / "m.svp") as daemon,
    ):
        inbox = mosquitto.subscribe()
        daemon.configure({"door": server.url}).start()
        wait_until(lambda: daemon.metric("svp_camera_frames_dozed_total") > 30)
        assert daemon.health()["cameras"] == {"door": "online"}
        daemon.stop()
        stopped_at = time.time()
    wait_until(lambda: inbox.texts(Daemon.STATUS)[-1] == "stopped")
    assert stopped_at - 10 < assert_whole(inbox.events())[1] < stopped_at + 0.5


@pytest.mark.servers
def test_a_stop_just_at_a_dozed_keyframe_reports_no_time_to_come(tmp_path, monkeypatch):
    MODEL.save(tmp_path / "m.svp")
    rehearse(MODEL)
    reports, stop, decode, deadline = [], Future(), Dozer.decode, time.monotonic() + 120

    def decode_and_stop(dozer, *arguments):
        was_dozing, frames = dozer.is_dozing, decode(dozer, *arguments)
        assert time.monotonic() < deadline, "it never dozed"
        if was_dozing and dozer.is_dozing and frames:
            stop.set_result("stopped")
        return frames

    monkeypatch.setattr(Dozer, "decode", decode_and_stop)
    with MediaMtx(tmp_path / "server", film(tmp_path / "a.mp4", 20)) as server:
        cameras = {"door": {"source": server.url, "model": tmp_path / "m.svp"}}
        values = {"mqtt": {"url": "127.0.0.1"}, "state_dir": tmp_path, "cameras": cameras}
        plan = Plan.of(Settings.checked(values)).cameras["door"]
        Camera(Assignment(plan, {}), reports.append, stop).run()
        stopped_at = time.time()
    events = [event for report in reports for event in report.events]
    assert assert_tiles(events)[1] < stopped_at + 0.5
