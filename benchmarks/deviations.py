"""How well mistakes in a cycle are shown, by a model that was trained without any.

    python benchmarks/deviations.py labelled LABELS [--test OTHER_LABELS | --folds 3]
    python benchmarks/deviations.py made-up [--rate 30] [--slowness 1]

`labelled` takes each held-out recording, which must hold one cycle, as it is. Then it cuts out each
step in turn, and swaps each pair of neighbours. It splices the measurements and not the pictures,
so a trace of the step that really came before remains, which makes a mistake harder to see.
A recording keeps its first ticks, which look the same whichever step it begins with.

`made-up` has no splices: workers whom the model has not seen really make the mistakes.
"""

import argparse
import tempfile
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from made_up_cycles import STEPS, Workshop
from paper_report import markdown
from stream_svp import Action, Model, Parser
from stream_svp.features.observations import START, Observations
from svp_trainer.cli.progress import terminal_runner
from svp_trainer.data.dataset import read_dataset
from svp_trainer.data.examples import Example
from svp_trainer.data.footage import examples_of, load_footage
from svp_trainer.jobs.presets import Request
from svp_trainer.jobs.scoring import Fold, split_by_folds
from svp_trainer.jobs.training import prepare
from svp_trainer.training.grammar.shuffling import WARM_UP

_NEW_WORKERS = range(100, 106)
ROWS = {
    "absent": "Steps that the recordings lack: reported as skipped",
    "accused": "Steps that were done properly: accused of a deviation",
    "whole": "Recordings as they are: each cycle is one action",
    "cut shown": "One step left out: reported as skipped",
    "cut done": "One step left out: reported as done",
    "swap shown": "Two steps swapped: one is reported as out of order",
    "swap done": "Two steps swapped: reported in the usual order",
    "bystander": "The other steps of those cycles: accused of a deviation",
}

Counts = Counter[tuple[str, bool]]
"""How often each of ROWS came true, and how often not."""


class Cycle(NamedTuple):
    steps: Sequence[str]
    parse: Callable[[Sequence[int]], list[Action]]
    """What the model makes of these steps, by index, in this order."""


def spliced(model: Model, example: Example) -> Cycle:
    (action,) = example.intervals
    ticks = example.observations
    times = [*(step.start for step in action.steps), action.end]
    edges = np.searchsorted(ticks.times[:, START], times).clip(WARM_UP).tolist()

    def parse(order: Sequence[int]) -> list[Action]:
        spans = [(0, edges[0]), *((edges[i], edges[i + 1]) for i in order), (edges[-1], len(ticks))]
        joined = Observations.joined([ticks.part(*span) for span in spans])
        parser = Parser(model)
        events = parser.observe(replace(joined, times=ticks.times[: len(joined)]))
        return [event for event in events + parser.finish() if isinstance(event, Action)]

    return Cycle([step.label for step in action.steps], parse)


def performed(model: Model, workshop: Workshop, worker: int, order: Sequence[int]) -> list[Action]:
    """Between two proper cycles, whose actions are left out."""
    proper = range(len(STEPS))
    rows, steps = workshop.perform(worker, [proper, order, proper], seed=hash(tuple(order)) % 2**31)
    start, end = steps[len(proper)][1], steps[-len(proper) - 1][2]
    parser = Parser(model)
    events = [event for row in rows for event in parser.push(row)] + parser.finish()
    actions = (event for event in events if isinstance(event, Action))
    return [action for action in actions if start < (action.start + action.end) / 2 < end]


def trials(cycle: Cycle, all_steps: Sequence[str]) -> Iterator[tuple[str, bool]]:
    """Each of ROWS, as often as it applies, with whether it came true."""
    steps, usual = cycle.steps, list(range(len(cycle.steps)))

    def outcome(order: list[int]) -> tuple[list[str], set[tuple[str, str]], int]:
        actions = cycle.parse(order)
        deviations = {(one.kind, one.step) for action in actions for one in action.deviations}
        return [step.step for action in actions for step in action.steps], deviations, len(actions)

    def accusations(row: str, deviations: set, among: Iterable[str]) -> list[tuple[str, bool]]:
        return [(row, any(name == step for _, name in deviations)) for step in among]

    _, deviations, count = outcome(usual)
    yield "whole", count == 1
    yield from (("absent", ("skipped", s) in deviations) for s in all_steps if s not in steps)
    yield from accusations("accused", deviations, steps)
    for index, step in enumerate(steps):
        done, deviations, _ = outcome(usual[:index] + usual[index + 1 :])
        yield "cut shown", ("skipped", step) in deviations
        yield "cut done", step in done
        yield from accusations("bystander", deviations, set(steps) - {step})
    for index in range(len(steps) - 1):
        pair = list(steps[index : index + 2])
        done, deviations, _ = outcome([*usual[:index], index + 1, index, *usual[index + 2 :]])
        yield "swap shown", any(("out_of_order", step) in deviations for step in pair)
        yield "swap done", [step for step in done if step in pair] == pair
        yield from accusations("bystander", deviations, set(steps) - set(pair))


def tally(model: Model, cycles: Iterable[Cycle]) -> Counts:
    all_steps = [unit.step for unit in model.tracks[0].grammar.units[1:]]
    return Counter(trial for cycle in cycles for trial in trials(cycle, all_steps))


def run_fold(fold: Fold) -> Counts:
    model = fold.job.run().model
    return tally(model, (spliced(model, example) for example in examples_of(fold.held_out)))


def labelled(labels: Path, test: Path | None, folds: int = 3, seed: int = 0) -> Counts:
    with terminal_runner() as runner:
        job = prepare(read_dataset(labels), Request(seed=seed), runner)
        if test:
            return run_fold(Fold(job, load_footage(read_dataset(test), job.features, runner)))
        return sum(runner.map("Folds", run_fold, split_by_folds(job, folds)), Counter())


def made_up(workshop: Workshop, seed: int = 0) -> Counts:
    with tempfile.TemporaryDirectory() as folder, terminal_runner() as runner:
        dataset = read_dataset(workshop.write_training_set(Path(folder)), rate=workshop.rate)
        model = prepare(dataset, Request(seed=seed), runner).run().model
    parses = (partial(performed, model, workshop, worker) for worker in _NEW_WORKERS)
    return tally(model, (Cycle(STEPS, parse) for parse in parses))


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--seed", type=int, default=0)
    kinds = arguments.add_subparsers(dest="kind", required=True)
    files = kinds.add_parser("labelled")
    files.add_argument("labels", type=Path)
    files.add_argument("--test", type=Path)
    files.add_argument("--folds", type=int, default=3)
    made = kinds.add_parser("made-up")
    made.add_argument("--rate", type=float, default=30.0)
    made.add_argument("--slowness", type=float, default=1.0)
    options = arguments.parse_args()

    if options.kind == "labelled":
        counts = labelled(options.labels, options.test, options.folds, options.seed)
    else:
        counts = made_up(Workshop(options.rate, options.slowness), options.seed)
    lines = [
        [title, f"{counts[row, True]} of {cases}", f"{counts[row, True] / cases:.0%}"]
        for row, title in ROWS.items()
        if (cases := counts[row, True] + counts[row, False])
    ]
    print(markdown(["", "count", "share"], lines))


if __name__ == "__main__":
    main()
