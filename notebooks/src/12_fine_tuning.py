# %% [markdown]
r"""
# 12 · Fine-tuning

A pretrained model continues text. It does not answer a request, and it does not know when to stop. In **supervised fine-tuning** (SFT), we go on training it on pairs of a prompt and the answer that we want. **How little must we change to teach it a task, and what does it lose?**

In about an hour you will be able to:

- turn prompts and answers into padded batches, and choose the tokens that are scored;
- write LoRA, and compare it with full fine-tuning;
- measure what a model has learned and what it has forgotten;
- fine-tune on your own data, and save a checkpoint that `transformers` loads.

**This lesson needs a download**: Pythia-70m, 170 MB, which lesson 7 also uses. If you cannot reach the Hugging Face hub, set `HF_ENDPOINT` to a mirror before you start JupyterLab, or set `CHECKPOINT` to a local folder. The exercises need no download. All the training takes two to three minutes.

<!-- zh -->

# 12 · 微调

预训练模型只会续写文本，既不会回应请求，也不知道何时该停下。**监督微调**（supervised fine-tuning，SFT）就是用成对的提示和我们想要的回答，对它继续训练。**要教会它一项任务，最少需要改动多少？它又会失去什么**？

用大约一小时，你将学会：

- 把提示和回答组成填充后的批次，并确定哪些 token 计入损失；
- 写出 LoRA，并与全量微调作比较；
- 测量模型学到了什么，又遗忘了什么；
- 用自己的数据微调，并保存成 `transformers` 能加载的检查点。

**本课需要下载模型**：Pythia-70m，170 MB，第 7 课也用过它。如果无法访问 Hugging Face 模型仓库，请在启动 JupyterLab 之前把 `HF_ENDPOINT` 设为镜像站地址，或者把 `CHECKPOINT` 改为本地文件夹。练习不需要下载。全部训练需要两到三分钟。
"""

# %%
import copy
import time

import torch

from lecture_lib import RMSNorm, add_lora, load_pairs, load_pretrained, load_tokenizer, merge_lora
from lecture_lib import next_token_loss, post_norm, save_pretrained, set_language, train
from lecture_lib.display.figures import plot_losses
from lecture_lib.display.model_diagrams import decoder_map
from lecture_lib.display.results import claims, compare, table
from lecture_lib.display.source import show_source
from lecture_lib.display.variant_diagrams import lora_diagram
from lecture_lib.experiments import bookings
from lecture_lib.experiments.passages import PASSAGES, python_documentation
from lecture_lib.experiments.training import TrainingState
from lecture_lib.finetuning.chat import ChatTemplate, scored_loss
from lecture_lib.finetuning.lora import LoRALinear
from lecture_lib.finetuning.pairs import split_pairs
from lecture_lib.language import tr

set_language(tr("en", "zh"))

# %%
decoder_map("attention", "ffn")

# %% [markdown]
r"""
We will train only the linear layers of the two highlighted sublayers. The embedding and the LM head stay as they were pretrained.

## The task

The model gets a request for a hotel room, and must answer with `city | day | name`. The requests are generated from six sentence patterns. The held-out ones have names and cities that never occur in training, so the model cannot pass by learning the answers by heart.

<!-- zh -->

我们只训练图中两个子层里的线性层，嵌入和语言模型头都保持预训练时的样子。

## 任务

模型收到一条预订酒店的请求，要按 `城市 | 星期 | 姓名` 的格式作答。Pythia 主要是用英文训练的，所以请求也用英文，由六种句式生成。留出集里的姓名和城市从未在训练集中出现，模型靠死记答案是过不了关的。
"""

# %%
CHECKPOINT = "EleutherAI/pythia-70m"
SEEDS = range(1)
tokenizer, model = load_tokenizer(CHECKPOINT), load_pretrained(CHECKPOINT)
examples, held_out = bookings.pairs(400), bookings.pairs(30, held_out=True)

for request, answer in examples[:3]:
    print(request, "→", answer)

