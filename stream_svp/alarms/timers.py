"""A label that lasts, perhaps after another one: "lying for 30 s", "a fall, and then lying".

Each span goes to an `episode`, which rings when it has gathered enough time, and ends after a long
break. No timer runs unless the view is watched, so blind time neither starts nor ends anything.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field

from stream_svp.alarms.conditions import ENDED, SLACK, Ended, Now, Transition, coarse
from stream_svp.alarms.episode import JUST_NOW, Episode, overlap
from stream_svp.alarms.rules import Rule
from stream_svp.alarms.sightings import ActionTime, Moment, OpenAction

MAX_EPISODES = 64
"""Of one rule. Past this, the idlest gives way; a view has at most 8 actors at a time."""


@dataclass
class LabelTimers:
    episodes: list[Episode] = field(default_factory=list)
    count: int = 0

    def see(self, rule: Rule, moment: Moment, now: Now) -> list[Transition]:
        changes = [change for episode in self.episodes for change in episode.age(rule, moment, now)]
        for span in moment.spans:
            if span.label in (rule.until or ()):
                for episode in self.episodes:
                    if episode.concerns(span.actor, span.box):
                        episode.until_ago = moment.time - span.end
            elif span.label in rule.after or (
                span.label in rule.when and rule.area.holds(span.box)
            ):
                changes += self._take(span, rule, moment.time, now)
        for episode in [*self.episodes]:
            is_recent = episode.idle < JUST_NOW + moment.delay
            episode.has_label = is_recent or _is_among(moment.likely, episode, rule, moment)
            if episode.actor is not None and episode.actor not in moment.boxes:
                episode.lose()
            episode.keep_look(moment)
            overdue = episode.idle - episode.patience(rule)
            # An action that is not sure yet may still bridge the break.
            if overdue > SLACK and not _is_among(moment.unsettled(overdue), episode, rule, moment):
                changes += self._end(episode)
        return changes

    def restart_timers(self) -> None:
        for episode in self.episodes:
            episode.seconds, episode.counted_ago = 0.0, 0.0

    def outline(self, rule: Rule, now: Now) -> object:
        """Leaves out the episodes that would be no loss."""
        return [
            episode.outline(rule)
            for episode in self.episodes
            if episode.is_armed and (rule.after or episode.is_true or coarse(rule, episode.seconds))
        ]

    def _take(self, span: ActionTime, rule: Rule, time: float, now: Now) -> list[Transition]:
        began_ago, ended_ago = time - span.start, time - span.end
        episode, changes = self._episode_of(span), list[Transition]()
        # Its alert has kept the episode open, yet this action began after too long a break.
        if episode and span.id not in (episode.action, episode.first_action):
            pause = max(episode.idle - began_ago, 0)
            if pause > episode.patience(rule) - SLACK and not (rule.after and pause == 0):
                changes += self._end(episode)
                episode = None
        if episode is None:
            if len(self.episodes) == MAX_EPISODES:
                changes += self._end(min(self.episodes, key=lambda e: (e.is_true, -e.idle)))
            self.count += 1
            episode = Episode(self.count, span.actor, span.box, not rule.after, ended_ago)
            self.episodes.append(episode)
        if span.label in rule.after:
            episode.arm(span.id, began_ago, now)
        if ended_ago <= episode.idle + SLACK:
            episode.idle, episode.box = ended_ago, span.box
        episode.actor, episode.is_followed = span.actor, True
        episode.is_lost = episode.was_blinded = False
        if span.label in rule.after:
            return changes
        episode.action, episode.first_action = span.id, episode.first_action or span.id
        return changes + episode.count(began_ago, ended_ago, rule, now)

    def _episode_of(self, span: ActionTime) -> Episode | None:
        followed = (e for e in self.episodes if e.is_followed and e.actor == span.actor)
        present = next(followed, None)
        strays = [episode for episode in self.episodes if not episode.is_followed]
        near = [episode for episode in strays if episode.concerns(span.actor, span.box)]
        nearest = max(near, key=lambda episode: overlap(episode.box, span.box), default=None)
        if present is None:
            # In a gap they may have crawled away, or the camera may have turned.
            return nearest or next((e for e in strays if e.is_true and e.is_displaced), None)
        # They were given a new number before the old one was given up.
        is_older = nearest and nearest.number < present.number and not present.is_true
        if nearest and is_older and nearest.is_armed >= present.is_armed:
            nearest.seconds = max(nearest.seconds, present.seconds)
            nearest.idle = min(nearest.idle, present.idle)
            self.episodes.remove(present)
            return nearest
        return present

    def _end(self, episode: Episode) -> list[Transition]:
        self.episodes.remove(episode)
        has_left = episode.is_lost and not episode.was_blinded
        return (
            [Ended(str(episode.number), "left" if has_left else ENDED)] if episode.is_true else []
        )


def _is_among(actions: Sequence[OpenAction], episode: Episode, rule: Rule, moment: Moment) -> bool:
    for action in actions:
        box = moment.boxes.get(action.actor or 0)
        is_wanted = action.label in rule.when and rule.area.holds(box)
        if is_wanted and episode.concerns(action.actor, box):
            return True
    return False
