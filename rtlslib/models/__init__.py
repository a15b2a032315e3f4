"""The estimators, one a file, and what they share."""

from typing import TYPE_CHECKING, Any

import rtlslib
from rtlslib.errors import require

if TYPE_CHECKING:
    from rtlslib.models.base import Locator

METHODS = {
    "radiomap": "RadioMapLocator",
    "knn": "KNNLocator",
    "beacon": "BeaconLocator",
    "trilateration": "TrilaterationLocator",
}


def locator(method: str, /, **params: Any) -> "Locator":
    """An unfitted estimator, by its name on the command line."""
    require("method", method, METHODS)
    return getattr(rtlslib, METHODS[method])().set_params(**params)


def method_of(model: "Locator") -> str:
    return next(name for name, kind in METHODS.items() if kind == type(model).__name__)
