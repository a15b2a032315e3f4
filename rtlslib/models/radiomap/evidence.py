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
_AUDIBLE = 10.0  # dB by which a reading at the noise floor stands out from silence
_SWITCHED_OFF = 0.15  # the chance that an AP has gone since the survey
_OUTLIER = 0.002  # the chance of a reading that has nothing to do with the place
_WILD = 6.0  # dB; no reading pulls harder on the gain
_WILD_SQUARED = 6.0  # variances; and none adds more to the pattern
_RARE = 0.4  # how fast a reading's variance grows where its AP is seldom heard
_EMPHASIS = 24.0  # dB above a scan's mean at which a reading's weight has grown by the root of two
_GAIN_SPREAD = 3.0  # the surveying devices' later gains vary this many times as much as surveyed
_ANY_GAIN = 14.0  # dB; the width of the flat prior that serves any other device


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
    silence: np.ndarray  # the sum of `absence` over all APs
    power: np.ndarray  # the squared length of the cell's mean scan


def strength(level: np.ndarray) -> np.ndarray:
    """Decibels above silence."""
    return np.maximum(level + _AUDIBLE, 0.1)


def absence(chance: np.ndarray) -> np.ndarray:
    """The score of not hearing an AP."""
    return np.log(1 - (1 - _SWITCHED_OFF) * chance)


def weights(aps: np.ndarray) -> np.ndarray:
    """Scans by kinds of evidence, for scans with so many independent APs."""
    weight, power = np.array(list(WEIGHTS.values()), np.float32).T
    return weight * ((aps[:, None].astype(np.float32) + 2) / 12) ** power


def examine(scan: Readings, cells: Cells, gain_variance: float | None) -> np.ndarray:
    """Scans by kinds of evidence by cells. Without a `gain_variance`, no scan has a gain."""
    chance, aps = cells.chance, scan.weight.sum(axis=2, keepdims=True)
    level = cells.level if cells.turn is None else cells.level + cells.turn
    residual = scan.level.mT - level
    gain = _gain(residual, scan.weight, chance + 0.05) * (gain_variance is not None)
    residual -= gain
    # The squared residual in standard deviations; the map is less sure where an AP is rare.
    squared = residual * residual / (scan.variance.mT * (1 + _RARE * (1 - chance) / (chance + 0.1)))

    # Strong readings come from nearby, where the level changes fastest.
    emphasis = 1 + (scan.level - scan.level.mean(axis=2, keepdims=True)) / _EMPHASIS
    importance = np.sqrt(scan.vote * scan.weight * np.maximum(emphasis, 0.01))
    density = (chance + _OUTLIER) * np.exp(np.maximum(-0.5 * squared, -30))

    own, mean = strength(scan.level.mT - gain), chance * strength(level)
    power = cells.power
    if cells.turn is not None:
        power = power + scan.vote @ (mean**2 - (chance * strength(cells.level)) ** 2)
    present = scan.vote * scan.share
    cosine = present @ (own * mean) / np.sqrt((present * scan.share) @ (own * own) * power + 1)

    error = np.vecdot(scan.weight, scan.variance)[..., None] / aps**2  # of the measured gain
    usual = _GAIN_SPREAD * ((gain_variance or 0) + 0.1) + error
    evidence = {
        "level": importance @ np.log(density + _OUTLIER),
        "pattern": -np.log((4 + scan.weight @ np.minimum(squared, _WILD_SQUARED)) / (4 + aps)),
        "shape": np.minimum(cosine, 1),
        # On a logarithmic scale, as a phone that misses some APs tends to miss more.
        "missed": -np.log1p(np.maximum(present @ absence(chance) - cells.silence, 0)),
        "gain": np.log1p(np.exp(np.maximum(-gain * gain / usual, -30)) * _ANY_GAIN / usual**0.5),
    }
    return np.hstack([evidence[kind] for kind in WEIGHTS])


def _gain(residual: np.ndarray, weight: np.ndarray, heard: np.ndarray) -> np.ndarray:
    """How much stronger each scan is than each cell: one step of Huber's estimate from the mean."""
    total = weight @ heard
    mean = weight @ (heard * residual) / total
    return mean + weight @ (heard * (residual - mean).clip(-_WILD, _WILD)) / total
