"""The log-distance path loss, fitted to place access points and to place scans among them.

dBm = power - 10 exponent log10(distance) - floor_loss (floors apart)
"""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
import pandas as pd

from rtlslib.geometry import floors_apart
from rtlslib.prepare.summaries import position_means
from rtlslib.survey import Survey

PARAMETERS = ["x", "y", "power", "exponent", "floor_loss"]
# Typical indoor values, and how far a fit may stray from its start, hold a poorly seen AP in place.
_TYPICAL = {"power": -40.0, "exponent": 3.0, "floor_loss": 15.0}
_PRIOR_SD = np.array([7.0, 7.0, 10.0, 0.5, 6.0])
_CAUCHY_SCALE = 6.0  # dB; a reading this far from the fit counts half
_INDEPENDENT = 15  # walls bend nearby readings alike, so many count for no more than this few


def path_loss(
    aps: np.ndarray, xy: np.ndarray, floors: np.ndarray, metre: float = 1.0
) -> tuple[np.ndarray, np.ndarray]:
    """The expected dBm for rows of PARAMETERS at these points, and its slope in each parameter."""
    offset = (aps[:, :2] - xy) / metre
    squared = (offset**2).sum(axis=1) + 1  # an AP hangs about a metre from even the nearest device
    decades = 5 * np.log10(squared)
    toward = -10 / np.log(10) * (aps[:, 3] / squared)[:, None] * offset / metre
    slopes = np.column_stack([toward, np.ones(len(xy)), -decades, -floors])
    return aps[:, 2] - aps[:, 3] * decades - aps[:, 4] * floors, slopes


def robust_fit(
    model: Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]],
    dbm: np.ndarray,
    problem: np.ndarray,
    start: np.ndarray,
    prior_sd: np.ndarray,
) -> np.ndarray:
    """Solve many small least-squares problems at once (Levenberg-Marquardt, Cauchy loss).

    Reading i belongs to row `problem[i]` of `start`. The pull back to the start is weighed
    against the residuals, so it fades as they vanish.
    """
    count, size = start.shape
    readings = np.bincount(problem, minlength=count)

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(problem, values, count)

    def misfit(expected: np.ndarray) -> np.ndarray:
        return total(_CAUCHY_SCALE**2 * np.log1p(((dbm - expected) / _CAUCHY_SCALE) ** 2))

    best, damping = start.copy(), np.full(count, 1e-2)
    expected, slopes = model(best[problem])
    for _ in range(25):
        residual, cost = dbm - expected, misfit(expected)
        variance = cost / np.clip(readings - size, 1, _INDEPENDENT)
        pull = (variance[:, None] + 1e-9) / prior_sd**2
        weighted = slopes.T / (1 + (residual / _CAUCHY_SCALE) ** 2)
        gradient = np.column_stack([total(row * residual) for row in weighted])
        normal = np.empty((count, size, size))
        for i, j in zip(*np.triu_indices(size), strict=True):
            normal[:, i, j] = normal[:, j, i] = total(weighted[i] * slopes[:, j])
        diagonal = np.einsum("nii->ni", normal)
        diagonal += damping[:, None] * diagonal + pull
        step = np.linalg.solve(normal, (gradient - pull * (best - start))[..., None])[..., 0]

        tried, tried_slopes = model((best + step)[problem])
        strain = (pull * ((best + step - start) ** 2 - (best - start) ** 2)).sum(axis=1)
        better = misfit(tried) + strain < cost
        best[better] += step[better]
        moved = better[problem]
        expected[moved], slopes[moved] = tried[moved], tried_slopes[moved]
        damping *= np.where(better, 0.2, 8)
    return best


def centroids(group: np.ndarray, xy: np.ndarray, dbm: np.ndarray, count: int) -> np.ndarray:
    """The mean position in each group, weighted by received power."""
    power = 10 ** (dbm / 10)
    sums = [np.bincount(group, power * axis, count) for axis in xy.T]
    return np.column_stack(sums) / (np.bincount(group, power, count)[:, None] + 1e-300)


def estimate_access_points(survey: Survey) -> pd.DataFrame:
    """Positions from the signals alone, for the APs that the survey hears strongly somewhere."""
    peak = position_means(survey).groupby("ap")["dbm"].max()
    near = peak.index[peak >= min(-70, peak.median())]
    return fit_access_points(replace(survey.keep(near), access_points=None))


def fit_access_points(survey: Survey) -> pd.DataFrame:
    """Each AP's PARAMETERS, floor and building, and whether its position is `known`.

    A position that comes with the survey is kept; the others are estimated from the signals.
    """
    means = position_means(survey.with_coordinates())
    ap, names = pd.factorize(means["ap"].astype("str"), sort=True)
    xy, dbm = means[["x", "y"]].to_numpy(), means["dbm"].to_numpy()
    loudest = means.loc[means["dbm"].groupby(ap).idxmax()]
    table = loudest.filter(["floor", "building"]).set_axis(names.rename("ap")).assign(**_TYPICAL)
    table[["x", "y"]] = centroids(ap, xy, dbm, len(names))
    table["known"] = False
    if (given := survey.access_points) is not None:
        table["known"] = table.index.isin(given.index)
        for name in given.columns.intersection(table.columns):
            if given[name].dtype == table[name].dtype:
                table[name] = given[name].reindex(table.index).fillna(table[name])

    apart = floors_apart(means, table.iloc[ap])
    prior_sd = np.tile(_PRIOR_SD, (len(table), 1))
    prior_sd[:, :2] *= (metre := survey.metre)
    prior_sd[table["known"], :2] = 1e-12
    start = table[PARAMETERS].to_numpy(float)
    fitted = robust_fit(lambda aps: path_loss(aps, xy, apart, metre), dbm, ap, start, prior_sd)
    table[PARAMETERS] = np.where(prior_sd < 1e-9, start, fitted)
    return table
