# %% [markdown]
r"""
# 3 · Cross-attention

In lesson 2 an encoder read a Chinese date and a decoder wrote it in English. Something carried the date from one stack to the other. It lets the very first English word look at the very last Chinese character. **In lesson 1, looking ahead was cheating. Why is it allowed here?**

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
import math

import torch

from lecture_lib import attention, causal_mask, make_encoder_decoder, set_language
from lecture_lib.display.date_widget import date_playground
from lecture_lib.display.figures import plot_bars, plot_matrices
from lecture_lib.display.live_figures import date_figure
from lecture_lib.display.results import claims, compare, show, table
from lecture_lib.experiments import dates, translators
from lecture_lib.experiments.runs import measure, over_seeds
from lecture_lib.experiments.inspection import who_moves
from lecture_lib.language import tr

set_language(tr("en", "zh"))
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

# %% tags=["reveal"]
target = torch.tensor([[2.0, 0.0], [0.0, 2.0]])
source = torch.tensor([[0.0, 2.0], [1.0, 1.0], [2.0, 0.0]])

scores = target @ source.T / math.sqrt(2)
weights = scores.softmax(dim=-1)
output = weights @ source

show(tr("output", "输出"), output)
AXES = {"xlabel": tr("source (keys)", "源句（键）"), "ylabel": tr("target (queries)", "目标句（查询）")}
plot_matrices({tr("Scores", "分数"): scores, tr("Weights", "权重"): weights}, digits=3, **AXES)

# %% [markdown]
r"""
Check row 1 by hand. The dot products are 0, 2 and 4, so the scores are 0, 1.414 and 2.828. Their exponentials are 1, 4.11 and 16.92, which sum to 22.03 and give weights of 0.045, 0.187 and 0.768.

The weights are a rectangle, target by source, and the output has **one row for each query**. The source's length is summed away, so it may be anything. And target position 1 looks mostly at source position 3. There is no diagonal here: "position 1" of one sentence has nothing to do with "position 1" of the other.

<!-- open -->

So cross-attention needs no code of its own. Lesson 1's function does it, given the target for queries and the source for both keys and values:

<!-- zh -->

手算一下第 1 行：三个点积是 0、2、4，分数就是 0、1.414、2.828；取指数得到 1、4.11、16.92，总和 22.03，所以权重是 0.045、0.187、0.768。

权重是一个“目标长度 × 源句长度”的长方形，而输出是**每个查询一行**。源句那一维在求和时消掉了，所以源句多长都行。另外，目标位置 1 看得最多的是源位置 3。这里不存在什么对角线：一句话的“位置 1”和另一句话的“位置 1”毫无关系。

<!-- open -->

所以交叉注意力不需要专门的代码。把目标句当作查询，把源句同时当作键和值，第 1 课的那个函数就能胜任：
"""

# %%
print(compare(attention(target, source, source)[0], output))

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
torch.manual_seed(0)
untrained = make_encoder_decoder(10)
source_ids, target_ids = torch.tensor([[3, 1, 4, 1, 5, 8]]), torch.tensor([[2, 7, 1, 8]])

by_source = who_moves(lambda edited: untrained(edited, target_ids), source_ids)
by_target = who_moves(lambda edited: untrained(source_ids, edited), target_ids)
plot_matrices(
    {tr("Editing the source", "改动源句"): by_source, tr("Editing the target", "改动目标句"): by_target},
    xlabel=tr("token that was edited", "被改动的 token"),
    ylabel=tr("target output that moved", "发生变化的目标输出"),
)

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("Every source token moves every output.", "每个源句 token 都会影响每个输出。"),
        by_source,
    ),
    (
        tr("A target token moves its own and later outputs only.", "目标句的 token 只影响当前及以后的输出。"),
        by_target == causal_mask(4),
    ),
)

# %% [markdown]
r"""
Every source token reaches every output, and the target's triangle is intact. Cross-attention cannot leak the target's future, because no target token ever enters the encoder.

## But a padding mask

This is often summed up as "cross-attention needs no mask". That goes one word too far. Sources in a batch have different lengths, so the short ones are padded, and the encoder outputs a vector for each pad like for any other token.

We add a fourth source position, a pad whose vector happens to be $[3, 3]$.

<!-- zh -->

每个源句 token 都能影响每个输出，而目标句的三角形完好无损。交叉注意力不可能泄漏目标句的未来，因为目标句的 token 根本不会进入编码器。

## 但需要填充掩码

人们常把这一点总结成“交叉注意力不需要掩码”，这就说过头了。同一批源句长短不一，短的要填充，而编码器对填充位置也会照常输出一个向量。

