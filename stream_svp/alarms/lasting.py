"""A label that lasts, perhaps after another one: "lying for 30 s", "a fall, and then lying".

An *episode* gathers the time in which one person, or the scene, has the label. It bridges short
breaks, which do not count, and ends after a longer one. It belongs to a person and not to an
actor's number, so it outlives their stay:

- If its actor is lost, whoever next has the label in the same place takes it over.
- After a gap, someone who keeps still is often not found again. The episode then goes on for as
  long as their place looks just as it did.

No timer runs unless the view is watched, so blind time neither starts nor ends anything.
"""

from dataclasses import dataclass, field

from stream_svp.alarms.conditions import ENDED, SLACK, Began, Change, Ended, Now, coarse
from stream_svp.alarms.motion import are_alike, is_too_dark, look_of
from stream_svp.alarms.rules import Rule
from stream_svp.alarms.sightings import Moment, Span
from stream_svp.frames import Box

MAX_EPISODES = 64
"""Of one rule. Past this, the idlest gives way; a view has at most 8 actors at a time."""

# Seconds.
LOST_FOR = 30.0
"""How long someone who had the label when they were lost is waited for."""
FOUND_AFRESH_IN = 10.0
"""The same for a scene after a gap."""
SECOND_THOUGHTS = 5.0
"""After an `until` label. Someone who tries to get up and sinks back has not got up."""
_JUST_NOW = 2.0
_OVERLAP = 1.0  # by which a label may outlast the `until` label that ends it
_STILL_FOR = 3.0

SAME_PLACE = 0.3  # of the smaller box
_MARGIN = 0.03


@dataclass
class Look:
    box: Box
    levels: list[int]
    held_for: float = 0.0


@dataclass
class Episode:
    number: int
    actor: int | None
    box: Box | None
    is_armed: bool
    """Whether the rule's `after` has happened, or it has none."""
    idle: float
    """Watched seconds since it last had the label, or the `after` label."""
    since: float | None = None
    seconds: float = 0.0
    counted_ago: float = 0.0
    is_true: bool = False
    action: str = ""
    """The id of the latest."""
    first_action: str = ""
    """The one that armed it, or else the first with the label."""
    until_ago: float | None = None
    is_followed: bool = True
    """False once `actor` means nobody in view."""
    is_lost: bool = False
    """It had the label when its actor vanished, or a gap began."""
    was_blinded: bool = False
    look: Look | None = None

    def patience(self, rule: Rule) -> float:
        """How long a break it bridges."""
        is_awaiting = rule.after and self.is_armed and not self.is_true
        seconds = rule.within if is_awaiting else rule.clear_after
        if self.is_lost:
            seconds = max(seconds, LOST_FOR if self.box else FOUND_AFRESH_IN)
        is_ending = self.until_ago is not None and self.until_ago < self.idle + _OVERLAP
        return min(seconds, SECOND_THOUGHTS) if is_ending else seconds

    def concerns(self, actor: int | None, box: Box | None) -> bool:
        return actor == self.actor if self.is_followed else overlap(self.box, box) > SAME_PLACE

    def lose(self) -> None:
        if self.is_followed:
            self.is_followed = self.actor is None
            self.is_lost |= self.idle < _JUST_NOW


@dataclass
class Lasting:
    episodes: list[Episode] = field(default_factory=list)
    count: int = 0

    def see(self, rule: Rule, moment: Moment, now: Now) -> list[Change]:
        changes: list[Change] = []
        for episode in self.episodes:
            if moment.is_first:
                episode.was_blinded |= episode.is_followed
                episode.lose()
            episode.idle += moment.seconds
            episode.counted_ago += moment.seconds
            if episode.until_ago is not None:
                episode.until_ago += moment.seconds
            if episode.is_lost and episode.was_blinded:
                _judge_by_look(episode, rule, moment, now, changes)
        for span in moment.spans:
            self._take(span, rule, moment, now, changes)
        for episode in [*self.episodes]:
            if episode.actor is not None and episode.actor not in moment.boxes:
                episode.lose()
            _keep_look(episode, moment)
            is_over = episode.idle > episode.patience(rule) + SLACK
            if is_over and not _may_go_on(episode, rule, moment):
                self._end(episode, changes)
        return changes

    def restart_timers(self) -> None:
        for episode in self.episodes:
            episode.seconds, episode.counted_ago = 0.0, 0.0

    def outline(self, rule: Rule, now: Now) -> object:
        return tuple(
            (
                episode.number,
                episode.is_true or (coarse(rule, episode.seconds),),
                episode.idle < _JUST_NOW or (episode.patience(rule),),
                episode.look.levels if _has_look(episode) and episode.look else None,
            )
            for episode in self.episodes
            if episode.is_armed and (rule.after or episode.is_true or coarse(rule, episode.seconds))
        )

    def _take(
        self, span: Span, rule: Rule, moment: Moment, now: Now, changes: list[Change]
    ) -> None:
        began_ago, ended_ago = moment.time - span.start, moment.time - span.end
        if span.label in (rule.until or ()):
            for concerned in self.episodes:
                if concerned.concerns(span.actor, span.box):
                    concerned.until_ago = ended_ago
            return
        arms = span.label in rule.after
        if not (arms or (span.label in rule.when and rule.area.holds(span.box))):
            return
        episode = self._episode_of(span)
        # Its alert has kept the episode open, yet this action began after too long a break.
        if episode and span.id not in (episode.action, episode.first_action):
            pause = max(episode.idle - began_ago, 0)
            if pause > episode.patience(rule) - SLACK and not (rule.after and pause == 0):
                self._end(episode, changes)
                episode = None
        episode = episode or self._begin(span, rule, ended_ago, changes)
        if arms:
            _arm(episode, span, began_ago, now)
        if ended_ago <= episode.idle + SLACK:
            episode.idle, episode.box = ended_ago, span.box
        episode.actor, episode.is_followed = span.actor, True
        episode.is_lost = episode.was_blinded = False
        if not arms:
            episode.action, episode.first_action = span.id, episode.first_action or span.id
            _credit(episode, began_ago, ended_ago, rule, now, changes)

    def _begin(self, span: Span, rule: Rule, ended_ago: float, changes: list[Change]) -> Episode:
        if len(self.episodes) == MAX_EPISODES:
            self._end(min(self.episodes, key=lambda e: (e.is_true, -e.idle)), changes)
        self.count += 1
        self.episodes.append(Episode(self.count, span.actor, span.box, not rule.after, ended_ago))
        return self.episodes[-1]

    def _episode_of(self, span: Span) -> Episode | None:
        followed = (e for e in self.episodes if e.is_followed and e.actor == span.actor)
        present = next(followed, None)
        strays = [episode for episode in self.episodes if not episode.is_followed]
        nearest = max(strays, key=lambda episode: overlap(episode.box, span.box), default=None)
        if nearest and not nearest.concerns(span.actor, span.box):
            nearest = None
        if present is None:
            # In a gap they may have crawled away, or the camera may have turned.
            displaced = (e for e in strays if e.is_true and e.was_blinded and not _is_in_place(e))
            return nearest or next(displaced, None)
        # They were given a new number before the old one was given up.
        is_older = nearest and nearest.number < present.number and not present.is_true
        if nearest and is_older and nearest.is_armed >= present.is_armed:
            nearest.seconds = max(nearest.seconds, present.seconds)
            nearest.idle = min(nearest.idle, present.idle)
            self.episodes.remove(present)
            return nearest
        return present

    def _end(self, episode: Episode, changes: list[Change]) -> None:
        self.episodes.remove(episode)
        if episode.is_true:
            has_left = episode.is_lost and not episode.was_blinded
            changes.append(Ended(str(episode.number), "left" if has_left else ENDED))


