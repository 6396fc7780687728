"""A Dask cluster, behind the same `Executor` interface as the local pool."""

import tempfile
from collections.abc import Iterator
from concurrent.futures import Executor
from contextlib import contextmanager
from importlib.metadata import version
from pathlib import Path

from threadpoolctl import threadpool_limits

from stream_svp.errors import InputError, SvpError
from svp_trainer.data import cache

_CONNECT_WITHIN = 30  # seconds


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError("--scheduler needs Dask: install the cluster extra") from None
    try:
        client = Client(address, timeout=_CONNECT_WITHIN, set_as_default=False)
    except (OSError, ValueError) as error:
        raise SvpError(f"cannot reach the Dask scheduler at {address}: {error}") from None
    with client:
        try:
            client.wait_for_workers(1, timeout=_CONNECT_WITHIN)
        except TimeoutError:
            raise SvpError(f"the Dask scheduler at {address} has no worker") from None
        folder = cache.cache_folder()
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.NamedTemporaryFile(dir=folder) as token:
            try:
                answers = client.run(_prepare_worker, Path(token.name))
            except ImportError:
                raise SvpError("stream-svp is not installed on every Dask worker") from None
        for worker, (sees_cache, code) in answers.items():
            if not sees_cache:
                raise InputError(
                    f"the worker {worker} cannot see {folder}; put the videos and SVP_CACHE on a "
                    f"file system that all share, at the same paths"
                )
            if code != _code():
                raise InputError(f"the worker {worker} has other versions of stream-svp or FFmpeg")
        try:
            yield client.get_executor(pure=False)
        except KilledWorker:
            raise SvpError("one task killed several workers; they may be out of memory") from None


def _prepare_worker(token: Path) -> tuple[bool, tuple[str, bytes]]:
    # For good: a task that set its own limit would lift it under the worker's other threads.
    threadpool_limits(1)
    return token.exists(), _code()


def _code() -> tuple[str, bytes]:
    return version("stream-svp"), cache.measuring_code("stream_svp.features.scene")
