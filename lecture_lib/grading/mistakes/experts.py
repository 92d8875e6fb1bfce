"""Mistakes in a mixture of experts: in routing, and in the load-balancing loss."""

from collections.abc import Sequence

import torch
import torch.nn.functional as F
from torch import Tensor

from lecture_lib.grading.diagnosis import operation_mistakes as kinds
from lecture_lib.grading.diagnosis.options import Options, Settings, a_case_of
from lecture_lib.grading.exercise import Mistake
from lecture_lib.grading.mistakes.common import Step, same

# fmt: off
NOT_RENORMALISED = Mistake(
    "expert_weights_not_renormalised",
    ("The chosen experts' weights do not sum to 1", "所选专家的权重之和不为 1"),
    ("The softmax runs over all experts, so the weights of the chosen ones sum to less than 1. "
     "Some models leave them so, but this task asks for a softmax over just the k chosen scores.",
     "softmax 是对全部专家做的，所以选中的几个专家的权重之和小于 1。有些模型确实如此，"
     "但本题要求只对选中的 k 个分数做 softmax。"),
)
ROUTER_CANNOT_LEARN = Mistake(
    "single_expert_weight_is_one",
    ("The one expert's weight is always 1", "唯一专家的权重恒为 1"),
    ("The chosen expert's weight is always 1, as it is after a softmax over a single score. The "
     "output then does not depend on the router's probability, so the router gets no gradient and "
     "never learns. Weight it by its probability among all the experts.",
     "所选专家的权重恒为 1，只对一个分数做 softmax 就会这样。输出于是与路由器给出的概率无关，"
     "路由器得不到梯度，永远学不到东西。应当乘以它在全部专家中的概率。"),
)
ALL_EXPERTS_USED = Mistake(
    "all_experts_used",
    ("Every expert is used", "用上了全部专家"),
    ("Every expert takes part in each token's output. Only those with the best scores should.",
     "每个 token 的输出都用上了全部专家，而应当只用分数最高的。"),
)
WORST_EXPERTS = a_case_of(kinds.REVERSED,
    "You choose the experts with the lowest scores. `sort` and `argsort` put the smallest first.",
    "你选的是分数最低的专家。`sort` 和 `argsort` 默认把最小的排在最前面。",
)
SOFTMAX_AGAIN = a_case_of(kinds.EXTRA,
    "You take a softmax of numbers that are probabilities already, which makes them nearly equal.",
    "这些数已经是概率了，你又对它们做了一次 softmax，结果它们变得几乎相等。",
)
SOFTMAX_OVER_TOKENS = a_case_of(kinds.AXIS,
    "The softmax runs over the tokens or the batch. It should run over the experts of one token.",
    "softmax 是沿 token 或批次那一维做的，而应当对同一个 token 的各个专家做。",
)
SIGMOID_WEIGHTS = a_case_of(kinds.FUNCTION,
    "The weight is a sigmoid of the score. Some models do that, but this task asks for a softmax.",
    "权重是分数的 sigmoid。有些模型确实如此，但本题要求用 softmax。",
)
RAW_SCORES = a_case_of(kinds.MISSING,
    "You use the router's scores as they are. A softmax must first turn them into probabilities.",
    "你直接使用了路由器的分数。它们要先经过 softmax，变成概率。",
)


def best(scores: Tensor, k: int) -> Tensor:
    return scores.topk(k, dim=-1).indices


def mix(
    x: Tensor, router: Tensor, experts: Sequence[Step], k: int,
    score: Step = F.linear, choose: Step = best,
    weigh: Step = lambda scores, chosen: scores.gather(-1, chosen).softmax(-1),
    run: Step = same, combine: Step = lambda parts, chosen: parts.sum(-2),
    residual: bool = False, before: bool = False,
) -> Tensor:
    scores = score(x, router)  # (batch, seq_len, n_experts)
    chosen = choose(scores, k)
    weights, used = weigh(scores, chosen)[..., None], run(chosen)[..., None]
    given = x[..., None, :] * (weights if before else 1)
    results = sum(expert(given) * (used == n) for n, expert in enumerate(experts))
    return combine(results * (1 if before else weights), chosen) + residual * x


def of_all(scores: Tensor, chosen: Tensor, axis: int = -1) -> Tensor:
    return scores.softmax(axis).gather(-1, chosen)


