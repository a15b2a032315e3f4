"""Score a method."""

import json
from argparse import ArgumentParser, Namespace

import rtlslib
from rtlslib.cli import _options as options
from rtlslib.errors import about


def arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("train")
    add("test", nargs="?", help="without it, grouped cross-validation")
    add("--json", action="store_true", help="print JSON")
    options.add_reading(parser)
    options.add_method(parser)
    options.add_validation(parser)


def run(args: Namespace) -> None:
    from rtlslib import validation

    train = options.read(args, args.train)
    model = options.method(args, train)
    if test_file := args.test or (args.train if "test" in train.source["parts"] else None):
        test = options.read(args, test_file, part="test")
        with about(test_file):
            test = validation.as_queries(test, train, args.average)
        with about(args.train):
            estimates, how = model.fit(train).predict(test), "test set"
    else:
        with about(args.train):
            folds = validation.Folds.draw(train, **options.given(args, *options.VALIDATION))
            estimates, test = validation.cross_validate(model, folds), folds.queries
        how = f"cross-validation grouped by {folds.group_by}"
    with about(test_file or args.train):
        scores = {"method": args.method, "validation": how, **rtlslib.score(estimates, test)}
    if args.json:
        print(json.dumps(scores, indent=2))
    else:
        for name, value in scores.items():
            form = ".1%" if name.endswith("_hit") else ".3f" if isinstance(value, float) else ""
            print(f"{name:<14}{value:{form}}")
