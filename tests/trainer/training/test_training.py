import os
import shutil
from pathlib import Path

import pytest

from stream_svp import View, read_frames
from stream_svp.features.scene import SceneFeatures
from support import BRIEFLY, actions_in, cli, parse_all, refusal
from svp_trainer.annotations import Clip
from svp_trainer.data import cache
from svp_trainer.data.dataset import read_dataset
from svp_trainer.data.folds import group_key, inner_folds, make_folds
from svp_trainer.data.footage import examples_of
from svp_trainer.demo.scene import write_video
from svp_trainer.evaluation.review import review
from svp_trainer.jobs.training import prepare


@pytest.mark.slow
def test_the_same_seed_gives_the_same_model(labels, model_path, tmp_path):
    other_hashes = os.environ | {"PYTHONHASHSEED": "random"}
    again = cli("train", labels, "-o", tmp_path / "again.svp", env=other_hashes)
    assert "Measuring" not in again.stderr  # the features came from the cache
    assert (tmp_path / "again.svp").read_bytes() == model_path.read_bytes()


def test_scoring_from_the_cache_sees_what_a_live_parse_sees(labels, model):
    footage = prepare(read_dataset(labels)).footage[0]
    cached = actions_in(review(model, footage).events)
    live = actions_in(parse_all(model, read_frames(footage.clip.path)))
    assert len(live) >= 5
    assert [(a.label, a.steps, a.decided_at) for a in cached] == [
        (a.label, a.steps, a.decided_at) for a in live
    ]


def test_the_cache_goes_by_content_and_settings(clip, labels, tmp_path):
    renamed = Path(shutil.copy(clip, tmp_path / "renamed.mp4"))
    entry = cache.entry_for(clip, SceneFeatures(), None, None)
    assert cache.entry_for(renamed, SceneFeatures(), None, None) == entry
    assert cache.entry_for(clip, SceneFeatures(rate=10), None, None) != entry
    assert cache.entry_for(clip, SceneFeatures(), None, View((0, 0, 0.5, 1))) != entry
    assert cache.entry_for(labels.with_name("take-0.mp4"), SceneFeatures(), None, None) != entry


def test_the_cache_follows_imports_to_all_the_code_that_measures():
    modules = cache.imported_sources([SceneFeatures.__module__])
    assert {"stream_svp.features.change", "stream_svp.numeric"} <= modules.keys()
    assert not any("parsing" in name or "paper" in name for name in modules)


def test_a_damaged_cache_entry_is_measured_again_and_old_ones_go(clip, tmp_path, monkeypatch):
    monkeypatch.setenv("SVP_CACHE", str(tmp_path))
    (tmp_path / "labels.csv").write_text(f"video,start,end,label\n{clip},,,\n")
    request = read_dataset(tmp_path / "labels.csv")
    (first,) = prepare(request).footage
    (first.entry / "0-values.npy").write_bytes(b"")
    assert prepare(request).footage == [first]

    cache.trim(limit=0)
    assert first.entry.exists()
    os.utime(first.entry, (0, 0))
    cache.trim(limit=0)
    assert not first.entry.exists()


def test_folds_never_split_a_group():
    clips = [Clip(f"{number}.mp4", (), f"g{number % 7}") for number in range(30)]

    folds = make_folds(clips, list(map(group_key, clips)), [number % 3 for number in range(30)], 5)

    groups = [{clip.group for clip in fold} for fold in folds]
    assert (len(folds), sum(map(len, folds)), sum(map(len, groups))) == (5, 30, 7)
    assert all(folds)


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("gone.mp4,1,2,wave", "line 2: there is no video"),
        ("take-0.mp4,500,600,wave", "line 2: 500 to 600 s runs past the end"),
        ("take-0.mp4,,,", "training needs 1 to 200 labels"),
        ("take-0.mp4,1,2,wave\nold/take-0.mp4,3,4,wave", "in one file, by one path"),
        ("labels.csv,1,2,wave", "not a video"),
    ],
)
def test_a_bad_training_set_gets_one_plain_message(labels, tmp_path, row, message):
    (tmp_path / "bad.csv").write_text(f"video,start,end,label\n{row}\n")
    arguments = ["-o", tmp_path / "m.svp", "--videos", labels.parent]
    assert message in refusal("train", tmp_path / "bad.csv", *arguments)
    assert not (tmp_path / "m.svp").exists()


def test_one_video_is_split_by_time_for_the_inner_folds(labels):
    examples = examples_of(prepare(read_dataset(labels)).footage[:1])
    folds = inner_folds(examples, 3)
    assert sorted(len(part.intervals) for (part,) in folds) == [1, 2, 2]
    assert sum(len(part.observations) for (part,) in folds) == len(examples[0].observations)


def test_training_ends_with_an_estimate_for_each_label(model):
    for record in model.training.labels.values():
        assert record.found + record.missed == record.examples
    estimate = model.training.labels["fall"].estimate()
    assert estimate == "noticed 6 of 6; false alerts: 0; found with good times: 6"


@pytest.mark.slow
def test_a_blind_model_is_not_handed_over(pictures, tmp_path):
    write_video(tmp_path / "still.mp4", [pictures[0]] * 200, fps=5)
    rows = "".join(f"still.mp4,{start},{start + 2},fall\n" for start in (3, 11, 17, 26, 33))
    (tmp_path / "labels.csv").write_text(f"video,start,end,label\n{rows}")
    result = cli(
        "train", tmp_path / "labels.csv", "-o", tmp_path / "m.svp", status=1, updates=BRIEFLY
    )
    assert "almost nothing moves" in result.stderr
    assert not (tmp_path / "m.svp").exists()


def test_a_model_never_overwrites_its_labels(labels):
    assert "one of the inputs" in refusal("train", labels, "-o", labels)
