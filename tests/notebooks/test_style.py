"""What a student meets in a notebook, judged from its source."""

import ast
import io
import re
import tokenize

import pytest

from lecture_lib.authoring.notebooks.build import read_notebook
from lecture_lib.authoring.notebooks.catalog import editions
from lecture_lib.authoring.notebooks.guards import markers
from lecture_lib.authoring.notebooks.sources import CHINESE, CLAIMS, REVEAL
from lecture_lib.grading.arrays import columns
from tests.copies import ROOT
from tests.notebooks.rendered import rendered

COURSE = editions(ROOT)
PREDICT = re.compile(r"\*\*(Predict\.?|先猜一猜)\*\*")
INVITATION = re.compile(
    r"(?:^|[.:,(] ?|so )(?i:try|set|change|raise|replace|put) [^.]*?(?:`|\d)"
    r"|(?:改成|改为|调大|换成|设为) ?(?:`|\d|即可|第)|不妨|试试",
    re.MULTILINE,
)


def each(*kinds, languages=("en", "zh")):
    chosen = [e for e in COURSE if e.kind in kinds and e.language in languages]
    return pytest.mark.parametrize("edition", chosen, ids=lambda edition: edition.path)


def code_in_view(edition):
    cells = rendered(edition).cells
    return [c.source for c in cells if c.cell_type == "code" and CLAIMS not in markers(c)]


@each("lesson", "exercise")
def test_code_in_view_is_short_narrow_and_asserts_nothing(edition):
    for code in code_in_view(edition):
        assert not any(isinstance(node, ast.Assert) for node in ast.walk(ast.parse(code))), code
        assert len(code.splitlines()) <= 20, code
        assert [line for line in code.splitlines() if columns(line) > 100] == []


@each("lesson")
def test_a_predictions_result_is_folded_and_so_is_the_paragraph_after_it(edition):
    cells = rendered(edition).cells[2:]  # the title's cell explains the word
    for place, cell in enumerate(cells):
        if cell.cell_type != "markdown" or not PREDICT.search(cell.source):
            continue
        if edition.name == "00_start":
            continue
        result = next(n for n in range(place, len(cells)) if REVEAL in markers(cells[n]))
        assert cells[result].metadata.jupyter["outputs_hidden"] and result - place <= 3, cell.source
        after = next(later for later in cells[result:] if later.cell_type == "markdown")
        assert after.source.startswith("<details>"), after.source


@each("lesson")
def test_the_line_that_a_folded_result_shows_gives_no_verdict(edition):
    is_asked = False
    for cell in read_notebook(ROOT / edition.path).cells[2:]:
        is_asked |= cell.cell_type == "markdown" and bool(PREDICT.search(cell.source))
        if is_asked and REVEAL in markers(cell):
            is_asked, line = False, cell.outputs[0].get("text", "").partition("\n")[0]
            assert not re.search(r" → |\s(same|DIFFERENT|相同|不同|True|False)$", line)


@each("lesson")
def test_no_invitation_to_change_something_is_folded_away(edition):
    prose = "\n".join(c.source for c in rendered(edition).cells if c.cell_type == "markdown")
    for fold in re.findall(r"<details>.*?</details>", prose, flags=re.DOTALL):
        assert not INVITATION.findall(fold), fold


@each("lesson")
def test_no_cell_rebinds_a_name_so_any_can_be_run_again(edition):
    def bound(statement):
        if isinstance(statement, ast.FunctionDef | ast.ClassDef):
            return {statement.name}
        targets = getattr(statement, "targets", [])
        names = [node for target in targets for node in ast.walk(target)]
        return {n.id for n in names if isinstance(n, ast.Name) and isinstance(n.ctx, ast.Store)}

    seen = {}
    for cell in rendered(edition).cells:
        if cell.cell_type == "code":
            tree = ast.parse(cell.source)
            loops = [s for s in tree.body if isinstance(s, ast.For | ast.With)]
            statements = [*tree.body, *(inner for loop in loops for inner in loop.body)]
            for name in set().union(*map(bound, statements)) - {"_"}:
                assert seen.setdefault(name, cell.id) == cell.id, name


@each("lesson", "exercise", "solution")
def test_nothing_leans_on_the_lectures(edition):
    text = "\n".join(cell.source for cell in rendered(edition).cells)
    assert not re.findall(r"(?i)\blectures?(?: [AB]\b|')|讲义", text)


@each("lesson", "exercise", "solution", languages=["zh"])
def test_the_chinese_editions_comments_are_chinese(edition):
    for code in code_in_view(edition):
        for token in tokenize.generate_tokens(io.StringIO(code).readline):
            if token.type == tokenize.COMMENT and not CHINESE.search(token.string):
                assert re.fullmatch(r'# (\(.*\)|".*")', token.string)  # a shape, or the options
