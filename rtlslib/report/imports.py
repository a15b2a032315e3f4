"""The modules that a notebook imported, so that a change in any of them is noticed.

A result records a stamp for each: the checksum of a file of the user's, by its path, or the date
of an installed package, by its name. The standard library and rtlslib count in `library_hash`.
"""

import os
import site
import sys
import sysconfig
import time
from collections.abc import Iterable
from contextlib import suppress
from functools import cache
from importlib.machinery import PathFinder
from importlib.util import cache_from_source
from pathlib import Path

from rtlslib.files import PACKAGE, sha256

_COPIES = ".modules"


def describe(files: dict[str, str], folders: dict[str, str], started: float) -> dict[str, str]:
    """The stamps of a kernel's modules, from the file of each. Packages are left to `dated`.

    `folders` maps each folder of the user's modules, as the kernel saw it, to the original.
    """
    installed = tuple(
        each + os.sep for each in (*site.getsitepackages(), site.getusersitepackages())
    )
    covered = tuple(each + os.sep for each in (sysconfig.get_path("stdlib"), str(PACKAGE)))
    stamps = {}
    for name, file in files.items():
        package = name.partition(".")[0]
        if file.startswith(installed):
            stamps[package] = ""
        elif not (file.startswith(covered) or package in sys.stdlib_module_names):
            path = original = Path(file)
            for seen in (folder for folder in folders if path.is_relative_to(folder)):
                original = folders[seen] / path.relative_to(seen)
            if path.is_absolute() and path.is_file():
                saved_meanwhile = started < path.stat().st_mtime <= time.time()
                stamps[str(original)] = "unknown" if saved_meanwhile else sha256(path)
    return stamps


def dated(stamps: dict[str, str]) -> dict[str, str]:
    """With the packages' stamps filled in here, since a worker installed its own on another day."""
    return {name: stamp or _installed_at(name) for name, stamp in stamps.items()}


def unchanged(stamps: dict[str, str]) -> bool:
    """Whether every module is still as it was."""
    files = own_files(stamps)
    edited = [path for path in files if not (path.is_file() and sha256(path) == stamps[str(path)])]
    for path in edited:  # Python trusts its bytecode for as long as the size and date agree
        with suppress(OSError):
            Path(cache_from_source(path)).unlink()
    packages = stamps.keys() - set(map(str, files))
    return not edited and all(_installed_at(name) == stamps[name] for name in packages)


def own_files(stamps: Iterable[str]) -> list[Path]:
    """The user's files among these."""
    return [Path(name) for name in stamps if os.sep in name]


@cache
def _installed_at(package: str) -> str:
    spec = PathFinder.find_spec(package)  # unlike `find_spec`, blind to what we have imported
    return str(Path(spec.origin).stat().st_mtime_ns) if spec and spec.origin else "none"


def to_send(folders: Iterable[str]) -> dict[str, bytes]:
    """The modules and packages in these folders, as inputs for a worker that shares no disk."""
    files = {}
    for number, folder in enumerate(map(Path, folders)):
        packages = (each.parent for each in folder.glob("*/__init__.py") if each.parent != PACKAGE)
        for path in [*folder.glob("*.py"), *(p for each in packages for p in each.rglob("*.py"))]:
            files[f"{_COPIES}/{number}/{path.relative_to(folder).as_posix()}"] = path.read_bytes()
    return files


def copies(folders: Iterable[str], workplace: Path) -> dict[str, str]:
    """Where the files of `to_send` lie on a worker, each folder with its original."""
    return {str(workplace / _COPIES / str(n)): folder for n, folder in enumerate(folders)}
