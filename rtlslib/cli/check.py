"""Say which access points have gone, come or changed, and whether to survey again."""

import json
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator
from typing import Any

import rtlslib
from rtlslib.cli import _options as options
from rtlslib.errors import about, printable
lazy from rtlslib.ageing import Checkup


def arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("model")
    add("scans", help="recent scans from around the building; labels are optional")
    add("--json", action="store_true", help="print JSON")
    options.add_reading(parser)
    options.add_plan(parser)


def run(args: Namespace) -> None:
    model = rtlslib.load_model(args.model)
    scans = options.read(args, args.scans, part="test")
    with about(f"{args.model} and {args.scans}"):
        found = rtlslib.check(model, scans)
    if args.json:
        facts = {"scans": len(scans), "unit": model.unit_} | _facts(found)
        print(json.dumps(facts, indent=2))
    else:
        for line in (*_findings(found, model.unit_), *_advice(found, model.degrees_)):
            print(printable(line))


def _facts(found: Checkup) -> dict[str, Any]:
    aps = found.access_points
    return {
        "survey_again": found.survey_again,
        "outdated": found.outdated,
        "doubtful": found.doubtful,
        "areas": json.loads(found.areas.to_json(orient="records")),
        "access_points": aps["status"].to_dict(),
        "shifts": aps["shift"][aps["status"] == "changed"].dropna().round(1).to_dict(),
        "unchecked": aps.index[~aps["checked"]].tolist(),
        **{name: value for name, value in found.scores.items() if name != "scans"},
    }


def _findings(found: Checkup, unit: str) -> Iterator[str]:
    aps, scores = found.access_points, found.scores
    for status in ("gone", "changed", "new"):
        for ap, shift in aps["shift"][aps["status"] == status].items():
            much = f"  ({shift:+.0f} dB)" if status == "changed" and abs(shift) >= 5 else ""
            yield f"{status:<9}{ap}{much}"
    ok = aps["checked"][aps["status"] == "ok"]
    yield f"{ok.sum()} APs are as surveyed; for {(~ok).sum()}, too few scans came from their range."
    if "mean_error" in scores:
        mean, most = (f"{scores[name]:.2f} {unit}".strip() for name in ("mean_error", "p90_error"))
        yield f"Mean error {mean}; nine in ten within {most}."
    for label in ("building", "floor", "room"):
        if f"{label}_hit" in scores:
            yield f"Right {label}: {scores[f'{label}_hit']:.0%}."
    if (inside := scores.get("radius_hit")) is not None:
        fix = "" if 0.8 <= inside <= 0.97 else " `rtls fit --calibrate` sets it to 90%."
        yield f"The radius holds {inside:.0%} of the scans.{fix}"


def _advice(found: Checkup, degrees: bool) -> Iterator[str]:
    why = (
        f"{found.outdated:.0%} of the surveyed area has lost much of its signal, "
        f"and {found.doubtful:.0%} of the scans match no surveyed place."
    )
    if not found.survey_again:
        yield f"No need to survey again: {why}"
        return
    yield f"Survey again: {why}"
    if found.areas.empty:
        yield "  everywhere, unless these scans are from somewhere that was never surveyed"
    digits = 5 if degrees else 1
    for area in found.areas.to_dict("records"):
        words = [f"{name} {area[name]}" for name in ("building", "floor", "room") if name in area]
        for axis in "xy" if "x_min" in area else "":
            low, high = area[f"{axis}_min"], area[f"{axis}_max"]
            words.append(f"{axis} {low:.{digits}f} to {high:.{digits}f}")
        yield f"  {', '.join(words)} ({area['share']:.0%} outdated)"
