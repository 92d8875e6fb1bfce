# %% [markdown]
r"""
# 8 · Debugging decoders

The bugs that matter in a decoder do not crash. The model trains, the loss looks good, and you find out weeks later. In this lesson six broken decoders all train without a complaint. **How do you catch them?**

In about an hour you will be able to:

- test a model for causality from its behaviour alone, and say why the obvious test misleads;
- read an audit: which mode, which positions, which submodule;
- recognise and mend six kinds of fault;
- guard a model of your own with one line in a test suite.

<!-- zh -->

# 8 · 给解码器查错

解码器里真正要命的 bug 不会报错：模型照常训练，损失也很好看，等你发现时已经过去了几个星期。这一课有六个带病的解码器，训练起来个个毫无异样。**怎样才能把它们揪出来**？

用大约一个小时，你将学会：

- 只凭行为检验模型的因果性，并说清最直接的检验法为什么会误判；
- 读懂审计报告：哪种模式、哪两个位置、哪个子模块；
- 认出并修好六类毛病；
- 在测试里加一行代码，守住你自己的模型。
"""

# %%
import math

import torch
import torch.nn.functional as F
from torch import nn

from lecture_lib import assert_causal, attention, audit, set_language
from lecture_lib.display.figures import plot_bars
from lecture_lib.display.results import claims, table
from lecture_lib.experiments import grammar
from lecture_lib.experiments.runs import over_seeds
from lecture_lib.experiments.tiny_decoder import corpus, decoder_with, train_briefly, two_sentences
from lecture_lib.language import tr

set_language(tr("en", "zh"))
SEEDS = range(3)

# %% [markdown]
r"""
## From a checklist to promises

Lessons 1 to 7 add up to a checklist for anyone who writes or changes a decoder: apply the causal mask before the softmax, merge it with the padding mask, stay causal at inference, and keep a trained model's norms. You can check those by reading the code. But the person who reads it is usually the person who wrote the bug. **Can we check a decoder without reading it?**

We can, because a right decoder makes promises about its *behaviour*. Each broken promise has a name:

| The promise | If broken |
| --- | --- |
| An output does not depend on later tokens | `future_leak` |
| Nor on the other rows of the batch | `batch_leak` |
| Nor on the padding | `padding_leak` |
| In eval mode, the same input gives the same output | `nondeterministic` |
| Every output is a finite number | `non_finite` |
| Decoding with the KV cache gives the logits of one whole pass | `cache_mismatch` |

## The test, by hand

Take the first promise. Choose a **cut**, change every token from the cut onwards, and measure how far the outputs before the cut move. `decoder_with()` builds the decoder of lesson 5, with two blocks.

<!-- zh -->

## 从检查清单到行为承诺

把前七课合起来，就是给所有编写或修改解码器的人的一张检查清单：因果掩码要加在 softmax 之前，要与填充掩码合并，推理时仍要保持因果，归一化要和训练时一致。这些当然可以靠读代码来核对，可是读代码的人，往往正是写出 bug 的那个人。**能不能不读代码，就检查一个解码器？**

能。因为正确的解码器对自己的**行为**是有承诺的，每一种“违约”都有一个名字：

| 承诺 | 违约时叫作 |
| --- | --- |
| 输出不依赖后面的 token | `future_leak`（未来泄漏） |
| 不依赖同一个 batch 里的其他行 | `batch_leak`（跨行泄漏） |
| 也不依赖填充 | `padding_leak`（填充泄漏） |
| eval 模式下，同样的输入得到同样的输出 | `nondeterministic`（结果不确定） |
| 每个输出都是有限的数 | `non_finite`（出现 NaN 或无穷大） |
| 用 KV 缓存逐步解码，logits 与一次算完整条序列相同 | `cache_mismatch`（缓存不一致） |

## 亲手写一个检验

先看第一条承诺。选一个**切分点**（cut），把从它开始的 token 全部换掉，再量一量切分点之前的输出动了多少。`decoder_with()` 搭出的就是第 5 课的解码器，共两个块。
"""


