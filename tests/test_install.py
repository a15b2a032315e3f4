"""The project, installed away from its checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet"]
OFFLINE = ["--no-deps", "--no-build-isolation", "--no-index"]


@pytest.fixture(scope="module")
def repository(tmp_path_factory):
    folder = tmp_path_factory.mktemp("repository")
    for name in ("rtlslib", "notebooks", "data"):
        shutil.copytree(ROOT / name, folder / name)
    for name in ("pyproject.toml", "README.md", "LICENSE", ".gitignore"):
        shutil.copy(ROOT / name, folder)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.org"]
    for words in (["init", "-q"], ["add", "."], ["commit", "-qm", "test"]):
        subprocess.run([*git, *words], cwd=folder, check=True)
    return folder


def install(source, folder):
    subprocess.run([*PIP, "install", *OFFLINE, "--target", folder, source], check=True)
    return {
        path.relative_to(folder): path.read_bytes()
        for path in (folder / "rtlslib").rglob("*.*")
        if path.suffix != ".pyc"
    }


def test_a_bare_report_from_a_wheel_or_a_git_url_falls_back_to_the_demo(repository, tmp_path):
    subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", tmp_path, repository], check=True)
    from_wheel = install(next(tmp_path.glob("*.whl")), site := tmp_path / "wheel")
    assert install(f"git+{repository.as_uri()}", tmp_path / "git") == from_wheel
    assert Path("rtlslib/data/mannheim/study_folds.csv") in from_wheel

    (empty := tmp_path / "empty").mkdir()
    env = os.environ | {"PYTHONPATH": str(site), "RTLS_DATA": "", "XDG_CACHE_HOME": str(tmp_path)}
    env["MPLBACKEND"] = "Agg"  # which must not cost the report its figures

    def run(*words):
        return subprocess.run(words, cwd=empty, env=env, capture_output=True, text=True)

    assert str(site) in run(sys.executable, "-c", "import rtlslib; print(rtlslib.__file__)").stdout
    named = run(site / "bin" / "rtls", "report", "mannheim")
    assert (named.returncode, list(empty.iterdir())) == (1, [])
    bare = run(site / "bin" / "rtls", "report")
    assert bare.returncode == 0, bare.stderr
    assert "RTLS_DATA" in bare.stderr
    page = (empty / "reports" / "demo" / "report.html").read_text("utf-8")
    assert "<h1>Locating by Wi-Fi in a simulated building</h1>" in page
    assert page.count("<img") > 15
