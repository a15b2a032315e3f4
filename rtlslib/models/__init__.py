"""The estimators, one a file, and what they share."""

from pkgutil import resolve_name
from typing import Any

from rtlslib.errors import InputError, require
lazy from rtlslib.models.base import Locator
lazy from rtlslib.models.regressor import RegressorLocator

METHODS = {
    "radiomap": "rtlslib.models.radiomap:RadioMapLocator",
    "knn": "rtlslib.models.knn:KNNLocator",
    "beacon": "rtlslib.models.beacon:BeaconLocator",
    "trilateration": "rtlslib.models.trilateration:TrilaterationLocator",
}


def locator(method: str, /, **params: Any) -> Locator:
    """An unfitted model, by one of METHODS or the dotted name of a locator's or regressor's class.

    >>> locator("knn", k=3).k
    3
    >>> locator("sklearn.ensemble.ExtraTreesRegressor", n_estimators=30).regressor
    ExtraTreesRegressor(n_estimators=30)
    """
    if "." not in method:
        require("method", method, METHODS)
    try:
        kind = resolve_name(METHODS.get(method, method))
    except (ImportError, AttributeError, ValueError, SyntaxError) as error:
        raise InputError(f"method {method!r} cannot be imported: {error}") from None
    if not _is_model(kind):
        raise InputError(f"method {method!r} is not a class with fit and predict")
    try:
        model = kind()
    except TypeError as error:
        raise InputError(f"method {method!r} needs a default for each parameter: {error}") from None
    return as_locator(model).set_params(**params)


def _is_model(kind: object) -> bool:
    return isinstance(kind, type) and hasattr(kind, "fit") and hasattr(kind, "predict")


def as_locator(model: Any) -> Locator:
    """A locator as it is, and a scikit-learn regressor or pipeline as a locator."""
    if not _is_model(type(model)):
        raise InputError(f"expected a model, with fit and predict, not {model!r}")
    return model if isinstance(model, Locator) else RegressorLocator(model)


def method_of(model: Locator) -> str:
    """The name that `locator` knows a model's class by."""
    kind = type(getattr(model, "regressor", model))
    for name, home in METHODS.items():
        if home.endswith(f":{kind.__name__}") and kind is resolve_name(home):
            return name
    return f"{kind.__module__}.{kind.__qualname__}"
