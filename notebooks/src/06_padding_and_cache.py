# %% [markdown]
r"""
# 6 · Padding and the KV cache

In training, a model reads each text in one forward pass. When it is *used*, which is called **inference**, it generates one token at a time, often for a batch of prompts of different lengths. This lesson has one rule: **however you arrange the input, the model must compute what it computed in training.** We will try three tempting shortcuts, none of which raises an error. **When is each of them safe?**

In about an hour you will be able to:

- say when inference needs the causal mask;
- pad a batch so that each row gets the output that it would get alone;
- handle a position that can see no key;
- write a KV cache and its mask, and say what it saves and what it costs.

<!-- zh -->

# 6 · 填充与 KV 缓存

训练时，模型通过一次前向传播读完整段文本。**使用**模型的过程叫**推理**（inference），这时它要逐个生成 token，而且常常同时处理一个批次（batch）中长短不一的提示。本课只有一条原则：**无论怎样组织输入，模型的计算结果都必须与训练时一致**。我们将尝试三条看似可行的捷径，它们都不会报错。**每条捷径在什么条件下才是正确的**？

用大约一小时，你将学会：

- 说明推理时何时需要因果掩码；
- 正确地填充一个批次，使每一行的输出与单独运行时相同；
- 处理看不到任何键的位置；
- 写出 KV 缓存及其掩码，并说明它的收益和代价。
"""

# %%
import datetime

import torch
import torch.nn.functional as F

from lecture_lib import KVCache, attention, causal_mask, generate, make_decoder
from lecture_lib import padding_mask, set_language
from lecture_lib.display.attention_diagrams import cache_diagram
from lecture_lib.display.live_figures import cache_figure
from lecture_lib.display.model_diagrams import decoder_map
from lecture_lib.display.figures import plot_bars, plot_curves, plot_matrices
from lecture_lib.display.results import claims, compare, table
from lecture_lib.display.source import show_source
from lecture_lib.experiments import dates, translators
from lecture_lib.experiments.runs import over_seeds
from lecture_lib.experiments.timing import milliseconds
from lecture_lib.experiments.inspection import count_flops
from lecture_lib.language import tr

set_language(tr("en", "zh"))
SEEDS = range(5)

# %%
decoder_map("positions", "attention")

# %% [markdown]
r"""
Most parts of the decoder treat each token separately. Only the two highlighted parts depend on where a token stands and on which tokens are around it. They are the parts that need care when we pad a text, or give it to the model in pieces.

<!-- zh -->

解码器的大多数部件都是单独处理每个 token 的，只有图中突出显示的两个部分与 token 所处的位置及周围的 token 有关。因此，填充文本或分段输入文本时，需要小心处理的正是这两个部分。
"""

# %% [markdown]
r"""
## Shortcut 1: leave out the causal mask

At inference, the future tokens do not exist yet. So it may seem that we can leave out the causal mask, and simply give the model the tokens so far. To test this, we give it the first five tokens of a text, with and without the mask. We compare its logits at the fifth position with those from a masked pass over the whole text, as in training.

**Predict.** Without the mask, are the logits the same in a model of one layer? Of two or three layers?

<!-- zh -->

## 捷径一：省去因果掩码

推理时，后面的 token 还不存在，似乎只要输入已有的 token，就可以省去因果掩码（causal mask）。为了检验这一点，我们只输入一段文本的前五个 token，分别加和不加掩码，取第五个位置的 logits；再像训练时那样带着掩码计算整段文本，把两者作比较。

**先猜一猜**：不加掩码时，一层的模型得到的 logits 相同吗？两层、三层的呢？
"""


# %%
def fresh_model(n_layers=2, causal=True):
    torch.manual_seed(0)  # the same weights every time // 每次的权重都相同
    return make_decoder(10, width=32, n_layers=n_layers, causal=causal)


text = torch.tensor([[3, 1, 4, 1, 5, 9, 2, 6]])


# %% tags=["reveal"]
def versus_training(n_layers, causal):
    in_training = fresh_model(n_layers)(text)[:, 4]
    from_five = fresh_model(n_layers, causal)(text[:, :5])[:, -1]
    return compare(from_five, in_training)


