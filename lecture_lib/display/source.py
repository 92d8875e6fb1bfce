"""Showing the library's live source, so that a lesson cannot drift from the code that runs."""

import inspect
import textwrap
from typing import Any

from IPython.display import Markdown


def show_source(*objects: Any) -> Markdown:
    """The source of functions, methods or classes, highlighted by the notebook's theme."""
    code = "\n\n".join(textwrap.dedent(inspect.getsource(thing)) for thing in objects)
    return Markdown(f"```python\n{code}```")
