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
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))

from daemons import Daemon
from servers import MediaMtx, Mosquitto
from support import assert_whole, wait_until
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
                name: {"source": self.servers[number % 2].url, **camera_settings}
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
        ending = time.time()
        self.daemon.stop()
        self.broker.publish("end", "now")
        wait_until(lambda: self.inbox.texts("end"))
        events = self.inbox.events()
        for name in self.names:
            in_order = sorted((e for e in events if e["camera"] == name), key=lambda e: e["seq"])
            assert in_order == [e for e in events if e["camera"] == name], f"{name}: out of order"
            assert assert_whole(in_order)[1] > ending - 5, f"{name}: its last events are missing"
        assert "ON" not in self.broker.retained().values()
        assert "Traceback" not in self.daemon.log()
        return events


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
    arrivals = sum(m["topic"].endswith(("/segments", "/actions")) for m in site.inbox.messages())
    print(f"{count} faults in {minutes:g} minutes: {dict(Counter(order[:count]))}")
    print(f"{len(events)} events, {arrivals - len(events)} duplicates")
    print(f"by type: {dict(Counter(event['type'] for event in events))}")
    print(f"gaps: {dict(Counter(e['reason'] for e in events if e['type'] == 'gap'))}")
    print("No hole in seq; every started is closed; segments and gaps tile each camera's time.")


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
