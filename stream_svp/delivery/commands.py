"""What a user can say to a camera, over MQTT or the API."""

from typing import Annotated, Any, Literal, NamedTuple, Self, get_args

from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

Verb = Literal["acknowledge", "wrong", "missed"]
VERBS: tuple[Verb, ...] = get_args(Verb)
MAX_BYTES = 8000
MAX_NAME, MAX_NOTE = 100, 500
"""Characters of `by` and `note`. More are cut off, as the alarm must still be answered."""

Outcome = Literal["done", "no such camera", "no such alarm"]


class Switch(NamedTuple):
    camera: str
    enabled: bool
    retained: bool = False
    """Replayed by the broker, so it may be older than others that have been obeyed."""
    until: float | None = None
    """The Unix time at which a pause ends by itself."""


class Remark(NamedTuple):
    """About an alarm or an action of one view."""

    view: str
    verb: Verb
    which: str
    """An id, an alarm's name or a label."""
    is_label: bool = False
    """Whether it was said to be a label, which matters if an alarm has the same name."""
    times: tuple[float, float] | None = None
    by: str = ""
    note: str = ""


class NewView(NamedTuple):
    """The camera was turned on purpose."""

    camera: str


Command = Switch | Remark | NewView


class _Fields(BaseModel):
    """Other fields are ignored, so that an event can be sent back as it came."""

    model_config = ConfigDict(allow_inf_nan=False)

    id: str | None = None
    name: str | None = None
    label: str | None = None
    start: Annotated[float, Field(gt=0)] | None = None
    end: float | None = None
    by: Any = None
    note: Any = None

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if (self.start is None) != (self.end is None) or (self.start or 0) > (self.end or 0):
            raise ValueError("give both times, in order")
        return self


def read_remark(view: str, verb: Verb, text: str) -> Remark | None:
    """From plain text or a JSON object. None if it names nothing."""
    if not text.lstrip().startswith("{"):
        return Remark(view, verb, text.strip()) if text.strip() else None
    try:
        fields = _Fields.model_validate_json(text)
    except ValidationError:
        return None
    which = fields.label if verb == "missed" else fields.id or fields.name or fields.label
    times = (fields.start, fields.end) if fields.start and fields.end else None
    by, note = ("" if value is None else str(value) for value in (fields.by, fields.note))
    is_label = not (fields.id or fields.name)
    return Remark(view, verb, which, is_label, times, by, note) if which else None
