"""Edits to svp.toml, and the choice of clips on which models are compared."""

import os
import shutil
import tomllib
from dataclasses import replace
from datetime import datetime

import pytest

from stream_svp.errors import InputError
from stream_svp.model import READY_MADE, Model
from stream_svp.settings.schema import Settings
from support import CHECKOUT, FORMAT_1
from svp_trainer.studio.api import Api
from svp_trainer.studio.cameras.config_file import ConfigFile
from svp_trainer.studio.cameras.connections import Connections
from svp_trainer.studio.cameras.watching_edits import WatchingEdits
from svp_trainer.studio.models import material
from svp_trainer.studio.models.choices import TrainingChoices
from svp_trainer.studio.models.tasks import Tasks
from svp_trainer.studio.models.training import dataset_for
from svp_trainer.studio.project import Conflict, Project

BOX, TRIANGLE = [0.1, 0.2, 0.5, 0.6], [[0.1, 0.1], [0.3, 0.1], [0.2, 0.4]]
LAYOUTS = [
    (CHECKOUT / "deploy/svp.toml").read_text().replace("[cameras.bedroom]", "[cameras.door]"),
    '# mine\n[Cameras.door]\nSource = "rtsp://c/s"  # hall\nmodel = "people"\n'
    "zones.sofa = [0, 0, 1, 1]\n",
    '[cameras]\ndoor = { source = "rtsp://c/s", model = "people" } # mine\n',
    '[cameras.door]\r\nsource = "rtsp://c/s" # mine\r\nmodel = "people"\r\n[mqtt]\r\nurl = "mqtt://b"\r\n'
    "[cameras.door.zones]\r\nsofa = [0, 0, 1, 1]\r\n",
]


@pytest.fixture
def project(tmp_path):
    return Project(tmp_path)


@pytest.fixture
def call(project):
    calls = Api(project).calls
    return lambda call, /, **arguments: calls[call](**arguments)


def door(project):
    values = {
        key.lower(): value for key, value in tomllib.loads(project.config.read_text()).items()
    }
    return values["cameras"]["door"]


@pytest.mark.parametrize("text", LAYOUTS, ids=["example", "dotted", "inline", "scattered"])
def test_shapes_and_alarms_are_edited_and_comments_stay(project, call, text):
    project.config.write_bytes(text.encode())
    project.config.chmod(0o640)

    for kind, name, shape in (
        ("zones", "bed", BOX),
        ("masks", "", TRIANGLE),
        ("regions", "all", [0, 0, 1, 1]),
    ):
        call("camera/shape", camera="door", kind=kind, name=name, before=None, after=shape)
    call("camera/shape", camera="door", kind="zones", name="bed", before=BOX, after=TRIANGLE)
    call(
        "camera/alarm",
        camera="door",
        name="down",
        before=None,
        after={"without": "video", "for": "5m"},
    )
    call("camera/add", name="a.b c", address="rtsp://other/s")

    written = project.config.read_bytes().decode()
    assert (door(project)["zones"]["bed"], door(project)["masks"]) == (TRIANGLE, [TRIANGLE])
    assert all(line[line.index("#") :] in written for line in text.splitlines() if "#" in line)
    assert ("\r\n" in written) == ("\r\n" in text)
    assert project.config.stat().st_mode & 0o777 == 0o640
    assert [camera["problem"] for camera in call("cameras")] == [None, None]


def test_a_first_alarm_does_not_silence_the_default_one(project, call):
    call("camera/add", name="door", address="rtsp://c/s")
    call("broker/set", address="mqtt://b")
    call("camera/shape", camera="door", kind="zones", name="bed", before=None, after=BOX)

    def rules():
        camera = Settings.checked(
            tomllib.loads(project.config.read_text()), project.config
        ).cameras["door"]
        return camera.rules("door", {None: Model.load(READY_MADE)})[None]

    fallen, camera_down = rules()
    call("camera/alarm", camera="door", name="up", before=None, after={"when": "walk"})
    assert (fallen, camera_down) == (rules()[0], rules()[-1])
    assert door(project)["alarms"] == {"up": {"when": "walk"}}
    shown = call("cameras")[0]["alarms"]["fallen"]
    call("camera/alarm", camera="door", name="fallen", before=shown, after=shown | {"for": 9})
    assert rules()[1:] == [replace(fallen, seconds=9), camera_down]
    for name, alarm in sorted(call("cameras")[0]["alarms"].items()):  # camera_down goes first
        call("camera/alarm", camera="door", name=name, before=alarm, after=None)
    assert rules() == []


def test_an_edit_that_is_stale_or_that_the_daemon_would_refuse_changes_nothing(project, call):
    call("camera/add", name="door", address="rtsp://c/s")
    call("camera/shape", camera="door", kind="zones", name="sofa", before=None, after=BOX)
    call(
        "camera/alarm",
        camera="door",
        name="up",
        before=None,
        after={"when": "walk", "inside": "sofa"},
    )
    shutil.copy(FORMAT_1 / "arrays.svp", project.root)
    text = project.config.read_text()

    with pytest.raises(Conflict):
        call("camera/shape", camera="door", kind="zones", name="sofa", before=TRIANGLE, after=BOX)
    with pytest.raises(Conflict):
        call("live/put", camera="door", model="people", before="older.svp")
    with pytest.raises(InputError, match="no zone 'sofa'"):
        call("camera/shape", camera="door", kind="zones", name="sofa", before=BOX, after=None)
    with pytest.raises(InputError, match="juggle"):
        call("camera/alarm", camera="door", name="odd", before=None, after={"when": "juggle"})
    with pytest.raises(InputError, match=r"alarms?.{1,2}up"):
        call("live/put", camera="door", model="arrays.svp", before="people")
    assert project.config.read_text() == text