ANY_ROUTING: dict[str, Settings] = {
    "score": {
        a_case_of(kinds.TRANSPOSE,
            "The router's matrix is reshaped where it must be transposed.",
            "路由器的矩阵应当转置，你却做了变形。",
        ): [lambda x, router: x @ router.reshape(router.T.shape)],
        a_case_of(kinds.AXIS,
            "All the tokens of a text get the same experts. Each token is routed by itself.",
            "同一段文本的所有 token 用的是同样的专家，而每个 token 应当单独路由。",
        ): [lambda x, router: F.linear(x.mean(1, keepdim=True).expand_as(x), router),
            lambda x, router: F.linear(x[:, :1].expand_as(x), router),
            lambda x, router: F.linear(x[:, -1:].expand_as(x), router)],
    },
    "choose": {
        ALL_EXPERTS_USED: [lambda scores, k: best(scores, scores.shape[-1])],
        WORST_EXPERTS: [lambda scores, k: best(-scores, k)],
    },
    "run": {
        a_case_of(kinds.VARIABLE,
            "The first experts of the list run, whichever the router chose. An expert's place "
            "among the chosen ones is not its number in the list.",
            "不论路由器选了谁，运行的总是列表里的前几个专家。专家在入选者中的名次，"
            "不是它在列表中的编号。",
        ): [lambda chosen: torch.arange(chosen.shape[-1]).expand_as(chosen)],
    },
    "residual": {
        a_case_of(kinds.EXTRA,
            "The input is added to the result. The block adds the residual, and this "
            "layer does not.",
            "结果里加上了输入。残差是由块来加的，这一层不用加。",
        ): [True],
    },
    "before": {
        a_case_of(kinds.MISPLACED,
            "The weight multiplies the expert's input. It should multiply the expert's output.",
            "权重乘在了专家的输入上，而它应当乘在专家的输出上。",
        ): [True],
    },
}
def with_zeroed_scores(x: Tensor, router: Tensor, experts: Sequence[Step], k: int) -> Tensor:
    def score(x: Tensor, router: Tensor) -> Tensor:
        scores = F.linear(x, router)
        return scores * torch.zeros_like(scores).scatter(-1, best(scores, k), 1)

    return mix(x, router, experts, len(experts), score=score)


ZEROED_SCORES = Mistake(
    "unchosen_scores_set_to_zero",
    ("The other experts' scores are set to 0", "其他专家的分数被设成了 0"),
    ("The other experts' scores are set to 0 before the softmax. A score of 0 still gets a "
     "weight: leave those scores out, or set them to −∞.",
     "做 softmax 之前，其他专家的分数被设成了 0，可是 0 分仍然会得到权重。"
     "应当去掉这些分数，或者设为 −∞。"),
)
MIXTURE = Options(
    mix,
    **ANY_ROUTING,
    weigh={
        NOT_RENORMALISED: [of_all],
        SOFTMAX_AGAIN: [lambda scores, chosen: of_all(scores, chosen).softmax(-1)],
        SOFTMAX_OVER_TOKENS: [lambda scores, chosen: scores.gather(-1, chosen).softmax(0),
                              lambda scores, chosen: scores.gather(-1, chosen).softmax(1)],
        RAW_SCORES: [lambda scores, chosen: scores.gather(-1, chosen),
                     lambda s, chosen: s.gather(-1, chosen) / s.gather(-1, chosen).sum(-1, True)],
        SIGMOID_WEIGHTS: [lambda scores, chosen: scores.gather(-1, chosen).sigmoid()],
        a_case_of(kinds.ORDER,
            "The weights do not belong to their experts: the two are in different orders.",
            "权重与专家没有对上：两者的排列顺序不同。",
        ): [lambda scores, chosen: scores.gather(-1, chosen).softmax(-1).flip(-1),
            lambda scores, chosen: scores.gather(-1, chosen.sort(-1).values).softmax(-1)],
        a_case_of(kinds.MISSING,
            "The chosen experts count equally. Each should be weighted by the router.",
            "选中的各个专家权重相同，而它们应当按路由器给出的权重相加。",
        ): [lambda scores, chosen: torch.ones_like(chosen) / chosen.shape[-1],
            lambda scores, chosen: torch.ones_like(chosen)],
    },
    combine={
        a_case_of(kinds.FUNCTION,
            "You take the mean of the weighted results. The weights sum to 1 already, so add them.",
            "你对加权后的结果求了平均。权重之和已经是 1，直接相加即可。",
        ): [lambda parts, chosen: parts.mean(-2)],
        a_case_of(kinds.OPERATOR,
            "Only one of a token's experts is left in its output. `=` overwrites what an earlier "
            "expert wrote, and `+=` adds to it.",
            "每个 token 的输出里只剩下一个专家的结果。`=` 会覆盖前一个专家写入的内容，"
            "`+=` 才是累加。",
        ): [lambda parts, chosen: parts[..., -1, :],
            lambda parts, chosen: (parts * (chosen == chosen.amax(-1, True))[..., None]).sum(-2)],
    },
)


def switch(x: Tensor, router: Tensor, experts: Sequence[Step], **options: Step) -> Tensor:
    return mix(x, router, experts, 1, **{"weigh": of_all} | options)  # type: ignore[arg-type]


