# %% [markdown]
r"""
# 10 · Reading real source

The models that you will use are defined in other people's code: files of a thousand lines, in which the block is twenty. Their names were chosen years ago, for other models. **How do you find those twenty lines, and how do you know that you have read them rightly?**

In about 50 minutes you will be able to:

- find the residuals, the norms, the mask and the cache in any decoder's source;
- tell five wirings apart, whatever their parts are called;
- test a reading against the model's behaviour.

We read PyTorch and `transformers`, the library in which most open models are published, as they are installed on your machine. So the listings appear only when you run their cells. Nothing is downloaded: `small_model` builds a tiny model of a family, with random weights.

<!-- zh -->

# 10 · 读真实的源码

你将来要用的模型，都写在别人的代码里：一个文件上千行，块只占其中二十行；里面的名字，还是多年前为别的模型起的。**怎样找到这二十行？又怎么知道自己读对了**？

用大约 50 分钟，你将学会：

- 在任何解码器的源码里找到残差、归一化、掩码和缓存；
- 分清五种连线方式，不管它们的部件叫什么名字；
- 用模型的实际行为来检验自己的读法。

我们要读的是 PyTorch，以及大多数开放模型发布时所用的 `transformers` 库，读的就是你电脑上装着的那一份，所以源码要运行单元格之后才会出现。本课不下载任何东西：`small_model` 会按某个家族的结构，造一个权重随机的小模型。
"""

# %%
import inspect

import torch
import transformers
from torch import nn

from lecture_lib import causal_mask, read_block, set_language
from lecture_lib.display.foreign_source import block_listing, first_block, listing
from lecture_lib.display.figures import plot_matrices
from lecture_lib.display.results import claims, compare, table
from lecture_lib.experiments.inspection import who_moves
from lecture_lib.grading.check_reading import check_reading
from lecture_lib.language import tr
from lecture_lib.reading.small_models import family_names, small_model

set_language(tr("en", "zh"))

# %% [markdown]
r"""
## Start at the plus signs

Never read a model's file from the top. Find the block's `forward`, and ask three questions.

1. **Where are the plus signs?** Each is one residual step.
2. **What goes into each sublayer?** Follow the argument back, line by line.
3. **What happens to its result** on the way to the plus sign, and to the sum afterwards?

Skip all else: dropout, arguments that are only passed on, branches for options that are off. `listing` prints a function without its comments. We begin with PyTorch's own layer.

**Predict**, from the listing. How many sublayers has it? Is it Pre-Norm or Post-Norm?

<!-- zh -->

## 从加号读起

读模型的文件，千万不要从头读起。先找到块的 `forward`，然后问三个问题。

1. **加号在哪里**？每个加号就是一个残差步骤。
2. **送进每个子层的是什么**？顺着参数一行一行往回找。
3. **子层的结果在到达加号之前经过了什么**？相加之后的和又经过了什么？

其余的一概跳过：dropout、只是往下传的参数、没有开启的选项所对应的分支。`listing` 会打印一个函数，并去掉注释。我们先看 PyTorch 自己的层。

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
Three: self-attention, cross-attention and the feed-forward network. So this is the decoder half of lesson 3's translator, and not GPT's block. And it is *either* order: the source holds both, and an option chooses. Source alone seldom settles a question; you need the config too.

<!-- open -->

`read_block` drew the first step. It reads no names and no config. It records what the model computes, puts vectors of its own into the residual stream, and looks at which later tensors are a norm of them. That makes it a second opinion on any reading of yours.

## Whose `True`?

The layer builds no mask. It hands on the `tgt_mask` that you give it, so we give it ours, and its opposite.

**Predict.** Which of the two makes it causal?

<!-- zh -->

三个：自注意力、交叉注意力和前馈网络。可见它是第 3 课那种翻译模型的解码器一半，而不是 GPT 的块。至于顺序，**两种都是**：源码里两种都写了，由一个选项来决定。光看源码往往定不了案，还得看配置。

<!-- open -->

上图是 `read_block` 画出的第一步。它不看名字，也不看配置，而是记录模型实际做的计算，把自己准备的向量放进残差流，再看后面哪些张量是它们的归一化。所以，不管你怎么读，都可以请它来复核。

## 谁的 `True`？

这个层不会自己造掩码，只是把你给的 `tgt_mask` 往下传。那就把我们的掩码和它的反面分别交给它试试。

**先猜一猜**：哪一个能让它成为因果的？
"""

