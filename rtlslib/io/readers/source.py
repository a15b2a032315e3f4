"""From a path to the bytes of the survey inside it: archives, compression and the size limit."""

import bz2
import codecs
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path, PurePath
from typing import Any

from rtlslib.errors import InputError
from rtlslib.files import MAX_BYTES, check_size, may_be_survey, survey_files

_DECOMPRESSORS: dict[bytes, Callable[..., Any]] = {
    b"\x1f\x8b": gzip.open,
    b"BZh": bz2.open,
    b"\xfd7zXZ": lzma.open,
}
RECIPE = "To read a log of your own, build a DataFrame by the recipe in docs/formats.md"
_DAMAGED = (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile)


@dataclass(frozen=True, eq=False)
class File:
    name: str  # as messages should show it
    data: bytes

    @property
    def short_name(self) -> str:
        return PurePath(self.name).name

    def text(self, most: int | None = None) -> str:
        """The whole text, or that of the first `most` bytes."""
        try:
            return codecs.getincrementaldecoder("utf-8-sig")().decode(self.data[:most], not most)
        except UnicodeDecodeError as error:
            line = self.data.count(b"\n", 0, error.start) + 1
            raise self.error("this is not UTF-8 text; save the file as UTF-8", line) from None

    def unix_lines(self) -> bytes:
        """The bytes without a byte-order mark, every line ending in a bare line feed."""
        data = self.data.removeprefix(codecs.BOM_UTF8)
        return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data

    def error(self, cause: str, place: int | str | None = None) -> InputError:
        """A refusal; `place` is a line's number, or a place in words."""
        place = place if isinstance(place, str) or not place else f"line {place}"
        return InputError(f"{self.name}{f', {place}' if place else ''}: {cause}")

    def cut_off(self, line: int) -> str:
        """The note on a last line that its writer never finished."""
        return f"The file is cut off in line {line}, which is left out."


class NoSurvey(InputError):
    """A table that is about something else, and may lie beside a survey."""


def listing(items: Any, word: Callable[[Any], str] = str, most: int = 5) -> str:
    """The first few items in words, and how many more there are."""
    rest = f" and {len(items) - most:,} more" if len(items) > most else ""
    return ", ".join(map(word, items[:most])) + rest


def unpack(path: Path) -> list[File]:
    """The file itself, or the survey files in a folder or an archive."""
    if not (paths := survey_files(path)) and not path.exists():
        raise InputError(f"{path}: no such file")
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
        wanted = names if len(names) == 1 else [n for n in names if may_be_survey(PurePath(n))]
        return [File(f"{file.name}/{name}", archive.read(name)) for name in wanted]
