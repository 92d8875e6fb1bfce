# %% [markdown]
r"""
# Glossary

Look up a term here, in English or in Chinese. The last column links to the lesson that explains it.

<!-- zh -->

# 术语表

这里可以查到各个术语的中英文名称和含义。最后一列链接到讲解该术语的那一课。
"""

# %% [markdown]
r"""
## Tensors and modules

| Term | 中文 | Meaning | Lesson |
| --- | --- | --- | --- |
| tensor | 张量 | An array of numbers. Its shape lists the lengths of its axes. | [0](00_tensors.ipynb) |
| axis, feature | 维、特征 | An axis is one direction of a tensor, which PyTorch calls `dim`. Features are the numbers in a token's vector. | [0](00_tensors.ipynb) |
| batch | 批次 | Several texts that a model reads at once, along the first axis. | [0](00_tensors.ipynb) |
| sequence length (`seq_len`) | 序列长度 | The number of tokens in a text. | [0](00_tensors.ipynb) |
| hidden size ($d_\text{model}$) | 隐藏维度 | The number of features in each token's vector. In the library it is the argument `width`. | [0](00_tensors.ipynb) |
| dtype | 数据类型 | The type of a tensor's numbers, such as float32. | [0](00_tensors.ipynb) |
| broadcasting | 广播 | Stretching axes of length 1 so that two shapes, aligned from the right, match. | [0](00_tensors.ipynb) |
| weight, parameter | 权重、参数 | A number that training adjusts. | [0](00_tensors.ipynb) |
| module | 模块 | An `nn.Module`: an object that holds weights and has a `forward` method. | [0](00_tensors.ipynb) |
| linear layer, bias | 线性层、偏置 | A linear layer multiplies by a learned matrix, and adds a learned vector, the bias. | [0](00_tensors.ipynb) |
| dropout | 随机失活 | Sets features to zero at random, in train mode only. | [0](00_tensors.ipynb) |
| train and eval mode | train 与 eval 模式 | A flag on a module that says whether it is being trained or used. | [0](00_tensors.ipynb) |
| seed | 随机种子 | A number that fixes a run's random choices. | [0](00_tensors.ipynb) |
| forward pass | 前向传播 | One call of a model, from input to output. | [1](01_causal_mask.ipynb) |
| FLOPs | 浮点运算次数 | Floating-point operations: a count of multiplications and additions. | [2](02_three_architectures.ipynb) |
| overflow | 溢出 | A result is too large for its dtype, and becomes infinite. | [4](04_norm_ordering.ipynb) |
| fused kernel | 融合算子 | One routine that does several steps, without writing each result to memory. | [4](04_norm_ordering.ipynb) |
| NaN | 非数 | "Not a number": the result of an undefined operation, such as 0 / 0. | [6](06_padding_and_cache.ipynb) |

<!-- zh -->

## 张量与模块

| 术语 | English | 含义 | 课 |
| --- | --- | --- | --- |
| 张量 | tensor | 多维数组。各维的长度合起来称为形状（shape）。 | [0](00_tensors.ipynb) |
| 维、特征 | axis, feature | 维是张量的一个方向，PyTorch 里写作 `dim`。特征是一个 token 的向量中的各个数。 | [0](00_tensors.ipynb) |
| 批次 | batch | 模型一次同时处理的几段文本，对应第一维。 | [0](00_tensors.ipynb) |
| 序列长度（`seq_len`） | sequence length | 一段文本包含的 token 数。 | [0](00_tensors.ipynb) |
| 隐藏维度（$d_\text{model}$） | hidden size | 每个 token 的向量包含的特征数，对应库里的参数 `width`。 | [0](00_tensors.ipynb) |
| 数据类型 | dtype | 张量中元素的类型，如 float32。 | [0](00_tensors.ipynb) |
| 广播 | broadcasting | 把两个形状从右对齐，再扩展长度为 1 的维，使两者一致。 | [0](00_tensors.ipynb) |
| 权重、参数 | weight, parameter | 训练时要调整的数。 | [0](00_tensors.ipynb) |
| 模块 | module | 即 `nn.Module`，是保存权重并带有 `forward` 方法的对象。 | [0](00_tensors.ipynb) |
| 线性层、偏置 | linear layer, bias | 线性层先乘以可学习的矩阵，再加上可学习的向量，即偏置。 | [0](00_tensors.ipynb) |
| 随机失活 | dropout | 随机把一部分特征置零，只在 train 模式下生效。 | [0](00_tensors.ipynb) |
| train 与 eval 模式 | train and eval mode | 模块上的标志，表示它处于训练阶段还是使用阶段。 | [0](00_tensors.ipynb) |
| 随机种子 | seed | 用来固定一次运行中各个随机选择的数。 | [0](00_tensors.ipynb) |
| 前向传播 | forward pass | 调用一次模型，由输入算出输出。 | [1](01_causal_mask.ipynb) |
| 浮点运算次数 | FLOPs | 乘法和加法的总次数，用来衡量计算量。 | [2](02_three_architectures.ipynb) |
| 溢出 | overflow | 结果超出数据类型的表示范围，变成无穷大。 | [4](04_norm_ordering.ipynb) |
| 融合算子 | fused kernel | 一次完成多步运算的程序，不必把每步的结果写入内存。 | [4](04_norm_ordering.ipynb) |
| 非数 | NaN | 0 / 0 等无定义运算的结果。 | [6](06_padding_and_cache.ipynb) |
"""

