# %% [markdown]
r"""
# 2 · Three architectures

Lesson 1 gave us a switch: mask on, or mask off. That switch, and one extra kind of attention, is all that separates BERT, GPT and the original Transformer. **If a model that sees both ways knows more, why are nearly all of today's generative models the kind that sees only one way?**

In about 50 minutes you will be able to:

- draw who sees what in an encoder, a decoder-only model and an encoder-decoder;
- say what the causal mask costs, and at which positions;
- rewrite a task as one text, and choose which tokens carry loss;
- compare architectures by parameters, compute and accuracy.

<!-- zh -->

# 2 · 三种架构

第 1 课给了我们一个开关：加掩码，或者不加。BERT、GPT 和最初的 Transformer，区别不过是这个开关，外加一种注意力。**既然双向的模型知道得更多，为什么今天的生成式大模型几乎都是单向的**？

用大约 50 分钟，你将学会：

- 画出编码器、纯解码器、编码器-解码器里“谁能看到谁”；
- 说清因果掩码的代价是什么，由哪些位置承担；
- 把一个任务改写成一段文本，并决定哪些 token 计入损失；
- 从参数量、计算量和准确率三方面比较架构。
"""

# %%
import numpy as np
import torch
import torch.nn.functional as F

from lecture_lib import causal_mask, prefix_mask, set_language
from lecture_lib.display.figures import plot_bars, plot_matrices
from lecture_lib.display.tables import Table, spread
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

**Predict.** Put the source 早上好 and the target "good morning" in one row of five tokens. Sketch each architecture's 5 × 5 mask.

<!-- zh -->

## 谁能看到谁

叠在一起的若干 Transformer 层叫作一个**栈**（stack）。栈有三种经典用法：

| 架构 | 栈 | 谁能看到谁 | 典型任务 |
| --- | --- | --- | --- |
| **编码器**（encoder，如 BERT） | 一个，无掩码 | 所有位置互相可见，是“校对” | 理解给定的文本、打标签 |
| **纯解码器**（decoder-only，如 GPT、LLaMA） | 一个，因果掩码 | 只看自己和过去，是“作者” | 续写文本 |
| **编码器-解码器**（encoder-decoder，如 T5） | 各一个 | 输入内部双向可见；输出能看自己的过去和全部输入 | 把一段文本变成另一段 |

输入叫**源句**（source），输出叫**目标句**（target）。在编码器-解码器里，目标句通过**交叉注意力**（cross-attention）读取源句，那是第 3 课的内容。

**先猜一猜**：把源句“早上好”和目标句“good morning”排成一行，共五个 token。三种架构的 5 × 5 掩码各是什么样子？
"""

# %%
tokens = ["早", "上", "好", "good", "morning"]
everything = torch.ones(5, 5, dtype=torch.bool)

two_stacks = torch.zeros(5, 5, dtype=torch.bool)
two_stacks[:3, :3] = True  # the encoder: source sees source
two_stacks[3:, 3:] = causal_mask(2)  # the decoder: target sees its past
two_stacks[3:, :3] = True  # cross-attention: target sees source
assert torch.equal(two_stacks, prefix_mask(5, 3))

ENCODER, DECODER, BOTH = tr(
    ("encoder", "decoder-only", "encoder-decoder"), ("编码器", "纯解码器", "编码器-解码器")
)
plot_matrices({ENCODER: everything, DECODER: causal_mask(5), BOTH: two_stacks}, tokens, tokens)

# %% [markdown]
r"""
Compare the middle and the right: they differ in just three cells, where the source looks ahead within itself. A single stack can be given the right-hand pattern too. It is then called a **prefix mask**: both ways inside the prefix, causal after it.

Slide the prefix from 0 to 8 below, and a decoder turns into an encoder. The other slider adds **padding**, the filler that brings short texts up to the length of their batch. No one may look at filler, so a **padding mask** strikes out whole columns.

<!-- zh -->

