# %% [markdown]
r"""
# 10 · Reading real source

The models that you will use are defined in other people's code. A model's file has hundreds of lines, its block takes only about twenty of them, and the names can be misleading. **How do you find those twenty lines, and how do you know that you have read them correctly?**

In about an hour you will be able to:

- find the residual connections, the norms, the mask and the cache in a decoder's source;
- distinguish five block structures, whatever their parts are called;
- follow a whole model from the token ids to the loss;
- test your reading against the model's behaviour.

We read PyTorch and `transformers`, the library in which most open models are published. The listings come from the installed versions of these libraries, so in a notebook they appear only when you run their cells. The text also summarises each one. Nothing is downloaded: `small_model` builds a tiny model of a given family, with random weights.

<!-- zh -->

# 10 · 读真实的源码

你将来使用的模型都定义在别人的代码里。一个模型的文件有数百行，块只占其中约二十行，而且其中的名称可能造成误解。**怎样找到这二十行？又怎样确认自己读对了**？

用大约一个小时，你将学会：

- 在解码器的源码中找到残差连接、归一化、掩码和缓存；
- 区分五种块结构，而不受部件名称的影响；
- 从 token 编号到损失，读通整个模型；
- 用模型的实际行为检验自己的理解。

我们要读的是 PyTorch，以及大多数开放模型发布时所用的 `transformers` 库。源码取自已安装的版本，所以在笔记本里，运行单元格之后才会显示。正文也会概括每段源码的内容。本课不需要下载：`small_model` 会按照指定模型系列（model family）的结构，构建一个权重随机的小模型。
"""

# %%
import inspect

import torch
import torch.nn.functional as F
import transformers
from torch import nn

from lecture_lib import causal_mask, next_token_loss, read_block, set_language
from lecture_lib.display.foreign_source import block_listing, first_block, listing
from lecture_lib.display.figures import plot_matrices
from lecture_lib.display.model_diagrams import decoder_map
from lecture_lib.display.results import claims, compare, table
from lecture_lib.experiments.inspection import who_moves
from lecture_lib.grading.check_reading import check_reading
from lecture_lib.language import tr
from lecture_lib.reading.small_models import family_names, small_model

set_language(tr("en", "zh"))

# %%
decoder_map()

# %% [markdown]
r"""
In this lesson we find every part of this diagram in real source code. We begin with the block, go inside its attention, and end with the whole model.

<!-- zh -->

本课将在真实的源码中找到图中的每一个部件：先读块，再深入注意力的内部，最后读整个模型。
"""

# %% [markdown]
r"""
## Start at the residual additions

Do not read a model's file from the top. Find the block's `forward` method, and ask three questions.

1. **Where is a result added to the residual stream?** Each such `+` ends one residual step.
2. **What goes into each sublayer?** Follow its argument backwards, line by line.
3. **What happens to the sublayer's result** before the addition, and to the sum after it?

On a first reading, skip everything else: dropout, arguments that are only passed on, and branches for options that are off. `listing` prints a function without its comments. We begin with PyTorch's own decoder layer.

**Predict**, from the listing. How many sublayers does it have? Is it Pre-Norm or Post-Norm?

<!-- zh -->

## 从残差相加处读起

读模型的文件时，不要从第一行读起。先找到块的 `forward` 方法，然后回答三个问题。

1. **哪些地方把结果加到了残差流（residual stream）上**？每个这样的 `+` 都是一个残差步骤的结尾。
2. **每个子层的输入是什么**？沿着它的参数逐行往回找。
3. **子层的结果在相加之前经过了什么运算**？相加得到的和又经过了什么运算？

第一遍阅读时，其余内容都可以跳过：dropout、只是向下传递（即原样传给所调用的函数）的参数，以及未启用的选项所对应的分支。`listing` 会打印一个函数，并去掉注释。我们先看 PyTorch 自带的解码器层。

**先猜一猜**：根据源码判断，它有几个子层？是 Pre-Norm 还是 Post-Norm？
"""

# %% tags=["unsaved"]
listing(nn.TransformerDecoderLayer.forward)

# %% tags=["reveal"]
torch.manual_seed(0)
target, source = torch.randn(1, 5, 16), torch.randn(1, 3, 16)
layer = nn.TransformerDecoderLayer(16, 2, 32, batch_first=True, norm_first=True).eval()

