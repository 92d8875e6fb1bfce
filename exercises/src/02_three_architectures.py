# %% [markdown]
r"""
# Exercises 2 · Three architectures

Three discussion questions, and two new masks. Allow about 55 minutes.

Replace each `...` or `raise NotImplementedError` with your answer, keep its name, and run the `check` cell below it. Until an answer passes, the check offers hints that open one at a time.

<!-- zh -->

# 练习 2 · 三种架构

三道思考题，再加两种新的掩码。全部做完大约需要 55 分钟。

把每处 `...` 或 `raise NotImplementedError` 换成你的答案（名字不要改），再运行下面的 `check` 单元格。没通过之前，检查结果里会附有提示，可以一条一条地打开。
"""

# %%
import torch
import torch.nn.functional as F

from lecture_lib import check, make_decoder, make_encoder, progress, set_language, token_losses
from lecture_lib.language import tr

set_language(tr("en", "zh"))

# %% [markdown]
r"""
## Discussion question A1: "Apple" comes first

> "Apple" may be the fruit or the company. If it is the first word, does the causal mask prevent its vector from using the words that decide its meaning? Does the claim "self-attention resolves ambiguous words" need a correction?

Take two sentences of four tokens:

| 1 | 2 | 3 | 4 |
| --- | --- | --- | --- |
| Apple | is | tasty | . |
| Apple | is | hiring | . |

<!-- zh -->

## 思考题 A1：“苹果”在句首

> “苹果”可以是水果，也可以是公司。如果它是第一个词，因果掩码是否会使它的向量无法利用后面那些决定词义的词？“自注意力解决了一词多义”这一说法是否需要修正？

来看两个句子，各有四个 token：

| 1 | 2 | 3 | 4 |
| --- | --- | --- | --- |
| 苹果 | 正在 | 成熟 | 。 |
| 苹果 | 正在 | 招聘 | 。 |
"""

# %% [markdown]
r"""
### Exercise 1 · Which vectors differ?

*warm-up · 2 min*

**Predict.** Both sentences go through the same decoder. Give a list of four numbers: 1 where the two sentences get different output vectors, 0 where they get the same.

<!-- zh -->

### 第 1 题 · 哪些向量不同？

*热身 · 2 分钟*

**先猜一猜**：把两句话输入同一个解码器。请写出一个含四个数的列表：两句话的输出向量在哪个位置不同就填 1，相同就填 0。
"""

# %%
# <solution>
apple_changes = [0, 0, 1, 1]
# <blank>
# apple_changes = ...
# </solution>

# %%
check("apple_changes", apple_changes)

# %% [markdown]
r"""
**Run.** This prints the distance between the two sentences' vectors at each position. In the notebook, try other values of `n_layers`.

<!-- zh -->

**运行**：下面是两句话的向量在每个位置上的距离。在笔记本里，也可以修改 `n_layers` 再试。
"""

# %%
two_sentences = torch.tensor([[0, 1, 2, 4], [0, 1, 3, 4]])
makers = {tr("encoder", "编码器"): make_encoder, tr("decoder", "解码器"): make_decoder}
for name, make in makers.items():
    torch.manual_seed(0)
    fruit, company = make(5, width=16, n_layers=2).stack(two_sentences).detach()
    print(name, *(f"{distance:.1f}" for distance in (fruit - company).norm(dim=-1)))

# %% [markdown]
r"""
### Exercise 2 · Where is the meaning decided?

*core · 2 min*

How can a decoder tell which "Apple" is meant?

- **A.** With enough layers, information from the later words reaches the first position.
- **B.** With enough training, the first position learns which meaning is intended.
- **C.** It cannot: a word that is ambiguous when read stays so for the whole model.
- **D.** Later positions see both the word and its context, and represent the meaning.

<!-- zh -->

### 第 2 题 · 词义在哪里确定？

*核心 · 2 分钟*

解码器如何区分“苹果”的两种含义？

- **A.** 只要层数够多，后文的信息就能传回第一个位置。
- **B.** 只要训练够久，第一个位置就能学会这次是哪个意思。
- **C.** 无法区分：读入时有歧义的词，对整个模型而言始终有歧义。
- **D.** 后面的位置既看得到词又看得到它的上下文，词义由这些位置表示。
"""