# %%
def past_moves(model, x, cut, change):
    edited = x.clone()
    edited[:, cut:] = change(x[:, cut:])
    return (model(edited) - model(x))[:, :cut].abs().max().item()


def other_tokens(ids):
    return (ids + 1) % len(corpus().vocabulary)


example = two_sentences()  # (2, 8)
healthy = decoder_with()
print([past_moves(healthy, example, cut, other_tokens) for cut in range(1, 8)])

# %% [markdown]
r"""
Not small: exactly zero, at every cut. The future's weight is 0, so the very same numbers are added up in the very same order. That makes this a sharp test, in which even a change of one in a million is evidence.

It is also easy to get wrong. Below are three ways to change the future, tried on three attention layers that work on vectors. The first two layers are causal; the second has dropout, which in train mode zeroes features at random. The third has no mask.

<!-- zh -->

不是“很小”，而是在每个切分点上都精确地等于 0：未来位置的权重是 0，于是两次计算加的是同样的数，连顺序都一样。所以这个检验非常灵敏，哪怕只动了百万分之一，也算证据。

不过它也很容易写错。下面用三种办法改动未来，分别试在三个处理向量的注意力层上。前两层都是因果的，其中第二层带着 dropout，会像训练时那样随机把特征清零；第三层没有掩码。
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
**Predict.** A right test says "leak" in the last column only. Does any row manage that?

<!-- zh -->

**先猜一猜**：正确的检验应当只在最后一列报“泄漏”。有哪一行做得到吗？
"""


# %% tags=["reveal"]
def verdict(model, change):
    torch.manual_seed(0)
    moved = past_moves(model, torch.randn(1, 6, 8, dtype=torch.float64), 3, change)
    return tr("fine", "正常") if moved < 1e-9 else tr("leak", "泄漏")


verdicts = {name: {how: verdict(layers[name], changes[how]) for how in changes} for name in layers}
table(tr("Change", "改动方式"), verdicts)

# %% [markdown]
r"""
None does.

- **Adding a constant misses a real leak.** LayerNorm subtracts the mean, and your change with it.
- **NaN accuses a right model.** The future's weight is 0, but 0 × NaN is NaN.
- **Dropout looks like a leak**, whatever the change, because the two calls drop different numbers. The cure is to give both calls the same random seed.

So: new random values, and one seed for both calls. The library's `audit` does that at every cut, several times.

## One call

`audit` tests all six promises. It does so in four **modes**, train and eval, each with and without gradients, because a model can run different code in each. Afterwards it puts the model back as it was.

It needs no training, since a leak is a matter of wiring and shows with random weights too. First, the healthy decoder:

<!-- zh -->

一行也做不到。

- **加一个常数会漏掉真正的泄漏**。LayerNorm 会减去均值，把你的改动一并减掉了。
- **NaN 会冤枉正确的模型**。未来位置的权重确实是 0，可 0 × NaN 还是 NaN。
- **dropout 看起来就像泄漏**，怎么改都一样，因为两次调用丢掉的数不同。解决办法是让两次调用使用同一个随机种子。

所以正确的做法是：换成新的随机值，两次调用用同一个种子。库里的 `audit`（审计）在每个切分点上都这样试，而且试好几遍。

## 一次调用

`audit` 会检验全部六条承诺，而且在四种**模式**（mode）下各查一遍：train 和 eval，各自再分记录梯度与不记录梯度。这是因为模型在不同模式下可能走不同的代码。查完之后，它会把模型恢复原样。

它不需要先训练：泄漏是连线的问题，随机权重一样能让它暴露。先看健康的解码器：
"""

# %% tags=["varies"]
baseline = audit(healthy, example)
baseline

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("The healthy decoder passes.", "健康的解码器通过了审计。"),
        baseline.ok,
    ),
)

