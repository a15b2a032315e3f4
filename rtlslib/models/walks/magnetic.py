"""A map of the magnetic field's horizontal and vertical strength, which steel bends indoors."""

from typing import Any

import numpy as np
import pandas as pd

from rtlslib.models.walks.plane import Box, Grid, Level, points_of, rows_by_level

PARTS = ["horizontal", "vertical"]
_BLUR = 0.9  # metres; surveyed positions are no better
_PRIOR = 1.0  # samples that say "the usual field", added everywhere
_WEIGHT = 0.3  # of one step's evidence: the next step feels much the same field
_OUTLIERS = 0.1  # the share of steps that feel a passing disturbance
_LEAST_PAIRS = 30  # fewer steps on another walk's path say nothing of how well the field repeats


def learn(samples: pd.DataFrame) -> dict[str, Any] | None:
    """The samples as standard scores, and how far one walk's field predicts another's."""
    samples = samples.dropna(subset=PARTS).reset_index(drop=True)
    if len(samples) < 2:
        return None
    values = samples[PARTS].to_numpy()
    usual, spread = np.median(values, axis=0), np.maximum(values.std(axis=0), 0.1)
    samples[PARTS] = np.clip((values - usual) / spread, -4, 4)
    table = samples.drop(columns="visit")
    return {"samples": table, "usual": usual, "spread": spread, "trust": _trust(samples)}


def _trust(samples: pd.DataFrame) -> np.ndarray:
    """The correlation of each part between separate visits to a spot; zero without structure."""
    from scipy.spatial import KDTree

    pairs = []
    for rows in rows_by_level(samples).values():
        tree = KDTree(samples[["x", "y"]].to_numpy()[rows])
        pairs.append(rows[tree.query_pairs(_BLUR, output_type="ndarray")])
    one, other = np.concatenate(pairs).T
    visit, values = samples["visit"].to_numpy(), samples[PARTS].to_numpy()
    apart = visit[one] != visit[other]
    one, other = values[one[apart]], values[other[apart]]
    # Until pairs outweigh it, assume a field that half repeats.
    agreed = (one * other).sum(axis=0) + _LEAST_PAIRS / 2
    return np.clip(agreed / ((one**2 + other**2).sum(axis=0) / 2 + _LEAST_PAIRS), 0, 0.95)


class MagneticMap:
    def __init__(
        self, samples: pd.DataFrame, usual: np.ndarray, spread: np.ndarray, trust: np.ndarray
    ) -> None:
        self.samples, self.usual, self.spread, self.trust = samples, usual, spread, trust
        self.rows = rows_by_level(samples)
        self._rasters: dict[Level, tuple[Grid, np.ndarray]] = {}

    def likelihood(
        self, level: Level, grid: Grid, offsets: np.ndarray, fields: np.ndarray
    ) -> np.ndarray | float:
        """How much likelier each cell makes the fields, which were felt at `offsets` from it."""
        if level not in self.rows:
            return 1.0
        if level not in self._rasters:
            self._rasters[level] = self._raster(self.samples.iloc[self.rows[level]])
        mapped, raster = self._rasters[level]
        ratio: np.ndarray | float = 1.0
        scores = np.clip((fields - self.usual) / self.spread, -4, 4)
        for offset, felt in zip(offsets, scores, strict=True):
            if np.isfinite(felt).all():
                expected, variance = mapped.sample(raster, grid.shifted(offset))
                misfit = ((felt[:, None, None] - expected) ** 2 / variance + np.log(variance)).sum(
                    0
                )
                ratio = ratio * (_OUTLIERS + (1 - _OUTLIERS) * np.exp((felt @ felt - misfit) / 2))
        return ratio**_WEIGHT

    def _raster(self, samples: pd.DataFrame) -> tuple[Grid, np.ndarray]:
        """The expected score of each part and its variance: 0 and 1 where nobody has walked."""
        from scipy.ndimage import gaussian_filter

        grid = Box.around(points_of(samples), 6 * _BLUR).grid(0.5, 1000)
        edges = [np.r_[axis, np.inf] - grid.spacing / 2 for axis in (grid.xs, grid.ys)]
        width = _BLUR / grid.spacing

        def nearby(values: pd.Series | None) -> np.ndarray:
            binned = np.histogram2d(samples["x"], samples["y"], edges, weights=values)[0]
            return gaussian_filter(binned, width) * max(2 * np.pi * width**2, 1)

        count, trust = nearby(None), self.trust[:, None, None]
        # Neighbouring samples share their errors, so many of them are worth little more than one.
        share = np.sqrt(trust) / (count + _PRIOR)
        expected = share * [nearby(samples[part]) for part in PARTS]
        return grid, np.array([expected, 1 - trust * share * count], np.float32)
