"""What the picture looks like, by a pretrained image encoder, for what motion cannot see."""

import hashlib
import json
from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any

import numpy as np

from stream_svp.errors import InputError
from stream_svp.frames import MAX_VECTOR_WIDTH, Frame
from stream_svp.numeric import Bytes, Floats

MAX_BYTES = 400 * 2**20

_USUAL_SIZE = 224
_IMAGENET = {"mean": "[0.485, 0.456, 0.406]", "std": "[0.229, 0.224, 0.225]"}


@dataclass(frozen=True, repr=False)
class Appearance:
    name: str
    network: bytes
    """An ONNX file, whole, so that a model needs no other file and no download."""

    def __repr__(self) -> str:
        return f"Appearance({self._digest})"

    @property
    def width(self) -> int:
        return _load(self.network).width

    def __call__(self, frame: Frame) -> Floats:
        encoder = _load(self.network)
        return encoder.embed(frame.rgb(*encoder.size))

    @cached_property
    def _digest(self) -> str:
        return hashlib.sha256(self.network).hexdigest()


class _ImageEncoder:
    """Takes one float RGB image, channels first or last. Its first output is pooled to a vector."""

    def __init__(self, session: Any) -> None:
        self._session = session
        (image,) = session.get_inputs()
        _, *shape = (size if isinstance(size, int) else None for size in image.shape)
        self._name, self._channels_last = image.name, shape[2] == 3
        height, width = shape[:2] if self._channels_last else shape[1:]
        self.size = (width or _USUAL_SIZE, height or _USUAL_SIZE)
        stated = _IMAGENET | session.get_modelmeta().custom_metadata_map
        self._mean, self._std = (np.array(json.loads(stated[key])) for key in ("mean", "std"))
        self.width = len(self.embed(np.zeros((*self.size[::-1], 3), np.uint8)))
        if self.width > MAX_VECTOR_WIDTH:
            raise ValueError(f"it gives more than {MAX_VECTOR_WIDTH} values")

    def embed(self, image: Bytes) -> Floats:
        pixels = ((image / 255 - self._mean) / self._std).astype(np.float32)
        pixels = pixels if self._channels_last else pixels.transpose(2, 0, 1)
        output = self._session.run(None, {self._name: pixels[None]})[0][0]
        if output.ndim == 3 and not self._channels_last:
            output = output.transpose(1, 2, 0)
        vector: Floats = output.reshape(-1, output.shape[-1]).mean(axis=0, dtype=np.float32)
        return np.nan_to_num(vector, posinf=0, neginf=0)


@lru_cache(maxsize=8)
def _load(network: bytes) -> _ImageEncoder:
    try:
        import onnxruntime
    except ImportError:
        raise InputError("appearance features need ONNX Runtime: pip install onnxruntime") from None
    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = options.inter_op_num_threads = 1
    options.log_severity_level = 4
    try:
        return _ImageEncoder(
            onnxruntime.InferenceSession(network, options, ["CPUExecutionProvider"])
        )
    except Exception as error:  # ONNX Runtime's errors have no narrower common base
        reason = str(error).partition("\n")[0]
        raise InputError(f"not an ONNX encoder of one float RGB image: {reason}") from None
