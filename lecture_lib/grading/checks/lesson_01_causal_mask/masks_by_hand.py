"""The causal mask by hand: discussion question A2, and the entropy floor."""

import math

from lecture_lib.grading.exercise import Mistake, ProseQuestion
from lecture_lib.grading.mask_mistakes import DIAGONAL_HIDDEN, MASK_FLIPPED, SCALE_WRONG
from lecture_lib.grading.value_remarks import Bounds
from lecture_lib.grading.values import ChoiceExercise, MaskExercise, ValueExercise
from lecture_lib.nn.attention import causal_mask

NOTEBOOK = "01_causal_mask"
THREE = causal_mask(3)

WRONG_LOGARITHM = Mistake(
    "wrong_logarithm",
    ("Logarithm to the wrong base", "对数的底不对"),
    (
        "A logarithm or a power has the wrong base. Losses in this course are in nats, so both "
        "are to base e.",
        "对数或指数的底不对。本课程的损失以奈特为单位，所以对数和指数都以 e 为底。",
    ),
)
INPUTS_MIXED = Mistake(
    "inputs_mixed",
    ("Inputs mixed instead of values", "加权的是输入而不是值"),
    (
        "You have averaged the inputs x. Attention averages the values.",
        "你加权平均的是输入 x。注意力加权平均的是值（value）。",
    ),
)
FLOOR_PER_SENTENCE = Mistake(
    "floor_per_sentence",
    ("Loss per sentence, not per token", "算成了整句的损失"),
    (
        "You give the total for a whole sentence. The loss is a mean over all its tokens.",
        "你算的是整句话的损失之和。题目要求的损失是对句中所有 token 取的平均。",
    ),
)
FIRST_TOKEN_LEFT_OUT = Mistake(
    "first_token_left_out",
    ("The first name is not counted", "没有算第一个名字"),
    (
        "You count no loss for the first token of a sentence. Here a full stop comes before every "
        "sentence, and the model has to predict the first name from it.",
        "你没有计入句子第一个 token 的损失。这里每句话前面都有一个句号，"
        "模型要根据它预测第一个名字。",
    ),
)
REPEAT_COUNTED = Mistake(
    "repeated_name_counted",
    ("The repeated name is guessed", "把重复的名字也算成了要猜的"),
    (
        "You count the second name as another choice among 8. What has a causal model already "
        "read when it predicts that name?",
        "你把第二个名字也算成了 8 选 1。因果模型预测这个名字时，已经读到了什么？",
    ),
)
CERTAIN_TOKENS_LEFT_OUT = Mistake(
    "certain_tokens_left_out",
    ("Mean over too few tokens", "取平均时少算了 token"),
    (
        "Your mean is over fewer than four tokens. A token with a loss of 0 still counts in the "
        "mean.",
        "你取平均时用的 token 不足四个。损失为 0 的 token 也要算进分母。",
    ),
)


def last_output(scale: float = 2**-0.5, w_v: float = 2) -> list[float]:
    """Position 3 scores the keys 1, 1 and 2. The values are [2, 0], [0, 2] and [2, 2]."""
    other, own = math.exp(scale), math.exp(2 * scale)
    return [w_v * (other + own) / (2 * other + own)] * 2


def lowest_loss(first: int = 8, repeat: int = 1, n_tokens: int = 4, base: float = math.e) -> float:
    """`first` and `repeat` are the numbers of choices for the two names."""
    return math.log(first * 2 * repeat, base) / n_tokens