# %% [markdown]
r"""
## A chat template

A decoder reads one sequence of tokens, so the prompt and the answer must be joined into one text. A **chat template** is the fixed way of doing that. It marks who speaks, and it closes each answer with an **end-of-turn token**, at which generation stops.

Ours marks the speakers with the plain words `User:` and `Assistant:`, and ends the answer with Pythia's end-of-text token. Models that are published for chat have special tokens for this, such as `<|im_start|>` and `<|im_end|>`. Always use the template that a model was trained with.

Here is a batch of two examples, token by token. A shorter one is padded on the right, where the causal mask already hides the pads (lesson 6).

<!-- zh -->

## 对话模板

解码器读入的是一个 token 序列，所以提示和回答必须拼成一段文本。**对话模板**（chat template）规定了固定的拼法：它标明每句话是谁说的，并在每个回答末尾加上**轮次结束符**（end-of-turn token），生成到这里就停止。

我们的模板用普通的单词 `User:` 和 `Assistant:` 标明说话者，用 Pythia 的文本结束符来结束回答。专为对话发布的模型有专门的特殊 token，如 `<|im_start|>` 和 `<|im_end|>`。使用模型时，一定要用它训练时的模板。

下面逐个 token 地显示含两个样本的一个批次。较短的样本在右侧填充，这些填充已经被因果掩码遮住（见第 6 课）。
"""

# %%
chat = ChatTemplate(tokenizer, end_id=model.eos_ids[0])
two = chat.batch([("What is two plus two?", "Four."), ("Hello!", "Hi there.")])

for ids, is_real, is_answer in zip(*two, strict=True):
    pieces = [tokenizer.decode([i], skip_special_tokens=False) for i in ids.tolist()]
    pieces = [piece.replace("\n", "⏎").strip() for piece in pieces]
    marked = [f"[{piece}]" if a else piece for piece, a in zip(pieces, is_answer, strict=True)]
    print(*marked[: is_real.sum()], *["<pad>"] * int((~is_real).sum()))

# %% [markdown]
r"""
Only the tokens in brackets are scored. This is the answer-only loss of lesson 2, and it includes the end token. The pads have that token's id too, so we tell them apart by the lengths, and never by the id.

We will judge each model by two numbers. Its **accuracy** is the share of held-out requests for which it writes exactly the answer and then stops. Its **perplexity** on five passages of ordinary English shows how well it still does what it was pretrained for; lower is better.

<!-- zh -->

只有方括号里的 token 计入损失。这就是第 2 课中只对回答计算的损失，其中包括结束符。填充的编号与结束符相同，所以要靠长度来区分两者，不能靠编号。

我们用两个数来评价每个模型。**准确率**（accuracy）是留出集中答对的请求所占的比例：模型必须一字不差地写出答案，并随即停止，才算答对。模型在五段普通英文上的**困惑度**（perplexity）则反映预训练的本领还剩多少，越低越好。
"""

# %%
ordinary = torch.tensor([tokenizer.encode(passage).ids[:36] for passage in PASSAGES])
ACCURACY, PERPLEXITY = tr("Accuracy (%)", "准确率（%）"), tr("Perplexity", "困惑度")


@torch.no_grad()
def judge(candidate):
    perplexity = next_token_loss(candidate(ordinary), ordinary).exp().item()
    return {ACCURACY: round(chat.accuracy(candidate, held_out)), PERPLEXITY: round(perplexity)}


def report(results, columns=(ACCURACY, PERPLEXITY)):
    return table(tr("Model", "模型"), {c: {name: results[name][c] for name in results} for c in columns})


# %% tags=["varies"]
pretrained = judge(model)
print(held_out[0][0], "→", repr(chat.replies(model, [held_out[0][0]])[0]))
report({tr("pretrained", "预训练模型"): pretrained})

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("The pretrained model gets no request right.", "预训练模型一条请求也答不对。"),
        pretrained[ACCURACY] == 0,
    ),
)

# %% [markdown]
r"""
The pretrained model just writes on; `…` marks a reply that had not ended when we cut it off.

## LoRA

**Full fine-tuning** trains the weights themselves. For each trained weight, we also store its gradient, and two running averages that the optimiser Adam keeps. That makes four numbers in place of one. **LoRA** (low-rank adaptation) **freezes** each weight matrix $W$, so that it gets no gradient and never changes. It trains a small update beside it:

$$y = W x + s \, B A x, \qquad s = \alpha / r.$$

$A$ maps the input down to just $r$ numbers, and $B$ maps those up to the output. The number $r$ is the **rank**, and $\alpha$ is a constant that sets the update's strength. The pair $A$, $B$ is called an **adapter**.

<!-- zh -->

预训练模型只是一直往下写；`…` 表示我们截断时，回答还没有结束。

## LoRA

**全量微调**（full fine-tuning）直接训练权重本身。每个参与训练的权重还需要一个梯度和 Adam 的两个滑动平均，所以占用的内存是权重本身的四倍。**LoRA**（low-rank adaptation，低秩适配）则**冻结**（freeze）每个权重矩阵 $W$，即训练时不再更新它，只在旁边训练一个很小的更新量：

$$y = W x + s \, B A x, \qquad s = \alpha / r.$$

$A$ 把输入压缩成 $r$ 个数，$B$ 再把它们映射到输出。$r$ 称为**秩**（rank），$\alpha$ 是控制更新量强度的常数。$A$ 和 $B$ 合称一个**适配器**（adapter）。
"""

