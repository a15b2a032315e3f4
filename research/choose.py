"""Chooses the radio map's shared constants on the trials, and rewrites `constants.py`.

Name some of STEPS to run only those, or some of the other constants, as in NEARNESS,RANGE.
"""

import re
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

import numpy as np
from scipy.optimize import minimize

import pool
from planned import PlannedLocator
from rtlslib.models.radiomap import PARTS, constants, tuning
from trials import Trial, grids, trials

RADIUS = ("FLATTENING", "SPREAD_POWER", "UNLIKE_POWER", "RADIUS", "GAP_POWER", "LEAST")
OTHERS = [name for name in vars(constants) if name.isupper() and name not in ("WEIGHTS", *RADIUS)]
FINE = ("FINEST", "TOLERANCE", "TWINNING", "SHRINKAGE", "FADING")  # doubling would overshoot
_GAIN = 5e-4  # of the pooled loss, for a step to count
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


def choose_others(everything: list[Trial], only: Iterable[str] = OTHERS) -> None:
    """Each constant in turn is scaled up, or else down, for as long as that pays."""

    def loss() -> float:
        return log_losses(everything, (0.8, 1, 1.25)).mean()

    best = loss()
    for name in only:
        value = first = getattr(constants, name)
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
        found = minimize(loss, start, method="Nelder-Mead", options={"xatol": 0.01, "fatol": 1})
        return [rounded(value) for value in found.x]

    def pinball(cases: list[pool.Case]) -> float:
        needed = np.log(np.concatenate([case.errors_over_spread() for case in cases]))
        above = needed - np.quantile(needed, tuning.COVERAGE)
        return np.mean(above * (tuning.COVERAGE - (above < 0)))

    def within(shape: np.ndarray) -> float:
        constants.FLATTENING, constants.SPREAD_POWER, constants.UNLIKE_POWER = shape
        return sum(map(pinball, examined))

    def needs_of(trial: Trial) -> np.ndarray:
        """For each scan, the factor it needs, and the two numbers that its survey's comes from."""
        rows = []
        for fold in trial.folds:
            with patch.object(tuning, "radius_factor", return_value=1) as factor:
                found = PlannedLocator.fitted(fold).predict(fold.asked)
            error = np.hypot(*(found[["x", "y"]].to_numpy() - fold.asked.xy).T)
            needed = (error / found["radius"]).dropna()
            rows += [(each, *factor.call_args.args) for each in needed]
        return np.array(rows).T

    def over_radius(factors: Iterable[float]) -> list[np.ndarray]:
        constants.RADIUS, constants.GAP_POWER, constants.LEAST = factors
        return [needed / np.vectorize(tuning.radius_factor)(*survey) for needed, *survey in needs]

    def between(factors: np.ndarray) -> float:
        """Least absolute deviations, so that one odd trial does not widen every radius."""
        return sum(abs(np.log(np.quantile(each, tuning.COVERAGE))) for each in over_radius(factors))

    examined = spread_out(pool.examine, everything)
    shape = best(within, [2, 0.7, 0.2])
    constants.FLATTENING, constants.SPREAD_POWER, constants.UNLIKE_POWER = shape
    # The radius is for later scans, which do not lie in holes cut for the purpose.
    lifelike = [trial for trial in everything if not trial.has_holes] + list(grids())
    needs = spread_out(needs_of, lifelike)
    factors = best(between, [1.1, 0.4, 2])
    for name, value in zip(RADIUS, [*shape, *factors], strict=True):
        keep(name, value)
    for trial, ratios in zip(lifelike, over_radius(factors), strict=True):
        print(f"  {trial.survey}, {trial.held_out}: {np.mean(ratios <= 1):.1%} inside")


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
EVERY_STEP = ("weights", "others", "weights", "radius", "parts")


def main(names: Sequence[str]) -> None:
    if unknown := [name for name in names if name not in (*STEPS, *OTHERS)]:
        sys.exit(f"{unknown[0]} is none of {', '.join([*STEPS, *OTHERS])}")
    everything = list(trials())
    for name in names:
        STEPS.get(name, partial(choose_others, only=[name]))(everything)


if __name__ == "__main__":
    main(",".join(sys.argv[1:]).split(",") if sys.argv[1:] else EVERY_STEP)
