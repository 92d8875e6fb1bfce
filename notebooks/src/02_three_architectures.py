# %% [markdown]
r"""
# 2 · Three architectures

Lesson 1 gave us a switch: mask on, or mask off. That switch, and one extra kind of attention, is the main difference in structure between BERT, GPT and the original Transformer. They are also trained on different tasks. GPT predicts the next token, and the original Transformer translates. BERT recovers tokens that were blanked out of its input, which is called **masked language modelling**. **If a model that sees both ways knows more, why are nearly all of today's generative models the kind that sees only one way?**

In about 50 minutes you will be able to:

- draw who sees what in an encoder, a decoder-only model and an encoder-decoder;
- say what the causal mask costs, and at which positions;
- rewrite a task as one text, and choose which tokens carry loss;
- compare architectures by parameters, compute and accuracy.

<!-- zh -->

# 2 · 三种架构

第 1 课给了我们一个开关：加掩码，或者不加。BERT、GPT 和最初的 Transformer 在结构上的主要区别，就是这个开关，外加一种注意力。它们的训练任务也各不相同：GPT 预测下一个 token，最初的 Transformer 做翻译，BERT 则要还原输入中被遮住的 token，这叫**掩码语言建模**（masked language modelling）。**既然双向的模型知道得更多，为什么今天的生成式大模型几乎都是单向的**？

用大约 50 分钟，你将学会：

- 画出编码器、纯解码器、编码器-解码器里“谁能看到谁”；
- 说清因果掩码的代价是什么，由哪些位置承担；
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
from lecture_lib.display.results import claims, table
from lecture_lib.experiments import dates, grammar, translators
from lecture_lib.experiments.corpus import Vocabulary
from lecture_lib.experiments.runs import measure, over_seeds
from lecture_lib.experiments.inspection import count_flops, count_parameters
from lecture_lib.language import tr

set_language(tr("en", "zh"))
SEEDS = range(3)

# %% [markdown]
r"""
## Who sees what

A pile of Transformer layers is called a **stack**. There are three classic ways to use stacks:

| Architecture | Stacks | Who sees what | Typical job |
| --- | --- | --- | --- |
| **Encoder** (BERT) | one, unmasked | everyone sees everyone: the proofreader | label or understand a given text |
| **Decoder-only** (GPT, LLaMA) | one, causal | each sees itself and the past: the writer | continue a text |
| **Encoder-decoder** (T5) | one of each | the input sees itself both ways; the output sees its own past and all of the input | turn one text into another |

The input is called the **source** and the output the **target**. In an encoder-decoder the target reaches the source through **cross-attention**, the subject of lesson 3.

Put the source 早上好 and the target "good morning" in one row of five tokens, and each architecture becomes a 5 × 5 mask.

<!-- zh -->

## 谁能看到谁

叠在一起的若干 Transformer 层叫作一个**栈**（stack）。栈有三种经典用法：

| 架构 | 栈 | 谁能看到谁 | 典型任务 |
| --- | --- | --- | --- |
| **编码器**（encoder，如 BERT） | 一个，无掩码 | 所有位置互相可见，是“校对” | 理解给定的文本、打标签 |
| **纯解码器**（decoder-only，如 GPT、LLaMA） | 一个，因果掩码 | 只看自己和过去，是“作者” | 续写文本 |
| **编码器-解码器**（encoder-decoder，如 T5） | 各一个 | 输入内部双向可见；输出能看自己的过去和全部输入 | 把一段文本变成另一段 |

输入叫**源句**（source），输出叫**目标句**（target）。在编码器-解码器里，目标句通过**交叉注意力**（cross-attention）读取源句，那是第 3 课的内容。

