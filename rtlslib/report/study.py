"""A study: which survey, which APs and methods to compare, and how to validate them."""

import math
import re
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    FiniteFloat,
    ValidationError,
    field_validator,
    model_validator,
)

from rtlslib.errors import InputError, about, require, unknown
from rtlslib.files import DATA, NOTEBOOKS, survey_files
from rtlslib.io import datasets
from rtlslib.report import variants
from rtlslib.report.study_file import read_keys, typed
lazy from rtlslib.plots.plans import FloorPlan, for_survey, from_pixels
lazy from rtlslib.survey import Survey

FILE_KEYS = ("train", "test", "access_points", "fold_file", "floor_plan")
BUILT_IN = DATA / "studies"
_USUAL_KNN = {"metric": "sorensen", "representation": "powed", "weights": "uniform"}
_USUAL_METHODS = {"knn": {"method": "knn"}, "radiomap": {"method": "radiomap"}}
_MOST_RUNS = 2000
# These decide which notebooks run and how the report is headed, and not what a notebook computes.
_PLANNING = (
    *("title", "question", "references", "notebooks", "chapters", "only"),
    *("configurations", "methods", "sweep", "benchmark"),
)


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        values = values or {}
        keys = [key for key, field in cls.model_fields.items() if not field.exclude]
        if not isinstance(values, dict):
            raise InputError(f"expected keys with values: {', '.join(keys[:6])}")
        for key in values:
            require("key", key, keys)
        return {key: value for key, value in values.items() if value not in ("", "null", "~")}


class KNNSettings(_Section):
    """The settings that a study or a configuration may give its kNN."""

    k: int | None = Field(default=None, ge=1)
    headings: int | None = Field(default=None, ge=1, le=8)
    metric: Literal["euclidean", "manhattan", "cosine", "sorensen"] | None = None
    representation: Literal["positive", "normalized", "exponential", "powed"] | None = None
    weights: Literal["uniform", "inverse", "inverse-square"] | None = None

    @property
    def knn(self) -> dict[str, Any]:
        """Those that are set."""
        return self.model_dump(include=set(KNNSettings.model_fields), exclude_none=True)


class Configuration(KNNSettings):
    """A choice of APs, each named by a unique suffix, and perhaps of kNN settings."""

    keep: list[str] = []
    drop: list[str] = []
    select: Literal["mobile", "all", "routers"] | None = None


class _Explore(_Section):
    points: list[tuple[float, float]] = []  # where to look at signals closely
    compare: list[str] = Field(default=[], max_length=2)  # two MACs to set side by side


class _ControlPoint(_Section):
    pixel: tuple[FiniteFloat, FiniteFloat]
    position: tuple[FiniteFloat, FiniteFloat]


class _Plan(_Section):
    image: Path
    control_points: list[_ControlPoint]
    floor: str | None = None
    building: str | None = None


class Source(_Section):
    """The keys that say where one survey is and how to read it."""

    train: Path | None = None
    test: Path | None = None
    dataset: str | None = None
    access_points: Path | None = None
    columns: dict[str, str] = {}
    unheard: float | None = None

    @field_validator("dataset")
    @classmethod
    def _public(cls, name: str | None) -> str | None:
        if name:
            require("public survey", name, datasets.DATASETS)
        return name


