"""Setting the radius from labelled scans of a later visit, by split conformal prediction."""

from copy import copy

import numpy as np

from rtlslib import metrics
from rtlslib.errors import InputError
from rtlslib.models.base import Locator
from rtlslib.survey import Survey

COVERAGE = 0.9
LEAST_POINTS = 9  # with fewer, not even the largest error is passed only one time in ten


def calibrate(model: Locator, points: Survey) -> Locator:
    """A copy of a fitted model, whose radius holds nine in ten scans like those of `points`.

    `points` has scans with coordinates that the model was not fitted to, from at least 9 places;
    20 is a good number. A method without a radius of its own gets one radius for all scans.
    """
    if len(points) and not points.has("x", "y"):
        raise InputError("check points need coordinates")
    model = copy(model)
    vars(model).pop("calibration_", None)
    points = points.with_coordinates()
    estimates = model.predict(points).dropna(subset="x")
    point = points.position_ids[estimates.index]
    if (count := len(np.unique(point))) < LEAST_POINTS:
        raise InputError(
            f"a 90% radius needs at least {LEAST_POINTS} check points to which the model can give "
            f"coordinates, and there are {count}"
        )
    table = metrics.errors(estimates, points)
    ratio = (table["error"] / table["radius"].fillna(1)).to_numpy()
    vars(model)["calibration_"] = factor(ratio, point)
    return model


def factor(scores: np.ndarray, group: np.ndarray) -> float:
    """The score that a scan at one more point stays below with the chance COVERAGE.

    Each point has one vote. With n independent scores, this is the one of rank 0.9 (n + 1),
    interpolated, since the scan to come takes a rank too. Scans at one point are partly copies, so
    n is the effective sample size: the more, the less the points' mean ranks differ.
    """
    order = np.argsort(scores)
    group = np.unique(group, return_inverse=True)[1][order]
    weight = 1 / np.bincount(group)[group] / (points := group.max() + 1)
    rank = np.cumsum(weight)
    centred = rank - weight @ rank
    between = np.mean((points * np.bincount(group, weight * centred)) ** 2)
    size = np.clip(points * (weight @ centred**2) / (between + 1e-12), points, len(scores))
    return float(np.interp(COVERAGE * (size + 1) / size, rank, scores[order]))
