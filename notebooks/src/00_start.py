# %% [markdown]
r"""
# Inside a Transformer decoder

GPT-2, LLaMA and their relatives are one short block of code, repeated. In this course you work that block out by hand, build it, break it on purpose, and then load real models' weights into the same block. You test the main claims by running experiments, and when an answer of yours is wrong, the grader looks for the mistake that you made.

A laptop is enough: you need no GPU, and only the real weights of lessons 7, 9, 12 and 13 are downloaded.

## The map

Take the lessons in order, each followed by its exercises. The minutes are estimates, for the lesson + its exercises; a notebook's code runs in a minute or two at most. Each lesson ends with a few papers to read next.

| Lesson | The question it answers | Minutes | Practice |
| --- | --- | --- | --- |
| [0 · Tensors, a primer](00_tensors.ipynb) | What does each number stand for? | 45 + 30 | [Exercises 0](../exercises/00_tensors.ipynb) |
| [1 · The causal mask](01_causal_mask.ipynb) | How do you stop a model from reading the answer? | 60 + 45 | [Exercises 1](../exercises/01_causal_mask.ipynb) |
| [2 · Three architectures](02_three_architectures.ipynb) | Encoder, decoder or both: who sees what, and at what cost? | 50 + 55 | [Exercises 2](../exercises/02_three_architectures.ipynb) |
| [3 · Cross-attention](03_cross_attention.ipynb) | How does a translator look at its source? | 40 + 25 | [Exercises 3](../exercises/03_cross_attention.ipynb) |
| [4 · Where the norm goes](04_norm_ordering.ipynb) | Why can moving the norm stop a deep model from learning? | 50 + 35 | [Exercises 4](../exercises/04_norm_ordering.ipynb) |
| [5 · Assembling the block](05_block_assembly.ipynb) | How do the parts become a model that generates text? | 60 + 60 | [Exercises 5](../exercises/05_block_assembly.ipynb) |
| [6 · Padding and the KV cache](06_padding_and_cache.ipynb) | What changes between training a model and using it? | 60 + 40 | [Exercises 6](../exercises/06_padding_and_cache.ipynb) |
| [7 · Real models](07_real_models.ipynb) | Is this really all there is to GPT-2, LLaMA, BERT and T5? | 55 + 35 | [Exercises 7](../exercises/07_real_models.ipynb) |
| [8 · Debugging decoders](08_debugging_decoders.ipynb) | How do you find a bug that makes the loss look good? | 60 + 50 | [Exercises 8](../exercises/08_debugging_decoders.ipynb) |
| [9 · Build your own](09_build_your_own.ipynb) | Can you write it all from an empty cell, and run real weights in it? | 60 + 330 | [Exercises 9](../exercises/09_build_your_own.ipynb) |
| [10 · Reading real source](10_reading_real_source.ipynb) | How do you find the block in someone else's code? | 60 + 35 | [Exercises 10](../exercises/10_reading_real_source.ipynb) |
| [11 · Today's decoders](11_todays_decoders.ipynb) | What do experts, sliding windows and latent attention buy? | 60 + 90 | [Exercises 11](../exercises/11_todays_decoders.ipynb) |
| [12 · Fine-tuning](12_fine_tuning.ipynb) | How do you teach a real model a task, and what does it forget? | 60 + 50 | [Exercises 12](../exercises/12_fine_tuning.ipynb) |
| [13 · Fast inference](13_fast_inference.ipynb) | Why is generation slow, and what makes it faster? | 60 + 75 | [Exercises 13](../exercises/13_fast_inference.ipynb) |

Lessons 1 to 5 are the core. Lesson 9 is a project in two parts, and its first part can follow straight after them. Lessons 11 to 13 need lessons 6 and 7, and can be taken in any order. If you are short of time, lessons 1, 4 and 5 take you to a working decoder.

## What you need to know

- **Python**: functions, lists, loops, and enough about classes to read one.
- **Matrices**: a dot product, and the shape of a matrix product. If you can say that $(2 \times 3)$ times $(3 \times 4)$ is $2 \times 4$, you are ready.
- **A little probability**: probabilities sum to 1, and $\ln$ undoes $\exp$.
- **A derivative**: that of $x^2$ is $2x$.

PyTorch, training and attention are taught from the start, and the [glossary](glossary.ipynb) explains the terms.

<!-- zh -->

# 走进 Transformer 解码器

GPT-2、LLaMA 这一类模型，说到底是同一小段代码的反复堆叠。在这门课里，你会先手算这个“块”（block），再把它搭出来、故意弄坏，最后把真实模型的权重载入同一个块。主要的结论都由你亲手做实验来验证；练习做错了，评分器会帮你找出原因。

一台笔记本电脑就够了：不需要 GPU，要下载的也只有第 7、9、12、13 课用到的真实权重。

## 课程地图

请按顺序学习，每学完一课就做对应的练习。表中的分钟数是“讲解 + 练习”的估计用时，代码本身至多运行一两分钟。每一课的末尾都列有几篇论文，供延伸阅读。

| 课 | 要回答的问题 | 分钟 | 练习 |
| --- | --- | --- | --- |
| [0 · 张量入门](00_tensors.ipynb) | 每个数代表什么？ | 45 + 30 | [练习 0](../../exercises/zh/00_tensors.ipynb) |
| [1 · 因果掩码](01_causal_mask.ipynb) | 怎样不让模型偷看答案？ | 60 + 45 | [练习 1](../../exercises/zh/01_causal_mask.ipynb) |
| [2 · 三种架构](02_three_architectures.ipynb) | 编码器、解码器，还是两个都要？谁看得到谁，代价多大？ | 50 + 55 | [练习 2](../../exercises/zh/02_three_architectures.ipynb) |
| [3 · 交叉注意力](03_cross_attention.ipynb) | 翻译模型是怎样关注源句的？ | 40 + 25 | [练习 3](../../exercises/zh/03_cross_attention.ipynb) |
| [4 · 归一化放在哪里](04_norm_ordering.ipynb) | 为什么改变归一化的位置，深层模型就可能训练失败？ | 50 + 35 | [练习 4](../../exercises/zh/04_norm_ordering.ipynb) |
| [5 · 组装解码器块](05_block_assembly.ipynb) | 这些部件怎样组成一个能生成文本的模型？ | 60 + 60 | [练习 5](../../exercises/zh/05_block_assembly.ipynb) |
| [6 · 填充与 KV 缓存](06_padding_and_cache.ipynb) | 从训练到推理，有哪些变化？ | 60 + 40 | [练习 6](../../exercises/zh/06_padding_and_cache.ipynb) |
| [7 · 真实的模型](07_real_models.ipynb) | GPT-2、LLaMA、BERT 和 T5，真的只有这些东西吗？ | 55 + 35 | [练习 7](../../exercises/zh/07_real_models.ipynb) |
| [8 · 给解码器查错](08_debugging_decoders.ipynb) | 让损失显得很好看的 bug，该怎么找？ | 60 + 50 | [练习 8](../../exercises/zh/08_debugging_decoders.ipynb) |
| [9 · 自己动手](09_build_your_own.ipynb) | 你能从空单元格写出整个模型，并载入真实的权重吗？ | 60 + 330 | [练习 9](../../exercises/zh/09_build_your_own.ipynb) |
| [10 · 读真实的源码](10_reading_real_source.ipynb) | 怎样在别人的代码里找到那个块？ | 60 + 35 | [练习 10](../../exercises/zh/10_reading_real_source.ipynb) |
| [11 · 当今的解码器](11_todays_decoders.ipynb) | 混合专家、滑动窗口和潜在注意力各自带来了什么？ | 60 + 90 | [练习 11](../../exercises/zh/11_todays_decoders.ipynb) |
| [12 · 微调](12_fine_tuning.ipynb) | 怎样教真实的模型完成一项任务？它又会遗忘什么？ | 60 + 50 | [练习 12](../../exercises/zh/12_fine_tuning.ipynb) |
| [13 · 快速推理](13_fast_inference.ipynb) | 生成为什么慢？怎样才能更快？ | 60 + 75 | [练习 13](../../exercises/zh/13_fast_inference.ipynb) |

第 1 至 5 课是核心。第 9 课是一个分为两部分的项目，学完核心内容就可以直接做第一部分。第 11 至 13 课以第 6、7 课为基础，可以按任意顺序学习。时间紧的话，学完第 1、4、5 课就能得到一个可用的解码器。

## 预备知识

- **Python**：会用函数、列表和循环，能读懂一个类。
- **矩阵**：知道点积，会判断矩阵乘积的形状。能说出 $(2 \times 3)$ 乘 $(3 \times 4)$ 得 $2 \times 4$ 就够了。
- **一点概率**：概率之和为 1，$\ln$ 与 $\exp$ 互为反函数。
- **导数**：知道 $x^2$ 的导数是 $2x$。

PyTorch、训练和注意力都会从头讲起，各个术语的中英文对照见[术语表](glossary.ipynb)。
"""

