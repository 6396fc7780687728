"""The JSON Schema and the AsyncAPI file, held to real traffic by an independent validator."""

import json
import re
from datetime import datetime

import msgpack
import pytest
import yaml
from jsonschema import Draft202012Validator, FormatChecker
from referencing import Registry, Resource

from stream_svp import events
from stream_svp.delivery.commands import _Fields
from support import CHECKOUT, FORMATS, PROGRAM, cli, json_lines, running, wait_until
from svp_trainer.demo.camera import http_camera

DOCS = CHECKOUT / "docs"
SCHEMA = json.loads((DOCS / "events.schema.json").read_text())
API = yaml.safe_load((DOCS / "asyncapi.yaml").read_text())
REGISTRY = Registry().with_resource("events.schema.json", Resource.from_contents(SCHEMA))
VALIDATOR = Draft202012Validator(SCHEMA)
TYPES = {kind.__dataclass_fields__["type"].default for kind in events.Event.__subclasses__()}

FORMAT_CHECKER = FormatChecker([])
FORMAT_CHECKER.checks("date-time", ValueError)(
    lambda text: text is None or datetime.fromisoformat(text).tzinfo
)
DECODERS = {
    "text/plain": bytes.decode,
    "application/json": json.loads,
    "image/jpeg": lambda data: data.decode("latin-1") if data.startswith(b"\xff\xd8") else None,
}
DOOR = "svp/cameras/door"


def followed(item):
    """What it refers to, if that is in the AsyncAPI file."""
    if "$ref" not in item:
        return item
    found = API
    for key in item["$ref"].removeprefix("#/").split("/"):
        found = found[key]
    return found


OPERATIONS = {followed(one["channel"])["address"]: one for one in API["operations"].values()}


def address_of(topic):
    (address,) = [a for a in OPERATIONS if re.fullmatch(re.sub("{.*?}", "[^/]+", a), topic)]
    return address


def is_described(topic, payload, read_event=msgpack.unpackb):
    """Whether just one of its channel's messages fits, and names each of its fields."""
    decoders, fitting = DECODERS | {"application/vnd.msgpack": read_event}, 0
    channel = followed(OPERATIONS[address_of(topic)]["channel"])
    for message in map(followed, channel["messages"].values()):
        try:
            value = decoders[message.get("contentType", API["defaultContentType"])](payload)
        except ValueError:
            continue
        closed = message["payload"] | {"unevaluatedProperties": False}
        validator = Draft202012Validator(closed, registry=REGISTRY, format_checker=FORMAT_CHECKER)
        fitting += validator.is_valid(value)
    return fitting == 1


def test_the_file_is_what_the_command_prints():
    printed = json.loads(cli("schema").stdout)
    assert printed == SCHEMA, "run: stream-svp schema > docs/events.schema.json"
    Draft202012Validator.check_schema(printed)


def test_every_type_and_field_is_described_there_and_in_the_manual():
    manual, shapes = (DOCS / "reference/events.md").read_text(), SCHEMA["$defs"].values()
    types = {
        shape["properties"]["type"]["const"] for shape in shapes if "type" in shape["required"]
    }
    assert types == {*TYPES, "status"}
    assert all(f"\n## {name}\n" in manual for name in types)
    for shape in shapes:
        assert shape["description"]
        for name, field in shape["properties"].items():
            assert field["description"]
            assert f"`{name}`" in manual or f'"{name}"' in manual


def test_the_events_of_earlier_and_later_releases_fit_and_broken_ones_do_not():
    old = [event for path in FORMATS.glob("*/*.jsonl") for event in json_lines(path.read_text())]
    for event in old:
        VALIDATOR.validate(event)
    action = next(event for event in old if event["type"] == "action")
    VALIDATOR.validate(action | {"new": 1, "steps": [action["steps"][0] | {"new": 1}]})
    for change in {"start": "1"}, {"type": "act"}, {"steps": [{}]}, {"label": None}, {"seq": 1.5}:
        assert not VALIDATOR.is_valid(action | change)
    for name in "v", "type", "camera", "end":
        assert not VALIDATOR.is_valid({key: action[key] for key in action if key != name})
    assert not VALIDATOR.is_valid({"type": "status", "status": "online"})


