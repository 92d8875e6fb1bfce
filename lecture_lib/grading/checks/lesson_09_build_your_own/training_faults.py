"""What goes wrong in a training step."""

from lecture_lib.grading.exercise import Mistake
from lecture_lib.grading.mistakes.losses import LABELS_NOT_SHIFTED, SHIFTED_BACKWARDS, SOFTMAX_TWICE

# fmt: off
NOT_WIPED = Mistake(
    "gradients_not_wiped", ("Old gradients are kept", "没有清空旧的梯度"),
    ("The first step is correct and the second is not: `backward()` adds to the gradients that are "
     "there. Clear them with `optimiser.zero_grad()`, including the brackets.",
     "第一步是对的，第二步却不对：`backward()` 是往已有的梯度上累加的。"
     "请用 `optimiser.zero_grad()` 清空，别漏了括号。"),
)
NOT_STEPPED = Mistake(
    "weights_not_updated", ("The weights never move", "权重没有更新"),
    ("The loss is correct, but no weight has moved. {reason}",
     "损失是对的，可是没有一个权重动过。{reason}"),
)
NO_STEP = ("`optimiser.step()` is never called.", "`optimiser.step()` 从未被调用。")
NO_BACKWARD = (
    "No gradient reaches the weights. Call `backward()` on the loss itself, and not on a copy.",
    "梯度没有传到权重上。请对损失本身调用 `backward()`，而不是对它的副本调用。",
)
WIPED_TOO_EARLY = (
    "The gradients are computed, but are not there when `step()` runs. The order is `zero_grad()`, "
    "`backward()`, `step()`.",
    "梯度算出来了，可是 `step()` 运行时却没有梯度。"
    "正确的顺序是 `zero_grad()`、`backward()`、`step()`。",
)
OTHER_UPDATE = Mistake(
    "update_differs", ("The weights move wrongly", "权重更新得不对"),
    ("The loss is correct, but the weights do not move as the optimiser would move them for its "
     "gradient.",
     "损失是对的，权重却没有像优化器按它的梯度更新时那样移动。"),
)
STEP_SIZE = Mistake(
    "update_scaled", ("The step has the wrong size", "更新的步长不对"),
    ("The weights move along the gradient, but by {factor:.3g} times the optimiser's step.",
     "权重确实沿着梯度移动了，但移动的距离是优化器一步的 {factor:.3g} 倍。"),
)
STEP_TOO_EARLY = Mistake(
    "step_before_backward", ("`step` comes before `backward`", "`step` 在 `backward` 之前"),
    ("`optimiser.step()` runs before this batch's gradients are computed. Call `loss.backward()` "
     "first.",
     "`optimiser.step()` 运行时，这一批数据的梯度还没有算出来。请先调用 `loss.backward()`。"),
)
OPTIMISER_UNUSED = Mistake(
    "optimiser_not_used", ("The given optimiser is not used", "没有使用给定的优化器"),
    ("The weights move, but not by `optimiser.step()`. Use the optimiser that you are given: it "
     "holds the learning rate, and may keep a state from step to step.",
     "权重确实变了，却不是 `optimiser.step()` 更新的。请使用传入的优化器：学习率保存在它里面，"
     "它还可能保存着各步之间的状态。"),
)
LOSS_AFTER_UPDATE = Mistake(
    "loss_after_update", ("The loss is from after the update", "返回了更新之后的损失"),
    ("You return the loss of the updated model. Return the loss that the step was taken on.",
     "你返回的是更新之后的模型的损失。请返回这一步据以更新的那个损失。"),
)
PERPLEXITY = Mistake(
    "perplexity_returned", ("The perplexity is returned", "返回了困惑度"),
    ("You return exp of the loss, which is the perplexity. Return the loss itself.",
     "你返回的是损失的指数，也就是困惑度。请返回损失本身。"),
)
SOME_TOKENS = Mistake(
    "loss_of_some_tokens", ("Some predictions are left out", "漏掉了一部分预测"),
    ("Your loss is the mean over only some of the predictions: {which}. Every position but the "
     "last predicts a token, in every text.",
     "你的损失只对一部分预测取了平均：{which}。"
     "每段文本里，除最后一个位置外，每个位置都要预测一个 token。"),
)
WRAPPED = Mistake(
    "last_position_has_label", ("The last position gets a label", "最后一个位置也配了标签"),
    ("The last position has no next token, but you pair it with the first id of a text. Leave its "
     "logits out.",
     "最后一个位置没有下一个 token，你却给它配上了某段文本的第一个编号。请去掉这个位置的 logits。"),
)
SHIFTED_TWICE = Mistake(
    "labels_shifted_twice", ("The labels are shifted twice", "标签移位了两次"),
    ("Each position is paired with the id two places later. Shift only once.",
     "每个位置配上的是它后面第二个编号。移位只需做一次。"),
)
RESHAPED = Mistake(
    "logits_reshaped", ("Logits and labels are out of step", "logits 与标签没有对齐"),
    ("The logits and the labels are not flattened in the same order. `view` and `reshape` move no "
     "axis, so keep the vocabulary last, and flatten the other two axes of both alike.",
     "logits 和标签展平的顺序不一致。`view` 和 `reshape` 不会挪动任何一维，"
     "所以请让词表维保持在最后，并用同样的方式展平两者的另外两维。"),
)
NO_LOG = Mistake(
    "nll_of_raw_logits", ("`nll_loss` without a log-softmax", "`nll_loss` 之前没有 log-softmax"),
    ("Your loss picks out the scores or probabilities of the correct tokens, and not their "
     "log-probabilities. `cross_entropy` takes the log-softmax for you.",
     "你的损失取出的是正确 token 的分数或概率，而不是对数概率。"
     "`cross_entropy` 会替你做 log-softmax。"),
)
SHIFTED_ACROSS = Mistake(
    "labels_shifted_along_batch", ("The shift is along the batch", "沿批次维做了移位"),
    ("You pair each text's logits with the next text's ids. Shift along axis 1, the sequence.",
     "你给每段文本的 logits 配上了下一段文本的编号。移位应当沿第 1 维，也就是序列维。"),
)
NEGATED = Mistake(
    "loss_negated", ("The loss has the wrong sign", "损失的符号反了"),
    ("Your number is the mean log-probability. The loss is its negative.",
     "你算出的是对数概率的平均值。损失是它的相反数。"),
)
SMOOTHED = Mistake(
    "labels_smoothed", ("The labels are smoothed", "使用了标签平滑"),
    ("Your loss uses label smoothing. The task asks for the plain next-token loss.",
     "你的损失使用了标签平滑。题目要求的是普通的下一个 token 的损失。"),
)
DIVISOR = Mistake(
    "loss_divisor", ("The mean has the wrong divisor", "求平均时除数不对"),
    ("Your loss is the sum over the tokens divided by {got}. There are {wanted} predictions.",
     "你的损失是各个 token 的总和除以 {got}，而预测一共有 {wanted} 个。"),
)
EVAL_MODE = (
    "your step puts the model in eval mode, so the model trains without its dropout.",
    "你的训练步骤把模型切换到了 eval 模式，训练时 dropout 就不起作用了。",
)
SUMMED = Mistake(
    "loss_summed", ("A sum instead of a mean", "求了和，而不是平均"),
    ("Your loss is the sum over the tokens, so it grows with the batch. Take their mean.",
     "你的损失是各个 token 的总和，会随批量的大小而变大。请取平均。"),
)
OTHER_LOSS = Mistake(
    "loss_differs", ("Another loss", "损失算得不对"),
    ("Before any update, your loss is {got:.4f} and should be {wanted:.4f}. The check did not "
     "find the cause.",
     "还没有更新，你的损失就是 {got:.4f}，应当是 {wanted:.4f}。检查没有找到具体的原因。"),
)
FAULTS = [
    LABELS_NOT_SHIFTED, SHIFTED_BACKWARDS, SHIFTED_TWICE, SHIFTED_ACROSS, WRAPPED, RESHAPED,
    SOME_TOKENS, SOFTMAX_TWICE, SUMMED, DIVISOR, NO_LOG, NEGATED, PERPLEXITY, SMOOTHED,
    LOSS_AFTER_UPDATE, OTHER_LOSS, NOT_WIPED, NOT_STEPPED, STEP_TOO_EARLY, STEP_SIZE,
    OPTIMISER_UNUSED, OTHER_UPDATE,
]
# fmt: on
