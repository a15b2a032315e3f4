"""From a scan's scores to probabilities, and from those to one estimate."""

from dataclasses import dataclass, replace

import numpy as np

from rtlslib.median import geometric_median
from rtlslib.models.radiomap import constants

_MEDIAN_STEPS = 4
_USUALLY_UNLIKE = 0.1  # one less the cosine; a scan that fits so well keeps its spread
_FAR = 200.0  # metres; beyond it, a mistyped coordinate would decide the radius


@dataclass(frozen=True)
class Matches:
    """A row for each scan: its candidate cells, and how well it fits them."""

    cells: np.ndarray
    scores: np.ndarray
    prior: np.ndarray
    likeness: np.ndarray  # the best cosine between the scan and a candidate

    def without_prior(self) -> "Matches":
        return replace(self, prior=0 * self.prior)

    def chances(self, sharpness: float) -> np.ndarray:
        return softmax(np.float32(sharpness) * self.scores + self.prior)

    def estimate(
        self, sharpness: float, plane: np.ndarray, step: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The candidates' median, and a measure of their spread that grows as errors do.

        `plane` has each cell's position as x + iy, and so has the estimate.
        """
        places = plane[self.cells]
        softness = constants.SOFTNESS * step
        centre = geometric_median(places, self.chances(sharpness), softness, _MEDIAN_STEPS)
        distances = np.abs(places - centre[:, None]).clip(step / 2, _FAR)
        # Large errors come from the runners-up, so those count for more than their probability.
        spread = np.vecdot(self.chances(sharpness / constants.FLATTENING), distances)
        unlike = (1.01 - self.likeness) / _USUALLY_UNLIKE
        return centre, spread**constants.SPREAD_POWER * unlike**constants.UNLIKE_POWER


def softmax(scores: np.ndarray) -> np.ndarray:
    """Each row as probabilities. The cap keeps them clear of slow subnormal numbers."""
    weights = np.exp(np.maximum(scores - scores.max(axis=-1, keepdims=True), -30))
    return weights / weights.sum(axis=-1, keepdims=True)
