"""`probe`, `record`, and the clips that the daemon saves."""

import json
import signal
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest

from cameras import FPS, broadcast, noise, serving
from servers import MediaMtx
from stream_svp import Parser, SvpError, read_frames
from stream_svp.clips.coding import Coding
from stream_svp.clips.folder import ClipFolder, Label
from stream_svp.clips.record import Recorder
from stream_svp.probing import busy_pictures
from stream_svp.settings.schema import ClipSettings
from stream_svp.sources import Source
from stream_svp.sources.stream import Stream
from support import PROGRAM, cli, frames_of, running, wait_until
from svp_trainer.demo.camera import http_camera


def pictures_of(*paths):
    return [frame.grey(32, 24).tobytes() for path in paths for frame in read_frames(path)]


def test_probe_measures_a_camera_and_explains_failures(mediamtx):
    text = cli("probe", mediamtx.url).stdout
    for fact in ("h264", "320x240", "(live)", "such cameras"):
        assert fact in text
    assert "s3cr" not in text
    wrong = mediamtx.url.replace("s3cr", "x")
    assert "password was refused" in cli("probe", wrong, status=1).stderr
    assert "no stream at that path" in cli("probe", f"{mediamtx.url}x", status=1).stderr


def test_the_pictures_that_probe_times_are_really_parsed(model):
    parser = Parser(model)
    for frame in frames_of(busy_pictures(), model.features.rate):
        parser.push(frame)
        assert parser.blind_reason is None


@pytest.mark.servers
def test_probe_tells_a_session_with_no_media(tmp_path):
    with (
        MediaMtx(tmp_path / "m", None, paths={"cam": {}}, readTimeout="60s") as server,
        server.silent_publisher(),
    ):
        assert "sent no video" in cli("probe", server.url, status=1).stderr


@pytest.mark.parametrize("name", ["traffic_camera.mp4", "cuc_ieschool.ts", "no_duration.webm"])
def test_clips_hold_the_very_same_pictures(data, tmp_path, name):
    source = data / "cameras" / name
    clips = cli("record", source, "-o", tmp_path, "--length", 10).stdout.splitlines()
    assert pictures_of(*clips) == pictures_of(source)


def test_ctrl_c_finishes_the_clip_under_way(mediamtx, clip, tmp_path):
    command = [*PROGRAM, "record", mediamtx.url, "-o", tmp_path / "clips", "--length", 2]
    with running(command, tmp_path / "record.out") as process:
        wait_until((tmp_path / "record.out").read_text)
        process.send_signal(signal.SIGINT)
        assert process.wait(30) == 0
    clips = (tmp_path / "record.out").read_text().splitlines()
    assert set(map(Path, clips)) == set((tmp_path / "clips").iterdir())
    assert len(clips) >= 2
    assert set(pictures_of(*clips)) <= set(pictures_of(clip))


def test_a_recording_that_ends_before_a_keyframe_is_never_silently_empty(tmp_path):
    with serving(broadcast(noise(6 * FPS), keyframe_every=2 * FPS)[1:]) as url:
        clip = cli("record", url, "-o", tmp_path, "--duration", 1).stdout.strip()
        with pytest.raises(SvpError, match="no keyframe had come"):
            list(Recorder(Source(url), lambda: True).clips(tmp_path, "door", 60))
    assert pictures_of(clip)


def test_a_lost_camera_leaves_a_whole_clip_with_even_times(tmp_path):
    stamps = np.r_[np.arange(40), np.arange(35)] / FPS + 500
    with serving(broadcast(noise(75), stamps)) as url:
        result = cli("record", url, "-o", tmp_path, status=1)
    times = [frame.time for frame in read_frames(result.stdout.strip())]
    assert times == pytest.approx(np.arange(75) / FPS, abs=1e-3)


def test_the_daemons_clips_come_with_labels_that_fit_them(daemon, clip, model_path, tmp_path):
    folder = tmp_path / "clips"
    with http_camera(clip) as url:  # from its start, where a looping camera is joined anywhere
        daemon.configure({"../door": {"source": url, "clips": {"folder": folder}}}).start()
        wait_until(lambda: daemon.metric("svp_camera_events_total", type="action") >= 2)
        daemon.stop()
    cli("confirm", *folder.glob("*.mp4"))
    scores = json.loads(cli("evaluate", model_path, folder, "--json").stdout)
    assert scores["labels"]["fall"]["found"] == 1
    assert scores["labels"]["fall"]["boundary_error"] < 0.3


def test_the_quota_removes_the_oldest_but_never_a_corrected_clip(clip, tmp_path):
    with closing(Stream(Source(str(clip)))) as stream:
        retime = stream.retimer()
        packets = [retime(packet, 0) for packet in stream.packets() if packet.size]
        quota = 2.5 * clip.stat().st_size / 1e6
        folder = ClipFolder(ClipSettings(folder=tmp_path, quota_mb=quota), "door")

        def add(day):
            time = 1.8e9 + day * 86400
            folder.add(
                folder.new_name(time, ".mp4"),
                time,
                Coding(stream),
                packets,
                [Label(1, 2, "=fall", "")],
            )
            return sorted(tmp_path.glob("*.csv"))

        (first,) = add(1)
        assert ",'=fall" in first.read_text()
        first.write_text(first.read_text().replace("fall", "sit"))
        second = add(2)[1]
        kept, third = add(3)
        assert (kept, second.exists(), len(list(tmp_path.glob("*.mp4")))) == (first, False, 2)
        cli("confirm", third.with_suffix(".mp4"))
        with pytest.raises(SvpError, match="confirmed clips fill the quota"):
            add(4)
