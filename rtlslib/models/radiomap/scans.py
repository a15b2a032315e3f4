"""A survey's scans as arrays."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse

from rtlslib.signals import refill
from rtlslib.survey import Survey

_FADING = 0.4  # the part of a reading's variance that averaging on the spot removes


@dataclass(frozen=True)
class Scans:
    """The two tables are scans by APs, with entries in the same places."""

    level: sparse.csr_array  # dB above the noise floor
    share: sparse.csr_array  # of the scans in an average that heard the AP
    count: np.ndarray  # of scans in an average
    heading: np.ndarray  # a column for each harmonic; zeros where the heading is unknown

    @classmethod
    def of(cls, survey: Survey, aps: list[str], noise_floor: float) -> Scans:
        """The readings of `aps`, in dB above `noise_floor` (dBm)."""
        level = survey.matrix(aps)
        level.data -= noise_floor
        share = refill(level, np.ones(level.nnz))
        if "share" in survey.readings:
            share = survey.matrix(aps, survey.readings["share"].fillna(1).to_numpy(float))
        count, heading = np.ones(len(survey)), np.zeros((len(survey), 4))
        if "count" in survey.scans:
            count = survey.scans["count"].to_numpy(float, na_value=1)
        if "heading" in survey.scans:
            angle = np.radians(survey.scans["heading"].to_numpy(float))[:, None] * [1, 2]
            heading = np.nan_to_num(np.hstack([np.cos(angle), np.sin(angle)]))
        return cls(level, share, count, heading.astype(np.float32))

    def __len__(self) -> int:
        return len(self.count)

    def __getitem__(self, rows: np.ndarray | slice) -> Scans:
        return Scans(*(field[rows] for field in vars(self).values()))


def noise_left(count: np.ndarray) -> np.ndarray:
    """The part of one scan's variance that is left in a mean of several from the same spot."""
    return 1 - _FADING * (1 - 1 / count)
