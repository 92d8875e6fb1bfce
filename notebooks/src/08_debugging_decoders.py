# %% [markdown]
r"""
# 8 · Debugging decoders

The most harmful bugs in a decoder raise no error. The model trains, the loss looks good, and you may not find out for weeks. This lesson has six faulty decoders, and all of them train without an error. **How can you find their faults?**

In about an hour you will be able to:

- test whether a model is causal from its behaviour alone, and say how such a test can mislead;
- read an audit's report: which mode, which positions, which submodule;
- recognise and fix six kinds of fault;
- protect a model of your own with one line in its tests.

<!-- zh -->

# 8 · 给解码器查错

解码器中危害最大的缺陷往往不会引发报错：模型照常训练，损失也很正常，可能几个星期之后才被发现。本课有六个有缺陷的解码器，训练时都不会报错。**怎样才能找出它们的缺陷**？

用大约一个小时，你将学会：

- 只根据行为检验模型的因果性，并说明这种检验在什么情况下会误判；
- 读懂审计报告：哪种模式、哪些位置、哪个子模块；
- 识别并修复六类缺陷；
- 在测试中加一行代码，保护自己的模型。
"""

# %%
import math

import torch
import torch.nn.functional as F
from torch import nn

from lecture_lib import assert_causal, attention, audit, set_language
from lecture_lib.display.figures import plot_bars
from lecture_lib.display.model_diagrams import decoder_map
from lecture_lib.display.results import claims, table
from lecture_lib.experiments import toy_language
from lecture_lib.experiments.runs import over_seeds
from lecture_lib.experiments.tiny_decoder import decoder_with, train_briefly, two_sentences
from lecture_lib.language import tr

set_language(tr("en", "zh"))
SEEDS = range(3)

# %%
decoder_map("norm", "attention", "ffn")

# %% [markdown]
r"""
In this decoder, attention is the only part that moves information between positions, and the causal mask controls it. We will put faults into each of the highlighted parts, and find them by looking only at inputs and outputs.

<!-- zh -->

在这个解码器中，只有注意力会在位置之间传递信息，而且受因果掩码（causal mask）的约束。本课将在高亮的各个部件中引入缺陷，再只通过观察输入和输出把它们找出来。
"""

# %% [markdown]
r"""
## Six properties of a correct decoder

Lessons 1 to 7 give a checklist for anyone who writes or changes a decoder: apply the causal mask before the softmax, combine it with the padding mask, keep it at inference, and keep a trained model's norms. You can check these by reading the code, but it is easy to overlook a mistake that you made yourself. **Can we check a decoder without reading it?**

We can, because the *behaviour* of a correct decoder has properties that we can test. Our library has a name for the failure of each:

| Property | Name of the fault |
| --- | --- |
| An output does not depend on later tokens | `future_leak` |
| An output does not depend on the other rows of the batch | `batch_leak` |
| A real token's output does not depend on the padding | `padding_leak` |
| In eval mode, the same input gives the same output | `nondeterministic` |
| Every output is a finite number | `non_finite` |
| Decoding with the KV cache gives the same logits as one pass over the whole sequence | `cache_mismatch` |

## The test, by hand

Take the first property. Choose a position, which we call the **cut**. Change every token from the cut onwards, and measure how much the outputs before the cut change. `decoder_with()` builds lesson 5's decoder with two blocks, and the input is two sentences of lesson 1's toy language.

<!-- zh -->

## 正确解码器的六条性质

前七课可以归纳成一张检查清单，供编写或修改解码器时使用：因果掩码要加在 softmax 之前，要与填充掩码合并，推理时也要保留；训练好的模型不能改动归一化。这些都可以通过阅读代码来核对，但自己犯的错误很容易被自己忽略。**能否不读代码就检查一个解码器**？

可以，因为正确解码器的**行为**具有一些可以检验的性质。违反其中一条就是一类缺陷，本课程的库给每一类都起了名称：

| 性质 | 缺陷的名称 |
| --- | --- |
| 输出不依赖后面的 token | `future_leak`（未来泄漏） |
| 输出不依赖同一批次（batch）中的其他行 | `batch_leak`（跨行泄漏） |
| 真实 token 的输出不依赖填充 | `padding_leak`（填充泄漏） |
| eval 模式下，同样的输入得到同样的输出 | `nondeterministic`（结果不确定） |
| 每个输出都是有限的数 | `non_finite`（出现 NaN 或无穷大） |
| 用 KV 缓存逐步解码，logits 与一次计算整条序列的结果相同 | `cache_mismatch`（缓存不一致） |

## 手写一个检验

先看第一条性质。选定一个位置，称为**切分点**（cut），把从它开始的 token 全部换掉，再测量切分点之前的输出变化了多少。`decoder_with()` 搭建的是第 5 课的解码器，共两个块；输入是第 1 课玩具语言中的两个句子。
"""


# %%
def change_in_past(model, x, cut, change):
    edited = x.clone()
    edited[:, cut:] = change(x[:, cut:])
    return (model(edited) - model(x))[:, :cut].abs().max().item()


def other_tokens(ids):
    return (ids + 1) % toy_language.VOCAB_SIZE