def test_the_asyncapi_file_has_the_manuals_topics_and_all_of_a_commands_fields():
    rows = re.findall(r"(?m)^\| (`svp/.*?) \|", (DOCS / "reference/mqtt.md").read_text())
    written = set()
    for first, *leaves in (re.findall("`(.*?)`", row) for row in rows):
        written |= {first, *(f"{first.rpartition('/')[0]}/{leaf}" for leaf in leaves)}
    assert {re.sub("<(.*?)>", r"{\1}", topic) for topic in written} == OPERATIONS.keys()
    assert len(OPERATIONS) == len(API["channels"])
    remark = API["components"]["messages"]["remark"]
    assert remark["payload"]["properties"].keys() == _Fields.model_fields.keys()


@pytest.mark.slow
@pytest.mark.parametrize(("payload", "read"), [("msgpack", msgpack.unpackb), ("json", json.loads)])
def test_real_traffic_fits_both(daemon, mosquitto, clip, tmp_path, payload, read):
    inbox, lines = mosquitto.subscribe(), tmp_path / "watch.jsonl"
    rules = {"fallen": {"when": "walk", "picture": True, "clear_after": 600}}
    (example,) = API["components"]["messages"]["remark"]["examples"]
    with running([*PROGRAM, "watch", mosquitto.url], lines), http_camera(clip) as url:
        wait_until(lambda: "watching" in lines.with_suffix(".log").read_text())
        door = {"source": url, "alarms": rules, "clips": {"folder": "clips"}}
        ward = {"source": clip, "model": "people", "regions": {"a/b": [0, 0, 1, 1]}}
        home = {"cameras": "door", "alarms": {"idle": {"without": "sit", "for": 1}}}
        cameras = {"door": door, "ward": ward}
        daemon.configure(cameras, {"payload": payload}, groups={"home": home}).start()
        wait_until(lambda: inbox.events("started", "door"))
        daemon.worker("door").kill()  # so that it is withdrawn
        wait_until(lambda: inbox.events("action", "door") and inbox.events("alarm", "home"))
        wait_until(lambda: inbox.payloads(f"{DOOR}/alarm_picture/fallen"))
        wait_until(lambda: inbox.latest("svp/cameras/ward.a%2Fb/people"))

        mosquitto.publish(f"{DOOR}/acknowledge", json.dumps(example["payload"]))
        wait_until(lambda: inbox.events("cleared", "door"))
        for leaf, text in ("wrong", "walk"), ("missed", '{"label": "fall"}'), ("accept_view", "y"):
            mosquitto.publish(f"{DOOR}/{leaf}", text)
        mosquitto.publish(f"{DOOR}/enabled/set", "OFF")
        wait_until(lambda: inbox.latest(f"{DOOR}/status") == "disabled")
        mosquitto.publish(f"{DOOR}/enabled/set", "ON")
        wait_until(lambda: inbox.events("gap"))
        daemon.stop()
        wait_until(lambda: '"stopped"}' in lines.read_text())

    assert "ignored" not in daemon.log()
    messages = [message for message in inbox.messages() if message["topic"].startswith("svp/")]
    retained = mosquitto.retained()
    for message in messages:
        topic = message["topic"]
        assert is_described(topic, message["payload"], read), message
        delivery = {"qos": message["qos"], "retain": topic in retained}
        assert delivery == OPERATIONS[address_of(topic)]["bindings"]["mqtt"], topic
    unseen = OPERATIONS.keys() - {address_of(message["topic"]) for message in messages}
    assert unseen == {"svp/daemons/{instance}/probe"}
    printed = json_lines(lines.read_text())
    for line in printed:
        VALIDATOR.validate(line)
    assert {line["type"] for line in printed} == {*TYPES, "status"}

    segment = next(m["payload"] for m in messages if m["topic"] == f"{DOOR}/segments")
    assert not is_described(f"{DOOR}/actions", segment, read)
    assert not is_described(f"{DOOR}/segments", segment, lambda data: read(data) | {"unknown": 1})
