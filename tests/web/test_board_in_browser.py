"""The board in Chromium: on a real daemon, and then on made-up states that a test can time."""

import re
import runpy
import signal
from pathlib import Path

import pytest
from playwright.sync_api import expect

from boards import DARK, PASSWORD, USER, Board, dead_camera
from browsers import MARKUP, PHONE, browser, visit  # noqa: F401
from studio_pages import button, press
from support import CHECKOUT, wait_until

made_up_state = runpy.run_path(CHECKOUT / "benchmarks/board_picture.py")["made_up_state"]

RED = "rgb(200, 30, 30)"
WALL = {"viewport": {"width": 1920, "height": 1080}}
COUNT_NOTES = """
    window.notes = 0;
    const start = OscillatorNode.prototype.start;
    OscillatorNode.prototype.start = function (when) { notes++; start.call(this, when) };
"""


@pytest.fixture(scope="module")
def board(tmp_path_factory):
    with Board(tmp_path_factory.mktemp("board") / "daemon") as board:
        yield board.configure({"hall": dead_camera()}).start()
        assert "Traceback" not in board.log()


def log_in(page, password=PASSWORD):
    page.get_by_label("User").fill(USER)
    page.get_by_label("Password").fill(password)
    page.keyboard.press("Enter")


@pytest.fixture
def open_board(board, visit):  # noqa: F811
    def open_board(cameras, **options):
        board.use(cameras)
        page = visit(board.url, reduced_motion="reduce", **options)
        log_in(page)
        expect(page.locator(".tile")).to_have_count(len(cameras))
        return page

    return open_board


@pytest.fixture
def pretend(board, visit):  # noqa: F811
    """The page shows this state, with whatever the test then changes in it."""

    def pretend(state, **options):
        page = visit("about:blank", reduced_motion="reduce", **options)
        page.route("**/api/state", lambda route: route.fulfill(json=state))
        page.add_init_script(COUNT_NOTES)
        page.goto(board.url)
        return page

    return pretend


def let_refresh(page):
    for _ in range(2):
        page.wait_for_event("requestfinished")


def assert_red(page, words):
    expect(page.locator("body")).to_have_css("background-color", RED)
    expect(page.get_by_role("alert").filter(has_text="No contact")).to_contain_text(words)


def assert_not_red(page):
    expect(page.locator("body")).not_to_have_css("background-color", RED)


def alarm_in(number, name="fallen"):
    state = made_up_state(9)
    place = {"id": str(number), "camera": f"room{number}", "title": f"Room {number}"}
    return state["alarms"][0] | place | {"name": name, "since": state["time"] - 100 + number}


def test_an_alarm_is_answered_by_keyboard_while_another_room_begins_to_ring(board, open_board):
    cameras = {"one": dead_camera(title=MARKUP, alarms={"dark": DARK}), "two": dead_camera()}
    page = open_board(cameras)
    button(page, f"Acknowledge: {MARKUP}").focus()
    let_refresh(page)
    press(page, "Enter")
    page.keyboard.type("Ann")
    press(page, "Tab")
    page.keyboard.type("<b>On my")
    cameras["two"]["alarms"] = {"dark": DARK}
    board.use(cameras)
    expect(page).to_have_title("2 RINGING")
    page.keyboard.type(" way\n")

    expect(page.locator(".tile").first).to_contain_text("Ann answered: <b>On my way")
    expect(page.locator(".alarm:not(.over) h2")).to_have_text(["two"])
    page.get_by_role("link", name="History").press("Enter")
    page.get_by_label("Room", exact=True).select_option("one")
    expect(page.locator("tbody tr")).to_have_text([re.compile("Ann, after .*<b>On my way")])
    expect(page.locator("tbody b")).to_have_text(MARKUP)
    with page.expect_download() as download:
        button(page, "Download CSV").press("Enter")
    assert "Ann,<b>On my way" in Path(download.value.path()).read_text()


def test_a_phone_marks_an_alarm_as_wrong_and_pauses_the_room(board, open_board):
    page = open_board({"bath": dead_camera(alarms={"dark": DARK})}, **PHONE)
    button(page, "That was wrong: bath").press("Enter")
    page.get_by_label("Your name").fill("Bo")
    button(page, "That was wrong").tap()
    wait_until(lambda: board.api("history?camera=bath")["rows"][0]["outcome"] == "wrong")

    tile = page.locator(".tile:not(.rings)")
    tile.press("Enter")
    page.get_by_label("Pause for").select_option("1 hour")
    button(page, "Pause").tap()
    expect(tile).to_contain_text(re.compile("Paused(1 h 0|5. )"))
    tile.press("Enter")
    button(page, "Resume now").tap()
    expect(tile).to_contain_text("Blind")
    page.get_by_role("button", name="problem").tap()
    expect(page.get_by_role("dialog")).to_contain_text("bath is offline")


