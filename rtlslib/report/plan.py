"""Which notebooks a study needs, with which parameters and inputs.

A task is given only the parts of the study that bear on it, so an edit elsewhere leaves its
stored result valid.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from rtlslib import macs
from rtlslib.errors import InputError
from rtlslib.files import NOTEBOOKS, survey_files
from rtlslib.io import datasets
from rtlslib.report.study import Configuration, Study, load_study

Files = dict[str, bytes]  # by relative path
Facts = dict[str, Any]  # see `case.survey_facts`
_TUNED = {"radio_map": "results/0000/settings.json"}  # for a task that needs only the radio map
_FOR_THE_RUNNER = {
    "title",
    "question",
    "references",
    "notebooks",
    "configurations",
    "sweep",
    "benchmark",
}


@dataclass(eq=False)
class Task:
    notebook: Path
    inputs: Files
    parameters: dict[str, Any] = field(default_factory=dict)
    label: str = ""  # tells apart the runs of one notebook
    needs: list["Task"] = field(default_factory=list)  # whose outputs appear under results/
    in_report: bool = True

    @property
    def name(self) -> str:
        return f"{self.notebook.name} ({self.label})" if self.label else self.notebook.name


def data_inputs(study: Study) -> Files:
    """The study's data files, and a study file that names them by relative paths."""
    inputs: Files = {}
    settings = study.model_dump(mode="json", exclude=_FOR_THE_RUNNER, exclude_defaults=True)
    for key, path in study.files.items():
        name = path.resolve().name if path.is_dir() else path.name
        settings[key] = f"{key}/{name}"
        for file in survey_files(path):
            inputs[Path(key, name, file.relative_to(path)).as_posix()] = file.read_bytes()
    return inputs | {"study.yaml": yaml.safe_dump(settings).encode()}


def plan(study: Study, facts_about: Callable[[Study, Files], Facts]) -> tuple[list[Task], str]:
    """The tasks in reading order, and the report's title."""
    if study.benchmark:
        return _benchmark(study), study.title or "Benchmark"
    inputs = data_inputs(study)
    facts = facts_about(study, inputs)
    usual = {name: Configuration(**values) for name, values in facts["configurations"].items()}
    configurations = study.configurations or usual
    _check(study, configurations, facts)

    def task(notebook: str | Path, own: dict[str, Configuration], **options: Any) -> Task:
        listed = {name: chosen.model_dump(exclude_defaults=True) for name, chosen in own.items()}
        addition = yaml.safe_dump({"configurations": listed}, sort_keys=False).encode()
        study_file = {"study.yaml": inputs["study.yaml"] + addition}
        return Task(NOTEBOOKS / notebook, inputs | study_file, **options)

    radio_map = task("03_radio_map.ipynb", {})
    models = []
    for name, chosen in configurations.items():
        for number, point in enumerate(study.sweep_points):
            # The radio map has no kNN settings, so it runs once for each choice of APs.
            in_own_chapter = (
                name == "all APs" and chosen == Configuration() and not study.most_heard
            )
            with_map = number == 0 and not chosen.knn and not in_own_chapter
            parameters = {"configuration": name, **point}
            parameters |= _TUNED if with_map else {}
            options = {
                "label": ", ".join([name, *(f"{key}={value}" for key, value in point.items())]),
                "needs": [radio_map] if with_map else [],
                "in_report": number == 0,
            }
            models.append(
                task("04_modeling.ipynb", {name: chosen}, parameters=parameters, **options)
            )
    chapters = [task("05_toolbox.ipynb", {})]
    if facts["walks"]:
        chapters.append(task("06_walks.ipynb", {}, parameters=_TUNED, needs=[radio_map]))
    chapters += [task(notebook.resolve(), {}) for notebook in study.notebooks]
    comparison = task("08_comparison.ipynb", configurations, needs=[*models, radio_map, *chapters])
    appendices = [task("01_cleaning.ipynb", {}), task("02_exploration.ipynb", {})]
    title = study.title or f"Indoor positioning: {facts['name']}"
    if study.simulated and "simulated" not in title.lower():
        title += " (simulated)"
    return [radio_map, *appendices, *models, *chapters, comparison], title


def _check(study: Study, configurations: dict[str, Configuration], facts: Facts) -> None:
    for name, chosen in configurations.items():
        try:
            macs.dropped(facts["aps"], chosen.keep, chosen.drop)
        except InputError as error:
            raise InputError(f"configuration {name!r}: {error}") from None
    for suffix in study.explore.compare:
        macs.resolve(suffix, facts["aps"])
    headings = [settings.headings for settings in (study.knn, *configurations.values())]
    if (any(headings) or "headings" in study.sweep) and not facts["headings"]:
        raise InputError("the study sets `headings`, but the survey has none")


def _benchmark(study: Study) -> list[Task]:
    tasks = []
    for name in study.benchmark:
        try:
            inputs = data_inputs(load_study(None, dataset=name))
        except datasets.MissingData as missing:
            logging.getLogger("rtlslib").warning("Leaving out %s. %s", name, missing)
        else:
            tasks.append(Task(NOTEBOOKS / "09_benchmark.ipynb", inputs, label=name))
    if not tasks:
        raise datasets.MissingData("none of the benchmark's surveys is here")
    return [*tasks, Task(NOTEBOOKS / "10_leaderboard.ipynb", {}, needs=list(tasks))]
