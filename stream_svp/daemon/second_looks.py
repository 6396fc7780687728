"""One copy of the second look's network, in the main process, answers every camera's worker."""

import asyncio
import itertools
import logging
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial

from stream_svp.daemon.channel import LookAnswer, LookRequest
from stream_svp.delivery.backoff import Backoff
from stream_svp.errors import SvpError
from stream_svp.features.people import siglip
from stream_svp.features.people.findings import Look
from stream_svp.networks import fetching
from stream_svp.networks.catalogue import SECOND_LOOK
from stream_svp.networks.second_look import WITHOUT
from stream_svp.parallel import in_turn

log = logging.getLogger(__name__)

_FETCH_AGAIN_WITHIN = 900.0  # seconds
_FETCHING = "the network for the second look is being fetched"


class SecondLooks:
    """Cameras never wait for its download. Each view has one question open at most."""

    def __init__(self) -> None:
        self._loading: asyncio.Task[None] | None = None
        self._is_ready = False
        self._trouble = _FETCHING

    @property
    def problems(self) -> list[str]:
        is_missing = self._loading and not self._is_ready
        return [f"{self._trouble}. Meanwhile, {WITHOUT}"] if is_missing else []

    def want(self, is_wanted: bool) -> None:
        """It goes on trying to fetch the network for as long as it is wanted."""
        if is_wanted and not self._loading:
            self._loading = asyncio.create_task(self._load())
        elif self._loading and not is_wanted:
            self._loading.cancel()
            self._loading = None

    def answer(
        self, request: LookRequest, niceness: int, reply: Callable[[LookAnswer], None]
    ) -> None:
        def send(outcome: asyncio.Future[Look]) -> None:
            if error := outcome.exception():
                log.error("a second look failed: %s", error)
            reply(LookAnswer(request.number, None if error else outcome.result()))

        # A network that is on the disk is loaded within moments, so that is waited for.
        if self._is_ready or (self._trouble is _FETCHING and fetching.is_prepared(SECOND_LOOK)):
            outcome = in_turn(partial(siglip.answer, request.question), niceness)
            asyncio.wrap_future(outcome).add_done_callback(send)
        else:
            reply(LookAnswer(request.number, None))

    async def _load(self) -> None:
        backoff = Backoff(5, _FETCH_AGAIN_WITHIN)
        while not self._is_ready:
            try:
                await asyncio.wrap_future(in_turn(partial(fetching.load, SECOND_LOOK)))
                self._is_ready = True
            except SvpError as error:
                is_new, self._trouble = str(error) != self._trouble, str(error)
                if is_new:
                    log.warning("%s", *self.problems)
                await asyncio.sleep(backoff.next())


class Asker:
    """A worker's end."""

    def __init__(self, send: Callable[[LookRequest], None]) -> None:
        self._send = send
        self._numbers = itertools.count()
        self._open: dict[int, Future[Look | None]] = {}

    def ask(self, question: siglip.Question) -> Future[Look | None]:
        number = next(self._numbers)
        outcome = self._open[number] = Future()
        self._send(LookRequest(number, question))
        return outcome

    def hear(self, answer: LookAnswer) -> None:
        self._open.pop(answer.number).set_result(answer.look)
