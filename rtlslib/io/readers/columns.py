"""What a column's name says about its contents."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from functools import lru_cache

from rtlslib import macs
from rtlslib.errors import InputError, require, unknown

# Where a table has two names for one role, the earlier name here wins.
_NAMES = {
    "scan": "scan scanid scannumber scanno fingerprint fingerprintid sampleid",
    "id": "scanname id index row no",
    "time": "timestamp datetime time scantime unixtime epoch t ts",
    "date": "date day",
    "x": "x posx xpos positionx xcoord xcoordinate coordx ecoord easting east",
    "y": "y posy ypos positiony ycoord ycoordinate coordy ncoord northing north",
    "longitude": "longitude lon lng long",
    "latitude": "latitude lat",
    "floor": "floor floorid floornumber floorno floorname storey level",
    "building": "building buildingid buildingname bldg",
    "room": "room roomid roomname roomnumber location zone place area label",
    "heading": "heading orientation degree direction azimuth bearing angle",
    "device": "device deviceid devicename phone phoneid phonemodel model scanmac scanner",
    "user": "user userid username surveyor",
    "walk": "walk walkid path pathid trajectory track",
    "ap": "bssid mac macaddress apmac ap apid accesspoint wap beacon beaconid address",
    "dbm": "dbm rssi rssidbm rss signal signaldbm signalstrength signallevel strength",
    "ssid": "ssid essid network networkname",
    "frequency": "frequency primaryfrequency freq frequencymhz mhz",
    "mode": "mode",
    "count": "scansmerged",
    "share": "shareheard",
}
ROLES = (*_NAMES, "signal", "ignore")  # "signal" is one AP's column in a wide table
_ROLE_OF = {name: role for role, names in _NAMES.items() for name in names.split()}
_RANK = {name: rank for rank, name in enumerate(_ROLE_OF)}
_UNIT = re.compile(r" ?[(\[]([^()\[\]]*)[)\]]$")
_AP_NAME = re.compile(r"(w?ap|mac|bssid|rssi?|wifi|beacon|ble)[ _-]?\d+")
_NO_SIGNAL = re.compile(r"z|posz|height|altitude|elevation|noise.*|temp.*|txpower|.*id|.*time")
_SENSOR = re.compile(r"(acc|accel|mag|gyro?)[xyz]|pitch|roll|yaw")
METRES = {"cm": 0.01, "mm": 0.001, "km": 1000.0, "ft": 0.3048, "feet": 0.3048}


@lru_cache(2**14)  # each of hundreds of headers is looked at several times
def split_unit(header: str) -> tuple[str, str]:
    """'X (cm)' as ('x', 'cm')."""
    text = unicodedata.normalize("NFKC", header).strip().lower()
    unit = _UNIT.search(text)
    if unit and (unit[1] in (*METRES, "dbm", "db") or _letters(text[: unit.start()]) in _ROLE_OF):
        return text[: unit.start()], unit[1]
    return text, ""


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text)


def _key(header: str) -> str:
    return _letters(split_unit(header)[0])


def ap_name(header: str) -> str:
    return macs.canonical(split_unit(header)[0])


@lru_cache(2**14)
def usual_role(header: str) -> str | None:
    """The role that this name usually has; None where only the contents can tell."""
    key, name = _key(header), ap_name(header)
    if key in _ROLE_OF:
        return _ROLE_OF[key]
    if macs.MAC.fullmatch(name) or _AP_NAME.fullmatch(name):
        return "signal"
    return "ignore" if not name or _NO_SIGNAL.fullmatch(key) or _SENSOR.fullmatch(key) else None


def assign_roles(headers: Sequence[str], given: Mapping[str, str]) -> list[str | None]:
    """A role for each column. Every role but `signal` and `ignore` is given at most once."""
    roles = [usual_role(header) for header in headers]
    keys = [_key(header) for header in headers]
    rank = [_RANK.get(key, 0) for key in keys]
    for name, role in given.items():
        role = role if role in ROLES else _ROLE_OF.get(_key(role), role)
        require("column role", role, ROLES)
        if _key(name) not in keys:
            raise unknown("column", name, headers)
        roles[keys.index(_key(name))], rank[keys.index(_key(name))] = role, -1

    if "ap" in roles and "dbm" not in roles:  # Android calls the signal "level"
        roles = ["dbm" if key == "level" else role for key, role in zip(keys, roles, strict=True)]
    if "ap" in roles and roles.count("signal") == 1 and "dbm" not in roles:
        roles[roles.index("signal")] = "dbm"
    if "dbm" in roles and "ap" not in roles and "ssid" in roles:
        roles[roles.index("ssid")] = "ap"
    winner: dict[str | None, int] = {}
    for column in sorted(range(len(roles)), key=rank.__getitem__):
        role_here = roles[column]
        if role_here in (None, "signal", "ignore"):
            continue
        if role_here in winner and keys[winner[role_here]] == keys[column]:
            raise InputError(f"two columns are called {headers[column]!r}; rename one")
        if winner.setdefault(role_here, column) != column:
            roles[column] = "ignore"
    return roles
