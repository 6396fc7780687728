"""The features for a dataset of arrays or pose files. They depend on the files, not the labels."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from stream_svp.errors import InputError
from stream_svp.for_trainer.measuring import (
    MAX_NAMED,
    Features,
    PoseFeatures,
    Skeleton,
    VectorFeatures,
    are_identities,
    parts_difference,
)
from stream_svp.for_trainer.media import ArrayFile, PoseFile, Source
from stream_svp.frames import TRANSPOSED, PoseLayout
from svp_trainer.annotations import Clip
from svp_trainer.data.dataset import Dataset
from svp_trainer.data.footage import END_SLACK
from svp_trainer.data.skeleton import fit_skeleton

_SAMPLE = 2**21  # values, over all the files
_SIGHTINGS = 20_000


def array_features(dataset: Dataset, shortest_tick: float) -> VectorFeatures | PoseFeatures | None:
    """None if the clips are videos. Rows are pooled into ticks of at least this many seconds."""
    if not dataset.has_arrays():
        return None
    paths = sorted({clip.path for clip in dataset.clips})
    if Source(str(paths[0])).is_pose_file:
        return _pose_features(paths, dataset.rate, shortest_tick)
    for error in transposed_arrays(dataset).values():
        raise error
    return _vector_features(paths, dataset.rate, shortest_tick)


def refitted(features: Features, clips: Sequence[Clip]) -> Features:
    """The same features, with all that is learned from values taken from these clips alone.

    The number of animals and their names stay, like an array's width: every file must fit those.
    """
    paths = sorted({clip.path for clip in clips})
    if isinstance(features, VectorFeatures):
        return _vector_features(paths, features.rate, features.tick_seconds)
    if isinstance(features, PoseFeatures):
        return replace(features, skeleton=_layouts_and_skeleton(paths, features.rate)[1])
    return features


def shapes_observations(features: Features) -> bool:
    """Whether refitting them would change what is measured in the files that they came from."""
    has_missing_values = isinstance(features, VectorFeatures) and bool(features.incomplete)
    return has_missing_values or isinstance(features, PoseFeatures)


def transposed_arrays(dataset: Dataset) -> dict[Path, InputError]:
    """Those whose labels need more time than their rows give, but not than their columns would."""
    shapes, suspects = {}, []
    for clip in dataset.clips:
        source = Source(str(clip.path))
        if source.is_array and not source.is_pose_file:
            array = ArrayFile(clip.path, dataset.rate)
            shapes[clip.path] = shape = array.rows.shape
            end = max((interval.end for interval in clip.intervals), default=0.0) - END_SLACK
            if shape[0] < end * array.rate <= shape[-1]:
                suspects.append(clip)
    # Arrays that differ in their rows and agree in their columns are the right way up.
    if len({shape[1:] for shape in shapes.values()}) == 1 < len(set(shapes.values())):
        return {}
    return {
        clip.path: InputError(
            f"{clip.where}: {clip.video} has the shape {shapes[clip.path]}, which is too few rows "
            f"for its labels. {TRANSPOSED}"
        )
        for clip in suspects
    }


def _per_tick(rate: float, shortest_tick: float) -> int:
    return max(1, math.ceil(shortest_tick * rate - 1e-9))


def _vector_features(paths: list[Path], rate: float | None, shortest_tick: float) -> VectorFeatures:
    first = ArrayFile(paths[0], rate)
    width = first.width
    samples, incomplete = [], np.zeros(width, bool)
    for path in paths:
        array = ArrayFile(path, rate)
        if array.width != width:
            could_agree = {width, first.transposed_width} & {array.width, array.transposed_width}
            is_transposed = could_agree and max(width, array.width) > max(could_agree)
            hint = f". {TRANSPOSED}" if is_transposed else ""
            raise InputError(
                f"{path} has {array.width} values in a row, but {paths[0]} has {width}{hint}"
            )
        incomplete |= np.isnan(array.rows.min(axis=0)).ravel()
        step = math.ceil(array.rows.size * len(paths) / _SAMPLE)
        samples.append(np.array(array.rows[::step], np.float32).reshape(-1, width))
    sample = np.concatenate(samples)
    sample[:, np.isnan(sample).all(axis=0)] = 0
    usual = np.nan_to_num(np.nanmedian(sample, axis=0), posinf=0, neginf=0)
    return VectorFeatures(
        first.rate,
        width,
        _per_tick(first.rate, shortest_tick),
        usual=tuple(usual.tolist()),
        incomplete=tuple(np.flatnonzero(incomplete).tolist()),
    )


def _pose_features(paths: list[Path], rate: float | None, shortest_tick: float) -> PoseFeatures:
    layouts, skeleton = _layouts_and_skeleton(paths, rate)
    assert rate  # or no file would have opened
    features = PoseFeatures(rate, _per_tick(rate, shortest_tick), skeleton, *_animals(layouts))
    for layout in layouts:
        features.places_in(layout)
    return features


def _layouts_and_skeleton(
    paths: list[Path], rate: float | None
) -> tuple[list[PoseLayout], Skeleton]:
    layouts: list[PoseLayout] = []
    sightings = []
    for path in paths:
        file = PoseFile(path, rate)
        layouts.append(file.layout)
        _check_alike(file.layout, layouts[0])
        step = math.ceil(
            len(file.points) * max(file.layout.usual or 0, 1) * len(paths) / _SIGHTINGS
        )
        frames = file.points[~np.isnan(file.points).all(axis=(1, 2, 3))][::step]
        points = frames[:, :, np.argsort(file.layout.parts)].astype(np.float64)
        bodies = (points[..., 0] + 1j * points[..., 1]).reshape(-1, len(file.layout.parts))
        sightings.append(bodies[(bodies == bodies).any(axis=1)])
    if not any(map(len, sightings)):
        raise InputError(f"every point in {paths[0]} is missing, or has too low a likelihood")
    return layouts, fit_skeleton(sorted(layouts[0].parts), np.concatenate(sightings))


def _check_alike(layout: PoseLayout, first: PoseLayout) -> None:
    if set(layout.parts) != set(first.parts):
        raise InputError(
            f"{layout.source} has other body parts than {first.source}: "
            f"{parts_difference(layout.parts, first.parts)}; track every video with the same parts"
        )


def _animals(layouts: Sequence[PoseLayout]) -> tuple[int, tuple[str, ...]]:
    """Their number, and their names if those say who is who and are the same in every file."""
    names = tuple(sorted(layouts[0].animals))
    same = all(tuple(sorted(layout.animals)) == names for layout in layouts)
    if same and 1 < len(names) <= MAX_NAMED and are_identities(names):
        return len(names), names
    fullest = max(layouts, key=lambda layout: layout.usual or 0)
    count = fullest.usual or 0
    for layout in layouts:
        if layout.usual and len(layout.animals) < count:
            raise InputError(
                f"{fullest.source} has {count} animals, but {layout.source} has {layout.usual}; "
                f"train a model for each number of animals"
            )
    return count, ()
