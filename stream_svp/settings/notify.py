"""`[notify.NAME]` and `heartbeat`: who is told, and who would notice if nobody could be."""

from collections.abc import Collection, Mapping
from contextlib import suppress
from datetime import time
from typing import Annotated
from urllib.parse import urlsplit
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, BeforeValidator, SecretStr

from stream_svp.delivery.notifications import sending
from stream_svp.delivery.notifications.recipients import Recipient
from stream_svp.errors import InputError
from stream_svp.settings.alarms import Duration, Names, TimeZone
from stream_svp.settings.dates import read_time
from stream_svp.settings.values import Secret, Section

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

    def as_recipient(
        self,
        name: str,
        views: Mapping[str, Collection[str]],
        alarms: Mapping[str, Collection[str]],
        zones: Mapping[str, str | None],
    ) -> Recipient:
        """`alarms` is by view, and the others by camera. A mistyped name would mean silence."""
        chosen: set[str] = set()
        for camera in views if self.cameras is None else self.cameras:
            if camera not in views and camera not in alarms:
                known = ", ".join(views)
                raise InputError(f"notify.{name}.cameras: there is no {camera!r}, only {known}")
            chosen.update(views.get(camera, [camera]))
        possible = sorted({alarm for view in chosen for alarm in alarms[view]})
        for alarm in self.alarms or ():
            if alarm not in possible:
                others = f"only {', '.join(possible)}" if possible else "nor any other"
                raise InputError(f"notify.{name}.alarms: there is no {alarm!r}, {others}")
        if self.daily is None and (not possible or self.alarms == ()):
            raise InputError(f"notify.{name} would never be told anything, as it has no alarm")
        theirs = [zones[camera] for camera in views if chosen.intersection(views[camera])]
        zone = next(filter(None, [self.time_zone, *theirs]), None)
        return Recipient(
            name,
            self.url.get_secret_value(),
            views=None if self.cameras is None else frozenset(chosen),
            alarms=None if self.alarms is None else frozenset(self.alarms),
            after=self.after,
            daily=self.daily,
            zone=ZoneInfo(zone) if zone else None,
        )
