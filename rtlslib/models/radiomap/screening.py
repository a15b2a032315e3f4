"""Readies a survey for mapping, by comparing each scan with those taken around it.

Phones read up to 10 dB apart on one spot, which would leave steps in the map where one surveyor
took over from another. And some scans are not of their place at all: the phone answered from its
cache, or the wrong point was tapped.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy import sparse
from scipy.sparse.linalg import aslinearoperator, lsqr

from rtlslib.models.radiomap import constants, space
from rtlslib.models.radiomap.scans import Scans, noise_left, refill, strength
from rtlslib.signals import averaging, entry_rows

_TAKERS = ["device", "user", "walk"]


def takers(scans: pd.DataFrame) -> np.ndarray:
    """A number for each scan; those that share one are taken to have the same gain."""
    known = scans.filter(_TAKERS).assign(all=0)
    return known.groupby(list(known), dropna=False, observed=True).ngroup().to_numpy()


def screened(scans: Scans, taker: np.ndarray, point: np.ndarray, points: np.ndarray) -> Scans:
    """The scans as the average device would have heard them, and each with its `trust`."""
    around, others = space.smoothing(points, noise_left(np.bincount(point, scans.count)))
    nearby = (around + others) / 2 @ averaging(point, scans.count)
    offset = _offsets(scans, taker, point, nearby)[entry_rows(scans.level)]
    scans = replace(scans, level=refill(scans.level, scans.level.data - offset))
    return replace(scans, trust=_trust(scans, point, nearby))


def _offsets(
    scans: Scans, taker: np.ndarray, point: np.ndarray, nearby: sparse.csr_array
) -> np.ndarray:
    """The takers' gains that best explain how much louder each scan is than those nearby."""
    chance = _at_readings(scans, point, nearby @ scans.share)
    total = _at_readings(scans, point, nearby @ (scans.share * scans.level))
    louder = (scans.share * (scans.level * chance - total)).sum(axis=1)
    louder /= (scans.share * chance).sum(axis=1) + 1e-9
    weight = np.bincount(point)[point] ** -0.5  # each point counts once
    own, at = (sparse.csr_array((weight, (np.arange(len(of)), of))) for of in (taker, point))
    # Not multiplied out, as that would need room for every scan by every taker near it.
    contrast = aslinearoperator(own) - aslinearoperator(at) @ aslinearoperator(nearby @ own.sign())
    offset = lsqr(contrast, louder * weight, damp=constants.RELUCTANCE)[0][taker]
    return offset - offset.mean()


def _trust(scans: Scans, point: np.ndarray, nearby: sparse.csr_array) -> np.ndarray:
    """Near one for a scan that is like those nearby, and near zero for one that is not."""
    own = _unit(scans.share * refill(scans.level, strength(scans.level.data) ** 1.5))
    unlike = 1.01 - (own * _at_readings(scans, point, _unit(nearby @ own))).sum(axis=1)
    return 1 / (1 + (unlike / np.median(unlike) / constants.ODD) ** 2)


def _at_readings(scans: Scans, point: np.ndarray, table: sparse.csr_array) -> sparse.csr_array:
    """From a table of points by APs, the entry that goes with each reading."""
    return refill(scans.level, table[point[entry_rows(scans.level)], scans.level.indices])


def _unit(rows: sparse.csr_array) -> sparse.csr_array:
    return (rows * (rows.power(2).sum(axis=1)[:, None] + 1e-9) ** -0.5).tocsr()
