"""The simplest method: a scan is where its strongest access point is."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from rtlslib import signals
from rtlslib.errors import InputError
from rtlslib.models.base import Locator
from rtlslib.models.knn import KNNLocator
from rtlslib.models.propagation import fit_access_points
from rtlslib.models.voting import nearest_room
from rtlslib.survey import LABELS, Survey


@dataclass(eq=False)
class BeaconLocator(Locator):
    """Closest beacon. The room is that of the nearest surveyed point on the AP's floor.

    If the survey brings AP positions, only those APs are used. Otherwise all are estimated.
    """

    def _fit(self, survey: Survey) -> None:
        if not survey.has("x", "y"):
            raise InputError("this method needs a survey with coordinates")
        means = survey.average()  # for `check`
        self.positions_ = means.scans.filter(["x", "y", *LABELS])
        self.means_ = means.readings[["scan", "ap", "dbm", "share"]]
        if survey.access_points is not None:
            survey = survey.keep(survey.access_points.index)
        if not survey.aps:
            raise InputError("none of the APs with a known position is heard")
        self.aps_ = survey.aps
        self.sites_ = fit_access_points(survey).reset_index()

    def _locate(self, survey: Survey) -> dict[str, Any]:
        dbm = survey.matrix(self.aps_)
        found = self.sites_.iloc[signals.strongest(dbm)].filter(["x", "y", *LABELS])
        found = self._refine(found.reset_index(drop=True), dbm)
        return dict(found.assign(room=nearest_room(found, self.points_)).items())

    def _refine(self, found: pd.DataFrame, dbm: Any) -> pd.DataFrame:
        return found

    def _room_model(self) -> Locator:
        return KNNLocator(k=1)  # beacons say nothing of a room that has no coordinates