把源句“早上好”和目标句“good morning”排成一行，共五个 token，每种架构就成了一张 5 × 5 的掩码。
"""

# %%
ENCODER, DECODER, BOTH = tr(("encoder", "decoder-only", "encoder-decoder"), ("编码器", "纯解码器", "编码器-解码器"))
tokens = ["早", "上", "好", "good", "morning"]
everything = torch.ones(5, 5, dtype=torch.bool)

two_stacks = torch.zeros(5, 5, dtype=torch.bool)
two_stacks[:3, :3] = True  # the encoder: source sees source // 编码器：源句看源句
two_stacks[3:, 3:] = causal_mask(2)  # the decoder: target sees its past // 解码器：目标句看自己的过去
two_stacks[3:, :3] = True  # cross-attention: target sees source // 交叉注意力：目标句看源句

plot_matrices({ENCODER: everything, DECODER: causal_mask(5), BOTH: two_stacks}, tokens, tokens)

# %% [markdown]
r"""
Compare the middle and the right: they differ in just three cells, where the source looks ahead within itself. A single stack can be given the right-hand pattern too. It is then called a **prefix mask**: both ways inside the prefix, causal after it.

Slide the prefix from 0 to 8 below, and a decoder turns into an encoder. The other slider adds **padding**, the filler that brings short texts up to the length of their batch. No one may look at filler, so a **padding mask** strikes out whole columns.

<!-- zh -->

比较中图和右图：它们只差三格，也就是源句在自己内部看向后文的那三格。单独一个栈也可以使用右图的样式，这时它叫**前缀掩码**（prefix mask）：前缀内部双向，前缀之后因果。

把下面的前缀长度从 0 拖到 8，解码器就一步步变成了编码器。另一个滑块用来加入**填充**（padding）：同一批文本长短不一，短的要用占位符补齐。占位符谁都不该看，所以**填充掩码**（padding mask）会整列整列地划掉它们。
"""

# %% tags=["live"]
mask_figure()

# %% [markdown]
r"""
## What the mask costs: 苹果

苹果 means "apple", the fruit or the company. Attention is praised for settling such words from their context. But put the word *first*:

- 苹果公司发布了手机: "Apple, the company, has launched a phone"
- 苹果很甜我想吃一个: "Apples are sweet; I want to eat one"

**Predict.** At which positions will the two sentences get different vectors in an encoder? In a decoder? No training is needed to find out, since this is a matter of wiring.

<!-- zh -->

## 掩码的代价：苹果

“苹果”可以是水果，也可以是公司。人们常说，注意力能根据上下文解决一词多义。可如果这个词出现在**句首**呢？

- 苹果公司发布了手机
- 苹果很甜我想吃一个

**先猜一猜**：在编码器里，这两句话的哪些位置会得到不同的向量？在解码器里呢？这是连线方式决定的，不用训练就能知道。
"""

# %% tags=["reveal"]
company, fruit = "苹果公司发布了手机。", "苹果很甜我想吃一个。"
characters = Vocabulary(company + fruit)


def distances(make):
    torch.manual_seed(0)
    stack = make(len(characters)).stack  # ids in, one vector a position out // 输入编号，每个位置输出一个向量
    a, b = stack(characters.encode(company)[None]), stack(characters.encode(fruit)[None])
    return (a - b)[0].norm(dim=-1)  # the length of each difference // 每个差向量的长度


plot_matrices(
    {tr("Distance between the vectors", "对应位置的向量距离"): [distances(make_encoder), distances(make_decoder)]},
    rows=[ENCODER, DECODER],
    columns=[f"{company[t]}\n{fruit[t]}" for t in range(10)],
    xlabel=tr("position, with each sentence's character", "位置（上下分别是两句话的字）"),
    ylabel=tr("architecture", "架构"),
    digits=1,
)

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("In the encoder, every position differs.", "编码器里，每个位置都不同。"),
        distances(make_encoder) > 0.1,
    ),
    (
        tr("In the decoder, the first two are exactly the same.", "解码器里，前两个位置完全相同。"),
        distances(make_decoder)[:2] == 0,
    ),
    (
        tr("All its later positions differ.", "它后面的位置全都不同。"),
        distances(make_decoder)[2:] > 0.1,
    ),
)

# %% [markdown]
r"""
Look at the two zeros. In the decoder, 苹果 has *exactly* the same vector in both sentences, and no amount of training can change that. "Attention resolves ambiguity" needs a patch: under a causal mask, only from the left.

