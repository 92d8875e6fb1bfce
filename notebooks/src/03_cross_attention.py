# %% [markdown]
r"""
# 3 · Cross-attention

In lesson 2, an encoder read a date such as `1 9 3 2 year 7 month 10 4 day`, and a decoder generated "fourteenth of July nineteen thirty two". To generate the *first* word of this target, the decoder must look at the *last* tokens of the source. **In lesson 1, looking at later tokens leaked the answer. Why is it allowed here?**

In about 40 minutes you will be able to:

- compute cross-attention by hand, and give the shape of every tensor in it;
- say which mask it needs, and which it must not have;
- read a trained translator's alignment map;
- predict what goes wrong when the source gets a causal mask.

<!-- zh -->

# 3 · 交叉注意力

第 2 课里，编码器读入“一九三二年七月十四日”，解码器生成 fourteenth of July nineteen thirty two。要生成目标句（target）的**第一个**词，解码器必须看到源句（source）的**最后**几个 token。**在第 1 课里，看到后面的 token 会泄漏答案，为什么这里却可以**？

用大约 40 分钟，你将学会：

- 手算交叉注意力，并说出其中每个张量的形状；
- 说明它需要哪种掩码，不能加哪种掩码；
- 读懂训练好的翻译模型的对齐图；
- 预判给源句加上因果掩码的后果。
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
from lecture_lib.display.model_diagrams import decoder_map, encoder_decoder
from lecture_lib.display.results import claims, compare, show, table
from lecture_lib.experiments import dates, translators
from lecture_lib.experiments.runs import measure, over_seeds
from lecture_lib.experiments.inspection import who_moves
from lecture_lib.language import tr

set_language(tr("en", "zh"))
SEEDS = range(3)

# %%
decoder_map("attention")

# %% [markdown]
r"""
In this decoder, attention reads only the decoder's own tokens. A translator adds two things to it: an encoder for the source, and a second attention in every decoder layer, between the highlighted one and the feed-forward network (FFN). That second attention is the subject of this lesson.

<!-- zh -->

在图中的解码器里，注意力只读取解码器自己的 token。翻译模型在此基础上增加两个部分：一个读取源句的编码器，以及解码器每一层中的第二个注意力，它位于图中突出显示的注意力与前馈网络（FFN）之间。本课讨论的就是这第二个注意力。
"""

# %% [markdown]
r"""
## The same formula, two sequences

In self-attention, the queries, keys and values all come from one sequence. In **cross-attention**, the queries come from the target, and the keys and values come from the encoder's output for the source. The formula is still the scaled dot-product attention of lesson 1, where $d_k$ is the number of features in a key:

$$\text{output} = \operatorname{softmax}\!\left(\frac{Q_\text{target}\, K_\text{source}^\top}{\sqrt{d_k}}\right) V_\text{source}$$

Take two target positions and three source positions, with $d_k = 2$. Let $W_Q$, $W_K$ and $W_V$ be identity matrices, so that the vectors serve directly as queries, keys and values.

**Predict.** What shape do the attention weights have? Does the output have two rows or three?

<!-- zh -->

## 同一个公式，两个序列

在自注意力（self-attention）中，查询、键、值都来自同一个序列。在**交叉注意力**（cross-attention）中，查询来自目标句，键和值来自编码器对源句的输出。公式仍然是第 1 课的缩放点积注意力（scaled dot-product attention），其中 $d_k$ 是一个键的特征数：

$$\text{output} = \operatorname{softmax}\!\left(\frac{Q_\text{target}\, K_\text{source}^\top}{\sqrt{d_k}}\right) V_\text{source}$$

取两个目标位置、三个源位置，$d_k = 2$。令 $W_Q$、$W_K$、$W_V$ 都是单位矩阵，这样各个向量就直接充当查询、键和值。

**先猜一猜**：注意力权重是什么形状？输出是两行还是三行？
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

