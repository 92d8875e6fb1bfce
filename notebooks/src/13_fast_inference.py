# %% [markdown]
r"""
# 13 · Fast inference

A model reads a prompt of a hundred tokens in about the time that it needs to write ten. It does the same arithmetic for each token in both cases. **Why is writing so slow, and what can we do about it?**

In about an hour you will be able to:

- predict a model's decoding speed from the speed of your computer's memory;
- compute exact attention without ever holding all the scores;
- store weights as 8-bit integers, and measure what that costs;
- generate several tokens in one forward pass, with the same result as before;
- explain how a server keeps many conversations in one batch.

**This lesson needs a download**: SmolLM2-135M, 270 MB, which lesson 7 also uses. If you cannot reach the Hugging Face hub, set `HF_ENDPOINT` to a mirror before you start JupyterLab, or set `CHECKPOINT` to a local folder. The exercises need no download. The times are those of the machine that ran the cells. To measure your own, close other busy programs, and run the notebook.

<!-- zh -->

# 13 · 快速推理

模型读完一百个 token 的提示，所用的时间与写出十个 token 差不多，可是两种情形下，每个 token 的计算量是一样的。**为什么生成这么慢？又有什么办法**？

用大约一小时，你将学会：

- 根据计算机内存的速度，预测模型的解码速度；
- 在不保存全部分数的前提下，精确地计算注意力；
- 用 8 位整数存放权重，并测量其代价；
- 一次前向传播生成多个 token，而结果保持不变；
- 解释推理服务如何把许多对话放进同一个批次。

**本课需要下载模型**：SmolLM2-135M，270 MB，第 7 课也用过它。如果无法访问 Hugging Face 模型仓库，请在启动 JupyterLab 之前把 `HF_ENDPOINT` 设为镜像站地址，或者把 `CHECKPOINT` 改为本地文件夹。练习不需要下载。下面的耗时都来自运行这些单元格的那台机器。想测量自己的机器，请先关闭其他繁忙的程序，再运行笔记本。
"""

# %%
import math
from statistics import median
from time import perf_counter

import torch

from lecture_lib import attention, causal_mask, generate, load_pretrained, load_tokenizer
from lecture_lib import make_decoder, next_token_loss, set_language, token_losses
from lecture_lib.display.figures import plot_bars
from lecture_lib.display.inference_diagrams import blockwise_diagram, draft_diagram, pages_diagram
from lecture_lib.display.model_diagrams import decoder_map
from lecture_lib.display.results import claims, compare, show, table
from lecture_lib.display.source import show_source
from lecture_lib.experiments.blockwise import attention_in_blocks
from lecture_lib.experiments.inspection import count_flops, count_parameters, largest_tensor
from lecture_lib.experiments.passages import PASSAGES
from lecture_lib.experiments.quantisation import quantised, quantised_blocks
from lecture_lib.experiments.timing import milliseconds
from lecture_lib.language import tr

set_language(tr("en", "zh"))

# %%
decoder_map("attention", "ffn", "head")

# %% [markdown]
r"""
Nearly all of a model's weights are in the three highlighted parts, and so nearly all of its time is spent there.

## Memory bandwidth

To multiply by a weight, the processor must first fetch it from memory. The model is far too large for the processor's own small store, so every forward pass fetches all the weights again. The speed at which memory can be read is its **bandwidth**. We measure yours by adding up one large tensor. The downloaded file has 2 bytes for each weight, and we load it as float32, which takes 4.

<!-- zh -->

模型的权重几乎全部位于图中突出显示的三个部分，时间也几乎都花在这里。

## 内存带宽

处理器要用一个权重做乘法，必须先把它从内存里取来。模型太大，处理器自带的高速缓存放不下，所以每次前向传播都要把全部权重重新读一遍。内存每秒能读出的数据量称为**带宽**（bandwidth）。下面对一个很大的张量求和，测一测你的机器的带宽。下载的文件里每个权重占 2 字节，加载成 float32 之后占 4 字节。
"""

# %%
CHECKPOINT = "HuggingFaceTB/SmolLM2-135M"
tokenizer, model = load_tokenizer(CHECKPOINT), load_pretrained(CHECKPOINT).requires_grad_(False)


def seconds(job, repeats=3):
    return median(milliseconds({"job": job}, repeats)["job"]) / 1000


def encode(text):
    return torch.tensor([tokenizer.encode(text).ids])


# %% tags=["varies"]
bandwidth = 400e6 / seconds(torch.ones(100_000_000).sum, repeats=5)  # 4 bytes each // 每个数 4 字节
weight_bytes = 4 * count_parameters(model)

print(tr(f"your memory gives {bandwidth / 1e9:.1f} GB per second", f"你的内存每秒能读 {bandwidth / 1e9:.1f} GB"))
print(tr(f"the weights take {weight_bytes / 1e9:.2f} GB", f"权重占 {weight_bytes / 1e9:.2f} GB"))