我们添上第四个源位置，它是填充，向量碰巧是 $[3, 3]$。
"""

# %%
padded = torch.cat([source, torch.tensor([[3.0, 3.0]])])
is_real = torch.tensor([True, True, True, False])  # one entry for each key // 每个键一项

careless, careless_weights = attention(target, padded, padded)
careful, careful_weights = attention(target, padded, padded, is_real)

print(tr("with no mask, against no padding:", "无掩码，与不填充相比："), compare(careless, output))
print(tr("with the mask, against no padding:", "有掩码，与不填充相比："), compare(careful, output))
plot_matrices(
    {tr("No mask", "无掩码"): careless_weights, tr("Source padding mask", "源句填充掩码"): careful_weights},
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

We train lesson 2's date translator, with one layer in each stack. In training the decoder is fed the *correct* previous words (**teacher forcing**), so one pass trains every position. In testing it is fed its own.

<!-- zh -->

不加掩码，填充位置就分走了四分之三的权重；一句话怎么翻译，竟要取决于同一批里别的句子有多长。因果掩码切掉的是一个三角形，填充掩码划掉的是一整**列**。于是，编码器-解码器里共有三种注意力，各有各的掩码：

| 注意力 | 查询 | 键和值 | 因果掩码 | 填充掩码 |
| --- | --- | --- | --- | --- |
| 编码器自注意力 | 源句 | 源句 | 不要 | 源句的 |
| 解码器自注意力 | 目标句 | 目标句 | **要** | 目标句的（何时可以省略，见第 6 课） |
| 交叉注意力 | 目标句 | 源句 | 不要 | **源句**的 |

## 翻译时，模型在看哪里

我们来训练第 2 课的日期翻译模型，每个栈一层。训练时喂给解码器的是**正确的**前文（这叫**教师强制**，teacher forcing），所以一次前向就能训练所有位置；测试时喂的则是它自己写出的词。
"""


# %% tags=["varies"]
def translator():
    return translators.encoder_decoder(embedding_std=0.5)


CORRECT = tr("padding only (correct)", "只有填充掩码（正确）")
correct = over_seeds(lambda: translators.trained(translator()), {CORRECT: ()}, SEEDS)
first = correct[CORRECT][0]

_, held_out = dates.split()
written = translators.translate(first, held_out[:3])
for row in range(3):
    print("".join(dates.tokens(held_out.source[row])), "→", *dates.tokens(written[row]))
table("", {tr("Held-out dates right (%)", "留出集译对的比例（%）"): measure(translators.accuracy, correct)}, style=".0f")

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("Each seed gets over 75% of unseen dates right.", "每个种子都能译对 75% 以上没见过的日期。"),
        min(measure(translators.accuracy, correct)[CORRECT]) > 75,
    ),
)

# %% [markdown]
r"""
No one told the model which characters go with which words. Its cross-attention weights, drawn as target by source, are called an **alignment map**.

**Predict.** English runs day, month, year; Chinese runs year (年), month (月), day (日). Where will the dark cells lie?

<!-- zh -->

没有人告诉过模型哪些字对应哪些词。把它的交叉注意力权重按“目标句 × 源句”画出来，就是**对齐图**（alignment map）。

**先猜一猜**：英文的顺序是日、月、年，中文是年、月、日。深色的格子会落在哪里？
"""

# %% tags=["reveal", "varies"]
characters, words, alignment = translators.alignment(first, datetime.date(1932, 7, 14))

title = tr("Cross-attention while writing each word (mean of heads)", "写每个词时的交叉注意力（各头平均）")
plot_matrices({title: alignment}, words, characters, digits=1, **AXES)

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("Over all dates, the first word puts over 45% on the day; an even spread gives 30%.", "在全部日期上，第一个词落在“日”上的权重超过 45%（平均分配是 30%）。"),
        min(measure(translators.weight_on_day, correct)[CORRECT]) > 0.45,
    ),
)

# %% [markdown]
r"""
Read it from the top. The first word looks to the *right* end of the source, at the day; the month looks at the middle; the digits of the year look to the left. Rows such as "of" need nothing from the source, so their weight may lie anywhere. The map is not razor-sharp, either: the encoder has already mixed each character with its neighbours, so a weight says where a vector was fetched from, not all that is in it. The tokens' vectors start as large random numbers (`embedding_std=0.5`) so that each character stays recognisable in its place. Set it to 0.1, and the model translates as well, but its map can be much harder to read.

<!-- open -->

The day takes one, two or three characters, so its place in the source moves. Choose another date, and see whether the first word follows it.

<!-- zh -->

从上往下读：第一个词看的是源句**最右端**的“日”，月份看中间，年份的数字看左边。像 of 这样的词不需要源句提供任何信息，权重落在哪里都有可能。这张图也不是刀切般整齐：编码器已经把每个字和别的字混合过了，所以权重只说明向量是从哪里取来的，并不说明向量里都有什么。我们把 token 向量的随机初值取得比较大（`embedding_std=0.5`），好让每个字在自己的位置上仍然认得出来；改成 0.1，模型照样会翻译，对齐图却可能难懂得多。

<!-- open -->

“日”可能占一个、两个或三个字，它在源句里的位置也跟着移动。换一个日期，看看第一个词是不是跟了过去。
"""


