"""Where people are, for zones. In the simulator the floor under each person is known."""

import numpy as np
import pytest

from scenes import PEOPLE, Scene
from stream_svp import Parser
from stream_svp.features.people.body import HIPS
from svp_trainer.people.simulation import postures


@pytest.fixture
def scene(monkeypatch):
    return Scene(monkeypatch)


def place_in(scene, posture, depth=0.0):
    """Of someone who walks to the middle of the room, and takes this posture."""
    body = scene.person(-0.4)
    scene.walk(body, 0, depth)
    body.move(posture(scene.random), (1.5, 1.5), about=HIPS)
    parser = Parser(PEOPLE)
    for frame in scene.frames(12):
        parser.push(frame)
    (place,) = parser.places().values()
    return place


def height_of(scene, place):
    """Metres above the floor in the middle of the room."""
    heights = np.linspace(-1, 2, 301)
    rows = [scene.stage.project(np.array([0, 0, height]))[0][1] for height in heights]
    return heights[np.abs(np.subtract(rows, place[1])).argmin()]


@pytest.mark.parametrize(
    "posture", ["standing", "bending", "kneeling", "on_all_fours", "on_floor", "on_back"]
)
def test_whoever_is_not_on_furniture_is_placed_on_the_floor(scene, posture):
    assert abs(height_of(scene, place_in(scene, getattr(postures, posture)))) < 0.25


def test_someone_who_sits_is_placed_on_the_seat(scene):
    assert 0.35 < height_of(scene, place_in(scene, postures.sitting)) < 0.7


def test_someone_whose_body_is_lost_stands_at_the_foot_of_their_silhouette(scene):
    scene.is_blind = lambda time: time > 2
    assert abs(height_of(scene, place_in(scene, postures.standing))) < 0.3  # with their shadow


def test_feet_below_the_picture_are_placed_at_its_edge(scene):
    def row(depth, height):
        return scene.stage.project(np.array([0, depth, height]))[0][1]

    nearer = next(d for d in np.arange(0, -4, -0.05) if row(d, 0.15) > 1)
    assert row(nearer, 1) < 0.9
    assert 0.95 < place_in(scene, postures.standing, nearer)[1] < 1
