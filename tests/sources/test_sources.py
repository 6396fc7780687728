"""Every kind of source opens, and is known for live or not by what it sends."""

import ctypes.util
import io
import itertools
import re
import ssl
import threading
import time
from contextlib import closing, suppress
from hashlib import md5
from itertools import islice

import av
import cv2
import numpy as np
import pytest
import trustme

from cameras import (
    FPS,
    BufferingHlsCamera,
    Gate,
    HlsCamera,
    broadcast,
    fragments,
    guarded_rtsp,
    noise,
    serving,
    web_server,
)
from servers import free_port, is_listening, open_to_all
from stream_svp import InputError, SourceError, read_frames
from stream_svp.sources import Source, demuxing, frames_of, open_feed
from stream_svp.sources.cameras.login import Login, challenges_in
from stream_svp.sources.cameras.playlist import Playlist, Resource
from stream_svp.sources.live import Pause
from stream_svp.sources.source import LoginRefused
from support import cli, wait_until


def first_frames(url, count=5, **options):
    """Each must be live, and dated between a minute ago and the moment when it is read."""
    frames = []
    with closing(frames_of(Source(url, **options))) as source:
        for frame in islice(source, count):
            assert frame.live
            assert time.time() - 60 < frame.time < time.time() + 0.1
            frames.append(frame)
    assert len(frames) == count
    return frames


def snapshots(suffix=".jpg"):
    pictures = itertools.cycle(cv2.imencode(suffix, picture)[1].tobytes() for picture in noise(20))
    return lambda request: request.reply(next(pictures))


def logged_in(url, password="s3cr@t"):
    return url.replace("://", f"://me:{password}@")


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


def test_a_recorded_playlist_may_have_gaps_but_may_not_lack_a_segment():
    camera = HlsCamera(broadcast(noise(4 * FPS)), 1, already_filmed=4)
    camera.ended, camera.gaps = True, {2}
    with web_server(camera) as url:
        assert len(list(read_frames(url))) == 3 * FPS
        camera.gaps, camera.gone = set(), {2}
        with pytest.raises(SourceError, match="no stream at that path"):
            list(read_frames(url))


def test_a_recorded_playlist_may_be_byte_ranges_of_one_fragmented_file():
    data = b"".join(fragments(noise(2 * FPS)))
    starts = [found.start() - 4 for found in re.finditer(b"moof", data)][::FPS]
    lines = ["#EXTM3U", "#EXT-X-TARGETDURATION:1"]
    lines += [f'#EXT-X-MAP:URI="a.mp4",BYTERANGE="{starts[0]}@0"']
    for start, end in itertools.pairwise([*starts, len(data)]):
        lines += ["#EXTINF:1,", f"#EXT-X-BYTERANGE:{end - start}@{start}", "a.mp4"]

    def answer(request):
        if not request.path.endswith(".mp4"):
            return request.reply("\n".join([*lines, "#EXT-X-ENDLIST"]).encode())
        first, last = map(int, re.findall(r"\d+", request.headers["Range"]))
        return request.reply(data[first : last + 1], status=206)

    with web_server(answer) as url:
        times = [frame.time for frame in read_frames(url)]
    assert times == pytest.approx(np.arange(2 * FPS) / FPS)


def test_a_playlist_that_has_ended_is_a_recording():
    camera = HlsCamera(broadcast(noise(3 * FPS)), 1, already_filmed=3)
    camera.ended = True
    with web_server(camera) as url:
        times = [frame.time for frame in read_frames(f"{url}index.m3u8")]
    assert times == pytest.approx(np.arange(3 * FPS) / FPS)


@pytest.mark.slow
def test_live_hls_gives_every_frame_once_at_its_true_time_through_an_outage():
    camera = HlsCamera(broadcast(noise(30 * FPS)), 1, already_filmed=2)
    with web_server(camera) as url, closing(read_frames(url)) as source:
        frames = list(islice(source, 4 * FPS))
        camera.down = True
        threading.Timer(2.5, setattr, [camera, "down", False]).start()
        for frame in islice(source, 4 * FPS):
            assert frame.time < time.time()
            frames.append(frame)
    late = np.array([frame.time for frame in frames]) - camera.began - np.arange(8 * FPS) / FPS
    assert -0.1 < late.min() < late.max() < 1


def numbered(frames, pieces):
    """Which picture of the broadcast each frame is, exactly, or -1 if it is none of them."""
    with av.open(io.BytesIO(b"".join(pieces))) as container:
        pictures = [frame.to_ndarray(format="gray") for frame in container.decode(video=0)]
    numbers = {picture.tobytes(): number for number, picture in enumerate(pictures)}
    return np.array([numbers.get(frame.grey(96, 64).tobytes(), -1) for frame in frames])


