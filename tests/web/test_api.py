"""The API of a real daemon, whose cameras are mostly dead, so that they ring at once."""

import csv
import io
import shutil

import pytest

from boards import DARK, LOGIN, PASSWORD, SCENE_MODEL, Board, basic, dead_camera
from browsers import MARKUP
from servers import free_port
from stream_svp import Model
from support import CHECKOUT, wait_until
from svp_trainer.demo.camera import http_camera

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Board(tmp_path_factory.mktemp("api") / "daemon") as board:
        yield board.configure({"hall": dead_camera()}).start()
        assert "Traceback" not in board.log()
        assert PASSWORD not in board.log()


@pytest.fixture
def board(running):
    running.use({"hall": dead_camera()})
    return running


def test_an_alarm_is_shown_answered_and_kept(board):
    board.use({"bed": dead_camera(title="Zoë's room", alarms={"dark": DARK})})
    alarm = board.ringing("bed")
    assert (alarm["title"], alarm["text"]) == ("Zoë's room", "The camera cannot see (dark)")
    assert board.room("bed")["state"] == "blind"
    assert "bed is offline" in board.api("state")["problems"]

    answer = alarm | {"by": "=Zoë()", "note": MARKUP}
    board.api("acknowledge", answer)
    assert board.ask("/api/acknowledge", answer).status == 409
    state = board.api("state")
    assert (state["alarms"], state["answered"][0]["answered_by"]) == ([], "=Zoë()")

    def rows():
        return board.api("history?camera=bed&from=yesterday&to=today")["rows"]

    (row,) = wait_until(lambda: [row for row in rows() if row["answered_at"]])
    assert (row["id"], row["title"], row["note"]) == (alarm["id"], "Zoë's room", MARKUP)
    assert board.api("history?camera=bed&to=2020-01-01") == {"rows": [], "has_more": False}
    text = board.ask("/api/history.csv?camera=bed").body.decode("utf-8-sig")
    (line,) = csv.DictReader(io.StringIO(text))
    assert (line["answered_by"], line["note"]) == ("'=Zoë()", MARKUP)


def test_each_region_is_answered_apart_and_its_camera_finds_both_in_the_history(board):
    regions = {"left": [0, 0, 0.5, 1], "right": [0.5, 0, 1, 1]}
    board.use({"ward": dead_camera(regions=regions, alarms={"dark": DARK})})
    assert board.ringing("ward.right")["title"] == "ward (right)"
    assert board.room("ward")["views"] == ["ward.left", "ward.right"]
    board.api("wrong", {"camera": "ward.left", "name": "dark"})

    def outcomes():
        return {row["camera"]: row["outcome"] for row in board.api("history?camera=ward")["rows"]}

    wait_until(lambda: outcomes() == {"ward.left": "wrong", "ward.right": "ringing"})
    first = board.api("history?camera=ward&limit=1")
    assert (len(first["rows"]), first["has_more"]) == (1, True)


def test_a_pause_ends_by_itself_or_when_told(board):
    board.api("pause", {"camera": "hall", "for": "1h"})
    room = wait_until(lambda: (room := board.room("hall"))["state"] == "paused" and room)
    assert room["paused_until"] - board.api("state")["time"] == pytest.approx(3600, abs=100)
    board.api("resume", {"camera": "hall"})
    assert board.room("hall")["paused_until"] is None

    board.api("pause", {"camera": "hall", "for": 1})
    wait_until(lambda: board.room("hall")["paused_until"] is None)
    assert board.health()["cameras"] == {"hall": "offline"}


def test_a_watched_room_shows_what_its_model_sees(board):
    with http_camera(SCENE_MODEL.with_name("unseen.mp4")) as url:
        board.use({"door": {"source": url}})
        room = wait_until(lambda: (room := board.room("door"))["state"] == "busy" and room)
        board.api("accept_view", room)
    assert set(room["labels"]) <= set(Model.load(SCENE_MODEL).labels)
    assert 0 <= board.api("state")["time"] - room["since"] < 100
    assert "door: its present view is accepted" in board.log()


def test_it_says_what_runs_and_what_waits(board):
    model, other = board.folder / "m.svp", CHECKOUT / "tests/formats/model-1/view.svp"
    shutil.copy(SCENE_MODEL, model)
    regions = {"a": {"box": [0, 0, 0.5, 1]}, "b": {"box": [0.5, 0, 1, 1], "model": "m.svp"}}
    cameras = {"ward": dead_camera(regions=regions), "hall": dead_camera(), "yard": dead_camera()}
    board.use(cameras)
    assert board.api("reload") == {"changes": []}

    def models():
        return {view: one["model"] for view, one in board.api("settings")["views"].items()}

    before = models()
    assert (before["ward.a"]["path"], before["ward.b"]["path"]) == (str(SCENE_MODEL), str(model))
    assert before["hall"]["id"] == Model.load(SCENE_MODEL).id
    shutil.copy(other, model)
    cameras["hall"] |= {"user": "jo", "password": "new"}
    board.configure(cameras, log_format="json")
    assert set(board.api("reload")["changes"]) == {"cameras.ward", "cameras.hall", "log_format"}
    assert models() == before
    board.api("reload", {})
    assert [view for view, now in models().items() if now != before[view]] == ["ward.b"]
    settings = board.api("settings")
    assert (settings["config"], settings["needs_restart"]) == (str(board.config), ["log_format"])

    board.configure({"yard": dead_camera(modle="x")})
    for body in (None, {}):
        refusal = board.ask("/api/reload", body)
        assert refusal.status == 409
        assert "is model meant?" in refusal.json["error"]
    state = board.api("state")
    assert (len(state["rooms"]), "modle" in state["reload_problem"]) == (3, True)


