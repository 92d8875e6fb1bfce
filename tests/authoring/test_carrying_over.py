"""One notebook's update: the student's cells keep their order, and Run All gives their answers."""

import copy
import random

import nbformat
import pytest
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook

from lecture_lib.authoring.handouts.known_cells import POINTERS, digests
from lecture_lib.authoring.handouts.merge_answers import carry_over
from tests.sampled import exhaustive

ANSWERS = [f"answer_{letter}" for letter in "abcdefg"]


def notebook(*texts, language="en"):
    """A text that begins with ¶ is Markdown."""
    cells = [new_markdown_cell(t[1:]) if t[0] == "¶" else new_code_cell(t) for t in texts]
    for number, cell in enumerate(cells):
        cell.id = f"cell-{number}"
    return new_notebook(cells=cells, metadata={"lecture": {"language": language}})


def texts(notebook):
    return [("¶" if cell.cell_type == "markdown" else "") + cell.source for cell in notebook.cells]


def updated(given, theirs, new):
    versions = [digests(notebook(*given))]
    return texts(carry_over(notebook(*theirs), notebook(*new), versions, ANSWERS))


def exercise(name, wording="Work it out."):
    return [f"¶### {name}\n\n{wording}", f"{name} = ...", f'check("{name}", {name})']


SET_UP = "import math"
A, B = exercise("answer_a"), exercise("answer_b")
NEW_A, NEW_B = (exercise(name, "Work it out by hand.") for name in ANSWERS[:2])
GIVEN, NEW = [SET_UP, *A, *B], [SET_UP, *NEW_A, *NEW_B]
DONE_A, DONE_B = [A[0], "answer_a = 1", A[2]], [B[0], "answer_b = 2", B[2]]
CASES = {
    "a draft above": [SET_UP, "answer_b = 0", *DONE_A, *DONE_B],
    "a draft below": [SET_UP, *DONE_A, *DONE_B, "answer_a = 0"],
    "a draft beside": [SET_UP, A[0], "answer_a = 0", "answer_a = 1", A[2], *B],
    "an answer below its blank": [SET_UP, *A[:2], "answer_a = 1", A[2], *B],
    "notes": ["¶Ann", SET_UP, A[0], "¶Why?", *A[1:], "¶So.", *B, "¶The end"],
    "a split answer": [SET_UP, A[0], "def one(): return 1", "answer_a = one()", A[2], *B],
    "a split set-up": ["import math as m", "math = m", *DONE_A, *B],
    "a copied check": [SET_UP, *DONE_A, "answer_a = 5", A[2], *B],
    "a moved set-up": [*A, SET_UP, *B],
    "a syntax error": [SET_UP, A[0], "answer_a = (1", A[2], *B],
    "an unpacked answer": [SET_UP, A[0], "%time x, answer_a = 0, 1", A[2], *B],
    "an answer from a file": [SET_UP, A[0], "%run mine.py", A[2], *DONE_B],
    "an imported answer": ["from mine import *", SET_UP, A[0], A[2], B[0], B[2]],
}


@pytest.mark.parametrize("theirs", CASES.values(), ids=CASES)
def test_only_the_corrected_cells_change(theirs):
    corrected = {A[0]: NEW_A[0], B[0]: NEW_B[0]}
    assert updated(GIVEN, theirs, NEW) == [corrected.get(text, text) for text in theirs]


def test_deleted_cells_come_back():
    assert updated(GIVEN, [*DONE_A[:2], B[2]], NEW) == [SET_UP, NEW_A[0], *DONE_A[1:], *NEW_B]


def test_a_blank_does_not_come_back_below_its_answer():
    both = "answer_a, answer_b = 1, 2"
    now = updated(GIVEN, [SET_UP, A[0], both, A[2], B[0], B[2]], NEW)
    assert now == [SET_UP, NEW_A[0], both, A[2], NEW_B[0], POINTERS["en"].format("answer_b"), B[2]]
    assert updated(NEW, now, NEW) == now


def test_an_exercise_that_we_moved_stays_with_their_answer_if_the_notebook_still_runs():
    theirs = [SET_UP, *DONE_A, *DONE_B, "¶## The end"]
    given, corrected = [*GIVEN, theirs[-1]], {A[0]: NEW_A[0], B[0]: NEW_B[0]}
    swapped = [SET_UP, *B, *A, theirs[-1]]
    assert updated(given, theirs, swapped) == theirs
    reworded = [corrected.get(text, text) for text in swapped]
    assert updated(swapped, theirs, reworded) == [corrected.get(text, text) for text in theirs]

    now = updated(given, theirs, [SET_UP, *B, "x = 1", *A, "print(x)", theirs[-1]])
    assert now.index("answer_a = 1") < now.index("answer_b = 2")
    assert now.index("x = 1") < now.index("print(x)")
    assert sum("# Your answer to" in text for text in now) == 1


