"""The runs of one notebook, merged into one chapter of blocks.

What all runs show alike appears once. Otherwise their tables become one table, their figures one
set of small multiples, and their sentences a list.
"""

import base64
import re
import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial
from html import escape
from typing import Any

import pandas as pd

from rtlslib.files import NOTEBOOKS
from rtlslib.report import markup
from rtlslib.report.executed import Json, Notebook, carried
from rtlslib.writing import to_csv

_MOST_RUNS = 12  # whose figures and sentences are shown; tables hold them all
_IMAGES = ("image/png", "image/jpeg", "image/svg+xml")
_PARTS = {"abstract": "summary"} | {p: p for p in ("none", "conclusion", "appendix")}
ByRun = dict[str, Any]  # by the run's label


@dataclass
class Block:
    """A heading, prose, a computed sentence, advice, a figure, a table, code, or a gap."""

    kind: str
    html: str = ""
    caption: str = ""
    level: int = 0  # of a heading
    files: dict[str, bytes] = field(default_factory=dict)  # take-aways, by the end of their name


def merge(runs: list[Notebook]) -> dict[str, list[Block]]:
    """A chapter's blocks, by part of the report: summary, body, conclusion or appendix."""
    labels = [run.label for run in runs]
    named = {
        run.label if labels.count(run.label) == 1 else f"{run.label} ({number})": run
        for number, run in enumerate(runs, 1)
    }
    cells, packaged = _aligned(named), _packaged(runs[0].chapter)
    usual = "appendix" if runs[0].setting("appendix") else "body"
    # A notebook that marks where its chapter starts keeps what comes before to itself.
    part = "none" if any("part:extra" in cell["tags"] for cell, _ in cells) else usual
    parts: dict[str, list[Block]] = {}
    code: list[str] = []
    for number, (cell, outputs) in enumerate(cells):
        for tag in (tag for tag in cell["tags"] if tag.startswith("part:")):
            part = _PARTS.get(tag.removeprefix("part:"), usual)
        ran = next((outputs for later, outputs in cells[number:] if later["code"]), True)
        hidden = "notebook" in cell["tags"] or ("optional" in cell["tags"] and not ran)
        paragraphs = cell["source"].split("\n\n")
        edits = [words for words in paragraphs if packaged and words.strip() not in packaged]
        if not ran and cell["code"]:
            blocks = [Block("gap")]
        elif hidden and not edits:
            blocks = []
        elif cell["code"]:
            blocks = list(_outputs(outputs, len(runs) > 1))
            code += [cell["source"]] * ("parameters" not in cell["tags"])  # defaults would mislead
            if any(block.kind != "advice" for block in blocks) and "summary" not in cell["tags"]:
                blocks.append(Block("code", escape("\n\n".join(code))))
                code = []
        else:
            source = "\n\n".join(edits) if hidden else cell["source"]
            kind = "sentence" if edits else "prose"
            blocks = list(_prose(_with_attachments(source, cell), kind, links=True))
        for block in blocks:
            first = block.kind == "advice" or "summary" in cell["tags"]
            parts.setdefault("summary" if first else part, []).append(block)
    parts.pop("none", None)
    return {part: _outline(blocks, runs[0].chapter, part) for part, blocks in parts.items()}


def _packaged(chapter: str) -> set[str]:
    """The paragraphs of this chapter as shipped. Others are edits, and show whatever the tags."""
    paths = (path for path in NOTEBOOKS.glob("*.ipynb") if path.stem == chapter)
    cells = (cell for path in paths for cell in Notebook.read(path).cells)
    return {words.strip() for cell in cells for words in cell["source"].split("\n\n")}


def _aligned(runs: dict[str, Notebook]) -> list[tuple[Json, ByRun]]:
    """Every distinct cell in order, with the outputs of each run that did not skip it."""
    order: list[tuple[str, int]] = []
    merged: dict[tuple[str, int], tuple[Json, ByRun]] = {}
    for label, run in runs.items():
        seen, place = Counter[str](), 0
        for cell in (cell for cell in run.cells if "injected-parameters" not in cell["tags"]):
            seen[cell["source"]] += 1
            if (key := (cell["source"], seen[cell["source"]])) not in merged:
                merged[key] = (cell, {})
                order.insert(place, key)
            place = order.index(key) + 1
            if not any(carried(output).get("kind") == "skipped" for output in cell["outputs"]):
                merged[key][1][label] = cell["outputs"]
    return [merged[key] for key in order]


def _outline(blocks: list[Block], chapter: str, part: str) -> list[Block]:
    """Without the sections that were skipped whole, and with the top headings at level 2."""
    kept: list[Block] = []
    for block in reversed(blocks):
        ends = (n for n, later in enumerate(kept) if 0 < later.level <= block.level)
        inside = kept[: next(ends, None)] if block.level else []
        kinds = {later.kind for later in inside}
        if "gap" in kinds and kinds <= {"gap", "heading", "prose"}:
            kept[: len(inside)] = [Block("gap")]
        else:
            kept.insert(0, block)
    kept = [block for block in kept if block.kind != "gap"]
    headings = [block for block in kept if block.level]
    if kept and not headings and part != "summary":
        return [Block("heading", escape(chapter), level=2), *kept]
    if headings:  # whatever precedes the chapter's title would seem to end the chapter before
        kept.insert(0, kept.pop(next(n for n, block in enumerate(kept) if block.level)))
    top = min((block.level for block in headings), default=2)
    for block in headings:
        block.level = min(block.level - top + 2, 4)
    return kept


