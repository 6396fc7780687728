"""Turn a library's error, whose text may hold a password, into one that names the cause."""

import errno
import socket
import ssl
from http.client import HTTPException, IncompleteRead, InvalidURL
from urllib.error import URLError

import av

from stream_svp.errors import SvpError
from stream_svp.sources.cameras.tls import PORTS
from stream_svp.sources.source import Source

READ_ERRORS = (av.FFmpegError, OSError, HTTPException, ValueError, SvpError)
"""All that opening or reading a source can raise."""

NOT_VIDEO = "what it sends is not video; check the port and the path"
NO_SUCH_PATH = "it has no stream at that path; check what follows the address"
NO_VIDEO = "it accepted the session, but sent no video"
STOPPED = "it stopped sending"

# OpenSSL's codes.
_OUT_OF_DATE = (9, 10)
_WRONG_NAME = (62, 64)


def may_be_distrust(error: OSError, source: Source) -> bool:
    """Whether the source's certificate may be the cause. FFmpeg says only that input failed."""
    cause = error.reason if isinstance(error, URLError) else error
    is_possible = isinstance(cause, ssl.SSLCertVerificationError) or error.errno == errno.EIO
    return is_possible and source.tls_verify and source.scheme in PORTS


def explained(error: BaseException, source: Source) -> SvpError:
    """Raise the result outside the `except` block, or the original rides along as its context."""
    match error:
        case SvpError():
            return type(error)(str(error))
        case URLError(reason=BaseException() as cause):
            return explained(cause, source)
        case av.error.HTTPUnauthorizedError() | av.error.HTTPForbiddenError():
            return source.refusal()
    return source.failure(_reason(error, source))


def _reason(error: BaseException, source: Source) -> str:
    match error:
        case av.error.ExitError() | TimeoutError():
            return "it did not answer in time"
        case av.error.InvalidDataError() | EOFError():
            return NOT_VIDEO if source.remote else "it is not a video, or it is damaged"
        case av.error.HTTPNotFoundError() | av.error.HTTPBadRequestError():
            return NO_SUCH_PATH
        case FileNotFoundError() if source.is_webcam:
            return "no such webcam is plugged in"
        case PermissionError() if source.is_webcam:
            return "permission denied; add this user to the group video"
        case ConnectionRefusedError():
            return "the connection was refused; check the address and the port"
        case socket.gaierror():
            return "its name is unknown"
        case ssl.SSLCertVerificationError():
            return f"its certificate is not trusted: {_why_distrusted(error)}"
        case ssl.SSLError():
            return "TLS failed; check the scheme and the port"
        case ConnectionError() | IncompleteRead():
            return "the connection broke"
        case OSError(errno=errno.EIO) if source.scheme:  # all that FFmpeg says of these
            causes = ["its name is unknown", "the connection broke"]
            if source.scheme.startswith("rtmp"):
                causes.append("it refused the path or the stream key")
            if source.scheme.endswith("s"):
                causes.append("its certificate is not trusted (see ca_file)")
            return ", or ".join(causes)
        case av.FFmpegError() | OSError():
            return error.strerror or "the connection broke"
        case InvalidURL() | ValueError():
            return "its URL is not valid; in a password, write / as %2F"
    return NOT_VIDEO


def _why_distrusted(error: ssl.SSLCertVerificationError) -> str:
    if error.verify_code in _WRONG_NAME:
        return "it is for another address; use that one, or give the certificate itself as ca_file"
    if error.verify_code in _OUT_OF_DATE:
        return f"{error.verify_message}; check the camera's clock, and make a new one on it"
    return f"{error.verify_message}; give the certificate, or its authority's, as ca_file"
