"""Decide whether to trust a camera's certificate, both in Python and in FFmpeg.

A certificate is trusted if an authority has signed it for the camera's address. A camera's own
seldom names the address, so it is also trusted if `ca_file` holds that very certificate: a *pin*.
"""

import re
import socket
import ssl
from contextlib import ExitStack
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any
from urllib.parse import urlsplit

from stream_svp import urls
from stream_svp.sources.source import Pin, Source

PORTS = {"https": 443, "rtmps": 443, "rtsps": 322}

_TIMEOUT = 10.0  # seconds
_ADDRESS = re.compile(r"[\d.]+|.*:.*")


def tls_context(source: Source) -> ssl.SSLContext:
    context = ssl.create_default_context(cafile=source.ca_file)
    # Cameras' self-made certificates seldom meet the stricter rules of Python 3.13.
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    if not source.tls_verify:
        context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    elif source.pin:
        pinned = source.pin.certificate

        class PinnedSocket(ssl.SSLSocket):
            def do_handshake(self, block: bool = False) -> None:
                super().do_handshake(block)
                if _certificate_of(self) != pinned:
                    raise source.failure("its certificate is not trusted: it has changed")

        context.check_hostname, context.sslsocket_class = False, PinnedSocket
    return context


def ffmpeg_tls_options(source: Source, resources: ExitStack) -> dict[str, str]:
    """FFmpeg has no pins. It is told to trust that one certificate, and to expect its name."""
    options = {"tls_verify": str(int(source.tls_verify))}  # FFmpeg 8's default is not to
    if source.pin:
        file = resources.enter_context(NamedTemporaryFile("w", suffix=".pem"))  # noqa: SIM115
        print(source.pin.certificate, file=file, flush=True)
        return options | {"ca_file": file.name, "verifyhost": source.pin.name}
    ca_file = source.ca_file or _system_authorities()
    return options | ({"ca_file": str(ca_file)} if ca_file else {})


def find_pin(source: Source) -> Pin | None:
    """Look at the certificate of a source that failed to open, and raise if it is not trusted.

    None if it is trusted as it is, or cannot be seen: then the failure has another cause.
    """
    try:
        certificate, fields = _shown_certificate(source, check_name=False)
        trusted = source.ca_file.read_text("latin-1") if source.ca_file else ""
        if "".join(certificate.split()) in "".join(trusted.split()):
            return Pin(certificate, _name_in(fields))
        _shown_certificate(source, check_name=True)
    except OSError as error:
        if isinstance(error, ssl.SSLCertVerificationError):
            raise
    return None


def _shown_certificate(source: Source, check_name: bool) -> tuple[str, dict[str, Any]]:
    parts, context = urlsplit(urls.split_login(source.location)[0]), tls_context(source)
    context.check_hostname = check_name
    address = parts.hostname, parts.port or PORTS[parts.scheme]
    with (
        socket.create_connection(address, _TIMEOUT) as plain,
        context.wrap_socket(plain, server_hostname=parts.hostname) as secure,
    ):
        return _certificate_of(secure), secure.getpeercert() or {}


def _certificate_of(connection: ssl.SSLSocket) -> str:
    return ssl.DER_cert_to_PEM_cert(connection.getpeercert(binary_form=True) or b"")


def _name_in(fields: dict[str, Any]) -> str:
    """One that FFmpeg's GnuTLS would match, which an address in place of a name is not."""
    others = fields.get("subjectAltName", ())
    subject = [pair for part in fields.get("subject", ()) for pair in part]
    addresses = [name for kind, name in others if kind == "IP Address"]
    names = [name for kind, name in others if kind == "DNS"]
    names = names or [name for kind, name in subject if kind == "commonName"]
    return str([*addresses, *(name for name in names if not _ADDRESS.fullmatch(name)), ""][0])


def _system_authorities() -> Path | None:
    """The GnuTLS in PyAV's wheels looks only in /etc/pki, which Debian does not have."""
    paths = ssl.get_default_verify_paths()
    # A Python that was built elsewhere, as uv's are, may know only the folder.
    bundle = Path(paths.cafile or f"{paths.capath}/ca-certificates.crt")
    return bundle if bundle.is_file() else None