# %% [markdown]
r"""
## Language modelling

| Term | 中文 | Meaning | Lesson |
| --- | --- | --- | --- |
| token | token（词元） | A unit of text that a model reads: a character, a word or a piece of a word. | [1](01_causal_mask.ipynb) |
| vocabulary, token id | 词表、token 编号 | All the tokens that a model knows, and the number of each one. | [1](01_causal_mask.ipynb) |
| language model (LM) | 语言模型 | A model that gives each possible next token a probability. | [1](01_causal_mask.ipynb) |
| autoregressive | 自回归 | Generating one token at a time, each from those before it. | [1](01_causal_mask.ipynb) |
| logits | logits | A model's scores before the softmax, one for each token of the vocabulary. | [1](01_causal_mask.ipynb) |
| label, label shift | 标签、标签移位 | The label is the correct answer. At position $t$, it is the token at $t + 1$. | [1](01_causal_mask.ipynb) |
| teacher forcing | 教师强制 | In training, each position reads the true text, whatever the model would have predicted. | [1](01_causal_mask.ipynb) |
| cross-entropy loss | 交叉熵损失 | The mean of $-\ln p$, where $p$ is the probability given to the correct token. | [1](01_causal_mask.ipynb) |
| nat | 奈特 | The unit of a loss that uses the natural logarithm. | [1](01_causal_mask.ipynb) |
| perplexity | 困惑度 | $e^\text{loss}$. The model is as unsure as a fair choice among that many tokens. | [1](01_causal_mask.ipynb) |
| entropy, entropy floor | 熵、熵下限 | How unpredictable a language is. No model that reads only the past has a lower expected loss. | [1](01_causal_mask.ipynb) |
| masked language modelling (MLM) | 掩码语言建模 | Training a model to recover hidden tokens from the text on both sides, as in BERT. | [2](02_three_architectures.ipynb) |
| prompt | 提示 | The text that a model is given to continue or to answer. | [2](02_three_architectures.ipynb) |
| loss mask | 损失掩码 | Chooses the tokens that count in the loss, such as those of the answer. | [2](02_three_architectures.ipynb) |
| unigram, bigram model | 一元、二元语法模型 | Predicts from counts of single tokens, or of pairs of neighbouring tokens. | [5](05_block_assembly.ipynb) |
| tokenizer | 分词器 | Converts text to token ids, and back. | [7](07_real_models.ipynb) |
| byte-pair encoding (BPE) | 字节对编码 | Makes new tokens by repeatedly merging the most frequent pair of neighbours. | [9](09_build_your_own.ipynb) |

<!-- zh -->

## 语言建模

| 术语 | English | 含义 | 课 |
| --- | --- | --- | --- |
| token（词元） | token | 模型读入文本的单位：一个字、一个词或词的一部分。 | [1](01_causal_mask.ipynb) |
| 词表、token 编号 | vocabulary, token id | 模型认识的全部 token，以及每个 token 的序号。 | [1](01_causal_mask.ipynb) |
| 语言模型 | language model (LM) | 为每个可能的下一个 token 给出概率的模型。 | [1](01_causal_mask.ipynb) |
| 自回归 | autoregressive | 根据已有的 token，每次生成一个新 token。 | [1](01_causal_mask.ipynb) |
| logits | logits | 模型在 softmax 之前输出的分数，词表里每个 token 各有一个。 | [1](01_causal_mask.ipynb) |
| 标签、标签移位 | label, label shift | 标签即正确答案。位置 $t$ 的标签是位置 $t + 1$ 上的 token。 | [1](01_causal_mask.ipynb) |
| 教师强制 | teacher forcing | 训练时每个位置读到的都是真实的上文，与模型自己的预测无关。 | [1](01_causal_mask.ipynb) |
| 交叉熵损失 | cross-entropy loss | $-\ln p$ 的平均值，其中 $p$ 是模型给正确 token 的概率。 | [1](01_causal_mask.ipynb) |
| 奈特 | nat | 使用自然对数时损失的单位。 | [1](01_causal_mask.ipynb) |
| 困惑度 | perplexity | 即 $e^\text{loss}$，相当于在这么多个 token 中等概率地猜测。 | [1](01_causal_mask.ipynb) |
| 熵、熵下限 | entropy, entropy floor | 语言本身的不确定性。只读上文的模型，期望损失不可能低于它。 | [1](01_causal_mask.ipynb) |
| 掩码语言建模 | masked language modelling (MLM) | 训练模型根据两侧的文本还原被遮住的 token，如 BERT。 | [2](02_three_architectures.ipynb) |
| 提示 | prompt | 交给模型续写或回答的文本。 | [2](02_three_architectures.ipynb) |
| 损失掩码 | loss mask | 指定哪些 token 计入损失，例如只计回答部分。 | [2](02_three_architectures.ipynb) |
| 一元、二元语法模型 | unigram, bigram model | 根据单个 token 或相邻两个 token 的出现次数做预测。 | [5](05_block_assembly.ipynb) |
| 分词器 | tokenizer | 在文本和 token 编号之间相互转换的工具。 | [7](07_real_models.ipynb) |
| 字节对编码 | byte-pair encoding (BPE) | 反复合并出现次数最多的相邻 token，得到新的 token。 | [9](09_build_your_own.ipynb) |
"""

