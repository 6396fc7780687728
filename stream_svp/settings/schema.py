"""Every key of the configuration file. docs/reference/configuration.md explains them."""

from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field, SecretStr, ValidationInfo, model_validator

from stream_svp import urls
from stream_svp.delivery.mqtt.broker import Broker, Certificates, Version
from stream_svp.delivery.mqtt.topics import Payload, check_prefix
from stream_svp.delivery.outbox import CAPACITY
from stream_svp.features.resampling import MAX_RATE, MIN_RATE
from stream_svp.settings.alarms import Duration, OneOrMore, Watching
from stream_svp.settings.defaults import WithDefaults
from stream_svp.settings.groups import MAX_GROUPS, GroupSettings
from stream_svp.settings.notify import HeartbeatUrl, Recipients
from stream_svp.settings.regions import ModelPlace
from stream_svp.settings.site import StateDir
from stream_svp.settings.values import (
    AnyCase,
    ConfigPath,
    File,
    Name,
    Secret,
    Section,
    beside_file,
    revealed,
)
from stream_svp.sources.source import Source, Transport

MAX_CAMERAS = 1000
DEFAULT_LISTEN = "127.0.0.1:9477"

Prefix = Annotated[str, AfterValidator(check_prefix)]


def _located(source: SecretStr, info: ValidationInfo) -> SecretStr:
    text = source.get_secret_value().strip()
    location = text if urls.is_url(text) else str(beside_file(Path(text), info))
    Source(location).check()
    return SecretStr(location)


class ClipSettings(Section):
    folder: ConfigPath
    keep: Annotated[Literal["all", "doubtful"], AnyCase] = "all"
    doubtful_below: float = Field(0.7, ge=0, le=1)
    keep_others_for: Duration = 86400
    margin: float = Field(5, ge=0, le=30)
    quota_mb: float = Field(1000, gt=0)


class CameraSettings(Watching):
    title: Name | None = None
    source: Annotated[Secret, AfterValidator(_located)]
    user: Secret | None = None
    password: Secret | None = None
    model: ModelPlace | None = None
    transport: Annotated[Transport, AnyCase] = "tcp"
    tls_verify: bool = True
    ca_file: File | None = None
    rate: float | None = Field(None, ge=MIN_RATE, le=MAX_RATE)
    frozen_after: float = Field(30, ge=0)
    doze: bool = True
    retry_within: float = Field(15, ge=0.05, le=3600)
    clips: ClipSettings | None = None

    def without_rules(self) -> Self:
        """All that its worker needs."""
        unneeded: dict[str, object] = {"zones": {}, "alarms": {}, "time_zone": None, "title": None}
        return self.model_copy(update=unneeded)

    def as_source(self) -> Source:
        location = self.source.get_secret_value()
        location = urls.with_login(location, revealed(self.user), revealed(self.password))
        reach = (self.transport, self.tls_verify, self.ca_file)
        return Source(location, self.rate, *reach, self.doze, self.rotate, self.aspect)


class MqttSettings(Section):
    url: Secret
    user: Secret | None = None
    password: Secret | None = None
    version: Annotated[Version, AnyCase] = "5"
    prefix: Prefix = "svp"
    payload: Annotated[Payload, AnyCase] = "msgpack"
    ca_file: File | None = None
    cert_file: File | None = None
    key_file: File | None = None

    def as_broker(self) -> Broker:
        broker = Broker.from_url(self.url.get_secret_value(), self.version)
        return replace(
            broker,
            user=revealed(self.user) or broker.user,
            password=revealed(self.password) or broker.password,
            certificates=Certificates(self.ca_file, self.cert_file, self.key_file),
        )

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        broker = self.as_broker()
        if broker.password and not broker.user:
            raise ValueError("a password needs a user")
        if self.key_file and not self.cert_file:
            raise ValueError("a key_file needs a cert_file")
        if broker.tls:
            broker.certificates.context()
        elif self.ca_file or self.cert_file:
            raise ValueError("certificates are given, so the url must begin with mqtts://")
        return self


class HomeAssistantSettings(Section):
    enabled: bool = True
    prefix: Prefix = "homeassistant"


def _host_name(text: str) -> str:
    """A scheme, a port or a path may have been typed with it."""
    with suppress(ValueError):
        if name := urlsplit(text.strip() if "//" in text else f"//{text.strip()}").hostname:
            return name.encode("idna").decode()
    raise ValueError('write a host name, such as "board.example.org"')


HostName = Annotated[str, AfterValidator(_host_name)]


class MonitorSettings(Section):
    enabled: bool = True
    listen: str = DEFAULT_LISTEN
    user: Secret | None = None
    password: Annotated[Secret, Field(min_length=1)] | None = None
    hosts: Annotated[tuple[HostName, ...], OneOrMore, Field(max_length=100)] = ()
    """Further names by which the board may be reached."""

    @property
    def address(self) -> tuple[str, int]:
        try:
            parts = urlsplit(f"//{self.listen}")
            if parts.hostname and parts.port:
                return parts.hostname.encode("idna").decode(), parts.port
        except ValueError:
            pass
        raise ValueError(f"write listen as HOST:PORT, such as {DEFAULT_LISTEN}")

    @model_validator(mode="after")
    def _is_usable(self) -> Self:
        _ = self.address
        if self.user and not self.password:
            raise ValueError("a user needs a password")
        return self


class Settings(WithDefaults):
    mqtt: MqttSettings | None = None
    cameras: dict[Name, CameraSettings] = Field(min_length=1, max_length=MAX_CAMERAS)
    notify: Recipients = Field({})
    heartbeat: HeartbeatUrl | None = None
    groups: dict[Name, GroupSettings] = Field({}, max_length=MAX_GROUPS)
    home_assistant: HomeAssistantSettings = HomeAssistantSettings()
    monitor: MonitorSettings = MonitorSettings()
    instance: Name | None = None
    state_dir: StateDir
    outbox_limit: int = Field(CAPACITY, ge=1, le=100 * CAPACITY)
    log_format: Annotated[Literal["text", "json"], AnyCase] = "text"
