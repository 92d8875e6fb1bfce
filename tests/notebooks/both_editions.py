"""A notebook's Chinese edition runs in the English one's kernel, after it, with no names left."""

from nbval.plugin import IPyNbCell, IPyNbFile

CHINESE = "zh"


def start_afresh(folder):
    """Code that clears what a notebook has left in its kernel, and moves to another folder."""
    return f"""
get_ipython().run_line_magic("reset", "-f")
import os, torch, lecture_lib
os.chdir({str(folder)!r})
torch.set_grad_enabled(True)
lecture_lib.set_language("en")
del os, torch, lecture_lib
"""


def chinese_edition(path):
    return path.parent / CHINESE / path.name


class BothEditions(IPyNbFile):
    def collect(self):
        yield from super().collect()
        chinese = IPyNbFile.from_parent(self.parent, path=chinese_edition(self.path))
        for item in chinese.collect():
            given = {"cell_num": item.cell_num, "cell": item.cell, "options": item.options}
            cell = ChineseCell.from_parent(self, name=f"{CHINESE} {item.name}", **given)
            cell.notebook = chinese.nb
            yield cell


class ChineseCell(IPyNbCell):
    def setup(self):
        super().setup()
        if not getattr(self.parent, "is_chinese", False):
            kernel, self.parent.is_chinese = self.parent.kernel, True
            request = kernel.execute_cell_input(
                start_afresh(chinese_edition(self.path).parent), allow_stdin=False
            )
            kernel.await_reply(request, timeout=self.config.option.nbval_cell_timeout)

    def reportinfo(self):
        return chinese_edition(self.path), 0, f"{self.parent.nodeid}::{self.name}"
