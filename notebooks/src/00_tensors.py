# %% [markdown]
r"""
# 0 · Tensors, a primer

A model is a few dozen lines of arithmetic on arrays of numbers. Most mistakes in those lines raise no error: they give numbers with the correct shape and the wrong meaning. **How do you know what each number stands for?**

In about 45 minutes you will have the PyTorch that this course is built on: shapes, indexing, broadcasting, reshaping, gradients, modules and a training step. Later lessons add a few more functions where they need them. If you already know the topics of this primer, try the exercises, and go on to lesson 1 when they pass.

Where you see **Predict**, decide on an answer first: the result stays folded until you ask for it. In a notebook, you do that by running the cells in order with Shift+Enter.

<!-- zh -->

# 0 · 张量入门

一个模型，不过是几十行对数组做运算的代码。这些代码写错了，多半不会报错，只会给出形状正确、含义却不对的数。**怎样才能始终知道每个数代表什么**？

用大约 45 分钟，你将学会本课程所需的 PyTorch 基础：形状、索引、广播、变形、梯度、模块，以及一步训练。还有少数几个函数，后面用到时再讲。如果这些你都会，可以直接去做练习，全部通过就进入第 1 课。

看到**先猜一猜**时，先给出自己的答案：结果是折起来的，等你要看时才会出现。如果是在笔记本里，用 Shift+Enter 依次运行各单元格即可看到。
"""

# %%
import torch
from torch import nn

from lecture_lib import set_language
from lecture_lib.display.model_diagrams import decoder_map
from lecture_lib.display.results import show
from lecture_lib.language import tr

set_language(tr("en", "zh"))

# %%
decoder_map()

# %% [markdown]
r"""
This is the model that the course builds, and every lesson starts with this diagram. Read it from bottom to top, as the diagrams in papers are read. You do not need to understand the boxes yet. Today's subject is the arrows: each carries an array of numbers, and the grey text gives its shape.

<!-- zh -->

这就是本课程要搭建的模型，每一课都从这张图开始。它和论文里的结构图一样，要自下而上地读。现在还不必看懂各个方框，本课关心的是箭头：每个箭头上传递的都是一个数组，灰色的文字标出了它的形状。
"""

# %% [markdown]
r"""
## Shapes and batches

A **tensor** is an array of numbers. Each direction in it is an **axis** (PyTorch says `dim`), and its **shape** lists the lengths of the axes. A list of three numbers has shape (3,), and a table with two such rows has shape (2, 3).

A model describes each position of a text by a vector of numbers, which are called **features**. It works on several texts at once, a **batch**. So the usual shape is **(batch, seq_len, d_model)**: which text, which position in it, and which feature. `seq_len` is the **sequence length**. `d_model` is the **hidden size**, the number of features per position; the functions of this course's library call that argument `width`.

Here are 2 texts of 3 positions with 4 features. `arange(24)` counts from 0 to 23, so that we can follow each number.

<!-- zh -->

## 形状与批次

**张量**（tensor）就是多维数组。它的每个方向叫一**维**（axis，PyTorch 里写作 `dim`），各维的长度合起来叫**形状**（shape）。三个数排成一行，形状是 (3,)；两行这样的数组成一张表，形状是 (2, 3)。

模型用一个向量来描述文本中的每个位置，向量里的各个数叫**特征**（feature）。模型一次同时处理好几段文本，称为一个**批次**（batch）。所以最常见的形状是 **(batch, seq_len, d_model)**，三维依次对应第几段文本、其中第几个位置、第几个特征。`seq_len` 是**序列长度**（sequence length）；`d_model` 是**隐藏维度**（hidden size），即每个位置的特征数，本课程的库函数把这个参数叫作 `width`。

下面是 2 段文本，每段 3 个位置，每个位置 4 个特征。`arange(24)` 从 0 数到 23，方便我们追踪每一个数。
"""

# %%
x = torch.arange(24).reshape(2, 3, 4)  # (batch, seq_len, d_model)

print(x)
print(x.shape, x.shape[-1], x.dtype, x.float().dtype)