def test_no_secret_is_given_away(board):
    place = f"127.0.0.1:{free_port()}"
    rule = {"without": "motion", "for": 60, "hours": "22:00-06:00", "time_zone": "UTC"}
    board.use(
        {
            "a": {"source": f"rtsp://hunter2:hunter2@{place}/hunter2", "alarms": {"dark": DARK}},
            "b": {
                "source": f"http://{place}/?pwd=hunter2",
                "user": "hunter2",
                "password": "hunter2",
            },
        },
        groups={"flat": {"cameras": ["a", "b"], "alarms": {"still": rule}}},
        mqtt={"url": f"mqtt://hunter2:hunter2@{place}"},
        notify={"son": {"url": f"json://hunter2:hunter2@{place}/hunter2", "daily": "09:00"}},
        heartbeat=f"http://{place}/hunter2",
    )
    board.ringing("a")
    wait_until(lambda: any("son" in problem for problem in board.api("state")["problems"]))
    paths = ["state", "settings", "history?kind=all", "reload"]
    text = str([board.api(path) for path in paths])
    assert f"rtsp://{place}" in text
    assert "hunter2" not in text
    assert PASSWORD not in text


@pytest.mark.parametrize(
    ("path", "body", "status", "words"),
    [
        ("pause", {"camera": "hall"}, 400, "for: this is required"),
        ("pause", {"camera": "hall", "for": "soon"}, 400, "90s"),
        ("pause", {"camera": "hall", "for": "30d"}, 400, "604800"),
        ("pause", {"camera": "attic", "for": 5}, 404, "no such camera"),
        ("resume", "camera=hall", 400, "JSON object"),
        ("resume", "[" * 50_000, 400, "JSON object"),
        ("resume", {"camera": "x" * 70_000}, 413, "65536"),
        ("acknowledge", {"camera": "hall"}, 400, "`id` or a `name`"),
        ("acknowledge", {"camera": "hall", "name": "fallen"}, 409, "not on"),
        ("acknowledge", {"camera": "\ud800", "name": "fallen"}, 400, "JSON object"),
        ("missed", {"camera": "hall", "label": "fall", "start": 5}, 400, "`start` and `end`"),
        ("acknowledge", None, 405, "Not Allowed"),
        ("history?from=01/02/2026", None, 400, "2026-03-31"),
        ("history?limit=1000000", None, 400, "10000"),
        ("history?room=hall", None, 400, "no such key"),
        ("nothing", None, 404, "Not Found"),
    ],
    ids=lambda value: ascii(value)[:30],
)
def test_a_mistake_is_named(running, path, body, status, words):
    if "hall" not in running.health()["cameras"]:
        running.use({"hall": dead_camera()})
    answer = running.ask(f"/api/{path}", body)
    assert answer.status == status
    assert words in answer.json["error"]


def test_only_the_pages_own_files_and_the_health_need_no_login(board):
    def status(path, body=None):
        return board.ask(path, body, Authorization="Bearer \xff").status

    assert {status(path) for path in ("/", "/shared/dom.js", "/health", "/metrics")} == {200}
    assert {status(path) for path in ("/api.py", "/board/../api.py", "/board/types.d.ts")} == {404}
    reading = ("state", "settings", "history", "history.csv", "reload")
    commands = ("acknowledge", "wrong", "missed", "pause", "resume", "accept_view", "reload")
    assert {status(f"/api/{name}") for name in reading} == {401}
    assert {status(f"/api/{name}", {"camera": "hall"}) for name in commands} == {401}
    assert "default-src 'self'" in board.ask("/").headers["Content-Security-Policy"]


def test_other_sites_are_refused_but_the_health_is_as_it_was(board):
    pause = {"camera": "hall", "for": 60}
    for headers in ({"Host": "other.example"}, {"Origin": "http://other.example"}):
        assert board.ask("/", **headers).status == 403
        assert board.ask("/api/pause", pause, **headers).status == 403
        health = board.ask("/health", **headers)
        assert health.json["cameras"] == {"hall": "offline"}
        assert "Cross-Origin-Resource-Policy" not in health.headers


def test_a_token_outlives_a_restart_and_a_guesser_but_not_its_password(tmp_path):
    with Board(tmp_path / "daemon") as board:
        cameras = {"hall": dead_camera()}
        board.configure(cameras).start()
        token = {"Authorization": "Bearer " + board.api("login", LOGIN)["token"]}
        board.kill()
        board.start()
        guesses = [board.ask("/api/state", Authorization=basic("x", n)) for n in range(10)]
        assert (guesses[0].status, guesses[-1].status) == (401, 429)
        assert guesses[0].headers["WWW-Authenticate"].startswith("Basic")
        assert int(guesses[-1].headers["Retry-After"]) > 0

        board.configure(cameras, monitor={"password": "another"})
        assert board.ask("/api/reload", {}, **token).status == 200
        assert board.ask("/api/state", **token).status == 401
