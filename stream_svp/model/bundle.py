"""The trained bundle: everything that is needed to parse."""

import logging
import math
import os
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Self

from stream_svp.encoders import Encoder
from stream_svp.errors import InputError
from stream_svp.events import DeviationKind
from stream_svp.features import Features
from stream_svp.features.people.extractor import MEASURING, Measuring, PeopleFeatures
from stream_svp.features.people.siglip import Ask
from stream_svp.features.signal import SignalLimits
from stream_svp.features.view import View
from stream_svp.model import file, stored
from stream_svp.model.training import Training
from stream_svp.parsing.track import Track

log = logging.getLogger(__name__)

PEOPLE = "people"
READY_MADE = Path(__file__).with_name(f"{PEOPLE}.svp")

LONGEST_LAG = 600.0
MAX_CELLS = 20_000_000

_FRAMES_IN_A_STEP = 6  # at its longest
_ALWAYS_ENOUGH = 3.5  # frames a second


@dataclass(frozen=True, eq=False)
class Model:
    """Immutable, so any number of parsers and threads may share one."""

    features: Features
    encoder: Encoder
    tracks: tuple[Track, ...]
    beam: float
    """How far below the leading parse, in log score, another may fall and still be waited for."""
    max_lag: float
    """Seconds after which the leading parse is final, whatever the others say."""
    training: Training
    view: View = field(default_factory=View)
    """The part of the picture that it looks at; at first, the part that it was trained on."""
    signal_limits: SignalLimits | None = None
    """For vectors: what a working input looks like."""
    briefest_visit: float = 0.0
    """Seconds. In training, an action seldom came to an empty scene and left it in less."""
    usual_lag: float = math.inf
    """Seconds after which the parse waits only while in doubt whether an action began or ended."""
    known_as: Mapping[bytes, bytes] = field(default_factory=dict, repr=False)
    """Its file's checksum, by its digest when loaded, so that a migration keeps its `id`."""

    def __post_init__(self) -> None:
        if not self.beam > 0:
            raise InputError(f"the beam must be above 0, not {self.beam:g}")
        if not 0 < self.max_lag <= LONGEST_LAG:
            raise InputError(f"max_lag must be above 0 and at most {LONGEST_LAG:g} seconds")
        if not self.usual_lag > 0:
            raise InputError(f"the usual lag must be above 0, not {self.usual_lag:g}")
        tick = self.features.tick_seconds
        if sum(track.cells(tick, self.max_lag) for track in self.tracks) > MAX_CELLS:
            raise InputError("a parser would need over 1 GB; use fewer labels or a shorter max_lag")
        if not self.encoder.reads(self.features):
            raise InputError("the encoder does not match the features")
        profiles = [tuning.profile for track in self.tracks for tuning in track.tunings.values()]
        widths = {len(profile.centre) for profile in profiles if profile}
        widths |= {len(self.signal_limits.span)} if self.signal_limits else set()
        if widths - {self.features.value_width}:
            raise InputError("the limits on the input do not match the features")
        wanted = {(track.head.takes, track.head.features) for track in self.tracks}
        if wanted != {(self.encoder.gives, self.encoder.width)}:
            raise InputError("the tracks do not match the encoder")

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Self:
        """Read a model file. One that is damaged, foreign or too new raises `InputError`.

        "people" is the ready-made model, unless there is a file of that name.
        """
        if os.fspath(path) == PEOPLE and not os.path.isfile(path):
            path = READY_MADE
        model, checksum = file.read(Path(path), lambda body: cls(**stored.parts(body)))
        if model.fitted_to not in (None, MEASURING):  # no refusal: an upgrade must not end a watch
            log.warning(
                "%s was fitted to %s, but this program runs %s; it may miss actions or report "
                "false ones until it is trained again",
                path,
                model.fitted_to,
                MEASURING,
            )
        return replace(model, known_as={model._digest: checksum})

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write atomically: a reader finds the old file or the new one, never a part."""
        file.write(Path(path), stored.body_of(self))

    def tuned(
        self,
        *,
        beam: float | None = None,
        max_lag: float | None = None,
        sensitivity: Mapping[str, float] | None = None,
        view: View | None = None,
    ) -> Self:
        """A copy with other values for the settings that need no retraining.

        `sensitivity` is added, by label, to what the trainer chose.
        """
        for label in sensitivity or {}:
            if label not in self.labels:
                raise InputError(f"the model has no label {label!r}, only {', '.join(self.labels)}")
        if (beam, max_lag, view) == (None, None, None) and not sensitivity:
            return self  # and so its `id` is worked out once for all cameras
        return replace(
            self,
            tracks=tuple(track.more_sensitive(sensitivity or {}) for track in self.tracks),
            beam=self.beam if beam is None else float(beam),
            max_lag=self.max_lag if max_lag is None else float(max_lag),
            view=view or self.view,
        )

    def asking(self, ask: Ask) -> Self:
        """A copy whose second looks, if it takes any, go to `ask`."""
        if not isinstance(self.features, PeopleFeatures):
            return self
        return replace(self, features=replace(self.features, ask=ask))

    @cached_property
    def id(self) -> str:
        """A digest of the contents, which every `action` carries as `model`."""
        return self.known_as.get(self._digest, self._digest).hex()[:12]

    @cached_property
    def _digest(self) -> bytes:
        return file.checksum(stored.body_of(self))

    @property
    def fitted_to(self) -> Measuring | None:
        """For a model of people: the networks and the description, if it has recorded them."""
        return self.features.fitted_to if isinstance(self.features, PeopleFeatures) else None

    @property
    def longest_wait(self) -> float:
        """Seconds from a moment until its parse is final: `max_lag`, and the look-ahead."""
        ticks = self.encoder.look_ahead + max(track.head.after for track in self.tracks)
        return self.max_lag + ticks * self.features.tick_seconds

    @cached_property
    def least_frame_rate(self) -> float:
        """Frames a second below which its quickest actions are too few pictures to be told."""
        grammars = [track.grammar for track in self.tracks]
        steps = [rule.longest for g in grammars for rule in g.rules if g.units[rule.unit].label]
        seconds = min(steps, default=1) * self.features.tick_seconds
        return min(_FRAMES_IN_A_STEP / seconds, _ALWAYS_ENOUGH)

    @property
    def labels(self) -> tuple[str, ...]:
        return tuple(label for track in self.tracks for label in track.grammar.labels)

    def deviation_kinds(self, label: str) -> tuple[DeviationKind, ...]:
        """The deviations that an action of this label can have: none, unless it has named steps."""
        return tuple(kind for track in self.tracks for kind in track.grammar.deviation_kinds(label))