# %% [markdown]
r"""
The picture is the **influence map**. Column $j$ shows which outputs moved when token $j$ alone was changed. A healthy decoder gives the causal mask's triangle, with nothing above the diagonal. Positions count from 0 here, as indexes do in code.

## Suspect A: a tidy softmax

Each suspect is the healthy decoder with one part replaced. `block.attention.attend` is the function that turns queries, keys, values and a mask into the attention's output.

**Predict.** This one gives every future position a weight of exactly 0. Which promise does it break, if any?

<!-- zh -->

这张图叫**影响图**（influence map）：第 $j$ 列表示只改动第 $j$ 个 token 时，哪些输出跟着变了。健康的解码器给出的正是因果掩码的三角形，对角线以上一片空白。这里的位置从 0 数起，和代码里的下标一致。

## 嫌疑人 A：干净利落的 softmax

每个嫌疑人都是把健康的解码器换掉一个零件得到的。`block.attention.attend` 就是那个由查询、键、值和掩码算出注意力输出的函数。

**先猜一猜**：这一位给每个未来位置的权重都精确为 0。它违背了承诺吗？违背了哪一条？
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
print(tr("Suspect A", "嫌疑人 A"))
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
The whole upper triangle is crossed, although every future *weight* is 0. The mask comes after the softmax, so the future's scores are already in the denominator.

Read the first finding as a recipe: it gives two positions that prove the leak, the modes, and the first submodule where it shows. The other findings are the same fault seen from other sides: what reads the future also reads pads, and cannot be reproduced one token at a time. **Mend the first finding, then audit again.**

<!-- open -->

`assert_causal` is `audit` as an assertion: silent if all is well, and otherwise an error that carries the report.

<!-- zh -->

尽管未来位置的**权重**全是 0，上三角却打满了叉。掩码加在了 softmax 之后，未来位置的分数早已进了分母。

第一条发现就是一份排查指南：它给出了足以证明泄漏的两个位置、出问题的模式，以及泄漏最早出现在哪个子模块。其余几条只是同一个毛病的不同侧面：读得到未来的运算也读得到填充，而且没法逐个 token 复现。**先修第一条，再审计一次**。

<!-- open -->

`assert_causal` 是 `audit` 的断言版：没问题就一声不吭，有问题就抛出一个带着报告的错误。
"""


# %%
def mended_a(q, k, v, mask):
    return attention(q, k, v, mask)[0]


assert_causal(decoder_with(attending(mended_a)), example)

# %% [markdown]
r"""
## Suspect B: a norm from computer vision

This one's attention is untouched. Someone replaced a LayerNorm with BatchNorm, which normalises each feature by its mean and variance over the batch. In eval mode it uses running averages stored during training.

**Predict.** Can a norm leak? Would our test by hand, on a model in eval mode, notice?

<!-- zh -->

## 嫌疑人 B：从计算机视觉借来的归一化

这一位的注意力原封未动，只是有人把一个 LayerNorm 换成了 BatchNorm（批归一化）：它用整个 batch 上的均值和方差来归一化每个特征；到了 eval 模式，则改用训练时存下来的滑动平均。

**先猜一猜**：归一化也会泄漏吗？如果模型处在 eval 模式，我们手写的检验能发现吗？
"""


# %%
class TokenBatchNorm(nn.BatchNorm1d):
    def forward(self, x):  # BatchNorm1d wants (batch, width, time) // BatchNorm1d 要的是 (batch, width, time)
        return super().forward(x.transpose(1, 2)).transpose(1, 2)


def change_b(block):
    block.ffn_norm = TokenBatchNorm(32)


# %% tags=["reveal", "varies"]
suspect_b = decoder_with(change_b).eval()
by_hand = max(past_moves(suspect_b, example, cut, other_tokens) for cut in range(1, 8))
print(tr("By hand, in eval mode, the past moves by", "手写检验（eval 模式），过去的变化量："), by_hand, sep="\n")

report_b = audit(suspect_b, example)
report_b

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("In eval mode our test by hand sees nothing.", "eval 模式下，手写的检验什么也没发现。"),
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
By hand it looks perfect. The leak exists **in train mode only**, when the mean and variance are taken over every position of every row. So the model is trained with information that it will never have in use. The right-hand map shows the second half: changing one row moves the other.

