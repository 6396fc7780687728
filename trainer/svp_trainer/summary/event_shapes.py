"""The fields of events that a summary reads, as any version of the program wrote them."""

from typing import Annotated, Any

from pydantic import BaseModel, Field

from stream_svp.errors import InputError
from stream_svp.events import SCHEMA_VERSION
from svp_trainer.annotations.documents import shaped

_Time = Annotated[float, Field(ge=0, lt=1e11)]


class AnyEvent(BaseModel):
    v: int = SCHEMA_VERSION
    camera: str
    seq: Annotated[int, Field(ge=0, lt=2**53)]
    decided_at: _Time
    live: bool | None = None


class SpanEvent(AnyEvent):
    start: _Time
    end: _Time
    track: int | None = None
    actor: int | None = None


class GapEvent(SpanEvent):
    reason: str


class SegmentEvent(SpanEvent):
    label: str | None
    distribution: dict[str, float] = {}


class StepFields(BaseModel):
    step: str
    start: _Time
    end: _Time
    confidence: float | None = None

    @property
    def is_named(self) -> bool:
        """Steps that training found by itself are only numbered."""
        return self.confidence is not None or not self.step.isdecimal()


class DeviationFields(BaseModel):
    kind: str
    step: str


class ActionEvent(SpanEvent):
    label: str
    steps: list[StepFields] = []
    deviations: list[DeviationFields] | None = None
    end_reason: str = "completed"
    model: str = ""


_SHAPES: dict[str, type[AnyEvent]] = {
    "action": ActionEvent,
    "segment": SegmentEvent,
    "gap": GapEvent,
}


def checked_event(where: str, item: Any) -> AnyEvent | None:
    """None for what is no event, such as a camera's status. Of other types, only `seq` matters."""
    shape = _SHAPES.get(str(item.get("type")))
    if shape is None and not {"camera", "seq", "decided_at"} <= item.keys():
        return None
    if item.get("v", SCHEMA_VERSION) != SCHEMA_VERSION:
        raise InputError(f"{where}: this event is from a newer stream-svp; upgrade to read it")
    event = shaped(where, shape or AnyEvent, item)
    if isinstance(event, SpanEvent) and event.end < event.start:
        raise InputError(f"{where}: the event ends before it starts")
    return event