# %%
lora_diagram()

# %% [markdown]
r"""
By hand, with rank 1: $A$ is one row and $B$ is one column. Their product is a whole matrix, in which every row is a multiple of $A$.

<!-- zh -->

先手算秩为 1 的情形：$A$ 只有一行，$B$ 只有一列。它们的乘积是一个完整的矩阵，其中每一行都是 $A$ 的倍数。
"""

# %%
a = torch.tensor([[1, 0, 2, -1]])  # (rank, in)
b = torch.tensor([[1], [0], [3]])  # (out, rank)
print(b @ a)
print(tr(f"{(b @ a).numel()} entries from {a.numel() + b.numel()} trained numbers", f"{a.numel() + b.numel()} 个可训练的数给出了 {(b @ a).numel()} 个元素"))

# %% [markdown]
r"""
The saving grows with the size: a 512 × 512 matrix has 262,144 entries, and its adapter of rank 8 has 8,192. LoRA works if the change that a task needs is close to such a simple matrix.

$A$ starts with random values and $B$ with zeros. `add_lora` freezes the model, and gives an adapter to every linear layer in its blocks.

**Predict.** Right after `add_lora`, are the logits the same as before? In the first step, which of $A$ and $B$ gets a gradient that is not zero?

<!-- zh -->

矩阵越大，省得越多：512 × 512 的矩阵有 262144 个元素，而给它配一个秩为 8 的适配器，只需要 8192 个参数。只要任务所需的改动接近这样一个简单的矩阵，LoRA 就能奏效。

$A$ 初始化为随机值，$B$ 初始化为零。`add_lora` 会冻结模型，并给各个块里的每个线性层加上适配器。

**先猜一猜**：刚调用完 `add_lora` 时，logits 与原来相同吗？在第一步中，$A$ 和 $B$ 哪一个的梯度不为零？
"""

# %% tags=["reveal"]
torch.manual_seed(SEEDS[0])
tuned, progress_so_far = add_lora(load_pretrained(CHECKPOINT), rank=8, alpha=16), TrainingState()
print(tr("Right after add_lora:", "刚调用完 add_lora："))
print(tr("logits, compared with before:", "logits 与原来相比："), compare(tuned(two.ids), model(two.ids)))

scored_loss(tuned, two.ids, two.is_answer).backward()
adapter = tuned.stack.blocks[0].ffn.up
print(tr("A gets a gradient:", "A 得到了梯度："), bool(adapter.a.grad.any()))
print(tr("B gets a gradient:", "B 得到了梯度："), bool(adapter.b.grad.any()))

# %% [markdown]
r"""
With $B = 0$ the update is zero, so training starts from exactly the pretrained model. The gradient of $A$ has $B$ as a factor, so $B$ moves first and $A$ follows.

<!-- zh -->

$B = 0$ 时更新量为零，所以训练正好从预训练模型出发。$A$ 的梯度以 $B$ 为因子，因此 $B$ 先得到更新，$A$ 随后才动。
"""

# %%
show_source(LoRALinear.forward, after="5")

# %% [markdown]
r"""
## Training

This is the `train` of the earlier lessons, for 40 steps of 4 examples. In the notebook, you can interrupt it with ■. `progress_so_far` remembers the step and the optimiser, so running the cell again goes on from there. To start afresh, run the cell with `add_lora` first.

<!-- zh -->

## 训练

这里用的仍是前几课的 `train`，共训练 40 步，每步 4 个样本。在笔记本里，你可以随时按 ■ 中断：`progress_so_far` 记着当前的步数和优化器，重新运行这个单元格就会接着训练。如果想从头开始，请先运行含有 `add_lora` 的那个单元格。
"""


# %%
def on_answers(candidate, pairs=examples):
    batch = chat.random_batch(pairs, 4)
    return scored_loss(candidate, batch.ids, batch.is_answer)


