"""Imported only by the process from which workers are forked.

The libraries and the kernels that it loads are then in memory once, not once for each camera.
"""

import gc
import signal
import sys
from types import TracebackType

import stream_svp.daemon.worker  # noqa: F401
from stream_svp.networks import fetching
from stream_svp.warmup import warm_kernels


def _report(kind: type[BaseException], error: BaseException, trace: TracebackType | None) -> None:
    """A request for a worker comes in parts. If it breaks off, the daemon has died: just leave."""
    if not isinstance(error, EOFError):
        sys.__excepthook__(kind, error, trace)


sys.excepthook = _report

# A signal to the whole group is meant for the daemon, which stops its workers in good order.
for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
    signal.signal(number, signal.SIG_IGN)

warm_kernels()
fetching.preload()
gc.freeze()  # a collection writes to every object, which would copy the shared pages
