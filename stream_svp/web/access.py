"""Who may see the board. It tells what happens inside people's homes.

A script sends the password with each request. The page trades it for a token, which it sends in a
header: a cookie would also go to every other port of this computer.
"""

import base64
import hmac
import ipaddress
import logging
import math
import socket
from contextlib import suppress

from aiohttp import web

from stream_svp.clock import SYSTEM, Clock
from stream_svp.daemon.status import Daemon
from stream_svp.settings.schema import MonitorSettings
from stream_svp.settings.values import revealed
from stream_svp.web.pages import is_loopback, refuse_foreigners

log = logging.getLogger(__name__)

FREE_GUESSES = 5
GUESS_EVERY = 20.0  # seconds, after those
MAX_GUESSERS = 100

_NEEDS_PASSWORD = (
    "the board is off, since other computers could reach it and it has no password; "
    "set `password` under [monitor] in the configuration, and reload"
)
_UNKNOWN_NAME = "the board does not answer to this name; add it to `hosts` under [monitor]"


class Guesses:
    """Each wrong password puts its address in debt, which time pays off. A right one pays nothing,
    since behind a proxy it may be someone else's.
    """

    def __init__(self, clock: Clock = SYSTEM) -> None:
        self._clock = clock
        self._paid_at: dict[str | None, float] = {}

    def wait(self, address: str | None) -> float:
        """Seconds until it may try again."""
        debt = self._paid_at.get(self._account(address), -math.inf) - self._clock.monotonic()
        return max(debt - (FREE_GUESSES - 1) * GUESS_EVERY, 0)

    def note_wrong(self, address: str | None) -> None:
        account, now = self._account(address), self._clock.monotonic()
        self._paid_at[account] = self._paid_at.get(account, now) + GUESS_EVERY

    def _account(self, address: str | None) -> str | None:
        """Past the limit, new addresses share one."""
        now = self._clock.monotonic()
        self._paid_at = {one: time for one, time in self._paid_at.items() if time > now}
        return address if address in self._paid_at or len(self._paid_at) < MAX_GUESSERS else None


class Access:
    """Its checks raise the HTTP error that refuses the request."""

    def __init__(self, daemon: Daemon) -> None:
        self._daemon = daemon
        self._host = self._settings.address[0]  # a reload does not move the socket
        self._guesses = Guesses()

    @property
    def _settings(self) -> MonitorSettings:
        return self._daemon.plan.settings.monitor

    def check_address(self, request: web.Request) -> None:
        if not self._settings.password and (self._settings.hosts or not is_loopback(self._host)):
            raise web.HTTPForbidden(text=_NEEDS_PASSWORD)
        refuse_foreigners(request, self._is_own, _UNKNOWN_NAME)

    def check_login(self, request: web.Request) -> None:
        if not self._settings.password:
            return
        scheme, _, proof = request.headers.get("Authorization", "").partition(" ")
        if scheme.lower() == "basic":
            user, _, password = _decoded(proof).partition(":")
            self.log_in(request, user, password)
        # A token cannot be guessed, so no guesser can lock out a screen that has one.
        elif not _are_same(proof, self._token()):
            raise _unauthorised(request, "log in, with the password from [monitor]")

    def log_in(self, request: web.Request, user: str, password: str) -> str:
        """Returns a token, which holds until the user or the password is changed."""
        if wait := math.ceil(self._guesses.wait(request.remote)):
            text = f"too many wrong passwords; try again in {wait} s"
            raise web.HTTPTooManyRequests(text=text, headers={"Retry-After": str(wait)})
        own_user = revealed(self._settings.user) or user
        is_user = _are_same(user.strip().casefold(), own_user.strip().casefold())
        if not (_are_same(password, revealed(self._settings.password) or password) and is_user):
            self._guesses.note_wrong(request.remote)
            log.warning("a wrong login to the board came from %s", request.remote)
            raise _unauthorised(request, "the user or the password is wrong")
        return self._token()

    def _token(self) -> str:
        login = repr([revealed(self._settings.user), revealed(self._settings.password)])
        return hmac.new(self._daemon.login_key, login.encode(), "sha256").hexdigest()

    def _is_own(self, name: str) -> bool:
        if is_loopback(name) or name in self._settings.hosts:
            return True
        if is_loopback(self._host):
            return False
        with suppress(ValueError):
            return bool(ipaddress.ip_address(name))  # only a name can be rebound
        computer = socket.gethostname().lower()
        return name in (self._host, computer, f"{computer}.local")


def _unauthorised(request: web.Request, text: str) -> web.HTTPUnauthorized:
    """The page is not offered Basic, or its browser would show a login box over it."""
    is_page = request.headers.get("Authorization", "").startswith("Bearer")
    challenge = "Bearer" if is_page else 'Basic realm="stream-svp", charset="UTF-8"'
    return web.HTTPUnauthorized(text=text, headers={"WWW-Authenticate": challenge})


def _decoded(proof: str) -> str:
    try:
        return base64.b64decode(proof).decode()
    except ValueError:
        return ""


def _are_same(given: str, own: str) -> bool:
    return hmac.compare_digest(*(text.encode(errors="surrogatepass") for text in (given, own)))
