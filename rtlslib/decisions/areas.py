"""Where in a building positioning is weakest."""

import numpy as np
import pandas as pd
lazy from scipy.spatial import KDTree

from rtlslib import geometry
from rtlslib.decisions.targets import cautious_interval
from rtlslib.decisions.thinning import position_sites
from rtlslib.survey import LABELS, Survey

_SHUFFLES = 200


def worst_areas(errors: pd.DataFrame, queries: Survey, count: int = 3) -> pd.DataFrame:
    """Up to `count` separate areas with the largest `mean` in `errors`, between `low` and `high`.

    An area is a position of `queries` and its nearest neighbours: ten in all, or as few as three
    in a small survey. Some area is always the worst, so one `stands_out` only if it is worse than
    the worst in 95% of shuffles of the groups' errors. `heard` is how many APs its scans hear.
    """
    errors = errors.dropna(subset="error")
    position = queries.position_ids[errors.index]
    ids, first = np.unique(position, return_index=True)
    sites = position_sites(queries).loc[ids].to_numpy()
    size = min(np.clip(len(ids) // 5, 3, 10), len(ids))
    apart, members = KDTree(sites).query(sites, list(range(1, size + 1)))
    inside = apart < geometry.APART
    # Positions along one walk err alike, so in a shuffle they stay side by side.
    runs = np.argsort(errors["group"].to_numpy()[first], kind="stable")
    pieces = np.split(runs, np.flatnonzero(np.diff(errors["group"].to_numpy()[first][runs])) + 1)
    error = errors["error"].groupby(position).mean().to_numpy()

    def means(values: np.ndarray) -> np.ndarray:
        return np.mean(values[members], axis=1, where=inside)

    generator, by_chance = np.random.default_rng(0), []
    for _ in range(_SHUFFLES):
        shuffled = np.concatenate([pieces[n] for n in generator.permutation(len(pieces))])
        by_chance.append(means(error[shuffled][runs.argsort()]).max())

    mean, taken = means(error), np.zeros(len(ids), bool)
    rows: dict[int, tuple[float, ...]] = {}
    for centre in np.argsort(-mean, kind="stable"):
        if len(rows) < count and not taken[area := members[centre][inside[centre]]].any():
            taken[area], scans = True, errors.index[np.isin(position, ids[area])]
            low, high = cautious_interval(error[area], errors["group"].to_numpy()[first[area]])
            rows[errors.index[first[centre]]] = (
                mean[centre],
                np.maximum(low, 0),
                high,
                queries.heard[scans].mean(),
            )
    table = pd.DataFrame(rows, ["mean", "low", "high", "heard"]).T
    table["stands_out"] = table["mean"] > np.quantile(by_chance, 0.95)
    table = table.join(queries.scans.filter(["x", "y", *LABELS]))
    names = geometry.place_names(table.round({"x": 1, "y": 1}), queries.scans)
    return table.set_axis(pd.Index(names, name="area"))