example = two_sentences()  # (2, 8)
print(*map(toy_language.spell, example), sep="\n")

correct = decoder_with()
print([change_in_past(correct, example, cut, other_tokens) for cut in range(1, 8)])

# %% [markdown]
r"""
The change is exactly zero at every cut. Later positions have an attention weight of 0, so both calls add the same numbers in the same order. The test is therefore very sensitive: here even a change of one in a million would be evidence of a leak.

The test is also easy to get wrong. Below are three ways to change the later positions, which we try on three attention layers that take vectors. All three layers begin with a LayerNorm. The first two are causal, and the second also has **dropout**, which sets randomly chosen features to zero during training. The third has no mask.

<!-- zh -->

在每个切分点上，变化量都精确地等于 0。后面位置的注意力权重是 0，所以两次调用是按同样的顺序对同样的数求和。因此这个检验非常灵敏：在这里，即使只有百万分之一的变化，也是泄漏的证据。

不过，这个检验也很容易写错。下面用三种方式改动后面的位置，分别用于三个以向量为输入的注意力层。三个层都以 LayerNorm 开头。前两个是因果的，其中第二个还带有 **dropout**（随机失活），即在训练时把随机选出的特征置零；第三个没有掩码。
"""


# %%
def layer(causal, dropout=0.0):
    def forward(x):
        x = F.layer_norm(x, x.shape[-1:])
        visible = torch.ones(6, 6, dtype=torch.bool)
        mixed, _ = attention(x, x, x, visible.tril() if causal else visible)
        return F.dropout(mixed, dropout)

    return forward


layers = {tr("Causal", "因果"): layer(True), tr("Causal, with dropout", "因果，带 dropout"): layer(True, 0.1), tr("No mask", "无掩码"): layer(False)}
changes = {
    tr("add 1", "加 1"): lambda future: future + 1,
    tr("fill with NaN", "填成 NaN"): lambda future: future * math.nan,
    tr("new random values", "换成新的随机数"): torch.randn_like,
}

# %% [markdown]
r"""
**Predict.** The table will have a row for each change and a column for each layer. A correct test reports a leak only for the layer with no mask. Does any of the three changes do that?

<!-- zh -->

**先猜一猜**：下表每行是一种改动方式，每列是一个层。正确的检验应当只对没有掩码的层报告泄漏。有哪种改动方式能做到吗？
"""


# %% tags=["reveal"]
def verdict(model, change):
    torch.manual_seed(0)
    moved = change_in_past(model, torch.randn(1, 6, 8, dtype=torch.float64), 3, change)
    return tr("no leak", "无泄漏") if moved < 1e-9 else tr("leak", "泄漏")


verdicts = {name: {how: verdict(layers[name], changes[how]) for how in changes} for name in layers}
table(tr("Change", "改动方式"), verdicts)

# %% [markdown]
r"""
None does.

- **Adding a constant misses a real leak.** LayerNorm subtracts the mean of the features, which removes the constant.
- **NaN reports a leak in a correct layer.** Later positions have a weight of 0, but 0 × NaN is NaN.
- **Dropout looks like a leak** with any change, because the two calls drop different features. The fix is to give both calls the same random seed.

So a good test uses new random values, and the same seed for both calls. The library's function `audit` does that several times at every cut.

## All six tests in one call

`audit` tests all six properties; each of its tests is called a **probe**. It runs them in four **modes** (train and eval, each with and without gradients), because a model can run different code in each mode. Afterwards it restores the model to its previous state.

The model need not be trained, because a leak comes from its structure, and shows with random weights too. We begin with the correct decoder.

<!-- zh -->

三种方式都做不到。

- **加一个常数会漏掉真正的泄漏**。LayerNorm 会减去各特征的均值，这个常数也随之被消去。
- **NaN 会使正确的层被误报**。后面位置的权重确实是 0，但 0 × NaN 仍是 NaN。
- **dropout 看起来像泄漏**，无论怎样改动都是如此，因为两次调用丢弃的特征不同。解决办法是让两次调用使用同一个随机种子。

因此，正确的做法是换成新的随机值，并且两次调用使用同一个种子。库中的 `audit`（审计）函数会在每个切分点上这样检验多次。

## 一次调用完成六项检验

`audit` 会检验全部六条性质，每项检验称为一个**探测**（probe）。由于模型在不同模式下可能执行不同的代码，探测要在四种**模式**（mode）下进行：train 和 eval，各自再分为记录梯度与不记录梯度。结束之后，模型会恢复原来的状态。

模型不必事先训练，因为泄漏源于结构，在随机权重下同样会出现。先看正确的解码器。
"""

# %% tags=["varies"]
baseline = audit(correct, example)
baseline

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("The correct decoder passes.", "正确的解码器通过了审计。"),
        baseline.ok,
    ),
)

