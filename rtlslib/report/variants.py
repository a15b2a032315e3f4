"""A study's configurations, methods and sweep, multiplied out into the models to try."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import product
from typing import Any

from rtlslib.errors import InputError, about, unknown
from rtlslib.models import locator

Settings = dict[str, Any]
AP_CHOICES = ("keep", "drop", "select")  # what a configuration sets for every method


@dataclass
class Variant:
    """One method with its settings, on one choice of APs."""

    configuration: str
    keep: list[str]  # suffixes of AP names
    drop: list[str]
    name: str  # what the study calls the method
    method: str  # for `models.locator`
    settings: Settings
    swept: Settings  # the part that the sweep set

    @property
    def label(self) -> str:
        """Tells it from the study's other variants, as in "both, knn, k=3"."""
        swept = (f"{name}={value}" for name, value in self.swept.items())
        return ", ".join([self.configuration, self.name, *swept])


def expand(
    configurations: Mapping[str, Settings],
    methods: Mapping[str, Settings],
    sweep: Mapping[str, list[Any]],
    knn: Settings,
) -> list[Variant]:
    """Every configuration with every method and every point of the sweep that applies to it.

    Settings come from `knn` (for that method alone), the method, the configuration and the sweep;
    the later wins. A name stands for its settings, so whatever is overridden loses its name.
    """
    points = {name: list(_points(name, own["method"], sweep)) for name, own in methods.items()}
    variants: dict[tuple[str, str], Variant] = {}
    for (configuration, chosen), (name, own) in product(configurations.items(), methods.items()):
        method = own["method"]
        if method != "knn" and chosen.keys() - AP_CHOICES:
            continue
        for point in points[name]:
            settings = (knn if method == "knn" else {}) | own | chosen | point
            drop = [ap for part in (own, chosen, point) for ap in part.get("drop", [])]
            variant = Variant(
                _name_of(_surviving(chosen, settings), configurations, configuration),
                settings.get("keep", []),
                list(dict.fromkeys(drop)),
                name if _surviving(own, settings) == own else method,
                method,
                {key: settings[key] for key in settings if key not in ("method", "keep", "drop")},
                point,
            )
            variants.setdefault((variant.label, repr(sorted(variant.settings.items()))), variant)
    return list(variants.values())


def check(methods: Mapping[str, Settings], sweep: Mapping[str, list[Any]]) -> None:
    """Refuse an unknown method, parameter or value before anything runs."""
    known = set()
    for name, own in methods.items():
        settings = {key: value for key, value in own.items() if key not in ("method", "drop")}
        with about(f"methods: {name}"):
            locator(own["method"], **settings).check()
        parameters = _parameters(own["method"])
        known |= {*parameters, *(f"{name}.{parameter}" for parameter in parameters)}
        for point in _points(name, own["method"], sweep):
            with about("sweep"):
                locator(own["method"], **settings | point).check()
    for key, values in sweep.items():
        if key not in known:
            raise unknown("sweep parameter", key, sorted(known))
        if not values:
            raise InputError(f"the sweep has no values for {key}")


def _parameters(method: str) -> list[str]:
    return [name.removeprefix("regressor__") for name in locator(method).get_params()]


def _points(name: str, method: str, sweep: Mapping[str, list[Any]]) -> Iterator[Settings]:
    """A bare parameter sweeps every method that has it; `NAME.parameter` sweeps one."""
    parameters = _parameters(method) if sweep else []
    own = {
        key.removeprefix(f"{name}."): sweep[key] for key in sorted(sweep, key=lambda k: "." in k)
    }
    own = {key: values for key, values in own.items() if key in parameters}
    return (dict(zip(own, point, strict=True)) for point in product(*own.values()))


def _surviving(own: Settings, final: Settings) -> Settings:
    """Drops add up, so nothing overrides them."""
    return {key: value for key, value in own.items() if key == "drop" or final[key] == value}


def _name_of(settings: Settings, configurations: Mapping[str, Settings], first: str) -> str:
    """The name of a configuration with just these settings, or else a description of them."""
    for name in (first, *configurations):
        if configurations[name] == settings:
            return name
    words = {"keep": "only", "drop": "without"}
    parts = (
        f"{words[key]} {' '.join(value)}" if key in words else f"{key}={value}"
        for key, value in settings.items()
    )
    return ", ".join(parts) or "all APs"
