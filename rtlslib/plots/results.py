"""Figures that compare methods."""

from collections.abc import Mapping
from itertools import cycle

import numpy as np
import pandas as pd
from matplotlib.ticker import PercentFormatter

from rtlslib.plots import theme
from rtlslib.plots.theme import BLUE, GREY, INK, METHOD_COLOURS, ORANGE, RED, Figure


@theme.styled
def k_curve(curve: pd.Series, k: int, ylabel: str) -> Figure:
    """Cross-validated error against k, small enough to stand beside others, with `k` circled."""
    figure, ax = theme.single("Neighbours, k", ylabel, 1.5, theme.WIDTH / 3)
    ax.plot(curve, ".-", ms=4, lw=1)
    ax.plot(k, curve[k], "o", ms=9, mfc="none", color=RED, mew=1.5)
    ax.text(0.5, 0.98, f"k = {k}", color=RED, ha="center", va="top", transform=ax.transAxes)
    ax.locator_params("x", integer=True, nbins=5, steps=[1, 2, 5, 10])
    ax.margins(y=0.15)
    return figure


@theme.styled
def k_curves(curves: Mapping[str, pd.Series], ylabel: str) -> Figure:
    """Several such curves, by name, with each minimum circled."""
    figure, ax = theme.single("Neighbours, k", ylabel)
    for (name, curve), colour in zip(curves.items(), cycle(theme.PALETTE)):
        ax.plot(curve, ".-", label=name, color=colour)
        ax.plot(curve.idxmin(), curve.min(), "o", ms=9, mfc="none", color=colour, mew=1.5)
    ax.locator_params("x", integer=True)
    theme.legend(figure)
    return figure


@theme.styled
def error_cdfs(errors: Mapping[str, pd.Series], methods: list[str], unit: str = "m") -> Figure:
    """The distribution of each series of errors, by name, in the colour of its method."""
    figure, ax = theme.single(f"Error ({unit})", "Queries within it", 2.0)
    others = cycle([ORANGE, theme.SKY, INK])
    for (name, error), method in zip(errors.items(), methods, strict=True):
        colour = METHOD_COLOURS.get(method) or next(others)
        ax.ecdf(error.dropna(), label=theme.clipped(name, 50), color=colour)
    ax.set_xlim(0, 1.3 * np.median([error.quantile(0.95) for error in errors.values()]) or 1)
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(alpha=0.3)
    theme.legend(figure)
    return figure


@theme.styled
def intervals(table: pd.DataFrame, xlabel: str, line_at: float | None = None) -> Figure:
    """A dot at each row's `mean` and a bar from `low` to `high`, coloured by its `method`."""
    figure, ax = theme.single(xlabel, "", 0.19 * len(table) + 0.6)
    colours = table["method"].map(METHOD_COLOURS).fillna(ORANGE) if "method" in table else BLUE
    if line_at is not None:
        ax.axvline(line_at, color=GREY, zorder=0)
    ax.hlines(range(len(table)), table["low"], table["high"], colours, lw=2)
    ax.scatter(table["mean"], range(len(table)), 24, colours)
    ax.set_yticks(range(len(table)), [theme.clipped(name, 38) for name in table.index])
    ax.set_ylim(len(table) - 0.5, -0.5)
    ax.grid(axis="x", alpha=0.3)
    return figure


@theme.styled
def confusion(errors: pd.DataFrame, label: str, most: int = 14) -> Figure:
    """How often each true `label` ("room" or "floor") of a table of errors is taken for another.

    Of more than `most` labels, the most mistaken are drawn.
    """
    errors = errors.dropna(subset=f"{label}_hit").reset_index(drop=True)
    true, hit = errors[f"true_{label}"].astype("str"), errors[f"{label}_hit"] == 1
    found = errors[label].astype("str").fillna("unknown").mask(hit, true)
    found = found.mask(~hit & (found == true), "another building")
    counts = pd.crosstab(true, found)
    counts = counts[counts.index.isin((~hit).groupby(true).sum().nlargest(most).index)]
    others = counts.sum().drop(counts.index, errors="ignore")
    columns = [*counts.index, *others[others > 0].nlargest(4).index]
    counts = counts.reindex(columns=columns, fill_value=0)
    shares = counts.div(true.value_counts()[counts.index], axis=0).to_numpy()

    names = [theme.clipped(name, 18) for name in columns]
    room = 0.06 * max(map(len, names))
    size = 0.21 * len(counts) + 0.6 + room, min(0.42 * len(columns) + 0.7 + room, 5.4)
    figure, ax = theme.single(f"Estimated {label}", f"True {label}", *size)
    ax.imshow(shares, "Blues", vmin=0, vmax=1, aspect="auto", interpolation="nearest")
    for row, column in np.argwhere(shares):
        colour = "white" if shares[row, column] > 0.6 else INK
        ax.text(column, row, counts.iat[row, column], c=colour, size=8, ha="center", va="center")
    ax.set_xticks(range(len(names)), names, rotation=90 if room > 0.3 else 0)
    ax.set_yticks(range(len(counts)), names[: len(counts)])
    return figure
