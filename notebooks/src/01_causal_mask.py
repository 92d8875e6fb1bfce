# %% [markdown]
r"""
# 1 · The causal mask

A language model with one missing line runs without an error, trains without a complaint, and is useless. **Which line, and how would you ever notice?**

In about an hour you will be able to:

- say what queries, keys and values do, and work out masked attention by hand;
- tell a mask that hides from one that only seems to;
- line up inputs and labels for next-token training;
- prove that a model is cheating.

This lesson uses the tensor operations of the [primer](00_tensors.ipynb). Where you see **Predict**, commit to an answer first: the result stays folded until you run its cell. A folded cell after an experiment checks the text against your run.

<!-- zh -->

# 1 · 因果掩码

语言模型的代码里少写一行，程序照常运行，训练也毫无异样，模型却毫无用处。**是哪一行？又怎样才能察觉**？

用大约 一小时，你将学会：

- 说清查询、键、值各起什么作用，并手算带掩码的注意力；
- 分清哪些掩码真的挡住了，哪些只是看上去挡住了；
- 为“预测下一个 token”的训练对齐输入和标签；
- 证明一个模型在作弊。

本课会用到[张量入门](00_tensors.ipynb)里的运算。看到**先猜一猜**时，先给出自己的答案：结果是折起来的，运行那个单元格才会出现。实验后面那个折起来的单元格，负责用你的运行结果核对正文。
"""

# %%
import math

import torch
import torch.nn.functional as F

from lecture_lib import attention, causal_mask, generate, load_text, make_decoder
from lecture_lib import next_token_loss, set_language, train
from lecture_lib.display.figures import plot_losses, plot_matrices
from lecture_lib.display.live_figures import two_token_figure
from lecture_lib.display.results import claims, compare, show, table
from lecture_lib.display.source import show_source
from lecture_lib.experiments import grammar
from lecture_lib.experiments.corpus import Corpus
from lecture_lib.experiments.passages import course_text
from lecture_lib.experiments.runs import measure, over_seeds
from lecture_lib.experiments.inspection import record_attention, who_moves
from lecture_lib.language import tr

set_language(tr("en", "zh"))
SEEDS = range(5)

# %% [markdown]
r"""
## The writer and the proofreader

A model reads text as **tokens**: words, pieces of words or, in this course's small models, single characters. A **language model** has one job. Given the tokens so far, it gives a probability to every token that could come next:

$$P(x_{t+1} \mid x_1, \dots, x_t)$$

Pick a token, append it, ask again, and the model writes. This is called **autoregressive** generation.

Think of a novelist on page 200. She can use the 199 pages behind her, but not page 201, which does not exist yet. Her proofreader, months later, can check page 200 against page 350. The writer works in one direction; the proofreader works in both.

A language model has to be the writer. But it is built from self-attention, and self-attention is a proofreader: every position looks at every other. **What happens when you give the writer's job to a proofreader?**

## Queries, keys and values

Each token enters as a vector of features. Take three: *kitten*, *river*, *drinks*. On its own, *drinks* does not know who drinks. **Self-attention** lets it fetch that from the others. Three learned matrices turn each token's vector into:

- a **query**: what I am looking for;
- a **key**: what I can be found by;
- a **value**: what I hand over once found.

Here we set them by hand. The verb looks for a doer. The kitten can be found as a doer, and hands over "furry".

<!-- zh -->

## 作者与校对

模型把文本读成一串 **token**（词元）：可以是词，可以是词的片段；在本课程的小模型里，一个字就是一个 token。**语言模型**（language model）只做一件事：根据已有的 token，给每个可能接在后面的 token 一个概率：

$$P(x_{t+1} \mid x_1, \dots, x_t)$$

挑一个 token 接上去，再问一次，模型就“写”起来了。这叫**自回归**（autoregressive）生成。

想象一位小说作者正写到第 200 页。前面 199 页她都能参考，唯独不能参考第 201 页，因为那一页还不存在。几个月后，校对却可以拿第 350 页来核对第 200 页。写作是单向的，校对是双向的。

语言模型必须当作者。可它是用自注意力搭起来的，而自注意力天生是个校对：每个位置都会看所有位置。**把作者的活儿交给校对，会发生什么**？

## 查询、键和值

每个 token 以一个特征向量的形式进入模型。取三个：“小猫”“河边”“喝”。光看“喝”自己，并不知道是谁在喝。**自注意力**（self-attention）让它到别的 token 那里去取。三个可学习的矩阵，把每个 token 的向量分别变成：

- **查询**（query）：我要找什么；
- **键**（key）：别人凭什么找到我；
- **值**（value）：找到我之后，能拿走什么。

这里我们手工设定它们：动词要找动作的发出者；“小猫”可以作为发出者被找到，它交出的是“毛茸茸”。
"""

# %%
words = tr(["kitten", "river", "drinks"], ["小猫", "河边", "喝"])
# One row for each word. // 每个词一行。
queries = torch.tensor([[0.0, 0.0], [0.0, 0.0], [4.0, 0.0]])  # seeks (a doer, a place) // 要找（发出者，地点）
keys = torch.tensor([[1.0, 0.0], [0.0, 1.0], [0.0, 0.0]])  # is (a doer, a place) // 我是（发出者，地点）
values = torch.tensor([[1.0, 0.0], [0.0, 1.0], [0.0, 0.0]]) * 5  # gives (furry, wet) // 交出（毛茸茸，湿漉漉）