# %% [markdown]
r"""
Axes count from 0, and from the end as −1, −2 and so on. The **dtype** is the kind of number: `.float()` gives fractions (`float32`), `.long()` whole numbers (`int64`), and `.bool()` True and False. `torch.tensor([[1, 2], [3, 4]])` makes a tensor from lists; `torch.zeros(2, 3)`, `torch.ones(2, 3)` and `torch.randn(2, 3)` fill a shape with zeros, ones or random numbers.

## Indexing

Give one index for each axis, from the left. A number picks one entry and **removes** that axis. A slice such as `1:` or `:-1` keeps the axis, as it does for lists, and `:` takes all of it. `...` stands for as many `:` as are needed, and `None` **adds** an axis of length 1.

<!-- zh -->

维从 0 开始编号，也可以从后往前数：−1、−2，依此类推。**数据类型**（dtype）是张量中元素的类型：`.float()` 得到浮点数（`float32`），`.long()` 得到整数（`int64`），`.bool()` 得到 True 和 False。`torch.tensor([[1, 2], [3, 4]])` 由列表构造张量；`torch.zeros(2, 3)`、`torch.ones(2, 3)` 和 `torch.randn(2, 3)` 则分别用 0、1 和随机数填满一个形状。

## 索引

从左往右，每一维给一个下标。整数下标取出一项，并且**去掉**这一维。`1:`、`:-1` 这样的切片和列表里一样，会保留这一维；`:` 表示全要。`...` 代表“需要多少个 `:` 就有多少个”，`None` 则**添加**一个长度为 1 的维。
"""

# %%
show("x[0, 1]     ", x[0, 1])  # one position of one text // 一段文本的一个位置
show("x[:, -1]    ", x[:, -1])  # the last position of each text // 每段文本的最后一个位置
show("x[0, 0, ::2]", x[0, 0, ::2])  # every second feature // 每隔一个取一个特征

print("x[:, 1:]  ", x[:, 1:].shape)
print("x[..., 0] ", x[..., 0].shape)
print("x[:, None]", x[:, None].shape)

# %% [markdown]
r"""
An index can itself be a tensor. Whole numbers pick those entries, in that order; two such tensors are read in pairs. Booleans pick the entries where they are True, and put them in one row.

<!-- zh -->

下标本身也可以是张量。用整数张量作下标，会按它列出的顺序取出各项；用两个整数张量，则一个给出行号、一个给出列号，逐对取出元素。用布尔张量作下标，会取出 True 所在位置的元素，排成一行。
"""

# %%
grid = torch.tensor([[10, 11, 12], [20, 21, 22]])

show(tr("columns 2, 2 and 0", "第 2、2、0 列"), grid[:, torch.tensor([2, 2, 0])])
show(tr("cells (0, 2) and (1, 0)", "(0, 2) 和 (1, 0) 两格"), grid[torch.tensor([0, 1]), torch.tensor([2, 0])])
show(tr("the even entries", "其中的偶数"), grid[grid % 2 == 0])

# %% [markdown]
r"""
## Broadcasting

`+`, `-`, `*`, `/`, `**` and the comparisons work entry by entry. When two shapes differ, PyTorch lines them up **from the right**, and stretches any axis of length 1, or a missing one, to fit. This is **broadcasting**. Lengths that differ in any other way are an error.

**Predict.** `column` has shape (3, 1) and `row` has shape (4,). What shape has their sum, if it exists at all?

<!-- zh -->

## 广播

`+`、`-`、`*`、`/`、`**` 和各种比较都是逐元素进行的。两个形状不同时，PyTorch 把它们**从右往左**对齐，再把长度为 1 的维（或者缺少的维）拉伸到对方的长度。这叫**广播**（broadcasting）。如果某一维的两个长度不相等，又都不是 1，就会报错。

**先猜一猜**：`column` 的形状是 (3, 1)，`row` 的形状是 (4,)。它们能相加吗？如果能，和是什么形状？
"""

# %% tags=["reveal"]
column = torch.tensor([10, 20, 30])[:, None]
row = torch.tensor([1, 2, 3, 4])

show("column + row", column + row)

