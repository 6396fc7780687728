"""What differs from the empty scene, and what has just moved."""

from typing import NamedTuple, cast

import cv2
import numpy as np
from numpy.typing import NDArray

from stream_svp.features.change import differ, stencil_of
from stream_svp.features.people.crops import quantile
from stream_svp.numeric import Bytes, Floats

WIDTH, HEIGHT = 80, 60

Pixels = NDArray[np.bool_]

_NOISE_FACTOR, _CONTRAST_SHARE, _LEAST_THRESHOLD = 6.0, 0.22, 2.0
_MOTION_SHARE = 0.7  # of the threshold; shadows build up against a scene, but not in one tick
_CHANGED_SHARE = 0.12
_NEW_LIGHT = 0.55  # of the picture
_SAME_LIGHT = 1.2  # times as bright
_DUSK = 5  # grey levels that are added to a brightness, so that a ratio is steady in the dark
_LEARNING = 0.15  # a tick, where nobody is and nothing moves
_DARKEST_SHADOW, _SHADOW_EDGE = 0.6, 0.22
_SUN = 2.2  # times as bright as the shade, at most
_SAME_PATTERN = 0.6  # correlation; that of a person is seldom over 0.3
_FIRST_TICKS, _UNCOVERING = 50, 6  # ticks
_SOME_MOTION = 20  # pixels
_NOWHERE = np.zeros((HEIGHT, WIDTH), bool)
_CLOSING = np.ones((3, 3), np.uint8)


class _Step(NamedTuple):
    """From one picture to a later one."""

    noise: float
    threshold: float
    moved: Pixels
    moved_share: float


