"""The student's own GPT-2 and LLaMA, on small random checkpoints with the published names."""

from collections.abc import Callable
from functools import partial

import torch

from lecture_lib.experiments.random_checkpoints import Checkpoint, random_gpt2, random_llama
from lecture_lib.grading import mask_mistakes
from lecture_lib.grading.checks.lesson_09_build_your_own import weight_faults as faults
from lecture_lib.grading.checks.lesson_09_build_your_own.first_wrong_part import examine, logits_of
from lecture_lib.grading.checks.lesson_09_build_your_own.module_faults import PROBABILITIES, SHAPE
from lecture_lib.grading.checks.lesson_09_build_your_own.module_trials import Answer
from lecture_lib.grading.checks.lesson_09_build_your_own.own_model import NOTEBOOK, OUR_PARTS
from lecture_lib.grading.mistakes import attention, blocks, common, head_layouts, norms, positions
from lecture_lib.grading.open_ended import DesignExercise

# The mistake that each slip of `Reference` stands for.
SLIPS = {
    "softmax": PROBABILITIES,
    "embedding scaled": faults.SCALED_EMBEDDING,
    "no final norm": faults.NO_FINAL_NORM,
    "eps 1e-5": faults.FIXED_EPS,
    "eps 1e-6": faults.FIXED_EPS,
    "eps outside": norms.EPS_OUTSIDE_ROOT,
    "norm weights ignored": faults.NORM_WEIGHTS_IGNORED,
    "n - 1": norms.UNBIASED_VARIANCE,
    "norms exchanged": faults.NORMS_EXCHANGED,
    "first norm twice": blocks.NORM_REUSED,
    "post-norm": blocks.NORM_ORDER_SWAPPED,
    "residual from normed": blocks.RESIDUAL_FROM_NORMED,
    "output transposed": faults.TRANSPOSED,
    "no mask": mask_mistakes.MASK_IGNORED,
    "no scale": mask_mistakes.SCALE_WRONG,
    "scaled by width": attention.SCALED_BY_MODEL_WIDTH,
    "split without transpose": common.RESHAPE_WITHOUT_TRANSPOSE,
    "joined without transpose": common.RESHAPE_WITHOUT_TRANSPOSE,
    "relu": faults.OTHER_ACTIVATION,
    "tanh": faults.OTHER_ACTIVATION,
    "no activation": faults.ACTIVATION_MISPLACED,
    "log softmax": faults.LOG_PROBABILITIES,
    "layers reversed": faults.LAYER_ORDER,
    "layers sorted as text": faults.LAYER_ORDER,
    "last layer left out": faults.LAST_LAYER,
    "final norm in the loop": faults.FINAL_NORM_IN_LOOP,
    "final eps fixed": faults.FIXED_EPS,
    "block eps fixed": faults.FIXED_EPS,
    "squares summed": faults.SQUARES_SUMMED,
    "no root": faults.NO_ROOT,
    "norms behind": blocks.NORM_ON_SUBLAYER_OUTPUT,
    "first residual from normed": blocks.RESIDUAL_FROM_NORMED,
    "second residual from normed": blocks.RESIDUAL_FROM_NORMED,
    "second residual from input": blocks.STALE_RESIDUAL,
    "no first residual": faults.RESIDUAL_LEFT_OUT,
    "no second residual": faults.RESIDUAL_LEFT_OUT,
    "input added twice": faults.INPUT_ADDED_TWICE,
    "parallel": faults.PARALLEL,
    "matrices reshaped": faults.RESHAPED,
    "scaled by d": mask_mistakes.SCALE_WRONG,
    "scaled by heads": mask_mistakes.SCALE_WRONG,
    "scaled by length": mask_mistakes.SCALE_WRONG,
    "scale multiplied": mask_mistakes.SCALE_WRONG,
    "scaled after softmax": faults.SCALED_LATE,
    "mask transposed": mask_mistakes.MASK_FLIPPED,
    "mask one too wide": faults.NEXT_TOKEN_VISIBLE,
    "mask multiplied": mask_mistakes.MASK_MULTIPLIED,
    "mask added as ones": mask_mistakes.MASK_ADDED_AS_ONES,
    "mask after softmax": mask_mistakes.MASK_AFTER_SOFTMAX,
    "softmax over queries": mask_mistakes.SOFTMAX_WRONG_AXIS,
}
GPT2_SLIPS = SLIPS | {
    "no positions": faults.NO_POSITION_TABLE,
    "split by head first": faults.FUSED_BY_HEAD,
    "keys first": faults.FUSED_BY_HEAD,
    "no attention bias": faults.ATTENTION_BIAS,
    "exact gelu": faults.GELU_FORM,
    "quick gelu": faults.GELU_FORM,
    "silu": faults.OTHER_ACTIVATION,
    "activation last": faults.ACTIVATION_MISPLACED,
    "positions from 1": faults.POSITIONS_MISCOUNTED,
    "positions along the batch": faults.POSITIONS_MISCOUNTED,
    "not centred": faults.NOT_CENTRED,
    "bias first": norms.BIAS_FIRST,
    "thirds transposed": faults.TRANSPOSED,
    "split in turns": faults.FUSED_BY_HEAD,
    "values second": faults.FUSED_BY_HEAD,
    "values first": faults.FUSED_BY_HEAD,
    "one head": faults.HEAD_COUNT,
    "heads and size exchanged": faults.HEAD_COUNT,
}
LLAMA_SLIPS = SLIPS | {
    "eps of float32": faults.FIXED_EPS,
    "centred": norms.MEAN_SUBTRACTED,
    "query transposed": faults.TRANSPOSED,
    "paired by neighbours": faults.NEIGHBOURS,
    "not turned": faults.NO_ROTARY,
    "turned backwards": positions.TURNED_BACKWARDS,
    "values turned": faults.ROTARY_VALUES,
    "only queries turned": faults.ONE_SIDE_ROTATED,
    "only keys turned": faults.ONE_SIDE_ROTATED,
    "exponent halved": faults.FREQUENCIES,
    "exponent positive": faults.FREQUENCIES,
    "exponent over d_model": faults.FREQUENCIES,
    "base 10,000": faults.FIXED_THETA,
    "base 100,000": faults.FIXED_THETA,
    "groups tiled": head_layouts.GROUPS_TILED,
    "gate and up exchanged": blocks.GATE_MISPLACED,
    "silu after the product": blocks.GATE_MISPLACED,
    "no gate": blocks.GATE_MISSING,
    "sigmoid": blocks.SIGMOID_GATE,
    "exact gelu": faults.OTHER_ACTIVATION,
    "tanh gelu": faults.OTHER_ACTIVATION,
    "silu on both": blocks.GATE_MISPLACED,
    "gate added": faults.GATE_ADDED,
    "one plus weight": faults.ONE_PLUS_WEIGHT,
    "keys and values exchanged": faults.KEYS_FOR_VALUES,
    "keys tiled": head_layouts.GROUPS_TILED,
    "values tiled": head_layouts.GROUPS_TILED,
    "exponent doubled": faults.FREQUENCIES,
    "turned before the split": faults.ROTATED_WHOLE,
    "angles interleaved": faults.ANGLES_INTERLEAVED,
    "pairs by neighbours, angles by halves": faults.NEIGHBOURS,
    "both signs plus": faults.ROTARY_SIGN,
    "both signs minus": faults.ROTARY_SIGN,
    "first half overwritten": faults.ROTARY_OVERWRITTEN,
}
OTHER_GPT2 = [{"width": 20, "n_heads": 5, "n_layers": 11, "eps": 1e-3}]  # h.10 sorts before h.2
OTHER_LLAMAS: list[dict[str, float]] = [
    {"width": 24, "n_heads": 4, "n_layers": 11, "n_kv_heads": 4, "rope_theta": 30},
    {"width": 36, "n_heads": 3, "n_kv_heads": 1, "eps": 1e-3},
]
CHECKED = (
    "each part alone, then whole models of other sizes; every logit within 0.003% of the largest",
    "先逐个部件，再换几种大小的完整模型；每个 logit 的误差都不超过最大值的 0.003%",
)


