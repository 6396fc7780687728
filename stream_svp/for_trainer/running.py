"""A model on a source, as `parse` and the daemon run it."""

from stream_svp.clock import EventClock
from stream_svp.exports.running import whole_parses
from stream_svp.parser import Outlook, Parser
from stream_svp.pipeline import Pipeline
from stream_svp.sources.feeding import Feeder
from stream_svp.warmup import rehearse

__all__ = ["EventClock", "Feeder", "Outlook", "Parser", "Pipeline", "rehearse", "whole_parses"]
