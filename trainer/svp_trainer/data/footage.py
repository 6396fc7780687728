"""Labelled clips with their observations: what training and scoring work on."""

import hashlib
import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from stream_svp.errors import InputError
from stream_svp.for_trainer.measuring import (
    BLANK,
    END,
    MOVED,
    NO_SIGNAL,
    START,
    Blind,
    Features,
    Left,
    Measured,
    Observations,
    Observer,
    View,
    Watched,
    fetch_networks,
)
from stream_svp.for_trainer.media import Source, frames_of
from svp_trainer.annotations import Clip
from svp_trainer.data import cache
from svp_trainer.data.actors import Share, assign_to_actors, during
from svp_trainer.data.dataset import Dataset
from svp_trainer.data.examples import Example
from svp_trainer.runner import QUIET, Runner

log = logging.getLogger(__name__)

END_SLACK = 1.0  # seconds by which a typed end may pass the video's
_LONGEST_STRETCH = 2**15  # ticks; it bounds the memory that measuring a long video takes
_NO_OWNER = (
    "nobody is found there, or several people are and nothing says who is meant; "
    "`parse people VIDEO --render OUT.mp4` shows who is found, and the columns actor_x and actor_y "
    "choose one"
)
_HIDDEN = {
    MOVED: "%s: the camera moves during %d of its labelled actions, and nothing is seen while it "
    "does; use a fixed camera",
    BLANK: "%s: nothing can be seen in the picture during %d of its labelled actions; that time is "
    "left out",
    NO_SIGNAL: "%s: all the values are missing for part of %d of its labelled actions; that time "
    "is left out",
}


@dataclass(frozen=True)
class Footage:
    """A clip that has been measured."""

    clip: Clip
    entry: Path
    """Its folder in the cache."""
    seconds: float
    """Without any holes in the video, or time in which it was blind."""
    view: View = field(default_factory=View)
    rate: float | None = None
    """As in its `Dataset`."""
    digest: str = ""
    """Of the file's content, so it stays the same when the file is renamed or copied."""

    def stretches(self) -> list[Observations]:
        """The parts between the video's holes, and of at most about an hour; usually one.

        For a model that follows people, there is one for each actor's stay.
        """
        return cache.load(self.entry)

    def measured(self) -> list[Measured]:
        """All that its observer gave, in an order that a parser can take."""
        blind, watched = cache.spells(self.entry)
        timed: list[tuple[float, Measured]] = [(spell.start, spell) for spell in blind]
        timed += [(spell.start, spell) for spell in watched]
        for stretch in self.stretches():
            start, end = float(stretch.times[0, START]), float(stretch.times[-1, END])
            timed.append((start, stretch))
            if stretch.actor and all(spell.end != end for spell in watched):
                timed.append((start, Left(stretch.actor)))
        return [item for _, item in sorted(timed, key=lambda pair: pair[0])]


def load_footage(dataset: Dataset, features: Features, runner: Runner = QUIET) -> list[Footage]:
    """Measure the videos that are not in the cache."""
    views = [dataset.view_of(clip) for clip in dataset.clips]
    entries = _entries(dataset.clips, views, features, dataset.rate, runner)
    return list(map(partial(_checked, dataset.rate), dataset.clips, views, entries))


def remeasured(footage: Sequence[Footage], features: Features, runner: Runner) -> list[Footage]:
    """The same arrays or pose files, with other features of the same rate."""
    clips, views = [video.clip for video in footage], [video.view for video in footage]
    entries = _entries(clips, views, features, features.rate, runner)
    return [replace(video, entry=entry) for video, entry in zip(footage, entries, strict=True)]


def _entries(
    clips: Sequence[Clip], views: list[View], features: Features, rate: float | None, runner: Runner
) -> list[Path]:
    if features.needs_networks:
        fetch_networks()  # once, and not in each worker
    pairs = list(zip(clips, views, strict=True))
    entries = [cache.entry_for(clip.path, features, rate, view) for clip, view in pairs]
    missing: dict[Path, dict[Path, View]] = defaultdict(dict)
    for entry, (clip, view) in dict(zip(entries, pairs, strict=True)).items():
        if not cache.holds(entry):
            missing[clip.path.absolute()][entry] = view
    if missing:
        jobs = sorted(missing.items(), key=lambda job: -job[0].stat().st_size)
        runner.map("Measuring videos", partial(_measure, features, rate), jobs)
        cache.trim()
    return entries


