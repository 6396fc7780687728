"""Get an image encoder: an ONNX file, or a timm model by its Hugging Face name."""

import contextlib
import json
import logging
import os
import re
import sys
from pathlib import Path

from stream_svp.errors import InputError, SvpError
from stream_svp.files import read_limited, replacing
from stream_svp.for_trainer.measuring import MAX_BYTES, Appearance
from svp_trainer.data.cache import cache_folder

log = logging.getLogger(__name__)

DEFAULT = "timm/mobilenetv3_small_100.lamb_in1k"


def find_encoder(name: str) -> Appearance:
    name = DEFAULT if name == "default" else name
    path = Path(name)
    if re.fullmatch(r"[\w.-]+/[\w.-]+", name) and path.suffix.lower() != ".onnx":
        path = cache_folder().with_name("encoders") / f"{name.replace('/', '--')}.onnx"
        if not path.exists():
            network = _export(name)
            path.parent.mkdir(parents=True, exist_ok=True)
            with replacing(path) as file:
                file.write(network)
    else:
        name = path.name
    return Appearance(name, read_limited(path, MAX_BYTES, "image encoder"))


def _export(name: str) -> bytes:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    try:
        import onnxscript  # noqa: F401  (PyTorch's exporter needs it, but says so only later)
        import timm
        import torch
    except ImportError:
        raise InputError(
            f"{name} must be exported once, which needs: pip install timm onnxscript"
        ) from None
    log.info("Fetching %s and exporting it; this is done once", name)
    try:
        network = timm.create_model(f"hf-hub:{name}", pretrained=True, num_classes=0).eval()
    except Exception as error:  # the hub, its HTTP client and timm each have their own
        reason = str(error).partition("\n")[0]
        raise SvpError(f"cannot get {name} from Hugging Face as a timm model: {reason}") from None
    settings = timm.data.resolve_model_data_config(network)
    with contextlib.redirect_stdout(sys.stderr):
        example = (torch.zeros(1, *settings["input_size"]),)
        exported = torch.onnx.export(network, example, dynamo=True, verbose=False).model_proto
    for key in ("mean", "std"):
        exported.metadata_props.add(key=key, value=json.dumps(settings[key]))
    return bytes(exported.SerializeToString())