table(
    tr("Layers", "层数"),
    {
        tr("Five tokens, with the mask", "前五个 token，有掩码"): {n: versus_training(n, True) for n in (1, 2, 3)},
        tr("Five tokens, no mask", "前五个 token，无掩码"): {n: versus_training(n, False) for n in (1, 2, 3)},
    },
)

# %% [markdown]
r"""
The shortcut works for one layer only. The last position has no later tokens, but the *earlier* positions do. Without the mask, token 1 sees tokens 2 to 5, which it never did in training, and so its vector changes. In layer 2, the last position reads those changed vectors. No answer leaks, but the model gets inputs of a kind that it was not trained on. We will measure the effect after the next shortcut.

## Shortcut 2: ignore the padding

To put a short text in a batch, we add padding tokens, or **pads**, on its right or on its left. Pads can affect a model in two ways. Attention may read them, and they may change the **position ids**: the numbers 0, 1, 2, … that select each token's positional embedding. By default, a token's position id is the number of its column.

**Predict.** We pad three tokens to five. In which of these cases do the real tokens keep the outputs that they have alone? (1) Pads on the right, with only the causal mask. (2) Pads on the left, with only the causal mask. (3) Pads on the left, hidden by a padding mask. (4) The same, with position ids that count only real tokens.

<!-- zh -->

这条捷径只对一层的模型成立。最后一个位置确实没有后文，但**前面**的位置有。去掉掩码后，token 1 看到了 token 2 到 5，这在训练时从未发生过，它的向量因此改变；到了第二层，最后一个位置读到的就是这些改变了的向量。答案并没有泄漏，但模型得到了训练时没有见过的一类输入。讲完下一条捷径，我们再测量其影响。

## 捷径二：不理会填充

要把较短的文本放进一个批次，就得在它的右侧或左侧加上**填充**（padding）。填充可能从两方面影响模型：一是被注意力读到，二是改变**位置索引**（position ids），即用来为每个 token 选取位置嵌入（positional embedding）的编号 0、1、2……。默认情况下，token 的位置索引就是它的列号。

**先猜一猜**：把三个 token 填充到五个。下列哪些情况下，真实 token 的输出与单独运行时相同？（1）右侧填充，只有因果掩码；（2）左侧填充，只有因果掩码；（3）左侧填充，并用填充掩码（padding mask）遮住；（4）在（3）的基础上，位置索引只计真实的 token。
"""

# %% tags=["reveal"]
model = fresh_model()
alone = model(torch.tensor([[3, 1, 4]]))
right, left = torch.tensor([[3, 1, 4, 0, 0]]), torch.tensor([[0, 0, 3, 1, 4]])
real = padding_mask([3], 5, side="left")
merged = causal_mask(5) & real  # both masks together // 两种掩码合并

cases = {
    tr("1. right, causal mask only", "1. 右侧填充，只有因果掩码"): model(right)[:, :3],
    tr("2. left, causal mask only", "2. 左侧填充，只有因果掩码"): model(left)[:, 2:],
    tr("3. left, pads hidden", "3. 左侧填充，遮住填充"): model(left, mask=merged)[:, 2:],
    tr("4. left, pads hidden and not counted", "4. 左侧填充，遮住且不计数"): model(left, padding_mask=real)[:, 2:],
}
table(tr("Padding", "填充方式"), {tr("Compared with the text alone", "与单独运行相比"): {n: compare(cases[n], alone) for n in cases}})

