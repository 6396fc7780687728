"""Labelled clips with their observations: what training and scoring work on."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from itertools import chain
from pathlib import Path

from stream_svp.errors import InputError
from stream_svp.features.observations import END, START, Observations
from stream_svp.features.observer import Features, Observer
from stream_svp.features.view import View
from stream_svp.video import Source, frames_of
from svp_trainer import cache
from svp_trainer.annotations import Clip
from svp_trainer.dataset import Dataset, Video
from svp_trainer.progress import map_in_parallel

_END_SLACK = 1.0  # seconds by which a typed end may pass the video's


@dataclass(frozen=True)
class Footage:
    clip: Clip
    path: Path
    entry: Path
    seconds: float
    """Without any holes in the video."""
    view: View = field(default_factory=View)

    def stretches(self) -> list[Observations]:
        """The parts between the video's holes; usually one."""
        return cache.load(self.entry)


def load_footage(dataset: Dataset, features: Features) -> list[Footage]:
    """Measure the videos that are not in the cache."""
    videos = dataset.seen_as(View()).videos
    entries = [cache.entry_for(own.path, features, dataset.rate, own.view) for own in videos]

    missing: dict[Path, dict[Path, View | None]] = defaultdict(dict)
    for entry, video in dict(zip(entries, videos, strict=True)).items():
        if not cache.holds(entry):
            missing[video.path.absolute()][entry] = video.view
    if missing:
        jobs = sorted(missing.items(), key=lambda job: -job[0].stat().st_size)
        map_in_parallel("Measuring videos", partial(_measure, features, dataset.rate), jobs)
        cache.trim()
    return list(map(_checked, videos, entries))


def past_the_end(clip: Clip, end: float) -> Iterator[InputError]:
    for interval in clip.intervals:
        if interval.start >= end or interval.end > end + _END_SLACK:
            yield InputError(
                f"{interval.where}: {interval.start:g} to {interval.end:g} s runs past the end of "
                f"{clip.video}, which lasts {end:.1f} s; times are seconds from its first frame"
            )


def _measure(
    features: Features, rate: float | None, job: tuple[Path, dict[Path, View | None]]
) -> None:
    """A video's regions share one decode."""
    path, views = job
    observers = {entry: Observer(features, view) for entry, view in views.items()}
    blocks: dict[Path, list[Observations]] = defaultdict(list)
    for frame in frames_of(Source(str(path), rate), features.rate):
        for entry, observer in observers.items():
            try:
                blocks[entry] += observer.push(frame)
            except InputError as error:
                raise InputError(f"{path}: {error}") from None
    for entry, observer in observers.items():
        cache.store(entry, _stretches(chain(blocks.pop(entry), observer.finish())))


def _stretches(blocks: Iterator[Observations]) -> Iterator[Observations]:
    run = [next(blocks)]
    for block in blocks:
        if block.times[0, START] != run[-1].times[-1, END]:
            yield Observations.joined(run)
            run = []
        run.append(block)
    yield Observations.joined(run)


def _checked(video: Video, entry: Path) -> Footage:
    spans = [(float(s.times[0, START]), float(s.times[-1, END])) for s in cache.load(entry)]
    for error in past_the_end(video.clip, spans[-1][1]):
        raise error
    seconds = sum(end - start for start, end in spans)
    return Footage(video.clip, video.path, entry, seconds, video.view or View())
