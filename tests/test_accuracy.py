"""The promised accuracy, on real footage, with default settings."""

import json

from support import cli


def crossval(labels):
    return json.loads(cli("crossval", labels, "--json").stdout)


def test_room(data):
    scores = crossval(data / "room" / "labels.csv")
    assert scores["map"]["0.4"] >= 0.40
    assert scores["median_wait"] <= 8


def test_falls(data):
    assert crossval(data / "falls" / "labels.csv")["f1"] >= 0.90
