"""The part of a window's logits that depends only on its length."""

import numpy as np

from stream_svp.numeric import Doubles, Floats


def length_terms(prior: Floats, longest: int) -> Doubles:
    """`[1, l, l^2] @ prior` for each length `l` from 0 to `longest`."""
    return np.vander(np.arange(longest + 1.0), 3, increasing=True) @ prior