# %% [markdown]
r"""
- **On the right**, the pads come after every real token, so the causal mask already hides them. You must still leave them out of the *loss*. An encoder has no causal mask, so it needs the padding mask on either side.
- **On the left**, the pads come before the real tokens, so they must be masked. That is not enough: after two pads, the first real token gets position id 2 instead of 0. The position ids must count only real tokens. Our library does both when it is given a `padding_mask`. In Hugging Face's `transformers` library, you pass the padding mask as `attention_mask` and the ids as `position_ids`.

The position ids matter here because our model has an embedding for each absolute position. With rotary position embedding (RoPE, lessons 5 and 7), only the distances between tokens count, so adding 2 to every id changes nothing.

Why pad on the left at all? Generation reads the logits in the *last column*, and appends the new token after it. With right padding, that column would be a pad in every shorter row.

Make the padding mask from the lengths of the texts, and not by searching for the pad's id. Many models pad with their end-of-text token, so a search by id would also hide the real end of the text.

### What the shortcuts cost

So far we know only that the outputs differ, and the difference might be small. So we train lesson 2's decoder-only date translator correctly, and then use it in each wrong way on a left-padded batch.

<!-- zh -->

- **在右侧填充**时，填充位于所有真实 token 之后，已经被因果掩码遮住。不过，计算**损失**时仍然要排除它们。编码器没有因果掩码，所以无论在哪一侧填充，都需要填充掩码。
- **在左侧填充**时，填充位于真实 token 之前，必须遮住。仅仅遮住还不够：前面有两个填充，第一个真实 token 的位置索引就从 0 变成了 2。位置索引必须只计真实的 token。传入 `padding_mask` 时，本课程的库会同时完成这两件事；在 Hugging Face 的模型中，对应的两个参数是 `attention_mask` 和 `position_ids`。

位置索引之所以重要，是因为我们的模型为每个绝对位置学习了一个嵌入。如果采用旋转位置编码（RoPE，见第 5、7 课），起作用的只有 token 之间的距离，所有索引都加 2 不会改变结果。

那为什么还要在左侧填充？因为生成时读取的是**最后一列**的 logits，新 token 也接在这一列之后。如果在右侧填充，较短各行的最后一列就都是填充。

填充掩码应当根据文本的长度来构造，而不要查找填充符的编号。很多模型用结束符（表示文本结束的 token，如第 2 课的 `<end>`）充当填充符，按编号查找会把真正的结束符也遮住。

### 捷径的代价

目前我们只知道输出不同，但差别也可能很小。因此，我们先正确地训练第 2 课的纯解码器日期翻译模型，再在一个左侧填充的批次上，逐一测试各种错误的用法。
"""


# %%
def no_causal_mask(model, ids, is_real):
    return model(ids, is_real, mask=torch.tensor(True))  # every real token is visible // 真实 token 全部可见


def ids_by_column(model, ids, is_real):
    return model(ids, mask=causal_mask(ids.shape[1]) & is_real[:, None])


ways = {
    tr("as in training", "与训练时一致"): lambda model, ids, is_real: model(ids, is_real),
    tr("no causal mask", "不加因果掩码"): no_causal_mask,
    tr("position ids count the pads", "位置索引计入了填充"): ids_by_column,
    tr("padding ignored", "完全不处理填充"): lambda model, ids, is_real: model(ids),
}

# %% tags=["reveal", "varies"]
trained = over_seeds(lambda: translators.trained(translators.decoder()), {"": ()}, SEEDS)[""]
accuracy = {}
for name, feed in ways.items():
    accuracy[name] = [translators.accuracy_when_fed(translator, feed) for translator in trained]

plot_bars(
    accuracy,
    xlabel=tr("held-out accuracy (%); a dot for each seed", "留出集准确率（%），每个点是一个种子"),
    ylabel=tr("how the model is used", "推理方式"),
)

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
by_way = torch.tensor(list(accuracy.values()))
claims(
    (
        tr("Used as in training, every seed gets over 85%.", "用法与训练一致时，每个种子都超过 85%。"),
        by_way[0] > 85,
    ),
    (
        tr("With no causal mask the mean is lower.", "不加因果掩码，平均准确率下降。"),
        by_way[1].mean() < by_way[0].mean(),
    ),
    (
        tr("With wrong position ids, under 30% are correct.", "位置索引有误时，译对的不到 30%。"),
        by_way[2:] < 30,
    ),
    (
        tr("6% of the held-out dates have no padding.", "留出集中有 6% 的日期不带填充。"),
        round(100 * float(dates.split()[1].source_mask.all(dim=1).float().mean())) == 6,
    ),
)