fit = queries @ keys.T / math.sqrt(2)  # row i, column j: query i · key j // 第 i 行第 j 列：查询 i · 键 j
shares = fit.exp() / fit.exp().sum(dim=-1, keepdim=True)

show(tr("what 'drinks' fetches:", "“喝”取到的："), shares[2] @ values)
plot_matrices({tr("Scores", "分数"): fit, tr("Weights", "权重"): shares}, words, words)

# %% [markdown]
r"""
Position $i$ gives position $j$ a **score**: the dot product of its query with $j$'s key. **Softmax** turns a row of scores into **attention weights** that are positive and sum to 1: take $e^{\text{score}}$, and divide by the row's total. (PyTorch has it as `.softmax(dim=-1)`.) The output is the weighted average of the values:

$$\text{output} = \operatorname{softmax}\!\left(\frac{QK^\top}{\sqrt{d}}\right) V$$

In the bottom row, *drinks* puts 0.89 on *kitten*, and comes away mostly furry. But *kitten* pays no special heed to *drinks*: it seeks nothing, so it averages. That is why queries and keys are separate: needing is not mutual.

## What $\sqrt d$ is for

$d$ is the number of features in a query: 2 above, and 64 or more in real models. We give random queries ten random keys each, so that no key deserves to win.

**Predict.** An even share is 0.1. Without the division, how large is the largest weight when $d$ is 1,024?

<!-- zh -->

位置 $i$ 给位置 $j$ 打一个**分数**（score），就是 $i$ 的查询与 $j$ 的键的点积。**softmax** 把一行分数变成一组总和为 1 的正数，即**注意力权重**：先取 $e^{\text{score}}$，再除以这一行的总和。（PyTorch 里写作 `.softmax(dim=-1)`。）输出就是各个值的加权平均：

$$\text{output} = \operatorname{softmax}\!\left(\frac{QK^\top}{\sqrt{d}}\right) V$$

看最后一行：“喝”把 0.89 的权重给了“小猫”，取回来的主要是“毛茸茸”。可“小猫”并不特别留意“喝”：它什么也不找，于是只是取了个平均。查询和键之所以要分开，正是因为“需要”不是相互的。

## $\sqrt d$ 有什么用

$d$ 是查询的特征个数：上面是 2，真实的模型里是 64 或更多。我们给每个随机的查询配十个随机的键，这样就没有哪个键理应胜出。

**先猜一猜**：平均分配的话，每个键得 0.1。如果不除以 $\sqrt d$，$d$ 为 1024 时，最大的那个权重会有多大？
"""

# %% tags=["reveal", "varies"]
torch.manual_seed(0)
size, undivided, divided = {}, {}, {}
for d in (4, 64, 1024):
    products = torch.randn(500, d) @ torch.randn(d, 10)  # (queries, keys)
    size[d] = products.std()
    undivided[d] = products.softmax(dim=-1).amax(dim=-1).mean()
    divided[d] = (products / math.sqrt(d)).softmax(dim=-1).amax(dim=-1).mean()

table(
    "d",
    {
        tr("Typical dot product", "点积的典型大小"): size,
        tr("Largest weight, undivided", "最大权重：不除"): undivided,
        tr("Largest weight, divided", "最大权重：除以 √d"): divided,
    },
)

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("Dot products grow like √d.", "点积大致按 √d 增长。"),
        [0.7 < size[d] / math.sqrt(d) < 1.3 for d in size],
    ),
    (
        tr("Undivided, one key takes over 90% at d = 1,024.", "不除时，d = 1024 的一个键独占九成以上。"),
        undivided[1024] > 0.9,
    ),
    (
        tr("Divided, the largest weight stays near 0.3.", "除以 √d 后，最大权重始终在 0.3 上下。"),
        [0.2 < weight < 0.4 for weight in divided.values()],
    ),
)

# %% [markdown]
r"""
Nearly 1. A sum of $d$ random products is about $\sqrt d$ in size, and softmax turns large gaps into winner takes all. An untrained model would stare at one random token, and a small change to its scores would change nothing, so it could hardly learn. Divided by $\sqrt d$, the weights are equally soft at every size.

## The leak, by hand

Now take the smallest example there is: two tokens, $x_1 = [1, 0]$ and $x_2 = [0, 1]$, with $W_q = W_k = I$ and $W_v = 2I$ for the three matrices. $I$ is the identity, so queries and keys equal $x$, and values are $2x$.

<!-- zh -->

几乎是 1。$d$ 个随机乘积之和，大小约为 $\sqrt d$；分数一拉开，softmax 就成了赢家通吃。这样，没训练过的模型会死盯着某个随机的 token，分数稍有变化也改变不了什么，它也就很难学习。除以 $\sqrt d$ 之后，不论维数多大，权重都一样柔和。

## 手算这个漏洞

现在取一个小得不能再小的例子：两个 token，$x_1 = [1, 0]$，$x_2 = [0, 1]$；三个矩阵取 $W_q = W_k = I$，$W_v = 2I$。$I$ 是单位矩阵，所以查询和键就是 $x$，值是 $2x$。
"""

