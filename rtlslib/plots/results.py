"""Figures that compare methods."""

from collections.abc import Mapping
from itertools import cycle

import pandas as pd
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from rtlslib.plots import theme
from rtlslib.plots.theme import BLUE, GREY, METHOD_COLOURS, RED


def k_curves(curves: Mapping[str, pd.Series], ylabel: str) -> Figure:
    """Cross-validated error against k, with each minimum marked."""
    figure, ax = theme.single("Neighbours, k", ylabel, 2.5 if len(curves) == 1 else 3.2)
    for (name, curve), colour in zip(curves.items(), cycle(theme.PALETTE)):
        ax.plot(curve, ".-", label=name, color=colour)
        best = (curve.round(9).idxmin(), curve.min())
        ax.plot(*best, "o", ms=10, mfc="none", color=RED if len(curves) == 1 else colour, mew=1.5)
    if len(curves) == 1:
        ax.annotate(f"k = {best[0]}", best, (0, -16), textcoords="offset points", ha="center")
    else:
        ax.legend()
    ax.set_xticks(curve.index)
    ax.margins(y=0.2)
    return figure


def error_cdfs(errors: Mapping[str, pd.Series], methods: list[str]) -> Figure:
    figure, ax = theme.single("Error (m)", "Share of scans within that error", 3.4)
    dashes = {method: cycle(["-", "--", ":", "-."]) for method in methods}
    for (name, error), method in zip(errors.items(), methods, strict=True):
        colour, label = METHOD_COLOURS[method], theme.clipped(name, 50)
        ax.ecdf(error.dropna(), label=label, color=colour, ls=next(dashes[method]))
    ax.set_xlim(0, max(1.3 * pd.Series([e.quantile(0.95) for e in errors.values()]).median(), 0.1))
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(alpha=0.3)
    ax.legend(loc="lower right")
    return figure


def intervals(table: pd.DataFrame, xlabel: str, line_at: float | None = None) -> Figure:
    """A dot at each row's `mean` and a bar from `low` to `high`, coloured by its `method`."""
    figure, ax = theme.single(xlabel, "", 0.26 * len(table) + 0.8)
    colours = table["method"].map(METHOD_COLOURS) if "method" in table else BLUE
    if line_at is not None:
        ax.axvline(line_at, color=GREY, zorder=0)
    ax.hlines(range(len(table)), table["low"], table["high"], colours, lw=2)
    ax.scatter(table["mean"], range(len(table)), 30, colours)
    ax.set_yticks(range(len(table)), [theme.clipped(name, 52) for name in table.index])
    ax.set_ylim(len(table) - 0.5, -0.5)
    ax.grid(axis="x", alpha=0.3)
    return figure


def confusion(truth: pd.Series, guess: pd.Series, kind: str, most: int = 16) -> Figure:
    """How often each true label is taken for each other; of many, the most mistaken are drawn."""
    import seaborn as sns

    true, found = (labels.astype("str").fillna("unknown").to_numpy() for labels in (truth, guess))
    counts = pd.crosstab(true, found)
    if len(counts) > most:
        worst = pd.Series(true != found).groupby(true).sum().nlargest(most).index
        counts = counts.loc[counts.index.isin(worst)]
    others = counts.sum().drop(counts.index, errors="ignore")
    counts = counts.reindex(
        columns=[*counts.index, *others[others > 0].nlargest(6).index], fill_value=0
    )
    counts = counts.rename(index=theme.clipped, columns=theme.clipped)
    figure, ax = theme.single("", "", 0.26 * len(counts) + 1.8)
    figure.set_figwidth(min(theme.WIDTH, 0.5 * counts.shape[1] + 3))
    shares = counts.div(counts.sum(axis=1).clip(lower=1), axis=0)
    style = {"cmap": "Blues", "vmin": 0, "vmax": 1, "cbar": False, "linewidths": 0.5, "fmt": "d"}
    sns.heatmap(shares, annot=counts, mask=counts == 0, annot_kws={"size": 8}, ax=ax, **style)
    ax.set(xlabel=f"Estimated {kind}", ylabel=f"True {kind}")
    ax.tick_params(axis="y", rotation=0)
    return figure
