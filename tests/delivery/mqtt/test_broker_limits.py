"""Brokers that limit or refuse things. Events must flow wherever they can."""

import asyncio
import json
import time
from contextlib import asynccontextmanager, closing

import pytest

from picky_broker import NO_WILDCARDS, RECEIVE_ONE, picky
from servers import Mosquitto
from stream_svp import Gap
from stream_svp.delivery.commands import Switch
from stream_svp.delivery.mqtt.broker import Broker
from stream_svp.delivery.mqtt.connection import Connection, Message
from stream_svp.delivery.mqtt.failures import UnsendableError
from stream_svp.delivery.mqtt.publisher import Publisher
from stream_svp.delivery.mqtt.retained_topics import RetainedTopics
from stream_svp.delivery.mqtt.topics import Topics
from stream_svp.delivery.mqtt.views import ViewOutline
from stream_svp.delivery.outbox import Outbox
from support import cli, wait_until

pytestmark = pytest.mark.servers

both_versions = pytest.mark.parametrize("version", ["5", "3.1.1"])


def gap(camera="door", size=1):
    return Gap(camera=camera, seq=0, decided_at=1, start=0, end=1, reason="x" * size)


def limited(tmp_path, settings):
    return Mosquitto(tmp_path / "broker", f"allow_anonymous true\n{settings}")


async def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "timed out"
        await asyncio.sleep(0.02)


@asynccontextmanager
async def publishing(outbox, url, version, obey=print):
    retained = RetainedTopics(outbox, Topics(), "box", "homeassistant")
    outline = ViewOutline(["fall", "walk", "sit"])
    retained.show_cameras({name: {name: outline} for name in ("door", "yard")})
    publisher = Publisher(outbox, retained, Broker.from_url(url, version), "json", obey)
    task = asyncio.create_task(publisher.run())
    try:
        yield publisher
        assert not task.done()
    finally:
        task.cancel()
        await asyncio.wait([task])


def publish(tmp_path, url, version, events, left=0):
    """Gives the problems that `/health` would show, once only `left` events wait."""

    async def scenario(outbox):
        async with publishing(outbox, url, version) as publisher:
            await until(lambda: outbox.depth == left and publisher.connected)
            return "\n".join(publisher.problems + outbox.losses.notices)

    with closing(Outbox(tmp_path / "state")) as outbox:
        outbox.add(events)
        return asyncio.run(scenario(outbox))


def assert_received(inbox, *seqs):
    wait_until(lambda: len(inbox.events()) >= len(seqs))
    assert tuple(event["seq"] for event in inbox.events()) == seqs


@both_versions
def test_what_is_too_large_blocks_nothing(tmp_path, version, caplog):
    with limited(tmp_path, "max_packet_size 2000") as broker:
        inbox = broker.subscribe()
        problems = publish(tmp_path, broker.url, version, [gap(), gap(size=2100), gap()])
        assert_received(inbox, 1, 3)
        assert broker.retained()["svp/cameras/door/state/fall"] == "OFF"
    for told in (problems, caplog.text):
        assert "refuses homeassistant/device/" in told
        assert "door: the gap with seq 2 is not sent" in told
    assert json.loads((tmp_path / "state/unsent.jsonl").read_text())["seq"] == 2


def test_a_payload_limit_that_is_not_announced(tmp_path):
    with limited(tmp_path, "message_size_limit 2000") as broker:
        inbox = broker.subscribe()
        assert "seq 2 is not sent" in publish(
            tmp_path, broker.url, "5", [gap(), gap(size=2100), gap()]
        )
        assert_received(inbox, 1, 3)


def test_the_limit_on_size_is_kept_to_the_byte(tmp_path):
    async def scenario(url):
        with closing(await Connection.open(Broker.from_url(url))) as connection:
            # 3 bytes of fixed header, 3 of topic, 2 of id and 1 of properties
            await connection.publish(Message("t", bytes(491)))
            with pytest.raises(UnsendableError, match="501 bytes"):
                await connection.publish(Message("t", bytes(492)))

    with limited(tmp_path, "max_packet_size 500") as broker:
        asyncio.run(scenario(broker.url))


