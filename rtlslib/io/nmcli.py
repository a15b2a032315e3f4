"""Wi-Fi scans from NetworkManager, which needs no root."""

import math
import os
import re
import shutil
import subprocess

import pandas as pd

from rtlslib import macs
from rtlslib.errors import InputError

# Without `--rescan yes`, nmcli is content with a list that is 30 seconds old.
_ARGUMENTS = (
    "--terse --escape yes --fields BSSID,SSID,MODE,FREQ,SIGNAL device wifi list --rescan yes"
)
_FIELD = r"((?:[^\\:]|\\.)*)"  # colons and backslashes in a value have a backslash before them
_LINE = re.compile(rf"{_FIELD}:{_FIELD}:{_FIELD}:(\d+)[^:]*:(\d+)")
_INSTEAD = "scan with a phone app such as WiFiAnalyzer instead, and add its export with --from FILE"


def dbm(quality: int) -> int:
    """Undo NetworkManager's scale, which runs from 0 at -100 dBm to 100 at -40 dBm and above.

    >>> dbm(100), dbm(84), dbm(0)
    (-40, -50, -100)
    """
    return -40 - math.ceil((100 - quality) * 60 / 100)


def scan() -> pd.DataFrame:
    """One scan's access points: ap, ssid, frequency and dbm."""
    program = shutil.which("nmcli")
    if program is None:
        raise InputError(f"nmcli (NetworkManager, Linux) is not installed; {_INSTEAD}")
    try:
        done = subprocess.run(
            [program, *_ARGUMENTS.split()],
            capture_output=True,
            encoding="utf-8",
            errors="replace",
            env=os.environ | {"LC_ALL": "C.UTF-8", "LANGUAGE": "C"},
            timeout=60,
        )
    except subprocess.TimeoutExpired:
        raise InputError(f"nmcli gave no answer within a minute; {_INSTEAD}") from None
    if done.returncode:
        raise InputError(f"nmcli cannot scan ({done.stderr.strip()}); {_INSTEAD}")

    rows = []
    for match in filter(None, map(_LINE.fullmatch, done.stdout.split("\n"))):
        ap, ssid, mode, frequency, quality = (re.sub(r"\\(.)", r"\1", f) for f in match.groups())
        if mode != "Ad-Hoc":
            rows.append((macs.canonical(ap), ssid, int(frequency), dbm(int(quality))))
    if not rows:
        raise InputError(f"nmcli hears no Wi-Fi; switch the radio on, or {_INSTEAD}")
    # With two adapters, an AP is listed once for each.
    readings = pd.DataFrame(rows, columns=["ap", "ssid", "frequency", "dbm"]).drop_duplicates("ap")
    return readings.sort_values("ap", ignore_index=True)
