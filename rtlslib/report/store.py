"""Finished results, each filed under a hash of everything that it depends on."""

import hashlib
import json
import re
import sys
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

from rtlslib.files import PACKAGE, replacing

PACKAGES = ("numpy", "pandas", "scipy", "scikit-learn", "pyarrow", "matplotlib", "seaborn")
_RESULTS = {"notebook.ipynb", "facts.json", "report.html"}  # each entry holds one of these


@dataclass
class Job:
    """A notebook's source and parameters, and the code that it is to run on."""

    source: bytes
    parameters: dict[str, Any]
    library: str  # `library_hash` when the run started
    modules: list[str] = field(default_factory=list)  # folders that it may import from


@dataclass
class Outcome:
    """The executed notebook, the error if a cell failed, and the stamps of what it imported."""

    notebook: bytes = b""
    error: str | None = None
    imports: dict[str, str] = field(default_factory=dict)


@cache
def versions() -> dict[str, str]:
    """Of Python and the packages that results depend on."""
    python = {"Python": "{}.{}".format(*sys.version_info)}
    return python | {name: version(name) for name in (*PACKAGES, "papermill")}


def library_hash() -> str:
    """Changes with any edit to the library's source, or a new version of what it builds on."""
    digest = hashlib.sha256(json.dumps(versions()).encode())
    sources = [*PACKAGE.rglob("*.py"), *PACKAGE.glob("report/*.html")]
    for name in sorted(path.relative_to(PACKAGE).as_posix() for path in sources):
        digest.update(name.encode() + hashlib.sha256((PACKAGE / name).read_bytes()).digest())
    return digest.hexdigest()


class Store:
    """A folder of zip files, which may hold the user's own files as well."""

    def __init__(self, folder: Path) -> None:
        self.folder, self.library = folder, library_hash()
        self._used: set[str] = set()
        self._digest = cache(lambda data: hashlib.sha256(data).hexdigest())

    def key(self, recipe: Any, inputs: dict[str, bytes]) -> str:
        """Names the result of a recipe (JSON values) on these files."""
        contents = {name: self._digest(data) for name, data in inputs.items()}
        key = self._digest(json.dumps([self.library, recipe, contents], sort_keys=True).encode())
        self._used.add(key)
        return key

    def get(self, key: str) -> dict[str, bytes] | None:
        """The stored files, by name."""
        try:
            with zipfile.ZipFile(self.folder / f"{key}.zip") as archive:
                return {name: archive.read(name) for name in archive.namelist()}
        except FileNotFoundError, zipfile.BadZipFile, zlib.error:
            return None  # a damaged entry is computed again

    def put(self, key: str, files: dict[str, bytes]) -> None:
        """Store files, by name."""
        with replacing(self.folder / f"{key}.zip") as file, zipfile.ZipFile(file, "w") as archive:
            for name, data in files.items():
                archive.writestr(name, data)

    def remembered(
        self, recipe: Any, inputs: dict[str, bytes], compute: Callable[[], dict[str, bytes]]
    ) -> dict[str, bytes]:
        """The files that `compute` makes of these inputs, made only if they are not stored."""
        if (files := self.get(key := self.key(recipe, inputs))) is None:
            self.put(key, files := compute())
        return files

    def prune(self) -> None:
        """Drop the results that this run did not ask for."""
        for path in self.folder.glob("*.zip"):
            unused = re.fullmatch("[0-9a-f]{64}", path.stem) and path.stem not in self._used
            if unused and _RESULTS & set(self.get(path.stem) or ()):
                path.unlink()
