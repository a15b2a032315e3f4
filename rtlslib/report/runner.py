"""Run the notebooks that have changed, each when those that it reads are done."""

import json
import os
import re
import sys
from collections import Counter
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import ExitStack
from functools import cache
from pathlib import Path
from typing import Any

from tqdm import tqdm

from rtlslib.errors import InputError, require
from rtlslib.report import imports
from rtlslib.report.processes import Kernels
from rtlslib.report.publish import keep_failed
from rtlslib.report.runs import Run, file_names
from rtlslib.report.staging import with_data
from rtlslib.report.store import Job, Outcome, Store, library_hash
from rtlslib.report.study import Study
lazy from rtlslib.report import executors


class Runner(ExitStack):
    """Runs notebooks for the report in `out`: `jobs` at once, or on the Dask cluster `scheduler`.

    `modules` are the folders that they may import from. Leaving its `with` ends every kernel.
    """

    def __init__(
        self, out: Path, modules: list[Path], jobs: int | None = None, scheduler: str | None = None
    ) -> None:
        super().__init__()
        self.out, self.store = out, Store(out / ".cache")
        self._modules, self._scheduler = list(map(str, modules)), scheduler
        cores = len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count()
        self._jobs = jobs or cores or 1
        self._kernels, self._read = Kernels(), cache(Path.read_bytes)
        self._submit: Callable[..., Future[Outcome]] | None = None
        self.callback(self._kernels.stop)
        if not (scheduler or any(self.store.folder.glob("*.zip"))):  # so everything will run
            self._kernels.warm_up()

    def staged(self, study: Study, name: str = "study.yaml") -> dict[str, bytes]:
        """A study's file and its data, as a notebook is given them."""
        return with_data(study, name, self._read)

    def run(self, runs: list[Run]) -> dict[str, Outcome]:
        """The outcome of each run, by the file name of its executed notebook."""
        names = file_names(runs)
        readers = Counter(need for run in runs for need in run.needs)
        # First what others wait for, then the long notebooks, so that no core idles at the end.
        waiting = sorted(runs, key=lambda run: (-readers[run], -len(self._read(run.notebook))))
        done: dict[Run, Outcome] = {}
        running: dict[Future[Outcome], tuple[Run, str]] = {}
        executed = 0
        with tqdm(total=len(runs), unit="notebook", disable=None) as progress:
            while waiting or running:
                ready = [run for run in waiting if all(need in done for need in run.needs)]
                if not (ready or running):
                    raise InputError(f"{waiting[0].name} reads notebooks that read it in turn")
                for run in ready:
                    if len(running) == self._jobs and not self._scheduler:
                        break
                    waiting.remove(run)
                    job, inputs = self._job(run, {names[n]: done[n].notebook for n in run.needs})
                    key = self.store.key([job.parameters], inputs | {".source": job.source})
                    if stored := self._stored(key):
                        done[run] = stored
                    else:
                        running[self._executor()(job, inputs)] = run, key
                for future in wait(running, return_when=FIRST_COMPLETED).done:
                    run, key = running.pop(future)
                    done[run] = self._store(key, self._outcome(future, run, names[run]))
                    executed += 1
                    progress.write(f"[{len(done)}/{len(runs)}] ran {run.name}", sys.stderr)
                progress.update(len(done) - progress.n)
        print(f"{executed} notebooks run, {len(runs) - executed} unchanged.", file=sys.stderr)
        return {names[run]: done[run] for run in runs}

    def _job(self, run: Run, needs: dict[str, bytes]) -> tuple[Job, dict[str, bytes]]:
        source = self._read(run.notebook)
        declared = _declared_parameters(source, run.notebook)
        for name in run.parameters:
            require(f"parameter of {run.notebook.name}", name, declared)
        standard = {"study": run.study_file, "runs": list(needs), "out": "."}
        parameters = {name: standard[name] for name in declared if name in standard}
        job = Job(source, parameters | run.parameters, self.store.library, self._modules)
        return job, self.staged(run.study, run.study_file) | needs

    def _executor(self) -> Callable[..., Future[Outcome]]:
        if self._submit is None:
            if not self._scheduler:
                self._kernels.warm_up()
            if self._scheduler:
                self._submit = self.enter_context(executors.dask_cluster(self._scheduler))
            else:
                self._submit = self.enter_context(executors.local_pool(self._jobs, self._kernels))
        return self._submit

    def _outcome(self, future: Future[Outcome], run: Run, name: str) -> Outcome:
        try:
            outcome = future.result()
        except (CancelledError, Exception) as lost:  # the cluster went away, or lacks rtlslib
            outcome = Outcome(error=f"{type(lost).__name__}: {lost}")
        if outcome.error is None:
            return outcome
        message = f"{run.name} failed: {outcome.error}"
        if outcome.notebook:
            message += f"\nThe notebook is kept as {keep_failed(name, outcome.notebook, self.out)}."
        raise InputError(message)

    @property
    def _search_path(self) -> list[str]:
        """If this changes, the name of a module of the user's may mean another file."""
        given = os.environ.get("PYTHONPATH", "").split(os.pathsep)
        return [*(str(Path(each).absolute()) for each in given if each), *self._modules]

    def _store(self, key: str, outcome: Outcome) -> Outcome:
        record = json.dumps([imports.dated(outcome.imports), self._search_path]).encode()
        self.store.put(key, {"notebook.ipynb": outcome.notebook, "imports.json": record})
        return outcome

    def _stored(self, key: str) -> Outcome | None:
        if (stored := self.store.get(key)) is None:
            return None
        stamps, search_path = json.loads(stored["imports.json"])
        moved = imports.own_files(stamps) and search_path != self._search_path
        valid = not moved and imports.unchanged(stamps)
        return Outcome(stored["notebook.ipynb"], imports=stamps) if valid else None


def run_once(notebook: Path, parameters: dict[str, Any], inputs: dict[str, bytes]) -> bytes:
    """A notebook, executed among these files."""
    with executors.local_pool(1, Kernels()) as submit:
        outcome = submit(Job(notebook.read_bytes(), parameters, library_hash()), inputs).result()
    if outcome.error:
        raise InputError(f"{notebook.name} failed: {outcome.error}")
    return outcome.notebook


def _declared_parameters(source: bytes, path: Path) -> list[str]:
    try:
        cells = json.loads(source)["cells"]
    except ValueError, KeyError, TypeError:
        raise InputError(f"{path}: is not a notebook") from None
    code = ("".join(c["source"]) for c in cells if "parameters" in c["metadata"].get("tags", []))
    return re.findall(r"^(\w+)\s*[=:]", "\n".join(code), re.M)