# %% [markdown]
r"""
The picture is the **influence map**. Column $j$ shows which outputs changed when only token $j$ was changed. A correct decoder gives the triangle of the causal mask, with nothing above the diagonal. Positions count from 0 here, as indexes do in code.

## Decoder A: multiplying by the mask

Each of the decoders A to F is the correct decoder with one part of each block replaced. `block.attention.attend` is the function that computes the attention's output from the queries, keys, values and mask.

**Predict.** This version gives every later position a weight of exactly 0. Which property does it break, if any?

<!-- zh -->

这张图称为**影响图**（influence map）：第 $j$ 列表示只改动第 $j$ 个 token 时，哪些输出发生了变化。正确的解码器给出的正是因果掩码的三角形，对角线以上没有任何变化。这里的位置从 0 开始计数，与代码中的下标一致。

## 解码器 A：与掩码相乘

解码器 A 到 F 都是在正确解码器的每个块中替换一个部件得到的。`block.attention.attend` 是由查询、键、值和掩码计算注意力输出的函数。

**先猜一猜**：在这个版本中，后面每个位置的权重都精确地等于 0。它会违反某条性质吗？是哪一条？
"""


# %%
def attending(function):
    def change(block):
        block.attention.attend = lambda q, k, v, mask, **_: function(q, k, v, mask)

    return change


def attend_a(q, k, v, mask):
    scores = q @ k.transpose(-2, -1) / math.sqrt(q.shape[-1])
    return (scores.softmax(dim=-1) * mask) @ v


# %% tags=["reveal", "varies"]
print(tr("Decoder A", "解码器 A"))
report_a = audit(decoder_with(attending(attend_a)), example)
report_a

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("The first finding is a future_leak in the first attention layer.", "第一条发现是第一个注意力层的 future_leak。"),
        [(f.kind, f.module) for f in report_a.findings[:1]] == [("future_leak", "stack.blocks.0.attention")],
    ),
)

# %% [markdown]
r"""
Every cell above the diagonal has a cross, which marks a leak, although every later position's *weight* is 0. The mask is applied after the softmax, so the scores of later positions are already in the softmax's denominator.

Each fault in a report is called a **finding**. The first finding gives two positions that prove the leak, the modes in which it occurs, and the first submodule where it appears. The other findings here have the same cause: the denominator also includes the padding, and it changes when tokens arrive one at a time. **Fix the first finding, and then audit again.**

<!-- open -->

`assert_causal` runs `audit` as an assertion. It prints nothing if the model passes, and otherwise raises an error that contains the report.

<!-- zh -->

尽管后面位置的**权重**全是 0，对角线以上的每一格却都标有表示泄漏的叉号。原因是掩码加在了 softmax 之后，后面位置的分数已经进入了 softmax 的分母。

报告中的每个问题称为一条**发现**（finding）。第一条发现给出了足以证明泄漏的两个位置、出现泄漏的模式，以及泄漏最早出现的子模块。其余两条发现出于同一个原因：分母中也包含填充位置，而且逐个输入 token 时分母会不同。**先修复第一条发现，再重新审计**。

<!-- open -->

`assert_causal` 以断言的形式运行 `audit`：模型通过时没有任何输出，否则抛出包含报告的异常。
"""


# %%
def fixed_a(q, k, v, mask):
    return attention(q, k, v, mask)[0]


assert_causal(decoder_with(attending(fixed_a)), example)

# %% [markdown]
r"""
## Decoder B: a norm from computer vision

This decoder's attention is unchanged, but one LayerNorm in each block is replaced by **BatchNorm**. In train mode, BatchNorm normalises each feature by its mean and variance over the batch. In eval mode, it uses running averages that it stored during training.

**Predict.** Can a norm cause a leak? Would our own test find it if the model is in eval mode?

<!-- zh -->

## 解码器 B：来自计算机视觉的归一化

这个解码器的注意力没有改动，只是每个块中的一个 LayerNorm 换成了**批量归一化**（BatchNorm）。在 train 模式下，它用整个批次上的均值和方差来归一化每个特征；在 eval 模式下，则改用训练时保存的滑动平均。

**先猜一猜**：归一化也会造成泄漏吗？如果模型处于 eval 模式，我们手写的检验能发现吗？
"""


# %%
class TokenBatchNorm(nn.BatchNorm1d):
    def forward(self, x):  # BatchNorm1d expects (batch, d_model, seq_len) // BatchNorm1d 要求的形状是 (batch, d_model, seq_len)
        return super().forward(x.transpose(1, 2)).transpose(1, 2)


def change_b(block):
    block.ffn_norm = TokenBatchNorm(32)


# %% tags=["reveal", "varies"]
decoder_b = decoder_with(change_b).eval()
by_hand = max(change_in_past(decoder_b, example, cut, other_tokens) for cut in range(1, 8))
print(tr("Our own test, in eval mode. The earlier outputs change by", "手写检验（eval 模式），前面各输出的变化量："), by_hand, sep="\n")

report_b = audit(decoder_b, example)
report_b

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("In eval mode our own test finds nothing.", "eval 模式下，手写的检验什么也没发现。"),
        by_hand == 0,
    ),
    (
        tr("The audit finds a future_leak and a batch_leak.", "审计发现了 future_leak 和 batch_leak。"),
        {"future_leak", "batch_leak"} <= report_b.kinds,
    ),
    (
        tr("Both show in train mode only.", "两者都只出现在 train 模式。"),
        [mode.startswith("train") for f in report_b.findings for mode in f.modes],
    ),
)

