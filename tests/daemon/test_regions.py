"""Regions and masks mean the same in training, in `parse` and in the daemon."""

import json

import numpy as np
import pytest

from stream_svp import ImageFrame, Model, View
from support import BRIEFLY, actions_in, cli, frames_of, json_lines, parse_all, wait_until
from svp_trainer.demo.scene import Take, write_video

REGIONS = "[cameras.pair]\nregions.left = [0, 0, 0.5, 1]\nregions.right = [0.5, 0, 1, 1]\n"


@pytest.fixture(scope="module")
def pair(pictures, take, tmp_path_factory):
    """Two rooms side by side, with a configuration and labels."""
    folder, other = tmp_path_factory.mktemp("pair"), Take(101, ["sit"])
    right = list(other.pictures())
    right += right[-25:] * len(pictures)
    write_video(folder / "pair.mp4", map(np.hstack, zip(pictures, right, strict=False)))
    (folder / "svp.toml").write_text(REGIONS)
    sides = {"left": take.script.truth, "right": other.script.truth}
    rows = [f"pair.mp4,{i.start},{i.end},{i.label},{side}" for side in sides for i in sides[side]]
    (folder / "labels.csv").write_text("\n".join(["video,start,end,label,region", *rows]))
    return folder


def test_a_view_crops_and_masks_in_the_whole_pictures_coordinates():
    image = np.tile(np.arange(1, 201, dtype=np.uint8), (100, 1))
    view = View((0.5, 0, 1, 1), (((0.75, 0), (1, 0), (1, 0.5), (0.75, 0.5)),))
    seen = view.of(ImageFrame(0, image)).grey(100, 100)
    assert np.array_equal(seen[51:], image[51:, 100:])
    assert (seen[:50, 50:].max(), seen[:50, :50].min()) == (0, 101)


def test_a_mask_hides_what_is_behind_it_and_nothing_else(model, pictures):
    def hiding(left, top, right, bottom):
        view = View(masks=(((left, top), (right, top), (right, bottom), (left, bottom)),))
        return [
            event.label
            for event in actions_in(parse_all(model.tuned(view=view), frames_of(pictures)))
        ]

    assert hiding(0, 0, 1, 0.2) == ["walk", "fall"]
    assert hiding(0, 0.2, 1, 0.9) == []


def test_each_region_is_parsed_apart(pair, model_path, daemon, mosquitto):
    config = ["--config", pair / "svp.toml"]
    parsed = json_lines(cli("parse", model_path, pair / "pair.mp4", *config).stdout)
    actions = [event for event in parsed if event["type"] == "action"]
    found = {(event["camera"].rpartition(".")[2], event["label"]) for event in actions}
    assert found == {("left", "walk"), ("left", "fall"), ("right", "sit")}

    scores = cli("evaluate", model_path, pair / "labels.csv", *config, "--json").stdout
    assert json.loads(scores)["f1"] == 1
    assert "--config" in cli("evaluate", model_path, pair / "labels.csv", status=2).stderr

    regions = {"left": [0, 0, 0.5, 1], "right": {"box": [0.5, 0, 1, 1]}}
    inbox = mosquitto.subscribe()
    cli("run", daemon.configure({"pair": {"source": pair / "pair.mp4", "regions": regions}}).config)
    wait_until(lambda: len(inbox.events()) == len(parsed))
    assert [event["start"] for event in inbox.events("action")] == [
        event["start"] for event in actions
    ]
    assert inbox.events("action", "pair.right")[0]["label"] == "sit"


@pytest.mark.slow
def test_a_model_remembers_the_view_that_it_was_trained_on(pair, tmp_path):
    (tmp_path / "svp.toml").write_text("[cameras.pair]\nregions.left = [0, 0, 0.5, 1]\n")
    (tmp_path / "a.csv").write_text(f"video,start,end,label\n{pair}/pair.mp4,2,4,walk\n")
    options = ["--config", tmp_path / "svp.toml", "--force", "-o", tmp_path / "m.svp"]
    cli("train", tmp_path / "a.csv", *options, updates=BRIEFLY)
    assert Model.load(tmp_path / "m.svp").view == View((0, 0, 0.5, 1))
