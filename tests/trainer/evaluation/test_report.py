"""The report, in headless Chromium."""

import csv
import shutil
import sys

import pytest
from playwright.sync_api import expect

from browsers import MARKUP, PHONE
from servers import Server
from stream_svp.events import Gap
from support import cli
from svp_trainer.annotations import Interval
from svp_trainer.data.dataset import read_dataset
from svp_trainer.data.footage import load_footage
from svp_trainer.demo.scene import write_video
from svp_trainer.evaluation.metrics import Detection, Outcome
from svp_trainer.evaluation.noticing import RaisedAlert
from svp_trainer.evaluation.report import write_report
from svp_trainer.evaluation.review import review

ROWS = "#mistakes tr[data-video]"
CLOSEUP_HAS_A_PLAYHEAD = """() => {
    const canvas = document.querySelector("aside canvas");
    const row = canvas.getContext("2d").getImageData(0, 3, canvas.width, 1).data;
    return row.some((value, index) => index % 4 === 3 && value === 255);
}"""
LONG_LABEL = "a_label_with_no_space_in_it_" * 3


class PlainHttpServer(Server):
    """Python's, which ignores requests for a range of bytes."""

    def command(self):
        options = ["--bind", "127.0.0.1", "--directory", self.folder]
        return [sys.executable, "-m", "http.server", *options, self.port]


@pytest.fixture(scope="module")
def reviewed(tmp_path_factory, model, clip, take):
    """A walk and a fall. The fall has no label, and a long label is missed several times."""
    folder = tmp_path_factory.mktemp("report")
    video = shutil.copy(clip, folder / "camera_in_the_east_wing_2024-01-01T00-00-00.mp4")
    walk, _ = take.script.truth
    rows = [f"{video.name},{walk.start},{walk.end},walk"]
    rows += [f"{video.name},{start / 2},{start / 2 + 0.3},{LONG_LABEL}" for start in range(3)]
    (folder / "a.csv").write_text("\n".join(["video,start,end,label", *rows]))
    (footage,) = load_footage(read_dataset(folder / "a.csv"), model.features)
    return review(model, footage)


@pytest.fixture(scope="module")
def report(reviewed):
    path = reviewed.footage.clip.path.with_name("report.html")
    write_report(path, "A report", [reviewed], None)
    return path


@pytest.fixture
def served(report, tmp_path):
    with PlainHttpServer(tmp_path / "site") as server:
        shutil.copytree(report.parent, server.folder, dirs_exist_ok=True)
        yield server


def false_fall(page):
    return page.locator(ROWS, has_text="fall", has_not_text="withdrawn")


def first_played(page):
    page.wait_for_function("player.played.length > 0")
    return page.evaluate("player.played.start(0)")


@pytest.mark.parametrize("name", ["a #1 <b>.mp4", "a.ts"])
def test_mistakes_are_listed_as_text_and_play(visit, model_path, pictures, take, tmp_path, name):
    write_video(tmp_path / name, pictures)
    walk, fall = take.script.truth
    with (tmp_path / "a.csv").open("w") as file:
        rows = [[name, walk.start, walk.end, "walk"], [name, 0.1, 0.5, MARKUP]]
        csv.writer(file).writerows([["video", "start", "end", "label"], *rows])
    (tmp_path / "out").mkdir()
    cli("evaluate", model_path, tmp_path / "a.csv", "--report", tmp_path / "out/report.html")
    page, requests = visit("about:blank", offline=True), []
    page.on("request", lambda request: requests.append(request.url))

    page.goto((tmp_path / "out/report.html").as_uri())

    assert "1 of 2" in page.inner_text(".cards")
    assert "F1 by IoU: 50.0% at 0.1" in page.inner_text("#segmentation")
    missed, alarm = page.locator(ROWS, has_not_text="withdrawn").all()
    assert MARKUP in missed.inner_text()
    assert page.locator("img, h3 b").count() == 0
    assert page.locator("section .parse rect").count() >= 2
    assert page.locator("section .degrees polygon").count() > 4

    alarm.click()
    page.wait_for_function("player.paused && player.currentTime > 1")
    assert page.evaluate("player.played.start(player.played.length - 1)") == pytest.approx(
        fall.start - 2, abs=0.5
    )
    assert page.evaluate("player.currentTime") > fall.end
    assert all(url.startswith(("file:", "data:")) for url in requests)