# %%
X = torch.tensor([[1.0, 0.0], [0.0, 1.0]])  # one row for each token // 每个 token 一行
V = 2 * X
scores = X @ X.T / math.sqrt(2)

show(tr("scores", "分数"), scores)
show(tr("weights", "权重"), scores.softmax(dim=-1))
show(tr("output", "输出"), scores.softmax(dim=-1) @ V)

# %% [markdown]
r"""
Read the first row. Position 1 takes 67% of its own value $[2, 0]$ and 33% of the second token's $[0, 2]$, which makes $[1.340, 0.660]$. But position 1 is the one that must *predict* the second token. A third of its output is the answer.

## Closing the leak

The cure is blunt. Before the softmax, set every score that looks ahead to minus infinity:

$$\text{score}(i, j) = \begin{cases} q_i \cdot k_j / \sqrt{d} & j \le i \\ -\infty & j > i \end{cases}$$

This is the **causal mask**, also called the look-ahead mask. A position still sees itself: its own token is input, not answer.

**Predict.** What will the two rows of the output be now? Will both change?

<!-- zh -->

看第一行：位置 1 取了自己的值 $[2, 0]$ 的 67%，又取了第二个 token 的值 $[0, 2]$ 的 33%，合起来是 $[1.340, 0.660]$。可是位置 1 的任务恰恰是**预测**第二个 token，它的输出里有三分之一就是答案。

## 堵住漏洞

办法很直接：在 softmax 之前，把所有“看向未来”的分数都改成负无穷：

$$\text{score}(i, j) = \begin{cases} q_i \cdot k_j / \sqrt{d} & j \le i \\ -\infty & j > i \end{cases}$$

这就是**因果掩码**（causal mask），也叫前瞻掩码（look-ahead mask）。每个位置仍然可以看自己：自己的 token 是题目，不是答案。

**先猜一猜**：现在输出的两行各是多少？两行都会变吗？
"""

# %% tags=["reveal"]
hidden = scores.clone()
hidden[0, 1] = -math.inf  # position 1 may not see position 2 // 位置 1 不许看位置 2

show(tr("scores", "分数"), hidden)
show(tr("weights", "权重"), hidden.softmax(dim=-1))
show(tr("output", "输出"), hidden.softmax(dim=-1) @ V)

# %% [markdown]
r"""
Since $e^{-\infty} = 0$, the future's weight is exactly zero, and $[1.340, 0.660]$ has become $[2, 0]$: position 1's own value and nothing else. Position 2 has no future to hide, so it keeps $[0.660, 1.340]$.

<!-- open -->

The course's library, `lecture_lib`, has this as `attention(q, k, v, mask)`, which returns the output and the weights. `causal_mask(n)` is the table of who may look at whom. Throughout the course, **`True` in a mask means "may be seen"**. Other libraries differ, even from one function to the next, so always check.

<!-- zh -->

因为 $e^{-\infty} = 0$，未来位置的权重精确地等于 0，$[1.340, 0.660]$ 变成了 $[2, 0]$：正好是位置 1 自己的值，一点也没有掺入别的。位置 2 后面没有东西可挡，所以仍然是 $[0.660, 1.340]$。

<!-- open -->

课程配套的库 `lecture_lib` 把它写成了 `attention(q, k, v, mask)`，返回输出和权重。`causal_mask(n)` 则是“谁可以看谁”的表格。整门课里，**掩码中的 `True` 一律表示“可以看”**。别的库未必如此，甚至同一个库的不同函数都可能相反，用之前一定要查。
"""

# %% tags=["reveal"]
output, weights = attention(X, X, V, causal_mask(2))

print(tr("against our arithmetic:", "与手算的结果相比："), compare(output, hidden.softmax(dim=-1) @ V))
plot_matrices({tr("The causal mask", "因果掩码"): causal_mask(2), tr("Weights", "权重"): weights})

# %% [markdown]
r"""
<!-- open -->

Now try it yourself. Drag $x_2$ anywhere and watch row 1 of the output. Then untick the mask and drag again.

<!-- zh -->

<!-- open -->

现在自己试试。随意拖动 $x_2$，盯住输出的第 1 行；然后取消勾选掩码，再拖一次。
"""

# %% tags=["reveal", "live"]
two_token_figure()

# %% [markdown]
r"""
## Five ways to hide

There are other ways to "hide" a position, and people write all of them. A fair test has two parts: the weights must sum to 1, and position 1's output must not move when we change the second token.

**Predict.** Which of the five ways below pass both?

<!-- zh -->

## 五种挡法

“挡住”一个位置还有别的写法，而且每一种都真有人写。我们用两条标准来检验：权重之和必须是 1；改动第二个 token 时，位置 1 的输出必须纹丝不动。

**先猜一猜**：下面五种写法，哪些能同时过这两关？
"""

