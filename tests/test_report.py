"""The report, in headless Chromium."""

import csv

import pytest
from playwright.sync_api import sync_playwright

from servers import program
from support import cli
from svp_trainer.demo.scene import write_video

MARKUP = "</script><img src=x onerror=alert(1)>{{ 1 }}"
QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]


@pytest.fixture
def page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program("chromium"), args=QUIET)
        yield browser.new_page(offline=True)
        browser.close()


@pytest.mark.parametrize("name", ["a #1 <b>.mp4", "a.ts"])
def test_mistakes_are_listed_as_text_and_play(page, model_path, pictures, take, tmp_path, name):
    write_video(tmp_path / name, pictures)
    walk, fall = take.script.truth
    with (tmp_path / "a.csv").open("w") as file:
        rows = [[name, walk.start, walk.end, "walk"], [name, 0.1, 0.5, MARKUP]]
        csv.writer(file).writerows([["video", "start", "end", "label"], *rows])
    (tmp_path / "out").mkdir()
    cli("evaluate", model_path, tmp_path / "a.csv", "--report", tmp_path / "out/report.html")
    faults, requests = [], []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: requests.append(request.url))

    page.goto((tmp_path / "out/report.html").as_uri())

    assert "1 of 2" in page.inner_text(".cards")
    missed, alarm = page.locator("#mistakes tr[data-video]").all()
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
    assert not faults
    assert all(url.startswith(("file:", "data:")) for url in requests)
