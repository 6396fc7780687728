"""What a simulated person does. Most of it is there because it looks like a fall, and is not."""

from collections.abc import Callable, Mapping

import numpy as np
from numpy.random import Generator

from stream_svp.for_trainer.measuring import HIPS, KNEES
from svp_trainer.people.simulation import postures
from svp_trainer.people.simulation.falls import Falls
from svp_trainer.people.simulation.performance import TICK, Performance, falling
from svp_trainer.people.simulation.postures import Posture
from svp_trainer.people.simulation.stage import FilmSet

Doing = Callable[[], None]


class Life:
    """Each activity begins and ends on foot, unless its name says otherwise."""

    def __init__(self, random: Generator, stage: FilmSet) -> None:
        self._random = random
        self._stage = stage
        self._is_inside = random.random() < 0.6
        place = stage.place_inside() if self._is_inside else stage.place_outside()
        self.body = Performance(random, postures.standing(random), place)
        self._falls = Falls(random, self.body)

    def live(self, seconds: float) -> Performance:
        if self._is_inside:
            self._choose(
                {
                    self._pause: 7,
                    self._begin_seated: 2,
                    self._begin_lying: 1.6,
                    self._begin_low: 0.6,
                }
            )
        else:
            self.body.stay((0.5, 2))
        while self.body.ticks * TICK < seconds:
            if self._maybe(0.4 if self._stage.is_overhead else 0.08):
                self._pace()
            if not self._is_inside and self._stage.is_overhead and self._maybe(0.6):
                self._come_to_edge()
                self._choose({self._fall: 3, self._dart_in: 3, self._walk: 2, self._act: 2})
            elif not self._is_inside or self._maybe(0.45):
                self._walk()
            self._act()
        return self.body

    def _act(self) -> None:
        self._choose(
            {
                self._stand: 1.2,
                self._leave: 2.5,
                self._visit: 2,
                self._bend: 2,
                self._squat: 2.5,
                self._get_down: 4.5,
                self._sit: 3,
                self._go_to_bed: 3,
                self._fall: 6,
                self._exercise: 0.6,
                self._stumble: 0.5,
            }
        )

    def _choose(self, weights: Mapping[Doing, float]) -> None:
        chances = np.array(list(weights.values())) / sum(weights.values())
        list(weights)[self._random.choice(len(weights), p=chances)]()

    def _maybe(self, chance: float) -> bool:
        return self._random.random() < chance

    def _pause(self) -> None:
        self.body.stay((0.1, 2), fidget=self._random.choice([1, 4, 12]))
        self._act()

    def _begin_seated(self) -> None:
        self.body.posture = postures.sitting(self._random)
        self._be_seated()

    def _begin_lying(self) -> None:
        self.body.posture = self._lying_posture()
        self.body.support = self._random.choice([0, self._random.uniform(0.3, 0.6)])
        self._be_in_bed() if self.body.support else self._lie_and_get_up()

    def _begin_low(self) -> None:
        low = (postures.on_floor, postures.on_heels, postures.on_all_fours, postures.propped)
        self.body.posture = low[self._random.integers(len(low))](self._random)
        self.body.stay((3, 14), fidget=self._random.choice([0, 0, 4]))
        self._get_up()

    def _stand(self) -> None:
        random = self._random
        posture = postures.reaching(random) if self._maybe(0.3) else postures.standing(random)
        self.body.move(posture, (0.4, 1.5), turn=random.normal(0, 0.8))
        self.body.stay((0.2, 3), fidget=random.choice([0, 4, 12]))
        self._linger()

    def _walk(self, leaving: bool = False) -> None:
        random, stage = self._random, self._stage
        to = stage.place_outside() if leaving else stage.place_inside()
        if stage.is_overhead and not leaving and self._maybe(0.4):  # with only their legs in view
            to = stage.place_at_edge(self.body.place + random.normal(0, 1.5, 2))
        speed = random.uniform(1.6, 2.8) if self._maybe(0.08) else random.uniform(0.35, 1.6)
        self.body.move(postures.standing(random), (0.1, 0.4))
        start, far = self.body.ticks, np.hypot(*(to - self.body.place)) > 0.6
        leaning = postures.striding(random) if speed > 0.9 and self._maybe(0.5) else None
        self.body.travel(leaning or postures.standing(random), to, speed, stride=9 + 11 * speed)
        if far:
            self.body.label("walk", start)
        self._is_inside = not leaving

    def _pace(self) -> None:
        """To and fro. Under a ceiling camera, that is in and out of the picture."""
        for _ in range(self._random.integers(2, 5)):
            self._walk(leaving=self._is_inside and self._maybe(0.4))

    def _visit(self) -> None:
        """They stand for so long that the light has changed around them, and then go."""
        self.body.stay((3, 9), fidget=self._random.choice([1, 4]))
        self._leave()

    def _leave(self) -> None:
        self._walk(leaving=True)
        self.body.stay((0.5, 4))

    def _bend(self) -> None:
        self.body.move(postures.bending(self._random), (0.6, 1.8), turn=self._random.normal(0, 0.4))
        self.body.stay((0.1, 3), fidget=6)
        if self._maybe(0.25):
            self.body.travel(postures.bending(self._random), self._near(), 0.4, stride=10)
        self.body.move(postures.standing(self._random), (0.6, 1.6))

    def _squat(self) -> None:
        random, body = self._random, self.body
        body.move(postures.squatting(random), (0.55, 1.8), turn=random.normal(0, 0.3))
        body.stay((0.0, 2.5), fidget=random.uniform(1, 7))
        if self._maybe(0.3):
            body.move(postures.squatting(random)._replace(spine=55), (0.5, 1.2))
            body.stay((0.3, 2))
        body.move(postures.standing(random), (0.7, 1.7))

    def _exercise(self) -> None:
        random, body = self._random, self.body
        for _ in range(random.integers(1, 4)):
            body.move(postures.crouching(random), (0.3, 0.7))
            body.move(postures.reaching(random), (0.25, 0.4), support=random.uniform(0, 0.35))
            body.move(postures.standing(random), (0.2, 0.35), easing=falling, support=0)

    def _stumble(self) -> None:
        body = self.body
        lurch = postures.crouching(self._random)
        body.move(lurch, (0.3, 0.6), about=HIPS, shift=body.ahead(0.5), stride=25)
        body.move(postures.standing(self._random), (0.5, 1.2), shift=body.ahead(0.3))

    def _near(self) -> np.ndarray:
        return self.body.place + self.body.ahead(
            self._random.uniform(0.3, 1.2), self._random.normal(0, 0.4)
        )

    def _get_down(self) -> None:
        """On purpose: in stages, each of which is held for a moment."""
        random, body = self._random, self.body
        start = body.ticks
        body.move(
            (postures.squatting, postures.bending, postures.crouching)[random.integers(3)](random),
            (0.7, 1.6),
        )
        body.stay((0.0, 0.3))
        if self._maybe(0.5 if self._stage.is_overhead else 0.3):
            body.move(postures.on_floor(random), (0.8, 1.6))
            body.label("sitdown", start)
            body.stay((0.2, 3))
            self._linger()
            if self._maybe(0.6):
                body.move(self._lying_posture(pitch=-90), (1.2, 2.6), about=HIPS)
                self._lie_and_get_up()
                return
            self._get_up()
            return
        if self._maybe(0.35):
            body.move(
                postures.on_heels(random) if self._maybe(0.5) else postures.kneeling(random),
                (0.6, 1.3),
            )
            body.stay((0.1, 2))
            self._linger()
        if self._maybe(0.85):
            body.move(
                postures.on_all_fours(random),
                (0.55, 1.4),
                about=KNEES if self._maybe(0.5) else HIPS,
            )
            body.stay((0.0, 1.3), fidget=6)
            self._linger()
            self._choose(
                {self._crawl: 4, self._look_under: 3, self._push_up: 1, self._lie_forward: 3}
            )
        if not self._is_upright():
            self._get_up()

    def _is_upright(self) -> bool:
        return abs(self.body.posture.pitch) < 10 and self.body.posture.left_knee < 25

    def _crawl(self) -> None:
        self.body.travel(
            postures.on_all_fours(self._random),
            self._near(),
            self._random.uniform(0.3, 0.7),
            stride=14,
        )
        if self._maybe(0.5):
            self._choose({self._look_under: 1, self._lie_forward: 1})

    def _look_under(self) -> None:
        self.body.move(postures.bowing(self._random), (0.7, 1.6), about=KNEES)
        self.body.stay((0.5, 4), fidget=5)

    def _push_up(self) -> None:
        top = postures.plank(self._random)
        self.body.move(top, (0.8, 1.4), about=HIPS)
        for _ in range(self._random.integers(1, 4)):
            self.body.move(
                top._replace(
                    pitch=84, left_shoulder=10, right_shoulder=10, left_elbow=100, right_elbow=100
                ),
                (0.6, 1),
            )
            self.body.move(top, (0.6, 1))

    def _lie_forward(self) -> None:
        self.body.move(
            self._lying_posture(pitch=90), (1.1, 2.4), about=KNEES if self._maybe(0.5) else HIPS
        )
        self._lie_and_get_up()

    def _lying_posture(self, pitch: float | None = None) -> Posture:
        random = self._random
        pitch = random.choice([-90, 90]) if pitch is None else pitch
        if self._maybe(0.45) or not pitch:
            side = np.sign(self.body.posture.lean) if not pitch else random.choice([-1, 1])
            return postures.on_side(random, pitch, side)
        return postures.on_front(random) if pitch > 0 else postures.on_back(random)

    def _lie(self) -> None:
        random, body = self._random, self.body
        with body.labelled("lying"):
            body.stay((1.5, 4), fidget=random.choice([0, 0, 2, 8]))
            while self._maybe(0.3):
                pitch = 90 * round(body.posture.pitch / 90)
                body.move(
                    self._lying_posture(pitch), (1, 2.5), about=HIPS, turn=random.normal(0, 0.2)
                )
                body.stay((0.5, 4), fidget=random.choice([0, 5]))
            self._linger()

    def _linger(self) -> None:
        """In any posture, or long stillness would be taken for lying."""
        if self._maybe(0.13):
            self.body.stay((5, 18), fidget=0)

    def _lie_and_get_up(self) -> None:
        self._lie()
        self._get_up()

    def _get_up(self) -> None:
        random, body = self._random, self.body
        if abs(body.posture.pitch) > 55 or abs(body.posture.lean) > 55:
            raised = postures.on_all_fours if body.posture.pitch > 0 else postures.on_floor
            body.move(raised(random), (0.8, 2), about=HIPS)
            body.stay((0, 1.5))
        with body.labelled("standup"):
            body.move(
                postures.squatting(random),
                (0.6, 1.5),
                about=HIPS,
                support=0,
                turn=random.normal(0, 0.6),
            )
            body.move(postures.standing(random), (0.7, 1.7))

    def _sit_down(self) -> None:
        random, body = self._random, self.body
        body.move(postures.standing(random), (0.3, 1), turn=random.normal(0, 1.5))
        with body.labelled("sitdown"):
            body.move(postures.crouching(random), (0.4, 1.1))
            seats = (postures.reclining, postures.on_stool, postures.sitting, postures.sitting)
            body.move(seats[random.integers(len(seats))](random), (0.35, 1.3))

    def _sit(self) -> None:
        self._sit_down()
        self._be_seated()

    def _be_seated(self) -> None:
        random, body = self._random, self.body
        body.stay((0.5, 4), fidget=random.choice([0, 3, 8]))
        self._linger()
        while self._maybe(0.45):
            posture = (postures.stooping, postures.reclining, postures.sitting)[random.integers(3)](
                random
            )
            body.move(posture._replace(lean=random.normal(0, 14)), (0.6, 1.8), about=HIPS)
            body.stay((0.3, 4), fidget=random.choice([0, 3, 8]))
        if self._maybe(0.3):
            self._falls.from_chair()
            self._after_fall()
            return
        with body.labelled("standup"):
            body.move(postures.crouching(random), (0.5, 1.1))
            body.move(postures.standing(random), (0.5, 1.2))

    def _go_to_bed(self) -> None:
        random, body = self._random, self.body
        self._sit_down()
        body.stay((0.1, 2) if self._maybe(0.5) else (0, 0.3))
        height, side = random.uniform(0.35, 0.55), random.choice([-1, 1])
        if self._maybe(0.5):
            body.move(postures.on_side(random, 0, side), (0.9, 2.4), about=HIPS, support=height)
        else:
            body.move(
                postures.propped(random), (0.8, 1.6), about=HIPS, support=height, turn=1.4 * side
            )
            body.move(self._lying_posture(pitch=-90), (0.7, 1.8), about=HIPS)
        self._be_in_bed()

    def _be_in_bed(self) -> None:
        self._lie()
        if self._maybe(0.4):
            self._lie()
        if self._maybe(0.35):
            self._falls.from_bed()
            self._after_fall()
            return
        turn = self._random.choice([-1.4, 0, 1.4])
        self.body.move(postures.sitting(self._random), (1, 2.4), about=HIPS, support=0, turn=turn)
        self._be_seated()

    def _come_to_edge(self) -> None:
        """From a ceiling, someone who stands at the edge of the floor is hardly in the picture."""
        self.body.travel(
            postures.standing(self._random),
            self._stage.place_at_edge(self.body.place),
            0.8,
            stride=18,
        )
        self.body.stay((0.1, 2))
        self._is_inside = True

    def _dart_in(self) -> None:
        """From above, the back of someone who comes in stooping is as long as a lying body's."""
        random, body = self._random, self.body
        posture = (postures.bending, postures.crouching, postures.standing)[random.integers(3)]
        body.travel(
            posture(random), self._stage.place_inside(), random.uniform(0.8, 1.5), stride=18
        )
        self._choose({self._bend: 2, self._squat: 2, self._sit: 3, self._leave: 2})

    def _fall(self) -> None:
        toward = None
        if self._maybe(0.85 if self._stage.is_overhead else 0.25):
            toward = self._stage.centre - self.body.place
        elif self._maybe(0.2):  # toward the camera or away, where a body looks shortest
            toward = np.array([0, self._random.choice([-1.0, 1.0])])
        self._falls.from_feet(toward)
        self._after_fall()

    def _after_fall(self) -> None:
        posture = self.body.posture
        if max(abs(posture.pitch), abs(posture.lean)) > 75:
            self._lie()
        else:
            self.body.stay((1, 4))
            self._linger()
        self._get_up()
