"""Finding files, the limit on their size, and writing one without risking the old."""

import hashlib
import os
import re
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePosixPath
from typing import BinaryIO

from rtlslib.errors import InputError

PACKAGE = Path(__file__).parent
# A wheel carries notebooks/ and data/ inside the package; a checkout has them beside it.
_ROOT = PACKAGE if (PACKAGE / "notebooks").is_dir() else PACKAGE.parent
NOTEBOOKS = _ROOT / "notebooks"
DATA = _ROOT / "data"

MAX_BYTES = 2**30  # after unpacking; 25 times UJIIndoorLoc
_SURVEY_NAME = re.compile(r"\.(csv|tsv|txt|trace|jsons|jsonl|mat|xlsx|parquet|gz|bz2|xz)$", re.I)


def check_size(size: int, name: object) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{name}: holds more than the limit of {MAX_BYTES / 2**30:g} GiB")


def may_be_survey(name: str) -> bool:
    hidden = any(part.startswith((".", "__", "~$")) for part in PurePosixPath(name).parts)
    return bool(_SURVEY_NAME.search(name)) and not hidden


def survey_files(path: Path) -> list[Path]:
    """The file itself, or the files below a folder that may be surveys."""
    below = (each for each in path.rglob("*") if may_be_survey(each.relative_to(path).as_posix()))
    found = sorted(filter(Path.is_file, below)) if path.is_dir() else [path]
    check_size(sum(each.stat().st_size for each in found), path)
    return found


def sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def require_ours(path: str | Path, is_ours: Callable[[Path], bool], kind: str) -> None:
    """Refuse to go on if `path` holds anything that `is_ours` cannot tell we wrote."""
    path = Path(path)
    if path.exists() and not (path.is_file() and (not path.stat().st_size or is_ours(path))):
        raise InputError(f"{path}: is not {kind} that rtls wrote, so it stays; choose another name")


@contextmanager
def replacing(path: str | Path) -> Iterator[BinaryIO]:
    """Open a draft that takes the place of `path` once it is complete and on disk."""
    target = Path(path).resolve()
    target.parent.mkdir(parents=True, exist_ok=True)
    draft = target.with_name(f".{target.name}.{secrets.token_hex(4)}")
    try:
        with draft.open("xb") as file:
            if target.exists():
                draft.chmod(target.stat().st_mode)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)
