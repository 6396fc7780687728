"""The options for reading labels, and the errors (faults) and warnings (doubts) found so far."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from stream_svp.errors import InputError
from svp_trainer.annotations.folders import Folder
from svp_trainer.annotations.records import Row

log = logging.getLogger(__name__)

MAX_BYTES = 64 * 2**20
MAX_FAULTS = 1000


@dataclass
class Reading:
    videos: Path | None = None
    columns: Mapping[str, str] = field(default_factory=dict)
    """From `--column`: the heading to read for a column. An empty one ignores the column."""
    frame_rate: float | None = None
    """For times that are given in frames."""
    tiers: tuple[str, ...] = ()
    """The ELAN tiers or the VIA attribute to read."""

    keep_going: bool = False
    """Collect all faults and doubts. If false, the first fault is raised and doubts are logged."""
    background: tuple[str, ...] = ()
    """In files of one label a frame, the names that mean no action. Empty for the usual ones."""
    rate: float | None = None
    """From `--rate`: the frames a second of the recordings, and so of one label a frame."""
    model_rate: float | None = None
    """The rate at which a model reads arrays when `rate` is not given."""
    needs_recordings: bool = False
    _folders: dict[Path, Folder] = field(default_factory=dict)

    faults: list[str] = field(default_factory=list)
    doubts: list[str] = field(default_factory=list)
    _left_out: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))

    used_options: set[str] = field(default_factory=set)
    """The options that have had an effect, as `unused_options` spells them."""
    plain_numbers_are_frames: bool = False
    """Whole numbers under a heading with no unit. Set if nothing else explains `frame_rate`."""

    def use_frame_rate(self) -> float | None:
        self.used_options.add("--label-fps")
        return self.frame_rate

    def use_videos(self) -> Path | None:
        self.used_options.add("--videos")
        return self.videos

    def use_rate(self) -> float | None:
        self.used_options.add("--rate")
        return self.rate

    def use_recordings(self, rate: float | None) -> None:
        """Say that the recordings will be read too, so labels of every frame must fit them."""
        self.use_videos()
        self.needs_recordings, self.rate = True, rate

    def folder(self, path: Path) -> Folder:
        """The same one each time, so that it is searched only once."""
        return self._folders.setdefault(path, Folder(path))

    def check_rate_was_used(self) -> None:
        """For commands that read no recording."""
        if self.rate is not None and "--rate" not in self.used_options:
            raise InputError(
                "--rate has no effect, because nothing here needs it; leave it out, "
                "or give --label-fps if a table's times are frame numbers"
            )

    def unused_options(self) -> dict[str, str]:
        """The options that were given and had no effect, each with the reason."""
        given = {}
        if self.videos:
            given["--videos"] = "these labels are read without their videos"
        if self.frame_rate:
            given["--label-fps"] = "no time is read from a frame number"
        for column, heading in self.columns.items():
            given[f"--column {column}={heading}"] = (
                "only a spreadsheet's columns can be chosen, not those of a tool's export"
                if heading
                else "no spreadsheet has such a column to ignore"
            )
        for tier in self.tiers:
            given[f"--tier {tier}"] = "there is no ELAN tier or VIA attribute of that name"
        for name in self.background:
            given[f"--background {name}"] = "no file of one label a frame has that label"
        return {option: why for option, why in given.items() if option not in self.used_options}

    def use_column(self, column: str) -> None:
        self.used_options.add(f"--column {column}={self.columns[column]}")

    def use_tiers(self, present: Iterable[str]) -> None:
        self.used_options.update(f"--tier {tier}" for tier in present)

    def fault(self, error: InputError) -> None:
        if not self.keep_going:
            raise error
        self.faults.append(str(error))
        if len(self.faults) > MAX_FAULTS:
            self.keep_going = False
            raise InputError(f"there are over {MAX_FAULTS} faults; mend these first")

    def doubt(self, text: str) -> None:
        self.doubts.append(text)
        if not self.keep_going:
            log.warning("%s", text)

    def leave_out(self, where: str, kind: str) -> None:
        self._left_out[kind].append(where)

    def count_left_out(self) -> None:
        for kind, places in self._left_out.items():
            self.doubt(f"left out {len(places)} {kind}; the first is {places[0]}")
        self._left_out.clear()

    def convert_all(
        self, convert: Callable[..., Iterable[Row]], items: Iterable[tuple[Any, ...]]
    ) -> Iterator[Row]:
        """Call `convert` with each tuple of arguments. After a fault, go on to the next."""
        for item in items:
            try:
                yield from convert(*item)
            except InputError as error:
                self.fault(error)


POINT_EVENTS = "rows that are moments, not intervals"
