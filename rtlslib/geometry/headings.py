"""Compass headings, in degrees."""

import numpy as np


def turn(start: np.ndarray | float, end: np.ndarray | float) -> np.ndarray:
    """The shortest rotation between two headings, from -180 to 180 degrees."""
    return (np.subtract(end, start) + 180) % 360 - 180


def round_heading(degrees: np.ndarray, step: float = 45) -> np.ndarray:
    """The nearest multiple of `step`, 360 being 0."""
    return np.round(degrees / step) * step % 360
