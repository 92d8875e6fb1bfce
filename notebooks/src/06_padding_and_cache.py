# %% [markdown]
r"""
# 6 · Padding and the KV cache

A model is trained on whole texts, in one pass. It is *used* (this is called **inference**) one token at a time, often on a batch of prompts of different lengths. One rule covers everything in this lesson: **however you feed it, the model must compute what it computed in training.** Three shortcuts are tempting, and none raises an error. **When is each of them safe?**

In about an hour you will be able to:

- say when inference needs the mask;
- pad a batch so that each row gets the answer that it would get alone;
- handle a position that may see nothing;
- write a KV cache and its mask, and say what it saves and what it costs.

<!-- zh -->

# 6 · 填充与 KV 缓存

训练时，模型一次前向就读完整段文本；**使用**时（这叫**推理**，inference），它却要一个 token 一个 token 地写，而且常常同时处理一批长短不一的提示。这一课的全部内容可以归结为一条规矩：**不管你怎么喂，模型算出来的都必须和训练时一样**。有三条诱人的捷径，哪一条都不会报错。**它们各自在什么时候才靠得住**？

用大约一小时，你将学会：

- 说清推理时什么情况下需要掩码；
- 正确地填充一批数据，让每一行的结果和单独运行时一样；
- 处理什么也看不到的位置；
- 写出 KV 缓存和它的掩码，并说出它省了什么、又花了什么。
"""

# %%
import copy
import datetime

import torch
import torch.nn.functional as F

from lecture_lib import KVCache, attention, causal_mask, generate, make_decoder
from lecture_lib import padding_mask, set_language
from lecture_lib.display.live_figures import cache_figure
from lecture_lib.display.figures import plot_bars, plot_curves, plot_matrices
from lecture_lib.display.results import claims, compare, table
from lecture_lib.display.source import show_source
from lecture_lib.experiments import dates, translators
from lecture_lib.experiments.runs import over_seeds
from lecture_lib.experiments.timing import milliseconds
from lecture_lib.experiments.inspection import count_flops
from lecture_lib.language import tr

set_language(tr("en", "zh"))
SEEDS = range(5)

# %% [markdown]
r"""
## Shortcut 1: no future, so no mask

At inference the future does not exist yet, so what is there to hide? A common piece of advice offers a choice: use the mask, *or* feed only the tokens written so far. We try the second way, and compare its prediction at the last position with the masked one.

**Predict.** Are they the same, in a model of one, two or three layers? (Lesson 1 had a clue.)

<!-- zh -->

## 捷径一：没有未来，就不用掩码

推理时未来还不存在，那还有什么可挡的？一种常见的建议给了两个选项：用掩码，**或者**只喂已经写出的 token。我们试试后一种，把它在最后一个位置的预测和带掩码的结果比一比。

**先猜一猜**：在一层、两层、三层的模型里，两者相同吗？（第 1 课留过线索。）
"""


# %%
def fresh_model(n_layers=2, causal=True):
    torch.manual_seed(0)  # the same weights every time // 每次的权重都相同
    return make_decoder(10, width=32, n_layers=n_layers, causal=causal)


text = torch.tensor([[3, 1, 4, 1, 5, 9, 2, 6]])


# %% tags=["reveal"]
def against_training(n_layers, causal):
    in_training = fresh_model(n_layers)(text)[:, 4]
    from_prefix = fresh_model(n_layers, causal)(text[:, :5])[:, -1]
    return compare(from_prefix, in_training)


table(
    tr("Layers", "层数"),
    {
        tr("Prefix, with the mask", "只喂前缀，有掩码"): {n: against_training(n, True) for n in (1, 2, 3)},
        tr("Prefix, no mask", "只喂前缀，无掩码"): {n: against_training(n, False) for n in (1, 2, 3)},
    },
)