# %%
future = ~causal_mask(2)
ways = {
    tr("score = 0", "分数改为 0"): lambda s: s.masked_fill(future, 0).softmax(-1),
    tr("score = −10⁹", "分数改为 −10⁹"): lambda s: s.masked_fill(future, -1e9).softmax(-1),
    tr("weight = 0", "权重改为 0"): lambda s: s.softmax(-1).masked_fill(future, 0),
    tr("add ln(mask)", "加上 ln(掩码)"): lambda s: (s + (~future).float().log()).softmax(-1),
    tr("subtract 1", "减去 1"): lambda s: (s - future.float()).softmax(-1),
}


# %% tags=["reveal"]
def first_output(way, x):
    return way(x @ x.T / math.sqrt(2))[0] @ (2 * x)


edited = torch.tensor([[1.0, 0.0], [3.0, 1.0]])  # only token 2 differs // 只有 token 2 不同
table(
    tr("Way", "写法"),
    {
        tr("Row 1's weights", "第 1 行的权重"): {name: way(scores)[0] for name, way in ways.items()},
        tr("Output 1", "输出 1"): {name: first_output(way, X) for name, way in ways.items()},
        tr("With token 2 edited", "改动 token 2 之后"): {n: first_output(way, edited) for n, way in ways.items()},
    },
)

# %% [markdown]
r"""
Two pass. $\ln 1 = 0$ and $\ln 0 = -\infty$, so adding the mask's logarithm is our mask in another spelling, and much real code adds such a table. $-10^9$ is as good as $-\infty$ here, though it has traps that lesson 6 springs. The other three fail:

- **A score of 0 hides nothing**, because $e^0 = 1$. The future keeps a weight of 0.33, and its *value* flows in. Subtracting 1 only makes that weight smaller.
- **Zeroing after the softmax is too late.** The weights no longer sum to 1. Worse, the future's score is already in the softmax's denominator, so its *key* moves output 1 from 1.340 to 0.391.

<!-- open -->

**Your turn.** You now know enough to write attention for any mask and any batch: that is [exercise 6](../exercises/01_causal_mask.ipynb). Ours is folded below for afterwards. In it, `blind` is for lesson 6, and `scale` and `bias` are for lesson 7.

<!-- zh -->

过关的有两种。$\ln 1 = 0$，$\ln 0 = -\infty$，所以“加上掩码的对数”只是同一个掩码的另一种写法，真实的代码里常常就是加上这样一张表。$-10^9$ 在这里和 $-\infty$ 一样管用，不过另有陷阱，第 6 课会踩给你看。其余三种都不行：

- **分数为 0 什么也挡不住**，因为 $e^0 = 1$。未来位置照样拿到 0.33 的权重，它的**值**照样流了进来。减去 1 也只是让这个权重小一点。
- **softmax 之后再清零就晚了**。权重之和不再是 1；更糟的是，未来位置的分数已经进了 softmax 的分母，所以它的**键**能把输出 1 从 1.340 拉到 0.391。

<!-- open -->

**轮到你了**。你已经可以为任意掩码、任意一批数据写出注意力了，这就是[练习 6](../../exercises/zh/01_causal_mask.ipynb)。我们的写法折在下面，做完再看。其中的 `blind` 到第 6 课才用得上，`scale` 和 `bias` 留到第 7 课。
"""

# %%
show_source(attention, after="6")

# %% [markdown]
r"""
## One pass, many examples: the label shift

Why mask at all? We could feed one prefix at a time. The reason is cost: with the mask, a single pass over a sentence trains *every* position, as each sees only its own prefix. The label for position $t$ is simply token $t+1$.

<!-- zh -->

## 一次前向，处处是题：标签错位

为什么非要掩码不可？每次只喂一个前缀不也行吗？原因在于成本：有了掩码，每个位置都只看得到自己的前缀，于是对整句话做一次前向计算，就能同时训练**所有**位置。位置 $t$ 的标签就是第 $t+1$ 个 token，也就是把输入错开一位（label shift）。
"""

# %%
sentence = tr(["the", "cat", "eats", "an", "apple"], list("小猫吃苹果"))
inputs, labels = sentence[:-1], sentence[1:]  # the same tokens, one step apart // 同一串 token，错开一位

plot_matrices(
    {tr("Four training examples in one pass", "一次前向，四道训练题"): causal_mask(4)},
    rows=[f"{inputs[t]} → {labels[t]}" for t in range(4)],
    columns=inputs,
    ylabel=tr("input → label", "输入 → 标签"),
)

# %% [markdown]
r"""
A row's **label** is the answer that it should give. It is the next token, so in the first three rows it is the input of the first grey column, which the mask hides. The last row's label, "apple", is not among the inputs at all.

All the tokens that a model knows are its **vocabulary**, and each has a number, its **id**. At each position the model outputs **logits**: one score for each id, which a softmax turns into probabilities. The **loss** (cross-entropy) is $-\ln$ of the probability that it gave to the label, averaged over the positions. Its unit is the **nat**. Being sure and right costs 0; a fair guess among four costs $\ln 4 = 1.39$.

<!-- zh -->

每一行的**标签**（label）是它该给出的答案，也就是下一个 token。在前三行里，标签正好是右边第一个灰格所对应的输入，被掩码挡住了；最后一行的标签则根本不在输入之中。

模型认识的全部 token 叫**词表**（vocabulary），每个 token 有一个**编号**（id）。模型在每个位置输出一组 **logits**：给每个编号打一个分，经过 softmax 就成了概率。**损失**（交叉熵，cross-entropy）是模型给标签的概率取 $-\ln$，再对各个位置求平均，单位是**奈特**（nat）。十拿九稳又答对了，损失接近 0；四选一全靠猜，损失是 $\ln 4 = 1.39$。
"""

