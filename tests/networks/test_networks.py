"""Fetching the networks, from package indexes and hubs of the tests' own, and running them."""

import hashlib
import json
import os
import shutil
import ssl
import subprocess
import zipfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import trustme
from ai_edge_litert.interpreter import Interpreter
from scipy.spatial.distance import cosine
from scipy.special import expit

from cameras import web_server
from servers import free_port
from stream_svp import read_frames
from stream_svp.errors import SvpError
from stream_svp.features.people.body import Square
from stream_svp.features.people.crops import Cropper
from stream_svp.features.people.pose import BlazePose
from stream_svp.networks import fetching
from stream_svp.networks.catalogue import (
    POSE_DETECTOR,
    POSE_LANDMARKS,
    SECOND_LOOK,
    SIGLIP,
    Download,
    Pretrained,
)
from stream_svp.networks.graph import Graph
from stream_svp.networks.hub import Weights, read_weights
from stream_svp.networks.inference import Network
from stream_svp.networks.second_look import EMBEDDINGS
from support import cli

DETECTOR, LANDMARKS = "pose_detection.tflite", "pose_landmark_full.tflite"


def offline(folder, wheels):
    """pip may look only in this folder of wheels."""
    variables = {"PIP_CONFIG_FILE": os.devnull, "PIP_NO_INDEX": "1", "PIP_FIND_LINKS": str(wheels)}
    variables["HF_HUB_OFFLINE"] = "1"
    return os.environ | variables | {"SVP_NETWORKS": str(folder)}


def test_a_failed_fetch_says_what_to_do(clip, tmp_path):
    result = cli("parse", "people", clip, status=1, env=offline(tmp_path / "networks", tmp_path))
    assert "cannot fetch the pose networks" in result.stderr
    assert "stream-svp fetch FOLDER" in result.stderr


def release(folder, version, content=None, platform="manylinux2014_x86_64"):
    """A wheel in which both networks are `content`."""
    path = folder / f"mediapipe-{version}-cp311-cp311-{platform}.whl"
    with zipfile.ZipFile(path, "w") as wheel:
        for name in (DETECTOR, LANDMARKS) if content else ():
            place = name.removesuffix(".tflite").removesuffix("_full")
            wheel.writestr(f"mediapipe/modules/{place}/{name}", content)
        about = f"mediapipe-{version}.dist-info"
        details = f"Metadata-Version: 2.1\nName: mediapipe\nVersion: {version}"
        wheel.writestr(f"{about}/METADATA", details)
        wheel.writestr(f"{about}/WHEEL", "Wheel-Version: 1.0")


def test_other_files_under_the_same_names_are_refused(tmp_path):
    release(tmp_path, "0.10.14", "other")

    result = cli("fetch", status=1, env=offline(tmp_path / "networks", tmp_path))

    assert "checksums" in result.stderr
    assert not (tmp_path / "networks").exists()


@pytest.mark.parametrize(
    "releases",
    [
        [("0.10.21", "right", "manylinux_2_28_x86_64"), ("0.10.30",), ("1.0.0",)],
        [("0.10.9", "right"), ("0.10.20", "other"), ("0.10.26",)],
    ],
)
def test_any_release_that_holds_the_files_serves(releases, tmp_path, monkeypatch):
    for details in releases:
        release(tmp_path, *details)
    for name, value in offline(tmp_path / "networks", tmp_path).items():
        monkeypatch.setenv(name, value)
    digest = hashlib.sha256(b"right").hexdigest()
    download = replace(POSE_DETECTOR.download, checksums={DETECTOR: digest, LANDMARKS: digest})

    fetching.fetch(networks=[replace(POSE_DETECTOR, download=download)])

    files = {path.name: path.read_bytes() for path in (tmp_path / "networks").iterdir()}
    assert files == {DETECTOR: b"right", LANDMARKS: b"right"}


