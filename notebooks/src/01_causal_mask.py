# %% [markdown]
r"""
# 1 · The causal mask

If one particular line is missing from a language model, it still runs, and it still trains, but it is useless. **Which line is it, and how would you notice?**

In about an hour you will be able to:

- say what queries, keys and values do, and work out masked attention by hand;
- tell a correct mask from one that only seems to hide the future;
- line up inputs and labels for next-token training;
- show by experiment that a model is reading its own answers.

This lesson uses the tensor operations of the [primer](00_tensors.ipynb). Where you see **Predict**, decide on an answer first: the result stays folded until you ask for it, in a notebook by running its cell. A folded cell after an experiment checks the text against that run.

<!-- zh -->

# 1 · 因果掩码

语言模型的代码里有这样一行：少了它，程序照常运行，训练也毫无异样，得到的模型却毫无用处。**是哪一行？又怎样才能察觉**？

用大约一小时，你将学会：

- 说清查询、键、值各起什么作用，并手算带掩码的注意力；
- 分清正确的掩码和只是看上去挡住了未来的掩码；
- 为“预测下一个 token”的训练对齐输入和标签；
- 用实验证明一个模型读到了答案。

本课会用到[张量入门](00_tensors.ipynb)里的运算。看到**先猜一猜**时，先给出自己的答案：结果是折起来的，等你要看时才会出现（在笔记本里，运行那个单元格即可）。实验后面那个折起来的单元格，负责用这次运行的结果核对正文。
"""

# %%
import math

import torch
import torch.nn.functional as F

from lecture_lib import attention, causal_mask, generate, load_text, make_decoder
from lecture_lib import next_token_loss, set_language, train
from lecture_lib.display.figures import plot_losses, plot_matrices
from lecture_lib.display.live_figures import two_token_figure
from lecture_lib.display.model_diagrams import decoder_map
from lecture_lib.display.results import claims, compare, show, table
from lecture_lib.display.source import show_source
from lecture_lib.experiments import toy_language
from lecture_lib.experiments.corpus import Corpus
from lecture_lib.experiments.passages import python_documentation
from lecture_lib.experiments.runs import measure, over_seeds
from lecture_lib.experiments.inspection import record_attention, who_moves
from lecture_lib.language import tr

set_language(tr("en", "zh"))
SEEDS = range(5)

# %%
decoder_map("attention")

# %% [markdown]
r"""
This is a **decoder**, the kind of Transformer behind GPT and LLaMA. A text goes in at the bottom, and predictions come out at the top. This lesson is about the highlighted part. It is the only place in the model where one position of the text can read another.

<!-- zh -->

这是一个**解码器**（decoder），GPT 和 LLaMA 用的都是这种 Transformer。文本从底部输入，预测从顶部输出。本课讲的是突出显示的部分：整个模型里，只有在这里，文本中的一个位置才能读取另一个位置。
"""

# %% [markdown]
r"""
## A language model may use only the past

A model reads text as **tokens**: words, pieces of words or single characters. A **language model** has one job. Given the tokens so far, it gives a probability to every token that could come next:

$$P(x_{t+1} \mid x_1, \dots, x_t)$$

To generate text, we pick a token by these probabilities, append it, and ask again. This is called **autoregressive** generation. The model can use only the earlier tokens, because the later ones do not exist yet.

In training, however, the whole text does exist, and we give it to the model all at once. The model is built from self-attention, in which every position can read every other position, including those after it. **What does a model learn if it can read the token that it is asked to predict?**

## Queries, keys and values

Each token enters the model as a vector of features. Take three tokens: *kitten*, *river* and *drinks*. The vector of *drinks* alone does not say who drinks. **Self-attention** lets it collect that information from the other tokens. Three learned matrices, $W_Q$, $W_K$ and $W_V$, turn each token's vector into:

- a **query**, which describes what this token is looking for;
- a **key**, which other tokens compare with their queries;
- a **value**, the information that this token passes on to those that choose it.

Here we set them by hand. The query of the verb asks for a subject. The key of *kitten* says that it is a subject, and its value says "furry".

<!-- zh -->

## 语言模型只能使用上文

模型把文本读成一串 **token**（词元），每个 token 可以是一个词、词的一部分或一个字符。**语言模型**（language model）只做一件事：根据已有的 token，给每个可能接在后面的 token 一个概率：

$$P(x_{t+1} \mid x_1, \dots, x_t)$$

生成文本时，按这些概率选出一个 token 接在末尾，再预测下一个，如此反复。这叫**自回归**（autoregressive）生成。这时模型只能使用前面的 token，因为后面的还不存在。

训练时却不同：整段文本已经存在，而且是一次性输入模型的。模型由自注意力构成，其中每个位置都能读取所有位置，包括它后面的。**如果模型能读到自己要预测的那个 token，它会学到什么**？

## 查询、键和值

每个 token 以一个特征向量的形式进入模型。以“小猫”“河边”“喝”三个 token 为例：只看“喝”的向量，并不知道是谁在喝。**自注意力**（self-attention）让它从其他 token 那里获取这个信息。三个可学习的矩阵 $W_Q$、$W_K$、$W_V$ 把每个 token 的向量分别变成：

- **查询**（query），表示这个 token 需要什么信息；
- **键**（key），供其他 token 与自己的查询比较；
- **值**（value），即这个 token 被选中后提供的信息。

这里我们手工设定这些向量：动词的查询在找主语；“小猫”的键表明它是主语，它的值表示“毛茸茸”。
"""

