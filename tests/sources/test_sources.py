"""Every kind of source opens, and is known for live or not by what it sends."""

import ctypes.util
import itertools
import threading
import time
from contextlib import closing, suppress

import av
import cv2
import numpy as np
import pytest
import trustme

from cameras import (
    FPS,
    Gate,
    broadcast,
    first_frames,
    fragments,
    guarded_rtsp,
    logged_in,
    noise,
    serving,
    snapshots,
    web_server,
)
from servers import free_port, is_listening, open_to_all, tls
from stream_svp import InputError, SourceError, read_frames
from stream_svp.sources import Source, demuxing, open_feed
from stream_svp.sources.live import Pause
from support import cli, wait_until


@pytest.mark.parametrize("stated_duration", [0, 3600])
def test_fragmented_mp4_with_no_length_is_live_and_its_end_is_a_fault(stated_duration):
    with serving(fragments(noise(2 * FPS), stated_duration), "video/mp4") as url:
        began, frames = time.time(), []
        with pytest.raises(SourceError, match="stopped sending"):
            frames.extend(read_frames(f"{url}stream.mp4"))
    assert all(frame.live for frame in frames)
    assert [frame.time - began for frame in frames] == pytest.approx(np.arange(50) / FPS, abs=0.5)


def test_opening_a_camera_prints_no_warning():
    with serving(broadcast(noise(3 * FPS))) as url:
        assert cli("probe", url, "--seconds", 1).stderr == ""


def test_a_backlog_at_the_start_of_a_stream_is_dated_in_the_past():
    with serving(broadcast(noise(7 * FPS)), backlog=4 * FPS) as url:
        began = time.time()
        frames = first_frames(url, 5 * FPS)
    assert frames[0].time == pytest.approx(began - 4, abs=0.5)


@pytest.mark.slow
def test_fragments_of_six_seconds_leave_no_gap():
    pieces = fragments(noise(12 * FPS), fragment_frames=6 * FPS)
    with serving(pieces, "video/mp4", backlog=6 * FPS - 1) as url:
        began, items = time.time(), []
        with closing(open_feed(Source(url))) as feed, suppress(SourceError):
            items.extend(item for item in feed if item is not Pause.WAITING)
    assert [item.time - began for item in items] == pytest.approx(np.arange(-150, 150) / FPS, abs=1)


@pytest.mark.parametrize("with_length", [True, False])
@pytest.mark.parametrize("make", [broadcast, fragments])
def test_a_finite_file_over_http_is_a_recording(make, with_length):
    pieces = make(noise(10 * FPS))

    def answer(request):
        request.reply(b"".join(pieces)) if with_length else request.stream(pieces, fps=1e9)

    with web_server(answer) as url:
        frames = list(read_frames(url))
    assert not any(frame.live for frame in frames)
    assert [frame.time for frame in frames] == pytest.approx(np.arange(10 * FPS) / FPS)


@pytest.mark.parametrize(("suffix", "path"), [(".jpg", "snap.jpg"), (".png", "cgi?a=b c")])
def test_a_snapshot_is_polled_and_can_be_recorded(suffix, path, tmp_path):
    with web_server(snapshots(suffix)) as url:
        frames = first_frames(url + path, 8)
        clip = cli("record", url + path, "-o", tmp_path, "--duration", 2).stdout.strip()
    assert len({frame.grey(96, 64).tobytes() for frame in frames}) == 8
    assert np.median(np.diff([frame.time for frame in frames])) == pytest.approx(0.2, abs=0.05)
    assert len(list(read_frames(clip))) > 2


def test_a_snapshot_may_have_no_length_and_may_fail_now_and_then():
    jpeg, turns = cv2.imencode(".jpg", noise(1)[0])[1].tobytes(), itertools.count(1)

    def answer(request):
        request.stream([jpeg[:9], jpeg[9:]]) if next(turns) % 3 else request.reply(status=503)

    with web_server(answer) as url:
        first_frames(url, 5, rate=20)


def test_raw_motion_jpeg_is_a_stream_and_not_a_snapshot():
    jpegs = [cv2.imencode(".jpg", picture)[1].tobytes() for picture in noise(60)]
    with serving(jpegs, "image/jpeg") as url:
        assert len({frame.grey(96, 64).tobytes() for frame in first_frames(url, 20)}) == 20


@pytest.fixture
def certificate(tmp_path):
    """The authority's file, and the key and certificate of a server on loopback."""
    authority, ca_file, server_file = trustme.CA(), tmp_path / "ca.pem", tmp_path / "server.pem"
    authority.cert_pem.write_to_path(ca_file)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(server_file)
    return ca_file, str(server_file)


