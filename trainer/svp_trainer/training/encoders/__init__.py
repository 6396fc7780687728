"""Examples in, a fitted encoder out."""

from collections.abc import Callable, Sequence
from typing import ClassVar, Protocol

from stream_svp.for_trainer.measuring import Features
from stream_svp.for_trainer.model_parts import Encoder
from svp_trainer.data.examples import Example
from svp_trainer.training.grammar.step_order import StepOrders


class Encoding(Protocol):
    """A way to fit an encoder, with its settings."""

    reads_labels: ClassVar[bool]
    """If it does, an inner fold can only be judged by an encoder that was fitted without it."""

    def for_trials(self) -> "Encoding":
        """One that is quicker to fit, and good enough to compare settings with."""

    def fit(
        self,
        examples: Sequence[Example],
        tracks: Sequence[StepOrders],
        features: Features,
        seed: int = 0,
        report: Callable[[], None] = ...,
    ) -> tuple[Encoder, list[Example]]:
        """The encoder, and the examples with their `rows` filled in.

        `report` is called now and then, and can cancel the work by raising an exception.
        """
