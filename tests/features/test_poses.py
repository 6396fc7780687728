"""What pose features must ignore, and what they must see."""

from dataclasses import replace

import numpy as np
import pytest

from cages import PAIR, PARTS, RATE, SHAPE, as_xy, bodies, session
from stream_svp import InputError
from stream_svp.features.animals import PoseFeatures
from stream_svp.features.animals.bodies import MISSING, Bodies
from stream_svp.features.observations import Blind, Observations
from stream_svp.features.observer import Observer
from stream_svp.frames import PoseFrame, PoseLayout
from svp_trainer.data.skeleton import fit_skeleton

POINTS = session(0, bouts=1)[0][:150]
SKELETON = fit_skeleton(PARTS, POINTS.reshape(-1, len(PARTS)))
FEATURES = PoseFeatures(RATE, 3, SKELETON, animals=2)


def measured(points, features=FEATURES, animals=PAIR, parts=PARTS, usual=None):
    observer, layout = Observer(features), PoseLayout(animals, parts, usual)
    frames = (PoseFrame(n / RATE, as_xy(frame), layout) for n, frame in enumerate(points))
    return [item for frame in frames for item in observer.push(frame)] + observer.finish()


def values_of(*arguments, **options):
    items = measured(*arguments, **options)
    return np.vstack([item.values for item in items if isinstance(item, Observations)])


def last_tick(points):
    fitted = Bodies(SKELETON, points.shape[1], 0.1)
    points = points[..., [PARTS.index(part) for part in SKELETON.parts]]
    return [fitted.update(frames) for frames in np.split(points, len(points) // 3)][-1]


def test_the_skeleton_has_the_animals_proportions():
    shape = SKELETON.shape[[SKELETON.parts.index(part) for part in PARTS]] * SKELETON.length
    assert np.abs(shape[:, None] - shape) == pytest.approx(np.abs(SHAPE[:, None] - SHAPE), abs=1)


@pytest.mark.parametrize("turn", [1, np.exp(2j), 0.3 * np.exp(-1j), 5])
def test_place_direction_and_zoom_make_no_difference(turn):
    assert values_of(POINTS * turn + 700 - 90j) == pytest.approx(values_of(POINTS), abs=0.01)


def test_neither_does_the_order_of_parts_nor_the_trackers_swapping_of_animals():
    swapped = POINTS.copy()
    swapped[:40], swapped[70:101] = POINTS[:40, ::-1], POINTS[70:101, ::-1]
    assert values_of(swapped[..., ::-1], parts=PARTS[::-1]) == pytest.approx(values_of(POINTS))


def test_named_animals_are_told_apart_by_name():
    named = replace(FEATURES, names=("female", "male"))
    values = values_of(POINTS, named, ("female", "male"))
    assert values.shape[1] == named.value_width
    assert values_of(POINTS[:, ::-1], named, ("male", "female")) == pytest.approx(values)
    assert values_of(POINTS, named, ("male", "female")) != pytest.approx(values, abs=0.1)


def test_an_older_model_that_took_numbers_for_identities_reads_other_names():
    older = replace(FEATURES, names=("mouse1", "mouse2"))
    values = values_of(POINTS, older, older.names)
    assert values_of(POINTS, older, ("indv1", "indv2")) == pytest.approx(values)


def test_only_the_past_is_used():
    np.testing.assert_array_equal(values_of(POINTS[:90]), values_of(POINTS)[:30])


def test_a_walking_animal_has_its_true_speed_whichever_parts_are_hidden():
    times = np.arange(30)[:, None] / RATE
    points = bodies(200j * times, 0 * times + np.pi / 2)
    whole = last_tick(points)
    points[15:, :, [0, 1, 3]] = MISSING
    tick = last_tick(points)
    assert tick.velocity == pytest.approx([2j], abs=0.05)  # a body is 100 long
    assert tick.centre == pytest.approx(whole.centre, abs=0.05)
    assert tick.posture == pytest.approx(whole.posture, abs=0.02)


@pytest.mark.parametrize(("frames", "jump"), [(slice(-2, -1), 60), (slice(-3, None), 400j)])
def test_a_part_that_jumps_does_not_move_the_body(frames, jump):
    points = bodies(np.zeros((30, 1)), np.zeros((30, 1)))
    still = last_tick(points)
    points[frames, 0, 0] += jump
    tick = last_tick(points)
    assert tick.part_speeds.max() == 0
    assert tick.posture == pytest.approx(still.posture, abs=0.02)


def test_the_length_recovers_from_a_first_frame_of_nonsense():
    points = bodies(np.zeros((300, 1)), np.zeros((300, 1)))
    points[:3] /= 100
    assert np.abs(last_tick(points).posture - SKELETON.shape).max() < 0.1


def test_turning_left_differs_from_turning_right():
    angles = np.arange(30)[:, None] / RATE
    one = replace(FEATURES, animals=1)
    left, right = (values_of(bodies(0 * angles, side * angles), one, [""]) for side in (1, -1))
    assert np.abs(left - right)[-1].max() > 1


def test_a_rare_extra_instance_is_passed_over():
    extra = np.full((len(POINTS), 1, len(PARTS)), MISSING)
    extra[50:55, 0, 0] = 5
    values = values_of(np.hstack([extra, POINTS]), animals=("a", "b", "c"), usual=2)
    assert values == pytest.approx(values_of(POINTS))


@pytest.mark.parametrize(("animals", "parts"), [(1, 1), (2, 1), (2, 2), (3, 5), (30, 60)])
def test_any_number_of_animals_and_parts_gives_finite_values_of_a_bounded_width(animals, parts):
    random = np.random.default_rng(0)
    points = random.normal(0, 50, (24, animals, parts, 2)) @ [1, 1j]
    points[random.random(points.shape) < 0.4] = points[:9, 1:] = MISSING
    names = [f"part{number}" for number in range(parts)]
    features = PoseFeatures(RATE, 3, fit_skeleton(names, points.reshape(-1, parts)), animals)
    values = values_of(points, features, [str(number) for number in range(animals)], names)
    assert np.isfinite(values).all()
    assert values.shape[1] == features.value_width <= 600


@pytest.mark.parametrize(("seconds", "is_blind"), [(1, False), (3, False), (3.1, True)])
def test_only_a_long_spell_with_no_point_is_blind_and_then_all_of_it_is(seconds, is_blind):
    nothing = np.full((round(seconds * RATE), *POINTS.shape[1:]), MISSING)
    items = measured(np.vstack([POINTS[:30], nothing, POINTS[30:60]]))
    blind = [item for item in items if isinstance(item, Blind)]
    assert {spell.reason for spell in blind} == ({"no_signal"} if is_blind else set())
    if is_blind:
        assert (blind[0].start, blind[-1].end) == pytest.approx((1, 1 + seconds))


@pytest.mark.parametrize(
    ("features", "animals", "parts", "message"),
    [
        (FEATURES, PAIR, ("snout", *PARTS[1:]), "it lacks nose, and it adds snout"),
        (FEATURES, PAIR[:1], PARTS, "has 1 animal, but the model is for 2 animals"),
        (replace(FEATURES, animals=1), PAIR, PARTS, "has 2 animals, but the model is for 1"),
        (replace(FEATURES, names=("dam", "pup")), PAIR, PARTS, "tells dam and pup apart"),
    ],
)
def test_other_animals_or_parts_are_refused(features, animals, parts, message):
    with pytest.raises(InputError, match=message):
        measured(POINTS[:1, : len(animals)], features, animals, parts)
