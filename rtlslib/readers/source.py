"""From a path to the bytes of the survey inside it: archives, compression and the size limit."""

import bz2
import gzip
import io
import logging
import lzma
import re
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import Any

from rtlslib.errors import InputError

MAX_BYTES = 2**30  # after unpacking; 25 times UJIIndoorLoc
_DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
_DAMAGED = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)
_SURVEY_NAME = re.compile(r"\.(csv|tsv|txt|trace|jsons|jsonl|mat|xlsx|parquet|gz|bz2|xz)$", re.I)


@dataclass(frozen=True)
class File:
    name: str  # as messages should show it
    data: bytes

    def text(self) -> str:
        try:
            return self.data.decode("utf-8-sig")
        except UnicodeDecodeError as error:
            line = self.data.count(b"\n", 0, error.start) + 1
            raise self.error("this is not UTF-8 text; save the file as UTF-8", line) from None

    def error(self, cause: str, line: int | None = None) -> InputError:
        return InputError(f"{self.name}{f', line {line}' if line else ''}: {cause}")

    def cut_off(self, line: int) -> str:
        """Report the loss of a last line that its writer never finished; returns the note."""
        note = f"line {line} is cut off, so that scan is left out"
        logging.getLogger("rtlslib").warning("%s: %s", self.name, note)
        return f"{note.capitalize()}."


def check_size(size: int, name: object) -> None:
    if size > MAX_BYTES:
        raise InputError(f"{name}: holds more than the limit of {MAX_BYTES / 2**30:g} GiB")


def members(folder: Path) -> list[Path]:
    """The files below a folder that may be surveys."""
    found = (path for path in folder.rglob("*") if path.is_file())
    return sorted(path for path in found if _may_be_survey(path.relative_to(folder).as_posix()))


def unpack(path: Path) -> list[File]:
    """The file itself, or the survey files in a folder or an archive."""
    if not path.exists():
        raise InputError(f"{path}: no such file")
    paths = members(path) if path.is_dir() else [path]
    check_size(sum(each.stat().st_size for each in paths), path)
    files: list[File] = []
    for each in paths:
        try:
            files += _opened(File(str(each), each.read_bytes()), sum(len(f.data) for f in files))
        except _DAMAGED as error:
            raise InputError(f"{each}: cannot be read ({error})") from None
    if not files:
        raise InputError(f"{path}: holds no survey file")
    return files


def _opened(file: File, used: int) -> list[File]:
    for magic, decompress in _DECOMPRESSORS.items():
        if file.data.startswith(magic):
            with decompress(io.BytesIO(file.data)) as stream:
                file = File(file.name, stream.read(MAX_BYTES - used + 1))
            check_size(used + len(file.data), file.name)
    if not file.data.startswith(b"PK\x03\x04"):
        return [file]
    with zipfile.ZipFile(io.BytesIO(file.data)) as archive:
        check_size(used + sum(member.file_size for member in archive.infolist()), file.name)
        names = sorted(name for name in archive.namelist() if not name.endswith("/"))
        if "xl/workbook.xml" in names:
            return [file]
        wanted = names if len(names) == 1 else filter(_may_be_survey, names)
        return [File(f"{file.name}/{name}", archive.read(name)) for name in wanted]


def _may_be_survey(name: str) -> bool:
    hidden = any(part.startswith((".", "__", "~$")) for part in PurePosixPath(name).parts)
    return bool(_SURVEY_NAME.search(name)) and not hidden