@both_versions
@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ("retain_available false", ["no retained messages"]),
        ("max_qos 0", ["only QoS 0"]),
        ("retain_available false\nmax_qos 0", ["no retained messages", "only QoS 0"]),
        ("max_inflight_messages 1", []),
    ],
)
def test_a_broker_with_less_to_offer(tmp_path, version, settings, expected):
    with limited(tmp_path, settings) as broker:
        inbox = broker.subscribe("-q", "0")
        problems = publish(tmp_path, broker.url, version, [gap()] * 3).splitlines()
        assert_received(inbox, 1, 2, 3)
        assert inbox.texts("svp/cameras/door/state/fall") == ["OFF"]
    assert len(problems) == len(expected)
    assert all(part in problem for part, problem in zip(expected, problems, strict=True))


def test_the_servers_keep_alive_is_kept(tmp_path):
    async def scenario(url):
        with closing(await Connection.open(Broker.from_url(url))) as connection:
            log = tmp_path / "broker/server.log"
            await until(lambda: log.read_text().count("PINGREQ") >= 2, seconds=30)  # not 2 x 20 s
            await connection.publish(Message("t", "still connected"))

    with limited(tmp_path, "log_type all") as broker, picky(broker, announces=b"\x13\0\1") as url:
        asyncio.run(scenario(url))


@both_versions
def test_a_refused_will(tmp_path, mosquitto, version):
    inbox = mosquitto.subscribe()
    with picky(mosquitto, refuses_will=True) as url:
        assert "refuses a last will" in publish(tmp_path, url, version, [gap()])
    assert_received(inbox, 1)


def test_an_acl_that_allows_only_events(tmp_path):
    (tmp_path / "acl").write_text("topic read #\ntopic ready\ntopic svp/cameras/+/segments\n")
    with limited(tmp_path, f"acl_file {tmp_path}/acl") as broker:
        inbox = broker.subscribe()
        assert "more topics" in publish(tmp_path, broker.url, "5", [gap()] * 2)
        assert_received(inbox, 1, 2)


@both_versions
def test_a_broker_that_hangs_up_on_what_it_denies(tmp_path, mosquitto, version):
    """The denied camera's events wait, since the fault is not in any one of them."""
    inbox = mosquitto.subscribe()
    with picky(mosquitto, hangs_up_on=[b"homeassistant/", b"yard/segments"]) as url:
        problems = publish(tmp_path, url, version, [gap("yard"), gap(), gap("yard"), gap()], left=2)
    assert [event["seq"] for event in wait_until(lambda: inbox.events(camera="door")[1:])] == [2]
    assert "refuses the events of yard" in problems
    assert "refuses homeassistant/device/" in problems
    assert publish(tmp_path, mosquitto.url, version, []) == ""
    wait_until(lambda: len(inbox.events(camera="yard")) == 2)


@pytest.mark.parametrize(
    "habit",
    [
        {"announces": NO_WILDCARDS + RECEIVE_ONE, "refuses_filters": [b"+"]},
        {"refuses_filters": [b"+"]},
    ],
)
def test_commands_are_heard_without_wildcards(tmp_path, mosquitto, habit):
    async def scenario(outbox, url):
        commands = []
        async with publishing(outbox, url, "5", commands.append) as publisher:
            await until(lambda: commands)
            return commands, publisher.problems

    mosquitto.publish("svp/cameras/yard/enabled/set", "OFF", "-r")
    with closing(Outbox(tmp_path / "state")) as outbox, picky(mosquitto, **habit) as url:
        assert asyncio.run(scenario(outbox, url)) == ([Switch("yard", False, True)], [])


@both_versions
def test_a_refused_subscription_is_reported(tmp_path, mosquitto, version, caplog):
    with picky(mosquitto, refuses_filters=[b"enabled/set", b"#"]) as url:
        problems = publish(tmp_path, url, version, [gap()])
        watching = cli("watch", url, "--mqtt-version", version, status=1)
    for told in (problems, caplog.text):
        assert "refuses the subscription to svp/cameras/door/enabled/set" in told
    assert "refuses the subscription to svp/#" in watching.stderr


def test_watch_says_that_it_needs_wildcards(mosquitto):
    with picky(mosquitto, announces=NO_WILDCARDS) as url:
        assert "allows no wildcards" in cli("watch", url, status=1).stderr
