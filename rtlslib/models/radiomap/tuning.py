"""The few settings that differ between surveys, from scans held out of the training set."""

import numpy as np

from rtlslib.models.radiomap import constants
from rtlslib.models.radiomap.evidence import nearness
from rtlslib.models.radiomap.posterior import Matches, softmax
from rtlslib.models.radiomap.space import Layout

SETTINGS = ("sharpness", "radius", "likeness")
FOLDS = 8
COVERAGE = 0.9
_SHARPNESSES = 1.4 ** np.arange(-6, 7)
_CAUTION = 0.03  # so that doubling or halving the sharpness must cut the error by 2%
_WRONG_FLOOR = 4.0  # metres, as in the EvAAL score
_LOST = 50.0  # metres; no error counts for more, or one mistyped coordinate would decide
_REMOTE = 20  # steps; a wider gap is no harder
_DOUBT = 0.7  # of the likeness that all but one in twenty held-out scans reach


def tune(
    matches: Matches, truth: np.ndarray, handicap: np.ndarray, layout: Layout, sharpen: bool
) -> dict[str, float]:
    """`truth` has the sites where the held-out scans were really taken; see `handicaps`."""
    astray = layout.cells[matches.cells, 2] != truth[:, 2:]

    def errors(sharpness: float) -> tuple[np.ndarray, np.ndarray]:
        centre, spread = matches.estimate(sharpness, layout.plane, layout.step)
        return np.abs(centre - truth[:, :2] @ [1, 1j]), spread

    def cost(sharpness: float) -> float:
        mean = loss(errors(sharpness)[0], np.vecdot(matches.chances(sharpness), astray)).mean()
        return np.log(mean + layout.step / 10) + _CAUTION * abs(np.log(sharpness))

    sharpness = float(min(_SHARPNESSES, key=cost)) if sharpen else 1.0
    error, spread = errors(sharpness)
    own = np.quantile(error / spread / handicap, COVERAGE, method="higher")
    return {
        "sharpness": sharpness,
        "radius": radius_factor(own),
        "likeness": float(_DOUBT * np.quantile(matches.likeness, 0.05)),
    }


def handicaps(gaps: np.ndarray, remoteness: np.ndarray) -> np.ndarray:
    """How much harder scans are than later ones, for lying `gaps` steps from a surveyed point.

    Later scans may be in any cell. On a regular grid they are nearer to the survey than held-out
    scans, and between closely sampled paths they are farther.
    """
    hardness = [
        (1 + steps.clip(max=_REMOTE)) ** constants.GAP_POWER for steps in (gaps, remoteness)
    ]
    return hardness[0] / (softmax(nearness(remoteness)) @ hardness[1])


def radius_factor(own: float) -> float:
    """Between the factor that a survey's held-out scans need, and the one that is usual."""
    return float(constants.RADIUS * own**constants.LOCAL)


def loss(error: np.ndarray, astray: np.ndarray) -> np.ndarray:
    """In metres. `astray` is the chance given to wrong floors or, without coordinates, rooms."""
    return error.clip(max=_LOST) + _WRONG_FLOOR * astray**2