class Study(Source):
    """A checked study file. docs/study-files.md describes each key."""

    title: str | None = None
    question: str | None = None
    simulated: bool = False
    most_heard: int | None = Field(default=None, ge=1)
    floor_plan: Path | None = None
    floor_plan_extent: tuple[FiniteFloat, FiniteFloat, FiniteFloat, FiniteFloat] | None = None
    floor_plans: list[_Plan] = []
    pixels: bool = False
    explore: _Explore = _Explore()

    target: float | None = None
    average: bool = False
    group_by: Literal["position", "time", "user", "device", "day", "walk"] | None = None
    folds: int = Field(default=5, ge=2)
    repeats: int = Field(default=1, ge=1, le=100)
    seed: int = Field(default=0, ge=0)
    fold_file: Path | None = None
    criterion: Literal["mean", "sse"] = "mean"
    protocol: str | None = None

    knn: KNNSettings = KNNSettings()
    configurations: dict[str, Configuration] = {}
    methods: dict[str, dict[str, Any]] = {}  # by name: `method` and its parameters
    sweep: dict[str, list[Any]] = {}
    benchmark: dict[str, Source] = {}
    chapters: Path | None = None
    only: list[str] = []
    notebooks: list[Path] = []
    references: list[str] = []

    # No keys of the file: `load_study` sets them.
    file: Path | None = Field(default=None, exclude=True)
    fetched: tuple[str, ...] = Field(default=(), exclude=True)  # the keys that `dataset` filled

    @field_validator("methods", mode="before")
    @classmethod
    def _methods(cls, given: Any) -> dict[str, Any]:
        methods = {}
        for name, own in _named(given, "method", lambda method: method).items():
            if not isinstance(own := own or {}, dict):
                own = {"method": own}
            methods[name] = {key: _parameter(key, value) for key, value in own.items()}
            methods[name]["method"] = str(own.get("method", name))
        return methods

    @field_validator("sweep")
    @classmethod
    def _sweep(cls, sweep: dict[str, list[Any]]) -> dict[str, list[Any]]:
        return {
            key: list({repr(v): v for v in (_parameter(key, each) for each in values)}.values())
            for key, values in sweep.items()
        }

    @field_validator("benchmark", mode="before")
    @classmethod
    def _benchmark(cls, given: Any) -> dict[str, Any]:
        def source(text: str) -> dict[str, str]:
            is_file = text not in datasets.DATASETS and re.search(r"[./\\]", text)
            return {"train" if is_file else "dataset": text}

        entries = _named(given, "train", lambda file: Path(file).name)
        return {
            name if own else survey_name(name): own
            if isinstance(own, dict)
            else source(own or name)
            for name, own in entries.items()
        }

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if not (self.train or self.dataset or self.simulated or self.benchmark):
            raise InputError("name the survey with `train: FILE`")
        for name, source in self.benchmark.items():
            if not (source.train or source.dataset):
                raise InputError(f"benchmark: {name}: name the survey with `train: FILE`")
        if self.target is not None and not 0 < self.target < math.inf:
            raise InputError(f"target: expected a distance above zero, not {self.target:g}")
        if self.floor_plan and not self.floor_plan_extent:
            raise InputError("floor_plan needs floor_plan_extent: [left, right, bottom, top]")
        if self.pixels and not self.floor_plans:
            raise InputError("pixels needs floor_plans, whose control points give the scale")
        sizes = [len(part) or 1 for part in (self.configurations, *self.sweep.values())]
        if math.prod(sizes) > _MOST_RUNS:
            raise InputError(f"the sweep has more than the limit of {_MOST_RUNS} runs")
        return self

    def variants(
        self, configurations: Mapping[str, Configuration] | None = None
    ) -> list[variants.Variant]:
        """The models to try: configurations (by default its own) by methods by sweep."""
        chosen = configurations or self.configurations or {"all APs": Configuration()}
        settings = {name: own.model_dump(exclude_defaults=True) for name, own in chosen.items()}
        methods = self.methods or _USUAL_METHODS
        return variants.expand(settings, methods, self.sweep, _USUAL_KNN | self.knn.knn)

    def surveys(self) -> dict[str, Study]:
        """A study for each survey of the benchmark. Public ones that cannot be had are left out."""
        found = {}
        for name, source in self.benchmark.items():
            try:
                found[name] = self.model_copy(
                    update=dict(source) | {"benchmark": {}}
                )._with_public_files()
            except datasets.MissingData as missing:
                print(f"Leaving out {name}. {missing}", file=sys.stderr)
        if not found:
            raise datasets.MissingData("none of the benchmark's surveys is here")
        return found

    def basics(self, **kept: Any) -> Self:
        """The data and the validation alone, with the keys in `kept`: all that one run needs."""
        defaults = {key: Study.model_fields[key].default for key in _PLANNING}
        return self.model_copy(update=defaults | kept)

    def notebook(self, name: str | Path) -> Path:
        """Where a chapter is: in the `chapters` folder if there is one, or else in the package."""
        return (self.chapters or NOTEBOOKS) / name

    def plans(self, survey: Survey | None = None) -> list[FloorPlan]:
        """The floor plans. Given the survey as read, they are checked against it and in metres."""
        if not (self.floor_plan or self.floor_plans):
            return []
        plans = [
            FloorPlan.from_points(
                plan.image,
                [point.pixel for point in plan.control_points],
                [point.position for point in plan.control_points],
                plan.floor,
                plan.building,
            )
            for plan in self.floor_plans
        ]
        if self.floor_plan and self.floor_plan_extent:
            plans.append(FloorPlan.from_extent(self.floor_plan, self.floor_plan_extent, survey))
        return plans if survey is None else for_survey(plans, survey)

    def in_pixels(self, survey: Survey) -> bool:
        """Whether this survey's coordinates were clicked on the plans."""
        return bool(self.floor_plans) and (self.pixels or survey.unit == "px")

    def on_plans(self, survey: Survey) -> Survey:
        """The survey in metres, if its coordinates were clicked on the plans; else as it is."""
        if not self.in_pixels(survey):
            return survey
        return from_pixels(survey, self.plans())

    def with_files(self, moved: Callable[[str, Path], Path | None]) -> Self:
        """A copy that names `moved(key, path)` in place of each of its data files."""
        copy = self.model_copy(deep=True)
        for section in (copy, *copy.floor_plans, *copy.benchmark.values()):
            for key in (*FILE_KEYS, "image"):
                if path := getattr(section, key, None):
                    setattr(section, key, moved(key, path))
        return copy

    @property
    def data_files(self) -> list[Path]:
        """Every file or folder of data that it names."""
        found: list[Path] = []
        self.with_files(lambda _, path: found.append(path))
        return list(dict.fromkeys(found))

    @property
    def folder(self) -> Path:
        """Where its file is, or else the working folder."""
        return (self.file.parent if self.file else Path()).resolve()

    @property
    def has_own_methods(self) -> bool:
        """Whether it names a class, which may be in a module beside the study file."""
        return any("." in own["method"] for own in self.methods.values())

    def _with_public_files(self) -> Self:
        if not self.dataset or self.train:
            return self
        for key in ("train", "test", "access_points"):
            if (name := getattr(datasets.DATASETS[self.dataset], key)) and not getattr(self, key):
                with suppress(*[datasets.MissingData] if key == "access_points" else []):
                    setattr(self, key, datasets.fetch(name))
                    self.fetched = (*self.fetched, key)
        return self


