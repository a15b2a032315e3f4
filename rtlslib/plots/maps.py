"""Figures on the floor plan, to scale, with a panel for each floor.

Tables have x and y in `unit` and, where they vary, floor and building. `plans` are floor plans to
draw underneath.
"""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection, PolyCollection
from matplotlib.colors import Normalize, PowerNorm
from matplotlib.patches import Circle

from rtlslib import geometry
from rtlslib.plots import theme
from rtlslib.plots.plans import FloorPlan, draw_plan
from rtlslib.plots.surfaces import signal_surface
from rtlslib.plots.theme import BLUE, GREY, INK, RED, Figure

MOST_FLOORS = 24  # the busiest are drawn
_MOST_LINES = 80  # more would hide each other
Plans = Sequence[FloorPlan]


class Floors:
    """A panel for each floor of `places`, wide enough for them and the rows of `also`.

    All panels together are at most `height` inches high, if that is given.
    """

    def __init__(
        self,
        places: pd.DataFrame,
        *also: pd.DataFrame,
        unit: str = "m",
        plans: Plans = (),
        height: float = 0,
    ) -> None:
        self.places = places = places.dropna(subset=["x", "y"])
        busiest = (names := geometry.floor_names(places)).value_counts().index[:MOST_FLOORS]
        self.floors = places.filter(["building", "floor"])[
            names.isin(busiest) & ~names.duplicated()
        ]
        if "floor" in self.floors:
            self.floors = self.floors.iloc[np.argsort(geometry.floor_numbers(self.floors["floor"]))]
        self.floors = self.floors.sort_values(list(self.floors.filter(["building"])), kind="stable")
        everything = pd.concat([places, *also], ignore_index=True).dropna(subset=["x", "y"])
        areas = [rows[["x", "y"]].to_numpy() for rows in self._split(everything, ["building"])]
        titles = [name[:1].upper() + name[1:] for name in names[self.floors.index]]
        self.figure, self.axes = theme.map_panels(titles, areas, unit, height)
        for ax, (_, floor) in zip(self.axes, self.floors.iterrows(), strict=True):
            _underlay(ax, plans, floor)
        self.dot = float(np.clip(4000 / len(places), 4, 24))

    def _split(self, table: pd.DataFrame, labels: list[str]) -> Iterator[pd.DataFrame]:
        labels = [name for name in self.floors.filter(labels) if self.floors[name].nunique() > 1]
        ours, theirs = (
            rows.filter(labels).apply(geometry.spelling) for rows in (self.floors, table)
        )
        for _, floor in ours[theirs.columns].iterrows():
            yield table[((theirs == floor) | theirs.isna()).all(axis=1).to_numpy()]

    def each(self, table: pd.DataFrame) -> Iterator[tuple[Axes, pd.DataFrame]]:
        """Each panel with its rows of `table`; a row that names no floor is drawn on all."""
        return zip(self.axes, self._split(table, ["building", "floor"]), strict=True)

    def scatter(self, table: pd.DataFrame, **style: Any) -> None:
        """A dot for each row, on its floor. `style` goes to Matplotlib's `scatter`."""
        for ax, rows in self.each(table):
            ax.scatter(rows["x"], rows["y"], **{"s": self.dot, "linewidths": 0, **style})


def _underlay(ax: Axes, plans: Plans, place: pd.Series) -> None:
    draw_plan(ax, plans, place.get("floor"), place.get("building"))


def _near(sites: pd.DataFrame, places: pd.DataFrame) -> pd.DataFrame:
    """The APs close enough to the surveyed area to be drawn without shrinking it to a speck."""
    low, high = places[["x", "y"]].min(), places[["x", "y"]].max()
    margin = 0.25 * (high - low).max()
    return sites[
        ((sites[["x", "y"]] >= low - margin) & (sites[["x", "y"]] <= high + margin)).all(axis=1)
    ]


