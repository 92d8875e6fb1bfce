"""Telling whether a function of `nn/` is still the one that the fast forms were tested against."""

import hashlib
from collections.abc import Iterator
from pathlib import Path
from types import CodeType

from lecture_lib import nn

FILES = ["attention.py", "block.py", "cache.py", "model.py", "positions.py"]
SOURCES = [Path(nn.__file__).with_name(name).read_bytes().replace(b"\r\n", b"\n") for name in FILES]
FINGERPRINT = hashlib.sha256(b"".join(SOURCES)).hexdigest()[:12]
# After an edit to those files, the plain code runs. To have the fast forms back, change them to
# match, and put the new fingerprint here. tests/pretrained/test_edits_hold.py prints it.
TESTED_FINGERPRINT = "28a963c456cf"


def code_inside(code: CodeType) -> Iterator[CodeType]:
    for inner in code.co_consts:
        if isinstance(inner, CodeType):
            yield from (inner, *code_inside(inner))


TESTED_CODE = {
    code
    for source in (SOURCES if FINGERPRINT == TESTED_FINGERPRINT else [])
    for code in code_inside(compile(source, "nn", "exec"))
}


class Formula:
    """The function that a fast form stands in for, in a module or a class.

    An edit, a patch, a subclass and a reload all put other code there, whenever they happen.
    """

    def __init__(self, owner: object, name: str) -> None:
        self.owner, self.name = owner, name
        full_name = f"{owner.__name__}.{name}" if isinstance(owner, type) else name
        code = getattr(getattr(owner, name, None), "__code__", None)
        self.code = code if code in TESTED_CODE and code.co_qualname == full_name else object()

    def is_unchanged(self, owner: object = None) -> bool:
        """`owner` is a subclass or an instance, which may have a function of its own."""
        function = getattr(self.owner if owner is None else owner, self.name, None)
        return getattr(function, "__code__", None) is self.code
