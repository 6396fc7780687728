import os
from pathlib import Path

import pytest
from hypothesis import settings

from servers import MediaMtx, Mosquitto
from stream_svp import Model
from support import cli
from svp_trainer.demo.scene import Take, film, write_labels, write_video
from svp_trainer.progress import map_in_parallel

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail if any test is skipped")


def pytest_sessionfinish(session):
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and session.config.getoption("--no-skips"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


@pytest.fixture(scope="session", autouse=True)
def _private_folders(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SVP_CACHE", str(tmp_path_factory.mktemp("cache")))
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        patch.delenv("SVP_BROKER", raising=False)
        yield


@pytest.fixture(scope="session")
def data():
    if "SVP_DATA" not in os.environ:
        pytest.skip("SVP_DATA does not name the folder of public footage (see docs/development.md)")
    return Path(os.environ["SVP_DATA"]).resolve()


@pytest.fixture(scope="session")
def labels(tmp_path_factory):
    """A small synthetic training set."""
    folder = tmp_path_factory.mktemp("takes")
    jobs = [(folder / f"take-{seed}.mp4", seed) for seed in range(6)]
    truths = map_in_parallel("Filming", film, jobs)
    names = [path.name for path, _ in jobs]
    write_labels(folder / "labels.csv", dict(zip(names, truths, strict=True)))
    return folder / "labels.csv"


@pytest.fixture(scope="session")
def model_path(labels):
    cli("train", labels, "-o", labels.with_name("model.svp"))
    return labels.with_name("model.svp")


@pytest.fixture(scope="session")
def model(model_path):
    return Model.load(model_path)


@pytest.fixture(scope="session")
def take():
    """A performance that the model has not seen."""
    return Take(100, ["walk", "fall"])


@pytest.fixture(scope="session")
def pictures(take):
    return list(take.pictures())


@pytest.fixture(scope="session")
def clip(pictures, tmp_path_factory):
    path = tmp_path_factory.mktemp("unseen") / "clip.mp4"
    write_video(path, pictures)
    return path


@pytest.fixture
def mosquitto(tmp_path):
    with Mosquitto(tmp_path / "mosquitto") as server:
        yield server


@pytest.fixture
def mediamtx(tmp_path, clip):
    with MediaMtx(tmp_path / "mediamtx", clip) as server:
        yield server
