"""Give a message to Apprise, which is imported only then.

Its log quotes topics, tokens and whole URLs, so none of its words are passed on.
"""

import asyncio
import logging
import re
from collections import Counter
from collections.abc import Awaitable, Callable
from http.client import responses
from typing import TYPE_CHECKING

from stream_svp.delivery.notifications.recipients import Message
from stream_svp.parallel import Detached

if TYPE_CHECKING:
    from apprise import NotifyBase

Send = Callable[[str, Message], Awaitable[str | None]]
"""To a URL. It gives the reason for a failure, or None."""

LONGEST_SEND = 30.0  # seconds

_LONGEST_SILENCE = 10.0  # Apprise's 4 s would take a slow service for failed, and send it twice
_MOST_THREADS = 10  # for one URL; one that hangs cannot be ended
_HUNG = "the service does not answer"

_threads = Counter[str]()


def check_url(url: str) -> None:
    """Raises `ValueError`, without quoting it."""
    if _service(url) is None:
        hint = "json:// or jsons:// for a webhook, " if url.lower().startswith("http") else ""
        raise ValueError(
            f"Apprise cannot use this URL; write {hint}ntfys://HOST/TOPIC, "
            f"or another that https://appriseit.com/services lists"
        )


async def send(url: str, message: Message) -> str | None:
    """In a thread of its own, which neither another message nor the program's exit waits for."""
    if _threads[url] >= _MOST_THREADS:
        return _HUNG
    _threads[url] += 1
    sending = asyncio.wrap_future(Detached().submit(_send, url, message))
    sending.add_done_callback(lambda _: _threads.subtract([url]))
    await asyncio.wait([sending], timeout=LONGEST_SEND)
    if not sending.done():
        return _HUNG
    error = sending.exception()
    return f"Apprise failed with {type(error).__name__}" if error else sending.result()


def _send(url: str, message: Message) -> str | None:
    from apprise import Apprise, AppriseAttachment, NotifyFormat
    from apprise.attachment.memory import AttachMemory

    if (service := _service(url)) is None:
        return "Apprise cannot use the URL"
    service.socket_read_timeout = max(service.socket_read_timeout, _LONGEST_SILENCE)
    picture = None
    if message.picture and service.attachment_support:
        picture = AppriseAttachment(AttachMemory(message.picture, "alarm.jpg", "image/jpeg"))
    with Apprise(service).notify(
        message.body, message.title, message.tone, NotifyFormat.TEXT, attach=picture
    ) as result:
        return None if result else _reason(" ".join(entry.message for entry in result.logs()))


def _service(url: str) -> "NotifyBase | None":
    from apprise import Apprise, AppriseAsset

    for name in ("apprise", "urllib3", "oauthlib", "requests_oauthlib"):
        logging.getLogger(name).propagate = False  # each has a handler that drops everything
    # With a time limit, Apprise would use a shared pool of threads, which an exit waits for.
    asset = AppriseAsset(app_id="stream-svp", async_mode=False, service_timeout=0)
    return Apprise.instantiate(url, asset)


def _reason(log: str) -> str:
    if found := re.search(r"error=([1-5]\d\d)\b", log):
        return f"the service answered {found[1]} {responses.get(int(found[1]), '')}".strip()
    if "connection" in log.lower():
        return "the service cannot be reached, or does not answer"
    return "the service did not take the message"
