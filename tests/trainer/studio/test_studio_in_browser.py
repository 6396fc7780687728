"""Labelling and training in the studio, with real Chromium and real video."""

import re
import shutil

import psutil
import pytest
from playwright.sync_api import expect

from browsers import MARKUP, PHONE
from cages import session, write_deeplabcut
from studio_pages import PLAYING, button, drag, labelled, press
from support import wait_until
from svp_trainer.annotations import read_annotations
from svp_trainer.demo.scene import write_video


def test_a_clip_is_uploaded_and_labelled_by_keys_and_by_dragging(visit, studio, pictures, tmp_path):
    video, name = tmp_path / "<b>hall & stairs #1.ts", "clips/<b>hall & stairs #1.ts"
    write_video(video, pictures[:200])
    page = visit(studio.url)
    expect(page.get_by_text("The studio is locked")).to_be_visible()
    page.goto(studio.link)
    page.get_by_role("link", name="I have videos already").press("Enter")
    with page.expect_file_chooser() as chooser:
        button(page, "Add files").press("Enter")
    chooser.value.set_files(video)
    button(page, "New label").press("Enter")
    page.keyboard.type(f"{MARKUP}\n")
    expect(page.locator(".chip").first).to_contain_text(MARKUP)
    assert studio.token not in page.url

    # Faster than pictures can be fetched, and across the edge between two runs of them.
    press(page, "Shift+ArrowRight ArrowLeft 1 Shift+ArrowRight ArrowRight ArrowRight 1")
    wait_until(lambda: labelled(studio) == {name: ([(0.96, 2.04, MARKUP)], [(0, 0.96), (2.04, 8)])})
    expect(page.locator(".times")).to_contain_text("2.04")
    assert page.locator("main img").count() == 1
    assert page.locator("h2 b").count() == 0

    timeline, lane = page.get_by_role("img", name="Timeline"), 0.77
    drag(page, timeline, (2.04 / 8, lane), (3 / 8, lane))
    wait_until(lambda: labelled(studio)[name][0] == [(0.96, pytest.approx(3, abs=0.03), MARKUP)])
    press(page, "Control+z")
    wait_until(lambda: labelled(studio)[name][0] == [(0.96, 2.04, MARKUP)])

    other = visit(studio.link, **PHONE, color_scheme="dark")
    expect(other.locator(PLAYING)).to_be_visible()
    assert other.locator("main").evaluate("main => main.scrollWidth") == 390
    with (studio.folder / "labels.csv").open("a") as file:
        file.write(f"{name},5,6,sit\n")
    other.locator(".chip").first.tap()
    expect(other.locator(".chip").first).to_have_attribute("aria-pressed", "true")
    button(other, "One frame on (→)").tap()
    other.locator(".chip").first.tap()
    wait_until(lambda: [action[0] for action in labelled(studio)[name][0]] == [0, 0.96, 5])

    shutil.copy(video, studio.folder / "copied.ts")
    page.evaluate("dispatchEvent(new Event('focus'))")
    expect(page.locator(".chip").nth(1)).to_contain_text("sit")
    expect(page.locator(".item")).to_have_count(2)

    page.locator("main").focus()
    press(page, "End Shift+ArrowLeft Space")
    wait_until(lambda: labelled(studio)[name][1][-1][1] < 7.1)
    press(page, "d")
    wait_until(lambda: not labelled(studio)[name][1])
    expect(page.get_by_text("1 of 2 clips done")).to_be_visible()


def test_a_click_is_not_lost_when_its_button_is_drawn_again(visit, studio, pictures):
    write_video(studio.folder / "a.mp4", pictures[:25])
    studio.call("names/add", label="walk")
    page = visit(studio.link)
    expect(page.locator(PLAYING)).to_be_visible()
    page.locator(".chip").first.hover()
    page.mouse.down()
    press(page, "s")
    page.mouse.up()
    expect(page.locator(".chip").first).to_contain_text("End walk")


def test_looking_teaches_nothing_and_stillness_is_skipped_unwatched(visit, studio, pictures):
    write_video(studio.folder / "a.mp4", [pictures[0]] * 1500 + pictures[:100])
    wait_until(lambda: studio.call("clip/motion", clip="a.mp4")["isDone"])
    studio.call("names/add", label="walk")
    page = visit("about:blank")
    with page.expect_response("**/api/clip/motion") as motion:
        page.goto(studio.link)
    assert motion.value.json()["isDone"]
    expect(page.locator(PLAYING)).to_be_visible()

    press(page, "Space")
    expect(page.locator(".now")).to_have_text("1:03.96")
    expect(button(page, "Play")).to_be_visible()
    assert not labelled(studio)
    press(page, "1 ArrowLeft 1")

    (start, end), *_ = wait_until(lambda: labelled(studio))["a.mp4"][1]
    assert (start, end) == (pytest.approx(0, abs=0.5), pytest.approx(59, abs=2))


