"""Work the studio's page, and read what it has saved."""

import shutil
import tomllib

import pytest
from playwright.sync_api import expect

from studios import running_studio
from svp_trainer.annotations import read_annotations
from svp_trainer.demo.scene import write_video

PLAYING = ".editor:not(.closed) .stage img"

expect.set_options(timeout=90_000)


@pytest.fixture(scope="module")
def shared_studio(tmp_path_factory, pictures):
    folder = tmp_path_factory.mktemp("studio")
    write_video(folder / "short.mp4", [picture[::2, ::2] for picture in pictures[:300]])
    with running_studio(folder / "project") as program:
        program.video = folder / "short.mp4"
        yield program


@pytest.fixture
def fresh_studio(shared_studio):
    """Its folder holds only a.mp4, which is 12 s long."""
    for path in shared_studio.folder.iterdir():
        shutil.rmtree(path, ignore_errors=True) if path.is_dir() else path.unlink()
    shutil.copy(shared_studio.video, shared_studio.folder / "a.mp4")
    return shared_studio


def table(studio, text=None):
    """Read labels.csv, or write it."""
    path = studio.folder / "labels.csv"
    if text is not None:
        path.write_text(text)
    return path.read_text() if path.exists() else ""


def press(page, keys):
    for key in keys.split():
        page.keyboard.press(key)


def button(page, name):
    return page.get_by_role("button", name=name, exact=True)


def labelled(studio):
    """By the trainer's reader: each video's actions, and its ambiguous time."""
    path = studio.folder / "labels.csv"
    return {
        clip.video: (
            [(action.start, action.end, action.label) for action in clip.intervals],
            [(unsure.start, unsure.end) for unsure in clip.ambiguous],
        )
        for clip in (read_annotations(path).clips if path.exists() else ())
    }


def config(studio):
    return tomllib.loads((studio.folder / "svp.toml").read_text())


def drag(page, target, start, end):
    """Between two places in the target, as shares of its width and height."""
    box = target.bounding_box()
    places = [(box["x"] + x * box["width"], box["y"] + y * box["height"]) for x, y in (start, end)]
    page.mouse.move(*places[0])
    page.mouse.down()
    page.mouse.move(*places[1], steps=3)
    page.mouse.up()
