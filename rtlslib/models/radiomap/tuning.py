"""Weights and calibration, from scans that are held out of the training survey."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from rtlslib.models.radiomap import posterior
from rtlslib.models.radiomap.evidence import WEIGHTS

_WRONG_FLOOR = 4.0  # metres, as in the EvAAL score
_CAUTION = 2.0


@dataclass(frozen=True)
class Trials:
    """Held-out scans, each with its candidate cells."""

    scores: np.ndarray  # scans by kinds of evidence by cells
    offsets: np.ndarray  # from the true position to the cell, as x + iy
    wrong: np.ndarray  # whether the cell is on another floor (without coordinates: in another room)
    step: float

    def outcome(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        chances = posterior.softmax(weights.astype(np.float32) @ self.scores)
        return chances, posterior.median(self.offsets, chances, self.step)

    def loss(self, weights: np.ndarray) -> float:
        chances, miss = self.outcome(weights)
        errors = np.abs(miss) + _WRONG_FLOOR * np.vecdot(chances, self.wrong) ** 2
        return float(np.log(errors.mean() + self.step / 10))


def weigh(trials: Trials) -> np.ndarray:
    """The weights with the least error. Few trials can move them only a little from the usual."""
    usual = np.array(list(WEIGHTS.values()))

    def cost(change: np.ndarray) -> float:
        caution = _CAUTION * (change @ change) / len(trials.scores)
        return trials.loss(usual * np.exp(change)) + caution

    change = np.zeros(len(usual))
    least = cost(change)
    for stride in (0.6, 0.3):
        for direction in (np.ones(len(usual)), *np.eye(len(usual))):
            for move in (stride * direction, -stride * direction):
                start = least
                while (found := cost(change + move)) < least:
                    change, least = change + move, found
                if least < start:
                    break
    return usual * np.exp(change)


def calibrate(trials: Trials, weights: np.ndarray) -> dict[str, Any]:
    """The multiple of a scan's spread that holds the true position nine times in ten."""
    chances, miss = trials.outcome(weights)
    spread = posterior.spread(trials.offsets, chances, miss, trials.step)
    return {
        "weights": dict(zip(WEIGHTS, weights.tolist(), strict=True)),
        "radius": float(np.quantile(np.abs(miss) / spread, posterior.COVERAGE, method="higher")),
    }
