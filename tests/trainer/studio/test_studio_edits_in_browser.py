"""Every edit is checked, and can be undone exactly. In real Chromium."""

import re
import shutil

import numpy as np
import pytest
from playwright.sync_api import expect

from studio_pages import PLAYING, button, drag, labelled, press, table
from support import wait_until
from svp_trainer.annotations import read_annotations
from svp_trainer.demo.scene import write_video
from svp_trainer.studio.models.choices import TrainingChoices
from svp_trainer.studio.models.training import dataset_for
from svp_trainer.studio.project import Project

WASH = (
    "video,start,end,label,step,observer\n"
    'a.mp4,1,7,wash,,"Jo, twice"\n'
    "a.mp4,1.0,3,Wash,wet,Al\n"
    "a.mp4,3,5,wash,soap,Al\n"
    "a.mp4,5,7,wash,Rinse,\n"
    "a.mp4,9,10,fall,,Jo\n"
)


@pytest.fixture
def studio(fresh_studio):
    return fresh_studio


@pytest.fixture
def open_table(visit, studio):
    def open_table(text):
        table(studio, text)
        page = visit(studio.link)
        expect(page.locator(PLAYING)).to_be_visible()
        return page

    return open_table


def actions(studio):
    (clip,) = read_annotations(studio.folder / "labels.csv").clips
    return [(a.start, a.end, a.label, [step.label for step in a.steps]) for a in clip.intervals]


def undo(page, studio, to):
    expect(button(page, "Undo (Ctrl Z)")).to_be_enabled()
    with page.expect_response("**/api/retrace"):
        button(page, "Undo (Ctrl Z)").click()
    assert table(studio) == to


def select_the_wash(page):
    press(page, "ArrowDown ArrowDown")
    expect(page.locator(".times")).to_have_text("0:01.00 to 0:07.00")


def test_an_action_takes_its_steps_along_and_comes_back_byte_for_byte(open_table, studio):
    page = open_table(WASH)
    expect(page.locator(".chips .chip")).to_have_text(["fall11", "wash12", "Unsure0"])
    select_the_wash(page)
    page.get_by_label("Label", exact=True).select_option("fall")
    wait_until(lambda: actions(studio)[0] == (1, 7, "fall", ["wet", "soap", "Rinse"]))
    undo(page, studio, to=WASH)

    press(page, "Delete")
    wait_until(lambda: actions(studio) == [(9, 10, "fall", [])])
    page.get_by_role("link", name="Review").click()
    expect(page.get_by_text("Nothing to review")).to_be_visible()
    page.get_by_role("link", name="Label", exact=True).click()
    page.reload()
    undo(page, studio, to=WASH)


def test_a_click_on_undo_counts_while_the_last_is_under_way(open_table, studio):
    page = open_table(WASH)
    select_the_wash(page)
    page.get_by_label("Label", exact=True).select_option("fall")
    press(page, "Delete")
    wait_until(lambda: actions(studio) == [(9, 10, "fall", [])])
    expect(button(page, "Undo (Ctrl Z)")).to_be_enabled()
    button(page, "Undo (Ctrl Z)").evaluate("undo => (undo.click(), undo.click())")
    wait_until(lambda: table(studio) == WASH, 30)


def test_an_undo_that_fails_or_is_refused_can_be_tried_again(open_table, studio):
    page = open_table(WASH)
    select_the_wash(page)
    press(page, "Shift+ArrowRight i")
    edited = wait_until(lambda: table(studio) != WASH and table(studio))

    page.route("**/api/retrace", lambda route: route.abort(), times=1)
    press(page, "Control+z")
    expect(page.locator(".toast")).to_contain_text("not answering")
    table(studio, edited.replace("twice", "thrice"))
    press(page, "Control+z")
    expect(page.get_by_role("dialog")).to_contain_text("changed elsewhere")
    button(page, "Cancel").click()
    table(studio, edited)
    undo(page, studio, to=WASH)


def test_steps_that_training_would_refuse_or_misread_are_not_saved(open_table, studio):
    page = open_table(WASH)
    timeline = page.get_by_role("img", name="Timeline")
    lane = 1 - 32 / timeline.bounding_box()["height"]
    drag(page, timeline, (2.97 / 12, lane), (7.5 / 12, lane))
    expect(page.locator(".toast")).to_contain_text("the step 'rinse' lies within 'wet'")
    drag(page, timeline, (7 / 12, lane), (11 / 12, lane))
    expect(page.locator(".toast").last).to_contain_text("outside its action")
    assert table(studio) == WASH


def test_rows_of_steps_alone_are_an_action(open_table, studio):
    page = open_table(before := WASH.replace('a.mp4,1,7,wash,,"Jo, twice"\n', ""))
    expect(page.locator(".item small")).to_have_text("2 labels")
    select_the_wash(page)
    press(page, "Delete")
    wait_until(lambda: actions(studio) == [(9, 10, "fall", [])])
    undo(page, studio, to=before)


def test_removing_unused_labels_changes_no_key_and_no_step(open_table, studio):
    for label, step in (("spare", ""), ("fall", "trip"), ("bend", "")):
        studio.call("names/add", label=label, step=step)
    page = open_table("video,start,end,label\na.mp4,5,6,fall\na.mp4,8,9,bend\n")
    _, *used = names = studio.call("names")
    button(page, "Remove unused labels").click()
    expect(page.locator(".chips .chip")).to_have_text(["fall12", "bend13", "Unsure0"])
    assert studio.call("names") == used
    press(page, "Control+z")
    wait_until(lambda: studio.call("names") == names)


