"""The causal mask by hand: discussion questions A2 and B1, the label shift, the entropy floor."""

import torch

from lecture_lib.grading.exercise import ProseQuestion
from lecture_lib.grading.mask_mistakes import DIAGONAL_HIDDEN, MASK_FLIPPED
from lecture_lib.grading.values import MaskExercise
from lecture_lib.nn.masks import causal_mask

NOTEBOOK = "01_causal_mask"
THREE = causal_mask(3)

EXERCISES = [
    MaskExercise(
        id="three_position_mask",
        notebook=NOTEBOOK,
        number=1,
        name=("A2: the mask for three positions", "A2：三个位置的掩码"),
        hints=[
            (
                "Take one row at a time. When that position is written, which tokens exist?",
                "一行一行地想：写到这个位置时，哪些 token 已经存在？",
            ),
            (
                "Row i may see column j unless j comes after i.",
                "只要 j 不排在 i 的后面，第 i 行就可以看第 j 列。",
            ),
        ],
        right=THREE,
        why=(
            "Position 2 is kept from position 3 only, and position 3 from nothing.",
            "位置 2 只被挡住了位置 3；位置 3 什么都没被挡住。",
        ),
        wrong={MASK_FLIPPED: [~THREE, THREE.T], DIAGONAL_HIDDEN: [torch.tril(THREE, -1)]},
    ),
]

QUESTIONS = [
    ProseQuestion(
        id="a2_explanation",
        notebook=NOTEBOOK,
        text=(
            "With three positions, what does the mask hide from position 2, and from position 3? "
            "Is position 3 unaffected by the mask?",
            "有三个位置时，掩码对位置 2 挡住了什么？对位置 3 呢？位置 3 真的不受掩码影响吗？",
        ),
    ),
]
