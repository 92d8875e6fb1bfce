import pytest
from filelock import FileLock

from lecture_lib.cli import main
from tests.browser.chromium import open_page, start_browser
from tests.browser.serving import serve
from tests.copies import ROOT


@pytest.fixture(scope="session")
def site(tmp_path_factory, worker_id):
    """Built once, whichever worker asks first."""
    own = tmp_path_factory.getbasetemp()
    shared = own if worker_id == "master" else own.parent
    with FileLock(shared / "site.lock"):
        if not (shared / "site").exists():
            assert main(["site", "--root", str(ROOT), "--out", str(shared / "site")]) == 0
    return shared / "site"


@pytest.fixture(scope="session")
def address(site):
    with serve(site) as address:
        yield address


@pytest.fixture(scope="module")
def browser():
    with start_browser() as browser:
        yield browser


@pytest.fixture
def page(browser):
    with open_page(browser) as page:
        yield page


@pytest.fixture
def quick_page(page):
    """It typesets no formulas and fetches no search excerpts, which is most of a page's work."""
    page.add_init_script("fetch = () => new Promise(() => {})")
    page.route("**/mathjax.js*", lambda route: route.fulfill(body=""))
    return page
