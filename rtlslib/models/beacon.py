"""The simplest method: a scan is where its strongest access point is."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from rtlslib import signals
from rtlslib.errors import InputError
from rtlslib.models.base import Locator
from rtlslib.models.propagation import fit_access_points
from rtlslib.survey import LABELS, Survey

if TYPE_CHECKING:
    from scipy.spatial import KDTree


@dataclass(eq=False)
class BeaconLocator(Locator):
    """Closest beacon. The room is that of the nearest surveyed point on the AP's floor.

    If the survey brings AP positions, only those APs are used. Otherwise all are estimated.
    """

    def _fit(self, survey: Survey) -> None:
        if not survey.has("x", "y"):
            raise InputError("this method needs a survey with coordinates")
        if survey.access_points is not None:
            survey = survey.keep(survey.access_points.index)
        if not survey.aps:
            raise InputError("none of the APs with a known position is heard")
        self.aps_ = survey.aps
        self.sites_ = fit_access_points(survey).reset_index()
        self.points_ = survey.scans.filter(["x", "y", *LABELS]).drop_duplicates(ignore_index=True)

    def _locate(self, survey: Survey) -> dict[str, Any]:
        dbm = survey.matrix(self.ap_index)
        found = self.sites_.iloc[signals.strongest(dbm)].filter(["x", "y", *LABELS])
        found = self._refine(found.reset_index(drop=True), dbm)
        if "room" in self.points_:
            found["room"] = self.points_["room"].array[self._tree.query(self._stacked(found))[1]]
        return dict(found.items())

    def _refine(self, found: pd.DataFrame, dbm: Any) -> pd.DataFrame:
        return found

    def _stacked(self, table: pd.DataFrame) -> np.ndarray:
        """Coordinates in which other floors are far away."""
        floors = pd.Index(self.points_["floor"].unique() if "floor" in self.points_ else [])
        level = floors.get_indexer(table["floor"]) if len(floors) else np.zeros(len(table))
        return np.column_stack([table[["x", "y"]], 1e6 * level])

    @cached_property
    def _tree(self) -> "KDTree":
        from scipy.spatial import KDTree

        return KDTree(self._stacked(self.points_))
