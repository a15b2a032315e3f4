"""The few settings that differ between surveys, from scans held out of the training set."""

from dataclasses import dataclass, replace

import numpy as np

from rtlslib.models.radiomap.posterior import Matches
from rtlslib.models.radiomap.space import Layout

SETTINGS = ("sharpness", "radius", "likeness")
FOLDS = 8
_SHARPNESSES = 1.4 ** np.arange(-6, 7)
_CAUTION = 0.03  # so that doubling or halving the sharpness must cut the error by 2%
_WRONG_FLOOR = 4.0  # metres, as in the EvAAL score
_LOST = 50.0  # metres; no error counts for more, or one mistyped coordinate would decide
_COVERAGE = 0.9
_DOUBT = 0.7  # of the likeness that all but one in twenty held-out scans reach


def tune(matches: Matches, truth: np.ndarray, layout: Layout, sharpen: bool) -> dict[str, float]:
    """`truth` has the sites where the held-out scans were really taken."""

    def trials(prior: float) -> _Trials:
        return _Trials(replace(matches, prior=prior * matches.prior), truth, layout)

    # A held-out position is always remote from the rest, so the preference for surveyed places
    # always misleads here. It is left out of the sharpness, and counts half for the radius:
    # later scans fall anywhere between on a surveyed point and as remote as these.
    sharpness = float(min(_SHARPNESSES, key=trials(0).cost)) if sharpen else 1.0
    errors, spread = trials(0.5).errors(sharpness)
    denser = 1 - 1 / FOLDS  # the whole survey has smaller gaps than a fold's part of it
    return {
        "sharpness": sharpness,
        "radius": float(denser * np.quantile(errors / spread, _COVERAGE, method="higher")),
        "likeness": float(_DOUBT * np.quantile(matches.likeness, 0.05)),
    }


@dataclass(frozen=True)
class _Trials:
    matches: Matches
    truth: np.ndarray
    layout: Layout

    def errors(self, sharpness: float) -> tuple[np.ndarray, np.ndarray]:
        centre, spread = self.matches.estimate(sharpness, self.layout.plane, self.layout.step)
        return np.abs(centre - self.truth[:, :2] @ [1, 1j]), spread

    def cost(self, sharpness: float) -> float:
        """Without coordinates the errors are zero, and a wrong room counts as a wrong floor."""
        cells, shares = self.matches.votes(sharpness)
        wrong = np.vecdot(shares, self.layout.cells[cells, 2] != self.truth[:, 2:])
        loss = np.mean(self.errors(sharpness)[0].clip(max=_LOST) + _WRONG_FLOOR * wrong**2)
        return np.log(loss + self.layout.step / 10) + _CAUTION * abs(np.log(sharpness))
