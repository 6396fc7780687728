"""The daemon and a subscriber, for the demo."""

from stream_svp.daemon.control import Requests
from stream_svp.daemon.plan import Plan
from stream_svp.daemon.service import serve
from stream_svp.delivery.mqtt.broker import Broker
from stream_svp.delivery.mqtt.subscriber import subscribe
from stream_svp.delivery.mqtt.topics import Topics

__all__ = ["Broker", "Plan", "Requests", "Topics", "serve", "subscribe"]
