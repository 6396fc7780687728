"""The camera's own motion is never an action."""

import cv2
import numpy as np
import pytest

from stream_svp import Gap, ImageFrame, Parser, View, read_frames
from stream_svp.errors import InputError
from stream_svp.features.observations import Blind
from stream_svp.features.steadying.steadier import Steadier
from support import actions_in, assert_alerts_close, assert_tiles, frames_of, parse_all, refusal
from svp_trainer.annotations import Clip
from svp_trainer.data import cache
from svp_trainer.data.dataset import read_dataset
from svp_trainer.data.footage import Footage, check_seen
from svp_trainer.demo.scene import empty_room, write_video
from svp_trainer.evaluation.review import review
from svp_trainer.jobs.training import prepare

FPS = 25
ROOM = cv2.cvtColor(empty_room(), cv2.COLOR_RGB2GRAY)


def ramp(time, start=3, seconds=3):
    return float(np.clip((time - start) / seconds, 0, 1))


def filmed(pictures, aim, noise=2, seed=0):
    """`aim(time)` is the shift in x and y, in pixels of 320x240, and the zoom."""
    grain = np.random.default_rng(seed).normal(0, noise, (7, 240, 320))
    for number, picture in enumerate(pictures):
        x, y, zoom = aim(number / FPS)
        matrix = cv2.getRotationMatrix2D((160, 120), 0, zoom)
        matrix[:, 2] += (x, y)
        grey = picture if picture.ndim == 2 else cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY)
        seen = cv2.warpAffine(grey, matrix, (320, 240), borderMode=cv2.BORDER_REFLECT)
        yield np.clip(seen + grain[number % 7], 0, 255).astype(np.uint8)


def shake(pixels):
    random = np.random.default_rng(1)
    return lambda time: (*random.integers(-pixels, pixels + 1, 2) * (time > 1), 1)


TURNS = {
    "pan": lambda time: (70 * ramp(time), 0, 1),
    "tilt": lambda time: (0, -50 * ramp(time), 1),
    "zoom": lambda time: (0, 0, 1 + 0.3 * ramp(time)),
    "knock": lambda time: (70 * (time > 3), 0, 1),
}


@pytest.mark.parametrize("turn", TURNS)
def test_a_turn_is_one_gap_and_the_new_view_is_a_problem(model, turn):
    parser = Parser(model)
    events, reasons = [], set()
    for frame in frames_of(filmed([ROOM] * 10 * FPS, TURNS[turn])):
        events += parser.push(frame)
        reasons.add(parser.blind_reason)
    problems, events = parser.problems, events + parser.finish()

    assert [event.type for event in events] == ["segment", "gap", "segment"]
    assert events[1].reason == "moved"
    assert 2.9 < events[1].start < 4 < events[1].end < 7.2
    assert assert_tiles(events) == (0, 10)
    assert reasons == {None, "moved"}
    assert "no longer shows the view" in problems[0]


def test_the_problem_ends_when_the_camera_is_turned_back(model):
    def there_and_back(time):
        return 70 * (ramp(time, 1, 1) - ramp(time, 5, 1)), 0, 1

    parser, displaced = Parser(model), []
    for frame in frames_of(filmed([ROOM] * 9 * FPS, there_and_back)):
        parser.push(frame)
        displaced.append(bool(parser.problems))
    assert [displaced[FPS * second] for second in (0, 4, 8)] == [False, True, False]


def test_a_wholly_other_view_is_a_problem_once_it_lasts():
    other = cv2.resize(np.random.default_rng(0).integers(0, 255, (24, 32), np.uint8), (320, 240))
    steadier, displaced = Steadier(View()), []
    for second in range(200):
        steadier.push(ImageFrame(second, other if 20 < second < 120 else ROOM))
        displaced.append(steadier.first_view.is_lost)
    assert [displaced[second] for second in (10, 40, 110, 150)] == [False, False, True, False]


def test_a_camera_that_was_turned_while_it_was_away_is_noticed(model):
    parser = Parser(model)
    for start, shift in ((0, 0), (100, 40)):
        assert not parser.problems
        for frame in frames_of(
            filmed([ROOM] * FPS, lambda _, x=shift: (x, 0, 1), seed=start), start=start
        ):
            parser.push(frame)
    assert parser.problems


@pytest.mark.parametrize("pixels", [1, 3])
def test_a_shaking_camera_sees_nothing_in_an_empty_room(model, tmp_path, pixels):
    write_video(tmp_path / "a.mp4", filmed([ROOM] * 8 * FPS, shake(pixels)))
    events = parse_all(model, read_frames(tmp_path / "a.mp4"))
    assert [(event.type, event.label) for event in events] == [("segment", None)]


@pytest.mark.parametrize("view", [View(), View((0.1, 0.1, 0.7, 0.9))], ids=["whole", "region"])
def test_shake_is_taken_out_of_the_picture(view):
    frames = list(frames_of(filmed([ROOM] * 3 * FPS, shake(2), noise=0)))
    steadier = Steadier(view)

    steady = [steadier.push(frame).grey(160, 120) for frame in frames]

    def changed(pictures):
        return np.count_nonzero(np.abs(np.diff(np.int16(pictures), axis=0)) > 8)

    assert changed(steady) < changed([view.of(frame).grey(160, 120) for frame in frames]) / 50


