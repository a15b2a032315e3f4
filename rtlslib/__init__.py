"""Wi-Fi fingerprint positioning: read a survey, fit a locator, score it, report on it."""

from importlib import import_module
from typing import Any

__version__ = "0.1.0"

# Loaded on first use, so that `rtls --help` and an unchanged report never import pandas.
_HOMES = {
    "InputError": "errors",
    "Survey": "survey",
    "read_survey": "io.readers",
    "read_access_points": "io.readers",
    "BeaconLocator": "models.beacon",
    "KNNLocator": "models.knn",
    "RadioMapLocator": "models.radiomap",
    "RegressorLocator": "models.regressor",
    "Locator": "models.base",
    "TrilaterationLocator": "models.trilateration",
    "load_model": "models.storage",
    "save_model": "models.storage",
    "score": "metrics",
    "cross_validate": "validation",
    "evaluate": "validation",
    "splits": "prepare.splitting",
    "check": "ageing",
    "calibrate": "ageing",
    "track": "tracking",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'rtlslib' has no attribute {name!r}")
    return getattr(import_module(f"rtlslib.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return __all__
