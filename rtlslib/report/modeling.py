"""From a run's parameters to a model, and from a model to a trial."""

import json
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import yaml

from rtlslib import macs, metrics, validation
from rtlslib.errors import InputError, require
from rtlslib.models import METHODS, locator, method_of
from rtlslib.models.base import Locator
from rtlslib.report import sections, trials, variants
from rtlslib.report.case import EVERY_AP, MOST_QUERIES, Case, open_case
from rtlslib.report.study import Configuration
from rtlslib.report.trials import Trial
from rtlslib.report.variants import Variant

_SINGLE = ("mean_error", "p90_error", "within_target", "room_hit")  # scores of single scans
_TUNED = {"knn": "k", "radiomap": "settings"}  # unless they are given


def choose(
    case: Case,
    configuration: str | None = None,
    method: str | None = None,
    keep: Any = None,
    drop: Any = None,
    settings: dict[str, Any] | str | None = None,
    **further: Any,
) -> Variant:
    """One of the study's configurations and methods (by default the first), with changes.

    `keep` and `drop` take suffixes of AP names, in a list or between commas. Without a
    `configuration`, they choose from all of the study's APs. `settings` (a dictionary, or its
    YAML) and `further` ones are the method's parameters; any that is None is left out.
    """
    name = None if configuration is None else str(configuration)
    if keep is None and drop is None:
        name = name or next(iter(case.configurations))
        require("configuration", name, case.configurations)
        chosen = case.configurations[name]
    else:
        keep, drop = _names(keep), _names(drop)
        words = [f"only {' '.join(keep)}"] * bool(keep) + [f"without {' '.join(drop)}"] * bool(drop)
        own = case.configurations.get(name or "", Configuration())
        chosen = own.model_copy(update={"keep": keep or own.keep, "drop": [*own.drop, *drop]})
        if name is None or name in case.configurations:
            name = ", ".join(filter(None, [name, *words])) or "all APs"
    method = method or next(iter(case.study.methods), "knn")
    methods = {method: case.study.methods.get(method, {"method": method})}
    if methods[method]["method"] != "knn":
        chosen = Configuration(keep=chosen.keep, drop=chosen.drop, select=chosen.select)
    settings = yaml.safe_load(settings) if isinstance(settings, str) else settings
    if not isinstance(settings or {}, dict):
        raise InputError("settings takes names with values, such as {n_estimators: 30}")
    given = [*(settings or {}).items(), *further.items()]
    sweep = {key: [value] for key, value in given if value is not None}
    variants.check(methods, sweep)
    study = case.study.model_copy(update={"methods": methods, "sweep": sweep})
    return study.variants({name: chosen})[0]


def _names(given: Any) -> list[str]:
    parts = given if isinstance(given, list | tuple) else str(given).split(",")
    return [] if given is None else [name for part in parts if (name := str(part).strip())]


def rivals(
    case: Case, variant: Variant, methods: list[str] | str, radio_map: str = ""
) -> Iterator[Variant]:
    """Other methods on a variant's APs, and the radio map with the settings in a JSON file."""
    wanted: list[tuple[str, dict[str, Any]]] = [(method, {}) for method in _names(methods)]
    if radio_map:
        wanted.append(("radiomap", {"settings": json.loads(Path(radio_map).read_bytes())}))
    listed = variant.configuration in case.configurations
    keep, drop = (None, None) if listed else (variant.keep, variant.drop)
    for method, settings in wanted:
        yield replace(choose(case, variant.configuration, method, keep, drop, settings), swept={})


def label(variant: Variant) -> str:
    """A short name for a run, such as "both, k=3"."""
    method = [variant.name.rpartition(".")[2]] * (variant.name != "knn")
    return ", ".join([variant.configuration, *method, *_changes(variant)])


def _changes(variant: Variant) -> list[str]:
    return [f"{name}={value}" for name, value in variant.swept.items()]


def left_out(case: Case, variant: Variant) -> tuple[str, ...]:
    """The APs that a variant does without, with those that the study's `most_heard` trims."""
    pool = case.aps if variant.configuration == EVERY_AP else case.aps[: case.study.most_heard]
    return tuple(sorted([*macs.dropped(pool, variant.keep, variant.drop), *case.aps[len(pool) :]]))


def best_k(curve: pd.Series, k: int | None = None) -> int:
    """The lowest point of a `validation.k_curve`, unless `k` is given."""
    if k is not None and k not in curve:
        raise InputError(f"k is {k}, but a fold has only {curve.index.max()} fingerprints")
    return int(curve.round(9).idxmin()) if k is None else k


def tuned(fitted: Locator) -> Locator:
    """An unfitted copy that keeps the settings which a radio map found, so it tunes only once."""
    settings = getattr(fitted, "settings_", None)
    return fitted.clone(settings=settings) if "settings" in fitted.get_params() else fitted.clone()