# %% [markdown]
r"""
The shape is (3, 4). The column is repeated across and the row is repeated down, so the result holds the sum of every pair. This is how to build a table of all pairs without a loop. It is also how a mistake in one axis gives a large, wrong tensor instead of an error. To do the stretching yourself, write `column.expand(3, 4)`.

## Masks

A tensor of True and False is called a **mask**. Combine masks with `&` (and), `|` (or) and `~` (not), with brackets around each comparison; Python's words `and`, `or` and `not` do not work on tensors. `masked_fill` writes a value where a mask is True. `tril` keeps a table's lower triangle: `tril(0)` up to the diagonal, and `tril(1)` one diagonal more. `triu` is its mirror image.

<!-- zh -->

形状是 (3, 4)：列向右重复，行向下重复，结果里恰好包含每一对数的和。利用广播，不写循环就能得到两两组合的表格；但也正因为广播，弄错一维往往不会报错，而是得到一个很大的错误张量。要显式地拉伸，可以写 `column.expand(3, 4)`。

## 掩码

由 True 和 False 组成的张量叫**掩码**（mask）。掩码之间用 `&`（与）、`|`（或）、`~`（非）运算，每个比较都要加括号；Python 的 `and`、`or`、`not` 不能用于张量。`masked_fill` 在掩码为 True 的地方填入一个值。`tril` 保留表格的下三角：`tril(0)` 到对角线为止，`tril(1)` 再多留一条斜线。`triu` 则保留上三角。
"""

# %%
middle = (row > 1) & (row < 4)

show("middle     ", middle)
show("masked_fill", row.masked_fill(~middle, 0))
show("row        ", row)  # unchanged // 没有变
show("tril(1)", torch.ones(3, 4, dtype=torch.bool).tril(1))

# %% [markdown]
r"""
`row` is unchanged: nearly every method returns a **new** tensor, so keep its result. The exceptions work **in place**: `a += 1`, `a[0] = 5`, and methods that end in `_`. They change the tensor itself, so the caller of your function sees the change too. `a.clone()` makes a copy that is safe to change.

## Sums along an axis, and `keepdim`

`sum`, `mean`, `amax` (the largest) and `any` work along the axis that you name with `dim`, and remove it. With no `dim` they take the whole tensor. `argmax` gives the index of the largest, and `cumsum` the running total.

<!-- zh -->

`row` 没有变：几乎所有方法返回的都是**新的**张量，所以要把结果保存下来。例外是**就地**（in place）运算：`a += 1`、`a[0] = 5`，以及名字以 `_` 结尾的方法。它们改的是张量本身，所以函数的调用方也会受到影响。`a.clone()` 可以得到一份能放心改动的副本。

## 沿某一维求和，以及 `keepdim`

`sum`、`mean`、`amax`（最大值）和 `any` 沿着 `dim` 指定的那一维计算，并把它去掉；不写 `dim`，就是对整个张量计算。`argmax` 给出最大值所在的位置，`cumsum` 给出逐项累加的和。
"""

# %%
values = torch.tensor([[1.0, 3.0], [10.0, 30.0]])

show("sum(dim=-1)   ", values.sum(dim=-1))  # one number for each row // 每行一个数
show("argmax(dim=-1)", values.argmax(dim=-1))
show("cumsum(dim=-1)", values.cumsum(dim=-1))

# %% [markdown]
r"""
We want to take each row's mean away from that row, which should give $[-1, 1]$ and $[-10, 10]$. The second line below differs from the first only by `keepdim=True`.

**Predict.** Does the first line give that, give something else, or raise an error?

<!-- zh -->

我们想从每一行里减去这一行的均值，结果应当是 $[-1, 1]$ 和 $[-10, 10]$。下面第二行代码只比第一行多了 `keepdim=True`。

**先猜一猜**：第一行代码会得到这个结果，得到别的结果，还是报错？
"""

# %% tags=["reveal"]
show(tr("without keepdim", "不加 keepdim"), values - values.mean(dim=-1))
show(tr("with keepdim", "加上 keepdim"), values - values.mean(dim=-1, keepdim=True))

