"""The point whose distances to the access points best explain a scan."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from rtlslib.geometry import floors_apart
from rtlslib.models.beacon import BeaconLocator
from rtlslib.models.propagation import PARAMETERS, centroids, path_loss, robust_fit
from rtlslib.signals import entry_rows
from rtlslib.survey import Survey

_PRIOR_SD = np.array([15.0, 15.0])  # metres; settles a scan that hears only one or two APs
_STARTS = np.array([(east, north) for east in (0, -3, 3, -7, 7) for north in (0, -3, 3, -7, 7)])


@dataclass(eq=False)
class TrilaterationLocator(BeaconLocator):
    """Robust least squares on each AP's fitted path loss, on the strongest AP's floor."""

    metre_ = 1.0

    def _fit(self, survey: Survey) -> None:
        super()._fit(survey)
        self.metre_ = survey.metre

    def _refine(self, found: pd.DataFrame, dbm: sparse.csr_array) -> pd.DataFrame:
        scan = entry_rows(dbm)
        sites = self.sites_.iloc[dbm.indices]
        aps, apart = sites[PARAMETERS].to_numpy(float), floors_apart(sites, found.iloc[scan])

        def model(xy: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
            expected, slopes = path_loss(aps, xy, apart, self.metre_)
            return expected, -slopes[:, :2]

        def misfit(xy: np.ndarray) -> np.ndarray:
            return np.bincount(scan, np.abs(dbm.data - model(xy[scan])[0]), len(found))

        # APs that stand in a row leave a mirror image of the answer, so the start matters.
        centre = centroids(scan, aps[:, :2], dbm.data, len(found))
        shifts = _STARTS * self.metre_
        start = centre + shifts[np.argmin([misfit(centre + shift) for shift in shifts], axis=0)]
        xy = robust_fit(model, dbm.data, scan, start, _PRIOR_SD * self.metre_)
        return found.assign(x=xy[:, 0], y=xy[:, 1])
