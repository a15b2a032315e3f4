"""From a scan's scores to probabilities, and from those to one estimate."""

import numpy as np

COVERAGE = 0.9
_STEPS = 10


def softmax(scores: np.ndarray) -> np.ndarray:
    """Each row as probabilities. The cap keeps them clear of slow subnormal numbers."""
    weights = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -30), dtype=float)
    return weights / weights.sum(axis=1, keepdims=True)


def median(places: np.ndarray, chances: np.ndarray, step: float) -> np.ndarray:
    """The point with the least expected error for each row of places, given as x + iy.

    Weiszfeld's iteration, with distances softened so that it does not stick to a cell.
    """
    centre = np.average(places, axis=1, weights=chances, keepdims=True)
    east, north = (
        (places - centre).real.astype(np.float32),
        (places - centre).imag.astype(np.float32),
    )
    chances, x, y = chances.astype(np.float32), np.float32(0), np.float32(0)
    for _ in range(_STEPS):
        pull = chances / np.sqrt((east - x) ** 2 + (north - y) ** 2 + (2 * step) ** 2)
        pull /= pull.sum(axis=1, keepdims=True)
        x, y = np.vecdot(pull, east)[:, None], np.vecdot(pull, north)[:, None]
    return (centre + x + 1j * y)[:, 0]


def spread(places: np.ndarray, chances: np.ndarray, centre: np.ndarray, step: float) -> np.ndarray:
    """The expected distance from `centre`, to which a cell's own size adds."""
    return np.average(np.hypot(np.abs(places - centre[:, None]), step / 2), axis=1, weights=chances)