# %% [markdown]
r"""
Our own test finds nothing, because the leak exists **only in train mode**, when the mean and variance are computed over every position of every row. So the model is trained with information that it will not have at inference. The map on the right shows a second fault: changing one row of the batch changes the other.

Attention is not the only operation that can mix positions. Any mean, maximum or convolution along the sequence axis does so too, and the attention mask has no effect on it. The fix is to use a norm that works on each token separately.

## Decoder C: a ready-made layer

Here the feed-forward network is replaced by PyTorch's **recurrent layer** (RNN). It reads a sequence one token at a time, and passes a state from each token to the next. Such a layer is causal without any mask.

**Predict.** What could go wrong? (You may read `help(nn.RNN)`.)

<!-- zh -->

手写的检验没有发现问题，因为泄漏**只发生在 train 模式**：此时均值和方差是在所有行的所有位置上计算的。也就是说，模型在训练时用到了推理时得不到的信息。右图显示了另一个缺陷：改动批次中的一行，另一行也随之变化。

能混合不同位置的运算不只有注意力。沿序列维（sequence axis）求均值、取最大值或做卷积都会混合位置，而注意力掩码对它们不起作用。修复方法是改用对每个 token 单独计算的归一化。

## 解码器 C：现成的层

这里把前馈网络换成了 PyTorch 的**循环层**（recurrent layer，RNN）。它逐个读取 token，并把状态传给下一个 token，因此不需要掩码就是因果的。

**先猜一猜**：这样做可能出什么问题？（可以查阅 `help(nn.RNN)`。）
"""


# %%
class Recurrent(nn.RNN):
    def forward(self, x):
        outputs, _last_state = super().forward(x)
        return outputs


def change_c(block, **options):
    block.ffn = Recurrent(32, 32, **options)


# %% tags=["reveal", "varies"]
print(tr("Decoder C", "解码器 C"))
report_c = audit(decoder_with(change_c), example)
report_c

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("The only fault found is a batch_leak.", "发现的唯一问题是 batch_leak。"),
        report_c.kinds == {"batch_leak"},
    ),
)

# %% [markdown]
r"""
The left map is a triangle, so this model has **no leak from later tokens**. The fault is in the map on the right. By default, PyTorch's recurrent layers, `nn.MultiheadAttention` and its Transformer layers all expect the shape `(seq_len, batch, d_model)`. We gave it `(batch, seq_len, d_model)`, so it passes its state along the *rows*, and row 0 leaks into row 1. On a server that puts several requests in one batch, one user's text would change another user's answer.

<!-- open -->

We set the option `batch_first=True`, and audit again.

<!-- zh -->

左图是三角形，说明这个模型**没有未来泄漏**，缺陷出现在右图中。PyTorch 的循环层、`nn.MultiheadAttention` 和各种 Transformer 层，默认的输入形状都是 `(seq_len, batch, d_model)`。我们传入的却是 `(batch, seq_len, d_model)`，于是状态沿着**行**传递，第 0 行泄漏到了第 1 行。如果服务器把多个请求放在同一个批次中，一个用户的文本就会改变另一个用户得到的回答。

<!-- open -->

设置选项 `batch_first=True`，再审计一次。
"""

# %% tags=["reveal"]
report_again = audit(decoder_with(lambda block: change_c(block, batch_first=True)), example)

table(tr("Finding", "发现"), {tr("First shows in", "最早出现于"): {f.kind: f.module for f in report_again.findings}})

# %% [markdown]
r"""
The leak between rows is gone, but two new faults appear. The layer now passes its state along the sequence. The padding mask does not keep pads out of that state, and the KV cache does not store it. So the model is correct only for whole sequences without left padding. This is why you audit again after every fix.

## Decoders D, E and F: three attention functions

Each of these three hides later positions correctly in training, and each looks reasonable. `F.scaled_dot_product_attention` is PyTorch's **fused kernel** for scaled dot-product attention: it computes lesson 1's formula as one optimised operation.

<!-- zh -->

跨行泄漏消失了，却出现了两个新的缺陷。现在这一层沿序列传递状态，而填充掩码不能阻止填充进入这个状态，KV 缓存也不保存它。因此，这个模型只有处理不带左侧填充的完整序列时才是正确的。这就是每次修复之后都要重新审计的原因。

## 解码器 D、E、F：三种注意力函数

这三种写法在训练时都正确地屏蔽了后面的位置，看上去也都合理。`F.scaled_dot_product_attention` 是 PyTorch 为缩放点积注意力（scaled dot-product attention）提供的**融合算子**（fused kernel），它把第 1 课的公式合并成一个经过优化的运算。
"""


# %%
def attend_d(q, k, v, mask):
    return F.scaled_dot_product_attention(q, k, v, mask, dropout_p=0.1)


def attend_e(q, k, v, mask):
    return F.scaled_dot_product_attention(q, k, v, is_causal=True)


def attend_f(q, k, v, mask):
    scores = q @ k.transpose(-2, -1) / math.sqrt(q.shape[-1])
    return scores.masked_fill(~mask, -math.inf).softmax(dim=-1) @ v


