"""How well scans fit cells. Scores are logarithms, and higher is better.

Scans that hear equally many APs are scored together, on arrays of scans by APs by cells.
"""

from typing import NamedTuple

import numpy as np

# The weight of each kind of evidence for a scan with ten independent APs, and the power by which
# it changes with their number. APs are not independent witnesses, so none is a plain likelihood.
WEIGHTS = {
    "level": (0.7, -1.4),
    "pattern": (2.6, 0.5),
    "shape": (8.0, 0.8),
    "missed": (1.9, -0.6),
    "gain": (1.0, -0.85),
}
AUDIBLE = 10.0  # dB by which a reading at the noise floor stands out from silence
_TYPICAL = 15.0  # dB above silence; missing an AP of this strength counts as one miss
_OUTLIER = 0.002  # the chance of a reading that has nothing to do with the place
_WILD = 6.0  # dB; no reading pulls harder on the gain
_WILD_SQUARED = 6.0  # variances; and none adds more to the pattern
_RARE = 0.4  # how fast a reading's variance grows where its AP is seldom heard
_EMPHASIS = 24.0  # dB above a scan's mean at which a reading's weight has grown by the root of two
_GAIN_SPREAD = 3.0  # the surveying devices' later gains vary this many times as much as surveyed
_ANY_GAIN = 8.0  # dB; the width of the flat prior that serves any other device


class Readings(NamedTuple):
    """Arrays of scans by 1 by APs, so that `weight @ table` is a weighted sum for each cell."""

    level: np.ndarray
    variance: np.ndarray
    share: np.ndarray
    vote: np.ndarray  # of each AP's presence
    weight: np.ndarray  # of each AP's level: 1/n for each of n that rise and fall together


class Cells(NamedTuple):
    """What the map expects in each scan's candidate cells."""

    chance: np.ndarray  # scans by APs by cells, like `level`
    level: np.ndarray
    turn: np.ndarray | None  # what the heading adds to the level
    total: np.ndarray  # of the cell's mean scan, over all APs
    power: np.ndarray  # and of its squares


def strength(level: np.ndarray) -> np.ndarray:
    """Decibels above silence."""
    return level + AUDIBLE


def weights(aps: np.ndarray) -> np.ndarray:
    """Scans by kinds of evidence, for scans with so many independent APs."""
    weight, power = np.array(list(WEIGHTS.values()), np.float32).T
    return weight * ((aps[:, None].astype(np.float32) + 2) / 12) ** power


def examine(scan: Readings, cells: Cells, gain_variance: float | None) -> np.ndarray:
    """Scans by kinds of evidence by cells. Without a `gain_variance`, no scan has a gain."""
    aps, heard = scan.weight.sum(axis=2, keepdims=True), cells.chance + 0.1
    residual = scan.level.mT - cells.level
    if cells.turn is not None:
        residual -= cells.turn
    gain = _gain(residual, scan.weight, heard) * (gain_variance is not None)
    residual -= gain
    # The squared residual in standard deviations; the map is less sure where an AP is rare.
    squared = residual * residual / ((1 - _RARE + 1.1 * _RARE / heard) * scan.variance.mT)

    mean, power = cells.chance * strength(cells.level), cells.power
    present = scan.vote * scan.share
    missed = np.maximum(cells.total - present @ mean, 0) / _TYPICAL
    if cells.turn is not None:
        turned = mean + cells.chance * cells.turn
        mean, power = turned, power + scan.vote @ (turned * turned - mean * mean)

    error = scan.weight @ scan.variance.mT / aps**2  # of the measured gain
    usual = _GAIN_SPREAD * ((gain_variance or 0) + 0.1) + error
    evidence = {
        "level": _level(scan, cells.chance, squared),
        "pattern": -np.log((4 + scan.weight @ np.minimum(squared, _WILD_SQUARED)) / (4 + aps)),
        "shape": _cosine(scan, gain, mean, power),
        # On a logarithmic scale, as a phone that misses some APs tends to miss more.
        "missed": -np.log1p(missed),
        "gain": np.log1p(_bell(2 * gain * gain / usual) * _ANY_GAIN / np.sqrt(usual)),
    }
    return np.concatenate([evidence[kind] for kind in WEIGHTS], axis=1)


def _gain(residual: np.ndarray, weight: np.ndarray, heard: np.ndarray) -> np.ndarray:
    """How much stronger each scan is than each cell: one step of Huber's estimate from the mean."""
    total = weight @ heard
    mean = weight @ (heard * residual) / total
    return mean + weight @ (heard * (residual - mean).clip(-_WILD, _WILD)) / total


def _level(scan: Readings, chance: np.ndarray, squared: np.ndarray) -> np.ndarray:
    """A Gaussian for each reading, with a floor so that a moved AP cannot decide."""
    # Strong readings come from nearby, where the level changes fastest.
    emphasis = 1 + (scan.level - scan.level.mean(axis=2, keepdims=True)) / _EMPHASIS
    importance = np.sqrt(scan.vote * scan.weight * np.maximum(emphasis, 0.01))
    return importance @ np.log((chance + _OUTLIER) * _bell(squared) + _OUTLIER)


def _cosine(scan: Readings, gain: np.ndarray, mean: np.ndarray, power: np.ndarray) -> np.ndarray:
    """Between each scan, less its gain in a cell, and that cell's mean scan."""
    own, present = strength(scan.level), scan.vote * scan.share
    product = (present * own) @ mean - gain * (present @ mean)
    moments = [(present * scan.share) @ own.mT**order for order in (0, 1, 2)]
    length = np.maximum(moments[2] - 2 * gain * moments[1] + gain * gain * moments[0], 0)
    return np.minimum(product / np.sqrt(length * power + 1), 1)


def _bell(squared: np.ndarray) -> np.ndarray:
    """A Gaussian of height one, which stops short of slow subnormal numbers."""
    return np.exp(np.maximum(-0.5 * squared, -30))
