""" "That was wrong", for a camera's worker or, while the camera is away, for the daemon itself."""

import logging

from stream_svp.clips.folder import ClipFolder, Reported
from stream_svp.daemon.channel import Wrong
from stream_svp.events import region_in

log = logging.getLogger(__name__)

NAMES_REACH_BACK = 86400.0
"""Seconds. "The last fall" is not one of last month, which may well have been real."""


def mark_wrong(folder: ClipFolder, camera: str, request: Wrong, now: float) -> Reported | None:
    """Returns what was meant: that id, or else the latest alarm or action of that name."""
    region = region_in(request.view, camera)
    try:
        here = [item for item, _ in folder.reported() if item.region == region]
        named = [i for i in here if i.name == request.which and i.time > now - NAMES_REACH_BACK]
        meant = [item for item in here if item.id == request.which]
        meant += [item for item in named if item.kind == request.kind]
        clips = folder.mark_wrong(meant[0]) if meant else []
    except OSError as error:
        log.warning("%s: the correction was not kept: %s", request.view, error)
        return None
    if not meant:
        log.warning("%s: no clip of %r is left to correct", request.view, request.which[:100])
        return None
    names = ", ".join(clip.name for clip in clips)
    log.info("%s: the %s %s was wrong; kept %s", request.view, meant[0].kind, meant[0].name, names)
    return meant[0]