# %% tags=["reveal"]
table_of_vectors = nn.Embedding(10, 16)
ids = torch.tensor([[3, 1, 4, 1, 5]])


def moves_under(mask):
    return who_moves(lambda edited: layer(table_of_vectors(edited), source, tgt_mask=mask), ids)


ours = causal_mask(5)
plot_matrices(
    {"tgt_mask=ours": moves_under(ours), "tgt_mask=~ours": moves_under(~ours)},
    xlabel=tr("token that was edited", "被改动的 token"),
    ylabel=tr("output that moved", "变了的输出"),
)

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("The opposite of our mask makes it causal.", "把我们的掩码取反，它才是因果的。"),
        moves_under(~ours) == ours,
    ),
    (
        tr("With ours, a position reads its future and not its past.", "用我们的掩码，每个位置读到的是未来，而不是过去。"),
        moves_under(ours)[:-1] == ours.T[:-1],
    ),
    (
        tr("With ours and no gradients, the last output is NaN.", "用我们的掩码且不记录梯度时，最后一个位置的输出是 NaN。"),
        torch.no_grad()(layer)(table_of_vectors(ids), source, tgt_mask=ours)[0, -1].isnan(),
    ),
)

# %% [markdown]
r"""
The opposite. Here `True` means *hidden*, while in `F.scaled_dot_product_attention`, in the same library, it means *may be seen*. With ours, each position reads its future and not its past, and nothing raises an error. The last position has no future, so it is lesson 6's row that sees nothing. With gradients off, as they are in `who_moves`, this layer gives NaN there. NaN equals nothing, not even itself, so that whole row is drawn as moved. When you cannot tell from the source, edit a token and look.

## GPT-2 and LLaMA

`transformers` keeps each family in one file. It calls x `hidden_states`, and overwrites that name on nearly every line, so you must keep track of what it holds. `block_listing` prints a model's block, and what its parts are.

<!-- zh -->

是反面的那个。这里的 `True` 表示**挡住**；而就在同一个库的 `F.scaled_dot_product_attention` 里，它却表示**可以看**。用我们的掩码，每个位置读到的是未来而不是过去，而且不会有任何报错。最后一个位置没有未来，它就是第 6 课那个什么也看不到的行。`who_moves` 不记录梯度，这时该层在这一行的输出是 NaN。NaN 不等于任何数，也不等于它自己，所以这一整行都画成了“变了”。从源码里看不出来时，就改一个 token，亲眼看看。

## GPT-2 与 LLaMA

`transformers` 把每个家族写在一个文件里。它管 x 叫 `hidden_states`，而且几乎每一行都会覆盖这个名字，所以你得时刻记着它现在装的是什么。`block_listing` 会打印一个模型的块，并列出它的各个部件。
"""

# %% tags=["unsaved"]
gpt2 = small_model(transformers, "gpt2")
block_listing(gpt2)

# %% [markdown]
r"""
Skip the branch for cross-attention, which GPT-2 does not use, and lesson 5's six steps are left. `residual` is x, put aside before the norm overwrites it.

LLaMA's block has a part called `post_attention_layernorm`. **Predict**, from the listing: is LLaMA Post-Norm, or half so? What does that norm read?

<!-- zh -->

跳过 GPT-2 用不到的交叉注意力分支，剩下的就是第 5 课的六步。`residual` 就是 x，赶在被归一化覆盖之前先存了一份。

LLaMA 的块里有个部件叫 `post_attention_layernorm`。**先猜一猜**：根据源码判断，LLaMA 是 Post-Norm 吗？或者有一半是？这个归一化读的是什么？
"""

# %% tags=["unsaved"]
llama = small_model(transformers, "llama")
block_listing(llama)

# %% tags=["reveal"]
print("LLaMA")
read_block(llama, ids)

