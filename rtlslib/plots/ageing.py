"""How a building and its model change from visit to visit."""

import pandas as pd
from matplotlib.colors import ListedColormap
from matplotlib.figure import Figure

from rtlslib.plots import theme

_STATUS = {"ok": theme.GREY, "gone": theme.RED, "changed": theme.ORANGE, "new": theme.BLUE}


@theme.styled
def by_visit(table: pd.DataFrame, ylabel: str) -> Figure:
    """A line for each column of a table that has a row a visit."""
    figure, ax = theme.single("Visit", ylabel, 2.6)
    for name, colour in zip(table, theme.PALETTE, strict=False):
        ax.plot(table[name].to_numpy(), "o-", ms=4, label=name, color=colour)
    ax.set_xticks(range(len(table)), table.index, rotation=45, ha="right")
    ax.grid(axis="y", alpha=0.3)
    theme.legend(figure)
    return figure


@theme.styled
def ap_history(status: pd.DataFrame, most: int = 40) -> Figure:
    """A table of APs by visits that holds `check`'s statuses; the `most` with the most faults."""
    faults = (status.notna() & (status != "ok")).sum(axis=1).nlargest(most)
    codes = status.loc[faults.index].apply(lambda each: pd.Index(list(_STATUS)).get_indexer(each))
    codes = codes.sort_values(list(codes)[::-1], key=abs)
    figure, ax = theme.single("Visit", "", 1.3 + 0.125 * len(codes))
    colours = ListedColormap(["white", *_STATUS.values()])
    ax.pcolormesh(codes, cmap=colours, vmin=-1, vmax=len(_STATUS) - 1, ec="white", lw=0.5)
    ax.set_xticks([n + 0.5 for n in range(codes.shape[1])], list(codes), rotation=45, ha="right")
    ax.set_yticks([n + 0.5 for n in range(len(codes))], map(theme.clipped, codes.index), size=7)
    ax.invert_yaxis()
    for name, colour in _STATUS.items():
        ax.fill([], [], color=colour, label=name)
    theme.legend(figure)
    return figure