# %%
# <solution>
apple_reason = "D"
# <blank>
# apple_reason = ...  # "A", "B", "C", "D"
# </solution>

# %%
check("apple_reason", apple_reason)

# %% [markdown]
r"""
**Explain.** How should the claim "self-attention resolves ambiguous words" be corrected?

Write two or three sentences between the quotes. No program scores them.

<!-- zh -->

**解释**：“自注意力解决了一词多义”这一说法应当如何修正？

在引号之间写两三句话。这段文字不由程序评分。
"""

# %%
# <solution>
a1_explanation = tr(
    "A word's own vector uses earlier words only; later positions represent its meaning.",
    "一个词自己的向量只能参考前文，它的词义由后面的位置来确定。",
)
# <blank>
# a1_explanation = """
#
# """
# </solution>

# %% [markdown]
r"""
<details>
<summary>Model answer: open it once you have written yours</summary>

Yes, the claim needs a correction. Under a causal mask, "Apple" as the first word has exactly the same vector in both sentences, at any depth and after any training. The corrected claim is that *a word's own vector can use only the words before it.* The model as a whole can still tell the meanings apart, because every position from the third on sees both the word and its context, and the later predictions are made there. The limit matters when you use the word's own vector as its meaning, for example to give every word a label. An encoder is better suited to that.

</details>

<!-- zh -->

<details>
<summary>参考答案：写完自己的再打开</summary>

需要。在因果掩码下，句首的“苹果”在两句话里的向量完全相同，不论模型多深、训练多久。应当修正为：*一个词自己的向量，只能利用它前面的词*。不过整个模型仍然能够区分词义：从第三个位置起，每个位置都同时看得到“苹果”和它的上下文，而后续的预测正是在这些位置上做的。只有当你把这个词自己的向量当作它的含义时（比如为每个词标注标签），这才成为问题，那时编码器更合适。

</details>
"""

# %% [markdown]
r"""
## Discussion question A4: loss on the answer only

> A translation is written as one text, prompt then answer. What does the model learn if only the answer is scored? What happens if the prompt is scored too?

Our text has four prompt tokens and two answer tokens:

| 1 | 2 | 3 | 4 | 5 | 6 |
| --- | --- | --- | --- | --- | --- |
| Translate: | 7 | month | Answer: | **July** | **(end)** |

<!-- zh -->

## 思考题 A4：只算回答的损失

> 把翻译任务写成“提示 + 回答”的一整段文本。只在回答部分计算损失，对训练目标有什么影响？如果连提示部分也一起算，又会怎样？

我们的文本里，提示占四个 token，回答占两个：

| 1 | 2 | 3 | 4 | 5 | 6 |
| --- | --- | --- | --- | --- | --- |
| 翻译： | 七 | 月 | 回答： | **July** | **（结束）** |
"""

# %% [markdown]
r"""
### Exercise 3 · Whose logits are scored?

*warm-up · 3 min*

**Predict.** Only the two answer tokens count in the loss. Give a list of six numbers: 1 for each position whose *logits* enter that loss, 0 for the rest.

<!-- zh -->

### 第 3 题 · 哪些位置的 logits 计分？

*热身 · 3 分钟*

**先猜一猜**：只有回答的两个 token 计入损失。请写出一个含六个数的列表：哪个位置的 *logits* 参与了这个损失就填 1，否则填 0。
"""

# %%
# <solution>
scored_positions = [0, 0, 0, 1, 1, 0]
# <blank>
# scored_positions = ...
# </solution>

# %%
check("scored_positions", scored_positions)

# %% [markdown]
r"""
**Run.** We backpropagate the answer's loss. The first line shows which positions' logits get a gradient. The second shows which input tokens' embeddings get one.

<!-- zh -->

**运行**：对回答的损失做反向传播（backpropagation）。第一行显示哪些位置的 logits 得到了梯度，第二行显示哪些输入 token 的嵌入得到了梯度。
"""

# %%
torch.manual_seed(0)
model, text = make_decoder(6, width=16), torch.arange(6)[None]
text_logits = model(text)
loss = token_losses(text_logits, text)[0, -2:].mean()
text_logits.retain_grad()  # normally only weights keep their gradient // 通常只有权重会留下梯度
loss.backward()
at_logits, at_tokens = text_logits.grad, model.stack.tokens.weight.grad
print(tr("logits:      ", "logits：    "), at_logits[0].any(dim=-1).int().tolist())
print(tr("input tokens:", "输入 token："), at_tokens.any(dim=-1).int().tolist())

