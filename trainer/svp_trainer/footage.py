"""Labelled clips with their observations: what training and scoring work on."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath

from stream_svp.errors import InputError
from stream_svp.features.observations import END, START, Observations
from stream_svp.features.observer import Features, Observer
from stream_svp.video import read_frames
from svp_trainer import cache
from svp_trainer.annotations import Annotations, Clip
from svp_trainer.progress import map_in_parallel

_END_SLACK = 1.0  # seconds by which a typed end may pass the video's


@dataclass(frozen=True)
class Footage:
    clip: Clip
    path: Path
    entry: Path
    end: float
    seconds: float
    """Less than `end` if the video has holes."""

    def stretches(self) -> list[Observations]:
        """The parts between the video's holes; usually one."""
        return cache.load(self.entry)


def load_footage(
    annotations: Annotations,
    features: Features,
    videos: Path | None = None,
    rate: float | None = None,
) -> list[Footage]:
    """Find each video, and measure those that are not in the cache."""
    if not annotations.clips:
        raise InputError(f"{annotations.path} lists no video; add a row for each action")
    folder = videos or annotations.path.parent
    paths = [_locate(clip, folder) for clip in annotations.clips]
    _refuse_twins(annotations.clips, paths)
    entries = [cache.entry_for(path, (features, rate)) for path in paths]

    wanted = dict(zip(entries, paths, strict=True))
    jobs = [(path, entry) for entry, path in wanted.items() if not cache.holds(entry)]
    if jobs:
        jobs.sort(key=lambda job: -job[0].stat().st_size)
        map_in_parallel("Measuring videos", partial(_measure, features, rate), jobs)
        cache.trim()
    return list(map(_checked, annotations.clips, paths, entries))


def _locate(clip: Clip, folder: Path) -> Path:
    for path in (folder / clip.video, folder / PurePosixPath(clip.video).name):
        if path.is_file():
            return path
    raise InputError(
        f"{clip.where}: there is no video {folder / clip.video}; "
        f"correct the name, or give its folder with --videos"
    )


def _refuse_twins(clips: tuple[Clip, ...], paths: list[Path]) -> None:
    """Each spelling of a video would teach that the other's actions are background."""
    seen: dict[Path, Clip] = {}
    for clip, path in zip(clips, paths, strict=True):
        first = seen.setdefault(path.resolve(), clip)
        if first is not clip:
            raise InputError(
                f"{clip.where}: {clip.video} and {first.video} are both the file {path}; "
                f"write each video's path one way"
            )


def _measure(features: Features, rate: float | None, job: tuple[Path, Path]) -> None:
    path, entry = job
    cache.store(entry, _stretches(_observe(path, features, rate)))


def _observe(path: Path, features: Features, rate: float | None) -> Iterator[Observations]:
    observer = Observer(features)
    for frame in read_frames(path, rate):
        yield from observer.push(frame)
    yield from observer.finish()


def _stretches(blocks: Iterator[Observations]) -> Iterator[Observations]:
    run = [next(blocks)]
    for block in blocks:
        if block.times[0, START] != run[-1].times[-1, END]:
            yield Observations.joined(run)
            run = []
        run.append(block)
    yield Observations.joined(run)


def _checked(clip: Clip, path: Path, entry: Path) -> Footage:
    spans = [(float(s.times[0, START]), float(s.times[-1, END])) for s in cache.load(entry)]
    end = spans[-1][1]
    for interval in clip.intervals:
        if interval.start >= end or interval.end > end + _END_SLACK:
            raise InputError(
                f"{interval.where}: {interval.start:g} to {interval.end:g} s runs past the end of "
                f"{clip.video}, which lasts {end:.1f} s; times are seconds from its first frame"
            )
    return Footage(clip, path, entry, end, sum(end - start for start, end in spans))
