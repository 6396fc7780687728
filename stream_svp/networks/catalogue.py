"""Every pretrained network: where it comes from, and how it is made ready to run."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from stream_svp.networks.hub import Weights, read_weights
from stream_svp.networks.wheels import from_mediapipe


@dataclass(frozen=True, eq=False)
class Download:
    """Files that come from their maker together."""

    title: str
    """What a message calls them."""
    megabytes: int
    checksums: Mapping[str, str]
    """Each file's SHA-256, by its name."""
    get: Callable[[Mapping[str, str], Path], None]
    """Given the checksums, it puts the files into a folder, or raises `SvpError` with the cause."""


@dataclass(frozen=True, eq=False)
class Pretrained:
    name: str
    download: Download
    file: str
    prepare: Callable[[Path], bytes]
    """Turns the maker's file into the TensorFlow Lite network that runs."""
    revision: int
    """Of `prepare`. Raise it when that gives another network, or the old one stays in use."""
    keeps_file: bool = True
    """Whether the maker's file stays beside what is prepared. A large one does not."""

    @property
    def id(self) -> str:
        """The same on every computer. It names the prepared file, and models record it."""
        return f"{self.name}-{self.download.checksums[self.file][:12]}-r{self.revision}"


def _quantised(path: Path, outputs: tuple[int, ...], black: float) -> bytes:
    from stream_svp.networks.quantising import quantised  # its library is slow to import

    return quantised(path.read_bytes(), outputs, black)


def _vision_transformer(path: Path) -> bytes:
    from stream_svp.networks.transformer import vision_transformer  # as above

    return vision_transformer(read_weights(path))


# All are Google's, under Apache-2.0.
_BLAZEPOSE = Download(
    title="the pose networks",
    megabytes=36,
    checksums={
        "pose_detection.tflite": (
            "9ba9dd3d42efaaba86b4ff0122b06f29c4122e756b329d89dca1e297fd8f866c"
        ),
        "pose_landmark_full.tflite": (
            "e9a5c5cb17f736fafd4c2ec1da3b3d331d6edbe8a0d32395855aeb2cdfd64b9f"
        ),
    },
    get=from_mediapipe,
)
POSE_DETECTOR = Pretrained(
    name="blazepose-detector",
    download=_BLAZEPOSE,
    file="pose_detection.tflite",
    prepare=partial(_quantised, outputs=(0, 1), black=-1),
    revision=1,
)
POSE_LANDMARKS = Pretrained(
    name="blazepose-landmarks",
    download=_BLAZEPOSE,
    file="pose_landmark_full.tflite",
    prepare=partial(_quantised, outputs=(0, 1, 4), black=0),  # not the mask, nor the heat maps
    revision=1,
)

SIGLIP = Weights(
    repository="google/siglip-base-patch16-224",
    revision="7fd15f0689c79d79e38b1c2e2e2370a7bf2761ed",
    prefix="vision_model.",
)
SECOND_LOOK = Pretrained(
    name="siglip-vision",
    download=Download(
        title="the network for the second look",
        megabytes=372,
        checksums={
            "siglip-vision.safetensors": (
                "1e9197f3b3b7d2cee68133c1009c280cc1b26bb5388215d5dd77dbdbb9f84109"
            )
        },
        get=SIGLIP.download,
    ),
    file="siglip-vision.safetensors",
    prepare=_vision_transformer,
    revision=1,
    keeps_file=False,
)

POSE = (POSE_DETECTOR, POSE_LANDMARKS)
"""A model of people cannot run without these."""
FOR_PEOPLE = (*POSE, SECOND_LOOK)
