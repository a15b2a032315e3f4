"""The time that advice takes, and whether a simulation can say where to add an AP."""

from pathlib import Path

import numpy as np
import pandas as pd
from features import OFFICE
from scipy.spatial.distance import cdist
from sklearn.inspection import permutation_importance
from sklearn.neighbors import KNeighborsRegressor
from timing import RTLS, at_most, faster, line, process, seconds

from rtlslib import KNNLocator, RadioMapLocator, decisions, read_survey
from rtlslib.files import NOTEBOOKS
from rtlslib.io import datasets
from rtlslib.io.simulate import Building
from rtlslib.models.propagation import fit_access_points
from rtlslib.validation import Folds, evaluate

SITES = Path(__file__).parents[2] / "data" / "mannheim" / "access_points.csv"
NOISE = 5.0  # dB, of a reading about the path loss
STOREY = 15.0  # metres that another floor counts as


def ranking():
    """Ranking every router on 300 held-out scans, against scikit-learn's permutation importance."""
    crowded = Building(width=200, depth=40, routers=500).survey(spacing=4, scans=2, headings=1)
    _ranking("500 routers", crowded)
    _ranking("ujiindoorloc", datasets.load("ujiindoorloc")[0])


def _ranking(name, survey):
    folds, routers = decisions.sample(Folds.draw(survey), 300, 1), decisions.find_routers(survey)
    ((train, held, _),) = folds

    def ours(model):
        return decisions.rank_routers(decisions.outages(model, folds, routers), folds)

    def theirs():
        known, asked = (s.fingerprints(survey.aps).fillna(-105).to_numpy() for s in (train, held))
        fitted = KNeighborsRegressor().fit(known, train.xy)
        return permutation_importance(fitted, asked, held.xy, n_repeats=1)

    peers = {"scikit-learn": seconds(theirs, 1)}
    faster(f"{name}: kNN", seconds(lambda: ours(KNNLocator()), 2), peers, 2)
    line(f"{name}: radio map", f"{seconds(lambda: ours(RadioMapLocator()), 2):.2f} s")
    order = seconds(lambda: decisions.router_order(survey, routers), 2)
    line(f"{name}: order for a small set", f"{order:.2f} s")


def decisions_chapter(folder):
    """The time that the chapter on decisions adds to a report, as a share of the rest."""
    others = [path.stem for path in NOTEBOOKS.glob("*.ipynb") if path.stem != "11_decisions"]
    for name, survey in {"office": f"train: {OFFICE}", "UJI": "dataset: ujiindoorloc"}.items():
        times = []
        for only in (others, []):
            study = folder / f"{name}-{len(only)}.yaml"
            study.write_text(f"{survey}\ntarget: 3\nonly: {only}\n")
            times.append(process(*RTLS, "report", study, "--out", study.with_suffix(""))[0])
        at_most(f"{name}: {times[0]:.0f} s without it", times[1] / times[0] - 1, 0.5, "more")


def placement():
    """Remove each AP whose position is known. How far from it does the advice point?"""
    for name in ("mannheim", "tetam", "cetc331", "flat"):
        survey = datasets.load(name)[0]
        if name == "mannheim":
            survey = read_survey(datasets.fetch(datasets.DATASETS[name].train), access_points=SITES)
        survey = decisions.thin(survey.keep(survey.access_points.index), scans=3)
        trials = pd.DataFrame(_removals(survey))
        away = ", ".join(f"{way} {trials[way].mean():.1f}" for way in trials.columns[:3])
        line(f"{name}: metres from {len(trials)} APs", away)
        line("  gain, m", "predicted {predicted:.2f}, real {real:.2f}".format(**trials.mean()))


def _removals(survey):
    folds, sites = Folds.draw(survey, most=800), survey.access_points.loc[survey.aps]
    model = RadioMapLocator(settings=RadioMapLocator().fit(survey).settings_)
    whole, points = evaluate(model, folds)["error"].mean(), _places(survey.average().scans)
    path_loss = fit_access_points(survey)
    for aps in sites.groupby(list(sites.filter(["x", "y", "floor"]))).groups.values():
        errors, site = evaluate(model.clone(drop=list(aps)), folds), _places(sites.loc[aps[:1]])
        typical = path_loss.drop(aps).median(numeric_only=True)
        gains = _gains(np.vstack([site, points]), errors, folds.queries, typical)
        worst = _places(decisions.worst_areas(errors, folds.queries, 1))
        yield {
            "simulation": cdist(site, points)[0, gains[1:].argmax()],
            "worst area": cdist(site, worst).item(),
            "chance": cdist(site, points).mean(),
            "predicted": gains[0],
            "real": errors["error"].mean() - whole,
        }


def _gains(candidates, errors, queries, typical):
    """An AP removes more of an error the more its signal differs between truth and estimate."""

    def dbm(places):
        squared = cdist(candidates[:, :2], places[:, :2], "sqeuclidean") + 1
        floors = np.abs(candidates[:, 2:] - places[:, 2]) / STOREY
        loss = 5 * typical["exponent"] * np.log10(squared) + typical["floor_loss"] * floors
        return np.maximum(typical["power"] - loss, -95)

    contrast = ((dbm(_places(queries.scans)) - dbm(_places(errors))) / NOISE) ** 2
    return (errors["error"].to_numpy() * contrast / (contrast + 2)).mean(axis=1)


def _places(table):
    return table.reindex(columns=["x", "y", "floor"]).astype(float).fillna(0).to_numpy() * [
        1,
        1,
        STOREY,
    ]