print("norm_first=True")
read_block(lambda x: layer(x, source), target)

# %% [markdown]
r"""
It has three sublayers. From the bottom of the figure, they are self-attention, cross-attention (`multihead_attn`) and the feed-forward network (FFN, here `linear1` and `linear2`). So this is a block of the decoder in lesson 3's encoder-decoder, and not GPT's block. It can have *either* norm placement. The source has one branch in which each step is `x + f(norm(x))` and another in which it is `norm(x + f(x))`, and the option `norm_first` chooses between them. So you often need the config as well as the source.

<!-- open -->

The figure was drawn by `read_block`, which does not read the source or the config. It runs the model, puts its own vectors into the residual stream, and finds which later tensors are normalised versions of them. It uses the modules' names only as labels. You can therefore use it as an independent check of your reading.

## What does `True` mean in a mask?

The layer builds no mask. It passes on the `tgt_mask` that you give it. We try the course's causal mask, in which `True` means "may be seen", and its negation, `~ours`. Each time, we change one token and record which outputs change.

**Predict.** Which of the two masks makes the layer causal?

<!-- zh -->

它有三个子层，在图中自下而上依次是自注意力、交叉注意力（`multihead_attn`）和前馈网络（FFN，这里是 `linear1` 和 `linear2`）。可见它是第 3 课的编码器-解码器模型中解码器的块，而不是 GPT 的块。**两种**归一化位置（norm placement）它都支持：源码的一个分支中每一步是 `x + f(norm(x))`，另一个分支中是 `norm(x + f(x))`，由选项 `norm_first` 决定。因此，除了源码，往往还需要查看配置。

<!-- open -->

上图由 `read_block` 绘制。它不读源码，也不读配置，而是运行模型，把自己准备的向量放入残差流，再找出后面哪些张量是这些向量归一化的结果；模块的名称只用作图中的标签。因此，可以用它独立地核对自己的理解。

## 掩码中的 `True` 表示什么？

这个层不会自行构造掩码，只是把传入的 `tgt_mask` 向下传递。我们分别传入本课程的因果掩码（其中 `True` 表示“可见”）和它取反的结果 `~ours`，每次改动一个 token，记录哪些输出发生了变化。

**先猜一猜**：哪一个掩码能使这个层满足因果性？
"""

# %% tags=["reveal"]
embedding = nn.Embedding(10, 16)
ids, ours = torch.tensor([[3, 1, 4, 1, 5]]), causal_mask(5)
axes = {"xlabel": tr("changed token", "被改动的 token"), "ylabel": tr("output (1: it changed)", "输出（1 表示有变化）")}


@torch.no_grad()
def changes_under(mask):
    def run(tokens):
        return layer(embedding(tokens), source, tgt_mask=mask)

    is_nan = run(ids)[0].isnan().any(dim=-1, keepdim=True)  # (seq_len, 1)
    return who_moves(run, ids).float().masked_fill(is_nan, torch.nan)


panels = {"tgt_mask=ours": changes_under(ours), "tgt_mask=~ours": changes_under(~ours)}
plot_matrices(panels, digits=0, **axes)

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("The negation of our mask makes it causal.", "把我们的掩码取反，它才是因果的。"),
        changes_under(~ours) == ours,
    ),
    (
        tr("With ours, an output depends on later tokens, and not on earlier ones.", "用我们的掩码，输出依赖后面的 token，而不依赖前面的。"),
        changes_under(ours)[:-1] == ours.T[:-1],
    ),
    (
        tr("With ours and no gradients, the last output is NaN.", "用我们的掩码且不记录梯度时，最后一个位置的输出是 NaN。"),
        changes_under(ours)[-1].isnan(),
    ),
)