# %% [markdown]
r"""
**Predict.** A decode step reads every weight once, and gives one token. From these two numbers, at most how many tokens per second can your machine decode? How close do you expect `generate` to come?

<!-- zh -->

**先猜一猜**：一个解码步骤要把每个权重读一遍，得到一个 token。根据这两个数，你的机器每秒最多能解码多少个 token？你认为 `generate` 能达到其中的几成？
"""

# %% tags=["reveal", "varies"]
start = encode("The")
decode_speed = 12 / seconds(lambda: generate(model, start, 12, stop_at_eos=False), repeats=2)

speeds = {tr("the limit from the bandwidth", "带宽决定的上限"): bandwidth / weight_bytes, tr("measured", "实测"): decode_speed}
table(tr("Decoding", "解码"), {tr("Tokens per second", "每秒 token 数"): speeds}, ".0f")

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("One token takes about two FLOPs for each weight.", "处理一个 token，每个权重大约对应两次浮点运算。"),
        1.9 < count_flops(model, lambda: model(start)) / count_parameters(model) < 2.1,
    ),
)

# %% [markdown]
r"""
In our runs, decoding reached about half of the limit. The rest goes to Python and to the many small operations between the matrix products. With very fast memory, those take a larger share.

So two numbers predict the speed roughly, and neither says how fast the processor can multiply. Each weight is fetched for just one multiplication and one addition, and the processor spends most of its time waiting. We say that decoding is **memory-bound**.

### More tokens for each weight

Prefill sends many tokens through the model in one pass, so each weight that is fetched is used many times. We time such passes. As in prefill, `last_only=True` runs the LM head on the last position only. `inference_mode` is a faster form of `no_grad`.

**Predict.** How many times as long does a pass over 16 tokens take as a pass over one? And a pass over 256, compared with one over 64?

<!-- zh -->

在我们的运行中，解码速度约为这个上限的一半。其余的时间花在 Python 上，以及矩阵乘法之间的许多小运算上。内存越快，这部分所占的比例就越大。

可见，两个数就能大致预测速度，而它们都与处理器做乘法的快慢无关。每个权重取来之后只做一次乘法和一次加法，处理器大部分时间都在等待。我们说，解码是**访存受限**（memory-bound）的。

### 让每个权重服务更多的 token

预填充在一次前向传播中处理许多 token，所以每个权重取来之后会被使用很多次。下面测量这种前向传播的耗时。与预填充一样，`last_only=True` 使语言模型头只在最后一个位置运行；`inference_mode` 是 `no_grad` 的一种更快的形式。

**先猜一猜**：处理 16 个 token 的一次前向传播，耗时是处理 1 个时的几倍？处理 256 个的耗时又是 64 个时的几倍？
"""


# %% tags=["reveal", "varies"]
@torch.inference_mode()
def one_step(batch, seq_len):
    ids = torch.arange(batch * seq_len).view(batch, seq_len)
    return seconds(lambda: model(ids, last_only=True), repeats=2)


def timing_table(title, times):
    whole = {n: 1000 * t for n, t in times.items()}
    rate = {n: n / t for n, t in times.items()}
    return table(title, {tr("Milliseconds", "毫秒"): whole, tr("Tokens per second", "每秒 token 数"): rate}, ".0f")


by_length = {n: one_step(1, n) for n in (1, 4, 16, 64, 256)}
timing_table(tr("Tokens in the pass", "一次处理的 token 数"), by_length)

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
one, sixteen = (count_flops(model, lambda n=n: model(start.repeat(1, n), last_only=True)) for n in (1, 16))
claims(
    (
        tr("16 tokens need about 13 times the FLOPs of one.", "16 个 token 的浮点运算次数约为 1 个的 13 倍。"),
        12 < sixteen / one < 14,
    ),
)

# %% [markdown]
r"""
Sixteen tokens cost only a few times as much as one, because the weights are fetched once for all of them. Each further token adds only its own arithmetic. In a long pass, the time grows almost in proportion to the tokens, and the tokens per second level off. The arithmetic is now the limit, so prefill is **compute-bound**. On a GPU, this point comes only at some hundreds of tokens.

### Batching

Decoding cannot take the next tokens of one text together, since each depends on the one before. But it can take one token from each of many texts. This is **batching**.

<!-- zh -->

16 个 token 的耗时只是 1 个的几倍，因为权重只需为它们读取一次，每多一个 token，增加的只是它自己的计算。token 很多时，耗时几乎与 token 数成正比，每秒处理的 token 数趋于平稳。这时的瓶颈变成了计算，所以预填充是**计算受限**（compute-bound）的。在 GPU 上，要到几百个 token 才会达到这个转折点。

### 批处理

解码时，同一段文本接下来的几个 token 不能一起处理，因为每一个都依赖前一个。但可以从许多段文本中各取一个 token，这就是**批处理**（batching）。
"""

# %% tags=["varies"]
timing_table(tr("Texts in the batch", "批次中的文本数"), {n: one_step(n, 1) for n in (1, 4, 16)})

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("In a batch, each text gets the logits that it gets alone.", "在批次中，每段文本得到的 logits 与单独运行时相同。"),
        torch.allclose(model(start.repeat(4, 1)), model(start), atol=1e-3),
    ),
)

