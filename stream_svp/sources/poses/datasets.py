"""Read arrays and names from an HDF5 file, within limits."""

import h5py  # type: ignore[import-untyped]

from stream_svp.errors import InputError
from stream_svp.sources.poses.tracking import Numbers, check_size


def stored(group: h5py.Group, name: str) -> h5py.Dataset:
    dataset = group[name]
    if dataset.external or dataset.is_virtual:
        raise InputError(f"its {name} are kept in another file")
    return dataset


def whole(group: h5py.Group, name: str) -> Numbers:
    dataset = stored(group, name)
    check_size(dataset.nbytes / 8)
    array: Numbers = dataset[()]
    return array


def texts(group: h5py.Group, name: str) -> list[str]:
    return [text(item) for item in whole(group, name).tolist()]


def text(item: object) -> str:
    return item.decode(errors="replace") if isinstance(item, bytes) else str(item)
