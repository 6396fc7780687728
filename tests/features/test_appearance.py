import os
import subprocess
import sys

import numpy as np
import onnx
import pytest

from stream_svp import ImageFrame, InputError
from stream_svp.features.appearance import Appearance
from support import BRIEFLY, cli
from svp_trainer.annotations import Interval
from svp_trainer.demo.scene import write_labels, write_video


def identity_encoder(shape="1, 3, 8, 8"):
    """Once pooled, its output is the picture's mean colour."""
    model = onnx.parser.parse_model(
        f'<ir_version: 8, opset_import: ["" : 17]> '
        f"encoder (float[{shape}] image) => (float[{shape}] map) {{ map = Identity(image) }}"
    )
    return model.SerializeToString()


@pytest.mark.parametrize("shape", ["1, 3, 8, 6", "N, 3, H, W", "1, 8, 6, 3"])
def test_any_layout_gets_imagenet_scaled_rgb(shape):
    red = ImageFrame(0, np.full((20, 30, 3), (255, 0, 0), np.uint8))
    vector = Appearance("mean colour", identity_encoder(shape))(red)
    assert vector == pytest.approx([0.515 / 0.229, -0.456 / 0.224, -0.406 / 0.225], abs=1e-2)


@pytest.mark.parametrize("network", [b"not onnx", identity_encoder("1, 10")])
def test_what_is_no_image_encoder_is_refused(network):
    with pytest.raises(InputError, match="not an ONNX encoder"):
        _ = Appearance("bad", network).width


@pytest.mark.slow
def test_appearance_sees_what_motion_cannot_and_the_model_stands_alone(tmp_path):
    def lamp(start):
        """Green, red for three seconds, and green again, all equally bright."""
        colours = [(200, 0, 0) if start <= n / 5 < start + 3 else (0, 102, 0) for n in range(70)]
        return (np.full((48, 64, 3), colour, np.uint8) for colour in colours)

    for start in range(2, 9):
        write_video(tmp_path / f"{start}.mp4", lamp(start), fps=5)
    truths = {f"{start}.mp4": [Interval(start, start + 3, "red")] for start in range(2, 8)}
    write_labels(tmp_path / "labels.csv", truths)
    (tmp_path / "colour.onnx").write_bytes(identity_encoder())
    options = ["-o", "m.svp", "--appearance", "colour.onnx"]
    cli("train", "labels.csv", *options, cwd=tmp_path, updates=BRIEFLY)
    (tmp_path / "colour.onnx").unlink()

    command = [sys.executable, "-X", "importtime", "-m", "stream_svp", "parse", "m.svp", "8.mp4"]
    result = subprocess.run(
        [*command, "--format=csv"], cwd=tmp_path, capture_output=True, text=True
    )

    (row,) = result.stdout.splitlines()[1:]
    assert [float(cell) for cell in row.split(",")[1:3]] == pytest.approx([8, 11], abs=0.5)
    assert "torch" not in result.stderr


EXPORT_AND_COMPARE = """
import numpy as np
import timm
import torch

from stream_svp import ImageFrame
from svp_trainer.data.pretrained import DEFAULT, find_encoder

image = np.random.default_rng(0).integers(0, 256, (224, 224, 3), np.uint8)
network = timm.create_model(f"hf-hub:{DEFAULT}", pretrained=True, num_classes=0).eval()
pixels = (image / 255 - network.pretrained_cfg["mean"]) / network.pretrained_cfg["std"]
expected = network(torch.tensor(pixels).permute(2, 0, 1)[None].float()).detach().numpy()[0]
np.testing.assert_allclose(find_encoder("default")(ImageFrame(0, image)), expected, 0, 1e-3)
"""


@pytest.mark.servers
def test_the_exported_default_equals_pytorch(tmp_path, monkeypatch):
    monkeypatch.delenv("HF_HUB_OFFLINE")
    python = os.environ.get("SVP_EXPORT_PYTHON") or pytest.skip(
        "SVP_EXPORT_PYTHON does not name one with the export extra (see docs/architecture.md)"
    )
    environment = os.environ | {"SVP_CACHE": str(tmp_path / "cache")}
    subprocess.run([python, "-c", EXPORT_AND_COMPARE], env=environment, check=True)
