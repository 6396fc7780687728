"""Pose files, written by the libraries that DeepLabCut and SLEAP write them with."""

import json
import os
import pickle
import subprocess
import sys

import h5py
import numpy as np
import pandas as pd
import pytest
import sleap_io as sio

from stream_svp import InputError, read_frames
from stream_svp.sources.poses import PoseFile

pytestmark = pytest.mark.filterwarnings("ignore:serializing objects with pickle")

PARTS = ["tail.tip", "nose", "öhr"]
ANIMALS = ["individual1", "individual2"]


@pytest.fixture
def values():
    """By frame, animal and part: x, y and likelihood."""
    values = np.random.default_rng(0).uniform(0.5, 1, (12, 2, 3, 3)) * [1500, 1500, 1]
    values[3, 0, 1] = values[5, 1] = values[7] = values[-1] = np.nan
    values[4, 1, 2, 2] = 0.05
    return values.astype(np.float32).astype(float)


def believed(values):
    return np.where(values[..., 2:] < 0.3, np.nan, values[..., :2]).astype(np.float32)


def table_of(values, animals=ANIMALS, parts=PARTS, coords=("x", "y", "likelihood")):
    levels = {"scorer": ["DLC_net"], "individuals": animals, "bodyparts": parts, "coords": coords}
    levels = {name: level for name, level in levels.items() if level is not None}
    columns = pd.MultiIndex.from_product(levels.values(), names=levels)
    return pd.DataFrame(values.reshape(len(values), -1), columns=columns)


def saved(table, folder, kind):
    path = folder / ("a.csv" if kind == "csv" else "a.h5")
    if kind == "csv":
        table.to_csv(path)
    else:
        table.to_hdf(path, key="tracks", format=kind, mode="w")
    return path


def read(path, parts=PARTS):
    file = PoseFile(path, 30)
    assert sorted(file.layout.parts) == sorted(parts)
    return file.layout.animals, file.points[:, :, [file.layout.parts.index(part) for part in parts]]


def refusal(path):
    with pytest.raises(InputError) as refused:
        PoseFile(path, 30)
    assert path.name in str(refused.value)
    return str(refused.value)


@pytest.mark.parametrize("kind", ["csv", "table", "fixed"])
class TestDeepLabCut:
    def test_one_animal(self, values, tmp_path, kind):
        _, points = read(saved(table_of(values[:, 1], animals=None), tmp_path, kind))
        np.testing.assert_array_equal(points, believed(values[:, 1:]))

    def test_several_with_unique_parts_in_any_order_and_of_mixed_types(
        self, values, tmp_path, kind
    ):
        corner = table_of(np.ones((12, 3), np.float32), ["single"], ["corner"])
        table = table_of(values).join(corner).sample(frac=1, axis=1, random_state=0)
        table = table.astype({table.columns[4]: np.float32})
        animals, points = read(saved(table, tmp_path, kind))
        assert sorted(animals) == ANIMALS
        np.testing.assert_array_equal(points[:, np.argsort(animals)], believed(values))

    def test_rows_that_were_dropped_keep_their_time(self, values, tmp_path, kind):
        _, points = read(saved(table_of(values).drop([0, 1, 7]), tmp_path, kind))
        values[:2] = np.nan
        np.testing.assert_array_equal(points, believed(values))

    def test_points_with_no_likelihood_are_believed(self, values, tmp_path, kind):
        _, points = read(saved(table_of(values[..., :2], coords=["x", "y"]), tmp_path, kind))
        np.testing.assert_array_equal(points, values[..., :2])

    def test_other_tables_are_explained(self, values, tmp_path, kind):
        table = table_of(values)
        assert "3D" in refusal(saved(table_of(values, coords=list("xyz")), tmp_path, kind))
        assert "both an x and a y" in refusal(saved(table.iloc[:, 1:], tmp_path, kind))
        assert "frame 2 has more" in refusal(saved(table.iloc[[1, 2, 2]], tmp_path, kind))
        assert "split it" in refusal(saved(table.rename(index={3: 10**8}), tmp_path, kind))
        table.index = [f"labeled-data/a/img{number}.png" for number in range(12)]
        assert "by hand" in refusal(saved(table, tmp_path, kind))
        table.index = pd.MultiIndex.from_tuples([name.split("/") for name in table.index])
        if kind != "table":  # pandas cannot write that
            assert "by hand" in refusal(saved(table, tmp_path, kind))


