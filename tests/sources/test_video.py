import traceback
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from itertools import islice, pairwise
from pathlib import Path
from threading import Thread
from time import time

import av
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from servers import free_port
from stream_svp import InputError, SourceError, read_frames, urls
from stream_svp.settings.schema import Settings
from stream_svp.sources import Source
from stream_svp.sources.timeline import FileTimeline
from support import assert_tiles, parse_all
from svp_trainer.demo.scene import write_video

# Frames, and the time of the last.
CAMERAS = {
    "00000.MTS": (36, 1.4),
    "clip.mp4": (10, 9.0),
    "cuc_ieschool.h264": (512, 511 / 15),
    "cuc_ieschool.ts": (512, 511 / 15),
    "file_with_data_streams.mp4": (309, 308 / 30),
    "no_duration.webm": (74, 4.872),
    "quicktime-hvc1.mov": (35, 1.135),
    "sample.3gp": (74, 73 / 15),
    "sideways movie.mov": (25, 0.998),
    "traffic_camera.mp4": (576, 23.0),
    "video.h265": (194, 193 / 25),
    "weird_aspect.small.mpg": (36, 1.44),
}


def times(source, **options):
    return [frame.time for frame in read_frames(source, **options)]


def placed(stamps, longest_hole=3600):
    timeline = FileTimeline(0.1, longest_hole)
    return [timeline.place(*pair) for pair in pairwise([*stamps, None])]


@pytest.mark.parametrize("name", CAMERAS)
def test_odd_files_parse_with_true_times(data, model, name):
    seen = []
    frames = (seen.append(frame.time) or frame for frame in read_frames(data / "cameras" / name))
    start, end = assert_tiles(parse_all(model, frames))
    assert (len(seen), seen[-1]) == pytest.approx(CAMERAS[name], abs=1e-3)
    assert (start, end) == pytest.approx((0, 2 * seen[-1] - seen[-2]), abs=0.05)


@pytest.mark.parametrize("degrees", [90, 180, -90])
def test_a_rotated_clip_comes_upright(tmp_path, degrees):
    upright = np.zeros((64, 96), np.uint8)
    upright[:32, :24] = 255
    stored = np.ascontiguousarray(np.rot90(upright, -degrees // 90))
    with av.open(tmp_path / "phone.mp4", "w") as container:
        stream = container.add_stream("libx264", 25, height=len(stored), width=len(stored.T))
        stream.set_display_rotation(degrees)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(stored, "gray")) + stream.encode())

    (frame,) = read_frames(tmp_path / "phone.mp4")

    assert np.array_equal(frame.grey(96, 64) > 128, upright > 128)


def test_the_rate_option_times_raw_streams_only(tmp_path, pictures):
    for name in ("raw.h264", "timed.mp4"):
        write_video(tmp_path / name, pictures[:11])
    assert times(tmp_path / "raw.h264", rate=10)[-1] == pytest.approx(1)
    assert times(tmp_path / "timed.mp4", rate=10)[-1] == pytest.approx(0.4)


