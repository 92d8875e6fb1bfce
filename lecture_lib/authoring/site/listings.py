"""Making the outputs that no notebook stores: listings of other projects' source.

No lesson is run. An `unsaved` cell gets the imports above it, and the `unsaved` cells before it.
"""

import ast
import io
from contextlib import redirect_stdout, suppress
from importlib.metadata import Distribution
from pathlib import Path
from typing import Any

from IPython.core.formatters import DisplayFormatter
from nbformat import NotebookNode
from nbformat.v4 import new_output

from lecture_lib.authoring.notebooks.sources import UNSAVED
from lecture_lib.authoring.site.parts import Cells, needs_kernel, tags
from lecture_lib.display.foreign_source import Listing
from lecture_lib.language import tr

LICENCES = "licences"  # their folder, at the top of the site


def imports_in(code: str) -> list[ast.stmt]:
    with suppress(SyntaxError):  # IPython's own syntax
        body = ast.parse(code).body
        return [node for node in body if isinstance(node, ast.Import | ast.ImportFrom)]
    return []


def run(statements: list[ast.stmt], names: dict[str, Any]) -> Any:
    """As in a notebook, the value is that of a last expression."""
    last = statements[-1] if statements and isinstance(statements[-1], ast.Expr) else None
    module = ast.Module([node for node in statements if node is not last], [])
    exec(compile(module, "<cell>", "exec"), names)
    return eval(compile(ast.Expression(last.value), "<cell>", "eval"), names) if last else None


def outputs_of(code: str, names: dict[str, Any], top: str) -> tuple[Cells, list[Distribution]]:
    with redirect_stdout(io.StringIO()) as printed:
        value = run(ast.parse(code).body, names)
    outputs = [new_output("stream", text=printed.getvalue())] if printed.getvalue() else []
    packages = value.packages if isinstance(value, Listing) else []
    for package in packages:
        words = tr(f"The licence of {package.name}", f"{package.name} 的许可证全文")
        link = f'<a href="{top}/{LICENCES}/{package.name}.txt">{words}</a>'
        before, end, after = value.data.rpartition("</small>")
        value.data = f"{before} {link}{end}{after}"
    if value is not None:
        outputs.append(new_output("display_data", DisplayFormatter().format(value)[0]))
    return outputs, packages


def fill_in(cells: list[NotebookNode], notebook: str, top: str) -> list[Distribution]:
    """Returns the packages whose code is now shown. `top` leads to the top of the site."""
    names: dict[str, Any] = {}
    imports: list[ast.stmt] = []
    shown = []
    for cell in (cell for cell in cells if cell.cell_type == "code" and not needs_kernel(cell)):
        if UNSAVED not in tags(cell):
            imports += imports_in(cell.source)
            continue
        try:
            run(imports, names)
            cell.outputs, packages = outputs_of(cell.source, names, top)
        except Exception as error:  # whatever the author's cell raises
            raise ValueError(
                f"{notebook}: the site cannot make the output of {cell.source[:60]!r}: {error!r}. "
                "An `unsaved` cell may use only imports and earlier `unsaved` cells. Otherwise, "
                "tag it `needs-kernel` too."
            ) from None
        imports = []
        shown += packages
    return shown


def copy_licence(package: Distribution, site: Path) -> None:
    texts = (package.read_text(f"{folder}LICENSE") for folder in ("licenses/", ""))
    text = next(filter(None, texts), None)
    if text is None:
        raise ValueError(f"{package.name} has no LICENSE file, so the site may not show its code.")
    (site / LICENCES).mkdir(exist_ok=True)
    (site / LICENCES / f"{package.name}.txt").write_text(text, encoding="utf-8")