Attention is not the only way to mix positions. Any mean, maximum or convolution along time does it, and no mask will stop it. The mend is to put back a norm that works on each token alone.

## Suspect C: a layer from the shelf

Here the feed-forward network is replaced by PyTorch's recurrent layer, which reads a sequence one step at a time and carries a state forward. That is causal by construction, with no mask at all.

**Predict.** What could go wrong? (Look up `help(nn.RNN)` if you like.)

<!-- zh -->

手写的检验认为它完美无缺。泄漏**只发生在 train 模式**：这时均值和方差是在所有行的所有位置上求的。也就是说，模型训练时用上了实际使用时绝不会有的信息。右图显示了问题的另一半：改动一行，另一行也跟着变。

能混合不同位置的不只是注意力。沿时间维求均值、取最大值、做卷积都会混合，而且掩码管不着它们。修法是换回只处理单个 token 的归一化。

## 嫌疑人 C：拿来就用的现成层

这一位把前馈网络换成了 PyTorch 的循环层（recurrent layer）：它一步一步地读序列，把状态往后传。这种结构天生就是因果的，根本不需要掩码。

**先猜一猜**：这还能出什么错？（可以查一查 `help(nn.RNN)`。）
"""


# %%
class Recurrent(nn.RNN):
    def forward(self, x):
        outputs, _last_state = super().forward(x)
        return outputs


def change_c(block, **options):
    block.ffn = Recurrent(32, 32, **options)


# %% tags=["reveal", "varies"]
print(tr("Suspect C", "嫌疑人 C"))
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
The left map is a perfect triangle: this model **passes the future test**. The fault is on the right. PyTorch's recurrent layers, `nn.MultiheadAttention` and its Transformer layers all expect `(time, batch, width)` unless told otherwise. Given `(batch, time, width)`, the layer walks down the *rows*, so row 0 leaks into row 1. On a server, one user's text would change another user's answer.

<!-- open -->

Change one option, and audit again:

<!-- zh -->

左图是一个完美的三角形：这个模型**通过了未来检验**。毛病出在右图。PyTorch 的循环层、`nn.MultiheadAttention` 和各种 Transformer 层，默认的输入形状都是 `(time, batch, width)`。喂给它 `(batch, time, width)`，它就沿着**行**往下走，于是第 0 行漏进了第 1 行。要是放到服务器上，一个用户的文字就会改变另一个用户得到的回答。

<!-- open -->

改一个选项，再审计一次：
"""

# %% tags=["reveal"]
report_again = audit(decoder_with(lambda block: change_c(block, batch_first=True)), example)

table(tr("Finding", "发现"), {tr("First shows in", "最早出现于"): {f.kind: f.module for f in report_again.findings}})

