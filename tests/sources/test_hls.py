"""HLS playlists, live and recorded."""

import io
import itertools
import re
import threading
import time
from contextlib import closing
from itertools import islice

import av
import numpy as np
import pytest

from cameras import (
    FPS,
    BufferingHlsCamera,
    HlsCamera,
    broadcast,
    first_frames,
    fragments,
    noise,
    web_server,
)
from servers import free_port, is_listening, open_to_all
from stream_svp import SourceError, read_frames
from stream_svp.sources.cameras.playlist import Playlist, Resource
from support import wait_until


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


@pytest.mark.parametrize("variant", ["mpegts", "fmp4", "lowLatency"])
@pytest.mark.servers
def test_mediamtx_hls_is_live(tmp_path, clip, variant):
    port = free_port()
    hls = {"hls": True, "hlsAddress": f"127.0.0.1:{port}", "hlsVariant": variant}
    with open_to_all(tmp_path, clip, hlsAlwaysRemux=True, **hls):
        wait_until(lambda: is_listening(port))
        frames = first_frames(f"http://127.0.0.1:{port}/cam/index.m3u8", 6 * FPS)
    assert np.median(np.diff([frame.time for frame in frames])) == pytest.approx(0.04, rel=0.1)
