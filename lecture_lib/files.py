"""Writing a file so that a reader sees either the old one or the whole new one."""

import os
from pathlib import Path


def write_atomically(path: Path, content: str | bytes, encoding: str = "utf-8") -> None:
    """Line ends are written as given, on every system."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.getpid()}.tmp")
    try:
        draft.write_bytes(content.encode(encoding) if isinstance(content, str) else content)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