three = {"D": attending(attend_d), "E": attending(attend_e), "F": attending(attend_f)}

# %% [markdown]
r"""
**Predict.** Together, these three have four faults: `nondeterministic`, `padding_leak`, `cache_mismatch` and `non_finite`. Which decoder has which? Lesson 6 will help.

<!-- zh -->

**先猜一猜**：有四种缺陷，即 `nondeterministic`、`padding_leak`、`cache_mismatch` 和 `non_finite`，都出现在这三个解码器中。各个解码器分别有哪些缺陷？可以回顾第 6 课。
"""

# %% tags=["reveal", "varies"]
reports = {name: audit(decoder_with(three[name]), example) for name in three}

evidence = {f"{name}: {f.kind}": f.what for name in reports for f in reports[name].findings}
table(tr("Finding", "发现"), {tr("Evidence", "证据"): evidence})

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("D is nondeterministic.", "D 是 nondeterministic。"),
        reports["D"].kinds == {"nondeterministic"},
    ),
    (
        tr("E has a padding_leak and a cache_mismatch.", "E 有 padding_leak 和 cache_mismatch。"),
        reports["E"].kinds == {"padding_leak", "cache_mismatch"},
    ),
    (
        tr("F is non_finite.", "F 是 non_finite。"),
        reports["F"].kinds == {"non_finite"},
    ),
)

# %% [markdown]
r"""
- **D applies dropout in eval mode too.** `model.eval()` only sets the flag `training` on each module, and this function never reads that flag. Our own test would have reported this as a leak.
- **E ignores the mask that it is given**, and lets the kernel make its own. The kernel's mask does not hide padding. It also lets query $i$ see keys 0 to $i$, so a single new query after the cache sees only key 0.
- **F is the textbook formula.** With left padding, the first query can see no key, and the softmax of a row that is all −∞ is NaN. The second block spreads the NaN to the real tokens, since 0 × NaN is NaN.

Training that uses neither padding nor a cache would never reveal E or F.

<!-- open -->

One function fixes all three. For a row with no visible key, the kernel returns zeros.

<!-- zh -->

- **D 在 eval 模式下仍然使用 dropout**。`model.eval()` 只是设置各个模块的 `training` 标志，而这个函数从不读取该标志。我们手写的检验会把它误判为泄漏。
- **E 忽略了传入的掩码**，让算子自行构造。算子的掩码不屏蔽填充，而且让第 $i$ 个查询看到第 0 到第 $i$ 个键，所以使用缓存逐个解码时，唯一的新查询只能看到第 0 个键。
- **F 就是教科书上的公式**。左侧填充时，第一个查询看不到任何键，而对全是 −∞ 的一行做 softmax 会得到 NaN。由于 0 × NaN 仍是 NaN，第二个块又把它传给了真实的 token。

只要训练时既不填充也不使用缓存，E 和 F 的缺陷就不会显现。

<!-- open -->

下面这个函数可以同时修复三者。对于看不到任何键的行，算子会返回 0。
"""


# %%
def fixed(block):
    def attend(q, k, v, mask, **_):
        dropout = 0.1 if block.training else 0.0
        return F.scaled_dot_product_attention(q, k, v, mask, dropout_p=dropout)

    block.attention.attend = attend


assert_causal(decoder_with(fixed), example)

# %% [markdown]
r"""
The fixed model still uses dropout in train mode, and the audit correctly does not report that as a fault.

## Would the loss have shown the faults?

We train the correct decoder and the six faulty ones on the toy language, whose entropy floor we know. Then we measure the loss in eval mode, over all 1,024 sentences of the language. This takes about 20 seconds.

**Predict.** Which faulty decoders can you recognise from the loss? Is their loss higher or lower than the correct decoder's?

<!-- zh -->

修复后的模型在 train 模式下仍然使用 dropout，审计并没有把它误报为缺陷。

## 从损失能看出缺陷吗？

我们在玩具语言上训练正确的解码器和六个有缺陷的解码器，这种语言的熵下限（entropy floor）是已知的。然后在 eval 模式下，测量它们在该语言全部 1,024 个句子上的损失。这大约需要 20 秒。

**先猜一猜**：哪些有缺陷的解码器可以从损失上识别出来？它们的损失比正确的解码器高还是低？
"""


# %% tags=["reveal", "varies"]
def final_loss(change):
    return train_briefly(decoder_with(change, torch.initial_seed()))


seven = {
    tr("correct", "正确的解码器"): None,
    tr("A: mask after the softmax", "A：掩码在 softmax 之后"): attending(attend_a),
    tr("B: BatchNorm", "B：BatchNorm"): change_b,
    tr("C: RNN along the batch", "C：RNN 沿批次维计算"): change_c,
    tr("D: dropout in eval mode", "D：eval 模式下仍有 dropout"): three["D"],
    tr("E: given mask ignored", "E：忽略传入的掩码"): three["E"],
    tr("F: NaN with left padding", "F：左侧填充时出现 NaN"): three["F"],
}
losses = over_seeds(final_loss, seven, SEEDS)

