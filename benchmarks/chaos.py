"""Break everything at seeded moments, and check that a subscriber still has the whole story.

python benchmarks/chaos.py MODEL [--cameras 8] [--minutes 20] [--faults 60] [--seed 0]
python benchmarks/chaos.py MODEL --reconnects 500

MODEL must know the demo's scene: `stream-svp demo` leaves one. The servers are the tests' own.
"""

import argparse
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, contextmanager
from itertools import pairwise, starmap
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from daemons import Daemon
from servers import MediaMtx, Mosquitto
from support import assert_alarms_clear, assert_whole, wait_until
from svp_trainer.demo.scene import Take, write_video

# A broker must save each message before it acknowledges it, or its own death loses some.
DURABLE = """
allow_anonymous true
persistence true
persistence_location {folder}/
autosave_on_changes true
autosave_interval 1
max_queued_messages 0
"""

BLIND_FOR = 6
ALARMS = {
    "fell": {"when": "fall", "clear_after": 1},
    "walking": {"when": "walk", "for": 2, "clear_after": 1, "picture": "marked"},
    "blind": {"without": "video", "for": BLIND_FOR, "clear_after": 1},
    "forever": {"when": "walk", "clear_after": "1d"},
}
LONGEST_IDLE_ALARM = 25  # watched seconds for which it may be on with no action of its label


class Site:
    """A broker, two camera servers and a daemon, with a subscriber that has a lasting session."""

    def __init__(self, stack, folder, model, cameras, **camera_settings):
        clip = folder / "clip.mp4"
        write_video(clip, Take(100, ["walk", "fall"]).pictures())
        self.broker = stack.enter_context(Mosquitto(folder / "b", DURABLE.format(folder=folder)))
        self.servers = [stack.enter_context(MediaMtx(folder / f"s{n}", clip)) for n in range(2)]
        self.daemon = stack.enter_context(Daemon(folder / "daemon", self.broker.url, model))
        self.inbox = self.broker.subscribe(session="kept")
        self.names = [f"camera-{number}" for number in range(cameras)]
        self.daemon.configure(
            {
                name: {"source": self.servers[number % 2].url, "alarms": ALARMS, **camera_settings}
                for number, name in enumerate(self.names)
            }
        )
        self.daemon.start().wait_for("online")

    def faults(self, chance):
        daemon = self.daemon

        def restart(stop):
            stop()
            yield
            daemon.start()

        def hit_worker(number):
            daemon.worker(chance.choice(self.names)).send_signal(number)
            yield

        def killed(server):
            server.kill()
            yield
            server.start()

        return {
            "broker killed": lambda: contextmanager(killed)(self.broker),
            "broker frozen": self.broker.frozen,
            "camera server killed": lambda: contextmanager(killed)(chance.choice(self.servers)),
            "camera server frozen": lambda: chance.choice(self.servers).frozen(),
            "daemon killed": lambda: contextmanager(restart)(daemon.kill),
            "daemon stopped": lambda: contextmanager(restart)(daemon.stop),
            "worker crashed": lambda: contextmanager(hit_worker)(signal.SIGSEGV),
            "worker hung": lambda: contextmanager(hit_worker)(signal.SIGSTOP),
        }

    def settle_and_check(self):
        self.daemon.wait_for("online")
        # A worker that has just hung is still called online.
        wait_until(lambda: all(process.status() != "stopped" for process in self.daemon.family()))
        self.daemon.wait_for("online")
        wait_until(lambda: self.daemon.metric("svp_broker_connected"))
        wait_until(lambda: not any("blind" in on for on in self.daemon.health()["alarms"].values()))
        wait_until(lambda: self.daemon.metric("svp_outbox_depth") < 10, 600)
        ending = time.time()
        self.daemon.stop()
        self.broker.publish("end", "now")
        wait_until(lambda: self.inbox.texts("end"))
        events = self.inbox.events()
        for name in self.names:
            in_order = sorted((e for e in events if e["camera"] == name), key=lambda e: e["seq"])
            assert in_order == [e for e in events if e["camera"] == name], f"{name}: out of order"
            assert assert_whole(in_order)[1] > ending - 5, f"{name}: its last events are missing"
        still_on = {
            f"svp/cameras/{name}/alarm/{alarm}"
            for name in self.names
            for alarm in check_alarms([e for e in events if e["camera"] == name])
        }
        assert {topic for topic, text in self.broker.retained().items() if text == "ON"} == still_on
        assert "Traceback" not in self.daemon.log()
        return events


