"""The few settings that differ between surveys, from scans held out of the training set."""

import numpy as np

from rtlslib.models.radiomap import constants
from rtlslib.models.radiomap.posterior import Matches
from rtlslib.models.radiomap.space import Layout

SETTINGS = ("sharpness", "radius", "likeness")
FOLDS = 8
COVERAGE = 0.9
_SHARPNESSES = 1.4 ** np.arange(-6, 7)
_CAUTION = 0.03  # so that doubling or halving the sharpness must cut the error by 2%
_WRONG_FLOOR = 4.0  # metres, as in the EvAAL score
_LOST = 50.0  # metres; no error counts for more, or one mistyped coordinate would decide
_REMOTE = 20  # steps; a wider gap is no harder
_WIDEST = 1.5  # no trial has shown what a greater widening needs
_DOUBT = 0.7  # of the likeness that all but one in twenty held-out scans reach


def tune(
    matches: Matches, truth: np.ndarray, wider: float, layout: Layout, sharpen: bool
) -> dict[str, float]:
    """`truth` has the sites where the held-out scans were really taken; see `widening`."""
    # A held-out position always lies in a hole, where the preference for surveyed places misleads.
    matches = matches.without_prior()
    astray = layout.cells[matches.cells, 2] != truth[:, 2:]
    place, plane, step = truth[:, :2] @ [1, 1j], layout.plane, layout.step

    def cost(sharpness: float) -> float:
        error = np.abs(matches.centre(sharpness, plane, step) - place)
        mean = loss(error, np.vecdot(matches.chances(sharpness), astray)).mean()
        return np.log(mean + step / 10) + _CAUTION * abs(np.log(sharpness))

    sharpness = float(min(_SHARPNESSES, key=cost)) if sharpen else 1.0
    needed = matches.errors_over_spread(place, sharpness, plane, step)
    own = np.quantile(needed, COVERAGE, method="higher")
    return {
        "sharpness": sharpness,
        "radius": radius_factor(own, wider),
        "likeness": float(_DOUBT * np.quantile(matches.likeness, 0.05)),
    }


def widening(gaps: np.ndarray, remoteness: np.ndarray) -> float:
    """How much farther from a surveyed point later scans will lie than held-out positions did.

    Both are in steps, and later scans may be in any cell. On a regular grid they are nearer.
    """
    held_out, later = (1 + steps.clip(max=_REMOTE).mean() for steps in (gaps, remoteness))
    return float(min(later / held_out, _WIDEST))


def radius_factor(own: float, wider: float = 1) -> float:
    """From the factor that held-out scans need.

    Those share their day and their phone with the map. Where that makes them easier than usual,
    later scans will not be.
    """
    return float(constants.RADIUS * max(own * wider**constants.GAP_POWER, constants.LEAST))


def loss(error: np.ndarray, astray: np.ndarray) -> np.ndarray:
    """In metres. `astray` is the chance given to wrong floors or, without coordinates, rooms."""
    return error.clip(max=_LOST) + _WRONG_FLOOR * astray**2