def examples_of(footage: Iterable[Footage]) -> list[Example]:
    """One for each stretch, with the intervals that reach into it."""
    examples = []
    for video in footage:
        clip, stretches = video.clip, video.stretches()
        if any(stretch.actor for stretch in stretches):
            shares = assign_to_actors(clip.intervals, stretches)
        else:
            shares = [Share(during(clip.intervals, stretch)) for stretch in stretches]
        examples += [
            Example(stretch, own, clip.video, clip.group, (*clip.ambiguous, *unsure))
            for stretch, (own, unsure) in zip(stretches, shares, strict=True)
        ]
    return examples


def warn_of_unowned(footage: Sequence[Footage]) -> None:
    """For a model of people: say which actions training cannot give to anyone."""
    unowned = []
    for video in footage:
        owned = {interval for example in examples_of([video]) for interval in example.intervals}
        unowned += [interval for interval in video.clip.intervals if interval not in owned]
    if unowned:
        log.warning(
            "left out %d labelled actions, the first at %s, because %s",
            len(unowned),
            unowned[0].where,
            _NO_OWNER,
        )


def check_seen(footage: Sequence[Footage]) -> None:
    """Refuse footage that has no ticks, or none in any of its labelled actions."""
    examples = examples_of(footage)
    labelled = [video for video in footage if video.clip.intervals]
    if any(example.intervals or not labelled for example in examples):
        return
    cause = "the camera moves or frames are missing; use a fixed camera"
    if any(cache.spells(video.entry)[1] for video in footage):
        cause = _NO_OWNER
    if any(
        spell.reason == NO_SIGNAL for video in footage for spell in cache.spells(video.entry)[0]
    ):
        cause = "all the values there are missing"
    first, *others = dict.fromkeys(video.clip.video for video in labelled or footage)
    raise InputError(
        f"{'no labelled action' if labelled else 'nothing'} can be seen in {first}"
        f"{f' or {len(others)} more' if others else ''}, because {cause}"
    )


def past_the_end(clip: Clip, end: float) -> Iterator[InputError]:
    for interval in clip.intervals:
        if interval.start >= end or interval.end > end + END_SLACK:
            yield InputError(
                f"{interval.where}: {interval.start:g} to {interval.end:g} s runs past the end of "
                f"{clip.video}, which lasts {end:.1f} s; times are seconds from its first frame"
            )


def _measure(features: Features, rate: float | None, job: tuple[Path, dict[Path, View]]) -> None:
    """A video's regions share one decode."""
    path, views = job
    with ExitStack() as stack:
        measurers = [
            _Measurer(Observer(features, view), stack.enter_context(cache.storing(entry)))
            for entry, view in views.items()
        ]
        for frame in frames_of(Source(str(path), rate), features.rate):
            try:
                for measurer in measurers:
                    measurer.take(measurer.observer.push(frame))
            except InputError as error:
                if str(path) in str(error):
                    raise
                raise InputError(f"{path}: {error}") from None
        for measurer in measurers:
            measurer.take(measurer.observer.finish())
            measurer.flush()


class _Measurer:
    """Gathers ticks into stretches: the scene's, or one for each actor."""

    def __init__(
        self, observer: Observer, store: Callable[[Observations | Blind | Watched], None]
    ) -> None:
        self.observer = observer
        self._store = store
        self._open: dict[int | None, list[Observations]] = defaultdict(list)

    def take(self, measured: list[Measured]) -> None:
        for item in measured:
            if isinstance(item, Observations):
                ticks = self._open[item.actor]
                hole = ticks and item.times[0, START] != ticks[-1].times[-1, END]
                if hole or (len(ticks) == _LONGEST_STRETCH and not item.actor):
                    self._close(item.actor)
                self._open[item.actor].append(item)
            elif isinstance(item, Left):
                self._close(item.actor)
            else:
                self._store(item)

    def flush(self) -> None:
        for actor in list(self._open):
            self._close(actor)

    def _close(self, actor: int | None) -> None:
        self._store(Observations.joined(self._open.pop(actor)))


def _checked(rate: float | None, clip: Clip, view: View, entry: Path) -> Footage:
    blind, watched = cache.spells(entry)
    spans = [(spell.start, spell.end) for spell in watched] or [
        (float(stretch.times[0, START]), float(stretch.times[-1, END]))
        for stretch in cache.load(entry)
    ]
    ends = [end for _, end in spans] + [spell.end for spell in blind]
    for error in past_the_end(clip, max(ends)):
        raise error
    hidden = sum(
        any(spell.start < interval.end and interval.start < spell.end for spell in blind)
        for interval in clip.intervals
    )
    if hidden:
        log.warning(_HIDDEN[blind[0].reason], clip.video, hidden)
    seconds = sum(end - start for start, end in spans)
    with clip.path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()[:16]
    return Footage(clip, entry, seconds, view, rate, digest)
