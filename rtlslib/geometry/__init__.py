"""Positions, floors and headings. Everything here takes plain tables and arrays."""

from rtlslib.geometry.degrees import metres_per_degree, to_degrees, to_metres
from rtlslib.geometry.floors import (
    APART,
    floor_names,
    floor_numbers,
    floors_apart,
    same_labels,
    spelling,
    stacked,
)
from rtlslib.geometry.headings import mean_heading, round_heading, turn
from rtlslib.geometry.median import geometric_median
from rtlslib.geometry.places import near_groups, neighbouring_points, place_names, spacing

__all__ = [
    "APART",
    "floor_names",
    "floor_numbers",
    "floors_apart",
    "geometric_median",
    "mean_heading",
    "metres_per_degree",
    "near_groups",
    "neighbouring_points",
    "place_names",
    "round_heading",
    "same_labels",
    "spacing",
    "spelling",
    "stacked",
    "to_degrees",
    "to_metres",
    "turn",
]
