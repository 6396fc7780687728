"""Apprise and the commands, against a real service on loopback."""

import asyncio
import base64
import io
import json
import logging
import subprocess
import sys

import pytest
import tomli_w

from push_service import KEY, PushService
from servers import free_port
from stream_svp.delivery.notifications import heartbeat, sending
from stream_svp.delivery.notifications.recipients import Message
from support import FORMATS, cli, json_lines, refusal

MESSAGE = Message("Bad Müller: <b>", "a & b\n\\n", "failure", b"\xff\xd8picture")
SAMPLES = FORMATS / "model-1"


def test_text_and_picture_arrive_as_they_are():
    with PushService() as service:
        assert asyncio.run(sending.send(service.url, MESSAGE)) is None
    (message,) = service.messages
    assert (message["title"], message["message"], message["type"]) == MESSAGE[:3]
    assert base64.b64decode(message["attachments"][0]["base64"]) == MESSAGE.picture


def test_ntfy_is_given_the_picture():
    with PushService() as service:
        assert asyncio.run(sending.send(f"ntfy://{service.address}/{KEY}", MESSAGE)) is None
    ((path, body),) = service.taken
    assert (path.partition("?")[0], body) == (f"/{KEY}", MESSAGE.picture)


@pytest.mark.parametrize("scheme", ["json", "ntfy"])
def test_a_failure_is_explained_and_no_log_has_the_url(scheme, caplog, monkeypatch):
    caplog.set_level(logging.DEBUG)
    log = io.StringIO()  # pytest also listens to loggers that pass nothing on to the program's log
    monkeypatch.setattr(logging.root, "handlers", [logging.StreamHandler(log)])
    with PushService(403) as service:
        refused = asyncio.run(sending.send(f"{scheme}://{service.address}/{KEY}", MESSAGE))
    lost = asyncio.run(sending.send(f"{scheme}://{service.address}/{KEY}", MESSAGE))
    assert refused == "the service answered 403 Forbidden"
    assert lost == "the service cannot be reached, or does not answer"
    assert log.getvalue()
    assert KEY not in log.getvalue()


def test_a_service_that_hangs_takes_only_so_many_threads(monkeypatch):
    monkeypatch.setattr(sending, "LONGEST_SEND", 0.05)
    monkeypatch.setattr(sending, "_MOST_THREADS", 2)

    async def send_many(url):
        return {await sending.send(url, MESSAGE) for _ in range(6)}

    with PushService("hang") as service:
        assert asyncio.run(send_many(service.url)) == {"the service does not answer"}
        assert service.attempts <= 2


def test_the_heartbeat_is_fetched_and_its_failures_do_not_quote_it():
    with PushService() as service:
        url = f"http://{service.address}/{KEY}"
        assert asyncio.run(heartbeat.fetch(url)) is None
        service.answer = 404
        assert asyncio.run(heartbeat.fetch(url)) == "it answered 404"
    assert service.taken == [(f"/{KEY}", b"")]
    assert asyncio.run(heartbeat.fetch(url)) == "it cannot be reached, or does not answer"


def write_config(folder, **values):
    camera = {"source": str(SAMPLES / "unseen.npy"), "model": str(SAMPLES / "two-tracks.svp")}
    camera |= {"rate": 10, "alarms": {"busy": {"when": "job", "clear_after": 0}}}
    usual = {"state_dir": "state", "monitor": {"enabled": False}, "cameras": {"press": camera}}
    (folder / "svp.toml").write_text(tomli_w.dumps(usual | values))
    return folder / "svp.toml"


@pytest.mark.parametrize(
    ("keys", "problem"),
    [
        ({"url": f"nfty://127.0.0.1/{KEY}"}, "notify.son.url: Apprise cannot use this URL"),
        ({"url": f"https://127.0.0.1/{KEY}"}, "jsons:// for a webhook"),
        ({"url": KEY}, "notify.son.url: Apprise cannot use this URL"),
        ({"alarms": "bsy"}, "notify.son.alarms: there is no 'bsy', only busy"),
        ({"cameras": ["Press"]}, "notify.son.cameras: there is no 'Press', only press"),
        ({"alarms": []}, "notify.son would never be told anything"),
        ({"daily": "25:00"}, "notify.son.daily: write a time of day"),
        ({"after": "soon"}, "notify.son.after: write seconds"),
    ],
)
def test_a_mistake_is_named_and_the_url_is_not(tmp_path, keys, problem, capfd):
    config = write_config(tmp_path, notify={"son": {"url": f"json://127.0.0.1/{KEY}", **keys}})
    refused = refusal("run", config, "--check")
    assert problem in refused
    assert KEY not in refused + str(capfd.readouterr())


@pytest.mark.slow
def test_notify_says_who_could_not_be_reached(tmp_path):
    with PushService() as son, PushService(500) as aunt:
        nowhere = f"json://127.0.0.1:{free_port()}/{KEY}"
        urls = {"son": son.url, "aunt": aunt.url, "uncle": nowhere}
        config = write_config(tmp_path, notify={name: {"url": url} for name, url in urls.items()})
        result = cli("notify", config, status=1)
        assert cli("notify", config, "--to", "son").stdout == "son: sent\n"
    assert "aunt: the service answered 500 Internal Server Error" in result.stdout
    assert result.stderr == "error: could not reach aunt, uncle\n"
    assert son.titles == ["A test of stream-svp"] * 2


@pytest.mark.slow
def test_a_recordings_messages_wait_for_the_next_run_if_the_service_fails(tmp_path):
    with PushService(500) as service:
        config = write_config(tmp_path)
        failed = cli("run", config, "--notify", service.url, status=1)
        first = json_lines(cli("history", config, "--format", "json").stdout)
        service.answer = 200
        cli("run", config, "--notify", service.url)
    assert "the messages are kept for the next run" in failed.stderr
    assert KEY not in failed.stderr
    assert [row["not_reached"] for row in first] == [["recipient-1"]] * 3
    rows = json_lines(cli("history", config, "--format", "json").stdout)
    assert [row["told"] for row in rows] == [["recipient-1"]] * 6
    assert json.dumps(service.messages).count("The alarm was") == 6


@pytest.mark.slow
def test_apprise_is_not_imported_unless_someone_is_to_be_told():
    code = "import sys, stream_svp.daemon.service; assert 'apprise' not in sys.modules"
    subprocess.run([sys.executable, "-c", code], check=True)
