from itertools import chain, pairwise, repeat

import numpy as np
import pytest

from stream_svp import Gap, ImageFrame, InputError, Parser, Segment, read_frames
from support import actions_in, assert_finds, assert_tiles, frames_of, parse_all


@pytest.fixture(scope="module")
def events(model, clip):
    return parse_all(model, read_frames(clip))


def test_unseen_actions_are_found_where_they_happen(events, take):
    assert_finds(events, take.script.truth, within=0.5)
    for action in actions_in(events):
        assert 0.5 < action.confidence <= 1
        assert action.end_reason == "completed"


def test_a_brief_action_needs_no_raised_sensitivity(model, clip, take):
    """That would stretch the other actions, since it pays for every tick that they cover."""
    (track,) = model.tracks
    neutral = {label: -tuning.sensitivity for label, tuning in track.tunings.items()}
    events = parse_all(model.tuned(sensitivity=neutral), read_frames(clip))
    assert_finds(events, take.script.truth, within=0.3)


def test_segments_tile_the_stream_and_carry_distributions(events, pictures):
    assert assert_tiles(events) == pytest.approx((0, len(pictures) / 25), abs=0.05)
    assert [event.seq for event in events] == list(range(1, len(events) + 1))
    for segment in (event for event in events if isinstance(event, Segment)):
        assert sum(segment.distribution.values()) == pytest.approx(1, abs=1e-4)
        assert segment.decided_at >= segment.end


def test_an_action_is_made_of_its_segments(events):
    for action in actions_in(events):
        segments = [e for e in events if isinstance(e, Segment) and e.label == action.label]
        assert [(e.step, e.start, e.end) for e in segments] == [
            (step.step, step.start, step.end) for step in action.steps
        ]


def test_a_quiet_camera_is_heard_from_every_minute(model, pictures):
    events = parse_all(model, frames_of(repeat(pictures[0], 400), fps=2))
    assert {event.label for event in events} == {None}
    assert max(np.diff([0, *(event.decided_at for event in events)])) < 60
    assert assert_tiles(events) == (0, 200)


def test_max_lag_bounds_the_wait(model, pictures):
    events = parse_all(model.tuned(beam=1e9, max_lag=0.5), frames_of(pictures))
    look_ahead = model.longest_wait - model.max_lag + 2 * model.features.tick_seconds
    assert look_ahead < 2.3
    assert max(e.decided_at - e.end for e in events if isinstance(e, Segment)) <= 0.5 + look_ahead


def test_a_hole_is_a_gap_and_cuts_the_action_under_way(model, pictures, take):
    middle = int(25 * take.script.truth[0].end) - 10
    frames = chain(frames_of(pictures[:middle]), frames_of(pictures[-25:], start=100))

    events = parse_all(model, frames)

    (gap,) = (event for event in events if isinstance(event, Gap))
    assert (gap.start, gap.end) == pytest.approx((middle / 25, 100), abs=0.05)
    assert (actions_in(events)[0].label, actions_in(events)[0].end_reason) == ("walk", "no_frames")
    assert_tiles(events)


def test_parsers_of_one_model_do_not_disturb_each_other(model, pictures):
    one, other = Parser(model), Parser(model)
    events = []
    for frame, noise in zip(frames_of(pictures), frames_of(pictures[::-1]), strict=True):
        events += one.push(frame)
        other.push(noise)
    assert events + one.finish() == parse_all(model, frames_of(pictures))


@pytest.mark.parametrize("count", range(7))
def test_the_shortest_streams_parse(model, pictures, count):
    events = parse_all(model, frames_of(pictures[:count]))
    assert assert_tiles(events) == pytest.approx((0, count / 25), abs=0.05) if count else not events


def test_unix_times_keep_their_precision(model, pictures):
    early = actions_in(parse_all(model, frames_of(pictures)))
    late = actions_in(parse_all(model, frames_of(pictures, start=1.8e9)))
    assert [a.start - 1.8e9 for a in late] == pytest.approx([a.start for a in early], abs=1e-4)
    assert all(one.id != other.id for one, other in pairwise(early + late))


@pytest.mark.parametrize("time", [0.5, 1, float("nan"), float("inf")])
def test_times_must_rise(model, pictures, time):
    parser = Parser(model)
    parser.push(ImageFrame(1, pictures[0]))
    with pytest.raises(InputError, match="must rise"):
        parser.push(ImageFrame(time, pictures[0]))


def test_no_time_is_reported_twice_after_finish(model, pictures):
    parser = Parser(model)
    events = [event for frame in frames_of(pictures[:100]) for event in parser.push(frame)]
    events += parser.finish("stopped")

    with pytest.raises(InputError, match="must rise"):
        parser.push(ImageFrame(0, pictures[0]))
    # The last frame lasted until 4 s, so it covers the first of these.
    for frame in frames_of(pictures[100:150], start=3.97):
        events += parser.push(frame)

    assert assert_tiles(events + parser.finish()) == pytest.approx((0, 5.97))


def test_a_resumed_parser_refuses_what_was_reported(model, pictures):
    parser = Parser(model)
    parser.resume(10, "crashed")
    with pytest.raises(InputError, match="must rise"):
        parser.push(ImageFrame(9, pictures[0]))
