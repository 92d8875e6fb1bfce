# %% [markdown]
r"""
# 2 · Three architectures

Lesson 1 ran attention with and without the causal mask. That choice, and one extra kind of attention, are the main differences in structure between BERT, GPT and the original Transformer. The three are also trained on different tasks. **If a model can read a text in both directions, it has more context. Why, then, do nearly all large language models read in one direction only?**

In about 50 minutes you will be able to:

- draw an encoder, a decoder-only model and an encoder-decoder, and say how each is trained;
- say what the causal mask costs, and at which positions;
- rewrite a task as one text, and choose which tokens count in the loss;
- compare architectures by parameters, compute and accuracy.

<!-- zh -->

# 2 · 三种架构

第 1 课比较了加与不加因果掩码（causal mask）的注意力。BERT、GPT 和最初的 Transformer 在结构上的主要区别，就在于是否使用这个掩码，以及是否多一种注意力。此外，三者的训练任务也不相同。**双向阅读能利用更多的上下文，为什么大语言模型却几乎都是单向的**？

用大约 50 分钟，你将学会：

- 画出编码器、纯解码器和编码器-解码器，并说明它们各自如何训练；
- 说明因果掩码的代价是什么，由哪些位置承担；
- 把一个任务改写成一段文本，并决定哪些 token 计入损失；
- 从参数量、计算量和准确率三方面比较架构。
"""

# %%
from functools import partial

import torch
import torch.nn.functional as F

from lecture_lib import causal_mask, make_decoder, make_encoder, make_encoder_decoder
from lecture_lib import next_token_loss, set_language, token_losses, train
from lecture_lib.display.figures import plot_bars, plot_matrices
from lecture_lib.display.live_figures import mask_figure
from lecture_lib.display.model_diagrams import decoder_map, three_architectures
from lecture_lib.display.results import claims, table
from lecture_lib.experiments import dates, toy_language, translators
from lecture_lib.experiments.corpus import Vocabulary
from lecture_lib.experiments.runs import measure, over_seeds
from lecture_lib.experiments.inspection import count_flops, count_parameters
from lecture_lib.language import tr

set_language(tr("en", "zh"))
SEEDS = range(3)

# %%
decoder_map("attention", "head")

# %% [markdown]
r"""
This is the decoder of lesson 1, read from bottom to top. This lesson changes the two highlighted parts: which positions attention may see, and what the **output head** at the top is asked to predict. That head is the last linear layer, which gives the logits; it is not an attention head.

<!-- zh -->

这是第 1 课的解码器，自下而上阅读。本课要改变图中突出显示的两个部分：注意力能看到哪些位置，以及顶部的**输出头**要预测什么。输出头是给出 logits 的最后一个线性层，与注意力头无关。
"""

# %% [markdown]
r"""
## Three ways to use a stack

A series of Transformer layers is called a **stack**. A model that turns one text into another calls its input the **source** and its output the **target**. There are three classic architectures:

<!-- zh -->

## 堆叠的三种用法

依次相连的若干 Transformer 层（每一层也叫一个“块”）叫作一个**堆叠**（stack）。把一段文本转换成另一段文本时，输入叫**源句**（source），输出叫**目标句**（target）。经典的架构有三种：
"""

# %%
three_architectures()