def test_actions_are_found_through_a_shake(model, pictures, take):
    events = parse_all(model, frames_of(filmed(pictures, shake(1))))
    assert [action.label for action in actions_in(events)] == ["walk", "fall"]
    for action, truth in zip(actions_in(events), take.script.truth, strict=True):
        assert (action.start, action.end) == pytest.approx((truth.start, truth.end), abs=0.6)


def test_a_fixed_cameras_pictures_are_left_as_they_are(pictures):
    steadier = Steadier(View())
    for frame in frames_of(pictures[::2], fps=FPS / 2):
        assert np.array_equal(steadier.push(frame).grey(160, 120), frame.grey(160, 120))


def slipping(pixels, slips):
    """The pictures of a camera that slips every ten minutes, and the same once steadied."""
    views = list(filmed([ROOM] * (slips + 1), lambda time: (pixels * FPS * time, 0, 1), noise=0))
    frames = [ImageFrame(time, views[(time + 590) // 600]) for time in range(0, 600 * slips, 2)]
    steadier = Steadier(View())
    steady = [steadier.push(frame) for frame in frames]
    assert None not in steady, "it has not moved"
    return (np.int16([frame.grey(160, 120) for frame in side]) for side in (frames, steady))


def test_slight_slips_are_accepted_slowly_and_never_add_up_to_a_move():
    raw, steady = slipping(2, slips=8)
    assert np.array_equal(steady[-1], raw[-1])
    kept_in_view = steady[-250:, :, 4:-4]
    jolt, slip = (np.abs(np.diff(side, axis=0)).max() for side in (kept_in_view, raw[::300]))
    assert jolt < slip / 4


def test_a_knock_stays_cancelled():
    raw, steady = slipping(6, slips=1)
    assert np.abs(steady[-1] - raw[0]).mean() < np.abs(raw[-1] - raw[0]).mean() / 4


@pytest.mark.parametrize("room", [ROOM, np.full_like(ROOM, 150)], ids=["furnished", "bare"])
def test_something_large_that_passes_is_not_taken_for_the_camera(room):
    coat = cv2.resize(np.random.default_rng(0).integers(0, 255, (20, 8), np.uint8), (90, 230))
    steadier = Steadier(View())
    for number in range(100):
        picture = room.copy()
        picture[10:, 2 * number : 2 * number + 90] = coat
        assert steadier.push(ImageFrame(number / 12.5, picture))
    assert not steadier.first_view.is_lost


def test_scoring_sees_the_gap_that_a_parse_sees(model, pictures, tmp_path, caplog):
    """The video ends while the camera is still turning, in the middle of a labelled action."""
    video, labels = tmp_path / "a.mp4", tmp_path / "labels.csv"
    write_video(video, filmed(pictures[: 6 * FPS], TURNS["pan"]))
    labels.write_text("video,start,end,label\na.mp4,1,5.5,walk\n")

    scored = review(model, prepare(read_dataset(labels)).footage[0]).events

    parsed = parse_all(model, read_frames(video))
    assert [(e.type, getattr(e, "end", 0)) for e in scored] == [
        (e.type, getattr(e, "end", 0)) for e in parsed
    ]
    assert actions_in(parsed)[0].end_reason == "moved"
    assert isinstance(parsed[-1], Gap)
    assert assert_tiles(parsed) == (0, 6)
    assert_alerts_close(parsed)
    assert "the camera moves during 1 of its labelled actions" in caplog.text


@pytest.mark.parametrize("command", ["train", "evaluate", "crossval"])
@pytest.mark.parametrize("still_seconds", [0, 3])
def test_footage_in_which_no_action_is_seen_gets_a_plain_message(
    model_path, tmp_path, monkeypatch, command, still_seconds
):
    monkeypatch.setattr("svp_trainer.runner.cores", lambda: 1)  # a pool is slow to start

    def pan(time):
        return 40 * max(time - still_seconds, 0), 0, 1

    for seed in range(2):
        write_video(tmp_path / f"{seed}.mp4", filmed([ROOM] * 6 * FPS, pan, seed=seed))
    labels = tmp_path / "labels.csv"
    labels.write_text("video,start,end,label\n0.mp4,4.5,5.5,walk\n1.mp4,4.5,5.5,walk\n")
    arguments = {
        "train": [labels, "-o", tmp_path / "m.svp"],
        "evaluate": [model_path, labels],
        "crossval": [labels],
    }

    message = refusal(command, *arguments[command])

    assert "no labelled action can be seen in" in message
    assert "use a fixed camera" in message


def test_footage_with_no_ticks_is_refused_even_without_labels(tmp_path):
    with cache.storing(tmp_path / "entry") as store:
        store(Blind(0, 6, "moved"))
    with pytest.raises(InputError, match=r"nothing can be seen in a\.mp4"):
        check_seen([Footage(Clip("a.mp4", ()), tmp_path / "entry", 0)])
