"""Delete recent clips on time, even those of a camera that is away or paused."""

import asyncio
import logging
import time
from collections.abc import Callable

from stream_svp.clips.folder import ClipFolder
from stream_svp.daemon.plan import Plan
from stream_svp.parallel import Detached

log = logging.getLogger(__name__)

_EVERY = 600.0  # seconds


async def expire_clips(present_plan: Callable[[], Plan]) -> None:
    while True:
        for name, camera in present_plan().cameras.items():
            try:
                if clips := camera.settings.clips:
                    await asyncio.wrap_future(
                        Detached().submit(ClipFolder(clips, name).expire, time.time())
                    )
            except OSError as error:
                log.warning("%s: old clips cannot be deleted: %s", name, error)
        await asyncio.sleep(_EVERY)
