"""Who may ask. The studio shows the inside of people's homes, so it answers only its own page.

The token travels in a header. A cookie would also be sent to every other port of this computer.
"""

import hmac
import ipaddress
from contextlib import suppress
from urllib.parse import urlsplit

from aiohttp import web
from aiohttp.typedefs import Handler, Middleware

from stream_svp.errors import InputError

_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; object-src 'none'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def loopback_address(listen: str) -> tuple[str, int]:
    host, port = _split(listen)
    if host is None or port is None:
        raise InputError("write --listen as HOST:PORT, such as 127.0.0.1:9478")
    if not _is_loopback(host):
        raise InputError(
            f"the studio listens only on this computer, not on {host}. To use it from another, "
            f"forward the port: ssh -L {port}:127.0.0.1:{port} THIS-COMPUTER"
        )
    return host, port


def guard(token: str) -> Middleware:
    @web.middleware
    async def check(request: web.Request, handler: Handler) -> web.StreamResponse:
        # Any port will do, since a tunnel may change it. A foreign name means DNS rebinding.
        host = request.headers.get("Host", "")
        if not _is_loopback(_split(host)[0] or "") or "@" in host:
            raise web.HTTPForbidden(text="the studio answers only to this computer's own address")
        if request.headers.get("Origin", f"http://{host}") != f"http://{host}":
            raise web.HTTPForbidden(text="the studio answers only its own page")
        given = request.headers.get("Authorization", "").encode(errors="replace")
        is_known = hmac.compare_digest(given, f"Bearer {token}".encode())
        if not is_known and request.match_info.route.name not in ("page", "file"):
            raise web.HTTPUnauthorized(text="open the link that the studio printed")
        return await handler(request)

    return check


async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


def _split(address: str) -> tuple[str | None, int | None]:
    try:
        parts = urlsplit(f"//{address}")
        return parts.hostname, parts.port
    except ValueError:
        return None, None


def _is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"
