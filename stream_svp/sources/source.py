"""Where frames come from, and how to reach it."""

import os
import re
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple, Self

from stream_svp import urls
from stream_svp.errors import InputError, SourceError, SvpError
from stream_svp.features.resampling import check_rate
from stream_svp.sources.display import checked_aspect, checked_rotate

SCHEMES = ("rtsp", "rtsps", "http", "https", "rtmp", "rtmps", "srt")
POSE_FILES = (".csv", ".h5", ".hdf5", ".slp")

_WEBCAM = re.compile(r"/dev/(video\d+|v4l/.+)")

Transport = Literal["tcp", "udp"]


class LoginRefused(SourceError):
    """Trying again soon would not help, and could make the camera lock the account."""


class Pin(NamedTuple):
    """The one certificate that a camera may show."""

    certificate: str
    """As PEM."""
    name: str
    """A host that it names. Empty if it names none."""


class RecordedFile(NamedTuple):
    """One of the files into which a recorder has cut a camera's video."""

    path: str
    began: float | None = None
    """In Unix time, if its name says."""
    precision: float = 1.0
    """Seconds by which that may be out."""


@dataclass(frozen=True)
class Source:
    location: str = field(repr=False)
    """A path, or a URL with its password."""
    rate: float | None = None
    """Frames a second, for a source that has no timestamps, or whose snapshots are polled."""
    transport: Transport = "tcp"
    """For RTSP. UDP loses packets, and the smears look like motion."""
    tls_verify: bool = True
    ca_file: Path | None = None
    doze: bool = True
    """Whether only keyframes may be decoded while the scene is empty."""
    rotate: int = 0
    """Degrees clockwise that make the picture upright, after any turn that the file asks for."""
    aspect: float | None = None
    """The upright picture's width over its height. None for what the stream declares."""
    pin: Pin | None = None
    """Set while the source is being opened, if it shows a certificate that is in `ca_file`."""
    files: tuple[RecordedFile, ...] = field(default=(), repr=False)
    """In order, to be read as one recording. `location` then only names them."""

    def __post_init__(self) -> None:
        if urls.is_url(trimmed := self.location.strip()):
            object.__setattr__(self, "location", trimmed)
        if (self.rotate or self.aspect) and self.is_array:
            raise InputError(f"rotate and aspect are for video, and {self.name} holds numbers")

    def shown(self, rotate: object, aspect: object) -> Self:
        """With these, as a user wrote them. None keeps a value as it is."""
        return replace(
            self,
            rotate=self.rotate if rotate is None else checked_rotate(rotate),
            aspect=self.aspect if aspect is None else checked_aspect(aspect),
        )

    @property
    def name(self) -> str:
        """Safe to show."""
        return self.location if self.is_webcam else urls.public_name(self.location)

    @property
    def began(self) -> float | None:
        """The Unix time from which the times of its `files` count, if they are dated."""
        return self.files[0].began if self.files else None

    @property
    def scheme(self) -> str | None:
        return self.location.partition(":")[0].lower() if urls.is_url(self.location) else None

    @property
    def is_webcam(self) -> bool:
        """Judged by name, since a webcam that is unplugged has no file."""
        if self.scheme or "\0" in self.location:
            return False
        return bool(_WEBCAM.fullmatch(os.path.realpath(self.location)))

    @property
    def remote(self) -> bool:
        """True for a URL or a webcam, which may fail now and work later. See also `Stream.live`."""
        return self.scheme is not None or self.is_webcam

    @property
    def is_array(self) -> bool:
        """Whether it holds numbers, and not pictures. A pose file does."""
        return self.location.lower().endswith((".npy", *POSE_FILES)) and not self.remote

    @property
    def is_pose_file(self) -> bool:
        return self.location.lower().endswith(POSE_FILES) and not self.remote

    def check(self) -> None:
        """Refuse what can never open: a missing file, or a kind of URL that is not a camera's."""
        if self.rate is not None:
            check_rate(self.rate)
        if self.scheme in SCHEMES or self.is_webcam or self.files:
            return
        if self.scheme:
            problem = f"a URL must begin with {', '.join(SCHEMES)}"
        elif os.path.isdir(self.location):
            problem = "it is a folder; name the videos in it, or join them with parse --continuous"
        elif os.path.exists(self.location):
            return
        elif self.name != self.location:
            problem = "no such file; a camera's URL begins with its scheme, such as rtsp://"
        else:
            problem = "no such file"
        raise InputError(f"cannot read {self.name}: {problem}")

    def failure(self, reason: str) -> SvpError:
        kind = SourceError if self.remote else InputError
        return kind(f"cannot read {self.name}: {reason}")

    def refusal(self, reason: str = "the user name or password was refused") -> LoginRefused:
        return LoginRefused(f"cannot read {self.name}: {reason}")
