"""From a study to its report: plan, run, stitch, publish."""

import json
import sys
from collections.abc import Iterable
from functools import partial
from pathlib import Path

from rtlslib.errors import printable
from rtlslib.files import NOTEBOOKS
from rtlslib.report import imports
from rtlslib.report.plan import Facts, plan
from rtlslib.report.publish import publish, require_free, turn
from rtlslib.report.runner import Runner
from rtlslib.report.runs import file_names
from rtlslib.report.staging import for_folder
from rtlslib.report.store import Outcome
from rtlslib.report.study import Study
lazy from rtlslib.report.case import survey_facts
lazy from rtlslib.report.stitch import stitch


def build_report(
    study: Study, out: Path, jobs: int | None = None, scheduler: str | None = None
) -> Path:
    """Write the report, its results and the executed notebooks to `out`; return the report's path.

    `jobs` notebooks run at once, or they run on the Dask cluster at `scheduler`. Nothing is
    replaced until every one has run.
    """
    own = [*study.notebooks, *(study.chapters.glob("*.ipynb") if study.chapters else [])]
    inputs = [*study.data_files, *own, *filter(None, [study.file])]
    modules = _module_folders(study, own)
    require_free(out, inputs, ["notebooks/study.yaml"])
    with turn(out, "report"), Runner(out, modules, jobs, scheduler) as runner:
        runs = plan(study, partial(_facts, runner))
        studies = {run.study_file: run.study for run in runs} | {"study.yaml": study}
        names = [*file_names(runs).values(), *studies]
        require_free(out, inputs, (f"notebooks/{name}" for name in names))
        outcomes = runner.run(runs)

        notebooks = {name: outcome.notebook for name, outcome in outcomes.items()}
        # What the executed notebooks need to run again where they lie.
        beside = {name: for_folder(each, out / "notebooks") for name, each in studies.items()}
        beside |= _own_modules(outcomes.values(), modules, out / "notebooks")
        files = {f"notebooks/{name}": data for name, data in (notebooks | beside).items()}
        page = publish(files | _stitched(runner, notebooks, study), out, inputs)
        runner.store.prune()
    return page


def _facts(runner: Runner, study: Study) -> Facts:
    def compute() -> dict[str, bytes]:
        return {"facts.json": json.dumps(survey_facts(study)).encode()}

    stored = runner.store.remembered("facts", runner.staged(study.basics()), compute)
    facts = json.loads(stored["facts.json"])
    for note in facts["notes"]:
        print(printable(note), file=sys.stderr)
    return facts


def _stitched(runner: Runner, notebooks: dict[str, bytes], study: Study) -> dict[str, bytes]:
    def compute() -> dict[str, bytes]:
        return stitch(notebooks, study)

    return runner.store.remembered([study.model_dump_json(), *notebooks], notebooks, compute)


def _module_folders(study: Study, notebooks: list[Path]) -> list[Path]:
    """Beside the user's notebooks and study file, unless the study names no code of theirs."""
    folders = [notebook.resolve().parent for notebook in notebooks]
    folders = [folder for folder in folders if folder != NOTEBOOKS.resolve()]
    if folders or study.has_own_methods:
        folders.append(study.folder)
    return list(dict.fromkeys(folders))


def _own_modules(outcomes: Iterable[Outcome], folders: list[Path], to: Path) -> dict[str, bytes]:
    files = {file for outcome in outcomes for file in imports.own_files(outcome.imports)}
    return {
        file.relative_to(folder).as_posix(): file.read_bytes()
        for file in files
        for folder in [each for each in folders if file.is_relative_to(each)][:1]
        if folder != to.resolve()
    }