def test_a_note_is_kept_when_someone_else_answers_first(board, open_board):
    page = open_board({"den": dead_camera(alarms={"dark": DARK})})
    button(page, "Acknowledge: den").press("Enter")
    page.keyboard.type("Ann")
    press(page, "Tab")
    page.keyboard.type("coming")
    board.api("acknowledge", board.ringing("den"))
    press(page, "Enter")
    expect(page.get_by_role("dialog")).to_contain_text("That alarm is not on")
    expect(page.get_by_label("Note")).to_have_value("coming")


def test_it_turns_red_while_the_daemon_hangs_and_when_the_login_lapses(board, open_board):
    cameras = {"hall": dead_camera()}
    page = open_board(cameras)
    assert_not_red(page)
    page.evaluate(f"() => {{{COUNT_NOTES}}}")
    board.process.send_signal(signal.SIGSTOP)
    try:
        assert_red(page, "not answering")
        wait_until(lambda: page.evaluate("notes"))
    finally:
        board.process.send_signal(signal.SIGCONT)
    assert_not_red(page)

    board.use(cameras, monitor={"password": "another"})
    assert_red(page, "login has lapsed")
    log_in(page)
    expect(page.locator(".login")).to_contain_text("password is wrong")
    log_in(page, "another")
    assert_not_red(page)
    token = page.evaluate("localStorage['board token']")
    board.configure(cameras).ask("/api/reload", {}, Authorization=f"Bearer {token}")


def test_a_tab_that_has_slept_is_red_before_it_hears_anything(pretend):
    page = pretend(made_up_state(9))
    expect(page.locator(".tile")).to_have_count(9)
    is_red = page.evaluate("""() => {
        const now = Date.now;
        Date.now = () => now() + 3600_000;
        document.dispatchEvent(new Event("visibilitychange"));
        return document.body.classList.contains("lost");
    }""")
    assert is_red
    assert_not_red(page)


def test_it_says_when_it_cannot_sound_and_sounds_only_for_an_alarm(pretend):
    state = made_up_state(9) | {"alarms": []}
    page = pretend(state)
    # Any look at the page would count as a touch, so the title is heard through its console.
    page.add_init_script("setInterval(() => console.log(document.title), 100)")
    with page.expect_console_message(lambda message: message.text == "Rooms (sound off)"):
        page.reload()
    page.locator("time").click()
    expect(page.get_by_text("No sound")).to_be_hidden()
    let_refresh(page)
    assert page.evaluate("notes") == 0
    state["alarms"] = [alarm_in(1)]
    wait_until(lambda: page.evaluate("notes") > 4)


def test_no_card_moves_under_the_pointer(pretend):
    state = made_up_state(9) | {"alarms": [alarm_in(2), alarm_in(3, "camera_down")]}
    page = pretend(state, **WALL)
    button(page, "Acknowledge: Room 3").hover()
    state["alarms"] = [state["alarms"][1], alarm_in(4)]
    expect(page.locator(".alarm.over")).to_contain_text("Room 2")
    page.wait_for_timeout(5000)  # longer than an ended card would stay
    page.mouse.down()
    page.mouse.up()
    expect(page.get_by_role("dialog").get_by_role("heading")).to_have_text("Room 3")

    press(page, "Escape")
    page.mouse.move(0, 0)
    expect(page.locator(".alarm h2")).to_have_text(["Room 4", "Room 3"])
    expect(button(page, "Acknowledge: Room 3")).to_be_focused()


def test_a_press_is_refused_if_the_rooms_have_moved_since_it_was_aimed(pretend):
    state = made_up_state(60) | {"alarms": []}
    page = pretend(state, **WALL)
    page.locator(".tile").nth(25).hover()
    state["alarms"] = [alarm_in(1)]
    expect(page.locator(".alarm")).to_be_visible()
    page.mouse.down()
    page.mouse.up()
    expect(page.get_by_role("status")).to_contain_text("The rooms moved")
    expect(page.get_by_role("dialog")).to_have_count(0)


@pytest.mark.parametrize("screen", [WALL, PHONE], ids=["wall", "phone"])
def test_sixty_rooms_fit(board, pretend, screen):
    state = made_up_state(60)
    assert state["rooms"][0].keys() == board.api("state")["rooms"][0].keys()
    state["rooms"][0] |= {"title": "W" * 100 if screen is PHONE else "Day room, first floor"}
    page = pretend(state, **screen)
    expect(page.locator(".tile").nth(3)).to_have_text("Room 4On the floor48 s")
    main = page.locator("main")
    assert main.evaluate("main => main.scrollWidth <= main.clientWidth")
    assert main.evaluate("main => main.scrollHeight <= main.clientHeight") == (screen is WALL)
    page.locator(".tile").last.scroll_into_view_if_needed()
    expect(button(page, "1 ringing")).to_be_in_viewport()


def test_a_turned_camera_can_be_accepted(pretend):
    state = made_up_state(9)
    state["rooms"][0]["is_turned"] = True
    page = pretend(state)
    page.get_by_role("button", name="The camera was turned").press("Enter")
    with page.expect_request("**/api/accept_view") as request:
        button(page, "Accept the new view").press("Enter")
    assert request.value.post_data_json == {"camera": "room1"}