# %%
words = tr(["kitten", "river", "drinks"], ["小猫", "河边", "喝"])
# One row for each word. // 每个词一行。
queries = torch.tensor([[0.0, 0.0], [0.0, 0.0], [4.0, 0.0]])  # seeks (subject, place) // 要找（主语，地点）
keys = torch.tensor([[1.0, 0.0], [0.0, 1.0], [0.0, 0.0]])  # is (subject, place) // 本身是（主语，地点）
values = torch.tensor([[1.0, 0.0], [0.0, 1.0], [0.0, 0.0]]) * 5  # gives (furry, wet) // 提供（毛茸茸，湿漉漉）

word_scores = queries @ keys.T / math.sqrt(2)  # [i, j] is query i · key j // [i, j] 是查询 i · 键 j
word_weights = word_scores.exp() / word_scores.exp().sum(dim=-1, keepdim=True)

show(tr("the output of 'drinks':", "“喝”的输出："), word_weights[2] @ values)
plot_matrices({tr("Scores", "分数"): word_scores, tr("Weights", "权重"): word_weights}, words, words)

# %% [markdown]
r"""
Position $i$ gives position $j$ a **score**: the dot product of its query with $j$'s key, divided by $\sqrt{d_k}$, where $d_k$ is the number of features in a key. **Softmax** turns a row of scores into **attention weights** that are positive and sum to 1: take $e^{\text{score}}$, and divide by the row's total. (PyTorch has it as `.softmax(dim=-1)`.) The output is the weighted average of the values. With the queries, keys and values as the rows of $Q$, $K$ and $V$, this is **scaled dot-product attention**:

$$\text{output} = \operatorname{softmax}\!\left(\frac{QK^\top}{\sqrt{d_k}}\right) V$$

In the bottom row, *drinks* gives *kitten* a weight of 0.89, so its output is mostly "furry". But *kitten* gives *drinks* no more weight than the others: its query is zero, so it takes a plain average. Because queries and keys are separate, one token can attend to another without the reverse being true.

## Why divide by $\sqrt{d_k}$?

$d_k$ was 2 above, and is usually 64 or more in real models. We give random queries ten random keys each, so there is no reason to prefer any key.

**Predict.** Equal weights would be 0.1 each. Without the division, how large is the largest weight when $d_k$ is 1,024?

<!-- zh -->

位置 $i$ 给位置 $j$ 打一个**分数**（score）：$i$ 的查询与 $j$ 的键做点积，再除以 $\sqrt{d_k}$，其中 $d_k$ 是键的特征数。**softmax** 把一行分数变成一组总和为 1 的正数，即**注意力权重**（attention weight，随输入而变，不是模型的参数）：先取 $e^{\text{score}}$，再除以这一行的总和。（PyTorch 里写作 `.softmax(dim=-1)`。）输出就是各个值的加权平均。把查询、键、值按行排成矩阵 $Q$、$K$、$V$，就得到**缩放点积注意力**（scaled dot-product attention）：

$$\text{output} = \operatorname{softmax}\!\left(\frac{QK^\top}{\sqrt{d_k}}\right) V$$

看最后一行：“喝”给“小猫”的权重是 0.89，所以它的输出主要是“毛茸茸”。“小猫”却没有给“喝”更大的权重：它的查询是零向量，得到的只是简单平均。正因为查询和键是分开的，甲关注乙时，乙不必同样关注甲。

## 为什么要除以 $\sqrt{d_k}$？

上面的 $d_k$ 是 2，真实的模型里通常是 64 或更大。我们给每个随机的查询配十个随机的键，因此没有理由偏向其中任何一个。

**先猜一猜**：如果权重相等，每个键得 0.1。不除以 $\sqrt{d_k}$ 的话，$d_k$ 为 1024 时，最大的权重会有多大？
"""

# %% tags=["reveal", "varies"]
torch.manual_seed(0)
size, undivided, divided = {}, {}, {}
for d_k in (4, 64, 1024):
    products = torch.randn(500, d_k) @ torch.randn(d_k, 10)  # (queries, keys)
    size[d_k] = products.std()
    undivided[d_k] = products.softmax(dim=-1).amax(dim=-1).mean()
    divided[d_k] = (products / math.sqrt(d_k)).softmax(dim=-1).amax(dim=-1).mean()

table(
    "d_k",
    {
        tr("Typical dot product", "点积的典型大小"): size,
        tr("Largest weight, undivided", "最大权重：不除"): undivided,
        tr("Largest weight, divided", "最大权重：除以 √d_k"): divided,
    },
)

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("Dot products grow like √d_k.", "点积大致按 √d_k 增长。"),
        [0.7 < size[d] / math.sqrt(d) < 1.3 for d in size],
    ),
    (
        tr("Undivided, one key takes over 90% at d_k = 1,024.", "不除时，d_k = 1024 的一个键独占九成以上。"),
        undivided[1024] > 0.9,
    ),
    (
        tr("Divided, the largest weight stays near 0.3.", "除以 √d_k 后，最大权重始终在 0.3 上下。"),
        [0.2 < weight < 0.4 for weight in divided.values()],
    ),
)