floor = {tr("entropy floor", "熵下限"): toy_language.entropy()}
axis = tr("loss in nats per token; a dot for each seed", "损失（奈特/token）；每个点是一个种子")
plot_bars(losses, levels=floor, xlabel=axis, ylabel=tr("decoder", "解码器"))

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
by_seed = torch.tensor(list(losses.values()))
means = by_seed.mean(dim=1)
claims(
    (
        tr("The correct decoder ends just above the floor.", "正确的解码器略高于熵下限。"),
        0 < means[0] - toy_language.entropy() < 0.05,
    ),
    (
        tr("B to F end within 0.05 of the correct decoder.", "B 到 F 与正确的解码器相差不到 0.05。"),
        abs(means[2:] - means[0]) < 0.05,
    ),
    (
        tr("With every seed, A ends below half of the floor.", "对每个种子，A 的损失都低于熵下限的一半。"),
        by_seed[1] < toy_language.entropy() / 2,
    ),
)

# %% [markdown]
r"""
The loss reveals only one of the six. B to F end close to the correct decoder, just above the floor. A has learned to read later tokens through the softmax's denominator, and its loss is far *below* the floor, which is impossible for a causal model. But we can be sure of that only because we know the floor. For real text it is unknown, so a leak can look like an improvement, and you might choose the faulty model as your best.

## PyTorch's own layers

`nn.TransformerEncoderLayer` is a block with self-attention and a feed-forward network, so with a causal mask it can serve in a decoder. It takes an argument `is_causal`. **Predict.** Is `is_causal=True` enough to make the layer causal?

<!-- zh -->

从损失上只能看出六个中的一个。B 到 F 的损失都与正确的解码器接近，略高于熵下限。A 学会了通过 softmax 的分母读取后面的 token，损失远**低于**熵下限，这是因果模型不可能做到的。但我们能够断定这一点，只是因为事先知道熵下限。真实文本的熵下限是未知的，泄漏看起来就像是改进，有缺陷的模型反而可能被选为最佳模型。

## PyTorch 自带的层

`nn.TransformerEncoderLayer` 是由自注意力和前馈网络组成的块，加上因果掩码就可以用在解码器里。它有一个参数 `is_causal`。**先猜一猜**：只传入 `is_causal=True`，能使这个层满足因果性吗？
"""

# %% tags=["reveal", "varies"]
torch_layer = nn.TransformerEncoderLayer(16, 2, 32, batch_first=True)
vectors = torch.randn(2, 6, 16)
triangle = nn.Transformer.generate_square_subsequent_mask  # 0 and -inf, for a length // 给定长度，生成 0 和 -inf

hinted = audit(lambda x: torch_layer(x, is_causal=True), vectors)
masked = audit(lambda x: torch_layer(x, src_mask=triangle(x.shape[1])), vectors)
print("is_causal=True", hinted, tr("With the mask", "传入掩码"), masked.headline, sep="\n\n")

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("With is_causal=True alone, the layer does not pass.", "只传 is_causal=True，这一层通不过审计。"),
        not hinted.ok,
    ),
    (
        tr("With the mask, it passes.", "传入掩码，就通过了。"),
        masked.ok,
    ),
)

# %% [markdown]
r"""
No. The argument only tells the layer that the mask you pass is causal. If you pass no mask, three of the modes raise an error. The fourth, eval without gradients, runs separate, optimised code (the *fast path*), which ignores the argument and gives no warning. That is the mode in which models are usually evaluated. With the mask, the layer passes.

<!-- open -->

`print` shows a report as it appears in a terminal. Always read its last lines, which say which probes **did not run**, and why. If no probe could run, the report is never `ok`.

## A model that has just been built

Some decoders initialise the output projection of every attention layer to zero, so that attention at first adds nothing to the residual stream. We build such a decoder, and remove its causal mask.

**Predict.** Does our own test, `change_in_past`, find the leak? Does it find the leak after five steps of training?

<!-- zh -->

不能。这个参数只是告诉该层“传入的掩码是因果的”。不传掩码时，有三种模式会报错（报告里的那句英文是 PyTorch 的原话，意思是“指定 `is_causal` 时必须同时传入掩码”）；第四种，即不记录梯度的 eval 模式，会执行另一段经过优化的代码，称为快速路径（fast path），它忽略这个参数，也不给出警告。而评估模型时通常用的正是这种模式。传入掩码之后，这个层就通过了审计。

<!-- open -->

用 `print` 输出的报告与终端里看到的相同。务必阅读最后几行，它们说明哪些探测**没有运行**及其原因。如果所有探测都无法运行，报告绝不会是 `ok`。

## 刚搭建好的模型

有些解码器把每个注意力层的输出投影初始化为 0，使注意力一开始不向残差流（residual stream）添加任何内容。我们搭建这样一个解码器，再去掉它的因果掩码。

**先猜一猜**：我们手写的检验 `change_in_past` 能发现这个泄漏吗？训练五步之后呢？
"""


# %% tags=["reveal", "varies"]
def just_built():
    model = decoder_with(lambda block: nn.init.zeros_(block.attention.output.weight))
    model.stack.causal = False
    return model


