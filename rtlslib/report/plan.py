"""Which notebooks a study needs, and with which parameters.

Each notebook's metadata says what it `needs` of the survey and which chapters it `reads`. A run is
given only the parts of the study that bear on it, so an edit elsewhere leaves its result valid.
"""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from rtlslib import macs
from rtlslib.errors import InputError, about
from rtlslib.files import NOTEBOOKS
from rtlslib.report.executed import Notebook
from rtlslib.report.runs import Run
from rtlslib.report.study import Configuration, Study
from rtlslib.report.variants import Variant

Facts = dict[str, Any]  # see `case.survey_facts`


def plan(study: Study, facts_about: Callable[[Study], Facts]) -> list[Run]:
    """The runs, in reading order. `facts_about` gives `case.survey_facts`, perhaps from a cache."""
    facts = {} if study.benchmark else facts_about(study)
    runs: list[tuple[Notebook, Run]] = []
    for path, notebook in chapters(study, facts.get("features", {})).items():
        if notebook.setting("each") == "configuration":
            runs += [(notebook, run) for run in _each_variant(path, study, facts)]
        elif notebook.setting("each") == "survey":
            runs += [(notebook, run) for run in _each_survey(path, study)]
        else:
            runs.append((notebook, Run(path, study.basics(benchmark=study.benchmark))))
    for notebook, run in runs:
        if reads := set(notebook.setting("reads")) - {notebook.chapter}:
            run.needs = [need for other, need in runs if other.chapter in reads]
    return [run for _, run in runs]


def chapters(study: Study, features: dict[str, bool]) -> dict[Path, Notebook]:
    """The notebooks that apply to a survey with these features, then those that the study lists."""
    folder = study.chapters or NOTEBOOKS
    listed = {path.resolve(): Notebook.read(path) for path in study.notebooks}
    found = {path.resolve(): Notebook.read(path) for path in sorted(folder.glob("[!.]*.ipynb"))}
    own = {notebook.chapter for notebook in listed.values() if notebook.setting("chapter")}
    found = {
        path: notebook
        for path, notebook in found.items()
        if bool(notebook.setting("benchmark")) == bool(study.benchmark)
        and all(features.get(need) for need in notebook.setting("needs"))
        and (not study.only or path.stem in study.only)
        and not (notebook.chapter in own and path.stem == notebook.chapter)
    }
    if not (found or listed):
        raise InputError(f"{folder}: holds no notebook that applies to this study")
    return found | listed


def _each_survey(path: Path, study: Study) -> Iterator[Run]:
    for number, (name, own) in enumerate(study.surveys().items(), 1):
        kept = {key: getattr(study, key) for key in ("methods", "sweep", "configurations")}
        file = f"survey-{number}.yaml"
        yield Run(path, own.basics(**kept), {"survey": name}, name, study_file=file)


def _each_variant(path: Path, study: Study, facts: Facts) -> Iterator[Run]:
    usual = {name: Configuration(**own) for name, own in facts["configurations"].items()}
    configurations = study.configurations or usual
    configurations = configurations | {name: Configuration() for name in facts["every_ap"]}
    variants = study.variants(configurations)
    _check(study, variants, facts)

    def as_declared(variant: Variant) -> bool:
        known = not study.methods or variant.name in study.methods
        return known and variant.configuration in configurations

    # A kernel takes longer to start than a small model to score, so unswept methods share one.
    leaders: dict[str, Run] = {}
    for variant in variants:
        name = variant.configuration
        if as_declared(variant) and not variant.swept and name in leaders:
            leaders[name].parameters.setdefault("rivals", []).append(variant.name)
            continue
        parameters: dict[str, Any] = {"configuration": name, "method": variant.name, "out": ""}
        if not as_declared(variant):
            parameters |= {"keep": variant.keep, "drop": variant.drop, "settings": variant.settings}
        elif variant.swept:
            parameters["settings"] = variant.swept
        own = {name: configurations[name]} if name in configurations else {}
        run = Run(path, study.basics(configurations=own, methods=study.methods), parameters)
        run.label = variant.label if variant.swept or name in leaders else name
        if as_declared(variant):
            leaders.setdefault(name, run)
        yield run


def _check(study: Study, variants: list[Variant], facts: Facts) -> None:
    for variant in variants:
        with about(f"configuration {variant.configuration!r}"):
            macs.dropped(facts["aps"], variant.keep, variant.drop)
        if variant.settings.get("headings") and not facts["features"]["headings"]:
            raise InputError("the study sets `headings`, but the survey has none")
    for suffix in study.explore.compare:
        macs.resolve(suffix, facts["aps"])