The weights have the shape `(n_target, n_source)`, and the output has **one row for each query**. Each row is a weighted average over the source, so the source can have any length. Notice also that target position 1 looks mostly at source position 3. The diagonal has no special meaning here, because rows and columns belong to different sentences.

<!-- open -->

Cross-attention needs no code of its own. We call lesson 1's function with the target as the queries, and the source as both the keys and the values:

<!-- zh -->

手算第 1 行：三个点积是 0、2、4，分数就是 0、1.414、2.828；取指数得到 1、4.11、16.92，总和为 22.03，所以权重是 0.045、0.187、0.768。

权重的形状是 `(n_target, n_source)`，而输出是**每个查询一行**。每一行都是对源句的加权平均，所以源句可以是任意长度。还要注意，目标位置 1 的权重主要落在源位置 3 上。行和列属于不同的句子，因此对角线在这里没有特殊含义。

<!-- open -->

交叉注意力不需要专门的代码。调用第 1 课的函数，把目标句作为查询，把源句同时作为键和值即可：
"""

# %%
print(compare(attention(target, source, source)[0], output))

# %%
encoder_decoder()

# %% [markdown]
r"""
The diagram shows where this happens in the whole model. Follow the arrows into the highlighted cross-attention: Q comes from the decoder, while K and V come from the top of the encoder.

## No causal mask

The causal mask of lesson 1 serves one rule: **in training, do not use anything that will be missing when the model generates.** When the translator generates its first word, the rest of the *target* does not exist yet. The whole *source* does exist, because it is the input. So the source needs no causal mask.

We repeat lesson 1's test on an encoder-decoder with random weights: we edit one token at a time, and see which target outputs change.

<!-- zh -->

上图画出了交叉注意力在整个模型中的位置。请看进入它的箭头：Q 来自解码器，K 和 V 来自编码器的顶层。

## 不需要因果掩码

第 1 课的因果掩码（causal mask）是为了遵守一条原则：**训练时不能使用生成时得不到的信息**。翻译模型生成第一个词时，**目标句**的其余部分还不存在；而**源句**是输入，此时已经完整给出。所以源句不需要因果掩码。

我们对一个随机权重的编码器-解码器重复第 1 课的检验：每次改动一个 token，观察目标句的哪些输出发生变化。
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
    ylabel=tr("target output that changed", "发生变化的目标输出"),
)

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("Every source token changes every output.", "每个源句 token 都会影响每个输出。"),
        by_source,
    ),
    (
        tr("A target token changes its own and later outputs only.", "目标句的 token 只影响当前及以后的输出。"),
        by_target == causal_mask(4),
    ),
)

# %% [markdown]
r"""
On the left, every source token affects every output. On the right, the pattern is still causal. Cross-attention cannot leak later target tokens, because no target token ever enters the encoder.

## The source needs a padding mask

You may read that "cross-attention needs no mask". That is true only of the causal mask. The sources in a batch have different lengths, so the shorter ones are padded. The encoder outputs a vector for each padding token, or **pad**, as it does for any other token.

To see the effect, we add a fourth source position to the hand example: a pad whose vector happens to be $[3, 3]$.

<!-- zh -->

左图中，源句的每个 token 都会影响所有输出；右图则仍然是因果的。交叉注意力不可能泄漏目标句的后文，因为目标句的 token 从不进入编码器。

## 源句需要填充掩码

有一种说法是“交叉注意力不需要掩码”，这只对因果掩码成立。同一批次（batch）的源句长短不一，较短的需要填充（padding），而编码器对填充位置也会照常输出一个向量。

为了观察它的影响，我们给手算的例子加上第四个源位置：它是填充，向量恰好是 $[3, 3]$。
"""

# %%
padded = torch.cat([source, torch.tensor([[3.0, 3.0]])])
is_real = torch.tensor([True, True, True, False])  # one entry for each key // 每个键一项

unmasked, unmasked_weights = attention(target, padded, padded)
masked, masked_weights = attention(target, padded, padded, is_real)

