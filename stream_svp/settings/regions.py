"""A camera's regions and masks, and how its picture is turned before they apply."""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, ValidationInfo

from stream_svp.errors import InputError
from stream_svp.features.view import MAX_MASKS, Polygon, View, check_box, check_polygon
from stream_svp.frames import WHOLE, Box
from stream_svp.model import PEOPLE, READY_MADE
from stream_svp.settings.defaults import WithDefaults
from stream_svp.settings.values import Name, Section, beside_file, read_toml
from stream_svp.sources.display import checked_aspect, checked_rotate

MAX_REGIONS = 32

Views = dict[str | None, View | None]
"""Keyed by region, or by None if there are no regions. A view of None keeps the model's view."""


def _model_place(path: Path, info: ValidationInfo) -> Path:
    place = beside_file(path, info)
    return READY_MADE if str(path) == PEOPLE and not place.is_file() else place


ModelPlace = Annotated[Path, AfterValidator(_model_place)]


def _corners(mask: Any) -> Any:
    match mask:
        case [int() | float(), _, _, _] if all(isinstance(side, int | float) for side in mask):
            left, top, right, bottom = mask
            return (left, top), (right, top), (right, bottom), (left, bottom)
    return mask


def _table(region: Any) -> Any:
    return {"box": region} if isinstance(region, list | tuple) else region


Mask = Annotated[Polygon, BeforeValidator(_corners), AfterValidator(check_polygon)]


class Region(Section):
    box: Annotated[Box, AfterValidator(check_box)]
    model: ModelPlace | None = None
    sensitivity: dict[str, float] = Field({})


class Geometry(Section):
    """The daemon and the trainer read it from the same file."""

    rotate: Annotated[int, BeforeValidator(checked_rotate)] = 0
    aspect: Annotated[float, BeforeValidator(checked_aspect)] | None = None
    regions: dict[Name, Annotated[Region, BeforeValidator(_table)]] = Field(
        {}, max_length=MAX_REGIONS
    )
    masks: tuple[Mask, ...] = Field((), max_length=MAX_MASKS)

    def views(self) -> Views:
        if self.regions:
            return {name: View(region.box, self.masks) for name, region in self.regions.items()}
        return {None: View(WHOLE, self.masks) if "masks" in self.model_fields_set else None}


class _GeometryAlone(Geometry):
    model_config = ConfigDict(extra="ignore")


class _Cameras(WithDefaults):
    model_config = ConfigDict(extra="ignore")
    cameras: dict[Name, _GeometryAlone] = Field(min_length=1)


def read_views(config: Path | None, camera: str | None) -> Views:
    return read_geometry(config, camera).views()


def read_geometry(config: Path | None, camera: str | None) -> Geometry:
    """The rest of the file is not read, so its models and secrets need not exist yet."""
    if config is None:
        if camera is not None:
            raise InputError("--camera names a camera in a configuration; give that with --config")
        return Geometry.checked({})
    cameras = _Cameras.checked(read_toml(config), config).cameras
    return cameras[chosen_camera(cameras, camera, config)]


def chosen_camera(cameras: Collection[str], camera: str | None, config: Path) -> str:
    if camera is None and len(cameras) == 1:
        (camera,) = cameras
    if camera is None or camera not in cameras:
        raise InputError(f"{config}: choose one of {', '.join(cameras)} with --camera")
    return camera