# %% [markdown]
r"""
The **throughput**, which is the tokens per second over all texts, rises several times. The **latency**, which is the time that one text waits for its next token, rises too. A batch shares the weights, but each text has a KV cache of its own that must be read at every step. With long texts, those caches become the limit. That is why latent attention (lesson 11) is a good trade: it needs more arithmetic, but there is much less cache to read.

## Attention in blocks

Prefill has a memory problem of its own. Each head makes a matrix of scores with `seq_len`² entries, only to reduce it to `seq_len` outputs. We would like to handle a **block** of keys at a time. But the softmax divides by a sum over *all* the keys, and it first subtracts their maximum, so that `exp` cannot overflow.

Let $s_j$ be a query's score for key $j$, and let $v_j$ be that key's value. The sums below run over the keys that we have read so far. The **online softmax** keeps three running values for each query: the largest score so far, $m$; the sum $l = \sum_j e^{s_j - m}$; and the weighted sum $o = \sum_j e^{s_j - m} v_j$. When a new block raises the maximum to $m'$, multiplying the old sums by $e^{m - m'}$ corrects every term in them at once. The output is $o / l$.

<!-- zh -->

**吞吐量**（throughput），即所有文本合计每秒得到的 token 数，提高了好几倍；**延迟**（latency），即一段文本等待下一个 token 的时间，也变长了。一个批次共用权重，但每段文本都有自己的 KV 缓存，每一步都要读一遍。文本很长时，这些缓存就成了瓶颈。第 11 课的潜在注意力宁可多做计算也要缩小缓存，原因就在这里。

## 分块计算注意力

预填充也有自己的内存问题：每个头都要算出一个含有 `seq_len`² 个元素的分数矩阵，最后却只得到 `seq_len` 个输出。我们希望把键分成若干**块**（block），每次只处理一块；这里的“块”指一组相邻的键，与解码器的块无关。困难在于，softmax 的分母要对**所有**的键求和，而且为了不让 `exp` 溢出，还要先减去所有分数的最大值。

设 $s_j$ 是某个查询对第 $j$ 个键的分数，$v_j$ 是对应的值，下面的求和只包括已经读过的键。**在线 softmax**（online softmax）为每个查询维护三个量：目前的最大分数 $m$，总和 $l = \sum_j e^{s_j - m}$，以及加权和 $o = \sum_j e^{s_j - m} v_j$。如果新的一块使最大值升到 $m'$，只要把旧的两个和乘以 $e^{m - m'}$，其中的每一项就都修正好了。最后的输出是 $o / l$。
"""

# %%
blockwise_diagram()

# %% [markdown]
r"""
By hand, for one query and two blocks of two keys:

<!-- zh -->

下面手算一个查询、两块键（每块两个）的情形：
"""

# %%
scores, values = torch.tensor([1.0, 2.0, 4.0, 3.0]), torch.tensor([10.0, 20.0, 30.0, 40.0])

first = (scores[:2] - 2).exp()  # the largest score so far is 2 // 目前最大的分数是 2
second = (scores[2:] - 4).exp()  # and now it is 4 // 现在是 4
shrink = torch.tensor(2.0 - 4.0).exp()

total = shrink * first.sum() + second.sum()
mixed = shrink * (first @ values[:2]) + second @ values[2:]
show(tr("in two blocks:", "分两块计算："), mixed / total)
show(tr("all at once:  ", "一次算完：  "), scores.softmax(dim=0) @ values)

# %% [markdown]
r"""
This is exact, not an approximation.

**Predict.** We record the largest tensor that one head makes, with $d_k = 64$ and blocks of 128 keys. With 4,096 tokens in float32, how many MB does it take in plain attention? How many in blocks?

<!-- zh -->

这是精确的结果，不是近似。

**先猜一猜**：取 $d_k = 64$，每块 128 个键，记录一个头在计算中产生的最大张量。4096 个 token、使用 float32 时，普通注意力的这个张量占多少 MB？分块计算呢？
"""


# %% tags=["reveal"]
def both_ways(seq_len):
    q, k, v = torch.randn(3, seq_len, 64)
    outputs = []
    plain = largest_tensor(lambda: outputs.append(attention(q, k, v, causal_mask(seq_len))[0]))
    in_blocks = largest_tensor(lambda: outputs.append(attention_in_blocks(q, k, v, block=128)))
    return plain / 1e6, in_blocks / 1e6, compare(*outputs)


by_seq_len = {seq_len: both_ways(seq_len) for seq_len in (512, 1024, 2048, 4096)}
titles = [tr("Plain (MB)", "普通注意力（MB）"), tr("In blocks (MB)", "分块计算（MB）"), tr("Outputs", "两者的输出")]
table("seq_len", {t: {n: row[i] for n, row in by_seq_len.items()} for i, t in enumerate(titles)})

