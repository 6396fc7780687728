"""Who may ask. The studio shows the inside of people's homes, so it answers only its own page.

The token travels in a header. A cookie would also be sent to every other port of this computer.
"""

import hmac

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from stream_svp.errors import InputError
from stream_svp.for_trainer.pages import PAGE, is_loopback, refuse_foreigners, split_address


def loopback_address(listen: str) -> tuple[str, int]:
    host, port = split_address(listen)
    if host is None or port is None:
        raise InputError("write --listen as HOST:PORT, such as 127.0.0.1:9478")
    if not is_loopback(host):
        raise InputError(
            f"the studio listens only on this computer, not on {host}. To use it from another, "
            f"forward the port: ssh -L {port}:127.0.0.1:{port} THIS-COMPUTER"
        )
    return host, port


def guard(token: str) -> Middleware:
    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        refuse_foreigners(request, is_loopback, "the studio answers only on this computer")
        given = request.headers.get("Authorization", "").encode(errors="replace")
        is_known = hmac.compare_digest(given, f"Bearer {token}".encode())
        if not is_known and request.match_info.route.name != PAGE:
            raise web.HTTPUnauthorized(text="open the link that the studio printed")
        return await handler(request)

    return check
