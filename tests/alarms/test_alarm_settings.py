import re
import tomllib
from contextlib import closing
from dataclasses import replace

import pytest

from stream_svp import InputError, Model
from stream_svp.alarms.limits import Area
from stream_svp.alarms.rules import fallen_rule
from stream_svp.daemon.alarm_keeper import AlarmKeeper
from stream_svp.daemon.plan import Plan
from stream_svp.delivery.outbox import Outbox
from stream_svp.model import file, stored
from stream_svp.settings.alarms import AlarmSettings, Watching
from stream_svp.settings.schema import Settings
from support import CHECKOUT, FORMAT_1, cli, json_lines, refusal

ZONES = "zones.bed = [0.5, 0.3, 1, 0.9]\nzones.all = [0, 0, 1, 1]\n"


def rules_of(text, model="people"):
    camera, loaded = Watching.checked(tomllib.loads(text)), Model.load(model)
    models = {region: loaded.tuned(view=view) for region, view in camera.views().items()}
    return camera.rules("ward", models)


@pytest.mark.parametrize(
    ("written", "seconds"),
    [
        (30, 30),
        ("30", 30),
        ("12h", 43200),
        ("1h 30m", 5400),
        (" 1.5 Days", 129600),
        ("20 min", 1200),
    ],
)
def test_times_as_people_write_them(written, seconds):
    assert AlarmSettings.checked({"When": "lying", "FOR": written}).seconds == seconds


@pytest.mark.parametrize(
    ("rule", "complaint"),
    [
        ('when = "lieing"', "no label 'lieing', only fall"),
        ('when = "lying", after = "trip"', "no label 'trip'"),
        ('when = "lying", outside = "sofa"', "no zone 'sofa', only bed, all"),
        ('when = "lying", outside = "all"', "leave nothing"),
        ('when = "lying", inside = "bed", outside = "bed"', "leave nothing"),
        ('when = "lying", region = "left"', "no region 'left'"),
        ('when = "fall", deviation = "skipped"', "no named steps"),
        ('when = "fall", deviation = "late"', "'skipped'"),
        ('when = "lying", for = "2h", hours = "22-23", time_zone = "UTC"', "longer than its hours"),
        ('when = "lying", hours = "22:00-07:00"', "needs a `time_zone`"),
        ('when = "lying", hours = "10pm-7am", time_zone = "UTC"', "24-hour clock"),
        ('when = "lying", hours = "22-7", time_zone = "../../etc/passwd"', "no such time zone"),
        ('when = "lying", for = "1:30"', "write seconds"),
        ('when = "lying", for = "1,5h"', "write seconds"),
        ('when = "lying", for = "3 months"', "write seconds"),
        ('when = "lying", for = true', "write seconds"),
        ('when = "lying", for = -1', "greater than or equal to 0"),
        ('when = "lying", fro = 30', "is for meant"),
        ('when = "fall", times = 3', "needs `period`"),
        ('when = "fall", after = "fall"', "share a label"),
        ('when = "lying", without = "motion", for = 5', "either"),
        ("for = 5", "either"),
        ('without = "motion"', "needs `for`"),
        ('without = ["motion", "walk"], for = 5', "in a list"),
        ('without = "video", for = 5, picture = true', "no picture"),
        ('after = "fall", without = "motion", for = 5', "needs a label in `without`"),
        ('after = "fall", without = "walk", for = 5, within = 9', "`within` needs `when`"),
        ('after = "fall", without = "walk", for = 5, anyway = 9', "`anyway` needs `when`"),
        ('when = "person", deviation = "any"', "no named steps"),
    ],
)
def test_a_rule_that_cannot_come_true_is_refused_by_name(rule, complaint):
    with pytest.raises(InputError, match=r"alarms\.mine") as refused:
        rules_of(f"{ZONES}alarms.mine = {{ {rule} }}")
    assert complaint in str(refused.value)


