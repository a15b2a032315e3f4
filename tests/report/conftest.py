import os
import shutil

import pytest
from playwright.sync_api import sync_playwright
from stand_ins import Project

from rtlslib.cli import main
from rtlslib.report import processes


@pytest.fixture(scope="session")
def built(tmp_path_factory, cases):
    project = Project(tmp_path_factory.mktemp("project")).create(cases / "office.csv")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(processes, "WARM", ())
        assert main([str(word) for word in project.arguments]) == 0
    return project.folder


@pytest.fixture
def project(built, tmp_path, monkeypatch):
    """A built study of trivial notebooks, whose kernels need no library."""
    monkeypatch.setattr(processes, "WARM", ())
    return Project(shutil.copytree(built, tmp_path / "project"))


@pytest.fixture
def browse():
    """Open a report in headless Chromium at a phone's width, and check what every report owes."""
    chromium = shutil.which("chromium") or shutil.which("google-chrome")
    if not chromium and not os.environ.get("RTLS_REQUIRE_ALL"):
        pytest.skip("needs chromium on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium)

        def open_report(path):
            page, requests = browser.new_page(viewport={"width": 360, "height": 740}), []
            page.on("request", lambda request: requests.append(request.url))
            page.goto(path.as_uri())

            def each(selector, expression):
                return page.eval_on_selector_all(selector, f"all => all.map(e => {expression})")

            assert [url for url in requests if not url.startswith("data:")] == [path.as_uri()]
            assert all(each("img", "e.naturalWidth > 0 && e.alt.length > 10"))
            assert all(each("a", "!!document.getElementById(e.getAttribute('href').slice(1))"))
            assert page.evaluate("document.documentElement.scrollWidth") <= 360
            assert page.locator("script, details[open]").count() == 0
            text = page.inner_text("body")
            for leak in (
                "Warning",
                "Traceback",
                " nan",
                "None",
                "\\",
                "**",
                path.parent.as_posix(),
            ):
                assert leak not in text
            return page, text

        yield open_report