# %% [markdown]
r"""
It gives something else, and raises no error. The means, $[2, 20]$, have shape (2,). Lined up from the right, they are read as a *row*, so the first mean is subtracted from the first *column*. `keepdim=True` leaves the axis in place with length 1. The shape (2, 1) is a column, so each row has its own mean subtracted.

There was no error only because the table is square. **Test with sizes that all differ**, and most such mistakes will raise an error.

## Reshape or transpose?

`reshape` reads the numbers in order, row after row, and arranges them in a new shape; one length may be −1, meaning "whatever fits". `transpose(a, b)` exchanges two axes. Both can turn (2, 3) into (3, 2).

**Predict.** `grid` is $[[10, 11, 12], [20, 21, 22]]$. What is the first row of each result?

<!-- zh -->

得到的是别的结果，而且没有报错。两个均值 $[2, 20]$ 的形状是 (2,)，从右往左对齐时被当成了一**行**，于是减去第一个均值的不是第一行，而是第一**列**。`keepdim=True` 让那一维以长度 1 保留下来：形状 (2, 1) 是一列，这样每一行减去的才是自己的均值。

之所以没有报错，只是因为表格的行数和列数恰好相等。**测试时让各维的大小互不相同**，这类错误大多会直接报错。

## 变形与转置

`reshape`（变形）按顺序一行一行地读出各个数，再排成新的形状；其中一维的长度可以写 −1，意思是“算出来是多少就是多少”。`transpose(a, b)`（转置）交换两维。两者都能把 (2, 3) 变成 (3, 2)。

**先猜一猜**：`grid` 是 $[[10, 11, 12], [20, 21, 22]]$。两个结果的第一行各是什么？
"""

# %% tags=["reveal"]
show("reshape(3, 2)", grid.reshape(3, 2))
show("transpose(0, 1)", grid.transpose(0, 1))

# %% [markdown]
r"""
The two results have the same shape, but different contents. The transpose keeps each number's meaning: its first row is the old first column. The reshape has put 12 and 20, from different rows, together. The rule: **reshape only to split one axis or to merge neighbours; to move an axis, transpose.**

<!-- open -->

`view` is like `reshape`, but raises an error where the numbers would have to be copied, and `flatten(0, 1)` merges axes 0 and 1. To join tensors, `cat` extends an axis that they have, and `stack` makes a new one.

<!-- zh -->

形状一样，内容却不同。转置保留了每个数的含义：它的第一行就是原来的第一列。变形则把来自不同行的 12 和 20 凑到了一起。原则是：**只在拆开一维或合并相邻的维时用变形；要挪动某一维，就用转置**。

<!-- open -->

`view` 与 `reshape` 类似，但在必须复制数据时会报错；`flatten(0, 1)` 把第 0、1 维合并。拼接张量时，`cat` 沿已有的一维接长，`stack` 则新添一维。
"""

# %%
print("flatten(0, 1)", x.flatten(0, 1).shape)
print("cat, dim=1   ", torch.cat([x, x], dim=1).shape)
print("stack, dim=1 ", torch.stack([x, x], dim=1).shape)

# %% [markdown]
r"""
## Matrix products in a batch

`a @ b` is the matrix product of the **last two** axes; any axes before them are a batch, and broadcast. So one matrix can be applied to every position of every text. `.T` transposes a single matrix. In a batch write `transpose(-2, -1)`, since `.T` would reverse all the axes.

<!-- zh -->

## 批量矩阵乘法

`a @ b` 对**最后两维**做矩阵乘法；前面的维都当作批次，照常广播。所以同一个矩阵可以一次作用在每段文本的每个位置上。`.T` 用来转置单个矩阵；对一批矩阵要写 `transpose(-2, -1)`，因为 `.T` 会把所有的维都倒过来。
"""

# %%
vectors = x.float()  # (2, 3, 4)

print((vectors @ torch.ones(4, 5)).shape)  # 4 features become 5 // 4 个特征变成 5 个
print((vectors @ vectors.transpose(-2, -1)).shape)  # each position with each // 位置两两做点积

# %% [markdown]
r"""
## Gradients

A model is a function with adjustable numbers, its **weights** or **parameters**. A **loss** is one number that says how wrong its outputs are. The **gradient** says, for each weight, how fast the loss rises when that weight rises. PyTorch records what is computed from any tensor with `requires_grad`. `backward()` then goes through that record from the loss back to the weights, and works out the gradients by the chain rule. This is called **backpropagation**.

Take one weight $w = 1$ and the loss $(2w - 6)^2$. By hand, its slope is $2 \cdot (2w - 6) \cdot 2 = -16$.

<!-- zh -->

## 梯度

模型是一个带有许多可调数字的函数，这些数叫**权重**（weight）或**参数**（parameter）。**损失**（loss）是一个数，衡量模型的输出错了多少。**梯度**（gradient）表示每个权重增大时，损失增加得有多快。凡是由带 `requires_grad` 的张量算出的结果，PyTorch 都会记下计算过程；`backward()` 沿着这份记录从损失回溯到各个权重，用链式法则求出梯度。这叫**反向传播**（backpropagation）。

取一个权重 $w = 1$，损失为 $(2w - 6)^2$。手算它的斜率：$2 \cdot (2w - 6) \cdot 2 = -16$。
"""

