"""The exceptions that beginners meet in PyTorch, told apart by their messages."""

import re

from lecture_lib.grading.arrays import Unreadable
from lecture_lib.grading.diagnosis.evidence import Cause, Evidence, general
from lecture_lib.grading.exercise import Mistake
from lecture_lib.grading.running import failing_line

SIGNATURE = general(
    "wrong_signature", ("Parameters differ from the task's", "参数与题目不符"),
    "Your function cannot be called as the task says. Its parameters must be `({parameters})`.",
    "你的函数没法按题目的方式调用。它的参数应当是 `({parameters})`。",
)  # fmt: skip
UNDEFINED = general(
    "name_undefined", ("A name that is not defined", "用了没有定义的名字"),
    "A name has no value here. Check its spelling, and that it is imported or assigned first. "
    "Sizes must be read from the arguments, as in `x.shape[-1]`.",
    "有个名字在这里没有值。请检查拼写，以及它是否已经导入或赋值。"
    "各维的大小要从参数里读出来，例如 `x.shape[-1]`。",
)  # fmt: skip
CONDITION = general(
    "tensor_as_condition", ("A tensor used as one truth value", "把张量当成了单个布尔值"),
    "`and`, `or`, `not`, `if` and Python's `max` need one truth value, and got a whole tensor. "
    "Entry by entry, use `&`, `|`, `~`, `torch.where` and `amax`, with brackets around each "
    "comparison.",
    "`and`、`or`、`not`、`if` 和 Python 自带的 `max` 只接受单个布尔值，你给的却是整个张量。"
    "逐元素运算要用 `&`、`|`、`~`、`torch.where` 和 `amax`，每个比较都加上括号。",
)  # fmt: skip
MAX_PAIR = general(
    "max_gives_pair", ("`max` returns a pair", "`max` 返回的是一对结果"),
    "With a `dim`, `max` and `min` return a pair: the values and their indices. Take `.values`, "
    "or use `amax`.",
    "指定了 `dim` 的 `max` 和 `min` 返回的是一对结果：数值和下标。请取 `.values`，或改用 `amax`。",
)  # fmt: skip
TUPLE_USED = general(
    "sequence_for_tensor", ("A tuple or list used as a tensor", "把元组或列表当成了张量"),
    "A tuple or a list is used where a tensor is needed. Pick the one tensor that you mean out of "
    "it, or join its pieces with `torch.stack` or `torch.cat`.",
    "这里需要张量，得到的却是元组或列表。请从中取出你要的那个张量，"
    "或者用 `torch.stack`、`torch.cat` 把各段拼起来。",
)  # fmt: skip
FLOAT_SIZE = general(
    "float_for_integer", ("A float as a size or an index", "大小或下标成了浮点数"),
    "A size or an index must be a whole number, and this one is a float. `/` always gives a "
    "float; `//` and `.long()` give whole numbers.",
    "大小和下标必须是整数，这里却是浮点数。`/` 的结果总是浮点数；"
    "要得到整数，请用 `//` 或 `.long()`。",
)  # fmt: skip
CARET = general(
    "caret_for_power", ("`^` written for a power", "把 `^` 当成了乘方"),
    "In Python `^` is not a power: it is exclusive or. A power is `**`.",
    "在 Python 里，`^` 不是乘方，而是异或。乘方要写 `**`。",
)  # fmt: skip
BRACKETS = general(
    "wrong_brackets", ("Brackets missing or of the wrong kind", "括号漏写或用错"),
    "A function is used without being called, or something else is called. Methods take round "
    "brackets, as in `x.size(0)`; shapes and tensors take square ones, as in `x.shape[0]`.",
    "有个函数没有调用就被拿来用了，或者调用了不是函数的东西。方法用圆括号，如 `x.size(0)`；"
    "形状和张量用方括号，如 `x.shape[0]`。",
)  # fmt: skip
NONE_USED = general(
    "none_used", ("None used as a value", "把 None 当成了数值"),
    "A value here is None: an argument that may be None, or the result of a helper with no "
    "`return`. Test for it with `is None` before you compute with it.",
    "这里有个值是 None：或是允许为 None 的参数，或是漏写了 `return` 的函数的结果。"
    "参与计算之前，先用 `is None` 判断。",
)  # fmt: skip
NUMBER_AND_TENSOR = general(
    "number_tensor_mixup", ("A number taken for a tensor, or the reverse", "混淆了普通数和张量"),
    "`torch` functions and tensor methods need tensors; `math` functions, `int` and `range` need "
    "single numbers. This line passes a number where a tensor is needed, or the reverse. `** 0.5` "
    "works on both.",
    "`torch` 的函数和张量的方法要的是张量；`math` 的函数、`int` 和 `range` 要的是单个数。"
    "这一行把两者弄混了。`** 0.5` 对两者都适用。",
)  # fmt: skip
NUMPY_MIXED = general(
    "numpy_mixed_in", ("NumPy mixed with PyTorch", "NumPy 和 PyTorch 混用"),
    "A NumPy array or function is used with a tensor here. Use the `torch` function of that name, "
    "or convert with `torch.from_numpy`.",
    "这里把 NumPy 的数组或函数用到了张量上。请改用 `torch` 里的同名函数，"
    "或者用 `torch.from_numpy` 转换。",
)  # fmt: skip
NO_SUCH_METHOD = general(
    "no_such_method", ("A method that does not exist", "用了不存在的方法"),
    "The value has no attribute of this name. Check the spelling and the value's type; NumPy's "
    "`astype` and `copy` are `to` and `clone` in PyTorch.",
    "这个值没有这个名字的属性。请检查拼写和它的类型；NumPy 的 `astype`、`copy`，"
    "在 PyTorch 里叫 `to`、`clone`。",
)  # fmt: skip
VIEW = general(
    "view_after_transpose", ("`view` after a transpose", "转置之后用了 `view`"),
    "`view` cannot follow a transpose or a slice: "
    "the numbers no longer lie in order in memory. `reshape` can.",
    "转置或切片之后，数在内存里不再按顺序排列，所以不能接 `view`。`reshape` 可以。",
)  # fmt: skip
MODULE_CLASS = general(
    "module_for_function", ("A layer's class used as a function", "把层的类当成了函数"),
    "A name in `nn` with a capital, such as `nn.SiLU`, builds a layer and computes nothing yet. "
    "The plain functions are in `F`, such as `F.silu(x)`.",
    "`nn` 里大写开头的名字（如 `nn.SiLU`）是用来构造层的，还没有做任何计算。"
    "直接计算的函数在 `F` 里，例如 `F.silu(x)`。",
)  # fmt: skip
WRONG_CALL = general(
    "wrong_call", ("A function called with the wrong arguments", "调用函数时参数不对"),
    "A function is called with arguments that it does not take. Compare this call with its "
    "`help`: their order, their names, and whether several tensors go in one list.",
    "调用某个函数时，参数不合它的要求。请对照它的 `help` 检查：参数的顺序、名字，"
    "以及几个张量是否要放进一个列表。",
)  # fmt: skip
DTYPE = general(
    "wrong_dtype", ("A tensor of the wrong dtype", "张量的数据类型不对"),
    "A tensor has the wrong dtype for this operation. `~`, `&` and `masked_fill` need booleans, "
    "labels need integers, and a mean or a product needs floats of one kind. Convert with "
    "`.bool()`, `.long()` or `.float()`.",
    "张量的数据类型不适合这个运算。`~`、`&` 和 `masked_fill` 要布尔值，标签要整数，"
    "求均值和矩阵乘法要同一种浮点数。可以用 `.bool()`、`.long()`、`.float()` 转换。",
)  # fmt: skip
LOSS_SHAPES = general(
    "loss_shapes", ("Logits and labels do not line up", "logits 和标签没有对齐"),
    "`cross_entropy` needs logits (n, vocab_size) and labels (n,), with the same n. Cut both to "
    "the same positions, and flatten the batch and sequence axes into one.",
    "`cross_entropy` 要的是形状为 (n, vocab_size) 的 logits 和 (n,) 的标签，两个 n 必须相同。"
    "请把两者截到同样的位置，再把批次维和序列维合成一维。",
)  # fmt: skip
PRODUCT = general(
    "product_shapes", ("A matrix product whose sizes do not fit", "矩阵乘法的形状不匹配"),
    "In `a @ b`, the last size of `a` must equal the second last of `b`. Print both shapes: a "
    "transpose is missing or extra, or the two are in the wrong order.",
    "在 `a @ b` 里，`a` 的最后一维必须等于 `b` 的倒数第二维。请打印两者的形状："
    "要么少了或多了一次转置，要么两者的顺序反了。",
)  # fmt: skip
BROADCAST = general(
    "shapes_do_not_line_up", ("Shapes that do not line up", "形状对不齐"),
    "This line combines two tensors whose shapes do not line up. Broadcasting matches shapes from "
    "the right, and repeats only an axis of size 1. Print both: one needs an axis of size 1 "
    "(`None`, `keepdim`), or was built from the wrong size.",
    "参与这个运算的两个张量形状对不齐。广播时形状从右往左对齐，只有大小为 1 的维才能被重复。"
    "请打印两者的形状：其中一个要么缺一个大小为 1 的维（`None`、`keepdim`），要么用错了大小。",
)  # fmt: skip
RESHAPE = general(
    "reshape_size", ("A new shape of the wrong size", "新形状的元素个数不对"),
    "The new shape does not hold as many numbers as the tensor has. Work out every size from the "
    "arguments' shapes; a reshape can neither add numbers nor drop them.",
    "新形状的元素个数与原张量不同。每一维的大小都要从参数的形状算出来；"
    "变形不能增加或减少元素。",
)  # fmt: skip
JOIN = general(
    "join_shapes", ("Pieces that cannot be joined", "拼接的各段形状不合"),
    "`cat` needs pieces that agree in every axis but the one that it joins, and `stack` in all of "
    "them. Check the `dim`, and each piece's shape.",
    "`cat` 要求各段除了拼接的那一维，其余各维都相同；`stack` 要求全都相同。"
    "请检查 `dim` 和每一段的形状。",
)  # fmt: skip
AXIS_COUNT = general(
    "axis_count_assumed", ("The wrong number of axes assumed", "弄错了维数"),
    "This line expects a different number of axes from what the tensor has. Check the shapes in "
    "the task. Where they begin with `...`, count from the end: `x.shape[-1]`, `dim=-1`.",
    "这一行假定的维数，和张量实际的维数不同。请对照题目给出的形状；"
    "形状以 `...` 开头时，要从后往前数：`x.shape[-1]`、`dim=-1`。",
)  # fmt: skip
OUT_OF_RANGE = general(
    "index_out_of_range", ("An index past the end", "下标越界"),
    "An index runs past the end of an axis. The last of n entries has index n − 1; check too that "
    "the index is meant for this axis, and that the axis is never empty.",
    "下标超出了某一维的范围。n 个元素中，最后一个的下标是 n − 1；"
    "还要确认这个下标用在了正确的那一维上，而且那一维不会是空的。",
)  # fmt: skip

