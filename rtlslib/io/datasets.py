"""The public surveys: found under RTLS_DATA, else in the cache, else downloaded and checked."""

import os
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from rtlslib.errors import InputError, require
from rtlslib.files import sha256

if TYPE_CHECKING:
    from rtlslib.survey import Survey

HOST = "https://raw.githubusercontent.com"
_MANNHEIM = "scottherford/MSDSQTW/befb62b1cdedf4cdad9f9c2fb0b0d95c893ec104"
_PLAN = "njlytal/STA250_HW4/c431fd7884adbef41bb7857b69650a6d29e4954b"
_UJI = "andrejvysny/ujiindoorloc-capstone/54a38ccc8b28494afa6ce7a2c7ce71db93c3deda/data"
_BUNDLES = "darwinquezada/SURIMI/d8fa76a3502b1697a5b03aa4639bf1991b0f6c3c/original_datasets"
_CETC = "renwudao24/SODIndoorLoc/bfe8f63f55957cc25b23ba91c408ae345a3fb0b7/CETC331"

# Each file's folder at the host, pinned to a commit, and its SHA-256.
DOWNLOADS = {
    "mannheim/offline.final.trace.txt.zip": (
        _MANNHEIM,
        "51f0fe6e1fd091baf7407d0739dadb35f42dc6bebd65e5759ce64d32f11dc1dc",
    ),
    "mannheim/online.final.trace.txt": (
        _MANNHEIM,
        "9e6ff7cf554190fb8a081334fd923c3be5c00e46fcad1baf04580716be80170d",
    ),
    "mannheim/building.png": (
        _PLAN,
        "2e6725d575e74b45ddbef244accad11dc22cd34b69c4cd1280ebb92c88884820",
    ),
    "ujiindoorloc/ujiindoorloc.zip": (
        _UJI,
        "893512b82dfd7a7c345d84195b1c8019fbca0fa0d7820ce491ce5aa45ec3782f",
    ),
    "tampere/TUT1.mat": (
        _BUNDLES,
        "c670b388b58404016da727dcbda442d1a8d8a6a136e832fdd650cc2ddd710f15",
    ),
    "tampere/TUT3.mat": (
        _BUNDLES,
        "d6d4c29e5f7f508c0dc35ddbb8d64baeffaf5b562ce9c6f2af03604276bf8bbb",
    ),
    "tampere/TUT6.mat": (
        _BUNDLES,
        "72a3d1455b7d3bbc522acc71a033b3add490b856a6efef7ac21c8994a3d1ca26",
    ),
    "dsi/DSI1.mat": (_BUNDLES, "b14a9b2273f585b039cecefd557896484eb7191721d294f96f426fe9d6990ff6"),
    "library/LIB1.mat": (
        _BUNDLES,
        "05a6966cf6dfdbeb91f41bb451ec579f60c5604c49406c58e01778f06689349c",
    ),
    "cetc331/Training_CETC331.csv": (
        _CETC,
        "c5975a9e2c8fe03e0ce8ec11175d005032867f6267747dfeae7f2ca1720a143e",
    ),
    "cetc331/Testing_CETC331.csv": (
        _CETC,
        "3832048128c8f772438020ee38c38e2b4b0bf4d8591c3fa32d5322d390c86388",
    ),
}
_BY_HAND = {
    "ipin2016": "write ipftrain, ipftest and ipfpwap of the CRAN package ipft 0.7.2 as "
    "train.csv, test.csv and access_points.csv",
    "mall-walks": "zip data/site2/F2 of github.com/location-competition/"
    "indoor-location-competition-20 as site2-F2.zip",
}


@dataclass(frozen=True)
class Dataset:
    title: str
    train: str
    test: str | None
    credit: str
    access_points: str | None = None  # used when it is there
    note: str | None = None


def _bundle(title: str, path: str, credit: str) -> Dataset:
    return Dataset(
        title, path, path, f"{credit} In the bundle by Quezada-Gaibor et al., CC BY 4.0."
    )


