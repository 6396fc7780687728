"""Which certificates each kind of source trusts. Some are fetched by Python, and some by FFmpeg."""

from contextlib import ExitStack, closing, contextmanager
from itertools import islice

import cv2
import pytest
import trustme

from cameras import FPS, Gate, HlsCamera, broadcast, guarded_rtsp, noise, web_server
from servers import free_port, home_made, is_listening, open_to_all, tls
from stream_svp import SourceError
from stream_svp.sources import Source, frames_of
from stream_svp.sources.source import LoginRefused
from support import wait_until

JPEG = cv2.imencode(".jpg", noise(1)[0])[1].tobytes()


def read(url, **options):
    with closing(frames_of(Source(url, **options))) as frames:
        assert len(list(islice(frames, 2))) == 2


def assert_refused(url, cause, **options):
    with pytest.raises(SourceError, match=cause):
        read(url, **options)


def recorded_playlist():
    playlist = HlsCamera(broadcast(noise(FPS)), 1, already_filmed=1)
    playlist.ended = True
    return playlist


@pytest.fixture(
    params=[
        "snapshots",
        "recording",
        "recorded playlist",
        pytest.param("rtsps", marks=pytest.mark.servers),
        pytest.param("rtmps", marks=pytest.mark.servers),
    ]
)
def kind(request):
    return request.param


@pytest.fixture
def camera(kind, request, tmp_path_factory):
    """Serves that kind of source with the certificate in a file, and yields its URL."""
    video = b"".join(broadcast(noise(FPS)))
    answers = {
        "snapshots": lambda asking: asking.reply(JPEG),
        "recording": lambda asking: asking.reply(video),
        "recorded playlist": recorded_playlist(),
    }

    @contextmanager
    def mediamtx(server_file):
        port, plain = free_port(), kind.removesuffix("s")
        settings = {f"{plain}Encryption": "optional", f"{kind}Address": f"127.0.0.1:{port}"}
        settings |= {"rtmp": kind == "rtmps", "rtmpAddress": f"127.0.0.1:{free_port()}"}
        settings |= dict.fromkeys([f"{plain}ServerKey", f"{plain}ServerCert"], str(server_file))
        with open_to_all(
            tmp_path_factory.mktemp(kind), request.getfixturevalue("clip"), **settings
        ):
            wait_until(lambda: is_listening(port))
            yield f"{kind}://127.0.0.1:{port}/cam"

    return (lambda file: web_server(answers[kind], tls(file))) if kind in answers else mediamtx


def test_the_systems_authorities_are_trusted(camera, tmp_path, monkeypatch):
    authority, server = trustme.CA(), tmp_path / "server.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(server)
    authority.cert_pem.write_to_path(bundle := tmp_path / "ca-certificates.crt")
    with camera(server) as url:
        assert_refused(url, "not trusted: unable to get local issuer.* as ca_file")
        monkeypatch.setenv("SSL_CERT_FILE", str(bundle))
        read(url)


def test_a_home_made_authority_is_trusted_only_for_the_address_that_it_signs(camera, tmp_path):
    authority = home_made(tmp_path / "ca.pem", "home")
    with camera(home_made(tmp_path / "a.pem", "door", authority, "127.0.0.1")) as url:
        read(url, ca_file=authority)
    with camera(home_made(tmp_path / "b.pem", "yard", authority, "127.0.0.2")) as url:
        assert_refused(url, "for another address.* itself as ca_file", ca_file=authority)


@pytest.mark.parametrize("made", ["named", "for an address", "by its maker"])
def test_a_pinned_certificate_need_not_name_the_address(camera, made, tmp_path):
    maker = home_made(tmp_path / "maker.pem", "maker") if made == "by its maker" else None
    address = "127.0.0.2" if made == "for an address" else None
    own = home_made(tmp_path / "own.pem", "IP Camera", maker, address)
    both = tmp_path / "both.pem"
    both.write_text(home_made(tmp_path / "other.pem", "other").read_text() + own.read_text())
    with camera(own) as url:
        read(url, ca_file=both)


def test_a_pin_admits_no_other_certificate_of_the_same_name(camera, tmp_path):
    pinned = home_made(tmp_path / "pinned.pem", "reo-link")
    for signer in (None, pinned):
        with camera(home_made(tmp_path / "other.pem", "reo-link", signer)) as url:
            assert_refused(url, "not trusted", ca_file=pinned)


def test_a_pinned_certificate_with_no_host_name_works_or_says_what_to_do(camera, kind, tmp_path):
    own = home_made(tmp_path / "own.pem", "127.0.0.1")
    with camera(own) as url:
        if kind in ("recording", "rtmps"):
            assert_refused(url, "names no host.*make one", ca_file=own)
        else:
            read(url, ca_file=own)


def test_an_expired_certificate_is_called_so(camera, tmp_path):
    own = home_made(tmp_path / "own.pem", "reo-link", days=-1)
    with camera(own) as url:
        assert_refused(url, "has expired; check the camera's clock", ca_file=own)
        read(url, tls_verify=False)


def test_a_pin_holds_for_every_connection(tmp_path):
    pinned = home_made(tmp_path / "pinned.pem", "reo-link")
    context = tls(pinned)
    with web_server(lambda asking: asking.reply(JPEG), context) as url:
        frames = frames_of(Source(url, ca_file=pinned))
        next(frames)
        context.load_cert_chain(home_made(tmp_path / "other.pem", "other", pinned))
        with pytest.raises(SourceError, match="not trusted: it has changed"):
            list(islice(frames, 20))


def test_a_recorded_playlists_segments_are_verified_too(tmp_path):
    trusted, other = (home_made(tmp_path / name, name, None, "127.0.0.1") for name in "ab")
    with ExitStack() as servers:
        elsewhere = servers.enter_context(web_server(recorded_playlist(), tls(other)))
        text = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{elsewhere}0.ts\n#EXT-X-ENDLIST\n"
        listing = web_server(lambda asking: asking.reply(text.encode()), tls(trusted))
        url = servers.enter_context(listing)
        assert_refused(url, "not trusted", ca_file=trusted)
        text = text.replace("#EXTINF", '#EXT-X-KEY:METHOD=AES-128,URI="key"\n#EXTINF')
        assert_refused(url, "encrypted.*download it", ca_file=trusted)


@pytest.mark.servers
@pytest.mark.parametrize("way", ["Basic", "MD5", "SHA-256"])
def test_a_pinned_rtsp_camera_is_logged_in_to(way, clip, tmp_path):
    gate, own = Gate(way), home_made(tmp_path / "own.pem", "reo-link")
    with open_to_all(tmp_path, clip) as server, guarded_rtsp(gate, server.port, tls(own)) as url:
        read(url.replace("://", "://me:s3cr@t@"), ca_file=own)
        with pytest.raises(LoginRefused, match="password was refused"):
            read(url.replace("://", "://me:wrong@"), ca_file=own)
    assert gate.wrong_logins == 1
