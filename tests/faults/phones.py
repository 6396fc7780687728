"""A push service, and a relative who holds the daemon to what the manual says of messages.

Like the checker, it imports nothing of the product. It reads the messages as a person would, and
compares them and the history's file with the alarms that the broker was given.
"""

import asyncio
import re
import sqlite3
from collections import Counter
from contextlib import closing
from math import inf

from .checker import require

SON, NEIGHBOUR = "json://son.invalid", "json://neighbour.invalid"

_LINE = re.compile(r"(?P<camera>\w+): .*\((?P<name>[a-z]+)\), (?:since|(?P<over>from))")


class Phones:
    """The neighbour's service fails apart from the son's. Only the son's messages are checked."""

    def __init__(self, site):
        self.troubles = {SON: Counter(), NEIGHBOUR: Counter()}
        """How many faults make each `refuse`, `hang`, or deliver and then `deny` it."""
        self.counts = Counter()
        self._site = site
        self._endings = Counter()
        self._said_to_ring = set()
        """Cameras and names, since the last check."""
        self._were_on = set()
        """The ids of the alarms that were on then."""
        self._ended = self._lines = self._excused = 0
        self._unsure = 0
        """Lines that the daemon may not have stored as sent."""
        self._has_died = False

    async def send(self, url, message):
        life, troubles = self._site.life, self.troubles[url]
        await asyncio.sleep(0.1)
        if troubles["hang"]:
            await asyncio.sleep(30)
            return "the service does not answer"
        if troubles["refuse"] or life.is_dead:
            return "the service answered 503"
        self.counts[url] += 1
        if url == SON and not message.title.startswith("Daily"):
            self._read(message, is_denied=troubles["deny"])
            life.note_news()
        return "the service answered 504" if troubles["deny"] else None

    def note_stored(self):
        self._unsure = 0

    def note_death(self):
        self._excused, self._unsure, self._has_died = self._excused + self._unsure, 0, True

    def check_at_rest(self):
        checker = self._site.checker
        on = set(filter(self._is_on, checker.rings))
        for key, count in checker.rings.items():
            is_told = self._endings[key] >= count - (key in on)
            require(is_told, f"an alarm goes untold: {key} rang {count} times; {self._endings}")
        for camera, story in checker.stories.items():
            for key, name in story.alarms.items():
                is_told = key in self._were_on or (camera, name) in self._said_to_ring
                require(is_told, f"an alarm goes untold: {name} of {camera} is on")
        most = self._most_lines(on) + self._excused
        require(self._lines <= most, f"told for ever: {self._lines} lines, for at most {most}")

    def check_history(self, oldest):
        """Of the events since the last check. Those from before `oldest` may have expired."""
        site, path = self._site, self._site.disk.folder / "history.sqlite"
        with closing(sqlite3.connect(f"file:{path}?mode=ro", uri=True)) as sql:
            sql.row_factory = sqlite3.Row
            alarms = {row["id"]: row for row in sql.execute("SELECT * FROM alarms")}
            actions = {row["id"] for row in sql.execute("SELECT id FROM actions")}
        on = {key for story in site.checker.stories.values() for key in story.alarms}
        still_open = {key for key, row in alarms.items() if row["end"] is None}
        require(still_open == on, f"the history is wrong: {still_open} are open, and {on} are on")
        backwards = [dict(row) for row in alarms.values() if (row["end"] or inf) < row["start"]]
        require(not backwards, f"the history is wrong: these end before they begin: {backwards}")
        for event in site.checker.recent:
            row, is_kept = alarms.get(event.get("id")), event["decided_at"] > oldest
            if event["type"] == "alarm" and is_kept:
                require(row and "son" in row["told"], f"the history is wrong: it lacks {event}")
            elif event.get("reason") == "acknowledged" and row:
                require(row["answered_by"] == "Ann", f"the history is wrong: who answered {event}?")
            elif event["type"] == "action" and is_kept and not self._has_died:
                require(event["id"] in actions, f"the history is wrong: it lacks {event}")
        site.checker.recent.clear()
        # So that what is excused in one round hides nothing in the next.
        self._endings = site.checker.rings - Counter(filter(self._is_on, site.checker.rings))
        self._ended, self._lines, self._excused = self._endings.total(), 0, 0
        self._has_died, self._were_on, self._said_to_ring = False, on, set()

    def _most_lines(self, on):
        """Since the last check: one for each ring, each answer and each end."""
        checker = self._site.checker
        alarms = checker.rings.total() - self._ended
        if self._has_died:  # an incident may have been stored, and told, though its events were not
            return 3 * alarms
        answers = sum(event.get("reason") == "acknowledged" for event in checker.recent)
        return (alarms - len(self._were_on)) + answers + (alarms - len(on))

    def _is_on(self, key):
        return key[1] in self._site.checker.stories[key[0]].alarms.values()

    def _read(self, message, is_denied):
        self._site.checker.trace(f"MESSAGE {message.title} | {message.body!r}")
        lines = [found for found in map(_LINE.match, message.body.splitlines()) if found]
        require(lines, f"a message says nothing: {message}")
        self._lines += len(lines)
        self._unsure += len(lines)
        self._excused += len(lines) * bool(is_denied)
        for line in lines:
            key = line["camera"], line["name"]
            self._endings[key] += bool(line["over"])
            if not line["over"]:
                self._said_to_ring.add(key)
