"""Only what a person answers becomes a label, and every answer counts. In real Chromium."""

import re
import shutil
from contextlib import closing
from dataclasses import asdict

import pytest
from playwright.sync_api import expect

from boards import DARK, SCENE_MODEL, Board, dead_camera
from stream_svp.clips.coding import Coding
from stream_svp.clips.folder import ClipFolder, Label, Reported
from stream_svp.model import Model
from stream_svp.settings.schema import ClipSettings
from stream_svp.sources import Source
from stream_svp.sources.stream import Stream
from studio_pages import button, drag, labelled, press, table
from support import wait_until
from svp_trainer.studio.project import Project
from svp_trainer.studio.questions import Question

UNWATCHED = "video,start,end,label,note\na.mp4,0,11.9,ambiguous,not watched\n"


@pytest.fixture
def studio(fresh_studio):
    return fresh_studio


def propose(studio, *spans):
    proposals = [asdict(Question("a.mp4", *span, "fall", confidence=0.5)) for span in spans]
    Project(studio.folder).save_note("proposals", proposals)


def screen(visit, studio, name):
    page = visit(studio.link)
    page.wait_for_url("**/#/*")
    page.goto(f"{studio.url}/#/{name}")
    return page


def answer(page, key):
    """Once it has played."""
    expect(page.locator("button.yes")).to_be_enabled()
    with page.expect_response("**/api/answer"):
        press(page, key)


def is_at(page, text):
    expect(page.locator(".question small")).to_contain_text(text)


def has_played_to(page, time):
    expect(page.locator(".now")).to_have_text(re.compile(time))
    expect(button(page, "Play")).to_be_visible()


def test_a_second_press_does_not_answer_the_next_question(visit, studio):
    propose(studio, (0, 1), (4, 5), (8, 9))
    page = screen(visit, studio, "proposals")

    def without_the_third(route):
        route.abort() if route.request.post_data_json["start"] >= 8 else route.continue_()

    page.route("**/api/clip/frames", without_the_third)
    page.locator("button.yes").click()
    is_at(page, "1 of 2")
    expect(page.locator("button.yes")).to_be_enabled()
    page.mouse.down(click_count=2)
    page.mouse.up(click_count=2)

    press(page, "n")
    is_at(page, "1 of 1")
    press(page, "n")
    expect(page.get_by_text("has not played yet")).to_be_visible()
    actions, unwatched = labelled(studio)["a.mp4"]
    assert actions == [(0, 1, "fall")]
    assert unwatched[-1][0] < 8
    assert [proposal["start"] for proposal in studio.call("proposals")] == [8]


def test_better_times_are_dragged_and_undone_and_y_stays_with_its_question(visit, studio):
    table(studio, UNWATCHED)
    propose(studio, (2, 4), (8, 9))
    page = screen(visit, studio, "proposals")
    has_played_to(page, "0:05")
    timeline = page.get_by_role("img", name="Timeline")

    def end_it_sooner():
        height = timeline.bounding_box()["height"]
        drag(page, timeline, (4 / 12, 1 - 32 / height), (2.5 / 12, 1 - 32 / height))
        wait_until(lambda: labelled(studio)["a.mp4"][0])

    end_it_sooner()
    press(page, "Home Space")
    expect(page.locator(".now")).to_have_text(re.compile("0:(0[5-9]|1)"))
    press(page, "Space Control+z")
    wait_until(lambda: not labelled(studio)["a.mp4"][0])
    assert any(start <= 2 and end >= 4 for start, end in labelled(studio)["a.mp4"][1])
    assert len(studio.call("proposals")) == 2

    expect(button(page, "Redo (Ctrl Y)")).to_be_enabled()
    with page.expect_response("**/api/proposals"):
        end_it_sooner()
    answer(page, "y")
    is_at(page, "1 of 1 · a.mp4 at 0:08")
    assert labelled(studio)["a.mp4"][0] == [(2, pytest.approx(2.5, abs=0.05), "fall")]


def test_yes_in_two_tabs_writes_one_label(visit, studio):
    propose(studio, (0, 1))
    pages = [screen(visit, studio, "proposals") for _ in range(2)]
    expect(pages[1].locator("button.yes")).to_be_enabled()
    for page in pages:
        answer(page, "y")
    assert table(studio).count("fall") == 1


def note_mistakes(studio, *mistakes):
    shutil.copy(SCENE_MODEL, studio.folder / "m.svp")
    common = {"clip": "a.mp4", "region": "", "reason": "", "confidence": None, "detected": None}
    note = f"models/{Model.load(SCENE_MODEL).id}-mistakes"
    Project(studio.folder).save_note(note, [common | mistake for mistake in mistakes])


