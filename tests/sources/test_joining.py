"""A recorder's files give the frames of the video that they were cut from, at their times."""

import shutil
from contextlib import closing
from datetime import UTC, datetime
from itertools import pairwise

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recorders import cut
from stream_svp import InputError
from stream_svp.sources import open_feed
from stream_svp.sources.live import Pause
from stream_svp.sources.recorders.finding import joined
from svp_trainer.demo.scene import write_video

FPS, BEGAN = 5, 1_799_100_000
PATTERN = "%Y%m%d-%H%M%S"


def write_numbered(path, numbers, size=(16, 16)):
    """A frame's two halves are as bright as the digits of its number."""
    halves = (np.array([divmod(number, 10)], np.uint8) * 25 for number in numbers)
    write_video(path, [pair.repeat(size[0], 0).repeat(size[1] // 2, 1) for pair in halves], FPS)
    return path


def number_of(frame):
    tens, units = (round(half.mean() / 25) for half in np.hsplit(frame.image, 2))
    return 10 * tens + units


@pytest.fixture(scope="module")
def video(tmp_path_factory):
    """20 s, with a keyframe every 2."""
    return write_numbered(tmp_path_factory.mktemp("whole") / "video.mp4", range(20 * FPS))


def named(folder, second, suffix=".mp4"):
    return folder / f"{datetime.fromtimestamp(BEGAN + second, UTC):{PATTERN}}{suffix}"


def read(folder, pattern=PATTERN):
    """The time and number of each frame, and None for a break."""
    with closing(open_feed(joined([str(folder)], pattern, UTC))) as feed:
        return [None if item is Pause.NO_FRAMES else (item.time, number_of(item)) for item in feed]


def frames(start, end, late=0):
    numbers = range(round(start * FPS), round(end * FPS))
    return [(pytest.approx(number / FPS + late), number) for number in numbers]


@settings(max_examples=15)
@given(st.sets(st.integers(1, 59), min_size=1, max_size=5), st.floats(0, 0.99), st.booleans())
def test_any_cut_with_rounded_names_gives_the_whole(tmp_path_factory, cuts, phase, rounds_down):
    folder, edges = tmp_path_factory.mktemp("cut"), [0, *sorted(cuts), 60]
    for number, (first, last) in enumerate(pairwise(edges)):
        second = int(first / FPS + phase + (0 if rounds_down else 0.5))
        write_numbered(named(folder, second, f"-{number}.mp4"), range(first, last))
    assert read(folder) == read(folder, None) == frames(0, 12)


def test_containers_and_sizes_may_change(video, tmp_path):
    cut(video, named(tmp_path, 0, ".ts"), 0, 6)
    write_numbered(named(tmp_path, 6), range(6 * FPS, 12 * FPS), size=(48, 64))
    cut(video, named(tmp_path, 12, ".mkv"), 12)
    assert read(tmp_path) == frames(0, 20)


@pytest.mark.parametrize("hole", [2, 4, 86400])
def test_a_hole_is_a_break(video, tmp_path, hole):
    cut(video, named(tmp_path, 0), 0, 6)
    cut(video, named(tmp_path, 6 + hole), 6)
    assert read(tmp_path) == [*frames(0, 6), None, *frames(6, 20, late=hole)]


def test_what_overlaps_is_given_once(video, tmp_path, caplog):
    for start, end in (0, 10), (2, 6), (8, 20):
        cut(video, named(tmp_path, start), start, end)
    assert read(tmp_path) == frames(0, 20)
    assert caplog.text.count("earlier files") == 2


def test_names_without_seconds_lose_no_frame(video, tmp_path):
    for number, (start, end) in enumerate([(0, 10), (10, 20)]):
        cut(video, tmp_path / f"20270104-2200 ({number}).mp4", start, end)
    assert read(tmp_path, "%Y%m%d-%H%M") == frames(0, 20)


@pytest.mark.parametrize("rate", [0.997, 1.003])
def test_a_camera_whose_clock_drifts_follows_the_names_with_no_break(video, tmp_path, rate):
    seconds = [int(20 * number * rate) for number in range(60)]
    for second in seconds:
        shutil.copy(video, named(tmp_path, second))
    with closing(open_feed(joined([str(tmp_path)], PATTERN, UTC))) as feed:
        times = [frame.time for frame in feed]
    assert np.diff(times) == pytest.approx(1 / FPS, rel=0.0051)
    assert times[:: 20 * FPS] == pytest.approx(seconds, abs=1.5)


def spoil(path, how):
    whole = path.read_bytes()
    path.write_bytes(
        {"empty": b"", "text": b"disk full\n" * 99, "half": whole[: len(whole) // 2]}[how]
    )


@pytest.mark.parametrize("how", ["empty", "text", "half"])
def test_a_file_that_cannot_be_read_leaves_a_hole(video, tmp_path, caplog, how):
    for start, end in (0, 6), (6, 12), (12, 20):
        cut(video, named(tmp_path, start), start, end)
    spoil(named(tmp_path, 6), how)
    assert read(tmp_path) == [*frames(0, 6), None, *frames(12, 20)]
    assert f"cannot read {named(tmp_path, 6)}" in caplog.text
    assert read(tmp_path, None) == [*frames(0, 6), None, *frames(12, 20, late=-4)]


@pytest.mark.parametrize("pattern", [PATTERN, None])
def test_a_file_that_was_cut_off_gives_what_it_has(video, tmp_path, pattern):
    path = cut(video, named(tmp_path, 0), 0, 14, movflags="faststart")
    whole = path.read_bytes()
    path.write_bytes(whole[: (len(whole) + whole.index(b"mdat") + 700) // 2])
    cut(video, named(tmp_path, 14), 14)
    found = read(tmp_path, pattern)
    assert 0 < (kept := found.index(None)) < 12 * FPS
    assert found == [*frames(0, kept / FPS), None, *frames(14, 20)]


def test_it_is_an_error_if_no_file_can_be_read(tmp_path):
    named(tmp_path, 0).touch()
    with pytest.raises(InputError, match="none of its videos can be read"):
        read(tmp_path)
