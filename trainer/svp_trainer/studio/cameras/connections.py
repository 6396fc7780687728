"""Add, check and remove cameras, and set the broker. No password ever goes back to the page."""

import re
import secrets
import time
from contextlib import closing
from typing import Any

from tomlkit import TOMLDocument

from stream_svp import urls
from stream_svp.errors import InputError
from stream_svp.for_trainer.configuring import CameraSettings, MqttSettings, Name
from stream_svp.for_trainer.media import DecodedFrame, LiveCamera, Recording, Source, open_feed
from stream_svp.model import PEOPLE
from svp_trainer.studio.cameras.config_file import (
    ConfigFile,
    TomlTable,
    camera_in,
    default_in,
    get,
    inline,
    new_table,
    spelled,
    subtable,
)
from svp_trainer.studio.playback import jpeg
from svp_trainer.studio.project import Project, save

_PATIENCE = 15.0  # seconds
_LARGE = 1280 * 720


def source_of(project: Project, settings: CameraSettings) -> Source:
    source = settings.as_source()
    if not source.remote:
        project.clip(source.location)
    if source.is_array:
        raise InputError(f"{source.name} holds numbers, so there is no picture to watch")
    return source


class Connections:
    def __init__(self, project: Project, config: ConfigFile) -> None:
        self._project = project
        self._config = config

    def check(self, address: str, user: str = "", password: str = "") -> dict[str, Any]:
        """Connect, and give the first picture."""
        source = source_of(self._project, self._checked(address, user, password))
        deadline = time.monotonic() + _PATIENCE
        with closing(open_feed(source)) as feed:
            assert isinstance(feed, LiveCamera | Recording)
            for frame in feed:
                if isinstance(frame, DecodedFrame):
                    width, height = frame.size
                    return {
                        "picture": jpeg(frame.rgb(480, max(round(480 * height / width), 1))),
                        "facts": f"{width}x{height}, {feed.stream.video.codec_context.name}",
                        "isLarge": width * height > _LARGE,
                    }
                if time.monotonic() > deadline:
                    break
        raise source.failure(f"it answered, but sent no picture in {_PATIENCE:g} s")

    def add(self, name: Name, address: str, user: str = "", password: str = "") -> None:
        """It starts with the ready-made model, and saves a clip of all that it reports."""
        self._checked(address, user, password)
        with self._config.editing() as document:
            cameras = subtable(document, "cameras", holds_tables=True)
            if name in cameras:
                raise InputError(f"there is a camera named {name} already")
            camera = new_table(cameras)
            self._set_login(camera, "source", name, address, user, password)
            _decline_usual_login(document, camera)
            for key, value in {"model": PEOPLE, "clips": inline({"folder": "saved"})}.items():
                if default_in(document, key) is None:
                    camera[key] = value
            cameras[name] = camera

    def reconnect(self, name: str, address: str, user: str = "", password: str = "") -> None:
        """The old password is dropped, so that it can never be sent to a new address."""
        self._checked(address, user, password)
        with self._config.editing() as document:
            self._set_login(camera_in(document, name), "source", name, address, user, password)
            _decline_usual_login(document, camera_in(document, name))

    def remove(self, name: str) -> None:
        with self._config.editing() as document:
            camera_in(document, name)
            del get(document, "cameras")[name]
            if not get(document, "cameras"):
                del document[spelled(document, "cameras")]

    def set_broker(self, address: str, user: str = "", password: str = "") -> None:
        MqttSettings.checked(_given(url=address.strip(), user=user, password=password))
        with self._config.editing() as document:
            self._set_login(subtable(document, "mqtt"), "url", "broker", address, user, password)

    def broker(self) -> str | None:
        return public_address(get(get(self._config.values(), "mqtt"), "url"))

    def _checked(self, address: str, user: str, password: str) -> CameraSettings:
        if not address.strip():
            raise InputError("give the camera's address, such as rtsp://192.168.1.20/stream2")
        if not Source(address.strip()).remote:
            if not self._project.inside(address.strip()).exists():
                raise InputError("a camera's address begins with its kind, such as rtsp://")
            self._project.clip(address.strip())
        values = _given(source=address, user=user, password=password)
        return CameraSettings.checked(values, self._project.config)

    def _set_login(
        self, table: TomlTable, key: str, owner: str, address: str, user: str, password: str
    ) -> None:
        """The password goes in a file that only this user can read, so svp.toml can be shared."""
        address, typed_user, typed_password = urls.split_login(address.strip())
        user, password = user or typed_user or "", password or typed_password
        table[spelled(table, key)] = address
        for old in ("user", "password"):
            table.pop(spelled(table, old), None)
        if user:
            table["user"] = user
        if password:
            name = re.sub(r"\W+", "_", owner)[:50]
            file = f"secrets/{name}-{secrets.token_hex(3)}"
            self._project.inside("secrets").mkdir(mode=0o700, exist_ok=True)
            save(self._project.inside(file), password.encode(), new_mode=0o600)
            table["password"] = inline({"file": file})


def _decline_usual_login(document: TOMLDocument, camera: TomlTable) -> None:
    """A password under [defaults] must not go to an address that was typed into the page."""
    for key in ("user", "password"):
        if default_in(document, key) is not None and key not in camera:
            camera[key] = False


def public_address(value: object) -> str | None:
    """Only the host of a URL, since cameras take passwords in paths too."""
    if isinstance(value, str):
        return urls.public_name(value) if urls.is_url(value.strip()) else "a file or a webcam"
    return None if value is None else "a secret address"


def _given(**values: str) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}