EXERCISES = [
    MaskExercise(
        id="three_position_mask",
        notebook=NOTEBOOK,
        number=1,
        name=("A2: the mask for three positions", "A2：三个位置的掩码"),
        hints=[
            (
                "Take one row at a time. When the model generates text and has reached that "
                "position, which tokens exist?",
                "一行一行地想：生成到这个位置时，哪些 token 已经存在？",
            ),
            (
                "Row i may see column j unless j comes after i.",
                "只要 j 不排在 i 的后面，第 i 行就可以看第 j 列。",
            ),
        ],
        right=THREE,
        why=(
            "Only position 3 is hidden from position 2, and nothing is hidden from position 3.",
            "位置 2 看不到的只有位置 3；位置 3 能看到所有位置。",
        ),
        wrong={MASK_FLIPPED: [~THREE, THREE.T], DIAGONAL_HIDDEN: [THREE.tril(-1)]},
    ),
    ValueExercise(
        id="three_position_output",
        notebook=NOTEBOOK,
        number=2,
        name=("A2: the last output", "A2：最后一个位置的输出"),
        hints=[
            (
                "Only the last row matters: the dot products of q₃ with all three keys. Keep four "
                "decimals along the way.",
                "只需要算最后一行：q₃ 与三个键的点积。中间结果保留四位小数。",
            ),
            (
                "The dot products are 1, 1 and 2. Scale them, then take the softmax.",
                "三个点积是 1、1、2。先缩放，再做 softmax。",
            ),
            (
                "The weights are about 0.248, 0.248 and 0.503. What are the three values?",
                "权重约为 0.248、0.248、0.503。三个值分别是什么？",
            ),
        ],
        right=last_output(),
        tolerance=0.002,
        why=(
            "Position 3 gives half its weight to itself and a quarter to each of the others.",
            "位置 3 把一半权重给了自己，另外两个位置各得四分之一。",
        ),
        formula=last_output,
        slips={
            INPUTS_MIXED: [{"w_v": 1}],
            SCALE_WRONG: [{"scale": scale} for scale in (1, 1 / 2, 3**-0.5, 2**0.5)],
        },
        bounds=[
            Bounds(
                0,
                2,
                (
                    "An output is a weighted average of the values, so its entries here lie "
                    "between 0 and 2. Yours do not. Do your weights add up to 1?",
                    "输出是各个值的加权平均，所以这里的每个数都在 0 和 2 之间，"
                    "而你的答案超出了这个范围。你的权重之和是 1 吗？",
                ),
            )
        ],
    ),
    ChoiceExercise(
        id="last_position_reason",
        notebook=NOTEBOOK,
        number=3,
        name=("A2: is the last position unaffected?", "A2：最后一个位置不受影响吗？"),
        hints=[("What does the second layer take as its input?", "第二层的输入是什么？")],
        right="C",
        replies={
            "A": (
                "Its row is indeed all True in every layer. But are the vectors that it reads in "
                "layer 2 the same with and without the mask?",
                "它那一行在每一层确实都全是 True。可是它在第二层读到的那些向量，"
                "加不加掩码都一样吗？",
            ),
            "B": (
                "Every layer uses the same mask, and its last row hides nothing.",
                "每一层用的都是同一个掩码，它的最后一行什么也不挡。",
            ),
            "C": (
                "The last row hides nothing, but from layer 2 on it reads vectors that the mask "
                "has already changed.",
                "最后一行什么也不挡，但从第二层起，它读到的向量已经被掩码改变过了。",
            ),
            "D": (
                "Softmax works on each row alone, so no weight moves from one row to another.",
                "softmax 是逐行单独做的，权重不会从一行挪到另一行。",
            ),
        },
    ),
    ValueExercise(
        id="entropy_floor",
        notebook=NOTEBOOK,
        number=8,
        name=("The lowest loss of a causal model", "因果模型的最低损失"),
        hints=[
            (
                "Go token by token. What is the best model's loss on one of n equally probable "
                "tokens? And on a token that the earlier tokens determine?",
                "逐个 token 来算。从 n 个 token 中等概率地选一个，最好的模型损失是多少？"
                "由前文完全决定的 token 呢？",
            ),
            (
                "The loss is ln n for one of n equally probable tokens, and 0 for a token that is "
                "determined. Average over all four.",
                "等概率 n 选一的损失是 ln n，由前文决定的 token 损失是 0。对四个 token 取平均。",
            ),
        ],
        right=lowest_loss(),
        tolerance=0.004,
        why=(
            "The repeated name has a loss of 0, since a causal model may read the past. On new "
            "sentences, a loss well below this entropy floor could only come from reading the "
            "future.",
            "重复的名字损失为 0，因为因果模型可以读取前文。在新的句子上，"
            "损失如果明显低于这个熵下限，就说明模型读到了未来的 token。",
        ),
        wrong={
            WRONG_LOGARITHM: [lowest_loss(base=10)],
            CERTAIN_TOKENS_LEFT_OUT: [lowest_loss(n_tokens=2)],
        },
        formula=lowest_loss,
        slips={
            WRONG_LOGARITHM: [{"base": 2}],
            REPEAT_COUNTED: [{"repeat": 8}],
            FLOOR_PER_SENTENCE: [{"n_tokens": 1}],
            FIRST_TOKEN_LEFT_OUT: [{"first": 1, "n_tokens": 3}, {"first": 1}],
            CERTAIN_TOKENS_LEFT_OUT: [{"n_tokens": 3}],
        },
        bounds=[
            Bounds(
                0,
                math.inf,
                (
                    "Your number is negative. A token's loss is −ln p, and p is at most 1, so a "
                    "loss is never negative.",
                    "你的答案是负数。一个 token 的损失是 −ln p，而 p 不超过 1，"
                    "所以损失不会是负的。",
                ),
            )
        ],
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
