"""Figures for `rtlslib.decisions`: what a cut costs, and where each router matters."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from matplotlib.colors import Normalize

from rtlslib import geometry
from rtlslib.plots import theme
from rtlslib.plots.maps import Plans
from rtlslib.plots.plans import draw_plan
from rtlslib.plots.theme import BLUE, GREY, INK, RED, Figure

_MARKS: dict[str, dict[str, Any]] = {
    "yes": {"label": "enough", "color": BLUE},
    "cannot tell": {"label": "cannot tell", "facecolors": "white", "edgecolors": INK},
    "no": {"label": "not enough", "color": RED, "marker": "X", "linewidths": 0},
}


@theme.styled
def cost_curves(curves: Mapping[str, pd.DataFrame], ylabel: str, scale: float = 1) -> Figure:
    """A panel for each table from `decisions.compare`, by the name of its positive index.

    The band is the interval of the difference from the first row. Errors are times `scale`, and a
    `tick` column labels the axis.
    """
    figure, axes = theme.panels([""] * len(curves), len(curves), 1.8, "", ylabel, share=False)
    for ax, (name, table) in zip(axes, curves.items(), strict=True):
        error = scale * table["error"]
        low, high = (error.iloc[0] + scale * table[end] for end in ("low", "high"))
        ax.fill_between(table.index, low.clip(lower=0), high, color=BLUE, alpha=0.15, lw=0)
        ax.axhline(error.iloc[0], color=GREY, lw=0.8, zorder=0)
        ax.plot(error, color=BLUE, lw=1)
        for word, style in _MARKS.items():
            if len(marked := error[table["enough"] == word]):
                ax.scatter(marked.index, marked, 34, zorder=3, **style)
        ax.set(xlabel=name, xscale="log")
        ax.set_xticks(table.index, table.get("tick", [f"{x:,.0f}" for x in table.index]))
        ax.minorticks_off()
        ax.set_xmargin(0.11)
    top = max(ax.get_ylim()[1] for ax in axes)
    for ax in axes:
        ax.set_ylim(0, 1.05 * top)
    theme.legend(figure)
    return figure


@theme.styled
def router_maps(
    rises: pd.DataFrame, scans: pd.DataFrame, unit: str = "m", plans: Plans = ()
) -> Figure:
    """A map for each column of `decisions.outages`, on the floor that its loss hurts most.

    `scans` are those of the queries.
    """
    places = scans.loc[rises.index].dropna(subset="x").reset_index()
    floor, maps = geometry.floor_names(places), {}
    for router, rise in rises[scans["x"].notna()[rises.index].to_numpy()].items():
        places["rise"] = rise.to_numpy()
        worst = places["rise"].groupby(floor).sum().idxmax()
        maps[f"{router}, {worst}" if worst else str(router)] = places[floor == worst]
    areas = [here[["x", "y"]].to_numpy() for here in maps.values()]
    figure, axes = theme.map_panels(list(maps), areas, unit, ticks=False)
    means = [here.groupby(["x", "y"])["rise"].mean().sort_values() for here in maps.values()]
    norm = Normalize(0, max(pd.concat(means).quantile(0.97, interpolation="higher"), 1e-9))
    for ax, here, mean in zip(axes, maps.values(), means, strict=True):
        draw_plan(ax, plans, here.iloc[0].get("floor"), here.iloc[0].get("building"))
        x, y = zip(*mean.index, strict=True)
        dots = ax.scatter(x, y, 22, mean, cmap="Reds", norm=norm, edgecolors=GREY, lw=0.4)
    theme.colorbar(figure, dots, f"Rise in error ({unit})", extend="both")
    return figure
