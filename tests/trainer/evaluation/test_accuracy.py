"""Guards against losing accuracy on real footage, with as little training as will do.

benchmarks/guards.py has the closer bounds that whole cross-validations allow. These groups mix days
and rooms, so the figures are guards, and not claims. Another processor rounds differently, which
acts like another seed, so the bounds leave room for several actions either way.
"""

import json

import pytest

from support import cli, write_rows

pytestmark = [pytest.mark.slow, pytest.mark.long]


@pytest.fixture
def held_out(tmp_path):
    """The scores on the other groups, of a model that is trained on these."""

    def scores(labels, groups, *options):
        train = write_rows(tmp_path / "train.csv", labels, lambda row: row["group"] in groups)
        test = write_rows(tmp_path / "test.csv", labels, lambda row: row["group"] not in groups)
        cli("train", train, "-o", tmp_path / "m.svp", *options)
        return json.loads(cli("evaluate", tmp_path / "m.svp", test, "--json", niceness=10).stdout)

    return scores


def test_room(data, held_out):
    scores = held_out(data / "room/labels.csv", {"g0", "g1"})
    assert scores["map"]["0.4"] >= 0.68
    assert scores["f1"] >= 0.70
    assert scores["median_wait"] <= 4.5
    assert scores["alert_delay"] <= 4
    assert scores["withdrawn_share"] <= 0.12


def test_room_with_postures(data, held_out):
    assert held_out(data / "room/labels-with-postures.csv", {"g0", "g1"})["map"]["0.4"] >= 0.57


def test_falls(data, held_out):
    scores = held_out(data / "falls/labels.csv", {"g0", "g1", "g2"})
    assert scores["found"] >= 10
    assert scores["false_alarms"] <= 1
    assert scores["alert_delay"] <= 2
    assert scores["withdrawn_share"] <= 0.12


def test_the_paper_preset(data, tmp_path):
    """Its features are slow to measure, so it gets only the clips that hold a fall."""
    falls = write_rows(tmp_path / "falls.csv", data / "falls/labels.csv", lambda row: row["label"])
    scores = json.loads(cli("crossval", falls, "--preset", "paper", "--json").stdout)
    assert scores["map"]["0.4"] >= 0.4  # the seed moves it by 20 points
