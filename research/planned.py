"""The estimator as the trials fit it, with its workings laid open."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from rtlslib import RadioMapLocator, Survey
from rtlslib.models.radiomap import space
from rtlslib.models.radiomap.matching import Findings
from rtlslib.models.radiomap.scans import Scans
from trials import Fold, gaps_of, sites_of


@dataclass(eq=False, kw_only=True)
class PlannedLocator(RadioMapLocator):
    """Learns its signals from the survey, but takes its cells and prior from `plan`'s sites."""

    plan: np.ndarray

    @classmethod
    def fitted(cls, fold: Fold, **parameters) -> Self:
        surveyed = fold.train.scans
        plan = fold.plan[np.isfinite(gaps_of(surveyed, fold.plan))]  # only on surveyed floors
        sites = np.unique(sites_of(surveyed, plan)[1], axis=0)
        model = cls(select="none", plan=sites, **parameters).fit(fold.train)
        model.map_["remoteness"] = np.float32(gaps_of(plan, model.cells_) / model.step_)
        return model

    def findings(self, survey: Survey) -> Findings:
        return self._matcher.examine(Scans.of(survey, self.ap_index, self.weakest_))

    def _lay_out(self, points: np.ndarray) -> space.Layout:
        return replace(space.Layout.around(self.plan), points=points)