# %% [markdown]
r"""
## Training and experiments

| Term | 中文 | Meaning | Lesson |
| --- | --- | --- | --- |
| loss | 损失 | One number that measures how wrong a model is. | [0](00_tensors.ipynb) |
| gradient | 梯度 | How fast the loss changes with each weight. | [0](00_tensors.ipynb) |
| backpropagation | 反向传播 | Computing all the gradients with the chain rule, from the loss back to the input. | [0](00_tensors.ipynb) |
| optimiser, Adam | 优化器、Adam | An optimiser updates the weights from their gradients. Adam scales each weight's step separately. | [0](00_tensors.ipynb) |
| learning rate (`lr`) | 学习率 | Sets the size of an update. If it is too high, training diverges. | [0](00_tensors.ipynb) |
| learning-rate decay | 学习率衰减 | Lowering the learning rate towards the end of training. | [1](01_causal_mask.ipynb) |
| held-out set | 留出集 | Data that is set aside for testing. | [1](01_causal_mask.ipynb) |
| pre-training | 预训练 | The first stage of training, on a large amount of ordinary text. | [2](02_three_architectures.ipynb) |
| supervised fine-tuning (SFT) | 监督微调 | Further training on prompts and their desired answers. | [2](02_three_architectures.ipynb) |
| Xavier initialisation | Xavier 初始化 | Random initial weights, scaled so that a layer roughly keeps the size of its input. | [4](04_norm_ordering.ipynb) |
| vanishing gradient | 梯度消失 | Gradients shrink from layer to layer, so that the layers near the input hardly learn. | [4](04_norm_ordering.ipynb) |
| warm-up | 预热 | Raising the learning rate from near zero over the first steps. | [4](04_norm_ordering.ipynb) |
| learning-rate schedule | 学习率调度 | How the learning rate changes during training. | [4](04_norm_ordering.ipynb) |
| learning-rate sweep | 学习率搜索 | Training the same model at each of several learning rates. | [4](04_norm_ordering.ipynb) |
| control | 对照组 | A run that differs only in the factor under test. | [4](04_norm_ordering.ipynb) |
| ablation | 消融实验 | Removing or changing one part, to measure what it contributes. | [5](05_block_assembly.ipynb) |
| baseline | 基线 | A simple method that a model should beat. | [5](05_block_assembly.ipynb) |
| overfitting | 过拟合 | The model fits its training data in ways that do not carry over to held-out data. | [5](05_block_assembly.ipynb) |

<!-- zh -->

## 训练与实验

| 术语 | English | 含义 | 课 |
| --- | --- | --- | --- |
| 损失 | loss | 衡量模型误差大小的一个数。 | [0](00_tensors.ipynb) |
| 梯度 | gradient | 损失相对于每个权重的变化率。 | [0](00_tensors.ipynb) |
| 反向传播 | backpropagation | 用链式法则从损失向输入逐层求出全部梯度。 | [0](00_tensors.ipynb) |
| 优化器、Adam | optimiser, Adam | 优化器根据梯度更新权重。Adam 为每个权重单独调整步长。 | [0](00_tensors.ipynb) |
| 学习率（`lr`） | learning rate | 决定每次更新的幅度。学习率过大，训练就会发散（diverge）。 | [0](00_tensors.ipynb) |
| 学习率衰减 | learning-rate decay | 在训练后期逐渐降低学习率。 | [1](01_causal_mask.ipynb) |
| 留出集 | held-out set | 不参与训练、专门用于测试的数据。 | [1](01_causal_mask.ipynb) |
| 预训练 | pre-training | 训练的第一阶段，使用大量普通文本。 | [2](02_three_architectures.ipynb) |
| 监督微调 | supervised fine-tuning (SFT) | 用提示及其期望的回答继续训练模型。 | [2](02_three_architectures.ipynb) |
| Xavier 初始化 | Xavier initialisation | 随机初始化权重的一种方法，使各层输出与输入的大小大致相同。 | [4](04_norm_ordering.ipynb) |
| 梯度消失 | vanishing gradient | 梯度逐层变小，使靠近输入的层几乎无法学习。 | [4](04_norm_ordering.ipynb) |
| 预热 | warm-up | 在最初若干步里，把学习率从接近 0 逐渐升高。 | [4](04_norm_ordering.ipynb) |
| 学习率调度 | learning-rate schedule | 学习率在训练过程中的变化方式。 | [4](04_norm_ordering.ipynb) |
| 学习率搜索 | learning-rate sweep | 用多个学习率分别训练同一个模型。 | [4](04_norm_ordering.ipynb) |
| 对照组 | control | 除待检验的因素外，其余条件都相同的一组实验。 | [4](04_norm_ordering.ipynb) |
| 消融实验 | ablation | 去掉或改动一个部件，以衡量它的作用。 | [5](05_block_assembly.ipynb) |
| 基线 | baseline | 用作比较的简单方法，模型应当优于它。 | [5](05_block_assembly.ipynb) |
| 过拟合 | overfitting | 模型过度贴合训练数据，学到的内容不适用于留出集。 | [5](05_block_assembly.ipynb) |
"""

