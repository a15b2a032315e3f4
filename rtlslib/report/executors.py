"""Where notebooks run: on this machine's cores, or on a Dask cluster."""

import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache, partial
from typing import Any

from rtlslib.errors import InputError
from rtlslib.report import imports
from rtlslib.report.kernel import run_notebook
from rtlslib.report.processes import Kernels
from rtlslib.report.store import Job, Outcome

Submit = Callable[[Job, dict[str, bytes]], Future[Outcome]]
_CONNECT_SECONDS = 5
_LARGE = 2**16  # bytes; smaller inputs travel with each task


@contextmanager
def local_pool(jobs: int, kernels: Kernels) -> Iterator[Submit]:
    """The work happens in the kernels' processes; a thread only waits for each."""
    threads = ThreadPoolExecutor(jobs)
    try:
        yield partial(threads.submit, partial(run_notebook, kernels=kernels))
    finally:
        threads.shutdown(wait=False, cancel_futures=True)
        kernels.stop()
        threads.shutdown()


@contextmanager
def dask_cluster(address: str) -> Iterator[Submit]:
    """Workers share no disk with us: each large input is sent to the cluster, once."""
    try:
        from distributed import Client
    except ImportError:
        raise InputError('--scheduler needs Dask: pip install ".[dask]" in the project') from None
    try:
        client = Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except OSError, ValueError, TypeError, RuntimeError:
        raise InputError(f"no Dask scheduler answers at {address}") from None

    @cache
    def share(data: bytes) -> Any:
        # As a task, and not by `scatter`: the scheduler keeps a task, and gives it out again when
        # the workers that hold its result are lost.
        with warnings.catch_warnings(action="ignore"):  # Dask would have us scatter it
            return client.submit(bytes, data, pure=False)

    def submit(job: Job, inputs: dict[str, bytes]) -> Future[Outcome]:
        inputs = inputs | imports.to_send(job.modules)
        shared = {name: share(d) if len(d) >= _LARGE else d for name, d in inputs.items()}
        return executor.submit(run_notebook, job, shared)

    with client:
        try:
            client.wait_for_workers(1, timeout=2 * _CONNECT_SECONDS)
        except TimeoutError:
            raise InputError(f"the Dask scheduler at {address} has no workers") from None
        executor = client.get_executor(pure=False)
        yield submit
