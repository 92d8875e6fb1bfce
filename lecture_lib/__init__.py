"""The library under the course. Start reading at `nn/block.py`.

`__init__.pyi` lists the public names. Each is imported on first use, so that a command or a lesson
pays only for what it needs.
"""

import sys

import lazy_loader

from lecture_lib.compatibility.old_paths import OldPaths

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
sys.meta_path.insert(0, OldPaths())