# %% [markdown]
r"""
Plain attention's memory grows with the square of the length, and the blockwise form's in proportion to it. The arithmetic is still quadratic.

This is the idea of **FlashAttention**. It also cuts the queries into blocks, and runs the whole loop as one GPU program whose blocks stay in the chip's small, fast memory. It is faster because the scores are never written out and read back. Our Python loop shows only the saving in memory. To get the speed, call `F.scaled_dot_product_attention`, as the library does for loaded models.

<!-- zh -->

普通注意力的内存随长度的平方增长，分块计算的内存只与长度成正比。计算量仍然是平方级的。

这就是 **FlashAttention** 的思路。它还把查询也分成块，并把整个循环写成一个 GPU 程序，各块数据始终留在芯片上小而快的存储器里。分数不必写出再读回，所以更快。我们的 Python 循环只能体现内存上的节省；要得到速度，请调用 `F.scaled_dot_product_attention`，库在运行加载的模型时就是这样做的。
"""

# %%
show_source(attention_in_blocks, after="4")

# %% [markdown]
r"""
## Weights in int8

If decoding waits for the weights, smaller weights should help. **Quantisation** stores each weight as a small integer, with a float **scale** that many weights share. An **int8** takes one byte, where a float32 takes four. We choose the scale so that the largest absolute value becomes 127, divide by it, and round.

**Predict.** In the second row below, one weight is 100 times as large as before. What happens to the other three?

<!-- zh -->

## int8 权重

既然解码的时间花在等待权重上，把权重变小就应当有帮助。**量化**（quantisation）把每个权重存成一个小整数，再让许多权重共用一个浮点的**缩放系数**（scale）。一个 **int8** 只占一个字节，而 float32 要占四个。选取缩放系数时，让绝对值最大的权重对应 127；然后把每个权重除以缩放系数，再四舍五入。

**先猜一猜**：在下面的第二行中，有一个权重变成了原来的 100 倍。其余三个权重会怎样？
"""

# %% tags=["reveal"]
for row in torch.tensor([[0.12, -0.31, 0.05, 0.5], [0.12, -0.31, 0.05, 50.0]]):
    scale = row.abs().max() / 127
    integers = (row / scale).round().to(torch.int8)
    show(tr("weights: ", "权重：  "), row)
    show(tr("  stored:", "  存储："), integers)
    show(tr("  back:  ", "  还原："), integers * scale)

# %% [markdown]
r"""
The error is at most half the scale. One large weight, an **outlier**, makes the scale large, and the small weights that share it are rounded to 0 or to one whole step. So it matters how many weights share a scale.

<!-- open -->

Does a real model have outliers? For each weight matrix of the attention layers and FFNs, we divide its largest absolute value by its typical one, the root mean square. For normally distributed weights, that ratio would be about 5.

<!-- zh -->

误差最多是缩放系数的一半。一个特别大的权重，即**离群值**（outlier），会使缩放系数变大，与它共用系数的那些小权重还原后就只能是 0 或正负一个缩放系数。所以，让多少个权重共用一个缩放系数，对误差影响很大。

<!-- open -->

真实的模型里有离群值吗？对注意力层和前馈网络里的每个权重矩阵，我们用最大的绝对值除以典型的大小（均方根）。如果权重服从正态分布，这个比值应当在 5 左右。
"""

# %%
matrices = [weight for weight in model.stack.blocks.parameters() if weight.dim() == 2]
ratios = [float(weight.abs().max() / weight.square().mean().sqrt()) for weight in matrices]
print(tr(f"median {median(ratios):.0f}, largest {max(ratios):.0f}", f"中位数 {median(ratios):.0f}，最大值 {max(ratios):.0f}"))

# %% [markdown]
r"""
**Predict.** We quantise all those matrices in four ways. In int8, we use one scale for each matrix, or one for each row. In **int4**, which has 4 bits, we use one for each row, or one for each group of 32 weights. Which of the four leave the perplexity almost unchanged?

<!-- zh -->

**先猜一猜**：我们用四种方式量化所有这些矩阵：用 int8 时，每个矩阵或每一行共用一个缩放系数；用只有 4 位的 **int4** 时，每一行或每 32 个权重共用一个。哪几种能使困惑度几乎不变？
"""

# %%
passages = torch.cat([encode(passage)[:, :32] for passage in PASSAGES[:4]])
PERPLEXITY, BITS = tr("Perplexity", "困惑度"), tr("Bits per weight", "每个权重的位数")
ERROR = tr("Error in one matrix (%)", "一个矩阵的误差（%）")


def with_weights_in(bits, scale_for):
    weight = model.stack.blocks[10].ffn.down.weight
    group = {"matrix": weight.numel(), "row": weight.shape[1]}.get(scale_for, scale_for)
    error = (quantised(weight, bits, group) - weight).norm() / weight.norm()
    with quantised_blocks(model, bits, scale_for):
        loss = next_token_loss(model(passages), passages)
    return {BITS: bits + 32 / group, ERROR: 100 * error, PERPLEXITY: loss.exp()}


