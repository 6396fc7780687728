"""Save a clip around each action, with the labels that the model gave it."""

import logging
import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field

from stream_svp.daemon.clip_folder import ClipFolder, Label
from stream_svp.daemon.plan import CameraPlan
from stream_svp.errors import SvpError
from stream_svp.events import Action, Event, Started, Withdrawn, region_in
from stream_svp.frames import AnyFrame
from stream_svp.settings.schema import ClipSettings
from stream_svp.video.demuxing import Packet
from stream_svp.video.live import LiveCamera
from stream_svp.video.pictures import DecodedFrame
from stream_svp.video.retiming import Coded

log = logging.getLogger(__name__)

LONGEST_CLIP = 120.0  # seconds
MAX_BYTES = 128 * 2**20

_LOOK_AHEAD = 1.0  # seconds by which a decision may follow max_lag


@dataclass
class _Group:
    """A keyframe and the packets that depend on it."""

    stamp: int | None
    time: float | None = None
    """Of the keyframe, once it has been decoded."""
    packets: list[Coded] = field(default_factory=list)


class Clipper:
    def __init__(self, plan: CameraPlan, settings: ClipSettings, camera: LiveCamera) -> None:
        self._camera = plan.name
        self._settings = settings
        self._stream = camera.stream
        self._folder = ClipFolder(settings, plan.name)
        self._wait = max(model.max_lag for model in plan.models.values()) + _LOOK_AHEAD
        self._retime = camera.stream.retimer()
        self._groups: deque[_Group] = deque()
        self._bytes = 0
        self._alerts: dict[str, Started] = {}
        self._actions: deque[Action] = deque()
        self._wanted: tuple[float, float] | None = None
        self._now = -math.inf
        camera.on_packet = self._keep

    def follow(self, frame: AnyFrame, events: Sequence[Event]) -> None:
        assert isinstance(frame, DecodedFrame)
        self._now = frame.time
        for group in reversed(self._groups) if frame.decoded.key_frame else ():
            if group.stamp == frame.decoded.pts:
                group.time = frame.time
                break
        self._note(events)
        if self._wanted:
            start, end = self._wanted
            # The labels must be complete, or training would take an action for background.
            undecided = any(alert.start < end for alert in self._alerts.values())
            if self._now > start + LONGEST_CLIP or (self._now > end + self._wait and not undecided):
                self._save()

    def finish(self, events: Sequence[Event]) -> None:
        """Save the clip under way, because parsing has stopped and no clip may span a gap."""
        self._note(events)
        self._save()
        self._groups.clear()
        self._actions.clear()  # the clock may have gone back, over their times
        self._bytes = 0

    def _keep(self, packet: Packet, arrival: float) -> None:
        groups, coded = self._groups, self._retime(packet, arrival)
        if coded.keyframe:
            groups.append(_Group(packet.pts))
        if groups and coded.data:
            groups[-1].packets.append(coded)
            self._bytes += len(coded.data)
        while self._bytes > MAX_BYTES or (
            len(groups) > 1 and groups[1].packets[0].time < coded.time - LONGEST_CLIP
        ):
            self._bytes -= sum(len(old.data) for old in groups.popleft().packets)

    def _note(self, events: Sequence[Event]) -> None:
        settings = self._settings
        for event in events:
            if isinstance(event, Started):
                self._alerts[event.id] = event
            elif isinstance(event, Action):
                del self._alerts[event.id]
                self._actions.append(event)
                if settings.keep == "all" or event.confidence < settings.doubtful_below:
                    self._want(event.start, event.end)
            elif isinstance(event, Withdrawn):
                self._want(self._alerts.pop(event.id).start, event.decided_at)
        while self._actions and self._actions[0].end < self._now - 3 * LONGEST_CLIP:
            self._actions.popleft()

    def _want(self, start: float, end: float) -> None:
        start, end = start - self._settings.margin, end + self._settings.margin
        first, last = self._wanted or (start, end)
        self._wanted = min(first, start), max(last, end)

    def _save(self) -> None:
        wanted, self._wanted = self._wanted, None
        groups = list(self._groups)
        dated = [
            (index, group.time) for index, group in enumerate(groups) if group.time is not None
        ]
        if not (wanted and dated):
            return
        early_enough = [(index, time) for index, time in dated if time <= wanted[0]]
        first, start = early_enough[-1] if early_enough else dated[0]
        end = min(wanted[1], self._now)
        until = groups[first].packets[0].time + end - start
        packets = [
            packet for group in groups[first:] for packet in group.packets if packet.time <= until
        ]
        try:
            if packets:
                self._folder.add(start, self._stream, packets, self._labels(start, end))
        except (SvpError, OSError) as error:
            log.warning("%s: no clip was saved: %s", self._camera, error)

    def _labels(self, start: float, end: float) -> list[Label]:
        """The actions and open alerts between these times, in seconds from `start`."""
        spans: list[tuple[Action | Started, float]] = []
        spans += [(action, action.end) for action in self._actions]
        spans += [(alert, end) for alert in self._alerts.values()]
        return [
            Label(
                max(event.start - start, 0),
                min(stop, end) - start,
                event.label,
                region_in(event.camera, self._camera),
            )
            for event, stop in spans
            if event.start < end and stop > start
        ]