# %% [markdown]
r"""
It is Pre-Norm throughout, the same wiring as GPT-2's. That norm comes *later than* the attention, and that is all that its name means: it is the feed-forward network's own norm, on the branch.

## The same name, another job

Here are two more recent families. Both have a part of that name.

**Predict.** Write each block's first step as a formula, like `x + f(norm(x))`. What does `post_attention_layernorm` read now?

<!-- zh -->

它从头到尾都是 Pre-Norm，连线和 GPT-2 一样。这个归一化排在注意力**后面**，它的名字也就只有这个意思：它其实是前馈网络自己的归一化，位于支路上。

## 同一个名字，另一种用途

下面是两个更新的家族，它们都有叫这个名字的部件。

**先猜一猜**：仿照 `x + f(norm(x))`，把每个块的第一步写成公式。这一回，`post_attention_layernorm` 读的是什么？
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
In both it reads the attention's *output*, before the plus sign. OLMo 2 has no norm in front of its sublayers at all, and Gemma 2 has one on each side. Neither is Post-Norm: the residual path is still clear. With Pythia's, from lesson 7, that makes five wirings:

| `order` | A step is | Example |
| --- | --- | --- |
| `pre` | `x + f(norm(x))` | GPT-2, LLaMA |
| `post` | `norm(x + f(x))` | GPT-1 |
| `parallel` | `x + attention(norm(x)) + ffn(norm(x))` | Pythia |
| `reordered` | `x + norm(f(x))` | OLMo 2 |
| `sandwich` | `x + norm(f(norm(x)))` | Gemma 2 |

Names are labels for stored weights, and can never be changed once a checkpoint is out. Only the order of the lines tells you what runs.

## Where is the mask?

No block above builds a mask, or applies one. To follow a thing through several functions, search for its name. Here is every line that says "mask", from LLaMA's whole stack down to its softmax.

<!-- zh -->

在两个家族里，它读的都是注意力的**输出**，位于加号之前。OLMo 2 的子层前面根本没有归一化，Gemma 2 则是前后各有一个。两者都不是 Post-Norm：残差通路上仍然畅通无阻。加上第 7 课 Pythia 的那一种，一共就是五种连线：

| `order` | 一步是 | 例子 |
| --- | --- | --- |
| `pre` | `x + f(norm(x))` | GPT-2、LLaMA |
| `post` | `norm(x + f(x))` | GPT-1 |
| `parallel` | `x + attention(norm(x)) + ffn(norm(x))` | Pythia |
| `reordered` | `x + norm(f(x))` | OLMo 2 |
| `sandwich` | `x + norm(f(norm(x)))` | Gemma 2 |

名字只是存放权重用的标签，检查点一旦发布，就再也不能改了。真正运行的是什么，只有各行代码的先后才说得清。

## 掩码在哪里？

上面的块，没有一个在造掩码，也没有一个在用它。要跨过好几个函数追踪一样东西，就去搜它的名字。下面是从 LLaMA 的整个堆叠一直到 softmax，所有提到 mask 的行。
"""

# %% tags=["unsaved"]
stack, heads = type(llama.base_model), type(first_block(llama).self_attn)
formula = getattr(inspect.getmodule(heads), "eager_attention_forward", heads.forward)

listing(stack.forward, heads.forward, formula, only="mask|softmax")

# %% [markdown]
r"""
Find three places: where it is **built**, once for all the layers; where it is **handed on**; and where it is **applied**, just above the softmax. The written-out formula is called *eager* attention. By default a fused kernel runs in its place, and the mask may then be `None`, with lesson 6's `is_causal=True` doing the work.

The model's own argument is called `attention_mask` too. **Predict.** We pass it all ones. Does every position now see every other?

<!-- zh -->

请找出三处：掩码在哪里**造出来**（所有层共用一份），在哪里**往下传**，又在哪里**用上**（就在 softmax 的上面）。把公式逐步写出来的那个版本，叫 **eager** 注意力。默认情况下，运行的是替代它的融合算子；这时掩码可能是 `None`，由第 6 课的 `is_causal=True` 来代劳。

模型自己也有一个参数叫 `attention_mask`。**先猜一猜**：给它传全 1，是不是每个位置就都能看到所有位置了？
"""


# %% tags=["reveal"]
def moves_in_llama(*flags):
    given = torch.tensor([flags])
    return who_moves(lambda edited: llama(edited, attention_mask=given).logits, ids)


