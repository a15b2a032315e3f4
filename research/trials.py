"""Cross-validation trials on the public surveys' training sets. No test set is ever read here."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from rtlslib import Survey, read_survey, validation
from rtlslib.cleaning import without_ad_hoc
from rtlslib.datasets import DATASETS, fetch
from rtlslib.models.radiomap import space
from rtlslib.selection import SELECTIONS, suspect_aps
from rtlslib.simulate import Building

FOLDS = 6
ASKED = 720  # scans in a trial; each is asked as it is, and once more as on a later visit
_COVERED = 8.0  # metres; a phone's scans farther from all other phones' are not asked
_VISIT = 20  # scans that share one simulated phone and one state of the building

Fold = tuple[Survey, Survey]


@dataclass(frozen=True)
class Trial:
    survey: str
    held_out: str
    folds: list[Fold]  # what to fit on, and what to locate


def training_set(name: str) -> Survey:
    survey = without_ad_hoc(read_survey(fetch(DATASETS[name].train)))
    survey = survey.drop(suspect_aps(survey, SELECTIONS["mobile"]).index)
    return replace(survey.take((survey.position_ids >= 0) & (survey.heard > 0)), sensors=None)


def trials(seed: int = 0) -> Iterator[Trial]:
    """Gaps in the survey, other visits to surveyed places, and surveys of other densities."""
    generator = np.random.default_rng(seed)
    sets = {name: training_set(name) for name in DATASETS}

    def trial(name: str, held_out: str, group: np.ndarray, **options: float) -> Trial:
        return Trial(name, held_out, list(_folds(sets[name], group, generator, **options)))

    for name in ("ujiindoorloc", "ipin2016", "dsi1", "lib1", "tut3", "tut6"):
        yield trial(name, "positions", sets[name].position_ids)
    for name in ("tut1", "cetc331"):  # their points lie too close together to be new places
        yield trial(name, "3 m blocks", _blocks(sets[name], 3))
    yield trial("walks", "walks", validation.groups(sets["walks"], "walk"))
    yield trial("tut6", "most positions", sets["tut6"].position_ids, keep=0.25)

    # Held-out positions always lie in a gap, so about as many trials revisit surveyed places.
    yield trial("ipin2016", "users", validation.groups(sets["ipin2016"], "user"))
    # The library's surveyor took six scans, and later six more facing the other way.
    passes = np.arange(len(sets["lib1"])) // 6
    second = pd.Series(passes).groupby(sets["lib1"].position_ids).rank(method="dense") > 1
    yield trial("lib1", "passes", second.to_numpy(int))
    phones = validation.groups(sets["ujiindoorloc"], "device")
    yield trial("ujiindoorloc", "phones", phones, within=_COVERED)
    sets["ujiindoorloc"] = sets["ujiindoorloc"].average(within=phones)
    phones = validation.groups(sets["ujiindoorloc"], "device")
    yield trial("ujiindoorloc", "phones, averaged", phones, within=_COVERED)

    single, means = sets["mannheim"], sets["mannheim"].average(by_heading=True)
    sets["mannheim"] = means
    yield trial("mannheim", "positions, averaged", means.position_ids)
    yield trial("mannheim", "headings, averaged", pd.factorize(means.scans["heading"])[0])
    sets["mannheim"] = single.take(generator.random(len(single)) < 0.05)
    yield trial("mannheim", "positions", sets["mannheim"].position_ids)

    # The noisy ones are like Bluetooth: few beacons, much fading, many missed advertisements.
    for name, noise in (("simulated", 0.7), ("simulated, noisy", 2.0)):
        folds = []
        for n in range(3):
            building = Building(routers=6 + 4 * n, noise=noise, seed=seed + 10 + n)
            visit = _twice(building.visits(ASKED // 3, scans=1), generator)
            folds.append((building.survey(2 + n, scans=5, headings=1), visit))
        yield Trial(name, "a visit", folds)


def gaps_of(surveyed: pd.DataFrame, asked: pd.DataFrame) -> np.ndarray:
    """From each asked scan to the nearest surveyed point on its floor."""
    sites = space.sites(pd.concat([surveyed, asked]))
    return space.gaps(np.unique(sites[: len(surveyed)], axis=0), sites[len(surveyed) :])


def _blocks(survey: Survey, size: float) -> np.ndarray:
    return np.unique(space.sites(survey.scans) // size, axis=0, return_inverse=True)[1]


def _folds(
    survey: Survey,
    group: np.ndarray,
    generator: np.random.Generator,
    within: float = np.inf,
    keep: float = 1,
) -> Iterator[Fold]:
    fold = generator.permutation(group.max() + 1)[group] % FOLDS
    count = len(np.unique(fold))
    for held in np.unique(fold):
        train = (fold != held) & (generator.random(group.max() + 1) < keep)[group]
        gap = gaps_of(survey.scans[train], survey.scans)
        asked = generator.permutation(np.flatnonzero((fold == held) & (gap < within)))
        if len(asked):
            yield survey.take(train), _twice(survey.take(asked[: ASKED // count]), generator)


def _twice(scans: Survey, generator: np.random.Generator) -> Survey:
    """The scans, then the same as other phones might hear them after some APs have changed."""
    readings = scans.readings
    visit, ap = readings["scan"].to_numpy() // _VISIT, readings["ap"].array.codes
    visits, aps, dbm = visit.max() + 1, ap.max() + 1, readings["dbm"].to_numpy()
    gain, slope = generator.normal(0, [[7], [0.08]], (2, visits))[:, visit]
    change = generator.random((visits, aps))[visit, ap]
    later = (
        dbm + gain + slope * (dbm - dbm.mean()) + generator.normal(0, 2, (visits, aps))[visit, ap]
    )
    later += (change < 0.02) * generator.normal(0, 15, (visits, aps))[visit, ap]  # moved
    deafer = generator.uniform(-6, 6, visits)[visit]
    heard = (change < 0.9) & (later - gain >= np.percentile(dbm, 2) + deafer)  # a tenth are off
    heard &= generator.random(len(dbm)) > generator.uniform(0, 0.2, visits)[visit]
    again = readings.assign(scan=readings["scan"] + len(scans), dbm=later)[heard]
    table = pd.concat([scans.scans.assign(later=False), scans.scans.assign(later=True)])
    both = Survey(table, pd.concat([readings, again]))
    return both.take(both.heard > 0)
