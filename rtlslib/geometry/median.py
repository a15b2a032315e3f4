"""The one place to name for a belief that is spread over many."""

import numpy as np


def geometric_median(
    places: np.ndarray, chances: np.ndarray, softness: float, steps: int
) -> np.ndarray:
    """The point with the least expected error for each row of places, all given as x + iy.

    Weiszfeld's iteration, with distances softened so that places within `softness` are averaged.
    """
    best = np.take_along_axis(places, chances.argmax(axis=-1, keepdims=True), axis=-1)
    offsets = places - best  # small enough for single precision
    east, north = offsets.real.astype(np.float32), offsets.imag.astype(np.float32)

    def mean(weights: np.ndarray) -> list[np.ndarray]:
        return [
            (np.vecdot(weights, axis) / weights.sum(axis=-1))[..., None] for axis in (east, north)
        ]

    x, y = mean(chances)
    for _ in range(steps):
        x, y = mean(chances / np.sqrt((east - x) ** 2 + (north - y) ** 2 + softness**2))
    return (best + x + 1j * y)[..., 0]
