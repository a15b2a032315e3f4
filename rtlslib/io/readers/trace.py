"""Mannheim traces: a scan a line, as `t=MS;id=MAC;pos=X,Y,Z;degree=D;MAC=DBM,HZ,MODE;...`.

Apart from the times, a million fields have only a few thousand distinct values. Each distinct
field is parsed once, and the result is spread over the file by indexing.
"""

import re

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from rtlslib import macs
from rtlslib.io.readers.signals import in_range
from rtlslib.io.readers.source import File
from rtlslib.survey import Survey

SIGNATURE = re.compile(rb"(^|[\r\n])(\xef\xbb\xbf)?[ \t]*t=\d+;", re.I)
_NUMBER = r"([+-]?\d+\.?\d*(?:e[+-]?\d+)?)"
_GARBLED, _EMPTY, _COMMENT, _TIME, _DEVICE, _POSITION, _HEADING, _READING = range(8)
_FORMS = {
    _READING: re.compile(rf"({macs.MAC.pattern})={_NUMBER},{_NUMBER},(\d)(?:,-?\d+)?"),
    _POSITION: re.compile(rf"()pos={_NUMBER},{_NUMBER}(?:,{_NUMBER})?"),
    _HEADING: re.compile(rf"()degree={_NUMBER}"),
    _DEVICE: re.compile(r"id=(.+)"),
    _COMMENT: re.compile(r"()#.*"),
    _EMPTY: re.compile(r"()"),
}


def read_trace(file: File) -> Survey:
    fields, codes, line_ends = _fields(file)
    kinds, names, values = _parse(fields)
    kind = kinds[codes]
    starts = np.r_[0, np.flatnonzero(line_ends[:-1]) + 1]
    line = np.repeat(np.arange(len(starts), dtype=np.int32), np.diff(starts, append=len(kind)))
    is_scan = kind[starts] != _COMMENT
    is_scan[(kind[starts] == _EMPTY) & line_ends[starts]] = False

    # A second time in one line means that a line break was lost.
    wrong = (kind == _GARBLED) | (kind == _TIME)
    wrong[starts] = kind[starts] != _TIME
    wrong &= is_scan[line]
    notes = []
    last = slice(starts[-1], None)
    unfinished = is_scan[-1] and not file.data.endswith((b"\n", b"\r"))
    if unfinished and (wrong[last].any() or kind[-1] != _READING):
        is_scan[-1], wrong[last] = False, False
        notes.append(file.cut_off(len(starts)))
    if wrong.any():
        text = fields[codes[wrong.argmax()]].as_py()[:60]
        raise file.error(f"{text!r} is not a field of a scan", line[wrong.argmax()] + 1)
    if not is_scan.any():
        raise file.error("the trace has no complete scan")
    kind[~is_scan[line]] = _COMMENT
    scan_of_line = np.cumsum(is_scan, dtype=np.int32) - 1

    def find(wanted: int) -> tuple[np.ndarray, np.ndarray]:
        at = np.flatnonzero(kind == wanted)
        return scan_of_line[line[at]], codes[at]

    def per_scan(wanted: int, table: np.ndarray, missing: float = np.nan) -> np.ndarray:
        scan, code = find(wanted)
        column = np.full((is_scan.sum(), *table.shape[1:]), missing)
        column[scan] = table[code]
        return column

    x, y, z = per_scan(_POSITION, values.T).T
    scans = pd.DataFrame(
        {
            "time": per_scan(_TIME, values[0]).astype("datetime64[ms]"),
            "x": x,
            "y": y,
            "heading": per_scan(_HEADING, values[0]),
            "device": names.take(per_scan(_DEVICE, np.arange(len(kinds)), -1), allow_fill=True),
        }
    )
    scan, code = find(_READING)
    lines = np.flatnonzero(is_scan) + 1
    if not (kept := in_range(values[0][code], lambda n: f"line {lines[scan[n]]}", notes)).all():
        scan, code = scan[kept], code[kept]
    readings = {
        "scan": scan,
        "ap": pd.Categorical.from_codes(names.codes[code], dtype=names.dtype, validate=False),
        "dbm": values[0][code],
        "frequency": (values[1] / 1e6)[code],
        "mode": np.where(kinds == _READING, values[2], 0).astype(np.int8)[code],
    }
    source = {
        "format": "trace",
        "lines": len(starts),
        "comment_lines": int((kinds[codes[starts]] == _COMMENT).sum()),
        "heights": int(pd.Series(z).nunique()),
        "notes": notes,
        "place": lambda n: f"line {lines[n]}",
    }
    scans["device"] = scans["device"].cat.remove_unused_categories()
    scans = scans.dropna(axis=1, how="all")
    return Survey(scans, pd.DataFrame(readings, copy=False), source=source)


def _fields(file: File) -> tuple[pa.Array, np.ndarray, np.ndarray]:
    """The distinct fields; and for each field in the file, its code and whether it ends a line."""
    data = file.unix_lines()
    text = np.frombuffer(data if data.endswith(b"\n") else data + b"\n", np.uint8)
    pieces = range(0, len(text), 2**18)  # small enough for the masks to stay in the CPU's cache
    ends = np.concatenate(
        [
            np.flatnonzero(((piece := text[at : at + 2**18]) == ord(";")) | (piece == 10)) + at
            for at in pieces
        ],
        dtype=np.int32,
        casting="unsafe",
    )
    offsets = pa.py_buffer(np.r_[np.int32(0), ends + 1])
    tokens = pa.Array.from_buffers(pa.binary(), len(ends), [None, offsets, pa.py_buffer(text)])
    encoded = tokens.dictionary_encode()
    try:
        fields = pc.ascii_trim(encoded.dictionary.cast(pa.string()), "; \t\n")
    except pa.ArrowInvalid:
        file.text()  # raises, naming the line
        raise
    return fields, encoded.indices.to_numpy(), text[ends] == 10


def _parse(fields: pa.Array) -> tuple[np.ndarray, pd.Categorical, np.ndarray]:
    """For each distinct field: its kind, the MAC that it names and up to three numbers."""
    digits = pc.utf8_slice_codeunits(fields, 2)
    is_time = pc.and_(pc.starts_with(pc.ascii_lower(fields), "t="), pc.ascii_is_decimal(digits))
    timed = is_time.to_numpy(zero_copy_only=False)
    kinds = np.where(timed, _TIME, _GARBLED).astype(np.int8)
    values = np.full((3, len(fields)), np.nan)
    values[0, timed] = digits.filter(is_time).cast(pa.float64())
    kinds[values[0] > 1e14] = _GARBLED

    known: dict[str, int] = {}
    name_codes = np.full(len(fields), -1)
    others = np.flatnonzero(~timed)
    for code, text in zip(others, fields.take(others).to_pylist(), strict=True):
        for kind, form in _FORMS.items():
            if match := form.fullmatch(text.lower()):
                name, *numbers = match.groups("nan")
                values[: len(numbers), code] = [float(number) for number in numbers]
                kinds[code] = kind
                if name:
                    name_codes[code] = known.setdefault(name, len(known))
                break
    spelled = pd.Categorical([macs.canonical(name) for name in known])
    return kinds, spelled.take(name_codes, allow_fill=True), values
