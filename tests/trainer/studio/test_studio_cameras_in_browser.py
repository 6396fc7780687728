"""Cameras in the studio, from end to end: real Chromium, camera, daemon and broker."""

import shutil

import pytest
from playwright.sync_api import expect

from servers import free_port
from stream_svp.daemon.plan import Plan
from stream_svp.settings.schema import Settings
from studio_pages import PLAYING, button, config, drag, labelled, press
from support import FORMAT_1, PROGRAM, running, wait_until
from svp_trainer.demo.scene import write_video


def test_a_camera_goes_live_is_reviewed_and_goes_back(
    visit, studio, mediamtx, mosquitto, model_path
):
    page, sent = visit(studio.link), []
    page.on(
        "response",
        lambda response: response.url.endswith(("check", "cameras")) and sent.append(response),
    )
    button(page, "Add a camera").click()
    page.get_by_label("Name").fill("door")
    page.get_by_label("Address").fill(f"rtsp://127.0.0.1:{mediamtx.port}/cam")
    page.get_by_label("User").fill(mediamtx.USER)
    page.get_by_label("Password").fill("mistyped")
    button(page, "Test the connection").click()
    expect(page.get_by_role("dialog")).to_contain_text("password was refused")
    page.get_by_label("Password").fill(mediamtx.PASSWORD)
    button(page, "Test the connection").click()
    expect(page.get_by_role("dialog")).to_contain_text("320x240, h264")
    # Added from here, so that the ready-made model need not fetch its networks.
    button(page, "Cancel").click()
    studio.call("camera/add", name="door", address=mediamtx.url)
    shutil.copy(FORMAT_1 / "scene.svp", studio.folder / "old.svp")
    shutil.copy(model_path, studio.folder / "new.svp")
    studio.call("live/put", camera="door", model="old.svp", before="people")
    page.get_by_role("link", name="Cameras").click()
    page.reload()
    sent.clear()

    expect(page.get_by_role("progressbar", name="fall")).to_be_visible()
    button(page, "Record").click()
    button(page, "Mask").click()
    drag(page, page.locator(".shapes"), (0.5, 0.05), (0.75, 0.2))
    page.locator(".tag").press("ArrowRight")
    wanted = [pytest.approx([0.51, 0.05, 0.76, 0.2], abs=0.004)]
    wait_until(lambda: config(studio)["cameras"]["door"]["masks"] == wanted)
    button(page, "Alarm").click()
    page.get_by_label("Something else").check()
    page.get_by_label("Name", exact=True).fill("fell")
    page.get_by_label("Ring when").select_option("“fall” happens")
    button(page, "Save").click()
    expect(page.get_by_role("button", name="Change fell")).to_be_visible()
    button(page, "Stop").click()
    expect(page.get_by_text("1 clip saved")).to_be_visible()
    assert not any(mediamtx.PASSWORD in response.text() for response in sent)

    page.get_by_role("link", name="Go live").click()
    button(page, "Set the broker").click()
    page.get_by_label("Address").fill(mosquitto.url)
    button(page, "Save").click()
    expect(page.locator("code")).to_contain_text("stream-svp run")
    inbox, settings = mosquitto.subscribe(), studio.folder / "svp.toml"
    command = [*PROGRAM, "run", settings, "--listen", f"127.0.0.1:{free_port()}"]
    with running(command, log := studio.folder.with_name("daemon.out")):
        wait_until(lambda: studio.call("daemon")["state"] == "running")
        button(page, "Put it live").click()
        expect(page.get_by_role("heading", name="new.svp")).to_be_visible()
        (new,) = Plan.of(Settings.checked(config(studio), settings)).cameras["door"].model_ids
        wait_until(lambda: [action for action in inbox.events("action") if action["model"] == new])

        page.get_by_role("link", name="Review").click()
        wait_until(lambda: any(report["label"] for report in studio.call("reported")), 180)
        page.locator(".item").filter(has_not_text="No action").first.click()
        expect(page.locator(".question")).to_contain_text("Is this")
        expect(page.locator(PLAYING)).to_be_visible()
        expect(page.locator("button.yes")).to_be_enabled()  # once it has played
        press(page, "n")
        ((clip, (actions, _)),) = wait_until(lambda: labelled(studio)).items()
        assert actions == []
        assert not (studio.folder / clip.replace("clips/", "saved/")).with_suffix(".csv").exists()

        page.get_by_role("link", name="Go live").click()
        button(page, "Go back to old.svp").click()
        expect(page.get_by_role("heading", name="old.svp")).to_be_visible()
        wait_until(lambda: log.with_suffix(".log").read_text().count("reloaded") == 2)

        # The daemon refuses a file with a slip in it, and then the file must name the old model.
        settings.write_text(f"colour = 1\n{settings.read_text()}")
        button(page, "Put it live").click()
        expect(page.get_by_text("the old settings stay")).to_be_visible()
        assert config(studio)["cameras"]["door"]["model"] == "old.svp"

    button(page, "Compare").click()
    assert studio.finished_task()["state"] == "done"
    expect(page.get_by_text("that neither has seen")).to_be_visible()


