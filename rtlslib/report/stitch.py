"""Executed notebooks into one report. This knows nothing about positioning."""

import json
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from html import escape
from itertools import groupby
from pathlib import Path

import pandas as pd
from jinja2 import Environment

from rtlslib.errors import InputError
from rtlslib.report.chapters import Block, merge, slug, unpacked
from rtlslib.report.executed import Notebook
from rtlslib.writing import to_csv
lazy from rtlslib.report.study import Study

_COLUMNS = ("configuration", "protocol", "method", "k", "cv_sse", "test_sse", "mean_error")
_TEMPLATE = Path(__file__).with_name("template.html")


def stitch(notebooks: Mapping[str, bytes], study: Study | None = None) -> dict[str, bytes]:
    """report.html, results.csv and the take-aways, by their paths in the report's folder.

    `notebooks` are executed ones, by file name. `study` gives the title, the question and further
    references.
    """
    runs = sorted(check(notebooks), key=lambda run: run.chapter)
    chapters = [list(same) for _, same in groupby(runs, lambda run: run.chapter)]
    merged = [(bool(same[0].setting("summary")), merge(same)) for same in chapters]

    paper = _Paper()
    opening = sorted(merged, key=lambda chapter: not chapter[0])
    first = [block for _, parts in opening for block in parts.get("summary", [])]
    first.sort(key=lambda block: block.kind == "figure")
    summary = paper.html((block for block in first if block.kind != "advice"), "summary")
    body = [
        paper.html((block for _, parts in merged for block in parts.get(part, [])), part)
        for part in ("body", "conclusion", "appendix")
    ]

    surveys = [survey for run in runs for survey in run.carried("survey")]
    benchmark = any(run.setting("benchmark") for run in runs)
    title = "Benchmark" if benchmark else surveys[0]["title"] if surveys else "Report"
    if study and study.title:
        simulated = study.simulated and "simulated" not in study.title.lower()
        title = study.title + " (simulated)" * simulated
    references = {text for run in runs for text in run.setting("references")}
    references |= {s["credit"] for s in surveys if s["credit"]} | {
        *(study.references if study else [])
    }
    page = Environment(autoescape=True).from_string(_TEMPLATE.read_text("utf-8"))
    html = page.render(
        title=title,
        question=study and study.question,
        date=date.today().isoformat(),
        summary=re.sub(r"</p>\s*<p>(?!<strong>)", " ", summary),  # only bold starts a paragraph
        notes=list(dict.fromkeys(note for s in surveys for note in s["notes"])) * (not benchmark),
        advice=list(dict.fromkeys(block.html for block in first if block.kind == "advice")),
        contents=paper.contents,
        body=body[0] + body[1],
        appendix=body[2],
        references=sorted(references),
        checksums=dict.fromkeys(tuple(pair) for s in surveys for pair in s["files"]),
        settings={
            k: json.dumps(v, ensure_ascii=False)
            for s in surveys[:1]
            for k, v in s["settings"].items()
            if all(other["settings"].get(k) == v for other in surveys)
        },
        versions=surveys[0]["versions"] if surveys else {},
    )
    attached = {f"{slug(f['name'])}.csv": unpacked(f) for run in runs for f in run.carried("file")}
    return attached | paper.files | {"results.csv": _results(runs), "report.html": html.encode()}


def check(notebooks: Mapping[str, bytes]) -> list[Notebook]:
    """The notebooks, once it is clear that all have run to their end, and on one survey."""
    runs = [Notebook.parse(name, data) for name, data in notebooks.items()]
    for run in runs:
        run.require_finished()
    surveys = [
        (run.name, survey)
        for run in runs
        for survey in list(run.carried("survey"))[:1]
        if not run.setting("benchmark")
    ]
    for name, survey in surveys[1:]:
        first, usual = surveys[0]
        if survey["identity"] != usual["identity"]:
            raise InputError(
                f"{name} and {first} ran on different surveys ({survey['name']}, {usual['name']}); "
                "only a benchmark may mix them"
            )
        if survey["validation"] != usual["validation"]:
            raise InputError(f"{name} and {first} drew different folds, so they cannot be compared")
    return runs


def _results(runs: list[Notebook]) -> bytes:
    results = (result for run in runs for result in run.carried("rows"))
    rows = [dict(zip(r["columns"], row, strict=True)) for r in results for row in r["data"]]
    distinct: dict[str, dict] = {}  # a comparison repeats the rows of the runs that it read
    for row in rows:
        distinct.setdefault(json.dumps(row, sort_keys=True), row)
    table = pd.DataFrame(distinct.values())
    table = table.reindex(
        columns=list(dict.fromkeys([*_COLUMNS, *table.dropna(axis=1, how="all")]))
    )
    return to_csv(table.convert_dtypes()).encode()


class _Paper:
    """Numbers the headings, figures and tables as they come, and collects their take-aways."""

    def __init__(self) -> None:
        self.contents: list[tuple[int, str, str]] = []  # level, number, HTML
        self.files: dict[str, bytes] = {}
        self._counts = Counter[str]()

    def html(self, blocks: Iterable[Block], part: str) -> str:
        return "\n".join(html for block in blocks for html in self._block(block, part))

    def _block(self, block: Block, part: str) -> Iterator[str]:
        if block.kind == "heading":
            yield self._heading(block, part)
        elif block.kind == "code":
            yield f"<details><summary>Code</summary><pre>{block.html}</pre></details>"
        elif block.kind in ("figure", "table"):
            self._counts[block.kind] += 1
            number = self._counts[block.kind]
            stem = f"{block.kind}s/{number:02}-{slug(block.caption) or block.kind}"
            self.files |= {stem + ending: data for ending, data in block.files.items()}
            caption = f"<b>{block.kind.title()} {number}.</b> {escape(block.caption)}"
            pieces = [block.html, f"<figcaption>{caption}</figcaption>"]
            if block.kind == "table":
                pieces = [pieces[1], f'<div class="scroll">{block.html}</div>']
            yield f'<figure id="{block.kind}-{number}" class="{block.kind}">'
            yield f"{''.join(pieces)}</figure>"
        else:
            yield block.html

    def _heading(self, block: Block, part: str) -> str:
        if part == "summary" or block.level > 3:
            return f"<h4>{block.html}</h4>"
        series = "appendix" if part == "appendix" else "chapter"
        self._counts[series] += block.level == 2
        self._counts["section"] = (self._counts["section"] + 1) * (block.level == 3)
        number = chr(64 + self._counts[series]) if part == "appendix" else str(self._counts[series])
        number += f".{self._counts['section']}" * (block.level == 3)
        self.contents.append((block.level, number, block.html))
        tag = f"h{block.level}"
        return f'<{tag} id="section-{number}"><span>{number}</span> {block.html}</{tag}>'
