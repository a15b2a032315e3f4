"""Which access points have gone or changed, given what each scan should have heard."""

import numpy as np
import pandas as pd

from rtlslib.survey import Survey

MUCH = 7.0  # dB; ordinary drift and other phones stay below this
SURE = np.log(1e3)  # the log odds against chance that a verdict needs
MARGIN = 10.0  # dB above the noise floor at which any device hears an AP
PAIRS = ("ap", "weight", "chance", "expected", "share", "level")
_COPIES = 3  # all the scans at one place count as at most this many


def noise_floor(survey: Survey) -> float:
    """The dBm below which next to nothing is heard."""
    return float(np.percentile(survey.readings["dbm"], 2) - 2)


def worth(count: np.ndarray) -> np.ndarray:
    """How many independent scans this many from one place are worth."""
    return _COPIES * count / (_COPIES - 1 + count)


def independence(place: np.ndarray) -> np.ndarray:
    """A weight for each scan, less where many near copies share its place."""
    count = np.bincount(place)[place]
    return worth(count) / count


def surprise(chance: np.ndarray, level: np.ndarray) -> np.ndarray:
    """The log odds against missing an AP that is heard with this chance, at this level."""
    return -np.log1p(-0.95 * chance * np.clip(level / MARGIN, 0, 1))


def verdicts(pairs: pd.DataFrame, aps: int) -> pd.DataFrame:
    """A row for each AP: its `status`, its typical `shift` in dB, and whether it was `checked`.

    `pairs` has a row for each `ap` (a number) that a scan heard or might have: the scan's
    `weight`, the `chance` of hearing the AP and the level `expected` then, the `share` of the scan
    that did and the `level` that it read. Levels are in dB above the noise floor, without the
    device's offset.
    """
    ap, weight, chance, expected, share, level = (pairs[name].to_numpy() for name in PAIRS)

    def total(values: np.ndarray) -> np.ndarray:
        return np.bincount(ap, values, aps)

    heard, due = weight * share, chance * np.clip(expected / MARGIN, 0, 1)
    silence, owed = total(weight * surprise(chance, expected)), total(weight * due)
    gone = (silence > SURE) & (total(heard) < 0.02 * owed)
    faded = (silence > 2 * SURE) & (total(heard * (due > 0.1)) < 0.15 * owed)

    # Near the floor only the louder readings get through, so those count for less.
    say = heard * np.clip(np.maximum(level, expected) / MARGIN / 2, 0, 1)
    residual = level - expected
    noise = medians(np.abs(residual), say, 0 * ap, 1)[0]
    allowance = 4 * noise / np.sqrt(total(say) + 1e-9)
    misfit = medians(np.abs(residual), say, ap, aps) > max(MUCH, 1.5 * noise) + allowance

    # An AP that has moved is no louder where it used to be loud: the slope of a regression.
    count = total(heard) + 1e-9
    x, y = (values - (total(heard * values) / count)[ap] for values in (expected, level))
    spread = total(heard * x * x) + 1e-9
    slope = total(heard * x * y) / spread
    error = np.sqrt((total(heard * y * y) + 25) / count / spread)
    moved = (slope < 0.25) & (slope + 4 * error < 0.7) & (spread > 4 * count)

    status = np.select([gone, faded | misfit | moved], ["gone", "changed"], "ok")
    checked = (silence > SURE) | (status != "ok")
    shift = medians(residual, say, ap, aps)
    return pd.DataFrame({"status": status, "shift": shift, "checked": checked})


def medians(values: np.ndarray, weight: np.ndarray, group: np.ndarray, groups: int) -> np.ndarray:
    """The weighted median in each group; NaN where it has no weight."""
    order = np.lexsort((values, group))
    totals = np.bincount(group, weight, groups)
    middle = np.searchsorted(np.cumsum(weight[order]), np.cumsum(totals) - totals / 2)
    return np.where(totals > 1e-6, np.append(values[order], np.nan)[middle], np.nan)
