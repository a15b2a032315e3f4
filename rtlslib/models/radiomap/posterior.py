"""From a scan's scores to probabilities, and from those to one estimate."""

from dataclasses import dataclass, replace

import numpy as np

from rtlslib.geometry import geometric_median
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

    def centre(self, sharpness: float, plane: np.ndarray, step: float) -> np.ndarray:
        """The candidates' median. `plane` has each cell's position as x + iy, and so has this."""
        softness = constants.SOFTNESS * step
        return geometric_median(plane[self.cells], self.chances(sharpness), softness, _MEDIAN_STEPS)

    def spread(self, centre: np.ndarray, plane: np.ndarray, step: float) -> np.ndarray:
        """How far the candidates lie from `centre`, by a measure that grows as errors do.

        It ignores the survey's sharpness, which suits scans of the same day and flatters others.
        """
        distances = np.abs(plane[self.cells] - centre[:, None]).clip(step / 2, _FAR)
        # Large errors come from the runners-up, so those count for more than their probability.
        spread = np.vecdot(self.chances(1 / constants.FLATTENING), distances)
        unlike = (1.01 - self.likeness) / _USUALLY_UNLIKE
        return spread**constants.SPREAD_POWER * unlike**constants.UNLIKE_POWER

    def errors_over_spread(
        self, truth: np.ndarray, sharpness: float, plane: np.ndarray, step: float
    ) -> np.ndarray:
        """The factor on each scan's spread that would just reach the truth."""
        centre = self.centre(sharpness, plane, step)
        return np.abs(centre - truth) / self.spread(centre, plane, step)


def softmax(scores: np.ndarray) -> np.ndarray:
    """Each row as probabilities. The cap keeps them clear of slow subnormal numbers."""
    weights = np.exp(np.maximum(scores - scores.max(axis=-1, keepdims=True), -30))
    return weights / weights.sum(axis=-1, keepdims=True)
