"""The shipped model is the one that this tree builds, and models say what they were fitted to."""

import json
from dataclasses import replace

import numpy as np
import pytest

from stream_svp import Model
from stream_svp.features.people.extractor import MEASURING, PeopleFeatures
from stream_svp.model import READY_MADE, file, stored
from support import cli
from svp_trainer.people.simulation.library import fingerprint

SHIPPED = Model.load(READY_MADE)
REBUILD = "run `stream-svp rebuild-people -o stream_svp/model/people.svp`"


def test_it_was_fitted_to_the_networks_and_the_description_that_run():
    assert SHIPPED.fitted_to == MEASURING, REBUILD


def test_it_learned_from_what_the_simulator_and_the_tracker_give_now():
    """Another processor's rounding now and then tips a pixel, and so changes a whole episode."""
    now = fingerprint(SHIPPED.training.seed)
    changed = ~np.isclose(now, SHIPPED.training.simulation, rtol=0, atol=1e-3)
    assert changed.mean() < 0.5, (
        f"the shipped model is stale. If features/people/ has changed, raise description.VERSION, "
        f"so that users' models get a warning. Then {REBUILD}"
    )


def test_inspect_shows_what_it_was_fitted_to():
    result = cli("inspect", "people", "--json")
    shown = json.loads(result.stdout)["fitted_to"]
    assert shown == {"description": MEASURING.description, "networks": list(MEASURING.networks)}
    assert result.stderr == ""
    assert f"Fitted to {MEASURING}" in cli("inspect", "people").stdout


@pytest.mark.parametrize("other", [{"description": 0}, {"networks": ("another-r1",)}])
def test_a_model_that_was_fitted_to_something_else_opens_with_a_warning(other, tmp_path, caplog):
    fitted_to = replace(MEASURING, **other)
    replace(SHIPPED, features=PeopleFeatures(fitted_to)).save(tmp_path / "other.svp")

    assert Model.load(tmp_path / "other.svp").fitted_to == fitted_to
    assert f"other.svp was fitted to {fitted_to}, but this program runs {MEASURING}" in caplog.text


def test_a_model_of_0_2_0_has_no_record_and_is_given_none(tmp_path, caplog):
    body = stored.body_of(SHIPPED)
    del body["features"]["fitted_to"], body["training"]["simulation"]
    file.write(tmp_path / "old.svp", body)

    assert Model.load(tmp_path / "old.svp").fitted_to is None
    assert caplog.text == ""