# %% tags=["reveal", "varies"]
unchanged = next_token_loss(model(passages), passages).exp()
schemes = {
    "float32": {BITS: 32.0, ERROR: 0.0, PERPLEXITY: unchanged},
    tr("int8, a scale per matrix", "int8，每个矩阵一个系数"): with_weights_in(8, "matrix"),
    tr("int8, a scale per row", "int8，每行一个系数"): with_weights_in(8, "row"),
    tr("int4, a scale per row", "int4，每行一个系数"): with_weights_in(4, "row"),
    tr("int4, a scale per 32 weights", "int4，每 32 个权重一个系数"): with_weights_in(4, 32),
}
columns = {c: {name: schemes[name][c] for name in schemes} for c in (BITS, ERROR, PERPLEXITY)}
table(tr("Weights", "权重"), columns, ".1f")

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
relative = [value / unchanged for value in columns[PERPLEXITY].values()]
errors = list(columns[ERROR].values())
claims(
    (
        tr("In int8 with a scale per row, the perplexity changes by under 5%.", "int8 且每行一个系数时，困惑度的变化不到 5%。"),
        abs(relative[2] - 1) < 0.05,
    ),
    (
        tr("A scale per matrix has over twice the error.", "每个矩阵一个系数时，误差是它的两倍以上。"),
        errors[1] > 2 * errors[2],
    ),
    (
        tr("In int4 the perplexity rises clearly, and less with small groups.", "int4 使困惑度明显上升，分组较小时上升得少一些。"),
        relative[3] > relative[4] > 1.1,
    ),
)

# %% [markdown]
r"""
With a scale for each row, int8 takes a quarter of the memory and changes the perplexity very little. One scale for the whole matrix has a larger error, because of the outliers. In int4 we have only the values from −7 to 7, and this small model suffers clearly. Smaller groups help, at the price of more scales. Many methods in real use also choose the rounding with the help of sample texts.

<!-- open -->

Is it faster? We time one token through the largest matrix, the LM head.

<!-- zh -->

每行一个缩放系数时，int8 只占四分之一的内存，困惑度却几乎不变。整个矩阵共用一个系数时，由于离群值的存在，误差更大。量化到 4 位时，只有 −7 到 7 这 15 个取值可用，这个小模型的效果明显变差。让更少的权重共用一个系数（即分组更小）会有改善，代价是要多存缩放系数。许多实用的方法还会借助一些样本文本来决定如何舍入。

<!-- open -->

它会更快吗？我们让一个 token 经过最大的矩阵，即语言模型头，测一测耗时。
"""

# %% tags=["varies"]
head, x = model.head.weight, torch.randn(model.head.weight.shape[1])
head_scale = head.abs().amax(dim=1) / 127
head_int8 = (head / head_scale[:, None]).round().to(torch.int8)

jobs = {"float32": lambda: head @ x, "int8": lambda: (head_int8.float() @ x) * head_scale}
plot_bars(milliseconds(jobs, 5), xlabel=tr("milliseconds", "毫秒"), ylabel=tr("weights", "权重"))

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("The int8 matrix takes a quarter of the bytes.", "int8 矩阵的字节数是原来的四分之一。"),
        4 * head_int8.nbytes == head.nbytes,
    ),
    (
        tr("Its result differs by under 2%.", "它的结果相差不到 2%。"),
        (jobs["int8"]() - head @ x).norm() < 0.02 * (head @ x).norm(),
    ),
)

# %% [markdown]
r"""
Written like this, it is slower. `.float()` writes the whole matrix out in float32 and then reads it again, so more bytes move than before. The gain needs a routine that converts each integer inside the processor, as llama.cpp has. What we have shown here is the size and the error, and no gain in speed.

<!-- zh -->

这样写反而更慢：`.float()` 先把整个矩阵以 float32 写进内存，再读回来，搬运的字节比原来还多。要想变快，需要在处理器内部转换每个整数的专门程序，llama.cpp 就有这样的实现。我们在这里验证的只是大小和误差，并没有得到加速。
"""

# %%
show_source(quantised, after="5")

# %% [markdown]
r"""
## Speculative decoding

One pass over several tokens costs much less than a pass for each. If we could guess the next few tokens, the model could check them all at once. This is **speculative decoding**, and the guess is called a **draft**.

We append the draft to the text, and run one pass. Thanks to the causal mask, each position gives the token that the model would have picked next. We accept the draft up to its first difference, and take the model's own token at that place. The rest was computed from a wrong text, so we throw it away, together with its keys and values in the cache.

<!-- zh -->

## 投机解码

一次处理多个 token，比逐个处理要省时得多。如果能猜出接下来的几个 token，模型就可以一次性验证它们。这就是**投机解码**（speculative decoding），猜出的内容称为**草稿**（draft）。

把草稿接在文本之后，做一次前向传播。有了因果掩码，每个位置给出的，正是模型读到那里时本来会选的下一个 token。我们接受草稿中第一处不一致之前的部分，在不一致的位置改用模型自己的 token。再往后的结果是根据错误的文本算出来的，所以要丢弃，它们在缓存里的键和值也要一并删去。
"""

# %%
draft_diagram()

# %%
text, guess = encode("Monday, Tuesday, Wednesday,"), encode(" Thursday, Sunday, Monday")
picks = model(torch.cat([text, guess], dim=1))[0, text.shape[1] - 1 :].argmax(dim=-1)

print(tr("the draft:  ", "草稿：    "), [tokenizer.decode([i]) for i in guess[0].tolist()])
print(tr("model picks:", "模型的选择："), [tokenizer.decode([i]) for i in picks.tolist()])

