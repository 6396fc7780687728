"""How to reach a broker."""

import contextlib
import ssl
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self
from urllib.parse import unquote, urlsplit

from stream_svp import urls
from stream_svp.errors import InputError

Version = Literal["5", "3.1.1"]

_PORTS = {"mqtt": 1883, "mqtts": 8883}


@dataclass(frozen=True)
class Certificates:
    ca_file: Path | None = None
    """Trusted in place of the system's authorities."""
    cert_file: Path | None = None
    key_file: Path | None = None

    def context(self) -> ssl.SSLContext:
        """Read afresh for each connection, so that renewed files need no restart."""
        try:
            context = ssl.create_default_context(cafile=self.ca_file)
            # Python 3.13's stricter rules refuse the authority that Mosquitto's manual makes.
            context.verify_flags &= ~ssl.VERIFY_X509_STRICT
            if self.cert_file:  # the password keeps OpenSSL from asking for one on the terminal
                context.load_cert_chain(self.cert_file, self.key_file, password="")
        except OSError as error:
            raise InputError(
                f"cannot use the certificates ({error.strerror}); give PEM files, "
                f"with a key that matches and is not encrypted"
            ) from None
        return context


@dataclass(frozen=True)
class Broker:
    host: str
    port: int
    tls: bool = False
    user: str | None = None
    password: str | None = field(default=None, repr=False)
    version: Version = "5"
    certificates: Certificates = field(default_factory=Certificates)

    @classmethod
    def from_url(cls, url: str, version: Version = "5") -> Self:
        """Read `mqtt[s]://[user[:password]@]host[:port]`. The scheme may be left out."""
        url = urls.normalised(url if urls.is_url(url) else f"mqtt://{url}")
        with contextlib.suppress(ValueError):  # its text may quote a password
            parts = urlsplit(url)
            extra = parts.path.strip("/") + parts.query + parts.fragment
            if parts.scheme in _PORTS and parts.hostname and not extra:
                parts.hostname.encode("idna")
                user, password = (
                    part and unquote(part) for part in (parts.username, parts.password)
                )
                port = parts.port or _PORTS[parts.scheme]
                return cls(parts.hostname, port, parts.scheme == "mqtts", user, password, version)
        raise InputError(
            "the broker must be written mqtt://[user:password@]host[:port], or with mqtts; "
            "write a / in a password as %2F"
        )

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"
