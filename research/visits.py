"""Held-out scans as they might have come out on other visits, with other phones."""

import numpy as np
import pandas as pd
from scipy.cluster.hierarchy import fcluster, linkage

from rtlslib import Survey

VISITS = ("as it was", "later", "10 dB lower")
_VISIT = 20  # scans that share one simulated phone and one state of the building
_GAIN, _SLOPE = 5.5, 0.08  # spreads between the phones in UJIIndoorLoc's and IPIN's training sets
_ALIKE = 0.85  # the correlation above which two APs are taken for one router


def routers(survey: Survey) -> pd.Series:
    """A number for each AP. The BSSIDs of a router share one, as they are changed together."""
    readings = survey.readings
    heard = (readings["dbm"] + 105).groupby([survey.position_ids[readings["scan"]], readings["ap"]])
    table = heard.mean().unstack(fill_value=0)
    tree = linkage(table.T + np.eye(*table.T.shape), "complete", "correlation")
    return pd.Series(fcluster(tree, 1 - _ALIKE, "distance") - 1, table.columns.astype(str))


def revisited(scans: Survey, router: pd.Series, generator: np.random.Generator) -> Survey:
    """The scans once for each of VISITS, which the column `visit` names."""
    readings = scans.readings
    lower = readings.assign(dbm=readings["dbm"] - 10)
    versions = (readings, _later(readings, router, generator), lower)
    every = Survey(
        pd.concat(scans.scans.assign(visit=visit) for visit in VISITS),
        pd.concat(
            each.assign(scan=each["scan"] + n * len(scans)) for n, each in enumerate(versions)
        ),
    )
    return every.take(every.heard > 0)


def _later(
    readings: pd.DataFrame, router: pd.Series, generator: np.random.Generator
) -> pd.DataFrame:
    """After changes that range from none to those of many months."""
    visit, dbm = readings["scan"].to_numpy() // _VISIT, readings["dbm"].to_numpy()
    own = router.reindex(readings["ap"].astype(str), fill_value=-1).to_numpy()
    visits, shape = visit.max() + 1, (visit.max() + 1, router.max() + 2)
    gain, slope = generator.normal(0, [[_GAIN], [_SLOPE]], (2, visits))[:, visit]
    age, deafness, haste = generator.random((3, visits))[:, visit]
    fate, drift = generator.random(shape)[visit, own], generator.normal(size=shape)[visit, own]
    moved, off = fate < 0.08 * age, fate > 1 - 0.25 * age
    later = dbm + slope * (dbm - dbm.mean()) + drift * np.where(moved, 15, 4 * age)
    later += generator.normal(0, 1.5, len(dbm)) * age
    heard = ~off & (later >= np.percentile(dbm, 2) + 12 * deafness - 6)
    heard &= generator.random(len(dbm)) > 0.2 * haste
    return readings.assign(dbm=later + gain)[heard]
