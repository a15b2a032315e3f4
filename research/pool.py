"""The radio map's evidence on a trial, kept so that it can be weighed in many ways."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from rtlslib import RadioMapLocator, Survey
from rtlslib.models.radiomap import space, tuning
from rtlslib.models.radiomap.matching import Findings
from rtlslib.models.radiomap.scans import Scans
from trials import Trial, gaps_of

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
    gaps: np.ndarray  # from each scan to the nearest surveyed point, in steps
    remoteness: np.ndarray  # the same for every cell

    @classmethod
    def of(cls, train: Survey, asked: Survey, without: tuple[str, ...]) -> "Case":
        model = RadioMapLocator(select="none", settings=UNTUNED, without=without).fit(train)
        asked = asked.take(model.hears_known(asked))
        findings = model._matcher.examine(Scans.of(asked, model.ap_index, model.weakest_))
        places = pd.concat([model.cells_, asked.scans.filter(model.cells_.columns)])
        floors = space.sites(places)[:, 2]
        astray = floors[findings.cells] != floors[len(model.cells_) :, None]
        truth, gaps = asked.xy @ [1, 1j], gaps_of(train.scans, asked.scans) / model.step_
        remoteness = model.map_["remoteness"]
        return cls(findings, without, model._plane, model.step_, truth, astray, gaps, remoteness)

    def losses(self, sharpness: float) -> np.ndarray:
        matches = self.findings.weighed(self.without)
        centre, _ = matches.estimate(sharpness, self.plane, self.step)
        astray = np.vecdot(matches.chances(sharpness), self.astray)
        return tuning.loss(np.abs(centre - self.truth), astray)

    def errors_over_spread(self) -> np.ndarray:
        centre, spread = self.findings.weighed().estimate(1, self.plane, self.step)
        return np.abs(centre - self.truth) / spread / tuning.handicaps(self.gaps, self.remoteness)


def examine(trial: Trial, without: tuple[str, ...] = ()) -> list[Case]:
    return [Case.of(*fold, without) for fold in trial.folds]


def loss(cases: list[Case], sharpness: float = 1) -> float:
    """The mean error in metres, with a penalty for wrong floors."""
    return np.concatenate([case.losses(sharpness) for case in cases]).mean()
