"""Do a cached step's queries or keys differ from those of a whole pass only by a rotation?"""

from contextlib import suppress
from dataclasses import dataclass

import torch
from torch import Tensor

from lecture_lib.language import tr
from lecture_lib.probing.attention_scores import ScoreWatcher, Site
from lecture_lib.probing.comparing import Call
from lecture_lib.probing.operations import can_watch, step_by_step
from lecture_lib.probing.outputs import CannotProbe
from lecture_lib.probing.subject import Subject


@dataclass(frozen=True)
class Attending:
    queries: Tensor  # (batch * n_heads, n_queries, d_k)
    keys: Tensor  # (batch * n_heads, n_keys, d_k)

    @property
    def scores(self) -> Tensor:
        return self.queries @ self.keys.mT


class QueriesAndKeys(ScoreWatcher):
    def __init__(self, subject: Subject) -> None:
        super().__init__(subject)
        self.products: dict[Site, Attending] = {}
        self.layers: dict[Site, Attending] = {}  # the products that reach a softmax

    def on_product(self, site: Site, factors: list[Tensor], result: Tensor) -> None:
        if site.name == "bmm":
            left, right = (factor.to("cpu", torch.float64, copy=True) for factor in factors)
            self.products[site] = Attending(left, right.mT)

    def on_softmax(self, site: Site, scores: Tensor) -> None:
        if site in self.products:
            self.layers[site] = self.products[site]


def attention_layers(subject: Subject, call: Call) -> list[Attending]:
    if not can_watch():
        return []
    watcher = QueriesAndKeys(subject)
    subject.enter(subject.mode)
    subject.run(step_by_step(watcher, call.forward), call.x)
    return list(watcher.layers.values())


def is_close(a: Tensor, b: Tensor, tolerance: float) -> bool:
    return bool((a - b).norm() <= tolerance * a.norm())


def is_rotated(a: Tensor, b: Tensor, tolerance: float) -> bool:
    """Whether b is a with its pairs of features rotated, by the same angles in all rows and heads.

    Both are (batch * n_heads, n_tokens, d_k). Models pair their features in several ways, but a
    pair keeps its length: what one feature's square gains, its partner's loses.
    """
    gains = (b.square() - a.square()).flatten(0, 1).T  # (d_k, n_vectors)
    partners = torch.cdist(gains, -gains).argmin(dim=1)
    a, b = (torch.complex(x, x[..., partners]) for x in (a, b))
    rotation = (b * a.conj()).sum(dim=0).sgn()  # (n_tokens, d_k)
    return is_close(a * rotation, b, tolerance)


def aligned(
    whole: Attending, step: Attending, start: int, end: int, seq_len: int
) -> tuple[Attending, Attending] | None:
    """Both, cut down to the queries and keys of the step. None if their shapes do not fit."""
    if len(whole.queries) != len(step.queries) or whole.queries.shape[1] % seq_len:
        return None
    # With grouped-query attention, the queries of several heads may follow one another.
    queries = whole.queries.unflatten(1, (-1, seq_len))[:, :, start:end].flatten(1, 2)
    if queries.shape != step.queries.shape or whole.keys.shape[1] < end:
        return None
    n_keys = min(end, step.keys.shape[1])  # a window holds fewer, and a static cache has room left
    wanted = Attending(queries, whole.keys[:, end - n_keys : end])
    return wanted, Attending(step.queries, step.keys[:, :n_keys])


def rotary_cause(subject: Subject, whole: Call, pieces: Call, start: int) -> str:
    """For the last piece, from `start` on. It judges the first layer whose scores are wrong."""
    end, tolerance = pieces.x.shape[1], max(1e-4, 4 * subject.eps)
    with suppress(CannotProbe):
        wanted = attention_layers(subject, whole)
        got = attention_layers(subject, pieces)[-len(wanted) :]
        for layers in zip(wanted, got, strict=False):
            pair = aligned(*layers, start, end, whole.x.shape[1])
            if pair is None:
                break
            if not is_close(pair[0].scores, pair[1].scores, tolerance):
                return describe(*pair, end - start, tolerance)
    return ""


def describe(wanted: Attending, got: Attending, n_new: int, tolerance: float) -> str:
    parts = {
        tr("the new queries", "新的查询"): (wanted.queries, got.queries),
        tr("the new keys", "新的键"): (wanted.keys[:, -n_new:], got.keys[:, -n_new:]),
        tr("the cached keys", "缓存里的键"): (wanted.keys[:, :-n_new], got.keys[:, :-n_new]),
    }
    wrong = {name: pair for name, pair in parts.items() if not is_close(*pair, tolerance)}
    if not wrong or not all(is_rotated(*pair, tolerance) for pair in wrong.values()):
        return ""
    names = tr(" and ", "和").join(wrong)
    return tr(
        f"In this step, {names} are rotated by other angles than in a whole pass, and are "
        "otherwise the same. With rotary position embedding (RoPE), rotate each query and key "
        "exactly once, by its own position in the whole sequence.",
        f"在这一步里，{names}与一次算完整条序列时相比，只有旋转的角度不同。"
        "使用旋转位置编码（RoPE）时，每个查询和键都应当按它在整条序列中的位置旋转，而且只旋转一次。",
    )
