"""What one connection listens to: each wildcard or, if that is refused, its plain topics."""

import logging

from stream_svp.delivery.mqtt.failures import RefusedError
from stream_svp.delivery.mqtt.link import BrokerLink
from stream_svp.delivery.mqtt.retained_topics import RetainedTopics

log = logging.getLogger(__name__)

_MAX_LOGGED = 3


class Subscriptions:
    def __init__(self, link: BrokerLink, retained: RetainedTopics) -> None:
        self._link = link
        self._retained = retained
        self._asked: dict[str, str | None] = {}
        """With the refusal, if there was one."""

    @property
    def refusals(self) -> list[str]:
        """A refused wildcard does no harm if its plain topics were granted."""
        return [
            refusal
            for wildcard, plain_topics in self._retained.subscriptions.items()
            for topic in plain_topics or [wildcard]
            if (refusal := self._asked.get(topic))
        ]

    async def bring_up_to_date(self) -> None:
        before = len(self.refusals)
        for wildcard, plain_topics in self._retained.subscriptions.items():
            if not await self._is_granted(wildcard):
                for topic in [*plain_topics]:
                    await self._is_granted(topic)
        for refusal in self.refusals[before:][:_MAX_LOGGED]:
            log.warning("%s; what is published there will not be heard", refusal)

    async def _is_granted(self, topic: str) -> bool:
        if topic not in self._asked:
            try:
                await self._link.subscribe(topic)
                self._asked[topic] = None
            except RefusedError as refusal:
                self._asked[topic] = str(refusal)
        return self._asked[topic] is None