plot_matrices(
    {"1 1 1 1 1": moves_in_llama(1, 1, 1, 1, 1), "1 0 1 1 1": moves_in_llama(1, 0, 1, 1, 1)},
    xlabel=tr("token that was edited", "被改动的 token"),
    ylabel=tr("output that moved", "变了的输出"),
)

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("With all ones it is causal.", "传全 1 时，它是因果的。"),
        moves_in_llama(1, 1, 1, 1, 1) == ours,
    ),
    (
        tr("A 0 hides that token from all the later ones.", "一个 0 会让后面所有位置都看不到那个 token。"),
        ~moves_in_llama(1, 0, 1, 1, 1)[2:, 1],
    ),
)

# %% [markdown]
r"""
No. From outside, `attention_mask` is only the *padding* mask: a 0 strikes out a column. The stack merges it with the triangle, as lesson 5 did, and passes the result down under the same name.

## Where is the cache?

Here is LLaMA's attention, whole. You know every line from lessons 5 to 7. Find the three projections, the split into heads, the turn, the line that adds to the cache, and the way back.

**Predict**, from the listing. Does the cache hold the keys as they were before the turn, or after it?

<!-- zh -->

不是。从外面看，`attention_mask` 只是**填充**掩码：一个 0 划掉一列。堆叠会像第 5 课那样把它和三角形合并，再用同一个名字把结果传下去。

## 缓存在哪里？

下面是 LLaMA 完整的注意力。其中每一行，你都在第 5 至 7 课见过。请找出三个投影、拆头、旋转、往缓存里添东西的那一行，以及合回去的那几步。

**先猜一猜**：根据源码判断，缓存里存的键，是旋转之前的，还是旋转之后的？
"""

# %% tags=["unsaved"]
listing(heads.forward)

# %% tags=["reveal"]
same_token = torch.tensor([[7, 7, 7]])  # before the turn, all three keys are equal // 旋转之前，三个键完全相同
returned = llama(same_token, use_cache=True).values()
cache = next(item for item in returned if isinstance(item, transformers.Cache))
keys, values, *_ = next(iter(cache))  # the first layer's // 第一层的

stored = {tr("keys", "键"): keys, tr("values", "值"): values}
verdicts = {name: compare(x[:, :, 0], x[:, :, 2]) for name, x in stored.items()}
table(tr("In the cache", "缓存里的"), {tr("Position 0 against 2", "位置 0 对比位置 2"): verdicts})

# %% [markdown]
r"""
After. One token at three positions has three different keys, and one value. So each key is turned once, when it is new, and only the newest query and key need their position. The values are never turned.

## Endless practice

Put any family's name in `FAMILY`. Read its block, state its order and its norm, and you will be checked against what the model does. A wrong reading is told where to look again. Some good ones to begin with: `cohere`, `olmo`, `opt`, `glm4`, `falcon`, `bloom`, `openai-gpt`, `minimax` and `mamba`, which has no attention at all.

<!-- zh -->

是旋转之后的。同一个 token 放在三个位置上，得到三个不同的键，值却只有一种。可见每个键只在它刚出现时旋转一次，需要知道位置的，只有最新的查询和键。值则从不旋转。

## 练不完的题

在 `FAMILY` 里填上任何一个家族的名字。读它的块，说出它的顺序和归一化，程序会拿模型的实际行为来核对；读错了，会告诉你该回头看哪里。可以从这几个开始：`cohere`、`olmo`、`opt`、`glm4`、`falcon`、`bloom`、`openai-gpt`、`minimax`，还有根本没有注意力的 `mamba`。
"""

# %% tags=["unsaved"]
FAMILY = "cohere"

stranger = small_model(transformers, FAMILY)
block_listing(stranger)

# %% [markdown]
r"""
To read one of its parts, give that part's name to the next cell. A norm's class name is no proof of its kind. Where the listing branches on an option, `stranger.config` has its value.

<!-- zh -->

想读它的某个部件，就把部件的名字填进下一个单元格。归一化的类名，并不能证明它是哪一种。源码里遇到按选项分支的地方，可以到 `stranger.config` 里查这个选项的值。
"""

# %% tags=["unsaved"]
PART = "input_layernorm"

parts = dict(first_block(stranger).named_children())
listing(type(parts[PART]).forward) if PART in parts else list(parts)

# %% tags=["unsaved"]
my_order = ...  # "pre", "post", "parallel", "reordered", "sandwich"
my_norm_type = ...  # "layer", "rms"

check_reading(stranger, my_order, my_norm_type)

