"""The one type that everything passes around."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from rtlslib import geometry, macs
from rtlslib.errors import InputError
from rtlslib.writing import write_table

LABELS = ("building", "floor", "room")
SCAN_COLUMNS = (
    *("id", "time", "x", "y", "floor", "building", "room"),
    *("heading", "device", "user", "walk", "visit", "count"),
)
READING_COLUMNS = ("scan", "ap", "dbm", "ssid", "frequency", "mode", "share")
AD_HOC, ACCESS_POINT = 1, 3  # the values of a reading's `mode`
_HEADERS = {"count": "scans_merged", "share": "share_heard", "id": "scan_name"}
_AXES = {"px": ("x_px", "y_px"), "units": ("x (units)", "y (units)")}


@dataclass(frozen=True, eq=False, repr=False)
class Survey:
    """Scans, and the readings that each of them holds. An unheard AP has no reading.

    `scans` has a row a scan and whichever of SCAN_COLUMNS the source had. `readings` has `scan`
    (a row number of `scans`, ascending), `ap` (categorical), `dbm` and, where known, `ssid`,
    `frequency` (MHz) and `mode`. Methods return a new survey and leave this one as it is.

    >>> survey = Survey(
    ...     pd.DataFrame({"x": [0.0, 0.0], "y": [1.0, 1.0]}),
    ...     pd.DataFrame({"scan": [0, 1], "ap": ["hall", "hall"], "dbm": [-50.0, -60.0]}),
    ... )
    >>> survey.average().readings["dbm"].tolist()
    [-55.0]
    """

    scans: pd.DataFrame
    readings: pd.DataFrame
    access_points: pd.DataFrame | None = None  # indexed by AP: x, y, and floor and building
    sensors: pd.DataFrame | None = None  # motion and magnetic samples, by walk and time
    degrees: bool = False  # x and y are longitude and latitude
    source: dict[str, Any] = field(default_factory=dict)  # what the reader saw and left out
    unit: str = "m"  # of lengths and errors: "m" (also for degrees), "px", or "units" if unknown

    def __post_init__(self) -> None:
        readings = self.readings
        if not isinstance(readings["ap"].dtype, pd.CategoricalDtype):
            readings = readings.astype({"ap": "category"})
        if not readings["scan"].is_monotonic_increasing:
            readings = readings.sort_values("scan", kind="stable")
        object.__setattr__(self, "readings", readings.reset_index(drop=True))
        object.__setattr__(self, "scans", self.scans.reset_index(drop=True))

    @classmethod
    def from_fingerprints(cls, dbm: Any, xy: Any = None) -> Survey:
        """A survey from a table or array of scans by APs (NaN = unheard), and each scan's x and y.

        Values are taken as they are; `read_survey` is for tables with labels and markers.
        """
        table = pd.DataFrame(dbm)
        values = table.to_numpy(float)
        scan, column = np.nonzero(~np.isnan(values))
        codes, names = pd.factorize(np.array([macs.canonical(name) for name in table], object))
        ap = pd.Categorical.from_codes(codes[column], pd.Index(names, dtype="str"))
        readings = pd.DataFrame({"scan": scan, "ap": ap, "dbm": values[scan, column]})
        if xy is None:
            return cls(pd.DataFrame(index=range(len(table))), readings)
        return cls(pd.DataFrame(np.asarray(xy, float), columns=["x", "y"]), readings)

    def __len__(self) -> int:
        return len(self.scans)

    def __repr__(self) -> str:
        return f"<Survey: {', '.join(f'{n:,} {name}' for name, n in self.counts.items())}>"

    def __eq__(self, other: object) -> bool:
        """Two surveys are equal when they hold the same scans and readings."""
        if not isinstance(other, Survey):
            return NotImplemented
        return self.degrees == other.degrees and all(
            ours.equals(theirs) for ours, theirs in zip(self._plain(), other._plain(), strict=True)
        )

    def _plain(self) -> Iterable[pd.DataFrame]:
        readings = self.readings.astype({"ap": str}).sort_values(["scan", "ap", "dbm"])
        for table in (self.scans, readings.reset_index(drop=True)):
            filled = table.dropna(axis=1, how="all").sort_index(axis=1).astype(object)
            yield filled.where(filled.notna(), None)

    def has(self, *columns: str) -> bool:
        """Whether some scan has a value in each of these columns."""
        return self._filled.issuperset(columns)

    @cached_property
    def _filled(self) -> set[str]:
        return {name for name, column in self.scans.items() if not column.array.isna().all()}

    def varies(self, column: str) -> bool:
        """Whether the scans have more than one value in this column."""
        return column in self.scans and self.scans[column].nunique() > 1

    @property
    def counts(self) -> dict[str, int]:
        """The numbers of scans, positions, access points and readings."""
        return {
            "scans": len(self),
            "positions": int(self.position_ids.max(initial=-1)) + 1,
            "access_points": len(self.aps),
            "readings": len(self.readings),
        }

    @cached_property
    def aps(self) -> list[str]:
        """The APs that were heard, sorted."""
        column = self.readings["ap"].array
        heard = np.bincount(column.codes, minlength=len(column.categories)) > 0
        return sorted(column.categories[heard])

    @cached_property
    def xy(self) -> np.ndarray:
        """Each scan's x and y; NaN where it has none."""
        return self.scans.reindex(columns=["x", "y"]).to_numpy(float)

    @cached_property
    def centre(self) -> list[float]:
        """The mean x and y."""
        if not self.has("x", "y"):
            return [np.nan, np.nan]
        x, y = self.scans["x"], self.scans["y"]
        if self.degrees:  # longitudes may cross 180
            start = x.dropna().iloc[0]
            return [float(geometry.turn(0, start + geometry.turn(start, x).mean())), y.mean()]
        return [x.mean(), y.mean()]

    @cached_property
    def position_ids(self) -> np.ndarray:
        """A number for each position (a room, for scans without coordinates); -1 for no label.

        Points that are near at the survey's own scale are one position.
        """
        placed = ~np.isnan(self.xy).any(axis=1)
        floors = [self.scans[name].values for name in ("building", "floor") if self.has(name)]
        ids = np.full(len(self), -1)
        if placed.any():
            point = _combinations([key[placed] for key in (*floors, *self.xy.T)])
            first = np.flatnonzero(placed)[np.unique(point, return_index=True)[1]]
            ids[placed] = geometry.near_groups(self._stacked(first), self.metre / 2)[point]
        if self.has("room"):
            named, keys = (
                self.scans["room"].notna().to_numpy(),
                [*floors, self.scans["room"].values],
            )
        else:
            named, keys = np.all([pd.notna(key) for key in floors], axis=0) & ~placed.any(), floors
        if keys and (rows := named & ~placed).any():
            ids[rows] = ids.max() + 1 + _combinations([key[rows] for key in keys])
        return ids

    @cached_property
    def spacing(self) -> float:
        """The median distance, in `unit`, from a position to the next one on its floor."""
        if not self.has("x", "y"):
            return np.nan
        ids, first = np.unique(self.position_ids, return_index=True)
        return geometry.spacing(self._stacked(first[ids >= 0]))

    @property
    def metre(self) -> float:
        """A metre in `unit`. Where that is unknown, the survey is taken to be 50 m across."""
        if self.unit == "m":
            return 1.0
        return float(np.hypot(*(np.nanmax(self.xy, axis=0) - np.nanmin(self.xy, axis=0)))) / 50

    def _stacked(self, rows: np.ndarray) -> np.ndarray:
        scans = self.scans.iloc[rows]
        return geometry.stacked(geometry.to_metres(scans, self.centre) if self.degrees else scans)

    @property
    def heard(self) -> np.ndarray:
        """The number of readings in each scan."""
        return np.bincount(self.readings["scan"], minlength=len(self))

    def matrix(
        self, aps: Sequence[str] | pd.Index | None = None, values: np.ndarray | None = None
    ) -> sparse.csr_array:
        """Scans by APs, holding each reading's dBm or its entry in `values`.

        Unheard APs are not stored, other APs are left out, and an AP that answers twice in one
        scan gets the mean.
        """
        aps = self.aps if aps is None else aps
        scan, column = self.readings["scan"].to_numpy(np.int32), self.columns(aps)
        values = self.readings["dbm"].to_numpy() if values is None else values
        if not (known := column >= 0).all():
            scan, column, values = scan[known], column[known], values[known]
        starts = scan.searchsorted(np.arange(len(self) + 1, dtype=np.int32)).astype(np.int32)
        shape = (len(self), len(aps))
        matrix = sparse.csr_array((values, column, starts), shape, float, copy=True)
        if not matrix.has_canonical_format:
            matrix = matrix.tocsc().tocsr()  # orders every row in two passes
        if not matrix.has_canonical_format:
            matrix.sum_duplicates()
            matrix.data /= sparse.csr_array((np.ones(len(scan)), (scan, column)), shape=shape).data
        return matrix

    def columns(self, aps: Sequence[str]) -> np.ndarray:
        """The place in `aps` of each reading's AP; -1 where it has none."""
        ap, place = self.readings["ap"].array, {name: at for at, name in enumerate(list(aps))}
        places = [place.get(name, -1) for name in ap.categories.tolist()]
        return np.array(places, np.int32).take(ap.codes)

    def fingerprints(self, aps: Sequence[str] | None = None) -> pd.DataFrame:
        """The table of scans by APs (these, or all), in dBm. NaN is unheard.

        >>> readings = pd.DataFrame({"scan": [0, 1], "ap": ["hall", "lab"], "dbm": [-50.0, -60.0]})
        >>> Survey(pd.DataFrame(index=[0, 1]), readings).fingerprints()
           hall   lab
        0 -50.0   NaN
        1   NaN -60.0
        """
        heard = self.matrix(aps).tocoo()
        dbm = np.full(heard.shape, np.nan)
        dbm[heard.coords] = heard.data
        return pd.DataFrame(dbm, columns=self.aps if aps is None else aps, copy=False)

    def with_coordinates(self) -> Survey:
        """The scans that have an x and a y."""
        placed = ~np.isnan(self.xy).any(axis=1)
        return self if placed.all() else self.take(placed)

    def take(self, rows: Any) -> Survey:
        """The scans picked by a mask, a slice or distinct row numbers, in that order."""
        rows = np.arange(len(self))[rows]
        renumber = np.full(len(self), -1, np.int32)
        renumber[rows] = np.arange(len(rows))
        scan = renumber[self.readings["scan"]]
        readings = self.readings[scan >= 0].assign(scan=scan[scan >= 0])
        scans, sensors = self.scans.iloc[rows], self.sensors
        if sensors is not None:
            sensors = sensors[sensors["walk"].isin(scans["walk"].unique())]
        return replace(self, scans=scans, readings=readings, sensors=sensors)

    def append(self, later: Survey) -> Survey:
        """These scans and then those of a later visit, which `visit` numbers from 1.

        >>> old, new = (Survey.from_fingerprints({ap: [-50]}, [[0, 0]]) for ap in ("hall", "lab"))
        >>> old.append(new).aps, old.append(new).scans["visit"].tolist()
        (['hall', 'lab'], [1, 2])
        """
        pair = (self, later)
        placed = [survey for survey in pair if survey.has("x")] or [self]
        if len({(survey.degrees, survey.unit or "m") for survey in placed}) > 1:
            raise InputError("the coordinates of the two surveys differ in their unit")
        first, second = (
            _combinations([survey.scans.get("visit", np.ones(len(survey)))]) for survey in pair
        )
        scans = pd.concat([self.scans, later.scans], ignore_index=True)
        scans = scans.fillna({"count": 1.0})
        scans["visit"] = pd.array(np.r_[first, second + first.max(initial=-1) + 1] + 1, "Int64")
        for name in scans.filter([*LABELS, "id", "device", "user", "walk"]):
            if scans[name].dtype == object:  # numbers in one survey, and names in the other
                scans[name] = scans[name].astype("str")
        for name in scans.filter(LABELS):  # "F1" in one and "1" in the other are one floor
            spelt = geometry.spelling(scans[name])
            scans[name] = scans[name].groupby(spelt).transform("first")
        moved = later.readings.assign(scan=later.readings["scan"] + len(self))
        readings = pd.concat([self.readings, moved])
        sensors = [survey.sensors for survey in pair if survey.sensors is not None]
        return replace(
            placed[0],
            scans=scans,
            readings=readings.fillna({"share": 1.0}),
            sensors=pd.concat(sensors, ignore_index=True) if sensors else None,
            source={},
        )

    def keep(self, aps: Iterable[str]) -> Survey:
        """Only the readings of these APs, named in full. Every scan stays."""
        return replace(self, readings=self.readings[self.readings["ap"].isin(list(aps))])

    def drop(self, aps: Iterable[str]) -> Survey:
        """Without the readings of these APs, named in full. Every scan stays."""
        return self.keep(set(self.aps) - set(aps))

    def resolve(self, suffix: str) -> str:
        """The full name of the AP that ends in `suffix`."""
        return macs.resolve(suffix, self.aps)

    def assign(self, **columns: Any) -> Survey:
        """The same readings, with these columns of `scans` set."""
        return replace(self, scans=self.scans.assign(**columns))

    def in_metres(self, origin: Sequence[float]) -> Survey:
        """Coordinates as metres east and north of a (longitude, latitude), if they are degrees."""
        if not self.degrees:
            return self
        sites = (
            None if self.access_points is None else geometry.to_metres(self.access_points, origin)
        )
        scans = geometry.to_metres(self.scans, origin)
        return replace(self, scans=scans, access_points=sites, degrees=False)

    def average(self, by_heading: bool = False, within: np.ndarray | None = None) -> Survey:
        """One scan for each position (and rounded heading), with the mean of what was heard.

        `count` says how many scans were merged, and `share` how many of them heard the AP.
        Scans with different numbers in `within` stay apart.
        """
        labelled = self.position_ids >= 0
        if not labelled.any():
            raise InputError("scans can only be averaged where they have a position or a room")
        survey = self if labelled.all() else self.take(labelled)
        keys = [survey.position_ids] + ([] if within is None else [within[labelled]])
        if by_heading and survey.has("heading"):
            keys.append(geometry.round_heading(survey.scans["heading"].to_numpy()))
            if not np.array_equal(keys[-1], survey.scans["heading"]):
                survey = survey.assign(heading=keys[-1])
        group = _combinations(keys)
        averaged = "share" in survey.readings and np.array_equal(group, np.arange(len(survey)))
        return survey if averaged else survey.merge(group)

    def merge(self, group: np.ndarray) -> Survey:
        """Average the scans that share a number in `group` (0, 1, 2 and so on)."""
        count = np.asarray(self.scans.get("count", np.ones(len(self))), float)
        scans = self.scans.iloc[np.unique(group, return_index=True)[1]]
        scans = scans.drop(columns="id", errors="ignore").assign(count=np.bincount(group, count))
        if "heading" in scans:
            scans["heading"] = geometry.mean_heading(self.scans["heading"].to_numpy(), group)
        if self.has("x", "y"):  # as offsets from the first scan, so that equal values stay exact
            for axis in "xy":
                offset = self.scans[axis] - scans[axis].to_numpy()[group]
                offset = offset.mask(self.degrees & (offset.abs() > 180))
                scans[axis] = scans[axis] + offset.groupby(group).mean().to_numpy()

        scan, ap = self.readings["scan"].to_numpy(np.int64), self.readings["ap"].array
        width = len(ap.categories)
        weight = count[scan] * np.asarray(self.readings.get("share", 1.0))
        pair, pairs = pd.factorize(group[scan] * width + ap.codes, sort=True)
        # An AP that answers twice counts twice in the mean, but the scan heard it once.
        once = self.matrix(ap.categories, weight).tocoo()
        heard = np.bincount(
            pd.Index(pairs).get_indexer(group[once.row] * width + once.col), once.data
        )
        example = np.empty(len(pairs), int)
        example[pair] = np.arange(len(pair))
        readings = self.readings.iloc[example].assign(
            scan=pairs // width,
            dbm=np.bincount(pair, weight * self.readings["dbm"]) / np.bincount(pair, weight),
            share=heard / scans["count"].to_numpy()[pairs // width],
        )
        return replace(self, scans=scans, readings=readings)

    def write(self, path: str | Path) -> None:
        """Save as a long table (CSV, or Parquet by its suffix) that reads back equal.

        It replaces only a file that it wrote before.
        """
        write_table(self.long_table(), path, _is_long_table, "a survey")

    def long_table(self) -> pd.DataFrame:
        """A row a reading. A scan that heard nothing keeps one row, with no AP."""
        scans = self.scans.rename_axis("scan").reset_index()
        table = scans.merge(self.readings, how="left", on="scan").rename(columns=_HEADERS)
        axes = ("longitude", "latitude") if self.degrees else _AXES.get(self.unit, "xy")
        return table.rename(columns=dict(zip("xy", axes, strict=True)))


def _is_long_table(header: list[str]) -> bool:
    ours = {*SCAN_COLUMNS, *READING_COLUMNS, *_HEADERS.values(), *_AXES["px"], *_AXES["units"]}
    ours |= {"longitude", "latitude"}
    return header[:1] == ["scan"] and {"ap", "dbm"} <= set(header) <= ours


def _combinations(keys: list[Any]) -> np.ndarray:
    """A number for each distinct combination of the keys, in sorted order."""
    number = np.zeros(len(keys[0]), np.int64)
    for key in keys:
        codes, values = pd.factorize(key, sort=True, use_na_sentinel=False)
        number = pd.factorize(number * len(values) + codes, sort=True)[0]
    return number
