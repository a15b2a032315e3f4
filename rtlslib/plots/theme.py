"""The look that all figures share, and their layouts. Matplotlib's own settings stay as they are.

Lengths here are in inches.
"""

import io
import math
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from typing import Any

import matplotlib as mpl
import matplotlib.figure
import numpy as np
from matplotlib.axes import Axes
from matplotlib.cm import ScalarMappable
from matplotlib.font_manager import fontManager
from matplotlib.rcsetup import cycler

WIDTH = 7.0  # of a row of panels
PANEL_WIDTH = 4.8  # of the widest panel that a phone shows legibly
# Okabe and Ito's palette, which stays distinct with colour blindness.
PALETTE = ["#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#3d3d3d", "#b5a800"]
BLUE, RED, GREEN, PINK, ORANGE, SKY, INK, _ = PALETTE
GREY = "#b4bac1"
METHOD_COLOURS = {"knn": BLUE, "radiomap": RED, "trilateration": GREEN, "beacon": PINK}

_CJK_FONTS = ("Noto Sans CJK JP", "Noto Sans CJK SC", "Microsoft YaHei", "Hiragino Sans GB")
STYLE: dict[Any, Any] = {
    "figure.dpi": 160,
    "font.family": ["DejaVu Sans", *sorted({*_CJK_FONTS} & {*fontManager.get_font_names()})],
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.titlepad": 4,
    "axes.labelpad": 2,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": "#6e7781",
    "axes.formatter.useoffset": False,
    "axes.formatter.limits": (-6, 9),
    "axes.prop_cycle": cycler(color=PALETTE),
    "axes.titley": 1.0,  # placing titles automatically is slow
    "legend.frameon": False,
    "xtick.labelsize": 8,
    "ytick.labelsize": 8,
    "text.parse_math": False,  # a room called $x$ is no formula
}


