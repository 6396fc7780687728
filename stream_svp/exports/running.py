"""Run the pipeline over whole sources."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from stream_svp.errors import SvpError
from stream_svp.events import Event, view_name
from stream_svp.exports import Parse
from stream_svp.model import Model
from stream_svp.parallel import cores, local_pool
from stream_svp.pipeline import Pipeline
from stream_svp.video import Source, frames_of

Models = Mapping[str | None, Model]
"""By region."""
Found = tuple[str | None, Event]


def events_of_each(models: Models, sources: Sequence[Source]) -> Iterator[Iterator[Found]]:
    """In order. Files are shared among the cores; a camera's events come as they are decided."""
    if min(len(sources), cores()) < 2 or any(source.remote for source in sources):
        yield from (events_of(models, source) for source in sources)
    else:
        with local_pool(len(sources)) as pool:
            yield from map(iter, pool.map(partial(_listed, models), sources))


def events_of(models: Models, source: Source, parses: Sequence[Parse] = ()) -> Iterator[Found]:
    """`parses`, if given, are kept up with each region's outlooks."""
    regions = {view_name(source.name, region): region for region in models}
    pipeline = Pipeline({view: models[region] for view, region in regions.items()})

    def by_region(events: list[Event]) -> list[Found]:
        return [(regions[event.camera], event) for event in events]

    try:
        for frame in frames_of(source, next(iter(models.values())).features.rate):
            yield from by_region(pipeline.push(frame))
            for parse in parses:
                outlook = pipeline.outlook(view_name(source.name, parse.region))
                if outlook and not (parse.outlooks and parse.outlooks[-1].time == outlook.time):
                    parse.outlooks.append(outlook)
    except (SvpError, KeyboardInterrupt) as error:
        reason = "camera_lost" if isinstance(error, SvpError) else "stopped"
        yield from by_region(pipeline.finish(reason))
        raise
    yield from by_region(pipeline.finish())


def whole_parses(models: Models, source: Source, with_outlooks: bool) -> list[Parse]:
    parses = {region: Parse(region, model) for region, model in models.items()}
    for region, event in events_of(models, source, list(parses.values()) if with_outlooks else []):
        parses[region].events.append(event)
    return list(parses.values())


def _listed(models: Models, source: Source) -> list[Found]:
    return list(events_of(models, source))
