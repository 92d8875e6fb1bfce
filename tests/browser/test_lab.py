"""A student's first hour, in a real browser."""

import re
import shutil

import pytest
from nbformat.v4 import new_code_cell, new_notebook

from lecture_lib.authoring.notebooks.build import write_notebook
from tests.browser.lab import (
    NOTEBOOK,
    complaints,
    restart,
    run_all,
    save,
    start_lab,
    wait_for_kernel,
)

pytestmark = pytest.mark.browser
LESSON = "notebooks/01_causal_mask.ipynb"


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with start_lab(tmp_path_factory.mktemp("lab")) as server:
        yield server


@pytest.fixture
def lab(server, request):
    """The address and the folder. Each test has a workspace of its own, with nothing open."""
    address, course = server
    return address.replace(
        "/lab/", f"/lab/workspaces/{re.sub(r'[^a-z0-9]', '', request.node.name)}/"
    ), course


def follow(page, link, heading):
    page.locator(NOTEBOOK).get_by_role("link", name=link, exact=True).first.click()
    page.locator(f"{NOTEBOOK} h1", has_text=heading).wait_for()


def answer(page, name, code):
    """Type an answer, run it, run its check, and return where the verdict shows."""
    cells = page.locator(f"{NOTEBOOK} .jp-CodeCell")
    for marker, typed in [(f"{name} = ", f"{name} = {code}"), (f'check("{name}"', None)]:
        cell = cells.filter(has=page.locator(".cm-content", has_text=marker)).first
        cell.locator(".cm-content").click()
        if typed:
            page.keyboard.press("ControlOrMeta+a")
            page.keyboard.insert_text(typed)
        page.keyboard.press("Shift+Enter")
    return cell.locator(".jp-OutputArea")


@pytest.mark.exhaustive
def test_a_student_runs_lesson_1_plays_and_is_marked(lab, page):
    from playwright.sync_api import expect

    address, course = lab
    page.goto(address)
    follow(page, "1 · The causal mask", "The causal mask")  # it opened at the contents
    wait_for_kernel(page)
    answers = ["[2.000 0.000]", "0.97", "DIFFERENT", "just above the floor", "✓"]
    in_sight = page.locator(NOTEBOOK).inner_text()
    assert "Predict." in in_sight and [a for a in answers if a in in_sight] == []
    run_all(page)
    assert complaints(page) == []
    in_sight = page.locator(NOTEBOOK).inner_text()  # all but the folded explanation
    assert [a for a in answers if a not in in_sight] == ["just above the floor"]
    expect(page.locator(f"{NOTEBOOK} mjx-container").first).to_be_attached()

    figure = page.locator(f"{NOTEBOOK} .live-figure", has_text="x₂[0]")
    output = figure.locator("table").last
    first_row, second_row = (output.locator("tr").nth(n).locator("td") for n in (1, 2))
    expect(second_row).to_have_text(["0.660", "1.340"])
    figure.get_by_role("slider", name="x₂[0]").press("ArrowUp")  # which JupyterLab would take
    expect(second_row).not_to_have_text(["0.660", "1.340"])
    expect(first_row).to_have_text(["2.000", "0"])  # the mask keeps position 1 out of it
    figure.get_by_role("checkbox").uncheck()
    expect(first_row).not_to_have_text(["2.000", "0"])

    save(page)

    follow(page, "Exercises", "Exercises")
    run_all(page)
    assert complaints(page) == []
    expect(page.locator(f"{NOTEBOOK} .jp-OutputArea", has_text="not attempted")).not_to_have_count(
        0
    )
    verdict = answer(page, "three_position_mask", "[[1, 1, 1], [0, 1, 1], [0, 0, 1]]")
    expect(verdict).to_contain_text("✗ not right yet")
    verdict = answer(page, "three_position_mask", "[[1, 0, 0], [1, 1, 0], [1, 1, 1]]")
    expect(verdict).to_contain_text("✓ passed")

    shutil.copy(course / LESSON, course / "notebooks/reopened.ipynb")  # it gets a new kernel
    page.goto(address.replace("00_start", "reopened").replace("?", "?reset&"))
    wait_for_kernel(page)
    expect(page.locator(f"{NOTEBOOK} .live-figure form")).to_be_attached()


@pytest.mark.exhaustive
def test_the_chinese_edition_opens_at_its_contents(tmp_path, page):
    with start_lab(tmp_path, "--zh") as (address, _):
        page.goto(address)
        wait_for_kernel(page)
        assert "解码器" in page.locator(f"{NOTEBOOK} h1").inner_text()
        follow(page, "练习 1", "练习")
        follow(page, "English", "Exercises")


