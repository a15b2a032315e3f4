"""A probabilistic radio map that tunes itself: `docs/radio-map.md` explains the method."""

from rtlslib.models.radiomap.locator import PARTS, RadioMapLocator

__all__ = ["PARTS", "RadioMapLocator"]
