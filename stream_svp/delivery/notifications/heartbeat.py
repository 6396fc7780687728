"""Fetch a URL while all is well, so that a service elsewhere can ring when the fetching stops."""

import asyncio
import logging
from collections.abc import Awaitable, Callable

import aiohttp

log = logging.getLogger(__name__)

Fetch = Callable[[str], Awaitable[str | None]]
"""It gives the reason for a failure, or None."""

# Seconds.
EVERY = 60.0
_AGAIN_AFTER = 10.0
_ANSWER_WITHIN = 10.0

_KEEPS_FAILING = 3


async def fetch(url: str) -> str | None:
    """aiohttp's errors quote the URL, so they are not passed on."""
    timeout = aiohttp.ClientTimeout(_ANSWER_WITHIN)
    try:
        async with (
            aiohttp.ClientSession(timeout=timeout, trust_env=True) as session,
            session.get(url) as response,
        ):
            return None if response.ok else f"it answered {response.status}"
    except aiohttp.ClientSSLError:
        return "its certificate cannot be trusted"
    except (aiohttp.ClientError, OSError, ValueError):
        return "it cannot be reached, or does not answer"


class Heartbeat:
    def __init__(self, worries: Callable[[], list[str]], fetch: Fetch) -> None:
        self.url: str | None = None
        self._worries = worries
        self._fetch = fetch
        self._failures: list[str] = []

    @property
    def problems(self) -> list[str]:
        is_failing = self.url and len(self._failures) == _KEEPS_FAILING
        return [f"the heartbeat cannot be sent: {self._failures[-1]}"] if is_failing else []

    async def run(self) -> None:
        held_back = 0
        while True:
            if self.url and not (worries := self._worries()):
                held_back = 0
                await self._beat(self.url)
                continue
            held_back += bool(self.url)
            if self.url and held_back == EVERY:
                log.warning("the heartbeat is held back, because %s", worries[0])
            await asyncio.sleep(1)

    async def _beat(self, url: str) -> None:
        began = asyncio.get_running_loop().time()
        if problem := await self._fetch(url):
            if not self._failures:
                log.warning("the heartbeat cannot be sent: %s", problem)
            self._failures = [*self._failures, problem][-_KEEPS_FAILING:]
        else:
            self._failures = []
        spent = asyncio.get_running_loop().time() - began
        await asyncio.sleep(_AGAIN_AFTER if problem else EVERY - spent)