def test_an_old_cell_stays_only_while_their_code_needs_it():
    given, new = ["import math\nimport cmath", *A], ["import math", *NEW_A]
    for module, kept in [("math", []), ("cmath", given[:1])]:
        answer = f"def answer_a():\n    return {module}.pi"
        now = updated(given, [given[0], A[0], answer, A[2]], new)
        assert now == [*kept, "import math", NEW_A[0], answer, A[2]]


def test_their_outputs_pictures_and_kernel_are_kept():
    theirs = notebook(SET_UP, *DONE_A, "¶![](attachment:a.png)")
    theirs.cells[2].outputs = [nbformat.v4.new_output("stream", text="1")]
    theirs.cells[4].attachments = {"a.png": {"image/png": "AA=="}}
    theirs.metadata.kernelspec = {"name": "mine", "display_name": "Mine"}
    now = carry_over(theirs, notebook(*NEW), [digests(notebook(*GIVEN))], ANSWERS)
    assert now.cells[2].outputs == theirs.cells[2].outputs
    assert now.cells[4].attachments == theirs.cells[4].attachments
    assert now.metadata.kernelspec.name == "mine"


def edition(chance, language):
    """Some of the exercises, now and then reworded or in another order."""
    names = [name for name in ANSWERS if chance.random() < 0.8]
    if chance.random() < 0.3:
        chance.shuffle(names)
    wordings = ["Work it out.", "Work it out by hand.", "请手算出结果。"]
    cells = [text for name in names for text in exercise(name, chance.choice(wordings))]
    return notebook(chance.choice([SET_UP, SET_UP + ", cmath"]), *cells, language=language)


def work_in(theirs, chance, labels):
    """Every cell that the student writes or edits holds a numbered `mine`."""
    cells = theirs.cells
    for _ in range(chance.randrange(1, 15)):
        label, name = f"mine{next(labels)}", chance.choice(ANSWERS)
        here, there = chance.randrange(len(cells)), chance.randrange(len(cells) + 1)
        blanks = [cell for cell in cells if cell.source.endswith("= ...")]
        match chance.choice(["answer"] * 4 + ["draft", "note", "edit", "move", "copy", "delete"]):
            case "answer" if blanks:
                blank = chance.choice(blanks)
                blank.source = blank.source.replace("...", repr(label))
            case "draft":
                cells.insert(there, new_code_cell(f"{name} = {label!r}"))
            case "note":
                cells.insert(there, new_markdown_cell(f"笔记 {label}"))
            case "edit" if not cells[here].source.endswith("= ..."):
                cells[here].source += f"\n# {label}"
            case "move":
                cells.insert(there, cells.pop(here))
            case "copy":
                cells.insert(there, copy.deepcopy(cells[here]))
            case "delete" if len(cells) > 1:
                del cells[here]
    if chance.random() < 0.3:
        for cell in cells:
            del cell["id"]


def run_all(notebook):
    """The answers at the end, where a blank is no answer."""
    names = {}
    for cell in notebook.cells:
        if cell.cell_type == "code" and not cell.source.startswith("check("):
            exec(cell.source, names)
    return {name: names[name] for name in ANSWERS if names.get(name, ...) is not ...}


@pytest.mark.parametrize("seeds", [range(15), exhaustive(range(15, 1000))], ids=str)
def test_any_work_outlasts_any_updates_whole_and_in_order(seeds):
    for seed in seeds:
        chance, labels = random.Random(seed), iter(range(10**6))
        language = chance.choice(["en", "zh"])
        theirs = edition(chance, language)
        given, versions = set(texts(theirs)), [digests(theirs)]
        for _ in range(3):
            work_in(theirs, chance, labels)
            new = edition(chance, language)
            merged = carry_over(theirs, new, versions, ANSWERS)
            deleted = given - set(texts(theirs))  # or edited
            versions.insert(0, digests(new))

            before, after = ([t for t in texts(n) if "mine" in t] for n in (theirs, merged))
            assert after == before, seed
            assert run_all(theirs).items() <= run_all(merged).items(), seed
            tasks = {text for text in texts(new) if text.startswith("¶")}
            assert tasks - deleted <= set(texts(merged)), seed
            assert len({cell.id for cell in merged.cells}) == len(merged.cells), seed
            theirs, given = merged, given | set(texts(new))
        nbformat.validate(theirs)
