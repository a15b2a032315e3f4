"""Telling the files of a report's folder that we wrote from those of its owner, by contents.

A report ends in a comment that lists a checksum for itself and for each file beside it. A hidden
file repeats the list, so that a folder whose report was moved away still rebuilds.
"""

import hashlib
import json
import re
import zipfile
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

PAGE, LISTING = "report.html", ".rtls-checksums"
_COMMENT = re.compile(rb"<!-- rtls checksums\r?\n(.*?)-->", re.S)
_LINE = re.compile(r"^([0-9a-f]{16}) (.+?)\r?$", re.M)
# Release 0.1 wrote no checksums. These show what it wrote.
_EARLY_PAGE = re.compile(rb"<h2>Software</h2>\s*<p>rtlslib 0\.1\.0, .*</html>\s*\Z", re.S)
_EARLY_COLUMNS = b"configuration,protocol,method,k,cv_sse,test_sse,mean_error"
_EARLY_CHAPTERS = {
    "01_cleaning": "093cb48c",
    "02_exploration": "b57926ef",
    "03_radio_map": "34be9d08",
    "04_modeling": "eda659c5",
    "05_toolbox": "8d8015f0",
    "06_walks": "4f5f75ce",
    "07_replication": "8161497d",
    "08_comparison": "89baf476",
    "09_benchmark": "378ebc5c",
    "10_leaderboard": "4f485adb",
}
_EARLY_SOURCE = re.compile(r"[/\\]rtls\w+[/\\]source\.ipynb$")


def checksum(name: str, data: bytes) -> str:
    """Blind to Git's line endings, to a page's list of checksums, and to rerunning a notebook."""
    if name.endswith(".ipynb"):
        with suppress(ValueError, LookupError, TypeError, AttributeError):
            data = json.dumps(["".join(cell["source"]).strip() for cell in _cells(data)]).encode()
    elif name.endswith(".html"):
        data = _COMMENT.sub(b"", data).rstrip()
    return hashlib.sha256(data.replace(b"\r\n", b"\n")).hexdigest()[:16]


def _cells(notebook: bytes) -> list[dict]:
    """Without what running adds: JupyterLab's empty last cell and papermill's error notices."""
    return [
        cell
        for cell in json.loads(notebook)["cells"]
        if "".join(cell["source"]).strip()
        and "papermill-error-cell-tag" not in cell["metadata"].get("tags", [])
    ]


def listing(checksums: Iterable[tuple[str, str]]) -> bytes:
    """A line for each pair of a name and a checksum."""
    return "".join(f"{digest} {name}\n" for name, digest in sorted(set(checksums))).encode()


def signed(name: str, page: bytes, beside: dict[str, bytes] | None = None) -> bytes:
    """A page with its own checksum, and those of the files `beside` it, before its last tag."""
    files = (beside or {}) | {name: page}
    lines = listing((each, checksum(each, data)) for each, data in files.items())
    start, tag, end = page.rpartition(b"</html>")
    return start + b"<!-- rtls checksums\n" + lines + b"-->" + tag + end


def is_signed(path: Path) -> bool:
    """Whether this is a page that we wrote, under whatever name, and that nobody has edited."""
    page = path.read_bytes()
    comment = _COMMENT.search(page)
    return comment is not None and checksum(PAGE, page).encode() in comment[1]


class Written:
    """What we have written to a folder."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        page = self._read(PAGE)
        comment = _COMMENT.search(page)
        self._early = not comment and bool(_EARLY_PAGE.search(page))
        self.checksums: dict[str, set[str]] = defaultdict(set)
        lines = (comment[1] if comment else b"") + self._read(LISTING)
        for digest, name in _LINE.findall(lines.decode(errors="replace")):
            if (folder / name).resolve().is_relative_to(folder.resolve()):
                self.checksums[name].add(digest)

    def _read(self, name: str) -> bytes:
        return (self.folder / name).read_bytes() if (self.folder / name).is_file() else b""

    def names(self) -> list[str]:
        """The files that are ours and unchanged."""
        executed = (
            path.relative_to(self.folder).as_posix()
            for folder in ("notebooks", "failed")
            for path in (self.folder / folder).glob("[0-9][0-9]_*.ipynb")
            if re.fullmatch(r"[a-z0-9_~-]+", path.stem)
        )
        return [name for name in {*self.checksums, *executed} if self.is_ours(name)]

    def is_ours(self, name: str) -> bool:
        """Whether the file of this name holds what we wrote."""
        if not (data := self._read(name)):
            return False
        if name == LISTING:
            return not _LINE.sub("", data.decode(errors="replace")).strip()
        if name in self.checksums:
            return checksum(name, data) in self.checksums[name]
        if name.endswith(".ipynb"):
            return self._is_early_notebook(name, data)
        is_results = name == "results.csv" and data.startswith(_EARLY_COLUMNS)
        return self._early and (name == PAGE or is_results)

    def _is_early_notebook(self, name: str, data: bytes) -> bool:
        """Run by us, with that release's cells, and like its stored copy if there still is one."""
        try:
            source = json.loads(data)["metadata"]["papermill"]["input_path"]
            cells = [c for c in _cells(data) if "injected-parameters" not in c["metadata"]["tags"]]
            if not (
                _EARLY_SOURCE.search(source) and all("papermill" in c["metadata"] for c in cells)
            ):
                return False
        except ValueError, LookupError, TypeError, AttributeError:
            return False
        chapter = _EARLY_CHAPTERS.get(Path(name).stem.partition("-")[0], "")
        if not checksum(name, json.dumps({"cells": cells}).encode()).startswith(chapter):
            return False
        for path in self.folder.glob(".cache/*.zip"):
            with suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(path) as archive:
                if json.dumps(source).encode() in (stored := archive.read("notebook.ipynb")):
                    return checksum(".ipynb", stored) == checksum(".ipynb", data)
        return True
