"""A recording holds all that was shown between Record and Stop, or says why it does not."""

import threading

import pytest

from cameras import FPS, broadcast, noise, web_server
from stream_svp import read_frames
from support import wait_until
from svp_trainer.studio.api import Api
from svp_trainer.studio.cameras import live, recording
from svp_trainer.studio.project import Project

BOX = [0.1, 0.2, 0.5, 0.6]


@pytest.fixture
def calls(tmp_path):
    api = Api(Project(tmp_path))
    yield api.calls
    api.close()


def set_camera(folder, source):
    (folder / "svp.toml").write_text(f'[cameras.door]\nsource = "{source}"\n')


def next_picture(calls, after=0):
    """Its time."""
    ask = calls["camera/picture"]
    return wait_until(lambda: (time := ask(camera="door", after=after)["time"]) > after and time)


def status(calls):
    return calls["activity"]()["recordings"]["door"]


def pictures_of(*paths):
    return [frame.grey(32, 24).tobytes() for path in paths for frame in read_frames(path)]


def test_a_short_recording_needs_no_new_keyframe_and_no_second_connection(tmp_path, calls):
    pieces, clients = broadcast(noise(60 * FPS), keyframe_every=60 * FPS), []

    def camera(request):
        clients.append(request)
        request.stream(pieces if len(clients) == 1 else pieces[1:])

    with web_server(camera) as url:
        set_camera(tmp_path, url)
        shown = next_picture(calls)
        for _ in range(2):
            calls["record/start"](camera="door", minutes=1)
            calls["camera/shape"](camera="door", kind="masks", name="", before=None, after=BOX)
            shown = next_picture(calls, next_picture(calls, shown))
            calls["record/stop"](camera="door")
            wait_until(lambda: not status(calls)["isOn"])

            assert (status(calls)["clips"], status(calls)["problem"]) == (1, None)
    shorter, longer = sorted(map(pictures_of, tmp_path.glob("clips/*")), key=len)
    (tmp_path / "sent.ts").write_bytes(b"".join(pieces[: len(longer)]))
    assert longer == pictures_of(tmp_path / "sent.ts")
    assert shorter == longer[: len(shorter)]
    assert len(clients) == 1


def test_it_goes_on_with_no_page_and_keeps_every_frame_until_the_camera_is_lost(
    tmp_path, calls, monkeypatch
):
    monkeypatch.setattr(recording, "CLIP_SECONDS", 1)
    monkeypatch.setattr(live, "_UNWANTED_AFTER", 0)
    pieces = broadcast(noise(2 * FPS + 10))
    (tmp_path / "sent.ts").write_bytes(b"".join(pieces))
    sessions = iter([pieces])
    with web_server(lambda request: request.stream(next(sessions, []))) as url:
        set_camera(tmp_path, url)
        calls["record/start"](camera="door", minutes=1)
        wait_until(lambda: status(calls)["isLost"])
        assert status(calls)["isOn"]
        calls["record/stop"](camera="door")
        wait_until(lambda: not status(calls)["isOn"])

    clips = sorted(tmp_path.glob("clips/*"), key=lambda clip: clip.stat().st_mtime_ns)
    assert status(calls)["clips"] == len(clips) == 3
    assert sorted(pictures_of(*clips)) == sorted(pictures_of(tmp_path / "sent.ts"))
    assert (status(calls)["breaks"], status(calls)["problem"]) == (1, None)


def test_a_stop_before_the_first_picture_says_so(tmp_path, calls, monkeypatch):
    monkeypatch.setattr(recording, "_LAST_CLIP_WITHIN", 0)
    pieces, is_stopped = broadcast(noise(3 * FPS)), threading.Event()
    with web_server(lambda request: is_stopped.wait(90) and request.stream(pieces)) as url:
        set_camera(tmp_path, url)
        calls["record/start"](camera="door", minutes=1)
        calls["record/stop"](camera="door")
        is_stopped.set()
        wait_until(lambda: not status(calls)["isOn"])
    assert "before the camera's first picture" in status(calls)["problem"]
    assert not list(tmp_path.glob("clips/*"))


def test_a_file_that_stands_for_a_camera_is_copied(tmp_path, calls):
    (tmp_path / "a.ts").write_bytes(b"".join(broadcast(noise(FPS))))
    set_camera(tmp_path, "a.ts")
    calls["record/start"](camera="door", minutes=1)
    wait_until(lambda: not status(calls)["isOn"])
    assert pictures_of(*tmp_path.glob("clips/*")) == pictures_of(tmp_path / "a.ts")
