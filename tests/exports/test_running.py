"""What `parse` does when the clock is set under a live source, or its input has a problem."""

import time

import numpy as np
import pytest

from cameras import broadcast, noise, serving
from stream_svp import Gap, Segment
from stream_svp.exports.running import events_of
from stream_svp.sources import Source
from stream_svp.warmup import rehearse
from support import FORMAT_1, assert_tiles, cli

HOUR = 3600


@pytest.mark.parametrize("step", [8 * HOUR, -8 * HOUR])
def test_event_times_follow_a_step_of_the_clock(model, monkeypatch, caplog, step):
    model, true_time = model.tuned(max_lag=0.2), time.time
    rehearse(model)
    monkeypatch.setattr("stream_svp.parsing.track_parser.LONGEST_SEGMENT", 0.5)
    with serving(broadcast(noise(500))) as url:
        events = (event for _, event in events_of({None: model}, Source(url)))
        seen = [next(events)]
        monkeypatch.setattr(time, "time", lambda: true_time() + step)
        for event in events:
            seen.append(event)
            if isinstance(event, Segment) and abs(event.start - time.time()) < 30:
                break
        events.close()

    assert [event.seq for event in seen] == list(range(1, len(seen) + 1))
    assert all(event.live for event in seen)
    assert caplog.text.count("clock was set") == 1
    gaps = [(event.reason, event.end - event.start) for event in seen if isinstance(event, Gap)]
    assert gaps == ([("clock_set", pytest.approx(step, abs=5))] if step > 0 else [])
    assert_tiles(seen if step > 0 else seen[:-1])


def test_a_problem_is_logged_once_each_time_that_it_appears(tmp_path):
    good = np.load(FORMAT_1 / "unseen.npy")
    np.save(tmp_path / "wrist.npy", np.vstack([good, 1000 * good, good, 1000 * good]))
    log = cli("parse", FORMAT_1 / "arrays.svp", "wrist.npy", cwd=tmp_path).stderr
    problem = "wrist.npy: the input is far beyond the values that it had in training"
    assert log.splitlines() == [problem] * 2
