"""Subtitles, so that any player shows the actions and their deviations."""

from collections.abc import Sequence
from html import escape

from stream_svp.exports import Parse


def as_webvtt(parses: Sequence[Parse]) -> str:
    cues = []
    for parse in parses:
        for action in parse.actions:
            name = f"{parse.region}: {action.label}" if parse.region else action.label
            lines = [f"{name} ({action.confidence:.0%})"]
            lines += [f"{one.kind.replace('_', ' ')}: {one.step}" for one in action.deviations]
            text = "\n".join(" ".join(line.split()) for line in lines)
            cues.append((action.start, action.end, text))
    blocks = (
        f"{_clock(a)} --> {_clock(b)}\n{escape(text, False)}\n" for a, b, text in sorted(cues)
    )
    return "\n".join(["WEBVTT\n", *blocks])


def _clock(seconds: float) -> str:
    minutes, milliseconds = divmod(round(seconds * 1000), 60_000)
    return f"{minutes // 60:02}:{minutes % 60:02}:{milliseconds / 1000:06.3f}"
