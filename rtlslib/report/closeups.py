"""Choosing places, MACs and scans to look at closely. APs come out under their short names."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from rtlslib import geometry
from rtlslib.models import propagation
from rtlslib.prepare import summaries
from rtlslib.report.case import Case
from rtlslib.report.trials import Trial

if TYPE_CHECKING:
    from rtlslib.models.radiomap import RadioMapLocator

_FEWEST_FOR_A_MAP = 8  # points


def _featured(case: Case, table: pd.DataFrame) -> pd.DataFrame:
    table = table[table["ap"].isin(case.featured)]
    return table.assign(ap=table["ap"].astype("str").map(case.short))


def places(case: Case) -> list[tuple[str, pd.DataFrame]]:
    """Two places and their readings: the study's own, or those with the most readings."""
    train = case.train
    busiest = np.argsort(
        -np.bincount(train.position_ids, train.keep(case.featured).heard), kind="stable"
    )
    asked = [
        train.position_ids[np.argmin(np.hypot(*(train.xy - point).T))]
        for point in case.study.explore.points
    ]
    found = []
    for position in [*asked, *busiest[:2]][:2]:
        here = train.take(train.position_ids == position)
        readings = _featured(case, summaries.joined(here, "heading"))
        if "heading" in readings:
            readings["heading"] = geometry.round_heading(readings["heading"].to_numpy())
        found.append((geometry.place_names(here.scans.head(1), train.scans)[0], readings))
    return found


def pair(case: Case) -> list[str]:
    """Two MACs to set side by side: the study's own, or twins among the featured."""
    asked = [case.train.resolve(suffix) for suffix in case.study.explore.compare]
    twins = [[leader, ap] for ap, leader in case.twins.items()]
    shown = (aps for aps in [asked, *twins] if len(aps) == 2 and set(aps) <= set(case.featured))
    return [case.short[ap] for ap in next(shown, [])]


def gap(case: Case, means: pd.DataFrame, two: list[str]) -> dict[str, float]:
    """How two MACs' position means correlate, how far apart they peak, and their offset."""
    rows = _featured(case, means).query("ap in @two")
    dbm = rows.pivot(index="scan", columns="ap", values="dbm")[two]
    second = (rows["ap"] == two[1]).to_numpy(int)
    centres = propagation.centroids(second, rows[["x", "y"]].to_numpy(), rows["dbm"].to_numpy(), 2)
    return {
        "correlation": dbm.corr().iloc[0, 1],
        "apart": float(np.hypot(*(centres[1] - centres[0]))),
        "dB": (dbm[two[1]] - dbm[two[0]]).mean(),
    }


def sites(case: Case) -> pd.DataFrame:
    known = case.train.access_points
    return (
        pd.DataFrame(columns=["x", "y"], dtype=float) if known is None else known.rename(case.short)
    )


def _home_floor(case: Case, rows: pd.DataFrame, column: str) -> pd.DataFrame:
    """Those of one AP's rows that are on the floor where it is strongest."""
    floor = geometry.floor_names(rows, case.train.scans)
    return rows[floor == floor[rows[column].idxmax()]]


def home_floors(case: Case, means: pd.DataFrame) -> dict[str, pd.DataFrame]:
    """Each featured AP's position means on its own floor, where there are enough for a map."""
    by_ap = dict(list(_featured(case, means).groupby("ap"))) if case.train.has("x") else {}
    names = [case.short[ap] for ap in case.featured]
    floors = {name: _home_floor(case, by_ap[name], "dbm") for name in names if name in by_ap}
    return {name: rows for name, rows in floors.items() if len(rows) >= _FEWEST_FOR_A_MAP}


def by_heading(case: Case, statistics: pd.DataFrame) -> tuple[str, dict[str, pd.DataFrame]]:
    """The featured AP that varies most, and its means at four headings."""
    if not case.train.has("x", "heading"):
        return "", {}
    rows = _featured(case, statistics).rename(columns={"mean": "dbm"})
    ap = rows.groupby("ap")["dbm"].std().fillna(0).idxmax()
    rows = _home_floor(case, rows[rows["ap"] == ap], "dbm")
    return ap, {
        f"Facing {heading:.0f}°": facing
        for heading, facing in rows[rows["heading"] % 90 == 0].groupby("heading")
        if len(facing) >= _FEWEST_FOR_A_MAP
    }


def distances(case: Case, statistics: pd.DataFrame) -> pd.DataFrame:
    """Mean signals with the distance to their AP on its own floor."""
    known = sites(case)
    rows = _featured(case, statistics).query("ap in @known.index")
    if rows.empty or "x" not in rows:
        return rows.iloc[:0]
    rows = pd.concat(_home_floor(case, each, "mean") for _, each in rows.groupby("ap"))
    offset = rows[["x", "y"]].to_numpy() - known.loc[rows["ap"], ["x", "y"]].to_numpy()
    return rows.assign(distance=np.hypot(*offset.T))


def typical_scan(
    case: Case, model: "RadioMapLocator", trial: Trial
) -> tuple[pd.DataFrame, pd.Series, pd.Series]:
    """For the scan of median error: its floor's cells, its truth and its estimate."""
    loss = (
        trial.loss(case)[trial.estimates["status"] != "unknown"].dropna().sort_values(kind="stable")
    )
    row = loss.index[len(loss) // 2]
    if case.queries is None:  # the model must not have seen the scan
        train = next(train for train, _, asked in case.folds if row in asked)
        model = model.clone(settings=model.settings_).fit(train)
    scan = case.scored.take([row])
    estimate = model.predict(scan)
    cells = model.cells_.assign(probability=model.probability(scan).toarray()[0])
    floor = geometry.floor_names(estimate, model.cells_).iloc[0]
    return cells[geometry.floor_names(cells) == floor], scan.scans.iloc[0], estimate.iloc[0]