@theme.styled
def survey_map(
    places: pd.DataFrame,
    tested: pd.DataFrame | None = None,
    sites: pd.DataFrame | None = None,
    estimated: pd.DataFrame | None = None,
    unit: str = "m",
    plans: Plans = (),
) -> Figure:
    """Surveyed and tested points, and known and estimated APs, which are named by their index."""
    sites, estimated = (None if t is None else _near(t, places) for t in (sites, estimated))
    also = [table for table in (tested, sites, estimated) if table is not None]
    floors = Floors(places, *also, unit=unit, plans=plans)
    floors.scatter(places, color="#8c949e", label="surveyed point")
    if tested is not None and "x" in tested:
        size = min(floors.dot, 4 + 2000 / len(tested))
        floors.scatter(tested, color=BLUE, s=0.7 * size, label="test point")
    if estimated is not None:
        floors.scatter(estimated, color=RED, marker="x", s=18, linewidths=1, label="estimated AP")
    if sites is not None and len(sites):
        floors.scatter(sites, color=INK, marker="s", s=22, label="access point")
        for ax, rows in floors.each(sites):
            spots = rows.groupby(["x", "y"]).groups if len(rows) <= 10 else {}
            for spot, names in spots.items():
                label = theme.clipped(", ".join(names), 16)
                box = {"fc": "white", "ec": "none", "alpha": 0.95, "pad": 0.5}
                style: dict[str, Any] = {"textcoords": "offset points", "fontsize": 8, "bbox": box}
                ax.annotate(label, spot, (0, 5), ha="center", **style)
    if sites is not None and estimated is not None and len(floors.axes) == 1:
        both = sites.index.intersection(estimated.index)
        _join(floors.axes[0], sites.loc[both], estimated.loc[both], RED)
    theme.legend(floors.figure)
    return floors.figure


@theme.styled
def value_map(
    places: pd.DataFrame,
    values: pd.Series,
    label: str,
    circled: pd.DataFrame | None = None,
    unit: str = "m",
    plans: Plans = (),
    height: float = 0,
) -> Figure:
    """Each place coloured by its value; the top few per cent share the last colour."""
    floors = Floors(places, unit=unit, plans=plans, height=height)
    top = values.quantile(0.97, interpolation="higher")
    norm = Normalize(values.min(), top if top > values.min() else values.min() + 1)
    for ax, rows in floors.each(places.assign(value=values).sort_values("value")):
        dots = ax.scatter(rows["x"], rows["y"], 1.6 * floors.dot, rows["value"], norm=norm, lw=0)
    if circled is not None:
        floors.scatter(circled, s=5 * floors.dot, facecolors="none", edgecolors=RED, linewidths=1)
    theme.colorbar(floors.figure, dots, label, extend="max" if values.max() > top else "neither")
    return floors.figure


def _join(ax: Axes, start: pd.DataFrame, end: pd.DataFrame, colour: str) -> None:
    ends = np.stack([start[["x", "y"]], end[["x", "y"]]], axis=1)
    ax.add_collection(LineCollection(list(ends), colors=colour, linewidths=0.8), autolim=False)


@theme.styled
def error_lines(
    places: pd.DataFrame, errors: Mapping[str, pd.DataFrame], unit: str = "m", plans: Plans = ()
) -> Figure:
    """A panel for each table of `errors`, by title, with a line from each truth to its estimate.

    Of a large survey, it shows 80 scans, evenly picked, of the floor that has the most.
    """
    truth = true_places(next(iter(errors.values()))).reset_index(drop=True).dropna(subset="x")
    floor = geometry.floor_names(truth)
    truth = truth[floor == floor.mode()[0]]
    truth = truth.iloc[np.unique(np.linspace(0, len(truth) - 1, _MOST_LINES).astype(int))]
    for label in truth.filter(["building", "floor"]).dropna(axis=1).filter(places.columns):
        here = geometry.spelling(places[label]) == geometry.spelling(truth[label]).iloc[0]
        places = places[here] if here.any() else places
    area = pd.concat([places, truth])[["x", "y"]].dropna().to_numpy()
    figure, axes = theme.map_panels(list(errors), [area] * len(errors), unit, 2.0, ticks=False)
    for ax, table in zip(axes, errors.values(), strict=True):
        found = table.iloc[truth.index]
        _underlay(ax, plans, truth.iloc[0])
        ax.scatter(places["x"], places["y"], 4, GREY, lw=0, label="surveyed")
        _join(ax, truth, found, BLUE)
        ax.scatter(truth["x"], truth["y"], 7, INK, lw=0, label="true", zorder=3)
        ax.scatter(found["x"], found["y"], 9, BLUE, marker="x", lw=0.8, label="estimate")
    theme.legend(figure)
    return figure


def true_places(errors: pd.DataFrame) -> pd.DataFrame:
    """Where the scans of a table of errors were taken: x, y and labels, by their plain names."""
    return errors.filter(regex="^true_").rename(columns=lambda name: name.removeprefix("true_"))


