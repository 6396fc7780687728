"""The demo from start to finish."""

import asyncio
import shlex
from dataclasses import replace
from pathlib import Path
from typing import Any

from stream_svp.errors import InputError
from svp_trainer.annotations import Interval
from svp_trainer.data.dataset import read_dataset
from svp_trainer.demo.live import stream
from svp_trainer.demo.scene import film, write_labels
from svp_trainer.evaluation.metrics import Outcome, summarise
from svp_trainer.evaluation.noticing import RaisedAlert, near
from svp_trainer.evaluation.score_text import alert_remarks, headline
from svp_trainer.jobs.presets import Request
from svp_trainer.jobs.training import prepare
from svp_trainer.runner import Runner

_TAKES = 8
_NOTE = "Made by `stream-svp demo`, which overwrites this folder. All its footage is synthetic.\n"


def run_demo(folder: Path, seed: int, runner: Runner) -> None:
    _claim(folder)
    _say("This demo is synthetic: a drawn figure walks, waves, sits and falls.")
    _say("It shows how the parts fit together, not how well your camera will do.\n")

    names = [f"take-{number + 1}.mp4" for number in range(_TAKES)] + ["live.mp4"]
    jobs = [(folder / name, seed * len(names) + number) for number, name in enumerate(names)]
    truths = dict(zip(names, runner.map("Filming takes", film, jobs), strict=True))
    live_truth = truths.pop("live.mp4")
    write_labels(folder / "labels.csv", truths)
    write_labels(folder / "live.csv", {"live.mp4": live_truth})

    job = prepare(read_dataset(folder / "labels.csv"), Request(seed=seed), runner)
    job.run(runner.progress).model.save(folder / "demo.svp")

    _say("\nA take that the model has not seen now plays as a live camera, through the daemon")
    _say("and an MQTT broker on loopback. This is what a subscriber receives:\n")
    printer = _Printer(live_truth)
    asyncio.run(stream(folder / "demo.svp", folder / "live.mp4", printer.show))
    printer.close()

    _say(f"\nThe clips, labels and model are in {folder}, as an example to copy. Try:")
    model, video = (shlex.quote(str(folder / name)) for name in ("demo.svp", "live.mp4"))
    _say(f"  stream-svp parse {model} {video} --format csv")


def _claim(folder: Path) -> None:
    note = folder / "README.txt"
    ours = note.is_file() and note.read_bytes() == _NOTE.encode()
    if folder.exists() and not ours and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} holds other files; choose an empty or new folder with --dir")
    folder.mkdir(parents=True, exist_ok=True)
    note.write_bytes(_NOTE.encode())


class _Printer:
    """Prints events beside the truth, with times counted from the start of the take."""

    def __init__(self, truth: list[Interval]) -> None:
        self._truth = truth
        self._detected: list[Interval] = []
        self._alerts: dict[str, RaisedAlert] = {}
        self._waiting: list[dict[str, Any]] = []  # until a segment says when the take began
        self._origin: float | None = None
        _say(f"{'at':>6}  {'event':<10}{'received':<38}truth")

    def show(self, event: dict[str, Any]) -> None:
        if event["type"] == "segment" and self._origin is None:
            self._origin = event["start"]
        self._waiting.append(event)
        while self._origin is not None and self._waiting:
            self._print(self._waiting.pop(0), self._origin)

    def _print(self, event: dict[str, Any], origin: float) -> None:
        if event["type"] == "started":
            start, now = event["start"] - origin, event["decided_at"] - origin
            alert = RaisedAlert(event["label"], start, now, event["confidence"], confirmed=True)
            self._alerts[event["id"]] = alert
        if event["type"] == "withdrawn":
            self._alerts[event["id"]] = replace(self._alerts[event["id"]], confirmed=False)
        if event["type"] not in ("segment", "action"):
            _say(
                f"{event['decided_at'] - origin:5.1f}s  {event['type']:<10}{event.get('label', '')}"
            )
            return
        start, end, now = (event[key] - origin for key in ("start", "end", "decided_at"))
        what, truth = (
            f"{event['label']}/{event.get('step')}" if event["label"] else "background",
            "",
        )
        if event["type"] == "action":
            what = f"{event['label'].upper()} ({event['confidence']:.0%})"
            self._detected.append(Interval(start, end, event["label"], event["confidence"]))
            of_label = [action for action in self._truth if action.label == event["label"]]
            real = next(iter(near(self._detected[-1], of_label)), None)
            truth = f"{real.label} {_span(real.start, real.end)}" if real else "a false alert"
        _say(f"{now:5.1f}s  {event['type']:<10}{what:<14}{_span(start, end):<24}{truth}".rstrip())

    def close(self) -> None:
        scores = summarise(
            [Outcome(self._truth, self._detected, alerts=list(self._alerts.values()))]
        )
        _say(f"\n{headline(scores)}")
        for remark in alert_remarks(scores):
            _say(remark)
        _say(f"Found with good times: {scores['found']}. Extra: {scores['false_alarms']}.")


def _span(start: float, end: float) -> str:
    return f"{start:4.1f} to {end:4.1f} s"


def _say(line: str) -> None:
    print(line, flush=True)
