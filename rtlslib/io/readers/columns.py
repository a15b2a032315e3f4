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
    "time": "timestamp datetime time scantime unixtime epoch t ts firstseen",
    "date": "date day",
    "x": "x ecoord easting east",
    "y": "y ncoord northing north",
    "longitude": "longitude lon lng long",
    "latitude": "latitude lat",
    "floor": "floor floorid floornumber floorno floorname storey level",
    "building": "building buildingid buildingname bldg",
    "room": "room roomid roomname roomnumber location zone place area label",
    "heading": "heading orientation degree direction azimuth bearing angle",
    "device": "device deviceid devicename phone phoneid phonemodel model scanmac scanner",
    "user": "user userid username surveyor",
    "visit": "visit",
    "walk": "walk walkid path pathid trajectory track",
    "ap": "bssid mac macaddress apmac ap apid accesspoint wap beacon beaconid address",
    "dbm": "dbm rssi rss signal signalstrength signallevel strength",
    "ssid": "ssid essid network networkname",
    "frequency": "frequency primaryfrequency freq mhz",
    "mode": "mode",
    "radio": "type",
    "count": "scansmerged",
    "share": "shareheard",
}
ROLES = (*_NAMES, "signal", "ignore")  # "signal" is one AP's column in a wide table
METRES = {"m": 1.0, "cm": 0.01, "mm": 0.001, "km": 1000.0, "ft": 0.3048, "feet": 0.3048}
_ROLE_OF = {name: role for role, names in _NAMES.items() for name in names.split()}
_RANK = {name: rank for rank, name in enumerate(_ROLE_OF)}
_UNITS = "|".join([*METRES, "px|pixels?|dbm|db|mhz|deg|rad|s|ms|us|ns"])
_UNIT = re.compile(rf" ?[(\[]([^()\[\]]*)[)\]]$|[ _/-]({_UNITS})$|(dbm|mhz|px)$")
_PLACE = "pos|position|loc|location|coord|coordinate|pixel"
_AXIS = re.compile(
    rf"(?:{_PLACE}|ref|true|gt|current|gps|px|utm|map|local|world|real)?(x|y|lon|lng|longitude|lat|latitude)(?:{_PLACE})?"
)
_AP_NAME = re.compile(r"(w?ap|mac|bssid|rssi?|wifi|beacon|ble|anchor|gateway)[ _-]?\d+")
_NO_SIGNAL = re.compile(
    r"(pos)?z|height|altitude.*|elevation|noise.*|temp.*|txpower|.*id|.*time"
    r"|(acc|accel|mag|gyro?)[xyz]|pitch|roll|yaw"
)


@lru_cache(2**14)  # each of hundreds of headers is looked at several times
def split_unit(header: str) -> tuple[str, str]:
    """'X (cm)' or 'x_cm' as ('x', 'cm')."""
    text = unicodedata.normalize("NFKC", header).strip().lower()
    if unit := _UNIT.search(text):
        name = text[: unit.start()]
        if unit[1] in (*METRES, "dbm", "db") or _role(_letters(name)):
            return name, unit[1] or unit[2] or unit[3]
    return text, ""


def length_unit(header: str) -> str:
    """A key of METRES, "px", "units", or nothing if the header does not say."""
    unit = split_unit(header)[1].rstrip(".")
    if re.search("px|pixel", header, re.I):
        return "px"
    return "m" if unit.startswith("met") else unit if unit in (*METRES, "units") else ""


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text)


@lru_cache(2**14)
def _key(header: str) -> str:
    return _letters(split_unit(header)[0])


def _role(key: str) -> str | None:
    return _ROLE_OF.get(axis[1] if (axis := _AXIS.fullmatch(key)) else key)


def ap_name(header: str) -> str:
    return macs.canonical(split_unit(header)[0])


@lru_cache(2**14)
def usual_role(header: str) -> str | None:
    """The role that this name usually has; None where only the contents can tell."""
    key, name = _key(header), ap_name(header)
    if macs.MAC.fullmatch(name) or _AP_NAME.fullmatch(name):
        return "signal"
    return _role(key) or ("ignore" if not name or _NO_SIGNAL.fullmatch(key) else None)


def assign_roles(headers: Sequence[str], given: Mapping[str, str]) -> list[str | None]:
    """A role for each column. Every role but `signal` and `ignore` is given at most once."""
    roles = [usual_role(header) for header in headers]
    keys = [_key(header) for header in headers]
    rank = [_RANK.get(key, len(_RANK)) for key in keys]
    if {"south", "west"} & set(keys):  # then "north" and "east" are APs too
        roles = [None if k in ("north", "east") else r for k, r in zip(keys, roles, strict=True)]
    for name, role in given.items():
        role = role if role in ROLES else _ROLE_OF.get(_key(role), role)
        require("column role", role, ROLES)
        if _key(name) not in keys:
            raise unknown("column", name, headers)
        column = headers.index(name) if name in headers else keys.index(_key(name))
        roles[column], rank[column] = role, -1

    if {"ap", "ssid"} & set(roles) and "dbm" not in roles:  # Android calls the signal "level"
        roles = ["dbm" if key == "level" else role for key, role in zip(keys, roles, strict=True)]
    if "ap" in roles and roles.count("signal") == 1 and "dbm" not in roles:
        roles[roles.index("signal")] = "dbm"
    winner: dict[str | None, int] = {}
    for column in sorted(range(len(roles)), key=rank.__getitem__):
        if roles[column] in (None, "signal", "ignore"):
            continue
        if (first := winner.setdefault(roles[column], column)) != column:
            if headers[first].casefold() == headers[column].casefold():
                raise InputError(f"two columns are called {headers[column]!r}; rename one")
            roles[column] = "ignore"
    return roles
