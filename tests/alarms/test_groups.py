"""A rule that spans cameras: its settings, and the daemon's timer for it."""

import tomllib
from contextlib import closing

import pytest

from alarm_scripts import FLOOR, motion_in
from servers import free_port
from stream_svp import InputError
from stream_svp.alarms.sightings import Moment
from stream_svp.daemon.alarm_keeper import AlarmKeeper
from stream_svp.daemon.plan import Plan
from stream_svp.delivery.outbox import Outbox
from stream_svp.settings.schema import Settings
from support import FORMAT_1, wait_until

CAMERAS = f"""
[cameras]
hall = {{ source = "rtsp://127.0.0.1/1", model = "people", time_zone = "UTC", alarms = false }}
kitchen = {{ source = "rtsp://127.0.0.1/2", model = "people", alarms = false }}
yard = {{ source = "rtsp://127.0.0.1/3", model = "{FORMAT_1 / "scene.svp"}" }}
tape = {{ source = "{FORMAT_1 / "unseen.npy"}", model = "{FORMAT_1 / "arrays.svp"}" }}
"""
FLAT = 'cameras = ["hall", "kitchen"]\n'
STILL = 'alarms.still = { without = "motion", for = 100 }'
MOVING = {"moved": motion_in(FLOOR)}


def plan_of(text, name="flat"):
    return Plan.of(Settings.checked(tomllib.loads(f"{CAMERAS}[groups.{name}]\n{text}")))


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        (f'cameras = ["hall", "attic"]\n{STILL}', "no camera 'attic', only hall, kitchen"),
        (f"cameras = []\n{STILL}", "at least 1"),
        (STILL, "tape is a recording"),
        (FLAT, "alarms: this is required"),
        (FLAT + 'alarms.a = { when = "fall" }', "`when` is for one camera's alarm"),
        (FLAT + 'alarms.a = { without = "person", for = 9, inside = "bed" }', "`inside` is for"),
        (FLAT + 'alarms.a = { without = "video", for = 9 }', "each camera its own"),
        (
            'cameras = ["hall", "yard"]\nalarms.a = { without = "person", for = 9 }',
            "for yard, only",
        ),
    ],
)
def test_a_group_that_cannot_work_is_refused_by_name(text, complaint):
    with pytest.raises(InputError, match=r"groups\.flat") as refused:
        plan_of(text)
    assert complaint in str(refused.value)


def test_a_group_cannot_have_a_cameras_name():
    with pytest.raises(InputError, match="a camera publishes under that name"):
        plan_of(FLAT + STILL, name="hall")


def test_a_group_keeps_its_cameras_hours_unless_it_has_a_time_zone():
    rule = 'alarms.a = { without = "person", for = "2h", hours = "8-20" }'
    plans = plan_of(FLAT + rule), plan_of(f'{FLAT}time_zone = "Asia/Tokyo"\n{rule}')
    assert [str(plan.rules["flat"][0].hours.zone) for plan in plans] == ["UTC", "Asia/Tokyo"]


class Flat:
    """The daemon's main process, and its clock."""

    def __init__(self, outbox):
        self._outbox, self._now, self.story = outbox, 0, []

    def time(self):
        return 1.8e9 + self._now

    def monotonic(self):
        return self._now

    def start(self, text, down_for=0):
        self._now += down_for
        self.keeper = AlarmKeeper(self._outbox, self)
        return self._note(self.keeper.use_plan(plan_of(text)))

    def watch(self, seconds, paused=(), **seen):
        """`seen` is what each camera shows. The others are blind."""
        for _ in range(seconds):
            self._now += 1
            self.keeper.follow((view, Moment(self.time(), 1, True, **seen[view])) for view in seen)
            offline = {"hall", "kitchen"} - {*seen, *paused}
            self._note(self.keeper.count_blind_time(offline, paused))
        return self

    def _note(self, events):
        self._outbox.add(events)
        assert {event.camera for event in events} <= {"flat"}
        self.story += [(getattr(event, "reason", "alarm"), self._now) for event in events]
        return self


@pytest.fixture
def flat(tmp_path):
    with closing(Outbox(tmp_path)) as outbox:
        yield Flat(outbox).start(FLAT + STILL)


def test_motion_in_any_of_its_cameras_counts_and_in_no_other(flat):
    flat.watch(150, hall=MOVING, kitchen={}).watch(150, hall={}, kitchen=MOVING)
    flat.watch(150, hall={}, kitchen={}, yard=MOVING).watch(1, hall=MOVING)
    assert flat.story == [("alarm", 400), ("ended", 451)]


def test_so_does_a_person(flat):
    flat.start(FLAT + STILL.replace("motion", "person"))
    flat.watch(150, hall={"boxes": {1: FLOOR}}, kitchen={}).watch(150, hall=MOVING)
    assert flat.story == [("alarm", 250)]


@pytest.mark.parametrize("state", [{"hall": {}}, {"hall": {}, "paused": ["kitchen"]}, {}], ids=str)
def test_a_camera_that_is_blind_or_paused_does_not_silence_it(flat, state):
    assert flat.watch(150, **state).story == [("alarm", 100)]


def test_its_time_stands_while_all_are_paused_or_the_daemon_is_down(flat):
    flat.watch(30).watch(500, paused=["hall", "kitchen"]).watch(30)
    assert flat.start(FLAT + STILL, down_for=1000).watch(50).story == [("alarm", 1600)]


def test_its_alarm_outlasts_a_restart_and_a_change_of_cameras(flat):
    flat.watch(110).start(f'cameras = "hall"\n{STILL}', down_for=10).watch(200, kitchen=MOVING)
    assert flat.start(FLAT + STILL.replace("still", "b")).story == [
        ("alarm", 100),
        ("removed", 320),
    ]


def test_it_is_published_and_acknowledged_under_the_groups_name(daemon, mosquitto):
    inbox, flat = mosquitto.subscribe(), "svp/cameras/flat"
    cameras = dict.fromkeys(["hall", "kitchen"], f"rtsp://127.0.0.1:{free_port()}/")
    groups = {"flat": {"alarms": {"still": {"without": "motion", "for": 1}}}}
    daemon.configure(cameras, groups=groups).start()
    wait_until(lambda: inbox.latest(f"{flat}/alarm/still") == "ON")
    assert daemon.health()["alarms"] == {"flat": ["still"]}

    wait_until(lambda: mosquitto.publish(f"{flat}/acknowledge", "still") or inbox.events("cleared"))
    wait_until(lambda: inbox.latest(f"{flat}/alarm/still") == "OFF")
    told = [(event["camera"], event["seq"], event.get("reason")) for event in inbox.events()]
    assert told == [("flat", 1, None), ("flat", 2, "acknowledged")]
    leaves = {topic.removeprefix(flat) for topic in mosquitto.retained() if topic.startswith(flat)}
    assert leaves == {"/alarm/still", "/alarm_details/still", "/daemon"}

    daemon.configure(cameras).reload()
    wait_until(lambda: not any(topic.startswith(flat) for topic in mosquitto.retained()))
    assert "Traceback" not in daemon.log()