# %% [markdown]
r"""
The leak between rows is gone, and something new has surfaced. The layer now really does carry a state along time, and neither the padding mask nor the KV cache knows about it. The model is fit for whole, unpadded sequences only. To pad or to cache, you would have to skip the pads and store the state too. That is why you audit again after every mend.

## Suspects D, E and F: three attentions

All three mask the future correctly, and all three could be found in real code. `F.scaled_dot_product_attention` is PyTorch's fused kernel for the formula of lesson 1.

<!-- zh -->

跨行泄漏没有了，新的问题却冒了出来：现在这一层真的沿时间传递状态了，而填充掩码和 KV 缓存都不知道有这个状态。这个模型只能处理不带填充的完整序列。要想支持填充或缓存，还得让它跳过填充、把状态也存起来。所以每修一处，都要再审计一次。

## 嫌疑人 D、E、F：三种注意力

这三种写法都正确地挡住了未来，也都是实际代码里见得到的。`F.scaled_dot_product_attention` 是 PyTorch 为第 1 课那个公式提供的融合算子（fused kernel）。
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
**Predict.** Between them they break the four promises that are left: `nondeterministic`, `padding_leak`, `cache_mismatch` and `non_finite`. Which breaks which? Lesson 6 will help.

<!-- zh -->

**先猜一猜**：剩下的四种毛病，`nondeterministic`、`padding_leak`、`cache_mismatch` 和 `non_finite`，都出在它们三个身上。谁得的是哪一种？可以回想一下第 6 课。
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
- **D keeps dropping weights in eval mode.** `model.eval()` only sets a flag on modules, and a function has no flag to read. Our test by hand would have called this a leak.
- **E ignores the mask that it is given** and lets the kernel make its own. That one knows nothing of padding. It is also aligned top left, so a single new query after the cache sees key 0 only.
- **F is the textbook formula.** With left padding, the first query sees no key, and a softmax over nothing but −∞ is NaN. The second block spreads it to the real tokens, since 0 × NaN is NaN.

Training would never show E or F, as long as it uses neither padding nor a cache.

<!-- open -->

One function mends all three. Given a row with no visible key, the kernel returns zeros.

<!-- zh -->

- **D 在 eval 模式下还在丢弃权重**。`model.eval()` 只是给各个模块设一个标志，而函数没有标志可读。换成我们手写的检验，这会被误判成泄漏。
- **E 不理会传进来的掩码**，让算子自己造一个。那个掩码对填充一无所知，而且对齐的是左上角，所以接在缓存后面的单个新查询只看得见第 0 个键。
- **F 就是教科书上的公式**。左侧填充时，第一个查询一个键也看不见，全是 −∞ 的一行做 softmax 得到 NaN；因为 0 × NaN 还是 NaN，第二个块又把它传给了真实的 token。

只要训练时既不填充也不用缓存，E 和 F 的毛病就永远不会露面。

<!-- open -->

一个函数就能把三个都修好。遇到一个键也看不见的行，算子会返回 0。
"""


# %%
def mended(block):
    def attend(q, k, v, mask, **_):
        dropout = 0.1 if block.training else 0.0
        return F.scaled_dot_product_attention(q, k, v, mask, dropout_p=dropout)

    block.attention.attend = attend


assert_causal(decoder_with(mended), example)

# %% [markdown]
r"""
Notice that the mended model still has dropout in training, and is not accused for it.

## The line-up

Would you have needed the audit? We train all seven on lesson 1's language, whose entropy floor we know. This takes about 20 seconds.

**Predict.** Which suspects does the held-out loss give away, and are they better or worse than the healthy decoder?

<!-- zh -->

请注意：修好的模型在训练时仍然带着 dropout，审计并没有因此冤枉它。

## 列队辨认

不用审计行不行？我们用第 1 课的小语言把七个模型都训练一遍，它的熵下限是已知的。这大约需要 20 秒。

**先猜一猜**：留出集损失能让哪几个嫌疑人露馅？它们的损失比健康的解码器高，还是低？
"""


# %% tags=["reveal", "varies"]
def final_loss(change):
    return train_briefly(decoder_with(change, torch.initial_seed()), steps=100)


line_up = {tr("healthy", "健康"): None, "A": attending(attend_a), "B": change_b, "C": change_c, **three}
losses = over_seeds(final_loss, line_up, SEEDS)

floor = {tr("entropy floor", "熵下限"): grammar.entropy()}
plot_bars(losses, levels=floor, xlabel=tr("held-out loss; a dot for each seed", "留出集损失，每个点是一个种子"), ylabel=tr("decoder", "解码器"))

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
means = torch.tensor(list(losses.values())).mean(dim=1)
claims(
    (
        tr("B to F end within 0.05 of the healthy decoder.", "B 到 F 与健康的解码器相差不到 0.05。"),
        abs(means[2:] - means[0]) < 0.05,
    ),
    (
        tr("A has the lowest mean loss.", "A 的平均损失最低。"),
        means.argmin() == 1,
    ),
    (
        tr("On at least one seed, A is under the floor.", "至少有一个种子，A 的损失低于下限。"),
        min(losses["A"]) < grammar.entropy(),
    ),
)