def test_a_changed_answer_takes_back_the_first_and_answers_are_remembered(visit, studio):
    before = table(studio, "video,start,end,label,by\na.mp4,0,9.5,walk,Jo\na.mp4,10,11,fall,Al\n")
    note_mistakes(
        studio,
        {"kind": "false alert", "label": "sit", "start": 1, "end": 3.4, "rival": "walk"},
        {"kind": "not noticed", "label": "fall", "start": 10, "end": 11},
    )
    page = screen(visit, studio, "mistakes?model=m.svp")
    expect(page.locator(".question h2")).to_have_text("Does “sit” happen here, and not “walk”?")
    answer(page, "y")
    is_at(page, "2 of 2")
    parts = [(0, 1, "walk"), (1, 3.4, "sit"), (3.4, 9.5, "walk")]
    assert labelled(studio)["a.mp4"][0] == [*parts, (10, 11, "fall")]
    answer(page, "n")
    assert labelled(studio)["a.mp4"][0] == parts

    page.reload()
    answers = ["Answered: Yes, label it", "Answered: No, remove it"]
    expect(page.locator(".item small")).to_have_text(answers)
    answer(page, "n")
    expect(page.locator("button.no")).to_have_attribute("aria-pressed", "true")
    press(page, "j")
    is_at(page, "2 of 2")
    answer(page, "y")
    assert table(studio) == before


def compare(studio, running, candidate, shared=("fall",)):
    def saw(spans):
        # As in life, an alert starts before its action does, and is raised after that has ended.
        alerts = [("fall", max(start - 0.3, 0), end + 2, 0.9, True) for start, end in spans]
        return {"seconds": 12, "detected": [(*span, "fall") for span in spans], "alerts": alerts}

    shutil.copy(SCENE_MODEL, studio.folder / "new.svp")
    (studio.folder / "svp.toml").write_text('[cameras.door]\nsource = "a.mp4"\nmodel = "people"')
    view = {"clip": "a.mp4", "region": "", "running": saw(running), "candidate": saw(candidate)}
    record = {"camera": "door", "running": "people", "candidate": "new.svp", "shared": shared}
    Project(studio.folder).save_note("comparison", record | {"views": [view]})


def test_the_comparison_counts_every_answer_and_nothing_else(visit, studio):
    table(studio, UNWATCHED)
    compare(studio, running=[(0, 0.5)], candidate=[(2, 2.5), (4.5, 5), (10, 10.5)])
    page = screen(visit, studio, "disagreements")
    has_played_to(page, "0:0[12]")
    with page.expect_response("**/api/live/comparison"):
        page.get_by_role("link", name="Go live").last.click()
    expect(page.get_by_text("4 disagreements still need your answer")).to_be_visible()
    expect(page.locator("td")).to_have_text(["0 false alerts"] * 2)

    page.get_by_role("link", name="Watch 4 disagreements").click()
    for number, key in enumerate("nnny"):
        is_at(page, f"{number + 1} of 4")
        answer(page, key)
    page.reload()
    expect(page.locator(".item small")).to_have_text(["Answered: No"] * 3 + ["Answered: Yes"])
    page.get_by_role("link", name="Go live").last.click()
    scores = ["Noticed 0 of 11 false alert", "Noticed 1 of 12 false alerts"]
    expect(page.locator("td")).to_have_text(scores)


def test_models_that_share_no_label_do_not_agree(visit, studio):
    compare(studio, running=[(0, 1)], candidate=[], shared=())
    page = screen(visit, studio, "live")
    expect(page.locator(".card .badge").last).to_have_text("No label in common")
    expect(page.get_by_text("They agree")).to_have_count(0)


def save_clip(studio, start, labels, *reported):
    saved = ClipFolder(ClipSettings(folder=studio.folder / "saved"), "door")
    with closing(Stream(Source(str(studio.video)))) as stream:
        retime = stream.retimer()
        packets = [retime(packet, 0) for packet in stream.packets() if packet.size]
        saved.add(saved.new_name(start, ".mp4"), start, Coding(stream), packets, labels, reported)


def test_an_incident_is_asked_about_once_and_wrong_stops_its_alarm(visit, studio):
    shutil.rmtree(studio.folder)
    with Board(studio.folder) as board:
        alarms = {"fallen": DARK, "still": DARK}
        board.configure({"door": dead_camera(alarms=alarms, clips={"folder": "saved"})}).start()

        def ringing():
            return {alarm["name"]: alarm["id"] for alarm in board.api("state")["alarms"]}

        ids = wait_until(lambda: len(on := ringing()) == 2 and on)
        for lead, reported in enumerate(
            [
                Reported("f", "action", "fall", "", 0, ("f",)),
                Reported(ids["fallen"], "alarm", "fallen", "", 0, ("f",)),
                Reported("over", "alarm", "on_floor", "", 0, ("f",)),
            ]
        ):
            save_clip(studio, 1.9e9 - lead, [Label(lead, lead + 1, "fall", "", "f")], reported)
        save_clip(studio, 1.8e9, [], Reported(ids["still"], "alarm", "still", "", 0, ()))

        page = screen(visit, studio, "review")
        expect(page.locator(".item b")).to_have_text(["fall", "Alarm: still"])
        answer(page, "n")
        expect(page.get_by_text("The alarm “fallen” has been stopped.")).to_be_visible()
        expect(page.locator(".question h2")).to_have_text("Was the alarm “still” right?")
        answer(page, "y")
        expect(page.get_by_text("Nothing to review")).to_be_visible()
        assert list(ringing()) == ["still"]

        # The daemon takes the fall out of its other clips, which must not bring them back.
        wait_until(lambda: not any("fall" in t.read_text() for t in studio.folder.glob("*/*.csv")))
    assert studio.call("reported") == []
    ((actions, unwatched),) = labelled(studio).values()
    assert not actions
    assert unwatched[0][0] >= 1