# %% [markdown]
r"""
The negation does, as the right panel shows. In this layer `True` means *hidden*, although in `F.scaled_dot_product_attention`, in the same library, it means *may be seen*. With our mask (left panel), each position attends only to later positions, and no error is raised. The diagonal still changes, because of the residual connection. The last position has no later position, so it sees no key, like the fully masked row in lesson 6. With gradients off, as here, its output is NaN. When the source does not make a convention clear, change a token and look at the outputs.

## GPT-2 and LLaMA

`transformers` defines each model family in its own file. Our `x` is called `hidden_states` there, and nearly every line assigns a new value to that name, so you must keep track of what it holds. `block_listing` prints the `forward` of a model's block, and lists the block's parts.

<!-- zh -->

是取反后的掩码，见右图。在这个层中，`True` 表示**屏蔽**；而在同一个库的 `F.scaled_dot_product_attention` 中，它却表示**可见**。传入我们的掩码时（左图），每个位置只关注后面的位置，而且不会报错。对角线上仍有变化，这是残差连接造成的。最后一个位置之后没有其他位置，所以它看不到任何键，与第 6 课中被完全屏蔽的行相同；像这里一样不记录梯度时，它的输出是 NaN。如果从源码中看不清某个约定，就改动一个 token，观察输出。

## GPT-2 与 LLaMA

`transformers` 把每个模型系列定义在单独的文件中。我们的 `x` 在那里叫作 `hidden_states`，几乎每一行都会给它重新赋值，所以阅读时要随时记住它当前的含义。`block_listing` 会打印模型中块的 `forward`，并列出块的各个部件。
"""

# %% tags=["unsaved"]
gpt2 = small_model(transformers, "gpt2")
block_listing(gpt2)

# %% [markdown]
r"""
Skip the branch for cross-attention, which GPT-2 does not use. The variable `residual` keeps the value of `x` from before the norm, and `mlp` is the FFN, which is also called an MLP. What remains is lesson 5's Pre-Norm block:

```python
x = x + attn(ln_1(x))
x = x + mlp(ln_2(x))
```

Lesson 9 told you that LLaMA's `post_attention_layernorm` does not make it Post-Norm. Now find the evidence yourself. **Predict**, from the listing: what is the input of that norm, and what does `residual` hold at each of the two additions?

<!-- zh -->

跳过 GPT-2 用不到的交叉注意力分支。变量 `residual` 保存的是归一化之前的 `x`；`mlp` 就是前馈网络，也称多层感知机（MLP）。剩下的正是第 5 课的 Pre-Norm 块：

```python
x = x + attn(ln_1(x))
x = x + mlp(ln_2(x))
```

第 9 课说过，LLaMA 虽然有 `post_attention_layernorm`，却不是 Post-Norm。现在请你自己找出证据。**先猜一猜**：根据源码判断，这个归一化层的输入是什么？两次相加时，`residual` 里各是什么？
"""

# %% tags=["unsaved"]
llama = small_model(transformers, "llama")
block_listing(llama)

# %% tags=["reveal"]
print("LLaMA")
read_block(llama, ids)

# %% [markdown]
r"""
Both steps are Pre-Norm, as in GPT-2:

```python
x = x + self_attn(input_layernorm(x))
x = x + mlp(post_attention_layernorm(x))
```

The name says only that this norm runs *later than* the attention. It is the norm in front of the FFN, and it is not on the residual path. Both norms are RMSNorms, although their names say "layernorm".

## The same name in another role

OLMo 2 and Gemma 2 are two more recent families. Both have a part called `post_attention_layernorm`.

**Predict.** Write the first step of each block as a formula, like `x + f(norm(x))`. What is the input of `post_attention_layernorm` now?

<!-- zh -->

两个步骤都是 Pre-Norm，与 GPT-2 相同：

```python
x = x + self_attn(input_layernorm(x))
x = x + mlp(post_attention_layernorm(x))
```

这个名称只表示该归一化层在注意力**之后**运行。它是前馈网络之前的归一化层，并不在残差通路上。另外，尽管名称中写着 layernorm，两个归一化层其实都是 RMSNorm。

## 同一个名字，另一种用途

OLMo 2 和 Gemma 2 是两个较新的模型系列，它们都有名为 `post_attention_layernorm` 的部件。

**先猜一猜**：仿照 `x + f(norm(x))`，把每个块的第一步写成公式。这一次，`post_attention_layernorm` 的输入是什么？
"""

# %% tags=["unsaved"]
olmo2 = small_model(transformers, "olmo2")
block_listing(olmo2)

# %% tags=["unsaved"]
gemma2 = small_model(transformers, "gemma2")
block_listing(gemma2)

# %% tags=["reveal"]
print("OLMo 2")
read_block(olmo2, ids)

# %% tags=["reveal"]
print("Gemma 2")
read_block(gemma2, ids)