Now look at the last column. Both sentences end in the same full stop, yet its vector differs, in the decoder too. The meaning is not lost; it is settled *later*, by the positions that see both 苹果 and 公司. It is often said that every decoder position knows less than an encoder's. The last one is the exception: it sees every token.

## One label for a whole sentence

A **classifier** gives a whole text one label. It reads the output at one position, with one logit for each label. We take lesson 1's sentences and put 不 ("not") or 也 ("also") before the verb. The task is to say whether the sentence is negated.

<!-- zh -->

请看那两个 0。在解码器里，两句话中“苹果”的向量**完全**相同，再怎么训练也改变不了。“注意力解决了一词多义”这句话得打个补丁：在因果掩码下，只能靠左边的上文来解决。

再看最后一列。两句话都以同一个句号结尾，它的向量却不一样，解码器里也是如此。词义并没有丢，只是**推迟**了：要等到同时看得见“苹果”和“公司”的位置才能确定。常有人说，解码器的每个位置都比编码器知道得少，其实最后一个位置是例外，它看得到全部 token。

## 给整句话打一个标签

**分类器**（classifier）给整段文本打一个标签：它只读一个位置的输出，每种标签对应一个 logit。我们在第 1 课的句子里，往动词前插入“不”或“也”，任务是判断句子是不是否定句。
"""

# %%
texts = [sentence[:7] + word + sentence[7:] for sentence in grammar.sentences() for word in "也不"]
letters = Vocabulary("".join(texts))
encoded = torch.stack([letters.encode(text) for text in texts])  # (texts, time)
negated = torch.tensor(["不" in text for text in texts]).long()
is_test = torch.arange(len(texts)) // 2 % 5 == 0  # a fifth is held out // 留出五分之一

print(*texts[:2], negated[:2].tolist())


# %%
def classify(causal, position):
    model = make_encoder(len(letters), n_outputs=2, width=32, n_layers=1)
    model.stack.causal = causal  # lesson 1's switch // 第 1 课的那个开关
    x, y = encoded[~is_test], negated[~is_test]

    def batch_loss():
        rows = torch.randint(len(x), (16,))  # 16 random row numbers // 随机取 16 行
        return F.cross_entropy(model(x[rows])[:, position], y[rows])

    train(model, batch_loss, steps=60, lr=5e-3)
    guesses = model(encoded[is_test])[:, position].argmax(dim=-1)
    return 100 * (guesses == negated[is_test]).float().mean()


# %% [markdown]
r"""
**Predict.** What accuracy will each of the three classifiers below reach?

<!-- zh -->

**先猜一猜**：下面三个分类器，准确率各会是多少？
"""

# %% tags=["reveal", "varies"]
classifiers = {
    tr("encoder, first token", "编码器，读第一个 token"): (False, 0),
    tr("decoder, first token", "解码器，读第一个 token"): (True, 0),
    tr("decoder, last token", "解码器，读最后一个 token"): (True, -1),
}
marks = over_seeds(classify, classifiers, SEEDS)

plot_bars(marks, xlabel=tr("held-out accuracy (%); a dot for each seed", "留出集准确率（%），每个点是一个种子"), ylabel=tr("classifier", "分类器"))

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
by_classifier = torch.tensor(list(marks.values()))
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
The decoder's first token has seen one character, so it scores exactly 50%: a coin toss. Its last token does as well as the encoder. This task is easy, so the tie does not show that the two are always equal. It shows that a decoder *can* classify, if you read it in the right place. An encoder remains the natural choice when every *token* needs a label that depends on what follows it.

## One task, three architectures

Now a race. The task is to translate a date from Chinese to English. It is small, but it is real translation: the order is reversed (year, month, day becomes day, month, year), the lengths differ, and 十四 is "fourteenth" while 四 alone may be "April", "forty" or "four".

<!-- zh -->

解码器的第一个 token 只见过一个字，所以准确率恰好是 50%，和抛硬币一样；读最后一个 token，它就和编码器一样好。这个任务很简单，打成平手并不说明两者永远不相上下，只说明解码器**也能**做分类，前提是读对位置。如果**每个** token 都要打标签，而标签又取决于后文，编码器仍然是更自然的选择。

## 同一个任务，三种架构

下面来一场比赛：把中文日期翻译成英文。任务虽小，却是真正的翻译：语序是反的（年月日变成日月年），长度不一样，而且同一个“四”，可能是 fourteenth 的一部分，也可能是 April、forty 或 four。
"""

