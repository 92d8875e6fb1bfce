"""The real site, in a browser with no route to the web."""

import re
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import pytest

from lecture_lib.cli import main
from tests.browser.chromium import open_page
from tests.copies import ROOT

pytestmark = pytest.mark.browser


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    assert main(["site", "--root", str(ROOT), "--out", str(folder)]) == 0
    return folder


@pytest.fixture(scope="module")
def address(site):
    handler = partial(SimpleHTTPRequestHandler, directory=site)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


@pytest.fixture(scope="module")
def page():
    with open_page() as page:
        yield page


def pages(site):
    return sorted(path for path in site.rglob("*.html") if "_static" not in path.parts)


def test_every_local_link_and_picture_leads_somewhere(site):
    assert len(pages(site)) > 30
    for path in pages(site):
        html = path.read_text(encoding="utf-8")
        for target in re.findall(r'<(?:a|img) [^>]*?(?:href|src)="([^"#?:]+)["#?]', html):
            assert (path.parent / unquote(target)).exists(), (path, target)


def test_every_formula_renders_offline(site, address, page):
    with_formulas = [p for p in pages(site) if 'class="math ' in p.read_text(encoding="utf-8")]
    assert len(with_formulas) > 10
    for path in with_formulas:
        page.goto(f"{address}/{path.relative_to(site).as_posix()}")
        page.wait_for_function("!document.querySelector('.math:not(:has(mjx-container))')")
        assert page.locator("mjx-merror").count() == 0, path
    assert not [url for url in page.outside if not re.search("mybinder.org|shields.io", url)]


@pytest.mark.parametrize(
    ("edition", "query", "lesson"),
    [
        ("zh/", "校对", "01_causal_mask"),
        ("zh/", "前瞻掩码", "01_causal_mask"),
        ("zh/", "熵", "01_causal_mask"),
        ("zh/", "KV 缓存", "glossary"),
        ("", "proofreaders", "01_causal_mask"),
        ("", "苹果", "02_three_architectures"),
        ("zh/", "量子色动力学", None),
    ],
)
def test_search(address, page, edition, query, lesson):
    page.goto(f"{address}/{edition}search.html?q={query}")
    page.locator("#search-results .search-summary:not(:empty)").wait_for()
    found = page.locator("#search-results li a").evaluate_all("links => links.map(a => a.href)")
    assert any(f"{edition}notebooks/{lesson}.html" in url for url in found) if lesson else not found


def test_the_editions_link_to_each_other(address, page):
    page.goto(f"{address}/index.html")
    for link in ("1 · The causal mask", "中文版", "本课练习", "English"):
        page.locator("article").get_by_role("link", name=link, exact=True).first.click()
        page.wait_for_load_state()
    assert page.url == f"{address}/exercises/01_causal_mask.html"
