"""Finding the part of a student's GPT-2 or LLaMA that first goes wrong, from its logits alone.

The checkpoint decides which parts matter. An output matrix of zeros silences a sublayer, and a
norm with plain weights does nothing to vectors that are normalised already. So the parts are
switched on one at a time.
"""

import difflib
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cache, partial
from typing import Any, NamedTuple

import torch
import torch.nn.functional as F
from torch import Tensor, nn

from lecture_lib.experiments.random_checkpoints import Checkpoint
from lecture_lib.grading.arrays import Unreadable, agree, read_numbers, wrong_shape
from lecture_lib.grading.checks.lesson_09_build_your_own import module_warnings as warnings
from lecture_lib.grading.checks.lesson_09_build_your_own import weight_faults as faults
from lecture_lib.grading.checks.lesson_09_build_your_own.checkpoint_causes import (
    Observed,
    Slips,
    known_mistakes,
    largest_error,
    same,
    unused_input,
)
from lecture_lib.grading.checks.lesson_09_build_your_own.module_faults import SHAPE
from lecture_lib.grading.checks.lesson_09_build_your_own.module_trials import Answer, logits_in
from lecture_lib.grading.checks.lesson_09_build_your_own.reference import Reference
from lecture_lib.grading.exercise import Mistake, Text
from lecture_lib.grading.functions import require_one_output
from lecture_lib.grading.open_ended import Fault
from lecture_lib.grading.running import call, describe_error
from lecture_lib.language import tr
from lecture_lib.probing.mask_fill import finite_mask_fill

# An error about two shapes, in which the second would fit if it were transposed.
REVERSED = (
    r"Size\(\[(\d+), (\d+)\]\) from checkpoint.*Size\(\[\2, \1\]\)"
    r"|mat1 and mat2 .*\(\d+x(\d+) and \d+x\3\)"
)


class Stage(NamedTuple):
    part: Mistake
    switched_on: Sequence[str]
    about: Text


EVERYTHING = ["final norm", "positions", "attention", "ffn", "block norms"]
STAGES = [
    Stage(faults.HEAD, [], ("only the token embedding", "只有 token 嵌入")),
    Stage(faults.NORMS, ["final norm"], ("only the final norm", "只有最终归一化层")),
    Stage(
        faults.NORMS, ["block norms"], ("sublayers whose outputs are zero", "两个子层的输出都为零")
    ),
    Stage(faults.EMBEDDING, ["positions"], ("only the positions", "只有位置")),
    Stage(
        faults.ATTENTION,
        ["attention", "equal scores"],
        ("only the attention, with all scores equal", "只有注意力，且所有分数相等"),
    ),
    Stage(
        faults.ATTENTION,
        ["attention"],
        ("only the attention, once its scores are not all equal", "只有注意力，且分数不再全部相等"),
    ),
    Stage(faults.FEED_FORWARD, ["ffn"], ("only the feed-forward network", "只有前馈网络")),
    Stage(
        faults.NORMS, ["attention", "block norms"], ("attention and its norm", "注意力和它的归一化")
    ),
    Stage(
        faults.NORMS,
        ["ffn", "block norms"],
        ("the feed-forward network and its norm", "前馈网络和它的归一化"),
    ),
    Stage(
        faults.NORMS,
        ["final norm", "eps"],
        ("the final norm and a large ε", "最终归一化层和很大的 ε"),
    ),
    Stage(faults.WIRING, EVERYTHING, ("one whole block", "一个完整的块")),
    Stage(faults.NORMS, [*EVERYTHING, "eps"], ("one block and a large ε", "一个块和很大的 ε")),
]


def only(make: Callable[..., Checkpoint], parts: Sequence[str]) -> Checkpoint:
    """A checkpoint of one layer in which all other parts do nothing."""
    weights, config = make(n_layers=1, eps=0.05 if "eps" in parts else 1e-9)
    name = Reference(weights, config).name
    at = name("block").format(0)
    modules = {
        "final norm": [name("final norm")],
        "block norms": [at + name("attention norm"), at + name("ffn norm")],
        "positions": ["wpe"],
        "attention": [at + name("attention output")],
        "ffn": [at + name("ffn output")],
    }
    for part in modules.keys() - set(parts):
        for key, weight in weights.items():
            if key.rpartition(".")[0] in modules[part]:
                weight.fill_("norm" in part and key.endswith("weight"))
    for key, weight in weights.items() if "equal scores" in parts else ():  # all queries are 0
        if "q_proj" in key or "c_attn" in key:
            weight[..., : config.get("n_embd")] = 0
    table = weights[f"{name('tokens')}.weight"]
    if "final norm" in parts:  # rows that differ in size and in mean
        table.mul_(torch.linspace(2, 8, len(table))[:, None]).add_(table[:, :1].clone())
    else:
        table.copy_(F.layer_norm(table, table.shape[1:], eps=1e-12))
    return weights, config


