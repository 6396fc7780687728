"""Guards against losing accuracy on real footage.

These folds mix days and rooms, so the figures are guards, and not claims.
Another processor rounds differently, which acts like another seed, so the closest bounds leave
room for a few actions either way.
"""

import json

import pytest

from support import cli

pytestmark = pytest.mark.slow


def crossval(labels, *options):
    return json.loads(cli("crossval", labels, "--json", *options).stdout)


def test_room(data):
    scores = crossval(data / "room" / "labels.csv")
    assert scores["map"]["0.4"] >= 0.60
    assert scores["f1"] >= 0.72
    assert scores["median_wait"] <= 4.5
    assert scores["alert_delay"] <= 4
    assert scores["withdrawn_share"] <= 0.12


def test_room_with_postures(data):
    assert crossval(data / "room" / "labels-with-postures.csv")["map"]["0.4"] >= 0.54


def test_falls(data):
    scores = crossval(data / "falls" / "labels.csv")
    assert scores["found"] >= 28
    assert scores["false_alarms"] <= 1
    assert scores["alert_delay"] <= 2
    assert scores["withdrawn_share"] <= 0.12


def test_the_paper_preset(data):
    assert crossval(data / "room" / "labels.csv", "--preset", "paper")["map"]["0.4"] >= 0.17
