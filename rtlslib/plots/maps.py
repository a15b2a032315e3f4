"""Figures on the floor plan, to scale, with a panel for each floor."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import Normalize, PowerNorm
from matplotlib.figure import Figure
from matplotlib.patches import Circle

from rtlslib.geometry import floor_names
from rtlslib.plots import theme
from rtlslib.plots.surfaces import signal_surface
from rtlslib.plots.theme import BLUE, GREY, INK, RED

MOST_FLOORS = 24  # the busiest are drawn


class Floors:
    """A panel for each floor of `places`, wide enough for them and the rows of `also`."""

    def __init__(self, places: pd.DataFrame, *also: pd.DataFrame) -> None:
        self.places = places
        names = floor_names(places)
        order = places.filter(["building", "floor"]).assign(name=names)
        order = order.sort_values(list(order))["name"].drop_duplicates()
        self.names = list(order[order.isin(names.value_counts().index[:MOST_FLOORS])])
        everything = pd.concat([places, *also], ignore_index=True).dropna(subset=["x", "y"])
        site = floor_names(everything.filter(["building"]), places)
        site_of = dict(zip(names, floor_names(places.filter(["building"])), strict=True))
        areas = [
            everything.loc[site == site_of[name], ["x", "y"]].to_numpy() for name in self.names
        ]
        self.figure, self.axes = theme.map_panels([name.capitalize() for name in self.names], areas)
        self.dot = float(np.clip(6000 / len(places), 6, 30))

    def each(self, table: pd.DataFrame) -> Iterator[tuple[Axes, pd.DataFrame]]:
        """Each panel with its rows; a table that names no floor is drawn on all."""
        shared = table.filter(["building", "floor"]).filter(self.places.columns)
        names = floor_names(shared, self.places)
        panel_keys = floor_names(self.places.filter(shared.columns), self.places)
        key_of = dict(zip(floor_names(self.places), panel_keys, strict=True))
        for ax, name in zip(self.axes, self.names, strict=True):
            yield ax, table[(names == key_of[name]).to_numpy()]

    def scatter(self, table: pd.DataFrame, **style: Any) -> None:
        for ax, rows in self.each(table):
            ax.scatter(rows["x"], rows["y"], **{"s": self.dot, "linewidths": 0, **style})


def _near(sites: pd.DataFrame, places: pd.DataFrame) -> pd.DataFrame:
    """The APs close enough to the surveyed area to be drawn without shrinking it to a speck."""
    low, high = places[["x", "y"]].min(), places[["x", "y"]].max()
    margin = 0.25 * (high - low).max()
    return sites[
        ((sites[["x", "y"]] >= low - margin) & (sites[["x", "y"]] <= high + margin)).all(axis=1)
    ]


def survey_map(
    places: pd.DataFrame,
    tested: pd.DataFrame | None = None,
    sites: pd.DataFrame | None = None,
    estimated: pd.DataFrame | None = None,
    plan: tuple[Path, tuple[float, float, float, float]] | None = None,
) -> Figure:
    """Surveyed and tested points, and known and estimated APs, which are named by their index."""
    sites, estimated = (None if t is None else _near(t, places) for t in (sites, estimated))
    floors = Floors(places, *(table for table in (tested, sites, estimated) if table is not None))
    if plan:
        from matplotlib.image import imread

        floors.axes[0].imshow(imread(plan[0]), extent=plan[1], cmap="gray", alpha=0.5)
    floors.scatter(places, color=GREY, label="surveyed point")
    if tested is not None:
        floors.scatter(tested, color=BLUE, s=min(18, 1.2 * floors.dot), label="test point")
    if estimated is not None:
        floors.scatter(estimated, color=RED, marker="x", s=18, linewidths=1, label="estimated AP")
    if sites is not None:
        floors.scatter(sites, color=INK, marker="s", s=26, label="access point")
        for ax, rows in floors.each(sites):
            spots = rows.groupby(["x", "y"]).groups if len(rows) <= 10 else {}
            for spot, names in spots.items():
                label = theme.clipped(", ".join(names), 16)
                box = {"fc": "white", "ec": "none", "alpha": 0.8, "pad": 0.5}
                style: dict[str, Any] = {"textcoords": "offset points", "fontsize": 8, "bbox": box}
                ax.annotate(label, spot, (0, 6), ha="center", **style).set_in_layout(False)
    if sites is not None and estimated is not None and len(floors.axes) == 1:
        both = sites.index.intersection(estimated.index)
        _join(floors.axes[0], sites.loc[both], estimated.loc[both])
    theme.legend_above(floors.figure)
    return floors.figure


def value_map(
    places: pd.DataFrame, values: pd.Series, label: str, circled: pd.DataFrame | None = None
) -> Figure:
    """Each point coloured by its value; the top few per cent share the last colour."""
    floors = Floors(places)
    norm = Normalize(values.min(), max(values.quantile(0.97), values.min() + 1e-9))
    for ax, rows in floors.each(places.assign(value=values).sort_values("value")):
        dots = ax.scatter(rows["x"], rows["y"], 1.6 * floors.dot, rows["value"], norm=norm, lw=0)
    if circled is not None:
        floors.scatter(circled, s=5 * floors.dot, facecolors="none", edgecolors=RED, linewidths=1)
    floors.figure.colorbar(dots, ax=floors.axes, label=label, extend="max", shrink=0.8, aspect=25)
    return floors.figure


def _join(ax: Axes, start: pd.DataFrame, end: pd.DataFrame, colour: str = RED) -> None:
    ends = np.stack([start[["x", "y"]], end[["x", "y"]]], axis=1)
    ax.add_collection(LineCollection(list(ends), colors=colour, linewidths=0.8), autolim=False)


def error_lines(
    places: pd.DataFrame,
    truth: pd.DataFrame,
    estimates: Mapping[str, pd.DataFrame],
    colour: str = BLUE,
) -> Figure:
    """One floor, with a panel for each set of estimates and a line from each to its truth."""
    area = pd.concat([places, truth])[["x", "y"]].to_numpy()
    figure, axes = theme.map_panels(list(estimates), [area] * len(estimates))
    for ax, found in zip(axes, estimates.values(), strict=True):
        ax.scatter(places["x"], places["y"], 7, GREY, lw=0, label="surveyed point")
        _join(ax, truth, found, colour)
        ax.scatter(truth["x"], truth["y"], 12, INK, lw=0, label="true position", zorder=3)
        ax.scatter(found["x"], found["y"], 14, colour, marker="x", lw=0.9, label="estimate")
    theme.legend_above(figure)
    return figure


def heat_maps(
    means: Mapping[str, pd.DataFrame], places: pd.DataFrame, sites: pd.DataFrame
) -> Figure:
    """A smooth surface for each table of x, y and dBm. `sites` marks APs, indexed by title."""
    several = "building" in places and places["building"].nunique() > 1
    areas = [
        places[places["building"] == table["building"].iloc[0]] if several else places
        for table in means.values()
    ]
    figure, axes = theme.map_panels(list(means), [area[["x", "y"]].to_numpy() for area in areas])
    norm = Normalize(*pd.concat(means.values())["dbm"].quantile([0.01, 1]))
    for ax, (title, table) in zip(axes, means.items(), strict=True):
        surface, extent = signal_surface(table)
        ax.autoscale(False)
        image = ax.imshow(surface, "viridis", norm, extent=extent, origin="lower")
        site = sites.reindex([title])
        ax.scatter(site["x"], site["y"], 30, "white", marker="s", edgecolors=INK)
    figure.colorbar(image, ax=axes, label="Mean signal (dBm)", shrink=0.6, aspect=25)
    return figure


def probability_map(cells: pd.DataFrame, truth: pd.Series, estimate: pd.Series) -> Figure:
    """One scan's `probability` over the cells around its estimate, and its radius."""
    xy = cells[["x", "y"]].to_numpy()
    away = np.hypot(*(xy - [estimate["x"], estimate["y"]]).T)
    area = np.vstack([xy[away <= max(5 * estimate["radius"], 25)], truth[["x", "y"]]]).astype(float)
    figure, (ax,) = theme.map_panels([""], [area])
    side = np.diff(np.unique(xy.round(6), axis=0), axis=0).max(axis=1)
    corners = np.median(side[side > 0]) * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2
    percent = 100 * cells["probability"].to_numpy()
    shades = mpl.colormaps["YlOrRd"].with_extremes(under="#e6e9ec")
    norm = PowerNorm(0.6, percent.max() / 200, percent.max())
    dots = PolyCollection(list(xy[:, None] + corners), array=percent, cmap=shades, norm=norm, lw=0)
    ax.add_collection(dots, autolim=False)
    centre = (estimate["x"], estimate["y"])
    ax.add_patch(
        Circle(centre, estimate["radius"], fill=False, ec=BLUE, ls="--", label="90% radius")
    )
    ax.scatter(*centre, 50, BLUE, marker="x", label="estimate")
    ax.scatter(truth["x"], truth["y"], 30, INK, edgecolors="white", label="true position")
    figure.colorbar(dots, ax=ax, label="Probability of a cell (%)", shrink=0.8)
    theme.legend_above(figure)
    return figure


def paths(
    truth: pd.DataFrame, estimates: Mapping[str, pd.DataFrame], walks: Mapping[str, object]
) -> Figure:
    """A panel for each of these walks, by title: the true path, and the path by each method."""
    rows = [truth[truth["walk"] == walk].sort_values("time").index for walk in walks.values()]
    last = list(estimates.values())[-1]
    areas = [pd.concat([truth.loc[r], last.loc[r]])[["x", "y"]].dropna().to_numpy() for r in rows]
    figure, axes = theme.map_panels(list(walks), areas)
    for ax, walk in zip(axes, rows, strict=True):
        ax.scatter(truth["x"], truth["y"], 4, GREY, lw=0, label="surveyed")
        ax.plot(*truth.loc[walk, ["x", "y"]].to_numpy().T, color=INK, lw=2, label="true path")
        for (name, found), colour in zip(estimates.items(), (theme.SKY, RED), strict=False):
            ax.plot(
                *found.loc[walk, ["x", "y"]].to_numpy().T,
                ".-",
                color=colour,
                lw=1,
                ms=3,
                label=name,
            )
    theme.legend_above(figure)
    return figure
