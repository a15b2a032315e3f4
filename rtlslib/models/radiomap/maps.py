"""What each access point sounds like at each surveyed point, and how far scans stray from that."""

import operator
from dataclasses import dataclass
from functools import reduce

import numpy as np
import pandas as pd
from scipy import sparse

from rtlslib.models.radiomap import constants, space
from rtlslib.models.radiomap.scans import Scans, noise_left, refill
from rtlslib.signals import averaging, entry_rows

# A point's own error, as a fraction of the signal's variance over a floor.
_ROUGHNESSES = (0.02, 0.1, 0.3, 1.0)
_USUAL_ROUGHNESS = 0.1
_EXAMPLES = 32  # scans from each point that are compared with the map
_TYPICAL_VARIANCE = 25.0  # dB²; what a survey too small to tell is assumed to have


@dataclass(frozen=True)
class RadioMap:
    """Tables have a row an AP, so that a scan touches only the rows of those it hears."""

    chance: sparse.csr_array  # of being heard, APs by points
    level: sparse.csr_array  # when heard, APs by points
    turning: list[sparse.csr_array]  # what each harmonic of the heading adds to the level
    variance: np.ndarray  # of each AP's level in one scan, dB²
    correlation: sparse.csr_array  # between the levels of different APs
    gain_variance: float  # between scans, dB²
    vote: np.ndarray  # of each AP's presence; n APs that come and go together share one
    interpolation: sparse.csr_array  # weights, cells by points
    nearest: np.ndarray  # the point that is nearest each cell
    remoteness: np.ndarray  # its distance, in cells


def draw(
    scans: Scans,
    point: np.ndarray,
    layout: space.Layout,
    without: tuple[str, ...],
    weights: np.ndarray,
) -> RadioMap:
    """The map of scans that were taken at `layout.points[point]`."""
    used, point = np.unique(point, return_inverse=True)
    points, count = layout.points[used], np.bincount(point, scans.count)
    mean = averaging(point, scans.count * scans.trust)
    share, total = mean @ scans.share, mean @ (scans.share * scans.level)
    if (weights != 1).any():
        counted = (
            refill(scans.share, weights[scans.visit[entry_rows(scans.share)], scans.share.indices])
            * scans.share
        )
        whole = mean @ weights[scans.visit]
        share, total = (
            (mean @ each).toarray() / np.maximum(whole, 1e-9)
            for each in (counted, counted * scans.level)
        )
        patterns, pattern = np.unique(whole > 0, axis=1, return_inverse=True)
        for number, known in enumerate(patterns.T):
            if known.any() and not known.all():
                carry = space.kriging(points[known], 0.1 * noise_left(count[known]), points[~known])
                for table in (share, total):
                    table[np.ix_(~known, pattern == number)] = (
                        carry @ table[np.ix_(known, pattern == number)]
                    )
        share, total = (
            sparse.csr_array(share.clip(0, 1) * (share > 0.05)),
            sparse.csr_array(total * (share > 0.05)),
        )
    heard, noise = _divide(total, share), noise_left(count)

    # Where an AP was seldom or never heard, its level is that of the surroundings.
    around, others = space.smoothing(points, noise)
    chance = around @ share
    trend = _divide(around @ total, chance, constants.FAINT)
    level = trend + (heard - trend) * share.sqrt()

    turning = []
    if scans.heading.any() and "heading" not in without:
        deviation = scans.share * (scans.level - heard[point])
        blur = space.kriging(points, np.full(len(points), constants.TURNING_ROUGHNESS), points)
        turning = [
            2 * blur @ _divide((mean * harmonic) @ deviation, share, constants.FAINT)
            for harmonic in scans.heading.T
        ]

    # How scans differ from what the other points would have led one to expect.
    kept = _some_of_each(point)
    examples, at = scans[kept], point[kept]
    expected = others @ share
    surprise = examples.level - _divide(others @ total, expected)[at]
    for table, harmonic in zip(turning, examples.heading.T, strict=False):
        surprise -= table[at] * harmonic[:, None]
    # Repeats at one point are near copies, so they count for less.
    weight = sparse.diags_array(examples.trust * np.bincount(at)[at] ** -0.5, format="csr")
    variance, correlation, gain_variance = _covariance(
        surprise, weight @ (examples.share * expected[at]).sqrt()
    )
    together = _correlation(weight.sqrt() @ (examples.share - expected[at]), doubt=1)
    # An AP that is heard at one point and not the next may be gone tomorrow.
    steadiness = ((share * expected).sum(axis=0) + 0.3) / ((share * share).sum(axis=0) + 0.5)
    if "twins" in without:
        correlation = together = sparse.csr_array(correlation.shape, dtype=np.float32)
    vote = steadiness / (1 + together.maximum(0).power(2).sum(axis=1))

    roughness = _USUAL_ROUGHNESS if "tuning" in without else _roughness(points, noise, share, total)
    distance, nearest = space.neighbours(points, layout.cells, 1)
    return RadioMap(
        chance=_by_ap(chance),
        level=_by_ap(level),
        turning=[_by_ap(table) for table in turning],
        variance=(variance / noise_left(examples.count).mean()).astype(np.float32),
        correlation=correlation,
        gain_variance=gain_variance,
        vote=vote.astype(np.float32),
        interpolation=space.kriging(points, constants.ROUGHNESS * roughness * noise, layout.cells),
        nearest=nearest[:, 0],
        remoteness=np.minimum(distance[:, 0] / layout.step, 1e3).astype(np.float32),
    )