# %% [markdown]
r"""
Five of the six cannot be told from the healthy decoder. For A the loss *could* have told you: it has begun to use its leak, and goes under the floor, which no honest model can do. But that needs a known floor, and real text has none. There, A would simply have been the best model, and the one that you shipped.

## It happens in PyTorch's own layers

`nn.TransformerEncoderLayer` takes an argument `is_causal`. Surely that makes it causal?

<!-- zh -->

六个里有五个和健康的解码器分不出来。A 倒是**能**从损失上看出来：它已经开始利用泄漏，损失跌破了下限，而老实的模型做不到这一点。可这需要事先知道下限，真实的文本却没有。到那时，A 看上去就是最好的模型，被你发布出去的也正是它。

## PyTorch 自带的层也不例外

`nn.TransformerEncoderLayer` 有一个参数叫 `is_causal`。传了它，总该是因果的了吧？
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
It is only a hint that the mask you pass is causal. With no mask, three modes raise an error. The fourth, eval without gradients, takes a fast path that silently ignores the hint, and that is the mode in which models are evaluated. With the mask, the layer passes.

This is the report as a terminal shows it. Always read its last lines: they say which probes **did not run**, and why. A model that could not be probed at all is never `ok`.

## A model that has just been built

Some decoders start with the output projection of every attention layer at zero, so that at first attention adds nothing to the residual path. We build one that way, and take its mask away.

**Predict.** Does our hand-made test, `past_moves`, find the leak? Does it after five steps of training?

<!-- zh -->

它只是一个提示，意思是“我传的那个掩码是因果的”。不传掩码时，有三种模式会报错；第四种，也就是不记录梯度的 eval 模式，会走一条快速路径（fast path），悄悄忽略这个提示，而评估模型用的偏偏就是这种模式。传入掩码之后，这一层就通过了审计。

上面是报告在终端里的样子。最后几行一定要读：它们说明哪些探测**没有运行**，以及为什么。完全无法探测的模型，绝不会得到 `ok`。

## 刚搭好的模型

有些解码器把每个注意力层的输出投影都初始化为 0，这样一开始注意力就不往残差路径上加任何东西。我们照这个办法搭一个，再把它的掩码拿掉。

**先猜一猜**：我们亲手写的检验 `past_moves` 能查出这个泄漏吗？训练五步之后呢？
"""


# %% tags=["reveal", "varies"]
def newborn():
    model = decoder_with(lambda block: nn.init.zeros_(block.attention.output.weight))
    model.stack.causal = False
    return model


toddler = newborn()
train_briefly(toddler, steps=5)
ages = {tr("as built", "刚搭好"): newborn(), tr("after 5 steps", "训练 5 步后"): toddler}
moved = {age: past_moves(model, example, 4, other_tokens) for age, model in ages.items()}
newborn_report = audit(newborn(), example)

print(tr("How far the past moves:", "过去的输出动了多少："))
for age, distance in moved.items():
    print(f"  {age}: {distance:.2g}")
print(tr("The audit, as built:", "对刚搭好的模型做审计："), newborn_report, sep="\n")

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
as_built, trained = moved.values()
claims(
    (
        tr("As built, the past does not move at all.", "刚搭好时，过去的输出纹丝不动。"),
        as_built == 0,
    ),
    (
        tr("After five steps it does.", "训练五步之后，它就动了。"),
        trained > 1e-4,
    ),
    (
        tr("The audit finds the leak before any training.", "还没训练，审计就查出了泄漏。"),
        newborn_report.kinds == {"future_leak"},
    ),
)