# %% tags=["reveal", "live"]
def align(date):
    return translators.alignment(first, date)


shown = ["1932-07-14", "1955-03-02", "1987-12-25", "2008-08-24", "2041-10-01", "2000-01-30"]
date_figure(align, shown)

# %% [markdown] tags=["needs-kernel"]
r"""
Now type a date of your own. Can you find one that it gets wrong? (Rare patterns, such as the year 2000, are a good bet.)

<!-- zh -->

再输入一个你自己的日期试试。你能找到一个它译错的吗？（不妨试试少见的写法，比如 2000 年。）
"""

# %% tags=["reveal", "needs-kernel"]
date_playground(align)

# %% [markdown]
r"""
## Break it: mask the source causally

A causal mask can land on the source by mistake in two places: in the encoder, or in cross-attention. Each attention layer has an attribute `attend`, the function that it runs, so we can put a wrong one there.

<!-- zh -->

## 弄坏它：给源句加因果掩码

因果掩码可能被错加到源句上，地方有两处：编码器里，或者交叉注意力里。每个注意力层都有一个属性 `attend`，就是它所运行的那个函数，所以我们可以给它换上一个错的。
"""


# %%
def behind_a_triangle(q, k, v, mask, **options):
    triangle = torch.ones(q.shape[-2], k.shape[-2], dtype=torch.bool).tril()
    return attention(q, k, v, mask & triangle, **options)[0]


def spoiled(model, causal_encoder, causal_cross):
    model = copy.deepcopy(model)  # the original stays as it is // 原来的模型保持不变
    model.encoder.causal = causal_encoder
    if causal_cross:
        model.decoder.blocks[0].cross_attention.attend = behind_a_triangle
    return model


# %% [markdown]
r"""
We train each mistake from scratch, so the model has every chance to adapt. Last, we add the triangle to the models that were trained without it. This takes about half a minute.

**Predict.** Rank the three: causal encoder, causal cross-attention, both.

<!-- zh -->

每种错误我们都从头训练，让模型有充分的机会去适应。最后，再给正常训练好的模型事后加上三角形。这大约需要半分钟。

**先猜一猜**：因果编码器、因果交叉注意力、两者都加，请给这三种情况排个名次。
"""

# %% tags=["reveal", "varies"]
mistakes = {
    tr("causal encoder", "因果编码器"): (True, False),
    tr("causal cross-attention", "因果交叉注意力"): (False, True),
    tr("both", "两者都加"): (True, True),
}


def trained_with(causal_encoder, causal_cross):
    return translators.trained(spoiled(translator(), causal_encoder, causal_cross))


models = correct | over_seeds(trained_with, mistakes, SEEDS)
models[tr("triangle added after training", "训练之后才加三角形")] = [spoiled(m, False, True) for m in correct[CORRECT]]

accuracy = measure(translators.accuracy, models)
plot_bars(accuracy, xlabel=tr("dates right (%); a dot for each seed", "留出集译对的比例（%），每个点是一个种子"), ylabel=tr("mask on the source", "源句上的掩码"))

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
by_mask = torch.tensor(list(accuracy.values()))
first_words = torch.stack([translators.translate(m, held_out)[:, 0] for m in list(models.values())[3]])
blind_guess = held_out.target[:, 1].bincount().max() / len(held_out)
claims(
    (
        tr("A causal encoder still averages over 75%.", "因果编码器平均仍在 75% 以上。"),
        by_mask[1].mean() > 75,
    ),
    (
        tr("Causal cross-attention averages over 35%.", "因果交叉注意力平均在 35% 以上。"),
        by_mask[2].mean() > 35,
    ),
    (
        tr("With both, or added after training, under 12% are right.", "两者都加，或训练之后才加，译对的不到 12%。"),
        by_mask[3:] < 12,
    ),
    (
        tr("With both, the first word is no better than a blind guess.", "两者都加时，第一个词不比瞎猜强。"),
        (first_words == held_out.target[:, 1]).float().mean(dim=1) < blind_guess + 0.05,
    ),
)

