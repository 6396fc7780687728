"""Live times, against the true moments at which simulated frames were taken."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stream_svp.video.timeline import LiveTimeline

EPOCH = 1.8e9
TRUE = np.arange(3000) / 25
JITTER = np.random.default_rng(0).uniform(0, 0.03, len(TRUE))


def placed(stamps, arrivals=TRUE + JITTER, epochs=EPOCH, **options):
    timeline = LiveTimeline(0.04, **options)
    frames = zip(stamps, arrivals, np.broadcast_to(epochs, len(arrivals)), strict=True)
    return np.array([timeline.place(*frame) for frame in frames]) - EPOCH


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
