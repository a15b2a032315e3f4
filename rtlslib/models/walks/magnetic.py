"""A map of the magnetic field's horizontal and vertical strength, which steel bends indoors."""

from typing import Any

import numpy as np
import pandas as pd
lazy from scipy.spatial import KDTree

from rtlslib import geometry

PARTS = ["horizontal", "vertical"]
_BANDWIDTH = 0.9  # metres; surveyed positions are no better
_NEIGHBOURS = 8  # surveyed steps that say what is felt at a spot
_WEIGHT = 0.3  # of one step's evidence: the next step feels much the same field
_OUTLIERS = 0.1  # the share of steps that feel a passing disturbance
_LEAST_PAIRS = 30  # fewer steps on another walk's path say nothing of how well the field repeats


def learn(samples: pd.DataFrame, metre: float) -> dict[str, Any] | None:
    """The samples as standard scores, and how far one walk's field predicts another's."""
    samples = samples.dropna(subset=PARTS).reset_index(drop=True)
    if len(samples) < 2:
        return None
    values = samples[PARTS].to_numpy()
    usual, spread = np.median(values, axis=0), np.maximum(values.std(axis=0), 0.1)
    samples[PARTS] = np.clip((values - usual) / spread, -4, 4)
    table, trust = samples.drop(columns="visit"), _correlation(samples, metre)
    return {"samples": table, "usual": usual, "spread": spread, "trust": trust}


def _correlation(samples: pd.DataFrame, metre: float) -> np.ndarray:
    """Of each part between separate visits to a spot; zero for a field without structure."""
    tree = KDTree(geometry.stacked(samples))
    one, other = tree.query_pairs(_BANDWIDTH * metre, output_type="ndarray").T
    visit, values = samples["visit"].to_numpy(), samples[PARTS].to_numpy()
    apart = visit[one] != visit[other]
    one, other = values[one[apart]], values[other[apart]]
    # Until pairs outweigh it, assume a field that half repeats.
    agreed = (one * other).sum(axis=0) + _LEAST_PAIRS / 2
    return np.clip(agreed / ((one**2 + other**2).sum(axis=0) / 2 + _LEAST_PAIRS), 0, 0.95)


class MagneticMap:
    """The map, from what `learn` found and the length of a metre in the survey's unit."""

    def __init__(self, learnt: dict[str, Any], metre: float) -> None:
        self.samples, self.trust = learnt["samples"], learnt["trust"]
        self.usual, self.spread = learnt["usual"], learnt["spread"]
        self.bandwidth, self.tree = _BANDWIDTH * metre, KDTree(geometry.stacked(self.samples))
        self.scores = np.vstack([self.samples[PARTS], [0, 0]])  # the last is for "no neighbour"

    def likelihood(
        self, level: float, offsets: np.ndarray, fields: np.ndarray, points: np.ndarray
    ) -> np.ndarray:
        """How much likelier each point makes the `fields`, which were felt at `offsets` from it.

        Points and offsets are x + iy, on the floor that is at `level` in `stacked(samples)`.
        """
        points = points[:, None] + offsets
        sites = np.dstack([points.real, points.imag, np.full(points.shape, level)])
        distances, rows = self.tree.query(sites, _NEIGHBOURS, 0, 2, 3 * self.bandwidth)
        weights = np.exp(-((distances[..., None] / self.bandwidth) ** 2) / 2)
        count = weights.sum(axis=2)
        # Neighbouring samples share their errors, so many of them are worth little more than one.
        share = np.sqrt(self.trust) / (count + 1)
        expected = share * (weights * self.scores[rows]).sum(axis=2)
        variance = 1 - self.trust * share * count
        felt = np.clip((fields - self.usual) / self.spread, -4, 4)
        gain = (felt**2 - (felt - expected) ** 2 / variance - np.log(variance)).sum(axis=2) / 2
        return np.nanprod(_OUTLIERS + (1 - _OUTLIERS) * np.exp(gain), axis=1) ** _WEIGHT