# %% [markdown]
r"""
## Attention and masks

| Term | 中文 | Meaning | Lesson |
| --- | --- | --- | --- |
| query, key, value ($Q$, $K$, $V$) | 查询、键、值 | Queries are compared with keys, and the result decides how the values are averaged. | [1](01_causal_mask.ipynb) |
| attention score | 注意力分数 | The dot product of a query and a key, divided by $\sqrt{d_k}$. | [1](01_causal_mask.ipynb) |
| softmax | softmax | Turns scores into positive weights that sum to 1. | [1](01_causal_mask.ipynb) |
| attention weights | 注意力权重 | The softmax of one query's scores. | [1](01_causal_mask.ipynb) |
| scaled dot-product attention | 缩放点积注意力 | $\operatorname{softmax}(QK^\top / \sqrt{d_k})\,V$ | [1](01_causal_mask.ipynb) |
| softmax saturation | softmax 饱和 | One weight is almost 1, so the gradients are almost 0. | [1](01_causal_mask.ipynb) |
| self-attention | 自注意力 | The queries, keys and values all come from one sequence. | [1](01_causal_mask.ipynb) |
| causal mask | 因果掩码 | Hides later positions. In this course's masks, `True` means "may be seen". | [1](01_causal_mask.ipynb) |
| leak | 泄漏 | An output depends on something that it should not, such as a later token. | [1](01_causal_mask.ipynb) |
| bidirectional | 双向 | Each position sees both earlier and later tokens. | [2](02_three_architectures.ipynb) |
| padding, padding mask | 填充、填充掩码 | Padding brings the texts of a batch to one length, and the padding mask hides it. | [2](02_three_architectures.ipynb) |
| cross-attention | 交叉注意力 | The queries come from the decoder, and the keys and values from the encoder. | [3](03_cross_attention.ipynb) |
| alignment | 对齐 | Which source tokens correspond to each target token. | [3](03_cross_attention.ipynb) |
| multi-head attention (MHA), head | 多头注意力、头 | Several attentions, the heads, each work on one slice of the queries, keys and values. | [5](05_block_assembly.ipynb) |
| head dimension ($d_k$) | 头维度 | The number of features per head, usually $d_\text{model}$ divided by the number of heads. | [5](05_block_assembly.ipynb) |
| output projection | 输出投影 | The linear layer that mixes the outputs of the heads. | [5](05_block_assembly.ipynb) |
| grouped-query attention (GQA) | 分组查询注意力 | A group of query heads shares one key head and one value head. | [7](07_real_models.ipynb) |
| multi-query attention (MQA) | 多查询注意力 | All query heads share one key head and one value head. | [7](07_real_models.ipynb) |
| induction head | 归纳头 | A head that attends to what followed the current token when it last appeared. | [7](07_real_models.ipynb) |
| attention sink | 注意力汇聚点 | A token, usually the first, that receives much attention whatever its content. | [7](07_real_models.ipynb) |

<!-- zh -->

## 注意力与掩码

| 术语 | English | 含义 | 课 |
| --- | --- | --- | --- |
| 查询、键、值（$Q$、$K$、$V$） | query, key, value | 查询与键比较，比较的结果决定如何对值加权平均。 | [1](01_causal_mask.ipynb) |
| 注意力分数 | attention score | 查询与键的点积除以 $\sqrt{d_k}$。 | [1](01_causal_mask.ipynb) |
| softmax | softmax | 把一组分数变成总和为 1 的正权重。 | [1](01_causal_mask.ipynb) |
| 注意力权重 | attention weights | 对一个查询的各个分数做 softmax 的结果。 | [1](01_causal_mask.ipynb) |
| 缩放点积注意力 | scaled dot-product attention | $\operatorname{softmax}(QK^\top / \sqrt{d_k})\,V$ | [1](01_causal_mask.ipynb) |
| softmax 饱和 | softmax saturation | 某个权重接近 1，梯度因而接近 0。 | [1](01_causal_mask.ipynb) |
| 自注意力 | self-attention | 查询、键、值都来自同一个序列。 | [1](01_causal_mask.ipynb) |
| 因果掩码 | causal mask | 屏蔽后面的位置。在本课程的掩码中，`True` 表示“可以看”。 | [1](01_causal_mask.ipynb) |
| 泄漏 | leak | 输出依赖了不该依赖的信息，例如后面的 token。 | [1](01_causal_mask.ipynb) |
| 双向 | bidirectional | 每个位置既能看到上文，也能看到下文。 | [2](02_three_architectures.ipynb) |
| 填充、填充掩码 | padding, padding mask | 填充把同一批次的文本补成等长，填充掩码则把它屏蔽掉。 | [2](02_three_architectures.ipynb) |
| 交叉注意力 | cross-attention | 查询来自解码器，键和值来自编码器。 | [3](03_cross_attention.ipynb) |
| 对齐 | alignment | 目标句的各个 token 与源句 token 之间的对应关系。 | [3](03_cross_attention.ipynb) |
| 多头注意力、头 | multi-head attention (MHA), head | 把查询、键、值切成几段，每段单独做一次注意力，称为一个头。 | [5](05_block_assembly.ipynb) |
| 头维度（$d_k$） | head dimension | 每个头的特征数，通常等于 $d_\text{model}$ 除以头数。 | [5](05_block_assembly.ipynb) |
| 输出投影 | output projection | 混合各个头的输出的线性层。 | [5](05_block_assembly.ipynb) |
| 分组查询注意力 | grouped-query attention (GQA) | 一组查询头共用一个键头和一个值头。 | [7](07_real_models.ipynb) |
| 多查询注意力 | multi-query attention (MQA) | 所有查询头共用一个键头和一个值头。 | [7](07_real_models.ipynb) |
| 归纳头 | induction head | 关注当前 token 上次出现时紧随其后的 token 的头。 | [7](07_real_models.ipynb) |
| 注意力汇聚点 | attention sink | 不论内容如何都得到大量注意力的 token，通常是第一个。 | [7](07_real_models.ipynb) |
"""

