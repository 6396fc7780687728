"""What `history` needs of a configuration. Its models and secrets need not be readable."""

from pathlib import Path
from typing import Annotated, Any, Self
from zoneinfo import ZoneInfo

import platformdirs
from pydantic import ConfigDict, Field

from stream_svp.events import view_name
from stream_svp.settings.defaults import WithDefaults
from stream_svp.settings.values import ConfigPath, Section, TimeZone, read_toml

StateDir = Annotated[
    ConfigPath, Field(default_factory=lambda: platformdirs.user_state_path("stream-svp"))
]


class _Camera(Section):
    model_config = ConfigDict(extra="ignore")
    regions: dict[str, Any] = Field({})
    time_zone: TimeZone | None = None


class Site(WithDefaults):
    model_config = ConfigDict(extra="ignore")
    state_dir: StateDir
    cameras: dict[str, _Camera] = Field({})
    groups: dict[str, Any] = Field({})

    @classmethod
    def read(cls, config: Path | None) -> Self:
        return cls.checked(read_toml(config) if config else {}, config)

    @property
    def time_zone(self) -> ZoneInfo | None:
        """That of the first camera that has one."""
        zones = (camera.time_zone for camera in self.cameras.values())
        return next((ZoneInfo(zone) for zone in zones if zone), None)

    @property
    def views(self) -> dict[str, list[str]]:
        """By each name that may be asked for: a camera's, a region's or a group's."""
        views = {name: [name] for name in self.groups}
        for name, camera in self.cameras.items():
            views[name] = [view_name(name, region) for region in (None, *camera.regions)]
            views |= {view: [view] for view in views[name][1:]}
        return views
