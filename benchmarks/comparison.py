"""stream-svp with its default settings, against boosted trees and MS-TCN.

    SVP_DATA=FOLDER python benchmarks/comparison.py [--sets NAME...] [--methods NAME...] [--seeds N]

Every method gets the same splits. The peers get the values and trends that the encoder reads,
scaled on the training part. Only stream-svp is held to deciding within seconds.
"""

import argparse
import os
import sys
import time
from dataclasses import replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from baselines.ms_tcn import ms_tcn
from baselines.per_tick import boosted_trees, run_peer
from paper_report import markdown
from stream_svp.encoders.temporal import compressed
from svp_trainer.data.dataset import read_dataset
from svp_trainer.data.footage import examples_of, load_footage
from svp_trainer.evaluation.metrics import Outcome, summarise
from svp_trainer.evaluation.review import review
from svp_trainer.jobs.scoring import Fold, split_by_folds
from svp_trainer.jobs.training import prepare
from svp_trainer.runner import QUIET
from svp_trainer.training.encoders.inputs import fit_inputs


class DataSet(NamedTuple):
    labels: str
    test: str | None = None
    """Without one, the labels are cross-validated by their groups."""
    rate: float | None = None
    folds: int = 5


SETS = {
    "sensors": DataSet("sensors/train.csv", "sensors/test.csv", 50),
    "rats": DataSet("rats/train.csv", "rats/test.csv", 30),
    "needle": DataSet("needle/labels.csv", rate=30, folds=7),  # one for each surgeon
    "handwash": DataSet("handwash/labels.csv"),
    "room": DataSet("room/labels-by-day.csv"),
}
OURS = "stream-svp"
PEERS = {
    "trees": boosted_trees,
    "causal-ms-tcn": partial(ms_tcn, causal=True),
    "offline-ms-tcn": partial(ms_tcn, causal=False),
}


def folds_of(data_set: DataSet) -> list[Fold]:
    data = Path(os.environ["SVP_DATA"])
    job = prepare(read_dataset(data / data_set.labels, rate=data_set.rate))
    if not data_set.test:
        return split_by_folds(job, data_set.folds)
    test = read_dataset(data / data_set.test, rate=data_set.rate)
    return [Fold(job, load_footage(test, job.features))]


def run(task: tuple[str, int, Fold]) -> tuple[list[Outcome], float]:
    """The held-out outcomes, and the CPU seconds that they took."""
    method, seed, (job, held_out) = task
    began = time.process_time()
    with threadpool_limits(1):
        if method == OURS:
            model = replace(job, recipe=replace(job.recipe, seed=seed)).run().model
            outcomes = [review(model, video).outcome for video in held_out]
        else:
            parts = examples_of(job.footage), examples_of(held_out)
            stretches = [example.observations for example in parts[0]]
            inputs = fit_inputs(stretches, job.features, 0, np.random.default_rng(seed))
            training, tests = (
                [replace(one, rows=compressed(inputs.stream()(one.observations))) for one in part]
                for part in parts
            )
            outcomes = run_peer(PEERS[method], training, tests, seed)
    return outcomes, time.process_time() - began


def row(method: str, folds: list[Fold], seeds: int) -> list[str]:
    tasks = [(method, seed, fold) for seed in range(seeds) for fold in folds]
    outcomes, seconds = zip(*QUIET.map(method, run, tasks), strict=True)
    by_seed = [
        summarise([outcome for fold in outcomes[first : first + len(folds)] for outcome in fold])
        for first in range(0, len(tasks), len(folds))
    ]
    f1 = [100 * scores["f1"] for scores in by_seed]
    counted = [
        (scores["found"] + scores["false_alarms"]) / (scores["found"] + scores["missed"])
        for scores in by_seed
    ]
    return [
        f"{fmean(f1):.1f} ({min(f1):.1f} to {max(f1):.1f})",
        f"{fmean(100 * scores['map']['0.4'] for scores in by_seed):.1f}",
        f"{fmean(counted):.0%}",
        f"{max(scores['median_wait'] for scores in by_seed):.2f} s" if method == OURS else "",
        f"{fmean(seconds):.0f} s",
    ]


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    arguments.add_argument("--methods", nargs="+", choices=[OURS, *PEERS], default=[OURS, *PEERS])
    arguments.add_argument("--seeds", type=int, default=3)
    options = arguments.parse_args()

    rows = []
    for name in options.sets:
        folds = folds_of(SETS[name])
        for method in options.methods:
            rows.append([name, method, *row(method, folds, options.seeds)])
            print(*rows[-1], sep=" | ", file=sys.stderr)
    print(markdown(["set", "method", "F1", "mAP", "bouts counted", "wait", "CPU a model"], rows))


if __name__ == "__main__":
    os.environ["OPENCV_FOR_THREADS_NUM"] = os.environ["OPENBLAS_NUM_THREADS"] = "1"
    main()
