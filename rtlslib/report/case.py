"""A study's data, read and cleaned: where every notebook starts."""

from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from IPython import get_ipython

from rtlslib import __version__, macs, validation
from rtlslib.errors import InputError, about
from rtlslib.files import sha256, survey_files
from rtlslib.io import datasets
from rtlslib.io.readers import read_survey
from rtlslib.prepare.cleaning import readings_per_ap, without_ad_hoc
from rtlslib.prepare.twins import find_twins
from rtlslib.prepare.visits import later_visits
from rtlslib.report import sections
from rtlslib.report.show import count, text
from rtlslib.report.store import versions
from rtlslib.report.study import FILE_KEYS, Configuration, Study, load_study
from rtlslib.survey import Survey
from rtlslib.validation import Folds
lazy from rtlslib.io.simulate import Building
lazy from rtlslib.plots.plans import FloorPlan

EVERY_AP = "every AP heard"  # the configuration that ignores a study's `most_heard`
MOST_QUERIES = 2000  # held-out scans that a report scores; plenty to rank methods by
_MOST_WITHOUT_TEST = 25_000  # where they give the headline figures too
_VALIDATION = {"group_by", "folds", "repeats", "seed", "average"}


@dataclass
class Case:
    """A study with its surveys. `raw_train` and `raw_test` are as read; all else is cleaned.

    With `every_ap`, the surveys keep the APs that the study's `most_heard` would trim.
    """

    study: Study
    raw_train: Survey
    raw_test: Survey | None
    every_ap: bool = False

    @property
    def name(self) -> str:
        """What to call the survey."""
        if self.study.dataset:
            return datasets.DATASETS[self.study.dataset].title
        return self.study.train.name if self.study.train else "a simulated building"

    @property
    def unit(self) -> str:
        """Of every length; degrees have become metres."""
        return self.raw_train.unit

    @cached_property
    def plans(self) -> list[FloorPlan]:
        """The floor plans to draw under maps."""
        return self.study.plans(self.raw_train)

    @cached_property
    def aps(self) -> list[str]:
        """The APs of `train`, most heard first."""
        heard = readings_per_ap(self._labelled).index
        return list(heard if self.every_ap else heard[: self.study.most_heard])

    @cached_property
    def train(self) -> Survey:
        """The labelled training scans."""
        return self._clean(self._labelled)

    @cached_property
    def _labelled(self) -> Survey:
        labelled, survey = self.raw_train.position_ids >= 0, without_ad_hoc(self.raw_train)
        return survey if labelled.all() else survey.take(labelled)

    @cached_property
    def test(self) -> Survey | None:
        """The test scans, if there are any."""
        return None if self.raw_test is None else self._clean(self.raw_test)

    def _clean(self, survey: Survey) -> Survey:
        survey = without_ad_hoc(survey).in_metres(self.raw_train.centre)
        return survey.keep(self.aps) if self.study.most_heard and not self.every_ap else survey

    @cached_property
    def queries(self) -> Survey | None:
        """The test set as it is put to a model."""
        return self.test and validation.as_queries(self.test, self.train, self.features["averaged"])

    @cached_property
    def folds(self) -> Folds:
        """The folds on which every model of the study is cross-validated."""
        if file := self.study.fold_file:
            try:
                return Folds.from_table(self.train, pd.read_csv(file))
            except (KeyError, ValueError) as error:
                raise InputError(f"{file}: expected x, y and fold ({error})") from None
        options = self.study.model_dump(include=_VALIDATION)
        most = _MOST_WITHOUT_TEST if self.raw_test is None else MOST_QUERIES
        return Folds.draw(self.train, **options, most=most)

    @property
    def scored(self) -> Survey:
        """The scans behind the headline figures: the test set's, or else the held-out ones."""
        return self.folds.queries if self.queries is None else self.queries

    def with_options(self, test: bool = True, **changes: Any) -> Case:
        """The same data under a changed study, perhaps without its test set."""
        study = self.study.model_copy(update=changes)
        return replace(self, study=study, raw_test=self.raw_test if test else None)

    @cached_property
    def short(self) -> dict[str, str]:
        """A short name for every AP of either set."""
        return macs.short_names({*self.raw_train.aps, *(self.raw_test or self.raw_train).aps})

    @cached_property
    def twins(self) -> dict[str, str]:
        """Each MAC that repeats a stronger one's router, with that stronger MAC."""
        return find_twins(self.train)

    @cached_property
    def featured(self) -> list[str]:
        """The APs that figures show one by one: all of a few, or else eight different routers."""
        aps, sites = self.aps[: self.study.most_heard], self.train.access_points
        distinct = aps if len(aps) <= 8 else [ap for ap in aps if ap not in self.twins]
        shown = sorted(distinct, key=lambda ap: sites is None or ap not in sites.index)
        asked = [self.train.resolve(suffix) for suffix in self.study.explore.compare]
        return list(dict.fromkeys([*asked, *shown]))[:8]

    def shortened(self, survey: Survey) -> Survey:
        """A survey whose APs go by their `short` names, for figures and tables."""
        names = survey.readings["ap"].cat.rename_categories(self.short)
        sites = None if survey.access_points is None else survey.access_points.rename(self.short)
        return replace(survey, readings=survey.readings.assign(ap=names), access_points=sites)

    @cached_property
    def configurations(self) -> dict[str, Configuration]:
        """The study's own, or else all APs, the selected ones, and one MAC for each router."""
        found = dict(self.study.configurations)
        if not found:
            found = {"all APs": Configuration(), "selected APs": Configuration(select="all")}
            found |= {"one MAC per router": Configuration(select="routers")} if self.twins else {}
        return found | ({EVERY_AP: Configuration()} if self.study.most_heard else {})

    @cached_property
    def features(self) -> dict[str, bool]:
        """What the survey has, by the names that notebooks and their cells may need."""
        train, test = self.train, self.test
        walks = train.has("walk", "time", "x") and train.varies("walk")
        test_walks = train.has("x") and test is not None and test.has("walk", "time", "x")
        return {
            "coordinates": train.has("x"),
            "distances": train.has("x") and (test is None or test.has("x")),
            "headings": train.varies("heading"),
            **{f"{name}s": train.varies(name) for name in ("building", "floor", "room", "device")},
            "times": train.has("time"),
            "walks": walks,
            "test_walks": test_walks,
            "any_walks": walks or test_walks,
            "access_points": train.has("x") and train.access_points is not None,
            "frequencies": "frequency" in train.readings
            and bool(train.readings["frequency"].count()),
            "test_headings": test is not None and test.has("x", "heading"),
            "repeats": bool(np.median(np.bincount(train.position_ids)) > 1),
            "later_visits": later_visits(train, test),
            "test": test is not None,
            "averaged": self.study.average or (test is None and bool(self.study.fold_file)),
            "target": self.study.target is not None,
            "simulated": self.study.simulated,
            "public": bool(self.study.dataset),
        }

    @cached_property
    def notes(self) -> list[str]:
        """What the readers left out or assumed, and what is known of a public survey."""
        sets = {"Training set": self.raw_train, "Test set": self.queries}
        dataset = datasets.DATASETS.get(self.study.dataset or "")
        degrees = "Longitude and latitude became metres east and north of the survey's centre."
        return [
            *[degrees] * self.raw_train.degrees,
            *([dataset.note] if dataset and dataset.note else []),
            *(
                f"{name}: {note.removeprefix(f'{name}: ')}"
                for name, own in sets.items()
                if own
                for note in own.source.get("notes", [])
            ),
        ]

    @cached_property
    def about(self) -> dict[str, Any]:
        """What a notebook carries about its survey, so that a report needs nothing else."""
        study = self.study
        files = {
            key: [[file.name, sha256(file)] for file in survey_files(path)]
            for key in ("train", "test", "access_points", "fold_file")
            if (path := getattr(study, key))
        }
        hidden = {*FILE_KEYS, "floor_plans"}
        settings = study.basics().model_dump(mode="json", exclude=hidden, exclude_defaults=True)
        size = f"{count(len(self.train), 'scan')} of {count(len(self.aps), 'AP')}"
        return {
            "name": self.name,
            "title": f"Indoor positioning: {self.name}",
            "introduction": f"The survey is of **{text(self.name)}**: {size}.",
            "identity": [sha for key in ("train", "test") for _, sha in files.get(key, [])],
            "validation": [study.model_dump(include=_VALIDATION), files.get("fold_file")],
            "files": [pair for pairs in files.values() for pair in pairs],
            "credit": study.dataset and datasets.DATASETS[study.dataset].credit,
            "notes": self.notes,
            "settings": settings,
            "versions": {"rtlslib": __version__, **versions()},
            "features": self.features,
            "unit": self.unit,
            "origin": self.raw_train.centre if self.raw_train.degrees else None,
            "target": study.target,
            "protocol": study.protocol,
            "power": 2 if study.criterion == "sse" and self.train.has("x") else 1,
        }


