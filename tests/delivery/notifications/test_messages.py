"""Who is told what, and when."""

from contextlib import closing

import pytest

from homes import DOWN, NIGHT, WALKING, in_a_home, url
from stream_svp import Action, Gap
from stream_svp.delivery import incidents
from stream_svp.delivery.commands import Switch
from stream_svp.delivery.notifications import notifier
from stream_svp.delivery.outbox import Outbox

RINGS = "Someone is on the floor"
ANSWERED, OVER = "the alarm has been answered", "the alarm is over"
MISSED = "an alarm rang, and is over"
HOUR = 3600


def always(_message):
    return True


def with_neighbour(home, **keys):
    home.values["notify"]["neighbour"] = {"url": url("neighbour"), **keys}


async def lie_and_rise(home, seconds=70):
    await home.pass_(seconds, bedroom=DOWN)
    await home.pass_(40, bedroom=WALKING)


@in_a_home
async def test_a_message_says_what_where_and_since_when_and_another_that_it_is_over(home):
    await home.start()
    await lie_and_rise(home, 300)

    rings, over = home.inbox()
    assert rings.body == "Mum's bedroom: Someone is on the floor, since 03:00 CET (60 s)."
    assert rings.time == pytest.approx(NIGHT + 61, abs=1)
    assert over.title == "Mum's bedroom: the alarm is over"
    assert "from 03:00 CET to 03:05 CET (5 min)" in over.body
    health = home.daemon.health()
    assert (health["problems"], health["outbox_depth"], health["messages_waiting"]) == ([], 0, 0)


@in_a_home
async def test_one_that_rings_again_is_one_incident_with_all_the_time_on_the_floor(home):
    await home.start()
    await home.pass_(100, bedroom=DOWN)
    assert home.acknowledge("Ann", "on my\nway") == "done"
    assert home.acknowledge("Bob") == "no such alarm"
    await home.pass_(400)
    await home.kill()
    await home.start()
    await home.pass_(700)
    home.acknowledge("Cy")
    await lie_and_rise(home, 200)

    assert home.titles() == [RINGS, ANSWERED, f"Again: Mum's bedroom: {RINGS}", ANSWERED, OVER]
    assert 'Ann answered at 03:01 CET: "on my way"' in home.inbox()[1].body
    (row,) = home.history()
    assert (row.rings, row.outcome, row.told, row.answered_by) == (2, "ended", ("son",), "Ann, Cy")
    assert row.seconds == pytest.approx(1400, abs=5)
    assert row.answered_at - row.rang_at == pytest.approx(40, abs=1)


@in_a_home
async def test_those_with_after_are_told_only_if_nobody_has_answered_by_then(home):
    with_neighbour(home, after="5m")
    await home.start()
    await home.pass_(60 + 290, bedroom=DOWN)
    home.acknowledge()
    await lie_and_rise(home, 100)
    await lie_and_rise(home, 60 + 200)
    assert home.inbox("neighbour") == []

    await home.pass_(60 + 100, bedroom=DOWN)
    await home.kill()
    await home.start()
    home.started_at -= HOUR
    await home.pass_(190)
    assert home.inbox("neighbour") == []
    await lie_and_rise(home, 20)
    assert home.titles("neighbour") == [RINGS, OVER]
    assert "Nobody has answered for 5 min." in home.inbox("neighbour")[0].body
    (row,) = [row for row in home.history() if "neighbour" in row.told]
    assert row.seconds == pytest.approx(370, abs=3)


@pytest.mark.parametrize(("step", "restarts"), [(-HOUR, True), (-HOUR, False), (HOUR, False)])
@in_a_home
async def test_setting_the_clock_leaves_an_incident_its_length(home, step, restarts):
    await home.start()
    await home.pass_(100, bedroom=DOWN)
    if restarts:
        await home.stop()
    home.started_at += step
    if restarts:
        await home.start()
    await lie_and_rise(home, 200)

    (row,) = home.history()
    assert (row.start, row.seconds) == pytest.approx((NIGHT + step, 300), abs=5)
    assert "(5 min)" in home.inbox()[-1].body