# %% [markdown]
r"""
Two tokens are accepted, and the model's *Friday* replaces the third. One pass has given three tokens, and they are exactly those of greedy decoding. Even a useless draft gives one correct token, so a draft can change only the speed.

### A draft by lookup

The cheapest draft comes from the text itself. If its last few tokens also appear earlier in it, we guess that the same tokens will follow again. This is **prompt lookup**. It suits any task that repeats parts of its input, such as editing code or quoting a document.

**Predict.** We generate 40 tokens after two prompts. One asks for a copy of a passage, and the other begins a story. How many forward passes does each need with `draft="lookup"`?

<!-- zh -->

两个 token 被接受，第三个换成了模型自己的 *Friday*。一次前向传播得到了三个 token，而且与贪心解码的结果完全相同。即使草稿毫无用处，也能得到一个正确的 token，所以草稿只会影响速度。

### 通过查找得到草稿

最省事的草稿来自文本本身：如果最后几个 token 在前文出现过，就猜测接下来的内容也和上次一样。这叫**提示查找**（prompt lookup）。凡是输出会重复部分输入的任务都适合用它，例如修改代码或引用文档。

**先猜一猜**：我们在两段提示之后各生成 40 个 token。一段要求照抄一段文字，另一段是故事的开头。使用 `draft="lookup"` 时，各需要多少次前向传播？
"""

# %%
prompts = {
    tr("a copy", "照抄"): encode(f"Text: {PASSAGES[1]}\nThe same text again: To make the"),
    tr("a story", "故事"): encode("The old lighthouse keeper opened the door and"),
}


def timed(prompt, draft):
    passes = []
    with model.head.register_forward_hook(lambda *_: passes.append(1)):
        began = perf_counter()
        written = generate(model, prompt, 40, stop_at_eos=False, draft=draft)
    return written, len(passes), perf_counter() - began


# %% tags=["reveal", "varies"]
plain = {name: timed(prompt, None) for name, prompt in prompts.items()}
drafted = {name: timed(prompt, "lookup") for name, prompt in prompts.items()}

outcome = {
    tr("Same tokens", "token 相同"): {n: torch.equal(plain[n][0], drafted[n][0]) for n in prompts},
    tr("Passes, plain", "前向次数：普通"): {n: plain[n][1] for n in prompts},
    tr("Passes, lookup", "前向次数：查找"): {n: drafted[n][1] for n in prompts},
    tr("Times as fast", "速度倍数"): {n: plain[n][2] / drafted[n][2] for n in prompts},
}
table(tr("Prompt", "提示"), outcome, ".1f")

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
same, _, n_passes, _ = (list(column.values()) for column in outcome.values())
claims(
    (
        tr("The tokens are the same with and without a draft.", "有没有草稿，生成的 token 都相同。"),
        same,
    ),
    (
        tr("The copy needs under a quarter of the passes, and the story most of them.", "照抄所需的前向传播不到四分之一，故事则仍需要其中的大部分。"),
        n_passes[0] < 10 and n_passes[1] > 28,
    ),
)

# %% [markdown]
r"""
The copy needs about a tenth of the passes, but it is not ten times as fast. A pass with a long draft takes longer, and the prefill takes the same time as before. In the story there is little to look up, so almost nothing changes. A rejected draft wastes time, so the library drafts only after a match of four tokens, and drafts more when the match is longer.

<!-- open -->

For text that is new, the draft can come from a smaller model with the same tokenizer: `generate(model, ids, n, draft=small_model)`. That pays only if the small model is many times faster and usually agrees.

### When we sample

With sampling, there is no single right token to compare with. Instead, the output must have the model's own distribution $p$, although the draft model sampled its token $x$ from another distribution $q$. This rule achieves it:

1. Accept $x$ with the probability $\min(1, \, p(x) / q(x))$.
2. After a rejection, sample from $\max(0, \, p - q)$, scaled to sum to 1.

A token is drafted with the probability $q$. So it is drafted and then accepted with the probability $q \min(1, p / q) = \min(p, q)$. Step 2 adds just what is still missing from $p$.

**Predict.** Take two tokens, with $p = [0.5, 0.5]$ and $q = [0.8, 0.2]$. It is tempting to sample from $p$ itself after a rejection. How often would the first token then come out?

<!-- zh -->

照抄只需要寥寥几次前向传播。不过耗时并没有随次数按比例下降，因为长草稿并非没有代价，预填充的耗时也没有变。故事里几乎没有可查的内容，所以基本没有变化。被拒绝的草稿会浪费时间，因此库只在至少四个 token 匹配时才给出草稿，匹配越长，草稿也越长。

<!-- open -->

对于全新的内容，草稿可以由一个分词器相同的小模型给出：`generate(model, ids, n, draft=small_model)`。只有小模型快上许多倍，而且通常与大模型一致，这样做才划算。

### 采样时怎么办

采样时，并没有唯一正确的 token 可供比较。这时的要求是：虽然草稿模型的 token $x$ 采样自另一个分布 $q$，最终的输出却必须服从模型自己的分布 $p$。下面的规则可以做到：

1. 以 $\min(1, \, p(x) / q(x))$ 的概率接受 $x$。
2. 如果拒绝，就把 $\max(0, \, p - q)$ 归一化，从中重新采样。

一个 token 被草稿选中的概率是 $q$，所以它既被选中又被接受的概率是 $q \min(1, p / q) = \min(p, q)$。第 2 步恰好补上还差的那部分。

**先猜一猜**：假设词表里只有两个 token，$p = [0.5, 0.5]$，$q = [0.8, 0.2]$。拒绝之后直接从 $p$ 采样，看起来很自然。如果这样做，第一个 token 出现的频率是多少？
"""