# %%
text_ids = torch.tensor([2, 0, 3])  # three tokens, from a vocabulary of four // 三个 token，词表大小为 4
logits = torch.tensor([[5.0, 0, 0, 0], [0, 0, 0, 0], [1, 2, 3, 4]])  # (time, vocabulary)
chance = logits.softmax(dim=-1)

first = -chance[0, 0].log()  # position 0 predicts the next token, id 0 // 位置 0 预测下一个 token：编号 0
second = -chance[1, 3].log()  # position 1 predicts id 3 // 位置 1 预测编号 3
show(tr("by hand        ", "手算           "), (first + second) / 2)
show("F.cross_entropy", F.cross_entropy(logits[:2], torch.tensor([0, 3])))
show("next_token_loss", next_token_loss(logits[None], text_ids[None]))

# %% [markdown]
r"""
Three tokens give two losses: the last position has no label, and nothing predicts the very first token of a window. PyTorch's `F.cross_entropy` takes raw logits, (n, vocabulary), and n labels, and shifts nothing. Our `next_token_loss` takes a batch, and does the shift itself.

## Editing the future changes nothing

A real model stacks several layers of attention. (We open it up in lesson 5; today it is a box from token ids to logits.) If every layer is masked, the whole stack is causal. Here is the test: change one token at a time, and see which outputs move. The two models have the same random weights.

<!-- zh -->

三个 token 只有两份损失：最后一个位置没有标签，而一段输入最开头的那个 token，也没有谁来预测。PyTorch 的 `F.cross_entropy` 接受形状为 (n, 词表大小) 的原始 logits 和 n 个标签，不做任何错位。我们的 `next_token_loss` 接受一批数据，并且自己完成错位。

## 改动未来，过去不变

真正的模型会把注意力叠上好几层（第 5 课再拆开看，今天先把它当成一个从 token 编号到 logits 的黑盒）。只要每一层都加了掩码，整个模型就是因果的。检验方法如下：每次改一个 token，看哪些位置的输出变了。下面两个模型的随机权重完全相同。
"""


# %%
def fresh_model(causal, n_layers=2):
    torch.manual_seed(0)
    return make_decoder(10, causal=causal, n_layers=n_layers, width=32)


ids = torch.tensor([[3, 1, 4, 1, 5, 8]])  # (batch, time)
MASKS = {tr("masked", "有掩码"): True, tr("no mask", "无掩码"): False}

plot_matrices(
    {name: who_moves(fresh_model(causal), ids) for name, causal in MASKS.items()},
    xlabel=tr("token that was edited", "被改动的 token"),
    ylabel=tr("output that moved", "发生变化的输出"),
)

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("Masked, an edit moves its own and later outputs only.", "有掩码时，改动只影响当前及以后的输出。"),
        who_moves(fresh_model(True), ids) == causal_mask(6),
    ),
    (
        tr("With no mask, it moves them all.", "没有掩码时，所有输出都受影响。"),
        who_moves(fresh_model(False), ids),
    ),
)

# %% [markdown]
r"""
We never looked inside the model, yet the left picture *is* the causal mask. Lesson 8 grows this test into a tool.

In the hand example the mask left position 2 alone. It is tempting to conclude that *later positions are unaffected by the mask*. **Predict.** With six tokens, which outputs are the same with and without it, after one layer? After two?

<!-- zh -->

我们完全没有看模型内部，左图却**正是**因果掩码的形状。第 8 课会把这个检验做成一件工具。

在手算的例子里，掩码没有改变位置 2。人们很容易由此得出结论：**排在后面的位置不受掩码影响**。**先猜一猜**：换成六个 token，经过一层之后，哪些位置的输出与加不加掩码无关？经过两层呢？
"""


# %% tags=["reveal"]
def unaffected(n_layers):
    masked, unmasked = fresh_model(True, n_layers)(ids), fresh_model(False, n_layers)(ids)
    return {t + 1: compare(masked[0, t], unmasked[0, t]) for t in range(6)}


table(tr("Position", "位置"), {tr("1 layer", "1 层"): unaffected(1), tr("2 layers", "2 层"): unaffected(2)})