def styled[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """Run a function that draws under the theme's settings."""

    @wraps(function)
    def wrapper(*args: P.args, **options: P.kwargs) -> T:
        with mpl.rc_context(STYLE):
            return function(*args, **options)

    return wrapper


class Figure(matplotlib.figure.Figure):
    """A figure that keeps the theme whenever it is drawn, and shows itself in a notebook.

    `tiles` holds the (left, bottom, width, height) of each panel, and `keys` that of each legend
    by what it says, so that a report can stack them on a narrow screen.
    """

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.tiles: list[tuple[float, float, float, float]] = []
        self.keys: dict[str, tuple[float, float, float, float]] = {}

    @styled
    def draw(self, renderer: Any) -> None:
        """Draw under the theme, since ticks are made only now."""
        super().draw(renderer)

    def _repr_png_(self) -> bytes:
        self.savefig(png := io.BytesIO(), format="png", dpi=110)
        return png.getvalue()


def ap_colours(aps: Iterable[str], only: Iterable[str] | None = None) -> dict[str, str]:
    """A colour for each AP, or for `only` some, by its place in `aps`, which should never vary."""
    colours = {ap: PALETTE[n] if n < len(PALETTE) else GREY for n, ap in enumerate(aps)}
    wanted = set(colours if only is None else only)
    return {ap: colour for ap, colour in colours.items() if ap in wanted}


def clipped(label: object, length: int = 32) -> str:
    """A label on one line, cut to `length` characters."""
    words = " ".join(str(label).split())
    return words if len(words) <= length else words[: length - 1] + "…"


@styled
def single(
    xlabel: str, ylabel: str, height: float = 2.4, width: float = PANEL_WIDTH
) -> tuple[Figure, Axes]:
    """A figure of one panel, with room for labels of any length."""
    figure = Figure((width, height), layout="constrained")
    return figure, figure.add_subplot(xlabel=xlabel, ylabel=ylabel)


def panels(
    titles: Sequence[str],
    columns: int,
    row_height: float,
    xlabel: str,
    ylabel: str,
    share: bool = True,
) -> tuple[Figure, list[Axes]]:
    """A panel for each title, each with labels of its own. `share` gives all the same limits."""
    width = min(WIDTH / columns, PANEL_WIDTH)
    figure, axes = _grid(titles, columns, (width, row_height), (0.56, 0.4), share)
    for ax in axes:
        ax.set(xlabel=xlabel, ylabel=ylabel)
    return figure, axes


@styled
def _grid(
    titles: Sequence[str],
    columns: int,
    tile: tuple[float, float],
    margins: tuple[float, float],
    share: bool = False,
) -> tuple[Figure, list[Axes]]:
    """Equal tiles, with fixed margins to the left and below: a layout engine is twice as slow."""
    columns = min(columns, len(titles))
    rows, (width, height), (left, below) = math.ceil(len(titles) / columns), tile, margins
    size = np.array([max(columns * width, 2.3), rows * height])
    figure, above = Figure(tuple(size)), 0.22 if any(titles) else 0.06
    for number, title in enumerate(titles):
        x = number % columns * width + (size[0] - columns * width) / 2
        y = (rows - 1 - number // columns) * height
        box = np.array([(x + left, y + below), (width - left - 0.1, height - below - above)])
        like = figure.axes[0] if share and number else None
        ax = figure.add_axes(tuple((box / size).ravel()), sharex=like, sharey=like)
        ax.set_title(clipped(title, int(14 * (width - left))))
        figure.tiles.append((x, y, width, height))
    return figure, figure.axes


def map_panels(
    titles: Sequence[str],
    areas: Sequence[np.ndarray],
    unit: str = "m",
    height: float = 0,
    ticks: bool = True,
) -> tuple[Figure, list[Axes]]:
    """Maps at one scale, each around its own points, in the grid that shows them largest.

    All together are at most `height` high; by default that grows with their number. A few
    maps get `ticks`, and many a scale bar.
    """
    low, high = (np.array([bound(area, axis=0) for area in areas]) for bound in (np.min, np.max))
    size = (high - low).max(axis=0)
    size = np.maximum(size, size.max() / 6) + 0.1 * (size.max() or 10)
    height = height or min(2.7 + 0.35 * len(titles), 7.5)
    digits = len(f"{np.abs([low[:, 1], high[:, 1]]).max():.0f}")

    def margins(columns: int) -> tuple[float, float]:
        return (
            (0.4 + 0.075 * digits, 0.4)
            if ticks and len(titles) <= 3 and columns <= 2
            else (0.04, 0.06)
        )

    def scale(columns: int) -> float:
        tile = min(WIDTH / columns, PANEL_WIDTH), height / math.ceil(len(titles) / columns)
        return min((np.array(tile) - margins(columns) - (0.1, 0.22)) / size)

    def merit(columns: int) -> float:
        return scale(columns) * (len(titles) / columns / math.ceil(len(titles) / columns)) ** 0.5

    columns = max(range(1, min(len(titles), 6) + 1), key=merit)
    inches, ticks = scale(columns) * size, margins(columns)[1] > 0.1
    width, tall = inches + margins(columns) + (0.1, 0.22)
    width = max(width, min(1.6, WIDTH / columns))  # for the title
    figure, axes = _grid(titles, columns, (width, tall), margins(columns))
    for ax, centre in zip(axes, (low + high) / 2, strict=True):
        xlim, ylim = np.column_stack([centre - size / 2, centre + size / 2])
        ax.set(xlim=xlim, ylim=ylim, aspect="equal")
        if ticks:
            ax.set(xlabel=f"x ({unit})", ylabel=f"y ({unit})")
            ax.locator_params("x", nbins=max(2, int(1.5 * inches[0])), steps=[1, 2, 5, 10])
            ax.locator_params("y", nbins=max(2, int(2 * inches[1])), steps=[1, 2, 5, 10])
        else:
            _scale_bar(ax, size[0], unit)
    return figure, axes


def _scale_bar(ax: Axes, width: float, unit: str) -> None:
    """In place of ticks, which would crowd many small maps."""
    decade = 10 ** math.floor(math.log10(width / 3))
    length = decade * max(step for step in (1, 2, 5) if step * decade <= width / 3)
    ax.set(xticks=[], yticks=[])
    ax.spines[:].set(visible=True, color=GREY)
    ends = [0.96 - length / width, 0.96]
    ax.plot(ends, [0.04] * 2, color=INK, lw=1.5, transform=ax.transAxes)
    ax.text(0.96, 0.06, f"{length:g} {unit}", fontsize=7, ha="right", transform=ax.transAxes)


def _key(
    figure: Figure, says: str, height: float, width: float
) -> tuple[float, float, float, float]:
    """Make room above everything, and return it in fractions of the figure."""
    across, old = figure.get_size_inches()
    shrink, width = old / (old + height), min(width, across)
    figure.set_figheight(old + height)
    if engine := figure.get_layout_engine():
        engine.set(rect=(0, 0, 1, engine.get()["rect"][3] * shrink))  # type: ignore[call-arg]
    for ax in figure.axes:
        if not engine or not ax.get_subplotspec():
            left, bottom, wide, high = ax.get_position(original=True).bounds
            ax.set_position((left, bottom * shrink, wide, high * shrink))
    figure.keys[says] = ((across - width) / 2, old, width, height)
    return (1 - width / across) / 2, shrink, width / across, 1 - shrink


@styled
def legend(figure: Figure) -> None:
    """One legend above all panels, with each label once."""
    entries = {
        label: handle
        for ax in figure.axes
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)
    }
    if not entries:
        return
    room, each = min(figure.get_figwidth(), PANEL_WIDTH), 0.42 + 0.062 * max(map(len, entries))
    columns = min(max(1, int(room / each)), len(entries))
    height = 0.06 + 0.18 * math.ceil(len(entries) / columns)
    strip = figure.add_axes(_key(figure, ", ".join(entries), height, columns * each + 0.2))
    strip.set_axis_off()
    spacing = {"columnspacing": 1, "handletextpad": 0.4, "handlelength": 1.5, "labelspacing": 0.4}
    strip.legend(entries.values(), entries, loc="center", ncols=columns, fontsize=8.5, **spacing)


@styled
def colorbar(figure: Figure, shades: ScalarMappable, label: str, **options: Any) -> None:
    """One colour bar above all panels. `options` go to Matplotlib's `colorbar`."""
    left, bottom, width, height = _key(
        figure, "{}, {:g} to {:g}".format(label, *shades.get_clim()), 0.48, 3.0
    )
    bar = figure.add_axes(
        (left + 0.08 * width, bottom + 0.42 * height, 0.84 * width, 0.17 * height)
    )
    figure.colorbar(shades, bar, orientation="horizontal", **options)
    bar.set_title(label, fontsize=8.5)
    bar.tick_params(length=2, pad=2)
