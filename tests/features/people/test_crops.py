"""What the pose networks are shown."""

import numpy as np
import pytest

from stream_svp import ImageFrame
from stream_svp.features.people.body import Square
from stream_svp.features.people.crops import Cropper, noise_of

WHOLE = Square(0.5, 0.5, 1)


def two_shades(left, right, noise):
    image = np.tile(np.repeat([left, right], 128), (256, 1))
    grain = np.random.default_rng(0).normal(0, noise, image.shape)
    return ImageFrame(0, np.rint(image + grain).astype(np.uint8))


@pytest.mark.parametrize("noise", [0, 3, 8])
def test_noise_is_measured_whatever_the_edges(noise):
    assert noise_of(two_shades(60, 200, noise).rgb(256, 256)) == pytest.approx(noise, rel=0.1)


def test_a_bright_clean_picture_is_left_as_it_is():
    frame = two_shades(60, 220, noise=0)
    assert Cropper(frame).crop(WHOLE, 256) == pytest.approx(frame.rgb(256, 256), abs=0.01)


def test_a_dim_picture_loses_its_grain_and_keeps_its_edges():
    crop = Cropper(two_shades(15, 45, noise=3)).crop(WHOLE, 256)[..., 0].astype(float)

    dark, bright = crop[:, :120], crop[:, 136:]
    assert bright.mean() > 170
    assert bright.std() < 2.5  # brightening alone would leave 12
    assert (crop[:, 129] - crop[:, 126]).mean() > 0.9 * (bright.mean() - dark.mean())