# %% [markdown]
r"""
Compare the attention in each stack. Only the encoder-decoder has **cross-attention**, through which the target reads the source; lesson 3 studies it.

| Architecture | Self-attention | Trained to | Typical use |
| --- | --- | --- | --- |
| **Encoder** (BERT) | **bidirectional**: every position sees every position | recover hidden tokens | label or compare texts |
| **Decoder-only** (GPT, LLaMA) | causal: a position sees itself and the past | predict the next token | continue a text |
| **Encoder-decoder** (the original Transformer, T5) | bidirectional on the source, causal on the target | predict the next token of the target | translate or summarise |

An encoder cannot be trained to predict the next token: as in lesson 1, it would copy that token from its input. BERT therefore uses **masked language modelling**. Some input tokens are replaced by a special token, `[MASK]`, and the model must recover them from the words on both sides. Given "today Ann helps `[MASK]` so Bob thanks Ann", it should predict "Bob" at the fourth position. Nothing leaks, because that token has been removed from the input. This "mask" is a token, and is not an attention mask. BERT scores only 15% of a text's positions in this way, while next-token prediction scores nearly all of them.

To compare who sees what, put the French source "merci mille fois" and its target "many thanks" in one row of five tokens. Each architecture then becomes a 5 × 5 mask.

<!-- zh -->

请比较各个堆叠中的注意力。只有编码器-解码器带有**交叉注意力**（cross-attention），目标句通过它读取源句，详见第 3 课。

| 架构 | 自注意力 | 训练目标 | 典型用途 |
| --- | --- | --- | --- |
| **编码器**（encoder，如 BERT） | **双向**（bidirectional）：所有位置互相可见 | 还原被遮住的 token | 文本分类、文本比较 |
| **纯解码器**（decoder-only，如 GPT、LLaMA） | 因果：只能看到自己和前文 | 预测下一个 token | 续写文本 |
| **编码器-解码器**（encoder-decoder，如最初的 Transformer、T5） | 源句双向，目标句因果 | 预测目标句的下一个 token | 翻译、摘要 |

编码器不能用“预测下一个 token”来训练，因为它会像第 1 课那样，直接从输入里抄到答案。BERT 因此采用**掩码语言建模**（masked language modelling）：把输入中的一部分 token 换成特殊的 `[MASK]`，让模型根据左右两侧的上下文还原它们。例如，输入“今天 小红 帮助 `[MASK]` 所以 小明 感谢 小红”，模型应在第四个位置预测出“小明”。这个 token 已经从输入中去掉，所以不存在泄漏。注意，这里的“掩码”是一个 token，并非注意力掩码。BERT 只在一段文本 15% 的位置上计算这种损失，而预测下一个 token 几乎能用上所有位置。

为了比较各个位置的可见范围，我们把源句“非常 感谢 您”和目标句“many thanks”排成一行，共五个 token。这样，每种架构都可以画成一张 5 × 5 的掩码。
"""

# %%
ENCODER, DECODER, BOTH = tr(("encoder", "decoder-only", "encoder-decoder"), ("编码器", "纯解码器", "编码器-解码器"))
tokens = tr("merci mille fois many thanks", "非常 感谢 您 many thanks").split()
everything = torch.ones(5, 5, dtype=torch.bool)

two_stacks = torch.zeros(5, 5, dtype=torch.bool)
two_stacks[:3, :3] = True  # the encoder: source sees source // 编码器：源句看源句
two_stacks[3:, 3:] = causal_mask(2)  # the decoder: target sees its past // 解码器：目标句看自己的过去
two_stacks[3:, :3] = True  # cross-attention: target sees source // 交叉注意力：目标句看源句

plot_matrices({ENCODER: everything, DECODER: causal_mask(5), BOTH: two_stacks}, tokens, tokens)

# %% [markdown]
r"""
The middle and right masks differ in just three cells, where a source token sees a later source token. A single stack can be given the right-hand mask too. It is then called a **prefix LM** (language model), and its **prefix mask** is bidirectional inside the prefix and causal after it.

In the figure below, move the prefix length from 0 to 8, and the causal mask becomes bidirectional. The other slider adds **padding**: extra tokens that make all texts in a batch equally long. They are not part of the text, so a **padding mask** hides their columns.

<!-- zh -->

中图和右图只差三格，即源句的 token 看到源句后文的那三格。单个堆叠也可以使用右图的掩码，这样的模型叫**前缀语言模型**（prefix LM），它的**前缀掩码**（prefix mask）在前缀内部是双向的，在前缀之后是因果的。

在下图中把前缀长度从 0 拖到 8，因果掩码就逐步变成了双向掩码。另一个滑块用来加入**填充**（padding），即为了让同一批次（batch）的文本等长而补上的 token。填充不属于文本，所以要用**填充掩码**（padding mask）遮住它们所在的列。
"""

# %% tags=["live"]
mask_figure()

