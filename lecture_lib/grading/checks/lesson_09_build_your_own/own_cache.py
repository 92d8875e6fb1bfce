"""The student's own KV cache. The check hands it back unread, so it may have any form."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn

from lecture_lib.experiments.multiplications import count_multiplications
from lecture_lib.experiments.random_checkpoints import Checkpoint, random_llama
from lecture_lib.grading.arrays import read_numbers
from lecture_lib.grading.checks.lesson_09_build_your_own import first_wrong_part
from lecture_lib.grading.checks.lesson_09_build_your_own import weight_faults as faults
from lecture_lib.grading.checks.lesson_09_build_your_own.checkpoint_causes import (
    largest_error,
    same,
)
from lecture_lib.grading.checks.lesson_09_build_your_own.first_wrong_part import (
    fill_warning,
    model_from,
    read_logits,
)
from lecture_lib.grading.checks.lesson_09_build_your_own.module_faults import SHAPE
from lecture_lib.grading.checks.lesson_09_build_your_own.module_trials import Answer
from lecture_lib.grading.checks.lesson_09_build_your_own.own_model import NOTEBOOK, OUR_PARTS
from lecture_lib.grading.checks.lesson_09_build_your_own.published_weights import (
    LLAMA_SLIPS,
    OTHER_LLAMAS,
)
from lecture_lib.grading.checks.lesson_09_build_your_own.reference import Reference
from lecture_lib.grading.exercise import Mistake, Text
from lecture_lib.grading.functions import require_one_output
from lecture_lib.grading.mistakes import attention, masks
from lecture_lib.grading.mistakes.masks import FUTURE_VISIBLE
from lecture_lib.grading.open_ended import DesignExercise, Fault
from lecture_lib.grading.running import describe_error, failing_line
from lecture_lib.language import tr

CALLS = [5, 1, 1, 3, 1]  # tokens in each: a prefill, two decode steps, a chunk and another step
# A decode step after 15 tokens costs 1.07 times one after a single token. It costs 1.9 times as
# much if only the earlier keys and values are computed again, and over 8 times if everything is.
MOST_GROWTH = 1.4

# fmt: off
NO_PAIR = Mistake(
    "cache_not_returned", ("Not logits and a cache", "没有同时返回 logits 和缓存"),
    ("The model is called as `logits, cache = model(ids, cache)`. It must take both arguments and "
     "return both results, in that order.",
     "模型的调用方式是 `logits, cache = model(ids, cache)`。它必须接受这两个参数，"
     "并按这个顺序返回两个结果。"),
)
OTHER_ROWS = Mistake(
    "logits_not_of_new_tokens", ("Logits for other positions", "logits 对应的位置不对"),
    ("Return the logits of every new token, and of no earlier one. The shape should be {wanted}, "
     "and is {got}.",
     "应当返回每个新 token 的 logits，不包括先前的 token。形状应当是 {wanted}，实际是 {got}。"),
)
IGNORED = Mistake(
    "cache_ignored", ("The cache is not read", "没有读取缓存"),
    ("The new tokens attend only to each other. Put the cached keys and values in front of the new "
     "ones, and make sure that the cache which you return holds them.",
     "新 token 只注意到了彼此。请把缓存的键和值接在新的键和值前面，并确认返回的缓存里存有它们。"),
)
NOT_EXTENDED = Mistake(
    "cache_not_extended", ("The cache does not grow", "缓存没有增长"),
    ("The first decode step is correct, but the next one finds tokens missing. The cache that you "
     "return must hold the old keys and values and also the new ones.",
     "第一个解码步是正确的，下一步却缺少了一些 token。返回的缓存必须同时包含旧的和新的键与值。"),
)
RESTARTED = Mistake(
    "rotary_positions_restart", ("Positions start again at 0", "位置又从 0 开始了"),
    ("The new tokens are rotated as if they were the start of the text. Their positions must "
     "continue from the number of tokens in the cache.",
     "新 token 被当作文本的开头来旋转了。它们的位置应当从缓存中已有的 token 数接着往下数。"),
)
MISCOUNTED = Mistake(
    "rotary_start_miscounted", ("The new positions are miscounted", "新 token 的位置数错了"),
    ("The new tokens are rotated for the wrong positions. With n tokens in the cache, the first "
     "new position is n. Read n from the cache's sequence axis.",
     "新 token 旋转时所用的位置不对。缓存里有 n 个 token 时，第一个新位置就是 n。"
     "请从缓存的序列维读取 n。"),
)
ROTATED_AGAIN = Mistake(
    "cached_keys_rotated_again", ("Cached keys are rotated again", "缓存的键被重复旋转"),
    ("The cached keys were rotated before they were stored, and are now rotated again. Rotate only "
     "the new keys, and then join them to the cache.",
     "缓存的键在存入之前已经旋转过，现在又被旋转了一次。应当只旋转新的键，再与缓存拼接。"),
)
NEVER_ROTATED = Mistake(
    "cached_keys_not_rotated", ("Cached keys are not rotated", "缓存的键没有旋转"),
    ("The keys are stored before they are rotated, and are later used as they are. Store them "
     "after the rotation.",
     "键在旋转之前就存入了缓存，之后又被直接使用。请在旋转之后再存入。"),
)
SHARED = Mistake(
    "cache_shared_by_layers", ("A layer reads another's cache", "读取了其他层的缓存"),
    ("It is correct with one layer, and wrong with several. Each layer has keys and values of its "
     "own, so it needs its own entry in the cache, and must count the positions from that entry.",
     "只有一层时结果正确，有多层时就不对。每一层都有自己的键和值，所以在缓存里要各占一项，"
     "位置也要按本层的那一项来数。"),
)
STALE = Mistake(
    "cache_not_reset", ("An earlier text stays in the model", "模型里残留着上一段文本"),
    ("The first text is correct, and a second one is not. When `cache` is `None`, the model must "
     "start with nothing from earlier calls.",
     "第一段文本是正确的，第二段却不对。`cache` 为 `None` 时，模型不能保留先前调用的任何内容。"),
)
RECOMPUTED = Mistake(
    "cache_saves_nothing", ("Earlier tokens are computed again", "先前的 token 被重新计算"),
    ("The logits are correct, but a decode step after 15 tokens needs {ratio:.1f} times the "
     "multiplications of a step after one token. Store each layer's keys and values, so that only "
     "the new tokens pass through the linear layers.",
     "logits 是正确的，但缓存了 15 个 token 之后的一个解码步，乘法次数是缓存了 1 个 token 时的 "
     "{ratio:.1f} 倍。请保存每一层的键和值，只让新 token 经过各个线性层。"),
)
STEP = Mistake(
    "decode_step_differs", ("A decode step is wrong", "解码步不对"),
    ("A call with one new token gives other logits than one pass over the whole text. The check "
     "did not find the cause.",
     "输入一个新 token 时，得到的 logits 与整段计算的结果不一致。检查没有找到具体的原因。"),
)
CHUNK = Mistake(
    "cached_chunk_differs", ("Several new tokens are wrong", "一次输入多个新 token 时不对"),
    ("A call with several new tokens gives other logits than one pass over the whole text. The "
     "check did not find the cause.",
     "一次输入多个新 token 时，得到的 logits 与整段计算的结果不一致。检查没有找到具体的原因。"),
)
LAYERS = Mistake(
    "cached_layers_differ", ("The cache is wrong with several layers", "有多层时缓存不对"),
    ("The cache gives the correct logits with one layer, and wrong ones with two. The check did "
     "not find the cause.",
     "只有一层时，使用缓存得到的 logits 是正确的，有两层时就不对。检查没有找到具体的原因。"),
)
# fmt: on
SLIPS = {
    "cache ignored": IGNORED,
    "only the new kept": NOT_EXTENDED,
    "only the prefill kept": NOT_EXTENDED,
    "positions restart": RESTARTED,
    "query positions restart": RESTARTED,
    "start one late": MISCOUNTED,
    "start one early": MISCOUNTED,
    "start from the heads": MISCOUNTED,
    "start from the pair": MISCOUNTED,
    "rotated again": ROTATED_AGAIN,
    "stored before rotating": NEVER_ROTATED,
    "top left": masks.ALIGNED_TOP_LEFT,
    "no mask with a cache": FUTURE_VISIBLE,
    "cache last": attention.CACHE_AFTER_NEW,
    "first layer's entry": SHARED,
    "last layer's entry": SHARED,
    "start from the first layer": SHARED,
}


@dataclass(frozen=True)
class CachedReference(Reference):
    """Each call continues the text of the one before."""

    cache: dict[str, tuple[Tensor, Tensor]] = field(default_factory=dict)
    earlier: dict[str, tuple[Tensor, Tensor]] = field(default_factory=dict)  # before this call

    def __call__(self, ids: Tensor) -> Tensor:
        self.earlier.update(self.cache)
        return super().__call__(ids)

    def entry(self, at: str) -> tuple[Tensor, Tensor]:
        layers = list(self.earlier)
        wrong = {"first layer's entry": layers[0], "last layer's entry": layers[-1]}
        return self.earlier[self.either(at, wrong)]

    def mask(self, n_queries: int, n_keys: int) -> Tensor:
        everything = torch.ones(n_queries, n_keys, dtype=torch.bool)
        if self.slip == "no mask with a cache" and n_keys > n_queries:
            return everything
        return everything.tril(0 if self.slip == "top left" else n_keys - n_queries)

    def with_positions(self, q: Tensor, k: Tensor, v: Tensor, at: str) -> list[Tensor]:
        is_prefill = at not in self.cache or self.slip == "cache ignored"
        old_k, old_v = (k[:, :, :0], v[:, :, :0]) if is_prefill else self.entry(at)
        n = old_k.shape[2]
        starts = {
            "positions restart": 0,
            "start one late": n + 1,
            "start one early": n - 1,
            "start from the heads": k.shape[1],
            "start from the pair": 2,
            "start from the first layer": next((old.shape[2] for old, _ in self.cache.values()), 0),
        }
        start = starts.get(self.slip, n) if n else 0
        q = self.rotate(q, 0 if self.slip == "query positions restart" else start)
        new_k = self.rotate(k, start)
        old_k = self.rotate(old_k) if self.slip == "rotated again" else old_k
        order = -1 if self.slip == "cache last" else 1
        keys, values = (torch.cat(pair[::order], dim=2) for pair in ([old_k, new_k], [old_v, v]))
        kept = {
            "only the new kept": (new_k, v),
            "only the prefill kept": (old_k, old_v) if n else (new_k, v),
            "stored before rotating": (torch.cat([old_k, k], dim=2), values),
        }
        self.cache[at] = kept.get(self.slip, (keys, values))
        return [q, keys, values]


def step(model: Answer, ids: Tensor, cache: Any) -> tuple[Any, Any]:
    try:
        pair = model(ids.clone(), cache)
    except TypeError as error:
        if failing_line(error) is None:  # it was the call itself that failed
            raise Fault(NO_PAIR, *describe_error(error)[1:]) from None
        raise
    if pair is None or pair is ...:
        require_one_output(pair)
    if not (isinstance(pair, tuple | list) and len(pair) == 2 and hasattr(pair[0], "shape")):
        raise Fault(NO_PAIR)
    got, wanted = read_numbers(pair[0]).shape, (*ids.shape, 50)
    if got != wanted and (got[:1], got[-1:]) == (wanted[:1], wanted[-1:]):
        raise Fault(OTHER_ROWS, got=got, wanted=wanted)
    return pair[0], pair[1]


def continued(model: Answer, checkpoint: Checkpoint, pieces: Sequence[Tensor]) -> Iterator[Tensor]:
    cache = None
    for ids in pieces:
        logits, cache = step(model, ids, cache)
        yield read_logits(logits, checkpoint, ids)


def first_difference(model: Answer, checkpoint: Checkpoint, pieces: Sequence[Tensor]) -> int | None:
    """The first call whose logits are not those of one pass over the whole text."""
    whole = Reference(*checkpoint)(torch.cat(list(pieces), dim=1))
    wanted = whole.split([ids.shape[1] for ids in pieces], dim=1)
    pairs = zip(continued(model, checkpoint, pieces), wanted, strict=True)
    return next((n for n, pair in enumerate(pairs) if not same(*pair)), None)


def cause(
    answer: Answer, checkpoint: Checkpoint, pieces: Sequence[Tensor], unknown: Mistake | None = None
) -> Fault:
    """The last of the pieces is the first that goes wrong."""
    results = list(continued(model_from(answer, checkpoint), checkpoint, pieces))
    for slip, mistake in SLIPS.items():
        if all(map(same, results, map(CachedReference(*checkpoint, slip), pieces))):
            return Fault(mistake)
    lengths = [ids.shape[1] for ids in pieces]
    wanted = Reference(*checkpoint)(torch.cat(list(pieces), dim=1))[:, -lengths[-1] :]
    keys = ["num_hidden_layers", "hidden_size", "num_attention_heads", "num_key_value_heads"]
    listed = ", ".join(f"{key} = {checkpoint[1][key]}" for key in keys)
    trial = tr(
        f"The trial has {listed}. The numbers of tokens in its calls are {lengths}, and only the "
        f"last call is wrong.",
        f"这次试验的配置是 {listed}。各次调用依次输入 {lengths} 个 token，只有最后一次不对。",
    )
    mistake = unknown or (CHUNK if lengths[-1] > 1 else STEP)
    return Fault(mistake, trial, largest_error(results[-1], wanted))


def in_two_calls(model: Answer, ids: Tensor) -> Tensor:
    """A prefill and a chunk may each have a mask of their own."""
    first, cache = step(model, ids[:, :2], None)
    return torch.cat([first, step(model, ids[:, 2:], cache)[0]], dim=1)


class WithoutCache(nn.Module):
    """With no cache the answer is a `my_llama`, and its mistakes are explained in the same way."""

    def __init__(self, answer: Answer, weights: dict[str, Tensor], config: dict[str, Any]) -> None:
        super().__init__()
        self.model = model_from(answer, (weights, config))

    def forward(self, ids: Tensor) -> Any:
        return step(self.model, ids, None)[0]


def cost_of_a_step(model: Answer, n_cached: int) -> int:
    ids = torch.randint(50, (2, n_cached + 1))
    cache = step(model, ids[:, :-1], None)[1]
    return count_multiplications(partial(step, model, ids[:, -1:], cache))


def continues_the_text(answer: Answer) -> None:
    pieces = torch.randint(50, (3, sum(CALLS))).split(CALLS, dim=1)
    smaller = {"width": 36, "n_heads": 3, "n_kv_heads": 1, "rope_theta": 30}
    checkpoints = [random_llama(n_layers=1), random_llama(n_layers=1, **smaller), random_llama()]
    for checkpoint in checkpoints:
        model = model_from(answer, checkpoint)
        if (n := first_difference(model, checkpoint, pieces)) is not None:
            has_one_layer = checkpoint[1]["num_hidden_layers"] == 1
            raise cause(answer, checkpoint, pieces[: n + 1], None if has_one_layer else LAYERS)
    if first_difference(model, checkpoint, other := pieces[::-1]) is not None:
        alone = first_difference(model_from(answer, checkpoint), checkpoint, other)
        raise Fault(STALE) if alone is None else cause(answer, checkpoint, other[: alone + 1])


def examine(answer: Answer) -> Iterator[Text]:
    prefill = partial(WithoutCache, answer)
    list(first_wrong_part.examine(random_llama, OTHER_LLAMAS, LLAMA_SLIPS, prefill))
    continues_the_text(answer)
    model = model_from(answer, random_llama())
    early, late = cost_of_a_step(model, 1), cost_of_a_step(model, 15)
    if late > MOST_GROWTH * early:
        raise Fault(RECOMPUTED, ratio=late / max(early, 1))
    one_layer = model_from(answer, random_llama(n_layers=1))
    yield from fill_warning(partial(in_two_calls, one_layer), torch.randint(50, (2, 7)))


def one_step(answer: Answer) -> None:
    pieces = torch.randint(50, (2, 4)).split([3, 1], dim=1)
    list(continued(model_from(answer, checkpoint := random_llama()), checkpoint, pieces))


EXERCISES = [
    DesignExercise(
        id="my_cached_llama",
        notebook=NOTEBOOK,
        number=18,
        added_later=True,
        name=("A KV cache", "KV 缓存"),
        hints=[
            (
                "Start with the attention. Let it take the layer's earlier keys and values, and "
                "return the longer ones together with its output. The whole cache can be a list "
                "with one such pair per layer.",
                "先修改注意力：让它接受本层先前的键和值，并把加长后的键和值与输出一起返回。"
                "整个缓存可以是一个列表，每层存放一对键和值。",
            ),
            (
                "Let n be the number of cached tokens. Rotate the new q and k for the positions n, "
                "n + 1, and so on. Then join the cached k and v to the new ones along the sequence "
                "axis, with the cached ones first.",
                "设缓存里有 n 个 token。按位置 n、n + 1 等旋转新的 q 和 k，"
                "再沿序列维把缓存的 k、v 与新的 k、v 拼接，缓存的在前。",
            ),
            (
                "The mask has a row for each new token and a column for every token. `tril(n)` "
                "leaves the visible entries. `is_causal=True` is wrong here, as lesson 6 showed.",
                "掩码的每一行对应一个新 token，各列对应全部 token。`tril(n)` 留下的就是可见的位置。"
                "第 6 课讲过，这里不能使用 `is_causal=True`。",
            ),
        ],
        parameters=["weights", "config"],
        examine=examine,
        sample=one_step,
        checked=(
            "a prefill, decode steps and a chunk against one whole pass; a second text; earlier "
            "tokens are not computed again",
            "预填充、逐个解码和一次输入多个 token，结果都与整段计算一致；换一段文本仍然正确；"
            "先前的 token 没有被重新计算",
        ),
        faults=[
            *faults.FAULTS,
            *LLAMA_SLIPS.values(),
            *SLIPS.values(),
            *(SHAPE, NO_PAIR, OTHER_ROWS, STALE, RECOMPUTED, STEP, CHUNK, LAYERS),
        ],
        forbidden=OUR_PARTS,
    )
]