# These say what is wrong by themselves.
TELLING = {
    r"^(NameError|UnboundLocalError)": UNDEFINED,
    r"Boolean value of Tensor|truth value of an array": CONDITION,
    r"torch\.return_types\.(max|min)": MAX_PAIR,
    r"bitwise_xor|operand type\(s\) for \^": CARET,
    r"builtin_function_or_method|'(method|function)' object|object is not callable": BRACKETS,
    r"(int.*(but|got|not).*|got \(.*)\bfloat\b|'float' object cannot be interpreted|slice indices "
    r"must be|used as indices must be|valid indices \(got float": FLOAT_SIZE,
    r"NoneType": NONE_USED,
    r"numpy\.ndarray|axis=NoneType|out=NoneType": NUMPY_MIXED,
    r"must be Tensor, not (int|float)|'(int|float)' object (has no|is not)|only (one element|"
    r"integer) tensors|converted to Scalar": NUMBER_AND_TENSOR,
    r"Tensor, not (tuple|list)|'(tuple|list)' (object has no|and)|and '(tuple|list)'|"
    r"multiply sequence|concatenate (tuple|list)|(tuple|list) indices must": TUPLE_USED,
    r"operand type.*'(SiLU|GELU|ReLU|Softmax|LayerNorm|\w+Loss)'": MODULE_CLASS,
    r"^AttributeError": NO_SUCH_METHOD,
    r"view size is not compatible": VIEW,
}
# These are often the late symptom of an earlier line, so a repair is looked for first.
SYMPTOMS = {
    r"invalid combination of arguments|unexpected keyword": WRONG_CALL,
    r"Expected (target size|input batch_size)|target tensor expected": LOSS_SHAPES,
    r"mat1 and mat2 shapes|dimensions of batch2|size mismatch, got|inconsistent tensor": PRODUCT,
    r"dtype|scalar type|not implemented for '|be cast to|boolean|bool tensor|[Bb]ool\b": DTYPE,
    r"is invalid for input of size|don't multiply up|cannot reshape": RESHAPE,
    r"Sizes of tensors must match|stack expects|Tensors must have same number": JOIN,
    r"Dimension out of range|too many indices|values to unpack|t\(\) expects|number of (dim|"
    r"subscripts|sizes)|tuple index out|must be a (matrix|3D)|at least 2 dim|0-dim": AXIS_COUNT,
    r"must match the|broadcast|shape of the mask|shape mismatch|Size does not match": BROADCAST,
    r"out of (bounds|range)|is not in list": OUT_OF_RANGE,
    r"^TypeError.*argument|step must be greater": WRONG_CALL,
}


def mistake_behind(error: BaseException, rules: dict[str, Mistake]) -> Mistake | None:
    said = f"{type(error).__name__}: {error}"
    said = said.split("but expected one of")[0]  # the rest lists what would be right
    return next((mistake for rule, mistake in rules.items() if re.search(rule, said)), None)


def is_wrong_signature(error: BaseException) -> bool:
    wrong_call = isinstance(error, TypeError) and re.search(
        r"\(\) (takes|missing|got) ", str(error)
    )
    return bool(wrong_call) and failing_line(error) is None


def by_message(evidence: Evidence, rules: dict[str, Mistake]) -> Cause | None:
    for trial in evidence.misses:
        error = trial.got
        if not isinstance(error, Exception) or isinstance(error, Unreadable):
            continue
        if is_wrong_signature(error):
            return Cause(SIGNATURE, {"parameters": ", ".join(evidence.parameters)}, trial=trial)
        if (line := failing_line(error)) and (mistake := mistake_behind(error, rules)):
            return Cause(mistake, line=line, trial=trial)
    return None


def telling_exception(evidence: Evidence) -> Cause | None:
    return by_message(evidence, TELLING)


def other_exception(evidence: Evidence) -> Cause | None:
    return by_message(evidence, SYMPTOMS)
