"""How a notebook shows prose, figures and tables, and carries its results to the report."""

import base64
import io
import json
import re
import warnings
import zlib
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
from IPython.display import display
lazy import matplotlib as mpl
lazy import matplotlib.pyplot as plt
lazy from matplotlib.figure import Figure
lazy from PIL import Image

from rtlslib.report.executed import MIME
from rtlslib.report.markup import table_html
from rtlslib.writing import to_csv

_SCREEN_DPI = 106  # so that a row of panels fills the report's column
_MOST_MARKS = 1500  # more are drawn as pixels in an SVG


def text(value: object) -> str:
    """Users' text, made to stay text in Markdown.

    >>> print(text("$x$ <b>"))
    \\$x\\$ \\<b\\>
    """
    return re.sub(
        r"([^\w\s]|_)", lambda m: "\\" * m[1].isascii() + m[1], " ".join(str(value).split())
    )


def code(command: str) -> str:
    """A command, to be copied as it stands."""
    fence = "`" * (1 + max(map(len, re.findall("`+", command)), default=0))
    return f"{fence} {command} {fence}"


def listing(values: Iterable[object], most: int = 8) -> str:
    """Users' names as a list in a sentence, with at most `most` of them spelt out.

    >>> listing("abc"), listing("abcde", most=2), listing([])
    ('a, b and c', 'a, b and 3 more', 'none')
    """
    names = [text(value) for value in values] or ["none"]
    if len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def count(number: float, noun: str) -> str:
    """A number with its noun, such as "1 scan" or "1,200 scans"."""
    plural = re.sub(r"(?<![aeo])y$", "ie", noun) + "s"
    return f"{number:,.0f} {noun if round(number) == 1 else plural}"


def share(fraction: float) -> str:
    """A percentage that does not round a few down to none."""
    return "under 0.1%" if 0 < fraction < 0.001 else f"{fraction:.1%}"


def carry(kind: str, shown: Mapping[str, str] | None = None, /, **result: Any) -> None:
    """Keep a result of JSON values in the notebook, beside what is `shown`, by MIME type."""
    display({MIME: {"kind": kind, **result}, **(shown or {"text/plain": ""})}, raw=True)


def say(*sentences: str | None) -> None:
    """A paragraph of Markdown. Empty sentences are skipped; pass names through `text`."""
    if paragraph := " ".join(filter(None, sentences)):
        display({"text/markdown": paragraph}, raw=True)


def advise(*sentences: str | None) -> None:
    """Like `say`, for a line under "What to do next" on the report's first page."""
    if line := " ".join(filter(None, sentences)):
        carry("advice", {"text/markdown": line})


def label(name: str) -> None:
    """Name this run, for a report that merges it with other runs of the same notebook."""
    carry("run", {"text/markdown": f"This run: **{text(name)}**"}, label=name)


def record(rows: pd.DataFrame) -> None:
    """Add rows to the report's results.csv."""
    carry("rows", **json.loads(rows.to_json(orient="split", index=False, double_precision=8)))


def attach(frame: pd.DataFrame, name: str) -> None:
    """Put a table beside the report, as the file `name`.csv."""
    carry("file", name=name, packed=_packed(to_csv(frame).encode()))


def _packed(data: bytes) -> str:
    return base64.b64encode(zlib.compress(data)).decode()


def figure(drawing: Figure, caption: str) -> None:
    """Show a Matplotlib figure. The report numbers it, and writes it beside itself as SVG."""
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always")
        drawing.savefig(pixels := io.BytesIO(), format="tiff", dpi=160)
        svg = _svg(drawing)
    if drawing.canvas.manager:  # pyplot would show it again at the end of the cell
        plt.close(drawing)
    width = round(drawing.get_figwidth() * _SCREEN_DPI)
    result = {"kind": "figure", "caption": caption, "width": width, "packed": _packed(svg)}
    if any("missing from font" in str(warning.message) for warning in warned):
        kind, image = "image/svg+xml", svg.decode()  # the reader's browser has more fonts
    else:
        # A palette makes the file a third of the size, with no loss that the eye can see.
        small = Image.open(pixels).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE)
        small.save(png := io.BytesIO(), "png")
        kind, image = "image/png", base64.b64encode(png.getvalue()).decode()
        if getattr(drawing, "tiles", None):
            result |= {"tiles": drawing.tiles, "keys": drawing.keys}  # type: ignore[attr-defined]
            result["inches"] = drawing.get_size_inches().tolist()
    data = {kind: image, MIME: result, "text/plain": caption}
    display(data, raw=True, metadata={kind: {"width": width}})
    carry("caption", {"text/markdown": f"*{text(caption)}*"})


def _svg(drawing: Figure) -> bytes:
    drawing.set_layout_engine("none")  # it has been laid out
    for marks in (marks for ax in drawing.axes for marks in ax.collections):
        if np.size(marks.get_offsets()) / 2 + len(marks.get_paths()) > _MOST_MARKS / len(
            drawing.axes
        ):
            marks.set_rasterized(True)
    with mpl.rc_context({"svg.fonttype": "none", "svg.hashsalt": "rtls"}):
        drawing.savefig(svg := io.BytesIO(), format="svg", metadata={"Date": None, "Creator": None})
    return re.sub(rb"(font(?:-family)?: [^;\"]*')", rb"\1, sans-serif", svg.getvalue())


def table(frame: pd.DataFrame, caption: str, formats: Mapping[str, str] | None = None) -> None:
    """Show a table, with its index if that is named, and without its empty columns.

    Floats get two decimals unless `formats` has a format for their column. The report numbers the
    table, and writes it beside itself as CSV and LaTeX.
    """

    def cell(value: Any, column: str) -> str:
        if pd.isna(value) or not pd.api.types.is_number(value) or isinstance(value, bool):
            return "" if pd.isna(value) else str(value)
        usual = "z,.2f" if isinstance(value, float) else ","
        return format(value, (formats or {}).get(column, usual))

    frame = frame.reset_index() if any(frame.index.names) else frame
    frame = frame.dropna(axis=1, how="all") if len(frame) else frame
    cells = [list(map(cell, row, frame, strict=True)) for row in frame.astype(object).to_numpy()]
    columns = [str(name) for name in frame]
    values = json.loads(frame.to_json(orient="values", date_format="iso", default_handler=str))
    shown = {"text/html": table_html(columns, cells, caption)}
    carry("table", shown, caption=caption, columns=columns, cells=cells, values=values)