# %% [markdown]
r"""
The shortcut holds for one layer only. The last position has no future, but the *earlier* ones do: without the mask, token 1 now sees tokens 2 to 5, which it never did in training. In layer 2 the last position reads those altered vectors. No answer leaks; the model is simply given inputs of a kind that it has never met. We will measure the damage after the next shortcut.

## Shortcut 2: padding is harmless

To put a short text in a batch we pad it, on the right or on the left. The usual warning is that *unmasked padding changes the output*. A model also numbers its positions, by default by column; given a `padding_mask`, ours counts real tokens only.

**Predict.** We pad three tokens to five. In which of the four cases do the real tokens keep the outputs that they have alone?

<!-- zh -->

这条捷径只在一层时成立。最后一个位置确实没有未来，可**前面**的位置有：去掉掩码后，token 1 看到了 token 2 到 5，这在训练时从未发生过；到了第二层，最后一个位置读到的就是这些变了样的向量。答案并没有泄漏，只是模型拿到了一种它从没见过的输入。看完下一条捷径，我们再一起量后果。

## 捷径二：填充无所谓

要把短文本放进一批里，就得填充，可以填在右边，也可以填在左边。常见的告诫是：**不挡住填充，就会改变输出**。另外，模型还要给位置编号，默认是按列来编；传入 `padding_mask` 时，我们的模型只数真实的 token。

**先猜一猜**：把三个 token 填充到五个。下面四种情况里，哪几种的真实 token 还能得到和单独运行时一样的输出？
"""

# %% tags=["reveal"]
model = fresh_model()
alone = model(torch.tensor([[3, 1, 4]]))
right, left = torch.tensor([[3, 1, 4, 0, 0]]), torch.tensor([[0, 0, 3, 1, 4]])
real = padding_mask([3], 5, side="left")
merged = causal_mask(5) & real

cases = {
    tr("right, causal mask only", "右侧填充，只有因果掩码"): model(right)[:, :3],
    tr("left, causal mask only", "左侧填充，只有因果掩码"): model(left)[:, 2:],
    tr("left, pads hidden", "左侧填充，挡住填充"): model(left, mask=merged)[:, 2:],
    tr("left, pads hidden and not counted", "左侧填充，挡住填充且不计入位置"): model(left, padding_mask=real)[:, 2:],
}
table(tr("Padding", "填充方式"), {tr("Against the text alone", "与单独运行相比"): {n: compare(cases[n], alone) for n in cases}})

# %% [markdown]
r"""
- **On the right**, pads lie in every real token's future, so the causal mask already hides them. The warning does not apply. (You must still keep pads out of the *loss*, and an encoder, having no causal mask, does need the padding mask.)
- **On the left**, pads lie in the past and must be masked. Even that is not enough: the first real token now sits in column 2 and gets position 2's vector. Positions must count real tokens only, which the library does whenever it is given a `padding_mask`. (This second step matters because our model adds a vector for each absolute position. With the rotary positions of lesson 7, only distances count, so shifting all tokens alike changes nothing.)

Why pad on the left, then? Because generation reads the *last column* and appends after it. With right padding, that column would be a pad.

Always make the padding mask from the lengths, not by looking for the pad's id. Many models pad with their end-of-text token, and a search by id would hide the real end as well.

### What the shortcuts cost

"Different" might mean slightly different. So we train lesson 2's decoder-only translator, correctly, and use it in each wrong way on a left-padded batch.

<!-- zh -->

- **填在右边**，填充位于每个真实 token 的未来，因果掩码已经把它们挡住了，那条告诫在这里并不适用。（不过填充仍然不能计入**损失**；编码器没有因果掩码，也确实需要填充掩码。）
- **填在左边**，填充位于过去，必须挡住。光挡住还不够：第一个真实 token 现在坐在第 2 列，拿到的是位置 2 的向量。位置编号必须只数真实 token；只要传入 `padding_mask`，库就会这样做。（之所以需要这一步，是因为我们的模型给每个绝对位置加了一个向量。换成第 7 课的旋转位置编码，起作用的只有相对距离，所有 token 一起平移不会改变结果。）

那为什么还要填在左边？因为生成时读的是**最后一列**，新 token 也接在它后面。要是填在右边，这一列就成了填充。

填充掩码一定要根据长度来构造，不要去找填充符的编号。很多模型直接拿结束符当填充符，按编号去找，会把真正的结束符也一起挡掉。

### 捷径的代价

“不同”也可能只是差一点点。所以我们用正确的方法训练第 2 课的纯解码器翻译模型，再对一批左侧填充的数据，把每种错误用法都试一遍。
"""


