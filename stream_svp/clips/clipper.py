"""Save a clip around each action and alarm, with the labels that the model or a user gave it."""

import logging
import math
from collections import deque
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import NamedTuple

from stream_svp.alarms.sightings import Moment, Sighting
from stream_svp.clips.coding import Coding, suffix_for
from stream_svp.clips.feedback import Missed, Wrong, likeliest_time, mark_wrong
from stream_svp.clips.folder import ClipKind, Label, Reported
from stream_svp.clips.packets import HeldVideo
from stream_svp.clips.writer import ClipWriter
from stream_svp.events import Action, Alarm, Event, Started, Withdrawn, region_in
from stream_svp.frames import AnyFrame
from stream_svp.model import Model
from stream_svp.sources.demuxing import Packet
from stream_svp.sources.live import LiveCamera
from stream_svp.sources.pictures import DecodedFrame

log = logging.getLogger(__name__)

LONGEST_CLIP = 120.0  # seconds

_SPARE = 0.5  # seconds
_MISSED = "missed"


class AlarmClip(NamedTuple):
    alarm: Alarm
    rests_on: tuple[str, ...]
    """The ids of the actions that did not happen, if the alarm is wrong."""


@dataclass
class _Wanted:
    start: float
    end: float
    name: str
    place: ClipKind
    reported: list[Reported] = field(default_factory=list)


