import tomllib

import pytest

from stream_svp import InputError
from stream_svp.settings.alarms import read_camera
from stream_svp.settings.regions import read_geometry
from stream_svp.settings.schema import Settings
from support import refusal

DEFAULTS = """
[Defaults]
Model = "people"
password = "usual"
rotate = 90
doze = true
clips = { folder = "saved", margin = 2 }
zones.door = [0, 0, 0.2, 1]
alarms.loitering = { when = "person", inside = "door", for = 120 }
"""
HALL = '[cameras.hall]\nsource = "rtsp://camera/"\n'
DOOR = "zones.door = [0, 0, 0.2, 1]\n"
LOITERING = 'alarms.loitering = { when = "person", inside = "door", for = 120 }\n'
USUAL = 'model = "people"\npassword = "usual"\nrotate = 90\n'
CLIPS = 'clips = { folder = "saved", margin = 2 }\n'


def read(text):
    return Settings.checked(tomllib.loads(text))


@pytest.mark.parametrize(
    ("own", "written_out"),
    [
        ("", USUAL + CLIPS + DOOR + LOITERING),
        (
            'ROTATE = 0\ndoze = false\npassword = false\nclips = false\nmodel = "other.svp"',
            'doze = false\nmodel = "other.svp"\n' + DOOR + LOITERING,
        ),
        (
            'clips.Margin = 9\nzones.bed = [0, 0, 1, 1]\nalarms.loitering = { when = "walk" }',
            USUAL + DOOR + 'clips = { folder = "saved", margin = 9 }\nzones.bed = [0, 0, 1, 1]\n'
            'alarms.loitering = { when = "walk" }',
        ),
        (
            "zones.door = false\nalarms = { loitering = false, fallen = false }",
            USUAL + CLIPS + "alarms.fallen = false",
        ),
        ("alarms = false", USUAL + CLIPS + DOOR + "alarms = false"),
    ],
)
def test_a_camera_is_as_if_the_defaults_were_written_out(own, written_out):
    assert read(DEFAULTS + HALL + own).model_dump() == read(HALL + written_out).model_dump()


def test_a_camera_adds_its_alarms_where_the_defaults_have_none():
    alarms = read("defaults.alarms = false\n" + HALL + LOITERING).cameras["hall"].alarms
    assert [name for name in alarms if not alarms[name]] == ["fallen", "camera_down"]
    assert alarms["loitering"].seconds == 120


@pytest.mark.parametrize(
    ("usual", "own", "problem"),
    [
        ("rate = -1", "", "defaults.rate: Input should be greater"),
        ("rate = 5", "rate = -1", "cameras.hall.rate: Input should be greater"),
        ("rotat = 90", "", "defaults.rotat: there is no such key here (is rotate meant?)"),
        ("clips = { folder = 'x', margin = -1 }", "clips.keep = 'all'", "defaults.clips.margin:"),
        ("alarms.x = { for = 5 }", LOITERING, "defaults.alarms.x: give either"),
        (LOITERING, "alarms.x = { for = 5 }", "cameras.hall.alarms.x: give either"),
    ],
)
def test_a_mistake_is_named_once_and_where_it_was_written(usual, own, problem):
    with pytest.raises(InputError) as refused:
        read(f"[defaults]\n{usual}\n{HALL.replace('hall', 'yard')}{HALL}{own}")
    assert str(refused.value).startswith(problem)
    assert ";" not in str(refused.value)


def test_an_alarm_that_does_not_fit_one_camera_names_both_places(tmp_path):
    (tmp_path / "svp.toml").write_text(DEFAULTS + HALL + "zones.door = false")
    problem = refusal("run", tmp_path / "svp.toml", "--check")
    assert problem.startswith("defaults.alarms.loitering, for hall: the camera has no zone 'door'")


def test_parse_and_training_read_them_too(tmp_path):
    (tmp_path / "svp.toml").write_text(DEFAULTS + HALL)
    assert [*read_camera(tmp_path / "svp.toml", None)[1].alarms] == ["loitering"]
    assert read_geometry(tmp_path / "svp.toml", None).rotate == 90