# %%
def no_causal_mask(model, ids, is_real):
    return model(ids, is_real, mask=torch.tensor(True))  # everyone sees everyone // 谁都可以看谁


def by_column(model, ids, is_real):
    return model(ids, mask=causal_mask(ids.shape[1]) & is_real[:, None])


ways = {
    tr("as in training", "与训练时一致"): lambda model, ids, is_real: model(ids, is_real),
    tr("no causal mask", "不加因果掩码"): no_causal_mask,
    tr("positions not corrected", "不校正位置"): by_column,
    tr("padding ignored", "完全不管填充"): lambda model, ids, is_real: model(ids),
}

# %% tags=["reveal", "varies"]
trained = over_seeds(lambda: translators.trained(translators.decoder()), {"": ()}, SEEDS)[""]
marks = {}
for name, feed in ways.items():
    marks[name] = [translators.accuracy_when_fed(translator, feed) for translator in trained]

plot_bars(marks, xlabel=tr("held-out dates right (%); a dot for each seed", "留出集译对的比例（%），每个点是一个种子"), ylabel=tr("how it is fed", "推理时的喂法"))

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
by_way = torch.tensor(list(marks.values()))
claims(
    (
        tr("Fed as in training, every seed gets over 85%.", "喂法与训练一致时，每个种子都超过 85%。"),
        by_way[0] > 85,
    ),
    (
        tr("With no causal mask the mean is lower.", "不加因果掩码，平均成绩下降。"),
        by_way[1].mean() < by_way[0].mean(),
    ),
    (
        tr("With wrong positions, under 30% are right.", "位置一错，译对的不到 30%。"),
        by_way[2:] < 30,
    ),
)

# %% [markdown]
r"""
The weights are the same in all four bars, and nothing raised an error. Wrong positions ruin nearly every date that has any padding, whether or not the pads are masked. Dropping the causal mask is sneakier: in this two-layer model some seeds barely notice, while others lose many points, so a quick test can pass. Lesson 7 tries it on GPT-2's twelve layers.

### The row that sees nothing

Left padding has one more trap. Look at the merged mask: a pad at the start may see neither the future nor itself.

**Predict.** What is the softmax of a row that is all −∞? And of a row that is all −10⁹?

<!-- zh -->

四根条形对应的是同一套权重，也没有任何报错。位置一错，不管挡没挡住填充，凡是带填充的日期几乎全军覆没。去掉因果掩码则更隐蔽：在这个两层的模型里，有的种子几乎不受影响，有的却掉了一大截，随手一测很可能蒙混过关。第 7 课会在十二层的 GPT-2 上再试一次。

### 什么也看不到的那一行

左侧填充还有一个陷阱。看看合并后的掩码：开头的填充位置既不能看未来，也不能看自己。

**先猜一猜**：一整行都是 −∞，softmax 的结果是什么？一整行都是 −10⁹ 呢？
"""


# %% tags=["reveal"]
def weights_with(fill, q, k, mask):
    scores = q @ k.transpose(-2, -1) / q.shape[-1] ** 0.5
    return scores.masked_fill(~mask, fill).softmax(dim=-1)


torch.manual_seed(0)
q, k, v = torch.randn(3, 5, 8)  # five positions of one head // 一个头的五个位置
names = [tr("pad", "填充"), tr("pad", "填充"), "1", "2", "3"]
fillings = {
    tr("Fill with −∞", "填 −∞"): weights_with(-torch.inf, q, k, merged),
    tr("Fill with −10⁹", "填 −10⁹"): weights_with(-1e9, q, k, merged),
    "lecture_lib.attention": attention(q, k, v, merged)[1],
}
plot_matrices(fillings, names, names)

