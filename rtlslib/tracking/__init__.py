"""Following a device over time; docs/tracking.md explains how."""

from rtlslib.tracking.comparison import VARIANTS, held_out_tracks
from rtlslib.tracking.tracker import CLUES, MODES, Tracker, track

__all__ = ["CLUES", "MODES", "VARIANTS", "Tracker", "held_out_tracks", "track"]