# %% [markdown]
r"""
These are the families that your `transformers` has. A few cannot be built small, and a few are none of the five wirings; you will be told.

<!-- zh -->

下面是你装的 `transformers` 里所有的家族。其中少数几个没法缩小构建，还有几个不属于这五种连线；遇到了，程序会告诉你。
"""

# %% tags=["unsaved"]
print(*family_names(transformers))

# %% [markdown]
r"""
## Recap

- Start at the block's plus signs, and follow each value back. Skip what is only passed on.
- Names mislead: `post_attention_layernorm` is the feed-forward network's norm in LLaMA, and a norm of the attention's output in OLMo 2 and Gemma 2.
- The mask is built once in the stack, handed down, and applied just before the softmax. What `True` means differs from function to function.
- The cache is extended inside the attention, after the turn.
- A reading is a claim. Test it: edit a token, or call `read_block`.

In the exercises you turn three families' source into a line or two each. That ends the course. Many new models are these same few lines with one or two changed, and you know how to find which. Others replace a whole sublayer: a mixture of experts stands in for the feed-forward network, or latent attention or a state-space layer for the attention. This course does not cover those parts, but the plus signs will still lead you to them.

<!-- zh -->

## 小结

- 从块里的加号读起，顺着每个值往回找；只是往下传的东西一概跳过。
- 名字会骗人：`post_attention_layernorm` 在 LLaMA 里是前馈网络的归一化，在 OLMo 2 和 Gemma 2 里却作用于注意力的输出。
- 掩码在堆叠里造一次，逐层传下去，在 softmax 之前用上。`True` 是什么意思，各个函数并不一致。
- 缓存是在注意力内部、旋转之后添加的。
- 读出来的只是一种说法，还要检验：改一个 token，或者调用 `read_block`。

在练习里，你要把三个家族的源码各自化简成一两行。课程到这里就结束了。许多新模型仍然是这几行代码，只改动了一两处，而你已经知道怎样把改动找出来。也有的模型把整个子层换掉：用混合专家（mixture of experts）代替前馈网络，或者用潜在注意力（latent attention）、状态空间层（state-space layer）代替注意力。本课程没有讲这些部件，但从加号读起，同样能找到它们。
"""

# %% [markdown]
r"""
## Further reading

- Team OLMo (2024), [2 OLMo 2 Furious](https://arxiv.org/abs/2501.00656). Find the reordered norm, and check the paper's formulas against the source that you read. The authors made this change for more stable training, and they test it in ablations, which are experiments that change or remove a part and keep the rest.
- Gemma Team (2024), [Gemma 2: Improving Open Language Models at a Practical Size](https://arxiv.org/abs/2408.00118). The report describes our `sandwich` wiring as using both pre-norm and post-norm. Its post-norm is a norm of the sublayer's output, before the addition, and so is not lesson 4's Post-Norm: the names in a paper need checking against the source too.
- Black et al. (2022), [GPT-NeoX-20B: An Open-Source Autoregressive Language Model](https://arxiv.org/abs/2204.06745). Pythia's `parallel` wiring follows this model, whose authors chose it for faster training. They report that they meant the two sublayers to share one norm but used two by mistake; see whether you can find both in the source of the `gpt_neox` family.

<!-- zh -->

## 延伸阅读

- Team OLMo（2024），[2 OLMo 2 Furious](https://arxiv.org/abs/2501.00656)。请找到重排归一化（reordered norm），把文中的公式与你读过的源码对照。这项改动是为了让训练更稳定，作者用消融实验（ablation）检验了它的作用，即只改动或去掉某个部件，其余保持不变。
- Gemma Team（2024），[Gemma 2: Improving Open Language Models at a Practical Size](https://arxiv.org/abs/2408.00118)。本课的 `sandwich` 结构在这份报告里被描述为同时使用前置归一化（pre-norm）和后置归一化（post-norm）。这里的“后置”是指在残差相加之前对子层的输出做归一化，并非第 4 课的 Post-Norm，可见论文里的名称同样需要对照源码来确认。
- Black 等（2022），[GPT-NeoX-20B: An Open-Source Autoregressive Language Model](https://arxiv.org/abs/2204.06745)。Pythia 的并行（parallel）结构沿用自这个模型，采用它是为了加快训练。作者提到，他们本想让两个子层共用一个归一化层，却因疏忽用了两个；试着在 `gpt_neox` 的源码里把这两个都找出来。
"""