@pytest.mark.parametrize("key", ["Enter", "Space"])
def test_the_keyboard_moves_through_the_mistakes_and_plays_them(visit, report, key):
    page = visit(report.as_uri())
    rows = page.locator(ROWS)
    rows.first.focus()

    page.keyboard.press("Tab")
    expect(rows.nth(1)).to_be_focused()
    expect(rows.nth(1)).to_have_css("outline-style", "solid")
    page.keyboard.press("Shift+Tab")
    expect(rows.first).to_be_focused()
    page.keyboard.press(key)
    page.wait_for_function("player.played.length > 0")

    page.keyboard.press("Escape")
    expect(page.locator("video")).to_be_hidden()
    assert page.evaluate("player.paused")


def test_the_keyboard_skips_the_mistakes_and_plays_a_timeline(visit, report):
    page = visit(report.as_uri())
    page.get_by_role("link", name="Skip to the timelines").press("Enter")
    page.keyboard.press("Tab")
    expect(page.locator("section button")).to_be_focused()
    page.keyboard.press("Enter")
    assert first_played(page) == 0


def test_a_phone_shows_the_whole_width_and_the_mistake_that_is_tapped(visit, report):
    page = visit(report.as_uri(), **PHONE)
    assert page.evaluate("document.documentElement.scrollWidth") == 390
    too_wide = "box => box.scrollWidth > box.clientWidth"
    assert not page.locator("#mistakes").locator("..").evaluate(too_wide)

    row = false_fall(page)
    row.evaluate("row => row.scrollIntoView({block: 'end'})")
    row.tap()
    first_played(page)

    expect(page.locator("video")).to_be_in_viewport(ratio=1)
    row_box, panel_box = row.bounding_box(), page.locator("aside").bounding_box()
    assert 0 <= row_box["y"] <= panel_box["y"] - row_box["height"] + 1
    page.get_by_role("button", name="Close").tap()
    expect(page.locator("aside")).to_be_hidden()


def test_the_playhead_is_dark_and_shows_only_on_what_plays(visit, reviewed, tmp_path):
    write_report(tmp_path / "report.html", "Twice", [reviewed, reviewed], None)
    page = visit((tmp_path / "report.html").as_uri())
    first, second = (section.locator(".parse") for section in page.locator("section").all())
    expect(first.locator(".playhead")).to_have_css("visibility", "hidden")

    lane = second.bounding_box()
    second.click(position={"x": lane["width"] / 2, "y": 5})
    first_played(page)
    page.evaluate("player.pause()")

    expect(first.locator(".playhead")).to_have_css("visibility", "hidden")
    expect(second.locator(".playhead")).to_have_css("visibility", "visible")
    expect(second.locator(".playhead")).to_have_css("stroke", "rgb(0, 0, 0)")
    page.wait_for_function(CLOSEUP_HAS_A_PLAYHEAD)
    share = (second.locator(".playhead").bounding_box()["x"] - lane["x"]) / lane["width"]
    assert share == pytest.approx(page.evaluate("player.currentTime / player.duration"), abs=0.04)


def test_the_mistakes_can_be_filtered_and_are_summed_up_in_plain_words(visit, report):
    page = visit(report.as_uri())
    shown = page.locator(f"{ROWS}:visible")
    expect(page.locator("#verdicts article", has_text=LONG_LABEL)).to_contain_text("Noticed 0 of 3")
    expect(page.locator("#verdicts article", has_text=LONG_LABEL)).to_contain_text("Not ready")
    expect(page.locator("#worst")).to_contain_text("Not ready The worst label is")

    page.get_by_label("Kind").select_option("not noticed")
    expect(shown.locator(".kind")).to_have_text(["not noticed"] * 3)
    page.get_by_label("Label", exact=True).select_option("fall")
    expect(shown).to_have_count(0)
    page.get_by_label("Kind").select_option("")
    expect(shown.first).to_contain_text("false alert")
    page.get_by_label("Video").fill("WEST")
    expect(page.locator("#filters output")).to_contain_text("0 of")