@pytest.mark.parametrize(
    ("model", "rule", "complaint"),
    [
        ("scene", 'when = "fall", outside = "bed"', "give the place a region"),
        ("scene", 'when = "person"', "only a model of people"),
        ("scene", 'when = "fall", picture = "figure"', "only a model of people"),
        ("scene", 'when = "fall", for = 60, times = 3, period = 100', "do not fit"),
        ("arrays", 'without = "motion", for = 60', "for arrays, write a label"),
    ],
)
def test_so_is_one_that_asks_what_this_kind_of_model_cannot_know(model, rule, complaint):
    with pytest.raises(InputError, match=complaint):
        rules_of(f"{ZONES}alarms.mine = {{ {rule} }}", FORMAT_1 / f"{model}.svp")


def test_the_default_alarm_leaves_out_a_bed_and_can_be_switched_off():
    rule, _ = rules_of(ZONES)[None]
    assert (rule.name, rule.area.holds((0.75, 0.5))) == ("fallen", False)
    assert rule.area.holds((0.25, 0.5))
    assert rules_of("alarms = false") == rules_of("", FORMAT_1 / "scene.svp") == {None: []}


@pytest.mark.parametrize(
    ("text", "waits"),
    [
        ("", {"fallen": 20, "camera_down": 300}),
        ("alarms = {}", {"fallen": 20, "camera_down": 300}),
        ('alarms.a = { without = "video", for = 9 }', {"fallen": 20, "a": 9, "camera_down": 300}),
        ('alarms.fallen = { when = "lying", for = 7 }', {"fallen": 7, "camera_down": 300}),
        ('alarms.camera_down = { without = "video", for = 7 }', {"fallen": 20, "camera_down": 7}),
        ("alarms.camera_down = false", {"fallen": 20}),
        ('alarms = { fallen = false, a = { when = "walk" } }', {"a": 0}),
    ],
)
def test_rules_add_to_the_default_alarms_or_replace_them_by_name(text, waits):
    assert {rule.name: rule.seconds for rule in rules_of(text)[None]} == waits


def test_a_mistyped_name_switches_nothing_off_in_silence():
    with pytest.raises(InputError, match="only fallen and camera_down can be switched off"):
        rules_of("alarms.camera-down = false")


def test_the_timers_of_the_default_alarm_carry_over_from_0_2_0_for_a_model_of_then():
    people = Model.load("people")
    older = replace(people, tracks=people.tracks[:2])
    assert fallen_rule(older, Area()).subject == "6c6419dc3513db7d"


def test_the_default_alarm_can_be_written_out():
    manual = (CHECKOUT / "docs/reference/alarms.md").read_text()
    written = re.search(r"^\[cameras\.ward\.alarms\.fallen\]\n(.*?)\n\n", manual, re.S | re.M)[1]
    assert rules_of(f"[alarms.fallen]\n{written}")[None] == rules_of("")[None]


def test_a_region_changes_the_sensitivity_of_only_the_labels_that_it_names():
    camera = Watching.checked(
        tomllib.loads("""
        sensitivity = { fall = 0.5, lying = 0.25, walk = -1 }
        regions.left = { box = [0, 0, 0.5, 1], sensitivity = { walk = 2 } }
        regions.right = [0.5, 0, 1, 1]
        """)
    )
    people, scene = Model.load("people"), Model.load(FORMAT_1 / "scene.svp")
    views, tuned = camera.views(), camera.tuned({"left": people, "right": scene})
    left = people.tuned(sensitivity={"fall": 0.5, "lying": 0.25, "walk": 2}, view=views["left"])
    right = scene.tuned(sensitivity={"fall": 0.5, "walk": -1}, view=views["right"])
    assert (tuned["left"].id, tuned["right"].id) == (left.id, right.id)
    with pytest.raises(InputError, match="no label 'lying'"):
        camera.tuned({"left": scene, "right": scene})


def test_a_rule_holds_in_the_regions_where_it_can():
    text = f"""{ZONES}
    alarms.fallen = false
    regions = {{ left = [0, 0, 0.4, 1], right = [0.6, 0, 1, 1] }}
    alarms.in_bed = {{ when = "lying", inside = "bed" }}
    alarms.anywhere = {{ when = "fall" }}
    alarms.chosen = {{ when = "walk", region = "left" }}
    """
    names = {region: [rule.name for rule in rules] for region, rules in rules_of(text).items()}
    assert names == {"left": ["anywhere", "chosen"], "right": ["in_bed", "anywhere"]}


