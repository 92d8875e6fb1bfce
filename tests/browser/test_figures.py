"""The live figures: each kind on the site, and the script against Python's own drawing."""

import random
import re

import pytest

from lecture_lib.display.live import Choice
from lecture_lib.display.live_figures import mask_figure, two_token_figure
from tests.sampled import exhaustive

pytestmark = pytest.mark.browser
CELLS = """(picture) => [...picture.querySelectorAll("td")].filter((cell) => cell.offsetWidth)
  .map((cell) => [cell.textContent, ...getComputedStyle(cell).backgroundColor.match(/\\d+/g)])"""
# Sets the controls. Returns the figure's cells, and those of Python's own drawing.
BOTH = f"""([settings, html]) => {{
  for (const [name, value] of Object.entries(settings)) {{
    const inputs = document.getElementsByName(name), [input] = inputs;
    if (input.type === "radio") inputs[value].checked = true;
    else input[input.type === "checkbox" ? "checked" : "value"] = value;
    input.dispatchEvent(new Event("input", {{ bubbles: true }}));
  }}
  document.getElementById("python").innerHTML = html;
  return [...document.querySelectorAll(".live-figure, #python")].map({CELLS});
}}"""


@pytest.mark.parametrize("make", [two_token_figure, mask_figure])
def test_the_script_shows_what_torch_computes(page, make):
    def numbers(cells):
        as_number = {"": "0", "✓": "1", "−∞": "-inf"}
        return [float(as_number.get(text, text).replace("−", "-")) for text, *_ in cells]

    def colours(cells):
        return [int(channel) for cell in cells for channel in cell[1:]]

    figure, chance = make(), random.Random(0)
    page.set_content(figure._repr_html_() + '<div id="python"></div>')
    page.locator(".live-figure form").wait_for()
    for _ in range(25):
        values = {name: chance.choice(c.values) for name, c in figure.controls.items()}
        settings = {
            name: c.values.index(values[name]) if isinstance(c, Choice) else values[name]
            for name, c in figure.controls.items()
        }
        got, wanted = page.evaluate(BOTH, [settings, figure.draw(**values)])
        assert wanted and numbers(got) == pytest.approx(numbers(wanted), abs=0.0011), values
        assert colours(got) == pytest.approx(colours(wanted), abs=4), values


@pytest.mark.parametrize("edition", ["", exhaustive("zh/")])
@pytest.mark.parametrize(
    "name",
    [
        "notebooks/01_causal_mask",
        "notebooks/02_three_architectures",
        "notebooks/03_cross_attention",
        "notebooks/04_norm_ordering",
        "notebooks/05_block_assembly",
        "notebooks/06_padding_and_cache",
    ],
)
def test_each_control_changes_the_picture_by_keyboard(address, quick_page, edition, name):
    quick_page.goto(f"{address}/{edition}{name}.html")
    quick_page.locator("form.guess").evaluate_all(
        "forms => forms.forEach((form) => { form.answer.value = '?'; form.requestSubmit() })"
    )
    picture, groups = (
        quick_page.locator(".live-figure > div"),
        quick_page.locator(".live-figure form > div"),
    )
    groups.first.wait_for()
    assert bool(edition) == bool(re.search("[步掩日层]", " ".join(groups.all_inner_texts())))
    for group in reversed(groups.all()) if "02" in name else groups.all():
        before = picture.inner_html()
        control = group.locator("input:checked, input:not([type=radio])")
        control.press("Space" if control.get_attribute("type") == "checkbox" else "ArrowRight")
        changed_side_of_no_padding = "02" in name and control.get_attribute("name") == "side"
        assert (picture.inner_html() != before) != changed_side_of_no_padding, group.inner_text()
    assert quick_page.outside == []


def test_the_step_buttons_walk_the_sentence_to_its_probabilities(address, quick_page):
    quick_page.goto(f"{address}/index.html")
    figure = quick_page.locator(".live-figure").last
    lines = figure.get_by_role("button", name="step: more").evaluate(
        """(button) => Array.from({ length: button.previousElementSibling.max }, () => {
          const line = button.closest(".live-figure").querySelector("code").innerText;
          button.click();
          return line;
        })"""
    )
    assert lines.count("x = x + result") == 4 and lines[-1].startswith("probabilities")
    figure.get_by_label("causal mask").last.uncheck()
    assert re.search(r"today\s*→\s*Ann\s*(9\d|100)%", figure.inner_text())  # it copies