def fine_tune(candidate, loss_of, steps=40, lr=1e-3, state=None):
    schedule = {"lr": lr, "warmup": 5, "cooldown": steps // 2}
    return train(candidate, lambda: loss_of(candidate), steps, state=state, **schedule)


# %% tags=["varies"]
losses = fine_tune(tuned, on_answers, state=progress_so_far)
plot_losses({tr("LoRA, on the answers", "LoRA，只计回答"): losses}, levels={})

# %% [markdown]
r"""
**Predict.** The loss has fallen to almost zero, after only 160 examples. What is the accuracy on names and cities that the model was not trained on? And what has happened to its perplexity on ordinary text?

<!-- zh -->

**先猜一猜**：只看了 160 个样本，损失就几乎降到了零。对于没有训练过的姓名和城市，准确率是多少？它在普通文本上的困惑度又会怎样？
"""

# %% tags=["reveal", "varies"]
with_lora = judge(tuned)
print(tr("Three replies:", "三条回答："))
for prompt in (held_out[0][0], held_out[1][0], "What is the capital of France?"):
    print(prompt, "→", chat.replies(tuned, [prompt])[0])
report({tr("pretrained", "预训练模型"): pretrained, "LoRA": with_lora})

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("The loss ends below 0.3.", "损失最终低于 0.3。"),
        sum(losses[-5:]) / 5 < 0.3,
    ),
    (
        tr("Most held-out answers are right.", "留出集上的大多数回答是对的。"),
        with_lora[ACCURACY] > 60,
    ),
    (
        tr("The perplexity is over five times as high as before.", "困惑度是原来的五倍以上。"),
        with_lora[PERPLEXITY] > 5 * pretrained[PERPLEXITY],
    ),
)

# %% [markdown]
r"""
The model has learned the task, also for new names and cities. These 160 examples are too few to teach it what a city is. It knew that from pretraining, and fine-tuning showed it what to do with the knowledge.

It has also lost nearly everything else: it treats any question as a booking, and its perplexity is in the thousands or more. (A uniform guess over the vocabulary would get 50,304.) This is **catastrophic forgetting**. Nothing in our loss asked the model to keep its other skills. A tiny model on one narrow task is an extreme case, but you should always measure what you did not train.

## Three changes to the loss

We now train fresh adapters with three other losses:

1. **Every token** is scored, the prompt's too.
2. The answer is scored, but **not its end token**.
3. The answer is scored, and in each step we add the loss on 24 tokens of ordinary text. This is called **replay**. The text comes from Python's documentation, and contains none of the five passages.

<!-- zh -->

模型学会了这项任务，对新的姓名和城市也适用。这么少的样本不可能教会它什么是城市；那是它在预训练中学到的，微调只是告诉它该如何运用。

与此同时，它几乎丢掉了其他所有本领：任何问题都被它当成订房请求，困惑度也升到了数千甚至更高（在整个词表上均匀乱猜，困惑度是 50304）。这就是**灾难性遗忘**（catastrophic forgetting）。我们的损失从未要求模型保留别的能力。很小的模型配上单一的任务，是一种极端情形；但无论何时，都应当测一测没有训练的那些能力。

## 对损失的三种改动

下面用另外三种损失，分别训练新的适配器：

1. **所有 token** 都计入损失，包括提示。
2. 只计回答，但**不计它的结束符**。
3. 只计回答，同时每一步再加上一段普通文本（24 个 token）的损失，这叫**回放**（replay）。我们用的文本是 Python 的文档，其中不含那五段英文。
"""


# %%
def on_everything(candidate):
    batch = chat.random_batch(examples, 4)
    return scored_loss(candidate, batch.ids, batch.is_real)


def without_the_end(candidate):
    batch = chat.random_batch(examples, 4)
    return scored_loss(candidate, batch.ids, batch.is_answer & (batch.ids != chat.end_id))


prose = torch.tensor(tokenizer.encode(python_documentation()[:20_000]).ids).unfold(0, 24, 24)


def with_replay(candidate):
    ids = prose[torch.randint(len(prose), (1,))]  # (1, 24)
    return on_answers(candidate) + next_token_loss(candidate(ids), ids)


# %%
def experiment(loss_of=on_answers, prepare=add_lora, **options):
    torch.manual_seed(SEEDS[0])
    candidate = prepare(load_pretrained(CHECKPOINT))
    start = time.perf_counter()
    curve = fine_tune(candidate, loss_of, **options)
    seconds, last = (time.perf_counter() - start) / len(curve), sum(curve[-5:]) / 5
    trained = sum(p.numel() for p in candidate.parameters() if p.grad is not None)
    reply = chat.replies(candidate, [held_out[0][0]], most=10)[0]
    return judge(candidate) | {"seconds": seconds, "trained": trained, LOSS: last, REPLY: reply}