def check_alarms(events):
    """Against the same camera's other events. Returns the names of the alarms that are still on."""

    def of_type(kind, **fields):
        return [e for e in events if e["type"] == kind and fields.items() <= e.items()]

    def watched(start, end):
        overlaps = (min(end, gap["end"]) - max(start, gap["start"]) for gap in of_type("gap"))
        return end - start - sum(max(overlap, 0) for overlap in overlaps)

    last = of_type("segment")[-1]["decided_at"]
    ends = {event["id"]: event["decided_at"] for event in of_type("cleared")}
    still_on = [alarm for alarm in of_type("alarm") if alarm["id"] not in ends]
    assert_alarms_clear([event for event in events if event not in still_on])
    assert all(event["reason"] == "ended" for event in of_type("cleared"))

    def was_on(name, start, end):
        alarms = of_type("alarm", name=name)
        return any(a["decided_at"] < end and start < ends.get(a["id"], last + 1) for a in alarms)

    # The next moment raises it, which a fault within a second or two can put off or prevent.
    for fall in of_type("action", label="fall", end_reason="completed"):
        time = fall["decided_at"]
        if time + 2 < last and watched(time, time + 2) > 1.999:
            assert was_on("fell", fall["start"], time + 2), f"no alarm for {fall}"
    for gap in of_type("gap", reason="camera_lost") + of_type("gap", reason="no_frames"):
        if gap["end"] - gap["start"] > BLIND_FOR + 7:  # a frozen server takes 5 to 10 s to notice
            assert was_on("blind", gap["start"], gap["end"]), f"no alarm for {gap}"
    for alarm in of_type("alarm"):
        if alarm["name"] != "forever":
            start, end = alarm["decided_at"], ends.get(alarm["id"], last)
            causes = of_type("action", label=ALARMS[alarm["name"]].get("when"))
            times = [start, *(cause["end"] for cause in causes if start < cause["end"] < end), end]
            assert max(starmap(watched, pairwise(times))) < LONGEST_IDLE_ALARM, f"stuck: {alarm}"
    assert (
        [alarm["name"] for alarm in still_on].count("forever")
        == len(of_type("alarm", name="forever"))
        == 1
    )
    return {alarm["name"] for alarm in still_on}


def chaos(site, minutes, count, seed):
    chance, began = random.Random(seed), time.monotonic()
    faults, slot = site.faults(chance), 60 * minutes / count
    order = [name for _ in range(count) for name in chance.sample(list(faults), len(faults))]
    for number, name in enumerate(order[:count]):
        time.sleep(max(0, began + (number + chance.uniform(0, 0.3)) * slot - time.monotonic()))
        with faults[name]():
            time.sleep(chance.uniform(0.05, 0.8) * slot)
    time.sleep(max(0, began + 60 * minutes - time.monotonic()))

    events = site.settle_and_check()
    arrivals = sum(
        m["topic"].endswith(("/segments", "/actions", "/alarms")) for m in site.inbox.messages()
    )
    print(f"{count} faults in {minutes:g} minutes: {dict(Counter(order[:count]))}")
    print(f"{len(events)} events, {arrivals - len(events)} duplicates")
    print(f"by type: {dict(Counter(event['type'] for event in events))}")
    print(f"gaps: {dict(Counter(e['reason'] for e in events if e['type'] == 'gap'))}")
    print("No hole in seq; every started is closed; segments and gaps tile each camera's time.")
    print(f"alarms: {dict(Counter(e['name'] for e in events if e['type'] == 'alarm'))}")
    print("No alarm is lost, stuck or repeated, and the retained topics agree with them.")


def reconnects(site, count):
    """One camera's server is killed again and again, each time after frames have come."""
    daemon, server, readings = site.daemon, site.servers[0], []
    for done in range(1, count + 1):
        server.kill()
        daemon.wait_for("offline")
        server.start()
        daemon.wait_for("online")
        if done % max(count // 10, 1) == 0:
            time.sleep(1)
            family = daemon.family()
            memory = sum(process.memory_full_info().pss for process in family) / 1e6
            threads = sum(process.num_threads() for process in family)
            files = sum(process.num_fds() for process in family)
            readings.append((memory, threads, files))
            print(f"{done:5} reconnects: {memory:6.1f} MB, {threads} threads, {files} descriptors")
    site.settle_and_check()
    # A connection that is open at one reading may be closed at another, so compare the least.
    half = len(readings) // 2
    for early, late, slack in zip(
        zip(*readings[1:half], strict=True),
        zip(*readings[-3:], strict=True),
        (5, 0, 0),
        strict=True,
    ):
        assert min(late) <= max(early) + slack, "something grows"


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("model", type=lambda text: Path(text).absolute())
    arguments.add_argument("--cameras", type=int, default=8)
    arguments.add_argument("--minutes", type=float, default=20)
    arguments.add_argument("--faults", type=int, default=60)
    arguments.add_argument("--seed", type=int, default=0)
    arguments.add_argument("--reconnects", type=int, help="Count what is held, in place of faults.")
    arguments.add_argument("--dir", type=Path, help="An empty folder in which to leave the logs.")
    options = arguments.parse_args()
    with ExitStack() as stack:
        folder = options.dir or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        if options.reconnects:
            site = Site(stack, folder, options.model, 1, retry_within=0.05)
            reconnects(site, options.reconnects)
        else:
            site = Site(stack, folder, options.model, options.cameras)
            chaos(site, options.minutes, options.faults, options.seed)


if __name__ == "__main__":
    main()
