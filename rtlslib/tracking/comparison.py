"""What each clue adds, measured on scans that the model has not seen."""

from collections.abc import Mapping

import pandas as pd

from rtlslib.models.base import Locator
from rtlslib.survey import Survey
from rtlslib.tracking.tracker import MODES, Tracker
from rtlslib.validation import Folds, evaluate_each

VARIANTS = {
    "motion model": ("wifi",),
    "steps": ("wifi", "steps"),
    "steps and magnetic field": ("wifi", "steps", "magnetic"),
    "no Wi-Fi after the first scan": ("steps", "magnetic"),
}


def held_out_tracks(
    model: Locator,
    folds: Folds | Survey,
    variants: Mapping[str, tuple[str, ...]] = VARIANTS,
    test: Survey | None = None,
) -> dict[tuple[str, str], pd.DataFrame]:
    """The tables of `validation.evaluate`, by the name of a set of clues and by mode.

    The locator's own estimates come first, as ("each scan alone", "live"). Next, where tracking
    lends it the walks' signal map, come its estimates with that map but no motion.
    """

    def tracks(fitted: Locator, scans: Survey) -> dict[tuple[str, str], pd.DataFrame]:
        alone = fitted.predict(scans)
        tables = {("each scan alone", "live"): alone}
        if fitted.walk_map.signals and alone["radius"].isna().all():
            strangers = scans.assign(user=range(len(scans)))
            mapped = Tracker(fitted, "wifi").replay(strangers, alone, "live")
            tables["each scan alone, with the walks' map", "live"] = mapped
        for name, use in variants.items():
            tables |= {(name, m): Tracker(fitted, use).replay(scans, alone, m) for m in MODES}
        return tables

    return evaluate_each(model, folds, tracks, test)
