"""Annotation files in, labelled intervals out. Each format has a module that finds its `Row`s."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from stream_svp.errors import InputError
from svp_trainer.annotations.agreement import without_repeats
from svp_trainer.annotations.formats import labels_files, rows_of
from svp_trainer.annotations.gathering import gather, spelled_alike, without_guesses
from svp_trainer.annotations.reading import Reading
from svp_trainer.annotations.records import Annotations, Clip, Interval

__all__ = ["Annotations", "Clip", "Interval", "Reading", "read_annotations"]


def read_annotations(paths: Path | Iterable[Path], reading: Reading | None = None) -> Annotations:
    """Read files of any supported kind, and folders of them."""
    reading = reading or Reading()
    paths = [paths] if isinstance(paths, Path) else list(paths)
    name = ", ".join(map(str, paths))
    found = {file.resolve(): file for path in paths for file in labels_files(path, reading)}
    files = list(found.values())
    if reading.frame_rate:
        reading.plain_numbers_are_frames = not _any_needs_frame_rate(files, reading)
    clips = list(_clips(files, reading))
    if reading.needs_recordings:  # so they are taken for the truth
        files, clips = without_guesses(files, clips, reading)
    clips = list(spelled_alike(clips, reading))
    clips = without_repeats(files, clips, reading)
    reading.count_left_out()
    if not reading.faults:  # a file that could not be read may be the one that needs the option
        for option, reason in reading.unused_options().items():
            reading.fault(InputError(f"{option} has no effect on {name}: {reason}; leave it out"))
    return Annotations(name, tuple(clips))


def _clips(files: list[Path], reading: Reading) -> Iterator[Clip]:
    for file in files:
        yield from gather(file, list(reading.convert_all(rows_of, [(file, reading)])), reading)


def _any_needs_frame_rate(files: list[Path], reading: Reading) -> bool:
    """Found by a trial reading, whose faults and doubts are thrown away."""
    trial = Reading(reading.videos, reading.columns, reading.frame_rate, reading.tiers)
    trial.keep_going = True
    for file in files:
        with suppress(InputError):
            list(rows_of(file, trial))
    return "--label-fps" in trial.used_options