# %% [markdown]
r"""
In both, its input is the attention's *output*, before the addition. The first steps are:

```python
x = x + post_attention_layernorm(self_attn(x))  # OLMo 2
x = x + post_attention_layernorm(self_attn(input_layernorm(x)))  # Gemma 2
```

OLMo 2 has no norm in front of its sublayers, and Gemma 2 has one on each side. Neither is Post-Norm, because there is no norm on the residual path. With Pythia's block from lesson 7, we have now seen five block structures. `read_block` reports the structure under the name `order`:

| `order` | One step | Example |
| --- | --- | --- |
| `pre` | `x + f(norm(x))` | GPT-2, LLaMA |
| `post` | `norm(x + f(x))` | GPT-1 |
| `parallel` | `x + attention(norm(x)) + ffn(norm(x))` | Pythia |
| `reordered` | `x + norm(f(x))` | OLMo 2 |
| `sandwich` | `x + norm(f(norm(x)))` | Gemma 2 |

A checkpoint stores each weight under the name of its part, such as `post_attention_layernorm`, so a misleading name is rarely changed after publication. To know what a part does, read the line that calls it.

## Where is the mask?

None of these blocks builds a mask or applies one. To follow a value through several functions, search for its name. Below are the lines that contain "mask" or "softmax" in three of LLaMA's functions: the stack of blocks, the attention layer, and the attention formula. Each line appears under the `if` or `for` that contains it, and `...` stands for the lines left out.

<!-- zh -->

在这两个系列中，它的输入都是注意力的**输出**，位于相加之前。两者的第一步分别是：

```python
x = x + post_attention_layernorm(self_attn(x))  # OLMo 2
x = x + post_attention_layernorm(self_attn(input_layernorm(x)))  # Gemma 2
```

OLMo 2 的子层之前没有归一化，Gemma 2 则在子层前后各有一个。两者都不是 Post-Norm，因为残差通路上没有归一化。加上第 7 课 Pythia 的块，我们一共见到了五种块结构，`read_block` 用 `order` 来表示：

| `order` | 一个步骤 | 例子 |
| --- | --- | --- |
| `pre` | `x + f(norm(x))` | GPT-2、LLaMA |
| `post` | `norm(x + f(x))` | GPT-1 |
| `parallel` | `x + attention(norm(x)) + ffn(norm(x))` | Pythia |
| `reordered` | `x + norm(f(x))` | OLMo 2 |
| `sandwich` | `x + norm(f(norm(x)))` | Gemma 2 |

检查点按部件的名称（如 `post_attention_layernorm`）保存权重，所以即使名称容易误解，发布之后也很少再改。要知道一个部件的作用，应当去读调用它的那一行。

## 掩码在哪里？

上面这些块既不构造掩码，也不直接使用掩码。要跨越多个函数追踪一个值，可以搜索它的名称。下面列出 LLaMA 的三个函数中含有 mask 或 softmax 的行，这三个函数依次对应块的堆叠（stack）、注意力层和注意力公式。每一行都连同它所在的 `if` 或 `for` 一起显示，`...` 表示省略的行。
"""

# %% tags=["unsaved"]
stack, heads = type(llama.base_model), type(first_block(llama).self_attn)
formula = getattr(inspect.getmodule(heads), "eager_attention_forward", heads.forward)

listing(stack.forward, heads.forward, formula, only="mask|softmax")

# %% [markdown]
r"""
Find three places. The stack **builds** the mask once, before its loop over the blocks. The loop and the attention layer **pass it on**. The formula **applies** it, just before the softmax. This mask is *added* to the scores: it holds 0 for a visible key, and a very large negative number for a hidden one.

The version that writes out the formula is called **eager** attention. By default a fused kernel runs instead. The mask may then be `None`, and the kernel's option `is_causal=True` hides the later positions.

The model itself also has an argument called `attention_mask`. **Predict.** If we pass all ones, does every position see every other?

<!-- zh -->

请找出三处。堆叠在遍历各块之前**构造**一次掩码；循环和注意力层把它**向下传递**；注意力公式在 softmax 之前**使用**它。这里的掩码是**加**到分数上的：可见的键对应 0，被屏蔽的键对应一个绝对值极大的负数。

逐步写出公式的版本称为 **eager** 注意力。默认情况下实际运行的是融合算子（fused kernel），此时掩码可能是 `None`，由算子的选项 `is_causal=True` 来屏蔽后面的位置。

模型本身也有一个名为 `attention_mask` 的参数。**先猜一猜**：如果传入全 1，每个位置是否就能看到所有位置？
"""


