"""Headerless matrices, as most public surveys are shared: one of signals and one of labels.

They come as four text files (`trnrss`, `trncrd`, `tstrss`, `tstcrd`) or as one MATLAB struct.
"""

import io
import re
import struct
import zlib
from collections.abc import Iterable
from dataclasses import replace

import numpy as np
lazy from scipy.io import loadmat

from rtlslib.errors import InputError
from rtlslib.files import MATRIX_NAME, check_size
from rtlslib.io.readers.delimited import LETTERS, from_headerless, from_text
from rtlslib.io.readers.sheet import Sheet
from rtlslib.io.readers.source import File

SIGNATURE = b"MATLAB"
_LABELS = ["x", "y", "z", "floor", "building"]
_COMPRESSED = 15  # the type of a MAT-file's element


def pairs(files: list[File]) -> dict[File, File]:
    """Each file of signals, with its file of labels."""
    found: dict[tuple[str, ...], dict[bool, File]] = {}
    for file in files:
        if name := MATRIX_NAME.fullmatch(file.name):
            key = name.group("survey", "part", "set", "rest")
            found.setdefault(key, {})[bool(name["signals"])] = file
    for pair in found.values():
        [(has_signals, file), *partner] = pair.items()
        if not partner and not _has_header(file):
            missing = "coordinates (crd)" if has_signals else "signals (rss)"
            raise file.error(f"the header is missing, and no file of its {missing} lies beside it")
    return {pair[True]: pair[False] for pair in found.values() if len(pair) == 2}


def _has_header(file: File) -> bool:
    """Whether a line of words is as wide as the first of numbers, unlike a title."""
    rows = [re.split(r"[,;\t]| +", line) for line in file.text(most=2**18).splitlines()[:5]]
    named = [sum(bool(LETTERS.search(cell)) for cell in row) for row in rows]
    return len(rows) > 1 and max(named) >= min(len(rows[-1]), len(rows[-2])) - 1 > 0


def from_pair(signals: File, labels: File, given: Iterable[str]) -> Sheet:
    """The two files side by side."""
    left, right = (
        from_text(file, given) if _has_header(file) else from_headerless(file, names)
        for file, names in [(signals, _ap_names), (labels, _label_names)]
    )
    if len(left) != len(right):
        left, right = left.without_filler(), right.without_filler()
    partner = labels.short_name
    if len(left) != len(right):
        raise signals.error(f"has {len(left):,} rows, but {partner} has {len(right):,}")
    return replace(
        left,
        name=f"{left.name} with {partner}",
        headers=left.headers + right.headers,
        columns=left.columns + right.columns,
    )


def from_bundle(file: File, part: str) -> Sheet:
    prefix = "training" if part == "train" else "test"
    try:
        check_size(_unpacked_size(file.data), file.name)
        database = loadmat(io.BytesIO(file.data), variable_names=["database"])["database"]
        signals, labels = (np.asarray(database[prefix + name][0, 0]) for name in ("Macs", "Labels"))
        check_size(signals.size * 8, file.name)
        if len(signals) != len(labels):
            raise ValueError("they differ in length")
        headers = _ap_names(signals.shape[1]) + _label_names(labels.shape[1])
    except InputError:
        raise
    except Exception as error:  # SciPy raises many kinds on a damaged file
        cause = f"expected a struct 'database' with {prefix}Macs and {prefix}Labels"
        raise file.error(f"{cause} ({error})") from None
    return Sheet(file.name, headers, [*signals.T, *labels.T], lambda n: f"row {n + 1}")


def _ap_names(count: int) -> list[str]:
    """No AP is named, but the training and the test matrix share one column order."""
    return [f"wap{number + 1:03}" for number in range(count)]


def _label_names(count: int) -> list[str]:
    """Of three columns, the third tells the floor, by its number or by its height."""
    return ["x", "y", "floor"] if count == 3 else (_LABELS + [""] * count)[:count]


def _unpacked_size(data: bytes) -> int:
    """The sum of the sizes that a MAT-file's elements declare."""
    tag = struct.Struct("<II" if data[126:128] == b"IM" else ">II")
    at, total = 128, 0
    while at < len(data):
        kind, size = tag.unpack_from(data, at)
        at += tag.size + size
        if kind == _COMPRESSED:
            start = data[at - size : at - size + 1024]
            size = tag.unpack(zlib.decompressobj().decompress(start, tag.size))[1]
        total += size
    return total
