import json
import math
from collections.abc import Iterator
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from stream_svp.cli.options import AsJson, ModelFile

if TYPE_CHECKING:
    from stream_svp.model import Model
    from stream_svp.parsing.grammar import Cycle, Grammar


def inspect(model: ModelFile, as_json: AsJson = False) -> None:
    """Show a model's labels, grammar, durations and features, and how it was trained."""
    from stream_svp.model import Model

    facts = _facts(Model.load(model))
    print(json.dumps(facts) if as_json else "\n".join(_lines(facts)))


def _facts(model: "Model") -> dict[str, Any]:
    tick = model.features.tick_seconds
    return {
        "id": model.id,
        "labels": model.labels,
        "features": model.features.describe(),
        "fitted_to": asdict(model.fitted_to) if model.fitted_to else None,
        "view": asdict(model.view),
        "step_seconds": tick,
        "beam": model.beam if math.isfinite(model.beam) else None,
        "max_lag": model.max_lag,
        "usual_lag": min(model.usual_lag, model.max_lag),
        "training": asdict(model.training),
        "estimates": {label: record.estimate() for label, record in model.training.labels.items()},
        "sensitivity": {
            label: tuning.sensitivity
            for track in model.tracks
            for label, tuning in track.tunings.items()
        },
        "tracks": [{"rules": _rules(track.grammar, tick)} for track in model.tracks],
        "cycles": {
            cycle.label: _cycle(track.grammar, cycle, tick)
            for track in model.tracks
            for cycle in track.grammar.cycles
        },
    }


def _cycle(grammar: "Grammar", cycle: "Cycle", tick: float) -> dict[str, Any]:
    """A limit is in seconds, or None if the step has none."""

    def seconds(ticks: float) -> float | None:
        return round(ticks * tick, 3) if 0 < ticks < math.inf else None

    steps = {
        step: {"too_short": seconds(usual.too_short), "too_long": seconds(usual.too_long)}
        for step, usual in cycle.durations.items()
    }
    return {"deviations": grammar.deviation_kinds(cycle.label), "steps": steps}


def _rules(grammar: "Grammar", tick: float) -> list[dict[str, Any]]:
    """Rules that differ only in their source are shown as one."""
    sources: dict[tuple[Any, ...], list[str]] = {}
    for rule in sorted(grammar.rules, key=lambda rule: rule.unit):
        key = (rule.target, rule.unit, rule.shortest, rule.longest)
        known = sources.setdefault(key, [])
        if grammar.states[rule.source] not in known:
            known.append(grammar.states[rule.source])
    return [
        {
            "target": grammar.states[target],
            "sources": states,
            "unit": grammar.units[unit].name,
            "shortest": round(shortest * tick, 3),
            "longest": round(longest * tick, 3),
        }
        for (target, unit, shortest, longest), states in sources.items()
    ]


def _lines(facts: dict[str, Any]) -> Iterator[str]:
    training = facts["training"]
    yield f"Model     {facts['id']}"
    yield f"Features  {facts['features']}; a tick is {facts['step_seconds']:g} s"
    if fitted_to := facts["fitted_to"]:
        networks = " and ".join(fitted_to["networks"])
        yield f"Fitted to description {fitted_to['description']} of people, with {networks}"
    view = facts["view"]
    yield f"Looks at  the box {list(view['box'])}, with {len(view['masks'])} masks"
    within = f"within {facts['max_lag']:g} s"
    if facts["usual_lag"] < facts["max_lag"]:
        within += f", and usually within {facts['usual_lag']:g} s"
    yield f"Decides   with a beam of {facts['beam'] or 'any width'}, {within}"
    yield (
        f"Trained   by stream-svp {training['version']} with the {training['preset']} preset "
        f"and seed {training['seed']}, "
        f"on {training['videos']} videos ({training['seconds'] / 60:.1f} min)"
        + (" and their mirror images" if training["mirrored"] else "")
    )
    yield "\nLabels, and how each did on held-out footage"
    for label, record in training["labels"].items():
        yield f"  {label}: {record['examples']} examples; {facts['estimates'][label]}"
        yield (
            f"    sensitivity {facts['sensitivity'][label]:+g}, ambiguity {record['ambiguity']:g}, "
            f"penalty {record['penalty']:g}"
        )
    for label, cycle in facts["cycles"].items():
        yield f"\nDeviations of {label}: {', '.join(cycle['deviations']) or 'none'}"
        for step, limits in cycle["steps"].items():
            sides = {"too short under": limits["too_short"], "too long over": limits["too_long"]}
            told = [f"{words} {seconds:.1f} s" for words, seconds in sides.items() if seconds]
            yield f"  {step}: {', '.join(told) or 'any length'}"
    for number, track in enumerate(facts["tracks"]):
        yield f"\nTrack {number}: durations and grammar"
        yield "  (<unit> is the state after that unit; a dot ends an action)"
        for rule in track["rules"]:
            yield (
                f"  {rule['shortest']:5.2f} to {rule['longest']:5.2f} s   "
                f"{rule['target']} -> ({' | '.join(rule['sources'])}) {rule['unit']}"
            )
