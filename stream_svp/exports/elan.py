"""An ELAN document: a tier of actions for each track, with their steps in a child tier."""

import itertools
import mimetypes
from collections.abc import Sequence
from datetime import UTC, datetime
from pathlib import Path
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from stream_svp.events import Action
from stream_svp.exports import Parse

_SCHEMA = {
    "xmlns:xsi": "http://www.w3.org/2001/XMLSchema-instance",
    "xsi:noNamespaceSchemaLocation": "http://www.mpi.nl/tools/elan/EAFv3.0.xsd",
}


def as_elan(video: Path, parses: Sequence[Parse]) -> str:
    now = datetime.now(UTC).isoformat(timespec="seconds")
    root = Element("ANNOTATION_DOCUMENT", _SCHEMA, AUTHOR="", DATE=now, FORMAT="3.0", VERSION="3.0")
    header = SubElement(root, "HEADER", MEDIA_FILE="", TIME_UNITS="milliseconds")
    kind = mimetypes.guess_type(video)[0] or "video/*"
    SubElement(header, "MEDIA_DESCRIPTOR", MEDIA_URL=video.resolve().as_uri(), MIME_TYPE=kind)
    order, numbers = SubElement(root, "TIME_ORDER"), itertools.count(1)

    def slot(seconds: float) -> str:
        name = f"ts{len(order) + 1}"
        SubElement(order, "TIME_SLOT", TIME_SLOT_ID=name, TIME_VALUE=str(round(seconds * 1000)))
        return name

    def annotate(tier: Element, start: float, end: float, text: str) -> None:
        slots = {"TIME_SLOT_REF1": slot(start), "TIME_SLOT_REF2": slot(end)}
        outer, name = SubElement(tier, "ANNOTATION"), f"a{next(numbers)}"
        annotation = SubElement(outer, "ALIGNABLE_ANNOTATION", slots, ANNOTATION_ID=name)
        SubElement(annotation, "ANNOTATION_VALUE").text = text

    def add_tiers(name: str, actions: Sequence[Action]) -> None:
        parent = SubElement(root, "TIER", TIER_ID=name, LINGUISTIC_TYPE_REF="action")
        child = {"TIER_ID": f"{name} (steps)", "PARENT_REF": name}
        steps = SubElement(root, "TIER", child, LINGUISTIC_TYPE_REF="step")
        for action in actions:
            annotate(parent, action.start, action.end, action.label)
            for step in action.steps:
                # Learned steps are left out. Read back, they would be taught as if labelled.
                if step.confidence is not None or not step.step.isdecimal():
                    annotate(steps, step.start, step.end, step.step)

    for parse in parses:
        actors = dict.fromkeys(action.actor for action in parse.actions) or [None]
        for actor, track in itertools.product(actors, range(len(parse.model.tracks))):
            name = f"{parse.region or ''} actions {track + 1 if track else ''}".strip()
            name += f" of actor {actor}" if actor else ""  # a tier's annotations may not overlap
            actions = [one for one in parse.actions if (one.actor, one.track) == (actor, track)]
            for depth, layer in enumerate(_layers(actions)):
                add_tiers(f"{name}, interruptions {depth}" if depth else name, layer)

    timed = {"GRAPHIC_REFERENCES": "false", "TIME_ALIGNABLE": "true"}
    SubElement(root, "LINGUISTIC_TYPE", timed, LINGUISTIC_TYPE_ID="action")
    SubElement(root, "LINGUISTIC_TYPE", timed, LINGUISTIC_TYPE_ID="step", CONSTRAINTS="Included_In")
    SubElement(root, "CONSTRAINT", STEREOTYPE="Included_In", DESCRIPTION="Within the parent's time")
    SubElement(header, "PROPERTY", NAME="lastUsedAnnotationId").text = str(next(numbers) - 1)
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'


def _layers(actions: Sequence[Action]) -> list[list[Action]]:
    """An action that interrupts a cycle overlaps it, so it needs another tier."""
    layers: list[list[Action]] = [[]]
    for action in sorted(actions, key=lambda action: action.start):
        free = (layer for layer in layers if not layer or layer[-1].end <= action.start)
        if (layer := next(free, None)) is None:
            layers.append(layer := [])
        layer.append(action)
    return layers