LOSS, REPLY = tr("Final training loss", "最终训练损失"), tr("One reply", "一条回答")

# %% [markdown]
r"""
**Predict.** Which of the three lowers the accuracy most? Which protects the perplexity best? This takes about half a minute.

<!-- zh -->

**先猜一猜**：三者之中，哪一种使准确率下降最多？哪一种最能保住困惑度？这一步大约需要半分钟。
"""

# %% tags=["reveal", "varies"]
REPLAY = tr("with replay", "加入回放")
first_reply = chat.replies(tuned, [held_out[0][0]])[0]
by_loss = {
    tr("answers only", "只计回答"): with_lora | {LOSS: sum(losses[-5:]) / 5, REPLY: first_reply},
    tr("every token", "所有 token"): experiment(on_everything),
    tr("no end token", "不计结束符"): experiment(without_the_end),
    REPLAY: experiment(with_replay),
}
report(by_loss, [LOSS, ACCURACY, PERPLEXITY, REPLY])

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
answers, every, endless, replayed = by_loss.values()
claims(
    (
        tr("With every token scored, the training loss stays far above zero.", "所有 token 都计入损失时，训练损失始终远高于零。"),
        every[LOSS] > 0.5 > answers[LOSS],
    ),
    (
        tr("With no end token scored, the model does not stop.", "不计结束符时，模型停不下来。"),
        endless[ACCURACY] == 0 and endless[REPLY].endswith("…"),
    ),
    (
        tr("With replay, most answers are right and the perplexity is lower.", "加入回放后，大多数回答仍然正确，困惑度则更低。"),
        replayed[ACCURACY] > 50 and replayed[PERPLEXITY] < answers[PERPLEXITY] / 2,
    ),
)

# %% [markdown]
r"""
- **Every token.** The names, cities and days in a request are random, so no model can predict them. They keep the loss high, and much of the gradient goes to them and not to the task. That often slows the learning, but not always: with three seeds we got 33%, 53% and 100%, against 97% to 100% on the answers alone. With long answers to short prompts, the two losses differ much less.
- **No end token.** The answer is there, but the model writes on after it, so no reply counts as right. The training loss gives no sign of this. It is a common bug, because hiding the pads by their id also hides the real end token.
- **Replay.** The model learns the task and forgets much less, though its perplexity does not stay as it was. Real fine-tuning sets mix many kinds of text for this reason.

Each row is one run, judged on 30 requests, so even a large difference in accuracy can be chance.

<!-- open -->

To see another run, change `SEEDS` at the top of the notebook to `[1]`, and run the cells again from there.

## LoRA against full fine-tuning

Now we train all the weights of the blocks, with no adapters. They need a lower learning rate.

**Predict.** LoRA trains about 40 times fewer parameters. Is its step 40 times as fast?

<!-- zh -->

- **所有 token**：请求里的姓名、城市和星期是随机的，任何模型都预测不了。损失因此降不下来，很大一部分梯度也花在了它们上面，而不是任务上。这常常会使学习变慢，但并非总是如此：我们用三个种子得到的准确率是 33%、53% 和 100%，而只计回答时是 97% 到 100%。如果提示短而回答长，两种损失的差别就小得多。
- **不计结束符**：答案写出来了，但模型随后还在继续写，所以没有一条回答算对。训练损失对此毫无反映。这是一个常见的错误，因为按编号屏蔽填充时，真正的结束符也会被一并屏蔽，不再计入损失。
- **回放**：模型学会了任务，遗忘也少得多，尽管困惑度并没有保持原样。实际的微调数据集混合多种文本，原因就在这里。

每一行只是一次运行，而且只用 30 条请求来评价，所以即使准确率相差很大，也可能只是偶然。

<!-- open -->

想看另一次运行的结果，可以把笔记本开头的 `SEEDS` 改成 `[1]`，再从那里依次重新运行各单元格。

## LoRA 与全量微调

现在不用适配器，直接训练各个块的全部权重。这时需要更低的学习率。

**先猜一猜**：LoRA 训练的参数大约只有全量微调的四十分之一。它每一步的耗时也只有四十分之一吗？
"""


# %% tags=["reveal", "varies"]
def whole_blocks(candidate):
    candidate.requires_grad_(False).stack.blocks.requires_grad_(True)
    return candidate


