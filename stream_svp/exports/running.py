"""Run the pipeline over whole sources."""

import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from functools import partial

from stream_svp.alarms.rules import Rule
from stream_svp.errors import SvpError
from stream_svp.events import Event, view_name
from stream_svp.exports import Parse
from stream_svp.features.people.siglip import fetch_networks
from stream_svp.model import Model
from stream_svp.parallel import cores, local_pool
from stream_svp.pipeline import Pipeline
from stream_svp.sources import Source
from stream_svp.sources.feeding import Feeder
from stream_svp.sources.live import Pause

log = logging.getLogger(__name__)

Models = Mapping[str | None, Model]
"""By region."""
Rules = Mapping[str | None, Sequence[Rule]]
RegionEvent = tuple[str | None, Event]


def events_of_each(
    models: Models, sources: Sequence[Source], rules: Rules | None = None
) -> Iterator[Iterator[RegionEvent]]:
    """In order. Files are shared among the cores; a camera's events come as they are decided."""
    if any(model.features.needs_networks for model in models.values()):
        fetch_networks()  # once, and not in each worker
    if min(len(sources), cores()) < 2 or any(source.remote for source in sources):
        yield from (events_of(models, source, rules=rules) for source in sources)
    else:
        with local_pool(len(sources)) as pool:
            yield from map(iter, pool.map(partial(_listed, models, rules), sources))


def pipeline_of(camera: str, models: Models, rules: Rules) -> Pipeline:
    return Pipeline(
        {view_name(camera, region): model for region, model in models.items()},
        {view_name(camera, region): listed for region, listed in rules.items()},
    )


def events_of(
    models: Models,
    source: Source,
    parses: Sequence[Parse] = (),
    rules: Rules | None = None,
    camera: str | None = None,
) -> Iterator[RegionEvent]:
    """`parses`, if given, are kept up with each region's outlooks."""
    camera = camera or source.name
    regions = {view_name(camera, region): region for region in models}
    pipeline = pipeline_of(camera, models, rules or {})

    def by_region(events: list[Event]) -> list[RegionEvent]:
        return [(regions[event.camera], event) for event in events]

    try:
        for events in _parse(pipeline, source):
            yield from by_region(events)
            for parse in parses:
                outlook = pipeline.outlook(view_name(camera, parse.region))
                last = parse.outlooks[-1] if parse.outlooks else None
                is_new = not last or (
                    outlook and (outlook.time, outlook.boxes_at) != (last.time, last.boxes_at)
                )
                if outlook and is_new:
                    parse.outlooks.append(outlook)
    except (SvpError, KeyboardInterrupt) as error:
        reason = "camera_lost" if isinstance(error, SvpError) else "stopped"
        yield from by_region(pipeline.close(reason))
        raise
    yield from by_region(pipeline.close())


def whole_parses(
    models: Models, source: Source, with_outlooks: bool, rules: Rules | None = None
) -> list[Parse]:
    parses = {region: Parse(region, model) for region, model in models.items()}
    followed = list(parses.values()) if with_outlooks else []
    for region, event in events_of(models, source, followed, rules):
        parses[region].events.append(event)
    return list(parses.values())


def _parse(pipeline: Pipeline, source: Source) -> Iterator[list[Event]]:
    """Yield the events that each frame, or each break in a camera's frames, decides."""
    feeder, problems = Feeder(pipeline), list[str]()
    with closing(feeder.open(source)) as feed:
        for item, events in feeder.feed(feed):
            if item is Pause.CLOCK_SET:
                log.warning("%s: this computer's clock was set; event times follow it", source.name)
            yield events
            known, problems = problems, pipeline.problems
            for problem in problems:
                if problem not in known:
                    log.warning("%s", problem)


def _listed(models: Models, rules: Rules | None, source: Source) -> list[RegionEvent]:
    return list(events_of(models, source, rules=rules))
