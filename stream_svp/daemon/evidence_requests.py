"""Ask a camera's worker for each alarm's clip and picture. No alarm waits for them."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from stream_svp.alarms.state import AlarmEvent
from stream_svp.clips.coding import clip_stem
from stream_svp.daemon.alarm_keeper import AlarmKeeper
from stream_svp.daemon.channel import AlarmClip, AlarmPicture, WorkerRequest
from stream_svp.events import Alarm


class EvidenceRequests:
    def __init__(self, keeper: AlarmKeeper, largest_picture: Callable[[], int]) -> None:
        self._keeper = keeper
        self._largest_picture = largest_picture
        self._asked: set[str] = set()
        self._answered: set[str] = set()

    def name_clips(self, events: Sequence[AlarmEvent], suffix: str | None) -> list[AlarmEvent]:
        """`suffix` is None unless the worker is saving clips."""
        return [
            replace(event, clip=_clip_name(event, suffix))
            if suffix and isinstance(event, Alarm)
            else event
            for event in events
        ]

    def for_alarms(
        self, new: Sequence[AlarmEvent], still_on: Sequence[dict[str, Any]]
    ) -> list[WorkerRequest]:
        """One that rang before a restart gets a picture of the present, as its first is gone."""
        alarms = [event for event in new if isinstance(event, Alarm)]
        by_id = {alarm["id"]: alarm for alarm in [*still_on, *(a.to_dict() for a in alarms)]}
        self._asked &= by_id.keys()
        self._answered &= by_id.keys()
        requests: list[WorkerRequest] = []
        for key in [key for key in by_id if key not in self._asked]:
            view, name, box = by_id[key]["camera"], by_id[key]["name"], by_id[key]["box"]
            if (rule := self._keeper.rule(view, name)) and rule.picture:
                self._asked.add(key)
                most_bytes = self._largest_picture()
                requests.append(AlarmPicture(view, name, key, rule.picture, box, most_bytes))
        for alarm in alarms:
            if alarm.clip and (rule := self._keeper.rule(alarm.camera, alarm.name)):
                # A deviation that was not one leaves its cycle as real as before.
                requests.append(AlarmClip(alarm, () if rule.deviations else alarm.actions))
        return requests

    def note_answer(self, alarm: str) -> None:
        self._answered.add(alarm)

    def note_new_worker(self) -> None:
        self._asked = set(self._answered)


def _clip_name(alarm: Alarm, suffix: str) -> str:
    """The alarm's id makes it unique, so the disk need not be asked."""
    stem = clip_stem(f"{alarm.camera[:24]}_{alarm.name[:16]}_{alarm.id[:6]}", alarm.decided_at)
    return stem + suffix
