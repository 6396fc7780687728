"""Fetching the pose networks, from package indexes of the tests' own."""

import os
import shutil
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from ai_edge_litert.interpreter import Interpreter

from stream_svp.actors import networks
from stream_svp.actors.inference import Network
from support import cli

WHEEL = "mediapipe-0.10.14-cp311-cp311-manylinux2014_x86_64.whl"


def offline(folder, wheels):
    """pip may look only in this folder of wheels."""
    variables = {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(wheels)}
    return os.environ | variables | {"SVP_NETWORKS": str(folder)}


def test_a_failed_fetch_says_what_to_do(clip, tmp_path):
    result = cli("parse", "people", clip, status=1, env=offline(tmp_path / "networks", tmp_path))
    assert "cannot fetch the pose networks" in result.stderr
    assert "stream-svp fetch FOLDER" in result.stderr


def test_other_files_under_the_same_names_are_refused(tmp_path):
    with zipfile.ZipFile(tmp_path / WHEEL, "w") as wheel:
        wheel.writestr("mediapipe/modules/pose_detection/pose_detection.tflite", "other")
        wheel.writestr("mediapipe/modules/pose_landmark/pose_landmark_full.tflite", "other")
        about = "mediapipe-0.10.14.dist-info"
        wheel.writestr(
            f"{about}/METADATA", "Metadata-Version: 2.1\nName: mediapipe\nVersion: 0.10.14"
        )
        wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0")

    result = cli("fetch", status=1, env=offline(tmp_path / "networks", tmp_path))

    assert "checksums" in result.stderr
    assert not (tmp_path / "networks").exists()


def test_a_scene_model_needs_no_download(model_path, clip, tmp_path):
    assert cli("parse", model_path, clip, env=offline(tmp_path / "networks", tmp_path)).stdout


def test_preloading_downloads_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("SVP_NETWORKS", str(tmp_path / "networks"))
    networks.preload()
    assert not (tmp_path / "networks").exists()


@pytest.mark.slow
def test_a_pruned_network_answers_as_the_whole_one_does_in_any_thread():
    content = networks.fetch()["pose_landmark_full.tflite"]
    images = np.random.default_rng(0).random((8, 256, 256, 3), np.float32)
    with ThreadPoolExecutor(4) as threads:
        answers = list(threads.map(Network(content, outputs=(0, 4)).run, images))

    whole = Interpreter(model_content=content)
    whole.allocate_tensors()
    for image, answer in zip(images, answers, strict=True):
        whole.set_tensor(whole.get_input_details()[0]["index"], image[None])
        whole.invoke()
        for number, values in zip((0, 4), answer, strict=True):
            expected = whole.get_tensor(whole.get_output_details()[number]["index"])[0]
            assert values == pytest.approx(expected, abs=1e-3)


@pytest.mark.slow
def test_a_copied_folder_serves_a_computer_with_no_network(clip, tmp_path):
    cli("fetch")
    folder = shutil.copytree(networks.usual_folder(), tmp_path / "copied")
    assert cli("parse", "people", clip, env=offline(folder, tmp_path)).stderr == ""

    (folder / "pose_detection.tflite").write_bytes(b"damaged")
    assert (
        "cannot fetch"
        in cli("parse", "people", clip, status=1, env=offline(folder, tmp_path)).stderr
    )
