"""What each clue adds, measured on walks that the model has not seen."""

from collections.abc import Mapping

import pandas as pd

from rtlslib.models.base import Locator
from rtlslib.tracking.tracker import Tracker
from rtlslib.validation import Folds

VARIANTS = {
    "motion model": ("wifi",),
    "steps": ("wifi", "steps"),
    "steps and magnetic field": ("wifi", "steps", "magnetic"),
    "no Wi-Fi after the first scan": ("steps", "magnetic"),
}


def held_out_tracks(
    model: Locator, folds: Folds, variants: Mapping[str, tuple[str, ...]] = VARIANTS
) -> dict[tuple[str, str], pd.DataFrame]:
    """Out-of-fold estimates by variant and mode, to be scored against `folds.queries`.

    Two baselines come first, both "live": the locator's own estimates, and those with the Wi-Fi
    map that tracking learns from walks, but no motion. The model is fitted once a fold.
    """
    parts: dict[tuple[str, str], list] = {}
    for train, held, rows in folds:
        fitted = model.clone().fit(train)
        tracker = Tracker(fitted)
        strangers = held.assign(user=range(len(held)))  # each scan is a track of its own
        tables = {
            ("each scan alone", "live"): fitted.predict(held),
            ("each scan alone, with the walks' map", "live"): tracker.update(strangers),
        }
        tracks = tracker.replay(held, variants.values(), smooth=True)
        for name, modes in zip(variants, tracks, strict=True):
            tables |= {(name, mode): table for mode, table in modes.items()}
        for key, table in tables.items():
            parts.setdefault(key, []).append((table, rows))
    return {key: folds.gather(found) for key, found in parts.items()}
