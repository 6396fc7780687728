"""`[notify.NAME]` and `heartbeat`: who is told, and who would notice if nobody could be."""

from contextlib import suppress
from datetime import time
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, ConfigDict, Field, SecretStr

from stream_svp.delivery.notifications import sending
from stream_svp.settings.alarms import Duration, Names
from stream_svp.settings.dates import read_time
from stream_svp.settings.values import Name, Secret, Section, TimeZone

MAX_RECIPIENTS = 500


def _apprise_url(secret: SecretStr) -> SecretStr:
    url = secret.get_secret_value().strip()
    sending.check_url(url)
    return SecretStr(url)


def _web_address(secret: SecretStr) -> SecretStr:
    url = secret.get_secret_value().strip()
    with suppress(ValueError):  # its text may quote the key
        parts = urlsplit(url)
        if parts.scheme in ("http", "https") and parts.hostname and parts.port != 0:
            return SecretStr(url)
    raise ValueError("write a web address, which begins with https://")


HeartbeatUrl = Annotated[Secret, AfterValidator(_web_address)]


class NotifySettings(Section):
    url: Annotated[Secret, AfterValidator(_apprise_url)]
    after: Duration = 0
    alarms: Names | None = None
    cameras: Names | None = None
    daily: Annotated[time, BeforeValidator(read_time)] | None = None
    time_zone: TimeZone | None = None


Recipients = Annotated[dict[Name, NotifySettings], Field(max_length=MAX_RECIPIENTS)]


class Notifying(Section):
    """What the command `notify` reads of a configuration."""

    model_config = ConfigDict(extra="ignore")
    notify: Recipients = Field({})
