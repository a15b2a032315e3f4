"""Figures of the raw signals. `colours` maps each AP to draw to its colour."""

from collections.abc import Mapping
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection

from rtlslib.geometry import round_heading
from rtlslib.plots import theme
from rtlslib.plots.theme import BLUE, GREY, INK, Figure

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
    corners = [
        (x - width / 2, low),
        (x + width / 2, low),
        (x + width / 2, high),
        (x - width / 2, high),
    ]
    boxes = list(np.transpose(corners, (2, 0, 1)))
    ax.add_collection(PolyCollection(boxes, fc=colour, ec=INK, lw=0.5, zorder=2))
    ax.hlines(median, x - width / 2, x + width / 2, "black", lw=1.3, zorder=3)
    ax.plot(
        *pd.concat([at, values], axis=1)[~usual].drop_duplicates().to_numpy().T,
        ".",
        color=INK,
        ms=2,
    )


def _rounded(readings: pd.DataFrame) -> pd.DataFrame:
    return readings.assign(heading=round_heading(readings["heading"].to_numpy()))


@theme.styled
def headings(raw: pd.Series) -> Figure:
    """The distribution of the raw headings, and what rounding makes of them."""
    raw = raw.dropna()
    figure, (left, right) = theme.panels(["", ""], 2, 1.9, "", "", share=False)
    share = raw.value_counts(normalize=True).sort_index().cumsum()
    left.step([0, *share.index], [0, *share], where="post")
    left.set(xlabel="Recorded heading (degrees)", ylabel="Share of scans", xticks=range(0, 361, 90))
    _boxes(right, raw, pd.Series(round_heading(raw.to_numpy()), raw.index), 28, BLUE)
    right.set(xlabel="Rounded heading (degrees)", ylabel="Recorded (degrees)")
    right.set(xticks=range(0, 360, 45), yticks=range(0, 361, 90))
    return figure


@theme.styled
def readings_per_ap(counts: pd.Series, colours: Mapping[str, str]) -> Figure:
    """A bar for each AP's number of readings; many APs go unnamed."""
    if len(counts) > 25:
        figure, ax = theme.single("APs, most heard first", "Readings", 1.8)
        ax.fill_between(range(1, len(counts) + 1), counts, step="mid", color=BLUE)
        ax.margins(0)
        return figure
    figure, ax = theme.single("Readings", "", 0.155 * len(counts) + 0.55)
    bars = ax.barh(range(len(counts)), counts, color=[colours.get(ap, GREY) for ap in counts.index])
    ax.bar_label(bars, [f"{n:,}" for n in counts], padding=3, fontsize=8)
    ax.set_yticks(range(len(counts)), map(theme.clipped, counts.index))
    ax.margins(x=0.15, y=0.02)
    ax.invert_yaxis()
    return figure


@theme.styled
def boxes_by_heading(readings: pd.DataFrame, colours: Mapping[str, str]) -> Figure:
    """Box plots by heading, a panel an AP. `readings` has ap, dbm and heading."""
    readings = _rounded(readings)
    figure, axes = theme.panels(list(colours), 4 if len(colours) > 2 else 2, 1.7, HEADING, SIGNAL)
    for ax, (ap, colour) in zip(axes, colours.items(), strict=True):
        rows = readings[readings["ap"] == ap]
        _boxes(ax, rows["dbm"], rows["heading"], 30, colour)
    axes[0].set_xticks(range(0, 360, 90 if len(colours) > 2 else 45))
    return figure


@theme.styled
def densities(readings: pd.DataFrame, colours: Mapping[str, str]) -> Figure:
    """A Gaussian kernel density for each AP, stacked by heading where there is one."""
    facing = "heading" in readings and readings["heading"].notna().any()
    readings = _rounded(readings) if facing else readings
    figure, axes = theme.panels(
        list(colours),
        4,
        1.9 if facing else 1.3,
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


@theme.styled
def spread_by_strength(statistics: pd.DataFrame) -> Figure:
    """Box plots of the `sd` column against the `mean`, in bins of 5 dB."""
    figure, ax = theme.single("Mean signal (dBm), in bins of 5 dB", "Standard deviation (dB)", 2.0)
    rows = statistics.dropna(subset="sd")
    _boxes(ax, rows["sd"], rows["mean"] // 5 * 5 + 2.5, 3.2, theme.SKY)
    return figure


@theme.styled
def signal_by_distance(means: pd.DataFrame, colours: Mapping[str, str], unit: str = "m") -> Figure:
    """`means` has ap, mean, distance and perhaps a heading, which then sets the colour."""
    figure, axes = theme.panels(list(colours), 4, 1.6, f"Distance ({unit})", SIGNAL)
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
        theme.colorbar(figure, dots, HEADING, ticks=range(0, 360, 45))
    return figure