# %% tags=["reveal"]
def changes_in_llama(*flags):
    given = torch.tensor([flags])
    return who_moves(lambda edited: llama(edited, attention_mask=given).logits, ids).float()


padding_masks = [[1, 1, 1, 1, 1], [1, 0, 1, 1, 1]]
plot_matrices({str(flags): changes_in_llama(*flags) for flags in padding_masks}, digits=0, **axes)

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("With all ones it is causal.", "传全 1 时，它是因果的。"),
        changes_in_llama(1, 1, 1, 1, 1) == ours,
    ),
    (
        tr("A 0 hides that token from all the later ones.", "一个 0 会让后面所有位置都看不到那个 token。"),
        changes_in_llama(1, 0, 1, 1, 1)[2:, 1] == 0,
    ),
)

# %% [markdown]
r"""
No: with all ones, the model is still causal. The model's argument `attention_mask` is only the *padding* mask, in which a 0 hides that token from the other positions (right panel). The stack combines it with the causal mask, and passes the result down under the same name.

## Where is the cache?

Here is the whole `forward` of LLaMA's attention. Its steps are those of lessons 5 to 7: it projects the input to queries, keys and values, splits them into heads, computes the attention, joins the heads, and applies the output projection `o_proj`. It also applies RoPE and extends the cache. These details are new:

| In the source | What it does |
| --- | --- |
| A shape with `-1` and `head_dim` | `head_dim` is $d_k$, and `view` works out the number of heads from the `-1`. So one shape serves the queries and, with GQA, the smaller number of key and value heads. |
| `position_embeddings` | This is not a learned embedding. It is RoPE's cosines and sines, which the stack computes once for all the blocks. |
| `apply_rotary_pos_emb` | It rotates the queries and keys. |
| `update`, with `layer_idx` | One cache object serves all the layers. It appends the new keys and values to this layer's entry, and returns the old and new ones together. |
| `attention_interface` | This is the attention function that the config selects: eager, or a fused kernel. GQA's sharing of heads happens inside it. |
| `scaling`, `dropout` | The first is $1/\sqrt{d_k}$. The second is the dropout rate for the attention weights, which is 0 in eval mode. |
| `contiguous`, `**kwargs` | The first puts a tensor's numbers in order in memory, and changes no value. The second passes on any other options. |
| `attn_weights` | The attention weights are a second result. It is `None` with the default fused kernel. |

**Predict**, from the listing. One token stands at three positions. How many different keys does the cache hold for it, and how many different values?

<!-- zh -->

不能：传入全 1 时，模型仍是因果的。模型的参数 `attention_mask` 只是**填充**掩码，其中的 0 使其他位置看不到对应的 token（右图）。堆叠把它与因果掩码合并，再用同一个名称把结果向下传递。

## 缓存在哪里？

下面是 LLaMA 注意力完整的 `forward`。它的步骤在第 5 至 7 课都学过：把输入投影为查询、键和值，拆分成多个头，计算注意力，合并各头，再做输出投影 `o_proj`；其间还要应用旋转位置编码（RoPE）并扩充缓存。以下细节则是新的：

| 源码中的写法 | 作用 |
| --- | --- |
| 含有 `-1` 和 `head_dim` 的形状 | `head_dim` 即头维度 $d_k$，`view` 会根据 `-1` 推算头数。因此同一个形状既适用于查询，也适用于分组查询注意力（GQA）中头数较少的键和值。 |
| `position_embeddings` | 它不是可学习的位置嵌入，而是 RoPE 所需的余弦和正弦，由堆叠计算一次，供所有块使用。 |
| `apply_rotary_pos_emb` | 旋转查询和键。 |
| `update` 与 `layer_idx` | 所有层共用一个缓存对象。它把新的键和值追加到本层的记录之后，再把新旧内容一起返回。 |
| `attention_interface` | 由配置选定的注意力函数：eager 版本或某个融合算子。GQA 对键头和值头的共用在其内部完成。 |
| `scaling`、`dropout` | 前者是 $1/\sqrt{d_k}$；后者是注意力权重的 dropout 比例，在 eval 模式下为 0。 |
| `contiguous`、`**kwargs` | 前者使张量在内存中连续存放，不改变数值；后者把其余选项向下传递。 |
| `attn_weights` | 作为第二个结果返回的注意力权重；使用默认的融合算子时为 `None`。 |

**先猜一猜**：根据源码判断，同一个 token 出现在三个位置上时，缓存里有几个不同的键、几个不同的值？
"""

