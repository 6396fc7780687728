"""What the board and the studio share: how a page is served, and who may not ask for it."""

import ipaddress
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from urllib.parse import urlsplit

from aiohttp import web

PAGE = "page"
"""The name of the route to a page's own files, which hold no secret."""

_HERE = Path(__file__).parent
_TYPES = {
    ".html": "text/html",
    ".js": "text/javascript",
    ".css": "text/css",
    ".svg": "image/svg+xml",
}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; object-src 'none'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Cache-Control": "no-store",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}


def add_page(app: web.Application, root: Path, *patterns: str) -> None:
    """Serve these files and `shared/`, with their index.html at `/`. Add other routes first."""
    files = _files(_HERE, "shared/*") | _files(root, *patterns)
    files[""] = next(path for path in files.values() if path.name == "index.html")

    async def send_file(request: web.Request) -> web.Response:
        if (path := files.get(request.match_info["path"])) is None:
            raise web.HTTPNotFound
        return web.Response(
            body=path.read_bytes(), content_type=_TYPES[path.suffix], charset="utf-8"
        )

    app.router.add_get("/{path:(?!api/).*}", send_file, name=PAGE)


async def add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)


def refuse_foreigners(request: web.Request, is_own: Callable[[str], bool], advice: str) -> None:
    """Keep other sites out, whose pages can make a visitor's browser ask.

    `is_own` judges the name in `Host`, since a foreign one means DNS rebinding. Any port will do,
    because a tunnel may change it.
    """
    host = request.headers.get("Host", "").lower()
    if "@" in host or not is_own(split_address(host)[0] or ""):
        raise web.HTTPForbidden(text=advice)
    origins = (f"http://{host}", f"https://{host}")
    if request.headers.get("Origin", origins[0]) not in origins:
        raise web.HTTPForbidden(text="only this server's own page may ask; a proxy must keep Host")


def split_address(address: str) -> tuple[str | None, int | None]:
    try:
        parts = urlsplit(f"//{address}")
        return parts.hostname, parts.port
    except ValueError:
        return None, None


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host == "localhost"


def _files(root: Path, *patterns: str) -> dict[str, Path]:
    paths = [path for pattern in patterns for path in root.glob(pattern) if path.suffix in _TYPES]
    return {path.relative_to(root).as_posix(): path for path in paths}