# %% [markdown]
r"""
Only the *last* position, and only in the *first* layer. From layer 2 on, the last position reads vectors that the mask has already changed. Keep this in mind for lesson 6, where it sinks a popular shortcut.

## Training with and without it

Now we train. To judge a loss we need to know the best possible one, so we use a made-up language. Each Chinese sentence has the form *when, who, where, verb, object*, with every choice drawn at random. For example, 今天小猫在家里吃苹果 is "today, the kitten, at home, eats, an apple". You need no Chinese to follow the experiment.

There are $4 \times 6 \times 4 \times 4 \times 3 = 1152$ equally likely sentences of 11 characters each. No one can foresee a die roll, so an honest model pays at least $\ln 1152$ nats a sentence. That is the language's **entropy**, and it is a floor under the loss.

<!-- zh -->

只有**最后一个**位置不变，而且只在**第一层**成立。从第二层起，最后一个位置读到的向量已经被掩码改变过了。请记住这一点，第 6 课里有一条流行的“捷径”就栽在这里。

## 有掩码和没掩码，训练比一比

现在开始训练。要评判一个损失，就得知道它最低能到多少，所以我们造一门小语言：每句话都是“时间、人物、地点、动词、宾语”，每一项随机抽取。

这样的句子共有 $4 \times 6 \times 4 \times 4 \times 3 = 1152$ 句，每句 11 个字符，出现的概率都相同。谁也预知不了骰子的点数，所以老实的模型每句话至少要付出 $\ln 1152$ 奈特。这就是这门语言的**熵**（entropy），也是损失的理论下限。
"""

# %%
corpus = Corpus(grammar.sample_text())  # gives each character an id // 给每个字符编号
floor = math.log(1152) / 11

print(corpus.vocabulary.decode(corpus.training[:44]))
print(tr(f"floor: {floor:.3f} nats a character", f"下限：每个字符 {floor:.3f} 奈特"))

# %% [markdown]
r"""
We train the same model with and without the mask, on **windows** of 16 characters cut from anywhere in a long run of such sentences. `cooldown` lets the learning rate fall to zero over the last steps. One run can be luck, so `over_seeds` repeats each with five seeds; this takes about 15 seconds.

**Predict.** Where does each model's loss end: above the floor, on it, or below it?

<!-- zh -->

我们把同一个模型分别在有掩码和无掩码的条件下训练。数据是从一长串这样的句子里随处截取的**窗口**（window），每个 16 个字符。`cooldown` 让学习率在最后若干步里降到 0。只跑一次可能是碰运气，所以 `over_seeds` 换五个种子各跑一遍，大约需要 15 秒。

**先猜一猜**：两个模型的损失最后各会停在哪里？下限之上、正好在下限上，还是下限之下？
"""


# %%
def trained(causal, corpus=corpus, width=32, steps=130, lr=1e-2):
    model = make_decoder(len(corpus.vocabulary), causal=causal, width=width, context_length=16)

    def batch_loss():
        windows = corpus.batch(16, 16)  # (batch, time)
        return next_token_loss(model(windows), windows)

    model.losses = train(model, batch_loss, steps, lr=lr, cooldown=40)
    return model


# %% tags=["reveal", "varies"]
models = over_seeds(trained, MASKS, SEEDS)

plot_losses(measure(lambda model: model.losses, models), {tr("entropy floor", "熵下限"): floor})

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
ends = [torch.tensor([m.losses[-20:] for m in group]).mean(dim=1) for group in models.values()]
claims(
    (
        tr("The masked model ends within 0.08 of the floor.", "有掩码的模型停在下限附近，相差不到 0.08。"),
        abs(ends[0] - floor) < 0.08,
    ),
    (
        tr("The unmasked model ends below half of the floor.", "无掩码的模型降到了下限的一半以下。"),
        ends[1] < floor / 2,
    ),
)

# %% [markdown]
r"""
Each line is the mean of five seeds, and its band runs from the lowest to the highest. The masked model settles on the floor, or just above it: it has learned most of what there is to learn, and no training could take it much lower. The unmasked model goes straight through the floor, towards zero. It "predicts" die rolls, so it must be reading them.

<!-- open -->

`corpus` has kept a tenth of its text out of training, the **held-out** set. We score both models on it in two ways: the whole window at once, as in training, and one prefix at a time, as in real use, where the future does not exist. Then `generate` lets them write, drawing each token by its probability.

**Predict.** Which of the three tests tell you that the masked model is the better one?

<!-- zh -->

每条线是五个种子的平均值，色带从最低值延伸到最高值。有掩码的模型停在了下限附近：能学的它大多学会了，再怎么训练也低不了多少。无掩码的模型却径直穿过下限，奔向 0。连骰子的点数都能“预测”，那只能是看到了。

<!-- open -->

`corpus` 留出了十分之一的文本不参与训练，这叫**留出集**（held-out set）。我们在它上面给两个模型打分，分两种方式：一种像训练时那样，整个窗口一次喂进去；另一种像真正使用时那样，每次只给一个前缀，未来根本不存在。最后再用 `generate` 让它们自己写几句，每个 token 都按概率抽取。

**先猜一猜**：这三项测试里，哪几项能看出有掩码的模型更好？
"""


# %%
def whole_loss(model, windows):
    return next_token_loss(model(windows), windows)


def prefix_loss(model, windows):
    one_by_one = [model(windows[:, : t + 1])[:, -1] for t in range(16)]
    return next_token_loss(torch.stack(one_by_one, dim=1), windows)


def writings(model):
    full_stops = corpus.vocabulary.encode("。").expand(100, 1)  # 100 texts to continue // 100 段待续写的文本
    written = generate(model, full_stops, 11, temperature=1.0, seed=0)
    return [corpus.vocabulary.decode(row) for row in written]


# %% tags=["reveal", "varies"]
held_out = corpus.batch(128, 16, held_out=True)
whole = measure(lambda model: whole_loss(model, held_out), models)
prefixes = measure(lambda model: prefix_loss(model, held_out), models)
correct = measure(lambda model: grammar.share_grammatical(writings(model)), models)