# %%
training, held_out = dates.split()  # no date is in both // 两者没有重复的日期

for row in range(3):
    print("".join(dates.tokens(held_out.source[row])), "→", *dates.tokens(held_out.target[row]))
print(tr("training and held-out dates:", "训练集与留出集的日期数："), len(training), len(held_out))

# %% [markdown]
r"""
`<start>` says "begin the answer", and `<end>` says "I have finished". Each architecture needs the task put in its own way.

**The encoder** cannot write token by token, so we give it a form to fill in: eight blank slots in front of the source, one for each output token, all predicted at once. **The encoder-decoder** was built for this job: source into one stack, target into the other.

**The decoder-only model** needs no new machinery at all. By the chain rule of probability, any answer can be scored one token at a time:

$$P(\text{answer} \mid \text{prompt}) = \prod_t P(a_t \mid \text{prompt}, a_1, \dots, a_{t-1})$$

So we glue source and target into one text, as in "Translate into English: 你好. The answer is: Hello", and predict the next token as ever. The part that we supply is the **prompt**; here `<start>` plays "the answer is". One choice remains: which tokens count in the loss?

<!-- zh -->

`<start>` 表示“开始作答”，`<end>` 表示“写完了”。同一个任务，三种架构各有各的出题方式。

**编码器**不能逐个 token 往下写，所以我们给它一张“填空卷”：在源句前面放八个空位，每个空位对应一个输出 token，一次全部填完。**编码器-解码器**本来就是为这种任务设计的：源句进一个栈，目标句进另一个栈。

**纯解码器**则完全不需要新的部件。根据概率的链式法则，任何答案的概率都可以逐个 token 拆开：

$$P(\text{answer} \mid \text{prompt}) = \prod_t P(a_t \mid \text{prompt}, a_1, \dots, a_{t-1})$$

所以只要把源句和目标句拼成一段文本，就像“把这句话翻译成英文：你好。答案是：Hello”，然后照常预测下一个 token 即可。由我们给出的那部分叫**提示**（prompt），这里的 `<start>` 就相当于“答案是：”。只剩下一个选择：哪些 token 计入损失？
"""

# %%
one_text, real, is_answer = held_out[:1].as_one_text()  # real: not padding // real：不是填充
shown = dates.tokens(one_text[0])

plot_matrices(
    {tr("Tokens that carry loss", "计入损失的 token"): [torch.arange(len(shown)) > 0, is_answer[real]]},
    rows=tr(["whole text", "answer only"], ["整段文本", "只算答案"]),
    columns=shown,
    xlabel=tr("token to be predicted", "被预测的 token"),
    ylabel=tr("loss", "损失"),
)

