"""What each `rtls` command calls and prints. Each imports only what it needs, to start fast."""

import json
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

import rtlslib
from rtlslib.errors import InputError
from rtlslib.models import locator

if TYPE_CHECKING:
    from rtlslib.models.base import Locator
    from rtlslib.survey import Survey

_VALIDATION = ("group_by", "folds", "repeats", "seed", "average")


def report(args: Namespace) -> None:
    from rtlslib.datasets import MissingData
    from rtlslib.report.runner import build_report
    from rtlslib.report.study import load_study

    given = _given(args, "train", "test", "unheard", "access_points", *_VALIDATION)
    given |= {"columns": dict(args.column)} if args.column else {}
    name = args.study or (None if args.train else "mannheim")
    try:
        study = load_study(name, **given)
    except MissingData as missing:
        if args.study:
            raise
        _tell(f"{missing}\nBuilding the report on a simulated building instead.")
        study = load_study(name := "demo", **given)
    stem = Path(Path(name or args.train).resolve().name.removesuffix(".gz")).stem
    out = Path(args.out or Path("reports", stem))
    print(build_report(study, out, args.jobs, args.scheduler))


def inspect(args: Namespace) -> None:
    from rtlslib.inspection import describe, describe_in_words

    facts = describe(_read(args, args.file))
    print(json.dumps(facts, indent=2) if args.json else describe_in_words(facts))


def evaluate(args: Namespace) -> None:
    from rtlslib import validation

    train = _read(args, args.train)
    model = _model(args, train)
    if test_file := args.test or (args.train if "test" in train.source["parts"] else None):
        test = _read(args, test_file, part="test")
        with _about(test_file):
            test = validation.as_queries(test, train, args.average)
        with _about(args.train):
            estimates, how = model.fit(train).predict(test), "test set"
    else:
        with _about(args.train):
            folds = validation.Folds.draw(train, **_given(args, *_VALIDATION))
            estimates, test = validation.cross_validate(model, folds), folds.queries
        how = f"cross-validation grouped by {folds.group_by}"
    with _about(test_file or args.train):
        scores = {"method": args.method, "validation": how, **rtlslib.score(estimates, test)}
    if args.json:
        print(json.dumps(scores, indent=2))
    else:
        for name, value in scores.items():
            form = ".1%" if name.endswith("_hit") else ".3f" if isinstance(value, float) else ""
            print(f"{name:<14}{value:{form}}")


def fit(args: Namespace) -> None:
    if Path(args.output).exists() and Path(args.output).samefile(args.survey):
        raise InputError(f"{args.output}: the model would overwrite its own survey")
    survey = _read(args, args.survey)
    model = _model(args, survey)
    with _about(args.survey):
        model.fit(survey)
    rtlslib.save_model(model, args.output)
    for reason in dict.fromkeys(model.dropped_.values()):
        aps = (repr(ap) for ap, why in model.dropped_.items() if why == reason)
        _tell(f"Left out ({reason}): {', '.join(aps)}.")
    _tell(f"Saved {args.output}: {args.method} on {len(survey):,} scans and {len(model.aps_)} APs.")


def locate(args: Namespace) -> None:
    from rtlslib.writing import estimates_csv

    model = rtlslib.load_model(args.model)
    if args.scans == "-":
        from rtlslib.stream import locate_stream

        if args.track == "smooth":
            raise InputError("a stream has no future to smooth with; use --track live")
        for line in locate_stream(model, sys.stdin.buffer, live=bool(args.track)):
            print(line, end="", flush=True)
        return
    scans = _read(args, args.scans, part="test")
    with _about(args.scans):
        estimates = rtlslib.track(model, scans, args.track) if args.track else model.predict(scans)
    print(estimates_csv(estimates), end="")


def capture(args: Namespace) -> None:
    from rtlslib.capture import capture_scans

    labels = _given(args, "floor", "building", "room")
    labels |= dict(zip("xy", args.at, strict=True)) if args.at else {}
    for message in capture_scans(Path(args.survey), labels, args.scans, args.export):
        _tell(message)


def _tell(message: str) -> None:
    print(message, file=sys.stderr)


def _given(args: Namespace, *names: str) -> dict[str, Any]:
    values = {name: getattr(args, name) for name in names}
    return {
        name: value for name, value in values.items() if value is not None and value is not False
    }


def _read(args: Namespace, path: str, part: str = "train") -> "Survey":
    sites = args.access_points if part == "train" else None
    columns = dict(args.column or [])
    return rtlslib.read_survey(
        path, part=part, columns=columns, unheard=args.unheard, access_points=sites
    )


def _model(args: Namespace, survey: "Survey") -> "Locator":
    params = {name: _value(text) for name, text in args.set or []}
    for name in params.keys() & {"drop", "without"}:
        params[name] = tuple(dict(args.set)[name].split(","))
    if "drop" in params:
        params["drop"] = tuple(survey.resolve(suffix) for suffix in params["drop"])
    model = locator(args.method, **params)
    model.check()
    return model


def _value(text: str) -> Any:
    try:
        return json.loads(text.lower())
    except ValueError:
        return text.lower()


@contextmanager
def _about(path: str) -> Iterator[None]:
    """Name the file in errors from code that sees only its contents."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from None
