"""What a fitted model expects to hear, in one form for every method."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import pandas as pd

from rtlslib import geometry
from rtlslib.errors import InputError
from rtlslib.models.base import Locator
from rtlslib.models.knn import KNNLocator
from rtlslib.models.radiomap import RadioMapLocator
from rtlslib.survey import LABELS, Survey

_CELLS = 500  # of a radio map are asked at once
_CELLS_PER_AP = 5


def reference(model: Locator) -> Survey:
    """A scan for each place: each AP's mean dBm there, and the `share` of scans that hear it."""
    if isinstance(model, RadioMapLocator):
        return _from_map(model)
    if isinstance(model, KNNLocator):
        heard = model.levels_.tocoo()
        readings = _readings(model, heard.row, heard.col, heard.data + model.weakest_)
        return Survey(model.places_, readings, unit=model.unit_).average()
    if hasattr(model, "means_") and hasattr(model, "positions_"):
        return Survey(model.positions_, model.means_, unit=model.unit_)
    raise InputError(
        "this model keeps no record of the survey's signals to compare scans with; "
        "fit the survey again with the default method and check that model"
    )


def _from_map(model: RadioMapLocator) -> Survey:
    cells = model.cells_.filter(["x", "y", *LABELS])
    if "x" in cells:
        size = min(len(cells), max(_CELLS, _CELLS_PER_AP * len(model.aps_)))
        cells = cells.sample(size, random_state=0, ignore_index=True)
        asked = geometry.to_degrees(cells, model.centre_) if model.degrees_ else cells
        parts: Iterable[Any] = (
            model.expected(asked[at : at + _CELLS]) for at in range(0, size, _CELLS)
        )
    else:
        parts = [model.expected()]
    tables = []
    for dbm, chance in parts:
        cell, ap = heard = np.nonzero((chance > 0.05) & dbm.notna())
        table = _readings(model, dbm.index.to_numpy()[cell], ap, dbm.to_numpy()[heard])
        tables.append(table.assign(share=chance.to_numpy()[heard]))
    return Survey(cells, pd.concat(tables), unit=model.unit_)


def _readings(model: Locator, scan: np.ndarray, ap: np.ndarray, dbm: np.ndarray) -> pd.DataFrame:
    return pd.DataFrame({"scan": scan, "ap": pd.Categorical.from_codes(ap, model.aps_), "dbm": dbm})