# %% tags=["unsaved"]
listing(heads.forward)

# %% tags=["reveal"]
same_token = torch.tensor([[7, 7, 7]])  # before the rotation, the three keys are equal // 旋转之前，三个键完全相同
returned = llama(same_token, use_cache=True).values()
cache = next(item for item in returned if isinstance(item, transformers.Cache))
keys, values, *_ = next(iter(cache))  # the first layer's // 第一层的

stored = {tr("keys", "键"): keys, tr("values", "值"): values}
verdicts = {name: compare(x[:, :, 0], x[:, :, 2]) for name, x in stored.items()}
table(tr("In the cache", "缓存里的"), {tr("First position against third", "第一个位置与第三个位置相比"): verdicts})

# %% [markdown]
r"""
The cache holds the keys from after the rotation. We gave the first layer the same token at three positions, and its cached keys differ between positions, while its cached values are the same. So each key is rotated once, when it is new, and a decode step rotates only the newest query and key. The values are never rotated.

## The whole model, from ids to loss

Two more classes surround the blocks. The stack, `llama.model`, turns token ids into one vector per token. The outer class, whose name ends in `ForCausalLM`, adds the LM head and the loss. In the two listings, find each part of the diagram at the top of this lesson.

<!-- zh -->

缓存中保存的是旋转之后的键。我们在三个位置上输入同一个 token，第一层缓存的键随位置而不同，值却相同。可见每个键只在刚产生时旋转一次，每个解码（decode）步骤只需旋转最新的查询和键；值则从不旋转。

## 整个模型：从 token 编号到损失

块的外面还有两个类。堆叠 `llama.model` 把 token 编号变成每个 token 一个向量；最外层的类名称以 `ForCausalLM` 结尾，它再加上语言模型头（LM head）和损失。请在下面两段源码中，找出本课开头那张图里的每个部件。
"""

# %% tags=["unsaved"]
listing(stack.forward, type(llama).forward)

# %% [markdown]
r"""
Most of those lines handle optional arguments. For example, `inputs_embeds` lets you pass vectors instead of ids, and `logits_to_keep` saves work in generation, which needs only the last position's logits. If you give no position ids, they start at the number of tokens in the cache. Without the options, five steps remain. We test this reading by running the steps ourselves.

<!-- zh -->

其中大部分代码用于处理可选参数。例如，`inputs_embeds` 允许直接传入向量而不是 token 编号；生成文本时只需要最后一个位置的 logits，`logits_to_keep` 可以省去其余位置的计算。如果没有传入位置索引（position ids），堆叠就从缓存的长度开始接着计数。去掉这些选项，只剩下五个步骤。我们自己依次执行这些步骤，来检验这样的理解。
"""

# %%
x = llama.model.embed_tokens(ids)  # 1. the token embedding // 1. token 嵌入
cos_and_sin = llama.model.rotary_emb(x, torch.arange(5)[None])  # 2. RoPE, from position ids // 2. 由位置索引算出余弦和正弦
for block in llama.model.layers:  # 3. the blocks // 3. 各个块
    x = block(x, position_embeddings=cos_and_sin)  # no mask, so is_causal=True is used // 不传掩码，算子使用 is_causal=True
normed = llama.model.norm(x)  # 4. the final norm // 4. 最终归一化层
logits = llama.lm_head(normed)  # 5. the LM head // 5. 语言模型头

print("ids    (batch, seq_len)            ", tuple(ids.shape))
print("normed (batch, seq_len, d_model)   ", tuple(normed.shape))
print("logits (batch, seq_len, vocab_size)", tuple(logits.shape))
print(tr("our logits, against the model's:", "我们的 logits 与模型的相比："), compare(logits, llama(ids).logits))