# %% [markdown]
r"""
It is nearly 1. A sum of $d_k$ random products is about $\sqrt{d_k}$ in size. When the scores are that far apart, the softmax **saturates**: it gives almost all of the weight to one key. A small change in the scores then hardly changes the weights, so the gradients are tiny and the model learns slowly. After the division by $\sqrt{d_k}$, the weights are spread in the same way for every $d_k$.

## The leak, by hand

Now take the smallest example there is: two tokens, $x_1 = [1, 0]$ and $x_2 = [0, 1]$, with $W_Q = W_K = I$ and $W_V = 2I$ for the three matrices. $I$ is the identity, so queries and keys equal $x$, and values are $2x$.

<!-- zh -->

几乎是 1。$d_k$ 个随机乘积之和，大小约为 $\sqrt{d_k}$。分数相差这么大时，softmax 会**饱和**（saturate），把几乎全部权重都给一个键。这时分数的微小变化几乎不影响权重，梯度很小，模型就学得很慢。除以 $\sqrt{d_k}$ 之后，不论 $d_k$ 多大，权重的分散程度都差不多。

## 手算信息泄漏

现在取一个最小的例子：两个 token，$x_1 = [1, 0]$，$x_2 = [0, 1]$；三个矩阵取 $W_Q = W_K = I$，$W_V = 2I$。$I$ 是单位矩阵，所以查询和键就是 $x$，值是 $2x$。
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
Read the first row. Position 1 takes 67% of its own value $[2, 0]$ and 33% of the second token's value $[0, 2]$, which makes $[1.340, 0.660]$. But position 1 has to *predict* the second token, so a third of its output comes from the answer. We say that the future **leaks** into it.

## The causal mask

The fix is simple. Before the softmax, set the score of every later position to minus infinity:

$$\text{score}(i, j) = \begin{cases} q_i \cdot k_j / \sqrt{d_k} & j \le i \\ -\infty & j > i \end{cases}$$

This is the **causal mask**, also called the look-ahead mask. A position may still see itself, because its own token is its input, and not the token that it has to predict.

**Predict.** What will the two rows of the output be now? Will both change?

<!-- zh -->

看第一行：位置 1 取了自己的值 $[2, 0]$ 的 67%，又取了第二个 token 的值 $[0, 2]$ 的 33%，合起来是 $[1.340, 0.660]$。可是位置 1 的任务恰恰是**预测**第二个 token，它的输出却有三分之一来自答案。这就是未来信息的**泄漏**（leak）。

## 因果掩码

办法很直接：在 softmax 之前，把所有“看向未来”的分数都改成负无穷：

$$\text{score}(i, j) = \begin{cases} q_i \cdot k_j / \sqrt{d_k} & j \le i \\ -\infty & j > i \end{cases}$$

这就是**因果掩码**（causal mask），也叫前瞻掩码（look-ahead mask）。每个位置仍然可以看自己，因为自己的 token 是输入，并不是要预测的对象。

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

The course's library, `lecture_lib`, has this as `attention(q, k, v, mask)`, which returns the output and the weights. `causal_mask(n)` is the table of which position may see which. Throughout the course, **`True` in a mask means "may be seen"**. Other libraries differ, even from one function to the next, so always check.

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

There are other ways to "hide" a position, and all of them appear in real code. A correct one passes two tests: the weights must sum to 1, and position 1's output must not change when we change the second token.

**Predict.** Which of the five ways below pass both?

<!-- zh -->

## 掩码的五种写法

“挡住”一个位置还有别的写法，每一种都能在实际的代码里见到。正确的写法要满足两条标准：权重之和必须是 1；改动第二个 token 时，位置 1 的输出必须保持不变。

**先猜一猜**：下面五种写法，哪些同时满足这两条标准？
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
Two pass. $\ln 1 = 0$ and $\ln 0 = -\infty$, so adding the mask's logarithm is another way to write our mask, and much real code adds such a matrix. $-10^9$ is as good as $-\infty$ here; lesson 6 shows two cases in which it is not. The other three fail:

- **A score of 0 hides nothing**, because $e^0 = 1$. The future keeps a weight of 0.33, and its *value* flows in. Subtracting 1 only makes that weight smaller.
- **Zeroing after the softmax is too late.** The weights no longer sum to 1. Worse, the future's score is already in the softmax's denominator, so its *key* moves output 1 from 1.340 to 0.391.

<!-- open -->

**Your turn.** You now know enough to write attention for any mask and any batch: that is [exercise 6](../exercises/01_causal_mask.ipynb). Ours is folded below for afterwards. In it, `sees_nothing` is for lesson 6, and `scale` and `bias` are for lesson 7.

<!-- zh -->

正确的有两种。$\ln 1 = 0$，$\ln 0 = -\infty$，所以“加上掩码的对数”只是同一个掩码的另一种写法，实际的代码里常常就是加上这样一个矩阵。$-10^9$ 在这里与 $-\infty$ 效果相同，第 6 课会给出两者不同的两种情形。其余三种都是错的：

- **分数为 0 什么也挡不住**，因为 $e^0 = 1$。未来位置照样拿到 0.33 的权重，它的**值**照样流了进来。减去 1 也只是让这个权重小一点。
- **softmax 之后再清零就晚了**。权重之和不再是 1；更糟的是，未来位置的分数已经进了 softmax 的分母，所以它的**键**能把输出 1 从 1.340 拉到 0.391。

<!-- open -->

**轮到你了**。你已经可以为任意掩码、任意一批数据写出注意力了，这就是[练习的第 6 题](../../exercises/zh/01_causal_mask.ipynb)。我们的写法折在下面，做完再看。其中的 `sees_nothing` 到第 6 课才用得上，`scale` 和 `bias` 留到第 7 课。
"""

