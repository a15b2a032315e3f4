"""From a scan's scores to probabilities, and from those to a position and a radius."""

from dataclasses import dataclass

import numpy as np

from rtlslib.geometry import geometric_median
from rtlslib.models.radiomap.evidence import WEIGHTS

_TEMPERATURE = 4.0  # large errors come from the runners-up, so the spread gives them more weight
_MISFIT_POWER = (
    0.4  # and errors grow as a scan fits worse, as it does once the building has changed
)
_FARTHEST = 8.0  # times the signals' reach; no candidate counts as farther away


@dataclass(frozen=True)
class Matches:
    """A row for each scan: its candidate cells, and how well it fits them."""

    cells: np.ndarray
    evidence: np.ndarray  # scans by kinds by candidates
    weights: np.ndarray  # scans by kinds
    prior: np.ndarray

    @property
    def similarity(self) -> np.ndarray:
        """The best cosine between each scan and a candidate."""
        return self._evidence("shape").max(axis=1)

    def chances(self, temperature: float = 1.0) -> np.ndarray:
        """The candidates' probabilities; the higher the temperature, the more alike."""
        scores = (self.weights[:, None] / temperature @ self.evidence)[:, 0] + self.prior
        # The cap keeps them clear of slow subnormal numbers.
        odds = np.exp(np.maximum(scores - scores.max(axis=1, keepdims=True), -30))
        return odds / odds.sum(axis=1, keepdims=True)

    def locate(self, plane: np.ndarray, step: float, reach: float) -> tuple[np.ndarray, np.ndarray]:
        """Each scan's position, and a spread that grows as its error does.

        `plane` has each cell's position as x + iy, and so has the result.
        """
        places, chances = plane[self.cells], self.chances()
        best = np.take_along_axis(places, chances.argmax(axis=1, keepdims=True), axis=1)
        offsets = (places - best).astype(np.complex64)
        offsets /= np.maximum(np.abs(offsets) / (_FARTHEST * reach), 1)
        centre = geometric_median(offsets, chances, softness=reach, steps=2)
        distances = np.abs(offsets - centre[:, None]).clip(step / 2)
        misfit = np.exp(-_MISFIT_POWER * np.vecdot(chances, self._evidence("pattern")))
        spread = np.vecdot(self.chances(_TEMPERATURE), distances) * misfit
        return best[:, 0] + centre, spread.astype(float)

    def _evidence(self, kind: str) -> np.ndarray:
        return self.evidence[:, list(WEIGHTS).index(kind)]
