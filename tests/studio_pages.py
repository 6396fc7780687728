"""Work the studio's page, and read what it has saved."""

import tomllib

from playwright.sync_api import expect

from svp_trainer.annotations import read_annotations

PLAYING = ".editor:not(.closed) .stage img"

expect.set_options(timeout=90_000)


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