# %%
show_source(attention, after="6")

# %% [markdown]
r"""
## Teacher forcing: one pass, many examples

Why do we need a mask at all? We could give the model one **prefix** of the text at a time: the first token, then the first two, and so on. The reason is cost. With the mask, each position sees only its own prefix, so a single call of the model (a **forward pass**) trains *every* position.

The correct answer for position $t$, its **label**, is token $t+1$. So the labels are the inputs, shifted by one. Each position reads the true earlier tokens, whatever the model would have predicted for them. This way of training is called **teacher forcing**. In generation there is no true text, and the model reads its own earlier output instead.

<!-- zh -->

## 教师强制：一次前向传播训练所有位置

为什么一定要用掩码？每次只输入一个前缀不也可以吗？原因在于成本。有了掩码，每个位置都只看得到自己的前缀，于是调用一次模型，即做一次**前向传播**（forward pass），就能同时训练**所有**位置。

位置 $t$ 的正确答案叫它的**标签**（label），也就是第 $t+1$ 个 token，所以把输入移动一位就得到了标签，这叫标签移位（label shift）。不论模型自己会预测出什么，每个位置读到的都是真实的上文，这种训练方式叫**教师强制**（teacher forcing）。生成时没有真实的文本可用，模型读到的就是它自己先前的输出。
"""

# %%
sentence = tr(["the", "cat", "eats", "an", "apple"], ["小猫", "正在", "吃", "一个", "苹果"])
inputs, labels = sentence[:-1], sentence[1:]  # the same tokens, one step apart // 同一串 token，移动一位

plot_matrices(
    {tr("Four training examples in one pass", "一次前向传播，四个训练样本"): causal_mask(4)},
    rows=[f"{inputs[t]} → {labels[t]}" for t in range(4)],
    columns=inputs,
    ylabel=tr("input → label", "输入 → 标签"),
)

# %% [markdown]
r"""
Each row is one training example. In the first three rows, the label is the input of the first grey column, which the mask hides. The last row's label, "apple", is not among the inputs at all.

All the tokens that a model knows are its **vocabulary**, and each has a number, its **id**. At each position the model outputs **logits**: one score for each id, which a softmax turns into probabilities. The **cross-entropy loss** is $-\ln$ of the probability that the model gave to the label, averaged over the positions. Its unit is the **nat**. A probability of 1 gives a loss of 0, and a guess among four equally likely tokens gives $\ln 4 = 1.39$.

Papers often report $e^{\text{loss}}$ instead, which is called the **perplexity**. A perplexity of 4 means that the model does as well as that guess among four tokens.

<!-- zh -->

每一行都是一个训练样本。在前三行里，标签正好是右边第一个灰格所对应的输入，被掩码挡住了；最后一行的标签则根本不在输入之中。

模型认识的全部 token 叫**词表**（vocabulary），每个 token 有一个**编号**（id）。模型在每个位置输出一组 **logits**，即给每个编号打一个分，经过 softmax 就成了概率。取出标签对应的概率 $p$，计算 $-\ln p$，再对各个位置求平均，就是**交叉熵损失**（cross-entropy loss），单位是**奈特**（nat）。概率为 1 时损失为 0；在四个等可能的 token 里随机猜，损失是 $\ln 4 = 1.39$。

论文里常用的指标是 $e^{\text{loss}}$，称为**困惑度**（perplexity）。困惑度为 4，表示模型的水平相当于在四个 token 里随机猜。
"""

# %%
text_ids = torch.tensor([2, 0, 3])  # three tokens, from a vocabulary of four // 三个 token，词表大小为 4
logits = torch.tensor([[5.0, 0, 0, 0], [0, 0, 0, 0], [1, 2, 3, 4]])  # (seq_len, vocab_size)
probabilities = logits.softmax(dim=-1)

first = -probabilities[0, 0].log()  # the first position predicts id 0 // 第一个位置预测编号 0
second = -probabilities[1, 3].log()  # the second predicts id 3 // 第二个位置预测编号 3
show(tr("by hand        ", "手算           "), (first + second) / 2)
show("F.cross_entropy", F.cross_entropy(logits[:2], torch.tensor([0, 3])))
show("next_token_loss", next_token_loss(logits[None], text_ids[None]))
show(tr("perplexity     ", "困惑度         "), ((first + second) / 2).exp())

