"""The walk test: with the simulator's people, and then with real ones in Chromium."""

import pytest
from playwright.sync_api import expect

from scenes import PEOPLE, Scene
from stream_svp.alarms.sightings import Moment
from stream_svp.pipeline import Pipeline
from stream_svp.settings.alarms import Watching
from studio_pages import button, config
from support import wait_until
from svp_trainer.studio.cameras.walk_test import Postures

ALL_BUT_A_CORNER = [0.02, 0.02, 1, 1]


@pytest.mark.slow
@pytest.mark.parametrize(("zones", "outcome"), [({}, "seen"), ({"bed": ALL_BUT_A_CORNER}, "bed")])
def test_someone_is_seen_only_once_they_are_down_and_where_it_would_ring(
    monkeypatch, zones, outcome
):
    scene = Scene(monkeypatch)
    body = scene.person(-0.7)
    for x in (0.7, -0.1):
        scene.walk(body, x)
    down_at = scene.fall(body)
    pipeline = Pipeline({"": PEOPLE}, in_daemon=True)
    upright, sideways = (Postures(Watching.checked({"zones": zones}), {None: PEOPLE}) for _ in "ab")
    found = []
    for frame in scene.frames(down_at + 16):
        pipeline.push(frame)
        for _, moment in pipeline.take_sightings():
            assert isinstance(moment, Moment)
            bodies = pipeline.body_points("")
            upright.see("", moment, bodies, frame.size)
            # Turned anticlockwise, which puts the floor at the right.
            turned = {actor: points[:, ::-1] * (1, -1) for actor, points in bodies.items()}
            sideways.see("", moment, turned, frame.size[::-1])
            found += [(frame.time, one["outcome"]) for one in upright.state()["down"]]

    assert min(found)[0] > down_at + 3
    assert {said for _, said in found} == {outcome}
    assert upright.state()["turnBy"] == 0
    assert sideways.state() == {"down": [], "needsFall": False, "turnBy": 90}


def walk_page(visit, studio, video, more=""):
    (studio.folder / "room.mp4").write_bytes(video.read_bytes())
    (studio.folder / "svp.toml").write_text(
        f'[cameras.room]\nsource = "room.mp4"\nmodel = "people"\n{more}'
    )
    page = visit(studio.link)
    page.get_by_role("link", name="Watch", exact=True).click()
    page.get_by_role("link", name="Do the walk test").click()
    return page


def test_each_place_is_marked_as_seen_or_not_seen(visit, studio, data):
    page = walk_page(visit, studio, data / "floors/long-lie.mp4")
    expect(button(page, "Start the test")).to_be_visible()
    page.locator(".places").click(position={"x": 30, "y": 30})
    button(page, "Start the test").click()
    expect(page.locator(".place.seen").first).to_be_visible()
    button(page, "Finish").click()

    expect(page.locator(".place").first).to_have_text("1 Not seen")
    expect(page.get_by_text("Where nobody was seen, no alarm would ring")).to_be_visible()
    seen = page.locator(".place.seen").count()  # he moves along the floor
    page.get_by_role("link", name="Go on").click()
    expect(page.locator(".step.done").nth(1)).to_contain_text(f"Seen in {seen} of {seen + 1} ")


def test_turning_is_offered_if_people_walk_sideways(visit, studio, data):
    page = walk_page(visit, studio, data / "floors/bedroom.mp4", "rotate = 90")
    button(page, "Turn it upright").click()
    wait_until(lambda: "rotate" not in config(studio)["cameras"]["room"])
    expect(button(page, "Start the test")).to_be_visible()
    expect(page.get_by_text("People seem to stand")).to_have_count(0)