# %% [markdown]
r"""
All four bars use the same weights, and nothing raised an error. With wrong position ids, the accuracy falls to about 6%, whether or not the pads are masked. That is also the share of dates that are long enough to need no padding. A missing causal mask is harder to notice: in this two-layer model, some seeds lose almost nothing and others lose many points, so a quick test may pass. Lesson 7 tries this on GPT-2, which has twelve layers.

### A row with no visible key

Left padding causes one more problem. When we merge the two masks, a pad at the start can see no key at all. The causal mask hides the later tokens, and the padding mask hides the pads, including itself.

**Predict.** What is the softmax of a row that is all −∞? Some code fills hidden scores with −10⁹ instead. What is the softmax of a row that is all −10⁹?

<!-- zh -->

四个条形使用的是同一套权重，运行时也都没有报错。位置索引有误时，无论是否遮住填充，准确率都降到约 6%，而这恰好也是因足够长而无须填充的日期所占的比例。漏掉因果掩码则更难察觉：在这个两层的模型中，有的种子几乎不受影响，有的却下降很多，所以简单的测试未必能发现问题。第 7 课会在十二层的 GPT-2 上重做这个实验。

### 看不到任何键的行

左侧填充还会带来一个问题。两种掩码合并之后，开头的填充位置看不到任何键：因果掩码遮住了后面的 token，填充掩码又遮住了包括它自己在内的所有填充。

**先猜一猜**：一整行都是 −∞，softmax 的结果是什么？有些代码用 −10⁹ 来代替 −∞，一整行都是 −10⁹ 时，结果又是什么？
"""


# %% tags=["reveal"]
def weights_with(fill, q, k, mask):
    scores = q @ k.transpose(-2, -1) / q.shape[-1] ** 0.5
    return scores.masked_fill(~mask, fill).softmax(dim=-1)


torch.manual_seed(0)
q, k, v = torch.randn(3, 5, 8)  # five positions of one head // 一个头的五个位置
names = [tr("pad", "填充"), tr("pad", "填充"), "1", "2", "3"]
fillings = {
    tr("Fill with −∞", "填 −∞"): weights_with(-torch.inf, q, k, merged),
    tr("Fill with −10⁹", "填 −10⁹"): weights_with(-1e9, q, k, merged),
    "lecture_lib.attention": attention(q, k, v, merged)[1],
}
plot_matrices(fillings, names, names)

# %% [markdown]
r"""
Look at the top two rows. With −∞, the softmax is $0/0$, which is **NaN** ("not a number"). With −10⁹, all the scores are equal, so the pad attends equally to every position, including the later ones. The library's `attention` detects such a row, and gives it weights of zero.

<!-- open -->

**Predict.** Those two rows belong to pads, and every real token gives the pads a weight of zero. Can the rows still affect the *real* tokens, after one layer or after two?

<!-- zh -->

请看最上面两行。填 −∞ 时，softmax 的结果是 $0/0$，即 **NaN**（not a number，非数）。填 −10⁹ 时，所有分数相等，于是填充位置平均地关注每个位置，包括后面的位置。库里的 `attention` 会检测这样的行，并把它的权重全部置为 0。

<!-- open -->

**先猜一猜**：这两行属于填充，而每个真实 token 给填充的权重都是 0。经过一层或两层之后，这两行还会影响**真实的** token 吗？
"""


# %% tags=["reveal"]
def real_outputs(fill, n_layers):
    filled = fresh_model(n_layers)
    for block in filled.stack.blocks:
        block.attention.attend = lambda q, k, v, mask, **_: weights_with(fill, q, k, mask) @ v
    return compare(filled(left, real)[:, 2:], fresh_model(n_layers)(left[:, 2:]))


FILLS = {"−∞": -torch.inf, "−10⁹": -1e9}
by_depth = {tr(f"{n} layer(s)", f"{n} 层"): {name: real_outputs(FILLS[name], n) for name in FILLS} for n in (1, 2)}
table(tr("Compared with the text alone", "与单独运行相比"), by_depth)

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
claims(
    (
        tr("Zero times NaN is NaN.", "0 乘 NaN 还是 NaN。"),
        (0 * torch.tensor(torch.nan)).isnan(),
    ),
    (
        tr("In float16, −10⁹ becomes −∞.", "在 float16 里，−10⁹ 会变成 −∞。"),
        torch.tensor(-1e9).half().isneginf(),
    ),
)