def test_a_password_is_kept_apart_and_never_follows_a_new_address(project, call):
    call("camera/add", name="door", address="rtsp://jo:p@ss w#rd@c/s")
    secret = project.root / door(project)["password"]["file"]
    assert (secret.read_text(), secret.stat().st_mode & 0o777) == ("p@ss w#rd", 0o600)
    assert door(project)["source"] == "rtsp://c/s"

    call("camera/reconnect", name="door", address="rtsp://elsewhere/s")
    assert not {"user", "password"} & door(project).keys()
    call("camera/remove", name="door")
    assert call("cameras") == []


def test_training_is_offered_only_what_fits_the_labels(project, call, monkeypatch):
    monkeypatch.setattr(Tasks, "start", lambda *_: None)
    (project.root / "a.mp4").touch()
    project.labels.write_text("video,start,end,label,region\na.mp4,61,62,fall,left\n")
    project.config.write_text(
        f"cameras.hall.masks = [{BOX}]\ncameras.ward.regions = {{ left = {BOX}, right = {BOX} }}"
    )
    offered = call("train/choices")
    assert (offered["kinds"], offered["camera"]) == (["scene", "people", "ready-made"], "ward")
    with pytest.raises(InputError, match=r"“fall” at 1:01 in a\.mp4 is in the region left"):
        call("train", choices={"camera": "hall"})
    call("train", choices={"kind": "people", "camera": "ward"})

    project.labels.write_text("video,start,end,label\na.mp4,1,2,wave\n")
    offered = call("train/choices")
    assert (offered["kinds"], offered["kind"]) == (["scene", "people"], "people")
    assert offered["camera"] == "hall"
    with pytest.raises(InputError, match="choose left or right"):
        call("train", choices={"camera": "ward"})


def test_false_alarms_alone_can_correct_the_ready_made_model(project, call):
    assert call("train/choices")["kinds"] == []
    (project.root / "a.mp4").touch()
    project.labels.write_text("video,start,end,label\na.mp4,5,9,ambiguous\n")
    offered = call("train/choices")
    assert (offered["kinds"], offered["kind"]) == (["ready-made"], "ready-made")
    assert len(dataset_for(project, TrainingChoices(kind="ready-made")).clips) == 1
    with pytest.raises(InputError, match="nothing is labelled"):
        dataset_for(project, TrainingChoices(kind="scene"))


def test_only_clips_that_a_model_cannot_have_seen_are_compared(project):
    names = [
        "seen.mp4",
        "copy.mp4",
        "same-day.mp4",
        "a-20200101-120000.mp4",
        "a-20220101-120000.mp4",
    ]
    for name in names:
        (project.root / name).write_text(name.replace("copy", "seen"))
    project.labels.write_text("video,start,end,label,group\nsame-day.mp4,,,,Monday\n")
    path = shutil.copy(FORMAT_1 / "scene.svp", project.root)
    os.utime(path, (datetime(2021, 1, 1).timestamp(),) * 2)

    assert material.unseen_by(project, "people", names) == names
    assert material.unseen_by(project, "scene.svp", names) == names[-1:]
    record = {
        "fingerprints": [material.fingerprint(project.clip("seen.mp4"))],
        "groups": ["monday"],
    }
    project.save_note(f"models/{Model.load(path).id}", record)
    assert material.unseen_by(project, "scene.svp", names) == names[-2:]


def test_what_a_camera_takes_from_defaults_is_shown_and_is_changed_for_it_alone(project, call):
    usual = (
        f'[defaults]\nmodel = "people"\npassword = "usual"\nzones.sofa = {BOX}\nmasks = [{BOX}]\n'
        'alarms.up = { when = "walk" }\n'
    )
    cameras = '[cameras.door]\nsource = "rtsp://c/1"\n[cameras.yard]\nsource = "rtsp://c/2"\n'
    project.config.write_text(usual + cameras)
    watchings, config = WatchingEdits(project), ConfigFile(project)
    before = call("cameras")
    assert (before[0]["model"], before[0]["problem"]) == ("people", None)

    watchings.set_shape("door", "zones", "sofa", BOX, TRIANGLE)
    watchings.set_shape("door", "zones", "sofa", TRIANGLE, None)
    watchings.set_shape("door", "masks", "", None, TRIANGLE)
    watchings.set_alarm("door", "up", {"when": "walk"}, None)
    Connections(project, config).reconnect("door", "rtsp://elsewhere/1")

    after = call("cameras")
    assert [shape["shape"] for shape in after[0]["shapes"]] == [BOX, TRIANGLE]
    assert ("up" in after[0]["alarms"], after[1]) == (False, before[1])
    assert (config.camera("door").password, bool(config.camera("yard").password)) == (None, True)
    assert project.config.read_text().startswith(usual)
