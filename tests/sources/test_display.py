"""`rotate` and `aspect`, wherever a camera's picture is used."""

import base64
import json
from contextlib import closing
from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from stream_svp import InputError, read_frames
from stream_svp.cli import _build_app
from stream_svp.clips.record import Recorder
from stream_svp.daemon.first_views import FirstViews
from stream_svp.delivery.outbox import Outbox
from stream_svp.features.view import View
from stream_svp.settings.regions import Geometry
from stream_svp.sources import Source, open_feed
from stream_svp.sources.freeze import FreezeDetector
from support import refusal, wait_until
from svp_trainer.demo.camera import http_camera
from svp_trainer.demo.scene import write_video
from svp_trainer.studio.api import Api
from svp_trainer.studio.project import Project

BLOCKS = np.random.default_rng(0).integers(30, 220, (4, 8), np.uint8)
UPRIGHT = np.kron(BLOCKS, np.ones((40, 40), np.uint8))
UNDOING = {90: cv2.ROTATE_90_COUNTERCLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_CLOCKWISE}


def stored(picture, rotate, width):
    """As a camera sends it that needs this `rotate`, and squeezes it to this width."""
    squeezed = cv2.resize(picture, (width, len(picture)), interpolation=cv2.INTER_AREA)
    return cv2.rotate(squeezed, UNDOING[rotate % 360]) if rotate else squeezed


def film(path, rotate=0, width=320, codec="libx264", count=3, shape=None, declared=0):
    picture = stored(UPRIGHT, rotate, width)
    with av.open(path, "w") as container:
        stream = container.add_stream(codec, 10, height=len(picture), width=len(picture.T))
        stream.pix_fmt, stream.gop_size = "yuvj420p" if codec == "mjpeg" else "yuv420p", 10
        if shape:
            stream.codec_context.sample_aspect_ratio = shape
        if declared:
            stream.set_display_rotation(-declared)
        for _ in range(count):
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "gray")))
        container.mux(stream.encode())
    return path


def assert_upright(frame):
    assert frame.size == (320, 160)
    assert frame.grey(8, 4) == pytest.approx(BLOCKS, abs=8)


def first_frame(path, **options):
    return next(read_frames(path, **options))


def recorded(source, folder):
    (clip,) = Recorder(source, lambda: False).clips(folder, "door", 60)
    return clip


@pytest.mark.parametrize("rotate", [0, 90, 180, 270, -90])
@pytest.mark.parametrize(("width", "aspect"), [(320, None), (160, "2:1"), (240, 2)])
def test_any_part_is_that_of_the_upright_picture(tmp_path, rotate, width, aspect):
    frame = first_frame(film(tmp_path / "a.mp4", rotate, width), rotate=rotate, aspect=aspect)
    assert_upright(frame)
    box, part = (1 / 8, 0, 4 / 8, 2 / 4), UPRIGHT[:80, 40:160].astype(int)
    assert frame.grey(3, 2, box) == pytest.approx(BLOCKS[:2, 1:4], abs=8)
    assert np.abs(frame.grey(120, 80, box) - part).mean() < 3
    assert np.abs(frame.rgb(120, 80, box)[..., 1] - part).mean() < 3


def test_declared_pixels_are_honoured_unless_aspect_is_given(tmp_path):
    video = film(tmp_path / "a.mp4", 90, 160, shape=Fraction(1, 2))
    assert_upright(first_frame(video, rotate=90))
    assert first_frame(video, aspect=1).size == (160, 160)
    assert first_frame(film(tmp_path / "b.mp4", shape=Fraction(200))).size == (320, 160)


def test_rotate_adds_to_a_files_own_rotation_in_its_clips_too(tmp_path):
    video = film(tmp_path / "a.mp4", 270, declared=180)
    assert_upright(first_frame(video, rotate=90))
    assert_upright(first_frame(recorded(Source(str(video), rotate=90), tmp_path)))


@pytest.mark.parametrize("codec", ["libx264", "mjpeg", "libvpx-vp9"])
@pytest.mark.parametrize("rotate", [0, 90, 180])
def test_a_clip_is_upright_with_or_without_its_cameras_keys(tmp_path, codec, rotate):
    video = film(tmp_path / "a.mkv", rotate, 160, codec)
    clip = recorded(Source(str(video), rotate=rotate, aspect=2), tmp_path)
    assert_upright(first_frame(clip))
    assert_upright(first_frame(clip, rotate=rotate, aspect=2))
    assert_upright(first_frame(recorded(Source(str(clip)), tmp_path), rotate=rotate))
    with av.open(video) as sent, av.open(clip) as saved:  # as any player reads it
        assert saved.streams.video[0].sample_aspect_ratio == (0.5 if rotate == 90 else 2)
        one, other = next(sent.decode()), next(saved.decode())
        assert -other.rotation % 360 == rotate
        assert np.array_equal(one.to_ndarray(), other.to_ndarray())


