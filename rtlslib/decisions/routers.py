"""Which routers a building's positioning rests on."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from rtlslib import geometry, metrics, signals
from rtlslib.decisions.experiments import repeated
from rtlslib.decisions.targets import cautious_interval, verdict
from rtlslib.models import as_locator
from rtlslib.prepare.selection import SELECTIONS, suspect_aps
from rtlslib.prepare.twins import find_twins
from rtlslib.survey import Survey
from rtlslib.validation import Folds

Routers = Mapping[str, Sequence[str]]  # the APs of each, by its name
_ANCHORS, _OTHERS = 150, 300  # positions that are compared with each other
_BANDWIDTH = 10.0  # dB; a difference of this much halves the confusion between two places


def find_routers(survey: Survey) -> dict[str, list[str]]:
    """Each router's APs, under the name of its strongest: twins fail together."""
    twins = find_twins(survey)
    routers = {ap: [ap] for ap in survey.aps if ap not in twins}
    for twin, leader in twins.items():
        routers[leader].append(twin)
    return routers


def outages(model: Any, folds: Folds, routers: Routers, strongest: int = 12) -> pd.DataFrame:
    """Held-out scans by routers: how much the scan's error rises when the router is silent.

    The model still expects the router, as after a failure. Each fold is fitted once, and a scan is
    located again only without each of its `strongest` routers; the rest count as no change.
    The index is the row in `folds.queries`. Without coordinates, a wrong room is an error of 1.
    """
    parts = []
    for train, held, rows in folds:
        fitted = as_locator(model).clone().fit(train)
        scan, router, silenced = _silenced(held, routers, strongest)
        rises = np.zeros((len(held), len(routers)))
        before = _loss(fitted, held)
        if len(silenced):
            rises[scan, router] = _loss(fitted, silenced) - before[scan]
        parts.append(pd.DataFrame(rises, rows, list(routers))[~np.isnan(before)])
    return pd.concat(parts).sort_index(kind="stable")


def _loss(fitted: Any, queries: Survey) -> np.ndarray:
    errors = metrics.errors(fitted.predict(queries), queries, np.zeros(len(queries)))
    return metrics.loss(errors).to_numpy()


def _silenced(
    survey: Survey, routers: Routers, strongest: int
) -> tuple[np.ndarray, np.ndarray, Survey]:
    """A copy of each scan without each router that it hears, and the scan and router of each."""
    members = _members(routers)
    heard = survey.readings.astype({"ap": "str"}).merge(members)
    pairs = heard.sort_values("dbm", ascending=False, kind="stable")[["scan", "router"]]
    scan, router = pairs.drop_duplicates().groupby("scan").head(strongest).to_numpy().T
    copies = repeated(survey, scan)
    each = pd.MultiIndex.from_arrays([router[copies.readings["scan"]], copies.readings["ap"]])
    lost = each.isin(pd.MultiIndex.from_frame(members))
    return scan, router, replace(copies, readings=copies.readings[~lost])


def _members(routers: Routers) -> pd.DataFrame:
    rows = [(number, ap) for number, aps in enumerate(routers.values()) for ap in aps]
    return pd.DataFrame(rows, columns=["router", "ap"])


def rank_routers(rises: pd.DataFrame, folds: Folds) -> pd.DataFrame:
    """The routers of `outages` by their `mean` rise in error, largest first.

    `low` and `high` bound it (95%), and `matters` says whether it is surely above zero.
    """
    table = pd.DataFrame({"mean": rises.mean()}).rename_axis("router")
    table["low"], table["high"] = cautious_interval(rises, folds.groups[rises.index])
    table["matters"] = verdict(table["low"] > 0, table["high"] < 0)
    return table.sort_values("mean", ascending=False, kind="stable")


def best_routers(survey: Survey, routers: Routers, counts: Sequence[int]) -> dict[int, Survey]:
    """For each count, the survey with only that many routers, the first in `router_order`."""
    order = router_order(survey, routers)
    return {n: survey.keep(ap for name in order[:n] for ap in routers[name]) for n in counts}


def router_order(survey: Survey, routers: Routers) -> list[str]:
    """The routers' names, ordered so that the first few make a good set on their own.

    Greedy forward selection without a fit: the next router is the one that best tells positions
    from those that they are still confused with, distant ones counting most. Routers that seem to
    move, such as hotspots, come last.
    """
    means = survey.average()
    rows = np.random.default_rng(0).permutation(len(means))
    one, other = np.meshgrid(rows[:_ANCHORS], rows[:_OTHERS], indexing="ij")
    apart = (one != other).astype(float)
    if means.has("x", "y"):
        points = geometry.stacked(means.scans)
        apart = np.nan_to_num(np.linalg.norm(points[one] - points[other], axis=-1))
        apart = apart.clip(max=np.median(apart[apart < geometry.APART]) or 1)

    levels = _levels(means.drop(suspect_aps(means, SELECTIONS["mobile"]).index), routers)
    separation = sparse.csr_array((levels[one.ravel()] - levels[other.ravel()]).T)
    separation.data = 1 - 1 / (1 + (separation.data / _BANDWIDTH) ** 2)
    confusion = np.ones(one.shape)
    order: list[int] = []
    while len(order) < len(routers):
        gain = separation @ (apart * confusion / confusion.sum(axis=1, keepdims=True)).ravel()
        gain[order] = -1
        # Far down the list, the order within a handful hardly matters.
        step = min(1 + len(order) // 16, len(routers) - len(order))
        for best in np.argsort(-gain, kind="stable")[:step]:
            entries = slice(*separation.indptr[best : best + 2])
            confusion.flat[separation.indices[entries]] *= 1 - separation.data[entries]
            order.append(best)
    return list(np.array(list(routers), object)[order])


def _levels(means: Survey, routers: Routers) -> sparse.csr_array:
    """Positions by routers: dB above silence, in the mean over scans and the router's APs."""
    members, readings = _members(routers), means.readings
    above = (readings["dbm"] - readings["dbm"].quantile(0.02) + 3).clip(lower=0)
    levels = means.matrix(pd.Index(members["ap"]), (above * readings["share"]).to_numpy())
    return levels @ signals.averaging(members["router"].to_numpy()).T