def test_hls_from_a_server_that_ignores_segment_numbers_gives_every_picture_in_order():
    pieces = broadcast(noise(20 * FPS))
    with web_server(BufferingHlsCamera(pieces)) as url:
        frames = first_frames(url, 3 * FPS)
    assert list(numbered(frames, pieces)) == list(range(3 * FPS))


@pytest.mark.parametrize(
    ("gaps", "gone", "expected"),
    [
        ({3}, set(), [0, 1, 2, 4]),
        ({1}, set(), [0, 2, 3]),
        ({0, 2}, set(), [1, 3]),
        (set(), {1}, [2, 3]),
    ],
    ids=["while live", "in the backlog", "the newest", "unmarked"],
)
def test_hls_passes_over_missing_segments_and_keeps_true_times(gaps, gone, expected):
    pieces = broadcast(noise(20 * FPS))
    camera = HlsCamera(pieces, 1, already_filmed=3)
    camera.gaps, camera.gone = gaps, gone
    with web_server(camera) as url:
        frames = first_frames(url, len(expected) * FPS)
    numbers = numbered(frames, pieces)
    assert list(numbers) == [segment * FPS + frame for segment in expected for frame in range(FPS)]
    late = np.array([frame.time for frame in frames]) - camera.began - numbers / FPS
    assert -0.1 < late.min() <= late.max() < 0.9


def test_a_playlist_is_read_with_its_variants_headers_and_byte_ranges():
    master = Playlist.parse(
        '#EXTM3U\r\n#EXT-X-STREAM-INF:BANDWIDTH=9,CODECS="mp4a.40.2"\r\nsound.m3u8\r\n'
        '#EXT-X-STREAM-INF:CODECS="avc1.4d,mp4a.40.2",BANDWIDTH=5\r\nlow/a.m3u8?k=1\r\n',
        "http://cam/live/index.m3u8",
    )
    assert master.variants == [(5, "http://cam/live/low/a.m3u8?k=1")]
    media = Playlist.parse(
        '#EXTM3U\n#EXT-X-MEDIA-SEQUENCE:7\n#EXT-X-MAP:URI="a.mp4",BYTERANGE="10@0"\n'
        "#EXTINF:2,\n#EXT-X-BYTERANGE:20@10\na.mp4\n#EXTINF:1.5,\n#EXT-X-BYTERANGE:5\na.mp4",
        "http://cam/",
    )
    header, second = (Resource("http://cam/a.mp4", part) for part in (range(10), range(30, 35)))
    assert media.segments[1] == (8, 1.5, second, header)


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("#EXTINF:1,\nfile:///gone.ts", "not an HTTP URL"),
        ('#EXT-X-KEY:METHOD=AES-128,URI="key"\n#EXTINF:1,\n0.ts', "encrypted"),
        ("#EXTINF:soon,\n0.ts", "damaged"),
        ("#EXT-X-TARGETDURATION:6", "sent no video"),
        ("#EXT-X-GAP\n#EXTINF:1,\n0.ts", "sent no video"),
    ],
)
def test_a_playlist_that_cannot_be_followed_says_why(line, cause):
    with (
        web_server(lambda request: request.reply(f"#EXTM3U\n{line}".encode())) as url,
        pytest.raises(SourceError, match=cause),
    ):
        first_frames(url)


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


@pytest.mark.parametrize("ways", [["Basic"], ["MD5"], ["SHA-256"], ["MD5", "SHA-256", "Basic"]])
def test_http_logs_in_and_tries_a_wrong_password_once(ways):
    gate = Gate(*ways)
    with web_server(gate.guarding(snapshots())) as url:
        with closing(read_frames(logged_in(url), rate=20)) as frames:
            next(frames)
            gate.nonce = "second"
            assert len(list(islice(frames, 5))) == 5
        assert gate.wrong_logins == 0
        with pytest.raises(LoginRefused, match="password was refused"):
            first_frames(logged_in(url, "wrong"))
        with pytest.raises(LoginRefused, match="needs a user name"):
            first_frames(url)
    assert gate.wrong_logins == 1


REALMS = ["Caméra à l'entrée".encode(), "Caméra".encode("latin-1"), "摄像机".encode("gbk")]


@pytest.mark.parametrize("realm", REALMS)
def test_http_logs_in_to_a_realm_that_is_not_ascii(realm):
    with web_server(Gate("MD5", realm=realm).guarding(snapshots())) as url:
        first_frames(logged_in(url), 1)