# %% [markdown]
r"""
Three tokens give two losses: the last position has no label, and nothing predicts the first token. PyTorch's `F.cross_entropy` takes logits of shape (n, vocab_size) and n labels, and does not shift them. Our `next_token_loss` takes a batch, and does the shift itself.

## Editing the future changes nothing

A real model has several layers of attention, one in each block of the diagram. (Lesson 5 builds it. For now it is a function from token ids to logits.) If every layer is masked, the whole model is causal. To test this, we change one token at a time, and see which outputs change. The two models below have the same random weights.

<!-- zh -->

三个 token 只有两项损失：最后一个位置没有标签，第一个 token 也不是任何位置的预测对象。PyTorch 的 `F.cross_entropy` 接受形状为 (n, vocab_size) 的 logits 和 n 个标签，不做移位；我们的 `next_token_loss` 接受一个批次，并且自己完成移位。

## 改动未来，过去不变

真正的模型会把注意力叠上好几层（第 5 课再拆开看，今天先把它当成一个从 token 编号到 logits 的黑盒）。只要每一层都加了掩码，整个模型就是**因果的**（causal），即任何位置的输出都不依赖后面的 token。检验方法如下：每次改一个 token，看哪些位置的输出变了。下面两个模型的随机权重完全相同。
"""


# %%
def fresh_model(causal, n_layers=2):
    torch.manual_seed(0)
    return make_decoder(10, causal=causal, n_layers=n_layers, width=32)


ids = torch.tensor([[3, 1, 4, 1, 5, 8]])  # (batch, seq_len)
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
We did not look inside the model, yet the left picture is exactly the causal mask. Lesson 8 turns this test into a tool.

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
Only the *last* position is the same, and only with *one* layer. From layer 2 on, the last position reads vectors that the mask has already changed. Lesson 6 uses this to show that a model needs its mask in generation too.

## Training with and without it

Now we train. To judge a loss we need to know the lowest possible one, so we use a made-up **toy language**. Each word is a token, and every sentence has this form:

| time | name | action | name | | second name | reply | first name | |
| --- | --- | --- | --- | --- | --- | --- | --- | --- |
| today | Ann | helps | Bob | so | Bob | thanks | Ann | . |

The first four tokens are drawn at random, from 4 time words, 8 names, 4 actions and 8 names again. The rest follows from them: the two names come back in the opposite order, and each action has its own reply (*helps* and *thanks*, *asks* and *answers*, *praises* and *likes*, *teases* and *avoids*). So a model needs attention to finish a sentence.

A random choice among $n$ tokens cannot be predicted, so on average it costs a loss of at least $\ln n$. The other five tokens can cost 0. So a model that cannot see the future has an average loss of at least $\ln 4 + \ln 8 + \ln 4 + \ln 8 = \ln 1024$ nats per sentence of 9 tokens. This is the language's **entropy**. We call it the **entropy floor**, because it is a lower limit for the loss.

<!-- zh -->

只有**最后一个**位置不变，而且只在**一层**的模型里成立。从第二层起，最后一个位置读到的向量已经被掩码改变了。第 6 课会据此说明，生成时同样需要掩码。

## 有掩码和无掩码的训练

现在开始训练。要评判一个损失，就得知道它最低能到多少，所以我们构造一种**玩具语言**（toy language）。每个词是一个 token，每句话都是这样的形式：

| 时间 | 人名 | 动作 | 人名 | | 第二个人名 | 回应 | 第一个人名 | |
| --- | --- | --- | --- | --- | --- | --- | --- | --- |
| 今天 | 小红 | 帮助 | 小明 | 所以 | 小明 | 感谢 | 小红 | 。 |

前四个 token 分别从 4 个时间、8 个人名、4 个动作和 8 个人名里随机抽取，其余的都由它们决定：两个人名按相反的顺序再出现一次，每个动作有固定的回应（帮助对感谢，询问对回答，夸奖对喜欢，捉弄对躲开）。因此，模型必须借助注意力才能写完一句话。

这样的句子共有 $4 \times 8 \times 4 \times 8 = 1024$ 句，每句 9 个 token，出现的概率都相同。从 $n$ 个 token 里随机选一个是无法预测的，平均损失至少是 $\ln n$；其余五个 token 的损失可以是 0。所以看不到未来的模型，平均每句话的损失至少是 $\ln 4 + \ln 8 + \ln 4 + \ln 8 = \ln 1024$ 奈特。这就是这种语言的**熵**（entropy）。把它除以 9，就是每个 token 的损失的理论下限，我们称之为**熵下限**（entropy floor）。
"""

# %%
torch.manual_seed(SEEDS[0])
for example in toy_language.sample(4):
    print(toy_language.spell(example[1:]))

floor = math.log(1024) / 9
print(tr(f"\nentropy floor: {floor:.3f} nats per token", f"\n熵下限：每个 token {floor:.3f} 奈特"))

# %% [markdown]
r"""
We train the same model with and without the mask. Each training example is one sentence, with the full stop that comes before it, so that the first word is predicted too. `cooldown` lowers the learning rate to zero over the last steps, which is called **learning-rate decay**. One run can be lucky, so `over_seeds` repeats each with five seeds. This takes about 10 seconds.

