"""The first steps, and what the studio says of the daemon: real Chromium, camera and daemon."""

import os
import shutil
import signal
import threading
from contextlib import contextmanager, suppress

import pytest
from playwright.sync_api import expect

from boards import DARK, SCENE_MODEL, Board, dead_camera
from browsers import MARKUP, PHONE
from cameras import FPS, broadcast, noise, web_server
from push_service import PushService
from servers import free_port
from stream_svp.errors import SvpError
from studio_pages import button, config
from studios import running_studio
from support import FORMAT_1, wait_until
from svp_trainer.studio.cameras.config_file import ConfigFile
from svp_trainer.studio.cameras.daemon_client import DaemonClient
from svp_trainer.studio.project import Project


def link(page, name):
    return page.get_by_role("link", name=name, exact=True)


def sees(page, text):
    expect(page.locator("main").get_by_text(text).first).to_be_visible()


@contextmanager
def folder_with_own_port(path):
    """Gives the way to its daemon, which is ended afterwards."""
    path.mkdir()
    (path / "svp.toml").write_text(
        f'state_dir = "state"\nmonitor.listen = "127.0.0.1:{free_port()}"\n'
    )
    client = DaemonClient(project := Project(path), ConfigFile(project))
    try:
        yield client
    finally:
        with suppress(SvpError):
            os.kill(client.process_id(), signal.SIGKILL)


def test_from_an_empty_folder_to_a_phone_that_rings(visit, tmp_path, mediamtx):
    folder, answers = tmp_path / "home", []
    with folder_with_own_port(folder) as daemon, PushService() as phone:
        with running_studio(folder) as studio:
            page = visit(studio.link, **PHONE)
            expect(button(page, "Start watching")).to_be_disabled()
            button(page, "Add a camera").click()
            page.get_by_label("Name").fill(MARKUP)
            page.get_by_label("Address").fill(mediamtx.url.replace(mediamtx.PASSWORD, "old"))
            button(page, "Add").click()
            link(page, "Alarms and more").click()
            sees(page, "password was refused")
            button(page, "Change its password").click()
            page.get_by_label("New password").fill(mediamtx.PASSWORD)
            button(page, "Test the connection").click()
            expect(page.get_by_role("dialog")).to_contain_text("It works")
            button(page, "Save").click()
            expect(page.locator(".frame img")).to_be_visible()

            link(page, "Watch").click()
            button(page, "Add a person").click()
            page.get_by_label("Name").fill("Ann")
            page.get_by_label("Server").fill(f"http://{phone.address}")
            topic = page.locator("dialog code").inner_text()
            button(page, "Add").click()
            phone.answer = 500
            button(page, "Send a test").click()
            expect(page.locator(".toast")).to_contain_text("was not sent")
            phone.answer = 200
            button(page, "Send a test").click()
            button(page, "Yes, it arrived").click()
            sees(page, "A test message has arrived")
            assert [message["topic"] for message in phone.messages] == [topic]

            button(page, "Start watching").dblclick()
            sees(page, "Watching 1 camera")
            sees(page, "Alarms go to Ann")
            sees(page, "will not come back after this computer is restarted")
            assert page.locator("main").evaluate("main => main.scrollWidth") == 390
            studio.call("camera/alarm", camera=MARKUP, name="dark", before=None, after=DARK)
            button(page, "Apply now").click()
            expect(button(page, "Apply now")).to_have_count(0)
            answers += [studio.call(name) for name in ("daemon", "recipients", "cameras")]
            page.close()

        mediamtx.kill()
        wait_until(lambda: any("cannot see" in title for title in phone.titles))
        with running_studio(folder) as studio:
            page = visit(studio.link)
            sees(page, "Told: Ann")
            link(page, "Train").click()
            expect(page.locator(".ringing")).to_contain_text(f"{MARKUP}: The camera cannot see")
            button(page, "Acknowledge").click()
            expect(page.locator(".ringing")).to_be_empty()
            assert daemon.ask("state")["alarms"] == []
            link(page, "Watch").click()
            sees(page, "Answered")
            button(page, "Stop watching").click()
            button(page, "Stop").click()
            sees(page, "Nobody would be told of an alarm")

    public = f"{answers}{(folder / 'svp.toml').read_text()}"
    public += (folder / ".studio/daemon.log").read_text()
    assert topic not in public
    assert mediamtx.PASSWORD not in public
    assert len([*folder.glob("secrets/*")]) == 2


@pytest.mark.slow
def test_a_daemon_that_cannot_start_says_why(tmp_path):
    with folder_with_own_port(tmp_path / "home"), running_studio(tmp_path / "home") as studio:
        assert "add a camera" in studio.refusal("daemon/start")
        with (studio.folder / "svp.toml").open("a") as file:
            file.write('[cameras.hall]\nsource = "rtsp://jo:hunter2@c/s"\nmodel = "gone.svp"\n')
        studio.call("daemon/start")
        status = studio.call("daemon")
    assert (status["state"], status["isOurs"]) == ("stopped", False)
    assert "gone.svp" in status["problem"]