def test_decoding_goes_on_past_damage(tmp_path, pictures):
    write_video(tmp_path / "a.ts", pictures)
    data = bytearray((tmp_path / "a.ts").read_bytes())
    data[len(data) // 3 : len(data) // 3 + 3000] = np.random.default_rng(0).bytes(3000)
    (tmp_path / "a.ts").write_bytes(data)
    assert times(tmp_path / "a.ts")[-1] == pytest.approx((len(pictures) - 1) / 25)


@pytest.mark.parametrize(
    "stamps",
    [
        [-0.2, -0.1, 0, 0.1, 0.2],
        [5, 5.1, None, 5.3, 5.4],
        [None, None, 7, 7.1, 7.2],
        [5, 5.1, 9000, 5.3, 5.4],
        [5, 5.1, 60, 5.3, 5.4],
        [5, 5.1, -9000, 5.3, 5.4],
        [5, 5.1, 5.1, 5.3, 5.4],
        [95443.6, 95443.7, 0, 0.1, 0.2],
        [5, 5.1, 90000, 90000.1, 90000.2],
        [3, 3.1, 0, 0.1, 0.2],
    ],
)
def test_faulty_timestamps_give_true_durations(stamps):
    assert placed(stamps) == pytest.approx([0, 0.1, 0.2, 0.3, 0.4])


def test_a_real_hole_in_a_recording_is_kept():
    assert placed([1, 1.1, 61, 61.1]) == pytest.approx([0, 0.1, 60, 60.1])


@given(st.lists(st.none() | st.integers(-(10**6), 10**6).map(lambda n: n / 100)))
def test_times_always_rise(stamps):
    assert all(one < other for one, other in pairwise(placed(stamps)))


def test_a_file_served_over_http_is_timed_like_the_file(tmp_path, pictures):
    write_video(tmp_path / "a.mkv", pictures[:10])
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        Thread(target=server.serve_forever).start()
        try:
            served = times(f"http://127.0.0.1:{server.server_port}/a.mkv")
        finally:
            server.shutdown()
    assert served == times(tmp_path / "a.mkv")


def test_a_camera_gives_unix_times(mediamtx):
    before = time()
    frames = list(islice(read_frames(mediamtx.url), 10))
    assert before <= frames[0].time <= time()
    assert np.median(np.diff([frame.time for frame in frames])) == pytest.approx(0.04, abs=1e-3)


def test_a_wrong_password_is_named_and_never_shown(mediamtx):
    url = mediamtx.url.replace(mediamtx.PASSWORD, "hunter2")
    with pytest.raises(SourceError, match="password was refused") as caught:
        times(url)
    assert caught.value.__context__ is None
    assert "hunter2" not in "".join(traceback.format_exception(caught.value))


def test_a_dead_camera_is_a_source_error():
    with pytest.raises(SourceError, match="refused"):
        times(f"rtsp://127.0.0.1:{free_port()}/cam")


@pytest.mark.parametrize(
    "source",
    [
        "rtsp://me:hunter2@cam/live",
        "RTSP://me:a@hunter2#x@cam:554/live",
        "rtsp://me:hunter2/x@cam/live",
        "rtsp://me:x/hunter2@cam/live",
        "rtsp://me:x@hunter2/y@cam/live",
        "rtsp://cam/user=me_password=hunter2_channel=1",
        "http://cam/video?user=me&pwd=a@hunter2",
        " rtsp://me:hunter2@cam",
        "me:hunter2@cam/live",
        "hunter2@cam",
        "me:a hunter2@cam",
        "cam/flv?user=admin&password=hunter2",
        "cam?token=hunter2",
        "cam:554/user=me_password=hunter2_channel=1",
        "192.0.2.1/live/hunter2",
        "cam/hunter2/stream.mp4",
        "//cam/live/hunter2",
        "rtsp:/me:hunter2@cam/live",
        "rtsp:/cam/live/hunter2",
        "rtsp//cam/live/hunter2",
        "rtsp;//cam/live/hunter2",
        "rtsp:\\\\cam\\hunter2",
        "rtsp:///me:hunter2@cam",
        "'rtsp://cam/live/hunter2'",
        "rstp://me:hunter2@cam/live",
        "cam/proxy?password=hunter2.http://other",
        "http://cam?pwd=a@hunter2",
        "rtmp://cam/live/hunter2",
        "srt://cam:9000?streamid=#!::u=me,s=hunter2&passphrase=a@hunter2",
    ],
)
def test_no_spelling_of_a_url_shows_its_password(source):
    assert "hunter2" not in urls.public_name(source)
    assert "hunter2" not in Source(source).name + repr(Source(source))
    values = {"mqtt": {"url": "mqtt://127.0.0.1"}, "cameras": {"door": {"source": source}}}
    try:
        shown = Settings.checked(values, Path("/svp.toml")).cameras["door"].as_source().name
    except InputError as error:
        shown = str(error)
    assert "hunter2" not in shown


def test_a_file_is_named_in_full_and_a_missing_one_up_to_the_fault(tmp_path):
    (tmp_path / "12:30 @home?.mp4").touch()
    for typed, shown in [("12:30 @home?.mp4",) * 2, ("gone.mp4",) * 2, ("gone/a.mp4", "gone/...")]:
        assert Source(f"{tmp_path}/{typed}").name == f"{tmp_path}/{shown}"


def test_spaces_around_a_url_are_ignored():
    assert Source(" rtsp://cam/live\n") == Source("rtsp://cam/live")


@pytest.mark.parametrize("name", ["a.mkv", "a.mp4", "a.avi"])
def test_metadata_that_is_not_utf_8_does_no_harm(tmp_path, name):
    with av.open(tmp_path / name, "w") as container:
        stream = container.add_stream("mpeg4", 25, width=64, height=48)
        container.metadata["title"] = stream.metadata["title"] = "T??r"
        frame = av.VideoFrame.from_ndarray(np.zeros((48, 64), np.uint8), "gray")
        container.mux(stream.encode(frame) + stream.encode())
    data = (tmp_path / name).read_bytes()
    assert b"T??r" in data
    (tmp_path / name).write_bytes(data.replace(b"T??r", b"T\xfc\xffr"))
    assert times(tmp_path / name) == [0]


def test_a_login_is_escaped_exactly_once():
    assert urls.normalised("RTSP://me:a@b #%40%z@cam/x") == "rtsp://me:a%40b%20%23%40%25z@cam/x"


@pytest.mark.parametrize(("content", "cause"), [(None, "no such file"), (b"text", "not a video")])
def test_a_bad_file_is_refused_with_its_cause(tmp_path, content, cause):
    if content:
        (tmp_path / "a.mp4").write_bytes(content)
    with pytest.raises(InputError, match=cause):
        times(tmp_path / "a.mp4")