# %% [markdown]
r"""
With −∞ they can, from layer 2 on. There the pad's *value* vector is NaN, and a weight of zero does not remove it, because zero times NaN is NaN. With −10⁹ the real tokens stay correct, but that number is too large for float16 (lesson 4), where it overflows to −∞ or raises an error. So your code should handle a row with no visible key explicitly.

## The KV cache

So far, we have run the model on the whole text again for each new token. But under a causal mask, a new token cannot change any earlier position, in any layer. The earlier keys and values come out the same every time, so we can store them. This store is the **KV cache**. Queries are not stored, because each is used only once, by its own position.

Generation then has two phases. **Prefill** reads the whole prompt in one forward pass, and fills the cache. Each **decode** step reads one new token, and adds one key and one value to the cache of every layer.

<!-- zh -->

填 −∞ 时，从第二层起就会影响真实的 token。那时填充位置的**值**向量已经是 NaN，权重为 0 也无法消除它，因为 0 乘 NaN 还是 NaN。填 −10⁹ 时，真实 token 的结果是正确的，但这个数超出了 float16（见第 4 课）的范围，会溢出成 −∞，或者直接报错。所以，代码应当专门处理看不到任何键的行。

## KV 缓存

到目前为止，每生成一个新 token，我们都把整段文本重新计算一遍。可是在因果掩码下，新 token 不会改变任何一层中更早的位置。这些位置的键和值每次算出来都一样，因此可以保存下来，这就是 **KV 缓存**（KV cache）。查询不必保存，因为每个查询只被它所在的位置使用一次。

于是，生成分为两个阶段。**预填充**（prefill，与前面的“填充”无关）通过一次前向传播读完整段提示，并写入缓存；此后每个**解码**（decode）步骤只读入一个新 token，并向每一层的缓存添加一个键和一个值。
"""

# %%
cache_diagram()

# %% [markdown]
r"""
Each step computes only the blue keys and values, and reuses the grey ones. Let us check, for one head, that such steps give the same outputs as one masked pass.

<!-- zh -->

每一步只计算蓝色的键和值，灰色的则直接复用。下面用一个注意力头来验证：这样逐步计算，与带掩码一次算完的输出相同。
"""

# %%
all_at_once, _ = attention(q, k, v, causal_mask(5))

keys, values, one_by_one = [], [], []
for t in range(5):
    keys.append(k[t])  # the cache grows by one key and one value // 缓存每次多一个键和一个值
    values.append(v[t])
    step, _ = attention(q[t : t + 1], torch.stack(keys), torch.stack(values))  # no mask // 没有掩码
    one_by_one.append(step)

print(tr("step by step, compared with one pass:", "逐步计算，与一次算完相比："), compare(torch.cat(one_by_one), all_at_once))

# %% [markdown]
r"""
A decode step needs no *causal* mask. It has a single query, and everything in the cache comes before that query and was itself computed causally. It still needs a padding mask if the cache holds pads, as it does in a left-padded batch.

## Shortcut 3: let PyTorch make the causal mask

Often several new tokens arrive together, for example the next message in a chat. Such a group is called a **chunk**. With 3 cached tokens and 2 new ones, there are 2 queries and 5 keys.

**Predict.** Draw the 2 × 5 mask. PyTorch's own attention, `F.scaled_dot_product_attention`, makes a mask for you if you pass `is_causal=True`. Will it be the same as yours?

<!-- zh -->

解码步骤不需要**因果**掩码：它只有一个查询，缓存中的内容都在这个查询之前，而且当初也是按因果方式算出来的。不过，如果缓存中有填充（左侧填充的批次就是如此），填充掩码仍然不可缺少。

## 捷径三：让 PyTorch 生成因果掩码

新 token 常常一次到来好几个，例如对话中的下一条消息，这样的一组 token 叫作一个**片段**（chunk）。如果缓存中已有 3 个 token，又新来 2 个，就有 2 个查询和 5 个键。

**先猜一猜**：画出这个 2 × 5 的掩码。向 PyTorch 自带的注意力 `F.scaled_dot_product_attention` 传入 `is_causal=True`，它会自动生成一个掩码。这个掩码与你画的相同吗？
"""