def test_the_page_says_what_runs_and_what_only_waits(visit, tmp_path):
    with Board(tmp_path / "home") as board, running_studio(board.folder) as studio:
        for name in ("old.svp", "own.svp", "new.svp"):
            shutil.copy(SCENE_MODEL, board.folder / name)
        halves = {"left": [0, 0, 0.5, 1], "right": {"box": [0.5, 0, 1, 1], "model": "own.svp"}}
        cameras = {
            "hall": dead_camera(model="old.svp", regions=halves),
            "ward": dead_camera(model="old.svp", regions={"right": halves["right"]}),
        }
        board.configure(cameras)
        page = visit(studio.link)
        link(page, "Go live").click()
        sees(page, "Chosen for hall, but not running")
        board.start()
        sees(page, "Running, but no camera sees")
        sees(page, "It tells nobody")
        expect(button(page, "Stop watching")).to_have_count(0)
        assert "did not start" in studio.refusal("daemon/stop")
        put = {"model": "new.svp", "before": "old.svp"}
        assert "names its own model" in studio.refusal("live/put", camera="ward", **put)

        # A second click comes when the page has been built again.
        place = button(page, "Put it live").bounding_box()
        button(page, "Put it live").click()
        sees(page, "left: new.svp")
        sees(page, "right: own.svp")
        sees(page, "This is the model that hall has")
        page.mouse.click(place["x"] + 20, place["y"] + 10)
        expect(button(page, "Put it live")).to_have_count(0)
        assert config(studio)["cameras"]["hall"]["model"] == "new.svp"

        yard = dead_camera()["source"]
        for call, arguments, words in [
            ("camera/add", {"name": "yard", "address": yard}, "the new camera yard"),
            ("camera/reconnect", {"name": "yard", "address": f"{yard}2"}, "the camera yard"),
            ("camera/remove", {"name": "yard"}, "the camera yard"),
        ]:
            studio.call(call, **arguments)
            sees(page, f"Saved, but not yet in use: {words}.")
            button(page, "Apply now").click()
            expect(button(page, "Apply now")).to_have_count(0)
            assert board.api("reload")["changes"] == []

        # It hangs through a switch, and takes that up afterwards.
        board.process.send_signal(signal.SIGSTOP)
        button(page, "Go back to old.svp").click()
        sees(page, "It may not be watching")
        expect(page.get_by_text("once the daemon has loaded it")).to_be_visible()
        board.process.send_signal(signal.SIGCONT)
        sees(page, "left: old.svp")

        studio.call("broker/set", address=f"mqtt://127.0.0.1:{free_port()}")
        sees(page, "not yet in use: the broker")
        sees(page, "It tells nobody")
        board.kill()
        assert studio.call("daemon/apply") == "stopped"
        sees(page, "Not watching")
        expect(button(page, "Apply now")).to_have_count(0)


def test_pictures_and_recordings_outlast_a_stall_but_not_their_camera(visit, studio):
    pieces, is_up = broadcast(noise(40 * FPS)), threading.Event()

    def camera(request):
        request.stream(piece for piece in pieces if is_up.is_set())

    is_up.set()
    with web_server(camera) as url:
        names = [f"room{number}" for number in range(6)]
        tables = (f'[cameras.{name}]\nsource = "{url}"\n' for name in names)
        (studio.folder / "svp.toml").write_text("".join(tables))
        page = visit(studio.link)
        link(page, "Cameras").click()
        for name in names:
            link(page, name).click()
            expect(page.get_by_alt_text(f"What {name} sees")).to_be_visible()

        button(page, "Record").click()
        expect(link(page, "Recording room5")).to_be_visible()
        is_up.clear()
        sees(page, "Trying again")
        sees(page, "The camera is away")
        is_up.set()
        expect(page.locator(".cover")).to_be_empty()
        sees(page, "The camera was away 1 time")

        studio.call("record/start", camera="room0", minutes=5)
        button(page, "End the recording of room0").click()
        button(page, "Remove the camera").click()
        button(page, "Remove").click()
        expect(page.locator(".recording")).to_have_count(0)
        assert len([*studio.folder.glob("clips/room5*")]) == 2


def test_an_alarm_begins_with_what_is_wanted(visit, studio):
    shutil.copy(FORMAT_1 / "named-steps.svp", studio.folder)
    (studio.folder / "svp.toml").write_text(
        f'[cameras.door]\nsource = "{dead_camera()["source"]}"\nmodel = "people"\n'
        "zones.porch = [0, 0, 0.3, 1]\nalarms.fallen = false\n"
        '[cameras.sink]\nsource = "sink.npy"\nmodel = "named-steps.svp"\n'
    )
    page = visit(studio.link, timezone_id="Europe/Berlin")
    link(page, "Cameras").click()

    def add(wish=None):
        button(page, "Alarm").click()
        if wish:
            page.get_by_role("radio", name=wish).check()
        button(page, "Save").click()
        expect(page.get_by_role("dialog")).to_have_count(0)

    add()
    assert "alarms" not in config(studio)["cameras"]["door"]  # so the default rings again
    for wish in ("Out of bed at night", "No movement", "Someone is in a zone"):
        add(wish)
    night = {"for": "20m", "hours": "23:00-06:00", "time_zone": "Europe/Berlin"}
    assert config(studio)["cameras"]["door"]["alarms"] == {
        "out_of_bed": {"after": "in_bed", "without": "in_bed", **night},
        "no_movement": {"without": "motion", "for": "12h"},
        "in_porch": {"when": "person", "inside": "porch", "for": "10s"},
    }

    button(page, "Alarm").click()
    expect(page.get_by_role("radio", name="A step was skipped")).to_be_disabled()
    page.get_by_role("radio", name="No movement").check()
    page.get_by_label("Hours").fill("by night")
    button(page, "Save").click()
    expect(page.get_by_role("dialog")).to_contain_text("Hours: write two different times")
    button(page, "Cancel").click()
    button(page, "Region").click()
    sees(page, "do not draw a bed as one")

    link(page, "sink").click()
    expect(page.get_by_role("heading", name="sink")).to_be_visible()
    add("A step was skipped")
    assert config(studio)["cameras"]["sink"]["alarms"]["step_skipped"]["deviation"] == "skipped"