# %% [markdown]
r"""
- **A causal encoder** costs little on this task. Cross-attention still sees every source position, and can gather what it needs. A decoder-only model reads its prompt in just this way.
- **Causal cross-attention** does surprisingly well, though it depends on the seed. The first word sees only source position 1, so the two-way encoder learns to smuggle the day into that one vector. A model that works round a bug is how a bug survives for months.
- **With both**, no path leads from the day to the first word. That word is no better than a blind guess, and more training cannot help.
- **Added after training**, the triangle is just as fatal: it hides the very cells that the model had learned to read.

Lesson 1's bug showed too much and made the loss look too good. This one shows too little: at best the model works round it, and at worst it cannot learn the task.

## Recap

- Cross-attention is the same formula, with queries from the target and keys and values from the source. Its weights are target × source, and its output is as long as the target.
- It takes no causal mask, because the whole source exists before the first word is written.
- It does take the source's padding mask.
- Alignment is learned, and need not run along the diagonal.

The exercises take up the question of why the source has no future. So far we have asked only who sees what. Lesson 4 turns to the wiring around attention, which decides whether a deep stack trains at all.

<!-- zh -->

- **因果编码器**在这个任务上损失不大。交叉注意力仍然看得到每个源位置，需要什么可以自己去取。纯解码器读提示时，用的正是这种方式。
- **因果交叉注意力**的成绩好得出人意料，不过要看种子。第一个词只能看源位置 1，于是双向的编码器学会了把“日”的信息夹带进那一个向量里。模型自己绕过了 bug，这样的 bug 最容易一藏就是几个月。
- **两者都加**，从“日”到第一个词就再也没有通路了。这个词不比瞎猜强，再训练多久也没用。
- **训练之后才加**的三角形同样致命：它挡住的，正是模型已经学会去读的那些格子。

第 1 课的 bug 是看得太多，让损失好得离谱；这一课的 bug 是看得太少：运气好，模型能绕过去；运气不好，任务就根本学不会。

## 小结

- 交叉注意力用的还是那个公式，只是查询来自目标句，键和值来自源句。权重的形状是“目标 × 源”，输出和目标句一样长。
- 它不加因果掩码，因为写第一个词之前，整个源句就已经存在了。
- 它要加源句的填充掩码。
- 对齐是学出来的，不一定沿着对角线。

本课练习对应一道思考题：源句为什么没有“未来”。到目前为止，我们只关心谁能看到谁。第 4 课转向注意力周围的连线，它决定了一个很深的栈能不能训练起来。
"""

# %% [markdown]
r"""
## Further reading

- Sutskever et al. (2014), [Sequence to Sequence Learning with Neural Networks](https://arxiv.org/abs/1409.3215). This encoder-decoder has no attention: it reads one token at a time with a recurrent network (an LSTM), and passes the whole source to the decoder as one vector of fixed size. Compare it with your causal cross-attention experiment, in which the first word also had only one source vector to read.
- Bahdanau et al. (2014), [Neural Machine Translation by Jointly Learning to Align and Translate](https://arxiv.org/abs/1409.0473). Here the decoder takes a new weighted average of the source, the context vector, for each word that it writes; the scores come from a small network, the alignment model, instead of a dot product. Figure 3 shows alignment maps from English to French, which you can read as you read those of the dates.
- Vaswani et al. (2017), [Attention Is All You Need](https://arxiv.org/abs/1706.03762). In Figure 1, which is read from bottom to top, find the three attentions of this lesson's table. The one that receives the encoder's output is our cross-attention, which the paper calls encoder-decoder attention.
- Jain and Wallace (2019), [Attention is not Explanation](https://arxiv.org/abs/1902.10186). You saw that a model can translate well and still have a map that is hard to read. Working mainly with recurrent models on tasks such as classification, the authors find that very different attention weights often give nearly the same prediction.

<!-- zh -->

## 延伸阅读

- Sutskever 等（2014），[Sequence to Sequence Learning with Neural Networks](https://arxiv.org/abs/1409.3215)。这个编码器-解码器没有注意力：它用一种循环神经网络（LSTM）逐个读入 token，把整个源句压缩成一个定长向量交给解码器。可以对照本课给交叉注意力加因果掩码的实验，那时译文的第一个词同样只能读到一个源句向量。
- Bahdanau 等（2014），[Neural Machine Translation by Jointly Learning to Align and Translate](https://arxiv.org/abs/1409.0473)。文中的解码器每生成一个词，都对源句重新做一次加权平均，得到上下文向量（context vector）；分数不用点积计算，而由一个称为对齐模型（alignment model）的小网络给出。图 3 是英译法的对齐图，读法与本课日期翻译的对齐图相同。
- Vaswani 等（2017），[Attention Is All You Need](https://arxiv.org/abs/1706.03762)。请自下而上地看图 1，找出本课表格里的三种注意力。接收编码器输出的那一个就是交叉注意力（cross-attention），文中称为编码器-解码器注意力（encoder-decoder attention）。
- Jain 和 Wallace（2019），[Attention is not Explanation](https://arxiv.org/abs/1902.10186)。本课提到，模型译得好，对齐图却未必容易读懂。作者主要用循环神经网络在分类等任务上做实验，发现差别很大的注意力权重往往能给出几乎相同的预测。
"""