DATASETS = {
    "mannheim": Dataset(
        "Mannheim",
        "mannheim/offline.final.trace.txt.zip",
        "mannheim/online.final.trace.txt",
        "King, Kopf, Haenselmann, Lubberger and Effelsberg. CRAWDAD data set mannheim/compass. "
        "doi:10.15783/c7js3p.",
    ),
    "ujiindoorloc": Dataset(
        "UJIIndoorLoc",
        "ujiindoorloc/ujiindoorloc.zip",
        "ujiindoorloc/ujiindoorloc.zip",
        "Torres-Sospedra et al. UJIIndoorLoc. IPIN 2014; UCI repository, data set 310. CC BY 4.0.",
        note="Its coordinates are Web Mercator metres, each 0.766 m on the ground. The literature "
        "scores in these units, and so do we.",
    ),
    "ipin2016": Dataset(
        "IPIN2016",
        "ipin2016/train.csv",
        "ipin2016/test.csv",
        "The students and teachers of the IPIN 2016 tutorial; published by Sansano and Montoliu "
        "in the R package ipft, GPL 2 or later.",
        "ipin2016/access_points.csv",
    ),
    "dsi1": _bundle(
        "DSI1", "dsi/DSI1.mat", "Moreira, Silva and Torres-Sospedra. doi:10.5281/zenodo.3778646."
    ),
    "lib1": _bundle("LIB1", "library/LIB1.mat", "Mendoza-Silva et al. doi:10.5281/zenodo.1066040."),
    "tut1": _bundle("TUT1", "tampere/TUT1.mat", "Shrestha, Talvitie and Lohan. ICL-GNSS 2013."),
    "tut3": _bundle("TUT3", "tampere/TUT3.mat", "Lohan et al. Zenodo record 889797."),
    "tut6": _bundle("TUT6", "tampere/TUT6.mat", "Lohan. doi:10.5281/zenodo.3819917."),
    "cetc331": Dataset(
        "CETC331",
        "cetc331/Training_CETC331.csv",
        "cetc331/Testing_CETC331.csv",
        "Bi et al. SODIndoorLoc. doi:10.1186/s43020-022-00086-y.",
        "cetc331/access_points.csv",
    ),
    "walks": Dataset(
        "Mall walks",
        "mall-walks/site2-F2.zip",
        None,
        "XYZ10 and Microsoft. Indoor Location Competition 2.0, sample data. MIT licence.",
    ),
}


class MissingData(InputError):
    """A public survey is not on this machine and cannot be fetched."""


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "rtlslib"


def fetch(name: str) -> Path:
    """The local path of a public file such as "dsi/DSI1.mat"."""
    if (folder := os.environ.get("RTLS_DATA")) and Path(folder, name).exists():
        return Path(folder, name).resolve()
    cached = cache_folder() / name
    fix = f"Put it at {name} in a folder and set RTLS_DATA to that folder"
    if name not in DOWNLOADS:
        if cached.exists():
            return cached
        how = _BY_HAND.get(name.split("/")[0], "it is not a public survey's file")
        raise MissingData(f"{name} is not here and has no download: {how}. {fix}.")

    place, checksum = DOWNLOADS[name]
    url = f"{HOST}/{place}/{cached.name}"
    if cached.exists() and sha256(cached) == checksum:
        return cached
    if os.environ.get("RTLS_OFFLINE", "0") not in ("", "0"):
        raise MissingData(f"{name} is not here and RTLS_OFFLINE is set. Get it from {url}. {fix}.")
    import pooch

    pooch.get_logger().setLevel("WARNING")
    print(f"Downloading {name}", file=sys.stderr)
    try:
        downloader = pooch.HTTPDownloader(progressbar=True, timeout=15)
        pooch.retrieve(url, checksum, cached.name, cached.parent, downloader=downloader)
    except (OSError, ValueError) as error:
        cause = (
            "the download broke off or never began"
            if isinstance(error, OSError)
            else ("the download has the wrong checksum")
        )
        raise MissingData(f"{name}: {cause}. Get it from {url}. {fix}.") from None
    return cached


def load(name: str) -> "tuple[Survey, Survey | None]":
    """A public survey's training and test sets, as read, before any cleaning."""
    from rtlslib.io.readers import read_survey

    require("survey", name, DATASETS)
    dataset = DATASETS[name]
    train = read_survey(fetch(dataset.train))
    return train, read_survey(fetch(dataset.test), part="test") if dataset.test else None