# %% tags=["reveal"]
zeros = torch.zeros(5, 8)  # as queries and keys, they make all scores equal // 用作查询和键，分数全部相等
one_hot = torch.eye(5)  # as values, they make the output equal the weights // 用作值，输出就等于权重

needed = attention(zeros, zeros, one_hot, causal_mask(5))[0][3:]
built_in = F.scaled_dot_product_attention(zeros[3:], zeros, one_hot, is_causal=True)
seen = {tr("As in one whole pass", "一次算完时"): needed > 0, "is_causal=True": built_in > 0}
plot_matrices(seen, rows=["4", "5"])

# %% [markdown]
r"""
The new tokens are the fourth and fifth, so their mask is rows 4 and 5 of the full causal mask. Its diagonal ends in the *bottom right* corner. With `is_causal=True`, PyTorch starts the diagonal in the *top left* corner, as if the new tokens began the text. That hides most of the past, and even each new token from itself. So build the mask yourself, and pass it as `attn_mask`. The position ids need the same care: they continue from the number of real tokens in the cache, and do not start again at 0.

<!-- open -->

The library's `KVCache` is a dictionary that holds the keys and values of each layer. It is kept outside the model, so that each conversation can have its own.

<!-- zh -->

新 token 是第 4、第 5 个，所以它们的掩码就是完整因果掩码的第 4、5 行，对角线止于**右下角**。而传入 `is_causal=True` 时，PyTorch 从**左上角**画起，相当于把新 token 当成了文本的开头。这样，大部分前文都被遮住，新 token 甚至看不到自己。因此应当自己构造掩码，通过 `attn_mask` 传入。位置索引也有同样的问题：它们应当接着缓存中真实 token 的个数继续编号，不能重新从 0 开始。

<!-- open -->

库里的 `KVCache` 是一个字典，保存每一层的键和值。它放在模型之外，所以每段对话都可以有自己的缓存。
"""

# %%
cache, pieces = KVCache(), []
for chunk in text.split([3, 2, 1, 2], dim=1):
    pieces.append(model(chunk, cache=cache))
    cached_keys, _ = cache.layers[model.stack.blocks[0].attention]
    print(tr("read", "读入"), chunk.shape[1], tr("→ cached keys", "→ 缓存的键"), tuple(cached_keys.shape))

print(tr("in chunks, compared with one pass:", "分片段计算，与一次算完相比："), compare(torch.cat(pieces, dim=1), model(text)))
show_source(KVCache.extend, after="7")

# %% [markdown]
r"""
The cached keys have the shape `(batch, n_heads, seq_len, d_k)`, and only the sequence axis grows. In an encoder-decoder, the cache of cross-attention does not grow at all: the source never changes, so its keys and values are computed once.

The next figure shows the translator's attention weights in its last layer, as it translates `1 9 3 2 year 7 month 10 4 day`. Step 1 is the prefill, with a row for every token of the prompt. Each later step is a decode step, with a single row that is one key longer than before. Switch the cache off to see all the rows that would be computed again.

<!-- zh -->

缓存的键的形状是 `(batch, n_heads, seq_len, d_k)`，只有序列维在增长。在编码器-解码器中，交叉注意力的缓存则完全不增长：源句不会改变，它的键和值只需计算一次。

下图是翻译“一九三二年七月十四日”时，模型最后一层的注意力权重。第 1 步是预填充，提示的每个 token 各占一行；此后每一步都是解码，只有一行，并且比上一步多一个键。关闭缓存，就能看到原本需要重复计算的那些行。
"""

# %% tags=["live"]
date_ids, is_token, is_answer = dates.encode([datetime.date(1932, 7, 14)]).as_one_text()
prompt = date_ids[is_token & ~is_answer][None]

cache_figure(trained[0], prompt, dates.vocabulary(), n_steps=7)

# %% [markdown]
r"""
## What a new token costs

We count the FLOPs (lesson 2) and measure the time for one new token, in a model with four layers and a hidden size of 128.

**Predict.** The text grows from 32 tokens to 512, sixteen times as long. By what factor does the cost of one new token grow without the cache? And with it?

<!-- zh -->

## 生成一个 token 的开销

我们用一个四层、隐藏维度（hidden size）为 128 的模型，统计生成一个新 token 所需的 FLOPs（见第 2 课），并测量耗时。

**先猜一猜**：文本从 32 个 token 增长到 512 个，是原来的十六倍。不用缓存时，生成一个新 token 的开销会变成几倍？使用缓存呢？
"""