def test_an_index_that_has_only_later_releases_is_not_called_unreachable(tmp_path):
    release(tmp_path, "0.10.30")
    result = cli("fetch", status=1, env=offline(tmp_path / "networks", tmp_path))
    assert "no longer has a release" in result.stderr
    assert "proxy" not in result.stderr


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fault", "cause"),
    [("closed", "could not be reached"), ("certificate", "certificate"), (401, "login")],
)
def test_a_fault_of_the_index_is_named_without_its_password(fault, cause, tmp_path):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER) if fault == "certificate" else None
    if tls:
        trustme.CA().issue_cert("127.0.0.1").configure_cert(tls)
    with web_server(lambda request: request.reply(status=401), tls) as url:
        url = f"http://127.0.0.1:{free_port()}/" if fault == "closed" else url
        index = {"PIP_INDEX_URL": url.replace("://", "://me:hunter2@") + "hunter2/simple"}
        index |= {"PIP_NO_INDEX": "0", "PIP_EXTRA_INDEX_URL": "", "no_proxy": "*"}
        result = cli("fetch", status=1, env=offline(tmp_path / "networks", tmp_path) | index)
    assert cause in result.stderr
    assert "hunter2" not in result.stderr


def test_a_scene_model_needs_no_download(model_path, clip, tmp_path):
    assert cli("parse", model_path, clip, env=offline(tmp_path / "networks", tmp_path)).stdout


def test_preloading_downloads_nothing(tmp_path, monkeypatch):
    monkeypatch.setenv("SVP_NETWORKS", str(tmp_path / "networks"))
    fetching.preload()
    assert not (tmp_path / "networks").exists()


