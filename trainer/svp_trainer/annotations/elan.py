"""ELAN's `.eaf`: annotations of top tiers are actions, and those of their children are steps."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple
from urllib.parse import unquote
from xml.etree.ElementTree import Element, ParseError

import numpy as np
from defusedxml import DefusedXmlException, ElementTree

from stream_svp.errors import InputError
from svp_trainer.annotations.reading import POINT_EVENTS, Reading
from svp_trainer.annotations.records import Interval, Row


class _Span(NamedTuple):
    where: str
    start: float
    end: float
    text: str


def rows(path: Path, text: str, reading: Reading) -> Iterator[Row]:
    document = _parse(path, text)
    video, origin = _media(path, document)
    times = _time_slots(path, document, origin)
    tiers = {tier.get("TIER_ID", ""): tier for tier in document.iterfind("TIER")}
    reading.use_tiers(tiers)
    if unknown := set(reading.tiers) - tiers.keys():
        raise InputError(f"{path} has no tier {min(unknown)!r}, only {', '.join(map(repr, tiers))}")

    def convert(span: _Span, action: _Span | None) -> Iterator[Row]:
        if span.start == span.end:
            reading.leave_out(span.where, POINT_EVENTS)
        elif span.text and (action is None or action.text):
            interval = Interval(span.start, span.end, (action or span).text, where=span.where)
            yield Row(span.where, video, interval, step=action and span.text)
        else:
            reading.leave_out(span.where, "annotations with no text")

    yield Row(str(path), video)
    for tier, child in _chosen_tiers(path, tiers, reading.tiers):
        actions = sorted(_spans(path, tier, times), key=lambda span: span.start)
        if not any(span.text for span in actions):  # the custom of one tier for each behaviour
            actions = [span._replace(text=tier.get("TIER_ID", "")) for span in actions]
        yield from reading.convert_all(convert, ((span, None) for span in actions))
        steps = list(_spans(path, child, times)) if child is not None and actions else []
        middles = [(step.start + step.end) / 2 for step in steps]
        parents = np.searchsorted([span.start for span in actions], middles, "right") - 1
        yield from reading.convert_all(
            convert, zip(steps, (actions[index] for index in parents), strict=True)
        )
    for annotation in document.iterfind("TIER/ANNOTATION/REF_ANNOTATION"):
        where = f"{path}, annotation {annotation.get('ANNOTATION_ID')}"
        reading.leave_out(where, "annotations that have no times of their own")


def _parse(path: Path, text: str) -> Element:
    try:
        document = ElementTree.fromstring(text.lstrip())
    except DefusedXmlException:
        raise InputError(f"{path} declares XML entities, which ELAN never does") from None
    except (ParseError, ValueError) as error:
        raise InputError(f"{path} is not valid XML: {error}") from None
    if document.tag != "ANNOTATION_DOCUMENT":
        raise InputError(f"{path} is XML, but not ELAN's")
    return document


def _media(path: Path, document: Element) -> tuple[str, float]:
    """The first linked video (or audio file), and the time in it that ELAN counts as zero."""
    media = document.findall("HEADER/MEDIA_DESCRIPTOR")
    media.sort(key=lambda medium: medium.get("MIME_TYPE", "").startswith("audio"))
    if not media:
        raise InputError(f"{path} has no linked video; link one in ELAN")
    absolute, relative = (
        unquote(media[0].get(key, "")).removeprefix("file://").removeprefix("file:")
        for key in ("MEDIA_URL", "RELATIVE_MEDIA_URL")
    )
    return relative or absolute, _seconds(path, media[0].get("TIME_ORIGIN", "0"))


def _time_slots(path: Path, document: Element, origin: float) -> dict[str, float]:
    slots = document.iterfind("TIME_ORDER/TIME_SLOT[@TIME_VALUE]")
    return {
        slot.get("TIME_SLOT_ID", ""): round(origin + _seconds(path, slot.attrib["TIME_VALUE"]), 6)
        for slot in slots
    }


def _seconds(path: Path, milliseconds: str) -> float:
    try:
        return int(milliseconds) / 1000
    except (ValueError, OverflowError):
        raise InputError(f"{path}: {milliseconds[:40]!r} is not a time in milliseconds") from None


def _chosen_tiers(
    path: Path, tiers: dict[str, Element], wanted: tuple[str, ...]
) -> Iterator[tuple[Element, Element | None]]:
    """Each tier of actions, with the tier of its steps if it has one."""
    children = defaultdict(list)
    for name, tier in tiers.items():
        if tier.find("ANNOTATION/ALIGNABLE_ANNOTATION") is not None and name in (wanted or [name]):
            parent = tier.get("PARENT_REF")
            children[parent if parent in (wanted or [parent]) else None].append(name)
    for name in children[None]:
        if len(children[name]) > 1:
            raise InputError(
                f"{path}: the steps of {name!r} could be {' or '.join(map(repr, children[name]))}; "
                f"name each tier to read with --tier"
            )
        yield tiers[name], next((tiers[child] for child in children[name]), None)


def _spans(path: Path, tier: Element, times: dict[str, float]) -> Iterator[_Span]:
    """Subdivisions whose inner boundaries were never set share their time equally, as in ELAN."""
    run: list[Element] = []
    for annotation in tier.iterfind("ANNOTATION/ALIGNABLE_ANNOTATION"):
        run.append(annotation)
        first, last = run[0].get("TIME_SLOT_REF1", ""), annotation.get("TIME_SLOT_REF2", "")
        if first in times and last in times:
            step = (times[last] - times[first]) / len(run)
            for number, subdivision in enumerate(run):
                start, end = (round(times[first] + n * step, 6) for n in (number, number + 1))
                text = " ".join(subdivision.findtext("ANNOTATION_VALUE", "").split())
                yield _Span(
                    f"{path}, annotation {subdivision.get('ANNOTATION_ID')}", start, end, text
                )
            run = []
    if run:
        raise InputError(f"{path}, annotation {run[0].get('ANNOTATION_ID')}: it has no time")
