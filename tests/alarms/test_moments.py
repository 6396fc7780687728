"""From pictures to alarms, through a real parser."""

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import disturbances
from stream_svp import Model, VectorFrame, View, read_frames
from stream_svp.alarms.limits import Area
from stream_svp.alarms.rules import Rule
from stream_svp.alarms.sightings import Moment
from stream_svp.clips.feedback import likeliest_time
from stream_svp.pipeline import Pipeline
from support import FORMAT_1, actions_in, assert_alarms_clear, assert_whole, frames_of
from svp_trainer.demo.scene import empty_room


def run(model, frames, *rules):
    pipeline = Pipeline({"door": model}, {"door": rules})
    return [event for frame in frames for event in pipeline.push(frame)] + pipeline.close()


def alarms_in(events, name=None):
    return [event for event in events if event.type == "alarm" and name in (None, event.name)]


def moments_of(model, frames):
    pipeline = Pipeline({"door": model}, in_daemon=True)
    events = [event for frame in frames for event in pipeline.push(frame)] + pipeline.finish()
    return events, [seen for _, seen in pipeline.take_sightings() if isinstance(seen, Moment)]


@pytest.mark.parametrize("label", ["walk", "fall"])
def test_a_timer_follows_the_action_and_not_its_alert_which_stays_open_longer(
    model, pictures, label
):
    (action,) = [a for a in actions_in(run(model, frames_of(pictures))) if a.label == label]
    duration = action.end - action.start
    rules = [
        Rule(name=name, when=(label,), seconds=duration + more)
        for name, more in {"shorter": -0.5, "longer": 0.5}.items()
    ]
    events = run(model, frames_of(pictures), *rules)

    (alarm,) = alarms_in(events)
    assert (alarm.name, alarm.actions) == ("shorter", (action.id,))
    assert alarm.since == pytest.approx(action.start, abs=0.5)
    assert alarm.decided_at < action.decided_at + 0.5
    assert_whole([event.to_dict() for event in events])


@settings(max_examples=12)
@given(st.floats(0, 1), st.sampled_from([0, 6, 100]), st.sampled_from([0.8, 3.2]), st.floats(0, 2))
def test_alarms_rest_only_on_actions_wherever_a_gap_falls(model, pictures, where, gap, lag, eager):
    model = model.tuned(max_lag=lag, sensitivity=dict.fromkeys(model.labels, eager))
    cut = int(where * len(pictures))
    frames = [*frames_of(pictures[:cut]), *frames_of(pictures[cut:], start=cut / 25 + gap)]
    events = run(model, frames, *(Rule(name=label, when=(label,)) for label in model.labels))

    actions = {action.id: action.label for action in actions_in(events)}
    assert all(actions.get(alarm.actions[0]) == alarm.name for alarm in alarms_in(events))
    assert {alarm.name for alarm in alarms_in(events)} == set(actions.values())
    assert_alarms_clear(events)


def test_a_gap_is_not_stillness_and_is_blindness(model):
    room = [empty_room()] * 40
    frames = [*frames_of(room, fps=5), *frames_of(room, fps=5, start=1000)]
    still, blind = (
        Rule(name="still", lack="motion", seconds=12),
        Rule(name="blind", lack="video", seconds=60),
    )
    times = {alarm.name: alarm.decided_at for alarm in alarms_in(run(model, frames, still, blind))}
    assert times == pytest.approx({"blind": 68, "still": 1004}, abs=0.7)


@pytest.mark.parametrize("disturbance", disturbances.ALL)
def test_light_and_noise_are_not_motion(model, tmp_path, disturbance):
    room = cv2.cvtColor(empty_room(), cv2.COLOR_RGB2GRAY)
    video = disturbances.film(tmp_path / "room.mp4", room, disturbance)
    _, moments = moments_of(model, read_frames(video))
    assert sum(moment.seconds for moment in moments) > 20
    assert not [moment.time for moment in moments if moment.moved is not None]


@pytest.mark.parametrize(
    ("view", "zone", "is_still"),
    [
        (View(), (0, 1), False),
        (View(), (0, 0.5), True),
        (View(), (0.5, 1), False),
        (View((0.4, 0, 1, 1)), (0, 0.55), True),
        (View((0.4, 0, 1, 1)), (0.55, 1), False),
        (View(masks=(((0.55, 0), (1, 0), (1, 1), (0.55, 1)),)), (0, 1), True),
    ],
)
def test_motion_keeps_to_zones_regions_and_masks(model, view, zone, is_still):
    pictures = [empty_room() for _ in range(40)]
    for number, picture in enumerate(pictures):
        cv2.circle(picture, (240, 120 + round(40 * np.sin(number / 2))), 14, (20, 20, 20), -1)
    area = Area(inside=(((zone[0], 0), (zone[1], 0), (zone[1], 1), (zone[0], 1)),))
    rule = Rule(name="still", lack="motion", seconds=6, area=area)
    assert bool(alarms_in(run(model.tuned(view=view), frames_of(pictures, 5), rule))) == is_still


def test_a_missed_action_is_found_where_the_model_nearly_saw_it(model, pictures, take):
    events, moments = moments_of(model.tuned(sensitivity={"fall": -9}), frames_of(pictures))
    assert "fall" not in [action.label for action in actions_in(events)]
    (truth,) = [interval for interval in take.script.truth if interval.label == "fall"]
    assert likeliest_time("fall", moments, []) == pytest.approx((truth.start, truth.end), abs=0.7)
    assert likeliest_time("fall", moments, [(0, 100)]) is None


@pytest.mark.parametrize(
    ("steps", "step", "alarms"), [([0, 1, 2], (), 0), ([0, 2], (), 1), ([0, 2], ("pick",), 0)]
)
def test_a_skipped_step_rings(steps, step, alarms):
    """Each of the model's steps raises its own sensor."""
    model = Model.load(FORMAT_1 / "named-steps.svp")
    rows = np.pad(np.eye(4)[steps].repeat(45, axis=0), ((100, 100), (0, 0)))
    rows += np.random.default_rng(0).normal(0, 0.2, rows.shape)
    frames = [VectorFrame(n / model.features.rate, row) for n, row in enumerate(rows)]
    rule = Rule(name="bad", when=model.labels, deviations=("skipped",), steps=step)
    events = run(model, frames, rule.fitted_to(model))
    assert [alarm.actions for alarm in alarms_in(events)] == [(actions_in(events)[0].id,)] * alarms


@pytest.mark.parametrize("unseen", [(100, 145), (145, 190), (190, 235), (130, 205)])
def test_a_step_that_was_done_in_a_gap_is_not_called_skipped(unseen):
    model = Model.load(FORMAT_1 / "named-steps.svp")
    rows = np.pad(np.eye(4)[:3].repeat(45, axis=0), ((100, 400), (0, 0)))
    rows += np.random.default_rng(0).normal(0, 0.2, rows.shape)
    frames = [
        VectorFrame(n / model.features.rate + 10 * (n >= unseen[1]), row)
        for n, row in enumerate(rows)
        if n not in range(*unseen)
    ]
    assert not alarms_in(
        run(model, frames, Rule(name="bad", when=model.labels, deviations=("any",)))
    )