# %% [markdown]
r"""
As built, the test gives an exact zero, just as for the healthy decoder. Attention does read the future, but what it read is multiplied by zero. A few steps of training move those weights, and the leak is open. So a test of behaviour tells you about the model *with these weights*, and the day that you write a model is the day that its weights say least. `audit` therefore probes a second time with random weights, and then puts yours back.

## What an audit cannot see

An audit checks promises, not quality. It passes a model with the wrong norm order for its checkpoint (lesson 7), one trained on unshifted labels (lesson 1), and one that has learned nothing. And it samples: a leak that needs one rare phrase can slip through. A reported leak rests on two inputs that prove it; a pass is strong evidence, not proof.

## Your own model

Replace the class below with yours. `audit` takes any module or function from `(batch, time)` ids or `(batch, time, features)` floats to an output for each position, or for the last one alone. This one mixes positions with a **convolution**, a linear layer over a sliding window of three tokens; `F.pad` adds zeros (before, after).

<!-- zh -->

刚搭好时，检验的结果精确地等于 0，和健康的解码器一模一样。注意力确实读到了未来，只是读到的东西被乘上了 0。训练几步，这些权重一动，泄漏就通了。可见，行为检验说明的只是**带着这组权重**的模型；而刚写完模型的那一天，恰恰是权重最不说明问题的时候。所以 `audit` 会换上随机权重再探测一遍，然后把你的权重放回去。

## 审计看不到什么

审计检查的是承诺，不是水平。归一化顺序与检查点不符的模型（第 7 课）、用没错位的标签训练出来的模型（第 1 课）、什么也没学会的模型，都能通过审计。另外它靠的是抽样：只有某个罕见短语才会触发的泄漏，可能成为漏网之鱼。每条泄漏的背后都有两个输入作为铁证；而“通过”只是有力的证据，不是证明。

## 轮到你自己的模型

把下面这个类换成你自己的。任何模块或函数，只要输入是 `(batch, time)` 的 token 编号或 `(batch, time, features)` 的浮点数，并且每个位置（或者只在最后一个位置）有输出，`audit` 都能查。这个模型用**卷积**来混合不同的位置，也就是在三个 token 宽的滑动窗口上做线性变换；`F.pad` 在（前面，后面）补 0。
"""


# %% tags=["varies"]
class MyModel(nn.Module):
    def __init__(self):
        super().__init__()
        self.tokens = nn.Embedding(100, 16)
        self.convolution = nn.Conv1d(16, 16, kernel_size=3)
        self.head = nn.Linear(16, 100)

    def forward(self, ids):
        x = self.tokens(ids).transpose(1, 2)  # (batch, width, time)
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
This model sees three tokens, so its map is a band and not a triangle. That is sparse, and still causal. Pad it with `(1, 1)` and watch the band cross the diagonal.

The course's models and those of `transformers` need nothing more. For others, three options say what `audit` cannot guess:

| To say | Write |
| --- | --- |
| It is an encoder, and may see both ways | `audit(model, x, bidirectional=True)` |
| How it takes a padding mask | `padding=lambda x, real: model(x, pads=~real)` |
| How it takes a cache | `cache=lambda new, old: model.step(new, old)`, which returns `(output, cache)` |

In a terminal, `lecture audit my_model.py:build` audits the `(model, example)` that your function `build` returns, and `lecture audit openai-community/gpt2` audits a checkpoint.

## Recap

- A believable loss proves nothing, and a leak can make it look better.
- Test behaviour: change what an output must not depend on, and see whether it moves. Use new values and the same seed.
- Test every mode. Norms, dropout and fast paths differ between them.
- Leaks hide outside attention too, between rows, in padding and in the cache.
- Mend the first finding, audit again, and leave `assert_causal(model, example)` in your tests.

In the exercises, three more suspects are waiting, and you write a probe of your own. In lesson 9 you write the whole decoder.

<!-- zh -->

这个模型只看三个 token，所以它的影响图是一条带子，而不是三角形：虽然稀疏，却仍是因果的。把填充改成 `(1, 1)`，就能看到这条带子越过对角线。

本课程的模型和 `transformers` 的模型都不需要额外的参数。对于别的模型，有三个选项用来说明 `audit` 猜不到的事：

| 要说明的事 | 写法 |
| --- | --- |
| 它是编码器，本来就可以双向看 | `audit(model, x, bidirectional=True)` |
| 怎样传入填充掩码 | `padding=lambda x, real: model(x, pads=~real)` |
| 怎样传入缓存 | `cache=lambda new, old: model.step(new, old)`，返回 `(output, cache)` |

