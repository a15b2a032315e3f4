"""Executed notebooks into one paper.

A cell tagged `part:NAME` sends itself and the cells after it to that part of the paper; cells
before the first such tag, or after `part:none`, stay in the notebook. A cell tagged `once` is
taken from only the first run of its notebook.
"""

import json
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from html import escape
from pathlib import PurePosixPath
from typing import Any

from jinja2 import Environment, PackageLoader
from latex2mathml.converter import convert
from markdown_it import MarkdownIt
from mdit_py_plugins.dollarmath import dollarmath_plugin

from rtlslib import __version__
from rtlslib.io import datasets
from rtlslib.report.plan import Task
from rtlslib.report.store import versions
from rtlslib.report.study import FILE_KEYS, Study

PARTS = (
    *("introduction", "data", "method", "results", "extra", "toolbox", "radio-map", "walks"),
    *("comparison", "conclusion", "appendix"),
)
REFERENCES = (
    "Montoliu, Torres-Sospedra, Pérez-Navarro, Conesa and Belmonte. Fingerprinting-based Indoor "
    "Positioning. Tutorial, IPIN 2016.",
    "Torres-Sospedra, Montoliu, Trilles, Belmonte and Huerta. Comprehensive analysis of distance "
    "and similarity measures for Wi-Fi fingerprinting indoor positioning systems. Expert Systems "
    "with Applications, 2015.",
)


def _formula(latex: str, options: dict[str, Any]) -> str:
    mathml = convert(latex, display="block" if options["display_mode"] else "inline")
    return re.sub(r' xmlns="[^"]*"', "", mathml)


# Prose holds users' text, so it may carry no HTML, link or image.
_MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable("table")
_MARKDOWN.disable(["link", "image", "autolink", "reference"])
_MARKDOWN.use(dollarmath_plugin, renderer=_formula)


@dataclass
class Paper:
    """HTML in reading order, with its headings, figures and tables numbered as they come."""

    html: list[str] = field(default_factory=list)
    contents: list[tuple[int, str, str]] = field(default_factory=list)  # level, number, HTML
    counts: Counter[str] = field(default_factory=Counter)
    code: list[str] = field(default_factory=list)
    in_appendix: bool = False

    def add_cell(self, cell: dict[str, Any]) -> None:
        if cell["cell_type"] == "markdown":
            self.add_prose("".join(cell["source"]))
        elif cell["cell_type"] == "code":
            before = len(self.html)
            for output in cell["outputs"]:
                self.add_output(output.get("data", {}), output.get("metadata", {}).get("rtls", {}))
            if len(self.html) > before or not "".join(cell["source"]).startswith("if "):
                self.code.append("".join(cell["source"]))

    def add_output(self, data: dict[str, Any], about: dict[str, str]) -> None:
        """Figures, tables and prose are taken; logs, warnings and bare values are not."""
        if "image/png" in data:
            source = "data:image/png;base64," + "".join("".join(data["image/png"]).split())
            width = f' width="{int(about["width"])}"' if "width" in about else ""
            alt = escape(about.get("caption", "A figure"))
            name, caption = self._caption("Figure", about)
            self.html.append(
                f'<figure id="{name}"><img src="{source}" alt="{alt}"{width}>{caption}</figure>'
            )
        elif about.get("kind") == "table":
            name, caption = self._caption("Table", about)
            table = f'<div class="scroll">{"".join(data["text/html"])}</div>'
            self.html.append(f'<figure id="{name}" class="table">{caption}{table}</figure>')
        elif "text/markdown" in data and about.get("kind") != "caption":
            self.add_prose("".join(data["text/markdown"]))

    def _caption(self, kind: str, about: dict[str, str]) -> tuple[str, str]:
        self.counts[kind] += 1
        number, words = self.counts[kind], escape(about.get("caption", ""))
        return (
            f"{kind.lower()}-{number}",
            f"<figcaption><b>{kind} {number}.</b> {words}</figcaption>",
        )

    def add_prose(self, markdown: str) -> None:
        for piece in re.split(r"(<h[23]>.*?</h[23]>)", _MARKDOWN.render(markdown)):
            if piece.startswith(("<h2>", "<h3>")):
                self._add_heading(int(piece[2]), piece[4:-5])
            elif piece.strip():
                self.html.append(piece)

    def _add_heading(self, level: int, words: str) -> None:
        chapters = "appendix" if self.in_appendix else "chapter"
        if level == 2:
            self.fold_code()
            self.counts[chapters] += 1
            self.counts["section"] = 0
        else:
            self.counts["section"] += 1
        number = chr(64 + self.counts[chapters]) if self.in_appendix else str(self.counts[chapters])
        number += f".{self.counts['section']}" if level == 3 else ""
        self.contents.append((level, number, words))
        self.html.append(
            f'<h{level} id="section-{number}"><span>{number}</span> {words}</h{level}>'
        )

    def fold_code(self) -> None:
        if self.code:
            code = escape("\n\n".join(self.code))
            self.html.append(f"<details><summary>Code</summary><pre>{code}</pre></details>")
        self.code = []


def _cells(chapters: list[tuple[Task, bytes]]) -> Iterator[tuple[str, dict[str, Any]]]:
    seen = set()
    for task, executed in chapters:
        if not task.in_report:
            continue
        part = "none"
        for cell in json.loads(executed)["cells"]:
            tags = cell["metadata"].get("tags", [])
            part = next((tag[5:] for tag in tags if tag.startswith("part:")), part)
            if "once" not in tags or task.notebook not in seen:
                yield part, cell
        seen.add(task.notebook)


def stitch(
    title: str, study: Study, chapters: list[tuple[Task, bytes]], checksums: dict[str, str]
) -> str:
    """One self-contained page."""
    cells, abstract, body = list(_cells(chapters)), Paper(), Paper()
    for part in PARTS:
        body.in_appendix = part == "appendix"
        for cell in (cell for name, cell in cells if name == part):
            body.add_cell(cell)
    # The last notebook has the answer, which comes first; other chapters may add to it.
    for name, cell in _cells([chapters[-1], *chapters[:-1]]):
        if name == "abstract":
            abstract.add_cell(cell)
    body.fold_code()

    used = [study.dataset] if study.dataset else [task.label for task, _ in chapters[:-1]]
    credits = [datasets.DATASETS[name].credit for name in used if study.dataset or study.benchmark]
    hidden = {"title", "question", "references", "notebooks", *FILE_KEYS}
    settings = study.model_dump(mode="json", exclude=hidden, exclude_defaults=True)
    page = Environment(loader=PackageLoader("rtlslib.report", "."), autoescape=True)
    return page.get_template("template.html").render(
        title=title,
        question=study.question,
        date=date.today().isoformat(),
        abstract="\n".join(abstract.html),
        contents=body.contents,
        body="\n".join(body.html),
        references=sorted({*REFERENCES, *credits, *study.references}),
        checksums=dict.fromkeys((PurePosixPath(name).name, sha) for name, sha in checksums.items()),
        settings={key: json.dumps(value, ensure_ascii=False) for key, value in settings.items()},
        versions={"rtlslib": __version__, **versions()},
    )