@pytest.mark.long
def test_training_finds_a_slip_and_proposes_the_rest(visit, studio, labels, clip, take):
    header, *rows = [*labels.read_text().splitlines(), "take-0.mp4,0.1,0.5,jump"]
    rows = [f"{row},{int(row[5]) % 2}" for row in rows]  # two groups make only two folds
    (studio.folder / "labels.csv").write_text("\n".join([f"{header},group", *rows]))
    for video in (*labels.parent.glob("take-*.mp4"), clip):
        shutil.copy(video, studio.folder)
    page = visit(studio.link)
    page.get_by_role("link", name="Train", exact=True).click()

    button(page, "Train a model").click()
    (worker,) = wait_until(psutil.Process(studio.process.pid).children)
    button(page, "Cancel").click()
    wait_until(lambda: not worker.is_running())
    expect(button(page, "Train a model")).to_be_enabled()
    button(page, "Train a model").click()
    expect(page.get_by_role("progressbar", name="Progress")).to_be_visible()
    page.get_by_role("link", name="Review").click()
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    assert studio.finished_task().get("problem") is None

    page.get_by_role("link", name="Train", exact=True).click()
    expect(page.get_by_text("trained without it")).to_be_visible()
    jump = page.get_by_role("article").filter(has=page.get_by_role("heading", name="jump"))
    expect(jump).to_contain_text("Noticed 0 of 1.")
    jump.get_by_role("link").click()
    page.get_by_label("Kind").select_option("Missed")
    expect(page.locator(".item")).to_have_text(re.compile("Missed: jump"))
    expect(page.locator("button.no")).to_be_enabled()
    page.get_by_label("Kind").press("n")
    wait_until(lambda: "jump" not in (studio.folder / "labels.csv").read_text())

    page.goto(f"{studio.url}/#/proposals")
    first, *others = proposals = studio.call("proposals")
    walk = take.script.truth[0]
    assert any(p["label"] == "walk" and abs(p["end"] - walk.end) < 1.5 for p in proposals)
    expect(page.locator(".question")).to_contain_text(f"Is this “{first['label']}”?")
    expect(page.locator("button.yes")).to_be_enabled()
    assert clip.name not in labelled(studio)
    press(page, "y")
    actions, unwatched = wait_until(lambda: labelled(studio).get(clip.name))
    assert actions == [(first["start"], first["end"], first["label"])]
    assert all(any(a <= p["start"] and p["end"] <= b for a, b in unwatched) for p in others)


def test_a_label_is_given_its_region_and_its_person(visit, studio, pictures):
    write_video(studio.folder / "a.mp4", pictures[:50])
    regions = "regions = { left = [0, 0, 0.5, 1], right = [0.5, 0, 1, 1] }"
    (studio.folder / "svp.toml").write_text(f'[cameras.ward]\nmodel = "people"\n{regions}')
    studio.call("names/add", label="wave")
    page = visit(studio.link)
    expect(page.locator(PLAYING)).to_be_visible()

    def actions():
        clips = read_annotations(studio.folder / "labels.csv").clips
        return [(clip.region, action.point) for clip in clips for action in clip.intervals]

    press(page, "r 1 Shift+ArrowRight 1 w")
    expect(button(page, "The person's place")).to_be_focused()
    press(page, "ArrowRight ArrowRight ArrowUp Enter")
    wait_until(lambda: actions() == [("right", (0.56, 0.47))])

    press(page, "w")
    expect(button(page, "The person's place")).to_be_focused()
    stage = page.locator(".stage").bounding_box()
    height = min(stage["height"], stage["width"] * 3 / 4)  # the picture is 4 by 3, and centred
    middle = stage["x"] + stage["width"] / 2, stage["y"] + stage["height"] / 2
    page.mouse.click(middle[0] + height / 3, middle[1] + height / 4)
    wait_until(lambda: actions() == [("right", pytest.approx((0.75, 0.75), abs=0.01))])
    press(page, "Control+z")
    wait_until(lambda: actions() == [("right", (0.56, 0.47))])


def test_steps_are_marked_on_a_pose_file_and_follow_their_action(visit, studio):
    write_deeplabcut(studio.folder / "pair.csv", session(0, bouts=1)[0])
    (studio.folder / "labels.csv").write_text("video,start,end,label\npair.csv,1,4,sniff\n")
    for step in ("near", "touch"):
        studio.call("names/add", label="sniff", step=step)
    page = visit(studio.link)
    button(page, "Give the rate").click()
    page.keyboard.type("52\n")
    button(page, "52 fps").click()
    page.get_by_label("Frames a second").fill("25")
    button(page, "Save").click()
    expect(button(page, "25 fps")).to_be_visible()
    expect(page.locator(PLAYING)).to_be_visible()

    def steps():
        (clip,) = read_annotations(studio.folder / "labels.csv").clips
        return [(s.start, s.end, s.label) for action in clip.intervals for s in action.steps]

    press(page, "ArrowDown Shift+Digit1 Shift+ArrowRight Shift+Digit2")
    wait_until(lambda: steps() == [(1, 2, "near"), (2, 4, "touch")])
    press(page, "ArrowRight i")
    wait_until(lambda: steps() == [(1, 2.04, "near"), (2.04, 4, "touch")])
    expect(page.locator(".times")).to_contain_text("2.04")
    press(page, "Escape Home ArrowDown ArrowDown Delete")
    wait_until(lambda: labelled(studio) == {"pair.csv": ([], [])})
