"""An AP's mean signal as a smooth surface over the surveyed area."""

import numpy as np
import pandas as pd
lazy from scipy.interpolate import NearestNDInterpolator, RBFInterpolator
lazy from scipy.spatial import KDTree

_FEWEST_POINTS = 6  # a plane through the four fifths that a fold keeps
_MOST_POINTS = 300  # a spline's cost grows with the cube of this
_PIXELS = 120


def signal_surface(means: pd.DataFrame) -> tuple[np.ndarray, tuple[float, float, float, float]]:
    """A thin-plate spline through x, y and dbm, and its extent; NaN away from the points.

    Five-fold cross-validation chooses the smoothing. Of very few points, the nearest is shown.
    """
    tree = KDTree(everywhere := means[["x", "y"]].to_numpy())
    size = np.ptp(everywhere, axis=0).max() or 1
    reach = np.clip(np.median(tree.query(everywhere, [2])[0]), size / 22, size / 4)
    sample = means.sample(min(len(means), _MOST_POINTS), random_state=0)
    # A trace of jitter keeps the fit solvable where all points lie along one corridor.
    jitter = np.random.default_rng(0).normal(0, 1e-3, (len(sample), 2))
    points, dbm = (
        (sample[["x", "y"]].to_numpy() - tree.mins) / reach + jitter,
        sample["dbm"].to_numpy(),
    )
    fold = np.arange(len(sample)) % 5

    def held_out_error(smoothing: float) -> float:
        splines = (
            RBFInterpolator(points[fold != f], dbm[fold != f], smoothing=smoothing)
            for f in range(5)
        )
        return sum(
            ((fit(points[fold == f]) - dbm[fold == f]) ** 2).sum() for f, fit in enumerate(splines)
        )

    if len(sample) < _FEWEST_POINTS:
        spline = NearestNDInterpolator(points, dbm)
    else:
        smoothing = min((0.1, 1, 10, 100, 1000), key=held_out_error)
        spline = RBFInterpolator(points, dbm, smoothing=smoothing)
    low, high = tree.mins - reach, tree.maxes + reach
    xs, ys = (np.arange(a, b, (size + 2 * reach) / _PIXELS) for a, b in zip(low, high, strict=True))
    grid = np.stack(np.meshgrid(xs, ys), axis=-1)
    surface = np.full(grid.shape[:2], np.nan)
    surveyed = tree.query(grid, p=np.inf)[0] <= 0.8 * reach
    surface[surveyed] = spline((grid[surveyed] - tree.mins) / reach).clip(dbm.min(), dbm.max())
    return surface, (xs[0], xs[-1], ys[0], ys[-1])
