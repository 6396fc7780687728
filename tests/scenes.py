"""Scenes from the simulator, whose truth is known. It stands in for every network."""

import numpy as np

from stream_svp import Model, Parser
from stream_svp.features.people import extractor
from stream_svp.features.people.body import HIPS
from support import actions_in
from svp_trainer.people.simulation import postures
from svp_trainer.people.simulation.film import Figure, Room
from svp_trainer.people.simulation.look_errors import SimulatedLooker
from svp_trainer.people.simulation.performance import TICK, Performance, falling
from svp_trainer.people.simulation.pose_errors import SimulatedFinder
from svp_trainer.people.simulation.stage import FilmSet

PEOPLE = Model.load("people")


def labelled(events, label):
    return [action for action in actions_in(events) if action.label == label]


class Scene:
    """A well-lit room with no furniture, seen from a shelf. `x` runs from -1 to 1 across it."""

    def __init__(self, monkeypatch, distance=(3.8, 5)):
        for seed in range(10_000):
            self.random = np.random.default_rng(seed)
            self.stage = FilmSet(self.random)
            self.room = Room(self.random, self.stage)
            _, down, away = self.stage.seen_from_lens(np.array([0, 0, 1.0]))
            level = not self.stage.is_overhead and abs(down) < 0.2 and self.stage.aspect > 1.5
            plain = not (self.room.is_dim or self.room.furniture.any())
            if level and plain and distance[0] < away < distance[1]:
                break
        self._half_width = self.stage.aspect / 2 / self.stage.project(np.array([0, 0, 1.0]))[1]
        self.bodies, self.is_blind = [], lambda time: False
        self.looks, self.second_looks, self.has_second_look = [], [], True
        monkeypatch.setattr(extractor, "Siglip", lambda ask: self)
        monkeypatch.setattr(extractor, "BlazePose", lambda: self)

    def place(self, x, depth=0.0):
        return np.array([x * self._half_width, depth])

    def person(self, x, depth=0.0, posture=None):
        body = Performance(
            self.random, posture or postures.standing(self.random), self.place(x, depth)
        )
        body.pace = 1
        self.bodies.append(body)
        return body

    def lying_across(self, support=0.0):
        """Someone who lies there from the start, this many metres above the floor."""
        body = self.person(0, posture=postures.on_back(self.random))
        body.support = support
        body.move(body.posture, (TICK, TICK), about=HIPS, turn=body.turn_to(np.array([1, 0])))
        return body

    def walk(self, body, x, depth=0.0):
        body.travel(postures.standing(self.random), self.place(x, depth), 1, stride=20)

    def fall(self, body):
        """Forward, after which they lie quite still. Returns when it begins."""
        start = body.ticks * TICK
        body.move(postures.on_front(self.random), (1, 1), easing=falling, shift=body.ahead(-0.6))
        return start

    def frames(self, seconds):
        ticks = round(seconds / TICK)
        for body in self.bodies:
            body.stay((seconds, seconds), fidget=0)
        figures = [Figure(self.random, b, ticks, self.stage, self.room) for b in self.bodies]
        for figure in figures:
            figure.shades[:] = 5
        self.figures = figures
        self._looker = SimulatedLooker(np.random.default_rng(0), figures, not self.has_second_look)
        self._finder = SimulatedFinder(self.random, figures, is_dim=False)
        return (self.room.picture(figures, tick, tick * TICK) for tick in range(ticks))

    def parse(self, seconds, model=PEOPLE):
        self.parser = Parser(model)
        events = [event for frame in self.frames(seconds) for event in self.parser.push(frame)]
        self.problems = self.parser.problems
        return events + self.parser.finish()

    def look(self, frame, box, number):
        self.second_looks.append(frame.time)
        return self._looker.look(frame, box, number)

    def detect(self, frame, square):
        self.looks.append(frame.time)
        return [] if self.is_blind(frame.time) else self._finder.detect(frame, square)

    def locate(self, frame, square):
        self.looks.append(frame.time)
        return None if self.is_blind(frame.time) else self._finder.locate(frame, square)
