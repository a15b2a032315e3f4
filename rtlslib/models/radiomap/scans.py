"""A survey's scans as arrays."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import sparse

from rtlslib.models.radiomap import constants
from rtlslib.survey import Survey


@dataclass(frozen=True)
class Scans:
    """The two tables are scans by APs, with entries in the same places."""

    level: sparse.csr_array  # dB above the weakest signal that is commonly heard
    share: sparse.csr_array
    count: np.ndarray
    heading: np.ndarray  # a column for each harmonic; zeros where the heading is unknown
    trust: np.ndarray  # how much a map heeds each scan, against others from its point
    visit: np.ndarray  # each scan's row in a table of weights

    @classmethod
    def of(cls, survey: Survey, aps: pd.Index, weakest: float) -> "Scans":
        level = survey.matrix(aps)
        level.data -= weakest
        share = refill(level, np.ones(level.nnz))
        if "share" in survey.readings:
            share = survey.matrix(aps, survey.readings["share"].fillna(1).to_numpy(float))
        count, degrees = survey.scans.reindex(columns=["count", "heading"]).to_numpy(float).T
        angle = np.radians(degrees)[:, None] * [1, 2]
        harmonics = np.nan_to_num(np.hstack([np.cos(angle), np.sin(angle)]))
        trust, visit = np.ones(len(survey)), np.zeros(len(survey), int)
        return cls(level, share, np.nan_to_num(count, nan=1), harmonics, trust, visit)

    def __len__(self) -> int:
        return len(self.count)

    def __getitem__(self, rows: np.ndarray | slice) -> "Scans":
        return Scans(*(field[rows] for field in vars(self).values()))


def strength(level: np.ndarray) -> np.ndarray:
    """Decibels above silence."""
    return np.maximum(level + constants.AUDIBLE, 0.1)


def noise_left(count: np.ndarray) -> np.ndarray:
    """The part of one scan's variance that is left in a mean of several from the same spot."""
    return 1 - constants.FADING * (1 - 1 / count)


def refill(table: sparse.csr_array, values: np.ndarray) -> sparse.csr_array:
    """A table with other values in the same places."""
    return sparse.csr_array((values, table.indices.copy(), table.indptr.copy()), table.shape)