# %% [markdown]
r"""
## Architectures and the block

| Term | 中文 | Meaning | Lesson |
| --- | --- | --- | --- |
| stack | 堆叠 | A sequence of blocks, each of which reads the output of the one before. | [2](02_three_architectures.ipynb) |
| encoder | 编码器 | A bidirectional stack, as in BERT. | [2](02_three_architectures.ipynb) |
| decoder, decoder-only | 解码器、纯解码器 | A decoder is a stack with a causal mask. GPT-2 and LLaMA have no other stack. | [2](02_three_architectures.ipynb) |
| encoder-decoder; source, target | 编码器-解码器；源句、目标句 | An encoder reads the source, and a decoder with cross-attention generates the target. | [2](02_three_architectures.ipynb) |
| prefix LM, prefix mask | 前缀语言模型、前缀掩码 | One stack that is bidirectional within the prompt, and causal after it. | [2](02_three_architectures.ipynb) |
| classifier | 分类器 | A model or layer that chooses one of several classes. | [2](02_three_architectures.ipynb) |
| LayerNorm | 层归一化 | Centres each token's vector, divides by its standard deviation, and applies a learned scale and shift. | [4](04_norm_ordering.ipynb) |
| RMSNorm | 均方根归一化 | Divides by the root mean square, and applies a learned scale. | [4](04_norm_ordering.ipynb) |
| sublayer | 子层 | A block's attention, or its feed-forward network. | [4](04_norm_ordering.ipynb) |
| residual connection | 残差连接 | Adds a sublayer's output to its input. | [4](04_norm_ordering.ipynb) |
| residual path, branch | 残差通路、支路 | The route that bypasses a sublayer, and the route through it. | [4](04_norm_ordering.ipynb) |
| norm placement | 归一化位置 | Where a block's norms (normalisation layers) are. In the library it is the argument `order`. | [4](04_norm_ordering.ipynb) |
| Pre-Norm (Pre-LN) | 前置归一化 | `x + sublayer(norm(x))`: the residual path bypasses the norm. | [4](04_norm_ordering.ipynb) |
| Post-Norm (Post-LN) | 后置归一化 | `norm(x + sublayer(x))`: the norm is on the residual path. | [4](04_norm_ordering.ipynb) |
| final norm | 最终归一化层 | The norm after the last block of a Pre-Norm stack. | [4](04_norm_ordering.ipynb) |
| activations | 激活值 | The vectors that a model computes between its layers. | [4](04_norm_ordering.ipynb) |
| block (layer) | 块（层） | Attention and a feed-forward network, with their norms and residual connections. | [5](05_block_assembly.ipynb) |
| residual stream | 残差流 | The running sum that every sublayer reads and adds to. | [5](05_block_assembly.ipynb) |
| feed-forward network (FFN), multi-layer perceptron (MLP) | 前馈网络、多层感知机 | A small network that is applied to each position separately. | [5](05_block_assembly.ipynb) |
| up and down projection | 升维、降维 | The FFN's linear layers, from $d_\text{model}$ to $d_\text{ff}$ and back. | [5](05_block_assembly.ipynb) |
| intermediate size ($d_\text{ff}$) | 中间维度 | The number of features inside the FFN. In the library it is the argument `hidden`. | [5](05_block_assembly.ipynb) |
| activation function, non-linearity | 激活函数、非线性 | A function such as GELU, without which two linear layers would equal one. | [5](05_block_assembly.ipynb) |
| SwiGLU, gate | SwiGLU、门控 | An FFN with two up projections. One of them, the gate, passes through SiLU and multiplies the other. | [5](05_block_assembly.ipynb) |
| token embedding | token 嵌入 | The learned vector that represents a token. | [5](05_block_assembly.ipynb) |
| LM head (unembedding) | 语言模型头 | The last linear layer, from vectors to logits. | [5](05_block_assembly.ipynb) |
| weight tying | 权重绑定 | The token embedding and the LM head share one matrix. | [5](05_block_assembly.ipynb) |
| rank collapse | 秩坍缩 | The vectors of all positions become almost the same as depth grows. | [5](05_block_assembly.ipynb) |
| parallel block | 并行块 | The attention and the FFN both read the block's input, and both results are added to it. | [7](07_real_models.ipynb) |
| BatchNorm | 批量归一化 | In training, normalises each feature with statistics of the whole batch. | [8](08_debugging_decoders.ipynb) |
| convolution | 卷积 | A layer that applies the same weights to each window of neighbouring positions. | [8](08_debugging_decoders.ipynb) |
| recurrent layer (RNN) | 循环层 | A layer that reads one token at a time, and carries a state from each to the next. | [8](08_debugging_decoders.ipynb) |

<!-- zh -->

## 架构与块

| 术语 | English | 含义 | 课 |
| --- | --- | --- | --- |
| 堆叠 | stack | 依次相连的若干个块，前一块的输出是后一块的输入。 | [2](02_three_architectures.ipynb) |
| 编码器 | encoder | 双向的堆叠，如 BERT。 | [2](02_three_architectures.ipynb) |
| 解码器、纯解码器 | decoder, decoder-only | 解码器是带因果掩码的堆叠。GPT-2 和 LLaMA 只有这一个堆叠。 | [2](02_three_architectures.ipynb) |
| 编码器-解码器；源句、目标句 | encoder-decoder; source, target | 编码器读入源句，带交叉注意力的解码器生成目标句。 | [2](02_three_architectures.ipynb) |
| 前缀语言模型、前缀掩码 | prefix LM, prefix mask | 只有一个堆叠，在提示内部是双向的，在提示之后是因果的。 | [2](02_three_architectures.ipynb) |
| 分类器 | classifier | 从若干类别中选出一个的模型或层。 | [2](02_three_architectures.ipynb) |
| 层归一化 | LayerNorm | 把每个 token 的向量减去均值、除以标准差，再做可学习的缩放和平移。 | [4](04_norm_ordering.ipynb) |
| 均方根归一化 | RMSNorm | 除以均方根，再做可学习的缩放。 | [4](04_norm_ordering.ipynb) |
| 子层 | sublayer | 块里的注意力或前馈网络。 | [4](04_norm_ordering.ipynb) |
| 残差连接 | residual connection | 把子层的输出加到它的输入上。 | [4](04_norm_ordering.ipynb) |
| 残差通路、支路 | residual path, branch | 绕过子层的路径和穿过子层的路径。 | [4](04_norm_ordering.ipynb) |
| 归一化位置 | norm placement | 归一化层在块中的位置，对应库里的参数 `order`。 | [4](04_norm_ordering.ipynb) |
| 前置归一化 | Pre-Norm (Pre-LN) | `x + sublayer(norm(x))`：残差通路绕过归一化层。 | [4](04_norm_ordering.ipynb) |
| 后置归一化 | Post-Norm (Post-LN) | `norm(x + sublayer(x))`：归一化层位于残差通路上。 | [4](04_norm_ordering.ipynb) |
| 最终归一化层 | final norm | Pre-Norm 堆叠中位于最后一个块之后的归一化层。 | [4](04_norm_ordering.ipynb) |
| 激活值 | activations | 模型在各层之间算出的向量。 | [4](04_norm_ordering.ipynb) |
| 块（层） | block (layer) | 注意力和前馈网络，连同各自的归一化层与残差连接。 | [5](05_block_assembly.ipynb) |
| 残差流 | residual stream | 沿残差通路不断累加的向量，每个子层都读取它，并把结果加到它上面。 | [5](05_block_assembly.ipynb) |
| 前馈网络、多层感知机 | feed-forward network (FFN), multi-layer perceptron (MLP) | 对每个位置单独计算的小网络。 | [5](05_block_assembly.ipynb) |
| 升维、降维 | up and down projection | 前馈网络的线性层，把维度从 $d_\text{model}$ 变到 $d_\text{ff}$，再变回来。 | [5](05_block_assembly.ipynb) |
| 中间维度（$d_\text{ff}$） | intermediate size | 前馈网络内部的特征数，对应库里的参数 `hidden`。 | [5](05_block_assembly.ipynb) |
| 激活函数、非线性 | activation function, non-linearity | GELU 等函数。没有它，两个线性层就等价于一个。 | [5](05_block_assembly.ipynb) |
| SwiGLU、门控 | SwiGLU, gate | 有两个升维层的前馈网络，其中一个作为门控，经过 SiLU 后与另一个相乘。 | [5](05_block_assembly.ipynb) |
| token 嵌入 | token embedding | 表示一个 token 的可学习向量。 | [5](05_block_assembly.ipynb) |
| 语言模型头 | LM head (unembedding) | 把向量变成 logits 的最后一个线性层。 | [5](05_block_assembly.ipynb) |
| 权重绑定 | weight tying | token 嵌入和语言模型头共用同一个矩阵。 | [5](05_block_assembly.ipynb) |
| 秩坍缩 | rank collapse | 随着层数增加，各个位置的向量变得几乎相同。 | [5](05_block_assembly.ipynb) |
| 并行块 | parallel block | 注意力和前馈网络都读取块的输入，两者的结果都加到这个输入上。 | [7](07_real_models.ipynb) |
| 批量归一化 | BatchNorm | 训练时用整个批次的统计量对每个特征做归一化。 | [8](08_debugging_decoders.ipynb) |
| 卷积 | convolution | 对每个由相邻位置组成的窗口使用同一组权重的层。 | [8](08_debugging_decoders.ipynb) |
| 循环层 | recurrent layer (RNN) | 逐个读入 token，并把状态传给下一步的层。 | [8](08_debugging_decoders.ipynb) |
"""