full = experiment(prepare=whole_blocks, lr=1e-4)
lora = experiment(steps=8) | with_lora  # a few more steps, only to time them // 再跑几步，只为计时
TRAINED, STATE = tr("Trained parameters", "训练的参数"), tr("Gradients and Adam (MB)", "梯度与 Adam（MB）")
TIME = tr("Seconds per step", "每步秒数")
for run in (full, lora):
    run |= {TRAINED: run["trained"], STATE: 3 * 4 * run["trained"] / 1e6, TIME: run["seconds"]}
report({tr("full", "全量微调"): full, "LoRA": lora}, [TRAINED, STATE, TIME, ACCURACY, PERPLEXITY])

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("LoRA trains about 40 times fewer parameters.", "LoRA 训练的参数约为全量微调的四十分之一。"),
        35 < full[TRAINED] / lora[TRAINED] < 45,
    ),
    (
        tr("Both learn the task, and both forget.", "两者都学会了任务，也都发生了遗忘。"),
        [r[ACCURACY] > 60 and r[PERPLEXITY] > 5 * pretrained[PERPLEXITY] for r in (full, lora)],
    ),
)

# %% [markdown]
r"""
LoRA saves nearly all of the training state, and only a little time. The forward pass still uses every frozen weight, and the gradient must still flow back through every layer. Only the frozen weights' own gradients and updates are left out. The weights themselves take 282 MB in float32 in both cases.

Both methods learn this task, and both forget. Which of them forgets more changes with the seed, so this run cannot rank them. But LoRA's frozen weights are untouched, so taking the adapters off gives back the pretrained model.

## Should you change the norms?

Lessons 4 and 7 compared norm types and placements, and you may want to give a pretrained model the ones that you prefer. The usual advice is to leave them as they are, since the weights were trained to work with them. Can fine-tuning repair the damage?

We try two changes to Pythia's blocks. One replaces each LayerNorm with an RMSNorm, which keeps the learned scale γ and drops the shift β. The other makes the blocks Post-Norm. That also makes the FFN run after the attention, whereas Pythia runs them in parallel.

<!-- zh -->

LoRA 几乎省下了梯度和 Adam 状态所占的全部内存，时间却只省了一点。前向传播仍然要用到每个冻结的权重，梯度也仍然要逐层传回去；省掉的只是冻结权重自身的梯度和更新。两种情形下，权重本身（float32）都占 282 MB。

两种方法都学会了这项任务，也都发生了遗忘。哪一种遗忘得更多，会随种子而变，所以不能凭这一次运行分出高下。不过 LoRA 没有改动冻结的权重，去掉适配器就能恢复预训练模型。

## 该不该改动归一化？

第 4、7 课比较过归一化的类型和位置，你也许想把预训练模型的归一化换成自己偏好的那一种。通常的建议是保持原样，因为权重就是配合它们训练出来的。微调能修复这种改动造成的损害吗？

我们对 Pythia 的块试两种改动：一是把每个 LayerNorm 换成 RMSNorm，保留可学习的缩放 γ，去掉平移 β；二是把块改成 Post-Norm，这同时也使前馈网络排到了注意力之后，而 Pythia 原本是并行计算两者的。
"""


# %%
def to_rms_norm(candidate):
    for block in candidate.stack.blocks:
        for name in ("attention_norm", "ffn_norm"):
            old = getattr(block, name)
            setattr(block, name, RMSNorm(len(old.weight), old.eps))
            getattr(block, name).weight = old.weight
    return add_lora(candidate)


def to_post_norm(candidate):
    for block in candidate.stack.blocks:
        block.wiring = post_norm
    return add_lora(candidate)


# %% [markdown]
r"""
**Predict.** Which change does more damage before any training? After the same 40 steps with replay, can either model do the task? This takes about 30 seconds.

<!-- zh -->

**先猜一猜**：训练之前，哪一种改动的损害更大？同样带回放训练 40 步之后，这两个模型能完成任务吗？这一步大约需要 30 秒。
"""

# %% tags=["reveal", "varies"]
BEFORE = tr("Perplexity before fine-tuning", "微调前的困惑度")
by_norm = {tr("unchanged", "保持原样"): by_loss[REPLAY] | {BEFORE: pretrained[PERPLEXITY]}}
for title, change in {"RMSNorm": to_rms_norm, "Post-Norm": to_post_norm}.items():
    damaged = judge(change(load_pretrained(CHECKPOINT)))
    by_norm[title] = experiment(with_replay, prepare=change) | {BEFORE: damaged[PERPLEXITY]}
