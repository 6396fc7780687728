"""Whichever frame the studio seeks to, it has the time and the pixels that training will see."""

import base64
import shutil
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from cages import RATE, session, write_deeplabcut
from stream_svp.sources import Source, frames_of
from support import wait_until
from svp_trainer.demo.scene import write_video
from svp_trainer.studio.playback import Playback
from svp_trainer.studio.playback.frame_index import index_of
from svp_trainer.studio.playback.video import VideoPictures
from svp_trainer.studio.project import Project

STEADY = [40 * number for number in range(60)]
UNEVEN = np.cumsum([5000, *[33, 100, 20] * 10, 9000, *[40] * 28]).tolist()
OPTIONS = {
    "libx264": {"g": "12", "bf": "2", "x264-params": "open-gop=1:scenecut=0:b-adapt=0"},
    "libx265": {
        "x265-params": "keyint=12:bframes=3:b-adapt=0:scenecut=0:log-level=none:pools=none"
    },
    "mpeg4": {"g": "12", "bf": "2"},
    "mjpeg": {},
}


def encode(path, codec, milliseconds=STEADY, rotation=0):
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, 25, OPTIONS[codec])
        stream.width, stream.height = 96, 64
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        if milliseconds is UNEVEN:
            stream.time_base = stream.codec_context.time_base = Fraction(1, 1000)
        if rotation:
            stream.set_display_rotation(rotation)
        for number, stamp in enumerate(milliseconds):
            picture = np.full((64, 96, 3), 60, np.uint8)
            picture[8:30, number : number + 20] = 220
            frame = av.VideoFrame.from_ndarray(picture, "rgb24")
            frame.pts, frame.time_base = stamp, Fraction(1, 1000)
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    return path


def assert_same_as_the_product(source):
    frames = list(frames_of(source))
    pictures = VideoPictures(source, index_of(source))
    assert pictures.times.tolist() == pytest.approx([frame.time for frame in frames], abs=1e-5)
    jumps = np.random.default_rng(0).integers(0, len(frames), 25).tolist()
    for number in [*jumps, len(frames) - 1, *range(min(len(frames), 30))]:
        picture = pictures.picture(number, 96)
        assert np.array_equal(picture, frames[number].rgb(*picture.shape[1::-1])), number
    return picture


@pytest.mark.parametrize(
    ("name", "codec", "milliseconds"),
    [
        ("a.mp4", "libx264", STEADY),
        ("a.mp4", "libx265", STEADY),
        ("a.mp4", "libx264", UNEVEN),
        ("a.mkv", "libx264", UNEVEN),
        ("a.ts", "libx264", UNEVEN),
        ("a.ts", "libx265", STEADY),
        ("a.h264", "libx264", STEADY),
        ("a.hevc", "libx265", STEADY),
        ("a.avi", "mpeg4", STEADY),
        ("a.avi", "libx264", STEADY),
        ("a.mov", "mjpeg", STEADY),
    ],
    ids=lambda value: value if isinstance(value, str) else f"{value[-1]}ms",
)
def test_every_frame_is_the_products(tmp_path, name, codec, milliseconds):
    path = encode(tmp_path / name, codec, milliseconds)
    assert_same_as_the_product(Source(str(path), 12.5 if "h" in path.suffix else None))


def test_a_rotated_clip_is_upright(tmp_path):
    path = encode(tmp_path / "a.mp4", "libx264", rotation=90)
    assert assert_same_as_the_product(Source(str(path))).shape == (96, 64, 3)


def test_a_broadcast_that_begins_mid_picture_and_whose_clock_resets(tmp_path):
    data = encode(tmp_path / "part.ts", "libx264").read_bytes()
    (tmp_path / "a.ts").write_bytes(data[: 3 * 188] + data[15 * 188 :] + data)
    assert_same_as_the_product(Source(str(tmp_path / "a.ts")))


def decoded(jpeg):
    return cv2.imdecode(np.frombuffer(base64.b64decode(jpeg), np.uint8), cv2.IMREAD_GRAYSCALE)


def test_a_run_begins_with_the_frame_that_shows_then_even_in_a_hole(tmp_path):
    encode(tmp_path / "a.mkv", "libx264", UNEVEN)
    playback = Playback(Project(tmp_path))
    run = playback.frames("a.mkv", 5, 6, 0)
    assert (run["times"], run["next"]) == ([1.53], 10.53)
    assert len(playback.frames("a.mkv", 0, 16, 0.64)["times"]) == 6


def test_pose_files_and_arrays_are_drawn_once_their_rate_is_known(tmp_path):
    points, _ = session(0, bouts=1)
    write_deeplabcut(tmp_path / "pair.csv", points)
    np.save(
        tmp_path / "a.npy", np.c_[np.sin(np.arange(len(points)) / 9), np.full(len(points), np.nan)]
    )
    playback = Playback(project := Project(tmp_path))
    assert playback.needs_rate("pair.csv")
    project.save_note("rate", RATE)

    for name in ("pair.csv", "a.npy"):
        assert playback.seconds(name) == pytest.approx(len(points) / RATE, abs=0.001)
        first, *_, last = map(decoded, playback.frames(name, 1, 2, 0)["pictures"])
        assert np.count_nonzero(cv2.absdiff(first, last) > 50) > 100


def test_a_fall_close_to_the_camera_is_motion(tmp_path, data):
    shutil.copyfile(data / "homes/s1-fall-13.mp4", tmp_path / "a.mp4")  # from 0.4 s to 1.9 s
    playback = Playback(Project(tmp_path))
    wait_until(lambda: playback.motion("a.mp4")["isDone"])
    assert all(playback.motion("a.mp4")["levels"][2:4])


def test_motion_is_zero_only_where_nothing_moves(tmp_path, pictures):
    write_video(tmp_path / "a.mp4", [pictures[0]] * 100 + pictures[:150])
    playback = Playback(Project(tmp_path))
    wait_until(lambda: playback.motion("a.mp4")["isDone"])

    levels = Playback(Project(tmp_path)).motion("a.mp4")["levels"]

    assert len(levels) == 20
    assert not any(levels[:8])
    assert max(levels[8:]) > 20
