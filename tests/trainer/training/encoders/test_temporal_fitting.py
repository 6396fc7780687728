import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from stream_svp.features.observations import Observations
from stream_svp.features.vectors import VectorFeatures
from svp_trainer.annotations import Interval
from svp_trainer.data.examples import Example, encoded
from svp_trainer.training.encoders.temporal import TemporalEncoding
from svp_trainer.training.grammar.step_order import StepOrder

RATE = 10
FEATURES = VectorFeatures(RATE, width=3, per_tick=1)
STEP_ORDERS = dict.fromkeys("ab", StepOrder.numbered(1))


def cued(seed, cue):
    """Actions that look alike. Only a blip, `cue` ticks from their start, says which is which."""
    random = np.random.default_rng(seed)
    values, intervals = random.normal(0, 0.01, (2400, 3)).astype("f4"), []
    for start in range(40, 2340, 90):
        kind = random.integers(2)
        values[start : start + 10, 0] += 1
        values[start + cue : start + cue + 6, 1 + kind] += 1
        intervals.append(Interval(start / RATE, (start + 10) / RATE, "ab"[kind]))
    edges = np.arange(len(values) + 1) / RATE
    times = np.column_stack([edges[:-1], edges[1:], edges[1:]])
    return Example(Observations.of_values(times, values), tuple(intervals), f"{seed}")


def fitted(cue, **settings):
    encoding = TemporalEncoding(**{"strengths": (0.4,), "width": 24, "updates": 300} | settings)
    return encoding.fit([cued(0, cue), cued(1, cue)], [STEP_ORDERS], FEATURES)


def middles(example):
    rows = [example.rows[round(action.start * RATE) + 2] for action in example.intervals]
    return np.array(rows), np.array([action.label == "a" for action in example.intervals])


@pytest.mark.slow
@pytest.mark.parametrize(("cue", "told_apart"), [(-20, True), (10, True), (20, False)])
def test_it_learns_from_the_past_and_from_a_bounded_future(cue, told_apart):
    encoder, (training, _) = fitted(cue)
    rows, is_a = middles(training)
    one, other = rows[is_a].mean(axis=0), rows[~is_a].mean(axis=0)

    rows, is_a = middles(encoded([cued(2, cue)], encoder)[0])
    right = np.mean(((rows - (one + other) / 2) @ (one - other) > 0) == is_a)

    assert right > 0.95 if told_apart else right < 0.75


def test_the_rows_that_training_uses_are_those_that_the_encoder_gives():
    encoder, examples = fitted(10, strengths=(1.0, 0.5))
    for example, again in zip(examples, encoded(examples, encoder), strict=True):
        assert np.allclose(example.rows, again.rows, rtol=1e-4, atol=1e-3)


@pytest.mark.slow
def test_the_number_of_cores_does_not_change_the_weights():
    program = (
        "import hashlib, os, sys; os.sched_setaffinity(0, map(int, sys.argv[1:]))\n"
        "from test_temporal_fitting import fitted\n"
        "print(hashlib.sha256(fitted(10, width=128, updates=20)[0].layer.weights).hexdigest())"
    )
    cores = list(map(str, os.sched_getaffinity(0)))
    one, every = (
        subprocess.check_output([sys.executable, "-c", program, *given], cwd=Path(__file__).parent)
        for given in (cores[:1], cores)
    )
    assert one == every