class Trial(NamedTuple):
    stage: Stage
    checkpoint: Checkpoint
    ids: Tensor
    references: dict[Slips, Tensor]


@cache
def trials_for(
    make: Callable[..., Checkpoint], *others: tuple[tuple[str, Any], ...]
) -> list[Trial]:
    """They are kept, since most of a diagnosis is running the reference on them."""
    generator = torch.Generator().manual_seed(0)
    ids, longer = (torch.randint(50, shape, generator=generator) for shape in [(2, 7), (3, 16)])
    whole = Stage(faults.WIRING, EVERYTHING, ("several layers", "多个层"))
    trials = [Trial(stage, only(make, stage.switched_on), ids, {}) for stage in STAGES]
    trials += [Trial(whole, make(), x, {}) for x in (ids, ids[:1, :1], longer)]
    for settings in others:
        listed = ", ".join(f"{key} = {value}" for key, value in settings)
        stage = Stage(faults.OTHER_SIZES, EVERYTHING, (listed, listed))
        trials.append(Trial(stage, make(**dict(settings)), ids, {}))
    return trials


def model_from(answer: Answer, checkpoint: Checkpoint) -> Answer:
    weights, config = checkpoint
    copies = {name: weight.clone() for name, weight in weights.items()}
    model = call(answer, {"weights": copies, "config": dict(config)})
    if not callable(model):
        require_one_output(model)
        raise Unreadable(
            tr(
                "Return the module or the function itself, so that the check can call it.",
                "请返回模块或函数本身，以便检查时调用它。",
            )
        )
    return model.eval() if isinstance(model, nn.Module) else model


def logits_of(answer: Answer, checkpoint: Checkpoint, ids: Tensor) -> Tensor:
    return read_logits(model_from(answer, checkpoint)(ids.clone()), checkpoint, ids)


def read_logits(logits: Any, checkpoint: Checkpoint, ids: Tensor) -> Tensor:
    require_one_output(logits := logits_in(logits))
    got = read_numbers(logits)
    wanted = torch.empty(*ids.shape, checkpoint[1]["vocab_size"]).numpy()
    if got.shape != wanted.shape:
        raise Unreadable(wrong_shape(got, wanted), SHAPE)
    return torch.from_numpy(got).float()


def explained(answer: Answer, make: Callable[..., Checkpoint], ids: Tensor) -> Tensor:
    """The logits for an ordinary checkpoint. An exception with a known cause is named."""
    weights, config = make()
    try:
        return logits_of(answer, (weights, config), ids)
    except (KeyError, RuntimeError, ValueError) as error:
        is_grouped = "num_key_value_heads" in config and not isinstance(error, KeyError)
        is_reversed = re.search(REVERSED, str(error))
        if is_grouped and not is_reversed and runs_ungrouped(answer, make, ids):
            raise Fault(faults.GROUPS_IGNORED, *describe_error(error)) from None
        name_loading_error(error, (weights, config))
        raise


def name_loading_error(error: Exception, checkpoint: Checkpoint) -> None:
    """Raises a Fault if the exception has a known cause."""
    said, where = str(error), describe_error(error)
    if re.search(r"^'lm_head|Missing key.*head", said):
        raise Fault(faults.TIED_HEAD, *where) from None
    if isinstance(error, KeyError):
        names = [*checkpoint[0], *checkpoint[1]]
        near = difflib.get_close_matches(said.strip("'"), names, cutoff=0)
        listed = ", ".join(f"`{name}`" for name in near)
        raise Fault(faults.UNKNOWN_NAME, *where, name=said.strip("'"), near=listed) from None
    if missing := re.search(r"Missing key\(s\) in state_dict: (.*)\.", said):
        if "Unexpected key" in said:
            raise Fault(faults.NAMES_DIFFER, *where) from None
        raise Fault(faults.NOT_LOADED, *where, names=missing[1].replace('"', "`")) from None
    if re.search(REVERSED, said):
        raise Fault(faults.TRANSPOSED, *where) from None
    if "size mismatch for" in said or ("must match" in said and ".copy_(" in str(where)):
        raise Fault(faults.DOES_NOT_FIT, *where) from None