@pytest.mark.servers
def test_rtsp_logs_in_to_a_realm_that_is_not_ascii(tmp_path, clip):
    with open_to_all(tmp_path, clip) as server:
        for realm in REALMS:
            with guarded_rtsp(Gate("SHA-256", realm=realm), server.port) as url:
                first_frames(logged_in(url), 1)


def test_a_digest_is_made_of_a_login_in_utf_8():
    login = Login(Source("http://Jäsøn:пароль@127.0.0.1/"))
    login.take(challenges_in(['Digest realm="r", nonce="n"']))
    secret, request = (md5(text.encode()).hexdigest() for text in ("Jäsøn:r:пароль", "GET:/"))
    header = login.authorization("GET", "/").encode("latin-1").decode()
    assert 'username="Jäsøn"' in header
    assert md5(f"{secret}:n:{request}".encode()).hexdigest() in header


def test_an_unknown_kind_of_login_is_named():
    with (
        web_server(Gate("SHA-1").guarding(snapshots())) as url,
        pytest.raises(LoginRefused, match="asks for a SHA-1 digest"),
    ):
        first_frames(logged_in(url))


def test_a_redirect_to_another_host_is_followed_without_the_password():
    proofs, answer = [], snapshots()

    def elsewhere(request):
        proofs.append(request.headers["Authorization"])
        answer(request)

    with web_server(elsewhere) as other:
        moved = [("Location", other.replace("127.0.0.1", "localhost"))]
        redirect = Gate("Basic").guarding(lambda request: request.reply(status=302, headers=moved))
        with web_server(redirect) as url:
            first_frames(logged_in(url), 2)
    assert set(proofs) == {None}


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


@pytest.fixture
def tls(certificate):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate[1])
    return context


def test_https_is_verified(certificate, tls):
    with web_server(snapshots(), tls) as url:
        assert_verified(url, certificate[0])


@pytest.mark.servers
def test_rtsp_logs_in_with_sha_256_digests(tmp_path, clip, certificate, tls):
    gate = Gate("MD5", "SHA-256")
    with open_to_all(tmp_path, clip) as server:
        with guarded_rtsp(gate, server.port) as url:
            first_frames(logged_in(url), 50)
        with guarded_rtsp(gate, server.port, tls) as url:
            assert_verified(logged_in(url), certificate[0])
        wait_until(lambda: "rtsp relay" not in [thread.name for thread in threading.enumerate()])
    assert gate.wrong_logins == 0


def test_a_digest_is_that_of_the_example_in_rfc_7616(monkeypatch):
    monkeypatch.setattr(
        "secrets.token_hex", lambda _: "f2/wE4q74E6zIJEtWaHKaf5wv/H5QzzpXusqGemxURZJ"
    )
    login = Login(Source("http://Mufasa:Circle of Life@127.0.0.1/"))
    header = (
        'Digest realm="http-auth@example.org", qop="auth, auth-int", algorithm=SHA-256, '
        'nonce="7ypf/xlj9XXwfDPEoM4URrv/xwf94BcCAzFZH4GiTo0v", Basic realm="other"'
    )
    login.take(challenges_in([header]))
    expected = 'response="753927fa0e85d155564e2e272a28d1802ca10daf4496794697cf8db5856cb6c1"'
    assert expected in login.authorization("GET", "/dir/index.html")


@pytest.mark.parametrize(
    "ways", [["Basic"], ["MD5"], ["SHA-256"], ["MD5", "SHA-256"], ["SHA-256", "MD5"]]
)
def test_rtsp_tries_a_wrong_password_once(ways):
    gate = Gate(*ways)
    with guarded_rtsp(gate) as url, pytest.raises(LoginRefused, match="password was refused"):
        first_frames(logged_in(url, "wrong"))
    assert gate.wrong_logins == 1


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


@pytest.mark.parametrize("variant", ["mpegts", "fmp4", "lowLatency"])
@pytest.mark.servers
def test_mediamtx_hls_is_live(tmp_path, clip, variant):
    port = free_port()
    hls = {"hls": True, "hlsAddress": f"127.0.0.1:{port}", "hlsVariant": variant}
    with open_to_all(tmp_path, clip, hlsAlwaysRemux=True, **hls):
        wait_until(lambda: is_listening(port))
        frames = first_frames(f"http://127.0.0.1:{port}/cam/index.m3u8", 6 * FPS)
    assert np.median(np.diff([frame.time for frame in frames])) == pytest.approx(0.04, rel=0.1)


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
