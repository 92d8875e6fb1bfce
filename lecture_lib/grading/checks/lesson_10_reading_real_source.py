"""Reading other people's blocks. Each answer is fixed by published weights, not by a release."""

import torch
from torch import Tensor

from lecture_lib.grading.functions import Case, FunctionExercise
from lecture_lib.grading.mistakes.blocks import (
    NEOX,
    OLMO2,
    TRUSTED_THE_NAME,
)
from lecture_lib.grading.mistakes.norms import GEMMA_NORM
from lecture_lib.grading.parts import Part
from lecture_lib.grading.values import ChoiceExercise, ValueExercise
from lecture_lib.nn.block import RMSNorm, parallel

NOTEBOOK = "10_reading_real_source"


def block_cases() -> list[Case]:
    parts = (
        Part("a running total", lambda x: x.cumsum(dim=-2)),
        Part("squaring", lambda x: x * x),
        Part("a norm to length 1", lambda x: x / x.norm(dim=-1, keepdim=True)),
        Part("a norm to length 2", lambda x: 2 * x / x.norm(dim=-1, keepdim=True)),
    )
    # A plain norm undoes an earlier one, and would hide a norm that is applied twice.
    weighted = (
        Part("a norm with weights", lambda x: parts[2](x) * torch.tensor([1.0, 2.0, -0.5])),
        Part("a norm with other weights", lambda x: parts[2](x) * torch.tensor([3.0, -1.0, 1.5])),
    )
    return [
        Case(("two tokens", "两个 token"), (torch.tensor([[3.0, 4.0], [0.0, 2.0]]), *parts)),
        Case(("a batch", "一批输入"), (torch.randn(2, 5, 3), *parts)),
        Case(
            ("norms with trained weights", "带有训练过的权重的归一化"),
            (torch.randn(2, 4, 3), *parts[:2], *weighted),
        ),
    ]


def olmo2_block(
    x: Tensor,
    attend: Part,
    ffn: Part,
    post_attention_layernorm: Part,
    post_feedforward_layernorm: Part,
) -> Tensor:
    x = x + post_attention_layernorm(attend(x))
    return x + post_feedforward_layernorm(ffn(x))


def neox_block(
    x: Tensor, attend: Part, ffn: Part, input_layernorm: Part, post_attention_layernorm: Part
) -> Tensor:
    return x + attend(input_layernorm(x)) + ffn(post_attention_layernorm(x))


def gemma_norm(x: Tensor, weight: Tensor, eps: float) -> Tensor:
    return x / (x.square().mean(dim=-1, keepdim=True) + eps).sqrt() * (1 + weight)


FOLLOW_X = (
    "Write the source's lines out on paper, giving each new value of `hidden_states` a name of its "
    "own. Then put them back together.",
    "把源码一行行抄到纸上，`hidden_states` 每换一个值就另起一个名字，再把它们代回去。",
)

EXERCISES = [
    ChoiceExercise(
        id="torch_layer_reading",
        notebook=NOTEBOOK,
        number=1,
        name=("PyTorch's defaults", "PyTorch 的默认值"),
        hints=[
            (
                "Look up the defaults of `norm_first` and `tgt_mask`, and follow that branch.",
                "查一查 `norm_first` 和 `tgt_mask` 的默认值，再顺着那个分支读下去。",
            )
        ],
        right="B",
        replies={
            "A": (
                "The name says decoder, but does any line of `forward` build a causal mask?",
                "名字里虽然有 decoder，可是 `forward` 里哪一行构造了因果掩码？",
            ),
            "B": (
                "It is the original Transformer's layer, and it builds no mask: you must pass one.",
                "这是原始 Transformer 的解码器层，它不会自行构造掩码，必须由调用者传入。",
            ),
            "C": (
                "Yes, nothing is masked. But which branch runs if `norm_first` is not given?",
                "确实没有任何掩码。可是不给 `norm_first` 时，运行的是哪个分支？",
            ),
            "D": (
                "Most recent decoders are like that, but neither is this layer's default.",
                "近年的多数解码器是这样的，可是这两点都不是这个层的默认行为。",
            ),
        },
    ),
    FunctionExercise(
        id="olmo2_block",
        notebook=NOTEBOOK,
        number=2,
        name=("OLMo 2's block in two lines", "两行写出 OLMo 2 的块"),
        hints=[FOLLOW_X],
        right=olmo2_block,
        cases=block_cases,
        options=OLMO2,
    ),
    FunctionExercise(
        id="neox_block",
        notebook=NOTEBOOK,
        number=3,
        name=("GPT-NeoX's block in one line", "一行写出 GPT-NeoX 的块"),
        hints=[FOLLOW_X],
        right=neox_block,
        cases=block_cases,
        options=NEOX,
        forbidden=[parallel],
        wrong={
            TRUSTED_THE_NAME: [lambda x, attend, ffn, a, b: x + b(attend(a(x))) + ffn(x)],
        },
    ),
    FunctionExercise(
        id="gemma_norm",
        notebook=NOTEBOOK,
        number=4,
        name=("Gemma's norm", "Gemma 的归一化"),
        hints=[
            (
                "Most of it is lesson 4's RMSNorm. Read every line that mentions the weight.",
                "大部分就是第 4 课的 RMSNorm。请把提到 weight 的每一行都读一遍。",
            )
        ],
        right=gemma_norm,
        cases=lambda: [
            Case(
                ("two features", "两个特征"),
                (torch.tensor([1.0, 7.0]), torch.tensor([0.0, 1.0]), 0.0),
            ),
            Case(
                ("a batch, and a large ε", "一批输入，ε 很大"),
                (torch.randn(2, 5, 3), torch.randn(3), 0.5),
            ),
        ],
        options=GEMMA_NORM,
        forbidden=[RMSNorm.forward],
    ),
    ValueExercise(
        id="norm_roles",
        notebook=NOTEBOOK,
        number=5,
        name=("One name, three roles", "一个名字，三种用途"),
        hints=[
            (
                "In each listing, find the line that calls it. Then find the line that last set "
                "its argument: is that a sum, the attention's output, or the block's input?",
                "在每份源码里找到调用它的那一行，再找到最近一次给它的参数赋值的那一行："
                "那是相加的结果、注意力的输出，还是整个块的输入？",
            )
        ],
        right=[3, 1, 2],
        why=(
            "GLM-4 has Gemma 2's sandwich structure, but uses this name as LLaMA does.",
            "GLM-4 和 Gemma 2 一样是三明治结构，用这个名字的方式却和 LLaMA 相同。",
        ),
        wrong={
            TRUSTED_THE_NAME: [[3, 2, 2], [2, 2, 2], [1, 1, 1], [3, 1, 1], [1, 1, 2], [1, 2, 2]]
        },
    ),
]