# %% [markdown]
r"""
Look at the top two rows. With −∞ they are $0/0$, which is **NaN**, "not a number". With −10⁹ all scores tie, so the pad attends evenly to everything, the future included. The library's `blind` lines, which we skipped in lesson 1, give such a row zeros.

<!-- open -->

**Predict.** Whatever those two rows hold, they are only pads, and no one looks at pads. Can they harm the *real* tokens, after one layer or after two?

<!-- zh -->

请看最上面两行。填 −∞ 时，它们是 $0/0$，也就是 **NaN**（not a number，非数）。填 −10⁹ 时，所有分数打成平手，于是填充位置平均地看向所有位置，连未来也看。第 1 课跳过的那几行 `blind`，作用就是让这样的行得到全 0。

<!-- open -->

**先猜一猜**：不管那两行里是什么，它们都只是填充，谁也不会去看。经过一层或两层之后，它们会连累**真实的** token 吗？
"""


# %% tags=["reveal"]
def real_outputs(fill, n_layers):
    filled = fresh_model(n_layers)
    for block in filled.stack.blocks:
        block.attention.attend = lambda q, k, v, mask, **_: weights_with(fill, q, k, mask) @ v
    return compare(filled(left, real)[:, 2:], fresh_model(n_layers)(left[:, 2:]))


FILLS = {"−∞": -torch.inf, "−10⁹": -1e9}
by_depth = {tr(f"{n} layer(s)", f"{n} 层"): {name: real_outputs(FILLS[name], n) for name in FILLS} for n in (1, 2)}
table(tr("Against the text alone", "与单独运行相比"), by_depth)

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("Zero times NaN is NaN.", "0 乘 NaN 还是 NaN。"),
        (0 * torch.tensor(torch.nan)).isnan(),
    ),
    (
        tr("In float16, −10⁹ becomes −∞.", "在 float16 里，−10⁹ 会变成 −∞。"),
        torch.tensor(-1e9).half().isneginf(),
    ),
)

# %% [markdown]
r"""
They can, from layer 2. There the pad's *value* is NaN, and a weight of zero is no defence: zero times NaN is NaN. The finite fill keeps the real tokens right, but −10⁹ does not fit in lesson 4's float16. There it overflows to −∞, or raises an error. So handle the empty row on purpose.

## The KV cache

Our loop reruns the whole text for each new token. But under a causal mask, a new token cannot change any earlier position, in any layer. Their keys and values come out the same every time, so we can keep them. That store is the **KV cache**. Queries are not kept: each is used once, by its own position.

<!-- zh -->

会，从第二层开始。那时填充位置的**值**已经是 NaN，权重为 0 也防不住：0 乘 NaN 还是 NaN。用有限的负数，真实 token 的结果倒是对的，可 −10⁹ 超出了 第 4 课讲过的 float16的范围，要么溢出成 −∞，要么直接报错。所以，空行必须专门处理。

## KV 缓存

我们的循环每写一个新 token，都要把整段文本重算一遍。可是在因果掩码下，新 token 改变不了任何一层里任何更早的位置。它们的键和值每次算出来都一样，那就不妨存起来，这就是 **KV 缓存**（KV cache）。查询不用存：每个查询只被它自己的位置用一次。
"""

# %%
all_at_once, _ = attention(q, k, v, causal_mask(5))

keys, values, one_by_one = [], [], []
for t in range(5):
    keys.append(k[t])  # the cache grows by one key and one value // 缓存每次多一个键和一个值
    values.append(v[t])
    step, _ = attention(q[t : t + 1], torch.stack(keys), torch.stack(values))  # no mask! // 没有掩码！
    one_by_one.append(step)

print(tr("step by step, against all at once:", "逐步计算，与一次算完相比："), compare(torch.cat(one_by_one), all_at_once))