# %% [markdown]
r"""
## What the causal mask costs

"Apple" can be a fruit or a company. It is often said that attention finds the meaning of such a word from its context. But suppose that the word comes *first*:

- Apple shares rose very fast.
- Apple juice tastes very sweet.

We give both sentences to the same stack, and measure the distance between their output vectors at each position. In the notebook, you can also try two sentences of your own, with spaces between the words. They are compared up to the end of the shorter one.

**Predict.** At which positions will the vectors differ in an encoder? And in a decoder? The answer depends only on the architecture, so the models need no training.

<!-- zh -->

## 因果掩码的代价

“苹果”可以是水果，也可以是公司。人们常说，注意力能根据上下文确定多义词的含义。可如果这个词出现在**句首**呢？

- 苹果股价涨得很快。
- 苹果果汁味道很甜。

我们把两句话按词切分，输入同一个堆叠，再计算每个位置上两个输出向量之间的距离。在笔记本里，你也可以换成自己的两句话，词与词之间用空格分开。长度不同时，只比较到较短那句的末尾。

**先猜一猜**：在编码器里，哪些位置的向量会不同？在解码器里呢？答案只取决于架构，所以模型不需要训练。
"""

# %% tags=["reveal"]
company = tr("Apple shares rose very fast .", "苹果 股价 涨得 很 快 。").split()
fruit = tr("Apple juice tastes very sweet .", "苹果 果汁 味道 很 甜 。").split()
words, length = Vocabulary(company + fruit), min(len(company), len(fruit))


def distances(make):
    torch.manual_seed(0)
    stack = make(len(words)).stack  # gives one vector for each position // 每个位置输出一个向量
    a, b = stack(words.encode(company)[None]), stack(words.encode(fruit)[None])
    return (a[0, :length] - b[0, :length]).norm(dim=-1)  # the length of each difference // 每个差向量的长度


by_position = torch.stack([distances(make_encoder), distances(make_decoder)], dim=1)
plot_matrices(
    {tr("Distance between the two vectors", "两个向量之间的距离"): by_position},
    rows=[f"{company[t]} / {fruit[t]}" for t in range(length)],
    columns=[ENCODER, DECODER],
    xlabel=tr("architecture", "架构"),
    ylabel=tr("the word in each sentence", "两句话在该位置的词"),
)

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("In the encoder, every position differs.", "编码器里，每个位置都不同。"),
        distances(make_encoder) > 0.1,
    ),
    (
        tr("In the decoder, the first position is exactly the same.", "解码器里，第一个位置完全相同。"),
        distances(make_decoder)[0] == 0,
    ),
    (
        tr("All its later positions differ.", "它后面的位置全都不同。"),
        distances(make_decoder)[1:] > 0.1,
    ),
)

# %% [markdown]
r"""
Look at the zero in the first row. In the decoder, "Apple" has *exactly* the same vector in both sentences, and no training can change that. Under a causal mask, a word's vector can use only the context that comes before it.

Now look at the rows of "very" and of the full stop. The token is the same in both sentences, but its vector differs, in the decoder too. So a decoder can still represent which "Apple" is meant. It does so at *later* positions, which see both "Apple" and "shares". The last position sees every token, just as it does in an encoder.

## One label for a whole sentence

A **classifier** gives a whole text one label. Ours reads the output at one position, where the head gives one logit for each label. We take the sentences of lesson 1's toy language, and put "also" or "never" before the second verb. The task is to say whether a sentence is negated.

<!-- zh -->

请看第一行的 0。在解码器里，两句话中“苹果”的向量**完全**相同，无论怎样训练都不会改变。在因果掩码下，一个词的向量只能利用它前面的上下文。

再看“很”和句号这两行。两句话在这里的 token 相同，向量却不同，解码器里也是如此。可见解码器仍然能够表示“苹果”的词义，只是要等到**后面**那些同时看得到“苹果”和“股价”的位置。最后一个位置看得到全部 token，这一点与编码器相同。

## 给整句话分类

**分类器**（classifier）为整段文本给出一个标签。我们的分类器只读取一个位置的输出，输出头在那里为每种标签给出一个 logit。取第 1 课玩具语言的句子，在第二个动词前插入“也”或“不”，任务是判断句子是否为否定句。
"""