# %% [markdown]
r"""
The logits are the same, so these five steps are the whole model. They differ from the diagram in one way: no positional encoding is added to `x`, because RoPE is applied inside each attention layer. `lm_head` is one linear layer from $d_\text{model}$ to the vocabulary size, with no softmax after it. The config's option `tie_word_embeddings` says whether it shares its matrix with the token embedding.

If you also pass `labels`, the model calls its `loss_function`, which is listed next. Training code often passes the same tensor as the input and as the labels.

**Predict**, from the listing. With `labels=ids`, is each position scored on its own token, or on the next one?

<!-- zh -->

两者的 logits 相同，可见这五步就是整个模型。与开头那张图只有一处不同：位置编码没有加到 `x` 上，因为 RoPE 是在每个注意力层内部应用的。`lm_head` 是从隐藏维度（hidden size）$d_\text{model}$ 到词表大小的一个线性层，其后没有 softmax。它是否与 token 嵌入共用矩阵，由配置中的 `tie_word_embeddings` 决定。

如果同时传入 `labels`，模型就会调用 `loss_function`，其源码见下。训练代码常常把同一个张量既作为输入，又作为标签。

**先猜一猜**：根据源码判断，传入 `labels=ids` 时，每个位置的预测目标是它自己的 token，还是下一个 token？
"""

# %% tags=["unsaved"]
listing(llama.loss_function)

# %% tags=["reveal"]
their_loss = llama(ids, labels=ids).loss
readings = {
    tr("its own token", "自己的 token"): F.cross_entropy(logits[0], ids[0]),
    tr("the next token", "下一个 token"): next_token_loss(logits, ids),
}
agreement = {name: compare(loss, their_loss) for name, loss in readings.items()}
table(tr("Each position is scored on", "每个位置的预测目标"), {tr("Against the model's loss", "与模型的损失相比"): agreement})

# %% [markdown]
r"""
Each position is scored on the next token: the loss function does lesson 1's label shift itself. If you shift the labels as well, you train the model to predict the token after the next one, and no error tells you so. The label −100 means "do not score this position". The function uses it for the last position, which has no next token, and you can use it for padding.

## Practise on any family

In the notebook, put the name of any model family in `FAMILY`. Read its block, and state its structure and its norm type. `check_reading` compares your answer with what the model does, and tells you where to look again if it is wrong. It draws the block once you are right, or when you ask. Good families to begin with are `cohere`, `olmo`, `opt`, `glm4`, `falcon`, `bloom`, `openai-gpt`, `minimax` and `mamba`, which has no attention at all.

<!-- zh -->

预测目标是下一个 token：损失函数内部已经完成了第 1 课的标签移位（label shift）。如果自己再移位一次，模型学到的就是预测下下个 token，而且不会有任何报错。标签 −100 表示“该位置不计入损失”。最后一个位置没有下一个 token，损失函数就用它作为标签；你也可以用它来标记填充。

## 用任意模型系列来练习

在笔记本里把 `FAMILY` 改成任意模型系列的名称，阅读它的块，写出它的结构和归一化类型。`check_reading` 会用模型的实际行为核对你的答案；如果有误，会提示应当重读哪一部分。答对之后，或者你想看答案时，它会画出这个块。可以从这几个系列开始：`cohere`、`olmo`、`opt`、`glm4`、`falcon`、`bloom`、`openai-gpt`、`minimax`，以及完全没有注意力的 `mamba`。
"""

# %% tags=["unsaved"]
FAMILY = "cohere"

new_model = small_model(transformers, FAMILY)
block_listing(new_model)

# %% [markdown]
r"""
To read one of its parts, give that part's name to the next cell. Read a norm's code, since its class name may not match its type. Where the listing branches on an option, look up the option's value in `new_model.config`.

<!-- zh -->

要阅读某个部件，请把它的名称填入下一个单元格。归一化层的类名未必与它的实际类型一致，需要读代码来确认。源码里遇到按选项分支的地方，可以到 `new_model.config` 里查这个选项的值。
"""

# %% tags=["unsaved"]
PART = "input_layernorm"

parts = dict(first_block(new_model).named_children())
listing(type(parts[PART]).forward) if PART in parts else list(parts)

# %% tags=["unsaved"]
my_order = ...  # "pre", "post", "parallel", "reordered", "sandwich"
my_norm_type = ...  # "layer", "rms"

check_reading(new_model, my_order, my_norm_type)

# %% [markdown]
r"""
These are the families in your version of `transformers`. A few cannot be built as small models, and a few have none of the five structures. In those cases a message says so.

<!-- zh -->

下面是你安装的 `transformers` 中的全部模型系列。其中少数无法构建成小模型，还有少数不属于这五种结构；遇到这些情况时，程序会给出提示。
"""

