"""Chooses the radio map's shared constants on the trials, and rewrites `constants.py`.

Name some of STEPS to run only those, or some of the other constants, as in NEARNESS,RANGE.
"""

import re
import sys
from collections.abc import Callable, Iterable
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

import pool
from rtlslib import RadioMapLocator
from rtlslib.models.radiomap import PARTS, constants, tuning
from trials import Trial, gaps_of, trials

RADIUS = ("FLATTENING", "SPREAD_POWER", "GAP_POWER", "RADIUS", "LOCAL")
FINE = ("FINEST", "TOLERANCE", "TWINNING", "SHRINKAGE", "FADING")  # doubling would overshoot
_GAIN = 2e-4  # of the pooled loss, for a step to count
_job: Callable
_items: list


def spread_out(job: Callable, items: Iterable) -> list:
    """On all cores. Forked workers see the constants as they are now, and cannot change them."""
    global _job, _items
    _job, _items = job, list(items)
    with get_context("fork").Pool(maxtasksperchild=1) as workers:
        return workers.map(_run, range(len(_items)), chunksize=1)


def _run(number: int):
    return _job(_items[number])


def keep(name: str, value) -> None:
    setattr(constants, name, value)
    path = Path(constants.__file__)
    if isinstance(value, dict):
        value = "{\n" + "".join(f'    "{kind}": {pair},\n' for kind, pair in value.items()) + "}"
    pattern = rf"(?m)^{name} = (\{{[^}}]*\}}|\S+)"
    path.write_text(re.sub(pattern, f"{name} = {value}", path.read_text()))
    print(name, "=", value, flush=True)


def rounded(value: float) -> float:
    return float(f"{value:.3g}" if abs(value) > 1 else f"{value:.2g}")


def choose_weights(everything: list[Trial]) -> None:
    cases = spread_out(pool.examine, everything)
    kinds = list(constants.WEIGHTS)

    def table(numbers: np.ndarray, tidy: Callable = float) -> dict[str, tuple[float, ...]]:
        pairs = zip(kinds, numbers.reshape(len(kinds), -1), strict=True)
        return {kind: tuple(map(tidy, (np.exp(log), *powers))) for kind, (log, *powers) in pairs}

    def loss(numbers: np.ndarray) -> float:
        constants.WEIGHTS = table(numbers)
        return 100 * np.mean([np.log(pool.loss(trial)) for trial in cases])

    start = np.ravel([(np.log(weight), *powers) for weight, *powers in constants.WEIGHTS.values()])
    options = {"eps": 0.02, "maxiter": 15, "ftol": 2e-5, "workers": spread_out}
    keep("WEIGHTS", table(minimize(loss, start, method="L-BFGS-B", options=options).x, rounded))


def log_losses(
    everything: list[Trial], sharpnesses: Iterable[float], without: tuple[str, ...] = ()
) -> np.ndarray:
    """Of each trial, at the sharpness that suits them best together."""

    def each_sharpness(trial: Trial) -> np.ndarray:
        cases = pool.examine(trial, without)
        return np.log([pool.loss(cases, sharpness) for sharpness in sharpnesses])

    table = np.array(spread_out(each_sharpness, everything))
    return table[:, table.mean(axis=0).argmin()]


def choose_others(everything: list[Trial], only: Iterable[str] = ()) -> None:
    """Each constant in turn is scaled up, or else down, for as long as that pays."""

    def loss() -> float:
        return log_losses(everything, (0.8, 1, 1.25)).mean()

    best = loss()
    for name, first in list(vars(constants).items()):
        if not name.isupper() or name in ("WEIGHTS", *RADIUS) or (only and name not in only):
            continue
        value = first
        for factor in (1.4, 1 / 1.4) if name in FINE else (2, 1 / 2):
            while True:
                setattr(constants, name, type(first)(rounded(value * factor)))
                tried = loss()
                print(f"  {name} {getattr(constants, name)}: {tried - best:+.2%}", flush=True)
                if not tried < best - _GAIN:
                    break
                best, value = tried, getattr(constants, name)
            if value != first:
                break
        keep(name, value)


def choose_radius(everything: list[Trial]) -> None:
    """The spread that tells large errors from small within a trial, then the factor on it."""

    def best(loss: Callable, start: list[float]) -> list[float]:
        found = minimize(loss, start, method="Nelder-Mead", options={"xatol": 0.02, "fatol": 1})
        return [rounded(value) for value in found.x]

    def pinball(cases: list[pool.Case]) -> float:
        needed = np.log(np.concatenate([case.errors_over_spread() for case in cases]))
        above = needed - np.quantile(needed, tuning.COVERAGE)
        return np.mean(above * (tuning.COVERAGE - (above < 0)))

    def within(shape: np.ndarray) -> float:
        constants.FLATTENING, constants.SPREAD_POWER, constants.GAP_POWER = shape
        return sum(map(pinball, examined))

    def needed_and_own(trial: Trial) -> np.ndarray:
        constants.RADIUS = constants.LOCAL = 1
        rows = []
        for train, asked in trial.folds:
            model = RadioMapLocator(select="none").fit(train)
            found, own = model.predict(asked), model.settings_["radius"]
            error = np.hypot(*(found[["x", "y"]].to_numpy() - asked.xy).T)
            gaps = gaps_of(train.scans, asked.scans) / model.step_
            error /= tuning.handicaps(gaps, model.map_["remoteness"])
            rows += [(ratio * own, own) for ratio in (error / found["radius"]).dropna()]
        return np.array(rows).T

    def between(factors: np.ndarray) -> float:
        """Least absolute deviations, so that one odd trial does not widen every radius."""
        short = [needed / (factors[0] * own ** factors[1]) for needed, own in needs]
        return sum(abs(np.log(np.quantile(each, tuning.COVERAGE))) for each in short)

    examined = spread_out(pool.examine, everything)
    shape = best(within, [2, 0.7, 0.3])
    constants.FLATTENING, constants.SPREAD_POWER, constants.GAP_POWER = shape
    needs = spread_out(needed_and_own, everything)
    radius, local = best(between, [1.5, 0.5])
    for name, value in zip(RADIUS, [*shape, radius, local], strict=True):
        keep(name, value)
    for trial, (needed, own) in zip(everything, needs, strict=True):
        inside = np.mean(needed <= radius * own**local)
        print(f"  {trial.survey}, {trial.held_out}: {inside:.1%} inside")


def try_parts(everything: list[Trial]) -> None:
    """Changes nothing. A part whose absence costs nothing here should go."""
    sharpnesses = 1.4 ** np.arange(-2, 4)
    whole = log_losses(everything, sharpnesses)
    for part in PARTS:
        extra = log_losses(everything, sharpnesses, (part,)) - whole
        typical, least, most = np.expm1([extra.mean(), extra.min(), extra.max()])
        print(f"Without {part}: {typical:+.1%}, from {least:+.1%} to {most:+.1%}", flush=True)


STEPS = {
    "weights": choose_weights,
    "others": choose_others,
    "radius": choose_radius,
    "parts": try_parts,
}

if __name__ == "__main__":
    every_trial = list(trials())
    for step in sys.argv[1:] or ("weights", "others", "weights", "radius", "parts"):
        if step in STEPS:
            STEPS[step](every_trial)
        else:
            choose_others(every_trial, step.split(","))
