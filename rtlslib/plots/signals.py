"""Figures of the raw signals. `colours` maps each AP to draw to its colour."""

from collections.abc import Mapping
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from rtlslib.geometry import round_heading
from rtlslib.plots import theme
from rtlslib.plots.theme import BLUE, GREY, INK

SIGNAL = "Signal (dBm)"
HEADING = "Heading (degrees)"


def _boxes(ax: Axes, values: pd.Series, at: pd.Series, width: float, colour: str) -> None:
    """Tukey's box plots, drawn as three collections: `Axes.boxplot` takes ten times as long."""
    groups = values.groupby(at)
    low, median, high = (groups.quantile(q) for q in (0.25, 0.5, 0.75))
    reach = 1.5 * (high - low)
    usual = values.between(at.map(low - reach), at.map(high + reach))
    ends = values[usual].groupby(at)
    x = median.index.to_numpy(float)
    ax.vlines(x, ends.min(), ends.max(), INK, lw=0.7, zorder=1)
    ax.bar(x, high - low, width, low, color=colour, edgecolor=INK, lw=0.5, zorder=2)
    ax.hlines(median, x - width / 2, x + width / 2, "black", lw=1.3, zorder=3)
    ax.plot(
        *pd.concat([at, values], axis=1)[~usual].drop_duplicates().to_numpy().T,
        ".",
        color=INK,
        ms=2,
    )
    ax.use_sticky_edges = False


def headings(raw: pd.Series) -> Figure:
    """The distribution of the raw headings, and what rounding makes of them."""
    raw = raw.dropna()
    figure, (left, right) = theme.panels(["", ""], 2, 2.4, "", "", share=False)
    share = raw.value_counts(normalize=True).sort_index().cumsum()
    left.step([0, *share.index], [0, *share], where="post")
    left.set(xlabel="Recorded heading (degrees)", ylabel="Share of scans", xticks=range(0, 361, 90))
    _boxes(right, raw, pd.Series(round_heading(raw.to_numpy()), raw.index), 28, BLUE)
    right.set(xlabel="Rounded heading (degrees)", ylabel="Recorded heading (degrees)")
    right.set(xticks=range(0, 360, 45), yticks=range(0, 361, 90))
    return figure


def readings_per_ap(counts: pd.Series, colours: Mapping[str, str]) -> Figure:
    if len(counts) > 25:
        figure, ax = theme.single("APs, most heard first", "Readings")
        ax.fill_between(range(1, len(counts) + 1), counts, step="mid", color=BLUE)
        ax.margins(0)
        return figure
    figure, ax = theme.single("Readings", "", 0.22 * len(counts) + 0.8)
    bars = ax.barh(range(len(counts)), counts, color=[colours.get(ap, GREY) for ap in counts.index])
    ax.bar_label(bars, [f"{n:,}" for n in counts], padding=3, fontsize=8.5)
    ax.set_yticks(range(len(counts)), map(theme.clipped, counts.index))
    ax.margins(x=0.1, y=0.02)
    ax.invert_yaxis()
    return figure


def boxes_by_heading(readings: pd.DataFrame, colours: Mapping[str, str]) -> Figure:
    """`readings` has ap, dbm and a rounded heading."""
    figure, axes = theme.panels(list(colours), 4, 1.9 if len(colours) > 2 else 2.4, HEADING, SIGNAL)
    for ax, (ap, colour) in zip(axes, colours.items(), strict=True):
        rows = readings[readings["ap"] == ap]
        _boxes(ax, rows["dbm"], rows["heading"], 30, colour)
    axes[0].set_xticks(range(0, 360, 90 if len(colours) > 2 else 45))
    return figure


def densities(readings: pd.DataFrame, colours: Mapping[str, str]) -> Figure:
    """A Gaussian kernel density for each AP, stacked by heading where there is one."""
    facing = "heading" in readings
    figure, axes = theme.panels(
        list(colours),
        4 if facing else 3,
        2.1 if facing else 1.4,
        SIGNAL,
        HEADING if facing else "Density",
    )
    grid = np.linspace(readings["dbm"].min() - 3, readings["dbm"].max() + 3, 160)
    for ax, (ap, colour) in zip(axes, colours.items(), strict=True):
        rows = readings[readings["ap"] == ap]
        for base, dbm in rows["dbm"].groupby(rows["heading"] if facing else rows["dbm"] * 0):
            counts = dbm.round(1).value_counts()
            density = np.exp(-0.5 * ((grid[:, None] - counts.index.to_numpy()) / 0.8) ** 2) @ counts
            top = base + 55 * density / density.max()
            ax.fill_between(
                grid, base, top, density > density.max() / 200, fc=colour, ec=INK, lw=0.4
            )
    axes[0].set_yticks(range(0, 360, 90) if facing else [])
    return figure


def spread_by_strength(statistics: pd.DataFrame) -> Figure:
    figure, ax = theme.single("Mean signal (dBm), in bins of 5 dB", "Standard deviation (dB)")
    rows = statistics.dropna(subset="sd")
    _boxes(ax, rows["sd"], rows["mean"] // 5 * 5 + 2.5, 3.2, theme.SKY)
    return figure


def signal_by_distance(means: pd.DataFrame, colours: Mapping[str, str]) -> Figure:
    """`means` has ap, mean, distance and perhaps a heading, which then sets the colour."""
    figure, axes = theme.panels(
        list(colours), 4, 1.9, "Distance to the AP (m)", "Mean signal (dBm)"
    )
    shades = mpl.colormaps["viridis"].resampled(8)
    for ax, (ap, colour) in zip(axes, colours.items(), strict=True):
        rows = means[means["ap"] == ap].sample(frac=1, random_state=0)
        style: dict[str, Any] = {"color": colour}
        if "heading" in rows:
            style = {"c": rows["heading"], "cmap": shades, "vmin": -22.5, "vmax": 337.5}
        dots = ax.scatter(
            rows["distance"], rows["mean"], s=4 if len(rows) > 100 else 12, lw=0, **style
        )
    if "heading" in means:
        figure.colorbar(dots, ax=axes, label=HEADING, ticks=range(0, 360, 45), aspect=30)
    return figure
