"""An IPython extension, so that advice under a failed cell does not wait for the first cell to run.

Installing the course puts `ipython_kernel_config.json` where that environment's kernels read it.
"""

from pathlib import Path
from typing import Any

from lecture_lib.language import set_language


def load_ipython_extension(_shell: Any) -> None:
    """A kernel starts in its notebook's folder. Notebooks outside the course are left alone."""
    here = Path.cwd()
    if any((folder / "notebooks/checksums.json").exists() for folder in [here, *here.parents][:4]):
        set_language("zh" if here.name == "zh" else "en")
