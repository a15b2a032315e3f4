"""From a scan's scores to probabilities, and from those to one estimate."""

from dataclasses import dataclass

import numpy as np

from rtlslib.models.radiomap import constants

_MEDIAN_STEPS = 5
_FAR = 200.0  # metres; beyond it, a mistyped coordinate would decide the radius


@dataclass(frozen=True)
class Matches:
    """A row for each scan: its candidate cells, and how well it fits them."""

    cells: np.ndarray
    scores: np.ndarray
    prior: np.ndarray
    likeness: np.ndarray  # the best cosine between the scan and a candidate

    def chances(self, sharpness: float) -> np.ndarray:
        return softmax(np.float32(sharpness) * self.scores + self.prior)

    def estimate(
        self, sharpness: float, plane: np.ndarray, step: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The candidates' median, and a measure of their spread that grows as errors do.

        `plane` has each cell's position as x + iy, and so has the estimate.
        """
        places = plane[self.cells]
        centre = _median(places, self.chances(sharpness), constants.SOFTNESS * step)
        distances = np.abs(places - centre[:, None]).clip(step / 2, _FAR)
        # Large errors come from the runners-up, so those count for more than their probability.
        spread = np.vecdot(self.chances(sharpness / constants.FLATTENING), distances)
        return centre, spread**constants.SPREAD_POWER


def softmax(scores: np.ndarray) -> np.ndarray:
    """Each row as probabilities. The cap keeps them clear of slow subnormal numbers."""
    weights = np.exp(np.maximum(scores - scores.max(axis=-1, keepdims=True), -30))
    return weights / weights.sum(axis=-1, keepdims=True)


def _median(places: np.ndarray, chances: np.ndarray, softness: float) -> np.ndarray:
    """The point with the least expected error for each row of places.

    Weiszfeld's iteration, with distances softened so that nearby places are averaged.
    """
    best = np.take_along_axis(places, chances.argmax(axis=1)[:, None], axis=1)
    offsets = places - best  # small enough for single precision
    east, north = offsets.real.astype(np.float32), offsets.imag.astype(np.float32)
    weights = chances
    for _ in range(_MEDIAN_STEPS):
        x, y = np.vecdot(weights, east), np.vecdot(weights, north)
        weights = chances / np.sqrt(
            (east - x[:, None]) ** 2 + (north - y[:, None]) ** 2 + softness**2
        )
        weights /= weights.sum(axis=1, keepdims=True)
    return best[:, 0] + x + 1j * y