在终端里，`lecture audit my_model.py:build` 审计你的函数 `build` 返回的 `(model, example)`；`lecture audit openai-community/gpt2` 则审计一个检查点。

## 小结

- 损失像模像样，什么也证明不了；泄漏还可能让它更好看。
- 要检验行为：改动输出不该依赖的东西，看它动不动。改的时候换新值，并使用同一个种子。
- 每种模式都要查。归一化、dropout 和快速路径在不同模式下各不相同。
- 泄漏也会藏在注意力之外、行与行之间、填充里和缓存里。
- 先修第一条发现，再审计一次，最后把 `assert_causal(model, example)` 留在测试里。

练习里还有三个嫌疑人在等着你，你也将亲手写一个探测。到第 9 课，你要写的就是整个解码器了。
"""

# %% [markdown]
r"""
## Further reading

- Ioffe and Szegedy (2015), [Batch Normalization: Accelerating Deep Network Training by Reducing Internal Covariate Shift](https://arxiv.org/abs/1502.03167). This paper introduced BatchNorm, the norm of suspect B. Find where it uses the mean and variance of the mini-batch in training but fixed statistics in inference, which is why the leak appeared only in train mode.
- Ba et al. (2016), [Layer Normalization](https://arxiv.org/abs/1607.06450). LayerNorm was proposed as an alternative to BatchNorm that takes its mean and variance from the features of a single example, and does the same in training and in use. A decoder applies it to each token alone, which is why such a norm fixes suspect B.
- Shen et al. (2020), [PowerNorm: Rethinking Batch Normalization in Transformers](https://arxiv.org/abs/2003.07845). The authors ask why BatchNorm gives worse results than LayerNorm in Transformers, and find that the batch statistics of text fluctuate strongly during training. This is a second problem, separate from the leak that your audit found.
- Dao et al. (2022), [FlashAttention: Fast and Memory-Efficient Exact Attention with IO-Awareness](https://arxiv.org/abs/2205.14135). FlashAttention is one of the fused kernels that `F.scaled_dot_product_attention` can choose: it computes lesson 1's formula in small pieces (tiling), and never stores the whole table of weights. With such a kernel you have no weights to inspect, but a test of behaviour still works.

<!-- zh -->

## 延伸阅读

- Ioffe 和 Szegedy（2015），[Batch Normalization: Accelerating Deep Network Training by Reducing Internal Covariate Shift](https://arxiv.org/abs/1502.03167)。嫌疑人 B 用的批量归一化（batch normalisation，BatchNorm）出自这篇论文。注意它在训练时使用小批量（mini-batch）的均值和方差，推理时则改用固定的统计量，所以泄漏只在 train 模式下出现。
- Ba 等（2016），[Layer Normalization](https://arxiv.org/abs/1607.06450)。层归一化（layer normalisation，LayerNorm）最初就是作为 BatchNorm 的替代方案提出的：均值和方差只在单个样本的特征上计算，训练与推理时的做法完全相同。解码器对每个 token 单独做这种归一化，所以换回它就能修好嫌疑人 B。
- Shen 等（2020），[PowerNorm: Rethinking Batch Normalization in Transformers](https://arxiv.org/abs/2003.07845)。作者研究了 BatchNorm 在 Transformer 中为什么不如 LayerNorm，发现文本数据的批统计量（batch statistics）在训练中波动很大。这是除本课审计出的泄漏之外，BatchNorm 的另一个问题。
- Dao 等（2022），[FlashAttention: Fast and Memory-Efficient Exact Attention with IO-Awareness](https://arxiv.org/abs/2205.14135)。FlashAttention 是 `F.scaled_dot_product_attention` 可以选用的融合算子（fused kernel）之一，它分块（tiling）计算第 1 课的公式，不保存完整的注意力权重矩阵。使用这类算子时无法直接查看权重，但本课的行为检验依然适用。
"""
