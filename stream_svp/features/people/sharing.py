"""Share out the foreground among the tracks, and tell where the scene may be learned."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from stream_svp.features.people.following import Person
from stream_svp.features.people.foreground import Foreground, Pixels
from stream_svp.features.people.silhouette import Flow, Grid, blobs_of


class Shares(NamedTuple):
    claimed: Pixels
    """What moves here belongs to a track."""
    occupied: Pixels
    """Someone is here, so this is not the empty scene."""
    vacant: Pixels
    """Someone has left this, who was in the scene when it was learned."""


def share_out(
    tracks: Sequence[Person], scene: Foreground, grid: Grid, is_early: bool, can_look: bool
) -> Shares:
    """End each track's tick with its part of the foreground. Those with a body choose first."""
    free, occupied, vacant, claimed = scene.differs.copy(), *(grid.empty() for _ in range(3))
    bodies = {
        track: grid.body_mask(track.body, 0.2 * track.metre) for track in tracks if track.body
    }
    on_bodies = np.logical_or.reduce([grid.empty(), *bodies.values()])
    for track in sorted(
        tracks, key=lambda one: (not one.is_screened, not one.body, not one.number)
    ):
        near = bodies.get(track, grid.empty())
        if track.is_screened:
            track.advance(track.mask, Flow(), can_look)
            occupied |= grid.grown(near | track.mask, 0)
            free &= ~track.mask | scene.moved
            continue
        # Where they stood before the scene was known, a difference means that they have left.
        left_behind = track.unseen_scene & ~near & (scene.differs | bool(track.body))
        track.unseen_scene &= ~left_behind | scene.differs | scene.moved
        vacant |= left_behind
        free &= ~left_behind | scene.moved
        if track.body:
            track.shadowed_for = 0
            within = grid.grown(near, 0.35 * track.metre) & (near | ~on_bodies)
            mask = _blob_at(near, free & within, track.metre, scene, grid)
        else:
            within = grid.box_mask(track.box, 0.5 * track.metre) & ~on_bodies
            mask = _blob_at(
                grid.grown(track.mask, 0.12 * track.metre), free & within, track.metre, scene, grid
            )
        reach = grid.grown(mask | (near if track.body else track.mask), 0.12 * track.metre)
        track.advance(mask, grid.motion(scene.moved & reach, scene), can_look)
        # Beside a sure body, the rest is a shadow or a ghost. At first, ghosts are the rule.
        is_sure = track.body and (not track.doubts or is_early)
        occupied |= grid.grown(near if is_sure else near | mask, 0)
        claimed |= reach
        free &= ~mask
    return Shares(claimed, occupied, vacant)


def _blob_at(near: Pixels, within: Pixels, metre: float, scene: Foreground, grid: Grid) -> Pixels:
    """The blob that overlaps `near` most, with the fragments beside it.

    One that keeps still may be a ghost, or sun that came while they stood there.
    """
    if not within.any():
        return within
    count, blobs = blobs_of(within)
    overlaps = np.bincount(blobs[near], minlength=count)
    stirred = np.bincount(blobs[scene.moved], minlength=count) > 0
    overlaps[0] = 0
    chosen = np.zeros(count, bool)
    for blob in np.argsort(-overlaps)[: min(np.count_nonzero(overlaps), 5)].tolist():
        if not stirred[blob] and (scene.is_ghost(blobs == blob) or scene.is_light(blobs == blob)):
            continue
        close = not chosen.any() or (grid.grown(chosen[blobs], 0.3 * metre) & (blobs == blob)).any()
        chosen[blob] = close
    return np.asarray(chosen[blobs])
