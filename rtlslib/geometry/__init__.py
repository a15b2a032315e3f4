"""Positions, floors and headings. Everything here takes plain tables and arrays."""

from rtlslib.geometry.degrees import metres_per_degree, to_degrees, to_metres
from rtlslib.geometry.headings import round_heading, turn
from rtlslib.geometry.median import geometric_median
from rtlslib.geometry.places import floor_names, neighbouring_points, place_names, spacing

__all__ = [
    "floor_names",
    "geometric_median",
    "metres_per_degree",
    "neighbouring_points",
    "place_names",
    "round_heading",
    "spacing",
    "to_degrees",
    "to_metres",
    "turn",
]