# %% tags=["reveal"]
p, q = torch.tensor([0.5, 0.5]), torch.tensor([0.8, 0.2])
accepted = q * (p / q).clamp(max=1)  # drafted, and then accepted // 先被草稿选中，再被接受
rejected = 1 - accepted.sum()

show(tr("through acceptance:   ", "通过接受得到：    "), accepted)
show(tr("then from p itself:   ", "拒绝后从 p 采样：  "), accepted + rejected * p)
show(tr("then by step 2:       ", "拒绝后从差额采样："), accepted + rejected * torch.tensor([0.0, 1.0]))

# %% [markdown]
r"""
The first token would come out 65% of the time. It has had its whole share through acceptance, so after a rejection only the second may be drawn.

<!-- open -->

Now we test `generate` itself. Two tiny random models have a vocabulary of three tokens, so there are 27 possible texts of three tokens, and we can compute the exact probability of each. We sample 20,000 texts and measure the **total variation distance** from those probabilities. It is 0 for equal distributions, and 1 for distributions that have nothing in common.

<!-- zh -->

第一个 token 会以 65% 的频率出现。它已经通过“接受”得到了应得的全部概率，所以拒绝之后只能抽到第二个。

<!-- open -->

现在来检验 `generate` 本身。取两个很小的随机模型，词表里只有三个 token，那么三个 token 的文本共有 27 种，每一种的概率都可以精确算出。我们采样 20000 段文本，测量频率与这些概率之间的**总变差距离**（total variation distance）：两个分布相同时它是 0，毫无重叠时是 1。
"""

# %% tags=["varies"]
torch.manual_seed(0)
target, small = (make_decoder(3, width=8, n_heads=1, n_layers=1) for _ in range(2))
every_text = torch.cartesian_prod(torch.tensor([0]), *[torch.arange(3)] * 3)  # (27, 4)
exact = (-token_losses(target(every_text), every_text).sum(dim=1)).exp().detach()


def distance(sampler, **options):
    texts = generate(sampler, torch.zeros(20_000, 1).long(), 3, temperature=1, seed=0, **options)
    frequency = (texts @ torch.tensor([9, 3, 1])).bincount(minlength=27) / len(texts)
    return (frequency - exact).abs().sum() / 2


distances = {
    tr("the model", "模型本身"): distance(target),
    tr("the model, with the draft model", "模型，使用草稿模型"): distance(target, draft=small),
    tr("the draft model alone", "只用草稿模型"): distance(small),
}
table(tr("Sampled from", "采样方式"), {tr("Distance", "距离"): distances}, ".3f")

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
alone, with_draft, only_draft = distances.values()
claims(
    (
        tr("With a draft, the distance is as small as chance leaves it.", "使用草稿时，距离小到可以用偶然误差解释。"),
        max(alone, with_draft) < 0.025,
    ),
    (
        tr("The draft model's own distribution is far away.", "草稿模型自己的分布则相差很远。"),
        only_draft > 0.15,
    ),
)

# %% [markdown]
r"""
The first two distances are almost equal. They are not exactly 0, because 20,000 random samples never match the probabilities exactly. The draft model alone is far off.

## Serving many users

A server's requests arrive at different times and have different lengths. Two ideas keep its batch full.

With **continuous batching**, a text that ends leaves the batch at once, and a waiting one takes its row at the next step. A fixed batch would wait for its longest text.

With a **paged KV cache**, memory is handed out in small pages as a text grows, and a table lists each text's pages. Otherwise each text must reserve room for the longest answer that it might write. Texts that begin alike can also share their first pages.

<!-- zh -->

前两个距离都与 20000 个样本的偶然误差相当，尽管草稿模型自己的分布相差很远。

## 同时服务许多用户

推理服务收到的请求，到达时间不同，长度也不同。有两种办法可以让批次始终保持满载。

**连续批处理**（continuous batching）：一段文本一结束就立即离开批次，下一步就由等待中的请求补上这一行。固定的批次则必须等其中最长的文本写完。

**分页 KV 缓存**（paged KV cache）：随着文本变长，按小页逐步分配内存，并用一张表记录每段文本用了哪些页。否则，每段文本都得按可能的最长回答预留空间。开头相同的文本还可以共用最前面的几页。
"""

# %%
pages_diagram()

# %% [markdown]
r"""
We can count what both save without running a model. Here are 256 made-up answers, mostly short and at most 1,024 tokens long, for a batch of 16 rows.

<!-- zh -->

不必运行模型，也能算出两者各省下多少。下面虚构了 256 条回答，大多较短，最长 1024 个 token；批次有 16 行。
"""

