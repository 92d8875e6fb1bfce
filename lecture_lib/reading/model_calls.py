"""The calls that `read_block` makes, and whose fault it is when one of them raises."""

from collections.abc import Callable, Mapping
from weakref import WeakKeyDictionary

from torch import Tensor

from lecture_lib.language import tr
from lecture_lib.probing.graph import Node, record
from lecture_lib.probing.outputs import CannotProbe
from lecture_lib.probing.subject import Mode, Subject, errors_described
from lecture_lib.reading.layouts import arrange, in_layout

EVAL = Mode(training=False, gradients=False)


class Recording:
    """Records the model on one input. Each value has a row for each token."""

    def __init__(self, subject: Subject, x: Tensor) -> None:
        self.subject, self.x = subject, x
        self.layouts: WeakKeyDictionary[Node, Tensor] = WeakKeyDictionary()
        # The first call is a plain one. Its error is the model's own, and if the model uses
        # torch's compiler, that is loaded now and can be kept out of the recorded calls.
        subject.enter(EVAL)
        with errors_described():
            subject.call(subject.model, x)

    def __call__(
        self,
        replace: Mapping[Node, Callable[[Tensor], Tensor]] | None = None,
        last: int | None = None,
    ) -> dict[int, Node]:
        """`replace` gives new values to nodes of an earlier call. Node `last` ends the call."""
        by_number = {
            node.number: in_layout(self.layouts[node], change) if node in self.layouts else change
            for node, change in (replace or {}).items()
        }
        self.subject.enter(EVAL)
        # Node 0 is the input, which no operation makes. A bare block's first step starts there.
        given = by_number[0](self.x) if 0 in by_number else self.x
        try:
            nodes = record(self.subject, given, by_number, last)
        except CannotProbe:
            raise
        except Exception as error:
            raise CannotProbe(experiment_failed(error, bool(replace))) from error
        self.layouts.update(arrange(nodes.values()))
        return nodes


def experiment_failed(error: Exception, replaced: bool) -> str:
    name = type(error).__name__
    if replaced:
        return tr(
            f"the model accepts the example, but raised {name} when test vectors were put into "
            "its residual stream",
            f"模型能接受这个示例，但向它的残差流放入测试向量时，它抛出了 {name}",
        )
    return tr(
        f"the model accepts the example, but its operations could not be recorded ({name})",
        f"模型能接受这个示例，但无法记录它的各步运算（{name}）",
    )
