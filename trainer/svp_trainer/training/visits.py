"""Learn for how long a scene model can look away from an empty scene, and miss no action."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from stream_svp.features import Features
from stream_svp.features.observations import END, START
from stream_svp.features.scene import SceneFeatures
from stream_svp.features.scene.shape import FOREGROUND_MASS
from svp_trainer.data.examples import Example

_LONG = 60.0  # seconds
_ODD_SHARE = 0.1  # of a label's actions, which may be out of the picture or wrongly timed


def briefest_visit(examples: Sequence[Example], features: Features) -> float:
    """In seconds. A *visit* is an action, with the time on both sides until the scene is empty."""
    if not isinstance(features, SceneFeatures):
        return 0.0
    by_label = defaultdict(list)
    for example in examples:
        ticks = example.observations
        empty = ticks.times[ticks.values[:, FOREGROUND_MASS] == 0]
        for action in example.intervals:
            came = empty[empty[:, END] <= action.start, END].max(initial=action.start - _LONG)
            left = empty[empty[:, START] >= action.end, START].min(initial=action.end + _LONG)
            by_label[action.label].append(left - came)
    lengths = (np.quantile(visits, _ODD_SHARE, method="lower") for visits in by_label.values())
    return round(float(min(lengths, default=0.0)), 3)