table(
    tr("Mean (lowest – highest)", "平均（最低 – 最高）"),
    {
        tr("Loss, whole window", "损失：整个窗口"): whole,
        tr("Loss, prefixes only", "损失：只给前缀"): prefixes,
        tr("Share grammatical", "合乎语法的比例"): correct,
        tr("A sample", "样本"): {name: " ".join(writings(models[name][0])[:2]) for name in models},
    },
)

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
(honest, cheat), (honest_alone, cheat_alone), (good, bad) = (torch.tensor(list(result.values())) for result in (whole, prefixes, correct))
claims(
    (
        tr("On whole windows the unmasked model looks better.", "按整个窗口算，无掩码的模型显得更好。"),
        cheat < honest,
    ),
    (
        tr("The masked model's two losses are equal.", "有掩码的模型，两种损失相同。"),
        abs(honest - honest_alone) < 1e-3,
    ),
    (
        tr("On prefixes the unmasked model is worse.", "只给前缀时，无掩码的模型更差。"),
        cheat_alone > honest_alone,
    ),
    (
        tr("On average, under half of what it writes is grammatical.", "平均而言，它写的句子合乎语法的不到一半。"),
        bad.mean() < 0.5 < good.mean(),
    ),
)

# %% [markdown]
r"""
The second and the third.

1. **A test set does not catch the cheat.** Its held-out loss is still near zero, because the answers are in the held-out input too.
2. **Take the future away and the ranking flips.** The masked model's two losses are identical, which is exactly what the mask promises. The cheat is now the worse model.
3. **The cheat cannot write.** It has picked up which characters go together, but it loses its place in the sentence, and on average most of what it writes breaks the grammar.

<!-- open -->

A layer runs several attentions side by side, called **heads**. Below is the head of the unmasked model that looks hardest at the next token, beside the same head of the masked model.

<!-- zh -->

后两项能看出来。

1. **测试集抓不住作弊**。它在留出集上的损失依然接近 0，因为留出集的输入里同样带着答案。
2. **拿走未来，名次立刻反转**。有掩码的模型两种损失完全相同，这正是掩码的承诺；作弊的模型反而成了更差的那个。
3. **作弊的模型不会写**。它大致知道哪些字常连在一起，却搞不清自己写到了句子的哪一步，平均下来，写出的句子多半不合语法。

<!-- open -->

每一层都并排运行着几份注意力，每一份叫一个**头**（head）。下面是无掩码模型里最爱盯着下一个 token 的那个头，旁边是有掩码模型里同一位置的头。
"""

# %% tags=["reveal", "varies"]
example = list("今天小猫在家里吃苹果。")
heads = {}
for name in models:
    with record_attention(models[name][0]) as maps:  # each layer's weights // 每一层的权重
        models[name][0](corpus.vocabulary.encode(example)[None])
    heads[name] = torch.cat(list(maps.values()), dim=1)[0]  # (heads, queries, keys)

on_next = heads[tr("no mask", "无掩码")][:, range(10), range(1, 11)].mean(dim=-1)
plot_matrices({name: heads[name][on_next.argmax()] for name in heads}, example, example, digits=1)

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("One unmasked head gives the next token over twice an even share.", "有一个无掩码的头，给下一个 token 的权重超过平均值的两倍。"),
        on_next.max() > 2 / len(example),
    ),
    (
        tr("Masked, every weight above the diagonal is exactly 0.", "有掩码时，对角线以上的权重全都精确为 0。"),
        heads[tr("masked", "有掩码")].triu(1) == 0,
    ),
)

# %% [markdown]
r"""
On the right, look just above the diagonal: that is a position reading its own label. On the left, everything above the diagonal is exactly 0.

## Try it on your own text

Is this a quirk of our toy language? Set `MY_TEXT` to the path of any plain-text file, such as `"novel.txt"`; a relative path starts from this notebook's folder. It may be UTF-8, UTF-16 or GB18030, from 400 characters to 10 MB. If its first line prints as nonsense, name its encoding, as in `load_text(MY_TEXT, encoding="euc-kr")`. Until you do, the cell reads the paragraphs of this course.

<!-- zh -->

请看右图紧贴对角线上方的那些格子：那就是各个位置在读自己的标签。左图对角线以上则全部精确为 0。

## 换成你自己的文本

这会不会只是玩具语言的特例？把 `MY_TEXT` 改成任意纯文本文件的路径，例如 `"小说.txt"`；相对路径从本笔记本所在的文件夹算起。编码可以是 UTF-8、UTF-16 或 GB18030，至少 400 个字符，至多 10 MB。如果打印出的第一行是乱码，请写明编码，例如 `load_text(MY_TEXT, encoding="big5")`。在你修改之前，这个单元格读的是本课程各课的正文。
"""

# %% tags=["reveal", "varies"]
MY_TEXT = None

my_text = load_text(MY_TEXT) if MY_TEXT else course_text()
print(tr("It begins:", "开头是："), my_text.strip().splitlines()[0][:70])
mine = Corpus(my_text)
my_models = over_seeds(lambda causal: trained(causal, mine, 64, steps=300, lr=3e-3), MASKS, [0])

