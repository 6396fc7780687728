"""Delivery by a process that gets little CPU, so that each turn of its loop is long."""

import asyncio
import time
from contextlib import closing

import pytest

from stream_svp.delivery.mqtt.broker import Broker
from stream_svp.delivery.mqtt.connection import Connection, Message
from stream_svp.delivery.mqtt.retained_topics import RetainedTopics
from stream_svp.delivery.mqtt.topics import Topics
from stream_svp.delivery.mqtt.views import ViewOutline
from stream_svp.delivery.outbox import Outbox
from test_broker_limits import gap, publishing, until


@pytest.mark.parametrize("version", ["5", "3.1.1"])
def test_cameras_are_sent_side_by_side_and_each_in_order(tmp_path, mosquitto, monkeypatch, version):
    in_flight, moments, publish = [], [], Connection.publish

    async def watched(connection, message):
        in_flight.append(message.topic)
        moments.append([*in_flight])
        await publish(connection, message)
        in_flight.remove(message.topic)

    async def scenario(outbox):
        async with publishing(outbox, mosquitto.url, version):
            await until(lambda: not outbox.depth)

    monkeypatch.setattr(Connection, "publish", watched)
    with closing(Outbox(tmp_path / "state")) as outbox:
        outbox.add([gap(f"camera-{number}") for _ in range(5) for number in range(30)])
        asyncio.run(scenario(outbox))
    assert max(sum(topic.endswith("segments") for topic in topics) for topics in moments) == 20
    assert all(len(topics) == len(set(topics)) for topics in moments)


def test_time_that_this_process_loses_is_not_held_against_the_broker(mosquitto, monkeypatch):
    """The answer comes at once, but behind other messages, and is read a minute later."""

    async def scenario():
        loop = asyncio.get_running_loop()
        with closing(await Connection.open(Broker.from_url(mosquitto.url))) as connection:
            await connection.subscribe("t")
            for _ in range(5):
                mosquitto.publish("t", "first")
            sending = asyncio.create_task(connection.publish(Message("u", "late")))
            await asyncio.sleep(0)
            monkeypatch.setattr(loop, "time", lambda: time.monotonic() + 60)
            await sending
            return (await connection.receive()).payload

    assert asyncio.run(scenario()) == b"first"


def test_a_retained_message_that_was_refused_is_tried_again(tmp_path):
    def send(refusal=None):
        sent = []
        for messages in retained.unsent():
            for message in messages:
                sent.append(message[:2])
                retained.refusals.pop(message.topic, None)
                retained.refusals |= {message.topic: refusal} if refusal else {}
        return sent

    with closing(Outbox(tmp_path)) as outbox:
        retained = RetainedTopics(outbox, Topics(), "box", None)
        retained.show_cameras({"door": {"door": ViewOutline(["fall"])}})
        send()
        retained.show_cameras({"door": {"door": ViewOutline(["walk"])}})
        refused = send("Quota exceeded")
        assert refused == [("svp/cameras/door/state/fall", ""), *refused[1:]]
        assert ("svp/cameras/door/state/walk", "OFF") in refused
        for expected in (refused, []):
            retained.retry_refused()
            assert send() == expected