def test_dozing_judges_the_upright_picture(tmp_path):
    judged = []

    class Watcher:
        longest_doze = 2

        def change_detector(self, frame):
            return judged.append

    source = Source(str(film(tmp_path / "a.mp4", 90, 160, "mpeg4", 50)), rotate=90, aspect=2)
    with closing(open_feed(source, watcher=Watcher())) as feed:
        list(feed)
    assert_upright(judged[0])


@pytest.mark.parametrize(("turns", "is_frozen"), [(3, True), (1, False)])
def test_a_mask_hides_the_same_place_from_the_freeze_detector(turns, is_frozen):
    detector = FreezeDetector(2, View(masks=(((0, 0), (0.6, 0), (0.6, 0.5), (0, 0.5)),)))
    detector.begin_session("mjpeg")
    for second in range(6):
        picture = UPRIGHT.copy()
        picture[20:50, 100:140] = 40 * second
        frame = av.VideoFrame.from_ndarray(stored(picture, 90, 320), "gray")
        frame.key_frame = True
        verdict = detector.is_frozen(frame, second, turns)
    assert verdict == is_frozen


@pytest.mark.parametrize(
    ("key", "value"),
    [
        *(("rotate", value) for value in (45, 360, 90.5, "left", True, [90], float("nan"))),
        *(("aspect", value) for value in (0, -2, 169, "16:0", "-16:-9", "1:2:3", "wide", True)),
    ],
)
def test_a_bad_value_is_refused_with_an_example(key, value):
    message = f"{key} must be .*(90, 180|16:9)"
    with pytest.raises(InputError, match=message):
        Geometry.checked({key: value})
    with pytest.raises(InputError, match=message):
        read_frames("a.mp4", **{key: value})


def test_an_array_cannot_be_turned(model_path):
    assert "holds numbers" in refusal("parse", model_path, "a.npy", "--rotate", "-90")


def test_parse_turns_before_masks_for_a_camera_with_no_alarm(
    tmp_path, model_path, pictures, take, capsys
):
    video, config, drawn = tmp_path / "a.mp4", tmp_path / "svp.toml", tmp_path / "drawn.mp4"
    write_video(video, [stored(picture, 90, 240) for picture in pictures])
    config.write_text('[cameras.door]\nrotate = 90\naspect = "4:3"\nmasks = [[0, 0, 1, 0.1]]')

    def parse(*options):
        arguments = ["parse", model_path, video, "--config", config, *options]
        _build_app()(list(map(str, arguments)), standalone_mode=False)
        events = map(json.loads, capsys.readouterr().out.splitlines())
        return [event["label"] for event in events if event["type"] == "action"]

    assert parse() == [interval.label for interval in take.script.truth]
    write_video(video, [stored(pictures[0], 180, 240)] * 5)
    parse("--rotate", 180, "--render", drawn)
    frame = first_frame(drawn)
    shown = frame.rgb(320, 240, (0, 0, 1, 480 / frame.size[1]))
    assert np.abs(shown.astype(int) - pictures[0]).mean() < 8  # noise, coded twice


def test_a_first_view_holds_only_for_the_keys_that_it_was_taken_with(tmp_path):
    with closing(Outbox(tmp_path)) as outbox:
        views = FirstViews(outbox)
        for taken, other in [
            ({}, {"rotate": 90}),
            ({"aspect": 2}, {"aspect": 1}),
            ({"rotate": 90}, {}),
        ]:
            views.keep("door", Geometry(**taken), np.ones((120, 160), np.uint8))
            assert views.get("door", Geometry(**taken)).all()
            assert views.get("door", Geometry(**other)) is None


def test_the_studio_shows_and_records_a_camera_upright(tmp_path):
    video = film(tmp_path / "a.mp4", 90, 160, count=300)
    with http_camera(video) as url, closing(Api(Project(tmp_path))) as api:
        table = f'[cameras.door]\nsource = "{url}"\nrotate = 90\naspect = 2'
        (tmp_path / "svp.toml").write_text(table)
        jpeg = wait_until(lambda: api.calls["camera/picture"](camera="door").get("picture"))
        api.calls["record/start"](camera="door", minutes=0.01)
        (clip,) = wait_until(lambda: list(tmp_path.glob("clips/door*.mp4")))
    shown = cv2.imdecode(np.frombuffer(base64.b64decode(jpeg.split(",")[-1]), np.uint8), 0)
    assert np.abs(shown.astype(int) - UPRIGHT).mean() < 3
    assert_upright(first_frame(clip))


def test_a_reload_turns_the_camera_and_its_alarms_clip(daemon, tmp_path):
    with http_camera(film(tmp_path / "a.mp4", 90, 160, count=600)) as url:
        camera = {"source": url, "frozen_after": 0, "clips": {"folder": "saved"}}
        daemon.configure({"door": camera}).start().wait_for("online")
        alarms = {"still": {"without": "motion", "for": 3}}
        daemon.configure({"door": camera | {"rotate": 90, "aspect": 2, "alarms": alarms}}).reload()
        clips = wait_until(lambda: list(daemon.folder.glob("saved/door*.mp4")))
        assert not any("no longer shows the view" in text for text in daemon.health()["problems"])
    assert_upright(first_frame(clips[0]))
