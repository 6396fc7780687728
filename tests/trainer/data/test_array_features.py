"""From arrays and pose files to their features, and on through the commands."""

import json

import numpy as np
import pytest

from cages import PARTS, RATE, session, write_deeplabcut, write_study
from stream_svp import Gap, InputError, Model, VectorFrame, read_frames
from stream_svp.features.observer import Observer
from stream_svp.features.vectors import VectorFeatures
from support import FORMAT_1, actions_in, assert_tiles, cli, parse_all, refusal
from svp_trainer.annotations import Reading
from svp_trainer.annotations.folders import Folder
from svp_trainer.data.arrays import array_features
from svp_trainer.data.checking import check_videos
from svp_trainer.data.dataset import read_dataset

POINTS = session(0, bouts=1)[0]


def dataset_of(folder, *names, end=2, rate=RATE):
    rows = "".join(f"{name},1,{end},sniff\n" for name in names)
    (folder / "labels.csv").write_text(f"video,start,end,label\n{rows}")
    return read_dataset(folder / "labels.csv", rate=rate)


def faults_of(dataset):
    """What `check` finds. `train` must refuse the dataset in the same words."""
    reading = Reading(keep_going=True)
    check_videos(dataset, reading)
    with pytest.raises(InputError) as refused:
        array_features(dataset, 0.1)
    assert str(refused.value) == reading.faults[0]
    return reading.faults


def test_the_order_of_columns_does_not_change_the_features(tmp_path):
    write_deeplabcut(tmp_path / "a.csv", POINTS)
    write_deeplabcut(tmp_path / "b.csv", POINTS[:, ::-1, ::-1], parts=PARTS[::-1])
    one, other = (array_features(dataset_of(tmp_path, name), 0.1) for name in ("a.csv", "b.csv"))
    assert one == other
    assert (one.animals, one.names, one.per_tick) == (2, (), 3)


@pytest.mark.parametrize(
    "animals",
    [("mouse1", "mouse2"), ("indv1", "indv2"), ("Rat_A", "rat_B"), ("flyA", "flyB"), ("m", "m 2")],
)
def test_animals_that_are_only_numbered_are_treated_alike(tmp_path, animals):
    write_deeplabcut(tmp_path / "a.csv", POINTS, animals)
    features = array_features(dataset_of(tmp_path, "a.csv"), 0.1)
    assert (features.animals, features.names) == (2, ())


@pytest.mark.parametrize("animals", [("female1", "male1"), ("F", "M"), ("cat", "rat")])
def test_names_that_differ_by_more_than_a_number_are_identities(tmp_path, animals):
    write_deeplabcut(tmp_path / "a.csv", POINTS, animals)
    assert array_features(dataset_of(tmp_path, "a.csv"), 0.1).names == animals


@pytest.mark.parametrize(("others", "names"), [(("pup", "dam"), ("dam", "pup")), (("a", "b"), ())])
def test_animals_are_told_apart_if_every_file_names_them_alike(tmp_path, others, names):
    write_deeplabcut(tmp_path / "a.csv", POINTS, ("dam", "pup"))
    write_deeplabcut(tmp_path / "b.csv", POINTS, others)
    assert array_features(dataset_of(tmp_path, "a.csv", "b.csv"), 0.1).names == names


@pytest.mark.slow
def test_files_that_do_not_go_together_are_named(tmp_path):
    write_deeplabcut(tmp_path / "a.csv", POINTS)
    write_deeplabcut(tmp_path / "parts.csv", POINTS[..., 1:], parts=PARTS[1:])
    write_deeplabcut(tmp_path / "one.csv", POINTS[:, :1], ["individual1"])
    np.save(tmp_path / "b.npy", np.ones((100, 3)))
    for name, message in {
        "parts.csv": "it lacks nose",
        "one.csv": "has 2 animals, but",
        "b.npy": "mix pose files such as a.csv with arrays",
    }.items():
        (fault,) = faults_of(dataset_of(tmp_path, "a.csv", name))
        assert message in fault
        assert name in fault


@pytest.mark.slow
@pytest.mark.parametrize(
    "shapes", [[(3, 900)], [(2, 5, 900)], [(90, 900), (90, 800)], [(900, 90), (90, 800)]]
)
def test_a_transposed_array_is_called_so_in_training(tmp_path, shapes):
    for number, shape in enumerate(shapes):
        np.save(tmp_path / f"{number}.npy", np.ones(shape))
    dataset = dataset_of(tmp_path, *(f"{number}.npy" for number in range(len(shapes))))
    assert all("transposed" in fault for fault in faults_of(dataset))


