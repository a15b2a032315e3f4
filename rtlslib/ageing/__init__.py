"""Keeping a fitted model right as its building changes: `check` it, and `calibrate` its radius."""

from rtlslib.ageing.calibration import calibrate
from rtlslib.ageing.checking import Checkup, check

__all__ = ["Checkup", "calibrate", "check"]
