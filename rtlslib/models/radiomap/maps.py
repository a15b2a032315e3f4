"""What each access point sounds like at each surveyed point, and how far scans stray from that."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from rtlslib.models.radiomap import space
from rtlslib.survey import Survey

K0 = 0.02
MIX = 1
HS = 1.0
_TYPICAL_VARIANCE = 25.0  # dB²; what a survey too small to tell is assumed to have


@dataclass(frozen=True)
class Scans:
    """Scans as arrays. The two tables are scans by APs, with entries in the same places."""

    level: sparse.csr_array  # dB above the weakest signal that is commonly heard
    share: sparse.csr_array
    count: np.ndarray
    heading: np.ndarray  # a column for each harmonic; zeros where the heading is unknown

    @classmethod
    def of(cls, survey: Survey, aps: pd.Index, weakest: float) -> "Scans":
        level = survey.matrix(aps)
        level.data -= weakest
        share = _with(level, np.ones(level.nnz))
        if "share" in survey.readings:
            share = survey.matrix(aps, survey.readings["share"].fillna(1).to_numpy(float))
        count, degrees = survey.scans.reindex(columns=["count", "heading"]).to_numpy(float).T
        angle = np.radians(degrees)[:, None] * [1, 2]
        harmonics = np.nan_to_num(np.hstack([np.cos(angle), np.sin(angle)]))
        return cls(level, share, np.nan_to_num(count, nan=1), harmonics)

    def __len__(self) -> int:
        return len(self.count)

    def __getitem__(self, rows: np.ndarray | slice) -> "Scans":
        return Scans(self.level[rows], self.share[rows], self.count[rows], self.heading[rows])


@dataclass(frozen=True)
class RadioMap:
    """Tables have a row an AP, so that a scan touches only the rows of those it hears."""

    chance: sparse.csr_array  # of being heard, APs by points
    level: sparse.csr_array  # when heard, APs by points
    turning: list[sparse.csr_array]  # what each harmonic of the heading adds to the level
    variance: np.ndarray  # of each AP's level around the map, dB²
    correlation: sparse.csr_array  # of those deviations, APs by APs
    vote: np.ndarray  # 1/n for each of n APs that come and go together
    spread: sparse.csr_array  # weights, cells by points
    nearest: np.ndarray  # the point that is nearest each cell


def draw(
    scans: Scans,
    point: np.ndarray,
    points: np.ndarray,
    cells: np.ndarray,
    roughness: float,
    without=(),
) -> RadioMap:
    """The map of scans taken at `points[point]`."""
    used, point = np.unique(point, return_inverse=True)
    points, count = points[used], np.bincount(point, scans.count)
    mean = sparse.csr_array((scans.count / count[point], (point, np.arange(len(point)))))
    share, total = mean @ scans.share, mean @ (scans.share * scans.level)
    heard = _divide(total, share)
    noise = 0.3 + 0.7 / count  # repeating a scan averages out only some of its error

    around = space.smoothing(points, noise)
    chance = around @ share
    trend = _divide(around @ total, chance, K0)
    level = trend + (heard - trend) * share.sqrt()

    others = space.smoothing(points, noise, others=True)
    expected = others @ share
    trust = (share * expected).sqrt()
    surprise = (heard - _divide(others @ total, expected)) * trust.sign()
    variance, correlation = _covariance(surprise, trust)
    together = _correlation(share - expected, 1.0)

    turning = []
    if scans.heading.any() and "heading" not in without:
        deviation = scans.share * scans.level - scans.share * heard[point]
        blur = space.kriging(points, np.full(len(points), HS), points)
        turning = [2 * blur @ ((mean * harmonic) @ deviation) for harmonic in scans.heading.T]
    return RadioMap(
        chance=_by_ap(MIX * chance + (1 - MIX) * share),
        level=_by_ap(level),
        turning=[_by_ap(table) for table in turning],
        variance=variance,
        correlation=correlation,
        vote=1 / (1 + together.maximum(0).power(2).sum(axis=1)),
        spread=space.kriging(points, roughness * noise, cells),
        nearest=space.neighbours(points, cells, 1)[1][:, 0],
    )


def _covariance(
    surprise: sparse.csr_array, trust: sparse.csr_array
) -> tuple[np.ndarray, sparse.csr_array]:
    """Each AP's variance and the correlations, once each point's common offset is taken out."""
    surprise = _with(surprise, surprise.data.clip(-15, 15))
    offset = (surprise * trust).sum(axis=1) / (trust.sum(axis=1) + 3)
    surprise = (surprise - trust.sign() * offset[:, None]).tocsr() * trust.sqrt()
    squares, seen = surprise.power(2).sum(axis=0), trust.sum(axis=0)
    pooled = (squares.sum() + 10 * _TYPICAL_VARIANCE) / (seen.sum() + 10)
    return (squares + 10 * pooled) / (seen + 10), _correlation(surprise, 5 * pooled)


def _correlation(deviations: sparse.csr_array, doubt: float) -> sparse.csr_array:
    """Between different columns; `doubt` shrinks those that rest on few rows."""
    scaled = deviations * (deviations.power(2).sum(axis=0) + doubt) ** -0.5
    pairs = (scaled.T @ scaled).tocoo()
    pairs.data *= (pairs.row != pairs.col) & (np.abs(pairs.data) > 0.05)
    pairs.eliminate_zeros()
    return pairs.tocsr().astype(np.float32)


def _divide(top: sparse.csr_array, bottom: sparse.csr_array, plus: float = 0) -> sparse.csr_array:
    return top * _with(bottom, 1 / (bottom.data + plus))


def _with(table: sparse.csr_array, values: np.ndarray) -> sparse.csr_array:
    return sparse.csr_array((values, table.indices.copy(), table.indptr.copy()), table.shape)


def _by_ap(table: sparse.csr_array) -> sparse.csr_array:
    return table.T.tocsr().astype(np.float32)
