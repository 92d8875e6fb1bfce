# %% [markdown]
r"""
# 3 · Cross-attention

In lesson 2 an encoder read a Chinese date and a decoder wrote it in English. Something carried the date from one stack to the other. It lets the very first English word look at the very last Chinese character. **Two lessons ago, looking ahead was cheating. Why is it allowed here?**

In about 40 minutes you will be able to:

- compute cross-attention by hand, and give the shape of every tensor in it;
- say which mask it must not have, and which it must;
- read a trained translator's alignment map;
- predict what breaks when the source is masked causally.

<!-- zh -->

# 3 · 交叉注意力

第 2 课里，编码器读入中文日期，解码器写出英文。总得有个东西把日期从一个栈送到另一个栈，而它竟允许第一个英文词去看最后一个汉字。**第 1 课还说往后看是作弊，为什么这里就可以了**？

用大约 40 分钟，你将学会：

- 手算交叉注意力，并说出其中每个张量的形状；
- 说清它不该加哪种掩码，又必须加哪种；
- 读懂一个训练好的翻译模型的对齐图；
- 预判给源句加上因果掩码会坏在哪里。
"""

# %%
import copy
import datetime

import numpy as np
import torch

from lecture_lib import attention, causal_mask, set_language
from lecture_lib.display.figures import plot_bars, plot_matrices
from lecture_lib.display.source import show_source
from lecture_lib.display.tables import Table, spread
from lecture_lib.language import tr

set_language(tr("en", "zh"))
np.set_printoptions(precision=3, floatmode="fixed", suppress=True)
SEEDS = range(3)

# %% [markdown]
r"""
## The same formula, two sequences

In self-attention, queries, keys and values all come from one sequence. In **cross-attention** the decoder asks and the encoder answers: queries come from the target, keys and values from the encoder's output for the source. Nothing else changes.

$$\text{output} = \operatorname{softmax}\!\left(\frac{Q_\text{target}\, K_\text{source}^\top}{\sqrt{d}}\right) V_\text{source}$$

Take two target positions and three source positions, and let all three matrices $W$ be the identity.

**Predict.** What shape are the weights? Has the output two rows or three?

<!-- zh -->

## 同一个公式，两个序列

在自注意力里，查询、键、值都来自同一个序列。在**交叉注意力**（cross-attention）里，则是解码器提问、编码器回答：查询来自目标句，键和值来自编码器对源句的输出。除此之外，什么都没变。

$$\text{output} = \operatorname{softmax}\!\left(\frac{Q_\text{target}\, K_\text{source}^\top}{\sqrt{d}}\right) V_\text{source}$$

取两个目标位置、三个源位置，并让三个矩阵 $W$ 都是单位矩阵。

**先猜一猜**：权重矩阵是什么形状？输出是两行还是三行？
"""

# %%
target = torch.tensor([[2.0, 0.0], [0.0, 2.0]])  # 2 queries
source = torch.tensor([[0.0, 2.0], [1.0, 1.0], [2.0, 0.0]])  # 3 keys, and 3 values

scores = target @ source.T / 2**0.5  # (2, 3)
weights = scores.softmax(dim=-1)  # each target position shares out 1 over the source
output = weights @ source  # (2, 2)

assert torch.allclose(output, attention(target, source, source)[0])
print(tr("weights", "权重"), weights.numpy(), tr("output", "输出"), output.numpy(), sep="\n")
AXES = {
    "xlabel": tr("source (keys)", "源句（键）"),
    "ylabel": tr("target (queries)", "目标句（查询）"),
}
plot_matrices({tr("Scores", "分数"): scores, tr("Weights", "权重"): weights}, digits=3, **AXES)