# %% [markdown]
r"""
This is the one case that needs no *causal* mask: a *single* new token with a cache. Everything in the cache is its past, and was itself computed causally. A padding mask is still needed if the cache holds pads, as it does in a left-padded batch.

## Shortcut 3: the mask is always a triangle

Often several new tokens arrive together, a **chunk**: the next turn of a chat, say. With 3 tokens cached and 2 new, there are 2 queries and 5 keys.

**Predict.** Draw the 2 × 5 mask. PyTorch's own attention, `F.scaled_dot_product_attention`, can draw one for you with `is_causal=True`: will it be yours?

<!-- zh -->

不需要**因果**掩码的情形只有这一种：带着缓存，只来**一个**新 token。缓存里的一切都是它的过去，而且当初也是按因果的方式算出来的。不过，如果缓存里有填充（左侧填充的批次就是这样），填充掩码仍然少不了。

## 捷径三：掩码总是三角形

新 token 常常一次来好几个，叫一个**片段**（chunk），比如对话的下一轮。缓存里已有 3 个 token，新来 2 个，那就是 2 个查询、5 个键。

**先猜一猜**：画出这个 2 × 5 的掩码。PyTorch 自带的注意力 `F.scaled_dot_product_attention` 在 `is_causal=True` 时会替你画一个，它和你画的一样吗？
"""

# %% tags=["reveal"]
equal_scores, tags = torch.zeros(5, 8), torch.eye(5)  # each value marks its key // 每个值标出自己是第几个键

needed = attention(equal_scores, equal_scores, tags, causal_mask(5))[0][3:]
built_in = F.scaled_dot_product_attention(equal_scores[3:], equal_scores, tags, is_causal=True)
seen = {tr("As in one whole pass", "一次算完时"): needed > 0, "is_causal=True": built_in > 0}
plot_matrices(seen, rows=["4", "5"])

# %% [markdown]
r"""
The new tokens are positions 4 and 5, so their mask is rows 4 and 5 of the full one: the triangle sits at the bottom *right*. Drawn from the top left, it hides most of the past, and even the token itself. PyTorch's `is_causal=True` draws it from the top left, which makes this a popular bug. Positions have the same catch: the chunk is numbered on from the cache's length, not from 0.

<!-- open -->

The library's cache is a dictionary of keys and values for each layer. It lives outside the model, so each conversation can have its own.

<!-- zh -->

新 token 是位置 4 和 5，所以它们的掩码就是完整掩码的第 4、5 行：三角形贴着**右**下角。要是从左上角画起，大部分过去都被挡住了，连自己也看不到。PyTorch 的 `is_causal=True` 恰恰是从左上角画起的，所以这个 bug 很常见。位置编号也有同样的坑：新片段要接着缓存的长度往下编，不能从 0 开始。

<!-- open -->

库里的缓存就是一个字典，存着每一层的键和值。它放在模型之外，所以每段对话都可以有自己的一份。
"""

# %%
cache, pieces = KVCache(), []
for chunk in text.split([3, 2, 1, 2], dim=1):
    pieces.append(model(chunk, cache=cache))
    cached_keys, _ = cache.layers[model.stack.blocks[0].attention]
    print(tr("read", "读入"), chunk.shape[1], tr("→ cached keys", "→ 缓存的键"), tuple(cached_keys.shape))

print(tr("in chunks, against all at once:", "分片段计算，与一次算完相比："), compare(torch.cat(pieces, dim=1), model(text)))
show_source(KVCache.extend, after="7")

# %% [markdown]
r"""
The keys are (batch, heads, time, head width), and only time grows. In an encoder-decoder, cross-attention has it easier still: the source never changes, so its keys and values are computed once.

Below, step through the translator's decoding. The first step reads the whole prompt and looks like the triangle that you know. Every later step is a single row, one key longer. Untick the cache to see all the rows that it spares.

<!-- zh -->

键的形状是 (batch, heads, time, head width)，只有 time 这一维在增长。编码器-解码器里的交叉注意力就更省事了：源句从不改变，它的键和值只需要算一次。

下面可以一步步观察翻译模型的解码过程。第一步要读完整个提示，是你熟悉的那个三角形；之后每一步都只有一行，每次多一个键。取消勾选缓存，就能看到它替你省掉的那些行。
"""

