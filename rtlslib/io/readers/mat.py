"""MATLAB bundles: a struct `database` with a training and a test matrix, and labels for each."""

import io

import numpy as np
import pandas as pd

from rtlslib.io.readers.sheet import Sheet, from_frame
from rtlslib.io.readers.source import File

SIGNATURE = b"MATLAB"
_LABELS = ["x", "y", "z", "floor", "building"]


def from_bundle(file: File, part: str) -> Sheet:
    from scipy.io import loadmat

    prefix = "training" if part == "train" else "test"
    try:
        database = loadmat(io.BytesIO(file.data))["database"]
        signals, labels = (np.asarray(database[prefix + name][0, 0]) for name in ("Macs", "Labels"))
        # The bundles name no APs, but their two matrices share one column order.
        aps = [f"wap{number + 1:03}" for number in range(signals.shape[1])]
        table = np.hstack([signals, labels[:, :5]], dtype=float)
    except Exception as error:  # SciPy raises many kinds on a damaged file
        cause = f"expected a struct 'database' with {prefix}Macs and {prefix}Labels"
        raise file.error(f"{cause} ({error})") from None
    return from_frame(pd.DataFrame(table, columns=aps + _LABELS[: labels.shape[1]]), file.name)