report(by_norm, [BEFORE, PERPLEXITY, ACCURACY])

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("RMSNorm raises the perplexity about tenfold.", "换成 RMSNorm，困惑度升到原来的十倍左右。"),
        5 < by_norm["RMSNorm"][BEFORE] / pretrained[PERPLEXITY] < 20,
    ),
    (
        tr("After fine-tuning, it gets answers right, and its perplexity has fallen.", "微调之后，它能答对一些请求，困惑度也有所回落。"),
        by_norm["RMSNorm"][ACCURACY] > 0 and by_norm["RMSNorm"][PERPLEXITY] < by_norm["RMSNorm"][BEFORE],
    ),
    (
        tr("Post-Norm is worse than a uniform guess, and fine-tuning does not repair it.", "改成 Post-Norm 后比均匀猜测还差，微调也修复不了。"),
        by_norm["Post-Norm"][BEFORE] > 50_304 and by_norm["Post-Norm"][ACCURACY] < 10,
    ),
)

# %% [markdown]
r"""
The other norm type damages the model, but enough of it survives. Fine-tuning brings its perplexity part of the way back, and it learns the task, though less reliably: with three seeds we got 37% to 100%. Post-Norm does far more damage. Before fine-tuning, its perplexity is in the millions, and afterwards the model still cannot do the task. Forty steps cannot replace the pretraining that was lost. Neither change gained anything, so the advice holds.

## Merging and saving

After training, $W x + s B A x = (W + s B A) \, x$. So we can add each update to its weight once, and remove the adapters. The **merged** model is as fast as the original, and has the same weight names.

<!-- zh -->

改变归一化的类型会损害模型，但保留下来的能力还够用：微调能让困惑度回落一部分，它也能学会这项任务，只是不那么稳定，我们用三个种子得到的准确率在 37% 到 100% 之间。改变位置则彻底毁掉了模型：微调之前，它的困惑度高达数百万；微调之后，它仍然完成不了任务。四十步的训练补不回丢掉的预训练。两种改动都没有带来任何好处，可见那条建议是对的。

## 合并与保存

训练结束后，由于 $W x + s B A x = (W + s B A) \, x$，可以把每个更新量一次性加到对应的权重上，再去掉适配器。**合并**（merge）后的模型与原模型一样快，权重的名称也相同。
"""

# %%
requests = [request for request, _ in held_out[:10]]
unmerged_replies = chat.replies(tuned, requests)
merge_lora(tuned)

print(tr("the same replies:", "回答相同："), chat.replies(tuned, requests) == unmerged_replies)
print(tr("the same weight names:", "权重名称相同："), list(tuned.state_dict()) == list(model.state_dict()))

# %% [markdown]
r"""
`save_pretrained` writes the weights under their published names, with the original's config and tokenizer. We save to a temporary folder, and load it with `transformers`.

<!-- zh -->

`save_pretrained` 按公开发布时的名称写出权重，并附上原模型的配置和分词器。下面把它保存到一个临时文件夹，再用 `transformers` 加载。
"""

# %%
import tempfile

import transformers

transformers.logging.disable_progress_bar()
with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, torch.no_grad():
    save_pretrained(tuned, folder, like=CHECKPOINT)
    theirs = transformers.AutoModelForCausalLM.from_pretrained(folder)(two.ids).logits

ours = tuned(two.ids).detach()
is_close = (theirs - ours).abs().max() < 1e-4 * ours.abs().max()
print(tr("transformers gives the same logits:", "transformers 给出相同的 logits："), bool(is_close))

# %% [markdown]
r"""
## Your own data

Write a few dozen pairs or more in a file beside this lesson's notebook. It can be a CSV file with the columns `prompt` and `answer`, or a JSON Lines file with one `{"prompt": "...", "answer": "..."}` on each line. A pair may have at most 256 tokens. Put the file's name in `MY_PAIRS`, and run the two cells. A tenth of the pairs is held out.

Pythia-70m can learn a format, a label or a simple rewriting of English text. For a harder task, set `CHECKPOINT` to `"HuggingFaceTB/SmolLM2-135M"`, which is slower to train and needs about 3 GB of memory. It has its own tokenizer, so run that cell and the cell that makes `chat` again before you run the two cells below.

<!-- zh -->

## 用你自己的数据

请准备至少几十个问答对，存成文件，放在本课的笔记本旁边。可以是含有 `prompt` 和 `answer`（或“问题”和“回答”）两列的 CSV 文件，也可以是每行一个 `{"prompt": "...", "answer": "..."}` 的 JSON Lines 文件。每个问答对最多 256 个 token。把文件名填入 `MY_PAIRS`，再运行下面两个单元格。其中十分之一的问答对会留作测试。

Pythia-70m 能学会一种格式、一个分类标签，或者对英文的简单改写；它几乎不懂中文。对于更难的任务，可以把 `CHECKPOINT` 改为 `"HuggingFaceTB/SmolLM2-135M"`，但训练会更慢，约需 3 GB 内存，而且它同样以英文为主。它有自己的分词器，所以要先重新运行那个单元格和创建 `chat` 的单元格，再运行下面两个。
"""

