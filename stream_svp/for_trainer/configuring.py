"""The daemon's configuration file, how it is checked, and where a running daemon answers."""

from stream_svp.alarms import DEFAULT_ALARMS
from stream_svp.alarms.rules import Rule
from stream_svp.daemon.control import api_address, peer_of
from stream_svp.daemon.plan import Plan
from stream_svp.settings.alarms import BED, AlarmSettings, Watching
from stream_svp.settings.defaults import with_defaults
from stream_svp.settings.notify import NotifySettings
from stream_svp.settings.regions import Views, read_views
from stream_svp.settings.schema import CameraSettings, MonitorSettings, MqttSettings, Settings
from stream_svp.settings.values import MAX_BYTES, BadSettings, Name, plain_key, read_toml

__all__ = [
    "BED",
    "DEFAULT_ALARMS",
    "MAX_BYTES",
    "AlarmSettings",
    "BadSettings",
    "CameraSettings",
    "MonitorSettings",
    "MqttSettings",
    "Name",
    "NotifySettings",
    "Plan",
    "Rule",
    "Settings",
    "Views",
    "Watching",
    "api_address",
    "peer_of",
    "plain_key",
    "read_toml",
    "read_views",
    "with_defaults",
]