# %% [markdown]
r"""
Check row 1 by hand. The dot products are 0, 2 and 4, so the scores are 0, 1.414 and 2.828. Their exponentials are 1, 4.11 and 16.92, which sum to 22.03 and give weights of 0.045, 0.187 and 0.768.

The weights are a rectangle, target by source, and the output has **one row for each query**. The source's length is summed away, so it may be anything. And target position 1 looks mostly at source position 3. There is no diagonal here: "position 1" of one sentence has nothing to do with "position 1" of the other.

The library needs no separate class for this. Find the line where `seen` is chosen: that is the whole difference. (Skip `cache` and `rotary`, which belong to lessons 6 and 7.)

<!-- zh -->

手算一下第 1 行：三个点积是 0、2、4，分数就是 0、1.414、2.828；取指数得到 1、4.11、16.92，总和 22.03，所以权重是 0.045、0.187、0.768。

权重是一个“目标长度 × 源句长度”的长方形，而输出是**每个查询一行**。源句那一维在求和时消掉了，所以源句多长都行。另外，目标位置 1 看得最多的是源位置 3。这里不存在什么对角线：一句话的“位置 1”和另一句话的“位置 1”毫无关系。

库里不需要为它单写一个类。找到决定 `seen` 的那一行，全部区别就在那里。（`cache` 和 `rotary` 是第 6、7 课的内容，先跳过。）
"""

# %%
from lecture_lib import MultiHeadAttention

show_source(MultiHeadAttention.forward)

# %% [markdown]
r"""
## No causal mask

The rule of lesson 1 was never "don't look to the right". It was **don't use anything that you won't have when generating**. When the translator writes its first word, the rest of the *target* does not exist, but the whole *source* is already on the table. It is the question, not the answer.

We repeat lesson 1's test on an encoder-decoder with random weights: edit one token, and see which target outputs move.

<!-- zh -->

## 不需要因果掩码

第 1 课的规矩从来不是“不许往右看”，而是**不许使用生成时拿不到的东西**。翻译模型写第一个词的时候，**目标句**的其余部分还不存在，可整个**源句**早就摆在桌上了。源句是题目，不是答案。

我们对一个随机权重的编码器-解码器重做第 1 课的检验：改动一个 token，看目标句的哪些输出会变。
"""

# %%
from lecture_lib import make_encoder_decoder

torch.manual_seed(0)
model = make_encoder_decoder(10)
source_ids, target_ids = torch.tensor([[3, 1, 4, 1, 5, 8]]), torch.tensor([[2, 7, 1, 8]])
logits = model(source_ids, target_ids)

# Row j of each batch has its token j changed.
new_sources = model(source_ids + torch.eye(6, dtype=torch.long), target_ids.expand(6, -1))
new_targets = model(source_ids.expand(4, -1), target_ids + torch.eye(4, dtype=torch.long))
by_source, by_target = (
    ((new - logits).abs().amax(-1) > 1e-4).T for new in (new_sources, new_targets)
)

assert by_source.all()
assert torch.equal(by_target, causal_mask(4))
plot_matrices(
    {
        tr("Editing the source", "改动源句"): by_source,
        tr("Editing the target", "改动目标句"): by_target,
    },
    xlabel=tr("token that was edited", "被改动的 token"),
    ylabel=tr("target output that moved", "发生变化的目标输出"),
)

# %% [markdown]
r"""
Every source token reaches every output, and the target's triangle is intact. Cross-attention cannot leak the target's future, because no target token ever enters the encoder.

## But a padding mask

Lecture A sums this up as "cross-attention needs no mask". That goes one word too far. Sources in a batch have different lengths, so the short ones are padded, and the encoder outputs a vector for each pad like for any other token.

**Predict.** We add a fourth source position, a pad whose vector happens to be $[3, 3]$. How much weight will it take?

<!-- zh -->

每个源句 token 都能影响每个输出，而目标句的三角形完好无损。交叉注意力不可能泄漏目标句的未来，因为目标句的 token 根本不会进入编码器。

## 但需要填充掩码

讲义 A 把这一点总结成“交叉注意力不需要掩码”，这就说过头了。同一批源句长短不一，短的要填充，而编码器对填充位置也会照常输出一个向量。

**先猜一猜**：我们添上第四个源位置，它是填充，向量碰巧是 $[3, 3]$。它会分走多少权重？
"""

# %%
padded = torch.cat([source, torch.tensor([[3.0, 3.0]])])
is_real = torch.tensor([True, True, True, False])  # one entry a key, the same for every query

careless, careless_weights = attention(target, padded, padded)
careful, careful_weights = attention(target, padded, padded, is_real)

assert torch.allclose(careful, output)
print(tr("no padding:       ", "没有填充：　　"), output[0].numpy())
print(tr("padding, no mask: ", "填充，无掩码："), careless[0].numpy())
print(tr("padding and mask: ", "填充，有掩码："), careful[0].numpy())
plot_matrices(
    {
        tr("No mask", "无掩码"): careless_weights,
        tr("Source padding mask", "源句填充掩码"): careful_weights,
    },
    columns=["1", "2", "3", tr("pad", "填充")],
    **AXES,
)

