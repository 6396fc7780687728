"""SLEAP's project file (`.slp`), and its analysis HDF5."""

import json
from typing import Any

import h5py  # type: ignore[import-untyped]
import numpy as np

from stream_svp.errors import InputError
from stream_svp.sources.poses.datasets import stored, text, texts, whole
from stream_svp.sources.poses.tracking import (
    MAX_VALUES,
    Numbers,
    Tracking,
    check_size,
    from_instances,
)

_BY_HAND, _PREDICTED = 0, 1
_AXES = ["frame", "track", "node", "xy"]
_SLAB = 2**24  # values
_MOST_SCANNED = 64 * MAX_VALUES


def read_project(file: h5py.File) -> Tracking:
    frames, instances = _records(file, "frames"), _records(file, "instances")
    last_frame = int(frames["frame_idx"].max(initial=0))  # it may have no instance
    if not len(instances):
        raise InputError("it has no instances; run SLEAP's inference on the video first")
    by_id = np.argsort(frames["frame_id"])
    frames = frames[by_id[np.searchsorted(frames["frame_id"][by_id], instances["frame_id"])]]
    for things, used in (("videos", frames["video"]), ("skeletons", instances["skeleton"])):
        if (count := len(np.unique(used))) > 1:
            raise InputError(f"it has {count} {things}; export an analysis file for each video")
    parts = _parts(file, int(instances["skeleton"][0]))

    check_size(len(instances) * len(parts) * 3)
    values = np.full((len(instances), len(parts), 3), np.nan, np.float32)
    for kind, name in ((_BY_HAND, "points"), (_PREDICTED, "pred_points")):
        if (chosen := instances["instance_type"] == kind).any():
            starts = instances["point_id_start"][chosen].astype(np.int64)
            points = _records(file, name)[starts[:, None] + np.arange(len(parts))]
            scores = points["score"] if kind == _PREDICTED else np.full(points.shape, np.nan)
            found = np.stack([points["x"], points["y"], scores], axis=-1)
            values[chosen] = np.where(points["visible"][..., None], found, np.nan)

    names = [str(json.loads(track)[1]) for track in texts(file, "tracks_json")]
    corrected = instances["from_predicted"][instances["instance_type"] == _BY_HAND]
    kept = ~np.isin(instances["instance_id"], corrected)
    numbers = instances["track"][kept].astype(np.int64).tolist()
    tracks = [names[track] if track >= 0 else "" for track in numbers]
    video = json.loads(texts(file, "videos_json")[int(frames["video"][0])])
    length = max(int((video.get("backend", {}).get("shape") or [0])[0]), last_frame + 1)
    return from_instances(parts, frames["frame_idx"][kept], tracks, values[kept], length)


def _records(file: h5py.File, name: str) -> Numbers:
    """SLEAP's JavaScript library cannot write records, so it names the columns of a plain array."""
    array = whole(file, name)
    if array.dtype.names or "field_names" not in file[name].attrs:
        return array
    fields = json.loads(text(file[name].attrs["field_names"]))
    return np.rec.fromarrays(list(array.reshape(-1, len(fields)).T), names=fields)


def _parts(file: h5py.File, skeleton: int) -> list[str]:
    """In the order of an instance's points, which is not that of the file's list of nodes."""
    metadata = json.loads(text(file["metadata"].attrs["json"]))
    graph: dict[str, Any] = metadata["skeletons"][skeleton]
    nodes = graph.get("nx_graph", graph)["nodes"]
    return [str(metadata["nodes"][node["id"]]["name"]) for node in nodes]


def read_analysis(file: h5py.File) -> Tracking:
    """Each track has room for every frame, so thousands of short tracks are read in slabs."""
    tracks = stored(file, "tracks")
    if "dims" in tracks.attrs:
        axes = json.loads(text(tracks.attrs["dims"]))
    elif file.attrs.get("transpose", True):
        axes = ["track", "xy", "node", "frame"]
    else:
        axes = ["frame", "node", "xy", "track"]
    if tracks.size > _MOST_SCANNED:
        raise InputError("it has too many tracks and frames; use the .slp file")
    length = tracks.shape[axes.index("frame")]
    check_size(tracks.size / max(length, 1))
    names = texts(file, "track_names") or [""] * tracks.shape[axes.index("track")]
    score_axes = [axis for axis in axes if axis != "xy"]
    step = max(1, _SLAB * length // max(tracks.size, 1))
    frames, owners, instances, size = [], [], [], 0
    for start in range(0, length, step):
        points = _slab(tracks, axes, slice(start, start + step))
        frame, track = np.nonzero(~np.isnan(points).all(axis=(2, 3)))
        scores = np.full(points.shape[:3], np.nan)
        if "point_scores" in file:
            scores = _slab(stored(file, "point_scores"), score_axes, slice(start, start + step))
        instances.append(np.dstack([points[frame, track], scores[frame, track]]))
        check_size(size := size + instances[-1].size)
        frames.append(frame + start)
        owners += [names[number] for number in track.tolist()]
    if not owners:
        raise InputError("it has no instances; run SLEAP's inference on the video first")
    parts = texts(file, "node_names")
    return from_instances(parts, np.concatenate(frames), owners, np.concatenate(instances), length)


def _slab(dataset: h5py.Dataset, axes: list[str], frames: slice) -> Numbers:
    slab = dataset[tuple(frames if axis == "frame" else slice(None) for axis in axes)]
    return np.transpose(slab, [axes.index(axis) for axis in _AXES if axis in axes])
