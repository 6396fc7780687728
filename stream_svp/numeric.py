"""Array types, and how hot loops are compiled."""

import logging
import multiprocessing
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar, cast

import numba
import numpy as np
from numba.core import event
from numpy.typing import NDArray

log = logging.getLogger(__name__)

Bytes = NDArray[np.uint8]
Ints = NDArray[np.int64]
if TYPE_CHECKING:
    Floats = NDArray[np.float32]
else:
    Floats = np.ndarray  # models hold these, and pydantic can check only a plain class
Doubles = NDArray[np.float64]

_OPTIONS: dict[str, Any] = {"cache": True, "nogil": True, "error_model": "numpy"}
_OPTIONS["no_cfunc_wrapper"] = True  # no kernel is passed as a value
_Kernel = TypeVar("_Kernel", bound=Callable[..., Any])


class _Notice(event.Listener):
    """Tells someone at a terminal why nothing is happening."""

    _is_given = False

    def on_start(self, _: event.Event) -> None:
        is_first_of_pool = multiprocessing.current_process().name.partition("-")[2] in ("", "1")
        if not self._is_given and is_first_of_pool and sys.stderr and sys.stderr.isatty():
            self._is_given = True
            log.warning("Compiling for this computer. It takes some seconds, and only once.")

    def on_end(self, _: event.Event) -> None:
        pass


event.register("numba:compile", _Notice())  # type: ignore[no-untyped-call]


def compiled(kernel: _Kernel) -> _Kernel:
    """Compile on first use, cache on disk, and release the GIL.

    Numba notices changes only to a kernel's own file, so kernels that call each other share one.
    """
    return cast(_Kernel, numba.njit(**_OPTIONS)(kernel))


def vectorised(kernel: _Kernel) -> _Kernel:
    """The same for a kernel that makes no array and meets no NaN, and whose sums may be reordered.

    Its inner loops must count from 0 over contiguous slices, or LLVM leaves them scalar.
    `benchmarks/speed/vectors.py` checks the generated code.
    """
    # With no allocator, slices need no reference counts, which would cost more than the loops.
    extra: dict[str, Any] = {"_nrt": False, "fastmath": {"reassoc", "contract", "nnan", "nsz"}}
    return cast(_Kernel, numba.njit(**_OPTIONS, **extra)(kernel))
