"""What every locator does before and after its own method."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from pandas.api.extensions import take

from rtlslib import geometry, macs
from rtlslib.errors import InputError, require
from rtlslib.models import walks
from rtlslib.models.estimator import Estimator
from rtlslib.prepare.cleaning import without_ad_hoc
from rtlslib.prepare.condensing import CONDENSERS
from rtlslib.prepare.selection import SELECTIONS, suspect_aps
from rtlslib.prepare.visits import up_to_date
from rtlslib.survey import LABELS, Survey

ESTIMATE_COLUMNS = ("x", "y", "floor", "building", "room", "radius")
_STATUS = pd.array(["unknown", "ok"], "str")


@dataclass(eq=False, kw_only=True)
class Locator(Estimator):
    """Given a `Survey`, it answers with a table; given arrays, it is a scikit-learn regressor.

    `drop` names APs to leave out, each in full or by a unique suffix. `select` finds more ("none",
    "mobile", "all" or "routers") and `condense` shrinks the survey ("none", "means", "repeats" or
    "misfits"); both are learnt in `fit`, so inside any fold.

    A subclass writes `_fit` and `_locate`, which see degrees as metres, and keeps what it learns
    in attributes that end in an underscore: those are what a model file stores.
    """

    drop: Sequence[str] = ()
    select: str = "none"
    condense: str = "none"
    unit_ = "m"  # until a survey says otherwise

    def fit(self, survey: Any, y: Any = None) -> Self:
        """Learn from the scans that have a label and hear an access point.

        Takes a `Survey`, or a table or array of scans by APs (dBm, NaN for unheard) with each
        scan's two coordinates in `y`.
        """
        self.check()
        self._forget(fitted_too=True)
        if not isinstance(survey, Survey):
            survey = self._training_survey(survey, y)
        else:
            self.columns_ = survey.aps
            if y is not None:
                survey = survey.assign(**dict(zip("xy", np.asarray(y, float).T, strict=True)))
        if "id" not in survey.scans:
            survey = survey.assign(id=np.arange(len(survey)))
        self.centre_, self.degrees_, self.unit_ = survey.centre, survey.degrees, survey.unit

        unwanted = dict.fromkeys(self._unwanted(survey), "asked for")
        survey = without_ad_hoc(survey).in_metres(self.centre_)
        survey = _usable(survey.drop(unwanted) if unwanted else survey)
        survey, outdated = up_to_date(survey)
        survey, unwanted = _usable(survey), unwanted | outdated
        suspects = suspect_aps(survey, SELECTIONS[self.select])
        if len(suspects) == len(survey.aps):
            suspects = suspects.iloc[:0]  # poor evidence is better than none
        self.dropped_: dict[str, str] = unwanted | suspects.to_dict()
        if len(suspects):
            survey = _usable(survey.drop(self.dropped_))
        survey = self._with_rooms_learnt(survey)
        first = np.unique(survey.position_ids, return_index=True)[1]
        self.points_ = survey.scans[[*filter(survey.has, ("x", "y", *LABELS))]].iloc[first]
        if survey.sensors is not None or survey.varies("walk"):
            self.walks_ = walks.learn(survey)
        survey = CONDENSERS[self.condense](survey)
        self.aps_ = survey.aps
        self._fit(survey)
        return self

    def predict(self, survey: Any) -> Any:
        """For a `Survey`, a row a scan: scan, x, y, floor, building, room, radius and status.

        For a table or array of signals, an array of coordinates, in which a scan that hears no
        known AP is at the survey's centre.
        """
        self._require_fitted()
        if not isinstance(survey, Survey):
            xy = self.predict(self._query_survey(survey))[["x", "y"]].to_numpy(float)
            return self._as_target(np.where(np.isnan(xy), self.centre_, xy))
        survey = self.prepare(survey)
        found = self._locate(survey)
        if hasattr(self, "calibration_"):
            found["radius"] = self.calibration_ * found.get("radius", np.ones(len(survey)))
        return self.estimates(survey, found)

    def check(self) -> None:
        """Refuse parameters that make no sense."""
        require("select", self.select, SELECTIONS)
        require("condense", self.condense, CONDENSERS)

    def _unwanted(self, survey: Survey) -> list[str]:
        """The full names in `drop`. A fold may lack an AP that the whole survey has."""
        names = (self.drop,) if isinstance(self.drop, str) else self.drop
        return [macs.resolve(name, survey.readings["ap"].cat.categories) for name in names]

    def _with_rooms_learnt(self, survey: Survey) -> Survey:
        """Where some scans have only a room, a second model learns the rooms from all scans."""
        if not survey.has("x", "y") or (placed := survey.with_coordinates()) is survey:
            return survey
        rooms = replace(survey, scans=survey.scans.drop(columns=["x", "y"]), sensors=None)
        if placed.counts["positions"] < 2:
            return _usable(rooms)
        if rooms.counts["positions"] > 1:
            model = self._room_model().set_params(drop=(), select="none", condense="none")
            self.rooms_ = model.fit(rooms)
            without = survey.scans["room"][survey.scans["x"].isna()]
            self.unplaced_rooms_ = sorted(set(without) - set(placed.scans["room"].dropna()))
        return placed

    def _room_model(self) -> Locator:
        return self.clone()

    def prepare(self, survey: Survey) -> Survey:
        """Scans without the readings that `fit` would have left out."""
        self._require_fitted()
        survey = without_ad_hoc(survey)
        return survey.drop(self.dropped_) if self.dropped_ else survey

    @property
    def walk_map(self) -> walks.WalkMap:
        """What the survey's walks taught, if it had any."""
        return self._walk_map

    @cached_property
    def _walk_map(self) -> walks.WalkMap:
        return walks.WalkMap(getattr(self, "walks_", None))

    def estimates(self, survey: Survey, found: dict[str, Any]) -> pd.DataFrame:
        """The columns that a method found, as the table that users get."""
        located = found["located"] if "located" in found else self._hears_known(survey)
        rows = np.arange(len(survey))
        columns = {"scan": survey.scans.get("id", rows)}
        answered = None if located.all() else np.where(located, rows, -1)
        for name in ESTIMATE_COLUMNS:
            if name not in found:
                columns[name] = np.full(len(survey), np.nan)
                continue
            values = found[name].array if isinstance(found[name], pd.Series) else found[name]
            values = np.asarray(values) if isinstance(values, list) else values
            columns[name] = values if answered is None else take(values, answered, allow_fill=True)
        if "status" in found:
            columns["status"] = np.where(located, found["status"], "unknown")
        else:
            columns["status"] = _STATUS.take(located.astype(int))
        table = pd.DataFrame(columns, copy=False)
        if hasattr(self, "rooms_"):
            table = self._with_rooms(table, self.rooms_.predict(survey))
        if self.degrees_:
            table = geometry.to_degrees(table, self.centre_)
        table.attrs = {"centre": self.centre_, "degrees": self.degrees_, "scans": len(survey)}
        return table

    def _hears_known(self, survey: Survey) -> np.ndarray:
        scans = survey.readings["scan"].to_numpy()[survey.columns(self.aps_) >= 0]
        return np.bincount(scans, minlength=len(survey)) > 0

    def _with_rooms(self, table: pd.DataFrame, rooms: pd.DataFrame) -> pd.DataFrame:
        """A scan in a room that was surveyed without coordinates gets none."""
        unplaced = rooms["room"].isin(self.unplaced_rooms_) | (table["status"] == "unknown")
        taken = {name: rooms[name].where(unplaced, table[name]) for name in (*LABELS, "status")}
        blank = {name: table[name].mask(unplaced) for name in ("x", "y", "radius")}
        return table.assign(**taken | blank | {"room": rooms["room"]})

    def _fit(self, survey: Survey) -> None:
        raise NotImplementedError

    def _locate(self, survey: Survey) -> dict[str, Any]:
        """Some of ESTIMATE_COLUMNS, and a status if it can be other than "ok".

        What it says about a scan that hears no known AP is discarded. A method that already
        knows which scans hear one may say so in "located".
        """
        raise NotImplementedError


def _usable(survey: Survey) -> Survey:
    if not (survey.has("x", "y") or any(map(survey.has, LABELS))):
        raise InputError("the survey has no coordinates, rooms or floors to learn from")
    if not (heard := survey.heard > 0).all():
        survey = survey.take(heard)
    if not (labelled := survey.position_ids >= 0).all():
        survey = survey.take(labelled)
    if not len(survey):
        raise InputError("no labelled scan in the survey hears an access point")
    if survey.position_ids.max() < 1:
        only = "1 sample" if len(survey) == 1 else f"{len(survey):,} samples"
        raise InputError(f"the survey has only one position ({only}); at least two are needed")
    return survey
