"""URLs as users type them, passwords and all."""

import re
from urllib.parse import quote

_URL = re.compile(
    r"(?P<scheme>[a-z][a-z0-9+.-]+)://(?:(?P<login>[^/]*)@)?(?P<host>[^/?#]*)(?P<rest>.*)",
    re.IGNORECASE | re.DOTALL,
)
_IN_TEXT = re.compile(r"(rtsps?|https?|mqtts?)://\S*[^\s:;,.)]", re.IGNORECASE)
_HOST = re.compile(r"([\w.-]+|\[[0-9a-f:.]+\])(:\d{1,5})?", re.IGNORECASE)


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
    own_user, _, own_password = (parts["login"] or "").partition(":")
    user = own_user if user is None else quote(user, safe="")
    password = own_password if password is None else quote(password, safe="")
    login = f"{user}:{password}" if password else user
    return f"{parts['scheme']}://{login}@{parts['host']}{parts['rest']}"


def scrubbed(text: str) -> str:
    """Any text, with each URL in it cut down to its public name."""
    return _IN_TEXT.sub(lambda found: public_name(found[0]), text)


def public_name(source: str) -> str:
    """A name that is safe to show. Of a URL only the host is: cameras take passwords in paths."""
    parts = _URL.search(source)
    if parts is None:
        return re.sub(r":.*@", ":...@", source)  # a URL that lost its scheme
    # A later "@" may mean that a password with "/" in it was split as host and path.
    host_is_certain = "@" not in parts["rest"] and _HOST.fullmatch(parts["host"])
    return f"{parts['scheme'].lower()}://{parts['host'] if host_is_certain else '...'}"