# %% tags=["live"]
date_ids, is_token, is_answer = dates.encode([datetime.date(1932, 7, 14)]).as_one_text()
prompt = date_ids[is_token & ~is_answer][None]

cache_figure(trained[0], prompt, dates.VOCABULARY, n_steps=7)

# %% [markdown]
r"""
## What a new token costs

**Predict.** The text grows from 32 tokens to 512, sixteen times as long. How much more does one new token cost without the cache? And with it?

<!-- zh -->

## 一个新 token 要花多少

**先猜一猜**：文本从 32 个 token 增长到 512 个，是原来的十六倍。不用缓存时，写一个新 token 的开销会变成几倍？用了缓存呢？
"""

# %%
bigger = make_decoder(100, width=128, n_layers=4, context_length=512).requires_grad_(False)


def one_more_token(length):
    ids, filled = torch.randint(100, (1, length)), KVCache()
    bigger(ids[:, :-1], cache=filled)

    def cached_step():
        spare = copy.copy(filled)  # each repeat starts from the same cache // 每次重复都从同一份缓存出发
        spare.layers = dict(filled.layers)
        return bigger(ids[:, -1:], cache=spare)

    return {tr("no cache", "不用缓存"): lambda: bigger(ids), tr("KV cache", "KV 缓存"): cached_step}


# %% tags=["reveal", "varies"]
LENGTHS = [32, 64, 128, 256, 512]
jobs = [one_more_token(length) for length in LENGTHS]
timings = [milliseconds(job) for job in jobs]

flops = {way: [count_flops(bigger, job[way]) for job in jobs] for way in jobs[0]}
times = {way: torch.tensor([timing[way] for timing in timings]).T for way in jobs[0]}

print(tr("FLOPs for one new token, longest text ÷ shortest:", "一个新 token 的 FLOPs，最长文本 ÷ 最短文本："))
for way in flops:
    print(f"    {way}: {flops[way][-1] / flops[way][0]:.1f}")
plot_curves(times, x=LENGTHS, xlabel=tr("length of the text", "文本长度"), ylabel=tr("milliseconds for one new token", "一个新 token 的毫秒数"))

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
growth = [counts[-1] / counts[0] for counts in flops.values()]
claims(
    (
        tr("Without the cache, the FLOPs grow faster than the length.", "不用缓存，FLOPs 比长度涨得还快。"),
        growth[0] > LENGTHS[-1] / LENGTHS[0],
    ),
    (
        tr("With it they grow, but less than twofold.", "用了缓存，FLOPs 仍会增长，但不到两倍。"),
        1 < growth[1] < 2,
    ),
)

# %% [markdown]
r"""
Without the cache, the arithmetic grows *faster* than the length, since every position scores every other. With it, the cost is nearly flat but not quite: the one query still meets every key. The clock shows a smaller gain than the count, because a tiny step is mostly overhead.

The price is memory: 2 (keys and values) × layers × tokens × width × 4 bytes. That is 2 MiB here, and 4 GiB for one conversation of 4,096 tokens with 32 layers of width 4096. Lesson 7 shows how LLaMA shrinks it.

<!-- open -->

`generate` puts this lesson together: left padding, corrected positions, the cache, and a stop at each row's own end token. The test of all of it is the rule that we began with.

<!-- zh -->

不用缓存，运算量比长度涨得**还快**，因为每个位置都要给所有位置打分。用了缓存，开销几乎不变，但并非完全不变：那一个查询仍然要和每个键打一次照面。实测的提速没有运算量的差距那么大，因为很小的一步里，时间主要花在固定开销上。

代价是内存：2（键和值）× 层数 × token 数 × 宽度 × 4 字节。这里只有 2 MiB；换成 32 层、宽度 4096 的模型，一段 4096 个 token 的对话就要 4 GiB。第 7 课会讲 LLaMA 怎样把它变小。

<!-- open -->

`generate` 把这一课的内容合在了一起：左侧填充、位置校正、缓存，以及每一行各自在结束符处停下。检验这一切的，还是开头那条规矩。
"""

