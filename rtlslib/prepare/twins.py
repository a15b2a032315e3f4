"""Finding the MACs that belong to one router."""

import numpy as np
from scipy import sparse

from rtlslib import macs
from rtlslib.search import Index
from rtlslib.survey import Survey

_OVERLAP = 2 / 3  # of the received power falls on the same positions
_CORRELATION = 0.85
_MOST = 16  # MACs that one router is taken to show


def find_twins(survey: Survey) -> dict[str, str]:
    """Each MAC that repeats a stronger one's router, with that stronger MAC.

    Two APs at one end of a building correlate well too, and may have close addresses. What marks
    one router is that its signals peak in the same place, so most of their power must overlap.
    """
    means = survey.average()
    aps, dbm = means.aps, sparse.csr_array(means.matrix().T)
    power = dbm.copy()
    power.data = 10 ** (dbm.data / 10)
    total = power.sum(axis=1)
    shares = sparse.csr_array(power / total[:, None])
    apart, nearest = Index(shares, "sorensen").nearest(shares, min(_MOST, len(aps)))

    leaders: dict[str, str] = {}
    for ap in np.argsort(-total, kind="stable"):
        if aps[ap] in leaders:
            continue
        for other in nearest[ap, apart[ap] <= 1 - _OVERLAP]:
            free = other != ap and aps[other] not in leaders and aps[other] not in leaders.values()
            if (
                free
                and _could_share(survey, aps[ap], aps[other])
                and _move_together(dbm, ap, other)
            ):
                leaders[aps[other]] = aps[ap]
    return leaders


def _could_share(survey: Survey, one: str, other: str) -> bool:
    """Neither their makers nor their known positions tell them apart."""
    sites = survey.access_points
    if sites is not None and one in sites.index and other in sites.index:
        return sites.loc[one].equals(sites.loc[other])
    # Routers derive further addresses by changing the first octet or the last ones.
    return not (macs.MAC.fullmatch(one) and macs.MAC.fullmatch(other)) or one[3:8] == other[3:8]


def _move_together(dbm: sparse.csr_array, one: int, other: int) -> bool:
    a, b = (slice(*dbm.indptr[row : row + 2]) for row in (one, other))
    _, in_a, in_b = np.intersect1d(dbm.indices[a], dbm.indices[b], return_indices=True)
    pair = np.array([dbm.data[a][in_a], dbm.data[b][in_b]])
    return len(in_a) >= 8 and pair.std(axis=1).min() > 0 and np.corrcoef(pair)[0, 1] >= _CORRELATION
