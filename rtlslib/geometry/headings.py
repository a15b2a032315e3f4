"""Compass headings, in degrees."""

import numpy as np
import pandas as pd


def turn(start: np.ndarray | float, end: np.ndarray | float) -> np.ndarray:
    """The shortest rotation between two headings, from -180 to 180 degrees."""
    return (np.subtract(end, start) + 180) % 360 - 180


def round_heading(degrees: np.ndarray, step: float = 45) -> np.ndarray:
    """The nearest multiple of `step`, 360 being 0."""
    return np.round(degrees / step) * step % 360


def mean_heading(degrees: np.ndarray, group: np.ndarray) -> np.ndarray:
    """The circular mean in each group; missing where the scans faced all ways."""
    angle = np.radians(degrees)
    mean = pd.DataFrame({"sin": np.sin(angle), "cos": np.cos(angle)}).groupby(group).mean()
    heading = np.degrees(np.arctan2(mean["sin"], mean["cos"])).round(6) % 360
    return heading.where(np.hypot(mean["sin"], mean["cos"]) > 0.7).to_numpy()
