"""Finding the MACs that belong to one router."""

import numpy as np
import pandas as pd
from scipy import sparse

from rtlslib import macs
from rtlslib.search import Index
from rtlslib.survey import Survey

# The share of received power that must fall on the same positions, and the least correlation.
_ONE_BAND = (2 / 3, 0.85)
_TWO_BANDS = (1 / 3, 0.5)  # 2.4 and 5 GHz fade apart, so close addresses must vouch for them
_CLOSE_ADDRESSES = 32
_PEAK = 0.97  # an AP peaks where its signal is above this quantile
_MOST = 24  # MACs that one router is taken to show


def find_twins(survey: Survey) -> dict[str, str]:
    """Each MAC that repeats a stronger one's router, with that router's strongest MAC.

    Two APs at one end of a building correlate well too, and may have close addresses. What marks
    one router is that its signals peak in the same place, so much of their power must overlap.
    """
    means = survey.average()
    aps, dbm = means.aps, sparse.csr_array(means.matrix().T)
    power = dbm.copy()
    power.data = 10 ** (dbm.data / 10)
    total = power.sum(axis=1)
    shares = sparse.csr_array(power / total[:, None])
    apart, nearest = Index(shares, "sorensen").nearest(shares, min(_MOST, len(aps)))
    frequency = means.readings.reindex(columns=["frequency"])["frequency"].astype(float)
    band = (frequency // 3000).groupby(means.readings["ap"]).first().reindex(aps).to_numpy()

    def one_router(one: int, other: int, overlap: float) -> bool:
        if not _could_share(survey.access_points, aps[one], aps[other]):
            return False
        two_bands = band[one] != band[other] and _close(aps[one], aps[other])
        least_overlap, least_correlation = _TWO_BANDS if two_bands else _ONE_BAND
        if overlap < least_overlap:
            return False
        correlation, peak_together = _compare(dbm, one, other)
        if two_bands and np.isnan(band[[one, other]]).any() and not peak_together:
            return overlap >= _ONE_BAND[0] and correlation >= _ONE_BAND[1]
        return correlation >= least_correlation

    router: dict[int, int] = {}  # stronger APs come first
    for ap in np.argsort(-total, kind="stable"):
        near = zip(nearest[ap], 1 - apart[ap], strict=True)
        twins = (
            router[other]
            for other, overlap in near
            if other in router
            and (router[other] == other or _close(aps[ap], aps[other]))
            and one_router(ap, other, overlap)
        )
        router[ap] = next(twins, ap)
    return {aps[ap]: aps[strongest] for ap, strongest in router.items() if ap != strongest}


def _could_share(sites: pd.DataFrame | None, one: str, other: str) -> bool:
    """Neither their makers nor their known positions tell them apart."""
    if sites is not None and one in sites.index and other in sites.index:
        return sites.loc[one].equals(sites.loc[other])
    # Routers derive further addresses by changing the first octet or the last ones.
    return not (macs.MAC.fullmatch(one) and macs.MAC.fullmatch(other)) or one[3:8] == other[3:8]


def _close(one: str, other: str) -> bool:
    """Whether two MACs differ by little, the first octet aside."""
    if not (macs.MAC.fullmatch(one) and macs.MAC.fullmatch(other)):
        return False
    a, b = (bytes.fromhex(mac[3:].replace(":", "")) for mac in (one, other))
    by_octet = sum(abs(ours - theirs) for ours, theirs in zip(a, b, strict=True))
    return min(by_octet, abs(int.from_bytes(a) - int.from_bytes(b))) <= _CLOSE_ADDRESSES


def _compare(dbm: sparse.csr_array, one: int, other: int) -> tuple[float, bool]:
    """The correlation where both are heard, and whether both are near their peak at one place."""
    a, b = (slice(*dbm.indptr[row : row + 2]) for row in (one, other))
    _, in_a, in_b = np.intersect1d(dbm.indices[a], dbm.indices[b], True, return_indices=True)
    pair = np.array([dbm.data[a][in_a], dbm.data[b][in_b]])
    if len(in_a) < 8 or not pair.std(axis=1).all():
        return 0.0, False
    peaks = [[np.quantile(dbm.data[heard], _PEAK)] for heard in (a, b)]
    return np.corrcoef(pair)[0, 1], bool((pair >= peaks).all(axis=0).any())