比较中图和右图：它们只差三格，也就是源句在自己内部看向后文的那三格。单独一个栈也可以使用右图的样式，这时它叫**前缀掩码**（prefix mask）：前缀内部双向，前缀之后因果。

把下面的前缀长度从 0 拖到 8，解码器就一步步变成了编码器。另一个滑块用来加入**填充**（padding）：同一批文本长短不一，短的要用占位符补齐。占位符谁都不该看，所以**填充掩码**（padding mask）会整列整列地划掉它们。
"""

# %%
from lecture_lib.display.mask_widgets import mask_playground

mask_playground()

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

# %%
from lecture_lib import make_decoder, make_encoder, make_encoder_decoder
from lecture_lib.experiments.corpus import Vocabulary

company, fruit = "苹果公司发布了手机。", "苹果很甜我想吃一个。"
characters = Vocabulary(company + fruit)

distances = []
for make in (make_encoder, make_decoder):
    torch.manual_seed(0)
    stack = make(len(characters)).stack  # ids in, one vector for each position out
    a, b = (stack(characters.encode(sentence)[None])[0] for sentence in (company, fruit))
    distances.append((a - b).norm(dim=-1))

assert (distances[0] > 0.1).all()
assert (distances[1][:2] == 0).all()
assert (distances[1][2:] > 0.1).all()
plot_matrices(
    {
        tr("Distance between the two sentences' vectors", "两句话对应位置的向量距离"): torch.stack(
            distances
        )
    },
    rows=[ENCODER, DECODER],
    columns=[f"{a}\n{b}" for a, b in zip(company, fruit, strict=True)],
    xlabel=tr("position, with each sentence's character", "位置（上下分别是两句话的字）"),
    ylabel=tr("architecture", "架构"),
    digits=1,
)

# %% [markdown]
r"""
Look at the two zeros. In the decoder, 苹果 has *exactly* the same vector in both sentences, and no amount of training can change that. "Attention resolves ambiguity" needs a patch: under a causal mask, only from the left.

Now look at the last column. Both sentences end in the same full stop, yet its vector differs, in the decoder too. The meaning is not lost; it is settled *later*, by the positions that see both 苹果 and 公司. Lecture A says that every decoder position knows less than an encoder's. The last one is the exception: it sees every token.

That tells us where to read a label for a whole sentence. We take lesson 1's sentences and put 不 ("not") or 也 ("also") before the verb. The task is to say whether the sentence is negated.

**Predict.** Which of the three classifiers below will fail, and what will it score?

<!-- zh -->

请看那两个 0。在解码器里，两句话中“苹果”的向量**完全**相同，再怎么训练也改变不了。“注意力解决了一词多义”这句话得打个补丁：在因果掩码下，只能靠左边的上文来解决。

再看最后一列。两句话都以同一个句号结尾，它的向量却不一样，解码器里也是如此。词义并没有丢，只是**推迟**了：要等到同时看得见“苹果”和“公司”的位置才能确定。讲义 A 说解码器的每个位置都比编码器知道得少，其实最后一个位置是例外，它看得到全部 token。

这也就告诉了我们，给整句话分类时该从哪里读结果。我们在第 1 课的句子里，往动词前插入“不”或“也”，任务是判断句子是不是否定句。

