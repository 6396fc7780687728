"""Who is let in. No socket is opened, so any address can be tried."""

import socket
from types import SimpleNamespace

import pytest
from aiohttp import web
from aiohttp.test_utils import make_mocked_request

from boards import basic
from stream_svp.settings.schema import MonitorSettings
from stream_svp.web.access import FREE_GUESSES, GUESS_EVERY, MAX_GUESSERS, Access, Guesses

EVERYWHERE = {"listen": "0.0.0.0:9477"}
LOCKED = EVERYWHERE | {"password": "secret"}


def daemon_with(monitor):
    settings = SimpleNamespace(monitor=MonitorSettings.checked(monitor))
    return SimpleNamespace(plan=SimpleNamespace(settings=settings), login_key=b"key")


def verdict(access, **headers):
    headers = {"Host": "127.0.0.1:9477", "Authorization": basic("jo", "secret"), **headers}
    request = make_mocked_request("GET", "/api/state", headers)
    try:
        access.check_address(request)
        access.check_login(request)
    except web.HTTPError as error:
        return f"{error.status} {error.text}"
    return "200"


@pytest.mark.parametrize(
    ("monitor", "headers", "expected"),
    [
        ({}, {"Authorization": ""}, "200"),
        ({}, {"Host": "localhost:8000", "Origin": "http://localhost:8000"}, "200"),
        ({}, {"Host": "[::1]:9477"}, "200"),
        ({}, {"Host": "192.0.2.1:9477"}, "`hosts`"),
        ({}, {"Host": "127.0.0.1.example"}, "`hosts`"),
        ({}, {"Host": "other.example@localhost"}, "`hosts`"),
        ({}, {"Origin": "http://127.0.0.1:1"}, "own page"),
        ({}, {"Origin": "null"}, "own page"),
        (EVERYWHERE, {}, "set `password`"),
        ({"hosts": "board.example"}, {}, "set `password`"),
        ({"password": "secret"}, {"Authorization": ""}, "401"),
        (LOCKED, {"Host": "192.0.2.1:9477", "Origin": "http://192.0.2.1:9477"}, "200"),
        (LOCKED, {"Host": f"{socket.gethostname()}.local"}, "200"),
        (LOCKED, {"Host": "board.example"}, "`hosts`"),
        (
            LOCKED | {"hosts": "https://Board.example/"},
            {"Host": "board.example", "Origin": "https://board.example"},
            "200",
        ),
        (LOCKED | {"user": "Jo"}, {}, "200"),
        (LOCKED | {"user": "Al"}, {}, "401"),
        (LOCKED, {"Authorization": basic("jo", "Secret")}, "401"),
        (LOCKED, {"Authorization": basic("jo", "")}, "401"),
        (LOCKED, {"Authorization": "Basic é"}, "401"),
        (LOCKED, {"Authorization": "Bearer secret"}, "401"),
    ],
)
def test_who_is_let_in(monitor, headers, expected):
    assert expected in verdict(Access(daemon_with(monitor)), **headers)


def test_a_reload_cannot_drop_the_password_of_a_socket_that_is_still_open_to_all():
    daemon = daemon_with(LOCKED)
    access = Access(daemon)
    daemon.plan = daemon_with({}).plan
    assert "set `password`" in verdict(access)


def test_a_guesser_is_not_told_when_the_guess_is_right():
    access = Access(daemon_with(LOCKED))
    for guess in range(FREE_GUESSES):
        assert verdict(access) == "200"
        assert "401" in verdict(access, Authorization=basic("jo", guess))
    assert "429" in verdict(access)


@pytest.mark.parametrize("addresses", [1, 10 * MAX_GUESSERS])
def test_guessing_is_slow_from_any_number_of_addresses(addresses):
    clock = SimpleNamespace(monotonic=lambda: now)
    guesses, count, seconds = Guesses(clock), 0, 200
    for attempt in range(10_000):
        now, address = seconds * attempt / 10_000, str(attempt % addresses)
        if not guesses.wait(address):
            guesses.note_wrong(address)
            count += 1
    assert count <= min(addresses, MAX_GUESSERS + 1) * (FREE_GUESSES + seconds / GUESS_EVERY)
    assert addresses > 1 or guesses.wait("someone else") == 0
    now += GUESS_EVERY
    assert guesses.wait("0") == 0
