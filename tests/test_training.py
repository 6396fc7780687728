import json
import os
import shutil
from pathlib import Path

import pytest

from stream_svp import read_frames
from stream_svp.features.scene import SceneFeatures
from support import actions_in, cli, parse_all
from svp_trainer import cache
from svp_trainer.annotations import Clip, Interval, read_annotations
from svp_trainer.evaluation import make_folds, replay
from svp_trainer.footage import Footage, load_footage


def test_the_same_seed_gives_the_same_model_and_another_does_not(labels, model_path, tmp_path):
    again = cli("train", labels, "-o", tmp_path / "0.svp")
    cli("train", labels, "-o", tmp_path / "1.svp", "--seed", 1)
    assert "Measuring" not in again.stderr  # the features came from the cache
    assert (tmp_path / "0.svp").read_bytes() == model_path.read_bytes()
    assert (tmp_path / "1.svp").read_bytes() != model_path.read_bytes()


def test_scoring_from_the_cache_sees_what_a_live_parse_sees(labels, model):
    footage = load_footage(read_annotations(labels), model.features)[0]
    cached = actions_in(replay(model, footage))
    live = actions_in(parse_all(model, read_frames(footage.path)))
    assert len(live) >= 5
    assert [(a.label, a.steps, a.decided_at) for a in cached] == [
        (a.label, a.steps, a.decided_at) for a in live
    ]


def test_the_cache_goes_by_content_and_settings(clip, labels, tmp_path):
    renamed = Path(shutil.copy(clip, tmp_path / "renamed.mp4"))
    entry = cache.entry_for(clip, SceneFeatures())
    assert cache.entry_for(renamed, SceneFeatures()) == entry
    assert cache.entry_for(clip, SceneFeatures(rate=10)) != entry
    assert cache.entry_for(labels.with_name("take-0.mp4"), SceneFeatures()) != entry


def test_a_damaged_cache_entry_is_measured_again_and_old_ones_go(clip, tmp_path, monkeypatch):
    monkeypatch.setenv("SVP_CACHE", str(tmp_path))
    (tmp_path / "labels.csv").write_text(f"video,start,end,label\n{clip},,,\n")
    annotations = read_annotations(tmp_path / "labels.csv")
    (first,) = load_footage(annotations, SceneFeatures())
    (first.entry / "0-values.npy").write_bytes(b"")
    assert load_footage(annotations, SceneFeatures()) == [first]

    cache.trim(limit=0)
    assert first.entry.exists()
    os.utime(first.entry, (0, 0))
    cache.trim(limit=0)
    assert not first.entry.exists()


def test_folds_never_split_a_group():
    def footage(number):
        clip = Clip(f"{number}.mp4", (Interval(0, 1, "a"),) * (number % 3), f"g{number % 7}")
        return Footage(clip, Path(), Path(), 1, 1)

    folds = make_folds([footage(number) for number in range(30)], 5)

    groups = [{each.clip.group for each in fold} for fold in folds]
    assert (len(folds), sum(map(len, folds)), sum(map(len, groups))) == (5, 30, 7)
    assert all(folds)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("gone.mp4,1,2,wave", "line 2: there is no video"),
        ("take-0.mp4,500,600,wave", "line 2: 500 to 600 s runs past the end"),
        ("take-0.mp4,,,", "training needs 1 to 100 labels"),
        ("take-0.mp4,1,2,wave\nold/take-0.mp4,3,4,wave", "are both the file"),
        ("labels.csv,1,2,wave", "not a video"),
    ],
)
def test_a_bad_training_set_gets_one_plain_message(labels, tmp_path, row, message):
    (tmp_path / "bad.csv").write_text(f"video,start,end,label\n{row}\n")
    arguments = ["-o", tmp_path / "m.svp", "--videos", labels.parent]
    assert message in cli("train", tmp_path / "bad.csv", *arguments, status=2).stderr
    assert not (tmp_path / "m.svp").exists()


def test_a_model_never_overwrites_its_labels(labels):
    assert "part of the training set" in cli("train", labels, "-o", labels, status=2).stderr


def test_crossval_finds_held_out_actions(labels):
    scores = json.loads(cli("crossval", labels, "--folds", 3, "--json").stdout)
    assert scores["found"] + scores["missed"] == 30
    assert scores["map"]["0.4"] > 0.8
