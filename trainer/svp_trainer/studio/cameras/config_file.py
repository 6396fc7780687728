"""The project's `svp.toml`, read as the daemon reads it."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from stream_svp import urls
from stream_svp.errors import InputError
from stream_svp.files import read_text
from stream_svp.for_trainer.configuring import (
    MAX_BYTES,
    CameraSettings,
    plain_key,
    read_toml,
    with_defaults,
)
from stream_svp.for_trainer.media import clip_stem
from svp_trainer.studio.project import Conflict, Project


def spelled(table: Mapping[str, Any], key: str) -> str:
    """As this table has it. The daemon takes keys in any case, and with hyphens."""
    return next((k for k in table if plain_key(k) == key), key)


def get(table: Any, key: str, default: Any = None) -> Any:
    return table.get(spelled(table, key), default) if isinstance(table, Mapping) else default


class ConfigFile:
    def __init__(self, project: Project) -> None:
        self._project = project

    def values(self) -> dict[str, Any]:
        """With secrets in them, so they must never go to the page whole."""
        return with_defaults(read_toml(self._project.config)) if self._has_text() else {}

    def cameras(self) -> dict[str, Any]:
        cameras = get(self.values(), "cameras", {})
        if not isinstance(cameras, dict):
            raise InputError("svp.toml: cameras must be a table, such as [cameras.door]")
        return cameras

    def camera(self, name: str) -> CameraSettings:
        return CameraSettings.checked(camera_in(self.values(), name), self._project.config)

    def clip_folders(self) -> dict[str, str]:
        folders = {name: get(get(c, "clips"), "folder") for name, c in self.cameras().items()}
        return {name: os.path.expanduser(f) for name, f in folders.items() if isinstance(f, str)}

    def cameras_of(self, clip: str) -> list[Any]:
        """The one that the clip is named after, or else all."""
        cameras = self.cameras()
        prefix = Path(clip).name.partition("-")[0]
        stems = {name: clip_stem(name, 0).partition("-")[0] for name in cameras}
        named = [name for name, stem in stems.items() if stem == prefix]
        # An alarm's clip has the alarm's name after the camera's.
        named = named or [name for name, stem in stems.items() if prefix.startswith(f"{stem}_")]
        return [cameras[name] for name in named or cameras]

    def text(self) -> str:
        return (
            read_text(self._project.config, MAX_BYTES, "configuration") if self._has_text() else ""
        )

    def _has_text(self) -> bool:
        path = self._project.config
        return path.exists() and (path.stat().st_size > 100 or bool(path.read_bytes().strip()))


def camera_in(values: Mapping[str, Any], name: str) -> Any:
    cameras = get(values, "cameras", {})
    if not isinstance(cameras, Mapping) or not isinstance(cameras.get(name), Mapping):
        raise Conflict(f"svp.toml has no camera {name}")
    return cameras[name]


def public_address(value: object) -> str | None:
    """Only the host of a URL, since cameras take passwords in paths too."""
    if isinstance(value, str):
        return urls.public_name(value) if urls.is_url(value.strip()) else "a file or a webcam"
    return None if value is None else "a secret address"