def test_names_that_came_from_numpy(values, tmp_path):
    table = table_of(values)
    parts = pd.Index(list(map(np.str_, table.columns.levels[2])), dtype=object)
    table.columns = table.columns.set_levels(parts, level=2)
    np.testing.assert_array_equal(read(saved(table, tmp_path, "table"))[1], believed(values))


def test_a_pickle_in_the_file_is_never_run(values, tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    path = saved(table_of(values), tmp_path, "table")
    with h5py.File(path, "a") as file:
        file["tracks"].attrs["values_cols"] = np.bytes_(pickle.dumps(MakesFolder(), 0))
    assert "never loaded" in refusal(path)
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    "resave",
    [
        lambda table: "\ufeff" + table.to_csv(lineterminator="\r\n"),
        lambda table: table.to_csv(sep=";", decimal=","),
        lambda table: table.to_csv(decimal=",", quoting=1),
        lambda table: table.to_csv(sep="\t", na_rep="NA", float_format="%.9E"),
        lambda table: "\n".join(
            "{2},checked,{0}".format(*line.partition(",")) for line in table.to_csv().splitlines()
        ),
        lambda table: "Pair 1,,\n\n" + table.to_csv().replace("\n", ",,\n") + ",,,\n",
        lambda table: "\n".join(line.rstrip(",") for line in table.to_csv().splitlines()),
    ],
)
def test_a_csv_that_a_spreadsheet_saved_again(values, tmp_path, resave):
    (tmp_path / "A.CSV").write_bytes(resave(table_of(values)).encode())
    np.testing.assert_array_equal(read(tmp_path / "A.CSV")[1], believed(values))


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ('1,"1,234",2.5', "'1,234' on line 5"),
        ("1,2,x", "line 5: 'x' is not a number"),
        ("1.5,2,3", "line 5: '1.5' is not a frame's number"),
    ],
)
def test_a_doubtful_cell_is_named(tmp_path, row, message):
    (tmp_path / "a.csv").write_text(f"scorer,a,a\nbodyparts,nose,nose\ncoords,x,y\n0,1,2\n{row}\n")
    assert message in refusal(tmp_path / "a.csv")


def labels_of(values, track_name):
    """`track_name` takes the frame and the animal."""
    skeleton, tracks, frames = sio.Skeleton(list(PARTS)), {None: None}, []
    video = sio.Video(
        "cage.mp4", backend_metadata={"shape": (len(values), 8, 8, 1)}, open_backend=False
    )
    for number, animals in enumerate(values):
        instances = [
            sio.PredictedInstance.from_numpy(
                points[:, :2],
                skeleton,
                point_scores=points[:, 2],
                score=1,
                track=tracks.setdefault(name := track_name(number, animal), sio.Track(name or "")),
            )
            for animal, points in enumerate(animals)
            if not np.isnan(points).all()
        ]
        frames += [sio.LabeledFrame(video, number, instances)] if instances else []
    return sio.Labels(frames)


SLEAP_WRITERS = {
    "a.slp": sio.save_slp,
    "a.analysis.h5": sio.save_analysis_h5,
    "standard.h5": lambda labels, path: sio.save_analysis_h5(labels, path, preset="standard"),
    "a.analysis.csv": sio.save_csv,
}


def sleap_file(labels, folder, name):
    SLEAP_WRITERS[name](labels, str(folder / name))
    return folder / name


def in_any_order(points):
    return np.take_along_axis(points, np.argsort(points[:, :, :1, :1], axis=1), axis=1)