class Clipper:
    """It decides what to save, between two frames. The writer does all that touches the disk."""

    def __init__(self, models: Mapping[str, Model], camera: LiveCamera, writer: ClipWriter) -> None:
        self.suffix = suffix_for(camera.stream)
        self._models = models
        self._name, self._settings = writer.folder.camera, writer.folder.settings
        self._stream = camera.stream
        self._video = HeldVideo(camera.stream)
        camera.on_packet = self._keep
        self._writer, self._folder = writer, writer.folder
        self._wait = max(model.longest_wait for model in models.values()) + _SPARE
        self._alerts: dict[str, Started] = {}
        self._labels: deque[Label] = deque()
        """The latest actions, in Unix time."""
        self._wrong: deque[str] = deque(maxlen=1000)
        self._moments: deque[tuple[str, Moment]] = deque()
        self._wanted: _Wanted | None = None
        self._now = -math.inf

    def note(self, events: Sequence[Event]) -> list[Event]:
        """Returns them, each with the name of the clip that it will be in."""
        return [self._note(event) for event in events]

    def follow(self, frame: AnyFrame, sightings: Sequence[tuple[str, Sighting]]) -> None:
        assert isinstance(frame, DecodedFrame)
        self._now = now = frame.time
        self._video.note_decoded(frame)
        self._moments += [(view, seen) for view, seen in sightings if isinstance(seen, Moment)]
        while self._moments and self._moments[0][1].time < now - LONGEST_CLIP:
            self._moments.popleft()
        while self._labels and self._labels[0].end < now - 3 * LONGEST_CLIP:
            self._labels.popleft()
        if wanted := self._wanted:
            # The labels must be complete, or training would take an action for background.
            undecided = any(alert.start < wanted.end for alert in self._alerts.values())
            if now > wanted.start + LONGEST_CLIP or (
                now > wanted.end + self._wait and not undecided
            ):
                self._save_wanted()

    def finish(self) -> None:
        """Save the clip under way, because parsing has stopped and no clip may span a gap."""
        self._save_wanted()
        self._video.drop(len(self._video.groups))
        self._labels.clear()  # the clock may have gone back, over their times
        self._moments.clear()

    def save_alarm(self, request: AlarmClip) -> None:
        """At once, since someone may be about to look at it."""
        alarm, margin = request.alarm, self._settings.margin
        region = region_in(alarm.camera, self._name)
        reported = Reported(
            alarm.id, "alarm", alarm.name, region, alarm.decided_at, request.rests_on
        )
        starts = [label.start for label in self._labels if label.id in alarm.actions]
        start = min([alarm.since, *starts]) - margin
        self._save(_Wanted(start, self._now, str(alarm.clip), "kept", [reported]))

    def mark_wrong(self, request: Wrong) -> None:
        for alert in self._alerts.values():
            if alert.camera == request.view and request.which in (alert.id, alert.label):
                self._want(alert, self._now, is_kept=False)
        self._save_wanted()
        self._writer.do(partial(self._mark_wrong, request, self._now))

    def mark_missed(self, request: Missed) -> None:
        """Keep all that is held, so that the clip has the action even if the guess is wrong."""
        view, name = request.view, request.label
        region = region_in(view, self._name)
        here = [label for label in self._known_labels() if label.region == region]
        times = request.times or likeliest_time(
            name,
            moments=[moment for seen_in, moment in self._moments if seen_in == view],
            reported=[(label.start, label.end) for label in here if label.label == name],
        )
        held_from, packets = self._video.between(-math.inf, self._now)
        if not (times and packets and held_from < times[1] and times[0] < self._now):
            log.warning(
                "%s: no clip was kept: the video that is held shows no missed %s", view, name
            )
            return
        if any(
            label.label == name and label.overlaps(*times)
            for label in here
            if label.id.startswith(_MISSED)
        ):
            log.info("%s: that missed %s has been labelled already", view, name)
            return
        tracks = [track.grammar.labels for track in self._models[view].tracks]
        rivals = next(labels for labels in tracks if name in labels)
        mistaken = [label.id for label in here if label.label in rivals and label.overlaps(*times)]
        missed = Label(*times, name, region, id=f"{_MISSED} at {self._now}")
        self._save_wanted()
        self._writer.do(partial(self._folder.mark_missed, missed, mistaken))
        self._wrong += mistaken
        self._labels.append(missed)
        clip = self._folder.new_name(held_from, self.suffix)
        self._save(
            _Wanted(held_from, self._now, clip, "missed"),
            f"{view}: the missed {name} is labelled in {clip}",
        )

    def _mark_wrong(self, request: Wrong, now: float) -> None:
        """In the writer's thread."""
        if wrong := mark_wrong(self._folder, self._name, request, now):
            self._wrong += wrong.rests_on

    def _keep(self, packet: Packet, arrival: float) -> None:
        self._video.add(packet, arrival)
        while self._video.seconds_from(1) > LONGEST_CLIP:
            self._video.drop(1)

    def _note(self, event: Event) -> Event:
        settings = self._settings
        if isinstance(event, Started):
            self._alerts[event.id] = event
        elif isinstance(event, Action):
            alert = replace(self._alerts.pop(event.id), start=event.start, box=event.box)
            self._labels.append(self._label(alert, event.end))
            is_kept = settings.keep == "all" or event.confidence < settings.doubtful_below
            if is_kept or (settings.keep_others_for and self._folder.takes_recent):
                return replace(event, clip=self._want(alert, event.end, is_kept))
        elif isinstance(event, Withdrawn):
            alert = self._alerts.pop(event.id)
            return replace(event, clip=self._want(alert, event.decided_at, is_kept=True))
        return event

    def _want(self, alert: Started, end: float, is_kept: bool) -> str | None:
        """The name of the clip that it will be in. None while no clip can be saved."""
        if self._writer.problem:
            return None
        start, margin = alert.start - self._settings.margin, self._settings.margin
        if self._wanted is None:
            name = self._folder.new_name(max(start, end - LONGEST_CLIP), self.suffix)
            self._wanted = _Wanted(start, end + margin, name, "recent")
        wanted, region = self._wanted, region_in(alert.camera, self._name)
        wanted.start, wanted.end = min(wanted.start, start), max(wanted.end, end + margin)
        wanted.place = "kept" if is_kept else wanted.place
        wanted.reported.append(Reported(alert.id, "action", alert.label, region, end, (alert.id,)))
        return wanted.name

    def _save_wanted(self) -> None:
        wanted, self._wanted = self._wanted, None
        if wanted:
            self._save(wanted)

    def _save(self, wanted: _Wanted, news: str | None = None) -> None:
        """`news` is logged once it is on the disk."""
        end, coding = min(wanted.end, self._now), Coding(self._stream)
        start, packets = self._video.between(wanted.start, end)
        shown = [
            label.within(start, end) for label in self._known_labels() if label.overlaps(start, end)
        ]

        def write() -> None:
            labels = [label for label in shown if label.id not in self._wrong]  # as known by now
            self._folder.add(
                wanted.name, start, coding, packets, labels, wanted.reported, wanted.place
            )
            if news:
                log.info("%s", news)

        if packets:
            self._writer.do(write, sum(len(packet.data) for packet in packets))

    def _known_labels(self) -> list[Label]:
        """The actions and open alerts that nobody has called wrong."""
        under_way = [self._label(alert, self._now) for alert in self._alerts.values()]
        return [label for label in [*self._labels, *under_way] if label.id not in self._wrong]

    def _label(self, alert: Started, end: float) -> Label:
        region = region_in(alert.camera, self._name)
        point = None
        if box := alert.box:
            point = round((box[0] + box[2]) / 2, 3), round((box[1] + box[3]) / 2, 3)
        return Label(alert.start, end, alert.label, region, alert.id, point)