# %%
ALSO, NEVER = tr(("also", "never"), ("也", "不"))
sentences = [toy_language.spell(ids[1:]).split() for ids in toy_language.sentences()]
texts = [[*s[:6], adverb, *s[6:]] for s in sentences for adverb in (ALSO, NEVER)]
vocabulary = Vocabulary([*toy_language.vocabulary().tokens, ALSO, NEVER])
encoded = torch.stack([vocabulary.encode(text) for text in texts])  # (n_texts, seq_len)
negated = torch.tensor([NEVER in text for text in texts]).long()
is_test = torch.arange(len(texts)) // 2 % 5 == 0  # a fifth is held out // 留出五分之一

for example in (2, 3):
    print(*texts[example], "→", int(negated[example]))


# %%
def classify(causal, position):
    model = make_encoder(len(vocabulary), n_outputs=2, width=32, n_layers=1)
    model.stack.causal = causal  # True makes it a decoder // 设为 True 就成了解码器
    x, y = encoded[~is_test], negated[~is_test]

    def batch_loss():
        rows = torch.randint(len(x), (16,))  # 16 random row numbers // 随机取 16 行
        return F.cross_entropy(model(x[rows])[:, position], y[rows])

    train(model, batch_loss, steps=60, lr=5e-3)
    predicted = model(encoded[is_test])[:, position].argmax(dim=-1)
    return 100 * (predicted == negated[is_test]).float().mean()


# %% [markdown]
r"""
**Predict.** We train three classifiers: an encoder that is read at its first token, a decoder read at its first token, and a decoder read at its last. What accuracy will each reach?

<!-- zh -->

**先猜一猜**：我们训练三个分类器：读取第一个 token 的编码器、读取第一个 token 的解码器，以及读取最后一个 token 的解码器。它们的准确率各是多少？
"""

# %% tags=["reveal", "varies"]
classifiers = {
    tr("encoder, first token", "编码器，读第一个 token"): (False, 0),
    tr("decoder, first token", "解码器，读第一个 token"): (True, 0),
    tr("decoder, last token", "解码器，读最后一个 token"): (True, -1),
}
classifier_accuracy = over_seeds(classify, classifiers, SEEDS)

plot_bars(
    classifier_accuracy,
    xlabel=tr("held-out accuracy (%); a dot for each seed", "留出集准确率（%），每个点是一个种子"),
    ylabel=tr("classifier", "分类器"),
)

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
by_classifier = torch.tensor(list(classifier_accuracy.values()))
claims(
    (
        tr("The decoder's first token scores exactly 50%.", "解码器的第一个 token 恰好得 50%。"),
        by_classifier[1] == 50,
    ),
    (
        tr("The other two score over 95%.", "另外两个都超过 95%。"),
        by_classifier[[0, 2]] > 95,
    ),
)

# %% [markdown]
r"""
The decoder's first position sees only the first word, which is the same with "also" and with "never". It therefore scores exactly 50%, no better than guessing. Read at its last position, the decoder does as well as the encoder. This task is easy, so the result does not show that the two are always equally good. It shows that a decoder *can* classify, if you read a position that has seen the whole text. An encoder remains the natural choice when every *token* needs a label that depends on what follows it.

## One task, three architectures

We now train all three architectures on one task: to translate a date into English. The source is the Chinese way of writing a date, which we spell here with numerals and English words. 14 July 1932 is the ten tokens `1 9 3 2 year 7 month 10 4 day`. The year is given digit by digit. The month and the day are given in tens and ones, so 14 is `10 4` and 25 is `2 10 5`.

The task is small, but it has the difficulties of real translation. The order is reversed, the lengths differ, and the meaning of a token depends on its context: `4` may become "April", "forty", "four" or part of "fourteenth".

<!-- zh -->

解码器的第一个位置只看得到第一个词，而无论后面是“也”还是“不”，这个词都一样，所以准确率恰好是 50%，与随机猜测相同。改为读取最后一个位置，解码器就和编码器一样好。这个任务很简单，因此结果并不说明两者总是同样好，只说明解码器**也能**分类，前提是所读的位置看得到整段文本。如果**每个** token 都需要一个标签，而标签又取决于后文，编码器仍然是更自然的选择。

## 同一个任务，三种架构

下面用同一个任务训练三种架构：把中文日期翻译成英文。源句的每个汉字是一个 token，例如“一九三二年七月十四日”共有十个；目标句的每个英文单词是一个 token。

任务虽小，却具备真实翻译的难点：语序相反，长度不同，而且 token 的含义取决于上下文。同一个“四”，可能译成 April、forty、four，也可能是 fourteenth 的一部分。
"""

