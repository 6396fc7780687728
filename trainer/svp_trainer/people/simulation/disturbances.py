"""What happens to a room's pictures, whatever its people do: sun, and a slow camera."""

from collections.abc import Iterable, Iterator

import cv2
import numpy as np
from numpy.random import Generator

from stream_svp.numeric import Bytes
from svp_trainer.people.simulation.film import HEIGHT, WIDTH, Picture

_SUNNY, _SLOW = 0.25, 0.2  # of episodes


def disturbed(pictures: Iterable[Picture], random: Generator) -> Iterator[Picture]:
    if random.random() < _SUNNY:
        pictures = _in_sun(pictures, random)
    if random.random() < _SLOW:
        pictures = _slowly(pictures, rate=random.uniform(3.5, 6))
    return iter(pictures)


def _in_sun(pictures: Iterable[Picture], random: Generator) -> Iterator[Picture]:
    """Patches come and go with the clouds. One beside someone is not learned until they leave."""
    patches = np.zeros((HEIGHT, WIDTH), np.float32)
    for _ in range(random.integers(1, 5)):
        middle, size = random.uniform([[0, 45], [8, 5]], [[WIDTH, HEIGHT], [40, 22]])
        corners = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]]) + random.normal(0, 0.25, (4, 2))
        cv2.fillConvexPoly(patches, (middle + corners * size).astype(np.int32), (1,))
    patches *= random.uniform(0.3, 1.2)
    period, phase, abruptness = random.uniform([8, 0, 0.5], [40, 7, 4])
    for picture in pictures:
        clear = np.clip(0.5 + abruptness * np.sin(2 * np.pi * picture.time / period + phase), 0, 1)
        lit: Bytes = (0.8 * picture.pixels * (1 + clear * patches)).clip(0, 255).astype(np.uint8)
        yield picture._replace(pixels=lit)


def _slowly(pictures: Iterable[Picture], rate: float) -> Iterator[Picture]:
    """With fewer frames than ticks, some ticks get the same frame."""
    shown = None
    for picture in pictures:
        if shown is None or int(picture.time * rate) > int(shown.time * rate):
            shown = picture
        yield shown