print(tr("no mask, compared with no padding:", "无掩码，与不填充相比："), compare(unmasked, output))
print(tr("padding mask, compared with no padding:", "有掩码，与不填充相比："), compare(masked, output))
plot_matrices(
    {tr("No mask", "无掩码"): unmasked_weights, tr("Source padding mask", "源句填充掩码"): masked_weights},
    columns=["1", "2", "3", tr("pad", "填充")],
    **AXES,
)

# %% [markdown]
r"""
Without the mask, this pad takes three quarters of the weight. A sentence's translation would then depend on the lengths of the other sentences in its batch. The **padding mask** hides the pad's whole column, and the output is the same as with no padding. An encoder-decoder thus has three kinds of attention, each with its own mask:

| Attention | Queries | Keys and values | Causal mask | Padding mask |
| --- | --- | --- | --- | --- |
| Encoder self-attention | source | source | no | the source's |
| Decoder self-attention | target | target | **yes** | the target's (lesson 6 says when it can be left out) |
| Cross-attention | target | source | no | the **source's** |

## Where a trained translator looks

We train lesson 2's date translator, with one layer in each stack. As in lesson 1, training uses teacher forcing: the decoder is given the *correct* earlier words, so one forward pass trains every position. In the test below, it must continue from the words that it has generated itself.

We give the **token embeddings**, the learned vectors that stand for the tokens at the input, large initial values (`embedding_std=0.5`). This helps each position to keep its own token. When you have read this section, try lesson 2's value of 0.1 in the notebook, and compare the pictures below.

<!-- zh -->

不加掩码时，这个填充位置占去了四分之三的权重，一句话的译文就会受到同一批次中其他句子长度的影响。**填充掩码**（padding mask）遮住填充所在的整列，输出便与不填充时相同。于是，编码器-解码器中共有三种注意力，各有各的掩码：

| 注意力 | 查询 | 键和值 | 因果掩码 | 填充掩码 |
| --- | --- | --- | --- | --- |
| 编码器自注意力 | 源句 | 源句 | 不需要 | 源句的 |
| 解码器自注意力 | 目标句 | 目标句 | **需要** | 目标句的（何时可以省略，见第 6 课） |
| 交叉注意力 | 目标句 | 源句 | 不需要 | **源句**的 |

## 翻译时，模型在看哪里

我们来训练第 2 课的日期翻译模型，编码器和解码器各一层。与第 1 课一样，训练采用教师强制（teacher forcing）：输入解码器的是**正确的**前文，所以一次前向传播就能训练所有位置。而在下面的测试中，模型必须接着自己生成的词继续生成。

我们把 **token 嵌入**（token embedding，即输入端代表各个 token 的可学习向量）的初始值设得较大（`embedding_std=0.5`），这有助于每个位置保留自身 token 的信息。读完本节后，不妨在笔记本里把它改成第 2 课的 0.1，再比较下面的图。
"""


# %% tags=["varies"]
def translator():
    return translators.encoder_decoder(embedding_std=0.5)


CORRECT = tr("padding only (correct)", "只有填充掩码（正确）")
correct = over_seeds(lambda: translators.trained(translator()), {CORRECT: ()}, SEEDS)
first = correct[CORRECT][0]

_, held_out = dates.split()
generated = translators.translate(first, held_out[:3])
for row in range(3):
    print(dates.spell(held_out.source[row]), "→", dates.spell(generated[row]))
table("", {tr("Held-out accuracy (%)", "留出集准确率（%）"): measure(translators.accuracy, correct)}, style=".0f")

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("Each seed translates over 75% of the held-out dates correctly.", "每个种子都能译对留出集中 75% 以上的日期。"),
        min(measure(translators.accuracy, correct)[CORRECT]) > 75,
    ),
)

