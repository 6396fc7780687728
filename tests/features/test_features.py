from itertools import pairwise

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.cluster.vq import vq

from stream_svp import ImageFrame, InputError, View, read_frames
from stream_svp.features.observations import Observations
from stream_svp.features.observer import Observer
from stream_svp.features.resampling import Resampler
from stream_svp.features.scene import SceneFeatures
from stream_svp.sources.shrinking import shrink
from support import frames_of
from svp_trainer.training.encoders.inputs import fit_vocabulary

PIXEL = np.zeros((1, 1), np.uint8)


def observe(frames):
    observer = Observer(SceneFeatures())
    blocks = [block for frame in frames for block in observer.push(frame)]
    return Observations.joined(blocks + observer.finish())


def film(contrast, noise, moving):
    """A textured room, with or without a square crossing it."""
    random = np.random.default_rng(0)
    room = np.kron(random.uniform(0.3, 0.7, (12, 16)), np.ones((10, 10)))
    for number in range(60):
        scene = room.copy()
        if moving:
            scene[40:80, 2 * number : 2 * number + 30] = 0
        grain = random.normal(0, noise, scene.shape)
        yield np.clip(contrast * scene + grain, 0, 255).round().astype(np.uint8)


@given(st.lists(st.floats(0.005, 2), min_size=1, max_size=30), st.floats(0, 2e9))
def test_each_tick_gets_the_nearest_frame(intervals, origin):
    frames = [ImageFrame(origin + time, PIXEL) for time in np.cumsum([0, *intervals])]
    resampler = Resampler(12.5, frames[0])

    chosen = [tick for frame in frames[1:] for tick in resampler.push(frame)]
    chosen += resampler.finish()

    assert len(chosen) == pytest.approx((sum(intervals) + intervals[-1]) * 12.5 + 0.5, abs=0.51)
    for number, frame in enumerate(chosen):
        tick = origin + number / 12.5
        assert abs(frame.time - tick) <= min(abs(other.time - tick) for other in frames) + 1e-3


@pytest.mark.parametrize(("contrast", "noise"), [(255, 1), (12, 0.3), (255, 12)])
def test_thresholds_follow_the_camera(contrast, noise):
    busy = observe(frames_of(film(contrast, noise, moving=True)))
    empty = observe(frames_of(film(contrast, noise, moving=False)))
    assert np.diff(busy.offsets)[2:].min() > 0
    assert len(empty.descriptors) == 0


def test_features_are_causal(pictures):
    whole, beginning = observe(frames_of(pictures[:120])), observe(frames_of(pictures[:80]))
    assert np.array_equal(whole.values[:20], beginning.values)
    assert np.array_equal(whole.part(0, 20).descriptors, beginning.descriptors)


@pytest.fixture(scope="module")
def observations(pictures):
    return observe(frames_of(pictures))


@given(cuts=st.sets(st.integers(1, 50)))
@settings(max_examples=20)
def test_any_way_of_cutting_the_input_gives_the_batch_vectors(model, observations, cuts):
    encode = model.encoder.stream()
    edges = [0, *sorted(cuts), len(observations)]
    pieces = [encode(observations.part(*span)) for span in pairwise(edges)]
    assert np.vstack(pieces) == pytest.approx(model.encoder.stream()(observations), abs=1e-3)


@pytest.mark.parametrize("size", [(321, 120), (640, 360), (777, 333), (1920, 1080), (2688, 1520)])
@pytest.mark.parametrize("full_range", [True, False])
def test_shrinking_equals_opencv(size, full_range):
    width, height = size
    random = np.random.default_rng(width)
    plane = random.integers(16, 236, (height + 7, width + 9), np.uint8)
    part = plane[3 : 3 + height, 5 : 5 + width].astype("f4")
    expected = cv2.resize(part, (160, 120), interpolation=cv2.INTER_AREA)

    small = shrink(plane.ravel(), width + 9, (5, 3, 5 + width, 3 + height), full_range, 160, 120)

    assert np.abs(small - (expected if full_range else (expected - 16) * 255 / 219)).max() < 0.6


@pytest.mark.parametrize("name", ["00000.MTS", "video.h265"])
def test_large_pictures_have_the_brightness_that_ffmpeg_gives_them(data, name):
    frame = next(read_frames(data / "cameras" / name))
    ffmpegs = cv2.resize(
        frame.decoded.to_ndarray(format="gray"), (160, 120), interpolation=cv2.INTER_AREA
    )
    assert np.abs(frame.grey(160, 120).astype(int) - ffmpegs).mean() < 0.6


def test_a_large_mask_is_not_taken_for_a_quiet_scene():
    observer = Observer(SceneFeatures(), View(masks=(((0, 0), (1, 0), (1, 0.7), (0, 0.7)),)))
    steps = [step for frame in frames_of(film(255, 12, False)) for step in observer.push(frame)]
    assert len(Observations.joined(steps).descriptors) == 0


def test_words_are_the_nearest_centres(observations):
    widths, random = SceneFeatures().channel_widths, np.random.default_rng(0)
    vocabulary = fit_vocabulary([observations], widths, 32, 2000, random)
    expected, _ = vq(observations.descriptors[:, :64].astype(float), vocabulary.codebooks[0])
    assert np.mean(vocabulary.words(observations)[:, 0] == expected) > 0.999


@pytest.mark.parametrize("image", [np.zeros((4, 4)), np.zeros((4, 4, 4), "u1"), np.zeros(4, "u1")])
def test_an_image_of_the_wrong_kind_is_refused(image):
    with pytest.raises(InputError, match="uint8"):
        ImageFrame(0, image)