**Predict.** Where does each model's loss end: above the floor, on it, or below it?

<!-- zh -->

我们把同一个模型分别在有掩码和无掩码的条件下训练。每个训练样本是一句话，连同它前面的句号，这样句首的词也成了预测对象。`cooldown` 让学习率在最后若干步里降到 0，这叫**学习率衰减**（learning-rate decay）。单次运行有偶然性，所以 `over_seeds` 用五个种子各运行一遍，大约需要 10 秒。

**先猜一猜**：两个模型的损失最后各会停在哪里？下限之上、正好在下限上，还是下限之下？
"""


# %%
def trained(causal, sample, vocab_size, d_model=32, steps=150, lr=1e-2):
    model = make_decoder(vocab_size, causal=causal, width=d_model, context_length=16)

    def batch_loss():
        batch = sample(16)  # (batch, seq_len)
        return next_token_loss(model(batch), batch)

    model.losses = train(model, batch_loss, steps, lr=lr, cooldown=50)
    return model


# %% tags=["reveal", "varies"]
def trained_on_toy_language(causal):
    return trained(causal, toy_language.sample, toy_language.VOCAB_SIZE)


models = over_seeds(trained_on_toy_language, MASKS, SEEDS)

plot_losses(measure(lambda model: model.losses, models), {tr("entropy floor", "熵下限"): floor})

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
ends = [torch.tensor([m.losses[-20:] for m in group]).mean(dim=1) for group in models.values()]
claims(
    (
        tr("The masked model ends within 0.05 of the floor.", "有掩码的模型停在下限附近，相差不到 0.05。"),
        abs(ends[0] - floor) < 0.05,
    ),
    (
        tr("The unmasked model ends below a tenth of the floor.", "无掩码的模型降到了下限的十分之一以下。"),
        ends[1] < floor / 10,
    ),
)

# %% [markdown]
r"""
Each line is the mean of five seeds, and its band runs from the lowest to the highest. The masked model ends just above the floor, so more training could improve it only a little. The unmasked model goes far below the floor, almost to zero. It "predicts" random choices correctly, so it must be reading them from its input.

<!-- open -->

Models are normally judged on a **held-out set**, data that is set aside for testing. Here we draw 128 sentences afresh. We score both models on them in two ways: on the whole sentence at once, as in training, and on one prefix at a time, as in generation, where the future does not exist. Then `generate` lets them write 100 sentences, drawing each token by its probability.

**Predict.** Which of the three tests tell you that the masked model is the better one?

<!-- zh -->

每条线是五个种子的平均值，色带从最低值延伸到最高值。有掩码的模型停在略高于下限的位置，继续训练也不会再有多少改善。无掩码的模型却远低于下限，几乎降到了 0。它连随机的选择都能“预测”，只可能是从输入里读到的。

<!-- open -->

评价模型时，通常使用专门留作测试的数据，即**留出集**（held-out set）。这里我们重新抽取 128 句话，用两种方式给两个模型打分：一种像训练时那样，一次输入整句话；另一种像生成时那样，每次只输入一个前缀，后文根本不存在。最后再用 `generate` 让它们各生成 100 句话，每个 token 都按概率抽取。

**先猜一猜**：这三项测试里，哪几项能看出有掩码的模型更好？
"""


# %%
def whole_loss(model, batch):
    return next_token_loss(model(batch), batch)


def prefix_loss(model, batch):
    one_by_one = [model(batch[:, : t + 1])[:, -1] for t in range(batch.shape[1])]
    return next_token_loss(torch.stack(one_by_one, dim=1), batch)


def generated(model):
    full_stops = torch.full((100, 1), toy_language.FULL_STOP)  # 100 texts to continue // 100 段待续写的文本
    return generate(model, full_stops, 9, temperature=1.0, seed=SEEDS[0])


# %% tags=["reveal", "varies"]
held_out = toy_language.sample(128)
whole = measure(lambda model: whole_loss(model, held_out), models)
prefixes = measure(lambda model: prefix_loss(model, held_out), models)
correct = measure(lambda m: toy_language.is_grammatical(generated(m)).float().mean(), models)

print(tr("The first three sentences of each:", "各自生成的前三句话："))
for name in models:
    print(name, *map(toy_language.spell, generated(models[name][0])[:3]), sep="\n    ")
table(
    tr("Mean (lowest – highest)", "平均（最低 – 最高）"),
    {
        tr("Loss, whole sentence", "损失：整句输入"): whole,
        tr("Loss, prefixes only", "损失：只输入前缀"): prefixes,
        tr("Share of correct sentences", "正确句子的比例"): correct,
    },
)

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
(causal, leaky), (causal_alone, leaky_alone), (good, bad) = (torch.tensor(list(result.values())) for result in (whole, prefixes, correct))
claims(
    (
        tr("On whole sentences the unmasked model looks better.", "整句输入时，无掩码的模型显得更好。"),
        leaky < causal,
    ),
    (
        tr("The masked model's two losses are equal.", "有掩码的模型，两种损失相同。"),
        abs(causal - causal_alone) < 1e-3,
    ),
    (
        tr("On prefixes the unmasked model is worse.", "只输入前缀时，无掩码的模型更差。"),
        leaky_alone > causal_alone,
    ),
    (
        tr("On average under 40% of its sentences are correct, against over 80%.", "平均而言，它生成的句子正确的不到 40%，有掩码的则超过 80%。"),
        bad.mean() < 0.4 and good.mean() > 0.8,
    ),
)

# %% [markdown]
r"""
The second and the third do.

