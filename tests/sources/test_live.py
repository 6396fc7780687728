"""Reading cameras that misbehave."""

import time
from contextlib import closing, suppress
from itertools import groupby, islice

import cv2
import numpy as np
import pytest
import trustme

from cameras import FPS, broadcast, noise, serving
from servers import MediaMtx, free_port, is_listening
from stream_svp import SourceError
from stream_svp.sources import Source, frames_of, open_feed
from stream_svp.sources.freeze import FreezeDetector
from stream_svp.sources.live import SKIP_BEYOND, LiveOptions, Pause
from support import wait_until


def everything(url, frozen_after=0):
    items = []
    with (
        closing(
            open_feed(Source(url), live=LiveOptions(freeze=FreezeDetector(frozen_after)))
        ) as feed,
        suppress(SourceError),
    ):
        items.extend(item for item in feed if item is not Pause.WAITING)
    return items, feed.tally


def story(items):
    return [kind for kind, _ in groupby(i if isinstance(i, Pause) else "seen" for i in items)]


def test_wraps_resets_outliers_and_a_change_of_size_leave_time_even():
    stamps = np.r_[95443 + np.arange(50) / FPS, np.arange(50) / FPS]
    stamps[70] += 7200
    pieces = broadcast(noise(50), stamps[:50]) + broadcast(noise(50, (160, 90)), stamps[50:])
    with serving(pieces) as url:
        frames, _ = everything(url)
    assert np.diff([frame.time for frame in frames]) == pytest.approx(1 / FPS, rel=0.02)
    assert [size for size, _ in groupby(frame.size for frame in frames)] == [(96, 64), (160, 90)]
    assert {frame.grey(40, 30).shape for frame in frames} == {(30, 40)}


@pytest.mark.slow
def test_a_camera_joined_long_before_a_keyframe_is_waited_for():
    with serving(broadcast(noise(8 * FPS), keyframe_every=7 * FPS)[3:]) as url:
        items, _ = everything(url)
    assert story(items) == [Pause.NO_FRAMES, "seen"]


def test_damage_is_passed_over():
    pieces, random = broadcast(noise(3 * FPS)), np.random.default_rng(0)
    pieces[30:33] = [piece[:60] + random.bytes(len(piece) - 60) for piece in pieces[30:33]]
    with serving(pieces) as url:
        frames, _ = everything(url)
    assert story(frames) == ["seen"]
    assert frames[-1].time - frames[0].time == pytest.approx(3, abs=0.15)


def test_a_repeated_picture_is_frozen_until_something_changes():
    still = noise(1) * (4 * FPS + 10)
    with serving(broadcast([*still, *(picture + 80 for picture in noise(5))])) as url:
        items, _ = everything(url, frozen_after=1.5)
    assert story(items) == ["seen", Pause.FROZEN, "seen"]


def test_a_still_scene_that_is_repeated_only_between_keyframes_is_not_frozen():
    pictures = [picture for picture in noise(2) for _ in range(2 * FPS)]
    with serving(broadcast(pictures, keyframe_every=2 * FPS)) as url:
        items, _ = everything(url, frozen_after=0.5)
    assert story(items) == ["seen"]


@pytest.mark.slow
def test_motion_jpeg_is_timed_by_its_arrival():
    jpegs = [cv2.imencode(".jpg", picture)[1].tobytes() for picture in noise(30)]
    head = b"--frame\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n"
    pieces = [head % len(jpeg) + jpeg + b"\r\n" for jpeg in jpegs]
    with serving(pieces, "multipart/x-mixed-replace; boundary=frame", fps=5) as url:
        frames, _ = everything(url)
    assert np.median(np.diff([frame.time for frame in frames])) == pytest.approx(0.2, abs=0.03)


@pytest.mark.parametrize(("cost", "blinded"), [(0.08, False), (0.6, True)])
@pytest.mark.slow
def test_a_slow_reader_is_given_less_and_never_falls_far_behind(cost, blinded):
    with serving(broadcast(noise(8 * FPS))) as url, closing(open_feed(Source(url))) as feed:
        items, lags = [], []
        with suppress(SourceError):
            for item in feed:
                items.append(item)
                if not isinstance(item, Pause):
                    lags.append(feed.lag)
                    time.sleep(cost)
    assert max(lags) <= SKIP_BEYOND
    assert feed.tally["shed"] + len(lags) == pytest.approx(8 * FPS, abs=3)
    assert feed.tally["shed"] > FPS
    assert (Pause.OVERLOAD in items) == blinded


def test_a_frozen_server_ends_the_stream(mediamtx):
    frames = frames_of(Source(mediamtx.url))
    next(frames)
    with mediamtx.frozen(), pytest.raises(SourceError, match="did not answer in time"):
        list(frames)


def test_a_wrong_path_is_named(mediamtx):
    with pytest.raises(SourceError, match="no stream at that path"):
        next(frames_of(Source(f"{mediamtx.url}-wrong")))


@pytest.mark.servers
def test_rtsp_can_use_udp(tmp_path, clip):
    port = free_port() // 2 * 2
    udp = {"rtpAddress": f"127.0.0.1:{port}", "rtcpAddress": f"127.0.0.1:{port + 1}"}
    with MediaMtx(tmp_path / "m", clip, rtspTransports=["udp"], **udp) as server:
        assert len(list(islice(frames_of(Source(server.url, transport="udp")), 5))) == 5


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1"])
@pytest.mark.parametrize("genuine", [True, False])
@pytest.mark.servers
def test_rtsps_is_verified(tmp_path, clip, host, genuine):
    authority, ca_file, port = trustme.CA(), tmp_path / "ca.pem", free_port()
    authority.cert_pem.write_to_path(ca_file)
    certificate = authority.issue_cert(host if genuine else "another.example")
    certificate.private_key_and_cert_chain_pem.write_to_path(tmp_path / "s.pem")
    tls = dict.fromkeys(["rtspServerKey", "rtspServerCert"], str(tmp_path / "s.pem"))
    tls |= {"rtspEncryption": "optional", "rtspsAddress": f"127.0.0.1:{port}"}
    with MediaMtx(tmp_path / "m", clip, **tls) as server:
        url = f"rtsps://cam:{server.PASSWORD}@{host}:{port}/cam"

        def opens(**options):
            try:
                return bool(next(frames_of(Source(url, **options))))
            except SourceError as error:
                return "certificate" not in str(error) and pytest.fail(str(error))

        wait_until(lambda: is_listening(port))
        assert opens(tls_verify=False)
        assert not opens()
        assert opens(ca_file=ca_file) == genuine