def test_another_action_between_the_two_ends_the_wait_unless_the_rule_says_otherwise():
    (rule,) = rules_of('alarms.a = { after = "fall", when = "lying" }\nalarms.fallen = false')[None]
    assert {"standup", "walk"} <= set(rule.until)
    rule, _ = rules_of('alarms.fallen = { after = "fall", when = "lying", until = [] }')[None]
    assert rule.until == ()


def test_a_change_of_rules_does_not_restart_the_camera(model_path):
    changed = plan_of(model=model_path, alarms={"a": {"when": "fall"}}, zones={"bed": [0, 0, 1, 1]})
    assert changed.cameras == plan_of(model=model_path).cameras


def test_parse_tries_a_cameras_rules_on_a_recording(model_path, clip, tmp_path):
    config = tmp_path / "svp.toml"
    config.write_text(
        '[cameras.door]\ntime_zone = "asia/tokyo"\nalarms.fell = { when = "fall" }\n'
        'alarms.at_night = { when = "walk", hours = "22:00-07:00" }\n[cameras.other]'
    )
    command = ["parse", model_path, clip, "--config", config, "--camera", "door"]
    events = json_lines(cli(*command, "--recorded-at", "2027-01-04 12:00").stdout)
    assert [(e["type"], e["name"]) for e in events if "name" in e] == [
        ("alarm", "fell"),
        ("cleared", "fell"),
    ]
    assert "2027-01-04 22:30" in refusal(*command, "--recorded-at", "04/01/2027")


def test_check_names_a_rule_that_it_refuses(model_path, tmp_path):
    (tmp_path / "svp.toml").write_text(
        f'[mqtt]\nurl = "127.0.0.1"\n[cameras.door]\nsource = "rtsp://127.0.0.1/"\n'
        f'model = "{model_path}"\nalarms.down = {{ when = "lying" }}'
    )
    complaint = cli("run", tmp_path / "svp.toml", "--check", status=2).stderr
    assert "cameras.door.alarms.down: the model has no label 'lying'" in " ".join(complaint.split())


@pytest.fixture
def without_lying(tmp_path):
    """The ready-made model, with that label and on_floor under other names."""

    def renamed(value):
        if isinstance(value, dict):
            return {renamed(key): renamed(item) for key, item in value.items()}
        if isinstance(value, list | tuple):
            return [renamed(item) for item in value]
        return value.upper() if isinstance(value, str) and value in ("lying", "on_floor") else value

    file.write(tmp_path / "resting.svp", renamed(stored.body_of(Model.load("people"))))
    return tmp_path / "resting.svp"


def plan_of(**camera):
    cameras = {"door": {"source": "rtsp://127.0.0.1/", **camera}}
    return Plan.of(Settings.checked({"mqtt": {"url": "127.0.0.1"}, "cameras": cameras}))


def test_a_camera_that_loses_its_default_alarm_says_so_until_that_is_meant(tmp_path, without_lying):
    def problems(**camera):
        """At a new start."""
        with closing(Outbox(tmp_path / "state")) as outbox:
            return AlarmKeeper(outbox).note_lost_defaults(plan_of(**camera))

    scene = FORMAT_1 / "scene.svp"
    assert problems(model=scene) == problems(model="people") == []
    for _ in range(2):
        (problem,) = problems(model=scene)
        assert problem.startswith("door: the default alarm fallen is off, because it needs a model")
    assert problems(model=scene, alarms={"fallen": False}) == problems(model=scene) == []

    assert "no label 'lying'" in problems(model=without_lying)[0]
    assert "bed covers all" in problems(model="people", zones={"Bed": [0, 0, 1, 1]})[0]
    halves = {"left": [0, 0, 0.5, 1], "right": [0.5, 0, 1, 1]}
    assert problems(model="people", zones={"bed": [0, 0, 0.6, 1]}, regions=halves) == []


def test_check_says_why_a_camera_lacks_the_default_alarm(tmp_path):
    (tmp_path / "svp.toml").write_text(
        f'mqtt.url = "127.0.0.1"\n[cameras.door]\nsource = "rtsp://127.0.0.1/"\n'
        f'model = "{FORMAT_1 / "scene.svp"}"'
    )
    assert "alarm fallen is off" in cli("run", tmp_path / "svp.toml", "--check").stdout