1. **Test data does not reveal the leak.** The unmasked model's loss is still near zero, because the answers are in the test input too.
2. **Without the future, the ranking is reversed.** The masked model's two losses are identical, which is exactly what the mask guarantees. The unmasked model is now far worse.
3. **The unmasked model cannot generate.** It has learned to copy from the next position, and in generation there is no next position. Read its sentences, and compare them with the form of a sentence above.

<!-- open -->

A layer runs several attentions side by side, called **heads** (lesson 5 explains them). Below is the head of the unmasked model that gives the next token the most weight. Beside it is the head of the masked model that gives *Ann* the most weight at the moment when *Ann* has to be predicted again.

<!-- zh -->

后两项能看出来。

1. **测试数据发现不了泄漏**。无掩码模型的损失依然接近 0，因为测试的输入里同样带着答案。
2. **去掉后文，优劣立刻反转**。有掩码的模型两种损失完全相同，这正是掩码所保证的；无掩码的模型则差得多。
3. **无掩码的模型不会生成**。它学到的是从下一个位置照抄，而生成时并没有下一个位置。请把它的样本与上面的句式对照一下。

<!-- open -->

每一层都并行地计算好几份注意力，每一份叫一个**头**（head），第 5 课会详细讲。下面的左图取自有掩码的模型，是再次预测“小红”时最关注前一个“小红”的头；右图取自无掩码的模型，是最关注下一个 token 的头。
"""

# %% tags=["reveal", "varies"]
test_ids = toy_language.encode(tr(". today Ann helps Bob so Bob thanks Ann", "。 今天 小红 帮助 小明 所以 小明 感谢 小红"))
heads = []
for name in models:
    with record_attention(models[name][0]) as maps:  # each layer's weights // 每一层的权重
        models[name][0](test_ids[None])
    heads.append(torch.cat(list(maps.values()), dim=1)[0])  # (heads, queries, keys)

on_name = heads[0][:, 7, 2]  # from the second verb to the first name // 第二个动词给第一个人名的权重
on_next = heads[1][:, range(8), range(1, 9)].mean(dim=-1)
chosen = dict(zip(MASKS, [heads[0][on_name.argmax()], heads[1][on_next.argmax()]], strict=True))
tokens = toy_language.spell(test_ids).split()
plot_matrices(chosen, tokens, tokens, digits=1)

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("One masked head gives the first name over half of its weight.", "有一个带掩码的头，把一半以上的权重给了第一个人名。"),
        on_name.max() > 0.5,
    ),
    (
        tr("One unmasked head gives the next token over twice an equal share.", "有一个无掩码的头，给下一个 token 的权重超过平均值的两倍。"),
        on_next.max() > 2 / len(tokens),
    ),
    (
        tr("With the mask, every weight above the diagonal is exactly 0.", "有掩码时，对角线以上的权重全都精确为 0。"),
        heads[0].triu(1) == 0,
    ),
)

# %% [markdown]
r"""
On the left, find the row of *thanks*. The next token must be the first name, and this head looks back at *Ann*. Everything above the diagonal is exactly 0. On the right, look just above the diagonal: a weight there means that a position is reading its own label.

## Try it on your own text

Does this happen with real text too? In the notebook, set `MY_TEXT` to the path of any plain-text file, such as `"novel.txt"`; a relative path starts from this notebook's folder. It may be UTF-8, UTF-16 or GB18030, from 400 characters to 10 MB. If its first line prints as nonsense, name its encoding, as in `load_text(MY_TEXT, encoding="euc-kr")`. While `MY_TEXT` is `None`, the cell reads the documentation that comes with Python.

`Corpus` makes each character a token, and holds out the last tenth of the text. A training example is now a **window** of 16 characters from a random place. If the two models come out alike on your text, they need more training, so raise `MY_STEPS`.

<!-- zh -->

先在左图里找到“感谢”那一行：下一个 token 应当是第一个人名，这个头正好在回看“小红”。对角线以上则全部精确为 0。再看右图紧贴对角线上方的格子：那里有权重，就说明这个位置在读自己的标签。

## 换成你自己的文本

真实的文本上也会这样吗？在笔记本里，把 `MY_TEXT` 改成任意纯文本文件的路径，例如 `"小说.txt"`；相对路径从本笔记本所在的文件夹算起。编码可以是 UTF-8、UTF-16 或 GB18030，至少 400 个字符，至多 10 MB。如果打印出的第一行是乱码，请写明编码，例如 `load_text(MY_TEXT, encoding="big5")`。在你修改之前，这个单元格读的是 Python 自带的英文文档。

