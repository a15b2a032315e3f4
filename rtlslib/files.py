"""The package's files, the limit on an input's size, and writing without risking the old."""

import hashlib
import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from rtlslib.errors import InputError

PACKAGE = Path(__file__).parent
# A wheel carries notebooks/ and data/ inside the package; a checkout has them beside it.
_ROOT = PACKAGE if (PACKAGE / "notebooks").is_dir() else PACKAGE.parent
NOTEBOOKS = _ROOT / "notebooks"
DATA = _ROOT / "data"

MAX_BYTES = 2**30  # after unpacking; 25 times UJIIndoorLoc


def check_size(size: int, name: object) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{name}: holds more than the limit of {MAX_BYTES / 2**30:g} GiB")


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
