"""Wi-Fi scans from NetworkManager, which needs no root."""

import json
import math
import os
import re
import subprocess

import pandas as pd

from rtlslib import macs
from rtlslib.errors import InputError

# Without `--rescan yes`, nmcli is content with a list that is 30 seconds old.
_LIST = (
    "nmcli --terse --escape yes --fields BSSID,SSID,MODE,FREQ,SIGNAL,IN-USE "
    "device wifi list --rescan yes"
)
_OBJECTS = (
    "busctl --system --json=short call org.freedesktop.NetworkManager /org/freedesktop "
    "org.freedesktop.DBus.ObjectManager GetManagedObjects"
)
_FIELD = r"((?:[^\\:]|\\.)*)"  # colons and backslashes in a value have a backslash before them
_LINE = re.compile(rf"{_FIELD}:{_FIELD}:{_FIELD}:(\d+)[^:]*:(\d+):?(.*)")
_LONGEST_SCAN = 15  # seconds, which is also how long nmcli waits for one
_INSTEAD = "scan with a phone app such as WiFiAnalyzer instead, and add its export with --from FILE"


def dbm(quality: int) -> int:
    """Undo NetworkManager's scale, which runs from 0 at -100 dBm to 100 at -40 dBm and above.

    >>> dbm(100), dbm(84), dbm(0)
    (-40, -50, -100)
    """
    return -40 - math.ceil((100 - quality) * 60 / 100)


def scan() -> tuple[pd.DataFrame, list[str]]:
    """The APs just heard (ap, ssid, frequency and dbm), and notes on what was left out.

    There are none if NetworkManager made no new scan, which nmcli itself does not reveal.
    """
    before, _ = _times()
    rows = _listed()
    finished, seen = _times()
    notes = []
    if before is None or finished is None:
        notes.append("busctl gives no scan times here, so APs that are no longer heard may remain.")
    elif finished == before:
        rows = rows[:0]
    else:
        rows = rows[rows["ap"].map(seen) >= int(max(before, finished - _LONGEST_SCAN))]
    for ap in rows["ap"][rows["connected"]]:
        notes.append(
            f"Leaving out {ap}: NetworkManager gives a connected AP's strength on another scale. "
            "Disconnect from Wi-Fi to record it."
        )
    rows = rows[~rows["connected"]].drop(columns="connected")
    # With two adapters, an AP is listed once for each.
    return rows.drop_duplicates("ap").sort_values("ap", ignore_index=True), notes


def _listed() -> pd.DataFrame:
    try:
        text = _output(_LIST)
    except FileNotFoundError:
        raise InputError(f"nmcli (NetworkManager, Linux) is not installed; {_INSTEAD}") from None
    except subprocess.TimeoutExpired:
        raise InputError(f"nmcli gave no answer within a minute; {_INSTEAD}") from None
    except subprocess.CalledProcessError as error:
        raise InputError(f"nmcli cannot scan ({error.stderr.strip()}); {_INSTEAD}") from None
    rows = []
    for match in filter(None, map(_LINE.fullmatch, text.split("\n"))):
        ap, ssid, mode, mhz, quality, mark = (re.sub(r"\\(.)", r"\1", f) for f in match.groups())
        if ap.startswith("00:01:02:") and mhz == "2417":  # how NetworkManager numbers iwd's
            raise InputError(
                f"NetworkManager runs on iwd here, and so makes up the BSSIDs; set its "
                f"wifi.backend to wpa_supplicant, or {_INSTEAD}"
            )
        if mode != "Ad-Hoc":
            rows.append((macs.canonical(ap), ssid, int(mhz), dbm(int(quality)), mark == "*"))
    if not rows:
        raise InputError(f"nmcli hears no Wi-Fi; switch the radio on, or {_INSTEAD}")
    return pd.DataFrame(rows, columns=["ap", "ssid", "frequency", "dbm", "connected"])


def _times() -> tuple[float | None, dict[str, int]]:
    """When the last scan ended and when each AP was last heard, in seconds since boot."""
    try:
        objects = json.loads(_output(_OBJECTS))["data"][0].values()
    except OSError, subprocess.SubprocessError:  # not every system has systemd's busctl
        return None, {}
    parts = [part for interfaces in objects for part in interfaces.values()]
    scans = (part["LastScan"]["data"] / 1000 for part in parts if "LastScan" in part)
    heard = sorted(
        (part["LastSeen"]["data"], macs.canonical(part["HwAddress"]["data"]))
        for part in parts
        if "LastSeen" in part
    )
    return max(scans, default=None), {ap: seconds for seconds, ap in heard}


def _output(command: str) -> str:
    return subprocess.run(
        command.split(),
        capture_output=True,
        check=True,
        encoding="utf-8",
        errors="replace",
        env=os.environ | {"LC_ALL": "C.UTF-8", "LANGUAGE": "C"},
        timeout=60,
    ).stdout
