"""Labelled clips with their observations: what training and scoring work on."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from stream_svp.errors import InputError
from stream_svp.features.observations import END, START, Observations
from stream_svp.features.observer import Features, Observer
from stream_svp.video import Source, frames_of
from svp_trainer import cache
from svp_trainer.annotations import Clip
from svp_trainer.progress import map_in_parallel

_END_SLACK = 1.0  # seconds by which a typed end may pass the video's


@dataclass(frozen=True)
class Footage:
    clip: Clip
    path: Path
    entry: Path
    seconds: float
    """Without any holes in the video."""

    def stretches(self) -> list[Observations]:
        """The parts between the video's holes; usually one."""
        return cache.load(self.entry)


def load_footage(
    clips: Sequence[Clip], paths: Sequence[Path], features: Features, rate: float | None = None
) -> list[Footage]:
    """Measure the videos that are not in the cache."""
    entries = [cache.entry_for(path, features, rate) for path in paths]

    wanted = dict(zip(entries, paths, strict=True))
    jobs = [(path, entry) for entry, path in wanted.items() if not cache.holds(entry)]
    if jobs:
        jobs.sort(key=lambda job: -job[0].stat().st_size)
        map_in_parallel("Measuring videos", partial(_measure, features, rate), jobs)
        cache.trim()
    return list(map(_checked, clips, paths, entries))


def _measure(features: Features, rate: float | None, job: tuple[Path, Path]) -> None:
    path, entry = job
    cache.store(entry, _stretches(_observe(path, features, rate)))


def _observe(path: Path, features: Features, rate: float | None) -> Iterator[Observations]:
    observer = Observer(features)
    for frame in frames_of(Source(str(path), rate), features.rate):
        try:
            yield from observer.push(frame)
        except InputError as error:
            raise InputError(f"{path}: {error}") from None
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
    return Footage(clip, path, entry, sum(end - start for start, end in spans))
