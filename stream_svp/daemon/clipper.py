"""Save a clip around each action and alarm, with the labels that the model or a user gave it."""

import logging
import math
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

from stream_svp.alarms.missed import likeliest_time
from stream_svp.alarms.sightings import Moment, Sighting
from stream_svp.daemon.channel import AlarmClip, Missed, Wrong
from stream_svp.daemon.clip_folder import ClipFolder, Label, Reported
from stream_svp.daemon.corrections import mark_wrong
from stream_svp.daemon.plan import CameraPlan
from stream_svp.daemon.recent_video import LONGEST_CLIP, RecentVideo
from stream_svp.errors import SvpError
from stream_svp.events import Action, Event, Started, Withdrawn, region_in
from stream_svp.frames import AnyFrame
from stream_svp.settings.schema import ClipSettings
from stream_svp.video.clips import suffix_for
from stream_svp.video.live import LiveCamera
from stream_svp.video.pictures import DecodedFrame

log = logging.getLogger(__name__)

_SPARE = 0.5  # seconds


@dataclass
class _Wanted:
    start: float
    end: float
    name: str
    place: Literal["recent", "kept", "corrected"]
    reported: list[Reported] = field(default_factory=list)


class Clipper:
    def __init__(self, plan: CameraPlan, settings: ClipSettings, camera: LiveCamera) -> None:
        self.suffix = suffix_for(camera.stream)
        self._plan = plan
        self._settings = settings
        self._stream = camera.stream
        self._video = RecentVideo(camera)
        self._folder = ClipFolder(settings, plan.name, list(plan.settings.regions))
        self._wait = max(model.longest_wait for model in plan.models.values()) + _SPARE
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
        self._video.date(frame)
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
        self._video.forget()
        self._labels.clear()  # the clock may have gone back, over their times
        self._moments.clear()

    def save_alarm(self, request: AlarmClip) -> None:
        """At once, since someone may be about to look at it."""
        alarm, margin = request.alarm, self._settings.margin
        region = region_in(alarm.camera, self._plan.name)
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
        if wrong := mark_wrong(self._folder, self._plan.name, request, self._now):
            self._wrong += wrong.rests_on

    def mark_missed(self, request: Missed) -> None:
        """Keep all that is held, so that the clip has the action even if the guess is wrong."""
        view, name = request.view, request.label
        region = region_in(view, self._plan.name)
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
        tracks = [track.grammar.labels for track in self._plan.models[view].tracks]
        rivals = next(labels for labels in tracks if name in labels)
        mistaken = [
            label.id
            for label in here
            if label.label in rivals and label.start < times[1] and times[0] < label.end
        ]
        missed = Label(*times, name, region, id=f"missed at {self._now}")
        self._save_wanted()
        try:
            self._folder.mark_missed(missed, mistaken)
        except OSError as error:
            log.warning("%s: earlier clips were not corrected: %s", view, error)
        self._wrong += mistaken
        self._labels.append(missed)
        clip = self._folder.new_name(held_from, self.suffix)
        self._save(_Wanted(held_from, self._now, clip, "corrected"))
        log.info("%s: the missed %s is labelled in %s", view, name, clip)

    def _note(self, event: Event) -> Event:
        settings = self._settings
        if isinstance(event, Started):
            self._alerts[event.id] = event
        elif isinstance(event, Action):
            alert = replace(self._alerts.pop(event.id), start=event.start)
            self._labels.append(self._label(alert, event.end))
            is_kept = settings.keep == "all" or event.confidence < settings.doubtful_below
            if is_kept or settings.keep_others_for:
                return replace(event, clip=self._want(alert, event.end, is_kept))
        elif isinstance(event, Withdrawn):
            alert = self._alerts.pop(event.id)
            return replace(event, clip=self._want(alert, event.decided_at, is_kept=True))
        return event

    def _want(self, alert: Started, end: float, is_kept: bool) -> str:
        start, margin = alert.start - self._settings.margin, self._settings.margin
        if self._wanted is None:
            name = self._folder.new_name(max(start, end - LONGEST_CLIP), self.suffix)
            self._wanted = _Wanted(start, end + margin, name, "recent")
        wanted, region = self._wanted, region_in(alert.camera, self._plan.name)
        wanted.start, wanted.end = min(wanted.start, start), max(wanted.end, end + margin)
        wanted.place = "kept" if is_kept else wanted.place
        wanted.reported.append(Reported(alert.id, "action", alert.label, region, end, (alert.id,)))
        return wanted.name

    def _save_wanted(self) -> None:
        wanted, self._wanted = self._wanted, None
        if wanted:
            self._save(wanted)

    def _save(self, wanted: _Wanted) -> None:
        end = min(wanted.end, self._now)
        start, packets = self._video.between(wanted.start, end)
        labels = [
            label.within(start, end)
            for label in self._known_labels()
            if label.start < end and label.end > start
        ]
        try:
            if packets:
                self._folder.add(
                    start,
                    self._stream,
                    packets,
                    labels,
                    name=wanted.name,
                    reported=wanted.reported,
                    place=wanted.place,
                )
        except (SvpError, OSError) as error:
            log.warning("%s: no clip was saved: %s", self._plan.name, error)

    def _known_labels(self) -> list[Label]:
        """The actions and open alerts that nobody has called wrong."""
        under_way = [self._label(alert, self._now) for alert in self._alerts.values()]
        return [label for label in [*self._labels, *under_way] if label.id not in self._wrong]

    def _label(self, alert: Started, end: float) -> Label:
        region = region_in(alert.camera, self._plan.name)
        return Label(alert.start, end, alert.label, region, alert.id)