@in_a_home
async def test_after_an_outage_what_rings_comes_first_and_the_rest_is_one_message(home):
    with_neighbour(home)
    home.failing[url("son")] = always
    await home.start()
    for _ in range(4):
        await lie_and_rise(home)
    await home.pass_(600, bedroom=DOWN)
    assert home.daemon.health()["problems"] == ["son cannot be told: the service answered 503"]
    assert len(home.inbox("neighbour")) == 9
    assert {row.not_reached for row in home.history()} == {("son",)}
    await home.kill()
    home.failing.clear()
    await home.start()
    await home.pass_(60)

    assert home.titles() == [RINGS, "4 alarms have stopped ringing"]
    assert "This message is 9 min late." in home.inbox()[0].body
    assert home.inbox()[1].body.count("It is over") == 4
    assert len(home.inbox("neighbour")) == 9
    assert home.daemon.health()["problems"] == []
    assert {(row.told, row.not_reached) for row in home.history()} == {(("neighbour", "son"), ())}


@in_a_home
async def test_a_new_alarm_does_not_wait_out_the_pause_between_attempts(home):
    home.failing[url("son")] = always
    await home.start()
    await lie_and_rise(home)
    await home.pass_(HOUR / 2)
    assert len(home.attempts) < 50
    await home.pass_(59, bedroom=DOWN)
    home.failing.clear()
    await home.pass_(3)
    assert RINGS in home.titles()


@in_a_home
async def test_a_fall_is_not_lost_among_many_blind_cameras(home):
    rooms = {f"room{number}": None for number in range(5)}
    home.values["cameras"] |= {name: {} for name in rooms}
    home.failing[url("son")] = always
    await home.start()
    await home.pass_(320, bedroom=DOWN, **rooms)
    home.failing.clear()
    await home.pass_(40)
    assert home.titles() == [RINGS, "5 alarms: The camera cannot see"]


@in_a_home
async def test_a_reload_may_rename_mend_add_and_remove_recipients(home):
    notify = home.values["notify"]
    notify |= {"aunt": {"url": url("typo")}, "gone": {"url": url("gone")}}
    home.failing[url("typo")] = always
    await home.start()
    await lie_and_rise(home)
    await home.pass_(70, bedroom=DOWN)

    notify["Tom"] = notify.pop("son")
    notify["aunt"]["url"] = url("aunt")
    notify["new"] = {"url": url("new")}
    del notify["gone"]
    assert await home.daemon.reload() is None
    await lie_and_rise(home)

    assert home.titles("son") == [RINGS, OVER, RINGS, OVER]
    assert home.titles("aunt") == [RINGS, MISSED, OVER]
    assert home.titles("new") == [RINGS, OVER]
    assert home.titles("gone") == [RINGS, OVER, RINGS]
    assert "gone" in home.history()[1].told


@pytest.mark.parametrize("is_answered", [False, True])
@in_a_home
async def test_an_alarm_that_loses_its_rule_is_not_called_over(home, is_answered):
    home.values["cameras"]["hall"] = {}
    await home.start()
    await home.pass_(70, bedroom=DOWN)
    if is_answered:
        home.acknowledge()
    del home.values["cameras"]["bedroom"]
    await home.daemon.reload()
    await home.pass_(5)
    assert home.titles()[-1] == "the alarm has stopped"
    assert "may not really be over" in home.inbox()[-1].body


@in_a_home
async def test_each_is_told_only_of_their_alarms_and_cameras_and_those_cameras_groups(home):
    home.values["cameras"] |= {"hall": {}, "shed": {}}
    still = {"alarms": {"still": {"without": "motion", "for": 100}}}
    home.values["groups"] = {"flat": {"cameras": ["bedroom", "hall"], **still}}
    home.values["notify"] = {
        "son": {"url": url("son"), "cameras": "bedroom"},
        "caretaker": {"url": url("caretaker"), "alarms": ["camera_down"]},
    }
    await home.start()
    await home.pass_(320, bedroom=DOWN, shed=None)
    assert home.titles() == [RINGS, "flat: Nothing has moved (still)"]
    assert home.titles("caretaker") == ["shed: The camera cannot see"]


@in_a_home
async def test_a_picture_goes_with_its_alarm_unless_the_service_refuses_it(home):
    home.values["defaults"]["alarms"] = {"fallen": {"when": "on_floor", "picture": True}}
    with_neighbour(home)
    home.failing[url("neighbour")] = lambda message: message.picture
    await home.start()
    await lie_and_rise(home, 10)
    assert [message.picture for message in home.inbox()] == [b"a picture", None]
    assert home.titles("neighbour") == [RINGS, OVER]
    assert not any(b"a picture" in file.read_bytes() for file in home.folder.iterdir())


