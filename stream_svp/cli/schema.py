import json

from stream_svp import events

_Line = (
    events.Started
    | events.Action
    | events.Withdrawn
    | events.Segment
    | events.Gap
    | events.Alarm
    | events.Cleared
    | events.CameraStatus
    | events.DaemonStatus
)


def schema() -> None:
    """Print the JSON Schema that every event fits."""
    from pydantic import ConfigDict, TypeAdapter

    config = ConfigDict(use_attribute_docstrings=True)
    adapter = TypeAdapter(tuple[_Line, events.Event], config=config)
    generated = adapter.json_schema(mode="serialization")
    definitions = generated["$defs"]
    common = definitions.pop("Event")["properties"]  # Pydantic skips the docstrings of a base class
    common["type"] = {"description": "Says which other fields there are."}
    for definition in definitions.values():
        fields = definition["properties"]
        for name in fields:
            fields[name] = common.get(name, {}) | fields[name]
            del fields[name]["title"]  # code generators would make a type of each
        definition["required"][:0] = [name for name in ("v", "type") if name in fields]
    document = {
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "title": "stream-svp event",
        "description": "Times are in seconds. Ignore any field that you do not know.",
        "oneOf": generated["prefixItems"][0]["anyOf"],
        "$defs": definitions,
    }
    print(json.dumps(document, indent=2))
