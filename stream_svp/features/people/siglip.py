"""The second look: what Google's SigLIP (Zhai et al., 2023) makes of a part of the picture.

The network gives an embedding of the whole crop, and one of each of its 14x14 patches. Their
likeness to the `captions` tells whether anyone is there, on which patches, and how they are placed.
"""

from collections.abc import Callable
from concurrent.futures import Future
from functools import cache
from typing import NamedTuple, cast

import cv2
import numpy as np

from stream_svp.features.people.captions import CAPTIONS
from stream_svp.features.people.crops import brightening
from stream_svp.features.people.findings import WITHIN, Look, figure_at, overlap
from stream_svp.frames import Box, Frame
from stream_svp.networks import fetching, second_look
from stream_svp.networks.catalogue import SECOND_LOOK
from stream_svp.numeric import Bytes, Doubles, Floats
from stream_svp.parallel import in_turn

_SIDE, _PATCHES = 224, 14
_SCALE = 117.33  # the network's own, from a cosine to a logit
_MEANINGS = np.repeat(np.arange(len(CAPTIONS)), [len(group) for group in CAPTIONS.values()])
_NOBODY = [*CAPTIONS].index("nobody")  # those before it are the placings
_FLOOR_BIAS = 0.5  # fewer captions mean the floor than mean anything else

_FRAMINGS = ((0.12, False), (0.3, True), (0.2, False), (0.12, True))
"""The margin, and whether it is mirrored. Looks at one place differ, so that errors even out."""
_LEAST_SIDE, _LEAST_SHAPE = 0.4, 0.8  # in heights; and the short side over the long
_TALLEST_PICTURE = 720
_TOO_DARK = 6.0  # the gain that it would need
_FAINTEST_FIGURE = 3.0  # logits over the plain patches
_AROUND = np.ones((3, 3), np.uint8)


class Question(NamedTuple):
    picture: Bytes
    """RGB, as the network takes it."""
    shows: Box
    about: Box
    """These two are in heights of the view."""
    is_mirrored: bool
    is_dark: bool


Ask = Callable[[Question], Future[Look | None]]
"""The answer is None if the network is missing."""


def ask_here(question: Question) -> Future[Look | None]:
    """Of this process's own copy, which is fetched if need be."""
    return in_turn(lambda: answer(question) if second_look.is_at_hand() else None)


def ask_nobody(question: Question) -> Future[Look | None]:
    outcome = Future[Look | None]()
    outcome.set_result(None)
    return outcome


class Siglip:
    """A `Looker`."""

    def __init__(self, ask: Ask) -> None:
        self._ask = ask

    def look(self, frame: Frame, box: Box, number: int) -> Future[Look | None]:
        margin, is_mirrored = _FRAMINGS[number % len(_FRAMINGS)]
        width, height = frame.size
        scale = min(1, _TALLEST_PICTURE / height)
        whole = frame.rgb(round(scale * width), round(scale * height))
        shows = _framed(box, margin, width / height)
        left, top, right, bottom = (round(side * len(whole)) for side in shows)
        part = whole[top : max(bottom, top + 1), left : max(right, left + 1)]
        way = cv2.INTER_AREA if part.shape[1] > _SIDE else cv2.INTER_CUBIC
        part = cast(Bytes, cv2.resize(part, (_SIDE, _SIDE), interpolation=way))
        gain = brightening(part)
        picture = cv2.convertScaleAbs(cv2.flip(part, 1) if is_mirrored else part, alpha=gain)
        outcome = self._ask(
            Question(cast(Bytes, picture), shows, box, is_mirrored, gain > _TOO_DARK)
        )
        if not frame.live:  # a recording can wait, and so gives the same events every time
            outcome.result()
        return outcome


def _framed(box: Box, margin: float, aspect: float) -> Box:
    """Nearly square, and inside the picture."""
    low, high = np.reshape(box, (2, 2))
    sides = high - low + 2 * margin * (high - low).max()
    sides = np.clip(sides, _LEAST_SHAPE * max(*sides, _LEAST_SIDE), (aspect, 1))
    corner = np.clip((low + high - sides) / 2, 0, (aspect, 1) - sides)
    return cast(Box, (*corner.tolist(), *(corner + sides).tolist()))


def answer(question: Question) -> Look:
    """It takes a good part of a second."""
    (rows,) = fetching.load(SECOND_LOOK).run(question.picture / np.float32(127.5) - 1)
    rows = _unit(rows)
    whole, patches = rows[0], rows[1:].reshape(_PATCHES, _PATCHES, -1)
    patches = patches[:, ::-1] if question.is_mirrored else patches
    figures = _figures(patches, question.shows)
    overall = placed = _logits(whole)
    someone = np.logaddexp.reduce(overall[:_NOBODY]) - overall[_NOBODY]
    # The network judges by the whole crop, so a bed or a neighbour in it would sway it.
    within = [figure for figure in figures if overlap(figure.box, question.about) > WITHIN]
    masks = {figure.box: figure.mask for figure in within}
    if theirs := figure_at(question.about, masks):
        around = patches[cv2.dilate(masks[theirs], _AROUND) > 0].mean(axis=0)
        placed = _logits(_unit(whole + _unit(around)))
        someone -= figures[0].plainness - within[0].plainness
    else:
        someone = min(someone, 0)
    return Look(
        placing=placed[:_NOBODY] + np.array([_FLOOR_BIAS, 0, 0]),
        someone=float(someone),
        figures=[figure.box for figure in figures],
        is_dark=question.is_dark,
    )


@cache
def _captions() -> Floats:
    return cast(Floats, _SCALE * second_look.caption_embeddings())


def _unit(vectors: Floats) -> Floats:
    return cast(Floats, vectors / np.linalg.norm(vectors, axis=-1, keepdims=True))


def _logits(embedding: Floats) -> Doubles:
    """For each meaning."""
    each = (_captions() @ embedding).astype(np.float64)
    return np.log(np.bincount(_MEANINGS, np.exp(each - each.max())))


class _Figure(NamedTuple):
    mask: Bytes
    """Of patches."""
    box: Box
    plainness: float


def _figures(patches: Floats, shows: Box) -> list[_Figure]:
    """Each thing that is like a person, the plainest first."""
    captions = _captions()
    like = captions[_MEANINGS < _NOBODY].mean(axis=0) - captions[_MEANINGS == _NOBODY].mean(axis=0)
    heat = cv2.medianBlur(patches @ like, 3)
    heat -= np.quantile(heat, 0.25)
    taken, figures = np.zeros(heat.shape, bool), []
    while (peak := float((free := np.where(taken, 0, heat)).max())) > _FAINTEST_FIGURE:
        _, blobs = cv2.connectedComponents((heat > peak / 2).view(np.uint8), connectivity=4)
        mask = (blobs == blobs.flat[free.argmax()]).view(np.uint8)
        if not taken[mask > 0].any():  # or it is only the slope of a plainer one
            figures.append(_Figure(mask, _box_of(mask, shows), peak))
        taken |= mask > 0
    return figures


def _box_of(mask: Bytes, shows: Box) -> Box:
    left, top, width, height = cv2.boundingRect(mask)
    low, high = np.reshape(shows, (2, 2))
    corners = low + np.array([[left, top], [left + width, top + height]]) * (high - low) / _PATCHES
    return cast(Box, tuple(corners.ravel().tolist()))
