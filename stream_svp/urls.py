"""URLs as users type them, passwords and all."""

import os
import re
from pathlib import PurePath
from urllib.parse import quote, unquote

_URL = re.compile(
    r"(?P<scheme>[a-z][a-z0-9+.-]+)://"
    # An "@" that follows "host:port?key=" is part of the query, not the end of a login.
    r"(?:(?![\w.-]+(?::\d+)?\?\w+=)(?P<login>[^/]*)@)?"
    r"(?P<host>[^/?#]*)(?P<rest>.*)",
    re.IGNORECASE | re.DOTALL,
)
_URL_IN_TEXT = re.compile(
    r"(rtsps?|rtmps?|srt|https?|mqtts?):/+(?![/.])\S*[^\s:;,.)]", re.IGNORECASE
)
_SECRET_IN_TEXT = re.compile(r"([?&_/;](?:pass\w*|pwd|token|key|streamid)=)\S+", re.IGNORECASE)
_HOST = re.compile(r"([\w.-]+|\[[0-9a-f:.]+\])(:\d{1,5})?", re.IGNORECASE)
_URL_PUNCTUATION = re.compile(r"[:?=&;#\\].*", re.DOTALL)


def is_url(source: str) -> bool:
    return _URL.match(source) is not None


def normalised(url: str) -> str:
    """Lower the scheme and escape the login once, so that `@`, `#` and spaces may be typed raw."""
    parts = _URL.match(url)
    if parts is None:
        return url
    login = ""
    if parts["login"] is not None:
        login = re.sub("%(?![0-9A-Fa-f]{2})", "%25", quote(parts["login"], safe=":%")) + "@"
    return f"{parts['scheme'].lower()}://{login}{parts['host']}{parts['rest']}"


def with_login(url: str, user: str | None, password: str | None) -> str:
    """Put in a user or a password that is taken letter for letter."""
    parts = _URL.match(normalised(url))
    if parts is None or (user is None and password is None):
        return url
    typed_user, _, typed_password = (parts["login"] or "").partition(":")
    user = typed_user if user is None else quote(user, safe="")
    password = typed_password if password is None else quote(password, safe="")
    login = f"{user}:{password}" if password else user
    return f"{parts['scheme']}://{login}@{parts['host']}{parts['rest']}"


def split_login(url: str) -> tuple[str, str | None, str]:
    """Return the URL without its login, the user (None if there is no login) and the password."""
    parts = _URL.match(normalised(url))
    if parts is None:
        return url, None, ""
    user, _, password = (parts["login"] or "").partition(":")
    bare = f"{parts['scheme']}://{parts['host']}{parts['rest']}"
    return bare, None if parts["login"] is None else unquote(user), unquote(password)


def scrubbed(text: str) -> str:
    """Return the text with every URL in it cut down to its public name."""
    text = _URL_IN_TEXT.sub(lambda found: public_name(found[0]), text)
    return _SECRET_IN_TEXT.sub(r"\1...", text)


def public_name(source: str) -> str:
    """A name that is safe to show. Of a URL only the host is: cameras take passwords in paths."""
    parts = _URL.match(source.strip())
    if parts is None:
        return source if os.path.exists(source) else _missing_path_name(source)
    # A later "@" may mean that a password with "/" in it was split as host and path.
    host_is_certain = "@" not in parts["rest"] and _HOST.fullmatch(parts["host"])
    return f"{parts['scheme'].lower()}://{parts['host'] if host_is_certain else '...'}"


def _missing_path_name(path: str) -> str:
    """A missing file may be a mistyped URL, so show nothing past the first missing name."""
    known, rest = PurePath(), list(PurePath(path).parts)
    while rest and os.path.exists(known / rest[0]):
        known /= rest.pop(0)
    if not rest:
        return path
    if any("@" in part for part in rest):
        return str(known / "...")
    first = _URL_PUNCTUATION.sub("...", rest[0])
    if first != rest[0]:
        return str(known / first)
    return str(known / first / "...") if rest[1:] else path
