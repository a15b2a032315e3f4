"""Finding files, the limit on their size, and writing without risking the old."""

import hashlib
import os
import re
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path, PurePath
from typing import BinaryIO

from rtlslib.errors import InputError

PACKAGE = Path(__file__).parent
# A wheel carries notebooks/ and data/ inside the package; a checkout has them beside it.
_ROOT = PACKAGE if (PACKAGE / "notebooks").is_dir() else PACKAGE.parent
NOTEBOOKS = _ROOT / "notebooks"
DATA = _ROOT / "data"

MAX_BYTES = 2**30  # after unpacking; 25 times UJIIndoorLoc
_SURVEY_NAME = re.compile(
    r"\.(csv|tsv|txt|log|trace|jsons|jsonl|mat|xlsx|parquet|zip|gz|bz2|xz)$", re.I
)
# UJIB1_trnrss.csv, tst01crd.csv, Training_coordinates_21Aug17.csv
MATRIX_NAME = re.compile(
    r"(?P<survey>.*)(?P<part>trn|tst|train|training|test)(?P<set>\d*[_-]?)"
    r"(?:(?P<signals>rss)|crd|coordinates)(?P<rest>[._].*)",
    re.I,
)


def check_size(size: int, name: object) -> None:
    """Refuse an input of more than MAX_BYTES."""
    if size > MAX_BYTES:
        raise InputError(f"{name}: holds more than the limit of {MAX_BYTES / 2**30:g} GiB")


def survey_files(path: Path) -> list[Path]:
    """Every file that reading `path` may open.

    That is the file itself with any headerless companions, the files below a folder, or those
    that match a name with `*` in it.
    """
    if path.is_dir():
        found = [each for each in path.rglob("*") if may_be_survey(each.relative_to(path))]
    elif not path.exists():
        found = list(path.parent.glob(re.sub(r"\*+", "*", path.name))) if "*" in path.name else []
    elif MATRIX_NAME.fullmatch(path.name):
        found = [each for each in path.parent.iterdir() if _stem(each.name) == _stem(path.name)]
    else:
        return [path]
    return sorted(filter(Path.is_file, found))


def _stem(name: str) -> tuple[str, ...]:
    """What the names of a survey's four headerless files have in common."""
    match = MATRIX_NAME.fullmatch(name)
    return match.group("survey", "set", "rest") if match else ()


def may_be_survey(path: PurePath) -> bool:
    """Whether a file in a folder or an archive is worth opening."""
    hidden = any(part.startswith((".", "__", "~$")) for part in path.parts)
    return bool(_SURVEY_NAME.search(path.name)) and not hidden


def sha256(path: Path) -> str:
    """The checksum of a file's contents, in hexadecimal."""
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