after_training = just_built()
train_briefly(after_training, steps=5)
stages = {tr("as built", "刚搭建好"): just_built(), tr("after 5 steps", "训练 5 步后"): after_training}
moved = {name: change_in_past(model, example, 4, other_tokens) for name, model in stages.items()}
new_report = audit(just_built(), example)

print(tr("The change in the earlier outputs:", "前面各输出的变化量："))
for stage, distance in moved.items():
    print(f"  {stage}: {distance:.2g}")
print(tr("The audit, as built:", "对刚搭建好的模型做审计："), new_report.headline, sep="\n")
print(new_report.findings[0].what)

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
as_built, trained = moved.values()
claims(
    (
        tr("As built, the earlier outputs do not change at all.", "刚搭建好时，前面的输出完全不变。"),
        as_built == 0,
    ),
    (
        tr("After five steps they do.", "训练五步之后，它们就变了。"),
        trained > 1e-4,
    ),
    (
        tr("The audit finds the leak before any training.", "还没训练，审计就查出了泄漏。"),
        new_report.kinds == {"future_leak"},
    ),
)

# %% [markdown]
r"""
Before training, our test gives exactly zero, as it did for the correct decoder. The attention does read later tokens, but its result is multiplied by zero. After a few training steps those weights are no longer zero, and the leak appears. So a test of behaviour describes the model only *with its present weights*, and initial weights can hide a fault just when you first test your code. For that reason `audit` probes a second time with random weights, and then restores yours.

## What an audit cannot see

An audit checks six properties, and says nothing about quality. It passes a model whose norm placement does not match its checkpoint (lesson 7), a model trained without the label shift (lesson 1), and a model that has learned nothing. It also tries only some inputs, so it can miss a leak that needs one rare phrase. A reported leak comes with two inputs that prove it. A pass is strong evidence, but not a proof.

## Your own model

Replace the class below with your own. `audit` accepts any module or function that takes ids of shape `(batch, seq_len)` or vectors of shape `(batch, seq_len, d_model)`, and returns an output for every position or for the last one. This example mixes positions with a **convolution**, which is a linear layer applied to a sliding window, here of three tokens. `F.pad(x, (2, 0))` adds two zeros before the sequence and none after it.

<!-- zh -->

训练之前，检验结果精确地等于 0，与正确的解码器相同。注意力确实读取了后面的 token，只是结果被乘以 0。训练几步之后，这些权重不再为 0，泄漏便显现出来。可见，行为检验反映的只是模型在**当前权重**下的情况，而初始权重恰恰可能在首次测试代码时掩盖缺陷。因此，`audit` 会换上随机权重再探测一遍，然后恢复原来的权重。

## 审计的局限

审计只检查六条性质，不评价模型的质量。归一化位置与检查点不符的模型（第 7 课）、训练时没有做标签移位（label shift）的模型（第 1 课）、什么也没学会的模型，都能通过审计。此外，审计只尝试一部分输入，可能漏掉由某个罕见短语才会触发的泄漏。审计每报告一处泄漏，都有一对具体的输入为证；而通过审计只说明没有查出问题，不能证明没有问题。

## 审计自己的模型

请把下面的类换成自己的模型。任何模块或函数，只要输入是形状为 `(batch, seq_len)` 的 token 编号或形状为 `(batch, seq_len, d_model)` 的向量，并且在每个位置或最后一个位置有输出，都可以用 `audit` 检查。这个示例用**卷积**（convolution）来混合位置，即在滑动窗口上做线性变换，这里的窗口包含三个 token。`F.pad(x, (2, 0))` 在序列之前补两个 0，之后不补。
"""


# %% tags=["varies"]
class MyModel(nn.Module):
    def __init__(self):
        super().__init__()
        self.tokens = nn.Embedding(100, 16)
        self.convolution = nn.Conv1d(16, 16, kernel_size=3)
        self.head = nn.Linear(16, 100)

    def forward(self, ids):
        x = self.tokens(ids).transpose(1, 2)  # (batch, d_model, seq_len)
        x = self.convolution(F.pad(x, (2, 0)))  # try (1, 1) instead // 试试改成 (1, 1)
        return self.head(x.transpose(1, 2))


my_report = audit(MyModel(), torch.randint(100, (2, 12)))
my_report

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("This model passes.", "这个模型通过了审计。"),
        my_report.ok,
    ),
)