# %% [markdown]
r"""
Unmasked, the pad takes three quarters of the weight, and a sentence's translation would depend on how long its neighbours in the batch are. The padding mask strikes out a *column*, where the causal mask cuts a triangle. An encoder-decoder thus has three attentions, each with its own mask:

| Attention | Queries | Keys and values | Causal mask | Padding mask |
| --- | --- | --- | --- | --- |
| Encoder self-attention | source | source | no | the source's |
| Decoder self-attention | target | target | **yes** | the target's (lesson 6 says when it can be left out) |
| Cross-attention | target | source | no | the **source's** |

## A translator, and where it looks

We train lesson 2's date translator, with one layer in each stack. In training the decoder is fed the *correct* previous words (**teacher forcing**), so one pass trains every position. In testing it is fed its own. The two switches in `translator` stay off until the last section.

<!-- zh -->

不加掩码，填充位置就分走了四分之三的权重；一句话怎么翻译，竟要取决于同一批里别的句子有多长。因果掩码切掉的是一个三角形，填充掩码划掉的是一整**列**。于是，编码器-解码器里共有三种注意力，各有各的掩码：

| 注意力 | 查询 | 键和值 | 因果掩码 | 填充掩码 |
| --- | --- | --- | --- | --- |
| 编码器自注意力 | 源句 | 源句 | 不要 | 源句的 |
| 解码器自注意力 | 目标句 | 目标句 | **要** | 目标句的（何时可以省略，见第 6 课） |
| 交叉注意力 | 目标句 | 源句 | 不要 | **源句**的 |

## 翻译时，模型在看哪里

我们来训练第 2 课的日期翻译模型，每个栈一层。训练时喂给解码器的是**正确的**前文（这叫**教师强制**，teacher forcing），所以一次前向就能训练所有位置；测试时喂的则是它自己写出的词。`translator` 里的两个开关，到最后一节才会打开。
"""

# %% tags=["varies"]
from lecture_lib import generate, next_token_loss
from lecture_lib.experiments import dates
from lecture_lib.experiments.training import train

training, held_out = dates.split()


def behind_a_triangle(q, k, v, mask, **options):
    """The mistake: target position i may see only source positions up to i."""
    triangle = torch.ones(q.shape[-2], k.shape[-2], dtype=torch.bool).tril()
    return attention(q, k, v, mask & triangle, **options)[0]


def translator(seed, causal_encoder=False, causal_cross=False):
    torch.manual_seed(seed)
    model = make_encoder_decoder(
        len(dates.VOCABULARY),
        width=48,
        hidden=96,
        n_layers=1,
        start_id=dates.START,
        embedding_std=0.5,
    )
    model.encoder.causal = causal_encoder
    if causal_cross:
        model.decoder.blocks[0].cross_attention.attend = behind_a_triangle

    def batch_loss():
        batch = training.sample(24)
        logits = model(batch.source, batch.target, batch.source_mask)
        return next_token_loss(logits, batch.target, batch.target_mask)

    train(model, batch_loss, steps=200, lr=5e-3, warmup=10, cooldown=100)
    return model


def translate(model, batch):
    # use_cache=False recomputes the whole target at each step, as training does (see lesson 6).
    return generate(model, batch.source, dates.TARGET_LENGTH, batch.source_mask, use_cache=False)


translators = [translator(seed) for seed in SEEDS]
accuracy = [held_out.accuracy(translate(model, held_out)) for model in translators]

assert min(accuracy) > 0.75
for row, words in zip(held_out.source[:3], translate(translators[0], held_out[:3]), strict=True):
    print("".join(dates.tokens(row)), "→", *dates.tokens(words))
print(tr("held-out dates fully right:", "留出集中完全译对的比例："), spread(accuracy, ".0%"))

# %% [markdown]
r"""
No one told the model which characters go with which words. Its cross-attention weights, drawn as target by source, are called an **alignment map**.

**Predict.** English runs day, month, year; Chinese runs year (年), month (月), day (日). Where will the dark cells lie?

<!-- zh -->

没有人告诉过模型哪些字对应哪些词。把它的交叉注意力权重按“目标句 × 源句”画出来，就是**对齐图**（alignment map）。

**先猜一猜**：英文的顺序是日、月、年，中文是年、月、日。深色的格子会落在哪里？
"""