# %%
training, held_out = dates.split()  # no date is in both // 两者没有重复的日期

for row in range(3):
    print(dates.spell(held_out.source[row]), "→", dates.spell(held_out.target[row]))
print(tr("training and held-out dates:", "训练集与留出集的日期数："), len(training), len(held_out))

# %% [markdown]
r"""
The token `<start>` begins an answer, and `<end>` finishes it. Each architecture needs the task in a different form.

**The encoder-decoder** was designed for this: one stack reads the source, and the other generates the target. Generating one token at a time, each from the earlier ones, is called **autoregressive** decoding.

**The encoder** gets eight blank tokens in front of the source, one for each output token. It predicts all eight at once, much as BERT fills in `[MASK]`. This is called **non-autoregressive** decoding.

**The decoder-only model** needs no new parts. By the chain rule of probability, the probability of an answer $a_1, a_2, \dots$ is a product of next-token probabilities:

$$P(\text{answer} \mid \text{prompt}) = \prod_t P(a_t \mid \text{prompt}, a_1, \dots, a_{t-1})$$

So we join the source and the target into one text, and predict the next token as usual. The part that we supply, here the source and `<start>`, is the **prompt**. One choice remains: which tokens count in the loss?

<!-- zh -->

`<start>` 标志回答的开始，`<end>` 标志回答的结束。同一个任务，要按三种架构分别写成不同的形式。

**编码器-解码器**本来就是为这类任务设计的：一个堆叠读取源句，另一个生成目标句。根据已有的 token 逐个生成下一个，叫作**自回归**（autoregressive）解码。

**编码器**的做法是在源句前面放八个空位，每个空位对应一个输出 token，然后像 BERT 还原 `[MASK]` 那样，一次预测全部八个。这叫**非自回归**（non-autoregressive）解码。

**纯解码器**不需要任何新部件。根据概率的链式法则，回答 $a_1, a_2, \dots$ 的概率等于逐个预测下一个 token 的概率之积：

$$P(\text{answer} \mid \text{prompt}) = \prod_t P(a_t \mid \text{prompt}, a_1, \dots, a_{t-1})$$

所以只要把源句和目标句拼接成一段文本，照常预测下一个 token 即可。由我们给出的部分叫**提示**（prompt），在这里就是源句加上 `<start>`。还剩下一个选择：哪些 token 计入损失？
"""

# %%
one_text, real, is_answer = held_out[:1].as_one_text()  # real: not padding // real：不是填充
shown = dates.spelled_tokens(one_text[0])

plot_matrices(
    {tr("Tokens that count in the loss", "计入损失的 token"): [torch.arange(len(shown)) > 0, is_answer[real]]},
    rows=tr(["whole text", "answer only"], ["整段文本", "只算回答"]),
    columns=shown,
    xlabel=tr("token to be predicted", "被预测的 token"),
    ylabel=tr("loss", "损失"),
)

# %% [markdown]
r"""
The first token is never scored, since no position predicts it. The lower row is a **loss mask**. It is not an attention mask: the model still *reads* the prompt, but its predictions of the prompt are not scored. Remember the label shift from lesson 1: the first word of the answer is predicted at the last position of the prompt.

We compare four models: the encoder, the encoder-decoder, and a decoder-only model with each loss mask. All have two layers in total and the same hidden size, and train for 200 steps of 24 dates. A translation is correct only if every word is. Compute is counted in **FLOPs** (floating-point operations): the multiplications and additions in one **forward pass**, that is, one call of the model on one date. Training takes about half a minute.

**Predict.** Which model will be the most accurate? Which has the most parameters? Which needs the most compute?

<!-- zh -->

第一个 token 不被任何位置预测，所以从不计入损失。上图的第二行叫**损失掩码**（loss mask）。它不是注意力掩码：模型仍然要**读**提示，只是对提示的预测不计入损失。还要注意第 1 课讲过的标签移位（label shift）：回答的第一个词，是在提示的最后一个位置上预测的。

我们比较四个模型：编码器、编码器-解码器，以及分别使用两种损失掩码的纯解码器。它们总共都是两层，隐藏维度（hidden size）相同，都训练 200 步，每步 24 个日期。每个词都正确，才算译对。计算量用 **FLOPs**（浮点运算次数）衡量，即对一个日期做一次**前向传播**（forward pass，也就是调用一次模型）所需的乘法和加法次数。训练大约需要半分钟。

**先猜一猜**：哪个模型的准确率最高？哪个参数最多？哪个计算量最大？
"""