# %% [markdown]
r"""
The lower row is a **loss mask**. Do not confuse it with an attention mask: the model still *reads* the prompt, it just isn't *marked* on it. And mind the shift from lesson 1: the first answer word is predicted at the last prompt position.

All contestants get two layers in total, the same width, and 200 steps of 24 dates. A date counts only if every word is right. Compute is counted in **FLOPs**, the multiplications and additions in one **forward pass** (one call of the model) over one date. Training takes about half a minute.

**Predict.** Who wins on accuracy? Who has the most parameters? Who needs the most compute?

<!-- zh -->

下面一行叫**损失掩码**（loss mask）。别把它和注意力掩码搞混：模型照样要**读**提示，只是不在提示上**计分**。还要留意第 1 课讲的错位：答案的第一个词，是在提示的最后一个位置上预测的。

每位选手都是总共两层、相同的宽度，训练 200 步，每步 24 个日期。每个词都对，这个日期才算对。计算量用 **FLOPs** 衡量，即对一个日期做一次**前向计算**（即调用一次模型）所需的乘法和加法次数。训练大约需要半分钟。

**先猜一猜**：谁的准确率最高？谁的参数最多？谁的计算量最大？
"""


# %%
def loss_on_everything(model, batch):
    ids, is_real, _ = batch.as_one_text()
    return next_token_loss(model(ids, is_real), ids, is_real)  # the padding is left out // 填充不计在内


WHOLE = tr("decoder-only, loss on the whole text", "纯解码器，整段文本计损失")
contestants = {
    ENCODER: (translators.encoder, translators.loss_on_answer),
    BOTH: (translators.encoder_decoder, translators.loss_on_answer),
    DECODER: (translators.decoder, translators.loss_on_answer),
    WHOLE: (translators.decoder, loss_on_everything),
}


# %% tags=["reveal", "varies"]
def flops_for_one_date(model):
    return count_flops(model, partial(translators.loss_on_answer, model, held_out[:1]))


models = over_seeds(lambda make, loss: translators.trained(make(), loss), contestants, SEEDS)
accuracy = measure(translators.accuracy, models)
parameters = {name: count_parameters(models[name][0]) for name in models}
flops = {name: flops_for_one_date(models[name][0]) for name in models}

columns = {tr("Parameters", "参数量"): parameters, "FLOPs": flops, tr("Held-out accuracy (%)", "留出集准确率（%）"): accuracy}
table(tr("Model", "模型"), columns, style=".0f")

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("Every model gets over 75% of unseen dates right.", "每个模型都能译对 75% 以上没见过的日期。"),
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
All three architectures learn to translate dates that they have never seen. Gaps of a few points, after a few seconds of training, are no ranking of architectures. The differences that last are of another kind:

- **The encoder** works only because answers are short and there is one right answer. Its slots are filled independently, so where two wordings are both right it can mix them, and it can never write a ninth token.
- **The encoder-decoder** has the most parameters but the *least* compute, because each token passes through only one of its stacks, here a single layer.
- **The decoder-only model** did it with lesson 1's model and lesson 1's objective.

<!-- open -->

A common rule of thumb says that *two stacks double both the parameters and the compute*. It supposes that each stack is as deep as the whole decoder-only model, so we count at that setting, for 32 source and 32 target tokens.

<!-- zh -->

三种架构都学会了翻译从没见过的日期。只训练了几秒钟，几个百分点的差距不足以给架构排座次。真正本质的区别在别处：

- **编码器**之所以行得通，是因为答案很短，而且只有一个正确答案。各个空位是独立填写的，一旦有两种译法都对，它就可能各取一半；它也永远写不出第九个 token。
- **编码器-解码器**参数最多，计算量却**最小**，因为每个 token 只经过两个栈中的一个，在这里就是一层。
- **纯解码器**用的就是第 1 课的模型和第 1 课的训练目标，什么都没加。

<!-- open -->

有一条常见的经验之谈：**两个栈，参数量和计算量都翻倍**。它假定每个栈都和整个纯解码器一样深，我们就按这个设定来数一数，源句和目标句各取 32 个 token。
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
table("", {tr("Two stacks ÷ one", "两个栈 ÷ 一个栈"): ratios})

