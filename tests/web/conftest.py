import os
import shutil

import pytest

from pcdist.distance.options import ExactOptions
from pcdist_app.web.report import render_report
from tests.service.conftest import make_api, make_settings, redis_server  # noqa: F401
from tests.service.processes import PATIENCE, Serve
from tests.web.tab import KEY, READ_KEY, Tab

BROWSERS = ("chromium", "chromium-browser", "google-chrome")
# Without the last two, Chromium calls its makers' servers.
FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]


def missing(what):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"The page's tests need {what}.")


# Not for the whole session: Playwright keeps an event loop running, beside which other tests cannot run theirs.
@pytest.fixture(scope="package")
def browser():
    try:
        from playwright.sync_api import sync_playwright
    except ImportError:
        missing("Playwright (pip install playwright)")
    if not (paths := [path for name in BROWSERS if (path := shutil.which(name))]):
        missing("chromium on PATH")
    with sync_playwright() as playwright:
        launched = playwright.chromium.launch(executable_path=paths[0], args=FLAGS)
        yield launched
        launched.close()


@pytest.fixture(scope="package")
def site(browser, tmp_path_factory):
    """`pcdist serve` with an API key, which every call of the page then has to carry."""
    with Serve(tmp_path_factory.mktemp("site"), api_keys=KEY, read_keys=READ_KEY) as served:
        served.http.headers["Authorization"] = f"Bearer {KEY}"
        yield served.ready()


@pytest.fixture(scope="package")
def context(browser):
    """The tabs share its cache of scripts, but no key."""
    shared = browser.new_context(reduced_motion="reduce")
    shared.set_default_timeout(1000 * PATIENCE)
    return shared


@pytest.fixture
def tab(context):
    """A test fails if its tab logged an error or called another origin."""
    opened = Tab(context.new_page())
    yield opened
    opened.page.close()
    assert opened.errors == []
    assert opened.foreign_requests() == []


@pytest.fixture
def open_report(tab, tmp_path):
    def opened(distance, explanation, p_name="p", q_name="q", **options):
        path = tmp_path / "report.html"
        text = render_report(distance, explanation, p_name=p_name, q_name=q_name, options=ExactOptions(**options))
        path.write_text(text, encoding="ascii")
        return tab.open(path.as_uri())

    return opened


@pytest.fixture
def page(tab, site):
    """The first view, in a tab that has the key."""
    tab.page.add_init_script(f"sessionStorage.setItem('pcdist-api-key', '{KEY}')")
    return tab.open(f"{site.url}/")
