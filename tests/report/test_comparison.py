"""What is chosen, and what is said of it."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from rtlslib import KNNLocator, evaluate, metrics, read_survey
from rtlslib.report import comparison, modeling, trials
from rtlslib.report.case import EVERY_AP, Case, open_case
from rtlslib.report.study import load_study


@pytest.fixture(scope="module")
def case(cases):
    return open_case(cases / "office.csv")


@pytest.fixture
def trial(case):
    """A trial that misses each scan by a known distance."""

    def make(name, miss, method="knn", test_miss=None):
        def errors(by):
            return metrics.errors(case.train.scans.assign(x=case.train.xy[:, 0] + by), case.train)

        test = None if test_miss is None else errors(test_miss)
        return trials.Trial(name, method, {"drop": [name]}, errors(miss), test, survey=case.about)

    return make


def test_the_wording_follows_the_numbers(case, trial):
    near, far, mixed = trial("near", 1), trial("far", 3), trial("mixed", case.train.xy[:, 1] / 4.8)
    (contrast,) = comparison.contrasts([far, mixed, near], near)
    assert "0.04 m better than “mixed”" in str(contrast).partition("could be noise")[0]
    assert "2.00 m better than “far” (95% interval 2.00 to 2.00), which is more" in str(contrast)


def test_a_choice_that_the_test_set_contradicts_is_called_worse(trial):
    knn, radio_map = trial("all", 2, test_miss=1), trial("all", 1, "radiomap", test_miss=4)
    assert trials.recommend([knn, radio_map]) is radio_map
    assert "3.00 m worse than “kNN”" in str(*comparison.contrasts([knn, radio_map], radio_map))


def test_the_radio_map_loses_only_by_more_than_noise(case, trial):
    radio_map = trial("all", 1.1, "radiomap")
    assert trials.recommend([trial("lucky", case.train.xy[:, 1] / 5), radio_map]) is radio_map
    assert trials.recommend([better := trial("better", 1), radio_map]) is better


def test_test_labels_take_no_part_in_any_choice(case, office):
    first = np.arange(len(office)) % 3 == 0
    study = case.study.model_copy(
        update={"configurations": {"all": case.configurations["all APs"]}}
    )

    def choices(test):
        found = modeling.tried(Case(study, office.take(~first), test))
        return [trial.params for trial in found], trials.recommend(found).name

    test = office.take(first)
    assert choices(test) == choices(test.assign(x=test.xy[::-1, 0]))


def test_averaged_queries_come_with_single_scans_and_a_command_that_averages(cases):
    case = open_case(load_study(None, train=cases / "office.csv", average=True))
    found = modeling.score(case, modeling.choose(case, k=2, drop="10:0a"))
    assert {"--average", "k=2", "drop=10:0a"} <= set(found.command.split())
    assert found.row()["scans_a_query"] == 3
    assert found.row()["single_scan_mean_error"] > 0


def test_a_trial_describes_the_model_that_was_fitted(case):
    edited = KNNLocator(k=2, metric="cosine").fit(case.train)
    found = modeling.trial(case, modeling.choose(case), edited, evaluate(edited, case.folds))
    assert found.model().get_params() == edited.get_params()


def test_errors_carry_the_surveys_unit(case, cases):
    pixels = replace(case, raw_train=read_survey(cases / "untidy" / "pixels.csv"))
    found = modeling.score(pixels, modeling.choose(pixels, k=2))
    assert " px (95%" in str(comparison.Estimate.loss(found.errors))
    assert "mean (px)" in comparison.scores([found])


def test_checks_cover_the_aps_that_a_study_trims(cases):
    study = load_study(None, train=cases / "office.csv", most_heard=3)
    case = open_case(study, every_ap=True)
    assert (len(open_case(study).train.aps), len(case.train.aps)) == (3, 5)
    dropped = pd.Series(
        {
            name: len(modeling.left_out(case, modeling.choose(case, name)))
            for name in case.configurations
        }
    )
    assert (dropped["all APs"], dropped[EVERY_AP]) == (2, 0)