**先猜一猜**：下面三个分类器，哪一个会失败？它的准确率会是多少？
"""

# %% tags=["varies"]
from lecture_lib.experiments import grammar
from lecture_lib.experiments.training import train

texts = [s[:7] + word + s[7:] for s in grammar.sentences() for word in "也不"]
characters = Vocabulary("".join(texts))
ids = torch.stack([characters.encode(text) for text in texts])
negated = torch.tensor(["不" in text for text in texts]).long()
is_test = torch.arange(len(texts)) // 2 % 5 == 0  # a fifth of the sentences, in both forms


def classify(causal, position, seed):
    torch.manual_seed(seed)
    model = make_encoder(len(characters), n_outputs=2, width=32, n_layers=1)
    model.stack.causal = causal
    x, y = ids[~is_test], negated[~is_test]

    def batch_loss():
        rows = torch.randint(len(x), (16,))
        return F.cross_entropy(model(x[rows])[:, position], y[rows])  # read one position only

    train(model, batch_loss, steps=60, lr=5e-3)
    guesses = model(ids[is_test])[:, position].argmax(dim=-1)
    return 100 * float((guesses == negated[is_test]).float().mean())


classifiers = {
    tr("encoder, first token", "编码器，读第一个 token"): (False, 0),
    tr("decoder, first token", "解码器，读第一个 token"): (True, 0),
    tr("decoder, last token", "解码器，读最后一个 token"): (True, -1),
}
scores = {name: [classify(*how, seed) for seed in SEEDS] for name, how in classifiers.items()}

encoder_first, decoder_first, decoder_last = scores.values()
assert min(encoder_first + decoder_last) > 95
assert set(decoder_first) == {50}
print(*texts[:2])
plot_bars(
    scores,
    xlabel=tr("held-out accuracy (%); a dot for each seed", "留出集准确率（%），每个点是一个种子"),
    ylabel=tr("classifier", "分类器"),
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
from lecture_lib.experiments import dates

training, held_out = dates.split()  # no date is in both
for source, target in zip(held_out.source[:3], held_out.target[:3], strict=True):
    print("".join(dates.tokens(source)), "→", *dates.tokens(target))
print(tr("training and held-out dates:", "训练集与留出集的日期数："), len(training), len(held_out))

# %% [markdown]
r"""
`<start>` says "begin the answer", and `<end>` says "I have finished". Each architecture needs the task put in its own way.

**The encoder** cannot write token by token, so we give it a form to fill in: eight blank slots in front of the source, one for each output token, all predicted at once. **The encoder-decoder** was built for this job: source into one stack, target into the other.

<!-- zh -->

`<start>` 表示“开始作答”，`<end>` 表示“写完了”。同一个任务，三种架构各有各的出题方式。

**编码器**不能逐个 token 往下写，所以我们给它一张“填空卷”：在源句前面放八个空位，每个空位对应一个输出 token，一次全部填完。**编码器-解码器**本来就是为这种任务设计的：源句进一个栈，目标句进另一个栈。
"""

# %%
from lecture_lib import answer_only_loss, generate, next_token_loss

N_SLOTS = dates.TARGET_LENGTH


def fill_slots(model, batch):
    slots = torch.full((len(batch), N_SLOTS), dates.START)
    ids = torch.cat([slots, batch.source], dim=1)
    real = F.pad(batch.source_mask, (N_SLOTS, 0), value=True)  # the slots are not padding
    return model(ids, real)[:, :N_SLOTS]  # (batch, slots, vocabulary)


def encoder_loss(model, batch):
    return F.cross_entropy(fill_slots(model, batch).flatten(0, 1), batch.target[:, 1:].flatten())


def encoder_translate(model, batch):
    return fill_slots(model, batch).argmax(dim=-1)


def both_loss(model, batch):
    logits = model(batch.source, batch.target, batch.source_mask)
    return next_token_loss(logits, batch.target, batch.target_mask)


def both_translate(model, batch):
    return generate(model, batch.source, N_SLOTS, batch.source_mask)


# %% [markdown]
r"""
**The decoder-only model** needs no new machinery at all. By the chain rule of probability, any answer can be scored one token at a time:

$$P(\text{answer} \mid \text{prompt}) = \prod_t P(a_t \mid \text{prompt}, a_1, \dots, a_{t-1})$$

So we glue source and target into one text, as in "Translate into English: 你好. The answer is: Hello", and predict the next token as ever. The part that we supply is the **prompt**; here `<start>` plays "the answer is". One choice remains: which tokens count in the loss?

<!-- zh -->

