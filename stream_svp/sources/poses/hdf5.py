"""Tell the three kinds of HDF5 pose file apart, by what is in them."""

import h5py  # type: ignore[import-untyped]

from stream_svp.errors import InputError
from stream_svp.sources.poses.pandas_store import read_deeplabcut
from stream_svp.sources.poses.sleap import read_analysis, read_project
from stream_svp.sources.poses.tracking import Tracking


def read_hdf5(path: str) -> Tracking:
    with open(path, "rb") as raw:
        try:
            file = h5py.File(raw, "r")
        except (OSError, ValueError, OverflowError):
            raise InputError("it is not an HDF5 file, or it was cut short") from None
        try:
            with file:
                return _read(file)
        except InputError:
            raise
        except Exception as error:  # h5py, json and pickle pass on whatever damage causes
            raise InputError(f"it is damaged, or not as its tracker wrote it: {error}") from None


def _read(file: h5py.File) -> Tracking:
    if "instances" in file and "frames" in file:
        return read_project(file)
    if "tracks" in file and "node_names" in file:
        return read_analysis(file)
    tables = [name for name in file if "pandas_type" in file[name].attrs]
    if not tables:
        raise InputError("it is not DeepLabCut's or SLEAP's; save other numbers as .npy arrays")
    if len(tables) > 1 and "df_with_missing" not in tables:
        raise InputError(f"it holds several tables ({', '.join(tables)}); save one to a file")
    return read_deeplabcut(file["df_with_missing" if len(tables) > 1 else tables[0]])