# %%
w = torch.tensor(1.0, requires_grad=True)
loss = (2 * w - 6) ** 2
loss.backward()

print(tr("loss:", "损失："), loss.item(), tr(" gradient:", " 梯度："), w.grad.item())

# %% [markdown]
r"""
The gradient is negative, so a larger $w$ is better. (`.item()` turns a tensor of one number into a Python number.) When no gradient is wanted, `with torch.no_grad():` switches the recording off, and `.detach()` takes one tensor out of it.

## Modules

A **module** is an object that holds weights and has a `forward` method, which runs when you call it. A tensor that is wrapped in `nn.Parameter` and stored on it counts as one of its weights, and so do the weights of any module stored on it. `nn.Linear(4, 2)`, a **linear layer**, is the most common: a matrix that takes 4 features to 2, plus a **bias** that is added to the result.

<!-- zh -->

梯度是负的，说明 $w$ 大一些更好。（`.item()` 把只含一个数的张量变成 Python 的数。）不需要梯度时，可以用 `with torch.no_grad():` 关掉记录，或者用 `.detach()` 让某个张量脱离记录。

## 模块

**模块**（module）是一个保存着权重的对象，调用它时，运行的是它的 `forward` 方法。用 `nn.Parameter` 包装并存为属性的张量，就是模块的权重；存为属性的子模块，其权重也算在内。最常见的模块是**线性层**（linear layer）`nn.Linear(4, 2)`：一个把 4 个特征变成 2 个的矩阵，再加上一个**偏置**（bias）。
"""


# %%
class Scaled(nn.Module):
    def __init__(self):
        super().__init__()
        self.linear = nn.Linear(4, 2)
        self.scale = nn.Parameter(torch.ones(2))

    def forward(self, x):
        return self.linear(x) * self.scale


for name, parameter in Scaled().named_parameters():
    print(name, tuple(parameter.shape))
print(tr("output", "输出"), tuple(Scaled()(vectors).shape))

# %% [markdown]
r"""
A module is in one of two **modes**, set with `.train()` and `.eval()`. Most layers behave the same in both, but **dropout** does not. In train mode it sets random features to zero and scales up the rest, so that a model cannot rely on any single feature. In eval mode it does nothing. `torch.manual_seed` sets the **seed**, the starting point of the random numbers, so that a run can be repeated.

<!-- zh -->

模块有两种**模式**（mode），用 `.train()` 和 `.eval()` 切换。多数层在两种模式下的行为相同，**dropout**（随机失活）则不同：在 train 模式下，它随机把一些特征清零、把其余的放大，免得模型过分依赖某一个特征；在 eval 模式下，它什么也不做。`torch.manual_seed` 设定**种子**（seed），也就是随机数的起点，好让一次运行可以重现。
"""

# %%
torch.manual_seed(0)
dropout = nn.Dropout(0.5)

print("train", dropout.train()(torch.ones(1000)).unique().tolist())
print("eval ", dropout.eval()(torch.ones(1000)).unique().tolist())

# %% [markdown]
r"""
## One step of training

An **optimiser** moves every weight a little against its gradient. The simplest, SGD, subtracts the gradient times the **learning rate**, `lr`. A step is always the same four lines. The first clears the old gradients, since `backward()` adds to them.

**Predict.** The loss is still $(2w - 6)^2$, which is lowest at $w = 3$, and $w$ starts at 1. With `lr=0.1`, where is $w$ after one step? And does `lr=0.3` get there sooner?

<!-- zh -->

## 一步训练

**优化器**（optimiser）把每个权重朝着梯度的反方向挪一点。最简单的优化器是随机梯度下降（SGD）：把梯度乘以**学习率**（learning rate，`lr`），再从权重里减去这个乘积。一步训练总是同样的四行代码；第一行要清掉旧的梯度，因为 `backward()` 是往上累加的。

**先猜一猜**：损失还是 $(2w - 6)^2$，在 $w = 3$ 处最低，$w$ 从 1 出发。取 `lr=0.1`，一步之后 $w$ 是多少？取 `lr=0.3`，会更快到达吗？
"""


