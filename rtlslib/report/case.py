"""A study's data, read and cleaned: where every notebook starts."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from rtlslib import macs, validation
from rtlslib.errors import InputError, require
from rtlslib.io import datasets
from rtlslib.io.readers import read_survey
from rtlslib.prepare.cleaning import readings_per_ap, without_ad_hoc
from rtlslib.prepare.twins import find_twins
from rtlslib.report.study import Configuration, Study, load_study
from rtlslib.survey import Survey
from rtlslib.validation import Folds

EVERY_AP = "every AP heard"  # the configuration that ignores a study's `most_heard`
MOST_QUERIES = 2000  # held-out scans that a report scores; plenty to rank methods by


@dataclass
class Case:
    """`raw_train` and `raw_test` are as read. All else is cleaned, labelled and in metres."""

    study: Study
    raw_train: Survey
    raw_test: Survey | None

    @property
    def name(self) -> str:
        if self.study.dataset:
            return datasets.DATASETS[self.study.dataset].title
        return self.study.train.name if self.study.train else "a simulated building"

    @property
    def note(self) -> str | None:
        return datasets.DATASETS[self.study.dataset].note if self.study.dataset else None

    @cached_property
    def aps(self) -> list[str]:
        """The APs that the study uses, most heard first."""
        return list(readings_per_ap(without_ad_hoc(self.raw_train)).index[: self.study.most_heard])

    @cached_property
    def train(self) -> Survey:
        survey = self._clean(self.raw_train)
        return survey if (survey.position_ids >= 0).all() else survey.take(survey.position_ids >= 0)

    @cached_property
    def test(self) -> Survey | None:
        return None if self.raw_test is None else self._clean(self.raw_test)

    def _clean(self, survey: Survey) -> Survey:
        survey = without_ad_hoc(survey).in_metres(self.raw_train.centre)
        return survey.keep(self.aps) if self.study.most_heard else survey

    @cached_property
    def queries(self) -> Survey | None:
        """The test set as it is put to a model."""
        if self.test is None:
            return None
        return validation.as_queries(self.test, self.train, self.study.average)

    @cached_property
    def folds(self) -> Folds:
        study = self.study
        if study.fold_file:
            try:
                return Folds.from_table(self.train, pd.read_csv(study.fold_file))
            except (KeyError, ValueError) as error:
                raise InputError(f"{study.fold_file}: expected x, y and fold ({error})") from None
        options = study.model_dump(include={"group_by", "folds", "repeats", "seed", "average"})
        return Folds.draw(self.train, **options, most=MOST_QUERIES)

    @property
    def scored(self) -> Survey:
        """The scans behind the headline figures: the test set's, or else the held-out ones."""
        return self.folds.queries if self.queries is None else self.queries

    @property
    def with_every_ap(self) -> "Case":
        """The same case before its trimming to the most heard APs."""
        return self.with_options(most_heard=None) if self.study.most_heard else self

    def with_options(self, test: bool = True, **changes: Any) -> "Case":
        """The same data under a changed study, perhaps without its test set."""
        study = self.study.model_copy(update=changes)
        return Case(study, self.raw_train, self.raw_test if test else None)

    @cached_property
    def short(self) -> dict[str, str]:
        """A short name for every AP of either set."""
        return macs.short_names({*self.raw_train.aps, *(self.raw_test or self.raw_train).aps})

    @cached_property
    def twins(self) -> dict[str, str]:
        return find_twins(self.train)

    @cached_property
    def featured(self) -> list[str]:
        """The APs that figures show one by one: all of a few, or else six different routers."""
        if len(self.aps) <= 8:
            return self.aps
        sites = self.train.access_points
        distinct = [ap for ap in self.aps if ap not in self.twins]
        return sorted(distinct, key=lambda ap: sites is None or ap not in sites.index)[:6]

    @property
    def power(self) -> int:
        """The power of the errors whose mean decides between models."""
        return 2 if self.study.criterion == "sse" and self.train.has("x") else 1

    @property
    def everything(self) -> str:
        """What to call the configuration that leaves out none of the study's APs."""
        return f"{len(self.aps)} most heard APs" if self.study.most_heard else "all APs"

    @cached_property
    def configurations(self) -> dict[str, Configuration]:
        """The study's own, or else all APs, the selected ones, and one MAC for each router."""
        if self.study.configurations:
            return self.study.configurations
        usual = {"all APs": Configuration(), "selected APs": Configuration(select="all")}
        return usual | (
            {"one MAC per router": Configuration(select="routers")} if self.twins else {}
        )

    def ap_choice(self, name: str) -> dict[str, Any]:
        """The parameters that restrict any locator to a configuration's APs."""
        require("configuration", name, self.configurations)
        chosen = self.configurations[name]
        drop = macs.dropped(self.aps, chosen.keep, chosen.drop)
        return ({"drop": drop} if drop else {}) | (
            {"select": chosen.select} if chosen.select else {}
        )

    def knn_settings(self, name: str | None = None, **changes: Any) -> dict[str, Any]:
        """Each of these overrides the one before: default, study, configuration, `changes`."""
        default = {"metric": "sorensen", "representation": "powed", "weights": "uniform"}
        own = self.configurations[name].knn if name else {}
        given = {key: value for key, value in changes.items() if value is not None}
        return default | self.study.knn.knn | own | given

    def groups(self, queries: Survey) -> np.ndarray:
        """The units that a bootstrap over these queries may treat as independent."""
        if queries.has("x", "y") or not self.study.average:
            return validation.groups(queries)
        return np.arange(len(queries))


def open_case(study: str | Path | Study) -> Case:
    """Read a study's data. `study` is a built-in name or a study file."""
    study = study if isinstance(study, Study) else load_study(study)
    if study.train is None:
        from rtlslib.io.simulate import Building

        if not study.simulated:
            raise InputError("this study names no single survey")
        return Case(study, Building().survey(), Building().visits())
    options: dict[str, Any] = {"columns": study.columns, "unheard": study.unheard}
    train = read_survey(study.train, access_points=study.access_points, **options)
    test = study.test or (study.train if "test" in train.source.get("parts", []) else None)
    return Case(study, train, read_survey(test, part="test", **options) if test else None)


def survey_facts(study: Study) -> dict[str, Any]:
    """What planning needs to know of the data. Refuses data that no notebook could use."""
    case = open_case(study.model_copy(update={"configurations": {}}))
    file = study.train
    try:
        if not case.aps:
            raise InputError("no scan hears an access point")
        if min(len(np.unique(case.folds.survey.position_ids[r])) for r, _ in case.folds.splits) < 2:
            raise InputError("the survey has too few positions to cross-validate")
        file = study.test or file
        _ = case.queries
    except InputError as error:
        raise InputError(f"{file}: {error}") from None
    return {
        "name": case.name,
        "aps": case.aps,
        "headings": case.train.has("heading"),
        "walks": case.train.has("walk", "time", "x") and case.train.varies("walk"),
        "configurations": {
            name: chosen.model_dump(exclude_defaults=True)
            for name, chosen in case.configurations.items()
        },
    }
