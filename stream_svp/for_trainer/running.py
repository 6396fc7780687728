"""A model on a source, as `parse` and the daemon run it."""

from stream_svp.alarms.sightings import Moment
from stream_svp.clock import EventClock
from stream_svp.exports.running import whole_parses
from stream_svp.features.people.body import ANKLES, HIPS, SHOULDERS
from stream_svp.networks.second_look import fetch_networks
from stream_svp.parser import Outlook, Parser
from stream_svp.pipeline import Pipeline
from stream_svp.sources.feeding import Feeder
from stream_svp.warmup import rehearse

__all__ = [
    "ANKLES",
    "HIPS",
    "SHOULDERS",
    "EventClock",
    "Feeder",
    "Moment",
    "Outlook",
    "Parser",
    "Pipeline",
    "fetch_networks",
    "rehearse",
    "whole_parses",
]
