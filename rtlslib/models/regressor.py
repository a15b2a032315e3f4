"""Any scikit-learn regressor as a positioning method."""

from copy import deepcopy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
lazy from sklearn.base import clone, is_classifier
lazy from sklearn.multioutput import MultiOutputRegressor
lazy from sklearn.utils import get_tags

from rtlslib.errors import InputError, require
from rtlslib.models.base import Locator
from rtlslib.models.voting import nearest_room
from rtlslib.survey import LABELS, Survey


@dataclass(eq=False)
class RegressorLocator(Locator):
    """Fits copies of `regressor` to a table of scans by APs: one for x and y, one for the floor.

    An unheard AP reads 1 dB below the survey's weakest reading. The floor (without coordinates,
    the room) is the largest of one regressed indicator each. With coordinates, the room is that of
    the nearest surveyed point. `set_params` passes on the regressor's own parameters.

    >>> from sklearn.linear_model import LinearRegression
    >>> survey = Survey.from_fingerprints([[-40], [-60]], xy=[[0, 0], [10, 0]])
    >>> RegressorLocator(LinearRegression()).fit(survey).predict([[-50]]).round(1)
    array([[5., 0.]])
    """

    regressor: Any = None

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The locator's parameters and, if `deep`, the regressor's as `regressor__NAME`."""
        inner = _params(self.regressor) if deep else {}
        return super().get_params() | {f"regressor__{name}": inner[name] for name in inner}

    def set_params(self, **params: Any) -> Self:
        """Change the locator's parameters, or the regressor's (in a copy of it)."""
        ours = {name: params.pop(name) for name in self.get_params(deep=False) if name in params}
        super().set_params(**ours)
        if params:
            self.regressor = deepcopy(self.regressor)
            known = _params(self.regressor)
            for name, value in params.items():
                require("parameter", name := name.removeprefix("regressor__"), known)
                if hasattr(self.regressor, "set_params"):
                    self.regressor.set_params(**{name: value})
                else:
                    setattr(self.regressor, name, value)
        return self

    def _fit(self, survey: Survey) -> None:
        self.weakest_ = float(survey.readings["dbm"].min() - 1)
        signals, placed = self._signals(survey), survey.has("x", "y")
        self.places_ = survey.scans.filter(["x", "y", *LABELS]).drop_duplicates(ignore_index=True)
        # Many regressors shrink toward zero, which for map coordinates lies kilometres away.
        self.origin_ = survey.centre
        self.plane_ = self._fitted(signals, survey.xy - self.origin_) if placed else None
        labels = survey.scans.filter(["building", "floor"] if placed else LABELS).assign(all=0)
        label = labels.groupby(list(labels), dropna=False, sort=False).ngroup().to_numpy()
        self.labels_ = labels.drop_duplicates().drop(columns="all")
        indicators = (label[:, None] == np.arange(len(self.labels_))).astype(float)
        self.indicators_ = self._fitted(signals, indicators) if len(self.labels_) > 1 else None

    def _locate(self, survey: Survey) -> dict[str, Any]:
        signals, label = self._signals(survey), np.zeros(len(survey), int)
        if self.indicators_ is not None:
            label = np.argmax(self.indicators_.predict(signals), axis=1)
        found = self.labels_.iloc[label].reset_index(drop=True)
        if self.plane_ is not None:
            found[["x", "y"]] = np.asarray(self.plane_.predict(signals)) + self.origin_
            found["room"] = nearest_room(found, self.places_)
        return dict(found.items())

    def _signals(self, survey: Survey) -> np.ndarray:
        return np.fmax(survey.fingerprints(self.aps_).to_numpy(), self.weakest_)

    def _fitted(self, signals: np.ndarray, targets: np.ndarray) -> Any:
        model = clone(self.regressor, safe=False)
        if hasattr(model, "__sklearn_tags__"):
            if is_classifier(model):
                raise InputError(f"{type(model).__name__} is a classifier; choose a regressor")
            seeds = [name for name, value in _params(model).items() if value is None]
            model.set_params(**{name: 0 for name in seeds if name.endswith("random_state")})
            if not get_tags(model).target_tags.multi_output:
                model = MultiOutputRegressor(model)
        try:
            model.fit(signals, targets)
        except ValueError as error:  # how scikit-learn refuses a parameter
            raise InputError(f"{type(self.regressor).__name__}: {error}") from error
        return model


def _params(regressor: Any) -> dict[str, Any]:
    if hasattr(regressor, "get_params"):
        return regressor.get_params()
    return getattr(regressor, "__dict__", {})
