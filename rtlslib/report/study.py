"""The study file: which data, which MAC configurations, and which parameters to sweep."""

import re
from contextlib import suppress
from itertools import product
from pathlib import Path
from typing import Any, Literal, Self

import yaml
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from rtlslib.errors import InputError, require, unknown
from rtlslib.files import DATA, NOTEBOOKS
from rtlslib.io import datasets

FILE_KEYS = ("train", "test", "access_points", "fold_file", "floor_plan")
_MOST_RUNS = 2000


class _Section(BaseModel):
    model_config = ConfigDict(extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _known_keys(cls, values: Any) -> Any:
        values = values or {}
        if not isinstance(values, dict):
            raise InputError("expected keys with values, such as `train: survey.csv`")
        for key in values:
            require("key", key, cls.model_fields)
        return {key: None if value in ("", "null", "~") else value for key, value in values.items()}


class KNNSettings(_Section):
    headings: int | None = Field(default=None, ge=1, le=8)
    metric: Literal["euclidean", "manhattan", "cosine", "sorensen"] | None = None
    representation: Literal["positive", "normalized", "exponential", "powed"] | None = None
    weights: Literal["uniform", "inverse", "inverse-square"] | None = None

    @property
    def knn(self) -> dict[str, Any]:
        return self.model_dump(include=set(KNNSettings.model_fields), exclude_none=True)


class Configuration(KNNSettings):
    keep: list[str] = []
    drop: list[str] = []
    select: Literal["mobile", "all", "routers"] | None = None


class Explore(_Section):
    points: list[tuple[float, float]] = []  # where to look at signals closely
    compare: list[str] = Field(default=[], max_length=2)  # two MACs to set side by side


class Study(_Section):
    """docs/study-files.md describes each key."""

    title: str | None = None
    question: str | None = None
    dataset: str | None = None
    simulated: bool = False
    train: Path | None = None
    test: Path | None = None
    access_points: Path | None = None
    columns: dict[str, str] = {}
    unheard: float | None = None
    most_heard: int | None = Field(default=None, ge=1)
    floor_plan: Path | None = None
    floor_plan_extent: tuple[float, float, float, float] | None = None
    explore: Explore = Explore()

    average: bool = False
    group_by: Literal["position", "user", "device", "day", "walk"] | None = None
    folds: int = Field(default=5, ge=2)
    repeats: int = Field(default=1, ge=1, le=100)
    seed: int = Field(default=0, ge=0)
    fold_file: Path | None = None
    criterion: Literal["mean", "sse"] = "mean"
    protocol: str | None = None

    knn: KNNSettings = KNNSettings()
    configurations: dict[str, Configuration] = {}
    sweep: dict[str, list[str | int]] = {}
    notebooks: list[Path] = []
    references: list[str] = []
    benchmark: list[str] = []

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for name in filter(None, [self.dataset, *self.benchmark]):
            require("public survey", name, datasets.DATASETS)
        for parameter, values in self.sweep.items():
            require("sweep parameter", parameter, KNNSettings.model_fields)
            checked = (KNNSettings.model_validate({parameter: value}) for value in values)
            self.sweep[parameter] = list(
                dict.fromkeys(getattr(each, parameter) for each in checked)
            )
            if not values:
                raise InputError(f"the sweep has no values for {parameter}")
        if len(self.sweep_points) * len(self.configurations) > _MOST_RUNS:
            raise InputError(f"the sweep has more than the limit of {_MOST_RUNS} runs")
        if not (self.train or self.dataset or self.simulated or self.benchmark):
            raise InputError("name the survey with `train: FILE`")
        if self.floor_plan and not self.floor_plan_extent:
            raise InputError("floor_plan needs floor_plan_extent: [left, right, bottom, top]")
        return self

    @property
    def sweep_points(self) -> list[dict[str, Any]]:
        return [
            dict(zip(self.sweep, point, strict=True)) for point in product(*self.sweep.values())
        ]

    @property
    def files(self) -> dict[str, Path]:
        return {key: path for key in FILE_KEYS if (path := getattr(self, key))}


class _TextLoader(yaml.BaseLoader):
    """Every value stays text, so a MAC such as 10:20 is not read as the number 620."""

    def construct_mapping(self, node: Any, deep: bool = False) -> dict[Any, Any]:
        keys = [key.value for key, _ in node.value]
        for number, (key, _) in enumerate(node.value):
            if key.value in keys[:number]:
                raise yaml.MarkedYAMLError(None, None, f"{key.value!r} comes twice", key.start_mark)
        return super().construct_mapping(node, deep)


def load_study(name: str | Path | None, **overrides: Any) -> Study:
    """A built-in study or a YAML file, checked, with every file that it names at hand."""
    built_in = {path.stem: path for path in (DATA / "studies").glob("*.yaml")}
    path = built_in.get(str(name), Path(name or ""))
    if name is None:
        values = {}
    elif path.is_file():
        values = _read(path)
    elif name in datasets.DATASETS:
        values = {"dataset": name}
    elif path.suffix:
        raise InputError(f"{name}: no such file")
    else:
        raise unknown("study", name, sorted({*built_in, *datasets.DATASETS}))

    try:
        study = Study.model_validate(values | overrides)
    except ValidationError as invalid:
        raise InputError(f"{name or 'the options'}: {_cause(invalid)}") from None
    for key, file in study.files.items():
        if key not in overrides:
            setattr(study, key, path.parent / file.expanduser())
    study.notebooks = [
        path.parent / file if (path.parent / file).exists() else NOTEBOOKS / file
        for file in study.notebooks
    ]
    for file in [*study.files.values(), *study.notebooks]:
        if not file.exists():
            raise InputError(f"{file}: no such file")
    if "train" in overrides:
        study.dataset, study.simulated = None, False
    elif study.dataset and not study.train:
        _fetch(study, datasets.DATASETS[study.dataset])
    return study


def _read(path: Path) -> dict[str, Any]:
    if path.suffix.lower() not in (".yaml", ".yml", ".json"):
        raise InputError(f"{path}: is no study file; for a survey, use --train {path}")
    try:
        values = yaml.load(path.read_bytes(), _TextLoader) or {}
    except yaml.YAMLError as error:
        mark = getattr(error, "problem_mark", None)
        line = f", line {mark.line + 1}" if mark else ""
        raise InputError(f"{path}{line}: {getattr(error, 'problem', 'is not UTF-8')}") from None
    if not isinstance(values, dict):
        raise InputError(f"{path}: expected keys with values, such as `train: survey.csv`")
    return values


def _cause(invalid: ValidationError) -> str:
    error = invalid.errors()[0]
    cause = error["msg"].removeprefix("Value error, ")
    if error["type"] == "literal_error":
        choices = re.findall(r"'([^']+)'", error["msg"])
        cause = str(unknown("value", error["input"], choices))
    return ": ".join([*map(str, error["loc"]), cause])


def _fetch(study: Study, dataset: datasets.Dataset) -> None:
    study.train = datasets.fetch(dataset.train)
    if dataset.test and not study.test:
        study.test = datasets.fetch(dataset.test)
    if dataset.access_points and not study.access_points:
        with suppress(datasets.MissingData):
            study.access_points = datasets.fetch(dataset.access_points)