# %%
bigger = make_decoder(100, width=128, n_layers=4, context_length=512).requires_grad_(False)


def one_more_token(length):
    ids, filled = torch.randint(100, (1, length)), KVCache()
    bigger(ids[:, :-1], cache=filled)

    def cached_step():
        snapshot = KVCache()  # each repeat starts from the same cache // 每次重复都从同一份缓存出发
        snapshot.layers, snapshot.length = dict(filled.layers), filled.length
        return bigger(ids[:, -1:], cache=snapshot)

    return {tr("no cache", "不用缓存"): lambda: bigger(ids), tr("KV cache", "KV 缓存"): cached_step}


# %% tags=["reveal", "varies"]
LENGTHS = [32, 64, 128, 256, 512]
jobs = [one_more_token(length) for length in LENGTHS]
timings = [milliseconds(job) for job in jobs]

flops = {way: [count_flops(bigger, job[way]) for job in jobs] for way in jobs[0]}
times = {way: torch.tensor([timing[way] for timing in timings]).T for way in jobs[0]}

print(tr("FLOPs for one new token, longest text ÷ shortest:", "一个新 token 的 FLOPs，最长文本 ÷ 最短文本："))
for way in flops:
    print(f"    {way}: {flops[way][-1] / flops[way][0]:.1f}")
plot_curves(
    times,
    x=LENGTHS,
    xlabel=tr("sequence length (tokens)", "序列长度（token 数）"),
    ylabel=tr("milliseconds for one new token", "一个新 token 的毫秒数"),
)

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
growth = [counts[-1] / counts[0] for counts in flops.values()]
claims(
    (
        tr("Without the cache, the FLOPs grow faster than the length.", "不用缓存，FLOPs 比长度增长得更快。"),
        growth[0] > LENGTHS[-1] / LENGTHS[0],
    ),
    (
        tr("With it they grow, but less than twofold.", "用了缓存，FLOPs 仍会增长，但不到两倍。"),
        1 < growth[1] < 2,
    ),
)

# %% [markdown]
r"""
Without the cache, the FLOPs grow *faster* than the length, because every position is scored against every other. With the cache they grow slowly, because the one new query is still scored against every key. That part is proportional to the length, so it becomes the main cost in very long texts. At 512 tokens, the cache lets us compute one position instead of 512, but the time falls by a much smaller factor. A step must call every layer and read all the weights, however few tokens it computes.

The cache costs memory: 2 (keys and values) × layers × tokens × $d_\text{model}$ numbers, of 4 bytes each in float32. That is 2 MiB here. With 32 layers and $d_\text{model} = 4096$, it is 4 GiB for one conversation of 4,096 tokens. Lesson 7 shows how grouped-query attention reduces it.

<!-- open -->

The library's `generate` combines all of this: the padding mask, position ids that skip the pads, the cache, and a stop at each row's own end token. We test it against the rule that this lesson began with. Each dot below is a pad.

<!-- zh -->

不用缓存时，FLOPs 比长度增长得**更快**，因为每个位置都要与所有位置计算分数。使用缓存后，FLOPs 仍会缓慢增长，因为唯一的新查询还是要与每个键计算分数。这部分开销与长度成正比，文本很长时就会成为主要开销。在 512 个 token 时，缓存使需要计算的位置从 512 个减少到 1 个，耗时缩短的倍数却小得多：无论计算多少个 token，每一步都要调用所有的层，读取全部权重。

缓存的代价是内存：共需保存 2（键和值）× 层数 × token 数 × $d_\text{model}$ 个数，用 float32 时每个数占 4 字节。这里只有 2 MiB；而对于 32 层、$d_\text{model} = 4096$ 的模型，一段 4096 个 token 的对话就需要 4 GiB。第 7 课将介绍分组查询注意力（grouped-query attention）如何减少这项开销。

<!-- open -->

库里的 `generate` 综合了本课的内容：填充掩码、跳过填充的位置索引、缓存，以及每一行在各自的结束符处停止。我们用本课开头的原则来检验它。下面的每个圆点表示一个填充。
"""

