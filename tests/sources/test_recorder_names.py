"""Finding a recorder's files, and dating them. The expected times are written in UTC."""

import os
import shutil
from datetime import UTC, datetime, timedelta
from zoneinfo import ZoneInfo

import numpy as np
import pytest

from stream_svp import InputError
from stream_svp.sources.recorders import finding
from stream_svp.sources.recorders.finding import joined
from svp_trainer.demo.scene import write_video

BERLIN = ZoneInfo("Europe/Berlin")
PLAIN = "%Y%m%d-%H%M%S"
PUT_BACK = datetime(2026, 10, 25, 1, tzinfo=UTC)
"""When Berlin's clocks went from 03:00 to 02:00."""


def folder_of(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    return [str(folder)]


def in_utc(source):
    return [f"{datetime.fromtimestamp(file.began, UTC):%F %T.%f}"[:21] for file in source.files]


@pytest.mark.parametrize(
    ("name", "pattern"),
    [
        ("20270104-220507.mp4", PLAIN),
        ("20270104-220507.MP4", f" {PLAIN}.mp4 "),
        ("export-20280101-000000/door_2-20270104-220507-2.mkv", PLAIN),
        ("ch01_20270104220507_20270104223000.mp4", "%Y%m%d%H%M%S"),
        ("2027-01-04/22/door/05.07.mp4", "%Y-%m-%d/%H/door/%M.%S.mp4"),
        ("2027-01-04/22/door/05.07.mp4", r"%F\%H\*\%M.%S"),
        ("2027-01-04/001/dav/22/22.05.07-22.15.00[R][0@0][0].dav", "%F/*/dav/%H/%H.%M.%S"),
        ("2027-01-04t22:05:07/video.ts", "%FT%T/"),
        ("4 jan 27 10.05.07 pm 100%.avi", "%d %b %y %I.%M.%S %p 100%%"),
        ("2027-01-04T16-05-07-0500.mp4", "%Y-%m-%dT%H-%M-%S%z"),
        ("2027-01-04_22-05-07-000000.mp4", "%Y-%m-%d_%H-%M-%S-%f"),
        ("door-1799096707.mp4", "%s"),
        ("1799096707000.mp4", "%s%f"),
    ],
)
def test_names_that_recorders_write(tmp_path, name, pattern):
    assert in_utc(joined(folder_of(tmp_path, name), pattern, BERLIN)) == ["2027-01-04 21:05:07.0"]


@pytest.mark.parametrize(
    ("names", "pattern", "complaint"),
    [
        (["notes.txt"], PLAIN, "there is no video in"),
        (["door.mp4"], PLAIN, "no video's name fits .* one is .*door.mp4"),
        (["20270104-2215.mp4"], PLAIN, "no video's name fits"),
        (["20270104-221500.mp4"], "%Y%m%d-%H%M", "no video's name fits"),
        (["20271301-220000.mp4"], PLAIN, "20271301-220000 is no date"),
        (["00010101-000000.mp4"], PLAIN, "of the year 1"),
        (["05.07.mp4"], "%M.%S", r"lacks the year \(%Y\)"),
        (["a.mp4"], "YYYYMMDD", r"lacks the year \(%Y\)"),
        (["a.mp4"], "%Y%M%d-%H%M%S", r"lacks the month \(%m\)"),
        (["a.mp4"], "%Y%m%d-%H%m%S", r"lacks the minute \(%M\)"),
        (["a.mp4"], "%Y%m%d-%I%M%S", r"lacks the hour \(%H\)"),
        (["a.mp4"], f"{PLAIN}%Q", "cannot have %Q"),
        (["a.mp4"], f"{PLAIN}%", "cannot have %,"),
        (["a.mp4"], "*" * 6, "may have 200 characters, and 5 of"),
        (["20270328-023000.mp4", "20270328-030000.mp4"], PLAIN, "there was no 02:30 that day"),
    ],
)
def test_refusals_name_the_cause(tmp_path, names, pattern, complaint):
    with pytest.raises(InputError, match=complaint):
        joined(folder_of(tmp_path, *names), pattern, BERLIN)


def test_without_dates_the_order_is_as_people_sort_and_only_videos_count(tmp_path):
    videos = ["9/clip.mp4", "9/clip-2.mp4", "9/clip-10.mp4", "10/clip.ts"]
    others = ["9/clip.jpg", "9/clip.mp4.json", "9/._clip.mp4", ".trash/clip.mp4"]
    source = joined(folder_of(tmp_path, *others, *reversed(videos)), None, None)
    assert [file.path for file in source.files] == [str(tmp_path / name) for name in videos]
    assert (source.name, source.began) == (str(tmp_path), None)


def test_dates_give_the_order_and_the_folder_that_is_named_may_hold_one(tmp_path, caplog):
    folder_of(
        tmp_path, "4.1.2027/9h.mp4", "4.1.2027/10h.mp4", "4.1.2027/a.mp4", "31.12.2026/23h.mp4"
    )
    days = [str(tmp_path / "4.1.2027"), str(tmp_path / "31.12.2026")]
    source = joined(days, "%d.%m.%Y/%Hh", UTC)
    assert in_utc(source) == [
        f"{hour}:00:00.0" for hour in ("2026-12-31 23", "2027-01-04 09", "2027-01-04 10")
    ]
    assert source.name == str(tmp_path)
    assert "left out 1 of the videos" in caplog.text


@pytest.mark.parametrize("name", ["cam{}_{}", "cam{}/{}", "{1}_cam{0}"])
def test_two_cameras_are_not_joined_unless_the_pattern_says_so(tmp_path, name):
    times = [f"20270104-22{minute:02}00" for minute in range(4)]
    place = folder_of(tmp_path, *(f"{name.format(n % 2, t)}.mp4" for n, t in enumerate(times)))
    with pytest.raises(InputError, match=r"cam0.* and .*cam1.* different cameras"):
        joined(place, PLAIN, UTC)
    assert len(joined(place, name.format(1, PLAIN), UTC).files) == 2
    assert len(joined(place, name.format("*", PLAIN), UTC).files) == 4


def test_end_times_that_come_again_each_day_are_not_cameras(tmp_path):
    names = [f"2027010{day}-{h}0000-{h + 1}0000.mp4" for day in (4, 5, 6) for h in (20, 21, 22)]
    assert len(joined(folder_of(tmp_path, *names), PLAIN, UTC).files) == 9


def test_thousands_of_files_are_dated_without_being_opened(tmp_path, monkeypatch, caplog):
    dates = [datetime(2027, 1, 4, 22, tzinfo=UTC) + timedelta(seconds=10 * n) for n in range(3000)]
    place = folder_of(tmp_path, *(f"{d:%F/%H}/door/{n}_{d:%M.%S}.mp4" for n, d in enumerate(dates)))
    source = joined(place, "%F/%H/door/*_%M.%S", UTC)
    assert [file.began for file in source.files] == [date.timestamp() for date in dates]
    assert not caplog.text
    monkeypatch.setattr(finding, "MAX_FILES", 2999)
    with pytest.raises(InputError, match="over 2,999 videos"):
        joined(place, None, None)


def test_the_hour_that_is_missing_in_spring_is_no_hole(tmp_path):
    """The second file is named by a recorder that changed its clock a moment late."""
    names = [f"20270328-{time}.mp4" for time in ("015900", "020000", "030100")]
    times = [file.began for file in joined(folder_of(tmp_path, *names), PLAIN, BERLIN).files]
    assert np.diff(times).tolist() == [60, 60]


@pytest.fixture(scope="module")
def seven_minutes(tmp_path_factory):
    path = tmp_path_factory.mktemp("recorder") / "video.mp4"
    write_video(path, [np.zeros((16, 16), np.uint8)] * 420, fps=1)
    return path


def dated_in_autumn(folder, video, minutes, keeps_dates=False):
    """Record files that begin so many minutes from the change. Returns those that are misdated."""
    truth = {}
    for minute in minutes:
        began = PUT_BACK + timedelta(minutes=minute)
        path = folder / f"{began.astimezone(BERLIN):{PLAIN}}.mp4"
        path = path.with_stem(f"{path.stem}-2") if path.exists() else path
        truth[str(shutil.copy(video, path))] = began.timestamp()
        if keeps_dates:
            os.utime(path, (0, began.timestamp() + 421))
    files = joined([str(folder)], PLAIN, BERLIN).files
    assert [file.began for file in files] == sorted(file.began for file in files)
    return [file.path for file in files if file.began != truth[file.path]]


@pytest.mark.parametrize(
    "minutes",
    [
        range(-70, 70, 7),
        range(-64, 70, 7),
        range(-30, 30, 7),
        range(-70, -20, 7),
        range(20, 70, 7),
        [-7, 0],
        [-3, 4],
        [-67, -60, -53, 0, 7],
        [*range(-70, -45, 7), *range(-14, 70, 7)],
    ],
    ids=str,
)
def test_the_hour_that_repeats_is_told_apart_by_lengths(tmp_path, seven_minutes, minutes, caplog):
    assert not dated_in_autumn(tmp_path, seven_minutes, minutes)
    assert not caplog.text


def test_lone_files_of_that_hour_are_told_apart_by_their_own_dates(tmp_path, seven_minutes, caplog):
    assert not dated_in_autumn(tmp_path, seven_minutes, [-40, 5, 30], keeps_dates=True)
    assert not caplog.text


def test_a_guess_about_that_hour_is_reported(tmp_path, seven_minutes, caplog):
    assert len(dated_in_autumn(tmp_path, seven_minutes, [-40, 5, 30])) == 2
    assert "in which of the two hours 3 of the files began" in caplog.text