def _with_attachments(source: str, cell: Json) -> str:
    for name, images in cell["attachments"].items():
        for kind, data in images.items():
            source = source.replace(f"attachment:{name}", f"data:{kind};base64,{''.join(data)}")
    return source


def _prose(markdown: str, kind: str, links: bool = False) -> Iterator[Block]:
    for piece in re.split(r"(<h\d>.*?</h\d>)", markup.prose_html(markdown, links), flags=re.S):
        if re.match(r"<h\d>", piece):
            yield Block("heading", piece[4:-5], level=int(piece[2]))
        elif piece.strip():
            yield Block(kind, piece)


def _kind(output: Json) -> str | None:
    """Figures, tables and prose go into the report; logs, warnings and bare values do not."""
    data, kind = output.get("data", {}), carried(output).get("kind")
    if kind:
        return kind if kind in ("figure", "table", "advice") else None
    if data.keys() & _IMAGES:
        return "figure"
    if markup.table_cells("".join(data.get("text/html", ""))):
        return "table"
    return "sentence" if "text/markdown" in data else None


def _outputs(outputs: ByRun, several: bool) -> Iterator[Block]:
    """One cell's outputs; the nth of a kind in each run belong together."""
    slots: dict[tuple[str, int], ByRun] = {}
    for label, each in outputs.items():
        seen = Counter[str]()
        for output in each:
            if kind := _kind(output):
                seen[kind] += 1
                slots.setdefault((kind, seen[kind]), {})[label] = output["data"]
    for (kind, _), by_run in slots.items():
        first, *others = by_run.values()
        alike = others and all(data == first for data in others) and len(by_run) == len(outputs)
        by_run = {"": first} if alike or not several else by_run
        if kind == "table":
            yield _table(by_run)
        elif kind == "figure":
            yield _figure(by_run)
        else:
            for label, data in list(by_run.items())[:_MOST_RUNS]:
                lead = f"<p><b>{escape(label)}:</b> " if label else "<p>"
                for block in _prose("".join(data["text/markdown"]), kind):
                    block.html = block.html.replace("<p>", lead, 1)
                    yield block


def _table(by_run: ByRun) -> Block:
    tables = {
        label: carried({"data": data}) or _plain_table(data) for label, data in by_run.items()
    }
    first = next(iter(tables.values()))
    columns, cells, values = first["columns"], first["cells"], first["values"]
    if "" not in tables:
        texts, numbers = (_stacked(tables, key) for key in ("cells", "values"))
        named = int(texts.iloc[:, 1].is_unique and texts.iloc[:, 1].ne("").all())
        columns = list(texts)[named:]  # no column of runs if the rows name themselves
        cells = texts.fillna("").to_numpy()[:, named:].tolist()
        values = numbers.to_numpy()[:, named:].tolist()
    keys = [str(number) for number in range(len(columns))]  # headers may repeat, or be formulas
    csv = "".join(to_csv(pd.DataFrame(rows, columns=keys), False) for rows in ([columns], values))
    latex = markup.table_latex(columns, cells, first["caption"])
    files = {".csv": csv.encode(), ".tex": latex.encode()}
    return Block("table", markup.table_html(columns, cells), first["caption"], files=files)


def _stacked(tables: ByRun, key: str) -> pd.DataFrame:
    rows = [
        {"Run": label} | dict(zip(table["columns"], row, strict=True))
        for label, table in tables.items()
        for row in table[key]
    ]
    return pd.DataFrame(rows, dtype=object)


def _plain_table(data: Json) -> Json:
    columns, *cells = markup.table_cells("".join(data["text/html"]))
    return {"caption": "", "columns": columns, "cells": cells, "values": cells}


def _figure(by_run: ByRun) -> Block:
    block, keys, groups = Block("figure"), dict[str, str](), []
    for label, data in list(by_run.items())[:_MOST_RUNS]:
        about = carried({"data": data})
        block.caption = block.caption or about.get("caption", "")
        alt = " ".join(filter(None, [about.get("caption", "A figure of this chapter."), label]))
        kind = next(kind for kind in _IMAGES if kind in data)
        content = "".join(data[kind])
        image = content.encode() if "svg" in kind else base64.b64decode(content)
        if about.get("tiles"):
            cut = partial(markup.tile_html, image, about["inches"], about["width"])
            keys |= {says: cut(box, f"Key: {says}") for says, box in about["keys"].items()}
            tiles = [cut(box, alt) for box in about["tiles"]]
        else:
            tiles = [markup.image_html(kind, image, alt, about.get("width"))]
        title = f"<b>{escape(label)}</b>" * bool(label)
        groups.append(f'<div class="run">{title}<div class="panels">{"".join(tiles)}</div></div>')
        ending = f"-{len(groups)}-{slug(label)}" * bool(label)
        if about:
            block.files[f"{ending}.svg"] = unpacked(about)
        else:
            block.files[f"{ending}.{kind.removeprefix('image/').removesuffix('+xml')}"] = image
    if len(by_run) > _MOST_RUNS:
        block.caption += f" These are the first {_MOST_RUNS} of {len(by_run):,} runs."
    block.html = f'<div class="panels">{"".join(keys.values())}</div>' * bool(keys)
    block.html += f'<div class="panels">{"".join(groups)}</div>'
    return block


def unpacked(result: Json) -> bytes:
    """The file that a result carries."""
    return zlib.decompress(base64.b64decode(result["packed"]))


def slug(words: str) -> str:
    """A few words, fit for a file's name.

    >>> slug("Mean error (m), by floor")
    'mean-error-m-by-floor'
    """
    return "-".join(re.findall("[a-z0-9]+", words.lower())[:6])[:50]
