"""Write outbox-2-killed/: what a kill leaves, with changes that are only in the journal.

Run it with stream-svp 0.2.0 installed.
"""

import json
import shutil
import tempfile
from contextlib import closing
from pathlib import Path

from stream_svp import Alarm, Gap, Started
from stream_svp.delivery import database
from stream_svp.delivery.outbox import Outbox

TARGET = Path(__file__).with_name("outbox-2-killed")
NOON = 1_790_000_000.0


def common(camera, second):
    return {"camera": camera, "seq": 0, "decided_at": NOON + second, "live": True}


def gaps(camera, seconds):
    return [Gap(**common(camera, n), start=NOON + n - 1, end=NOON + n, reason="x") for n in seconds]


database.RESERVE_BYTES = 1  # which keeps the files small
with tempfile.TemporaryDirectory() as folder, closing(Outbox(Path(folder))) as outbox:
    outbox.add(gaps("door", range(1, 6)) + gaps("yard", range(1, 4)))
    outbox.facts.set("enabled", {"yard": False})  # all so far is now in the database
    for waiting in outbox.oldest()[:2]:
        outbox.acknowledge(waiting)
    outbox.note_timers("door", b'{"clock":7}')
    outbox.add(gaps("door", [6, 7]))
    outbox.add([Alarm(**common("door", 8), id="a", name="fallen", since=NOON)])
    outbox.add([Started(**common("yard", 9), track=0, id="s", label="fall", start=1, confidence=1)])
    outbox.add(gaps("door", [10]))
    shutil.copytree(folder, TARGET)
    expected = {"identity": outbox.identity, "events": [w.event for w in outbox.oldest()]}
    (TARGET / "expected.json").write_text(json.dumps(expected) + "\n")
