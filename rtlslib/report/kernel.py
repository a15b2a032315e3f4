"""Running one notebook under papermill, in a folder of its own. Bytes go in and bytes come out."""

import json
import logging
import os
import tempfile
import time
from functools import cache
from pathlib import Path
from typing import Any

import papermill
from jupyter_client import AsyncKernelManager
from jupyter_client.kernelspec import KernelSpec
from traitlets.config import Config

from rtlslib.report import imports
from rtlslib.report.launcher import IMPORTS
from rtlslib.report.processes import Kernels
from rtlslib.report.store import Job, Outcome, library_hash

CELL_SECONDS = 3600
logging.getLogger("papermill").addHandler(logging.NullHandler())  # we report its errors ourselves


def run_notebook(job: Job, inputs: dict[str, bytes], kernels: Kernels | None = None) -> Outcome:
    """Run a job among its `inputs`, by file name. Without `kernels`, this is a cluster's worker."""
    if library_hash() != job.library:
        return Outcome(error="rtlslib or its packages differ from those that the run started with")
    with tempfile.TemporaryDirectory(prefix="rtls", ignore_cleanup_errors=True) as name:
        folder = Path(name).resolve()
        for path, data in (inputs | {".source.ipynb": job.source}).items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(data)
        modules = (
            {own: own for own in job.modules} if kernels else imports.copies(job.modules, folder)
        )
        started = time.time()
        outcome = _execute(job, folder, list(modules), kernels or _workers_kernels(job.library))
        if not outcome.error and (folder / IMPORTS).exists():
            files = json.loads((folder / IMPORTS).read_bytes())
            outcome.imports = imports.describe(files, modules, started)
    if library_hash() != job.library:
        outcome.error = "rtlslib was changed while the notebook ran"
    return outcome


@cache
def _workers_kernels(library: str) -> Kernels:
    return Kernels()


def _execute(job: Job, folder: Path, modules: list[str], kernels: Kernels) -> Outcome:
    class Manager(AsyncKernelManager):
        @property
        def kernel_spec(self) -> KernelSpec:
            return KernelSpec(argv=["python"], language="python")

        async def _async_launch_kernel(self, kernel_cmd: list[str], **options: Any) -> None:
            provisioner: Any = self.provisioner
            provisioner.process = kernels.start(folder, self.connection_file, modules)
            provisioner.pid = provisioner.pgid = provisioner.process.pid

    config, outcome, executed = Config(), Outcome(), folder / ".executed.ipynb"
    # Kernels that start together race for TCP ports. A socket's path must be short.
    with tempfile.TemporaryDirectory(dir="/tmp" if os.name == "posix" else None) as sockets:
        if os.name == "posix":
            config.KernelManager.transport, config.KernelManager.ip = "ipc", f"{sockets}/k"
        try:
            papermill.execute_notebook(
                folder / ".source.ipynb",
                executed,
                job.parameters,
                kernel_name="python3",
                language="python",
                progress_bar=False,
                request_save_on_cell_execute=False,
                execution_timeout=CELL_SECONDS,
                kernel_manager_class=Manager,
                shutdown_kernel="immediate",
                config=config,
            )
        except papermill.PapermillExecutionError as error:
            outcome.error = f"cell {error.exec_count}: {error.ename}: {error.evalue}"
        except Exception as error:  # a dead kernel, a time limit or a notebook that is not one
            outcome.error = f"{type(error).__name__}: {error}"
    if executed.exists():
        notebook = json.loads(executed.read_bytes())
        notebook["metadata"]["papermill"] |= {"input_path": None, "output_path": None}
        outcome.notebook = (json.dumps(notebook, indent=1, ensure_ascii=False) + "\n").encode()
    return outcome