# %% [markdown]
r"""
### Exercise 4 · What does loss on the prompt change?

*core · 3 min*

We now score the prompt's tokens too. What can be said for certain?

- **A.** The model starts to read the prompt; without loss there, it could not learn to.
- **B.** The model also learns to predict prompts, which may help or hurt its answers.
- **C.** The answer leaks into the prompt's positions, so the loss looks too good.
- **D.** The answers get worse, since whatever is spent on the prompt is wasted.

<!-- zh -->

### 第 4 题 · 提示也算损失会怎样？

*核心 · 3 分钟*

现在让提示的 token 也计入损失。下面哪一条是一定成立的？

- **A.** 模型从此才会去读提示；那里没有损失，它就学不会读。
- **B.** 模型还要学着预测提示，这对回答可能有利，也可能有害。
- **C.** 回答会泄漏到提示的位置上，损失会好得不真实。
- **D.** 回答会变差，因为花在提示上的学习全都是浪费。
"""

# %%
# <solution>
prompt_loss_reason = "B"
# <blank>
# prompt_loss_reason = ...  # "A", "B", "C", "D"
# </solution>

# %%
check("prompt_loss_reason", prompt_loss_reason)

# %% [markdown]
r"""
### Exercise 5 · The loss itself

*core · 12 min*

`logits` is `(batch, seq_len, vocab_size)`; `ids` and the boolean `answer_mask` are `(batch, seq_len)`. Return one number: the mean next-token loss over all the batch's tokens whose `answer_mask` is true. You must do the label shift yourself. The first token is never part of an answer. Use `F.cross_entropy` if you like, but not the library's losses.

<!-- zh -->

### 第 5 题 · 写出这个损失

*核心 · 12 分钟*

`logits` 的形状是 `(batch, seq_len, vocab_size)`，`ids` 和布尔张量 `answer_mask` 是 `(batch, seq_len)`。请返回一个数：整个批次中所有 `answer_mask` 为真的 token 的下一词预测损失的平均值。标签移位需要你自己完成。第一个 token 一定不属于回答。可以用 `F.cross_entropy`，但不要用库里的损失函数。
"""


# %%
def answer_only_loss(logits, ids, answer_mask):
    # <solution>
    scored = answer_mask[:, 1:]  # the mask is shifted with the labels // 掩码跟着标签一起移位
    return F.cross_entropy(logits[:, :-1][scored], ids[:, 1:][scored])
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("answer_only_loss", answer_only_loss)

# %% [markdown]
r"""
**Explain.** What does each loss ask of the model? When would you choose which?

Write two or three sentences between the quotes. No program scores them.

<!-- zh -->

**解释**：两种损失各要求模型学什么？你会在什么情况下选哪一种？

在引号之间写两三句话。这段文字不由程序评分。
"""

# %%
# <solution>
a4_explanation = tr(
    "One learns the answer given the prompt; the other learns prompts too. Neither is always better.",
    "一种只学给定提示时的回答，另一种连提示也学。哪一种都不总是更好。",
)
# <blank>
# a4_explanation = """
#
# """
# </solution>

# %% [markdown]
r"""
<details>
<summary>Model answer: open it once you have written yours</summary>

With loss on the answer only, the model learns $P(\text{answer} \mid \text{prompt})$. It still reads the prompt, and learns how to, because gradient flows back through attention. With loss on everything it also learns $P(\text{prompt})$. Nothing leaks, but a long prompt can dominate the mean loss, so that a short answer is learned more slowly. On the other hand, the prompt gives extra training signal, which can help when prompts are natural text and examples are few. Both choices are reasonable; compare them by the loss on held-out *answers*.

</details>

<!-- zh -->

<details>
<summary>参考答案：写完自己的再打开</summary>

只算回答的损失，模型学的是 $P(\text{回答} \mid \text{提示})$。它仍然会读提示，也仍然在学怎么读，因为梯度会经由注意力传回去。整段都算损失，模型还要学 $P(\text{提示})$。这不会造成泄漏，但很长的提示会主导平均损失，使简短的回答学得更慢。另一方面，提示也提供了额外的训练信号，在提示是自然文本而样本很少时可能有益。两种选择都有道理，比较时要看留出集上*回答部分*的损失。

</details>
"""

