"""Cross-validation trials on the public surveys' training sets. No test set is ever read here."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from rtlslib import Survey, read_survey, validation
from rtlslib.cleaning import without_ad_hoc
from rtlslib.datasets import DATASETS, fetch
from rtlslib.models.radiomap import space
from rtlslib.selection import SELECTIONS, suspect_aps
from rtlslib.simulate import Building
from visits import revisited, routers

FOLDS = 6
ASKED = 720  # scans in a trial; each is asked once for each of `visits.VISITS`
_MOST_SCANS = 7000  # of a survey that is thinned to a grid
_COVERED = 8.0  # metres; a phone's scans farther from all other phones' are not asked


class Fold(NamedTuple):
    train: Survey
    asked: Survey
    plan: pd.DataFrame  # the places that count as surveyed for the prior


@dataclass(frozen=True)
class Trial:
    survey: str
    held_out: str
    folds: list[Fold]

    @property
    def has_holes(self) -> bool:
        """Whether the asked scans lie farther from the survey than its plan would have them."""
        train, asked, plan = self.folds[0]
        return gaps_of(train.scans, asked.scans).sum() > gaps_of(plan, asked.scans).sum()


def training_set(name: str) -> Survey:
    survey = without_ad_hoc(read_survey(fetch(DATASETS[name].train)))
    survey = survey.drop(suspect_aps(survey, SELECTIONS["mobile"]).index)
    return replace(survey.take((survey.position_ids >= 0) & (survey.heard > 0)), sensors=None)


def trials(seed: int = 0) -> Iterator[Trial]:
    """Gaps in the survey, other visits to surveyed places, and surveys of other densities."""
    generator = np.random.default_rng(seed)
    sets = {name: training_set(name) for name in DATASETS}

    def trial(name: str, held_out: str, group: np.ndarray, **options) -> Trial:
        return Trial(name, held_out, list(_folds(sets[name], group, generator, **options)))

    for name in ("ujiindoorloc", "ipin2016", "dsi1", "lib1"):
        yield trial(name, "positions", sets[name].position_ids)
    for name in ("tut3", "tut6"):  # nobody planned their points, so gaps are real
        yield trial(name, "positions", sets[name].position_ids, gaps=True)
    # These two have their points too close together to be new places.
    yield trial("tut1", "3 m blocks", _blocks(sets["tut1"], 3), gaps=True)
    yield trial("cetc331", "3 m blocks", _blocks(sets["cetc331"], 3))
    yield trial("walks", "walks", validation.groups(sets["walks"], "walk"), gaps=True)
    yield trial("tut6", "most positions", sets["tut6"].position_ids, keep=0.25, gaps=True)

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
            survey = building.survey(2 + n, scans=5, headings=1)
            visit = revisited(building.visits(ASKED // 3, scans=1), routers(survey), generator)
            folds.append(Fold(survey, visit, survey.scans))
        yield Trial(name, "a visit", folds)


def grids(seed: int = 0) -> Iterator[Trial]:
    """Dense surveys thinned to a regular grid, and asked about the points in between."""
    generator = np.random.default_rng(seed)
    for name, size in (("mannheim", 3), ("cetc331", 3), ("tut6", 4), ("tut1", 5), ("dsi1", 5)):
        survey = training_set(name)
        survey = survey.take(generator.permutation(len(survey))[:_MOST_SCANS])
        router, folds = routers(survey), []
        for _ in range(FOLDS):
            squares = space.sites(survey.scans) / size + [*generator.random(2), 0]
            off_centre = pd.Series(np.hypot(*(squares[:, :2] % 1 - 0.5).T))
            central = off_centre.groupby(list(np.floor(squares).T)).idxmin()
            kept = np.isin(survey.position_ids, survey.position_ids[central])
            asked = survey.take(generator.permutation(np.flatnonzero(~kept))[: ASKED // FOLDS])
            train = survey.take(kept)
            folds.append(Fold(train, revisited(asked, router, generator), train.scans))
        yield Trial(name, f"all but a {size} m grid", folds)


def sites_of(first: pd.DataFrame, second: pd.DataFrame) -> list[np.ndarray]:
    """The sites of two tables, with their floors numbered alike."""
    return np.split(space.sites(pd.concat([first, second])), [len(first)])


def gaps_of(surveyed: pd.DataFrame, asked: pd.DataFrame) -> np.ndarray:
    """From each asked scan to the nearest surveyed point on its floor."""
    points, at = sites_of(surveyed, asked)
    return space.gaps(np.unique(points, axis=0), at)


def _blocks(survey: Survey, size: float) -> np.ndarray:
    return np.unique(space.sites(survey.scans) // size, axis=0, return_inverse=True)[1]


def _folds(
    survey: Survey,
    group: np.ndarray,
    generator: np.random.Generator,
    within: float = np.inf,
    keep: float = 1,
    gaps: bool = False,
) -> Iterator[Fold]:
    """Unless `gaps` are wanted, the plan is the whole survey's, moved by up to half its spacing.

    Otherwise a held-out position would always lie in a hole and a revisit exactly on a point,
    whereas later scans are taken somewhere between the points of a survey without holes.
    """
    spacing = space.spacing(np.unique(space.sites(survey.scans), axis=0))
    fold = generator.permutation(group.max() + 1)[group] % FOLDS
    count, router = len(np.unique(fold)), routers(survey)
    for held in np.unique(fold):
        train = (fold != held) & (generator.random(group.max() + 1) < keep)[group]
        gap = gaps_of(survey.scans[train], survey.scans)
        asked = generator.permutation(np.flatnonzero((fold == held) & (gap < within)))
        if len(asked):
            held_out = survey.take(asked[: ASKED // count])
            x, y = (survey.xy + generator.uniform(-0.5, 0.5, 2) * spacing).T
            plan = survey.scans[train] if gaps else survey.scans.assign(x=x, y=y)
            yield Fold(survey.take(train), revisited(held_out, router, generator), plan)
