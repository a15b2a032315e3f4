"""How the surveyed points lie: their floors, their spacing and where they are thin."""

import numpy as np
import pandas as pd


def floor_names(table: pd.DataFrame, like: pd.DataFrame | None = None) -> pd.Series:
    """Each row's building and floor in words, as far as they vary (in `like`, if given)."""
    like = table if like is None else like
    names = pd.Series("", table.index, dtype="str")
    for column in ("building", "floor"):
        if column in like and column in table and like[column].nunique() > 1:
            names += f", {column} " + table[column].astype("str").fillna("unknown")
    return names.str.removeprefix(", ")


def place_names(table: pd.DataFrame, like: pd.DataFrame) -> list[str]:
    """Each row's place in words, such as "Lab (3, 4.5) [floor 2]"."""
    rooms = table["room"].fillna("") if "room" in table else [""] * len(table)
    points = [""] * len(table)
    if "x" in table:
        points = [f"({x:.10g}, {y:.10g})" for x, y in table[["x", "y"]].round(2).to_numpy() + 0.0]
    floors = (floor and f"[{floor}]" for floor in floor_names(table, like))
    return [" ".join(filter(None, parts)) for parts in zip(rooms, points, floors, strict=True)]


def neighbouring_points(places: pd.DataFrame, k: int) -> tuple[np.ndarray, np.ndarray]:
    """The distances to, and rows of, each point's k nearest others; its own floor comes first."""
    from scipy.spatial import KDTree

    apart = 1e7 * pd.factorize(floor_names(places))[0]
    points = np.column_stack([places[["x", "y"]], apart])
    distances, rows = KDTree(points).query(points, list(range(2, min(k + 1, len(points)) + 1)))
    return np.where(distances < 1e7, distances, np.nan), rows


def spacing(places: pd.DataFrame) -> float:
    """The typical distance from a point to the next one on its floor."""
    return float(pd.Series(neighbouring_points(places, 1)[0][:, 0]).median())
