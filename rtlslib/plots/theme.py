"""The look that all figures share, and their layouts. Importing it sets Matplotlib's style."""

import math
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import matplotlib as mpl
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.rcsetup import cycler

WIDTH = 7.0  # inches
_AXES: tuple[Literal["x", "y"], ...] = ("x", "y")
# Okabe and Ito's palette, which stays distinct with colour blindness.
PALETTE = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#3d3d3d", "#b5a800"]
BLUE, RED, GREEN, PINK, ORANGE, SKY, INK, _ = PALETTE
GREY = "#b4bac1"
METHOD_COLOURS = {"knn": BLUE, "radiomap": RED, "trilateration": GREEN, "beacon": PINK}

mpl.rcdefaults()
mpl.rcParams.update(
    {
        "figure.dpi": 150,
        "font.size": 9.5,
        "figure.labelsize": 9.5,
        "axes.titlesize": 9.5,
        "axes.spines.top": False,
        "axes.spines.right": False,
        "axes.edgecolor": "#6e7781",
        "axes.formatter.useoffset": False,
        "axes.formatter.limits": (-6, 9),
        "axes.prop_cycle": cycler(color=PALETTE),
        "axes.titley": 1.0,  # placing titles automatically is slow
        "legend.frameon": False,
        "xtick.labelsize": 8.5,
        "ytick.labelsize": 8.5,
        "text.parse_math": False,  # a room called $x$ is no formula
    }
)


def ap_colours(aps: Iterable[str], only: Iterable[str] | None = None) -> dict[str, str]:
    """A colour for each of the first APs, by its place in `aps`, which should never vary."""
    colours = dict(zip(aps, PALETTE, strict=False))
    wanted = set(colours if only is None else only)
    return {ap: colour for ap, colour in colours.items() if ap in wanted}


def clipped(label: object, length: int = 32) -> str:
    words = " ".join(str(label).split())
    return words if len(words) <= length else words[: length - 1] + "…"


def single(xlabel: str, ylabel: str, height: float = 3.0) -> tuple[Figure, Axes]:
    figure = Figure((WIDTH, height), layout="constrained")
    return figure, figure.add_subplot(xlabel=xlabel, ylabel=ylabel)


def panels(
    titles: Sequence[str],
    columns: int,
    row_height: float,
    xlabel: str,
    ylabel: str,
    share: bool = True,
) -> tuple[Figure, list[Axes]]:
    columns = min(columns, len(titles))
    rows = math.ceil(len(titles) / columns)
    figure = Figure((WIDTH, rows * row_height + 0.6), layout="constrained")
    grid = figure.subplots(rows, columns, sharex=share, sharey=share, squeeze=False).ravel()
    for axes, title in zip(grid, titles, strict=False):
        axes.set_title(clipped(title, 90 // columns))
    for spare in range(len(titles), len(grid)):
        grid[spare].remove()
        grid[spare - columns].xaxis.set_tick_params(labelbottom=True)
    if len(titles) == 1:
        grid[0].set(xlabel=xlabel, ylabel=ylabel)
    else:
        figure.supxlabel(xlabel)
        figure.supylabel(ylabel)
    return figure, list(grid[: len(titles)])


def map_panels(titles: Sequence[str], areas: Sequence[np.ndarray]) -> tuple[Figure, list[Axes]]:
    """Maps at one scale, each around its own points, in the grid that shows them largest."""
    low, high = (np.array([bound(area, axis=0) for area in areas]) for bound in (np.min, np.max))
    size = (high - low).max(axis=0)
    size = size + 0.08 * size.max() + 1.5
    tallest = min(4.2 + 1.0 * (len(titles) - 1), 9.5)

    def scale(columns: int) -> float:
        rows = math.ceil(len(titles) / columns)
        return min((WIDTH - 1.3) / columns / size[0], (tallest / rows - 0.3) / size[1])

    columns = max(range(1, min(len(titles), 6) + 1), key=scale)
    same = bool(np.ptp(low, axis=0).max() + np.ptp(high, axis=0).max() == 0)
    labels = ("x (m)", "y (m)") if same else ("", "")
    figure, axes = panels(titles, columns, scale(columns) * size[1] + 0.35, *labels, share=same)
    needed = columns * max(scale(columns) * size[0], 1.2) + 2.0
    figure.set_figwidth(min(WIDTH, max(needed, 5.0)))
    figure.set_layout_engine("compressed")
    for ax, centre in zip(axes, (low + high) / 2, strict=True):
        xlim, ylim = np.column_stack([centre - size / 2, centre + size / 2])
        ax.set(xlim=xlim, ylim=ylim, aspect="equal")
        for axis, inches in zip(_AXES, scale(columns) * size, strict=True):
            ax.locator_params(axis, nbins=max(2, int(1.4 * inches)), steps=[1, 2, 5, 10])
        if not same:
            _scale_bar(ax, size[0])
    return figure, axes


def _scale_bar(ax: Axes, width: float) -> None:
    """In place of ticks, which would crowd many small maps."""
    decade = 10 ** math.floor(math.log10(width / 3))
    length = decade * max(step for step in (1, 2, 5) if step * decade <= width / 3)
    ax.set(xticks=[], yticks=[])
    ax.spines[:].set(visible=True, color=GREY)
    ax.plot([0.04, 0.04 + length / width], [0.04] * 2, color=INK, lw=1.5, transform=ax.transAxes)
    ax.text(0.04, 0.06, f"{length:g} m", fontsize=7, transform=ax.transAxes)


def legend_above(figure: Figure, columns: int = 4) -> None:
    """One legend for all panels, with each label once."""
    entries: dict[str, Artist] = {}
    for ax in figure.axes:
        handles, labels = ax.get_legend_handles_labels()
        entries |= dict(zip(labels, handles, strict=True))
    place: Any = "outside upper center"
    columns = columns if figure.get_figwidth() > 6 else 3
    figure.set_figheight(figure.get_figheight() + 0.25 * math.ceil(len(entries) / columns))
    figure.legend(
        entries.values(),
        entries.keys(),
        loc=place,
        ncols=columns,
        columnspacing=1,
        handletextpad=0.3,
    )