# %%
def loss_on_everything(model, batch):
    ids, is_real, _ = batch.as_one_text()
    return next_token_loss(model(ids, is_real), ids, is_real)  # the padding is left out // 填充不计在内


WHOLE = tr("decoder-only, loss on the whole text", "纯解码器，整段文本计入损失")
settings = {
    ENCODER: (translators.encoder, translators.loss_on_answer),
    BOTH: (translators.encoder_decoder, translators.loss_on_answer),
    DECODER: (translators.decoder, translators.loss_on_answer),
    WHOLE: (translators.decoder, loss_on_everything),
}


# %% tags=["reveal", "varies"]
def flops_for_one_date(model):
    return count_flops(model, partial(translators.loss_on_answer, model, held_out[:1]))


models = over_seeds(lambda make, loss: translators.trained(make(), loss), settings, SEEDS)
accuracy = measure(translators.accuracy, models)
parameters = {name: count_parameters(models[name][0]) for name in models}
flops = {name: flops_for_one_date(models[name][0]) for name in models}

columns = {tr("Parameters", "参数量"): parameters, "FLOPs": flops, tr("Held-out accuracy (%)", "留出集准确率（%）"): accuracy}
table(tr("Model", "模型"), columns, style=".0f")

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("Every model translates over 75% of the held-out dates correctly.", "每个模型都能译对留出集中 75% 以上的日期。"),
        torch.tensor(list(accuracy.values())) > 75,
    ),
    (
        tr("The encoder-decoder has the most parameters.", "编码器-解码器的参数最多。"),
        max(parameters, key=parameters.get) == BOTH,
    ),
    (
        tr("It needs the fewest FLOPs.", "它需要的 FLOPs 最少。"),
        min(flops, key=flops.get) == BOTH,
    ),
)

# %% [markdown]
r"""
All three architectures learn to translate dates that they have never seen. Their accuracies differ by a few points, but such a short training on one small task cannot rank them. The following points, however, come from the architectures themselves:

- **The encoder** can do this task because each date has one short translation. It chooses each word without knowing which other words it has chosen, so if two translations were correct, it could mix them. It also cannot produce a ninth token.
- **The encoder-decoder** has the most parameters, but needs the *least* compute. Each token passes through only one of its stacks, which here is a single layer.
- **The decoder-only model** uses lesson 1's architecture and next-token prediction, with nothing added.

<!-- open -->

It is often said that *two stacks double both the parameters and the compute*. This supposes that each stack is as deep as the whole decoder-only model. Let us count both in that setting, for 32 source and 32 target tokens.

<!-- zh -->

三种架构都学会了翻译从未见过的日期。它们的准确率相差几个百分点，但在一个小任务上训练这么短的时间，不足以判断架构的优劣。下面这些区别才是架构本身决定的：

- **编码器**能完成这个任务，是因为每个日期只有一种译法，而且很短。它选择每个词时并不知道其他位置选了什么，所以一旦有两种正确的译法，就可能把它们混在一起。它也无法输出第九个 token。
- **编码器-解码器**参数最多，计算量却**最小**，因为每个 token 只经过其中一个堆叠，在这里就是一层。
- **纯解码器**沿用第 1 课的架构，仍然是预测下一个 token，没有增加任何部件。

<!-- open -->

有一种常见的说法：**两个堆叠会使参数量和计算量都翻倍**。它假定每个堆叠都与整个纯解码器一样深。我们就按这个设定来统计，源句和目标句各取 32 个 token。
"""

# %% tags=["reveal"]
one = make_decoder(10, width=256, n_layers=2)
two = make_encoder_decoder(10, width=256, n_layers=2)
half = torch.zeros(1, 32, dtype=torch.long)

in_two = count_parameters(two.encoder.blocks) + count_parameters(two.decoder.blocks)
flops_one = count_flops(one, lambda: one(torch.cat([half, half], dim=1)))
flops_two = count_flops(two, lambda: two(half, half))

