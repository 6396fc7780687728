"""Run the real daemon through seeded faults in virtual time, and check what a subscriber gets.

In the folder tests/:
python -m faults [--faults 10000] [--days 365] [--seed 0] [--trace]
python -m faults --every-write
python -m faults --plant all
"""

import argparse
import gc
import itertools
import logging
import multiprocessing
import os
import sys
import tempfile
import time
from collections import Counter
from contextlib import contextmanager
from pathlib import Path

from .bugs import BUGS, planted
from .cameras import RATE
from .checker import Violation
from .scenarios import DEADLY, Run
from .site import Site

DAY = 86400


class Log(logging.Handler):
    """The daemon's log, as part of the trace."""

    def __init__(self, site):
        super().__init__()
        self._site = site

    def emit(self, record):
        self._site.checker.trace(f"LOG {self.format(record)}")


@contextmanager
def new_run(seed, traces):
    in_memory = "/dev/shm" if os.path.isdir("/dev/shm") else None
    with tempfile.TemporaryDirectory(dir=in_memory) as folder, Site(Path(folder), seed) as site:
        logging.basicConfig(level=logging.INFO, handlers=[Log(site)], force=True)
        if traces:
            site.checker.trace = lambda text: print(f"{site.timeline.now:.3f} {text}")
        run = Run(site)
        try:
            yield run
        except Exception as error:
            when = f"{run.struck.total()} faults and {site.disk.changes} changes to the disk"
            error.add_note(f"Seed {seed}, after {when}. The same command with --trace shows how.")
            raise


def storm(options, deadly=DEADLY):
    with new_run(options.seed, options.trace) as run:
        run.site.timeline.run(lambda: run.storm(options.faults, options.days * DAY, deadly))
    return run


def report(run):
    site, counts = run.site, run.site.checker.counts
    running = site.timeline.now - run.leapt
    duplicates, never_stored = counts.pop("duplicates", 0), counts.pop("never stored", 0)
    print(f"{run.struck.total()} faults: {dict(run.struck.most_common())}")
    print(
        f"{site.timeline.now / DAY:.1f} days, of which the computer ran {running / 3600:.1f} hours"
    )
    print(f"{site.frames} frames, or {site.frames / RATE / 3600:.1f} hours of one camera")
    print(f"{site.lives} runs of the daemon; {site.disk.changes} changes to the disk")
    print(f"{counts.total()} events, {duplicates} duplicates: {dict(counts.most_common())}")
    print(f"{never_stored} events died with a daemon that had yet to store them")
    print(f"{site.phones.counts.total()} messages")
    for title, readings in (("all audits", run.readings), ("the last daemon", run.long_life)):
        print(f"{title} ({len(readings)}): first, last, highest")
        for name, values in zip(run.readings[0]._fields, zip(*readings, strict=True), strict=False):
            print(f"  {name}: {values[0]}, {values[-1]}, {max(values)}")
    print(f"Every check held. Digest {site.checker.digest:08x}")


def die_at_every_write(options, step):
    deaths = Counter()
    for change in itertools.count(0, step):
        for cuts_power in (False, True):
            with new_run(options.seed, options.trace) as run:
                run.site.checker.trace(f"DEATH at change {change}")
                run.site.timeline.run(lambda: run.die_at(change, cuts_power))  # noqa: B023
            deaths += run.faults.deaths_at
        if change >= run.changes:
            break
    for (operation, name), count in deaths.most_common():
        print(f"{count:5} {operation} {name}")
    print(f"Every check held, after each of {deaths.total()} deaths")


def catch_all(options):
    """Each in a process of its own, since a failure leaves a daemon in mid-air."""
    missed = []
    for name in BUGS if "all" in options.plant else options.plant:
        child = multiprocessing.get_context("fork").Process(target=catch, args=(name, options))
        child.start()
        child.join()
        missed += [name] * (child.exitcode != 0)
    if missed:
        sys.exit(f"not caught: {', '.join(missed)}")


def catch(name, options):
    bug = BUGS[name]
    try:
        with planted(name):
            if bug.needs_every_write:
                die_at_every_write(options, step=7)
            else:
                storm(options, bug.deadly)
    except Violation as violation:
        where = violation.__notes__[0].partition(".")[0]
        print(f"{name}: caught ({str(violation).partition(':')[0]}). {where}", flush=True)
    else:
        sys.exit(1)


def warm_up():
    """Load the kernels, and put all that is loaded out of the way of the garbage collector."""
    with new_run(0, traces=False) as run:
        run.site.timeline.run(lambda: run.storm(0, 0))
    gc.freeze()


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--faults", type=int, default=10_000)
    arguments.add_argument("--days", type=float, default=365)
    arguments.add_argument("--seed", type=int, default=0)
    arguments.add_argument("--trace", action="store_true", help="Print every fault and message.")
    arguments.add_argument("--plant", nargs="+", choices=["all", *BUGS], help="Bugs to catch.")
    arguments.add_argument(
        "--every-write",
        type=int,
        nargs="?",
        const=1,
        metavar="N",
        help="Run one story again and again, with a death at each (Nth) change to the disk.",
    )
    options = arguments.parse_args()
    if os.environ.get("PYTHONHASHSEED") != "0":  # the order of a set must replay too
        os.execve(sys.executable, sys.orig_argv, os.environ | {"PYTHONHASHSEED": "0"})
    warm_up()
    if options.plant:
        catch_all(options)
    elif options.every_write:
        die_at_every_write(options, options.every_write)
    else:
        report(storm(options))
    print(f"{time.process_time():.0f} s of CPU time", file=sys.stderr)


if __name__ == "__main__":
    main()