SWITCH = Options(
    switch,
    **ANY_ROUTING,
    weigh={
        ROUTER_CANNOT_LEARN: [lambda scores, chosen: torch.ones_like(chosen)],
        SOFTMAX_AGAIN: [lambda scores, chosen: of_all(scores.softmax(-1), chosen)],
        SOFTMAX_OVER_TOKENS: [lambda s, chosen: of_all(s, chosen, 0),
                              lambda s, chosen: of_all(s, chosen, 1)],
        RAW_SCORES: [lambda scores, chosen: scores.gather(-1, chosen)],
        SIGMOID_WEIGHTS: [lambda scores, chosen: scores.gather(-1, chosen).sigmoid()],
    },
)


def balance(
    router_logits: Tensor, k: int, choose: Step = best,
    share: Step = lambda counts, n_tokens, k: counts / (n_tokens * k),
    probabilities: Step = lambda logits, chosen: logits.softmax(-1),
    over_tokens: Step = lambda p: p.mean(0), pair: Step = torch.mul,
    factor: Step = lambda n_tokens, n_experts: n_experts,
) -> Tensor:
    chosen, (n_tokens, n_experts) = choose(router_logits, k), router_logits.shape
    load = share(chosen.flatten().bincount(minlength=n_experts), n_tokens, k)
    mean = over_tokens(probabilities(router_logits, chosen))
    return factor(n_tokens, n_experts) * pair(load, mean).sum()


BALANCE = Options(
    balance,
    choose={
        WORST_EXPERTS: [lambda scores, k: best(-scores, k)],
        a_case_of(kinds.NUMBER,
            "You count only each token's best expert. All k of its experts count.",
            "每个 token 你只统计了分数最高的那个专家，而它的 k 个专家都要计入。",
        ): [lambda scores, k: best(scores, 1).expand(-1, k), lambda scores, k: best(scores, 1)],
    },
    share={
        a_case_of(kinds.NUMBER,
            "The shares f do not sum to 1. There are n_tokens × k assignments in all.",
            "各专家所占的比例 f 之和不是 1。分配的总次数是 n_tokens × k。",
        ): [lambda counts, n, k: counts / n, lambda counts, n, k: counts,
            lambda counts, n, k: counts / k, lambda counts, n, k: counts / len(counts)],
        a_case_of(kinds.OPERATOR,
            "Each expert is counted at most once. `counts[chosen] += 1` adds only once for an "
            "index that is repeated; `bincount` counts them all.",
            "每个专家最多只被计了一次。下标重复时，`counts[chosen] += 1` 只会加一次；"
            "`bincount` 才会全部计入。",
        ): [lambda counts, n, k: (counts > 0) / (n * k), lambda c, n, k: (c > 0) / (c > 0).sum()],
    },
    probabilities={
        RAW_SCORES: [same],
        SOFTMAX_OVER_TOKENS: [lambda logits, chosen: logits.softmax(0)],
        SOFTMAX_AGAIN: [lambda logits, chosen: logits.softmax(-1).softmax(-1)],
        a_case_of(kinds.VARIABLE,
            "P counts only the chosen experts' probabilities. It is the mean of the softmax over "
            "all experts, whether they were chosen or not.",
            "P 只计入了被选中的专家的概率。它应当是对全部专家做 softmax 之后的平均值，"
            "与是否被选中无关。",
        ): [lambda z, chosen: torch.zeros_like(z).scatter(-1, chosen, of_all(z, chosen)),
            lambda z, c: torch.zeros_like(z).scatter(-1, c, z.gather(-1, c).softmax(-1))],
        a_case_of(kinds.MISPLACED,
            "You average the logits and then take the softmax. Take each token's softmax first.",
            "你先对 logits 求平均，再做 softmax。应当先对每个 token 做 softmax。",
        ): [lambda logits, chosen: logits.mean(0, keepdim=True).softmax(-1)],
    },
    over_tokens={
        a_case_of(kinds.FUNCTION,
            "The probabilities are summed over the tokens. P is their mean.",
            "各 token 的概率被加了起来，而 P 是它们的平均值。",
        ): [lambda p: p.sum(0)],
    },
    pair={
        a_case_of(kinds.VARIABLE,
            "One of the two factors is used twice. The loss multiplies the share f by the mean "
            "probability P.",
            "两个因子中有一个用了两次。损失应当是比例 f 乘以平均概率 P。",
        ): [lambda load, mean: load * load, lambda load, mean: mean * mean],
    },
    factor={
        a_case_of(kinds.NUMBER,
            "The factor in front is wrong. The sum over the experts is multiplied by the number of "
            "experts, so that an even router gets 1.",
            "前面的系数不对。对各专家求和之后要乘以专家的个数，这样均匀的路由器才得到 1。",
        ): [lambda n, e: 1, lambda n, e: 1 / e, lambda n, e: n, lambda n, e: e * e],
    },
)
