"""What the daemon is to do."""

from pathlib import Path
from typing import Annotated, Any, Self

import platformdirs
from pydantic import BaseModel, ConfigDict, Field, SecretStr, StringConstraints, ValidationError

from stream_svp.errors import InputError
from stream_svp.features.resampling import MAX_RATE
from stream_svp.mqtt.broker import Version
from stream_svp.mqtt.topics import Payload

MAX_CAMERAS = 1000

Name = Annotated[str, StringConstraints(min_length=1, max_length=100)]


class _Section(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", hide_input_in_errors=True)


class CameraSettings(_Section):
    source: SecretStr
    model: Path
    rate: float | None = Field(None, gt=0, le=MAX_RATE)
    beam: float | None = None
    max_lag: float | None = None
    sensitivity: dict[str, float] = {}


class MqttSettings(_Section):
    url: SecretStr
    version: Version = "5"
    prefix: str = "svp"
    payload: Payload = "msgpack"


class Settings(_Section):
    mqtt: MqttSettings
    cameras: dict[Name, CameraSettings] = Field(min_length=1, max_length=MAX_CAMERAS)
    instance: Name | None = None
    state_dir: Path = Field(default_factory=lambda: platformdirs.user_state_path("stream-svp"))

    @classmethod
    def checked(cls, values: dict[str, Any]) -> Self:
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            problems = [f"{'.'.join(map(str, e['loc']))}: {e['msg']}" for e in error.errors()]
        raise InputError("; ".join(problems))
