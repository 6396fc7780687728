"""What an alarm is about, and whether a model can ever make it come true."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, Self

from stream_svp.alarms import DEFAULT_ALARMS
from stream_svp.alarms.limits import Area, Hours
from stream_svp.alarms.sightings import ActionTime, Moment
from stream_svp.errors import InputError
from stream_svp.model import Model

MOTION, VIDEO, PERSON = "motion", "video", "person"
ANY = "any"
FALLEN, _CAMERA_DOWN = DEFAULT_ALARMS
_FALL, _LYING, _ON_FLOOR = "fall", "lying", "on_floor"

PictureStyle = Literal["marked", "figure"]


@dataclass(frozen=True, kw_only=True)
class Rule:
    """docs/reference/alarms.md explains each field. It has either `when`, `without` or a `lack`."""

    name: str
    when: tuple[str, ...] = ()
    without: tuple[str, ...] = ()
    lack: Literal["motion", "video"] | None = None
    seconds: float = 0.0
    after: tuple[str, ...] = ()
    within: float = 60.0
    until: tuple[str, ...] | None = None
    """None leaves it to `fitted_to`."""
    deviations: tuple[str, ...] = ()
    steps: tuple[str, ...] = ()
    times: int = 1
    period: float = 0.0
    clear_after: float = 5.0
    even_if_paused: bool = False
    area: Area = field(default_factory=Area)
    hours: Hours | None = None
    picture: PictureStyle | None = None
    # These stay out of the `subject`, which outboxes hold.
    anyway: float | None = field(default=None, repr=False)
    again_after: float | None = field(default=None, repr=False)
    stand_in: tuple[str, ...] = field(default=(), repr=False)
    """Labels that count as `when` too, after `after`, while there is no second look, and for
    the few seconds that one takes."""
    person_is_label: bool = field(default=False, repr=False)
    """Whether the model has a label `person`. Otherwise that word means anyone in view."""

    @cached_property
    def labels(self) -> tuple[str, ...]:
        return (*self.when, *self.without, *self.after, *(self.until or ()))

    @cached_property
    def awaits_answer(self) -> bool:
        """Whether `without` settles `after`, as a `standup` does a `fall`.

        A `person` settles nothing, and nor does a return to bed: they may go again.
        """
        misses_anyone = PERSON in self.without and not self.person_is_label
        return not misses_anyone and set(self.after).isdisjoint(self.without)

    def spans_in(self, moment: Moment) -> Sequence[ActionTime]:
        """To a rule, being in view is one more label, whose spans belong to no action."""
        if self.person_is_label or PERSON not in self.labels:
            return moment.spans
        start, end = moment.time - moment.seconds, moment.time
        return [
            *moment.spans,
            *(
                ActionTime("", PERSON, actor, start, end, box, moment.places.get(actor))
                for actor, box in moment.boxes.items()
            ),
        ]

    @cached_property
    def without_looks(self) -> Self:
        return replace(self, when=self.when + self.stand_in, anyway=None) if self.stand_in else self

    @property
    def subject(self) -> str:
        """A digest of what it watches for. Timers carry over between rules that share it."""
        plain = replace(self, seconds=0, within=0, period=0, clear_after=0, picture=None)
        return hashlib.blake2b(repr(plain).encode(), digest_size=8).hexdigest()

    def fitted_to(self, model: Model) -> Self:
        """The rule as it holds for this model. Raises `InputError` if it can never come true."""
        self._check_labels(model)
        self._check_senses(model)
        self._check_deviations(model)
        if not self.area.is_everywhere:
            self._check_area(model)
        if self.hours and self.seconds > self.hours.longest:
            raise InputError("`for` is longer than its hours, and a timer starts again each day")
        in_turn = self.times > 1 and not model.features.follows_actors
        if in_turn and (self.times - 1) * self.seconds >= self.period:
            raise InputError("so many, each lasting that long, do not fit in the period")
        is_floor = self.after and _ON_FLOOR in self.when and _LYING in model.labels
        fitted = replace(
            self,
            stand_in=(_LYING,) if is_floor else (),
            person_is_label=PERSON in self.labels and PERSON in model.labels,
        )
        if self.until is not None:
            return fitted
        # "One label followed by another" means with no third one between them.
        rivals = [
            label
            for track in model.tracks
            for label in track.grammar.labels
            if set(self.after) & set(track.grammar.labels) and label not in self.after + self.when
        ]
        return replace(fitted, until=tuple(rivals) if self.when else ())

    def _check_labels(self, model: Model) -> None:
        for label in (label for label in self.labels if label not in model.labels):
            if label != PERSON:
                known = ", ".join(model.labels)
                raise InputError(f"the model has no label {label!r}, only {known}")
            if not model.features.follows_actors:
                raise InputError('only a model of people finds a "person"')

    def _check_senses(self, model: Model) -> None:
        reads_arrays = not model.features.reads_pictures
        if reads_arrays and self.lack == MOTION:
            raise InputError("motion is measured in pictures; for arrays, write a label")
        if reads_arrays and self.picture:
            raise InputError("a model of arrays sees no picture")
        if self.picture == "figure" and not model.features.follows_actors:
            raise InputError('only a model of people finds a figure; write picture = "marked"')

    def _check_area(self, model: Model) -> None:
        if not (model.features.follows_actors or self.lack == MOTION):
            raise InputError(
                "only a model of people knows where an action is; "
                "give the place a region, and name that with `region`"
            )
        if not self.area.reaches_into(model.view):
            raise InputError("its zones leave nothing of what the camera or region sees")

    def _check_deviations(self, model: Model) -> None:
        for label in self.when if self.deviations else ():
            kinds = model.deviation_kinds(label)
            if not kinds:
                raise InputError(f"{label!r} has no named steps, so it cannot deviate from them")
            for kind in set(self.deviations) - {ANY, *kinds}:
                raise InputError(f"the model cannot tell {kind!r}, only {', '.join(kinds)}")
        units = [unit for track in model.tracks for unit in track.grammar.units]
        steps = list(dict.fromkeys(str(unit.step) for unit in units if unit.label in self.when))
        for step in self.steps:
            if step not in steps:
                raise InputError(f"the model has no step {step!r}, only {', '.join(steps)}")


def fallen_rule(model: Model, out_of_bed: Area) -> Rule:
    """Someone is down and has not got up. Raises `InputError` if this model cannot tell."""
    if not model.features.follows_actors:
        raise InputError("it needs a model of people")
    rising = tuple(label for label in ("standup", "walk", "in_bed") if label in model.labels)
    rule = Rule(
        name=FALLEN,
        after=(_FALL,),
        when=(_LYING,),
        seconds=20.0,
        until=rising,
        clear_after=60.0,
        again_after=900.0,
        area=out_of_bed,
    )
    # Without a fall, `lying` may well be in a bed.
    if _ON_FLOOR in model.labels:
        rule = replace(rule, when=(_ON_FLOOR,), anyway=60.0, clear_after=30.0)
    return rule.fitted_to(model)


CAMERA_DOWN = Rule(name=_CAMERA_DOWN, lack="video", seconds=300.0)
"""It goes with `fallen`, which cannot ring while its camera is blind."""
