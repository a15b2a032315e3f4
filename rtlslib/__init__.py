"""Wi-Fi fingerprint positioning: read a survey, fit a locator, score it, report on it."""

# Lazy, so that `rtls --help` and an unchanged report never import pandas.
lazy from rtlslib.ageing import calibrate, check
lazy from rtlslib.errors import InputError
lazy from rtlslib.io.readers import read_access_points, read_survey
lazy from rtlslib.metrics import score
lazy from rtlslib.models.base import Locator
lazy from rtlslib.models.beacon import BeaconLocator
lazy from rtlslib.models.knn import KNNLocator
lazy from rtlslib.models.radiomap import RadioMapLocator
lazy from rtlslib.models.regressor import RegressorLocator
lazy from rtlslib.models.storage import load_model, save_model
lazy from rtlslib.models.trilateration import TrilaterationLocator
lazy from rtlslib.prepare.splitting import splits
lazy from rtlslib.survey import Survey
lazy from rtlslib.tracking import track
lazy from rtlslib.validation import cross_validate, evaluate

__version__ = "0.1.0"
__all__ = [
    "InputError",
    "Survey",
    "read_survey",
    "read_access_points",
    "BeaconLocator",
    "KNNLocator",
    "RadioMapLocator",
    "RegressorLocator",
    "Locator",
    "TrilaterationLocator",
    "load_model",
    "save_model",
    "score",
    "cross_validate",
    "evaluate",
    "splits",
    "check",
    "calibrate",
    "track",
]
