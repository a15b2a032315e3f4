"""The two searches give the same neighbours, and the compiled one costs a small job nothing."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from scipy import sparse
from scipy.spatial.distance import cdist

import rtlslib
from rtlslib.search import METRICS, Index

SCIPY = {"manhattan": "cityblock", "sorensen": "braycurtis"}


def nearest(index, queries, k, compiled):
    with patch.object(Index, "_compiling_pays", return_value=compiled):
        return index.nearest(sparse.csr_array(queries), k)


@pytest.mark.parametrize("metric", METRICS)
@given(
    seed=st.integers(0, 1000),
    count=st.sampled_from([1, 31, 256, 257, 900]),
    aps=st.sampled_from([1, 4, 7, 30]),
    k=st.sampled_from([1, 5, 40, 300]),
    step=st.sampled_from([1, 0.5, 1 / 3, 0.1]),
    unheard=st.sampled_from([0, 0.02]),
)
@example(seed=695, count=1, aps=1, k=1, step=1, unheard=0)  # neither scan hears anything
def test_both_searches_find_the_same_neighbours_and_ties(
    metric, seed, count, aps, k, step, unheard
):
    generator, k = np.random.default_rng(seed), min(k, count)
    known, asked = (generator.integers(0, 5, (rows, aps)) * float(step) for rows in (count, 20))
    index = Index(sparse.csr_array(known), metric, unheard)
    lists, tiles = (nearest(index, asked, k, compiled) for compiled in (False, True))
    np.testing.assert_array_equal(lists, tiles)
    if unheard:  # SciPy has no distance between two empty scans
        expected = cdist(asked + unheard, known + unheard, SCIPY.get(metric, metric))
        np.testing.assert_allclose(tiles[0], np.sort(expected)[:, :k], atol=1e-5)


@pytest.mark.parametrize("compiled", [False, True])
def test_a_tie_goes_to_the_earlier_fingerprint(compiled):
    known, asked = (np.random.default_rng(n).integers(1, 4, (n, 3)) * 1.0 for n in (3000, 300))
    rows = nearest(Index(sparse.csr_array(known), "manhattan"), asked, 150, compiled)[1]
    expected = np.argsort(cdist(asked, known, "cityblock"), kind="stable")[:, :150]
    np.testing.assert_array_equal(rows, expected)


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("step", [1, 0.1])
def test_skipping_tiles_loses_no_neighbour(metric, step):
    generator = np.random.default_rng(0)
    places, sites = generator.uniform(0, 100, (20_200, 2)), generator.uniform(0, 100, (8, 2))
    levels = np.maximum(generator.normal(60 - cdist(places, sites), 2).round(), 0)
    known, asked = levels[200:], levels[:200]
    rows = nearest(Index(sparse.csr_array(known * step), metric), asked * step, 9, True)[1]
    expected = np.argsort(cdist(asked, known, SCIPY.get(metric, metric)), kind="stable")[:, :9]
    np.testing.assert_array_equal(rows, expected)


@pytest.mark.parametrize("method", ["knn", "radiomap"])
def test_a_small_survey_never_loads_numba(cases, method):
    code = "import sys, rtlslib.cli as c; c.main(sys.argv[1:]); sys.exit('numba' in sys.modules)"
    arguments = ["evaluate", cases / "office.csv", "--method", method]
    subprocess.run([sys.executable, "-c", code, *arguments], check=True, capture_output=True)


def test_loops_compile_where_nothing_can_be_written(tmp_path):
    shutil.copy(Path(rtlslib.__file__).with_name("compiled.py"), tmp_path)
    (tmp_path / "loop.py").write_text("import compiled\n@compiled.compiled\ndef f(n): return n + 1")
    # A file where a folder is wanted stops root too, which permissions would not.
    (blocked := tmp_path / "__pycache__").touch()
    homes = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    command = [sys.executable, "-c", "import loop; print(loop.f(1))"]
    assert subprocess.check_output(command, cwd=tmp_path, env=os.environ | homes) == b"2\n"


@pytest.mark.skipif(sys.platform != "linux", reason="forks")
def test_a_forked_process_can_search_after_its_parent_has():
    code = """
import multiprocessing, numpy, scipy.sparse, rtlslib.search
known = scipy.sparse.csr_array(numpy.eye(1000))
def search(): return rtlslib.search.Index(known, "euclidean").nearest(known, 1)[1].sum()
print(search(), multiprocessing.get_context("fork").Pool(1).apply_async(search).get(60))
"""
    assert subprocess.check_output([sys.executable, "-c", code]).split() == [b"499500"] * 2