# %% [markdown]
r"""
## Discussion question A5: one label for a text

> What are the disadvantages of an encoder, and of a decoder-only model? Which is better suited to giving a whole text one label, and why?

<!-- zh -->

## 思考题 A5：给整段话打标签

> 编码器和纯解码器各有什么代价？如果任务只需要给一整段话打一个分类标签，哪一种更合适？为什么？
"""

# %% [markdown]
r"""
### Exercise 6 · How much has each position seen?

*warm-up · 2 min*

**Predict.** A text has six tokens. On how many of them does an output vector depend? Answer as `[[encoder's first, encoder's last], [decoder's first, decoder's last]]`.

<!-- zh -->

### 第 6 题 · 每个位置见过多少？

*热身 · 2 分钟*

**先猜一猜**：一段文本有六个 token。一个输出向量取决于其中的几个？请按 `[[编码器首位, 编码器末位], [解码器首位, 解码器末位]]` 的格式作答。
"""

# %%
# <solution>
tokens_seen = [[6, 6], [1, 6]]
# <blank>
# tokens_seen = ...
# </solution>

# %%
check("tokens_seen", tokens_seen)

# %% [markdown]
r"""
**Run.** We change each token in turn, and count how many of these changes affect each position's vector.

<!-- zh -->

**运行**：依次改动每一个 token，数一数每个位置的向量对其中几次改动有反应。
"""

# %%
original = torch.zeros(6, 6, dtype=torch.long)
edited = torch.eye(6, dtype=torch.long)  # row j has token j changed // 第 j 行改动了第 j 个 token
for name, make in makers.items():
    torch.manual_seed(0)
    stack = make(2, width=16).stack
    moved = (stack(edited) - stack(original)).norm(dim=-1) > 1e-4
    print(name, moved.sum(dim=0).tolist())

# %% [markdown]
r"""
### Exercise 7 · Encoder or decoder?

*core · 2 min*

You may prefer either model. Which *reason* is correct?

- **A.** Either can do it, as long as the decoder is read at its last real token.
- **B.** Only the encoder can, as no position of a decoder has seen the whole text.
- **C.** Only the decoder can, as the label has to be generated like any token.
- **D.** Either can do it, and both may be read at the first token, as BERT is.

<!-- zh -->

### 第 7 题 · 编码器还是解码器？

*核心 · 2 分钟*

选哪种模型都可以。下面哪条*理由*是正确的？

- **A.** 两种都行，只要解码器是在最后一个真实 token 处读取。
- **B.** 只有编码器行，因为解码器没有哪个位置见过整段文本。
- **C.** 只有解码器行，因为标签也得像 token 一样生成出来。
- **D.** 两种都行，而且都可以像 BERT 那样在首个 token 处读取。
"""

# %%
# <solution>
classifier_reason = "A"
# <blank>
# classifier_reason = ...  # "A", "B", "C", "D"
# </solution>

# %%
check("classifier_reason", classifier_reason)

# %% [markdown]
r"""
### Exercise 8 · Reading a decoder

*core · 6 min*

Texts in a batch are padded on the right to one length. `hidden`, the decoder's output vectors, is `(batch, seq_len, d_model)`, and `lengths`, `(batch,)`, counts each text's real tokens. Return the vector that a classifier should read for each text: `(batch, d_model)`.

<!-- zh -->

### 第 8 题 · 从解码器里读出结果

*核心 · 6 分钟*

同一批次中的文本都在右侧填充到了相同长度。`hidden` 的形状是 `(batch, seq_len, d_model)`；`lengths` 的形状是 `(batch,)`，记录每段文本有几个真实的 token。请返回分类器该为每段文本读取的那个向量，形状为 `(batch, d_model)`。
"""


# %%
def last_token_vectors(hidden, lengths):
    # <solution>
    return hidden[torch.arange(len(hidden)), lengths - 1]
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("last_token_vectors", last_token_vectors)

# %% [markdown]
r"""
**Explain.** Name a disadvantage of each architecture. Which would you choose, and what would change your mind?

Write two or three sentences between the quotes. No program scores them.

<!-- zh -->

**解释**：说出两种架构各自的代价。你会选哪一种？什么情况会让你改变主意？

在引号之间写两三句话。这段文字不由程序评分。
"""