def assert_verified(url, ca_file):
    first_frames(url, 2, ca_file=ca_file)
    first_frames(url, 2, tls_verify=False)
    with pytest.raises(SourceError, match="certificate is not trusted"):
        first_frames(url)


def test_https_is_verified(certificate):
    with web_server(snapshots(), tls(certificate[1])) as url:
        assert_verified(url, certificate[0])


@pytest.mark.servers
def test_rtsp_logs_in_with_sha_256_digests(tmp_path, clip, certificate):
    gate = Gate("MD5", "SHA-256")
    with open_to_all(tmp_path, clip) as server:
        with guarded_rtsp(gate, server.port) as url:
            first_frames(logged_in(url), 50)
        with guarded_rtsp(gate, server.port, tls(certificate[1])) as url:
            assert_verified(logged_in(url), certificate[0])
        wait_until(lambda: "rtsp relay" not in [thread.name for thread in threading.enumerate()])
    assert gate.wrong_logins == 0


@pytest.mark.servers
def test_rtmp_and_rtmps_are_live(tmp_path, clip, certificate):
    port, secure_port = free_port(), free_port()
    rtmp = {"rtmp": True, "rtmpAddress": f"127.0.0.1:{port}", "rtmpEncryption": "optional"}
    rtmp |= dict.fromkeys(["rtmpServerKey", "rtmpServerCert"], certificate[1])
    with open_to_all(tmp_path, clip, rtmpsAddress=f"127.0.0.1:{secure_port}", **rtmp):
        wait_until(lambda: is_listening(secure_port))
        first_frames(f"rtmp://127.0.0.1:{port}/cam", 30)
        assert_verified(f"rtmps://127.0.0.1:{secure_port}/cam", certificate[0])
        with pytest.raises(SourceError, match="stream key") as caught:
            first_frames(f"rtmp://127.0.0.1:{port}/live/hunter2")
    assert "hunter2" not in str(caught.value)


@pytest.mark.servers
def test_srt_is_live_and_names_a_wrong_passphrase(tmp_path, clip, capfd):
    if not any(map(ctypes.util.find_library, ["srt-gnutls", "srt"])):
        pytest.skip("libsrt is not installed (see docs/architecture.md)")
    port = free_port()
    path = {"alwaysAvailable": True, "alwaysAvailableFile": str(clip)}
    paths = {"cam": path | {"srtReadPassphrase": "hunter2@long"}}
    with open_to_all(
        tmp_path, clip, srt=True, srtAddress=f"127.0.0.1:{port}", paths=paths
    ) as server:
        url = f"srt://127.0.0.1:{port}?streamid=#!::m=request,r=cam&passphrase=hunter2@long"
        with pytest.raises(SourceError, match="passphrase") as caught:
            first_frames(url + "er")
        first_frames(url, 30)
        frames = read_frames(url)
        next(frames)
        server.kill()
        with pytest.raises(SourceError, match="stopped sending"):
            list(frames)
    assert "hunter2" not in str(caught.value) + capfd.readouterr().err
    with pytest.raises(InputError, match="mode=caller"):
        first_frames(url + "&mode=listener")


def test_an_unplugged_webcam_is_a_fault_that_may_pass(tmp_path):
    (tmp_path / "cage").symlink_to("/dev/video987")
    for device in ("/dev/video987", "/dev/v4l/by-id/usb-absent", tmp_path / "cage"):
        with pytest.raises(SourceError, match="no such webcam"):
            next(read_frames(device))


def test_a_session_that_goes_on_with_only_sound_is_ended(monkeypatch, tmp_path):
    monkeypatch.setattr(demuxing, "LONGEST_SILENCE", 2)
    with av.open(tmp_path / "a.ts", "w") as container:
        video = container.add_stream("libx264", FPS, width=96, height=64)
        sound = container.add_stream("mp2", 48000, layout="mono")
        for picture in noise(FPS):
            container.mux(video.encode(av.VideoFrame.from_ndarray(picture, "gray")))
        container.mux(video.encode())
        for _ in range(2000):
            silence = av.AudioFrame.from_ndarray(np.zeros((1, 1152), np.int16), "s16", "mono")
            silence.sample_rate = 48000
            container.mux(sound.encode(silence))
    data = (tmp_path / "a.ts").read_bytes()
    pieces = [data[start : start + 1880] for start in range(0, len(data), 1880)]
    with serving(pieces) as url, pytest.raises(SourceError, match="sent no video"):
        list(read_frames(url))
