"""What Prometheus is told. docs/reference/monitoring.md lists the names."""

import logging
import time
from collections.abc import Callable, Collection, Iterator
from dataclasses import fields
from typing import Any

from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    disable_created_metrics,
)
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric
from prometheus_client.registry import Collector

from stream_svp.daemon.channel import Report
from stream_svp.events import Action, Event

log = logging.getLogger(__name__)

_TALLIES = {
    "frames": ("frames", "Frames watched"),
    "dozed": ("frames_dozed", "Frames watched that needed no decoding, as the scene was empty"),
    "shed": ("frames_dropped", "Frames left out in order to keep up"),
    "damaged": ("packets_damaged", "Packets that could not be decoded"),
    "reconnects": ("reconnects", "Attempts to connect again"),
    "restarts": ("worker_restarts", "Workers that died or hung"),
}
_FACTS = {
    "outbox_depth": "Events that the broker has not acknowledged",
    "outbox_writable": "0 while the disk refuses events",
    "broker_connected": "1 while the broker is connected",
    "refused_cameras": "Cameras whose events the broker refuses",
    "broker_problems": "Things that the broker refuses or cannot do",
    "failing_recipients": "People whose messages keep failing",
    "messages_waiting": "Messages that have yet to be sent",
    "reload_failed": "1 if the last reload was refused",
}
_EVENT_TYPES = {
    str(field.default)
    for kind in Event.__subclasses__()
    for field in fields(kind)
    if field.name == "type"
}
_DELAYS = (0.5, 1, 2, 3, 4, 6, 10, 30, 120)
_RATE_WINDOW = 5.0  # seconds
_NOTABLE_CLOCK_ERROR = 2.0


class Metrics(Collector):
    def __init__(self, health: Callable[[], dict[str, Any]]) -> None:
        disable_created_metrics()  # type: ignore[no-untyped-call]
        self._health = health
        self.registry = CollectorRegistry()
        common: dict[str, Any] = {"namespace": "svp_camera", "registry": self.registry}
        camera = ["camera"]
        self._tallies = {key: Counter(*text, camera, **common) for key, text in _TALLIES.items()}
        self._events = Counter("events", "Events decided", [*camera, "type"], **common)
        self._rate = Gauge("frame_rate", "Frames watched a second", camera, **common)
        self._lag = Gauge("lag_seconds", "How long packets wait to be decoded", camera, **common)
        self._clock = Gauge("clock_error_seconds", "Event times less the clock's", camera, **common)
        self._delay = Histogram(
            name="finalisation_delay_seconds",
            documentation="From an action's end to its event",
            labelnames=camera,
            buckets=_DELAYS,
            **common,
        )
        self._windows: dict[str, tuple[float, int]] = {}
        self._misdated: set[str] = set()
        ProcessCollector(registry=self.registry)
        self.registry.register(self)

    def record(self, camera: str, report: Report) -> None:
        for key, counter in self._tallies.items():
            counter.labels(camera).inc(report.tally[key])
        for event in report.events:
            self.count(camera, event)
            if isinstance(event, Action) and event.end_reason == "completed":
                self._delay.labels(camera).observe(event.decided_at - event.end + report.lag)
        self._lag.labels(camera).set(report.lag)
        self._record_rate(camera, report)
        self._record_clock_error(camera, report.clock_error)

    def count(self, camera: str, event: Event) -> None:
        self._events.labels(camera, event.type).inc()

    def show_cameras(self, cameras: Collection[str]) -> None:
        """Only these. Their series start at 0, or `increase()` would miss each first event."""
        for camera in cameras:
            if camera not in self._windows:
                self.record(camera, Report(online=False))
                self._delay.labels(camera)
                for kind in sorted(_EVENT_TYPES):
                    self._events.labels(camera, kind)
        families = [*self._tallies.values(), self._events, self._rate, self._lag, self._clock]
        for camera in self._windows.keys() - cameras:
            del self._windows[camera]
            for family in (*families, self._delay):
                family.remove_by_labels({"camera": camera})

    def collect(self) -> Iterator[Metric]:
        health = self._health()
        for name, text in _FACTS.items():
            if health[name] is not None:  # as with no broker
                yield GaugeMetricFamily(f"svp_{name}", text, health[name])
        dropped = health["outbox_dropped"]
        yield CounterMetricFamily("svp_outbox_dropped", "Events that will never be sent", dropped)
        online = GaugeMetricFamily("svp_camera_online", "1 while it is seen", labels=["camera"])
        enabled = GaugeMetricFamily("svp_camera_enabled", "0 while paused", labels=["camera"])
        for camera, status in health["cameras"].items():
            online.add_metric([camera], status == "online")
            enabled.add_metric([camera], status != "disabled")
        yield from (online, enabled)

    def _record_rate(self, camera: str, report: Report) -> None:
        now = time.monotonic()
        since, frames = self._windows.get(camera, (now, 0))
        frames += report.tally["frames"]
        if not report.online or now - since > _RATE_WINDOW:
            self._rate.labels(camera).set(frames / (now - since) if report.online else 0)
            since, frames = now, 0
        self._windows[camera] = since, frames

    def _record_clock_error(self, camera: str, error: float) -> None:
        self._clock.labels(camera).set(error)
        if abs(error) < _NOTABLE_CLOCK_ERROR:
            self._misdated.discard(camera)
        elif camera not in self._misdated:
            self._misdated.add(camera)
            log.warning("%s: the clock was set; event times are %+.0f s from it", camera, error)
