"""Score a method."""

import json
from argparse import ArgumentParser, Namespace

lazy import pandas as pd

import rtlslib
from rtlslib.cli import _options as options
from rtlslib.errors import about
lazy from rtlslib import validation, writing
lazy from rtlslib.models.base import ESTIMATE_COLUMNS

_LENGTHS = ("_error", "rmse", "evaal", "ipin")


def arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("train")
    add("test", nargs="?", help="without it, grouped cross-validation")
    add("--json", action="store_true", help="print JSON")
    add("-o", "--output", metavar="FILE", help="write each scan's truth, estimate and error as CSV")
    options.add_reading(parser)
    options.add_plan(parser)
    options.add_method(parser)
    options.add_validation(parser)


def run(args: Namespace) -> None:
    if args.output:
        writing.require_replaceable(args.output, _is_table_of_errors, "a table of errors")
    table, how = _evaluate(args)
    unit = table.attrs["unit"]
    with about(args.test or args.train):
        scores = rtlslib.score(table, target=args.target)
    if args.output:
        writing.write_table(table, args.output, _is_table_of_errors, "a table of errors")
    facts = {"method": args.method, "validation": how, "unit": unit, **scores}
    if args.json:
        print(json.dumps(facts, indent=2))
    else:
        for name in (name for name in facts if name != "unit"):
            print(f"{name:<15}{_in_words(name, facts[name], unit)}")


def _evaluate(args: Namespace) -> tuple[pd.DataFrame, str]:
    model = options.method(args)
    train = options.read(args, args.train)
    if not (test_file := args.test or (args.train if "test" in train.source["parts"] else None)):
        with about(args.train):
            folds = validation.Folds.draw(train, **options.given(args, *options.VALIDATION))
            table = validation.evaluate(model, folds)
        return table, f"cross-validation grouped by {folds.group_by}"
    test = options.read(args, test_file, part="test")
    with about(test_file):
        queries = validation.as_queries(test, train, args.average)
    for note in queries.source.get("notes", [])[len(test.source.get("notes", [])) :]:
        options.tell(f"{test_file}: {note}")
    with about(args.train):
        train = train.average(by_heading=True) if args.average else train
        return validation.evaluate(model, train, queries), "test set"


def _is_table_of_errors(header: list[str]) -> bool:
    return header[:8] == ["scan", *ESTIMATE_COLUMNS, "status"] and header[-1] == "group"


def _in_words(name: str, value: object, unit: str) -> str:
    if name.endswith(("_hit", "_target")):
        return f"{value:.1%}"
    if name.endswith(_LENGTHS):
        return f"{value:.3f} {unit}"
    return f"{value:.3f} {unit}²" if name == "sse" else str(value)