# %%
lengths = [min(1024, 1 + int(-200 * math.log((1 + 97 * n % 256) / 257))) for n in range(256)]

fixed_steps = sum(max(lengths[n : n + 16]) for n in range(0, 256, 16))
rows = [0] * 16  # the step at which each row becomes free // 每一行在第几步空出来
for length in lengths:
    rows[rows.index(min(rows))] += length

used = {
    tr("rows, fixed batches", "批次的行：固定批次"): sum(lengths) / (16 * fixed_steps),
    tr("rows, continuous batching", "批次的行：连续批处理"): sum(lengths) / (16 * max(rows)),
    tr("cache, 1,024 tokens reserved", "缓存：预留 1024 个 token"): sum(lengths) / (1024 * 256),
    tr("cache, pages of 16", "缓存：每页 16 个 token"): sum(lengths) / sum(16 * math.ceil(n / 16) for n in lengths),
}
table(tr("What is counted", "统计对象"), {tr("Share in use", "利用率"): used}, ".0%")

# %% [markdown]
r"""
With these lengths, fixed batches leave most rows idle, and reserved caches are mostly empty. The memory that paging frees lets the batch be larger, and a larger batch gives more tokens for each reading of the weights. [vLLM](https://github.com/vllm-project/vllm) is an open-source server that is built on both ideas.

## Recap

- Decoding is memory-bound: its speed is at most the bandwidth divided by the bytes that a step reads. Prefill is compute-bound.
- Batching and speculative decoding both get more tokens from one reading of the weights. Quantisation makes the weights smaller.
- The online softmax gives exact attention with memory that grows only in proportion to the length.
- Outliers decide how many weights can share a scale.
- A draft changes only the speed. Greedy decoding gives the same tokens, and sampling keeps the same distribution.
- Continuous batching and a paged cache keep a server's batch full.

This is the last lesson. You can now write a decoder, load real weights into it, fine-tune it and make it fast. The papers below are a good place to go on.

<!-- zh -->

在这组长度下，固定批次的大多数行都在空转，预留的缓存也大多是空的。分页省下的内存可以容纳更大的批次，而批次越大，每读一遍权重得到的 token 就越多。[vLLM](https://github.com/vllm-project/vllm) 就是建立在这两种办法之上的开源推理服务。

## 小结

- 解码是访存受限的：速度至多等于带宽除以每一步读取的字节数。预填充是计算受限的。
- 批处理和投机解码都能做到读一遍权重就得到多个 token，量化则减少权重占用的字节数。
- 在线 softmax 能精确地计算注意力，所需内存只与长度成正比。
- 离群值决定了多少个权重可以共用一个缩放系数。
- 草稿只改变速度：贪心解码得到的 token 不变，采样的分布也不变。
- 连续批处理和分页缓存使推理服务的批次保持满载。

这是最后一课。现在你已经能够写出一个解码器，载入真实的权重，对它微调，并让它跑得更快。想继续深入，可以从下面的论文读起。
"""

# %% [markdown]
r"""
## Further reading

- Dao et al. (2022), [FlashAttention: Fast and Memory-Efficient Exact Attention with IO-Awareness](https://arxiv.org/abs/2205.14135). Find our $m$, $l$ and $o$ in its Algorithm 1. Notice that it counts reads and writes of memory, and not FLOPs.
- Dettmers et al. (2022), [LLM.int8(): 8-bit Matrix Multiplication for Transformers at Scale](https://arxiv.org/abs/2208.07339). It quantises the activations too. Look at where their outliers appear as models grow.
- Leviathan et al. (2022), [Fast Inference from Transformers via Speculative Decoding](https://arxiv.org/abs/2211.17192). It has our two-step rule with its proof, and the formula behind exercise 9.
- Kwon et al. (2023), [Efficient Memory Management for Large Language Model Serving with PagedAttention](https://arxiv.org/abs/2309.06180). This is the paper of vLLM. Compare its measured waste of cache memory with our table.

<!-- zh -->

## 延伸阅读

- Dao 等（2022），[FlashAttention: Fast and Memory-Efficient Exact Attention with IO-Awareness](https://arxiv.org/abs/2205.14135)。在它的算法 1 中找出本课的 $m$、$l$ 和 $o$。注意，它统计的是内存的读写量，而不是 FLOPs。
- Dettmers 等（2022），[LLM.int8(): 8-bit Matrix Multiplication for Transformers at Scale](https://arxiv.org/abs/2208.07339)。它把激活值也量化了。看看随着模型变大，激活值中的离群值出现在哪里。
- Leviathan 等（2022），[Fast Inference from Transformers via Speculative Decoding](https://arxiv.org/abs/2211.17192)。文中有本课的两步规则及其证明，还有本课练习第 9 题所用的公式。
- Kwon 等（2023），[Efficient Memory Management for Large Language Model Serving with PagedAttention](https://arxiv.org/abs/2309.06180)。这是 vLLM 的论文。请把它实测的缓存浪费与本课的表格作比较。
"""