# %%
# <solution>
a5_explanation = tr(
    "A small encoder by default; a decoder read at its last token if I already have a good one.",
    "一般选小的编码器；如果手头已有好的解码器，就在它的最后一个 token 处读取。",
)
# <blank>
# a5_explanation = """
#
# """
# </solution>

# %% [markdown]
r"""
<details>
<summary>Model answer: open it once you have written yours</summary>

An encoder gives every position the whole text, but it cannot be trained to predict the next token, and it does not generate left to right. A decoder generates, but only its last position has seen everything. For one label, both work. An encoder is a natural, often smaller choice, and can be read anywhere. A decoder must be read at its last real token, and is attractive when you already have a strong pre-trained one, or want one model for many tasks. Either answer is good if it says where the label is read, and what is gained and lost.

</details>

<!-- zh -->

<details>
<summary>参考答案：写完自己的再打开</summary>

编码器让每个位置都看到全文，代价是不能用下一词预测来训练，也不能从左到右地生成。解码器能生成，代价是只有最后一个位置见过全文。只打一个标签的话，两者都能胜任。编码器是很自然的选择，往往也更小，在哪个位置读都可以。解码器必须在最后一个真实 token 处读；如果手头已经有很强的预训练解码器，或者想用一个模型做多种任务，它就更有吸引力。只要说清了标签从哪里读、取舍是什么，选哪一种都是好答案。

</details>
"""

# %% [markdown]
r"""
## More masks

<!-- zh -->

## 更多的掩码
"""

# %% [markdown]
r"""
### Exercise 9 · A prefix mask by hand

*warm-up · 3 min*

A prompt of two tokens is followed by an answer of three. Write the 5 × 5 mask of a prefix LM whose prefix is the prompt, in 0s and 1s.

<!-- zh -->

### 第 9 题 · 手写前缀掩码

*热身 · 3 分钟*

提示有两个 token，后面跟着三个 token 的回答。前缀语言模型（prefix LM）以提示为前缀，请用 0 和 1 写出它的 5 × 5 掩码。
"""

# %%
# <solution>
prompt_mask = [
    [1, 1, 0, 0, 0],
    [1, 1, 0, 0, 0],
    [1, 1, 1, 0, 0],
    [1, 1, 1, 1, 0],
    [1, 1, 1, 1, 1],
]
# <blank>
# prompt_mask = ...
# </solution>

# %%
check("prompt_mask", prompt_mask)

# %% [markdown]
r"""
### Exercise 10 · Several documents in one row

*challenge · 8 min*

To avoid padding, pre-training often packs several documents into one row. `documents`, `(seq_len,)`, says which one each token belongs to, as in `[0, 0, 1, 1, 1]`. A document's tokens are consecutive, so its id never comes back later in the row, but the ids may be any numbers in any order. Return the boolean `(seq_len, seq_len)` mask under which each token of a decoder sees just the tokens that it would see if its document stood alone.

<!-- zh -->

### 第 10 题 · 一行里装多篇文档

*挑战 · 8 分钟*

为了避免填充，预训练时常把多篇文档打包（packing）到同一行。`documents` 的形状是 `(seq_len,)`，标明每个 token 属于哪篇文档，例如 `[0, 0, 1, 1, 1]`。同一篇文档的 token 是连续的，它的编号不会在这一行的后面再次出现；但编号可以是任意整数，也不一定按大小排列。请返回 `(seq_len, seq_len)` 的布尔掩码，使解码器中每个 token 的可见范围，与它所在的文档单独输入时相同。
"""


# %%
def packed_mask(documents):
    # <solution>
    same = documents[:, None] == documents[None, :]
    return same.tril()
    # <blank>
    # raise NotImplementedError
    # </solution>


# %%
check("packed_mask", packed_mask)

# %% [markdown]
r"""
## Your progress

This checks every answer again, as it now stands. Before you hand in, restart the kernel, run all cells and save.

<!-- zh -->

## 你的进度

下面会按当前的答案把每道题重新检查一遍。提交之前，请重启内核、运行全部单元格并保存。
"""

# %%
progress("02_three_architectures", globals())

# %% tags=["solution"]
assert progress("02_three_architectures", globals()).all_passed
