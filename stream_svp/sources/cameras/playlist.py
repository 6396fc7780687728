"""Read an HLS playlist (RFC 8216), as far as following a live one needs."""

import re
from dataclasses import dataclass, field
from typing import NamedTuple, Self
from urllib.parse import urljoin

_ATTRIBUTE = re.compile(r'([A-Z0-9-]+)=(?:"([^"]*)"|([^,]*))')
_SOUND_CODECS = ("mp4a", "opus", "ac-3", "ec-3", "flac")


class Resource(NamedTuple):
    url: str
    byte_range: range | None = None


class MediaSegment(NamedTuple):
    number: int
    duration: float
    media: Resource | None
    """None for a gap: time for which the server has no video."""
    header: Resource | None
    """What fragmented MP4 needs in front of every segment."""


def is_playlist(data: bytes) -> bool:
    return data.removeprefix(b"\xef\xbb\xbf").startswith(b"#EXTM3U")


@dataclass
class Playlist:
    segments: list[MediaSegment] = field(default_factory=list)
    variants: list[tuple[float, str]] = field(default_factory=list)
    """In a master playlist, the bandwidth and the URL of every playlist that has video."""
    gap_urls: set[str] = field(default_factory=set)
    target_duration: float = 0.0
    ended: bool = False
    encrypted: bool = False

    @classmethod
    def parse(cls, text: str, url: str) -> Self:
        """Raises `ValueError` if a number in it is malformed."""
        playlist, number, duration, next_byte = cls(), 0, 0.0, 0
        header = byte_range = variant = None
        is_gap = False
        for line in filter(None, map(str.strip, text.splitlines())):
            tag, _, value = line.partition(":")
            attributes = {name: quoted or bare for name, quoted, bare in _ATTRIBUTE.findall(value)}
            match tag:
                case "#EXT-X-MEDIA-SEQUENCE":
                    number = int(value)
                case "#EXT-X-TARGETDURATION":
                    playlist.target_duration = float(value)
                case "#EXTINF":
                    duration = float(value.partition(",")[0])
                case "#EXT-X-BYTERANGE":
                    byte_range = _byte_range(value, next_byte)
                    next_byte = byte_range.stop
                case "#EXT-X-GAP":
                    is_gap = True
                case "#EXT-X-MAP":
                    part = attributes.get("BYTERANGE")
                    header_url = urljoin(url, attributes.get("URI", ""))
                    header = Resource(header_url, _byte_range(part, 0) if part else None)
                case "#EXT-X-KEY":
                    playlist.encrypted |= attributes.get("METHOD") != "NONE"
                case "#EXT-X-STREAM-INF":
                    variant = attributes
                case "#EXT-X-ENDLIST":
                    playlist.ended = True
                case "#EXT-X-PLAYLIST-TYPE":
                    playlist.ended |= value == "VOD"
                case _ if line.startswith("#"):
                    pass
                case _ if variant is not None:
                    codecs = variant.get("CODECS", "").lower().split(",")
                    if not all(codec.strip().startswith(_SOUND_CODECS) for codec in codecs):
                        bandwidth = float(variant.get("BANDWIDTH", 0))
                        playlist.variants.append((bandwidth, urljoin(url, line)))
                    variant = None
                case _:
                    if is_gap:
                        playlist.gap_urls.add(urljoin(url, line))
                    media = None if is_gap else Resource(urljoin(url, line), byte_range)
                    playlist.segments.append(MediaSegment(number, duration, media, header))
                    number, byte_range, is_gap = number + 1, None, False
        return playlist


def _byte_range(text: str, default_start: int) -> range:
    length, _, start = text.partition("@")
    first = int(start or default_start)
    return range(first, first + int(length))
