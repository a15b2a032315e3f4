"""Where notebooks run: on this machine's cores, or on a Dask cluster."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from typing import Any

from rtlslib.errors import InputError
from rtlslib.report.kernel import Kernels, run_notebook

# Takes a notebook's source, parameters and inputs, and the library's hash; see `run_notebook`.
Submit = Callable[[bytes, dict[str, Any], dict[str, bytes], str], Future]
_CONNECT_SECONDS = 5
_LARGE = 2**16  # bytes; smaller inputs travel with each task


@contextmanager
def local_pool(jobs: int | None) -> Iterator[Submit]:
    """The work happens in the kernels' processes; a thread only waits for each."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    kernels, threads = Kernels(), ThreadPoolExecutor(jobs or cores)
    try:
        yield partial(threads.submit, partial(run_notebook, kernels=kernels))
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        kernels.stop()
        threads.shutdown()


@contextmanager
def dask_cluster(address: str) -> Iterator[Submit]:
    """Workers share no disk with us: each large input is sent to all of them, once."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask: pip install ".[dask]" in the project') from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError):
        raise InputError(f"no Dask scheduler answers at {address}") from None

    with client:
        try:
            client.wait_for_workers(1, timeout=2 * _CONNECT_SECONDS)
        except TimeoutError:
            raise InputError(f"the Dask scheduler at {address} has no workers") from None
        executor = client.get_executor(pure=False)
        sent: dict[bytes, Any] = {}

        def share(data: bytes) -> Any:
            if len(data) >= _LARGE and data not in sent:
                sent[data] = client.scatter([data], broadcast=True, hash=False)[0]
            return sent.get(data, data)

        def submit(
            source: bytes, parameters: dict, inputs: dict[str, bytes], library: str
        ) -> Future:
            shared = {name: share(data) for name, data in inputs.items()}
            return executor.submit(run_notebook, source, parameters, shared, library)

        yield submit