# %% [markdown]
r"""
## Positions

| Term | 中文 | Meaning | Lesson |
| --- | --- | --- | --- |
| positional encoding | 位置编码 | Any way of giving a model the position of each token. | [5](05_block_assembly.ipynb) |
| learned positional embedding | 可学习的位置嵌入 | One learned vector per position, which is added to the token embedding. | [5](05_block_assembly.ipynb) |
| sinusoidal encoding | 正弦位置编码 | Fixed sines and cosines of the position, which are added to the token embedding. | [5](05_block_assembly.ipynb) |
| context length | 上下文长度 | The largest number of tokens that a model can read at once. | [5](05_block_assembly.ipynb) |
| position ids | 位置索引 | The position that each token is given. With left padding, they should skip the pads. | [6](06_padding_and_cache.ipynb) |
| rotary position embedding (RoPE) | 旋转位置编码 | Rotates pairs of features in queries and keys, by angles proportional to the position. | [7](07_real_models.ipynb) |
| frequency ($\theta$) | 频率 | In RoPE, the angle per position. Each pair of features has its own. | [7](07_real_models.ipynb) |
| relative position | 相对位置 | The difference between a query's position and a key's. | [7](07_real_models.ipynb) |
| relative position bias | 相对位置偏置 | A learned number that is added to a score. T5 has one per head and bucket of distances. | [7](07_real_models.ipynb) |

<!-- zh -->

## 位置

| 术语 | English | 含义 | 课 |
| --- | --- | --- | --- |
| 位置编码 | positional encoding | 向模型提供各个 token 位置信息的方法的统称。 | [5](05_block_assembly.ipynb) |
| 可学习的位置嵌入 | learned positional embedding | 每个位置对应一个可学习的向量，加到 token 嵌入上。 | [5](05_block_assembly.ipynb) |
| 正弦位置编码 | sinusoidal encoding | 由位置的正弦和余弦构成的固定向量，加到 token 嵌入上。 | [5](05_block_assembly.ipynb) |
| 上下文长度 | context length | 模型一次最多能处理的 token 数。 | [5](05_block_assembly.ipynb) |
| 位置索引 | position ids | 分配给各个 token 的位置。左侧填充时，计数应当跳过填充。 | [6](06_padding_and_cache.ipynb) |
| 旋转位置编码 | rotary position embedding (RoPE) | 把查询和键的特征两两配对并旋转，角度与位置成正比。 | [7](07_real_models.ipynb) |
| 频率（$\theta$） | frequency | 在 RoPE 中，位置每增加 1，一对特征转过的角度。各对特征的频率不同。 | [7](07_real_models.ipynb) |
| 相对位置 | relative position | 查询与键的位置之差。 | [7](07_real_models.ipynb) |
| 相对位置偏置 | relative position bias | 加到注意力分数上的可学习的数。T5 把距离分桶，每个头的每个桶各有一个。 | [7](07_real_models.ipynb) |
"""