# %% tags=["varies"]
prompts, in_prompt = translators.prompts(dates.split()[1][:4])
together = generate(trained[0], prompts, 8, padding_mask=in_prompt)

for row in range(4):
    dots = "· " * int((~in_prompt[row]).sum())
    print(dots + dates.spell(prompts[row]), dates.spell(together[row]))

# %% tags=["claims"]
# Checks the text against this run. You need not read it. // 用这次运行核对正文，不必细读。
singly = [generate(trained[0], prompts[n][in_prompt[n]][None], 8, use_cache=False)[0] for n in range(4)]
claims(
    (
        tr("Each row generates the same tokens as it does alone and without a cache.", "每一行生成的内容，都与单独运行、不用缓存时相同。"),
        [dates.tokens(singly[n]) == dates.tokens(together[n]) for n in range(4)],
    ),
)

# %% [markdown]
r"""
With padding and the cache, each row generates the same tokens as it does alone and without a cache.

## Recap

- In a model with more than one layer, inference needs the causal mask too. A decode step with a single new token is the exception, and it must still hide any pads.
- Under a causal mask, right padding does not change the outputs of the real tokens. Left padding needs a padding mask. With absolute positions, it *also* needs position ids that skip the pads.
- With −∞ as the fill, a row with no visible key gives NaN, which reaches the real tokens in layer 2.
- The KV cache stores the earlier keys and values. Prefill fills it, and each decode step extends it. The mask for new tokens is the *last* rows of the full causal mask.
- With the cache, the cost per token grows much more slowly with the length. The cache's memory grows in proportion to the length.

In the exercises, you write the mask and the position ids for a cached step. Lesson 7 loads the weights of real models into the same code.

<!-- zh -->

加上填充并使用缓存之后，每一行生成的内容都与单独运行、不用缓存时相同。

## 小结

- 只要模型不止一层，推理时也需要因果掩码。只有一个新 token 的解码步骤是例外，但它仍然要遮住填充。
- 在因果掩码下，右侧填充不改变真实 token 的输出。左侧填充需要填充掩码；使用绝对位置编码时，位置索引**还要**跳过填充。
- 用 −∞ 遮挡分数时，看不到任何键的行会得到 NaN，并在第二层影响真实的 token。
- KV 缓存保存前文的键和值，由预填充写入，在每个解码步骤中增长。新 token 的掩码是完整因果掩码的**最后**几行。
- 使用缓存后，每个 token 的开销随长度增长得慢得多，而缓存占用的内存与长度成正比。

在练习中，你将写出带缓存时的掩码和位置索引。第 7 课会把真实模型的权重载入同一套代码。
"""

# %% [markdown]
r"""
## Further reading

- Shazeer (2019), [Fast Transformer Decoding: One Write-Head is All You Need](https://arxiv.org/abs/1911.02150). The paper's name for our decode steps is incremental decoding. It explains that their speed is limited by reading the stored keys and values from memory (memory bandwidth), a cost that our count of FLOPs leaves out. Its solution is multi-query attention, in which all query heads share one key head and one value head.
- Pope et al. (2022), [Efficiently Scaling Transformer Inference](https://arxiv.org/abs/2211.05102). Read the early part on the costs of inference, to see why prefill and decode are analysed separately and how large the KV cache becomes with big batches and long texts.

<!-- zh -->

## 延伸阅读

- Shazeer（2019），[Fast Transformer Decoding: One Write-Head is All You Need](https://arxiv.org/abs/1911.02150)。文中把借助缓存逐个生成 token 称为增量解码（incremental decoding），并指出其瓶颈在于反复读取缓存的键和值，即受限于内存带宽（memory bandwidth），本课统计的 FLOPs 并不包含这项开销。作者的对策是多查询注意力（multi-query attention）：所有查询头共用一组键和值。
- Pope 等（2022），[Efficiently Scaling Transformer Inference](https://arxiv.org/abs/2211.05102)。建议读前面讨论推理开销的部分，看看预填充和解码为什么要分开分析，以及批量大、文本长时 KV 缓存会占用多少内存。
"""