unseen = mine.batch(64, 16, held_out=True)
my_whole = measure(lambda model: whole_loss(model, unseen), my_models)
my_prefixes = measure(lambda model: prefix_loss(model, unseen), my_models)
table(tr("One seed", "单个种子"), {tr("Loss, whole window", "损失：整个窗口"): my_whole, tr("Prefixes only", "只给前缀"): my_prefixes})

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
gaps = [float(my_prefixes[name][0] - my_whole[name][0]) for name in MASKS]
claims(
    (
        tr("The masked model has no gap between its two losses.", "有掩码的模型，两种损失之间没有差距。"),
        abs(gaps[0]) < 1e-3,
    ),
    (
        tr("The unmasked model has a gap of over 0.5.", "无掩码的模型，差距超过 0.5。"),
        gaps[1] > 0.5,
    ),
)

# %% [markdown]
r"""
No one knows the entropy of real text, so there is no floor to point at. The gap between the two columns needs none: an honest model has no gap. (If the unmasked model shows no gap either, it has not found the trick yet: raise `steps`. On a very short file both models may simply memorise the training part.)

## Recap

- A query finds keys and fetches their values; dividing by √d keeps the weights soft.
- Self-attention looks both ways, but a language model may use only the past.
- The causal mask sets future scores to −∞ *before* the softmax. Future weights are then exactly 0, and each row still sums to 1.
- Labels are the inputs shifted by one, so one masked pass trains every position.
- The mask changes every output except the last position's in the first layer.
- A missing mask raises no error. It shows as a loss that is too good, on the test set as well, and as a model that cannot write.

The exercises, linked below, take the example to three positions and have you write masked attention yourself. Lesson 2 treats the mask as a switch, and gets three architectures from it.

<!-- zh -->

真实文本的熵没有人知道，也就没有下限可以对照。不过两列数字之间的差距不需要下限来解释：老实的模型没有这个差距。（如果无掩码的模型也没有差距，说明它还没发现这个窍门，把 `steps` 调大即可。文件很短时，两个模型都可能直接背下训练部分。）

## 小结

- 查询找到键，再取走它们的值；除以 √d，权重才不会过于极端。
- 自注意力是双向的，语言模型却只能使用过去。
- 因果掩码在 softmax **之前**把未来位置的分数设为 −∞，于是未来的权重精确为 0，每一行的和仍然是 1。
- 标签就是错开一位的输入，所以带掩码的一次前向就能训练所有位置。
- 除了第一层的最后一个位置，掩码会改变所有输出。
- 漏掉掩码不会报错。它的症状是损失好得离谱（测试集上也一样），模型却写不出像样的句子。

请点下方的链接做练习：把例子推广到三个位置，并亲手写出带掩码的注意力。第 2 课会把掩码当作一个开关，由它得到三种架构。
"""

# %% [markdown]
r"""
## Further reading

- Vaswani et al. (2017), [Attention Is All You Need](https://arxiv.org/abs/1706.03762). This paper introduced the Transformer; for now, read Section 3.2, where the formula that you worked out by hand is called scaled dot-product attention and our $d$ is written $d_k$. At the end of that section, find where the decoder sets scores to $-\infty$: that is the causal mask.
- Radford et al. (2018), [Improving Language Understanding by Generative Pre-Training](https://cdn.openai.com/research-covers/language-unsupervised/language_understanding_paper.pdf). This is the first GPT, a stack of causally masked layers that is trained to predict the next token, as your model was. The paper says masked self-attention for attention with a causal mask, and it maximises the log-likelihood, which is the same as minimising our loss.
- Shannon (1951), [Prediction and Entropy of Printed English](https://doi.org/10.1002/j.1538-7305.1951.tb01366.x). You could calculate the entropy of our made-up language exactly; Shannon estimates that of English by asking people to guess the next letter of a text. He counts in bits, and one nat is about 1.44 bits.

<!-- zh -->

## 延伸阅读

- Vaswani 等（2017），[Attention Is All You Need](https://arxiv.org/abs/1706.03762)。这是提出 Transformer 的论文，现在只需读第 3.2 节：你手算过的公式在文中叫缩放点积注意力（scaled dot-product attention），本课的 $d$ 记作 $d_k$。该节末尾讲到解码器把一部分分数设为 $-\infty$，这就是因果掩码（causal mask）。
- Radford 等（2018），[Improving Language Understanding by Generative Pre-Training](https://cdn.openai.com/research-covers/language-unsupervised/language_understanding_paper.pdf)。这是第一代 GPT，它和你训练的模型一样，由多层带因果掩码的网络堆叠而成，任务是预测下一个 token。文中把带因果掩码的注意力称为掩码自注意力（masked self-attention）；最大化对数似然（log-likelihood）则等价于最小化本课的损失。
- Shannon（1951），[Prediction and Entropy of Printed English](https://doi.org/10.1002/j.1538-7305.1951.tb01366.x)。本课人造语言的熵（entropy）可以精确算出，英语的熵却只能估计，香农的办法是请人根据上文猜下一个字母。文中的单位是比特（bit），1 奈特（nat）约合 1.44 比特。
"""