# %% [markdown]
r"""
Each output of this model depends on only three tokens, so its map is a band instead of a triangle. It is still causal, because nothing lies above the diagonal. Change the padding to `(1, 1)`, and the band will cross the diagonal.

The course's models and those of `transformers` need no options. For other models, three options give `audit` what it cannot work out itself:

| To say | Write |
| --- | --- |
| That the model is bidirectional, like an encoder | `audit(model, x, bidirectional=True)` |
| How it takes a padding mask | `padding=lambda x, real: model(x, pads=~real)` |
| How it takes a cache | `cache=lambda new, old: model.step(new, old)`, which returns `(output, cache)` |

In a terminal, `lecture audit my_model.py:build` audits the `(model, example)` that your function `build` returns, and `lecture audit openai-community/gpt2` audits a checkpoint.

## Recap

- A normal loss does not show that a decoder is correct, and a leak can make the loss look better.
- Test behaviour: change an input that an output must not depend on, and see whether the output changes. Use new random values, and the same seed for both calls.
- Test every mode, because norms, dropout and fast paths behave differently in each.
- Faults also occur outside the attention, between rows, with padding and with the cache.
- Fix the first finding, audit again, and keep `assert_causal(model, example)` in your tests.

In the exercises you fix three more faulty decoders, and write a probe of your own. In lesson 9 you write the whole decoder.

<!-- zh -->

这个模型的每个输出只依赖三个 token，所以影响图呈带状，而不是三角形。对角线以上没有变化，因此它仍是因果的。把 `F.pad` 的 `(2, 0)` 改成 `(1, 1)`，这条带就会越过对角线。

本课程的模型和 `transformers` 的模型都不需要额外的选项。对于其他模型，可以用三个选项提供 `audit` 无法自行判断的信息：

| 要说明的信息 | 写法 |
| --- | --- |
| 模型是双向的（bidirectional），例如编码器 | `audit(model, x, bidirectional=True)` |
| 怎样传入填充掩码 | `padding=lambda x, real: model(x, pads=~real)` |
| 怎样传入缓存 | `cache=lambda new, old: model.step(new, old)`，返回 `(output, cache)` |

在终端里，`lecture audit my_model.py:build` 审计函数 `build` 返回的 `(model, example)`；`lecture audit openai-community/gpt2` 则审计一个检查点。

## 小结

- 损失正常并不说明解码器正确，泄漏还可能使损失更低。
- 要检验行为：改动输出不应依赖的输入，观察输出是否变化。改动时使用新的随机值，两次调用使用同一个种子。
- 每种模式都要检验，因为归一化、dropout 和快速路径在不同模式下的行为不同。
- 缺陷也会出现在注意力之外、行与行之间，以及使用填充或缓存的时候。
- 先修复第一条发现，再重新审计，并把 `assert_causal(model, example)` 保留在测试中。

在练习中，你将再修复三个有缺陷的解码器，并自己编写一个探测。第 9 课则要写出整个解码器。
"""

# %% [markdown]
r"""
## Further reading

- Ioffe and Szegedy (2015), [Batch Normalization: Accelerating Deep Network Training by Reducing Internal Covariate Shift](https://arxiv.org/abs/1502.03167). This paper introduced BatchNorm, the norm of decoder B. Find where it uses the mean and variance of the mini-batch in training but fixed statistics in inference, which is why the leak appeared only in train mode.
- Ba et al. (2016), [Layer Normalization](https://arxiv.org/abs/1607.06450). LayerNorm was proposed as an alternative to BatchNorm that takes its mean and variance from the features of a single example, and does the same in training and in use. A decoder applies it to each token alone, which is why such a norm fixes decoder B.
- Shen et al. (2020), [PowerNorm: Rethinking Batch Normalization in Transformers](https://arxiv.org/abs/2003.07845). The authors ask why BatchNorm gives worse results than LayerNorm in Transformers, and find that the batch statistics of text fluctuate strongly during training. This is a second problem, separate from the leak that your audit found.
- Dao et al. (2022), [FlashAttention: Fast and Memory-Efficient Exact Attention with IO-Awareness](https://arxiv.org/abs/2205.14135). FlashAttention is one of the fused kernels that `F.scaled_dot_product_attention` can choose: it computes scaled dot-product attention in small pieces (tiling), and never stores the whole matrix of attention weights. With such a kernel you have no weights to inspect, but a test of behaviour still works.

<!-- zh -->

## 延伸阅读

- Ioffe 和 Szegedy（2015），[Batch Normalization: Accelerating Deep Network Training by Reducing Internal Covariate Shift](https://arxiv.org/abs/1502.03167)。解码器 B 用的批量归一化（batch normalisation，BatchNorm）出自这篇论文。注意它在训练时使用小批量（mini-batch）的均值和方差，推理时则改用固定的统计量，所以泄漏只在 train 模式下出现。
- Ba 等（2016），[Layer Normalization](https://arxiv.org/abs/1607.06450)。层归一化（layer normalisation，LayerNorm）最初就是作为 BatchNorm 的替代方案提出的：均值和方差只在单个样本的特征上计算，训练与推理时的做法完全相同。解码器对每个 token 单独做这种归一化，所以换回它就能修复解码器 B。
- Shen 等（2020），[PowerNorm: Rethinking Batch Normalization in Transformers](https://arxiv.org/abs/2003.07845)。作者研究了 BatchNorm 在 Transformer 中为什么不如 LayerNorm，发现文本数据的批统计量（batch statistics）在训练中波动很大。这是除本课审计出的泄漏之外，BatchNorm 的另一个问题。
- Dao 等（2022），[FlashAttention: Fast and Memory-Efficient Exact Attention with IO-Awareness](https://arxiv.org/abs/2205.14135)。FlashAttention 是 `F.scaled_dot_product_attention` 可以选用的融合算子（fused kernel）之一，它分块（tiling）计算缩放点积注意力，不保存完整的注意力权重矩阵。使用这类算子时无法直接查看权重，但本课的行为检验依然适用。
"""
