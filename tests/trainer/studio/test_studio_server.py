"""What the server refuses. One studio serves all these tests."""

import http.client
import json
import shutil

import pytest

from servers import free_port
from studios import running_studio
from support import refusal, wait_until


@pytest.fixture(scope="module")
def studio(tmp_path_factory, clip):
    outside = tmp_path_factory.mktemp("studio")
    shutil.copy(clip, outside / "private.mp4")
    with running_studio(outside / "project") as program:
        shutil.copy(clip, program.folder / "a.mp4")
        (program.folder / "link.mp4").symlink_to(outside / "private.mp4")
        (program.folder / "linked").symlink_to(outside)
        yield program


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Host": "localhost:8000", "Origin": "http://localhost:8000"}, 200),
        ({"Authorization": ""}, 401),
        ({"Authorization": "Bearer é"}, 401),
        ({"Host": "studio.example"}, 403),
        ({"Host": "127.0.0.1.example"}, 403),
        ({"Origin": "http://studio.example"}, 403),
        ({"Origin": "http://127.0.0.1:1"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_only_its_own_page_is_answered(studio, headers, status):
    assert studio.request("/api/clips", b"{}", **headers)[0] == status


def test_it_listens_only_on_this_computer(tmp_path):
    assert "ssh -L" in refusal("studio", tmp_path, "--listen", "0.0.0.0:9478")
    assert "HOST:PORT" in refusal("studio", tmp_path, "--listen", "9478")


@pytest.mark.parametrize(
    "name", ["../private.mp4", "link.mp4", "linked/private.mp4", "{}/private.mp4"]
)
def test_no_file_outside_its_folder_is_shown(studio, name):
    name = name.format(studio.folder.parent)
    assert studio.call("clip/thumbnail", clip="a.mp4", time=0)
    assert "outside" in studio.refusal("clip/thumbnail", clip=name, time=0)
    assert "outside" in studio.refusal("camera/check", address=name)
    studio.folder.joinpath("svp.toml").write_text(f"cameras.door.source = {json.dumps(name)}")
    assert "outside" in studio.refusal("camera/picture", camera="door")
    assert not any("link" in clip["name"] for clip in studio.call("clips"))


def test_only_the_pages_own_files_need_no_token(studio):
    paths = ["/studio/web/main.js", "/studio/server.py", "/studio/web/../server.py", "/a.mp4"]
    assert [studio.request(path, Authorization="")[0] for path in paths] == [200, 404, 404, 404]


@pytest.mark.parametrize(
    "lines",
    [
        'source = "rtsp://jo:hunter2@{}/s"',
        'source = "http://{}/cgi?user=jo&pwd=hunter2"',
        'source = "rtsp://{}/hunter2/s"\npassword = "hunter2"',
        'source = "jo:hunter2@{}/s"',
        'source = "rtsp://{}/s"\npasword = "hunter2"',
        'source = "rtsp://{}/s"\npassword = hunter2',
    ],
)
def test_no_password_reaches_the_page_even_in_an_error(studio, lines):
    lines = lines.format(f"127.0.0.1:{free_port()}")
    text = f'[mqtt]\nurl = "mqtt://jo:hunter2@broker"\n[cameras.door]\n{lines}'
    studio.folder.joinpath("svp.toml").write_text(text)
    answers = [studio.request(f"/api/{name}", b"{}")[1] for name in ("cameras", "broker", "live")]
    studio.request("/api/record/start", b'{"camera": "door", "minutes": 1}')
    studio.call("record/stop", camera="door")

    def refusal_of_a_picture():
        status, text = studio.request("/api/camera/picture", b'{"camera": "door"}')
        return status == 400 and text

    answers += [wait_until(refusal_of_a_picture), str(studio.call("activity"))]
    assert "hunter2" not in "".join(answers)


def test_an_upload_never_replaces_a_file_and_has_a_limit(studio, clip):
    def put(name):
        data = clip.read_bytes()
        return studio.request(f"/upload?name={name}", data, "PUT")

    assert [put("b.mp4")[1], put("b.mp4")[1]] == ['"clips/b.mp4"', '"clips/b-2.mp4"']
    for name in ("../c.mp4", ".c.mp4", "c.exe", "c%00.mp4", "labels.csv"):
        assert put(name)[0] == 400
    connection = http.client.HTTPConnection(studio.url.removeprefix("http://"))
    headers = {"Authorization": f"Bearer {studio.token}", "Content-Length": str(5 * 2**30)}
    connection.request("PUT", "/upload?name=c.mp4", headers=headers)
    assert b"over 4 GiB" in connection.getresponse().read()
    connection.close()
    assert sorted(path.name for path in (studio.folder / "clips").iterdir()) == ["b-2.mp4", "b.mp4"]
    (studio.folder / "clips/b.mp4").write_bytes(b"video")
    assert "cannot read clips/b.mp4" in studio.refusal("clip", clip="clips/b.mp4")


@pytest.mark.parametrize("body", [b"", b"[1]", b'{"clip": 3}', b'{"clip": "a.mp4", "time": NaN}'])
def test_a_malformed_call_is_refused(studio, body):
    assert studio.request("/api/clip/thumbnail", body, "POST")[0] == 400