`Corpus` 把每个字符当作一个 token，并把文本的最后十分之一作为留出集。这时，一个训练样本是从随机位置截取的 16 个字符，叫一个**窗口**（window）。如果两个模型在你的文本上结果差不多，说明训练还不够，把 `MY_STEPS` 调大即可。
"""

# %% tags=["reveal", "varies"]
MY_TEXT, MY_STEPS = None, 300

my_text = load_text(MY_TEXT) if MY_TEXT else python_documentation()
if MY_TEXT:
    print(tr("It begins:", "开头是："), my_text.strip().splitlines()[0][:70])
mine = Corpus(my_text)


def trained_on_my_text(causal):
    return trained(causal, lambda n: mine.batch(n, 16), len(mine.vocabulary), 64, MY_STEPS, lr=3e-3)


my_models = over_seeds(trained_on_my_text, MASKS, SEEDS[:1])
unseen = mine.batch(64, 16, held_out=True)
my_whole = measure(lambda model: whole_loss(model, unseen), my_models)
my_prefixes = measure(lambda model: prefix_loss(model, unseen), my_models)
table(tr("One seed", "单个种子"), {tr("Loss, whole window", "损失：整个窗口"): my_whole, tr("Loss, prefixes only", "损失：只输入前缀"): my_prefixes})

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
No one knows the exact entropy of real text, so there is no floor to compare with. But the gap between the two columns needs no floor: a causal model has no gap.

## Recap

- Attention compares a query with every key, and averages the values. Dividing by $\sqrt{d_k}$ keeps the softmax from saturating.
- Self-attention reads in both directions, but a language model may use only the past.
- The causal mask sets future scores to −∞ *before* the softmax. Future weights are then exactly 0, and each row still sums to 1.
- With teacher forcing, the labels are the inputs shifted by one, and one masked forward pass trains every position.
- The mask changes every output except the last position's in the first layer.
- A missing mask raises no error. It shows as a loss that is too good, on test data as well, and as a model that cannot generate.

The exercises, linked below, extend the example to three positions and have you write masked attention yourself. Lesson 2 uses attention with and without the mask to build three architectures.

<!-- zh -->

真实文本的熵没有人确切知道，也就没有下限可以对照。不过，比较两列数字并不需要下限：因果模型的两种损失没有差距。

## 小结

- 注意力把查询与每个键比较，再对值做加权平均；除以 $\sqrt{d_k}$ 是为了避免 softmax 饱和。
- 自注意力是双向的，语言模型却只能使用过去。
- 因果掩码在 softmax **之前**把未来位置的分数设为 −∞，于是未来的权重精确为 0，每一行的和仍然是 1。
- 使用教师强制时，标签就是移动一位的输入，带掩码的一次前向传播就能训练所有位置。
- 掩码会改变各层各个位置的输出，只有第一层的最后一个位置例外。
- 漏掉掩码不会报错。它的表现是损失低得反常（测试数据上也一样），模型却无法生成正常的句子。

请点下方的链接做练习：把例子推广到三个位置，并亲手写出带掩码的注意力。第 2 课会用带掩码和不带掩码的注意力搭出三种架构。
"""

# %% [markdown]
r"""
## Further reading

- Vaswani et al. (2017), [Attention Is All You Need](https://arxiv.org/abs/1706.03762). This paper introduced the Transformer; for now, read Section 3.2, which defines scaled dot-product attention and gives the reason for $\sqrt{d_k}$. At the end of that section, find where the decoder sets scores to $-\infty$: that is the causal mask.
- Radford et al. (2018), [Improving Language Understanding by Generative Pre-Training](https://cdn.openai.com/research-covers/language-unsupervised/language_understanding_paper.pdf). This is the first GPT, a stack of causally masked layers that is trained to predict the next token, as your model was. The paper says masked self-attention for attention with a causal mask, and it maximises the log-likelihood, which is the same as minimising our loss.
- Shannon (1951), [Prediction and Entropy of Printed English](https://doi.org/10.1002/j.1538-7305.1951.tb01366.x). You could calculate the entropy of our toy language exactly; Shannon estimates that of English by asking people to guess the next letter of a text. He counts in bits, and one nat is about 1.44 bits.

<!-- zh -->

## 延伸阅读

- Vaswani 等（2017），[Attention Is All You Need](https://arxiv.org/abs/1706.03762)。这是提出 Transformer 的论文，现在只需读第 3.2 节：其中定义了缩放点积注意力，并解释了为什么要除以 $\sqrt{d_k}$。该节末尾讲到解码器把一部分分数设为 $-\infty$，这就是因果掩码（causal mask）。
- Radford 等（2018），[Improving Language Understanding by Generative Pre-Training](https://cdn.openai.com/research-covers/language-unsupervised/language_understanding_paper.pdf)。这是第一代 GPT，它和你训练的模型一样，由多层带因果掩码的网络堆叠而成，任务是预测下一个 token。文中把带因果掩码的注意力称为掩码自注意力（masked self-attention）；最大化对数似然（log-likelihood）则等价于最小化本课的损失。
- Shannon（1951），[Prediction and Entropy of Printed English](https://doi.org/10.1002/j.1538-7305.1951.tb01366.x)。本课玩具语言的熵（entropy）可以精确算出，英语的熵却只能估计，香农的办法是请人根据上文猜下一个字母。文中的单位是比特（bit），1 奈特（nat）约合 1.44 比特。
"""