def open_case(study: str | Path | Study = "mannheim", every_ap: bool = False) -> Case:
    """Read a study's data and, in a notebook, say which survey it is.

    `study` is a built-in name, a study file or a survey file. A simulated building stands in for
    Mannheim where its files cannot be had. `every_ap` is as for `Case`.

    >>> open_case("demo").features["headings"]
    True
    """
    try:
        study = study if isinstance(study, Study) else load_study(study)
    except datasets.MissingData:
        if study != "mannheim":
            raise
        study = load_study("demo")
    case = Case(study, *_read(study), every_ap)
    if get_ipython():  # elsewhere, `about` would be work for nothing
        sections.introduce(case.about)
    return case


def _read(study: Study) -> tuple[Survey, Survey | None]:
    if study.train is None:
        if not study.simulated:
            raise InputError("this study names no single survey")
        return Building().survey(), Building().visits()
    options: dict[str, Any] = {"columns": study.columns, "unheard": study.unheard}
    train = read_survey(study.train, access_points=study.access_points, **options)
    path = study.test or (study.train if "test" in train.source.get("parts", []) else None)
    test = study.on_plans(read_survey(path, part="test", **options)) if path else None
    return study.on_plans(train), test


def floor_plans(study: str | Path | None) -> list[FloorPlan]:
    """A study's floor plans. Its survey is read only if it has any."""
    try:
        loaded = load_study(study) if study else None
    except datasets.MissingData:
        return []
    return loaded.plans(_read(loaded)[0]) if loaded and loaded.plans() else []


def survey_facts(study: Study) -> dict[str, Any]:
    """What planning needs to know of the data. Refuses data that no notebook could use."""
    case = Case(study.basics(), *_read(study))
    with about(study.train or case.name):
        if not case.aps:
            raise InputError("no scan hears an access point")
        if min(len(np.unique(case.folds.survey.position_ids[r])) for r, _ in case.folds.splits) < 2:
            raise InputError("the survey has too few positions to cross-validate")
        if study.target and not case.features["distances"]:
            raise InputError("a target is a distance, so it needs scans with coordinates")
    with about(study.test or study.train or case.name):
        _ = case.queries
    _ = case.plans
    usual = {
        name: own.model_dump(exclude_defaults=True) for name, own in case.configurations.items()
    }
    return {
        "aps": case.aps,
        "features": case.features | {"headings": case.train.has("heading")},
        "notes": case.notes,
        "configurations": usual,
        "every_ap": [EVERY_AP] if study.most_heard else [],
    }