def _arm(episode: Episode, span: Span, began_ago: float, now: Now) -> None:
    """The two labels may become sure in either order. Only what followed the first counts."""
    episode.until_ago = None
    if not episode.is_armed:
        episode.is_armed, episode.first_action = True, span.id
        episode.seconds = min(episode.seconds, max(began_ago - episode.idle, 0))
        if episode.since is not None:
            episode.since = max(episode.since, now.clock - began_ago) if episode.seconds else None


def _credit(
    episode: Episode,
    began_ago: float,
    ended_ago: float,
    rule: Rule,
    now: Now,
    changes: list[Change],
) -> None:
    """Count this time of the label, but none twice."""
    if episode.since is None:
        episode.since, episode.counted_ago = now.clock - began_ago, began_ago
    seconds = max(min(began_ago, episode.counted_ago) - ended_ago, 0)
    episode.counted_ago = min(episode.counted_ago, ended_ago)
    if episode.is_true or not now.in_hours:
        return
    episode.seconds += seconds
    if episode.is_armed and episode.seconds > rule.seconds - SLACK:
        episode.is_true = True
        key, actions = str(episode.number), (episode.first_action,)
        changes.append(Began(key, episode.since, episode.actor, episode.box, actions))


def _may_go_on(episode: Episode, rule: Rule, moment: Moment) -> bool:
    """Whether an alert that is not sure yet would bridge the break."""
    for action in moment.unsettled(episode.idle - episode.patience(rule)):
        box = moment.boxes.get(action.actor or 0)
        is_wanted = action.label in rule.when and rule.area.holds(box)
        if is_wanted and episode.concerns(action.actor, box):
            return True
    return False


def _has_look(episode: Episode) -> bool:
    return episode.look is not None and episode.look.held_for > _STILL_FOR


def _is_in_place(episode: Episode) -> bool:
    return _has_look(episode) and episode.idle < _JUST_NOW


def _keep_look(episode: Episode, moment: Moment) -> None:
    """Remember how the place looks while they keep still in it with the label."""
    if moment.picture is None or episode.is_lost:
        return
    look = episode.look
    if episode.idle > _JUST_NOW or episode.since is None or not episode.is_armed:
        episode.look = None
    elif look and are_alike(look.levels, look_of(moment.picture, moment.view, look.box)):
        look.held_for += moment.seconds
    else:
        box = episode.box or moment.view
        episode.look = Look(box, look_of(moment.picture, moment.view, box))


def _judge_by_look(
    episode: Episode, rule: Rule, moment: Moment, now: Now, changes: list[Change]
) -> None:
    if moment.picture is None or not (episode.look and _has_look(episode)):
        return
    levels = look_of(moment.picture, moment.view, episode.look.box)
    if episode.box is None and moment.moved is not None:  # a look is too coarse for a whole scene
        episode.look = None
    elif is_too_dark(levels):  # the gap goes on, as far as this place is concerned
        episode.idle -= moment.seconds
    elif are_alike(episode.look.levels, levels):
        episode.idle = 0.0
        _credit(episode, moment.seconds, 0.0, rule, now, changes)


def overlap(one: Box | None, other: Box | None) -> float:
    """The share of the smaller box that is in the other, with a margin around both."""
    if one is None or other is None:
        return 0.0

    def area(left: float, top: float, right: float, bottom: float) -> float:
        return max(right - left + 2 * _MARGIN, 0) * max(bottom - top + 2 * _MARGIN, 0)

    shared = area(*map(max, one[:2], other[:2]), *map(min, one[2:], other[2:]))
    return shared / min(area(*one), area(*other))