def _named(given: Any, key: str, name_of: Callable[[str], str]) -> dict[str, Any]:
    """A mapping by name, from one or from a list of names, mappings and entries with `key`."""
    named = {}
    for entry in given if isinstance(given, list) else [given]:
        if not isinstance(entry, dict):
            entry = {str(entry): None}
        elif isinstance(entry.get(key), str):
            entry = dict(entry)
            entry = {str(entry.pop("name", name_of(entry[key]))): entry}
        for name, own in entry.items():
            if name in named:
                raise InputError(f"{name!r} comes twice; give each a `name`")
            named[name] = own
    return named


def _parameter(name: str, value: Any) -> Any:
    """Names of APs and parts stay text, and one alone stands for a list."""
    if name.rpartition(".")[2] in ("drop", "without"):
        return [str(each) for each in (value if isinstance(value, list) else [value]) if each]
    return typed(value)


def survey_name(path: str | Path) -> str:
    """What to call a study or a survey after its file.

    >>> survey_name("data/office.csv.gz")
    'office'
    """
    return Path(Path(path).resolve().name.removesuffix(".gz")).stem


def load_study(name: str | Path | None, **overrides: Any) -> Study:
    """A checked study, with every file that it names at hand.

    `name` is a built-in study, a public survey, a study file or a survey file. `overrides` replace
    its keys, and their paths count from the working folder.

    >>> [variant.label for variant in load_study("demo", methods=["knn"]).variants()]
    ['stronger MAC, knn', 'weaker MAC, knn', 'both, knn']
    """
    path, values = _find(name) if name else (None, {})
    folder = path.parent if path else Path()
    if "train" in overrides:
        values |= {"dataset": None, "simulated": False}
    with about(name or "the options"):
        try:
            study = Study.model_validate(values | overrides)
        except ValidationError as invalid:
            raise InputError(_cause(invalid)) from None
        study = study.with_files(lambda key, file: _locate(file, key not in overrides and folder))
        study.file = path
        study.chapters = study.chapters and _locate(study.chapters, folder)
        study.notebooks = [_locate(file, folder, NOTEBOOKS) for file in study.notebooks]
        study.only = [Path(chapter).stem for chapter in study.only]
        for chapter in study.only:
            require("chapter", chapter, sorted(n.stem for n in study.notebook("").glob("*.ipynb")))
        study.plans()
        _check_methods(study)
    return study._with_public_files()


