"""Prose, tables and images as HTML or LaTeX. Users' text stays text."""

import base64
import io
import re
from collections.abc import Sequence
from functools import cache
from html import escape, unescape
from typing import Any

lazy from latex2mathml.converter import convert
lazy from markdown_it import MarkdownIt
lazy from mdit_py_plugins.dollarmath import dollarmath_plugin
lazy from PIL import Image

Cells = Sequence[Sequence[str]]
_NUMBER = re.compile(r"([-+]?\d[\d.,e-]*( .*to .*| ?%| \w{1,5})?)?")
_LATEX = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_LATEX |= {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "[": "{[}"}


def prose_html(markdown: str, links: bool) -> str:
    """Markdown with formulas and without HTML. Computed prose gets no `links` or images."""
    return _markdown(links).render(markdown)


@cache
def _markdown(links: bool) -> Any:
    def formula(latex: str, options: dict[str, Any]) -> str:
        try:
            mathml = convert(latex, display="block" if options["display_mode"] else "inline")
        except Exception:  # it has no common base class, and prose may hold a stray dollar
            return escape(f"${latex}$")
        return re.sub(r' xmlns="[^"]*"', "", mathml)

    parser = MarkdownIt("commonmark", {"html": False}).enable("table")
    parser.disable([] if links else ["link", "image", "autolink", "reference"])
    return parser.use(dollarmath_plugin, renderer=formula, allow_digits=False)


def _numeric(columns: Sequence[str], cells: Cells) -> list[bool]:
    return [all(_NUMBER.fullmatch(row[n]) for row in cells) for n in range(len(columns))]


def table_html(columns: Sequence[str], cells: Cells, caption: str = "") -> str:
    """A table of texts, with numbers flush right."""
    kinds = [' class="number"' * numeric for numeric in _numeric(columns, cells)]

    def row(tag: str, texts: Sequence[str]) -> str:
        both = zip(kinds, texts, strict=True)
        return f"<tr>{''.join(f'<{tag}{kind}>{escape(t)}</{tag}>' for kind, t in both)}</tr>"

    head = f"<caption>{escape(caption)}</caption>" * bool(caption)
    head += f"<thead>{row('th', columns)}</thead>"
    body = "".join(row("td", texts) for texts in cells)
    return f'<table class="mathjax_ignore">{head}<tbody>{body}</tbody></table>'


def table_cells(html: str) -> list[list[str]]:
    """The texts in the rows of an HTML table, as pandas writes one."""
    rows = [
        [
            cell
            for tag, inside in re.findall(r"<t[dh]\b([^>]*)>(.*?)</t[dh]>", row, re.S)
            for span in re.findall(r'colspan="(\d\d?)"', tag) or [1]
            for cell in [unescape(re.sub("<[^>]*>", "", inside)).strip()] * int(span)
        ]
        for row in re.findall(r"<tr\b.*?</tr>", html, re.S)
    ]
    return [[""] * (max(map(len, rows)) - len(row)) + row for row in rows]


def table_latex(columns: Sequence[str], cells: Cells, caption: str) -> str:
    r"""A table for a paper that uses the booktabs package.

    >>> print(table_latex(["room", "hit"], [["R&D", "90%"]], "Hits.").splitlines()[7])
    R\&D & 90\% \\
    """

    def plain(text: str) -> str:
        return re.sub(r"[\\~^<>|[&%$#_{}]", lambda m: _LATEX.get(m[0], f"\\{m[0]}"), text)

    def row(texts: Sequence[str]) -> str:
        return " & ".join(plain(" ".join(text.split())) for text in texts) + r" \\"

    sides = "".join("lr"[numeric] for numeric in _numeric(columns, cells))
    head = [r"\begin{table}", r"\centering", rf"\caption{{{plain(caption)}}}"]
    head += [rf"\begin{{tabular}}{{{sides}}}", r"\toprule", row(columns), r"\midrule"]
    return "\n".join([*head, *map(row, cells), r"\bottomrule", r"\end{tabular}", "\\end{table}\n"])


def image_html(kind: str, data: bytes, alt: str, width: float | None = None) -> str:
    """An image that lies in the page itself."""
    size = f' width="{width:.0f}"' if width else ""
    source = f"data:{kind};base64,{base64.b64encode(data).decode()}"
    return f'<img src="{source}" alt="{escape(alt)}"{size}>'


def tile_html(
    png: bytes, inches: Sequence[float], width: int, box: Sequence[float], alt: str
) -> str:
    """A `box` (left, bottom, width, height, in inches) of an image that is shown `width` wide."""
    whole, (left, bottom, wide, high) = Image.open(io.BytesIO(png)), box
    edges = (left, inches[1] - bottom - high, left + wide, inches[1] - bottom)
    x0, y0, x1, y1 = (round(edge * whole.width / inches[0]) for edge in edges)
    whole.crop((x0, y0, min(x1, whole.width), min(y1, whole.height))).save(
        tile := io.BytesIO(), "png"
    )
    return image_html("image/png", tile.getvalue(), alt, width * wide / inches[0])