# %% tags=["reveal"]
def descend(lr):
    weight = nn.Parameter(torch.tensor(1.0))
    optimiser = torch.optim.SGD([weight], lr=lr)
    path = []
    for _ in range(5):
        optimiser.zero_grad()
        error = (2 * weight - 6) ** 2
        error.backward()
        optimiser.step()
        path.append(weight.item())
    return path


print(tr("w after each step", "每一步之后的 w"))
show("lr=0.1", descend(0.1))
show("lr=0.3", descend(0.3))

# %% [markdown]
r"""
After one step, $w = 1 - 0.1 \times (-16) = 2.6$, and then $w$ approaches 3. At 0.3 each step goes further past 3 than the one before, and training **diverges**. So a learning rate can be too large. Lesson 4 compares models by the learning rates that they can tolerate.

<!-- open -->

The lessons use the library's `train`, which is this loop with **Adam**: an optimiser that moves each weight by at most about `lr` per step, however large its gradients are. A weight whose gradient keeps changing sign moves much less.

## Recap

- Write down what each axis stands for. The usual shape is (batch, seq_len, d_model).
- A number as an index removes an axis, a slice keeps it, and `None` adds one.
- Shapes are matched from the right. Use `keepdim=True` when you combine a sum or a mean with the tensor that it came from.
- Reshape splits or merges axes; transpose moves them.
- A module holds weights. A training step is: clear the gradients, compute the loss, `backward`, `step`.

The exercises, linked below, practise each of these. Then lesson 1 builds attention from them.

<!-- zh -->

一步之后，$w = 1 - 0.1 \times (-16) = 2.6$，随后 $w$ 越来越接近 3。取 0.3 时，每一步都越过了 3，而且一步比一步远，训练**发散**（diverge）了。可见学习率不能过大。第 4 课会比较不同的模型各能承受多大的学习率。

<!-- open -->

后面各课用的是库里的 `train`，它就是这个循环，只是换成了 **Adam** 优化器：不论一个权重的梯度有多大，Adam 每一步至多让它移动大约 `lr`；如果梯度的正负号来回变化，移动量还要小得多。

## 小结

- 写下每一维代表什么。最常见的形状是 (batch, seq_len, d_model)。
- 整数下标去掉一维，切片保留它，`None` 添加一维。
- 形状从右往左对齐。求和或求均值的结果还要与原张量运算时，加上 `keepdim=True`。
- 变形用来拆分或合并维，转置用来挪动维。
- 模块保存着权重。一步训练就是：清空梯度、计算损失、`backward`、`step`。

请点下方的链接做练习，把这些逐项练一遍。然后，第 1 课就用它们来搭建注意力。
"""

# %% [markdown]
r"""
## Further reading

- Paszke et al. (2019), [PyTorch: An Imperative Style, High-Performance Deep Learning Library](https://arxiv.org/abs/1912.01703). The authors of PyTorch explain why a model is an ordinary Python program. Look for automatic differentiation, which is their term for recording a computation so that `backward()` can work out its gradients.
- Kingma and Ba (2014), [Adam: A Method for Stochastic Optimization](https://arxiv.org/abs/1412.6980). Read Algorithm 1, in which the step size $\alpha$ is our `lr` and the two moment estimates are running averages of the gradient and of its square. Adam divides the first by the square root of the second, so the size of a step does not depend on the scale of the gradients, as it did with SGD.

<!-- zh -->

## 延伸阅读

- Paszke 等（2019），[PyTorch: An Imperative Style, High-Performance Deep Learning Library](https://arxiv.org/abs/1912.01703)。PyTorch 的作者在文中解释了为什么要把模型写成普通的 Python 程序。可以重点看自动微分（automatic differentiation）：先记录计算过程，再由 `backward()` 求出梯度，本课用的正是这一机制。
- Kingma 和 Ba（2014），[Adam: A Method for Stochastic Optimization](https://arxiv.org/abs/1412.6980)。先读算法 1：其中的步长（step size）$\alpha$ 就是本课的 `lr`，两个矩估计（moment estimate）分别是梯度及其平方的滑动平均。Adam 用前者除以后者的平方根，因此与本课的 SGD 不同，它的更新幅度不随梯度的整体大小而变。
"""
