"""A subscriber that holds the daemon to docs/reference/events.md and docs/reference/mqtt.md.

It imports nothing of the product. It sees what the broker is given, and is told of the faults that
the manual allows to show: a clock that is set back, and a death before an event could be stored.
"""

import json
import zlib
from array import array
from collections import Counter, defaultdict, deque

import msgpack

TRACKS = (0, 1)
LABELS = ("job", "alarm")

_LEAVES = {
    "segments": ("segment", "gap"),
    "actions": ("started", "action", "withdrawn"),
    "alarms": ("alarm", "cleared"),
}


class Violation(Exception):
    pass


def require(holds, complaint):
    if not holds:
        raise Violation(complaint)


class Story:
    """What one camera's events have said so far."""

    def __init__(self):
        self.checksums = array("I")
        """By `seq`."""
        self.expected = deque()
        """What its parser has decided and has yet to arrive, each with its number."""
        self.started = {}
        self.alarms = {}
        self.covered = {}
        self.rewinds = Counter()
        """For each track, how often its time may yet go back."""

    def follow(self, event):
        match event["type"]:
            case "started":
                _open(self.started, event, event["label"])
            case "action" | "withdrawn":
                _close(self.started, event, event["label"])
            case "alarm":
                _open(self.alarms, event, event["name"])
            case "cleared":
                _close(self.alarms, event, event["name"])
            case _:
                for track in TRACKS if event["track"] is None else [event["track"]]:
                    self._tile(track, event)

    def _tile(self, track, event):
        start, end = event["start"], event["end"]
        until = self.covered.get(track, start)
        require(start < end, f"time is not tiled: {event} covers nothing")
        require(start <= until, f"time is not tiled: a hole from {until} to {event}")
        if start < until:
            is_allowed = self.rewinds[track] > 0
            require(is_allowed, f"time is not tiled: {event} overlaps the time until {until}")
            self.rewinds[track] -= 1
        self.covered[track] = end


def _open(opened, event, name):
    require(event["id"] not in opened, f"opened twice: {event}")
    opened[event["id"]] = name


def _close(opened, event, name):
    require(opened.pop(event["id"], None) == name, f"closed, but not open: {event}")


class Checker:
    def __init__(self):
        self.counts = Counter()
        self.digest = 0
        """Of every message, in order. Two runs of one seed must agree on it."""
        self.stories = defaultdict(Story)
        self.rings = Counter()
        """Alarms, by camera and name."""
        self.recent = []
        """The events that have yet to be looked for in the history."""
        self.trace = lambda text: None
        self._decided = self._stored = 0
        self._may_be_lost = set()

    def note_decided(self, event):
        """The daemon has read this from a worker."""
        self._decided += 1
        self.stories[event["camera"]].expected.append((self._decided, _content(event)))

    def note_stored(self):
        """The daemon has had the time and the disk to store all that it has read."""
        self._stored = self._decided

    def note_death(self):
        self._may_be_lost.update(range(self._stored + 1, self._decided + 1))
        self._stored = self._decided

    def note_step_back(self, cameras):
        for camera in cameras:
            self.stories[camera].rewinds.update(TRACKS)

    def receive(self, topic, payload):
        self.digest = zlib.crc32(topic.encode() + payload, self.digest)
        levels = topic.split("/")
        if levels[1] != "cameras" or len(levels) != 4 or levels[3] not in _LEAVES:
            self.trace(f"{topic} {payload[:40]}")
            return
        event = json.loads(payload) if payload.startswith(b"{") else msgpack.unpackb(payload)
        self.trace(str({key: event[key] for key in event if key not in ("distribution", "steps")}))
        is_in_place = event["camera"] == levels[2] and event["type"] in _LEAVES[levels[3]]
        require(is_in_place, f"{event} came on {topic}")
        story, seq, content = self.stories[event["camera"]], event["seq"], _content(event)
        last, checksum = len(story.checksums), zlib.crc32(content.encode())
        if seq <= last:
            require(story.checksums[seq - 1] == checksum, f"a seq is used twice: {event}")
            self.counts["duplicates"] += 1
            return
        require(seq == last + 1, f"lost or reordered: seq {last} is followed by {event}")
        story.checksums.append(checksum)
        self.counts[event["type"]] += 1
        self.recent.append(event)
        if event["type"] == "alarm":
            self.rings[event["camera"], event["name"]] += 1
        if _is_from_parser(event):
            while story.expected and story.expected[0][1] != content:
                self._pass_over(story)
            require(story.expected, f"no parser decided {event}")
            self._may_be_lost.discard(story.expected.popleft()[0])
        story.follow(event)

    def check_alarm_is_on(self, name, cameras):
        for camera in cameras:
            is_on = name in self.stories[camera].alarms.values()
            require(is_on, f"an alarm is lost: {name} of {camera} should be on")

    def check_at_rest(self, cameras, now):
        """After a while with no fault, no action and no cause for an alarm but `idle`."""
        for camera, story in self.stories.items():
            while story.expected:
                self._pass_over(story)
            require(not story.started, f"never closed: {camera} started {story.started}")
            on = sorted(story.alarms.values())
            due = ["idle"] if "idle" in cameras.get(camera, ()) else []
            require(on == due, f"never closed, or lost: {camera} has the alarms {on}, not {due}")
            for track in TRACKS if camera in cameras else ():
                late = now - story.covered.get(track, 0)
                require(-3 < late < 60, f"time is not tiled: {camera} ends {late:.0f} s ago")

    def forget_steps_back(self, cameras):
        """These have caught up with the clock."""
        for camera in cameras:
            self.stories[camera].rewinds.clear()

    def check_retained(self, retained, prefix, cameras, status):
        """`cameras` gives the names of each one's alarms. The topics must agree with the events."""
        exact, optional = {f"{prefix}/daemons/box/status": "online"}, set()
        for camera, alarms in cameras.items():
            story, base = self.stories[camera], f"{prefix}/cameras/{camera}"
            exact |= {f"{base}/status": status, f"{base}/daemon": "box"}
            for label in LABELS:
                exact[f"{base}/state/{label}"] = "ON" if label in story.started.values() else "OFF"
                optional.add(f"{base}/last/{label}")
            for name in alarms:
                exact[f"{base}/alarm/{name}"] = "ON" if name in story.alarms.values() else "OFF"
                optional.add(f"{base}/alarm_details/{name}")
        shown = {topic: text.decode() for topic, text in retained.items() if topic not in optional}
        devices = [shown.pop(topic) for topic in [*shown] if topic.startswith("homeassistant/")]
        wrong = sorted(shown.items() ^ exact.items())
        require(not wrong, f"a retained topic sticks, or is missing: {wrong}")
        owners = sorted(c for c in self.stories for d in devices if f"{prefix}/cameras/{c}/" in d)
        is_right = owners == sorted(cameras) and len(devices) == len(cameras)
        require(is_right, f"a retained topic sticks: {len(devices)} devices, for {owners}")

    def _pass_over(self, story):
        number, content = story.expected.popleft()
        require(number in self._may_be_lost, f"lost or reordered: {content}")
        self._may_be_lost.remove(number)
        self.counts["never stored"] += 1


def _content(event):
    return json.dumps({key: event[key] for key in sorted(event) if key != "seq"})


def _is_from_parser(event):
    """The others are the main process's: alarms, and what it says for a parser that died."""
    if event["type"] == "withdrawn":
        return event["reason"] != "crashed"
    if event["type"] == "gap":
        return event["track"] is None
    return event["type"] not in _LEAVES["alarms"]