ratios = {
    tr("parameters in the layers", "各层的参数量"): in_two / count_parameters(one.stack.blocks),
    "FLOPs": flops_two / flops_one,
}
table("", {tr("Two stacks ÷ one", "两个堆叠 ÷ 一个堆叠"): ratios})

# %% [markdown]
r"""
The parameters more than double, because the second stack also has cross-attention. The compute grows by only 15%, because each token still passes through one stack. Two stacks have other costs: the code must handle three kinds of attention, and every training example must be split into a source and a target.

## Should the prompt count in the loss?

Our two decoder-only models differ only in their loss mask. We now measure the held-out loss of each, on the prompt and on the answer separately.

**Predict.** The dates are drawn at random. Can the loss on the prompt fall to zero? And which model has the lower loss on the *answer*?

<!-- zh -->

参数量不止翻倍，因为第二个堆叠还带有交叉注意力。计算量却只增加了 15%，因为每个 token 仍然只经过一个堆叠。两个堆叠另有代价：代码要处理三种注意力，每个训练样本也必须分成源句和目标句。

## 提示应当计入损失吗？

上面两个纯解码器只有损失掩码不同。现在分别测量它们在留出集（held-out set）的提示部分和回答部分上的损失。

**先猜一猜**：日期是随机抽取的，提示部分的损失能降到 0 吗？在**回答**部分，哪个模型的损失更低？
"""


# %% tags=["reveal", "varies"]
def loss_where(model, in_answer):
    ids, is_real, answer = held_out.as_one_text()
    losses = token_losses(model(ids, is_real), ids)  # one for each token but the first // 除第一个 token 外各有一个
    chosen = is_real[:, :-1] & is_real[:, 1:] & (answer[:, 1:] == in_answer)
    return losses[chosen].mean()


pair = {tr("answer only", "只算回答"): models[DECODER], tr("whole text", "整段文本"): models[WHOLE]}
on_prompt = measure(lambda model: loss_where(model, False), pair)
on_answer = measure(lambda model: loss_where(model, True), pair)

both_losses = {tr("Loss on the prompt", "提示部分的损失"): on_prompt, tr("Loss on the answer", "回答部分的损失"): on_answer}
table(tr("Trained on", "训练时计入损失的范围"), both_losses, style=".3f")

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
prompt_losses, answer_losses = (torch.tensor(list(x.values())) for x in (on_prompt, on_answer))
claims(
    (
        tr("Trained on answers only, the loss on prompts is over 3 times as high.", "只在回答上训练时，提示部分的损失是另一模型的三倍以上。"),
        prompt_losses[0].min() > 3 * prompt_losses[1].max(),
    ),
    (
        tr("Trained on everything, it still stays above 0.8.", "整段都训练，它仍然高于 0.8。"),
        prompt_losses[1] > 0.8,
    ),
    (
        tr("On average, the answer-only model has the lower loss on answers.", "平均而言，只算回答的模型在回答上损失更低。"),
        answer_losses[0].mean() < answer_losses[1].mean(),
    ),
)

