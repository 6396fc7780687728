"""The ways to fall. Unlike getting down on purpose, none of them pauses on the way."""

import math

from numpy.random import Generator

from stream_svp.for_trainer.measuring import HIPS, KNEES
from stream_svp.numeric import Doubles
from svp_trainer.people.simulation import postures
from svp_trainer.people.simulation.performance import Performance, falling, steadily
from svp_trainer.people.simulation.postures import Posture


class Falls:
    def __init__(self, random: Generator, body: Performance) -> None:
        self._random = random
        self._body = body

    def from_feet(self, toward: Doubles | None) -> None:
        random, body = self._random, self._body
        ways = [
            (self._topple_forward, 0.0),
            (self._forward_by_knees, 0.0),
            (self._forward_by_knees, 0.0),
            (self._backward, math.pi),
            (self._backward, math.pi),
            (self._sideways, math.pi / 2),
            (self._sideways, math.pi / 2),
            (self._topple_forward, 0.0),
            (self._collapse, 0.0),
            (self._onto_bed, math.pi),
        ]
        way, heading = ways[random.integers(len(ways))]
        if toward is not None:
            turn = (body.turn_to(toward) + heading + random.normal(0, 0.4) + math.pi) % math.tau
            body.move(postures.standing(random), (0.5, 1.2), turn=turn - math.pi)
        if random.random() < 0.25:  # dizzy, or unsteady
            swaying = (
                postures.crouching(random) if random.random() < 0.4 else postures.reaching(random)
            )
            body.move(swaying, (0.5, 1.4), fidget=10)
        usual, body.pace = body.pace, random.uniform(0.65, 1.2)
        with body.labelled("fall"):
            way()
            self._settle()
        body.pace = usual

    def from_chair(self) -> None:
        random, body = self._random, self._body
        with body.labelled("fall"):
            match random.integers(4):
                case 0:
                    self._land(postures.on_side(random, 0, random.choice([-1, 1])), (0.7, 1.6))
                case 1:  # sliding off
                    slid = body.ahead(0.45)
                    body.move(
                        postures.propped(random), (0.7, 1.8), about=HIPS, easing=falling, shift=slid
                    )
                    if random.random() < 0.7:
                        body.move(self._lying(-90), (0.4, 1), about=HIPS, shift=slid / 2)
                case _:
                    body.move(postures.stooping(random), (0.3, 0.9), about=HIPS, easing=falling)
                    body.move(postures.on_all_fours(random), (0.25, 0.5), easing=steadily)
                    body.move(self._lying(90), (0.3, 0.7), about=KNEES, easing=steadily)
            self._settle()

    def from_bed(self) -> None:
        random, body = self._random, self._body
        side, posture = random.choice([-1, 1]), body.posture
        rolled = posture._replace(twist=posture.twist + side * random.uniform(60, 140))
        shift = body.ahead(0, 0.4 * side) if abs(posture.pitch) > 45 else body.ahead(0.4)
        with body.labelled("fall"):
            body.move(rolled, (0.5, 1.1), about=HIPS, easing=falling, shift=shift)
            body.move(
                posture, (0.4, 0.8), about=HIPS, easing=falling, shift=shift, support=0, fidget=12
            )
            self._settle()

    def _onto_bed(self) -> None:
        random, body = self._random, self._body
        body.move(postures.sitting(random), (0.4, 0.7), easing=falling, fidget=8)
        lying, height = self._lying(random.choice([-90, 0])), random.uniform(0.3, 0.5)
        body.move(lying, (0.3, 0.6), about=HIPS, easing=steadily, support=height, fidget=12)

    def _topple_forward(self) -> None:
        self._land(self._lying(90), (0.6, 1.3), slide=self._random.uniform(-0.7, 0.5))

    def _forward_by_knees(self) -> None:
        random, body = self._random, self._body
        step = body.ahead(random.uniform(0, 0.5))
        low = postures.bending(random) if random.random() < 0.4 else postures.crouching(random)
        body.move(low, (0.3, 0.7), easing=falling, shift=step, fidget=8)
        body.move(
            postures.on_all_fours(random), (0.25, 0.55), about=HIPS, easing=steadily, shift=step
        )
        body.move(self._lying(90), (0.25, 0.7), about=KNEES, easing=steadily)

    def _backward(self) -> None:
        random, body = self._random, self._body
        step = body.ahead(-random.uniform(0, 0.4))
        low = postures.squatting(random) if random.random() < 0.4 else postures.crouching(random)
        body.move(low, (0.35, 1.0), easing=falling, shift=step, fidget=8)
        body.move(postures.on_floor(random), (0.25, 0.55), easing=steadily, fidget=8)
        if random.random() < 0.3:  # the legs fly up
            rolled = postures.on_back(random)._replace(
                left_hip=random.uniform(50, 110), right_hip=random.uniform(50, 110)
            )
            body.move(rolled, (0.3, 0.7), about=HIPS, easing=steadily, fidget=12)
            body.move(postures.on_back(random), (0.3, 0.8), about=HIPS)
        elif random.random() < 0.95:
            body.move(self._lying(-90), (0.3, 0.9), about=HIPS, easing=steadily, fidget=12)

    def _sideways(self) -> None:
        random = self._random
        if random.random() < 0.6:
            self._body.move(
                postures.crouching(random)._replace(lean=20), (0.3, 0.7), easing=falling
            )
        self._land(postures.on_side(random, 0, 1), (0.5, 1.1))

    def _collapse(self) -> None:
        """The knees give way, slowly, and then the trunk."""
        random, body = self._random, self._body
        low = (postures.on_heels, postures.kneeling, postures.squatting)[random.integers(3)](random)
        body.move(low, (0.6, 1.6), easing=falling, fidget=6)
        pitch = random.choice([-90, 0, 90])
        body.move(
            self._lying(pitch),
            (0.5, 1.1),
            about=HIPS,
            easing=falling,
            shift=body.ahead(pitch / 300),
        )

    def _land(self, posture: Posture, seconds: tuple[float, float], slide: float = 0.0) -> None:
        turn, shift = self._random.normal(0, 0.35), self._body.ahead(slide)
        self._body.move(posture, seconds, easing=falling, shift=shift, turn=turn, fidget=10)

    def _lying(self, pitch: float) -> Posture:
        random = self._random
        if not pitch or random.random() < 0.35:
            return postures.on_side(random, pitch, random.choice([-1, 1]))
        return postures.on_front(random) if pitch > 0 else postures.on_back(random)

    def _settle(self) -> None:
        self._body.stay((0.3, 0.5), fidget=12)
