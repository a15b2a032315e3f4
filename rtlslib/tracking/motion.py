"""How a device may have moved between two scans.

Each motion is a choice among nine gaits that persist for a while, so the filter learns which one
holds. With steps, a gait is a stride length and a compass error. Without, it is standing still
or walking in one of eight directions.
"""

from typing import NamedTuple

import numpy as np

GAITS = 9
_PACE = 1.1  # m/s
_VELOCITIES = np.r_[0, _PACE * np.exp(2j * np.pi * np.arange(8) / 8)]
_STILL_OR_WALKING = np.r_[0.2, np.full(8, 0.1)]
_STRIDE_ERRORS = np.outer([0.9, 1, 1.12], np.exp(1j * np.radians([-12, 0, 12]))).ravel()
_STRIDE_ODDS = np.outer([0.25, 0.5, 0.25], [0.25, 0.5, 0.25]).ravel()
_LOST = 1e-3  # the chance, at any scan, that the track so far is wrong
_STRIDE_MEMORY = 60.0  # metres over which a stride and a compass error persist
_STILL_MEMORY, _WALK_MEMORY = 30.0, 10.0  # seconds of standing, and of walking one way
_GAP = 30.0  # seconds without a scan after which the track says little
_CLIMB = 0.005  # changes of floor a second


class Motion(NamedTuple):
    shifts: np.ndarray  # of each gait, x + iy
    variances: np.ndarray  # of each gait, along either axis
    switches: np.ndarray  # the chance of each new gait (row) after each old one (column)
    odds: np.ndarray  # of each gait when nothing is known
    lost: float  # the chance of now being anywhere at all
    climb: float  # the chance of being on another floor


def unsensed(elapsed: float) -> Motion:
    """A person who stands or walks for some seconds. A long gap leaves nothing known."""
    walked = min(elapsed, _GAP)
    shifts = _VELOCITIES * _WALK_MEMORY * -np.expm1(-walked / _WALK_MEMORY)
    variances = np.where(_VELOCITIES == 0, 0.03 * walked, 0.2 * walked + (0.3 * walked) ** 2)
    kept = np.exp(-elapsed / np.where(_VELOCITIES == 0, _STILL_MEMORY, _WALK_MEMORY))
    lost = 1 - (1 - _LOST) * np.exp(-((elapsed / _GAP) ** 2))
    switches = _switches(kept, _STILL_OR_WALKING)
    return Motion(shifts, variances, switches, _STILL_OR_WALKING, lost, _climb(elapsed))


def stepped(elapsed: float, strides: np.ndarray, drift: float) -> Motion:
    """Calibrated steps, whose error grows by `drift` square metres with each metre walked."""
    distance = np.abs(strides).sum()
    variances = np.full(GAITS, drift * distance + 0.02 * elapsed)
    switches = _switches(np.full(GAITS, np.exp(-distance / _STRIDE_MEMORY)), _STRIDE_ODDS)
    shifts = strides.sum() * _STRIDE_ERRORS
    return Motion(shifts, variances, switches, _STRIDE_ODDS, _LOST, _climb(elapsed))


def _switches(kept: np.ndarray, odds: np.ndarray) -> np.ndarray:
    return np.diag(kept) + np.outer(odds, 1 - kept)


def _climb(elapsed: float) -> float:
    return min(_CLIMB * elapsed, 0.3)