def test_a_label_and_a_step_are_renamed_everywhere(open_table, studio):
    shutil.copy(studio.video, studio.folder / "b.mp4")
    page = open_table(before := f"{WASH}b.mp4,1,2,WASH,rinse,\n")

    def rename(which, to):
        button(page, "Rename a label or a step").click()
        page.get_by_role("combobox", name="Label or step").select_option(label=which)
        page.get_by_label("New name").fill(to)
        button(page, "Rename").click()
        expect(page.get_by_role("dialog")).to_have_count(0)

    rename("wash", "clean")
    expect(page.locator(".chips .chip")).to_have_text(["fall11", "clean22", "Unsure0"])
    half_way = table(studio)
    rename("clean: Rinse", "dry")
    assert table(studio) == re.sub("(?i)rinse", "dry", re.sub("(?i)wash", "clean", before))
    undo(page, studio, to=half_way)
    undo(page, studio, to=before)
    expect(page.locator(".chips .chip")).to_have_text(["fall11", "wash22", "Unsure0"])


def test_a_clip_is_not_done_while_a_label_has_no_end(open_table, studio):
    studio.call("names/add", label="fall")
    page = open_table(None)
    press(page, "1 Shift+ArrowRight d")
    expect(page.locator(".toast")).to_contain_text("“fall” has no end yet")
    assert not table(studio)
    press(page, "1 d")
    wait_until(lambda: labelled(studio) == {"a.mp4": ([(0, 1, "fall")], [])})


@pytest.mark.parametrize(("moves", "label"), [(False, (0, 1)), (True, (0, 2))])
def test_unwatched_frames_stay_unwatched_at_another_rate(open_table, studio, moves, label):
    np.save(studio.folder / "0.npy", np.zeros((200, 2), np.float32))
    studio.call("rate", rate=50)
    studio.call("clip/edit", clip="0.npy", changes=[{"after": (0, 1, "turn")}], watch=[(0, 1)])
    page = open_table(None)
    button(page, "50 fps").click()
    page.get_by_label("Frames a second").fill("25")
    page.get_by_label("Move the labels").set_checked(moves)
    button(page, "Save").click()
    expect(button(page, "25 fps")).to_be_visible()
    assert labelled(studio) == {"0.npy": ([(*label, "turn")], [(2, 8)])}


def test_a_clip_is_removed_and_brought_back(open_table, studio):
    page = open_table(WASH)
    button(page, "Remove this clip").click()
    button(page, "Remove").click()
    expect(page.get_by_text("No clips yet")).to_be_visible()
    assert labelled(studio) == {}
    button(page, "Undo").click()
    expect(page.locator(PLAYING)).to_be_visible()
    assert table(studio) == WASH


def test_rows_whose_video_is_missing_block_nothing_and_can_be_mended(open_table, studio, caplog):
    shutil.copy(studio.video, studio.folder / "new.mp4")
    page = open_table(f"{WASH}old.mp4,1,2,fall,,Al\ngone.mp4,1,2,fall,,\n")
    dataset = dataset_for(Project(studio.folder), TrainingChoices())
    assert [clip.video for clip in dataset.clips] == ["a.mp4"]
    assert "2 videos that cannot be found" in caplog.text

    for video, clip in (("old.mp4", "new.mp4"), ("gone.mp4", "")):
        expect(page.locator(".notice")).to_contain_text(video)
        button(page, "Mend").click()
        page.get_by_role("combobox", name="Belong to").select_option(clip)
        button(page, "Save").click()
    expect(page.locator(".notice")).to_have_count(0)
    assert table(studio) == f"{WASH}new.mp4,1,2,fall,,Al\n"


@pytest.mark.parametrize(
    ("times", "door"), [("start_frame,end_frame", "Say how to read it"), ("start,end", "Say so")]
)
def test_frame_numbers_and_a_users_own_columns_are_told_apart(visit, studio, times, door):
    table(studio, f"Study 4\nvideo,{times},label,Phase,Score\na.mp4,100,150,fall,baseline,good\n")
    page = visit(studio.link)
    button(page, door).click()
    page.get_by_role("combobox", name="Phase").select_option("My own notes")
    page.get_by_label("Frames a second").fill("25")
    button(page, "Save").click()
    expect(page.locator(".notice")).to_have_count(0)
    expect(page.locator(PLAYING)).to_be_visible()
    press(page, "1 Shift+ArrowRight 1")
    wait_until(lambda: actions(studio) == [(0, 1, "fall", []), (4, 6, "fall", [])])
    assert table(studio).endswith("a.mp4,100,150,fall,baseline,good\na.mp4,0,25,fall,,\n")


def test_an_upload_hides_no_labels_and_must_be_whole(open_table, studio, pictures, tmp_path):
    (studio.folder / "monday").mkdir()
    (studio.folder / "a.mp4").rename(studio.folder / "monday/a.mp4")
    page = open_table(WASH)
    write_video(tmp_path / "whole.mkv", pictures[:200])
    whole, video = (tmp_path / "whole.mkv").read_bytes(), studio.video.read_bytes()
    files = {"cut.mkv": whole[: len(whole) // 2], "text.mp4": b"Dear Jo", "a.mp4": video}
    with page.expect_file_chooser() as chooser:
        button(page, "Add files").click()
    chooser.value.set_files(
        [{"name": name, "mimeType": "video/mp4", "buffer": data} for name, data in files.items()]
    )
    toasts = [re.compile("cut.mkv was not added.*cut off"), re.compile("text.mp4 was not added")]
    expect(page.locator(".toast")).to_have_text([*toasts, "Added 1 clip."])
    clips = [(clip["name"], clip["actions"]) for clip in studio.call("clips")]
    assert clips == [("clips/a-2.mp4", 0), ("monday/a.mp4", 2)]
