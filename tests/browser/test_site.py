"""The real site, in a browser with no route to the web."""

import re
from urllib.parse import unquote
from zipfile import ZipFile

import pytest

from tests.sampled import exhaustive

pytestmark = pytest.mark.browser
PHONE, LAPTOP = {"width": 390, "height": 844}, {"width": 1280, "height": 800}
# What sticks out of the page, is cut off, or is drawn too small to read.
LAYOUT_FAULTS = """() => [
  ...document.documentElement.scrollWidth > innerWidth ? ["the page scrolls sideways"] : [],
  ...[...document.querySelectorAll("div.math")].filter((box) =>
    box.querySelector("mjx-math").getBoundingClientRect().width > box.clientWidth + 1
  ).map((box) => `a formula of ${box.scrollWidth} pixels`),
  ...[...document.querySelectorAll("article img")].filter((image) =>
    image.alt.length < 20 ||
    (image.offsetWidth &&
      image.offsetWidth < 0.7 * (image.getAttribute("width") ?? image.naturalWidth))
  ).map((image) => `a picture: ${image.alt}`),
]"""
# Each text in an output or a form whose colour is near that of whatever lies behind it.
FAINT_TEXTS = """() => {
  const parts = (colour) => colour.match(/[\\d.]+/g).map(Number);
  const light = ([r, g, b]) => [r, g, b].map((c) => (c / 255) ** 2.2)
    .reduce((sum, c, n) => sum + c * [0.2126, 0.7152, 0.0722][n], 0.05);
  const behind = (e) => {
    const colour = parts(getComputedStyle(e).backgroundColor);
    return (colour[3] ?? 1) > 0.5 ? colour : behind(e.parentElement);
  };
  return [...document.querySelectorAll("article :is(.cell_output, form) :not(script, style)")]
    .filter((e) => e.offsetWidth && [...e.childNodes].some((n) => n.data?.trim()))
    .filter((e) => {
      const ratio = light(parts(getComputedStyle(e).color)) / light(behind(e));
      return Math.max(ratio, 1 / ratio) < 3;
    }).map((e) => e.outerHTML.slice(0, 200));
}"""
OPEN_ALL = "document.querySelectorAll('.tag_waits').forEach((e) => e.classList.add('opened'))"


def pages(site):
    return sorted(path for path in site.rglob("*.html") if "_static" not in path.parts)


def test_every_local_link_and_picture_leads_somewhere(site):
    assert len(pages(site)) > 30
    for path in pages(site):
        html = path.read_text(encoding="utf-8")
        for target in re.findall(r'<(?:a|img) [^>]*?(?:href|src)="([^"#?:]+)["#?]', html):
            assert (path.parent / unquote(target)).exists(), (path, target)


def test_each_page_is_light_and_the_front_page_offers_the_course(site):
    assert max(path.stat().st_size for path in pages(site)) < 1.9e6  # pictures are in the page
    front = (site / "index.html").read_text(encoding="utf-8")
    assert 'href="decoder-course.zip"' in front and "environment_table" not in front
    with ZipFile(site / "decoder-course.zip") as archive:
        names = archive.namelist()
    assert "decoder-course/course.py" in names and not any("solutions" in name for name in names)


@pytest.mark.parametrize("chinese", [False, exhaustive(True)])
def test_every_page_is_whole_and_legible_offline_on_a_phone_and_a_laptop(
    site, address, page, chinese
):
    own = [p for p in pages(site) if ("zh" in p.relative_to(site).parts) == chinese]
    errors, faults = [], []
    page.on("pageerror", lambda error: errors.append(error))
    for path in [p for p in own if p.stem not in ("search", "genindex")]:
        page.goto(f"{address}/{path.relative_to(site).as_posix()}")
        page.wait_for_function("!document.querySelector('.math:not(:has(mjx-container))')")
        page.add_style_tag(content="* { transition: none !important }")  # the side bars slide
        page.evaluate(f"{OPEN_ALL}; document.fonts.ready")
        assert page.locator("mjx-merror").count() == 0, path
        for size, theme in [(PHONE, "dark"), (LAPTOP, "light")]:
            page.set_viewport_size(size)
            page.evaluate(f"document.documentElement.dataset.theme = '{theme}'")
            found = page.evaluate(LAYOUT_FAULTS) + page.evaluate(FAINT_TEXTS)
            faults += [(path.name, theme, fault) for fault in found]
    assert (errors, faults, page.outside) == ([], [], [])


def test_both_menus_work_on_a_phone_and_by_keyboard(address, page):
    page.set_viewport_size(PHONE)
    page.goto(f"{address}/index.html")
    page.locator(".primary-toggle").click()
    page.locator("dialog[open]").get_by_role(
        "link", name="4 · Where the norm goes", exact=True
    ).click()
    page.wait_for_url("**/notebooks/04_norm_ordering.html")
    page.locator(".secondary-toggle").press("Enter")
    page.locator("dialog[open]").get_by_role("link", name="A learning-rate sweep").press("Enter")
    page.wait_for_url("**#a-learning-rate-sweep")


def test_a_result_waits_for_a_guess_which_outlasts_a_reload(address, page):
    page.goto(f"{address}/notebooks/01_causal_mask.html")
    article, answers = (
        page.locator("article"),
        ["[2.000 0.000]", "0.97", "DIFFERENT", "✓ Undivided"],
    )
    assert [a for a in answers if a in article.inner_text()] == []
    guess = page.locator("form.guess").nth(1)
    guess.get_by_role("button").click()
    assert "[2.000 0.000]" not in article.inner_text()
    guess.get_by_label("Your guess").fill("<b>only row 1")
    page.keyboard.press("Enter")
    assert [a for a in answers if a in article.inner_text()] == ["[2.000 0.000]"]
    page.reload()
    assert guess.get_by_label("Your guess").input_value() == "<b>only row 1"


def test_every_prediction_that_has_a_result_takes_a_guess(site):
    for path in [*site.glob("notebooks/*.html"), *site.glob("zh/notebooks/*.html")]:
        body = path.read_text(encoding="utf-8").partition("<h2>")[2]
        for part in re.split("<strong>(?:Predict|先猜一猜)", body)[1:]:
            before = part.partition('<form class="guess"')[0]
            assert not re.search(r'tag_reveal(?:(?!class="cell ).)*cell_output', before, re.S), path


@pytest.mark.parametrize(
    ("edition", "query", "lesson"),
    [
        ("zh/", "教师强制", "01_causal_mask"),
        ("zh/", "前瞻掩码", "01_causal_mask"),
        ("zh/", "熵", "01_causal_mask"),
        ("zh/", "KV 缓存", "glossary"),
        ("", "perplexity", "01_causal_mask"),
        ("", "困惑度", "glossary"),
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
    for link in ("Start lesson 1", "中文版", "本课练习", "English"):
        page.locator("article").get_by_role("link", name=link, exact=True).first.click()
        page.wait_for_load_state()
    assert page.url == f"{address}/exercises/01_causal_mask.html"
