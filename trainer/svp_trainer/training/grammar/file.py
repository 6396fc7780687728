"""A grammar as a user states it, one action a line:

    assemble: pick, place, (screw, check)+, (label | stamp)?, put down

`,` is order, `|` a choice, `?` optional, `+` once or more, and `*` any number of times. A line
compiles to its Glushkov automaton, in which each mention of a step is a position.
"""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

from stream_svp.errors import InputError
from stream_svp.files import read_text
from svp_trainer.annotations import Interval
from svp_trainer.annotations.records import MAX_NAME, name_key
from svp_trainer.training.grammar.step_order import StepOrder

MAX_BYTES = 2**20
MAX_TOKENS = 200

_THEN = (",", ";", "->", "\N{RIGHTWARDS ARROW}")
_SYMBOLS = (*_THEN, *"|()?+*")
_SPLIT = re.compile(f"({'|'.join(map(re.escape, _SYMBOLS))})")


def read_grammar(path: Path, intervals: Iterable[Interval]) -> dict[str, StepOrder]:
    """Each label's order of steps. Labels and steps are respelled to match `intervals`."""
    labels: dict[str, str] = {}
    steps: dict[str, str] = {}
    for interval in intervals:
        labels[name_key(interval.label)] = interval.label
        steps |= {name_key(step.label): step.label for step in interval.steps}

    step_orders: dict[str, StepOrder] = {}
    for number, line in enumerate(read_text(path, MAX_BYTES, "grammar file").splitlines(), 1):
        text = " ".join(re.split(r"(?:^|\s)#", unicodedata.normalize("NFKC", line))[0].split())
        if not text:
            continue
        where, (name, colon, expression) = f"{path}, line {number}", text.rpartition(":")
        label = labels.get(name_key(name.strip()))
        if not colon:
            raise InputError(f"{where}: write `label: step, step`, or begin a comment with #")
        if label is None or label in step_orders:
            fault = "is stated twice" if label else "is not in the labels"
            raise InputError(f"{where}: {name.strip()[:MAX_NAME]!r} {fault}")
        step_orders[label] = compile_order(expression, where, steps)
    if not step_orders:
        raise InputError(f"{path} states no action; write `label: step, step`")
    return step_orders


def compile_order(
    expression: str, where: str = "", spellings: dict[str, str] | None = None
) -> StepOrder:
    """`spellings` gives each step's name by its `name_key`, and gains those that it lacks."""
    known = {} if spellings is None else spellings
    words = filter(None, map(str.strip, _SPLIT.split(expression.rstrip(",;."))))
    return _Compiler(where, [known.setdefault(name_key(word), word) for word in words]).step_order()


class _Part(NamedTuple):
    """A piece of the expression: the positions at which it can begin and end."""

    first: frozenset[int]
    last: frozenset[int]
    optional: bool = False


class _Compiler:
    def __init__(self, where: str, tokens: list[str]) -> None:
        self._where = where
        if len(tokens) > MAX_TOKENS:
            raise InputError(f"{where}: a line may have {MAX_TOKENS} steps and signs")
        self._is_fixed_order = not any(token in "|?+*" for token in tokens if token in _SYMBOLS)
        self._tokens = ["", *reversed(tokens)]
        self._positions: list[str] = []
        self._follows: set[tuple[int, int]] = set()

    def step_order(self) -> StepOrder:
        whole = self._choice()
        if self._tokens[-1]:
            raise self._expected("a comma")
        # Any step may last as long as it takes, so `screw+` needs no loop.
        follows = frozenset((one, other) for one, other in self._follows if one != other)
        positions = tuple(self._positions)
        return StepOrder(
            positions,
            whole.first,
            whole.last,
            follows,
            usual=positions * self._is_fixed_order,
            unbounded=frozenset(positions[one] for one, other in self._follows if one == other),
        )

    def _choice(self) -> _Part:
        one = self._sequence()
        while self._take(["|"]):
            other = self._sequence()
            one = _Part(
                one.first | other.first, one.last | other.last, one.optional or other.optional
            )
        return one

    def _sequence(self) -> _Part:
        head = self._repeat()
        while self._take(_THEN):
            tail = self._repeat()
            self._follows.update(product(head.last, tail.first))
            head = _Part(
                head.first | tail.first if head.optional else head.first,
                head.last | tail.last if tail.optional else tail.last,
                head.optional and tail.optional,
            )
        return head

    def _repeat(self) -> _Part:
        part = self._step_or_group()
        sign = self._take(["?", "+", "*"])
        if sign in ("+", "*"):
            self._follows.update(product(part.last, part.first))
        return part._replace(optional=part.optional or sign in ("?", "*"))

    def _step_or_group(self) -> _Part:
        if self._take(["("]):
            part = self._choice()
            if not self._take([")"]):
                raise self._expected("a closing bracket")
            return part
        if self._tokens[-1] in ("", *_SYMBOLS) or len(self._tokens[-1]) > MAX_NAME:
            raise self._expected(f"a step's name, of up to {MAX_NAME} characters,")
        self._positions.append(self._tokens.pop())
        here = frozenset([len(self._positions) - 1])
        return _Part(here, here)

    def _take(self, symbols: Sequence[str]) -> str | None:
        return self._tokens.pop() if self._tokens[-1] in symbols else None

    def _expected(self, what: str) -> InputError:
        found = repr(self._tokens[-1][:40]) if self._tokens[-1] else "the end of the line"
        return InputError(f"{self._where}: {what} is needed before {found}")
