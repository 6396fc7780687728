"""Frozen pictures and still rooms, through real encoders."""

from fractions import Fraction

import av
import cv2
import numpy as np
import pytest

from stream_svp.features.view import View
from stream_svp.sources.freeze import FreezeDetector

FPS, SECONDS, PATIENCE = 5, 50, 20
CODINGS = {
    "crf": ("libx264", "h264", {"preset": "veryfast", "crf": "28"}),
    "cbr": (
        "libx264",
        "h264",
        {"preset": "veryfast", "b": "99k", "maxrate": "99k", "bufsize": "99k"},
    ),
    "coarse": ("libx264", "h264", {"preset": "ultrafast", "qp": "40"}),
    "jpeg": ("mjpeg", "mjpeg", {"qmin": "4", "qmax": "4"}),
}


def verdicts(picture_at, coding, clock=(4, 14), view=None):
    encoder_name, decoder_name, options = CODINGS[coding]
    encoder, decoder = (
        av.CodecContext.create(encoder_name, "w"),
        av.CodecContext.create(decoder_name, "r"),
    )
    encoder.height, encoder.width = picture_at(0).shape
    encoder.pix_fmt = "yuvj420p" if coding == "jpeg" else "yuv420p"
    encoder.time_base, encoder.framerate, encoder.gop_size = Fraction(1, FPS), FPS, 2 * FPS
    encoder.options = options | {"threads": "1"} | ({} if coding == "jpeg" else {"bf": "0"})
    detector, frozen = FreezeDetector(PATIENCE, view), []
    detector.begin_session(decoder_name)
    for number in range(SECONDS * FPS + 1):
        picture = np.clip(picture_at(number / FPS), 0, 255).round().astype(np.uint8)
        cv2.putText(picture, f"12:00:{number // FPS:02}", clock, 0, 0.5, 255, 2)
        frame = av.VideoFrame.from_ndarray(picture, "gray")
        frame.pts = number
        for packet in encoder.encode(frame if number < SECONDS * FPS else None):
            frozen += [detector.is_frozen(f, len(frozen) / FPS) for f in decoder.decode(packet)]
    return frozen


@pytest.fixture(scope="module")
def room(pictures):
    return pictures[0][..., 1].astype(float)


@pytest.mark.parametrize("coding", CODINGS)
def test_a_frozen_picture_is_frozen_though_its_clock_runs(room, coding):
    frozen = verdicts(lambda _: room, coding)
    assert not any(frozen[: PATIENCE * FPS])
    assert all(frozen[-10 * FPS :])


def test_a_clock_in_the_middle_counts_for_nothing_if_it_is_masked(room):
    mask = View(masks=(((0.25, 0.4), (0.65, 0.4), (0.65, 0.6), (0.25, 0.6)),))
    assert verdicts(lambda _: room, "crf", (100, 125), mask)[-1]
    assert not any(verdicts(lambda _: room, "crf", (100, 125)))


@pytest.mark.parametrize("coding", CODINGS)
@pytest.mark.parametrize("light", [1, 0.15])
def test_a_still_room_with_faint_noise_is_not(room, coding, light):
    random = np.random.default_rng(0)
    assert not any(verdicts(lambda _: light * room + random.normal(0, 1, room.shape), coding))


def test_nor_is_a_snapshot_that_is_renewed_less_often_than_it_is_fetched(room):
    def picture_at(time):
        return room + np.random.default_rng(int(time / 2)).normal(0, 1, room.shape)

    assert not any(verdicts(picture_at, "jpeg"))
