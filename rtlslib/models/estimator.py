"""scikit-learn's conventions, without the second that importing it takes."""

from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
lazy from sklearn.exceptions import NotFittedError
lazy from sklearn.metrics import r2_score
lazy from sklearn.utils import (
    InputTags,
    RegressorTags,
    Tags,
    TargetTags,
    check_array,
    check_consistent_length,
)

from rtlslib import macs
from rtlslib.errors import InputError, require
from rtlslib.survey import Survey


@dataclass(eq=False)
class Estimator:
    """Parameters are dataclass fields; what is learnt is in attributes that end in `_`."""

    def get_params(self, deep: bool = True) -> dict[str, Any]:
        """The parameters, by name."""
        return {field.name: getattr(self, field.name) for field in fields(self)}

    def set_params(self, **params: Any) -> Self:
        """Change parameters in place, and return the model."""
        for name, value in params.items():
            require("parameter", name, self.get_params())
            setattr(self, name, value)
        self._forget(fitted_too=False)
        return self

    def clone(self, **changes: Any) -> Self:
        """An unfitted copy, with some parameters changed."""
        return type(self)(**self.get_params(deep=False)).set_params(**changes)

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R² of the coordinates, as for any regressor; `rtlslib.score` has the field's scores."""
        return r2_score(y, self.predict(X), sample_weight=sample_weight)

    def predict(self, signals: Any) -> Any:
        raise NotImplementedError

    def _forget(self, fitted_too: bool) -> None:
        """Clear cached properties, which may rest on other parameters or an earlier fit."""
        for name in list(vars(self)):
            learnt = name.endswith("_") and not name.startswith("_")
            cached = isinstance(getattr(type(self), name, None), cached_property)
            if cached or (fitted_too and learnt):
                delattr(self, name)

    def _require_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            both = type("NotFittedError", (NotFittedError, InputError), {})
            raise both(f"fit this {type(self).__name__} before using it")

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "aps_")

    def __sklearn_tags__(self) -> Any:
        return Tags(
            estimator_type="regressor",
            target_tags=TargetTags(required=True, multi_output=True),
            regressor_tags=RegressorTags(poor_score=True),  # its made-up data are no signals
            input_tags=InputTags(allow_nan=True),
        )

    def _training_survey(self, signals: Any, xy: Any) -> Survey:
        """Signals and coordinates as a survey. A single coordinate is a place along a corridor."""
        if xy is None:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None; "
                "give coordinates, or a Survey from read_survey"
            )
        table, xy = _table(signals), check_array(xy, ensure_2d=False, input_name="y")
        check_consistent_length(table, xy)
        self.columns_ = [macs.canonical(name) for name in table]
        self.n_features_in_, self.target_shape_ = table.shape[1], xy.shape[1:]
        xy = xy.reshape(len(xy), -1)
        if xy.shape[1] > 2:
            raise InputError("y takes two columns, x and y; floors and rooms need a Survey")
        return Survey.from_fingerprints(table, np.pad(xy, [(0, 0), (0, 2 - xy.shape[1])]))

    def _query_survey(self, signals: Any) -> Survey:
        """A table's columns are matched to the APs by name, and an array's by their order."""
        table = _table(signals)
        if isinstance(table.columns, pd.RangeIndex):
            if table.shape[1] != len(columns := getattr(self, "columns_", [])):
                raise InputError(
                    f"X has {table.shape[1]} features, but {type(self).__name__} is expecting "
                    f"{len(columns)} features as input; a DataFrame can name its APs"
                )
            table = table.set_axis(columns, axis=1)
        elif not set(map(macs.canonical, table)) & set(getattr(self, "columns_", table)):
            if self.columns_ != [str(number) for number in range(table.shape[1])]:
                raise InputError("none of these columns is an AP that the model was fitted on")
            table = table.set_axis(self.columns_, axis=1)
        return Survey.from_fingerprints(table)

    def _as_target(self, xy: np.ndarray) -> np.ndarray:
        """Coordinates in the shape that `fit` was given."""
        shape = getattr(self, "target_shape_", (2,))
        return xy[:, : shape[0]] if shape else xy[:, 0]


def _table(signals: Any) -> pd.DataFrame:
    if sparse.issparse(signals):
        raise TypeError("sparse input has no way to say unheard; use an array with NaN")
    values = check_array(signals, dtype=float, ensure_all_finite="allow-nan")
    if ((marked := values == 100) | ~(values > 0)).all():  # the public surveys' mark for unheard
        values = np.where(marked, np.nan, values)
    return pd.DataFrame(values, columns=getattr(signals, "columns", None), copy=False)
