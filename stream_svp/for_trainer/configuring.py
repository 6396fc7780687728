"""The daemon's configuration file, and making a running daemon read it again."""

from stream_svp.alarms.rules import Rule
from stream_svp.daemon.control import ask_to_reload
from stream_svp.settings.alarms import BED, DEFAULT_ALARMS, AlarmSettings, Watching
from stream_svp.settings.defaults import with_defaults
from stream_svp.settings.regions import Views, read_views
from stream_svp.settings.schema import CameraSettings, MqttSettings, Settings
from stream_svp.settings.values import MAX_BYTES, Name, read_toml

__all__ = [
    "BED",
    "DEFAULT_ALARMS",
    "MAX_BYTES",
    "AlarmSettings",
    "CameraSettings",
    "MqttSettings",
    "Name",
    "Rule",
    "Settings",
    "Views",
    "Watching",
    "ask_to_reload",
    "read_toml",
    "read_views",
    "with_defaults",
]
