"""The lessons' advice on running and changing code, as it has to read on a page."""

import re

from lecture_lib.authoring.site.parts import Places, html_of

# How to work JupyterLab. Such a sentence is left out.
CONTROLS = re.compile(
    r"Shift\+Enter|■|Replace each `\.\.\.`|把每处 `\.\.\.`|[Dd]rag (that|its) tab|标签页?拖"
)
# A sentence that asks the reader to run or change code. Its paragraph gets a link to the notebook.
INVITATION = re.compile(
    r"\b[Ii]n the notebook\b|在笔记本[里中]|JupyterLab|`lecture \w+|%run"
    r"|\b[Rr]un (this|that|the|each|both)( \w+){0,2} cells?\b|运行[^。，]{0,20}单元格"
    r"|\bnew cell\b|新的?单元格|\bto the next cell\b|[给入]下一个单元格"
    r"|(^|, |so |[Tt]hen )([Ss]et|[Cc]hange|[Rr]aise|[Pp]ut .{1,40} in) (`\w+`|the temperature)"
    r"|^Try (other|another)|^Put a model|^Change the \w+ to `"
    r"|把.{0,20}` ?(设为|改成|调大)|把.{0,6}(模型换|温度依次调)|在 `[A-Z_]+` 中填入|调大 ?`\w+`"
    r"|试试(其他|别的|不同)|换.{0,20}试试"
)
NO_REQUEST = re.compile(r"\bfolded\b|折[起叠]|才会")  # it only says when a result appears
SENTENCE = re.compile(r".+?(?:[.?!](?= |$) ?|[。？！]|$)")
QUOTES = re.compile(r" between the quotes|在引号之间")
NOT_PROSE = ("#", "|", "<", "$$", "    ")


def for_the_page(prose: str, places: Places) -> str:
    lines, in_code = [], False
    for line in QUOTES.sub("", prose).split("\n"):
        in_code ^= line.startswith("```")
        if not in_code and not line.startswith(NOT_PROSE):
            kept = [each for each in SENTENCE.findall(line) if not CONTROLS.search(each)]
            line = "".join(kept)
            if any(INVITATION.search(each) and not NO_REQUEST.search(each) for each in kept):
                line = f"{line.rstrip()} {html_of('in_notebook', places)}"
        lines.append(line)
    return "\n".join(lines)
