"""How much higher or lower each device reads than the others in a survey.

Phones read up to 10 dB apart on one spot, which would leave a step in a map where one surveyor took
over from another, and make the rarer phone's scans look mislabelled.
"""

import numpy as np
from scipy import sparse
lazy from scipy.sparse.linalg import aslinearoperator, lsqr

from rtlslib import geometry
from rtlslib.geometry.smoothing import smoothers
from rtlslib.signals import averaging, entry_rows, refill
from rtlslib.survey import Survey

_DAMPING = 0.5  # the ridge penalty that keeps an offset near zero where little speaks for it


def device_offsets(survey: Survey) -> np.ndarray:
    """For each scan, in dB, the offset that best explains why it is louder than those nearby.

    Scans with the same `device`, `user` and `walk` share one. Every scan must have a label.
    """
    keys = [name for name in ("device", "user", "walk") if survey.varies(name)]
    if not keys:
        return np.zeros(len(survey))
    device = survey.scans.groupby(keys, dropna=False, observed=True).ngroup().to_numpy()
    point, nearby = survey.position_ids, averaging(survey.position_ids)
    if not np.isnan(survey.xy).any():
        places = survey.in_metres(survey.centre).scans.iloc[np.unique(point, return_index=True)[1]]
        around, others = smoothers(geometry.stacked(places))
        nearby = (around + others) / 2 @ nearby

    dbm = survey.matrix()
    scan, heard = entry_rows(dbm), refill(dbm, np.ones(dbm.nnz))
    chance, total = ((nearby @ table)[point[scan], dbm.indices] for table in (heard, dbm))
    louder = np.bincount(scan, dbm.data * chance - total, len(survey))
    overlap = np.bincount(scan, chance, len(survey)) + 1e-9
    weight = np.bincount(point)[point] ** -0.5  # each point counts once
    own, at = (sparse.csr_array((weight, (np.arange(len(of)), of))) for of in (device, point))
    # Not multiplied out, as that would need room for every scan by every device near it.
    contrast = aslinearoperator(own) - aslinearoperator(at) @ aslinearoperator(nearby @ own.sign())
    offset = lsqr(contrast, louder / overlap * weight, damp=_DAMPING)[0][device]
    return offset - offset.mean()
