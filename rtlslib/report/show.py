"""How a notebook puts prose, figures and tables on the page, in JupyterLab and in the report."""

import base64
import io
import re
from collections.abc import Iterable, Mapping
from html import escape
from typing import TYPE_CHECKING, Any

import pandas as pd
from IPython.display import display

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def text(value: object) -> str:
    """Users' text, made to stay text in Markdown.

    >>> print(text("$x$ <b>"))
    \\$x\\$ \\<b\\>
    """
    return re.sub(
        r"([^\w\s]|_)", lambda m: "\\" * m[1].isascii() + m[1], " ".join(str(value).split())
    )


def listing(values: Iterable[object], most: int = 8) -> str:
    """Users' names as a list in a sentence.

    >>> listing("abc"), listing("abcde", most=2)
    ('a, b and c', 'a, b and 3 more')
    """
    names = [text(value) for value in values]
    if len(names) > most + 1:
        names = [*names[:most], f"{len(names) - most:,} more"]
    return " and ".join(filter(None, [", ".join(names[:-1]), *names[-1:]]))


def count(number: float, noun: str) -> str:
    """A number with its noun, such as "1 scan" or "1,200 scans"."""
    return f"{number:,.0f} {noun}{'' if number == 1 else 's'}"


def share(fraction: float) -> str:
    """A percentage that does not round a few down to none."""
    return "under 0.1%" if 0 < fraction < 0.001 else f"{fraction:.1%}"


def say(*sentences: str | None) -> None:
    """A paragraph of Markdown. Empty sentences are skipped; pass names through `text`."""
    if paragraph := " ".join(filter(None, sentences)):
        display({"text/markdown": paragraph}, raw=True)


def figure(drawing: "Figure", caption: str) -> None:
    from PIL import Image

    drawing.savefig(pixels := io.BytesIO(), format="tiff")
    # A palette makes the file a third of the size, with no loss that the eye can see.
    image = Image.open(pixels).convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE)
    image.save(png := io.BytesIO(), "png")
    data = {"image/png": base64.b64encode(png.getvalue()).decode(), "text/plain": caption}
    size = {"width": image.width * 11 // 15}  # sharp on dense screens too
    display(data, raw=True, metadata={"rtls": {"caption": caption, **size}, "image/png": size})
    _caption(caption)


def table(frame: pd.DataFrame, caption: str, formats: Mapping[str, str] | None = None) -> None:
    """Floats get two decimals unless `formats` has a format for their column."""

    def cell(value: Any, column: str) -> str:
        if pd.isna(value) or isinstance(value, str):
            return "" if pd.isna(value) else escape(value)
        return format(
            value, (formats or {}).get(column, ",.2f" if isinstance(value, float) else ",")
        )

    def row(tag: str, cells: Iterable[str]) -> str:
        kinds = (' class="number"' if numeric else "" for numeric in numbers)
        return "<tr>" + "".join(f"<{tag}{k}>{c}</{tag}>" for k, c in zip(kinds, cells, strict=True))

    frame = frame.reset_index() if any(frame.index.names) else frame
    frame = frame.dropna(axis=1, how="all")
    numbers = [
        frame[name].dropna().astype("str").str.match(r"[-+]?\d[\d.,e-]*( .*to .*|%)?$").all()
        for name in frame
    ]
    head = row("th", (escape(str(name)) for name in frame))
    body = "".join(row("td", map(cell, cells, frame)) for cells in frame.astype(object).to_numpy())
    html = f'<table class="mathjax_ignore"><thead>{head}</thead><tbody>{body}</tbody></table>'
    _caption(caption)
    display({"text/html": html}, raw=True, metadata={"rtls": {"kind": "table", "caption": caption}})


def _caption(caption: str) -> None:
    """For the notebook's reader; the report writes its own, with a number."""
    data = {"text/markdown": f"*{text(caption)}*"}
    display(data, raw=True, metadata={"rtls": {"kind": "caption"}})