class Foreground:
    """The scene is learned quickly wherever no actor is, and never where one is.

    So a moved chair is forgotten in seconds, and someone who lies still for hours is not. A
    scene's `Background` has no tracker to say where people are, and so learns by other rules. The
    two compare pictures in the same way, with `differ`.
    """

    def __init__(self, first: Bytes, visible: Bytes) -> None:
        clear = visible > 0
        self._stencil = stencil_of(clear)
        self._clear = clear
        self._sampled = np.flatnonzero(clear | ~clear.any())[::3]
        self._fine = self._older_fine = first
        self._picture = _shrunk(first)
        self._scene = self._picture.copy()
        self._noise = self._threshold = 0.0
        self._ticks = self._moving_ticks = 0
        self._changed_first = np.zeros_like(clear)
        self._arrived = np.zeros_like(clear)
        """Where what differs came by moving."""
        self._surely = np.zeros_like(self._scene)
        self._optical_flow = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
        self._optical_flow.setFinestScale(1)
        self._flow: Floats | None = None
        self._edges: tuple[Floats, Floats] | None = None
        """Of the picture and of the scene, once a tick has needed them."""
        self.differs: Pixels = np.zeros_like(clear)
        self.moved: Pixels = np.zeros_like(clear)
        self.ignored: Pixels = np.zeros_like(clear)
        """Those two leave this out."""
        self.moved_anywhere = self.moved
        self.relit = False
        """Whether the lights were just switched, so that the scene is learned anew."""

    def push(self, fine: Bytes) -> None:
        """Take the next grey picture, of twice this module's size."""
        self._older_fine, self._fine, self._flow = self._fine, fine, None
        older, self._picture = self._picture, _shrunk(fine)
        picture, self._edges = self._picture, None
        self._noise, self._threshold, self.moved_anywhere, moved = self._step(older, picture)
        differing = differ(picture, self._scene, self._stencil, self._threshold, self._surely)
        heeded = ~self.ignored
        self.moved, self.differs = self.moved_anywhere & heeded, (self._surely > 0) & heeded
        self._arrived = (self._arrived | _widened(self.moved)) & _widened(self.differs)
        if differing:
            self.differs = _closed(_without_specks(self.differs & ~self._light()))
        self._ticks += 1
        if self.is_new:
            self._clear_ghosts()
        self.relit = max(moved, differing) > _NEW_LIGHT
        if self.relit:
            self._scene[:] = picture
            self.moved, self.differs = np.zeros((2, HEIGHT, WIDTH), bool)

    @property
    def is_new(self) -> bool:
        return self._ticks < _FIRST_TICKS

    def would_move(self, fine: Bytes, since: Bytes | None = None, keenness: float = 1.0) -> int:
        """How many pixels would be `moved` if this came next, or came after `since`."""
        older = self._picture.copy() if since is None else _shrunk(since)
        picture = _shrunk(fine)
        gain = (cv2.mean(picture)[0] + _DUSK) / (cv2.mean(older)[0] + _DUSK)
        if not 1 / _SAME_LIGHT < gain < _SAME_LIGHT:
            return picture.size
        return int(np.count_nonzero(self._step(older, picture, keenness).moved & ~self.ignored))

    def _step(self, older: Floats, picture: Floats, keenness: float = 1.0) -> _Step:
        """It brings `older` to the exposure of `picture`."""
        change = (picture - older).take(self._sampled)
        latest = float(np.abs(change - change.sum() / len(change)).sum()) / len(change)
        latest = min(latest, 1.5 * quantile(np.abs(change - quantile(change, 0.5)), 0.5))
        noise = self._noise + (latest - self._noise) / 5
        contrast = cv2.meanStdDev(picture, mask=self._clear.view(np.uint8))[1].item()
        threshold = max(
            _NOISE_FACTOR * max(noise, latest / 2), _CONTRAST_SHARE * contrast, _LEAST_THRESHOLD
        )
        least = _MOTION_SHARE * threshold / keenness
        share = differ(picture, older, self._stencil, least, self._surely)
        return _Step(noise, threshold, _without_specks(self._surely > 0), share)

    def _clear_ghosts(self) -> None:
        """Whoever was in the first picture leaves a ghost, which often touches their silhouette."""
        self._moving_ticks += bool(np.count_nonzero(self.moved) > _SOME_MOTION)
        if self._moving_ticks <= _UNCOVERING:  # later changes are where they went, not came from
            self._changed_first |= self.differs
        outline = _edges_of(self.differs.view(np.uint8))
        seen, known = (
            cv2.blur(_edges_of(image) * outline, (9, 9)) for image in (self._picture, self._scene)
        )
        ghost = self.differs & self._changed_first & ~self.moved & (known > 1.3 * seen + 0.1)
        self._scene[ghost] = self._picture[ghost]
        self.differs = _without_specks(self.differs & ~ghost)

    def _light(self) -> Pixels:
        """A shadow darkens the scene a little, and evenly. Sun comes and goes with no motion."""
        ratio = (self._picture + 4) / (self._scene + 4)
        shadow = (ratio > _DARKEST_SHADOW) & (ratio < 1) & (_edges_of(ratio) < _SHADOW_EDGE)
        return np.asarray(shadow | (~self._arrived & (ratio > 1 / _SUN) & (ratio < _SUN)))

    def learn(self, occupied: Pixels = _NOWHERE, vacant: Pixels = _NOWHERE) -> None:
        """`vacant` is known to be empty, so what differs there is where someone used to be."""
        free = ~(occupied | self.moved)
        for place, share in ((free & ~vacant, _LEARNING), (free & vacant, 0.8)):
            cv2.accumulateWeighted(self._picture, self._scene, share, place.view(np.uint8))
        self._edges = None

    def is_ghost(self, blob: Pixels) -> bool:
        """Whether its outline is in the scene and not in the picture: something has left."""
        outline = _edges_of(blob.view(np.uint8)) > 0
        self._edges = self._edges or (_edges_of(self._picture), _edges_of(self._scene))
        seen, known = (float(edges[outline].sum()) for edges in self._edges)
        return seen < 0.9 * known

    def is_light(self, blob: Pixels) -> bool:
        """Whether the scene's pattern shows through it, as through a shadow or a patch of sun."""
        inside = cv2.erode(blob.view(np.uint8), _CLOSING) > 0
        seen, known = (cv2.Laplacian(image, -1)[inside] for image in (self._picture, self._scene))
        return bool(seen @ known > _SAME_PATTERN * np.linalg.norm(seen) * np.linalg.norm(known))

    @property
    def picture(self) -> Floats:
        return self._picture

    @property
    def fine_picture(self) -> Bytes:
        return self._fine

    @property
    def brightness(self) -> float:
        return cv2.mean(self._picture)[0] + _DUSK

    def changed_since(self, earlier: Floats) -> Pixels:
        return np.asarray(np.abs(self._picture - earlier) > self._threshold)

    def has_changed(self, place: Pixels, since: Floats) -> bool:
        """Whether this place looks otherwise than in an earlier `picture`, but for its light."""
        now, then = self._picture[place], since[place]
        gain = (now.sum() + 1) / (then.sum() + 1)
        changed = np.count_nonzero(np.abs(now - gain * then) > self._threshold)
        return bool(changed > _CHANGED_SHARE * len(now))

    @property
    def flow(self) -> Floats:
        """How each pixel has moved since the last tick, in shares of the width and the height."""
        if self._flow is None:
            backwards = self._optical_flow.calc(self._fine, self._older_fine, None)  # type: ignore[call-overload]
            self._flow = _shrunk(backwards)
            self._flow /= (-2 * WIDTH, -2 * HEIGHT)
        return self._flow


def _shrunk(fine: Bytes | Floats) -> Floats:
    image = fine.astype(np.float32)
    return cast(Floats, cv2.resize(image, (WIDTH, HEIGHT), interpolation=cv2.INTER_AREA))


def _edges_of(image: Floats | Bytes) -> Floats:
    return cast(Floats, cv2.morphologyEx(image, cv2.MORPH_GRADIENT, _CLOSING))


def _without_specks(mask: Pixels) -> Pixels:
    neighbours = cv2.boxFilter(mask.view(np.uint8), -1, (3, 3), normalize=False)
    return mask & (neighbours >= 3)


def _widened(mask: Pixels) -> Pixels:
    return cv2.dilate(mask.view(np.uint8), _CLOSING).view(bool)


def _closed(mask: Pixels) -> Pixels:
    return cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_CLOSE, _CLOSING) > 0
