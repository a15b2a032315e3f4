"""Finished results, each filed under a hash of everything that it depends on."""

import hashlib
import json
import sys
import zipfile
import zlib
from importlib.metadata import version
from pathlib import Path
from typing import Any

from rtlslib.files import PACKAGE, replacing

PACKAGES = ("numpy", "pandas", "scipy", "scikit-learn", "pyarrow", "matplotlib", "seaborn")


def versions() -> dict[str, str]:
    python = {"Python": "{}.{}".format(*sys.version_info)}
    return python | {name: version(name) for name in (*PACKAGES, "papermill")}


def library_hash() -> str:
    """Changes with any edit to the library's source, or a new version of what it builds on."""
    digest = hashlib.sha256(json.dumps(versions()).encode())
    for name in sorted(path.relative_to(PACKAGE).as_posix() for path in PACKAGE.rglob("*.py")):
        digest.update(name.encode() + hashlib.sha256((PACKAGE / name).read_bytes()).digest())
    return digest.hexdigest()


class Store:
    def __init__(self, folder: Path) -> None:
        self.folder, self.library = folder, library_hash()
        self._used: set[str] = set()
        self._digests: dict[bytes, str] = {}

    def digest(self, data: bytes) -> str:
        if data not in self._digests:
            self._digests[data] = hashlib.sha256(data).hexdigest()
        return self._digests[data]

    def key(self, recipe: Any, inputs: dict[str, bytes]) -> str:
        contents = {name: self.digest(data) for name, data in inputs.items()}
        key = self.digest(json.dumps([self.library, recipe, contents], sort_keys=True).encode())
        self._used.add(f"{key}.zip")
        return key

    def get(self, key: str) -> dict[str, bytes] | None:
        try:
            with zipfile.ZipFile(self.folder / f"{key}.zip") as archive:
                return {name: archive.read(name) for name in archive.namelist()}
        except (FileNotFoundError, zipfile.BadZipFile, zlib.error):
            return None  # a damaged entry is computed again

    def put(self, key: str, files: dict[str, bytes]) -> None:
        with replacing(self.folder / f"{key}.zip") as file, zipfile.ZipFile(file, "w") as archive:
            for name, data in files.items():
                archive.writestr(name, data)

    def prune(self) -> None:
        """Drop the results that this run did not ask for."""
        for path in self.folder.glob("*.zip"):
            if path.name not in self._used:
                path.unlink()
