"""A study written out for notebooks: with copies of its data, or pointing at the originals."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import yaml

from rtlslib.files import DATA, survey_files
from rtlslib.report.study import BUILT_IN, Study


def with_data(study: Study, name: str, read: Callable[[Path], bytes]) -> dict[str, bytes]:
    """The study file, called `name`, and all its data, by paths that hold on any machine."""
    files, places = {}, {}
    for number, path in enumerate(study.data_files):
        named = path.resolve() if path.is_dir() else path  # "." has no name
        places[path] = Path("data", str(number), named.name)
        for file in survey_files(named):
            files[f"data/{number}/{file.relative_to(named.parent).as_posix()}"] = read(file)
    return files | {name: _text(study.with_files(lambda _, path: places[path]))}


def for_folder(study: Study, folder: Path) -> bytes:
    """A study file that works from `folder`, and names no more of this machine than it must."""

    def seen_from_there(key: str, path: Path) -> Path:
        path = path.parent.resolve() / path.name
        packaged = path.resolve().is_relative_to(DATA.resolve()) and path.is_file()
        try:
            return Path(os.path.relpath(path, BUILT_IN if packaged else folder.resolve()))
        except ValueError:  # on another drive
            return path

    unset: dict[str, Any] = {"chapters": None, "notebooks": [], "only": []}
    study = study.model_copy(update=unset | dict.fromkeys(study.fetched))
    return _text(study.with_files(seen_from_there))


def _text(study: Study) -> bytes:
    keys = study.model_dump(mode="json", exclude_defaults=True)
    return yaml.safe_dump(keys, sort_keys=False, allow_unicode=True).encode()
