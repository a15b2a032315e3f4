"""The radio map's evidence on a trial, kept so that it can be weighed in many ways."""

from dataclasses import dataclass

import numpy as np
from scipy.stats import gmean

from planned import PlannedLocator
from rtlslib.models.radiomap import tuning
from rtlslib.models.radiomap.matching import Findings
from trials import Fold, Trial, sites_of
from visits import VISITS

UNTUNED = {"sharpness": 1.0, "radius": 1.0, "likeness": 0.0}


@dataclass(frozen=True)
class Case:
    """One fold's findings, with what it takes to score them."""

    findings: Findings
    without: tuple[str, ...]
    plane: np.ndarray
    step: float
    truth: np.ndarray
    astray: np.ndarray  # whether each candidate is on a wrong floor
    visit: np.ndarray  # of each scan, as its place in VISITS

    @classmethod
    def of(cls, fold: Fold, without: tuple[str, ...]) -> "Case":
        model = PlannedLocator.fitted(fold, settings=UNTUNED, without=without)
        asked = fold.asked.take(model.hears_known(fold.asked))
        findings = model.findings(asked)
        cells, truth = sites_of(model.cells_, asked.scans.filter(model.cells_.columns))
        astray = cells[findings.cells, 2] != truth[:, 2:]
        plane, truth = (sites[:, :2] @ [1, 1j] for sites in (cells, truth))
        visit = asked.scans["visit"].map(VISITS.index).to_numpy(int)
        return cls(findings, without, plane, model.step_, truth, astray, visit)

    def losses(self, sharpness: float) -> np.ndarray:
        matches = self.findings.weighed(self.without)
        centre = matches.centre(sharpness, self.plane, self.step)
        astray = np.vecdot(matches.chances(sharpness), self.astray)
        return tuning.loss(np.abs(centre - self.truth), astray)

    def errors_over_spread(self) -> np.ndarray:
        return self.findings.weighed().errors_over_spread(self.truth, 1, self.plane, self.step)


def examine(trial: Trial, without: tuple[str, ...] = ()) -> list[Case]:
    return [Case.of(fold, without) for fold in trial.folds]


def loss(cases: list[Case], sharpness: float = 1) -> float:
    """The mean error in metres, with a penalty for wrong floors.

    A geometric mean over the visits, or the later one's larger errors would decide.
    """
    losses = np.concatenate([case.losses(sharpness) for case in cases])
    visit = np.concatenate([case.visit for case in cases])
    return gmean(np.bincount(visit, losses) / np.bincount(visit))
