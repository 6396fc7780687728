import compileall
import os
import signal
import sys
from pathlib import Path

import cv2
import pytest
from hypothesis import settings
from threadpoolctl import threadpool_limits

from daemons import Daemon
from forked import shorten_training
from homes import Home
from servers import MediaMtx, Mosquitto
from stream_svp import Model
from stream_svp.parallel import cores
from stream_svp.warmup import warm_kernels
from support import BRIEFLY, CHECKOUT, cli, made_once
from svp_trainer.demo.scene import Take, film, write_labels, write_video
from svp_trainer.runner import Runner

cv2.setNumThreads(1)  # as in the program; idle threads that spin would slow the other processes
threadpool_limits(1)
# A shell's background job ignores Ctrl-C, and the programs that we start would inherit that.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


QUICK = "not (slow or servers or data)"
MARKS_BY_FIXTURE = {
    "mosquitto": "servers",
    "mediamtx": "servers",
    "browser": "servers",
    "data": "data",
    "second_look": "slow",
}


def pytest_addoption(parser):
    parser.addoption("--all", action="store_true", help="include slow, server and data tests")
    parser.addoption("--no-skips", action="store_true", help="fail if any test is skipped")


def names_files(config):
    return any(".py" in argument for argument in config.args)


def pytest_configure(config):
    if not (config.option.all or config.option.markexpr or names_files(config)):
        config.option.markexpr = QUICK


def pytest_xdist_auto_num_workers(config):
    """More processes than cores, since many tests wait for cameras that play in real time."""
    is_quick = not (config.option.all or config.option.markexpr)
    return 0 if names_files(config) else min(cores() + (1 if is_quick else 2), 8)


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config, items):
    """pytest-xdist gives each process an equal run of the list, so arrange each run.

    Half the processes begin with the long tests, which fill the time that the others spend waiting
    for cameras. Tests that need the shared model come last, so nobody waits while it is trained.
    """
    count = getattr(config, "workerinput", {}).get("workercount", 1)
    if count < 2:
        return
    long = [item for item in items if item.get_closest_marker("long")]
    rest = [item for item in items if not item.get_closest_marker("long")]
    total, arranged = len(items), []
    for number in range(count):
        first = long[number :: count // 2] if number < count // 2 else []
        size = max((total - len(arranged)) // (count - number) - len(first), 0)
        run, rest = rest[:size], rest[size:]
        arranged += first + sorted(run, key=lambda item: "model_path" in item.fixturenames)
    items[:] = arranged + rest


def pytest_itemcollected(item):
    parameters = item.callspec.params if hasattr(item, "callspec") else ()
    for fixture in MARKS_BY_FIXTURE.keys() & set(item.fixturenames).difference(parameters):
        item.add_marker(MARKS_BY_FIXTURE[fixture])


def pytest_terminal_summary(terminalreporter, config):
    if config.option.markexpr == QUICK:
        terminalreporter.line(
            "Slow tests, and those that need servers or footage, were left out; --all runs them."
        )


def pytest_sessionfinish(session):
    skipped = session.config.pluginmanager.get_plugin("terminalreporter").stats.get("skipped")
    if skipped and session.config.getoption("--no-skips"):
        session.exitstatus = pytest.ExitCode.TESTS_FAILED


def unseen_take():
    """A performance that the model has not seen."""
    return Take(100, ["walk", "fall"])


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    """The same folder in every process of this run."""
    if "SVP_TEST_FIXTURES" in os.environ:
        return Path(os.environ["SVP_TEST_FIXTURES"])
    base = tmp_path_factory.getbasetemp()
    return base.parent if "PYTEST_XDIST_WORKER" in os.environ else base


@pytest.fixture(scope="session", autouse=True)
def _private_folders(shared, tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SVP_CACHE", str(shared / "cache"))
        # Read when JAX is imported. It spares seconds for each shape of network that comes again.
        patch.setenv("JAX_COMPILATION_CACHE_DIR", str(shared / "jax"))
        patch.setenv("JAX_PERSISTENT_CACHE_MIN_COMPILE_TIME_SECS", "0")
        patch.setenv("XDG_STATE_HOME", str(tmp_path_factory.mktemp("state")))
        patch.delenv("SVP_BROKER", raising=False)
        patch.delenv("SVP_NOTIFY", raising=False)
        patch.setenv("HF_HUB_OFFLINE", "1")  # so `people` does without its second look
        yield


@pytest.fixture
def second_look(shared, monkeypatch):
    """All the networks are at hand, in a folder of their own."""
    monkeypatch.delenv("HF_HUB_OFFLINE")
    folder = made_once(shared / "all-networks", lambda path: cli("fetch", path))
    monkeypatch.setenv("SVP_NETWORKS", str(folder))
    return folder


@pytest.fixture(scope="session", autouse=True)
def _kernels(request, shared, worker_id, _private_folders):
    """Compile them once, rather than in every process at the same time.

    One process films meanwhile, and goes on to train the shared model.
    """

    def compile_kernels(path):
        for package in ("stream_svp", "trainer"):  # even where Python is told to keep no bytecode
            compileall.compile_dir(CHECKOUT / package, quiet=1)
        warm_kernels()
        path.touch()

    trains = worker_id == "gw1" and any(
        "model_path" in item.fixturenames for item in request.session.items
    )
    if trains:
        request.getfixturevalue("labels")
        request.getfixturevalue("clip")
    if worker_id != "master":
        made_once(shared / f"kernels-{sys.implementation.cache_tag}", compile_kernels)
    if trains:
        request.getfixturevalue("model_path")


@pytest.fixture(scope="session")
def data():
    if not os.path.isdir(os.environ.get("SVP_DATA", "")):
        pytest.skip(
            "SVP_DATA does not name the folder of public footage (see docs/architecture.md)"
        )
    return Path(os.environ["SVP_DATA"]).resolve()


@pytest.fixture(scope="session")
def labels(shared):
    """A small synthetic training set."""

    def make(path):
        jobs = [(path.with_name(f"take-{seed}.mp4"), seed) for seed in range(6)]
        truths = Runner().map("Filming", film, jobs)
        names = [video.name for video, _ in jobs]
        write_labels(path, dict(zip(names, truths, strict=True)))

    return made_once(shared / "takes/labels.csv", make)


@pytest.fixture(scope="session")
def model_path(labels):
    def train(path):
        cli("train", labels, "-o", path, niceness=0)  # other tests are waiting for it

    return made_once(labels.with_name("model.svp"), train)


@pytest.fixture(scope="session")
def model(model_path):
    return Model.load(model_path)


@pytest.fixture(scope="session")
def take():
    return unseen_take()


@pytest.fixture(scope="session")
def pictures(take):
    return list(take.pictures())


@pytest.fixture(scope="session")
def clip(shared):
    pictures = unseen_take().pictures()
    return made_once(shared / "unseen/clip.mp4", lambda path: write_video(path, pictures))


@pytest.fixture
def brief_training(monkeypatch):
    shorten_training(BRIEFLY, monkeypatch.setattr)


@pytest.fixture
def mosquitto(tmp_path):
    with Mosquitto(tmp_path / "mosquitto") as server:
        yield server


@pytest.fixture
def mediamtx(tmp_path, clip):
    with MediaMtx(tmp_path / "mediamtx", clip) as server:
        yield server


@pytest.fixture
def daemon(tmp_path, mosquitto, model_path):
    """Not yet configured or started."""
    with Daemon(tmp_path / "daemon", mosquitto.url, model_path) as program:
        yield program


@pytest.fixture
def home(tmp_path):
    """For a test that is marked `@in_a_home`."""
    return Home(tmp_path)
