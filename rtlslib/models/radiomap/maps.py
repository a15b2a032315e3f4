"""What each access point sounds like in each cell, and how far scans stray from that."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.spatial import KDTree

from rtlslib.geometry.smoothing import smoothers
from rtlslib.models.radiomap.grid import Grid
from rtlslib.models.radiomap.kriging import best_nugget, krige
from rtlslib.models.radiomap.scans import Scans, noise_left
from rtlslib.signals import averaging, refill

_PRECISIONS = (1 / 64, 1 / 4)  # to which a chance and a level (dB) are kept
USUAL_NUGGET = 0.02
_SHARPER = 0.3  # locating wants this multiple of the nugget that predicts levels best
_HEADING_NUGGET = 0.08
_FAINT = 0.01  # an AP that is heard more rarely than this fades to the noise floor
_UNHEARD = 3.0  # dB by which an AP is taken to be weaker where it was missed than around there
_EXAMPLES = 12  # scans from each point that are compared with the map
_WILD = 30.0  # dB; no residual counts for more
_TYPICAL_VARIANCE = 25.0  # dB²; what a survey too small to tell is assumed to have


@dataclass(frozen=True)
class RadioMap:
    """The tables have a row a cell and a column an AP, and no entry where it is out of earshot."""

    chance: sparse.csr_array  # of being heard
    level: sparse.csr_array  # when heard, in dB above the noise floor
    harmonics: list[sparse.csr_array]  # what each harmonic of the heading adds to the level
    variance: np.ndarray  # of each AP's level in one scan, dB²
    correlation: sparse.csr_array  # between the levels of different APs
    gain_variance: float  # between scans, dB²
    vote: np.ndarray  # of each AP's presence; n APs that come and go together share one
    gap: np.ndarray  # from each cell to the nearest surveyed point, in steps


def draw(
    scans: Scans,
    weight: np.ndarray,
    grid: Grid,
    without: tuple[str, ...],
    nugget: float | None,
) -> tuple[RadioMap, float]:
    """The map of the scans that `grid` was laid around, and its nugget, chosen unless given."""
    points, point = grid.points, grid.point
    noise = noise_left(np.bincount(point, scans.count))
    mean = averaging(point, scans.count * weight)
    share, total = mean @ scans.share, mean @ (scans.share * scans.level)
    heard = _divide(total, share)

    # Where an AP was seldom or never heard, its level follows the surroundings.
    around, others = smoothers(points)
    chance = around @ share
    trend = _divide(around @ total - _UNHEARD * (chance - chance * share), chance, _FAINT)
    level = trend + (heard - trend) * share.sqrt()

    expected = others @ share
    if nugget is None and "tuning" not in without:
        nugget = best_nugget(points, noise, level, share * expected, grid.reach)
    nugget = nugget or USUAL_NUGGET
    noise = _SHARPER * nugget * noise
    chances, levels = krige(points, noise, [share, level], grid.cells, grid.reach, _PRECISIONS)
    chances = chances.maximum(0)
    chances.data = chances.data.clip(max=1)

    # How scans differ from what the other points would have led one to expect.
    kept = _some_of_each(point)
    examples, at = scans[kept], point[kept]
    residual = examples.level - _divide(others @ total, expected)[at]

    harmonics = []
    if scans.heading.any() and "heading" not in without:
        deviation = scans.share * (scans.level - heard[point])
        tables = [2 * _divide((mean * each) @ deviation, share, _FAINT) for each in scans.heading.T]
        noise, sites = np.full(len(points), _HEADING_NUGGET), np.vstack([points, grid.cells])
        tables = krige(points, noise, tables, sites, grid.reach, _PRECISIONS[1:] * len(tables))
        for table, harmonic in zip(tables, examples.heading.T, strict=True):
            residual -= table[at] * harmonic[:, None]
            harmonics.append(table[len(points) :])

    # Repeats at one point are near copies, so they count for less.
    weights = sparse.diags_array(weight[kept] * np.bincount(at)[at] ** -0.5, format="csr")
    variance, correlation, gain_variance = _covariance(
        residual, weights @ (examples.share * expected[at]).sqrt()
    )
    together = _correlation(weights.sqrt() @ (examples.share - expected[at]), shrinkage=1)
    if "twins" in without:
        correlation = together = sparse.csr_array(correlation.shape, dtype=np.float32)
    # An AP that is heard at one point and not the next may be gone tomorrow.
    steadiness = ((share * expected).sum(axis=0) + 0.3) / ((share * share).sum(axis=0) + 0.5)
    vote = steadiness / (1 + together.power(2).sum(axis=1))
    radio = RadioMap(
        chance=chances,
        level=levels,
        harmonics=harmonics,
        variance=(variance / noise_left(examples.count).mean()).astype(np.float32),
        correlation=correlation,
        gain_variance=gain_variance,
        vote=vote.astype(np.float32),
        gap=(KDTree(points).query(grid.cells)[0] / grid.step).astype(np.float32),
    )
    return radio, nugget


def _some_of_each(point: np.ndarray) -> np.ndarray:
    shuffled = np.random.default_rng(0).permutation(len(point))
    return np.sort(shuffled[pd.Series(shuffled).groupby(point[shuffled]).cumcount() < _EXAMPLES])


def _covariance(
    residual: sparse.csr_array, weight: sparse.csr_array
) -> tuple[np.ndarray, sparse.csr_array, float]:
    """The APs' variances and correlations without each scan's gain, and the gain's variance."""
    compared = weight.sign()
    residual = refill(residual, residual.data.clip(-_WILD, _WILD)) * compared
    total, aps = residual.sum(axis=1), compared.sum(axis=1)
    # What any two APs of a scan have in common is its gain.
    common = (total @ total - residual.power(2).sum()) / (aps @ (aps - 1) + 1)
    gain = total / (aps + 3)
    residual = (residual - compared * gain[:, None]) * weight.sqrt()
    squares, seen = residual.power(2).sum(axis=0), weight.sum(axis=0)
    pooled = (squares.sum() + 10 * _TYPICAL_VARIANCE) / (seen.sum() + 10)
    variance = (squares + 10 * pooled) / (seen + 10)
    return variance, _correlation(residual, shrinkage=5 * pooled), max(float(common), 0.1)


def _correlation(deviations: sparse.csr_array, shrinkage: float) -> sparse.csr_array:
    """Between different columns, where clearly positive; less where it rests on few rows."""
    squares = np.bincount(deviations.indices, deviations.data**2, deviations.shape[1])
    scaled = refill(deviations, deviations.data / np.sqrt(squares + shrinkage)[deviations.indices])
    pairs = (scaled.T @ scaled).tocoo()
    pairs.data *= (pairs.row != pairs.col) & (pairs.data > 0.05)
    pairs.eliminate_zeros()
    return pairs.tocsr().astype(np.float32)


def _divide(top: sparse.csr_array, bottom: sparse.csr_array, plus: float = 0) -> sparse.csr_array:
    return top * refill(bottom, 1 / (bottom.data + plus))
