"""Turning a notebook's cells into a page's: guesses, questions, and places to run code."""

import json
import re
from html import escape

from nbformat import NotebookNode

from lecture_lib.authoring.notebooks.slides import is_set_up
from lecture_lib.authoring.notebooks.sources import CLAIMS, REVEAL
from lecture_lib.authoring.site.parts import Cells, Places, add_tags, needs_kernel, part, tags
from lecture_lib.authoring.site.questions import rules_of
from lecture_lib.grading.registry import all_exercises, all_questions
from lecture_lib.language import tr

PREDICT = re.compile(r"\*\*(Predict\.?|先猜一猜)\*\*")
RUN = re.compile(r"\*\*(Run\.?|运行)\*\*")
EXPLANATION = re.compile(r"\A<details>\n(<summary[^>]*>)<b>.*?</b>")
NO_CONTROLS = re.compile(r'(<div class="live-figure[^>]*>)<p\b.*?</p>')


def wait_for(form: str, cell: NotebookNode) -> None:
    """Hide a result, or its explanation, until that form has been answered."""
    names = ["waits", f"for-{form.replace('_', '-')}"]
    if cell.cell_type == "code":
        add_tags(cell, *names)
    else:
        classes = " ".join(f"tag_{name}" for name in names)
        cell.source = cell.source.replace("<details>", f'<details class="{classes}">', 1)


def with_guesses(cells: Cells) -> Cells:
    """A box before each prediction's result."""
    page: Cells = []
    is_asked, form, n_guesses = False, "", 0
    for cell in cells:
        if cell.cell_type == "markdown":
            if cell.source.startswith("## "):
                is_asked, form = False, ""
            if EXPLANATION.match(cell.source):
                label = tr("What it shows", "结果说明了什么")
                cell.source = EXPLANATION.sub(rf"<details>\n\1<b>{label}</b>", cell.source)
                if form:
                    wait_for(form, cell)
            is_asked |= bool(PREDICT.search(cell.source)) and not cell.source.startswith("# ")
        elif cell.outputs:
            if REVEAL in tags(cell) and is_asked:
                n_guesses += 1
                is_asked, form = False, f"prediction-{n_guesses}"
                page.append(part("guess", form))
            if form and {REVEAL, CLAIMS} & set(tags(cell)):
                wait_for(form, cell)
        page.append(cell)
    return page


def solved_outputs(code: str, solved: Cells) -> Cells:
    """The solved notebook has the same cell, perhaps with assertions added."""
    lines = set(code.splitlines())
    same = (c for c in solved if c.cell_type == "code" and lines <= set(c.source.splitlines()))
    return next((cell.outputs for cell in same), [])


def with_questions(cells: Cells, solved: Cells, places: Places) -> Cells:
    """A form for each answer that needs no Python, and what the solved notebook printed."""
    text = "\n".join(cell.source for cell in cells)
    rules = {each.id: rules_of(each) for each in all_exercises() if f'"{each.id}"' in text}
    essays = {question.id for question in all_questions()}
    page: Cells = []
    form, follows_code = "", False
    for cell in cells:
        code = cell.source if cell.cell_type == "code" else ""
        answered = found[1] if (found := re.match(r'(\w+) = (\.\.\.|""")', code)) else ""
        checked = found[1] if (found := re.fullmatch(r'check\("(\w+)", \1\)', code)) else ""
        if rule := rules.get(checked):
            form = checked
            page.append(part("question", form, rule, json.dumps(rule, ensure_ascii=False)))
        elif checked:
            form, follows_code = "", True
            words = tr("This exercise needs Python.", "这道题需要运行 Python。")
            page.append(part("note", words, places))
        elif answered in essays:
            page.append(part("essay", answered))
        elif code.startswith("progress("):
            if page[-1].source.startswith("## "):
                page.pop()
        elif not rules.get(answered):
            if code and not cell.outputs and (outputs := solved_outputs(code, solved)):
                cell.outputs = outputs
                if form and RUN.match(page[-1].source):
                    wait_for(form, cell)
                elif follows_code:
                    add_tags(cell, "solved")  # the style sheet says whose output this is
            page.append(cell)
    return page


def with_notes(cells: Cells, places: Places) -> Cells:
    """What takes a kernel is said to be in the notebook, with a link to it."""
    page = []
    for cell in cells:
        if needs_kernel(cell) and cell.cell_type == "markdown":
            if not cell.source.startswith(("#", "<")):
                cell.source = tr("**In the notebook.** ", "**在笔记本里**：") + cell.source
        elif needs_kernel(cell):
            cell.outputs = []
        page.append(cell)
        if needs_kernel(cell) and cell.cell_type == "code":
            words = tr("This cell needs Python.", "这个单元格需要运行 Python。")
            page.append(part("note", words, places))
    return page


def adapt_code_cell(cell: NotebookNode) -> None:
    """Fold the imports, and give each picture its alternative text."""
    if is_set_up(cell) and not cell.outputs:
        add_tags(cell, "hide-input")
        cell.metadata["mystnb"] = {"code_prompt_show": tr("Show the imports", "显示导入语句")}
    note = tr("The controls need JavaScript.", "这些控件需要 JavaScript。")
    for output in cell.outputs:
        data = output.get("data", {})
        if png := data.pop("image/png", None):
            alt = output.metadata.get("image/png", {}).get("alt") or tr("A figure", "插图")
            source = f"data:image/png;base64,{png.strip()}"
            data["text/html"] = f'<img src="{source}" alt="{escape(alt)}">'
        elif "text/html" in data:
            data["text/html"] = NO_CONTROLS.sub(rf"\1<p><i>{note}</i></p>", data["text/html"])
