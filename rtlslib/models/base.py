"""What every locator does before and after its own method."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd

from rtlslib import geometry, macs
from rtlslib.errors import InputError, require
from rtlslib.prepare.cleaning import without_ad_hoc
from rtlslib.prepare.condensing import CONDENSERS
from rtlslib.prepare.selection import SELECTIONS, suspect_aps
from rtlslib.survey import Survey

ESTIMATE_COLUMNS = ("x", "y", "floor", "building", "room", "radius")


@dataclass(eq=False, kw_only=True)
class Locator:
    """Follows scikit-learn's conventions, without the second that importing it takes.

    `drop` names APs to leave out. `select` finds more ("none", "mobile", "all" or "routers") and
    `condense` shrinks the survey ("none", "means", "repeats" or "misfits"); both are learnt in
    `fit`, so inside any fold.

    A subclass writes `_fit` and `_locate`, both in metres, and keeps what it learns in attributes
    that end in an underscore: those are what a model file stores.
    """

    drop: tuple[str, ...] = ()
    select: str = "none"
    condense: str = "none"

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **params: Any) -> Self:
        for name, value in params.items():
            require("parameter", name, self.get_params())
            setattr(self, name, value)
        self._forget(fitted_too=False)
        return self

    def _forget(self, fitted_too: bool) -> None:
        """Clear cached properties, which may rest on other parameters or an earlier fit."""
        for name in vars(self).keys() - self.get_params().keys():
            if fitted_too or not name.endswith("_"):
                delattr(self, name)

    def clone(self, **changes: Any) -> Self:
        """An unfitted copy, with some parameters changed."""
        return type(self)(**self.get_params()).set_params(**changes)

    def fit(self, survey: Survey, y: None = None) -> Self:
        """Learn from the scans that have a label and hear an access point."""
        self.check()
        self._forget(fitted_too=True)
        self.centre_ = survey.centre
        self.degrees_ = survey.degrees
        unwanted = {macs.canonical(ap): "asked for" for ap in self.drop}
        survey = without_ad_hoc(survey).in_metres(self.centre_)
        survey = _usable(survey.drop(unwanted) if unwanted else survey)
        suspects = suspect_aps(survey, SELECTIONS[self.select])
        if len(suspects) == len(survey.aps):
            suspects = suspects.iloc[:0]  # poor evidence is better than none
        self.dropped_: dict[str, str] = unwanted | suspects.to_dict()
        if len(suspects):
            survey = _usable(survey.drop(self.dropped_))
        if survey.sensors is not None:
            from rtlslib.models import walks

            self.walks_ = walks.learn(survey)
        survey = CONDENSERS[self.condense](survey)
        self.aps_ = survey.aps
        self._fit(survey)
        return self

    def predict(self, survey: Survey) -> pd.DataFrame:
        """A row a scan: scan, x, y, floor, building, room, radius and status."""
        survey = self.prepare(survey)
        return self.estimates(survey, self._locate(survey))

    def check(self) -> None:
        """Refuse parameters that make no sense."""
        if isinstance(self.drop, str):
            raise InputError(f"drop takes several full AP names, such as ({self.drop!r},)")
        require("select", self.select, SELECTIONS)
        require("condense", self.condense, CONDENSERS)

    def prepare(self, survey: Survey) -> Survey:
        """Scans without the readings that `fit` would have left out."""
        if not hasattr(self, "aps_"):
            raise InputError(f"fit this {type(self).__name__} before using it")
        survey = without_ad_hoc(survey)
        return survey.drop(self.dropped_) if self.dropped_ else survey

    @cached_property
    def ap_index(self) -> pd.Index:
        return pd.Index(self.aps_)

    def hears_known(self, survey: Survey) -> np.ndarray:
        ap = survey.readings["ap"].array
        known = (self.ap_index.get_indexer(ap.categories) >= 0)[ap.codes]
        return np.bincount(survey.readings["scan"].to_numpy()[known], minlength=len(survey)) > 0

    def estimates(
        self, survey: Survey, found: dict[str, Any], located: np.ndarray | None = None
    ) -> pd.DataFrame:
        """The columns that a method found, as the table that users get."""
        located = self.hears_known(survey) if located is None else located
        rows = np.where(located, np.arange(len(survey)), -1)
        columns = {"scan": survey.scans["id"] if "id" in survey.scans else np.arange(len(survey))}
        for name in ESTIMATE_COLUMNS:
            values = found[name] if name in found else np.full(len(survey), np.nan)
            values = values.array if isinstance(values, pd.Series) else values
            columns[name] = pd.api.extensions.take(values, rows, allow_fill=True)
        columns["status"] = np.where(located, found.get("status", "ok"), "unknown")
        table = pd.DataFrame(columns, copy=False)
        if self.degrees_:
            table = geometry.to_degrees(table, self.centre_)
        table.attrs = {"centre": self.centre_, "degrees": self.degrees_}
        return table

    def _fit(self, survey: Survey) -> None:
        raise NotImplementedError

    def _locate(self, survey: Survey) -> dict[str, Any]:
        """Some of ESTIMATE_COLUMNS, and a status if it can be other than "ok".

        What it says about a scan that hears no known AP is discarded.
        """
        raise NotImplementedError


def _usable(survey: Survey) -> Survey:
    if (survey.position_ids < 0).all():
        raise InputError("the survey has no coordinates, rooms or floors to learn from")
    usable = (survey.position_ids >= 0) & (survey.heard > 0)
    survey = survey if usable.all() else survey.take(usable)
    if not len(survey):
        raise InputError("no labelled scan in the survey hears an access point")
    if survey.counts["positions"] < 2:
        raise InputError("the survey has only one position; at least two are needed")
    return survey
