"""Training on a real Dask scheduler with two workers."""

import json
import sys
from contextlib import ExitStack

import numpy as np
import pytest

from servers import free_port, is_listening
from support import BRIEFLY, PROGRAM, cli, running, wait_until

pytestmark = pytest.mark.slow

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def cluster(tmp_path):
    port, dask = free_port(), [sys.executable, "-m", "dask"]
    address = f"tcp://127.0.0.1:{port}"
    worker = [*dask, "worker", address, *LOOPBACK, "--nthreads", 1, "--no-nanny"]
    with ExitStack() as stack:
        scheduler = [*dask, "scheduler", *LOOPBACK, "--port", port]
        stack.enter_context(running(scheduler, tmp_path / "scheduler.out"))
        wait_until(lambda: is_listening(port))
        workers = [stack.enter_context(running(worker, tmp_path / f"{n}.out")) for n in range(2)]
        wait_until(lambda: (tmp_path / "scheduler.log").read_text().count("Register worker") == 2)
        yield address, workers


@pytest.mark.long
def test_the_model_is_the_local_one_although_a_worker_is_killed(
    cluster, labels, model_path, tmp_path
):
    address, workers = cluster
    command = [*PROGRAM, "train", labels, "-o", tmp_path / "m.svp", "--scheduler", address]
    with running(["env", f"SVP_CACHE={tmp_path}", *command], tmp_path / "train.out") as training:
        wait_until(lambda: len(list(tmp_path.glob("features/tmp*/entry"))) == 2)  # both are at work
        workers[0].kill()
        assert training.wait(600) == 0, (tmp_path / "train.log").read_text()
    assert (tmp_path / "m.svp").read_bytes() == model_path.read_bytes()
    assert "Remove worker" in (tmp_path / "scheduler.log").read_text()


def test_folds_give_the_local_scores(cluster, tmp_path):
    random, rows = np.random.default_rng(0), ["video,start,end,label"]
    for number in range(6):
        array = random.normal(0, 1, (300, 3))
        for start in (3 + number, 16 + number):
            array[10 * start : 10 * start + 30] += 1.5  # faint, so that the scores are not all 1
            rows.append(f"{number}.npy,{start},{start + 3},beep")
        np.save(tmp_path / f"{number}.npy", array)
    (tmp_path / "a.csv").write_text("\n".join(rows))
    command = ["crossval", tmp_path / "a.csv", "--rate", 10, "--folds", 2, "--json"]

    on_cluster = cli(*command, "--scheduler", cluster[0], updates=BRIEFLY).stdout

    assert on_cluster == cli(*command, updates=BRIEFLY).stdout
    assert 0.5 < json.loads(on_cluster)["mean_iou"] < 1