def test_polygons_are_drawn_and_an_alarm_keeps_what_was_not_touched(visit, studio, pictures):
    write_video(studio.folder / "a.mp4", pictures[:50])
    shutil.copy(FORMAT_1 / "scene.svp", studio.folder)
    (settings := studio.folder / "svp.toml").write_text(
        '[cameras.door]\nsource = "a.mp4"\nmodel = "scene.svp"\n[cameras.door.alarms.odd]\n'
        'When = ["fall", "walk"] # mine\nclear-after = 9\npicture = true\n'
    )
    page = visit(studio.link)
    page.get_by_role("link", name="Cameras").click()
    expect(page.get_by_role("progressbar", name="fall")).to_be_visible()

    def door():
        return config(studio)["cameras"]["door"]

    button(page, "Mask").click()
    corners = [(0.2, 0.01), (0.6, 0.3), (0.3, 0.5)]
    for corner in [*corners, corners[0]]:
        drag(page, page.locator(".shapes"), corner, corner)
    (mask,) = wait_until(lambda: door().get("masks"))
    assert mask == [pytest.approx(at, abs=0.005) for at in [(0.2, 0), *corners[1:]]]
    expect(page.locator(".tag")).to_be_focused()
    button(page, "Zone").press("Enter")
    page.keyboard.type("pbed\n")
    expect(button(page, "bed")).to_be_focused()
    press(page, "Tab ArrowUp")
    wait_until(lambda: door()["zones"]["bed"][:2] == [[0.42, 0.34], [0.58, 0.35]])

    button(page, "Change odd").click()
    page.get_by_label("this many times").fill("3")
    page.get_by_label("In a period of").fill("1h")
    button(page, "Save").click()
    kept = {"When": ["fall", "walk"], "clear-after": 9, "picture": True}
    wait_until(lambda: door()["alarms"]["odd"] == kept | {"times": 3, "period": "1h"})
    assert "# mine" in settings.read_text()

    expect(page.get_by_role("dialog")).to_have_count(0)
    button(page, "Change odd").click()
    page.get_by_label("Ring when").select_option("The camera is down")
    page.get_by_label("For", exact=True).fill("5m")
    button(page, "Save").click()
    down = {"without": "video", "for": "5m", "clear-after": 9}
    wait_until(lambda: door()["alarms"]["odd"] == down)


def test_an_alarm_for_an_absence_keeps_its_after_and_may_be_about_anyone(visit, studio):
    (studio.folder / "svp.toml").write_text(
        f'[cameras.door]\nsource = "rtsp://127.0.0.1:{free_port()}/"\nmodel = "people"\n'
        'alarms.not_back = { after = "in_bed", without = "in_bed", for = "20m" }\n'
    )
    page = visit(studio.link)
    page.get_by_role("link", name="Cameras").click()
    button(page, "Change not_back").click()
    page.get_by_label("Ring when").select_option("Nobody is there")
    button(page, "Save").click()
    changed = {"after": "in_bed", "without": "person", "for": "20m"}
    wait_until(lambda: config(studio)["cameras"]["door"]["alarms"]["not_back"] == changed)