def require_loaded(answer: Answer, checkpoint: Checkpoint, x: Tensor) -> None:
    """A parameter that was not loaded differs between two builds, and so does the output."""
    one, other = (model_from(answer, checkpoint) for _ in range(2))
    first, again, of_other = (read_numbers(logits_in(m(x.clone()))) for m in (one, one, other))
    if not agree(first, again, 1e-6):
        raise Fault(faults.RANDOM)
    if not (isinstance(one, nn.Module) and isinstance(other, nn.Module)):
        return
    pairs = zip(one.named_parameters(), other.parameters(), strict=False)
    random = [f"`{name}`" for (name, a), b in pairs if not torch.equal(a, b)]
    if random and not agree(first, of_other, 1e-6):
        raise Fault(faults.NOT_LOADED, names=", ".join(random[:6] + ["…"] * (len(random) > 6)))


def runs_ungrouped(answer: Answer, make: Callable[..., Checkpoint], ids: Tensor) -> bool:
    try:
        logits_of(answer, make(n_kv_heads=6), ids)
    except (KeyError, RuntimeError, ValueError):
        return False
    return True


def examine(
    make: Callable[..., Checkpoint],
    others: Sequence[Mapping[str, Any]],
    slips: Mapping[str, Mistake],
    answer: Answer,
) -> Iterator[Text]:
    """`others` are further settings for `make`; `slips` are those of `Reference`."""
    trials = trials_for(make, *(tuple(settings.items()) for settings in others))
    explained(answer, make, ids := trials[0].ids)
    seen: list[Observed] = []
    for _, checkpoint, x, references in trials:
        try:
            seen.append(Observed(checkpoint, x, logits_of(answer, checkpoint, x), references))
        except (IndexError, KeyError, RuntimeError, ValueError):
            if all(trial.fits() for trial in seen):
                raise
            break  # the wrong logits came first, and are explained first
    first = next((n for n, trial in enumerate(seen) if not trial.fits()), None)
    if first is None:
        yield from untied_warning(answer, make, ids)
        yield from ready_made_warning(model_from(answer, make()))
        yield from fill_warning(model_from(answer, make(n_layers=1)), ids)
        return
    require_loaded(answer, make(), ids)
    known = known_mistakes(seen, first, slips)
    if known and known.mistake is not faults.NORM_WEIGHTS_IGNORED:
        raise known
    unused = unused_input(partial(logits_of, answer, ids=ids), make())
    if known and unused:  # it says which of the norms
        raise Fault(known.mistake, tr(*unused.mistake.advice).format_map(unused.details))
    raise (
        known
        or unused
        or known_mistakes(seen[first + 1 :], None, slips)
        or no_cause(trials[first].stage, seen[first])
    )


def no_cause(stage: Stage, trial: Observed) -> Fault:
    where = tr(
        f"The check did not find the cause. It first shows with {stage.about[0]}.",
        f"检查没有找到具体的原因。最早出现问题的情形是{stage.about[1]}。",
    )
    return Fault(stage.part, where, largest_error(trial.logits, trial.reference()))


def fill_warning(model: Answer, x: Tensor) -> Iterator[Text]:
    if (fill := finite_mask_fill(model, x)) and fill.within_reach:
        yield warnings.filled(warnings.FINITE_FILL, fill=fill.value)


def ready_made_warning(model: Answer) -> Iterator[Text]:
    modules = model.modules() if isinstance(model, nn.Module) else ()
    if any(type(module).__module__.startswith("transformers.models") for module in modules):
        yield (
            "a ready-made model from `transformers` does the work, and the exercise is to load "
            "the weights into your own.",
            "这些计算是 `transformers` 里现成的模型完成的，而这道题要求把权重载入你自己的模型。",
        )


def untied_warning(answer: Answer, make: Callable[..., Checkpoint], ids: Tensor) -> Iterator[Text]:
    weights, config = make()
    if "tie_word_embeddings" in config:
        head = {"lm_head.weight": torch.randn(config["vocab_size"], config["hidden_size"])}
        untied = weights | head, config | {"tie_word_embeddings": False}
        try:
            follows = same(logits_of(answer, untied, ids), Reference(*untied)(ids))
        except (KeyError, RuntimeError, ValueError, AssertionError):
            follows = False
        if not follows:
            yield (
                "many LLaMA models have an LM head of their own, `lm_head.weight`, which your "
                "code would not use.",
                "许多 LLaMA 模型有单独的语言模型头 `lm_head.weight`，你的代码不会用到它。",
            )
