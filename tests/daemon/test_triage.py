from collections import Counter

import pytest

from stream_svp.daemon.overload import Load, Triage, niceness, shedding_problems

CORES = 2


def run(costs, occupied, seconds=900, triage=None, start=0):
    """Cameras share the cores evenly. Returns the share of the time in which each kept up."""
    triage, kept_up, lags = triage or Triage(CORES), Counter(), Counter()
    for now in range(start, start + seconds):
        awake = sorted(
            (name for name in costs if name not in triage.resting),
            key=lambda name: costs[name] * (1 + lags[name]),
        )
        loads, left = dict.fromkeys(costs, Load()), CORES
        for place, name in enumerate(awake):
            share = min(costs[name] * (1 + lags[name]), left / (len(awake) - place), 1)
            left -= share
            lags[name] = min(lags[name] + 1 - share / costs[name], 3)
            is_behind = lags[name] > 1
            loads[name] = Load(name in occupied, False, is_behind, is_behind and share < 1, share)
            kept_up[name] += not is_behind
        triage.update(loads, now)
        for name in triage.resting:
            lags[name] = 0
    return {name: kept_up[name] / seconds for name in costs}


def cameras(prefix, count, cost):
    return {f"{prefix}{number}": cost for number in range(count)}


def test_cameras_with_someone_in_view_come_first_though_they_cost_more():
    occupied, empty = cameras("ward", 8, 0.15), cameras("yard", 96, 0.05)
    triage = Triage(CORES)
    run(occupied | empty, occupied, 45, triage)

    shares = run(occupied | empty, occupied, 900, triage, start=45)

    assert min(shares[name] for name in occupied) > 0.9
    assert min(shares[name] for name in empty) > 0.05  # or nobody could ever be found there


def test_at_three_times_the_capacity_all_take_turns():
    everyone = cameras("ward", 30, 0.2)
    shares = run(everyone, everyone, seconds=3600)
    assert min(shares.values()) > 0.1


def test_all_wake_when_the_load_has_passed():
    triage = Triage(CORES)
    run(cameras("yard", 90, 0.07), (), 120, triage)
    assert len(triage.resting) > 50
    run(cameras("yard", 90, 0.01), (), 30, triage, start=120)
    assert not triage.resting


@pytest.mark.parametrize("others", [1, 6])
def test_nobody_rests_for_a_camera_that_a_whole_core_cannot_serve(others):
    light = cameras("yard", others, 0.05)
    shares = run({"huge": 1.5} | light, {"huge"})
    assert all(shares[name] == 1 for name in light)


def test_only_many_workers_give_way_to_the_daemon():
    assert [niceness(count, CORES) for count in (1, 6, 20, 80, 5000)] == [0, 0, 5, 12, 19]


def test_health_names_what_is_shed():
    first, second = shedding_problems({"a": "all", "b": "frames", "c": "all"})
    assert first.endswith("leave out frames: b")
    assert second.endswith("are blind until their turn: a, c")
