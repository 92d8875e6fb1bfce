"""The real site, in a browser with no route to the web."""

import re
from urllib.parse import unquote
from zipfile import ZipFile

import pytest

from tests.sampled import exhaustive

pytestmark = pytest.mark.browser
PHONE, LAPTOP = {"width": 390, "height": 844}, {"width": 1280, "height": 800}
# What sticks out of the page, is cut off, has to be scrolled sideways, or shows nothing.
LAYOUT_FAULTS = """() => {
  const all = (selector) => [...document.querySelectorAll(selector)].filter((e) => e.offsetWidth);
  const edge = document.querySelector("article section").getBoundingClientRect().right + 1;
  return [
    ...document.documentElement.scrollWidth > innerWidth ? ["the page scrolls sideways"] : [],
    ...all("article :is(div, pre)").filter((box) =>
      box.scrollWidth > box.clientWidth + 2 && getComputedStyle(box).overflowX !== "visible"
    ).map((box) => `${box.scrollWidth} pixels are cut off: ${box.innerText.slice(0, 60)}`),
    ...[...document.querySelectorAll("article :is(img, mjx-container > svg)")]
      .filter((e) => e.getBoundingClientRect().right > edge)
      .map((e) => `over the edge: ${e.alt ?? e.parentNode.textContent}`),
    ...all("article img").filter((image) => image.alt.length < 20 || !image.naturalWidth)
      .map((image) => `a picture: ${image.alt}`),
    ...all(".cell_output").filter((box) => box.offsetHeight < 12).map(() => "an empty output"),
  ];
}"""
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
BAD_FORMULAS = "[data-mjx-error], .math:not(:has(svg))"
OPEN_ALL = """() => {
  document.querySelectorAll(".tag_waits").forEach((result) => result.classList.add("opened"));
  document.querySelectorAll("article details:not(.hide)").forEach((fold) => (fold.open = true));
}"""


# axe-core would measure thousands of words of code. One in each colour is enough.
DROP_REPEATED_CODE = """() => {
  const seen = new Set();
  for (const word of document.querySelectorAll(".line > span")) {
    if (seen.has(word.className)) word.replaceWith(word.textContent);
    else if (word.checkVisibility()) seen.add(word.className);
  }
}"""
SHOW_IN = """(theme) => {
  document.documentElement.dataset.theme = theme;
  document.querySelector("article").dispatchEvent(new Event("opened"));
  return new Promise(requestAnimationFrame);
}"""


def pages(site):
    return sorted(path for path in site.rglob("*.html") if "_static" not in path.parts)


def text_pages(site, chinese):
    names = [path.relative_to(site) for path in pages(site) if path.stem != "search"]
    own = [name for name in names if ("zh" in name.parts) == chinese]
    return [name.as_posix() for name in own if "slides" not in name.parts]


def looks_of(page, url):
    """With everything opened: dark on a phone, and then light on a laptop."""
    page.set_viewport_size(PHONE)
    page.goto(url)
    page.add_style_tag(content="* { transition: none !important }")  # the side bars slide
    page.wait_for_function(
        "document.querySelector('[data-fitted]') && !document.querySelector('.live-figure > p')"
    )
    page.evaluate(OPEN_ALL)
    for size, theme in [(PHONE, "dark"), (LAPTOP, "light")]:
        page.set_viewport_size(size)
        page.evaluate(SHOW_IN, theme)
        yield theme


def serious_findings(page):
    from axe_playwright_python.sync_playwright import Axe

    page.evaluate(DROP_REPEATED_CODE)
    found = Axe().run(page, options={"resultTypes": ["violations"]}).response["violations"]
    serious = [each for each in found if each["impact"] in ("serious", "critical")]
    return [(each["id"], node["html"][:150]) for each in serious for node in each["nodes"]]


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
    errors, faults = [], []
    page.on("pageerror", lambda error: errors.append(error))
    for name in text_pages(site, chinese):
        for theme in looks_of(page, f"{address}/{name}"):
            found = page.evaluate(LAYOUT_FAULTS) + page.evaluate(FAINT_TEXTS)
            faults += [(name, theme, fault) for fault in found]
        assert page.evaluate(f"document.querySelectorAll('{BAD_FORMULAS}').length") == 0, name
    assert (errors, faults, page.outside) == ([], [], [])


@pytest.mark.exhaustive
@pytest.mark.parametrize("chinese", [False, True])
def test_axe_finds_nothing_serious(site, address, page, chinese):
    page.goto(f"{address}/{'zh/' * chinese}search.html?q=RMSNorm")
    page.locator(".context").first.wait_for()
    findings = serious_findings(page)
    for name in text_pages(site, chinese):
        for theme in looks_of(page, f"{address}/{name}"):
            findings += [(name, theme, *finding) for finding in serious_findings(page)]
    assert findings == []