def test_wide_arrays_whose_labels_are_too_late_are_not_called_transposed(tmp_path):
    np.save(tmp_path / "a.npy", np.ones((40, 2048)))
    np.save(tmp_path / "b.npy", np.ones((50, 2048)))
    assert array_features(dataset_of(tmp_path, "a.npy", "b.npy", end=30), 0.1).width == 2048


@pytest.mark.parametrize("rows", [100, 20_000])
def test_a_transposed_array_is_called_so_in_parsing(tmp_path, rows):
    np.save(tmp_path / "a.npy", np.ones((3, rows)))
    with pytest.raises(InputError, match="transposed"):
        Observer(VectorFeatures(5, 3)).push(next(read_frames(tmp_path / "a.npy", 5)))


def test_a_missing_value_is_held_for_a_while_and_is_then_the_usual_one(tmp_path):
    np.save(tmp_path / "a.npy", [[1, 4], [1, np.nan], [1, 5], [1, 9]])
    features = array_features(dataset_of(tmp_path, "a.npy", rate=1), 0.1)
    observer, readings = Observer(features), [np.nan, 8, np.nan, np.nan, np.nan, np.nan, 2]
    frames = [VectorFrame(time, [time, value]) for time, value in enumerate(readings)]
    ticks = [tick for frame in frames for tick in observer.push(frame)] + observer.finish()
    counter, filled, present = np.vstack([tick.values for tick in ticks]).T.tolist()
    assert counter == list(range(7))
    assert filled == [5, 8, 8, 8, 8, 5, 2]
    assert present == [0, 1, 0, 0, 0, 0, 1]


def test_a_model_that_never_saw_a_missing_value_bears_them():
    model, rows = (
        Model.load(FORMAT_1 / "arrays.svp"),
        np.load(FORMAT_1 / "unseen.npy").astype(float),
    )
    expected = actions_in(parse_all(model, rows))
    rows[np.random.default_rng(0).random(rows.shape) < 0.1] = np.nan
    found = actions_in(parse_all(model, rows))
    assert [action.label for action in found] == [action.label for action in expected] != []
    assert [a.start for a in found] == pytest.approx([a.start for a in expected], abs=0.5)


@pytest.mark.parametrize(
    "names",
    [
        ["cage 1.csv"],
        [
            "cage 1DLC_resnet50_ratsJan24shuffle1_5000_el.h5",
            "cage 1DLC_resnet50_ratsJan24shuffle1_5000_el.csv",
        ],
        ["cage 1.mp4.predictions.slp"],
        ["cage 1.mp4.240131_120000.predictions.slp"],
        ["labels.v001.000_cage 1.analysis.h5"],
    ],
)
def test_a_pose_file_stands_in_for_the_video_that_was_labelled(tmp_path, names):
    for name in [*names, "cage 10DLC_resnet50.h5"]:
        write_deeplabcut(tmp_path / name, POINTS[:1])
    assert Folder(tmp_path).find("", "C:\\videos\\cage 1.mp4") == tmp_path / names[0]
    (tmp_path / "cage 1.mp4").touch()
    assert Folder(tmp_path).find("", "cage 1") == tmp_path / "cage 1.mp4"


def test_a_labels_file_is_not_taken_for_its_videos_poses(tmp_path):
    (tmp_path / "a.csv").write_text("video,start,end,label\n")
    with pytest.raises(InputError, match="there is no video"):
        Folder(tmp_path).find("", "a.mp4")


@pytest.mark.slow
def test_pose_files_go_wherever_a_video_does(tmp_path):
    labels, model = write_study(tmp_path) / "labels.csv", tmp_path / "m.svp"
    cli("train", labels, "--rate", RATE, "-o", model)

    points, intervals = session(9)
    end = len(points) / RATE
    points = np.vstack([points, points[: 10 * RATE] * np.nan]) * 2j + 100  # another camera
    new = write_deeplabcut(tmp_path / "new.csv", points[..., ::-1], parts=PARTS[::-1])
    events = parse_all(Model.load(model), read_frames(new, RATE))

    found = [(action.start, action.end) for action in actions_in(events)]
    assert np.array(found) == pytest.approx(np.array(intervals), abs=0.5)
    (gap,) = (event for event in events if isinstance(event, Gap))
    assert (gap.reason, gap.start) == ("no_signal", pytest.approx(end, abs=0.01))
    assert assert_tiles(events) == pytest.approx((0, end + 10), abs=0.01)

    rows = "".join(f"new.csv,{start},{end},sniff\n" for start, end in intervals)
    labels.write_text(f"video,start,end,label\n{rows}")
    assert json.loads(cli("evaluate", model, labels, "--json").stdout)["found"] == len(intervals)
    assert "reads vectors of" in refusal("parse", FORMAT_1 / "arrays.svp", new)
