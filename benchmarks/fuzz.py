"""Feed damaged files to our own readers. Each must give a result or a refusal, and quickly.

python benchmarks/fuzz.py [--seconds 60 | --inputs N] [--seed 0]

A model that loads must also parse. With SVP_DATA, real annotation exports are samples too.
"""

import argparse
import faulthandler
import hashlib
import io
import itertools
import json
import logging
import os
import random
import re
import resource
import tempfile
import time
import zipfile
from collections import Counter
from pathlib import Path

import msgpack
import openpyxl

from stream_svp import InputError, Model
from stream_svp.settings.schema import Settings
from stream_svp.settings.values import read_toml
from stream_svp.warmup import rehearse
from svp_trainer.annotations import Interval, Reading, read_annotations
from svp_trainer.data.dataset import read_dataset
from svp_trainer.training.grammar.file import read_grammar

CHECKOUT = Path(__file__).parents[1]
LONGEST_SECONDS, MOST_BYTES = 30, 2**30

WORDS = [
    b"",
    b"0",
    b"-1",
    b"1e999",
    b"nan",
    b"9" * 5000,
    b"\0",
    b'"',
    b",",
    b";",
    b"\n",
    b"[" * 3000,
]
WORDS += [b"(" * 3000, b"{}", b"[]", b"null", b"true", b"\xff\xfe", b"a" * 200_000, b"*", b"1:2:3"]
VALUES = [
    None,
    0,
    -1,
    1,
    2999,
    2**40,
    1e-9,
    0.01,
    999.0,
    float("nan"),
    float("inf"),
    "",
    "x",
    [],
    {},
]
TABLE = (
    b"video,start,end,label,step,group\na.mp4,1,0:04.5,job,,g\na.mp4,1,2,job,pick,g\nb.mp4,,,,,\n"
)


def damaged_text(data, rng):
    pieces = re.split(rb"(\W)", data)
    for _ in range(rng.randint(1, 4)):
        at = rng.randrange(len(pieces))
        new = rng.choice([rng.choice(WORDS), rng.choice(pieces), rng.randbytes(2)])
        pieces[at : at + rng.choice([0, 1, 1, 1, 20])] = [new]
    return b"".join(pieces)


def damaged_tree(node, rng):
    if isinstance(node, msgpack.ExtType) or not (isinstance(node, dict | list) and node):
        return rng.choice(VALUES)
    copy, key = (
        node.copy(),
        rng.choice(list(node) if isinstance(node, dict) else range(len(node))),
    )
    if rng.random() < 0.1:
        del copy[key]
    else:
        copy[key] = rng.choice(VALUES) if rng.random() < 0.1 else damaged_tree(node[key], rng)
    return copy


def damaged_json(data, rng):
    if rng.random() < 0.3:
        return damaged_text(data, rng)
    return json.dumps(damaged_tree(json.loads(data), rng)).encode()


def damaged_model(data, rng):
    """The checksum is made right, so that the reader gets as far as the damage."""
    magic, version, _, body = msgpack.unpackb(data)
    body = msgpack.packb(damaged_tree(msgpack.unpackb(body), rng))
    return msgpack.packb([magic, version, hashlib.sha256(body).digest(), body])


def damaged_workbook(data, rng):
    out = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(data)) as source, zipfile.ZipFile(out, "w") as copy:
        victim = rng.choice([name for name in source.namelist() if name.startswith("xl/work")])
        for name in source.namelist():
            part = source.read(name)
            copy.writestr(name, damaged_text(part, rng) if name == victim else part)
    return out.getvalue()


def read_labels(path):
    read_annotations(path, Reading(frame_rate=None))
    read_dataset(path, Reading(keep_going=True, frame_rate=25))


def targets():
    """For each format: a file name, a sample, a function that damages it, and its reader."""
    book, saved = openpyxl.Workbook(), io.BytesIO()
    for row in TABLE.decode().splitlines():
        book.active.append(row.split(","))
    book.save(saved)
    settings = re.sub(rb"(?m)^#(?=\w)", b"", (CHECKOUT / "deploy/svp.toml").read_bytes())
    settings = re.sub(rb"(?m)\s*#.*|^password.*", b"", settings)
    grammar, job = b"job: a, (b, c)+, (d | e)?, f*\n", [Interval(0, 1, "job")]
    model = (CHECKOUT / "tests/formats/model-1.svp").read_bytes()
    yield "model.svp", model, damaged_model, lambda path: rehearse(Model.load(path))
    yield "svp.toml", settings, damaged_text, lambda path: Settings.checked(read_toml(path), path)
    yield "grammar.txt", grammar, damaged_text, lambda path: read_grammar(path, job)
    yield "labels.csv", TABLE, damaged_text, read_labels
    yield "labels.xlsx", saved.getvalue(), damaged_workbook, read_labels
    for path in sorted(Path(os.environ.get("SVP_DATA", CHECKOUT), "labels").rglob("*")):
        if path.is_file() and path.stat().st_size < 50_000:
            damage = damaged_json if path.suffix in (".json", ".boris") else damaged_text
            yield path.name, path.read_bytes(), damage, read_labels


def main():
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--seconds", type=float, default=60)
    arguments.add_argument("--inputs", type=int, help="For each sample, in place of a time.")
    arguments.add_argument("--seed", type=int, default=0)
    options = arguments.parse_args()
    logging.disable(logging.WARNING)
    folder, outcomes, failures = Path(tempfile.mkdtemp()), Counter(), {}
    samples, slowest = list(targets()), 0.0
    rehearse(Model.load(CHECKOUT / "tests/formats/model-1.svp"))
    used = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
    resource.setrlimit(resource.RLIMIT_AS, (used + MOST_BYTES, used + MOST_BYTES))
    faulthandler.enable()

    deadline = time.monotonic() + options.seconds
    for turn in range(options.inputs) if options.inputs else itertools.count():
        if not options.inputs and time.monotonic() > deadline:
            break
        for name, sample, damage, read in samples:
            path = folder / name
            path.write_bytes(damage(sample, random.Random(f"{options.seed} {turn} {name}")))
            faulthandler.dump_traceback_later(LONGEST_SECONDS, exit=True)
            began = time.process_time()
            try:
                read(path)
                outcomes["read"] += 1
            except InputError:
                outcomes["refused"] += 1
            except Exception as error:
                kept = path.rename(folder / f"{turn}-{name}")
                failures.setdefault((name, type(error)), f"{kept}: {error!r}"[:300])
            slowest = max(slowest, time.process_time() - began)
            path.unlink(missing_ok=True)
    faulthandler.cancel_dump_traceback_later()
    print(f"{dict(outcomes)}; the slowest took {slowest:.2f} s", *failures.values(), sep="\n")
    if failures:
        raise SystemExit(1)
    folder.rmdir()


if __name__ == "__main__":
    main()