def score(case: Case, variant: Variant) -> Trial:
    """The steps of the modeling notebook in one call: tune, cross-validate, fit and test."""
    model = locator(variant.method, drop=left_out(case, variant), **variant.settings)
    if variant.method == "knn":
        by_k = validation.evaluate_k(model, case.folds, {*range(1, 21), model.get_params()["k"]})
        k = best_k(validation.k_curve(by_k), variant.settings.get("k"))
        held_out = by_k[k]
        model.set_params(k=k).fit(case.folds.survey)
    else:
        model.fit(case.folds.survey)
        held_out = validation.evaluate(tuned(model) if case.queries else model, case.folds)
    test = case.queries and metrics.errors(model.predict(case.queries), case.queries)
    return trial(case, variant, model, held_out, test)


def tried(study: Case | str | Path, runs: Iterable[str | Path] = ()) -> list[Trial]:
    """The trials that these executed notebooks carry; without any, the study's, scored now.

    `study` is a case with every AP, or else is opened only if it is needed.
    """
    if found := trials.read(runs):
        if not isinstance(study, Case):
            sections.introduce(found[0].survey)
        return found
    case = study if isinstance(study, Case) else open_case(study, every_ap=True)
    return [score(case, each) for each in case.study.variants(case.configurations)]


def trial(
    case: Case,
    variant: Variant,
    fitted: Locator,
    held_out: pd.DataFrame,
    test: pd.DataFrame | None = None,
) -> Trial:
    """A fitted model's results. Where queries are averaged, it is tried on single scans too."""
    model, tuning = tuned(fitted), _TUNED.get(variant.method)
    found = {tuning: getattr(model, tuning)} if tuning and tuning not in variant.settings else {}
    params = variant.settings | found | {"drop": left_out(case, variant)}
    if method_of(model) == variant.method in METHODS:  # the notebook's cell may have been edited
        planned = locator(variant.method, **params).get_params()
        params |= {n: value for n, value in model.get_params().items() if value != planned[n]}
    words = [variant.name] * (variant.name != variant.method) + _changes(variant)
    extra: dict[str, float] = {}
    if variant.method == "knn" and case.features["test"] and case.features["distances"]:
        by_k = fitted.predict_each_k(case.queries, {1, min(3, fitted.size)})  # type: ignore[attr-defined]
        extra |= {f"test_sse_k{k}": metrics.score(by_k[k], case.queries)["sse"] for k in by_k}
    if case.features["averaged"]:
        single = metrics.score(_single_scans(case, fitted), target=case.study.target)
        extra |= {f"single_scan_{name}": single[name] for name in _SINGLE if name in single}
        extra["scans_a_query"] = case.scored.scans["count"].median()
    return Trial(
        variant.configuration,
        variant.method,
        params,
        held_out,
        test,
        ", ".join(words),
        list(found),
        _command(case, variant.method, params | {"settings": variant.settings.get("settings")}),
        extra,
        case.about,
    )


def _single_scans(case: Case, fitted: Locator) -> pd.DataFrame:
    if case.test is None:
        plain = case.with_options(average=False, fold_file=None)
        return validation.evaluate(tuned(fitted).clone(condense="means"), plain.folds)
    rows = np.random.default_rng(0).permutation(np.flatnonzero(case.test.position_ids >= 0))
    scans = case.test.take(np.sort(rows[:MOST_QUERIES]))
    return metrics.errors(fitted.predict(scans), scans)


def _command(case: Case, method: str, params: dict[str, Any]) -> str:
    """What fits this model. A model file holds only the built-in methods; others need Python."""
    study = case.study
    averaged = study.average or bool(study.fold_file)
    params["drop"] = [case.short.get(ap, ap) for ap in params["drop"]]
    params = {name: value for name, value in params.items() if value not in (None, [], ())}
    if method not in METHODS:
        given = "".join(f", {name}={value!r}" for name, value in params.items())
        survey = "survey.average(by_heading=True)" if averaged else "survey"
        return f"rtlslib.models.locator({method!r}{given}).fit({survey})"
    survey = study.train.name if study.train else "SURVEY"
    words = ["rtls", "fit", survey, "-o", "model.rtls", "--method", method]
    words += ["--average"] * averaged + ["--plan", "study.yaml"] * study.pixels
    if study.access_points and method in ("beacon", "trilateration"):
        words += ["--access-points", study.access_points.name]
    words += [f"--unheard={study.unheard:g}"] if study.unheard is not None else []
    for name, role in study.columns.items():
        words += ["--column", f"{name}={role}"]
    for name, value in params.items():
        value = ",".join(value) if isinstance(value, list | tuple) else value
        words += ["--set", f"{name}={value if isinstance(value, str) else json.dumps(value)}"]
    return " ".join(shlex.join(words).splitlines())