@pytest.mark.parametrize("name", SLEAP_WRITERS)
class TestSleap:
    def test_named_tracks_keep_their_places(self, values, tmp_path, name):
        labels = labels_of(values, lambda _, animal: ["female", "male"][animal])
        animals, points = read(sleap_file(labels, tmp_path, name))
        assert animals == ("female", "male")
        np.testing.assert_array_equal(points[:11], believed(values)[:11])

    def test_tracks_that_come_and_go_are_still_two_animals(self, values, tmp_path, name):
        labels = labels_of(values, lambda frame, animal: f"track_{frame // 3 * 2 + animal}")
        animals, points = read(sleap_file(labels, tmp_path, name))
        assert len(animals) == 2
        np.testing.assert_array_equal(
            in_any_order(points)[:11], in_any_order(believed(values))[:11]
        )

    def test_one_animal_needs_no_track(self, values, tmp_path, name):
        _, points = read(sleap_file(labels_of(values[:, :1], lambda *_: None), tmp_path, name))
        np.testing.assert_array_equal(points[:11], believed(values)[:11, :1])

    def test_a_correction_by_hand_replaces_its_prediction(self, values, tmp_path, name):
        labels = labels_of(values, lambda _, animal: ["female", "male"][animal])
        wrong = labels[0].instances[1]
        values[0, 1, :, :2] = 7
        labels[0].instances.append(
            sio.Instance.from_numpy(values[0, 1, :, :2], wrong.skeleton, wrong.track)
        )
        _, points = read(sleap_file(labels, tmp_path, name))
        np.testing.assert_array_equal(points[:11], believed(values)[:11])


def test_a_project_lasts_as_long_as_its_video_and_needs_no_tracks(values, tmp_path):
    _, points = read(sleap_file(labels_of(values, lambda *_: None), tmp_path, "a.slp"))
    np.testing.assert_array_equal(in_any_order(points), in_any_order(believed(values)))


def test_a_leftover_track_does_not_hide_the_names(values, tmp_path):
    labels = labels_of(values, lambda *place: "track_9" if place == (0, 0) else "ab"[place[1]])
    assert read(sleap_file(labels, tmp_path, "a.slp"))[0] == ("a", "b")


def test_an_analysis_file_of_older_sleap_does_not_name_its_axes(values, tmp_path):
    path = sleap_file(labels_of(values, lambda _, animal: "ab"[animal]), tmp_path, "a.analysis.h5")
    with h5py.File(path, "a") as file:
        file.attrs.clear()
        file["tracks"].attrs.clear()
    np.testing.assert_array_equal(read(path)[1][:11], believed(values)[:11])


def test_a_project_whose_records_are_plain_columns(values, tmp_path):
    path = sleap_file(labels_of(values, lambda _, animal: "ab"[animal]), tmp_path, "a.slp")
    with h5py.File(path, "a") as file:
        for name in ("frames", "instances", "pred_points"):
            records = file.pop(name)[()]
            file[name] = np.array(records.tolist(), float)
            file[name].attrs["field_names"] = json.dumps(records.dtype.names)
    np.testing.assert_array_equal(read(path)[1], believed(values))


def test_a_project_of_several_videos_is_refused(values, tmp_path):
    labels = labels_of(values, lambda *_: None)
    labels.append(sio.LabeledFrame(sio.Video("other.mp4"), 0, [labels[0].instances.pop()]))
    assert "2 videos" in refusal(sleap_file(labels, tmp_path, "a.slp"))


def test_other_files_are_explained(values, tmp_path):
    path = saved(table_of(values), tmp_path, "table")
    with pytest.raises(InputError, match="--rate"):
        next(read_frames(path))
    path.write_bytes(path.read_bytes()[:3000])
    assert "cut short" in refusal(path)
    with h5py.File(path, "w") as file:
        file["features"] = values
    assert ".npy" in refusal(path)
    (tmp_path / "labels.csv").write_text("video,start,end,label\n")
    assert "not a pose file" in refusal(tmp_path / "labels.csv")


def test_reading_video_does_not_import_h5py():
    code = "import sys, stream_svp.sources; assert 'h5py' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