class Maker:
    """Of a network that is not in the catalogue. What runs is its file in capitals."""

    def __init__(self, sends=b"weights"):
        self.sends, self.downloads, self.preparations = sends, 0, 0
        checksums = {"large.bin": hashlib.sha256(b"weights").hexdigest()}
        download = Download("the large networks", 800, checksums, self.get)
        self.network = Pretrained("large", download, "large.bin", self.prepare, revision=1)

    def get(self, checksums, folder):
        self.downloads += 1
        (folder / "large.bin").write_bytes(self.sends)

    def prepare(self, path):
        self.preparations += 1
        return path.read_bytes().upper()

    def start(self, **changes):
        """What a new process would run. A copy of the entry has not been loaded in this one."""
        return fetching.load(replace(self.network, **changes))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """An empty folder of networks, and an empty cache. Loading gives the bytes that would run."""
    monkeypatch.setenv("SVP_NETWORKS", str(tmp_path / "networks"))
    monkeypatch.setenv("SVP_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("stream_svp.networks.inference.Network", bytes)
    return tmp_path / "networks"


def test_a_network_is_downloaded_once_and_prepared_once_for_each_revision(folder):
    maker = Maker()
    assert maker.start() == maker.start() == b"WEIGHTS"
    assert (maker.downloads, maker.preparations) == (1, 1)
    maker.start(revision=2)
    assert (maker.downloads, maker.preparations) == (1, 2)

    checksums = sorted((folder / "prepared").glob("*.sha256"))
    assert len(checksums) == 2
    subprocess.run(["sha256sum", "--check", *checksums], cwd=folder / "prepared", check=True)


def test_a_download_is_checked_whoever_made_it(folder):
    with pytest.raises(SvpError, match=r"cannot fetch the large networks.*checksums"):
        Maker(sends=b"other").start()
    assert not folder.exists()


@pytest.mark.parametrize("damaged", ["*.tflite", "*.sha256"])
def test_a_prepared_network_that_fails_its_checksum_never_runs(folder, damaged):
    maker = Maker()
    maker.start()
    (path,) = (folder / "prepared").glob(damaged)
    path.write_bytes(b"\xff" + path.read_bytes()[1:])

    assert maker.start() == maker.start() == b"WEIGHTS"
    assert maker.preparations == 2


def unwritable_and_unprepared(folder):
    """The maker's file alone, as 0.2.0 left it. A file in the way stops even root."""
    folder.mkdir()
    (folder / "large.bin").write_bytes(b"weights")
    (folder / "prepared").touch()


def test_what_the_folder_cannot_take_is_kept_in_the_cache(folder, caplog):
    unwritable_and_unprepared(folder)
    maker = Maker()
    assert maker.start() == maker.start() == b"WEIGHTS"
    assert (maker.downloads, maker.preparations, caplog.text) == (0, 1, "")


def test_with_nowhere_to_write_a_network_still_runs(folder, tmp_path, caplog):
    unwritable_and_unprepared(folder)
    (tmp_path / "cache").touch()
    assert Maker().start() == b"WEIGHTS"
    assert "prepared anew at each start" in caplog.text


def test_a_folder_that_was_prepared_for_copying_needs_no_more_work(folder, tmp_path):
    maker = Maker()
    fetching.prepare(tmp_path / "elsewhere", [maker.network])
    shutil.move(tmp_path / "elsewhere", folder)
    assert (maker.downloads, maker.preparations) == (1, 1)
    assert maker.start() == b"WEIGHTS"
    assert (maker.downloads, maker.preparations) == (1, 1)


def makers_file(name):
    fetching.fetch()
    return (fetching.usual_folder() / name).read_bytes()


def original(name):
    """Gives the answers of the maker's own file, in floating point."""
    whole = Interpreter(model_content=makers_file(name))
    whole.allocate_tensors()

    def run(image):
        whole.set_tensor(whole.get_input_details()[0]["index"], np.float32(image[None]))
        whole.invoke()
        return [whole.get_tensor(output["index"])[0] for output in whole.get_output_details()]

    return run


@pytest.mark.slow
def test_a_pruned_network_answers_as_the_whole_one_does_in_any_thread():
    graph = Graph(makers_file(LANDMARKS))
    pruned = Network(graph.packed([graph.outputs[0], graph.outputs[4]]))
    images = np.random.default_rng(0).random((8, 256, 256, 3), np.float32)
    with ThreadPoolExecutor(4) as threads:
        answers = list(threads.map(pruned.run, images))

    for expected, answer in zip(map(original(LANDMARKS), images), answers, strict=True):
        for number, values in zip((0, 4), answer, strict=True):
            assert values == pytest.approx(expected[number], abs=1e-3)


@pytest.mark.slow
def test_in_8_bits_the_networks_see_people_where_the_originals_do(data):
    finder = BlazePose()
    small_detector, small_landmarks = map(fetching.load, (POSE_DETECTOR, POSE_LANDMARKS))
    detector, landmarks = original("pose_detection.tflite"), original(LANDMARKS)
    chance_errors, point_errors = [], []
    for clip in sorted((data / "homes").glob("*.mp4")):
        frame = next(frame for frame in read_frames(clip) if frame.time > 1)
        whole, cropper = Square(frame.size[0] / frame.size[1] / 2, 0.5, 1.2), Cropper(frame)
        crop = cropper.crop(whole, 224)
        logits = detector(crop / 127.5 - 1)[1], small_detector.run(np.int8(crop - 128.0))[1]
        chance_errors.append(np.ptp(expit(np.max(logits, axis=(1, 2)))))
        for detection in finder.detect(frame, whole)[:1]:
            crop = cropper.crop(detection, 256)
            offsets = landmarks(crop / 255)[0] - small_landmarks.run(np.int8(crop - 128.0))[0]
            point_errors.append(np.hypot(*offsets.reshape(-1, 5)[:, :2].T).mean())

    assert len(point_errors) > 10
    assert np.median(point_errors) < 2.5  # pixels of 256
    assert np.median(chance_errors) < 0.1


def test_a_copied_folder_serves_a_computer_with_no_network(clip, tmp_path, second_look):
    folder = tmp_path / "copied"
    cli("fetch", folder, env=offline(fetching.usual_folder(), tmp_path))
    assert len(list(folder.glob("prepared/*.tflite"))) == 3
    assert cli("parse", "people", clip, env=offline(folder, tmp_path)).stderr == ""

    (folder / "pose_detection.tflite").write_bytes(b"damaged")
    assert (
        "cannot fetch"
        in cli("parse", "people", clip, status=1, env=offline(folder, tmp_path)).stderr
    )


def hub(tensors, breaks_after=None):
    """Answers for a file of these tensors, and counts the bytes that it sends."""
    header, data = {}, b""
    for name, values in tensors.items():
        offsets = [len(data), len(data) + values.nbytes]
        header[name] = {"dtype": "F32", "shape": values.shape, "data_offsets": offsets}
        data += values.tobytes()
    text = json.dumps(header).encode()
    content, sent = len(text).to_bytes(8, "little") + text + data, []

    def answer(request):
        first, last = map(int, request.headers["Range"].removeprefix("bytes=").split("-"))
        part = content[first : last + 1]
        request.send_response(206)
        request.send_header("Content-Length", len(part))
        request.end_headers()
        sent.append(request.wfile.write(part[:breaks_after]))

    return answer, sent


def test_only_the_wanted_part_of_a_file_is_fetched_however_often_it_breaks_off(
    tmp_path, monkeypatch
):
    random = np.random.default_rng(0)
    shapes = {"text.large": (500, 500), "vision.weight": (30, 40), "vision.bias": (30,)}
    tensors = {name: random.random(shape, np.float32) for name, shape in shapes.items()}
    answer, sent = hub(tensors, breaks_after=1000)
    monkeypatch.delenv("HF_HUB_OFFLINE")
    with web_server(answer) as url:
        monkeypatch.setenv("HF_ENDPOINT", url)
        Weights("maker/network", "main", "vision.").download({"part": ""}, tmp_path)

    weights = read_weights(tmp_path / "part")
    assert weights.keys() == {"weight", "bias"}
    assert all(np.array_equal(weights[name], tensors[f"vision.{name}"]) for name in weights)
    assert sum(sent) < 6000


@pytest.mark.parametrize(
    ("status", "cause"), [(403, "status 403"), (200, "a part of a file"), (206, "not a file of")]
)
def test_a_fault_of_the_hub_is_named(status, cause, tmp_path, monkeypatch):
    monkeypatch.delenv("HF_HUB_OFFLINE")
    with web_server(lambda request: request.reply(b"\x05" + bytes(7), status=status)) as url:
        monkeypatch.setenv("HF_ENDPOINT", url)
        with pytest.raises(SvpError, match=cause):
            SIGLIP.download({"part": ""}, tmp_path)


def test_a_large_file_is_not_kept_and_what_was_prepared_is_copied(folder, tmp_path):
    maker = Maker()
    assert maker.start(keeps_file=False) == b"WEIGHTS"
    fetching.prepare(tmp_path / "elsewhere", [replace(maker.network, keeps_file=False)])
    assert (maker.downloads, maker.preparations) == (1, 1)
    assert len([*tmp_path.rglob("*.tflite")]) == 2
    assert not [*tmp_path.rglob("large.bin")]


ORIGINAL = """
import sys, numpy, torch, transformers
from stream_svp.networks.catalogue import SIGLIP
from svp_trainer.people import embed_captions

embed_captions.main()
vision = transformers.SiglipVisionModel
network = vision.from_pretrained(SIGLIP.repository, revision=SIGLIP.revision)
with torch.no_grad():
    picture = torch.tensor(numpy.load("picture.npy")).permute(2, 0, 1)[None]
    numpy.save("embedding.npy", network(pixel_values=picture).pooler_output[0].numpy())
"""


@pytest.mark.long
def test_the_second_look_and_its_captions_are_as_transformers_has_them(second_look, clip, tmp_path):
    python = os.environ.get("SVP_EXPORT_PYTHON") or pytest.skip("SVP_EXPORT_PYTHON is not set")
    picture = [*read_frames(clip)][100].rgb(224, 224) / np.float32(127.5) - 1
    np.save(tmp_path / "picture.npy", picture)
    subprocess.run([python, "-c", ORIGINAL, "captions.npy"], cwd=tmp_path, check=True)

    ours = fetching.load(SECOND_LOOK).run(picture)[0][0]
    assert cosine(ours, np.load(tmp_path / "embedding.npy")) < 0.02
    assert np.load(EMBEDDINGS) == pytest.approx(np.load(tmp_path / "captions.npy"), abs=1e-3)