@pytest.mark.exhaustive
def test_a_shipped_figure_is_live_before_any_run_and_a_changed_one_shows_its_first_frame(lab, page):
    address, course = lab
    shipped = (course / "notebooks/05_block_assembly.ipynb").read_text(encoding="utf-8")
    changed = shipped.replace("The six steps", "The 6 steps")
    (course / "notebooks/changed.ipynb").write_text(changed, encoding="utf-8")
    figure = page.locator(f"{NOTEBOOK} .live-figure")
    page.goto(address.replace("00_start", "05_block_assembly"))
    figure.get_by_role("slider").fill("4")
    figure.get_by_text("result = attention(normed)").wait_for()
    page.goto(address.replace("00_start", "changed").replace("?", "?reset&"))
    figure.get_by_text("Run this cell to get the controls.").wait_for()
    assert "Tokens and their ids" in figure.inner_text()


@pytest.mark.exhaustive
def test_a_control_keeps_its_own_keys_and_leaves_the_others_to_jupyterlab(lab, page):
    from playwright.sync_api import expect

    address, course = lab
    shutil.copy(course / "notebooks/05_block_assembly.ipynb", course / "notebooks/keys.ipynb")
    page.goto(address.replace("00_start", "keys"))  # a copy, since it gets saved
    wait_for_kernel(page)
    figure = page.locator(f"{NOTEBOOK} .live-figure")
    slider = figure.get_by_role("slider")
    slider.click()
    for key, value in [("Home", 1), ("ArrowRight", 2), ("ArrowUp", 3), ("ArrowLeft", 2)]:
        page.keyboard.press(key)
        expect(slider).to_have_value(str(value))
    figure.get_by_role("button", name="more").press("Enter")
    expect(slider).to_have_value("3")
    figure.get_by_role("radio").first.click()
    page.keyboard.press("ArrowDown")
    expect(figure.get_by_role("radio").nth(1)).to_be_checked()
    figure.get_by_role("checkbox").uncheck()
    page.keyboard.press("Space")
    expect(figure.get_by_role("checkbox")).to_be_checked()

    save(page)
    active = page.locator(f"{NOTEBOOK} .jp-Cell.jp-mod-active")
    expect(active).to_contain_text("two_blocks(")
    page.keyboard.press("Shift+Enter")  # runs the figure's cell, and moves on
    expect(active).not_to_contain_text("two_blocks(")


@pytest.mark.exhaustive
def test_a_widget_takes_typing_and_reopens_clean(lab, page):
    code = (
        "import torch\nfrom lecture_lib.display.date_widget import date_playground\n"
        "date_playground(lambda date: (['年'], ['first'], torch.ones(1, 1)))"
    )
    address, course = lab
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    cells = [new_code_cell(code)]
    write_notebook(course / "notebooks/dates.ipynb", new_notebook(cells=cells, metadata=kernel))
    page.goto(address.replace("00_start", "dates"))
    run_all(page)
    page.locator(f"{NOTEBOOK} .widget-text input").fill("19320714")
    page.get_by_text("一九三二年七月十四日").wait_for()
    page.locator(f"{NOTEBOOK} .cm-content").click()  # ipywidgets' text box keeps every key
    save(page)
    shutil.copy(course / "notebooks/dates.ipynb", course / "notebooks/dates_again.ipynb")
    page.goto(address.replace("00_start", "dates_again").replace("?", "?reset&"))
    wait_for_kernel(page)
    note, box = page.get_by_text("as you left it"), page.locator(f"{NOTEBOOK} .widget-text input")
    note.wait_for()
    assert "一九三二年七月十四日" in page.locator(NOTEBOOK).inner_text() and box.is_hidden()
    run_all(page)
    box.wait_for()
    assert note.is_hidden()
    restart(page)
    note.wait_for()
    assert box.is_hidden()


@pytest.mark.parametrize(
    ("folder", "too_early", "earlier"),
    [
        ("exercises", "cell that begins `import", "earlier one"),
        ("exercises/zh", "以 `import", "先前的值"),
    ],
)
@pytest.mark.exhaustive
def test_a_beginner_is_told_what_to_do(lab, page, folder, too_early, earlier):
    from playwright.sync_api import expect

    page.goto(lab[0].replace("notebooks/00_start", f"{folder}/07_real_models"))
    wait_for_kernel(page)
    expect(answer(page, "perplexity", "4")).to_contain_text(too_early)
    run_all(page)
    expect(answer(page, "perplexity", "4")).to_contain_text("✓")
    expect(answer(page, "perplexity", "(5")).to_contain_text(earlier)
    restart(page)
    expect(answer(page, "perplexity", "4")).to_contain_text(too_early)