@theme.styled
def heat_maps(
    means: Mapping[str, pd.DataFrame],
    sites: pd.DataFrame | None = None,
    unit: str = "m",
    plans: Plans = (),
) -> Figure:
    """A smooth surface for each table of x, y and dbm, by title, on the floor where it peaks.

    `sites` marks the APs that the tables' `ap` column names.
    """
    floors, peaks, everywhere = {}, [], pd.concat(means.values())
    for title, table in means.items():
        floor = geometry.floor_names(table, everywhere)
        peaks.append(floor.iloc[table["dbm"].argmax()])
        floors[title] = table[floor == peaks[-1]].dropna(subset="x")
    areas = [table[["x", "y"]].to_numpy() for table in floors.values()]
    together = np.vstack(areas)
    if np.ptp(together, axis=0).max() < 1.5 * max(np.ptp(area, axis=0).max() for area in areas):
        areas = [together] * len(areas)
    figure, axes = theme.map_panels(list(floors), areas, unit, height=1.5 + 0.35 * len(areas))
    norm = Normalize(*pd.concat(floors.values())["dbm"].quantile([0.01, 1]))
    for ax, table, peak in zip(axes, floors.values(), peaks, strict=True):
        ax.text(0.03, 0.97, theme.clipped(peak), size=7, va="top", transform=ax.transAxes)
        _underlay(ax, plans, table.iloc[0])
        surface, extent = signal_surface(table)
        style: dict[str, Any] = {"extent": extent, "origin": "lower", "alpha": 0.8 if plans else 1}
        image = ax.imshow(surface, "viridis", norm, interpolation="nearest", **style)
        if sites is not None:
            site = sites.reindex(table["ap"].iloc[:1])
            ax.scatter(site["x"], site["y"], 24, "white", marker="s", edgecolors=INK)
    theme.colorbar(figure, image, "Mean signal (dBm)")
    return figure


@theme.styled
def probability_map(
    cells: pd.DataFrame, truth: pd.Series, estimate: pd.Series, unit: str = "m", plans: Plans = ()
) -> Figure:
    """One scan's `probability` over the cells around its estimate, and its radius."""
    xy = cells[["x", "y"]].to_numpy()
    away = np.hypot(*(xy - [estimate["x"], estimate["y"]]).T)
    area = np.vstack([xy[away <= max(5 * estimate["radius"], 25)], truth[["x", "y"]]]).astype(float)
    figure, (ax,) = theme.map_panels([""], [area], unit)
    _underlay(ax, plans, estimate)
    side = np.diff(np.unique(xy.round(6), axis=0), axis=0).max(axis=1)
    corners = np.median(side[side > 0]) * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) / 2
    percent = 100 * cells["probability"].to_numpy()
    shades = mpl.colormaps["YlOrRd"].with_extremes(under="#b4bac155")
    norm = PowerNorm(0.6, percent.max() / 200, percent.max())
    dots = PolyCollection(list(xy[:, None] + corners), array=percent, cmap=shades, norm=norm, lw=0)
    ax.add_collection(dots, autolim=False)
    centre = (estimate["x"], estimate["y"])
    ax.add_patch(
        Circle(centre, estimate["radius"], fill=False, ec=BLUE, ls="--", label="90% radius")
    )
    ax.scatter(*centre, 50, BLUE, marker="x", label="estimate")
    ax.scatter(truth["x"], truth["y"], 30, INK, edgecolors="white", label="true position")
    theme.colorbar(figure, dots, "Probability of a cell (%)")
    theme.legend(figure)
    return figure


@theme.styled
def paths(
    truth: pd.DataFrame,
    estimates: Mapping[str, pd.DataFrame],
    walks: Mapping[str, object],
    unit: str = "m",
    plans: Plans = (),
) -> Figure:
    """A panel for each of these walks, by title: the true path, and the path by each method."""
    rows = [truth[truth["walk"] == walk].sort_values("time").index for walk in walks.values()]
    last = list(estimates.values())[-1]
    areas = [pd.concat([truth.loc[r], last.loc[r]])[["x", "y"]].dropna().to_numpy() for r in rows]
    figure, axes = theme.map_panels(list(walks), areas, unit)
    floor = geometry.floor_names(truth)
    for ax, walk in zip(axes, rows, strict=True):
        _underlay(ax, plans, truth.loc[walk[0]])
        level = truth[floor == floor[walk[0]]]
        ax.scatter(level["x"], level["y"], 4, GREY, lw=0, label="other walks")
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
    theme.legend(figure)
    return figure