# %%
MY_PAIRS = None  # such as "my_pairs.csv" // 例如 "my_pairs.csv"

if MY_PAIRS:
    my_pairs = load_pairs(MY_PAIRS)
    chat.require_short(my_pairs)
    my_examples, my_tests = split_pairs(my_pairs)
    mine, my_progress = add_lora(load_pretrained(CHECKPOINT)), TrainingState()
    print(len(my_examples), tr("pairs to train on, such as", "个问答对用于训练，例如"), my_examples[0])

# %%
MY_STEPS = 100
MY_FOLDER = None  # such as "my_model", to save it // 要保存模型，可填 "my_model" 等

if MY_PAIRS:
    fine_tune(mine, lambda m: on_answers(m, my_examples), MY_STEPS, state=my_progress)
    for my_prompt, my_answer in my_tests[:5]:
        print(my_prompt, "→", chat.replies(mine, [my_prompt], most=60)[0], f"({my_answer})")
    print(tr("held-out accuracy (%):", "留出集准确率（%）："), round(chat.accuracy(mine, my_tests)))
    if MY_FOLDER:
        print(save_pretrained(merge_lora(copy.deepcopy(mine)), MY_FOLDER, like=CHECKPOINT))

# %% [markdown]
r"""
## Recap

- A chat template joins a prompt and its answer into one text. Score the answer and its end token, and find the pads by length.
- LoRA trains $s B A$ beside each frozen $W$. It saves most of the memory for gradients and optimiser state, but it does not save much time.
- A merged model costs nothing extra to run.
- Fine-tuning on a narrow task makes a model forget. Measure that, and mix in other text.
- Keep a pretrained model's norms as they are.

Lesson 13 makes generation faster.

<!-- zh -->

## 小结

- 对话模板把提示和回答拼成一段文本。回答和它的结束符要计入损失，填充要根据长度来确定。
- LoRA 在每个冻结的 $W$ 旁边训练 $s B A$。它省下的是梯度和优化器状态所占的内存，时间省得不多。
- 合并后的模型在运行时没有任何额外开销。
- 在单一任务上微调会使模型遗忘。要测量遗忘的程度，并混入其他文本。
- 预训练模型的归一化应当保持原样。

第 13 课将讨论如何加快生成。
"""

# %% [markdown]
r"""
## Further reading

- Hu et al. (2021), [LoRA: Low-Rank Adaptation of Large Language Models](https://arxiv.org/abs/2106.09685). Find how $A$ and $B$ start, and then the experiments on how small the rank can be.
- Ouyang et al. (2022), [Training language models to follow instructions with human feedback](https://arxiv.org/abs/2203.02155). SFT is the first of its three steps. Find how its third step mixes in pretraining text, so that the model forgets less.
- Biderman et al. (2024), [LoRA Learns Less and Forgets Less](https://arxiv.org/abs/2405.09673). It makes our comparison on large models and hard tasks. Look at what it finds about forgetting, which our small run could not show.

<!-- zh -->

## 延伸阅读

- Hu 等（2021），[LoRA: Low-Rank Adaptation of Large Language Models](https://arxiv.org/abs/2106.09685)。先找到 $A$ 和 $B$ 的初始化方式，再看秩可以小到什么程度的实验。
- Ouyang 等（2022），[Training language models to follow instructions with human feedback](https://arxiv.org/abs/2203.02155)。SFT 是文中三个步骤的第一步。留意作者在第三步中如何混入预训练文本，以免其他能力下降。
- Biderman 等（2024），[LoRA Learns Less and Forgets Less](https://arxiv.org/abs/2405.09673)。它在大模型和较难的任务上做了本课的比较，请留意它关于遗忘的结论，这是我们的小实验无法显示的。
"""