def _find(name: str | Path) -> tuple[Path | None, dict[str, Any]]:
    """A study's file, if it has one, and its keys."""
    built_in = {path.stem: path for path in BUILT_IN.glob("*.yaml")}
    path = built_in.get(str(name), Path(name).expanduser())
    if name in datasets.DATASETS and not path.is_file():
        return None, {"dataset": name}
    if not path.exists():
        if path.suffix:
            raise InputError(f"{name}: no such file")
        raise unknown("study", name, sorted({*built_in, *datasets.DATASETS}))
    path = path / "study.yaml" if (path / "study.yaml").is_file() else path
    if path.suffix.lower() in (".yaml", ".yml"):
        return path, read_keys(path)
    if path.suffix.lower() == ".json":  # a study, or FIND3's scans
        with suppress(InputError):
            if (values := read_keys(path)).keys() & Study.model_fields.keys():
                return path, values
    return None, {"train": path}


def _locate(file: Path, folder: Path | Literal[False], packaged: Path = BUILT_IN) -> Path:
    """A copy of a built-in study still finds the files that the package carries for it."""
    own = (folder or Path()) / file.expanduser()
    if own.exists() or survey_files(own):
        return own
    ours = (packaged / file).resolve()
    if folder and ours.is_file() and {DATA.resolve(), NOTEBOOKS.resolve()} & set(ours.parents):
        return ours
    raise InputError(f"{own}: no such file")


def _check_methods(study: Study) -> None:
    if study.has_own_methods and str(study.folder) not in sys.path:
        sys.path.append(str(study.folder))
    if study.methods or study.sweep:
        variants.check(study.methods or _USUAL_METHODS, study.sweep)
    if not any(own["method"] == "knn" for own in (study.methods or _USUAL_METHODS).values()):
        for name in (name for name, own in study.configurations.items() if own.knn):
            raise InputError(f"configuration {name!r} has kNN settings, but methods has no knn")


def _cause(invalid: ValidationError) -> str:
    error = invalid.errors()[0]
    cause = error["msg"].removeprefix("Value error, ")
    if error["type"] == "literal_error":
        choices = re.findall(r"'([^']+)'", error["msg"])
        cause = str(unknown("value", error["input"], choices))
    place = (f"item {part + 1}" if isinstance(part, int) else part for part in error["loc"])
    return ": ".join([*place, cause])
