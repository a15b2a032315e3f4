"""The radio map's evidence on a trial, kept so that it can be weighed in many ways."""

from dataclasses import dataclass

import numpy as np

from planned import PlannedLocator
from rtlslib.models.radiomap import tuning
from rtlslib.models.radiomap.matching import Findings
from trials import Fold, Trial, sites_of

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
    later: np.ndarray  # whether each scan is from the simulated later visit

    @classmethod
    def of(cls, fold: Fold, without: tuple[str, ...]) -> "Case":
        model = PlannedLocator.fitted(fold, settings=UNTUNED, without=without)
        asked = fold.asked.take(model.hears_known(fold.asked))
        findings = model.findings(asked)
        cells, truth = sites_of(model.cells_, asked.scans.filter(model.cells_.columns))
        astray = cells[findings.cells, 2] != truth[:, 2:]
        plane, truth = (sites[:, :2] @ [1, 1j] for sites in (cells, truth))
        later = asked.scans["later"].to_numpy()
        return cls(findings, without, plane, model.step_, truth, astray, later)

    def losses(self, sharpness: float) -> np.ndarray:
        matches = self.findings.weighed(self.without)
        centre, _ = matches.estimate(sharpness, self.plane, self.step)
        astray = np.vecdot(matches.chances(sharpness), self.astray)
        return tuning.loss(np.abs(centre - self.truth), astray)

    def errors_over_spread(self) -> np.ndarray:
        centre, spread = self.findings.weighed().estimate(1, self.plane, self.step)
        return np.abs(centre - self.truth) / spread


def examine(trial: Trial, without: tuple[str, ...] = ()) -> list[Case]:
    return [Case.of(fold, without) for fold in trial.folds]


def loss(cases: list[Case], sharpness: float = 1) -> float:
    """The mean error in metres, with a penalty for wrong floors.

    A geometric mean of the two visits, or the later one's larger errors would decide.
    """
    losses = np.concatenate([case.losses(sharpness) for case in cases])
    later = np.concatenate([case.later for case in cases])
    return np.sqrt(losses[later].mean() * losses[~later].mean())
