"""Copies of examples in which the pose network finds the body late, or never.

A user's clips seldom lose the body, and the simulator loses mostly walkers under a ceiling camera.
Without these copies, a model learns that a silhouette alone does nothing but walk.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from stream_svp.for_trainer.measuring import HAS_SILHOUETTE, without_body
from svp_trainer.data.examples import Example

_SHARE = 0.5
_LEAST_SILHOUETTE = 0.9  # of the ticks, or the copy would show nothing


def blinded_copies(examples: Sequence[Example], random: np.random.Generator) -> list[Example]:
    copies = []
    for example in examples:
        values = example.observations.values
        if random.random() < _SHARE and values[:, HAS_SILHOUETTE].mean() > _LEAST_SILHOUETTE:
            found_at = round(random.uniform(0.2, 1.5) * len(values))
            blind = np.vstack([without_body(values[:found_at]), values[found_at:]])
            observations = replace(example.observations, values=blind)
            copies.append(replace(example, observations=observations, is_copy=True))
    return copies
