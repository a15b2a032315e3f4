"""Model files: a zip of one JSON document and NumPy arrays. Data only, so safe to open."""

import io
import json
import zipfile
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

import rtlslib
from rtlslib.errors import InputError, require
from rtlslib.files import check_size, replacing, require_ours
from rtlslib.models import METHODS, locator, method_of, migration
from rtlslib.models.base import Locator
from rtlslib.survey import Survey

VERSION = 3
_FORMAT = "rtlslib model"
_LABEL_TYPES = {"Int64": "Int64", "boolean": "boolean"}  # every other label is text


def require_savable(model: Locator, path: str | Path) -> None:
    """Refuse a model that holds code, and a `path` that holds anything but a model."""
    if (method := method_of(model)) not in METHODS:
        raise InputError(
            f"a model file holds no code, so it cannot hold {method}; only {', '.join(METHODS)}"
        )
    if any(map(callable, model.get_params().values())):
        raise InputError("a model file holds no code, so it cannot hold a function as a parameter")
    require_ours(path, _is_model_file, "a model")


def _is_model_file(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive, archive.open("model.json") as document:
            return _FORMAT.encode() in document.read(100)
    except zipfile.BadZipFile, KeyError:
        return False


def save_model(model: Locator, path: str | Path) -> None:
    """Write a fitted model. It replaces only another model, which stays whole until this one is."""
    require_savable(model, path)
    model.prepare(_probe([]))
    arrays: list[np.ndarray] = []
    document = {
        "format": _FORMAT,
        "version": VERSION,
        "written_by": rtlslib.__version__,
        **_describe(model, arrays),
    }
    with replacing(path) as file, zipfile.ZipFile(file, "w") as archive:
        # A ZipInfo has a fixed date, so the same model gives the same bytes.
        archive.writestr(zipfile.ZipInfo("model.json"), json.dumps(document), zipfile.ZIP_DEFLATED)
        for number, array in enumerate(arrays):
            np.save(buffer := io.BytesIO(), array, allow_pickle=False)
            member = zipfile.ZipInfo(f"{number}.npy")
            archive.writestr(member, buffer.getvalue(), zipfile.ZIP_DEFLATED, compresslevel=1)


def load_model(path: str | Path) -> Locator:
    """The model in a file from this release or an earlier one."""
    if not Path(path).is_file():
        raise InputError(f"{path}: no such file")
    try:
        with zipfile.ZipFile(path) as archive:
            check_size(sum(member.file_size for member in archive.infolist()), path)
            document = json.loads(archive.read("model.json"))
            if document["format"] != _FORMAT:
                raise ValueError(document["format"])
            if document["version"] > VERSION:
                raise _Newer(document["version"])
            model = _build(document, archive, document["version"])
        model.predict(_probe(model.aps_[:1]))  # parts that do not fit together fail here
    except _Newer as newer:
        raise InputError(
            f"{path}: this model has format {newer}, newer than the {VERSION} that "
            f"rtlslib {rtlslib.__version__} reads; upgrade rtlslib"
        ) from None
    except Exception as error:  # a stranger's file may be wrong in any way
        detail = str(error).removeprefix(f"{path}: ")
        raise InputError(f"{path}: damaged, or not an rtlslib model ({detail})") from None
    return model


def _describe(model: Locator, arrays: list[np.ndarray]) -> dict[str, Any]:
    learnt = {name: value for name, value in vars(model).items() if name.endswith("_")}
    rooms = {"rooms": _describe(learnt.pop("rooms_"), arrays)} if "rooms_" in learnt else {}
    parts = {"params": _encode(model.get_params(), arrays), "learnt": _encode(learnt, arrays)}
    return {"method": method_of(model), **parts, **rooms}


def _build(document: dict[str, Any], archive: zipfile.ZipFile, version: int) -> Locator:
    require("method", document["method"], METHODS)  # so that a file can have nothing imported
    params, learnt = (_decode(document[part], archive) for part in ("params", "learnt"))
    migration.upgrade(version, document["method"], params, learnt)
    if "rooms" in document:
        learnt["rooms_"] = _build(document["rooms"], archive, version)
    model = locator(document["method"], **params)
    vars(model).update({name: learnt[name] for name in learnt if name.endswith("_")})
    model.check()
    return model


class _Newer(Exception):
    pass


def _probe(aps: list[str]) -> Survey:
    readings = pd.DataFrame({"scan": 0, "ap": pd.Series(aps, dtype="str"), "dbm": -60.0})
    return Survey(pd.DataFrame(index=[0]), readings)


def _encode(value: Any, arrays: list[np.ndarray]) -> Any:
    """JSON in which every container is an object with one key, the container's kind."""

    def each(values: Any) -> list[Any]:
        return [_encode(item, arrays) for item in values]

    if isinstance(value, dict):
        return {"dict": each(value.items())}
    if isinstance(value, list | tuple):
        return {"list" if isinstance(value, list) else "tuple": each(value)}
    if isinstance(value, np.ndarray):
        arrays.append(value)
        return {"array": len(arrays) - 1}
    if sparse.issparse(value):
        matrix = value if value.format == "csc" else value.tocsr()
        return {matrix.format: each([matrix.data, matrix.indices, matrix.indptr, matrix.shape])}
    if isinstance(value, pd.DataFrame):
        return {"table": each([{name: value[name] for name in value}, len(value)])}
    if isinstance(value, pd.Series):
        if isinstance(value.dtype, np.dtype) and value.dtype != object:
            return _encode(value.to_numpy(), arrays)
        codes, labels = pd.factorize(value)
        return {"labels": each([codes, labels.tolist(), str(value.dtype)])}
    return value.item() if isinstance(value, np.generic) else value


def _decode(node: Any, archive: zipfile.ZipFile) -> Any:
    if not isinstance(node, dict):
        return node
    ((kind, content),) = node.items()
    if kind == "array":
        return np.load(io.BytesIO(archive.read(f"{content}.npy")), allow_pickle=False)
    parts = [_decode(item, archive) for item in content]
    if kind in ("csr", "csc"):
        build = sparse.csr_array if kind == "csr" else sparse.csc_array
        matrix = build(tuple(parts[:3]), shape=parts[3])
        matrix.check_format()  # SciPy's compiled loops trust these indices
        return matrix
    if kind == "table":
        return pd.DataFrame(parts[0], index=pd.RangeIndex(parts[1]))
    if kind == "labels":
        return pd.array(parts[1], _LABEL_TYPES.get(parts[2], "str")).take(parts[0], allow_fill=True)
    return {"dict": dict, "list": list, "tuple": tuple}[kind](parts)