# %% [markdown]
r"""
The parameters more than double, since cross-attention comes on top. The compute hardly grows. The real price of two stacks is in the engineering: two passes, three kinds of attention, and data that must come split into source and target.

## Should the prompt carry loss?

Our two decoder-only models differ only in their loss mask. Let's score both on the prompt and on the answer separately.

**Predict.** The dates are drawn at random. Can the loss on the prompt go to zero? And which model has the lower loss on the *answer*?

<!-- zh -->

参数量不止翻倍，因为还多了交叉注意力；计算量却几乎没涨。两个栈真正的代价在工程上：要分两趟计算，要维护三种注意力，数据还必须事先分成源句和目标句。

## 提示部分该不该计损失？

上面两个纯解码器只有损失掩码不同。我们分别在提示和答案上给它们打分。

**先猜一猜**：日期是随机抽取的，提示部分的损失能降到 0 吗？在**答案**部分，又是哪个模型的损失更低？
"""


# %% tags=["reveal", "varies"]
def loss_where(model, in_answer):
    ids, is_real, answer = held_out.as_one_text()
    losses = token_losses(model(ids, is_real), ids)  # one for each token but the first // 除第一个 token 外各有一个
    chosen = is_real[:, :-1] & is_real[:, 1:] & (answer[:, 1:] == in_answer)
    return losses[chosen].mean()


pair = {tr("answer only", "只算答案"): models[DECODER], tr("whole text", "整段文本"): models[WHOLE]}
on_prompt = measure(lambda model: loss_where(model, False), pair)
on_answer = measure(lambda model: loss_where(model, True), pair)

both_losses = {tr("Loss on the prompt", "提示部分的损失"): on_prompt, tr("Loss on the answer", "答案部分的损失"): on_answer}
table(tr("Trained on", "训练时计损失的范围"), both_losses, style=".3f")

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
prompt_losses, answer_losses = (torch.tensor(list(x.values())) for x in (on_prompt, on_answer))
claims(
    (
        tr("Trained on answers only, the loss on prompts is over 3 times as high.", "只在答案上训练，提示部分的损失高出三倍以上。"),
        prompt_losses[0].min() > 3 * prompt_losses[1].max(),
    ),
    (
        tr("Trained on everything, it still stays above 0.8.", "整段都训练，它仍然高于 0.8。"),
        prompt_losses[1] > 0.8,
    ),
    (
        tr("On average, the answer-only model has the lower loss on answers.", "平均而言，只算答案的模型在答案上损失更低。"),
        answer_losses[0].mean() < answer_losses[1].mean(),
    ),
)