# %% [markdown]
r"""
The training data never says which source tokens belong to which English word. To see what the model has learned, we draw its cross-attention weights, with a row for each generated word and a column for each source token. This picture is called an **alignment map**.

**Predict.** The source is `1 9 3 2 year 7 month 10 4 day`, and the target is "fourteenth of July nineteen thirty two". Where will the large weights lie?

<!-- zh -->

训练数据从未标明哪些汉字对应哪个英文单词。为了观察模型学到了什么，我们画出它的交叉注意力权重：每个生成的词占一行，源句的每个 token 占一列。这种图叫**对齐图**（alignment map）。

**先猜一猜**：源句是“一九三二年七月十四日”，目标句是 fourteenth of July nineteen thirty two。较大的权重会落在哪里？
"""

# %% tags=["reveal", "varies"]
source_tokens, words, alignment = translators.spelled_alignment(first, datetime.date(1932, 7, 14))

title = tr("Cross-attention for each generated word (mean of heads)", "生成每个词时的交叉注意力（各头平均）")
plot_matrices({title: alignment}, words, source_tokens, digits=1, **AXES)

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("On average, the first word puts over 45% of its weight on the day; an even spread gives 30%.", "平均而言，第一个词落在“几日”部分的权重超过 45%（平均分配是 30%）。"),
        min(measure(translators.weight_on_day, correct)[CORRECT]) > 0.45,
    ),
)

# %% [markdown]
r"""
Read it from the top. "Fourteenth" looks at the *end* of the source, at `10 4 day`. "July" looks mostly at `7 month`, and the words of the year look at its digits, at the start. A word such as "of" needs nothing from the source, so its weights may lie anywhere.

Read such maps with care. The encoder has already mixed information between the source positions, so a weight shows which *position* was read, and not which token the information came from. With smaller token embeddings, the model still translates well, but "thirty" may no longer look at `3`.

<!-- open -->

The month and the day vary in length, so the day is not always at the same positions. Choose another date, and see whether the first word still finds it.

<!-- zh -->

从上往下读：fourteenth 看的是源句**末尾**的“十四日”，July 主要看“七月”，表示年份的词则看句首的数字。of 这样的词不需要源句的任何信息，它的权重可能落在任何位置。

解读这类图时要谨慎。编码器已经混合了源句各个位置的信息，所以权重只表明读取了哪个**位置**，并不表明信息来自哪个 token。如果 token 嵌入的初始值较小，模型仍然译得很好，但 thirty 看的可能就不再是“三”了。

<!-- open -->

月和日的字数都不固定，所以“几日”在源句中的位置也会变化。换一个日期，看看第一个词是否仍能找到它。
"""


# %% tags=["reveal", "live"]
def align(date):
    return translators.spelled_alignment(first, date)


shown = ["1932-07-14", "1955-03-02", "1987-12-25", "2008-08-24", "2041-10-01", "2000-01-30"]
date_figure(align, shown)

# %% [markdown] tags=["needs-kernel"]
r"""
<!-- open -->

Now type a date of your own, as year-month-day. Can you find one that the model translates wrongly? Try a pattern that is rare in the training data, such as the year 2000.

<!-- zh -->

<!-- open -->

再按年、月、日的顺序输入一个日期。你能找到模型译错的日期吗？可以试试训练数据中少见的形式，比如 2000 年。
"""

# %% tags=["reveal", "needs-kernel"]
date_playground(align)

# %% [markdown]
r"""
## Break it: a causal mask on the source

By mistake, a causal mask can be applied to the source in two places: in the encoder, or in cross-attention. In the second case, target position $t$ sees only the source positions up to $t$. Each attention layer runs the function in its attribute `attend`, so we can put a faulty function there.

<!-- zh -->

## 错误实验：给源句加因果掩码

有两个地方可能给源句误加因果掩码：编码器和交叉注意力。在后一种情况下，目标位置 $t$ 只能看到源句的前 $t$ 个位置。每个注意力层运行的都是其属性 `attend` 所存的函数，所以我们可以把它换成一个有错误的函数。
"""


# %%
def causal_attention(q, k, v, mask, **options):
    causal = torch.ones(q.shape[-2], k.shape[-2], dtype=torch.bool).tril()
    return attention(q, k, v, mask & causal, **options)[0]