# %% [markdown]
r"""
The two models have learned different things. With loss on the answer only, the model learns $P(\text{answer} \mid \text{prompt})$, and predicts prompts very badly. With loss on the whole text, it learns to predict prompts too. But no model can know which date was drawn, so this loss stays near 1 nat per token. The second model divides its training between two tasks, and after the same number of steps its loss on the answer is higher.

That last result need not hold for other data. Loss on the prompt does not leak the answer, since the causal mask still applies. It is extra training signal, which can help when the prompts are natural text and the examples are few. A decoder's **pre-training**, its first and long training on raw text, scores every token. The shorter **supervised fine-tuning** (SFT) that follows, on instructions and replies, usually scores only the reply.

## Recap

- An encoder is bidirectional, a decoder is causal, and an encoder-decoder joins the two with cross-attention. Encoders are usually pre-trained by masked language modelling, and decoders by next-token prediction.
- Under a causal mask, a word's vector cannot use later words. The last position sees the whole text, so a classifier should read that position.
- If each of its stacks is as deep as a whole decoder-only model, an encoder-decoder has about 2.3 times as many parameters in its layers, but needs little more compute.
- A task with a text as input and a text as output can be written as one text. One stack and one objective then serve for pre-training, fine-tuning and generation. This simplicity is a main reason why most large language models are decoder-only.

The exercises return to "Apple", the loss mask and classification. Lesson 3 explains the one part that we have used without looking inside it: cross-attention.

<!-- zh -->

两个模型学到的内容不同。只在回答上计算损失，模型学的是 $P(\text{answer} \mid \text{prompt})$，它对提示的预测很差。在整段文本上计算损失，模型还会学习预测提示；但任何模型都无法预知抽到的是哪个日期，所以这部分损失停留在每个 token 约 1 奈特（nat）。后一个模型要兼顾两项任务，训练同样的步数之后，它在回答上的损失更高。

换一份数据，最后这个结果未必成立。提示计入损失并不会泄漏回答，因为因果掩码依然有效。它还提供了额外的训练信号，当提示是自然文本而样本又很少时，可能反而有益。解码器的**预训练**（pre-training），即最初在原始文本上的长时间训练，对所有 token 计算损失；随后用指令和回答进行的**监督微调**（supervised fine-tuning，SFT）时间较短，通常只对回答计算损失。

## 小结

- 编码器是双向的，解码器是因果的，编码器-解码器用交叉注意力把两者连接起来。编码器通常用掩码语言建模来预训练，解码器则预测下一个 token。
- 在因果掩码下，一个词的向量无法利用后面的词。最后一个位置看得到整段文本，分类器应当读取这个位置。
- 如果每个堆叠都和整个纯解码器一样深，编码器-解码器各层的参数总量约为纯解码器的 2.3 倍，计算量却增加不多。
- 输入和输出都是文本的任务，可以写成一段文本。这样，一个堆叠和一个训练目标就能兼顾预训练、微调和生成。这种简洁性是大语言模型大多采用纯解码器的主要原因之一。

本课的练习继续讨论“苹果”、损失掩码和分类。第 3 课讲解我们已经用过、却还没有细看的部件：交叉注意力。
"""

# %% [markdown]
r"""
## Further reading

- Devlin et al. (2018), [BERT: Pre-training of Deep Bidirectional Transformers for Language Understanding](https://arxiv.org/abs/1810.04805). Look for the details of masked language modelling: not every chosen token is replaced by `[MASK]`. BERT reads a sentence's label at a first token named `[CLS]`, a position that you saw fail in a decoder.
- Raffel et al. (2019), [Exploring the Limits of Transfer Learning with a Unified Text-to-Text Transformer](https://arxiv.org/abs/1910.10683). This is the long paper on T5, and you need only Section 3.2: Figure 3 draws the bidirectional, causal and prefix masks. Section 3.2.2 explains what you counted, that two stacks have about twice the parameters of one but need about the same compute.
- Gu et al. (2017), [Non-Autoregressive Neural Machine Translation](https://arxiv.org/abs/1711.02281). This translator predicts all output tokens at once, as our encoder did. Look for the multimodality problem, the paper's name for the risk that independent predictions mix two correct translations.

<!-- zh -->

## 延伸阅读

- Devlin 等（2018），[BERT: Pre-training of Deep Bidirectional Transformers for Language Understanding](https://arxiv.org/abs/1810.04805)。请留意掩码语言建模的细节：被选中的 token 并非全部换成 `[MASK]`。BERT 从句首的 `[CLS]` 处读出整句的标签，而本课的实验表明，解码器在这个位置上无法分类。
- Raffel 等（2019），[Exploring the Limits of Transfer Learning with a Unified Text-to-Text Transformer](https://arxiv.org/abs/1910.10683)。这是 T5 的论文，篇幅很长，只读第 3.2 节即可：图 3 画出了双向、因果和前缀三种掩码。第 3.2.2 节解释了本课统计的结果：编码器-解码器的参数量约为纯解码器的两倍，计算量却相差不大。
- Gu 等（2017），[Non-Autoregressive Neural Machine Translation](https://arxiv.org/abs/1711.02281)。文中的翻译模型与本课的编码器一样，一次预测全部输出。可以重点看多峰问题（multimodality problem）：各位置独立预测，就可能把两种正确的译法混在一起。
"""