# %% [markdown]
r"""
The two models have learned different things. With loss on the answer only, the model learns $P(\text{answer} \mid \text{prompt})$ and has no idea what a prompt looks like. With loss on the whole text, it learns to write prompts too. But a random date cannot be predicted, so that loss sticks near 1 nat and its noise keeps tugging at the weights. In the same number of steps, the answer is learned less well.

This is not a law. Loss on the prompt is no *leak*, since the causal mask still holds, and it is extra training signal, which can help when prompts are rich text and examples are few. **Pre-training**, the first and long training on raw text, puts loss on everything. The short **fine-tuning** that follows, on instructions and replies (SFT), usually puts it on the reply.

## Recap

- Encoder, decoder-only and encoder-decoder differ in who sees what.
- Under a causal mask an early word cannot be explained by a later one. The last position sees everything, so read whole-sentence labels there.
- Two stacks have about 2.3 times the parameters, but not twice the compute.
- Any input-to-output task can be written as one text. Then one stack, one objective and any raw text will serve for pre-training and fine-tuning alike. That uniformity, not a higher score on one task, is the case for decoder-only models.

The exercises take up the discussion questions on 苹果, the loss mask and classification. Lesson 3 opens the one part that we have used without looking inside: cross-attention.

<!-- zh -->

两个模型学到的东西不一样。只在答案上计损失，模型学的是 $P(\text{answer} \mid \text{prompt})$，它完全不知道提示该长什么样。整段文本都计损失，模型连提示也学着写；可随机的日期是猜不出来的，这部分损失卡在 1 奈特上下，它带来的噪声还不断拉扯着权重。于是在同样的步数内，答案就学得差一些。

这并不是定律。在提示上计损失不算**泄漏**，因为因果掩码依然有效；它还是一份额外的训练信号，当提示本身内容丰富、样本又很少时，反而可能有好处。**预训练**（最初在海量原始文本上的长时间训练）对所有 token 计损失；随后用“指令 + 回答”做短时间的监督**微调**（SFT）时，通常只对回答计损失。

## 小结

- 编码器、纯解码器、编码器-解码器，区别在于谁能看到谁。
- 在因果掩码下，前面的词无法借助后面的词来消歧。最后一个位置看得到全部内容，整句的标签要从那里读。
- 两个栈的参数量约为 2.3 倍，计算量却没有翻倍。
- 任何“输入到输出”的任务都能写成一段文本。这样，一个栈、一个训练目标、任意的原始文本，就能同时胜任预训练和微调。纯解码器胜在这种统一，而不是某个任务上的分数。

本课练习对应关于“苹果”、损失掩码和分类的三道思考题。第 3 课会拆开我们已经用过、却还没细看的那个部件：交叉注意力。
"""

# %% [markdown]
r"""
## Further reading

- Devlin et al. (2018), [BERT: Pre-training of Deep Bidirectional Transformers for Language Understanding](https://arxiv.org/abs/1810.04805). An encoder could simply read the next token, so BERT is trained to recover hidden tokens instead, which is called masked language modelling (here the mask replaces input tokens, and is not an attention mask). It reads a sentence's label at a first token named `[CLS]`, a position that you saw fail in a decoder.
- Raffel et al. (2019), [Exploring the Limits of Transfer Learning with a Unified Text-to-Text Transformer](https://arxiv.org/abs/1910.10683). This is the long paper on T5, and you need only Section 3.2: Figure 3 draws the three masks, and a single stack with our prefix mask is called a prefix LM (language model). Section 3.2.2 explains what you counted, that two stacks have about twice the parameters of one but need about the same compute.
- Gu et al. (2017), [Non-Autoregressive Neural Machine Translation](https://arxiv.org/abs/1711.02281). A model that predicts all output tokens at once, as our encoder did with its eight slots, is called non-autoregressive. Look for the multimodality problem, the paper's name for the risk that independent predictions mix two correct translations.

<!-- zh -->

## 延伸阅读

- Devlin 等（2018），[BERT: Pre-training of Deep Bidirectional Transformers for Language Understanding](https://arxiv.org/abs/1810.04805)。编码器能直接看到下一个 token，所以 BERT 改为预测被遮住的 token，称为掩码语言建模（masked language modelling）；这里的“掩码”是替换输入的 token，并非注意力掩码。BERT 从句首的 `[CLS]` 处读出整句的标签，而本课的实验表明，解码器在这个位置上无法分类。
- Raffel 等（2019），[Exploring the Limits of Transfer Learning with a Unified Text-to-Text Transformer](https://arxiv.org/abs/1910.10683)。这是 T5 的论文，篇幅很长，只读第 3.2 节即可：图 3 画出了三种掩码，使用前缀掩码的单栈模型在文中叫前缀语言模型（prefix LM）。第 3.2.2 节解释了本课统计的结果：编码器-解码器的参数量约为纯解码器的两倍，计算量却相差不大。
- Gu 等（2017），[Non-Autoregressive Neural Machine Translation](https://arxiv.org/abs/1711.02281)。本课的编码器一次填完八个空位，这类同时预测全部输出的模型称为非自回归（non-autoregressive）模型。可以重点看多峰问题（multimodality problem）：各位置独立预测，就可能把两种正确的译法混在一起。
"""
