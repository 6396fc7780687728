import logging

import pytest

from stream_svp import InputError, urls
from stream_svp.cli import logs
from stream_svp.daemon.plan import Plan
from stream_svp.settings.schema import Settings
from stream_svp.settings.values import read_toml
from support import cli

MINIMAL = """\
[mqtt]
url = "mqtt://127.0.0.1"

[cameras.door]
source = "rtsp://me:hunter2@127.0.0.1/live"
model = "door.svp"
"""


@pytest.fixture
def load(tmp_path, model_path):
    (tmp_path / "door.svp").symlink_to(model_path)

    def load(text, encoding="utf-8"):
        path = tmp_path / "svp.toml"
        path.write_bytes(text.encode(encoding))
        return Plan.of(Settings.checked(read_toml(path), path))

    return load


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        (MINIMAL.replace("\n", "\r\n"), "utf-8-sig"),
        (MINIMAL, "utf-16"),
        (MINIMAL.replace("[mqtt]", "[MQTT]").replace("source", "Source"), "utf-8"),
        (MINIMAL + 'transport = "TCP"  # für die Tür', "cp1252"),
    ],
)
def test_a_file_as_people_save_it_reads_like_a_clean_one(load, text, encoding):
    assert load(text, encoding) == load(MINIMAL)


@pytest.mark.parametrize(
    ("more", "message"),
    [
        ('transport = "pigeon"', "cameras.door.transport: .*'tcp'"),
        ('pasword = "hunter2"', r"cameras.door.pasword: .*\(is password meant\?\)"),
        ("password = hunter2", "line 7"),
        ('password = { env = "SVP_UNSET" }', "cameras.door.password: .*SVP_UNSET is not set"),
        ('password = { file = "gone" }', "cameras.door.password: cannot read"),
        ("regions.bed = [0, 0, 640, 360]", "cameras.door.regions.bed.box: .*from 0 to 1"),
        ("regions.bed = [0.5, 0, 0.2, 1]", "cameras.door.regions.bed.box"),
        ("masks = [[[0, 0], [1, 1]]]", "cameras.door.masks.0: .*3 to"),
        ("masks = [[0, 0, 1, 1]]", "cameras.door: the masks cover all"),
        ("max_lag = nan", "cameras.door.max_lag"),
        ("sensitivity.jump = 1", "cameras.door: .*no label 'jump'"),
        ('[cameras.b]\nsource = "gone.mp4"', "cameras.b.source: .*no such file"),
        ('[cameras.b]\nsource = "rtsp://127.0.0.1/"', "cameras.b: model: this is required"),
        ('[cameras.b]\nsource = "rtsp://127.0.0.1/"\nmodel = "svp.toml"', "cameras.b: .*not a"),
        ('[monitor]\nlisten = "9000"', "monitor: .*HOST:PORT"),
        (
            'regions.bed = [0, 0, 1, 1]\n[cameras."door.bed"]\n'
            'source = "rtsp://127.0.0.1/"\nmodel = "door.svp"',
            "both publish as 'door.bed'",
        ),
    ],
)
def test_a_fault_is_refused_by_its_key_without_the_password(load, more, message):
    with pytest.raises(InputError, match=message) as caught:
        load(MINIMAL + more)
    assert "hunter2" not in str(caught.value)


def test_secrets_come_from_files_and_the_environment_letter_for_letter(load, tmp_path, monkeypatch):
    (tmp_path / "secret").write_text("a/b%40 @#+\n")
    monkeypatch.setenv("SVP_USER", "you")
    plan = load(MINIMAL + 'user = { env = "SVP_USER" }\npassword = { file = "secret" }')
    location = plan.cameras["door"].settings.as_source().location
    assert location == "rtsp://you:a%2Fb%2540%20%40%23%2B@127.0.0.1/live"
    assert "a/b" not in repr(plan.settings)


def test_check_validates_and_starts_nothing(load, tmp_path):
    load('state_dir = "state"\n' + MINIMAL)
    result = cli("run", tmp_path / "svp.toml", "--check")
    assert "door: fall, " in result.stdout
    assert "hunter2" not in result.stdout
    assert not (tmp_path / "state").exists()


@pytest.mark.parametrize("camera", ["door=cam/flv?pwd=hunter2", "me:hunter2@cam/live?channel=1"])
def test_check_shows_no_password_of_a_mistyped_option(model_path, camera):
    options = ["--model", model_path, "--broker", "127.0.0.1", "--camera", camera]
    result = cli("run", *options, "--check", status=2)
    assert "hunter2" not in result.stdout + result.stderr


def test_a_webcam_may_be_unplugged_and_is_no_batch_job(load):
    plan = load(MINIMAL.replace("rtsp://me:hunter2@127.0.0.1/live", "/dev/v4l/by-id/usb-absent"))
    assert not plan.is_batch


@pytest.mark.parametrize(
    "text",
    [
        "rtmp://cam/live/hunter2",
        "srt://cam:1?passphrase=hunter2",
        "rtsp:/me:hunter2@cam",
        "cam?pwd=hunter2",
    ],
)
def test_a_secret_that_a_library_quotes_is_scrubbed(text):
    assert "hunter2" not in urls.scrubbed(f"cannot open '{text}'.")


def test_the_log_hides_urls_and_holds_back_repeats(capsys):
    logs.configure("text")
    try:
        for _ in range(100):
            error = OSError("rtsp://me:hunter2@127.0.0.1/a?key=hunter2")
            logging.getLogger("stream_svp").error("failed", exc_info=error)
    finally:
        logging.getLogger().handlers.clear()
    text = capsys.readouterr().err
    assert (text.count("failed"), text.count("rtsp://127.0.0.1")) == (3, 3)
    assert "hunter2" not in text


@pytest.mark.parametrize(
    ("text", "advice"),
    [
        ('[[notify]]\nurl = "json://secret"', "write [notify.NAME] for each, and not [[notify]]"),
        ('[[mqtt]]\nurl = "mqtt://secret"', "write [mqtt], and not [[mqtt]]"),
        ('[notify]\nurl = "json://secret"', "put this key below [notify.NAME]"),
        ('cameras.hall = "rtsp://secret"', "a table, such as [cameras.hall]"),
        ('```toml\ninstance = "secret"\n```', "delete the lines of ```"),
        ('\r\ninstance =\u00a0"secret"\r\n', "line 2, column 11); that line has a special space"),
        ("instance = \u201csecret\u201d", "curly quotes"),
        ("instance = secret", "put text in quotes"),
    ],
)
def test_a_slip_of_form_is_named_and_not_quoted(text, advice, tmp_path):
    (config := tmp_path / "svp.toml").write_bytes(text.encode())
    with pytest.raises(InputError) as refused:
        Settings.checked(read_toml(config))
    assert advice in str(refused.value)
    assert "secret" not in str(refused.value)