@in_a_home
async def test_nothing_is_tried_or_kept_for_ever(home, monkeypatch):
    monkeypatch.setattr(notifier, "MOST_FAILURES", 40)
    monkeypatch.setattr(incidents, "MAX_OVER", 1)
    home.failing[url("son")] = always
    await home.start()
    await lie_and_rise(home)
    await lie_and_rise(home)
    assert home.daemon.health()["messages_waiting"] == 1
    await home.stop()
    monkeypatch.setattr(notifier, "MOST_FAILURES", 1)
    await home.start()
    await home.pass_(5)
    assert home.daemon.health()["messages_waiting"] == 0
    assert [row.not_reached for row in home.history()] == [("son",), ("son",)]


def happened(kind, start, seconds, **fields):
    common = {"camera": "bedroom", "seq": 0, "live": True, "decided_at": start + seconds}
    if kind is Action:
        fields |= {"track": 0, "confidence": 1, "steps": (), "end_reason": "", "model": ""}
        fields |= {"id": str(start)}
    return kind(**common, start=start, end=start + seconds, **fields)


async def skip_to(home, hours):
    """Since 03:00 on the first day, with the daemon down."""
    await home.stop()
    home.started_at = NIGHT + hours * HOUR - home.monotonic()
    await home.start()


@in_a_home
async def test_the_daily_report_says_who_was_up_and_what_was_blind(home):
    home.values["notify"]["son"]["daily"] = "9 am"
    await home.start()
    home.events = [happened(Action, NIGHT + h * HOUR, 5, label="walk") for h in (0, 4.2, 5.5)]
    await home.pass_(2)
    await skip_to(home, 5.99)
    assert home.inbox() == []
    await home.pass_(60)
    await skip_to(home, 7)
    home.events = [happened(Gap, NIGHT + 7 * HOUR, 1200, reason="camera_lost")]
    await home.pass_(2)
    await skip_to(home, 24 + 6.5)
    await home.pass_(65)

    good, bad = home.inbox()
    assert good.title == "Daily report: all is well"
    assert good.body.splitlines() == [
        "Mum's bedroom: someone was first seen up at 07:12 CET, and last at 08:30 CET.",
        "No camera was blind in the last 24 hours.",
        "No alarm rang.",
    ]
    assert bad.title == "Daily report: please check"
    assert bad.body.splitlines() == [
        "Mum's bedroom: nobody has been seen up since 04:00 CET.",
        "Mum's bedroom: the camera was blind for 20 min in the last 24 hours.",
        "No alarm rang.",
        "This message is 31 min late.",
    ]


@in_a_home
async def test_the_heartbeat_goes_only_while_all_is_well(home):
    async def beats(seconds=180, **scenes):
        await home.pass_(10, **scenes)
        before = len(home.beats)
        await home.pass_(seconds)
        return len(home.beats) - before

    home.values["heartbeat"] = "https://pings.invalid/key"
    await home.start()
    assert await beats() == 3
    assert await beats(bedroom=None) == 0
    assert await beats(bedroom=DOWN) == 3
    home.failing[url("son")] = always
    home.acknowledge()
    assert await beats() == 0
    home.failing = {"https://pings.invalid/key": always}
    await home.pass_(120)
    assert home.daemon.health()["problems"] == ["the heartbeat cannot be sent: it answered 503"]
    home.failing.clear()
    home.daemon.obey(Switch("bedroom", False, until=home.time() + HOUR))
    assert await beats() == 3
    home.daemon.obey(Switch("bedroom", False))
    assert await beats() == 0


@in_a_home
async def test_a_pause_ends_by_itself_even_across_a_kill(home):
    await home.start()
    assert home.daemon.obey(Switch("attic", False)) == "no such camera"
    home.daemon.obey(Switch("bedroom", False, until=NIGHT + 100))
    await home.kill()
    await home.start()
    await home.pass_(90)
    status = home.daemon.cameras()["bedroom"]
    assert (status.status, status.paused_until) == ("disabled", NIGHT + 100)
    await home.pass_(15)
    assert home.daemon.cameras()["bedroom"].status == "online"


@in_a_home
async def test_with_no_broker_events_do_not_pile_up(home):
    await home.start()
    home.events = [happened(Action, NIGHT + n, 1, label="walk") for n in range(1000)]
    await home.pass_(30)
    assert home.daemon.health()["status"] == "ok"
    await home.kill()
    with closing(Outbox(home.folder)) as outbox:
        assert outbox.depth == 0
    assert len(home.history(kinds=("action",))) == 1000