def with_mistake(model, causal_encoder, causal_cross):
    model = copy.deepcopy(model)  # the original stays as it is // 原来的模型保持不变
    model.encoder.causal = causal_encoder
    if causal_cross:
        model.decoder.blocks[0].cross_attention.attend = causal_attention
    return model


mistakes = {
    tr("causal encoder", "因果编码器"): (True, False),
    tr("causal cross-attention", "因果交叉注意力"): (False, True),
    tr("both", "两者都加"): (True, True),
}


# %% [markdown]
r"""
We train new models with each mistake, so that they can adapt to it. We also add the causal mask to the cross-attention of the models that were trained correctly. This takes about half a minute.

**Predict.** Put these in order of accuracy: a causal encoder, causal cross-attention, and both together.

<!-- zh -->

我们带着每种错误从头训练，让模型有机会适应它。此外，再给正常训练好的模型的交叉注意力补加因果掩码。这大约需要半分钟。

**先猜一猜**：因果编码器、因果交叉注意力、两者都加，请按准确率给这三种情况排序。
"""


# %% tags=["reveal", "varies"]
def trained_with(causal_encoder, causal_cross):
    return translators.trained(with_mistake(translator(), causal_encoder, causal_cross))


models = correct | over_seeds(trained_with, mistakes, SEEDS)
LATE = tr("causal cross-attention,\nadded after training", "因果交叉注意力，\n训练之后才加")
models[LATE] = [with_mistake(model, False, True) for model in correct[CORRECT]]

accuracy = measure(translators.accuracy, models)
plot_bars(
    accuracy,
    xlabel=tr("held-out accuracy (%); a dot for each seed", "留出集准确率（%），每个点是一个种子"),
    ylabel=tr("mask on the source", "源句上的掩码"),
)

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
by_mask = torch.tensor(list(accuracy.values()))
first_words = torch.stack([translators.translate(m, held_out)[:, 0] for m in list(models.values())[3]])
best_constant = held_out.target[:, 1].bincount().max() / len(held_out)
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
        tr("With both, or added after training, under 12% are correct.", "两者都加，或训练之后才加，译对的不到 12%。"),
        by_mask[3:] < 12,
    ),
    (
        tr("With both, the first word is no better than always guessing the commonest one.", "两者都加时，第一个词的准确率不高于总猜最常见的词。"),
        (first_words == held_out.target[:, 1]).float().mean(dim=1) < best_constant + 0.05,
    ),
)

# %% [markdown]
r"""
- **A causal encoder** loses little on this task. Cross-attention still sees every source position. A decoder-only model also reads its prompt causally.
- **Causal cross-attention** does surprisingly well, although the result depends on the seed. The first word sees only source position 1, so the bidirectional encoder must have learned to copy the day into that position. Such a bug is hard to find, because the model partly makes up for it.
- **With both**, no path leads from the day to the first word. The model can only guess that word, and more training cannot help.
- **Added after training**, the mask also makes nearly every translation wrong. It hides the positions that the model had learned to read.

The missing mask of lesson 1 let the model see too much, and made its loss look too good. This mask lets it see too little. At best the model learns another way to get the information, and at worst it cannot learn the task.

## Recap

- Cross-attention is scaled dot-product attention with queries from the target, and keys and values from the source. Its weights are `(n_target, n_source)`, and its output is as long as the target.
- It needs no causal mask, because the whole source exists before the first word is generated.
- It does need the source's padding mask.
- Alignment is learned, and need not follow the diagonal.

In the exercises, you build the mask for cross-attention and fix a faulty version. So far we have asked which positions can see which. Lesson 4 turns to the residual connections and norms around attention, which affect whether a deep stack can be trained.

<!-- zh -->

- **因果编码器**在这个任务上影响不大，因为交叉注意力仍然看得到每个源位置。纯解码器读取提示时，同样是因果的。
- **因果交叉注意力**的准确率出人意料地高，不过结果因种子而异。第一个词只能看到源位置 1，可见双向的编码器学会了把“几日”的信息复制到这个位置。模型部分地弥补了错误，这类错误因此很难发现。
- **两者都加**，“几日”的信息就没有任何途径到达第一个词。模型只能猜测这个词，训练再久也无济于事。
- **训练之后才加**掩码，也会使译文几乎全错，因为它遮住的正是模型已经学会读取的位置。

第 1 课漏掉掩码，模型看到的太多，损失低得反常；本课多加掩码，模型看到的太少。此时，模型或许能学会从别的途径获得信息，也可能根本学不会这个任务。

## 小结

- 交叉注意力仍是缩放点积注意力，只是查询来自目标句，键和值来自源句。权重的形状是 `(n_target, n_source)`，输出与目标句等长。
- 它不需要因果掩码，因为生成第一个词之前，整个源句已经给出。
- 它需要源句的填充掩码。
- 对齐关系是学出来的，不一定沿着对角线。

在练习中，你将构造交叉注意力的掩码，并改正一段有错误的实现。到目前为止，我们讨论的都是哪些位置能看到哪些位置。第 4 课转向注意力周围的残差连接和归一化，它们关系到很深的堆叠（stack）能否训练起来。
"""