# %% tags=["varies"]
prompts, in_prompt = translators.prompts(dates.split()[1][:4])
together = generate(trained[0], prompts, 8, padding_mask=in_prompt)

for row in range(4):
    dots = "·" * int((~in_prompt[row]).sum())
    print(dots + "".join(dates.tokens(prompts[row])), *dates.tokens(together[row]))

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
singly = [generate(trained[0], prompts[n][in_prompt[n]][None], 8, use_cache=False)[0] for n in range(4)]
claims(
    (
        tr("Each row writes what it writes alone and uncached.", "每一行写出的，都和它单独运行、不用缓存时一样。"),
        [dates.tokens(singly[n]) == dates.tokens(together[n]) for n in range(4)],
    ),
)

# %% [markdown]
r"""
Each row, padded (the dots) and cached, writes just what it writes alone and uncached.

## Recap

- Feeding only the prefix does not replace the mask beyond one layer. Only a single cached step needs no causal mask, and it must still hide any pads.
- Under a causal mask, right padding changes nothing. Left padding needs a padding mask. With absolute positions, it *also* needs corrected positions.
- A row with no visible key gives NaN with −∞, and it reaches real tokens in layer 2.
- The cache keeps past keys and values. Its mask is the *last* rows of the triangle.
- The cache trades memory for a nearly constant cost per token.

In the exercises you write the cache's mask and the corrected positions. Lesson 7 loads real weights into the same code.

<!-- zh -->

每一行在填充（用圆点表示）并使用缓存之后，写出的内容都和它单独运行、不用缓存时一模一样。

## 小结

- 只要不止一层，“只喂前缀”就代替不了掩码。只有带缓存的单步解码才不需要因果掩码，但填充仍然要挡住。
- 在因果掩码下，右侧填充不改变结果。左侧填充需要填充掩码；使用绝对位置编码时，**还要**校正位置。
- 一个键都看不到的行，填 −∞ 会得到 NaN，到第二层就会传染给真实 token。
- 缓存保存过去的键和值。它的掩码是三角形的**最后**几行。
- 缓存是用内存换取几乎恒定的单 token 开销。

在练习里，你要写出缓存的掩码和校正后的位置。第 7 课会把真实的权重装进同一套代码。
"""

# %% [markdown]
r"""
## Further reading

- Shazeer (2019), [Fast Transformer Decoding: One Write-Head is All You Need](https://arxiv.org/abs/1911.02150). The paper calls writing one token at a time with a cache incremental decoding, and explains that its speed is limited by reading the stored keys and values from memory (memory bandwidth), a cost that our count of arithmetic leaves out. Its remedy is multi-query attention, in which all query heads share one key head and one value head.
- Pope et al. (2022), [Efficiently Scaling Transformer Inference](https://arxiv.org/abs/2211.05102). The first step, which reads the whole prompt, is called prefill here, and the later steps of one row each are called decode. Read the early part on the costs of inference, to see why the two are analysed separately and how large the KV cache becomes with big batches and long texts.

<!-- zh -->

## 延伸阅读

- Shazeer（2019），[Fast Transformer Decoding: One Write-Head is All You Need](https://arxiv.org/abs/1911.02150)。文中把借助缓存逐个生成 token 称为增量解码（incremental decoding），并指出其瓶颈在于反复读取缓存的键和值，即受限于内存带宽（memory bandwidth），本课统计的运算量并不包含这项开销。作者的对策是多查询注意力（multi-query attention）：所有查询头共用一组键和值。
- Pope 等（2022），[Efficiently Scaling Transformer Inference](https://arxiv.org/abs/2211.05102)。本课一次读入整段提示的第一步，在文中叫预填充（prefill），此后每步只算一行的阶段叫解码（decode）。建议读前面讨论推理开销的部分，看看这两个阶段为什么要分开分析，以及批量大、文本长时 KV 缓存（KV cache）会占用多少内存。
"""
