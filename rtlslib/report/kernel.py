"""Running one notebook under papermill, in a folder of its own. Bytes go in and bytes come out."""

import os
import sys
import tempfile
import threading
from pathlib import Path
from typing import Any

import papermill
from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpec
from traitlets.config import Config

from rtlslib.report.store import library_hash

CELL_SECONDS = 3600
# One thread a kernel: kernels run side by side, and sums then do not depend on the core count.
_ENVIRONMENT = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")
_ENVIRONMENT["MPLBACKEND"] = "module://matplotlib_inline.backend_inline"


class Kernels:
    """The kernels that one run has started, so that it can end them all at once."""

    def __init__(self) -> None:
        self._processes: list[Any] = []
        self._lock, self._stopped = threading.Lock(), False

    def add(self, process: Any) -> None:
        with self._lock:
            self._processes.append(process)
        if self._stopped:
            self.stop()

    def stop(self) -> None:
        with self._lock:
            self._stopped = True
            for process in self._processes:
                process.kill()


def run_notebook(
    source: bytes,
    parameters: dict[str, Any],
    inputs: dict[str, bytes],
    library: str,
    kernels: Kernels | None = None,
) -> tuple[dict[str, bytes], str | None]:
    """The executed notebook with the files that it wrote, and the error if a cell failed."""
    if library_hash() != library:
        return {}, "rtlslib or its packages differ from those that the run started with"
    with tempfile.TemporaryDirectory(prefix="rtls", ignore_cleanup_errors=True) as name:
        folder = Path(name)
        for path, data in (inputs | {"source.ipynb": source}).items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(data)
        (folder / "out").mkdir()
        error = _execute(folder, parameters, kernels or Kernels())
        outputs = {path.name: path.read_bytes() for path in sorted((folder / "out").iterdir())}
    if library_hash() != library:
        error = "rtlslib was changed while the notebook ran"
    return outputs, error


def _execute(folder: Path, parameters: dict[str, Any], kernels: Kernels) -> str | None:
    class ThisPython(AsyncKernelManager):
        """The interpreter that rtls runs in, whichever kernels the machine has installed."""

        @property
        def kernel_spec(self) -> KernelSpec:
            command = [sys.executable, "-Xfrozen_modules=off", "-m", "ipykernel_launcher"]
            options = ["-f", "{connection_file}", "--HistoryManager.enabled=False"]
            env = _ENVIRONMENT | {"IPYTHONDIR": str(folder)}
            return KernelSpec(argv=command + options, language="python", env=env)

        async def _async_launch_kernel(self, kernel_cmd: list[str], **options: Any) -> None:
            with (folder / "kernel.log").open("wb") as log:
                await super()._async_launch_kernel(kernel_cmd, **options, stdout=log, stderr=log)
            kernels.add(getattr(self.provisioner, "process", None))

    config = Config()
    # Kernels that start together race for TCP ports. A socket's path must be short.
    with tempfile.TemporaryDirectory(dir="/tmp" if os.name == "posix" else None) as sockets:
        if os.name == "posix":
            config.KernelManager.transport, config.KernelManager.ip = "ipc", f"{sockets}/k"
        try:
            papermill.execute_notebook(
                folder / "source.ipynb",
                folder / "out" / "notebook.ipynb",
                parameters,
                kernel_name="python3",
                language="python",
                progress_bar=False,
                request_save_on_cell_execute=False,
                execution_timeout=CELL_SECONDS,
                resources={"metadata": {"path": str(folder)}},  # `cwd=` would move every thread
                kernel_manager_class=ThisPython,
                shutdown_kernel="immediate",
                config=config,
            )
        except papermill.PapermillExecutionError as error:
            return f"cell {error.exec_count}: {error.ename}: {error.evalue}"
        except Exception as error:  # a dead kernel, a time limit or a notebook that is not one
            return f"{type(error).__name__}: {error}"
    return None
