"""Starting and ending the kernels' processes."""

import json
import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil
lazy from jupyter_client.launcher import launch_kernel

from rtlslib.report import launcher

# One thread a kernel: kernels run side by side, and sums then do not depend on the core count.
_THREADS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "NUMBA_NUM_THREADS")
# glibc would otherwise return each large array's memory, and fault it in again for the next.
_MALLOC = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**28)}
# Arrow starts a thread for jemalloc on import, and forking beside a thread can deadlock.
_MALLOC["JE_ARROW_MALLOC_CONF"] = "background_thread:false"
# What most notebooks import, or load on first use. Not the inline backend: it shows figures only
# if it is imported once the kernel exists.
WARM = (
    *("pdb", "IPython.core.debugger", "IPython.core.completerlib", "pyarrow.parquet"),
    *("matplotlib.pyplot", "matplotlib.backends.backend_svg"),
    *("scipy.spatial", "scipy.sparse.csgraph", "scipy.optimize", "scipy.interpolate"),
    *("rtlslib.report.modeling", "rtlslib.plots.maps", "rtlslib.plots.signals"),
    *("rtlslib.plots.results", "rtlslib.models.knn", "rtlslib.models.radiomap"),
)
_FORKS = sys.platform == "linux"  # macOS's system libraries do not survive a fork


class _Forked(psutil.Process):
    """Enough of `Popen` for jupyter_client to watch and end a kernel that is not our child."""

    stdin = stdout = stderr = None

    def poll(self) -> int | None:
        with suppress(psutil.NoSuchProcess):
            if self.is_running() and self.status() != psutil.STATUS_ZOMBIE:
                return None
        return 0

    def wait(self, timeout: float | None = None) -> int:
        return 0  # asked only once `poll` has said that it ended

    def send_signal(self, sig: int) -> None:
        with suppress(psutil.NoSuchProcess):
            super().send_signal(sig)

    def kill(self) -> None:
        with suppress(psutil.NoSuchProcess):
            super().kill()


class Kernels:
    """Kernels of the interpreter that rtls runs in, whichever the machine has installed."""

    def __init__(self) -> None:
        self._processes: list[Any] = []
        self._warm: subprocess.Popen | None = None
        self._lock, self._stopped = threading.RLock(), False

    def warm_up(self) -> None:
        """Begin importing the libraries now, so that the first kernel need not wait for that."""
        with self._lock:
            if _FORKS and (self._warm is None or self._warm.poll() is not None):
                pipes: dict[str, Any] = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
                self._warm = subprocess.Popen(
                    _command(None), env=_environment(), text=True, start_new_session=True, **pipes
                )
                self._watched(self._warm)

    def start(self, folder: Path, connection: str, modules: list[str]) -> Any:
        """A kernel's process. It works in `folder`, and can import from the folders `modules`."""
        request = {"folder": str(folder), "connection": connection, "modules": modules}
        with self._lock:
            if not _FORKS:
                command = _command(request | {"environment": {}})
                return self._watched(launch_kernel(command, env=_environment()))
            self.warm_up()
            assert self._warm and self._warm.stdin and self._warm.stdout
            line = json.dumps(request | {"environment": _environment()})
            print(line, file=self._warm.stdin, flush=True)
            if not (pid := self._warm.stdout.readline()):
                raise RuntimeError("no kernel could be started")
            return self._watched(_Forked(int(pid)))

    def _watched(self, process: Any) -> Any:
        self._processes = [*(each for each in self._processes if each.poll() is None), process]
        if self._stopped:
            process.kill()
        return process

    def stop(self) -> None:
        """End them all at once."""
        self._stopped = True
        for process in reversed(self._processes):
            process.kill()
            process.wait()


def _command(request: dict[str, Any] | None) -> list[str]:
    orders = json.dumps([[str(Path(each).absolute()) for each in sys.path], request, WARM])
    return [sys.executable, "-P", "-Xfrozen_modules=off", launcher.__file__, orders]


def _environment() -> dict[str, str]:
    inline = {"MPLBACKEND": "module://matplotlib_inline.backend_inline"}
    return {**_MALLOC, **os.environ, **dict.fromkeys(_THREADS, "1"), **inline}