# %% [markdown]
r"""
## Using a model

| Term | 中文 | Meaning | Lesson |
| --- | --- | --- | --- |
| non-autoregressive decoding | 非自回归解码 | Predicting all the output tokens at once. | [2](02_three_architectures.ipynb) |
| greedy decoding | 贪心解码 | Taking the most probable token at every step. | [5](05_block_assembly.ipynb) |
| sampling | 采样 | Drawing the next token at random, according to its probability. | [5](05_block_assembly.ipynb) |
| temperature | 温度 | The number that divides the logits before sampling. A higher one gives more varied text. | [5](05_block_assembly.ipynb) |
| inference | 推理 | Using a trained model. | [6](06_padding_and_cache.ipynb) |
| KV cache | KV 缓存 | The keys and values of earlier tokens, stored so that they are computed only once. | [6](06_padding_and_cache.ipynb) |
| prefill, decode | 预填充、解码 | Prefill reads the whole prompt and fills the cache. Each decode step then adds one token. | [6](06_padding_and_cache.ipynb) |
| chunk | 片段 | Several new tokens that are added to the cache in one call. | [6](06_padding_and_cache.ipynb) |
| checkpoint, config | 检查点、配置 | A model's saved weights, and the settings that describe its architecture. | [7](07_real_models.ipynb) |
| top-k sampling | top-k 采样 | Sampling from the $k$ most probable tokens. | [7](07_real_models.ipynb) |
| top-p (nucleus) sampling | 核采样（top-p） | Sampling from the smallest set of tokens whose total probability reaches $p$. | [7](07_real_models.ipynb) |
| cosine similarity | 余弦相似度 | The cosine of the angle between two vectors. It is 1 if they point the same way. | [7](07_real_models.ipynb) |

<!-- zh -->

## 使用模型

| 术语 | English | 含义 | 课 |
| --- | --- | --- | --- |
| 非自回归解码 | non-autoregressive decoding | 一次同时预测全部输出 token。 | [2](02_three_architectures.ipynb) |
| 贪心解码 | greedy decoding | 每一步都取概率最大的 token。 | [5](05_block_assembly.ipynb) |
| 采样 | sampling | 按概率随机抽取下一个 token。 | [5](05_block_assembly.ipynb) |
| 温度 | temperature | 采样前用来除 logits 的数。温度越高，生成的文本越多样。 | [5](05_block_assembly.ipynb) |
| 推理 | inference | 使用训练好的模型。 | [6](06_padding_and_cache.ipynb) |
| KV 缓存 | KV cache | 保存先前 token 的键和值，使它们只需计算一次。 | [6](06_padding_and_cache.ipynb) |
| 预填充、解码 | prefill, decode | 预填充读入整个提示并建立缓存，此后每个解码步增加一个 token。 | [6](06_padding_and_cache.ipynb) |
| 片段 | chunk | 在一次调用中加入缓存的多个新 token。 | [6](06_padding_and_cache.ipynb) |
| 检查点、配置 | checkpoint, config | 保存下来的模型权重，以及描述模型结构的各项设置。 | [7](07_real_models.ipynb) |
| top-k 采样 | top-k sampling | 只在概率最大的 $k$ 个 token 中采样。 | [7](07_real_models.ipynb) |
| 核采样（top-p） | top-p (nucleus) sampling | 只在总概率达到 $p$ 的最小 token 集合中采样。 | [7](07_real_models.ipynb) |
| 余弦相似度 | cosine similarity | 两个向量夹角的余弦，方向相同时为 1。 | [7](07_real_models.ipynb) |
"""

# %% [markdown]
r"""
## Today's decoders

| Term | 中文 | Meaning | Lesson |
| --- | --- | --- | --- |
| mixture of experts (MoE) | 混合专家 | A layer with several FFNs, the experts, of which only a few run for each token. | [11](11_todays_decoders.ipynb) |
| router | 路由器 | The linear layer that scores the experts for each token. | [11](11_todays_decoders.ipynb) |
| active parameters | 激活参数 | The parameters that take part in the computation for one token. | [11](11_todays_decoders.ipynb) |
| router collapse | 路由坍缩 | A few experts get nearly all the tokens. | [11](11_todays_decoders.ipynb) |
| load-balancing loss | 负载均衡损失 | An extra loss that makes the router use the experts evenly. | [11](11_todays_decoders.ipynb) |
| forward hook | 前向钩子 | A function that PyTorch calls with a module's output. | [11](11_todays_decoders.ipynb) |
| sliding-window attention | 滑动窗口注意力 | Each position sees only a fixed number of the latest tokens. | [11](11_todays_decoders.ipynb) |
| QK-norm | QK 归一化 | A norm on the queries and keys, which limits the scores. | [11](11_todays_decoders.ipynb) |
| multi-head latent attention (MLA) | 多头潜在注意力 | All heads' keys and values are made from one short cached vector. | [11](11_todays_decoders.ipynb) |
| linear attention, state-space model | 线性注意力、状态空间模型 | Layers that keep the past in a state of fixed size, and have no KV cache. | [11](11_todays_decoders.ipynb) |

<!-- zh -->

## 当今的解码器

| 术语 | English | 含义 | 课 |
| --- | --- | --- | --- |
| 混合专家 | mixture of experts (MoE) | 含有多个前馈网络（专家）的层，处理每个 token 时只运行其中少数几个。 | [11](11_todays_decoders.ipynb) |
| 路由器 | router | 为每个 token 给各个专家打分的线性层。 | [11](11_todays_decoders.ipynb) |
| 激活参数 | active parameters | 处理一个 token 时参与计算的参数。 | [11](11_todays_decoders.ipynb) |
| 路由坍缩 | router collapse | 少数专家分到了几乎全部的 token。 | [11](11_todays_decoders.ipynb) |
| 负载均衡损失 | load-balancing loss | 促使路由器均匀使用各个专家的附加损失。 | [11](11_todays_decoders.ipynb) |
| 前向钩子 | forward hook | 模块算出结果后，PyTorch 以其输出为参数调用的函数。 | [11](11_todays_decoders.ipynb) |
| 滑动窗口注意力 | sliding-window attention | 每个位置只看得到最近的固定个数的 token。 | [11](11_todays_decoders.ipynb) |
| QK 归一化 | QK-norm | 作用于查询和键的归一化，用来限制分数的大小。 | [11](11_todays_decoders.ipynb) |
| 多头潜在注意力 | multi-head latent attention (MLA) | 所有头的键和值都由缓存中的同一个短向量算出。 | [11](11_todays_decoders.ipynb) |
| 线性注意力、状态空间模型 | linear attention, state-space model | 把前文保存在大小固定的状态里、没有 KV 缓存的层。 | [11](11_todays_decoders.ipynb) |
"""

