"""The student's own GPT-2 and LLaMA, on small random checkpoints with the published names."""

from functools import partial

from lecture_lib.experiments.random_checkpoints import random_gpt2, random_llama
from lecture_lib.grading import mask_mistakes
from lecture_lib.grading.checks.lesson_04_norm_ordering import norms, residuals
from lecture_lib.grading.checks.lesson_05_block_assembly import block, block_parts, heads
from lecture_lib.grading.checks.lesson_07_real_models import families, rotary
from lecture_lib.grading.checks.lesson_09_build_your_own import weight_faults as faults
from lecture_lib.grading.checks.lesson_09_build_your_own.first_wrong_part import examine
from lecture_lib.grading.checks.lesson_09_build_your_own.module_faults import PROBABILITIES
from lecture_lib.grading.checks.lesson_09_build_your_own.own_model import NOTEBOOK, OUR_PARTS
from lecture_lib.grading.open_ended import DesignExercise

# The mistake that each slip of `Reference` stands for.
SLIPS = {
    "softmax": PROBABILITIES,
    "embedding scaled": faults.SCALED_EMBEDDING,
    "no final norm": faults.NO_FINAL_NORM,
    "eps 1e-5": faults.FIXED_EPS,
    "eps 1e-6": faults.FIXED_EPS,
    "eps outside": norms.EPS_OUTSIDE_ROOT,
    "n - 1": norms.UNBIASED_VARIANCE,
    "norms exchanged": faults.NORMS_EXCHANGED,
    "first norm twice": block.NORM_REUSED,
    "post-norm": residuals.NORM_ORDER_SWAPPED,
    "residual from normed": residuals.RESIDUAL_FROM_NORMED,
    "output transposed": faults.TRANSPOSED,
    "no mask": mask_mistakes.MASK_IGNORED,
    "no scale": mask_mistakes.SCALE_WRONG,
    "scaled by width": heads.SCALED_BY_MODEL_WIDTH,
    "split without transpose": heads.RESHAPE_WITHOUT_TRANSPOSE,
    "joined without transpose": heads.RESHAPE_WITHOUT_TRANSPOSE,
    "relu": faults.OTHER_ACTIVATION,
}
GPT2_SLIPS = SLIPS | {
    "no positions": faults.NO_POSITION_TABLE,
    "split by head first": faults.FUSED_BY_HEAD,
    "keys first": faults.FUSED_BY_HEAD,
    "no attention bias": faults.ATTENTION_BIAS,
    "exact gelu": faults.GELU_FORM,
}
LLAMA_SLIPS = SLIPS | {
    "centred": norms.MEAN_SUBTRACTED,
    "query transposed": faults.TRANSPOSED,
    "paired by neighbours": faults.NEIGHBOURS,
    "not turned": faults.NO_ROTARY,
    "turned backwards": rotary.TURNED_BACKWARDS,
    "values turned": faults.ROTARY_VALUES,
    "base 10,000": faults.FIXED_THETA,
    "base 100,000": faults.FIXED_THETA,
    "groups tiled": families.GROUPS_TILED,
    "gate and up exchanged": block_parts.GATE_MISPLACED,
    "exact gelu": faults.OTHER_ACTIVATION,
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
START_SMALL = (
    "Begin with the embedding, the final norm and the head, and no blocks. The check switches the "
    "parts on one at a time, so it tells you which to write next.",
    "先只写嵌入、末端归一化和输出头，一个块也不写。检查会把各个部件逐一打开，"
    "所以它会告诉你下一个该写什么。",
)

EXERCISES = [
    DesignExercise(
        id="my_gpt2",
        notebook=NOTEBOOK,
        number=12,
        name=("GPT-2 from its weights", "用权重写出 GPT-2"),
        hints=[
            START_SMALL,
            (
                "Two helpers do most of it: `linear(x, name)` and `norm(x, name)`, each of which "
                "looks up `name + '.weight'` and `name + '.bias'`.",
                "两个辅助函数就能包办大半：`linear(x, name)` 和 `norm(x, name)`，"
                "它们各自去取 `name + '.weight'` 和 `name + '.bias'`。",
            ),
        ],
        parameters=["weights", "config"],
        examine=partial(examine, random_gpt2, OTHER_GPT2, GPT2_SLIPS),
        checked=CHECKED,
        faults=[*faults.FAULTS, *GPT2_SLIPS.values()],
        forbidden=OUR_PARTS,
    ),
    DesignExercise(
        id="my_llama",
        notebook=NOTEBOOK,
        number=13,
        name=("LLaMA from its weights", "用权重写出 LLaMA"),
        hints=[
            START_SMALL,
            (
                "Copy your GPT-2, and change one thing at a time: the names and transposes, the "
                "norm, the gate, the grouped heads, and last the turn.",
                "把你的 GPT-2 复制过来，一次改一处：名字和转置、归一化、门控、分组的头，"
                "最后是旋转。",
            ),
            (
                "Cut a head into halves a and b. They become a·cos − b·sin and b·cos + a·sin, with "
                "angles of shape (time, d / 2).",
                "把一个头切成前后两半 a 和 b。它们变成 a·cos − b·sin 和 b·cos + a·sin，"
                "角度的形状是 (time, d / 2)。",
            ),
        ],
        parameters=["weights", "config"],
        examine=partial(examine, random_llama, OTHER_LLAMAS, LLAMA_SLIPS),
        checked=CHECKED,
        faults=[*faults.FAULTS, *LLAMA_SLIPS.values()],
        forbidden=OUR_PARTS,
    ),
]
