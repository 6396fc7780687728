"""Answer a camera's Basic or Digest challenge (RFC 7616), over HTTP or RTSP.

FFmpeg 8 knows only MD5 digests. Python's `urllib` sends a wrong password five times, which is
enough to lock a camera.

Headers are held as `http.client` holds them, with one character for each byte. So a realm is hashed
and sent back as it came, whatever its encoding.
"""

import base64
import hashlib
import re
import secrets
from collections.abc import Iterable
from typing import NamedTuple

from stream_svp import urls
from stream_svp.sources.source import Source

_HASHES = {"MD5": "md5", "SHA-256": "sha256", "SHA-512-256": "sha512_256"}  # weakest first
_TOKEN = re.compile(r'([\w-]+)(?:\s*=\s*(?:"((?:\\.|[^"\\])*)"|([^\s,]*)))?')


class Challenge(NamedTuple):
    scheme: str
    fields: dict[str, str]

    @property
    def algorithm(self) -> str:
        return self.fields.get("algorithm", "MD5").upper().removesuffix("-SESS")

    @property
    def strength(self) -> int:
        """0 if it cannot be answered."""
        if self.scheme == "digest" and self.algorithm in _HASHES:
            return 2 + list(_HASHES).index(self.algorithm)
        return int(self.scheme == "basic")


def challenges_in(headers: Iterable[str]) -> list[Challenge]:
    """Read `WWW-Authenticate` headers. One header may hold several challenges."""
    challenges: list[Challenge] = []
    for token in _TOKEN.finditer(", ".join(headers)):
        name, quoted, bare = token.groups()
        if quoted is None and bare is None:
            challenges.append(Challenge(name.lower(), {}))
        elif challenges:
            challenges[-1].fields[name.lower()] = bare or re.sub(r"\\(.)", r"\1", quoted or "")
    return challenges


class Login:
    def __init__(self, source: Source) -> None:
        self.url, self._user, self._password = urls.split_login(source.location)
        """The source's URL, without the login."""
        self._source = source
        self._challenge: Challenge | None = None
        self._uses = 0

    def take(self, challenges: list[Challenge]) -> None:
        """Answer the strongest of these from now on, or raise `LoginRefused` to say why not."""
        if self._user is None:
            raise self._source.refusal("it needs a user name and a password")
        best = max(challenges, key=lambda challenge: challenge.strength, default=None)
        if best is None:
            raise self._source.refusal()
        if not best.strength:
            kind = f"{best.algorithm} digest" if best.scheme == "digest" else best.scheme
            raise self._source.refusal(
                f"it asks for a {kind[:30]} login; set it to Basic, or to MD5 or SHA-256 digests"
            )
        self._challenge, self._uses = best, 0

    def authorization(self, method: str, uri: str) -> str | None:
        """The value of a request's `Authorization` header. None until a challenge has come."""
        if self._challenge is None:
            return None
        if self._challenge.scheme == "basic":
            return f"Basic {base64.b64encode(f'{self._user}:{self._password}'.encode()).decode()}"
        return self._digest(self._challenge, method, uri)

    def _digest(self, challenge: Challenge, method: str, uri: str) -> str:
        def hashed(*parts: str) -> str:
            data = ":".join(parts).encode("latin-1")
            return hashlib.new(_HASHES[challenge.algorithm], data).hexdigest()

        self._uses += 1
        asked = challenge.fields
        user, password = (
            text.encode().decode("latin-1") for text in (self._user or "", self._password)
        )
        realm, nonce = asked.get("realm", ""), asked.get("nonce", "")
        count, client_nonce = f"{self._uses:08x}", secrets.token_hex(8)
        secret = hashed(user, realm, password)
        if asked.get("algorithm", "").lower().endswith("-sess"):
            secret = hashed(secret, nonce, client_nonce)
        quoted = {"username": user, "realm": realm, "nonce": nonce, "uri": uri}
        bare = {"algorithm": asked["algorithm"]} if "algorithm" in asked else {}
        if "qop" in asked:
            response = hashed(secret, nonce, count, client_nonce, "auth", hashed(method, uri))
            quoted |= {"response": response, "cnonce": client_nonce}
            bare |= {"qop": "auth", "nc": count}
        else:
            quoted["response"] = hashed(secret, nonce, hashed(method, uri))
        if "opaque" in asked:
            quoted["opaque"] = asked["opaque"]
        fields = {
            key: '"' + re.sub(r'(["\\])', r"\\\1", text) + '"' for key, text in quoted.items()
        }
        return "Digest " + ", ".join(f"{key}={text}" for key, text in (fields | bare).items())