**纯解码器**则完全不需要新的部件。根据概率的链式法则，任何答案的概率都可以逐个 token 拆开：

$$P(\text{answer} \mid \text{prompt}) = \prod_t P(a_t \mid \text{prompt}, a_1, \dots, a_{t-1})$$

所以只要把源句和目标句拼成一段文本，就像“把这句话翻译成英文：你好。答案是：Hello”，然后照常预测下一个 token 即可。由我们给出的那部分叫**提示**（prompt），这里的 `<start>` 就相当于“答案是：”。只剩下一个选择：哪些 token 计入损失？
"""


# %%
def answer_loss(model, batch):
    ids, real, is_answer = batch.as_one_text()
    return answer_only_loss(model(ids, real), ids, is_answer)


def whole_text_loss(model, batch):
    ids, real, _ = batch.as_one_text()
    return next_token_loss(model(ids, real), ids, real)


def decoder_translate(model, batch):
    ids, real, _ = batch.as_one_text()
    prompt = slice(dates.PROMPT_LENGTH)
    return generate(model, ids[:, prompt], N_SLOTS, real[:, prompt])


text, real, is_answer = held_out[:1].as_one_text()
is_answer = is_answer[real]
plot_matrices(
    {
        tr("Tokens that the model is scored on", "计入损失的 token"): torch.stack(
            [torch.arange(len(is_answer)) > 0, is_answer]
        )
    },
    rows=tr(["whole text", "answer only"], ["整段文本", "只算答案"]),
    columns=dates.tokens(text[0]),
    xlabel=tr("token to be predicted", "被预测的 token"),
    ylabel=tr("loss", "损失"),
)

# %% [markdown]
r"""
The lower row is a **loss mask**. Do not confuse it with an attention mask: the model still *reads* the prompt, it just isn't *marked* on it. And mind the shift from lesson 1: the first answer word is predicted at the last prompt position.

All contestants get two layers in total, the same width, and 200 steps of 24 dates. A date counts only if every word is right. Compute is counted in **FLOPs**, the multiplications and additions in one forward pass over one date. Training takes about half a minute.

**Predict.** Who wins on accuracy? Who has the most parameters? Who needs the most compute?

<!-- zh -->

下面一行叫**损失掩码**（loss mask）。别把它和注意力掩码搞混：模型照样要**读**提示，只是不在提示上**计分**。还要留意第 1 课讲的错位：答案的第一个词，是在提示的最后一个位置上预测的。

每位选手都是总共两层、相同的宽度，训练 200 步，每步 24 个日期。每个词都对，这个日期才算对。计算量用 **FLOPs** 衡量，即对一个日期做一次前向计算所需的乘法和加法次数。训练大约需要半分钟。

**先猜一猜**：谁的准确率最高？谁的参数最多？谁的计算量最大？
"""

# %% tags=["varies"]
from functools import partial

from lecture_lib.experiments.watching import count_flops, count_parameters

size = {"vocab_size": len(dates.VOCABULARY), "width": 48, "hidden": 96}
WHOLE = tr("decoder-only, loss on the whole text", "纯解码器，整段文本计损失")
contestants = {
    ENCODER: (partial(make_encoder, n_layers=2), encoder_loss, encoder_translate),
    BOTH: (
        partial(make_encoder_decoder, n_layers=1, start_id=dates.START),
        both_loss,
        both_translate,
    ),
    DECODER: (partial(make_decoder, n_layers=2), answer_loss, decoder_translate),
    WHOLE: (partial(make_decoder, n_layers=2), whole_text_loss, decoder_translate),
}


def trained(make, loss, seed):
    torch.manual_seed(seed)
    model = make(**size)
    train(model, lambda: loss(model, training.sample(24)), 200, lr=5e-3, warmup=10, cooldown=100)
    return model


models, accuracy, flops, rows = {}, {}, {}, []
for name, (make, loss, translate) in contestants.items():
    models[name] = [trained(make, loss, seed) for seed in SEEDS]
    accuracy[name] = [held_out.accuracy(translate(model, held_out)) for model in models[name]]
    first = models[name][0]
    flops[name] = count_flops(first, partial(loss, first, held_out[:1]))
    rows.append(
        (name, f"{count_parameters(first):,}", f"{flops[name]:,}", spread(accuracy[name], ".0%"))
    )

assert min(min(values) for values in accuracy.values()) > 0.75
assert min(flops, key=flops.get) == BOTH
Table(
    tr(
        ["Model", "Parameters", "FLOPs", "Held-out accuracy: mean (lowest – highest)"],
        ["模型", "参数量", "FLOPs", "留出集准确率：平均（最低 – 最高）"],
    ),
    rows,
)

# %% [markdown]
r"""
All three architectures learn to translate dates that they have never seen. Gaps of a few points, after a few seconds of training, are no ranking of architectures. The differences that last are of another kind:

- **The encoder** works only because answers are short and there is one right answer. Its slots are filled independently, so where two wordings are both right it can mix them, and it can never write a ninth token.
- **The encoder-decoder** has the most parameters but the *least* compute, because each token passes through only one of its stacks, here a single layer.
- **The decoder-only model** did it with lesson 1's model and lesson 1's objective.

Lecture A says that two stacks double both parameters and compute. Let's count at its setting, where *each* stack is as deep as the whole decoder-only model.

<!-- zh -->

三种架构都学会了翻译从没见过的日期。只训练了几秒钟，几个百分点的差距不足以给架构排座次。真正本质的区别在别处：

- **编码器**之所以行得通，是因为答案很短，而且只有一个正确答案。各个空位是独立填写的，一旦有两种译法都对，它就可能各取一半；它也永远写不出第九个 token。
- **编码器-解码器**参数最多，计算量却**最小**，因为每个 token 只经过两个栈中的一个，在这里就是一层。
- **纯解码器**用的就是第 1 课的模型和第 1 课的训练目标，什么都没加。

讲义 A 说，两个栈会让参数量和计算量都翻倍。我们按它的设定来数一数：**每个**栈都和整个纯解码器一样深。
"""

# %%
one = make_decoder(10, width=256, n_layers=2)
two = make_encoder_decoder(10, width=256, n_layers=2)
source = target = torch.zeros(1, 32, dtype=torch.long)

parameters = count_parameters(two.encoder.blocks) + count_parameters(two.decoder.blocks)
flops_one = count_flops(one, lambda: one(torch.cat([source, target], dim=1)))
flops_two = count_flops(two, lambda: two(source, target))
print(
    tr("parameters in the layers:", "各层的参数量："),
    f"{parameters / count_parameters(one.stack.blocks):.2f} ×",
)
print(
    tr("compute for 32 + 32 tokens:", "32 + 32 个 token 的计算量："),
    f"{flops_two / flops_one:.2f} ×",
)

# %% [markdown]
r"""
The parameters more than double, since cross-attention comes on top. The compute hardly grows. The real price of two stacks is in the engineering: two passes, three kinds of attention, and data that must come split into source and target.

## Should the prompt carry loss?

Our two decoder-only models differ only in their loss mask. Let's score both on the prompt and on the answer separately.

**Predict.** The dates are drawn at random. How low can the loss on the prompt go?

<!-- zh -->

参数量不止翻倍，因为还多了交叉注意力；计算量却几乎没涨。两个栈真正的代价在工程上：要分两趟计算，要维护三种注意力，数据还必须事先分成源句和目标句。

## 提示部分该不该计损失？

上面两个纯解码器只有损失掩码不同。我们分别在提示和答案上给它们打分。