def test_a_server_without_ranges_plays_the_right_moment(visit, served, take):
    page = visit(f"http://127.0.0.1:{served.port}/report.html")
    false_fall(page).click()
    assert first_played(page) == pytest.approx(take.script.truth[-1].start - 2, abs=0.5)


def test_a_server_with_ranges_is_left_to_the_player(visit, served, reviewed):
    page = visit(f"http://127.0.0.1:{served.port}/report.html")
    video = reviewed.footage.clip.path.read_bytes()

    def send_range(route):
        first, last = route.request.headers["range"].removeprefix("bytes=").split("-")
        first, last = int(first), int(last or len(video) - 1)
        headers = {"Content-Range": f"bytes {first}-{last}/{len(video)}", "Accept-Ranges": "bytes"}
        route.fulfill(status=206, headers=headers, body=video[first : last + 1])

    page.route("**/*.mp4", send_range)
    false_fall(page).click()
    assert first_played(page) > 1
    assert page.evaluate("player.src").startswith("http:")


def test_a_video_that_a_server_cannot_give_is_explained(visit, served, reviewed):
    page = visit(f"http://127.0.0.1:{served.port}/report.html")
    video = served.folder / reviewed.footage.clip.path.name

    video.unlink()
    false_fall(page).click()
    expect(page.locator("#notice")).to_contain_text("a folder that holds both")

    with video.open("wb") as file:
        file.truncate(600 * 10**6)
    false_fall(page).click()
    expect(page.locator("#notice")).to_contain_text("over 500 MB")

    shutil.copy(reviewed.footage.clip.path, video)
    false_fall(page).click()
    assert first_played(page) > 1
    expect(page.locator("#notice")).to_be_empty()


def detection(start, end, label="fall"):
    found = Detection(start, end, label, 0.9, alerted_at=start + 0.5)
    return [found], [RaisedAlert(label, start, start + 0.5, 0.5, confirmed=True)]


def withdrawal(start, raised_at):
    return [], [RaisedAlert("fall", start, raised_at, 0.5, confirmed=False)]


@pytest.mark.parametrize(
    ("truth", "parsed", "expected"),
    [
        ([], detection(2, 7), [("false alert", "nothing is labelled")]),
        ([], withdrawal(2, 3), [("false alert", "nothing is labelled; later withdrawn")]),
        (
            [Interval(6, 12, "walk")],
            detection(2, 7),
            [
                ("not noticed", "17% of it was taken for fall"),
                ("false alert", "20% of it is labelled as walk"),
            ],
        ),
        (
            [Interval(2, 7, "walk")],
            detection(2, 7),
            [("not noticed", "taken for fall"), ("false alert", "labelled as walk")],
        ),
        (
            [Interval(2, 3, "fall")],
            detection(2, 7),
            [("loose times", "the detection ends 4.0 s late")],
        ),
        (
            [Interval(2, 4, "fall")],
            withdrawal(2, 3),
            [("not noticed", "an alert was raised, then withdrawn")],
        ),
        (
            [Interval(4, 9, "fall")],
            detection(2, 9),
            [("false alert", "raised 1.5 s before the labelled action")],
        ),
    ],
)
def test_a_mistake_is_listed_once_with_its_true_reason(
    visit, reviewed, tmp_path, truth, parsed, expected
):
    detected, alerts = parsed
    changed = reviewed._replace(outcome=Outcome(truth, detected, 60, alerts=alerts))
    write_report(tmp_path / "report.html", "Reasons", [changed], None)

    page = visit((tmp_path / "report.html").as_uri())

    kinds, reasons = (page.locator(f"{ROWS} .{c}").all_inner_texts() for c in ("kind", "reason"))
    assert list(zip(kinds, reasons, strict=True)) == expected
    assert page.locator("section .withdrawn rect").count() == len(alerts) - len(detected)


def test_a_video_that_was_never_parsed_has_a_timeline(visit, reviewed, tmp_path):
    gap = Gap(camera="a", seq=1, decided_at=9, start=0, end=9, reason="no_signal")
    blind = reviewed._replace(events=[gap], outlooks=[], outcome=Outcome([], [], 9, alerts=[]))
    write_report(tmp_path / "report.html", "Blind", [blind], None)
    page = visit((tmp_path / "report.html").as_uri())
    assert "not seen" in page.locator("section .parse rect").text_content()
