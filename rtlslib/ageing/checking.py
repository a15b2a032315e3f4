"""Whether a model still fits its building, from scans that need no labels."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from rtlslib import geometry, metrics, signals
from rtlslib.ageing.drift import Comparison
from rtlslib.ageing.reference import reference
from rtlslib.errors import InputError
from rtlslib.models.base import Locator
from rtlslib.prepare import changes
from rtlslib.survey import LABELS, Survey

_SCANS = 2000  # a sample of this many decides
_OUTDATED = 0.2  # the share of a place's signal that may be gone or changed
_MANY = 0.05  # the share of places that may be outdated


@dataclass(frozen=True)
class Checkup:
    """What `check` found. Lengths are in the survey's unit."""

    #: A row an AP: its `status` ("ok", "gone", "new" or "changed"), the `shift` of its readings in
    #: dB, and whether it was `checked`, which it is not if no scans came from where it is heard.
    access_points: pd.DataFrame
    #: A row for each floor or room to survey again: its labels, the corners `x_min`, `y_min`,
    #: `x_max` and `y_max`, and the `share` of it that is outdated.
    areas: pd.DataFrame
    #: The share of the surveyed places where over a fifth of the signal is gone or changed.
    outdated: float
    #: The share of scans that are `doubtful` or hear no known AP.
    doubtful: float
    #: As `score` gives them; empty if the scans have no labels.
    scores: dict[str, float]

    @property
    def survey_again(self) -> bool:
        """Whether over a twentieth of the places are outdated, or most scans are doubtful."""
        return self.outdated > _MANY or self.doubtful > 0.5


def check(model: Locator, scans: Survey) -> Checkup:
    """Find the APs that are gone, new or changed since a model's survey, from later scans.

    >>> from rtlslib import KNNLocator
    >>> from rtlslib.io.simulate import Building
    >>> model = KNNLocator().fit(Building().survey(spacing=4, scans=1))
    >>> scans = Building().visits(points=40, scans=1).drop(["02:00:5e:00:03:00"])
    >>> check(model, scans).access_points.query("status != 'ok'")["status"].to_dict()
    {'02:00:5e:00:03:00': 'gone'}
    """
    estimates, scores = model.predict(scans), {}
    with suppress(InputError):  # no labels, or none in the model's terms
        scores = metrics.score(estimates, scans)
    heard = model.prepare(scans).heard > 0
    if not heard.any():
        raise InputError("no scan hears an access point")
    doubtful = float((estimates["status"][heard] != "ok").mean())
    sample = np.random.default_rng(0).permutation(np.flatnonzero(heard))[:_SCANS]
    scans, expected = model.prepare(scans.take(np.sort(sample))), reference(model)

    table = pd.DataFrame({"status": "ok", "shift": np.nan, "checked": False}, expected.aps)
    place = np.full(len(scans), -1)
    if (known := scans.keep(expected.aps).heard > 0).any():
        comparison = Comparison(expected, scans.take(known))
        table, place[known] = comparison.verdicts, comparison.place
    outdated = _lost(expected, (table["status"] != "ok").to_numpy()) > _OUTDATED

    new = _new(scans, [*model.aps_, *expected.aps], place)
    table = table.reindex(sorted({*table.index, *model.aps_, *new})).rename_axis("ap")
    table["status"] = table["status"].fillna("ok").mask(table.index.isin(new), "new")
    table["checked"] = table["checked"].eq(True) | table.index.isin(new)
    places = expected.scans
    places = geometry.to_degrees(places, model.centre_) if model.degrees_ else places
    return Checkup(table, _areas(places, outdated), float(outdated.mean()), doubtful, scores)


def _lost(expected: Survey, faulty: np.ndarray) -> np.ndarray:
    """For each place, the share of its signal that comes from these APs."""
    readings = expected.readings
    level = (readings["dbm"] - changes.noise_floor(expected)).clip(lower=0)
    signal = expected.matrix(values=(level * readings["share"]).to_numpy())
    return signal @ faulty / (signal.sum(axis=1) + 1e-9)


def _new(scans: Survey, surveyed: list[str], place: np.ndarray) -> pd.Index:
    """The unknown APs that the survey could not have missed. Passers-by are not among them."""
    level = signals.above(scans.matrix(), changes.noise_floor(scans))
    unknown = ~pd.Index(scans.aps).isin(surveyed)
    # Scans with the same strongest AP come from one area, and show how often an AP is heard there.
    area = signals.strongest(level[:, ~unknown]) + 1
    heard = level[:, unknown].tocoo()
    chance = (signals.averaging(area) @ heard.sign()).toarray()[area[heard.row], heard.col]
    weight = changes.independence(place + 1)[heard.row] * (chance > 1 / 3)
    odds = np.bincount(heard.col, weight * changes.surprise(chance, heard.data), heard.shape[1])
    return pd.Index(scans.aps)[unknown][odds > changes.SURE]


def _areas(places: pd.DataFrame, outdated: np.ndarray) -> pd.DataFrame:
    """Each floor or room with many outdated places, worst first, and the box around those."""
    labels = places.filter(LABELS).assign(all=0)
    inside = places.filter(["x", "y"]).apply(lambda axis: axis.where(outdated))
    groups = inside.assign(share=outdated).groupby([labels[name] for name in labels], dropna=False)
    ends = {f"{axis}_{end}": (axis, end) for end in ("min", "max") for axis in inside}
    table = groups.agg(**ends, share=("share", "mean")).query(f"share > {_MANY}")
    return table.sort_values("share", ascending=False).reset_index().drop(columns="all")
