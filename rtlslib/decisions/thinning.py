"""The survey that less work would have given."""

import math

import numpy as np
import pandas as pd
lazy from scipy.spatial import KDTree

from rtlslib import geometry
from rtlslib.errors import InputError
from rtlslib.survey import Survey


def thin(survey: Survey, points: float = 1.0, scans: int | None = None) -> Survey:
    """The fraction `points` of the positions, evenly spread, with at most `scans` scans each.

    The scans are the first at each position and heading, as if the surveyor had left sooner. A
    walked survey loses whole walks. Rooms without coordinates all stay, and keep scans from
    throughout their time, as if the surveyor had gone round faster.

    >>> from rtlslib.io.simulate import Building
    >>> thin(Building().survey(spacing=4, scans=5, headings=1), points=0.25, scans=2)
    <Survey: 20 scans, 10 positions, ...>
    """
    if not 0 < points <= 1 or (scans is not None and scans < 1):
        raise InputError("thinning keeps a fraction of the points, and at least one scan of each")
    keep, placed = np.ones(len(survey), bool), ~np.isnan(survey.xy[:, 0])
    if points < 1 and survey.varies("walk"):
        walks = np.random.default_rng(0).permutation(survey.scans["walk"].unique())
        keep &= survey.scans["walk"].isin(walks[: math.ceil(points * len(walks))]).to_numpy()
    elif points < 1 and placed.any():
        sites = position_sites(survey)
        chosen = sites.index[_farthest_points(sites.to_numpy(), math.ceil(points * len(sites)))]
        keep &= np.isin(survey.position_ids, chosen) | ~placed
    if scans is not None:
        turn, size = turns(survey, stances(survey))
        keep &= np.where(placed, turn < scans, turn * scans % size < scans)
    return survey if keep.all() else survey.take(keep)


def effort(survey: Survey) -> dict[str, float]:
    """The `positions`, their `spacing` in the survey's unit, and the median `scans` at each.

    Where there are headings, the scans are counted for each.
    """
    return {
        "positions": survey.counts["positions"],
        "spacing": survey.spacing,
        "scans": int(np.median(np.bincount(stances(survey)))),
    }


def stances(survey: Survey, *columns: str) -> np.ndarray:
    """A number shared by the scans of one position and rounded heading, alike in `columns`."""
    keys = survey.scans.filter(columns).assign(position=survey.position_ids)
    if survey.has("heading"):
        keys["heading"] = geometry.round_heading(survey.scans["heading"].to_numpy())
    return keys.groupby(list(keys), dropna=False).ngroup().to_numpy()


def turns(survey: Survey, group: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each scan's place in its group in order of time, from 0, and the size of that group."""
    time = survey.scans["time"] if survey.has("time") else pd.Series(np.arange(len(survey)))
    turn = time.groupby(group).rank(method="first", na_option="bottom").to_numpy(int) - 1
    return turn, np.bincount(group)[group]


def position_sites(survey: Survey) -> pd.DataFrame:
    """The positions that have coordinates, by id, each as a row of `geometry.stacked`."""
    placed = np.flatnonzero(~np.isnan(survey.xy).any(axis=1))
    ids, first = np.unique(survey.position_ids[placed], return_index=True)
    scans = survey.scans.iloc[placed[first]]
    scans = geometry.to_metres(scans, survey.centre) if survey.degrees else scans
    return pd.DataFrame(geometry.stacked(scans), ids)


def _farthest_points(sites: np.ndarray, count: int) -> np.ndarray:
    """The rows of `count` evenly spread sites, each the farthest from those before it."""
    tree, gap, rows = KDTree(sites), np.full(len(sites), np.inf), []
    for _ in range(count):
        rows.append(row := int(gap.argmax()))
        near = np.array(tree.query_ball_point(sites[row], gap[row]))
        gap[near] = np.minimum(gap[near], np.linalg.norm(sites[near] - sites[row], axis=1))
    return np.array(rows)