# %% [markdown] tags=["needs-kernel"]
r"""
## Is your environment ready?

Choose **Run ▸ Run All Cells** from the menu, or click a cell and press Shift+Enter. There are two checks. The first is for the software. If it says `ModuleNotFoundError`, this is some other Python's JupyterLab: close it, and run `python course.py lab` in the course's folder.

<!-- zh -->

## 环境准备好了吗？

请在菜单里选择 **Run ▸ Run All Cells**，或者点中单元格后按 Shift+Enter。一共有两项检查，第一项检查软件。如果出现 `ModuleNotFoundError`，说明这个 JupyterLab 用的是另一个 Python：请关掉它，在课程文件夹里运行 `python course.py lab --zh`。
"""

# %% tags=["unsaved", "needs-kernel"]
from lecture_lib import set_language
from lecture_lib.display.environment import environment_table
from lecture_lib.language import tr

set_language(tr("en", "zh"))

environment_table()

# %% [markdown] tags=["needs-kernel"]
r"""
The second is for figures. You should see a blue staircase, with the words of a sentence along its edges. It is the causal mask: each word may attend only to itself and to the words before it. This is the subject of lesson 1.

<!-- zh -->

第二项检查绘图。你应该看到一段蓝色的阶梯，坐标轴上是汉字，而不是一个个空方框。这就是因果掩码：每个词只能关注自己和前面的词。这正是第 1 课的主题。
"""

