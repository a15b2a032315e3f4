"""From weighted neighbours to one place."""

from typing import Any

import numpy as np
import pandas as pd
lazy from scipy.spatial import KDTree

from rtlslib import geometry
from rtlslib.survey import LABELS

WEIGHTS = {"uniform": 0, "inverse": 1, "inverse-square": 2}


def neighbour_weights(distances: np.ndarray, name: str) -> np.ndarray:
    """1, 1/d or 1/d². In the last two, a neighbour at distance zero takes all the weight."""
    if name == "uniform":
        return np.isfinite(distances).astype(float)
    exact = distances == 0
    inverse = np.where(exact, 1, distances) ** -WEIGHTS[name]
    return np.where(exact.any(axis=1, keepdims=True), exact, inverse)


class Places:
    """Labelled points that can be voted for."""

    def __init__(self, table: pd.DataFrame) -> None:
        self.axes = {axis: table[axis].to_numpy() for axis in ("x", "y") if axis in table}
        self.labels = {name: pd.factorize(table[name].array) for name in LABELS if name in table}
        self.constant = [name for name, (codes, _) in self.labels.items() if not codes.any()]

    def vote(self, rows: np.ndarray, weights: np.ndarray, median: bool = False) -> dict[str, Any]:
        """The building, the floor within it, and that floor's room and mean (or median) point.

        A tie goes to the label of the earlier column, which is the nearer neighbour.
        """
        found: dict[str, Any] = {}
        queries = np.arange(len(rows))
        for name, (codes, values) in self.labels.items():
            if name in self.constant:
                found[name] = values.take(np.zeros(len(rows), int))
                continue
            votes = codes[rows]
            ballot = pd.factorize((queries[:, None] * (len(values) + 1) + votes).ravel())[0]
            support = np.bincount(ballot, weights.ravel())[ballot].reshape(rows.shape)
            # A neighbour without a label wins only where no other has a say.
            support = np.where(weights > 0, support * (votes >= 0), -1)
            winner = votes[queries, support.argmax(axis=1)]
            found[name] = values.take(winner, allow_fill=True)
            if name != "room":
                weights = weights * (votes == winner[:, None])
        total = np.maximum(weights.sum(axis=1), 1e-300)
        for axis, values in self.axes.items():
            near = values[rows]
            found[axis] = _median(near, weights) if median else np.vecdot(near, weights) / total
        return found


def _median(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Each row's weighted median; midway between two values that part the weight evenly."""
    order = values.argsort(axis=1)
    below = np.take_along_axis(weights, order, axis=1).cumsum(axis=1)
    middles = [(below > below[:, -1:] * (0.5 + nudge)).argmax(axis=1) for nudge in (-1e-9, 1e-9)]
    return np.take_along_axis(np.sort(values, axis=1), np.transpose(middles), axis=1).mean(axis=1)


def nearest_room(found: pd.DataFrame, surveyed: pd.DataFrame) -> Any:
    """The room of the surveyed point nearest each row of `found`, on its floor and building."""
    if "room" not in surveyed:
        return np.nan
    ours, theirs = geometry.stacked(found, surveyed), geometry.stacked(surveyed)
    return surveyed["room"].array[KDTree(theirs).query(np.nan_to_num(ours))[1]]
