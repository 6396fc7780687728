"""Array types, and the one way in which hot loops are compiled."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Bytes = NDArray[np.uint8]
Ints = NDArray[np.int64]
if TYPE_CHECKING:
    Floats = NDArray[np.float32]
else:
    Floats = np.ndarray  # models hold these, and pydantic can check only a plain class
Doubles = NDArray[np.float64]

_Kernel = TypeVar("_Kernel", bound=Callable[..., Any])


def compiled(kernel: _Kernel) -> _Kernel:
    """Compile on first use, cache on disk, and release the GIL so that cameras run in parallel.

    Numba notices changes only to a kernel's own file, so kernels that call each other share one.
    """
    return cast(_Kernel, numba.njit(cache=True, nogil=True, error_model="numpy")(kernel))
