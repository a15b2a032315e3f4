"""Run what has changed, then replace the report."""

import json
import re
import sys
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, CancelledError, Future, wait
from contextlib import ExitStack
from functools import cache, partial
from pathlib import Path

from filelock import FileLock, Timeout
from tqdm import tqdm

from rtlslib.errors import InputError, require
from rtlslib.files import replacing
from rtlslib.report.plan import Facts, Files, Task, plan
from rtlslib.report.stitch import stitch
from rtlslib.report.store import Store
from rtlslib.report.study import Study


class NotebookFailed(InputError):
    pass


def build_report(
    study: Study, out: Path, jobs: int | None = None, scheduler: str | None = None
) -> Path:
    """Write report.html, results.csv and the executed notebooks to `out`, and return the first.

    Nothing there is replaced until every notebook has run.
    """
    store = Store(out / ".cache")
    tasks, title = plan(study, partial(_facts, store))
    with _lock(store.folder):
        outputs = _run(tasks, store, out, jobs, scheduler)
        checksums = {
            name: store.digest(data)
            for task in tasks
            for name, data in task.inputs.items()
            if name != "study.yaml"
        }
        chapters = [(task, outputs[task]["notebook.ipynb"]) for task in tasks]
        files = {f"notebooks/{_file_name(task, tasks)}": data for task, data in chapters}
        files["results.csv"] = outputs[tasks[-1]]["results.csv"]
        files["report.html"] = stitch(title, study, chapters, checksums).encode()
        _publish(files, out)
        store.prune()
    return out / "report.html"


def _facts(store: Store, study: Study, inputs: Files) -> Facts:
    key = store.key("facts", inputs)
    if (stored := store.get(key)) is None:
        from rtlslib.report.case import survey_facts

        store.put(key, stored := {"facts.json": json.dumps(survey_facts(study)).encode()})
    return json.loads(stored["facts.json"])


def _lock(folder: Path) -> ExitStack:
    lock, held = FileLock(folder / "lock"), ExitStack()
    try:
        held.enter_context(lock.acquire(timeout=0))
    except Timeout:
        print("Waiting for another run that writes to this folder.", file=sys.stderr)
        held.enter_context(lock.acquire())
    return held


def _run(
    tasks: list[Task], store: Store, out: Path, jobs: int | None, scheduler: str | None
) -> dict[Task, Files]:
    outputs: dict[Task, Files] = {}
    waiting, executed = list(tasks), 0
    running: dict[Future, tuple[Task, str]] = {}
    with ExitStack() as stack:
        progress = stack.enter_context(tqdm(total=len(tasks), unit="notebook", disable=None))

        @cache
        def executor() -> Callable[..., Future]:
            from rtlslib.report import executors  # slow to import, and not needed if nothing runs

            pool = executors.dask_cluster(scheduler) if scheduler else executors.local_pool(jobs)
            return stack.enter_context(pool)

        while waiting or running:
            for task in [task for task in waiting if all(need in outputs for need in task.needs)]:
                waiting.remove(task)
                source, parameters, inputs = _recipe(task, outputs)
                key = store.key([store.digest(source), parameters], inputs)
                if stored := store.get(key):
                    outputs[task] = stored
                    progress.update()
                else:
                    running[executor()(source, parameters, inputs, store.library)] = task, key
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                task, key = running.pop(future)
                outputs[task] = _result(future, task, out / "failed" / _file_name(task, tasks))
                store.put(key, outputs[task])
                executed += 1
                progress.update()
                progress.write(f"[{len(outputs)}/{len(tasks)}] ran {task.name}", sys.stderr)
    print(f"{executed} notebooks run, {len(tasks) - executed} unchanged.", file=sys.stderr)
    return outputs


def _recipe(task: Task, outputs: dict[Task, Files]) -> tuple[bytes, dict, Files]:
    """A task's source, parameters and inputs. Standard parameters go where they are declared."""
    source = task.notebook.read_bytes()
    declared = _declared_parameters(source, task.notebook)
    standard = {"study": "study.yaml", "results": "results", "out": "out"}
    for name in task.parameters:
        require(f"parameter of {task.notebook.name}", name, declared)
    parameters = {name: standard[name] for name in declared if name in standard} | task.parameters
    earlier = {
        f"results/{number:04}/{name}": data
        for number, need in enumerate(task.needs)
        for name, data in outputs[need].items()
        if name != "notebook.ipynb" and (name.endswith(".json") or "results" in declared)
    }
    return source, parameters, task.inputs | earlier


def _declared_parameters(source: bytes, path: Path) -> list[str]:
    try:
        cells = json.loads(source)["cells"]
    except (ValueError, KeyError, TypeError):
        raise InputError(f"{path}: is not a notebook") from None
    code = ("".join(c["source"]) for c in cells if "parameters" in c["metadata"].get("tags", []))
    return re.findall(r"^(\w+)\s*[=:]", "\n".join(code), re.M)


def _result(future: Future, task: Task, keep_at: Path) -> Files:
    try:
        files, error = future.result()
    except (CancelledError, Exception) as lost:  # the cluster went away, or cannot import rtlslib
        files, error = {}, f"{type(lost).__name__}: {lost}"
    if error is None:
        return files
    message = f"{task.name} failed: {error}"
    if "notebook.ipynb" in files:
        with replacing(keep_at) as file:
            file.write(files["notebook.ipynb"])
        message += f"\nThe notebook is kept as {keep_at}."
    raise NotebookFailed(message)


def _file_name(task: Task, tasks: list[Task]) -> str:
    def stem(task: Task) -> str:
        return re.sub(r"[^a-z0-9_]+", "-", f"{task.notebook.stem} {task.label}".lower())[:90].strip(
            "-"
        )

    namesakes = [other for other in tasks[: tasks.index(task)] if stem(other) == stem(task)]
    return stem(task) + (f"~{len(namesakes) + 1}" if namesakes else "") + ".ipynb"


def _publish(files: Files, out: Path) -> None:
    """Write every changed file as a draft first, so a full disk cannot leave half a report."""
    listing = out / ".cache" / "published.json"
    before = json.loads(listing.read_bytes()) if listing.exists() else []
    with ExitStack() as drafts:
        drafts.enter_context(replacing(listing)).write(json.dumps(list(files)).encode())
        for name, data in files.items():
            if not (out / name).exists() or (out / name).read_bytes() != data:
                draft = drafts.enter_context(replacing(out / name))
                draft.write(data)
                draft.flush()
    for name in {Path(name).name for name in before if name not in files}:
        (out / "notebooks" / name).unlink(missing_ok=True)
    for name in files:
        (out / "failed" / Path(name).name).unlink(missing_ok=True)