# %% tags=["varies"]
from lecture_lib.experiments.watching import record_attention


def cross_weights(model, source, target, source_mask):
    with record_attention(model) as maps:
        model(source, target, source_mask)
    return maps["decoder.blocks.0.cross_attention"].mean(dim=1)  # (batch, target, source)


def align(date):
    pair = dates.encode([date])
    written = translate(translators[0], pair)
    fed = torch.cat([pair.target[:, :1], written[:, :-1]], dim=1)  # <start>, then its own words
    weights = cross_weights(translators[0], pair.source, fed, pair.source_mask)[0]
    characters, words = dates.tokens(pair.source[0]), dates.tokens(written[0])
    return characters, words, weights[: len(words), : len(characters)]


def day_share(model):
    """Over all held-out dates: the first word's weight on the day, the characters after 月."""
    weights = cross_weights(model, held_out.source, held_out.target, held_out.source_mask)
    after_month = (held_out.source == dates.VOCABULARY.ids["月"]).cumsum(dim=1).roll(1, dims=1) > 0
    after_month[:, 0] = False
    return float((weights[:, 0] * after_month).sum(dim=1).mean())


shares = [day_share(model) for model in translators]
assert min(shares) > 0.45  # an even spread would give about 0.3
print(
    tr("the first word's weight on the day:", "第一个词落在“日”字段上的权重："),
    spread(shares, ".0%"),
)

characters, words, weights = align(datetime.date(1932, 7, 14))
title = tr(
    "Cross-attention while writing each word (mean of heads)", "写每个词时的交叉注意力（各头平均）"
)
plot_matrices({title: weights}, words, characters, digits=1, **AXES)

# %% [markdown]
r"""
Read it from the top. The first word looks to the *right* end of the source, at the day; the month looks at the middle; the digits of the year look to the left. Rows such as "of" need nothing from the source, so their weight may lie anywhere. The map is not razor-sharp, either: the encoder has already mixed each character with its neighbours, so a weight says where a vector was fetched from, not all that is in it. We start with large token vectors (`embedding_std=0.5`) so that each character stays recognisable in its place. Set it to 0.1, and the model translates as well, but its map can be much harder to read.

Type a date of your own. Can you find one that it gets wrong? (Rare patterns, such as the year 2000, are a good bet.)

<!-- zh -->

从上往下读：第一个词看的是源句**最右端**的“日”，月份看中间，年份的数字看左边。像 of 这样的词不需要源句提供任何信息，权重落在哪里都有可能。这张图也不是刀切般整齐：编码器已经把每个字和别的字混合过了，所以权重只说明向量是从哪里取来的，并不说明向量里都有什么。我们把 token 向量的初值取得比较大（`embedding_std=0.5`），好让每个字在自己的位置上仍然认得出来；改成 0.1，模型照样会翻译，对齐图却可能难懂得多。

输入一个你自己的日期试试。你能找到一个它译错的吗？（不妨试试少见的写法，比如 2000 年。）
"""

# %%
from lecture_lib.display.date_widget import date_playground

date_playground(align)

# %% [markdown]
r"""
## Break it: mask the source causally

The dark cells at the top right are just the ones that a triangle would hide. A causal mask can land on the source in two places: in the encoder, or in cross-attention. We train each mistake from scratch, so the model has every chance to adapt. Last, we add the triangle to the models that were trained without it. This takes about half a minute.

**Predict.** Rank the three: causal encoder, causal cross-attention, both.

<!-- zh -->

## 弄坏它：给源句加因果掩码

右上角那些深色的格子，恰好是三角形掩码会挡住的。因果掩码可能错加在两个地方：编码器里，或者交叉注意力里。每种错误我们都从头训练，让模型有充分的机会去适应。最后，再给正常训练好的模型事后加上三角形。这大约需要半分钟。

**先猜一猜**：因果编码器、因果交叉注意力、两者都加，请给这三种情况排个名次。
"""

# %% tags=["varies"]
mistakes = {
    tr("causal encoder", "因果编码器"): {"causal_encoder": True},
    tr("causal cross-attention", "因果交叉注意力"): {"causal_cross": True},
    tr("both", "两者都加"): {"causal_encoder": True, "causal_cross": True},
}
models = {tr("padding only (correct)", "只有填充掩码（正确）"): translators}
models |= {name: [translator(seed, **how) for seed in SEEDS] for name, how in mistakes.items()}

