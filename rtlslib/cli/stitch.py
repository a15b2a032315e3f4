"""Make one report from executed notebooks."""

from argparse import ArgumentParser, Namespace
from pathlib import Path

lazy from rtlslib.files import NOTEBOOKS
lazy from rtlslib.report.executed import Notebook
lazy from rtlslib.report.publish import publish, require_free
lazy from rtlslib.report.runner import run_once
lazy from rtlslib.report.stitch import check, stitch


def arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("notebooks", nargs="+", type=Path, metavar="NOTEBOOK", help="run by papermill or Jupyter")
    add("--out", required=True, type=Path, metavar="DIR", help="for report.html and results.csv")


def run(args: Namespace) -> None:
    require_free(args.out, args.notebooks)
    distinct = {path.resolve(): path for path in args.notebooks}.values()
    notebooks = {str(path): path.read_bytes() for path in distinct}
    runs = check(notebooks)
    benchmark = any(run.setting("benchmark") for run in runs)
    kind, last = ("benchmark", "10_leaderboard") if benchmark else ("trial", "08_comparison")
    scored = [run for run in runs if any(run.carried(kind))]
    if scored and not any(run.setting("summary") for run in runs):
        inputs = {f"{n}/{Path(run.name).name}": notebooks[run.name] for n, run in enumerate(scored)}
        parameters = {"study": _study_file(scored[0]), "runs": list(inputs)}
        notebooks[last] = run_once(NOTEBOOKS / f"{last}.ipynb", parameters, inputs)
    print(publish(stitch(notebooks), args.out, args.notebooks))


def _study_file(run: Notebook) -> str | None:
    """The study file that papermill gave a run, if it is still there; it has the floor plans."""
    study = Path(str(run.metadata.get("papermill", {}).get("parameters", {}).get("study")))
    return str(study.resolve()) if study.suffix in (".yaml", ".yml") and study.is_file() else None
