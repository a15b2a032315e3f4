"""FIND3 exports: a JSON object a line, with time `t`, device `d`, room `l` and signals `s`."""

import json
import re
from typing import Any

import pandas as pd

from rtlslib import macs
from rtlslib.errors import InputError
from rtlslib.io.readers.sheet import Sheet, from_frame
from rtlslib.io.readers.signals import STRONGEST, WEAKEST
from rtlslib.io.readers.source import File

SIGNATURE = re.compile(rb'^(\xef\xbb\xbf)?\s*(\[\s*)?\{\s*"', re.M)
_RADIOS = ("wifi", "bluetooth")  # FIND3 also carries sensors such as temperature
_RECORD_START = re.compile(r"[^\s,\[\]]")  # so that a JSON array of records reads the same


def parse_scan(record: Any) -> tuple[dict[str, Any], dict[str, float]]:
    """One record's time, device and room, and its readings by AP."""
    if not isinstance(record, dict) or not isinstance(record.get("s"), dict):
        raise InputError('expected signals such as "s": {"wifi": {"MAC": -60}}')
    readings = {}
    for radio in _RADIOS:
        heard = record["s"].get(radio) or {}
        if not isinstance(heard, dict):
            raise InputError(f'"{radio}" should map each MAC to its dBm')
        for ap, value in heard.items():
            if value is None or value == 100:
                continue
            if (
                not re.fullmatch(r"-?\d+\.?\d*", str(value))
                or not WEAKEST <= float(value) <= STRONGEST
            ):
                raise InputError(f"{value!r} for {ap} is not a signal in dBm")
            readings[macs.canonical(ap)] = float(value)
    return {"time": record.get("t"), "device": record.get("d"), "room": record.get("l")}, readings


def from_export(file: File) -> Sheet:
    """The export as a long table."""
    text, decoder = file.text(), json.JSONDecoder()
    rows: list[tuple[Any, ...]] = []
    lines: list[int] = []
    notes = []
    line, counted, end = 1, 0, 0
    while found := _RECORD_START.search(text, end):
        start = found.start()
        line, counted = line + text.count("\n", counted, start), start
        try:
            record, end = decoder.raw_decode(text, start)
            labels, readings = parse_scan(record)
        except (json.JSONDecodeError, RecursionError) as error:
            if rows and "\n" not in text[start:]:
                notes.append(file.cut_off(line))
                break
            raise file.error(f"this is not JSON ({getattr(error, 'msg', error)})", line) from None
        except InputError as error:
            raise file.error(str(error), line) from None
        scan = (len(lines), *(None if value is None else str(value) for value in labels.values()))
        rows += [(*scan, *reading) for reading in readings.items() or [(None, None)]]
        lines.append(line)
    table = pd.DataFrame(rows, columns=["scan", "time", "device", "room", "ap", "dbm"])
    sheet = from_frame(table, file.name)
    sheet.place, sheet.notes = lambda row: f"line {lines[rows[row][0]]}", notes
    return sheet