# %% [markdown]
r"""
## Fine-tuning

| Term | 中文 | Meaning | Lesson |
| --- | --- | --- | --- |
| chat template | 对话模板 | The fixed way of joining a conversation's turns into one text. | [12](12_fine_tuning.ipynb) |
| end-of-turn token | 轮次结束符 | The token that closes a turn, and at which generation stops. | [12](12_fine_tuning.ipynb) |
| freezing | 冻结 | Keeping a weight fixed: it gets no gradient. | [12](12_fine_tuning.ipynb) |
| full fine-tuning | 全量微调 | Training the pretrained weights themselves. | [12](12_fine_tuning.ipynb) |
| LoRA, adapter, rank | 低秩适配、适配器、秩 | LoRA trains two thin matrices, the adapter, beside a frozen weight. The size that they share is the rank. | [12](12_fine_tuning.ipynb) |
| merging | 合并 | Adding an adapter's update to its weight, and removing the adapter. | [12](12_fine_tuning.ipynb) |
| catastrophic forgetting | 灾难性遗忘 | The loss of earlier skills during training on something new. | [12](12_fine_tuning.ipynb) |
| replay | 回放 | Mixing earlier kinds of data into fine-tuning, against forgetting. | [12](12_fine_tuning.ipynb) |
| gradient accumulation | 梯度累积 | Adding the gradients of several small batches before one step. | [12](12_fine_tuning.ipynb) |

<!-- zh -->

## 微调

| 术语 | English | 含义 | 课 |
| --- | --- | --- | --- |
| 对话模板 | chat template | 把对话的各轮拼成一段文本的固定格式。 | [12](12_fine_tuning.ipynb) |
| 轮次结束符 | end-of-turn token | 标志一轮对话结束的 token，生成到这里停止。 | [12](12_fine_tuning.ipynb) |
| 冻结 | freezing | 让权重保持不变，不为它计算梯度。 | [12](12_fine_tuning.ipynb) |
| 全量微调 | full fine-tuning | 直接训练预训练的权重本身。 | [12](12_fine_tuning.ipynb) |
| 低秩适配、适配器、秩 | LoRA, adapter, rank | LoRA 在冻结的权重旁边训练两个很窄的矩阵，即适配器；两者共有的那一维的大小就是秩。 | [12](12_fine_tuning.ipynb) |
| 合并 | merging | 把适配器的更新量加到权重上，再去掉适配器。 | [12](12_fine_tuning.ipynb) |
| 灾难性遗忘 | catastrophic forgetting | 学习新内容时丢失了原有的能力。 | [12](12_fine_tuning.ipynb) |
| 回放 | replay | 在微调中混入原先类型的数据，以减轻遗忘。 | [12](12_fine_tuning.ipynb) |
| 梯度累积 | gradient accumulation | 把几个小批次的梯度加起来，再更新一步。 | [12](12_fine_tuning.ipynb) |
"""

# %% [markdown]
r"""
## Fast inference

| Term | 中文 | Meaning | Lesson |
| --- | --- | --- | --- |
| memory bandwidth | 内存带宽 | The bytes per second that can be read from memory. | [13](13_fast_inference.ipynb) |
| memory-bound, compute-bound | 访存受限、计算受限 | The speed is limited by reading memory, or by the arithmetic. | [13](13_fast_inference.ipynb) |
| throughput, latency | 吞吐量、延迟 | The tokens per second over all texts, and the time that one text waits. | [13](13_fast_inference.ipynb) |
| online softmax | 在线 softmax | An exact softmax that reads its scores in blocks, as FlashAttention does. | [13](13_fast_inference.ipynb) |
| quantisation | 量化 | Storing weights as small integers, with a shared float scale. | [13](13_fast_inference.ipynb) |
| outlier | 离群值 | A value that is far larger than the others that share its scale. | [13](13_fast_inference.ipynb) |
| speculative decoding, draft | 投机解码、草稿 | The model verifies several guessed tokens, the draft, in one pass. | [13](13_fast_inference.ipynb) |
| prompt lookup | 提示查找 | Taking the draft from an earlier place in the text. | [13](13_fast_inference.ipynb) |
| continuous batching | 连续批处理 | A finished text's row in the batch goes at once to a waiting one. | [13](13_fast_inference.ipynb) |
| paged KV cache | 分页 KV 缓存 | The cache gets its memory in small pages, as the text grows. | [13](13_fast_inference.ipynb) |

<!-- zh -->

## 快速推理

| 术语 | English | 含义 | 课 |
| --- | --- | --- | --- |
| 内存带宽 | memory bandwidth | 每秒能从内存读出的字节数。 | [13](13_fast_inference.ipynb) |
| 访存受限、计算受限 | memory-bound, compute-bound | 速度的瓶颈在于读内存，或者在于计算。 | [13](13_fast_inference.ipynb) |
| 吞吐量、延迟 | throughput, latency | 所有文本合计每秒得到的 token 数，以及一段文本等待的时间。 | [13](13_fast_inference.ipynb) |
| 在线 softmax | online softmax | 分块读入分数的精确 softmax，FlashAttention 就采用了它。 | [13](13_fast_inference.ipynb) |
| 量化 | quantisation | 把权重存成小整数，并共用一个浮点的缩放系数。 | [13](13_fast_inference.ipynb) |
| 离群值 | outlier | 比共用同一缩放系数的其他值大得多的值。 | [13](13_fast_inference.ipynb) |
| 投机解码、草稿 | speculative decoding, draft | 模型在一次前向传播中验证猜出的若干 token，即草稿。 | [13](13_fast_inference.ipynb) |
| 提示查找 | prompt lookup | 从前文中查找出草稿。 | [13](13_fast_inference.ipynb) |
| 连续批处理 | continuous batching | 一段文本结束后，它在批次中的那一行立即交给等待中的请求。 | [13](13_fast_inference.ipynb) |
| 分页 KV 缓存 | paged KV cache | 随着文本变长，按小页为缓存分配内存。 | [13](13_fast_inference.ipynb) |
"""
