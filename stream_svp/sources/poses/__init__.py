"""A DeepLabCut or SLEAP file of body points, in place of a video.

The makers' libraries are not used. pandas and PyTables unpickle parts of an HDF5 file, which can
run code, and sleap-io brings pandas, Skia and a second FFmpeg. The tests write files with them.
"""

import os
from collections import Counter
from collections.abc import Iterator

from stream_svp.errors import InputError
from stream_svp.features.resampling import check_rate
from stream_svp.frames import PoseFrame, PoseLayout
from stream_svp.sources.poses.tracking import Tracking


class PoseFile:
    def __init__(self, path: str | os.PathLike[str], rate: float | None) -> None:
        self.name = os.fspath(path)
        self.tally = Counter[str]()
        try:
            tracking = _read(self.name)
            self.points = tracking.points
            self.layout = PoseLayout(tracking.animals, tracking.parts, tracking.usual(), self.name)
        except (InputError, OSError) as error:
            raise InputError(f"cannot read {self.name}: {error}") from None
        if rate is None:
            raise InputError(f"{self.name} has no times; give its frames a second with --rate")
        check_rate(rate)
        self.rate = rate

    def close(self) -> None:
        """The file was read whole."""

    def __iter__(self) -> Iterator[PoseFrame]:
        for number, points in enumerate(self.points):
            yield PoseFrame(number / self.rate, points, self.layout)


def _read(path: str) -> Tracking:
    if path.lower().endswith(".csv"):
        from stream_svp.sources.poses.text import read_csv

        return read_csv(path)
    from stream_svp.sources.poses.hdf5 import read_hdf5  # h5py is slow to import

    return read_hdf5(path)