def one_call(make: Callable[[], Checkpoint], answer: Answer) -> None:
    logits_of(answer, make(), torch.randint(50, (2, 7)))


EXERCISES = [
    DesignExercise(
        id="my_gpt2",
        notebook=NOTEBOOK,
        number=12,
        name=("GPT-2 from its weights", "载入 GPT-2 的权重"),
        hints=[
            (
                "Build your decoder in the config's sizes, and print it. Beside each of its "
                "layers, write the name that GPT-2 gives to that layer.",
                "按配置里的大小构造你的解码器，把它打印出来。在每一层旁边写下它在 GPT-2 里的名字。",
            ),
            (
                "Write a helper that loads a weight and a bias into one layer. Use it for the "
                "embeddings, the final norm and the LM head first, and then in a loop over the "
                "blocks. The check names the layers that are still random.",
                "先写一个辅助函数，把权重和偏置载入一个层。用它处理嵌入、最终归一化层和语言模型头，"
                "再用循环处理各个块。检查会列出仍是随机值的层。",
            ),
            (
                "Transpose each matrix of a block. `c_attn.weight.T.chunk(3)` and "
                "`c_attn.bias.chunk(3)` give the parts for q, k and v. An `nn.LayerNorm` keeps its "
                "ε in `.eps`, which you can set.",
                "块里的每个矩阵都要转置。`c_attn.weight.T.chunk(3)` 和 `c_attn.bias.chunk(3)` "
                "给出 q、k、v 各自的部分。`nn.LayerNorm` 的 ε 存放在 `.eps` 里，可以直接修改。",
            ),
        ],
        parameters=["weights", "config"],
        examine=partial(examine, random_gpt2, OTHER_GPT2, GPT2_SLIPS),
        sample=partial(one_call, random_gpt2),
        checked=CHECKED,
        faults=[SHAPE, *faults.FAULTS, *GPT2_SLIPS.values()],
        forbidden=OUR_PARTS,
    ),
    DesignExercise(
        id="my_llama",
        notebook=NOTEBOOK,
        number=17,
        name=("LLaMA from its weights", "载入 LLaMA 的权重"),
        hints=[
            (
                "A block has the same structure as in GPT-2. Build your decoder, and replace the "
                "two norms, the attention and the FFN of each block with your new parts.",
                "块的结构与 GPT-2 相同。先构造你的解码器，再把每个块的两个归一化层、"
                "注意力和前馈网络换成新写的部件。",
            ),
            (
                "Each part wants its own weights under their short names. The lesson shows how to "
                "select them by a prefix, such as `model.layers.0.mlp.`.",
                "每个部件需要的是它自己的权重，而且用的是短名字。课文演示了如何按前缀"
                "（如 `model.layers.0.mlp.`）把它们选出来。",
            ),
            (
                "Three things outside the blocks change too: no positional embedding is added, the "
                "final norm is an RMSNorm, and the LM head has no bias.",
                "块以外还有三处改动：不再加位置嵌入，最终归一化层换成 RMSNorm，"
                "语言模型头没有偏置。",
            ),
        ],
        parameters=["weights", "config"],
        examine=partial(examine, random_llama, OTHER_LLAMAS, LLAMA_SLIPS),
        sample=partial(one_call, random_llama),
        checked=CHECKED,
        faults=[SHAPE, *faults.FAULTS, *LLAMA_SLIPS.values()],
        forbidden=OUR_PARTS,
    ),
]