def _roughness(
    points: np.ndarray, noise: np.ndarray, share: sparse.csr_array, total: sparse.csr_array
) -> float:
    """The one with which a sample of points is best predicted from their neighbours."""
    sample = np.arange(0, len(points), 1 + len(points) // 300)
    heard = _divide(total[sample], share[sample])
    predictors = [space.kriging(points, r * noise, points[sample], skip=1) for r in _ROUGHNESSES]
    shares = [weights @ share for weights in predictors]
    compared = reduce(operator.mul, (table > 0.5 for table in shares), share[sample] > 0.5)
    errors = [
        abs(_divide(weights @ total, expected * compared) - heard * compared).sum()
        for weights, expected in zip(predictors, shares, strict=True)
    ]
    return _ROUGHNESSES[np.argmin(errors)]


def _some_of_each(point: np.ndarray) -> np.ndarray:
    shuffled = np.random.default_rng(0).permutation(len(point))
    return np.sort(shuffled[pd.Series(shuffled).groupby(point[shuffled]).cumcount() < _EXAMPLES])


def _covariance(
    surprise: sparse.csr_array, trust: sparse.csr_array
) -> tuple[np.ndarray, sparse.csr_array, float]:
    """The APs' variances and correlations without each scan's gain, and the gain's variance."""
    compared = trust.sign()
    surprise = refill(surprise, surprise.data.clip(-constants.WILD, constants.WILD)) * compared
    total, aps = surprise.sum(axis=1), compared.sum(axis=1)
    # What any two APs of a scan have in common is its gain.
    common = (total @ total - surprise.power(2).sum()) / (aps @ (aps - 1) + 1)
    gain = total / (aps + 3)
    surprise = (surprise - compared * gain[:, None]) * trust.sqrt()
    squares, seen = surprise.power(2).sum(axis=0), trust.sum(axis=0)
    pooled = (squares.sum() + 10 * _TYPICAL_VARIANCE) / (seen.sum() + 10)
    variance = (squares + 10 * pooled) / (seen + 10)
    return variance, _correlation(surprise, doubt=5 * pooled), max(float(common), 0.1)


def _correlation(deviations: sparse.csr_array, doubt: float) -> sparse.csr_array:
    """Between different columns; `doubt` shrinks those that rest on few rows."""
    squares = np.bincount(deviations.indices, deviations.data**2, deviations.shape[1])
    scaled = refill(deviations, deviations.data / np.sqrt(squares + doubt)[deviations.indices])
    pairs = (scaled.T @ scaled).tocoo()
    pairs.data *= (pairs.row != pairs.col) & (np.abs(pairs.data) > 0.05)
    pairs.eliminate_zeros()
    return pairs.tocsr().astype(np.float32)


def _divide(top: sparse.csr_array, bottom: sparse.csr_array, plus: float = 0) -> sparse.csr_array:
    return top * refill(bottom, 1 / (bottom.data + plus))


def _by_ap(table: sparse.csr_array) -> sparse.csr_array:
    return table.T.tocsr().astype(np.float32)