# %% tags=["unsaved"]
print(*family_names(transformers))

# %% [markdown]
r"""
## Recap

- Start at the block's residual additions, and follow each value backwards. Skip what is only passed on.
- Names can mislead: `post_attention_layernorm` is the norm in front of the FFN in LLaMA, but it normalises the attention's output in OLMo 2 and Gemma 2.
- LLaMA builds its mask in the stack, passes it down, and applies it just before the softmax. The meaning of `True` in a mask differs between functions.
- The attention layer appends to the cache after it has applied RoPE.
- The whole model is the token embedding, the blocks, the final norm and the LM head. Its loss function shifts the labels for you.
- Test your reading: change a token, run the steps yourself, or call `read_block`.

In the exercises you reduce the source of three families to one or two lines each. Many new models change only a few of the lines that you have read, and you now know how to find which. Others replace a whole sublayer: a mixture of experts replaces the FFN, or latent attention or a state-space layer replaces the attention. Lesson 11 explains those parts. You can find them in the same way, by starting at the residual additions.

<!-- zh -->

## 小结

- 从块中的残差相加处读起，沿着每个值往回找；只是向下传递的参数可以跳过。
- 名称可能造成误解：`post_attention_layernorm` 在 LLaMA 中是前馈网络之前的归一化层，在 OLMo 2 和 Gemma 2 中却作用于注意力的输出。
- LLaMA 在堆叠中构造掩码，把它传给每个块的注意力，在 softmax 之前使用。掩码中 `True` 的含义因函数而异。
- 注意力层先应用 RoPE，再把新的键和值追加到缓存中。
- 整个模型由 token 嵌入、各个块、最终归一化层（final norm）和语言模型头组成，损失函数会自动完成标签移位。
- 读完之后要检验自己的理解：改动一个 token，自己执行各个步骤，或者调用 `read_block`。

在练习中，你要把三个模型系列的源码各自化简为一两行。许多新模型只改动了你读过的代码中的几行，而你已经知道怎样找出这些改动。也有的模型替换了整个子层：用混合专家（mixture of experts）代替前馈网络，或者用潜在注意力（latent attention）、状态空间层（state-space layer）代替注意力。第 11 课会介绍这些部件；从残差相加处读起，同样能找到它们。
"""

# %% [markdown]
r"""
## Further reading

- Team OLMo (2024), [2 OLMo 2 Furious](https://arxiv.org/abs/2501.00656). Find the reordered norm, and check the paper's formulas against the source that you read. The authors made this change for more stable training, and they test it in ablations.
- Gemma Team (2024), [Gemma 2: Improving Open Language Models at a Practical Size](https://arxiv.org/abs/2408.00118). The report describes our `sandwich` structure as using both pre-norm and post-norm. Its post-norm is a norm of the sublayer's output, before the addition, and so is not lesson 4's Post-Norm: the names in a paper need checking against the source too.
- Black et al. (2022), [GPT-NeoX-20B: An Open-Source Autoregressive Language Model](https://arxiv.org/abs/2204.06745). Pythia's `parallel` structure follows this model, whose authors chose it for faster training. They report that they meant the two sublayers to share one norm but used two by mistake; see whether you can find both in the source of the `gpt_neox` family.

<!-- zh -->

## 延伸阅读

- Team OLMo（2024），[2 OLMo 2 Furious](https://arxiv.org/abs/2501.00656)。请找到重排归一化（reordered norm），把文中的公式与你读过的源码对照。这项改动是为了让训练更稳定，作者用消融实验（ablation）检验了它的作用。
- Gemma Team（2024），[Gemma 2: Improving Open Language Models at a Practical Size](https://arxiv.org/abs/2408.00118)。本课的 `sandwich` 结构在这份报告里被描述为同时使用前置归一化（pre-norm）和后置归一化（post-norm）。这里的“后置”是指在残差相加之前对子层的输出做归一化，并非第 4 课的 Post-Norm，可见论文里的名称同样需要对照源码来确认。
- Black 等（2022），[GPT-NeoX-20B: An Open-Source Autoregressive Language Model](https://arxiv.org/abs/2204.06745)。Pythia 的并行（parallel）结构沿用自这个模型，采用它是为了加快训练。作者提到，他们本想让两个子层共用一个归一化层，却因疏忽用了两个；试着在 `gpt_neox` 的源码里把这两个都找出来。
"""