**先猜一猜**：日期是随机抽取的，提示部分的损失最低能降到多少？
"""

# %% tags=["varies"]
from lecture_lib import token_losses

text, real, is_answer = held_out.as_one_text()
is_prompt = real[:, :-1] & real[:, 1:] & ~is_answer[:, 1:]

on_prompt, on_answer = {}, {}
for name in (DECODER, WHOLE):
    losses = [token_losses(model(text, real), text).detach() for model in models[name]]
    on_prompt[name] = [float(loss[is_prompt].mean()) for loss in losses]
    on_answer[name] = [float(loss[is_answer[:, 1:]].mean()) for loss in losses]

assert min(on_prompt[DECODER]) > 3 * max(on_prompt[WHOLE])
assert min(on_prompt[WHOLE]) > 0.8 > 0.2 > max(on_answer[WHOLE])
assert np.mean(on_answer[DECODER]) < np.mean(on_answer[WHOLE])
Table(
    tr(
        ["Trained on", "Loss on the prompt", "Loss on the answer"],
        ["训练时计损失的范围", "提示部分的损失", "答案部分的损失"],
    ),
    [
        (label, spread(on_prompt[name]), spread(on_answer[name], ".3f"))
        for label, name in [
            (tr("answer only", "只算答案"), DECODER),
            (tr("whole text", "整段文本"), WHOLE),
        ]
    ],
)

# %% [markdown]
r"""
The two models have learned different things. With loss on the answer only, the model learns $P(\text{answer} \mid \text{prompt})$ and has no idea what a prompt looks like. With loss on the whole text, it learns to write prompts too. But a random date cannot be predicted, so that loss sticks near 1 nat and its noise keeps tugging at the weights. In the same number of steps, the answer is learned less well.

This is not a law. Loss on the prompt is no *leak*, since the causal mask still holds, and it is extra training signal, which can help when prompts are rich text and examples are few. Pre-training puts loss on everything. Supervised fine-tuning (SFT) on instructions and replies usually puts it on the reply.

## Recap

- Encoder, decoder-only and encoder-decoder differ in who sees what.
- Under a causal mask an early word cannot be explained by a later one. The last position sees everything, so read whole-sentence labels there.
- Two stacks have about 2.3 times the parameters, but not twice the compute.
- Any input-to-output task can be written as one text. Then one stack, one objective and any raw text will serve for pre-training and fine-tuning alike. That uniformity, not a higher score on one task, is the case for decoder-only models, and later topics such as mixture-of-experts layers and fast inference take them as given.

The exercises take up lecture A's questions on 苹果, the loss mask and classification. Lesson 3 opens the one part that we have used without looking inside: cross-attention.

<!-- zh -->

两个模型学到的东西不一样。只在答案上计损失，模型学的是 $P(\text{answer} \mid \text{prompt})$，它完全不知道提示该长什么样。整段文本都计损失，模型连提示也学着写；可随机的日期是猜不出来的，这部分损失卡在 1 奈特上下，它带来的噪声还不断拉扯着权重。于是在同样的步数内，答案就学得差一些。

这并不是定律。在提示上计损失不算**泄漏**，因为因果掩码依然有效；它还是一份额外的训练信号，当提示本身内容丰富、样本又很少时，反而可能有好处。预训练对所有 token 计损失；用“指令 + 回答”做监督微调（SFT）时，通常只对回答计损失。

## 小结

- 编码器、纯解码器、编码器-解码器，区别在于谁能看到谁。
- 在因果掩码下，前面的词无法借助后面的词来消歧。最后一个位置看得到全部内容，整句的标签要从那里读。
- 两个栈的参数量约为 2.3 倍，计算量却没有翻倍。
- 任何“输入到输出”的任务都能写成一段文本。这样，一个栈、一个训练目标、任意的原始文本，就能同时胜任预训练和微调。纯解码器胜在这种统一，而不是某个任务上的分数；混合专家（MoE）、推理加速等后续话题，也都默认以它为基础。

本课练习对应讲义 A 中关于“苹果”、损失掩码和分类的三道思考题。第 3 课会拆开我们已经用过、却还没细看的那个部件：交叉注意力。
"""