def test_the_front_page_has_a_mask_to_play_with_and_the_model_leads_to_every_lesson(
    address, quick_page
):
    quick_page.set_viewport_size(PHONE)
    quick_page.goto(f"{address}/index.html")
    figure = quick_page.locator(".live-figure").first
    figure.get_by_label("eats").check()
    assert "predict “an”. The mask hides" in figure.inner_text()
    figure.get_by_role("checkbox").press("Space")
    assert "only learns to copy" in figure.inner_text() and figure.locator(".leak").count() == 3
    assert figure.evaluate("e => e.getBoundingClientRect().top + scrollY") < PHONE["height"] - 200
    links = "links => [...new Set(links.map((link) => link.href))].sort()"
    in_table = quick_page.locator("td:first-child a").evaluate_all(links)
    assert (
        len(in_table) >= 14 and quick_page.locator(".model-map a").evaluate_all(links) == in_table
    )
    assert serious_findings(quick_page) == []
    quick_page.get_by_role("link", name="causal self-attention").press("Enter")
    quick_page.wait_for_url("**/notebooks/01_causal_mask.html")

    # A picture is whole, and the keyboard enlarges it and closes it again.
    picture = quick_page.locator(".picture").nth(1)
    picture.get_by_role("button", name="Enlarge").press("Enter")
    enlarged = quick_page.locator("dialog[open] img")
    assert picture.bounding_box()["width"] < PHONE["width"] < enlarged.bounding_box()["width"]
    quick_page.keyboard.press("Escape")
    assert enlarged.count() == 0


def test_both_menus_work_on_a_phone_and_by_keyboard(address, quick_page):
    quick_page.set_viewport_size(PHONE)
    quick_page.goto(f"{address}/index.html")
    quick_page.locator(".primary-toggle").click()
    quick_page.locator("dialog[open]").get_by_role(
        "link", name="4 · Where the norm goes", exact=True
    ).click()
    quick_page.wait_for_url("**/notebooks/04_norm_ordering.html")
    quick_page.locator(".secondary-toggle").press("Enter")
    quick_page.locator("dialog[open]").get_by_role("link", name="A learning-rate sweep").press(
        "Enter"
    )
    quick_page.wait_for_url("**#a-learning-rate-sweep")


def test_a_result_waits_for_a_guess_which_outlasts_a_reload(address, quick_page):
    quick_page.goto(f"{address}/notebooks/01_causal_mask.html")
    article, answers = (
        quick_page.locator("article"),
        ["[2.000 0.000]", "0.97", "DIFFERENT", "✓ Undivided"],
    )
    assert [a for a in answers if a in article.inner_text()] == []
    guess = quick_page.locator("form.guess").nth(1)
    guess.get_by_role("button").click()
    assert "[2.000 0.000]" not in article.inner_text()
    guess.get_by_label("Your guess").fill("<b>only row 1")
    quick_page.keyboard.press("Enter")
    assert [a for a in answers if a in article.inner_text()] == ["[2.000 0.000]"]
    quick_page.reload()
    assert guess.get_by_label("Your guess").input_value() == "<b>only row 1"
    quick_page.get_by_role("button", name="Show it now").first.press("Enter")
    assert [a for a in answers if a in article.inner_text()] == ["[2.000 0.000]", *answers[1::2]]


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
def test_search(address, quick_page, edition, query, lesson):
    quick_page.goto(f"{address}/{edition}search.html?q={query}")
    quick_page.locator("#search-results .search-summary:not(:empty)").wait_for()
    found = quick_page.locator("#search-results li a").evaluate_all(
        "links => links.map(a => a.href)"
    )
    assert any(f"{edition}notebooks/{lesson}.html" in url for url in found) if lesson else not found


@pytest.mark.parametrize("edition", ["", exhaustive("zh/")])
def test_an_excerpt_is_a_sentence_with_the_match(address, page, edition):
    page.goto(f"{address}/{edition}search.html?q=RMSNorm")
    excerpt = page.locator("li:has(> a[href^='notebooks/04_norm_ordering']) .context").first
    assert re.fullmatch(r"[^.…].{0,250}RMSNorm.{0,250}[.。?？]", " " + excerpt.inner_text())
    assert excerpt.locator(".highlighted").first.inner_text() == "RMSNorm"


def test_the_editions_link_to_each_other(site):
    path = site / "index.html"
    for text in ("Start lesson 1", "中文版", "本课练习", "English"):
        link = re.search(f'href="([^"]+)">{text}</a>', path.read_text(encoding="utf-8"))
        path = (path.parent / link[1]).resolve()
    assert path == (site / "exercises/01_causal_mask.html").resolve()
