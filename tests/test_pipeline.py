import pytest

from stream_svp import View
from stream_svp.pipeline import Pipeline
from support import actions_in, assert_alerts_close, assert_tiles, frames_of, parse_all


def of_view(events, view):
    return [event for event in events if event.camera == view]


def test_each_view_gets_what_a_parser_of_its_own_gives(model, pictures):
    left = model.tuned(view=View((0, 0, 0.5, 1)))
    pipeline = Pipeline({"camera": model, "left": left})

    events = [event for frame in frames_of(pictures) for event in pipeline.push(frame)]
    events += pipeline.finish()

    assert of_view(events, "camera") == parse_all(model, frames_of(pictures))
    alone = parse_all(left, frames_of(pictures))
    assert [(e.type, e.seq) for e in of_view(events, "left")] == [(e.type, e.seq) for e in alone]


def test_a_parser_can_start_and_end_in_mid_stream(model, pictures):
    pipeline, events = Pipeline({"always": model}), []
    for number, frame in enumerate(frames_of(pictures)):
        if number in (12, 140):
            pipeline.start("visitor", model)
        if number == 100:
            events += pipeline.end("visitor", "left")
        events += pipeline.push(frame)
    events += pipeline.finish()

    visitor = of_view(events, "visitor")
    assert [event.seq for event in visitor] == list(range(1, 1 + len(visitor)))
    first_stay = [event for event in visitor if event.decided_at < 5]
    assert assert_tiles(first_stay) == pytest.approx((0.48, 4))
    assert [action.end_reason for action in actions_in(first_stay)] == ["left"]
    assert assert_tiles(visitor[len(first_stay) :])[0] == pytest.approx(5.6)
    assert [action.label for action in actions_in(of_view(events, "always"))] == ["walk", "fall"]
    assert_alerts_close(events)
