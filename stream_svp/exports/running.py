"""Run the pipeline over whole sources."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from typing import Self

from stream_svp.alarms.rules import Rule
from stream_svp.errors import SvpError
from stream_svp.events import Event, view_name
from stream_svp.exports import Parse
from stream_svp.features.view import Polygon
from stream_svp.model import Model
from stream_svp.networks.second_look import fetch_networks
from stream_svp.parallel import cores, local_pool
from stream_svp.pipeline import Pipeline
from stream_svp.sources import Source
from stream_svp.sources.feeding import Feeder
from stream_svp.sources.live import Pause

log = logging.getLogger(__name__)

_CHECK_EVERY = 0.25  # seconds between looks for problems, which cost too much for each frame

Models = Mapping[str | None, Model]
"""By region."""
RegionEvent = tuple[str | None, Event]


@dataclass(frozen=True)
class Rulebook:
    """What gives a camera its alarms and its stays."""

    rules: Mapping[str | None, Sequence[Rule]]
    """By region."""
    zones: Mapping[str, Polygon]

    def dated(self, began: datetime | None, is_recording: bool) -> Self:
        """So that `hours` apply to a recording that began then."""
        has_hours = any(rule.hours for listed in self.rules.values() for rule in listed)
        if has_hours and is_recording and began is None:
            log.warning(
                "a recording has no date, so `hours` are ignored; "
                "give it with --recorded-at, or in Python with recorded_at"
            )

        def dated(rule: Rule) -> Rule:
            return replace(rule, hours=rule.hours and replace(rule.hours, recorded_at=began))

        return replace(self, rules={at: [*map(dated, rules)] for at, rules in self.rules.items()})

    def pipeline(self, camera: str, models: Models) -> Pipeline:
        return Pipeline(
            {view_name(camera, region): model for region, model in models.items()},
            {view_name(camera, region): rules for region, rules in self.rules.items()},
            self.zones,
        )


_EMPTY = Rulebook({}, {})


def events_of_each(
    models: Models, sources: Sequence[Source], book: Rulebook = _EMPTY
) -> Iterator[Iterator[RegionEvent]]:
    """In order. Files are shared among the cores; a camera's events come as they are decided."""
    if any(model.features.needs_networks for model in models.values()):
        fetch_networks()  # once, and not in each worker
    if min(len(sources), cores()) < 2 or any(source.remote for source in sources):
        yield from (events_of(models, source, book=book) for source in sources)
    else:
        with local_pool(len(sources)) as pool:
            yield from map(iter, pool.map(partial(_listed, models, book), sources))


def events_of(
    models: Models, source: Source, parses: Sequence[Parse] = (), book: Rulebook = _EMPTY
) -> Iterator[RegionEvent]:
    """`parses`, if given, are kept up with each region's outlooks."""
    regions = {view_name(source.name, region): region for region in models}
    pipeline = book.pipeline(source.name, models)
    for events in run_through(pipeline, source):
        yield from ((regions[event.camera], event) for event in events)
        for parse in parses:
            outlook = pipeline.outlook(view_name(source.name, parse.region))
            last = parse.outlooks[-1] if parse.outlooks else None
            is_new = not last or (
                outlook and (outlook.time, outlook.boxes_at) != (last.time, last.boxes_at)
            )
            if outlook and is_new:
                parse.outlooks.append(outlook)


def whole_parses(
    models: Models, source: Source, with_outlooks: bool, book: Rulebook = _EMPTY
) -> list[Parse]:
    parses = {region: Parse(region, model) for region, model in models.items()}
    followed = list(parses.values()) if with_outlooks else []
    for region, event in events_of(models, source, followed, book):
        parses[region].events.append(event)
    return list(parses.values())


def run_through(pipeline: Pipeline, source: Source) -> Iterator[list[Event]]:
    """Yield the events that each frame, each break in the frames, and then their end decides."""
    feeder, problems, checked_at = Feeder(pipeline), list[str](), 0.0
    try:
        with closing(feeder.open(source)) as feed:
            for item, events in feeder.feed(feed):
                if item is Pause.CLOCK_SET:
                    log.warning(
                        "%s: this computer's clock was set; event times follow it", source.name
                    )
                yield events
                if isinstance(item, Pause) or abs(item.time - checked_at) < _CHECK_EVERY:
                    continue
                known, problems, checked_at = problems, pipeline.problems, item.time
                for problem in problems:
                    if problem not in known:
                        log.warning("%s", problem)
    except (SvpError, KeyboardInterrupt) as error:
        yield pipeline.close("camera_lost" if isinstance(error, SvpError) else "stopped")
        raise
    yield pipeline.close()


def _listed(models: Models, book: Rulebook, source: Source) -> list[RegionEvent]:
    return list(events_of(models, source, book=book))
