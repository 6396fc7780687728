"""Run parsers over whole sources, one for each region."""

from collections.abc import Iterator, Mapping, Sequence
from functools import partial

from stream_svp.errors import SvpError
from stream_svp.events import Event, view_name
from stream_svp.exports import Parse
from stream_svp.model import Model
from stream_svp.parallel import cores, local_pool
from stream_svp.parser import Parser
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
    parsers = {
        region: Parser(own, view_name(source.name, region)) for region, own in models.items()
    }
    try:
        for frame in frames_of(source, next(iter(models.values())).features.rate):
            for region, parser in parsers.items():
                yield from ((region, event) for event in parser.push(frame))
            for parse in parses:
                outlook = parsers[parse.region].outlook()
                if outlook and not (parse.outlooks and parse.outlooks[-1].time == outlook.time):
                    parse.outlooks.append(outlook)
    except (SvpError, KeyboardInterrupt) as error:
        yield from _finish(parsers, "camera_lost" if isinstance(error, SvpError) else "stopped")
        raise
    yield from _finish(parsers, "stream_end")


def whole_parses(models: Models, source: Source, with_outlooks: bool) -> list[Parse]:
    parses = {region: Parse(region, model) for region, model in models.items()}
    for region, event in events_of(models, source, list(parses.values()) if with_outlooks else []):
        parses[region].events.append(event)
    return list(parses.values())


def _listed(models: Models, source: Source) -> list[Found]:
    return list(events_of(models, source))


def _finish(parsers: Mapping[str | None, Parser], reason: str) -> list[Found]:
    return [(region, event) for region, own in parsers.items() for event in own.finish(reason)]
