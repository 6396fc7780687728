"""Add, check and remove cameras, and set the broker. No password ever goes back to the page."""

import time
from contextlib import closing
from typing import Annotated, Any

from pydantic import Field
from tomlkit import TOMLDocument

from stream_svp import urls
from stream_svp.errors import InputError
from stream_svp.for_trainer.configuring import CameraSettings, MqttSettings
from stream_svp.for_trainer.media import DecodedFrame, LiveCamera, Recording, Source, open_feed
from stream_svp.model import PEOPLE
from svp_trainer.studio.cameras.checking import checked_name, in_plain_words
from svp_trainer.studio.cameras.config_file import (
    ConfigFile,
    camera_in,
    get,
    public_address,
    spelled,
)
from svp_trainer.studio.cameras.editing import (
    TomlTable,
    default_in,
    editing,
    inline,
    keep_secret,
    new_table,
    remove_entry,
    settings_in,
    subtable,
)
from svp_trainer.studio.cameras.watching import described
from svp_trainer.studio.playback import jpeg
from svp_trainer.studio.project import Project

Password = Annotated[str, Field(min_length=1, max_length=4096)]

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

    def cameras(self) -> list[dict[str, Any]]:
        return [described(self._project, *entry) for entry in self._config.cameras().items()]

    def check(self, address: str, user: str = "", password: str = "") -> dict[str, Any]:
        return self._first_picture(self._checked(address, user, password))

    def check_password(self, name: str, password: Password) -> dict[str, Any]:
        camera = camera_in(self._config.values(), name)
        values = {**camera, spelled(camera, "password"): password}
        return self._first_picture(CameraSettings.checked(values, self._project.config))

    def _first_picture(self, settings: CameraSettings) -> dict[str, Any]:
        source = source_of(self._project, settings)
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

    def add(self, name: str, address: str, user: str = "", password: str = "") -> None:
        """It starts with the ready-made model, and saves a clip of all that it reports."""
        self._checked(address, user, password)
        name = checked_name(name)
        with editing(self._project) as document:
            if not document:  # the usual one may be in use by another folder's daemon
                document["state_dir"] = "state"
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
        with editing(self._project) as document:
            self._set_login(camera_in(document, name), "source", name, address, user, password)
            _decline_usual_login(document, camera_in(document, name))

    def set_password(self, name: str, password: Password) -> None:
        """The address and the user stay."""
        with editing(self._project) as document:
            table, values = camera_in(document, name), settings_in(document, name)
            source = get(values, "source")
            address, user, _ = urls.split_login(source if isinstance(source, str) else "")
            if user:  # the old password must not stay in the address
                table[spelled(table, "source")] = address
                if not get(values, "user"):
                    table[spelled(table, "user")] = user
            elif address and not get(values, "user"):
                raise InputError("it has no user yet; give both, with its address")
            table[spelled(table, "password")] = keep_secret(self._project, name, password)

    def remove(self, name: str) -> None:
        with editing(self._project) as document:
            camera_in(document, name)
            remove_entry(document, "cameras", name)

    def set_broker(self, address: str, user: str = "", password: str = "") -> None:
        with in_plain_words():
            MqttSettings.checked(_given(url=address.strip(), user=user, password=password))
        with editing(self._project) as document:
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
        with in_plain_words():
            return CameraSettings.checked(values, self._project.config)

    def _set_login(
        self, table: TomlTable, key: str, owner: str, address: str, user: str, password: str
    ) -> None:
        address, typed_user, typed_password = urls.split_login(address.strip())
        user, password = user or typed_user or "", password or typed_password
        table[spelled(table, key)] = address
        for old in ("user", "password"):
            table.pop(spelled(table, old), None)
        if user:
            table["user"] = user
        if password:
            table["password"] = keep_secret(self._project, owner, password)


def _decline_usual_login(document: TOMLDocument, camera: TomlTable) -> None:
    """A password under [defaults] must not go to an address that was typed into the page."""
    for key in ("user", "password"):
        if default_in(document, key) is not None and key not in camera:
            camera[key] = False


def _given(**values: str) -> dict[str, Any]:
    return {key: value for key, value in values.items() if value}
