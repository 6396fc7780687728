"""Logging in to cameras, over HTTP and RTSP."""

from contextlib import closing
from hashlib import md5
from itertools import islice

import pytest

from cameras import (
    Gate,
    first_frames,
    guarded_rtsp,
    logged_in,
    snapshots,
    web_server,
)
from servers import open_to_all
from stream_svp import read_frames
from stream_svp.sources import Source
from stream_svp.sources.cameras.login import Login, challenges_in
from stream_svp.sources.source import LoginRefused


@pytest.mark.parametrize("ways", [["Basic"], ["MD5"], ["SHA-256"], ["MD5", "SHA-256", "Basic"]])
def test_http_logs_in_and_tries_a_wrong_password_once(ways):
    gate = Gate(*ways)
    with web_server(gate.guarding(snapshots())) as url:
        with closing(read_frames(logged_in(url), rate=20)) as frames:
            next(frames)
            gate.nonce = "second"
            assert len(list(islice(frames, 5))) == 5
        assert gate.wrong_logins == 0
        with pytest.raises(LoginRefused, match="password was refused"):
            first_frames(logged_in(url, "wrong"))
        with pytest.raises(LoginRefused, match="needs a user name"):
            first_frames(url)
    assert gate.wrong_logins == 1


REALMS = ["Caméra à l'entrée".encode(), "Caméra".encode("latin-1"), "摄像机".encode("gbk")]


@pytest.mark.parametrize("realm", REALMS)
def test_http_logs_in_to_a_realm_that_is_not_ascii(realm):
    with web_server(Gate("MD5", realm=realm).guarding(snapshots())) as url:
        first_frames(logged_in(url), 1)


@pytest.mark.servers
def test_rtsp_logs_in_to_a_realm_that_is_not_ascii(tmp_path, clip):
    with open_to_all(tmp_path, clip) as server:
        for realm in REALMS:
            with guarded_rtsp(Gate("SHA-256", realm=realm), server.port) as url:
                first_frames(logged_in(url), 1)


def test_a_digest_is_made_of_a_login_in_utf_8():
    login = Login(Source("http://Jäsøn:пароль@127.0.0.1/"))
    login.take(challenges_in(['Digest realm="r", nonce="n"']))
    secret, request = (md5(text.encode()).hexdigest() for text in ("Jäsøn:r:пароль", "GET:/"))
    header = login.authorization("GET", "/").encode("latin-1").decode()
    assert 'username="Jäsøn"' in header
    assert md5(f"{secret}:n:{request}".encode()).hexdigest() in header


def test_an_unknown_kind_of_login_is_named():
    with (
        web_server(Gate("SHA-1").guarding(snapshots())) as url,
        pytest.raises(LoginRefused, match="asks for a SHA-1 digest"),
    ):
        first_frames(logged_in(url))


def test_a_redirect_to_another_host_is_followed_without_the_password():
    proofs, answer = [], snapshots()

    def elsewhere(request):
        proofs.append(request.headers["Authorization"])
        answer(request)

    with web_server(elsewhere) as other:
        moved = [("Location", other.replace("127.0.0.1", "localhost"))]
        redirect = Gate("Basic").guarding(lambda request: request.reply(status=302, headers=moved))
        with web_server(redirect) as url:
            first_frames(logged_in(url), 2)
    assert set(proofs) == {None}


def test_a_digest_is_that_of_the_example_in_rfc_7616(monkeypatch):
    monkeypatch.setattr(
        "secrets.token_hex", lambda _: "f2/wE4q74E6zIJEtWaHKaf5wv/H5QzzpXusqGemxURZJ"
    )
    login = Login(Source("http://Mufasa:Circle of Life@127.0.0.1/"))
    header = (
        'Digest realm="http-auth@example.org", qop="auth, auth-int", algorithm=SHA-256, '
        'nonce="7ypf/xlj9XXwfDPEoM4URrv/xwf94BcCAzFZH4GiTo0v", Basic realm="other"'
    )
    login.take(challenges_in([header]))
    expected = 'response="753927fa0e85d155564e2e272a28d1802ca10daf4496794697cf8db5856cb6c1"'
    assert expected in login.authorization("GET", "/dir/index.html")


@pytest.mark.parametrize(
    "ways", [["Basic"], ["MD5"], ["SHA-256"], ["MD5", "SHA-256"], ["SHA-256", "MD5"]]
)
def test_rtsp_tries_a_wrong_password_once(ways):
    gate = Gate(*ways)
    with guarded_rtsp(gate) as url, pytest.raises(LoginRefused, match="password was refused"):
        first_frames(logged_in(url, "wrong"))
    assert gate.wrong_logins == 1