afterwards = [copy.deepcopy(model) for model in translators]
for model in afterwards:
    model.decoder.blocks[0].cross_attention.attend = behind_a_triangle
models[tr("triangle added after training", "训练之后才加三角形")] = afterwards

whole_date, first_word = {}, {}
for name, group in models.items():
    written = [translate(model, held_out) for model in group]
    whole_date[name] = [100 * held_out.accuracy(words) for words in written]
    first_word[name] = [
        float((words[:, 0] == held_out.target[:, 1]).float().mean()) for words in written
    ]

_, causal_encoder, causal_cross, both, added = whole_date.values()
assert np.mean(causal_encoder) > 75
assert np.mean(causal_cross) > 35
assert max(both + added) < 12
plot_bars(
    whole_date,
    xlabel=tr(
        "held-out dates fully right (%); a dot for each seed",
        "留出集中完全译对的比例（%），每个点是一个种子",
    ),
    ylabel=tr("mask on the source", "源句上的掩码"),
)

# %% tags=["varies"]
blind_guess = float(held_out.target[:, 1].bincount().max() / len(held_out))
assert max(first_word[tr("both", "两者都加")]) < blind_guess + 0.05
Table(
    tr(["Mask on the source", "First word right"], ["源句上的掩码", "第一个词的正确率"]),
    [(name, spread(values, ".0%")) for name, values in first_word.items()]
    + [
        (
            tr("(always guessing the commonest word)", "（永远猜最常见的那个词）"),
            f"{blind_guess:.0%}",
        )
    ],
)

# %% [markdown]
r"""
- **A causal encoder** costs little on this task. Cross-attention still sees every source position, and can gather what it needs. A decoder-only model reads its prompt in just this way.
- **Causal cross-attention** does surprisingly well, though it depends on the seed. The first word sees only source position 1, so the two-way encoder learns to smuggle the day into that one vector. A model that works round a bug is how a bug survives for months.
- **With both**, no path leads from the day to the first word. The table shows it doing no better than a blind guess, and more training cannot help.
- **Added after training**, the triangle is just as fatal: it hides the very cells that the model had learned to read.

Lesson 1's bug showed too much and made the loss look too good. This one shows too little: at best the model works round it, and at worst it cannot learn the task.

## Recap

- Cross-attention is the same formula, with queries from the target and keys and values from the source. Its weights are target × source, and its output is as long as the target.
- It takes no causal mask, because the whole source exists before the first word is written.
- It does take the source's padding mask.
- Alignment is learned, and need not run along the diagonal.

The exercises take up lecture A's question on why the source has no future. So far we have asked only who sees what. Lesson 4 turns to the wiring around attention, which decides whether a deep stack trains at all.

<!-- zh -->

- **因果编码器**在这个任务上损失不大。交叉注意力仍然看得到每个源位置，需要什么可以自己去取。纯解码器读提示时，用的正是这种方式。
- **因果交叉注意力**的成绩好得出人意料，不过要看种子。第一个词只能看源位置 1，于是双向的编码器学会了把“日”的信息夹带进那一个向量里。模型自己绕过了 bug，这样的 bug 最容易一藏就是几个月。
- **两者都加**，从“日”到第一个词就再也没有通路了。从表里可以看到，它不比瞎猜强，再训练多久也没用。
- **训练之后才加**的三角形同样致命：它挡住的，正是模型已经学会去读的那些格子。

第 1 课的 bug 是看得太多，让损失好得离谱；这一课的 bug 是看得太少：运气好，模型能绕过去；运气不好，任务就根本学不会。

## 小结

- 交叉注意力用的还是那个公式，只是查询来自目标句，键和值来自源句。权重的形状是“目标 × 源”，输出和目标句一样长。
- 它不加因果掩码，因为写第一个词之前，整个源句就已经存在了。
- 它要加源句的填充掩码。
- 对齐是学出来的，不一定沿着对角线。

本课练习对应讲义 A 的思考题：源句为什么没有“未来”。到目前为止，我们只关心谁能看到谁。第 4 课转向注意力周围的连线，它决定了一个很深的栈能不能训练起来。
"""