# %% [markdown]
r"""
## Further reading

- Sutskever et al. (2014), [Sequence to Sequence Learning with Neural Networks](https://arxiv.org/abs/1409.3215). This encoder-decoder has no attention: it reads one token at a time with a recurrent network (an LSTM), and passes the whole source to the decoder as one vector of fixed size. Compare it with your causal cross-attention experiment, in which the first word also had only one source vector to read.
- Bahdanau et al. (2014), [Neural Machine Translation by Jointly Learning to Align and Translate](https://arxiv.org/abs/1409.0473). Here the decoder takes a new weighted average of the source, the context vector, for each word that it generates; the scores come from a small network, the alignment model, instead of a dot product. Figure 3 shows alignment maps from English to French, which you can read as you read those of the dates.
- Vaswani et al. (2017), [Attention Is All You Need](https://arxiv.org/abs/1706.03762). In Figure 1, which is read from bottom to top, find the three attentions of this lesson's table. The one that receives the encoder's output is our cross-attention, which the paper calls encoder-decoder attention.
- Jain and Wallace (2019), [Attention is not Explanation](https://arxiv.org/abs/1902.10186). This lesson warned that a weight shows only which position was read. Working mainly with recurrent models on tasks such as classification, the authors find that very different attention weights often give nearly the same prediction.

<!-- zh -->

## 延伸阅读

- Sutskever 等（2014），[Sequence to Sequence Learning with Neural Networks](https://arxiv.org/abs/1409.3215)。这个编码器-解码器没有注意力：它用一种循环神经网络（LSTM）逐个读入 token，把整个源句压缩成一个定长向量交给解码器。可以对照本课给交叉注意力加因果掩码的实验，那时译文的第一个词同样只能读到一个源句向量。
- Bahdanau 等（2014），[Neural Machine Translation by Jointly Learning to Align and Translate](https://arxiv.org/abs/1409.0473)。文中的解码器每生成一个词，都对源句重新做一次加权平均，得到上下文向量（context vector）；分数不用点积计算，而由一个称为对齐模型（alignment model）的小网络给出。图 3 是英译法的对齐图，读法与本课日期翻译的对齐图相同。
- Vaswani 等（2017），[Attention Is All You Need](https://arxiv.org/abs/1706.03762)。请自下而上地看图 1，找出本课表格里的三种注意力。接收编码器输出的那一个就是交叉注意力，文中称为编码器-解码器注意力（encoder-decoder attention）。
- Jain 和 Wallace（2019），[Attention is not Explanation](https://arxiv.org/abs/1902.10186)。本课提醒过，权重只表明读取了哪个位置。作者主要用循环神经网络在分类等任务上做实验，发现差别很大的注意力权重往往能给出几乎相同的预测。
"""
