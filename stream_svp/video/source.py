"""Where frames come from, and how to reach it."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from stream_svp import urls
from stream_svp.errors import InputError
from stream_svp.features.resampling import check_rate

SCHEMES = ("rtsp", "rtsps", "http", "https")

Transport = Literal["tcp", "udp"]


@dataclass(frozen=True)
class Source:
    location: str = field(repr=False)
    """A path, or a URL with its password."""
    rate: float | None = None
    """Frames a second, for a source that has no timestamps."""
    transport: Transport = "tcp"
    """For RTSP. UDP loses packets, and the smears look like motion."""
    tls_verify: bool = True
    ca_file: Path | None = None

    @property
    def name(self) -> str:
        """Safe to show."""
        return urls.public_name(self.location)

    @property
    def remote(self) -> bool:
        return urls.is_url(self.location)

    @property
    def is_array(self) -> bool:
        return self.location.lower().endswith(".npy") and not self.remote

    def check(self) -> None:
        """Refuse what can never open: a missing file, or a kind of URL that is not a camera's."""
        if self.rate is not None:
            check_rate(self.rate)
        if self.remote:
            if self.name.partition(":")[0] in SCHEMES:
                return
            problem = f"a URL must begin with {', '.join(SCHEMES)}"
        elif os.path.isdir(self.location):
            problem = "it is a folder; name the videos in it"
        elif os.path.exists(self.location):
            return
        else:
            problem = "no such file"
        raise InputError(f"cannot read {self.name}: {problem}")
