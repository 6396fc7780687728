"""Live times, against the true moments at which simulated frames were taken."""

from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_svp.clock import EventClock
from stream_svp.sources.cameras.hls import SegmentDates
from stream_svp.sources.timeline import Backlog, LiveTimeline

EPOCH = 1.8e9
TRUE = np.arange(3000) / 25
JITTER = np.random.default_rng(0).uniform(0, 0.03, len(TRUE))


def placed(stamps, arrivals=TRUE + JITTER, backlog=None):
    timeline = LiveTimeline(0.04, backlog)
    return np.array([timeline.place(*frame) for frame in zip(stamps, arrivals, strict=True)])


def after(second, change):
    return np.where(second <= TRUE, change, 0)


def only(second, change):
    return np.where(second == TRUE, change, 0)


@pytest.mark.parametrize(
    "stamps",
    [
        pytest.param(TRUE * 1.001, id="drifting"),
        pytest.param(TRUE - 50, id="negative"),
        pytest.param((TRUE + 95400) % 95443.7, id="wrapped"),
        pytest.param(TRUE + after(40, -40), id="reset"),
        pytest.param(TRUE + after(40, 90_000), id="reset that reads as forward"),
        pytest.param(TRUE + after(40, 3), id="small leap"),
        pytest.param(TRUE + only(40, 7200), id="far outlier"),
        pytest.param(TRUE + only(40, 3) + only(50, -3), id="near outliers"),
        pytest.param([None if n % 7 == 3 else t for n, t in enumerate(TRUE)], id="some missing"),
        pytest.param([None] * len(TRUE), id="all missing"),
    ],
)
def test_faulty_stamps_give_true_times(stamps):
    assert placed(stamps) == pytest.approx(TRUE, abs=0.06)


@pytest.mark.parametrize("stamps", [TRUE * 0.6, TRUE * 1.7, TRUE * 0, TRUE / 7200])
def test_stamps_at_a_false_rate_come_to_be_ignored(stamps):
    times = placed(stamps)
    assert times[-1] - times[-501] == pytest.approx(20, rel=0.01)
    assert times[-1] == pytest.approx(TRUE[-1], abs=2)


def dated(step):
    """The times of the frames, if the system clock moves by `step` after 40 s."""
    epoch, times = EPOCH, []
    clock = EventClock(SimpleNamespace(epoch=lambda: epoch))
    for moment in TRUE:
        epoch = EPOCH + (step if moment >= 40 else 0)
        clock.check()
        clock.slew(0.04)
        times.append(moment + clock.epoch - EPOCH)
    return np.array(times), clock


@pytest.mark.parametrize("step", [1.9, -1.9, 0.3])
def test_a_small_correction_of_the_system_clock_bends_no_duration(step):
    times, clock = dated(step)
    assert np.diff(times) == pytest.approx(0.04, rel=0.006)
    assert times[-1] - TRUE[-1] == pytest.approx(np.clip(step, -0.4, 0.4), abs=0.01)
    assert (clock.stepped, clock.error) == (0, pytest.approx(times[-1] - TRUE[-1] - step, abs=1e-3))


@pytest.mark.parametrize("step", [3600, -3600, 7, -7, -EPOCH])
def test_a_large_step_of_the_system_clock_is_followed_at_once(step):
    times, clock = dated(step)
    assert times == pytest.approx(TRUE + after(40, step), abs=1e-3, rel=0)
    assert clock.stepped == step


@pytest.mark.parametrize("burst", [2, 6, 10])
def test_video_that_comes_in_bursts_is_not_dated_in_the_future(burst):
    true = np.arange(30_000) / 25
    arrivals = (true // burst + 1) * burst + true % burst / 1000
    backlog = Backlog()
    for frame in zip(true[: burst * 25 + 1], arrivals, strict=False):
        backlog.add(*frame)
    assert placed(true, arrivals, backlog) == pytest.approx(true, abs=0.2)


@pytest.mark.parametrize("first_stamp", [0, None])
def test_frames_that_wait_while_a_session_opens_get_true_times(first_stamp):
    stamps, backlog = [first_stamp, *TRUE[1:]], Backlog()
    for frame in zip(stamps[:32], np.maximum(TRUE, 0.7), strict=False):
        backlog.add(*frame)
    assert placed(stamps, np.maximum(TRUE, 1.3), backlog) == pytest.approx(TRUE, abs=0.01)


@pytest.mark.parametrize(
    ("stamps", "arrivals"),
    [
        pytest.param(TRUE * 1.04, TRUE + JITTER, id="a clock that runs fast"),
        pytest.param(TRUE, np.maximum(TRUE, 2), id="a late start"),
        pytest.param(TRUE, np.minimum(TRUE + after(40, 4), np.maximum(TRUE, 80)), id="a long jam"),
    ],
)
def test_times_do_not_stay_in_the_future(stamps, arrivals):
    times = placed(stamps, arrivals)
    assert (times - arrivals)[TRUE > 90].max() < 0.3
    assert np.diff(times).min() > 0.019


def segment_ends(seen_at, length=6.0, breaks=()):
    dates = SegmentDates()
    return np.array([dates.place(length, at, n in breaks)[1] for n, at in enumerate(seen_at)])


@pytest.mark.parametrize("speed", [1, 1.002, 0.998])
def test_segments_keep_their_true_times_for_days(speed):
    true = np.arange(50_000) * 6.0
    seen_at = true + np.random.default_rng(0).uniform(0, 0.4, len(true))
    seen_at[100] += 5  # one is listed late
    ends = segment_ends(seen_at, 6 * speed)
    assert (ends <= seen_at).all()
    assert np.abs(ends - true).max() < 0.5


@pytest.mark.parametrize(("breaks", "right_from"), [({5}, 5), ((), 7)])
def test_time_missing_between_segments_becomes_a_hole(breaks, right_from):
    true = np.arange(12) * 6.0 + np.where(np.arange(12) >= 5, 9, 0)
    assert segment_ends(true, breaks=breaks)[right_from:] == pytest.approx(true[right_from:])


def test_a_stall_that_a_burst_makes_up_is_no_gap():
    arrivals = np.where((TRUE > 40) & (TRUE < 48), 48, TRUE)
    assert placed(TRUE, arrivals) == pytest.approx(TRUE, abs=0.06)


@pytest.mark.parametrize("stamps", [TRUE + after(40, 8), TRUE], ids=["stamped", "unstamped"])
def test_time_that_a_camera_really_missed_is_a_hole(stamps):
    times = placed(stamps, TRUE + after(40, 8))
    assert np.diff(times).max() == pytest.approx(8, abs=0.2)
    assert times[-1] == pytest.approx(TRUE[-1] + 8, abs=0.1)


@given(st.lists(st.tuples(st.none() | st.floats(-1e6, 1e6), st.floats(0, 20)), min_size=1))
def test_times_always_rise(frames):
    stamps, waits = zip(*frames, strict=True)
    assert (np.diff(placed(stamps, np.cumsum(waits))) > 0).all()
