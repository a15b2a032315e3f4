"""Levels, and boxes and rasters on them. A point is a complex number, x + iy, in metres."""

from collections.abc import Hashable, Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

LEVEL = ("building", "floor")
Level = tuple[Hashable, ...]


def labels_of(table: Any, rows: np.ndarray, names: Sequence[str] = LEVEL) -> list[Level]:
    """The labels in some rows of a table or a mapping of columns; None where one is missing."""
    columns = []
    for name in names:
        labels = np.full(len(rows), None)
        if name in table:
            labels[:] = getattr(table[name], "array", table[name])[rows].tolist()
            labels[pd.isna(labels)] = None
        columns.append(labels)
    return list(zip(*columns, strict=True))


def rows_by_level(table: pd.DataFrame) -> Mapping[Level, np.ndarray]:
    rows: dict[Level, list[int]] = {}
    for row, level in enumerate(labels_of(table, np.arange(len(table)))):
        rows.setdefault(level, []).append(row)
    return {level: np.array(found) for level, found in rows.items()}


def points_of(table: Any) -> np.ndarray:
    return np.asarray(table["x"], float) + 1j * np.asarray(table["y"], float)


class Box(NamedTuple):
    west: float
    south: float
    east: float
    north: float

    @classmethod
    def around(cls, points: np.ndarray, margin: float = 0.0) -> "Box":
        x, y = points.real, points.imag
        return cls(x.min() - margin, y.min() - margin, x.max() + margin, y.max() + margin)

    def meets(self, other: "Box") -> bool:
        across = self.west <= other.east and other.west <= self.east
        return across and self.south <= other.north and other.south <= self.north

    def joined(self, other: "Box") -> "Box":
        return Box(*map(min, self[:2], other[:2]), *map(max, self[2:], other[2:]))

    def grid(self, finest: float, most: int) -> "Grid":
        """The finest grid over this box that has about `most` cells a side at most."""
        side = max(self.east - self.west, self.north - self.south)
        spacing = finest * max(1, np.ceil(2 * side / most / finest) / 2)
        ends = np.floor(np.array(self) / spacing)
        xs, ys = (np.arange(ends[axis], ends[axis + 2] + 2) * spacing for axis in (0, 1))
        return Grid(xs, ys, spacing)


class Grid(NamedTuple):
    """The centres of square cells. A raster on it has x and y as its last two axes."""

    xs: np.ndarray
    ys: np.ndarray
    spacing: float

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.xs), len(self.ys)

    @property
    def points(self) -> np.ndarray:
        return self.xs[:, None] + 1j * self.ys

    @property
    def corners(self) -> np.ndarray:
        return self.xs[[0, -1]] + 1j * self.ys[[0, -1]]

    def within(self, box: Box) -> tuple[slice, slice]:
        """The cells that cover a box."""
        across = np.searchsorted(
            self.xs, [box.west - self.spacing / 2, box.east + self.spacing / 2]
        )
        up = np.searchsorted(self.ys, [box.south - self.spacing / 2, box.north + self.spacing / 2])
        return slice(*across), slice(*up)

    def shifted(self, by: complex) -> "Grid":
        return Grid(self.xs + by.real, self.ys + by.imag, self.spacing)

    def crop(self, wanted: np.ndarray) -> tuple["Grid", slice, slice]:
        """The smallest part that holds every wanted cell, and the slices that cut it out."""
        along = (np.flatnonzero(wanted.any(axis=axis)) for axis in (1, 0))
        across, up = (slice(found[0], found[-1] + 1) for found in along)
        return Grid(self.xs[across], self.ys[up], self.spacing), across, up

    def sample(self, raster: np.ndarray, at: "Grid") -> np.ndarray:
        """A raster interpolated onto another grid; beyond its edge, the values at the edge."""
        (left, east), (below, north) = self._between(self.xs, at.xs), self._between(self.ys, at.ys)
        part = raster[..., below[0] : below[-1] + 2]
        part = part[..., left, :] * (1 - east[:, None]) + part[..., left + 1, :] * east[:, None]
        return part[..., below - below[0]] * (1 - north) + part[..., below - below[0] + 1] * north

    def _between(self, axis: np.ndarray, at: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        place = np.clip((at - axis[0]) / self.spacing, 0, len(axis) - 1.000001)
        return place.astype(int), place % 1


def bell(offsets: np.ndarray, variance: np.ndarray | float) -> np.ndarray:
    """A Gaussian of height one. It stops short of the tiny numbers that slow a CPU down."""
    return np.exp(np.maximum(offsets * offsets * (-0.5 / variance), -50))
