"""What would have been observed in a mirror. It doubles a small training set."""

from dataclasses import replace

import numpy as np

from stream_svp.features.observations import Observations
from stream_svp.features.scene import motion, shape


def mirrored(observations: Observations) -> Observations:
    values = np.array(observations.values)
    order, signs = shape.mirror_order()
    values[:, : len(order)] = values[:, order] * signs
    descriptors = observations.descriptors[:, motion.mirror_order()]
    return replace(observations, values=values, descriptors=descriptors)
