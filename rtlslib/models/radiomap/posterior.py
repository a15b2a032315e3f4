"""From a scan's scores to probabilities, and from those to one estimate."""

from dataclasses import dataclass

import numpy as np

_MEDIAN_STEPS = 8
_LONGEST_PULL = 25.0  # metres; a neighbour in another wing must not drag the estimate outdoors
_FAR = 200.0  # metres; beyond it, a mistyped coordinate would decide the radius
# Errors grow more slowly than the spread of the votes, and a little as a scan fits worse.
_SPREAD_POWER, _MISFIT_POWER = 0.75, 0.12


@dataclass(frozen=True)
class Matches:
    """A row for each scan: its candidate cells, and the cells of the scans most like it."""

    cells: np.ndarray
    scores: np.ndarray
    prior: np.ndarray
    neighbours: np.ndarray
    pull: np.ndarray  # each neighbour's share of the vote; the candidates have the rest
    likeness: np.ndarray  # the best cosine between the scan and a candidate

    def chances(self, sharpness: float) -> np.ndarray:
        return softmax(np.float32(sharpness) * self.scores + self.prior)

    def votes(self, sharpness: float) -> tuple[np.ndarray, np.ndarray]:
        """Candidates and neighbours side by side, and their shares of the vote."""
        rest = 1 - self.pull.sum(axis=1, keepdims=True)
        shares = np.hstack([rest * self.chances(sharpness), self.pull])
        return np.hstack([self.cells, self.neighbours]), shares

    def estimate(
        self, sharpness: float, plane: np.ndarray, step: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The candidates' median, pulled towards the neighbours, and the votes' spread around it.

        `plane` has each cell's position as x + iy, and so has the estimate.
        """
        centre = _median(plane[self.cells], self.chances(sharpness), step)
        away = plane[self.neighbours] - centre[:, None]
        centre += np.vecdot(self.pull, away / np.hypot(1, np.abs(away) / _LONGEST_PULL))
        cells, shares = self.votes(sharpness)
        distances = np.abs(plane[cells] - centre[:, None]).clip(step / 2, _FAR)
        misfit = 1.01 - self.likeness
        return centre, np.vecdot(shares, distances) ** _SPREAD_POWER * misfit**_MISFIT_POWER


def softmax(scores: np.ndarray) -> np.ndarray:
    """Each row as probabilities. The cap keeps them clear of slow subnormal numbers."""
    weights = np.exp(np.maximum(scores - scores.max(axis=-1, keepdims=True), -30))
    return weights / weights.sum(axis=-1, keepdims=True)


def _median(places: np.ndarray, chances: np.ndarray, step: float) -> np.ndarray:
    """The point with the least expected error for each row of places.

    Weiszfeld's iteration, with distances softened so that it does not stick to a cell.
    """
    best = np.take_along_axis(places, chances.argmax(axis=1)[:, None], axis=1)
    offsets = places - best  # small enough for single precision
    east, north = offsets.real.astype(np.float32), offsets.imag.astype(np.float32)
    weights = chances
    for _ in range(_MEDIAN_STEPS):
        x, y = np.vecdot(weights, east), np.vecdot(weights, north)
        weights = chances / np.sqrt(
            (east - x[:, None]) ** 2 + (north - y[:, None]) ** 2 + (4 * step) ** 2
        )
        weights /= weights.sum(axis=1, keepdims=True)
    return best[:, 0] + x + 1j * y