# %% tags=["needs-kernel"]
from lecture_lib import causal_mask
from lecture_lib.display.figures import plot_matrices

words = tr(["the", "cat", "eats", "an", "apple"], ["小猫", "正在", "吃", "一个", "苹果"])
plot_matrices({tr("The causal mask", "因果掩码"): causal_mask(5)}, words, words)

# %% [markdown]
r"""
## The model that you will build

This is a whole decoder. Read it from bottom to top, as in the papers: token ids go in, pass through $N$ blocks, and come out as logits, which are scores for the next token. You do not need to understand it yet. This diagram returns at the start of each lesson, and most lessons highlight the parts that they explain.

<!-- zh -->

## 你将搭建的模型

下图是一个完整的解码器。和论文里一样，请自下而上地看：输入是 token（词元，即文本切分成的字或词）的编号，经过 $N$ 个块之后，输出 logits，也就是下一个 token 的各个候选的分数。现在看不懂也没关系。每一课的开头都会再次出现这张图，多数课还会突出显示本课要讲的部分。
"""

# %%
from lecture_lib.display.model_diagrams import decoder_map

decoder_map()

# %% [markdown] tags=["needs-kernel"]
r"""
## How to work

- **Predict first.** A wrong guess that you then see refuted teaches more than a right answer that you only read. The result stays folded until you run its cell, so run one cell at a time, with Shift+Enter.
- **Check the claims.** After an experiment, a folded cell checks the text against *your* run, and prints ✓ or ✗ for each claim. If you changed a setting, a ✗ is your finding.
- **Change things.** Each lesson runs alone, and **Kernel ▸ Restart Kernel and Run All Cells** starts it afresh.
- **In the exercises**, fill in an answer, run its cell, then run the `check` cell below it. Keep the answer's name as it is. Hints open one at a time, and a table at the end shows your progress. The seven discussion questions are labelled A1 to A5, B1 and B2, and each stands with the lesson that answers it.
- **Before lesson 7**, run `lecture download` in a terminal (**File ▸ New ▸ Terminal**) while you have a good connection. It fetches about 2.1 GB.
- **Short of memory?** Closing a tab leaves its notebook running. Use **Kernel ▸ Shut Down All Kernels** between lessons.

Ready? Open the [primer](00_tensors.ipynb), or [lesson 1](01_causal_mask.ipynb) if you know PyTorch.

<!-- zh -->

## 怎样学

- **先猜，再运行**。亲眼看到自己猜错，比直接读到正确答案记得更牢。结果在你运行那个单元格之前是折起来的，所以请用 Shift+Enter 一格一格地往下走。
- **核对结论**。每个实验之后都有一个折起来的单元格，用**你的**这次运行去核对正文，逐条打上 ✓ 或 ✗。如果你改过设置，✗ 就是你的新发现。
- **放手去改**。每一课都能独立运行，选择 **Kernel ▸ Restart Kernel and Run All Cells** 就能从头再跑一遍。
- **做练习时**，先填好答案并运行它所在的单元格，再运行下面的 `check` 单元格。答案的名字请不要改。提示可以一条一条地展开，末尾的表格会显示你的进度。七道思考题的编号是 A1 至 A5、B1 和 B2，各自放在能够解答它的那一课里。
- **学第 7 课之前**，趁网络好的时候在终端（**File ▸ New ▸ Terminal**）里运行 `lecture download`，它会下载约 2.1 GB 的文件。连不上 Hugging Face 时，它会告诉你怎样改用镜像或本地文件夹。
- **内存不够**？关掉标签页并不会停止笔记本。换课时请选择 **Kernel ▸ Shut Down All Kernels**。

准备好了，就打开[张量入门](00_tensors.ipynb)吧；已经会用 PyTorch 的，可以直接从[第 1 课](01_causal_mask.ipynb)开始。
"""
