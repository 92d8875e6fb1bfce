"""What to say under a cell that failed for a reason that notebooks or keyboards bring about."""

import json
import os
import re
import sys
import traceback
import unicodedata
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from lecture_lib.earlier_values import LEFTOVERS, History, Text, names_set_by

LARGE_PACKAGES = ("torch", "numpy", "matplotlib", "transformers")
RESTART = (
    "An import was stopped halfway, and running the cell again cannot finish it. "
    "Choose Kernel ▸ Restart Kernel, then run the cells from the first one.",
    "有一次 import 在中途被打断了，重新运行单元格也无法把它补完。"
    "请选择 Kernel ▸ Restart Kernel，再从第一个单元格开始运行。",
)
STRING_OR_COMMENT = re.compile(r'(?s:""".*?""")|"[^"\n]*"|\'[^\'\n]*\'|#.*')
LOOKALIKES = dict(zip("“”‘’。、【】−×÷", "\"\"''.,[]-*/", strict=True))


def full_width_advice(code: str) -> Text | None:
    for character in STRING_OR_COMMENT.sub("", code):
        plain = LOOKALIKES.get(character) or unicodedata.normalize("NFKC", character)
        if plain != character and len(plain) == 1 and plain.isascii() and not plain.isalnum():
            return (
                f"`{character}` is a full-width or typographic character, which Python cannot "
                f"read. Switch your keyboard to English, and type `{plain}`.",
                f"`{character}` 是全角或排版用的符号，Python 不认识。"
                f"请切换到英文输入法，改成半角的 `{plain}`。",
            )
    return None


def typing_advice(code: str, error: BaseException) -> Text | None:
    if isinstance(error, SyntaxError) and "unicodeescape" in str(error):
        return (
            r'A backslash is special in a string. Write a path as "C:/data/a.txt", and put r '
            r'before the quotes of other text, as in r"\underline{x}".',
            r'反斜杠在字符串里有特殊含义。路径请写成 "C:/data/a.txt"；'
            r'其他文字请在引号前加 r，例如 r"\underline{x}"。',
        )
    if isinstance(error, SyntaxError):
        return full_width_advice(code)
    bare = re.search(r"^\w+ *= *[(\[]?(选?([A-Da-d]))[)\]]? *(#.*)?$", code, re.MULTILINE)
    if bare and isinstance(error, NameError) and error.name == bare[1]:
        return (
            f'The quotes are missing: a bare {bare[2]} is taken for a variable. Write "{bare[2]}".',
            f'少了引号：不加引号的 {bare[2]} 会被当成变量。请写成 "{bare[2]}"。',
        )
    return None


def leftover_advice(name: str) -> Text:
    """For a name in LEFTOVERS."""
    value, has_failed, typing = LEFTOVERS[name]
    if not has_failed:
        return (
            f"The cell that set `{name}` no longer does, so its value is the earlier one. "
            "Is the name misspelt, or commented out?",
            f"原先定义 `{name}` 的单元格已经不再定义它，所以它现在还是先前的值。"
            "名字是不是拼错了，或者被注释掉了？",
        )
    english, chinese = (
        f"The cell that sets `{name}` did not run",
        f"定义 `{name}` 的单元格没有运行成功",
    )
    if value is not None and value is not ...:
        english += ", so its value is the earlier one"
        chinese += "，所以它现在还是先前的值"
    mend = typing or (
        "Mend the error under it, and run it again.",
        "请改正它下面的报错，再重新运行。",
    )
    return f"{english}. {mend[0]}", f"{chinese}。{mend[1]}"


def cell_that_sets(name: str, running: str) -> str | None:
    """The first line of such a cell above the running one, in the notebook as it was last saved."""
    with suppress(OSError, ValueError, KeyError, TypeError):
        notebook = Path(Path(os.environ["JPY_SESSION_NAME"]).name)  # Jupyter's server sets it
        for cell in json.loads(notebook.read_bytes())["cells"]:
            code = "".join(cell["source"]).strip()
            if code == running.strip():
                break
            if cell["cell_type"] == "code" and name in names_set_by(code):
                return code.splitlines()[0]
    return None


def missing_name_advice(name: str, code: str) -> Text:
    if name in LEFTOVERS and LEFTOVERS[name].has_failed and name not in names_set_by(code):
        return leftover_advice(name)
    if start := cell_that_sets(name, code):
        return (
            f"`{name}` does not exist yet. It comes from the cell that begins `{start}`, which has "
            "not run since the kernel started. Choose Run ▸ Run All Above Selected Cell, then run "
            "this cell again.",
            f"`{name}` 还不存在。它来自以 `{start}` 开头的单元格，而内核启动之后，那个单元格还没有"
            "运行过。请选择 Run ▸ Run All Above Selected Cell，再重新运行这个单元格。",
        )
    return (
        f"`{name}` does not exist yet. Unless it is misspelt, a cell above this one has not run "
        "since the kernel started. The first code cell, with the imports, must run before any "
        "other. Choose Run ▸ Run All Above Selected Cell, then run this cell again.",
        f"`{name}` 还不存在。如果没有拼错，那就是内核启动之后，上面有单元格还没有运行过。"
        "第一个代码单元格负责 import，必须最先运行。"
        "请选择 Run ▸ Run All Above Selected Cell，再重新运行这个单元格。",
    )


def order_advice(code: str, error: BaseException) -> Text | None:
    if isinstance(error, KeyboardInterrupt):
        return (
            "You stopped this cell, and nothing is harmed. Run it again before the cells below it.",
            "你中断了这个单元格，这不会弄坏任何东西。请先重新运行它，再运行下面的单元格。",
        )
    if type(error) is NameError and error.name:
        return missing_name_advice(error.name, code)
    return None


def has_cut_an_import(error: BaseException) -> bool:
    frames = [frame for frame, _ in traceback.walk_tb(error.__traceback__)]
    modules = {f.f_globals.get("__name__") for f in frames if f.f_code.co_name == "<module>"}
    if isinstance(error, KeyboardInterrupt):
        return bool(modules - {"__main__", None})
    # Compiled code may turn the interrupt into another error. Python then keeps a package's parts.
    begun = {name.partition(".")[0] for name in list(sys.modules)}
    return any(name in begun and name not in sys.modules for name in LARGE_PACKAGES)


class Adviser:
    """Follows the cells of an IPython shell, and passes its advice to `say`."""

    def __init__(self, shell: Any, say: Callable[[Text], None]) -> None:
        self.history, self.say = History(shell.user_ns), say
        self.needs_restart = False
        shell.events.register("pre_run_cell", self.history.before)
        shell.events.register("post_run_cell", self.after)

    def after(self, result: Any) -> None:
        if result is None:  # IPython itself was interrupted
            return
        code, error = result.info.raw_cell or "", result.error_before_exec or result.error_in_exec
        typing = typing_advice(code, error) if error else None
        self.history.after(result, typing)
        if error is None:
            return
        self.needs_restart |= has_cut_an_import(error)
        if advice := typing or (RESTART if self.needs_restart else order_advice(code, error)):
            self.say(advice)
