"""Showing an installed package's source, as it is today. None of it is stored with a notebook."""

import ast
import inspect
import re
import sys
import textwrap
from importlib.metadata import Distribution, distributions
from typing import Any

from IPython.display import Markdown
from torch import nn

from lecture_lib.language import tr

LATER_BRANCH = re.compile(r" *(elif|else|except|finally)\b")
STRING = re.compile(r"""(['"])(?:\\.|[^\\])*?\1""")
# PyTorch's metadata also names the licence of every library that is compiled into it.
OWN_LICENCES = {"torch": "BSD-3-Clause"}


class Listing(Markdown):
    """`packages` are the installed packages whose code it shows."""

    def __init__(self, text: str, packages: list[Distribution]) -> None:
        super().__init__(text)
        self.packages = packages


def source_of(thing: Any) -> str:
    """Its code, laid out afresh without docstrings, comments or type annotations."""
    tree = ast.parse(textwrap.dedent(inspect.getsource(inspect.unwrap(thing))))
    for node in ast.walk(tree):
        if isinstance(node, ast.arg):
            node.annotation = None
        if isinstance(node, ast.FunctionDef):
            node.returns, node.decorator_list = None, []
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and ast.get_docstring(node):
            node.body = node.body[1:] or [ast.Pass()]
    return ast.unparse(tree)


def wrapped(line: str) -> str:
    """A string stays on one line, or the highlighter would lose track of it."""
    indent = " " * (len(line) - len(line.lstrip()) + 8)
    glued = STRING.sub(lambda string: string[0].replace(" ", "\0"), line)
    whole_words: dict[str, Any] = {"break_long_words": False, "break_on_hyphens": False}
    return textwrap.fill(glued, 96, subsequent_indent=indent, **whole_words).replace("\0", " ")


def depth_of(line: str) -> int:
    return len(line) - len(line.lstrip())


def headers_of(lines: list[str], number: int) -> list[int]:
    """The lines, such as `if` and `for`, that this one is inside. An `else` brings its `if`."""
    headers, inner = [], lines[number]
    for earlier in reversed(range(number)):
        rise = depth_of(inner) - depth_of(lines[earlier])
        if rise > 0 or (rise == 0 and LATER_BRANCH.match(inner)):
            headers.append(earlier)
            inner = lines[earlier]
    return headers


def matching(lines: list[str], pattern: str) -> list[str]:
    """The lines that match, under their headers. `...` stands for what is left out."""
    found = [n for n in range(1, len(lines)) if re.search(pattern, lines[n])]
    kept = {*found, *(header for n in found for header in headers_of(lines, n))}
    shown: list[str] = []
    for number, line in enumerate(lines if found else []):
        gap = " " * depth_of(line) + "..."
        if number in kept:
            shown.append(line)
        elif kept.issuperset(headers_of(lines, number)) and shown[-1] != gap:
            shown.append(gap)
    return shown


def credit(package: Distribution) -> str:
    declared = package.metadata.get_all("License-Expression") or package.metadata.get_all("License")
    licence = OWN_LICENCES.get(package.name) or (declared or ["?"])[0].partition("\n")[0]
    licence = licence.removesuffix(" License")
    return tr(
        f"From {package.name} {package.version} (licence: {licence}), shortened and laid out "
        "afresh.",
        f"摘自 {package.name} {package.version}（许可证：{licence}），经过删节和重新排版。",
    )


def listing(*things: Any, only: str | None = None) -> Listing:
    """Functions or classes. With `only`, a regular expression, just the lines that match it.

    Those keep their indentation, and the `def`, `if` or `for` that they are in.
    """
    parts = []
    for thing in things:
        lines = source_of(thing).splitlines()
        if only is not None:
            lines = matching([line for line in lines if line.strip()], only)
        nothing = tr("# No such line in this release.", "# 这个版本里没有这样的行。")
        code = "\n".join(map(wrapped, lines)) or nothing
        parts.append(f"`{thing.__qualname__}`\n\n````python\n{code}\n````")
    names = sorted({thing.__module__.partition(".")[0] for thing in things})
    packages = [found for name in names if (found := next(iter(distributions(name=name)), None))]
    credits = [f"<small>{credit(package)}</small>" for package in packages]
    return Listing("\n\n".join(parts + credits), packages)


def first_block(model: nn.Module) -> nn.Module:
    """The first entry of the model's heaviest list of modules."""
    lists = [module for module in model.modules() if isinstance(module, nn.ModuleList) and module]
    if not lists:
        raise ValueError(tr("It has no list of blocks.", "它没有存放各个块的列表。"))
    embedded = getattr(model, "get_decoder", lambda: model)()  # not an image or audio encoder
    own = [blocks for blocks in lists if any(blocks is m for m in embedded.modules())] or lists
    return max(own, key=lambda blocks: sum(p.numel() for p in blocks.parameters()))[0]


def block_listing(model: nn.Module) -> Listing:
    """A block's `forward`, then what each of its parts is, and where to read on."""
    block = first_block(model)
    parts = ", ".join(f"`{name}`: `{type(part).__name__}`" for name, part in block.named_children())
    file = sys.modules[type(block).__module__].__name__.replace(".", "/")
    where = tr(f"Its parts: {parts}. In `{file}.py`.", f"它的部件：{parts}。位于 `{file}.py`。")
    forward = listing(type(block).forward)
    return Listing(f"{forward.data}\n\n{where}", forward.packages)
