"""Make the tutorial's pictures: the demo's scene, in the studio, in Chromium.

python benchmarks/studio_pictures.py FOLDER [SCREEN ...]
"""

import argparse
import shutil
import subprocess
import sys
from pathlib import Path

from playwright.sync_api import Page, sync_playwright

from svp_trainer.demo.scene import film, write_labels

DOCS = Path(__file__).parents[1] / "docs/pictures"
SCREENS = ("watch", "label", "train", "cameras")
CLIPS, LABELLED = 6, 5
WIDTH, HEIGHT = 1280, 780
CAMERA = """[cameras.door]
source = "clips/door-6.mp4"
model = "people"
masks = [[0.55, 0.02, 0.7, 0.22]]
alarms.no_movement = { without = "motion", for = "12h" }
"""


def make_project(folder: Path) -> None:
    (folder / "clips").mkdir(parents=True)
    names = [f"clips/door-{number + 1}.mp4" for number in range(CLIPS)]
    truths = {name: film((folder / name, seed)) for seed, name in enumerate(names)}
    write_labels(folder / "labels.csv", dict(list(truths.items())[:LABELLED]))
    (folder / "svp.toml").write_text(CAMERA)


def take_pictures(page: Page, screens: list[str]) -> None:
    def visit(screen: str, sign: str) -> None:
        page.get_by_role("link", name=screen, exact=True).click()
        page.wait_for_selector(sign)

    def save(name: str, settle: float, height: int = HEIGHT) -> None:
        page.wait_for_timeout(1000 * settle)
        part = {"x": 0, "y": 0, "width": WIDTH, "height": height}
        page.screenshot(path=DOCS / f"studio-{name}.jpg", quality=80, clip=part)

    if "watch" in screens:
        visit("Watch", ".step")
        save("watch", 1)
    if "label" in screens:
        visit("Label", ".item")
        page.locator(".item").first.click()
        page.wait_for_selector("h2:text('door-1.mp4')")
        page.wait_for_selector(".editor:not(.closed)")
        page.keyboard.press("ArrowDown")
        for _ in range(14):
            page.keyboard.press("ArrowRight")
        save("label", 5)
    if "train" in screens:
        visit("Train", ".stock")
        if not page.locator(".verdict").count():
            page.get_by_role("button", name="Train a model").click()
            page.wait_for_selector(".verdict", timeout=1_800_000)
        save("train", 5, height=578)  # the first row of results, once the message has gone
    if "cameras" in screens:
        visit("Cameras", ".meters progress")
        save("cameras", 12)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="It is filled on the first run.")
    parser.add_argument("screens", nargs="*", default=SCREENS, help="All by default.")
    arguments = parser.parse_args()
    folder = arguments.folder
    if not (folder / "labels.csv").exists():
        make_project(folder)
    command = [sys.executable, "-m", "stream_svp", "studio", folder, "--listen", "127.0.0.1:0"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as studio:
        try:
            with sync_playwright() as playwright:
                browser = playwright.chromium.launch(
                    executable_path=shutil.which("chromium"),
                    args=["--disable-gpu", "--disable-background-networking"],
                )
                page = browser.new_page(
                    viewport={"width": WIDTH, "height": HEIGHT}, reduced_motion="reduce"
                )
                page.set_default_timeout(300_000)
                page.goto(studio.stdout.readline())
                take_pictures(page, arguments.screens)
        finally:
            studio.terminate()


if __name__ == "__main__":
    main()
