"""Longitude and latitude to local metres and back; exact to centimetres across a campus."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from rtlslib.geometry.headings import turn

_EQUATOR, _ECCENTRICITY_SQUARED = 6_378_137.0, 6.69437999e-3  # WGS 84


def metres_per_degree(latitude: float) -> np.ndarray:
    """The length of one degree east and one degree north."""
    angle = np.radians(latitude)
    bulge = 1 - _ECCENTRICITY_SQUARED * np.sin(angle) ** 2
    radii = np.array([np.cos(angle) / bulge**0.5, (1 - _ECCENTRICITY_SQUARED) / bulge**1.5])
    return np.radians(_EQUATOR * radii)


def to_metres(table: pd.DataFrame, origin: Sequence[float]) -> pd.DataFrame:
    """The table with x and y as metres east and north of a (longitude, latitude)."""
    east, north = metres_per_degree(origin[1])
    return table.assign(x=turn(origin[0], table["x"]) * east, y=(table["y"] - origin[1]) * north)


def to_degrees(table: pd.DataFrame, origin: Sequence[float]) -> pd.DataFrame:
    """The reverse of `to_metres`."""
    east, north = metres_per_degree(origin[1])
    return table.assign(x=turn(0, table["x"] / east + origin[0]), y=table["y"] / north + origin[1])
