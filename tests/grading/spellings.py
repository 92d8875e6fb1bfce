"""Answers as students write them, independently of the checks' own versions.

RIGHT maps an exercise to answers that must pass. WRONG maps it to (answer, mistake) pairs that
must fail, where a mistake of None means that none may be named.
"""

import math

import numpy as np
import torch
import torch.nn.functional as F

import lecture_lib as lib

INF = math.inf
sdpa = F.scaled_dot_product_attention


def s(q, k):
    return q @ k.transpose(-1, -2) / q.size(-1) ** 0.5


def looped(q, k, v, mask):
    if q.dim() > 2:
        mask = mask.expand(*q.shape[:-1], k.shape[-2])
        return torch.stack([looped(*row) for row in zip(q, k, v, mask, strict=True)])
    out = torch.zeros(len(q), v.shape[1])
    for i in range(len(q)):
        seen = {j: math.exp(q[i] @ k[j] / len(q[i]) ** 0.5) for j in range(len(k)) if mask[i, j]}
        for j, e in seen.items():
            out[i] += e / sum(seen.values()) * v[j]
    return out


def in_numpy(q, k, v, mask):
    e = np.exp(np.einsum("...id,...jd->...ij", q.numpy(), k.numpy()) / np.sqrt(q.shape[-1]))
    e = e * mask.numpy()
    return e / e.sum(-1, keepdims=True) @ v.numpy()


def in_place(q, k, v, mask):
    q /= q.shape[-1] ** 0.5
    out = (q @ k.mT).masked_fill_(mask.logical_not_(), -INF).softmax(-1) @ v
    v.zero_()
    return out


def filled(value, axis=-1):
    return lambda q, k, v, m: s(q, k).masked_fill(~m, value).softmax(axis) @ v


def scaled(scale):
    return lambda q, k, v, m: sdpa(q, k, v, m, scale=scale(q, k, v))


def normed(x, w, b, divisor):
    return (x - x.mean(-1, keepdim=True)) / divisor * w + b


def var(x, correction=0):
    return x.var(-1, keepdim=True, correction=correction)


def ms(x):
    return x.pow(2).mean(-1, keepdim=True)


def ce(logits, labels, mask):
    labels = labels.masked_fill(~mask, -100)
    return F.cross_entropy(logits.reshape(-1, logits.shape[-1]), labels.reshape(-1))


def row_loss(x, ids, m):
    logs = x.log_softmax(-1)
    return [[-logs[b, t - 1, ids[b, t]] for t in m[b].nonzero()[:, 0]] for b in range(len(m))]


def step_in_place(x, norm, sublayer):
    x += sublayer(norm(x))
    return x


def ones(new, old):
    return torch.ones(new, new + old, dtype=torch.bool)


RIGHT = {
    "three_position_mask": [
        [[True, False, False], [True, True, False], [True, True, True]],
        ((1, 0, 0), (1, 1, 0), (1, 1, 1)),
        np.tri(3),
        np.tri(3, dtype=np.uint8),
        torch.ones(3, 3, requires_grad=True).tril(),
        list(lib.causal_mask(3)),
    ],
    "three_position_output": [[1.503, 1.503], (1.504, 1.504), torch.full((2,), 1.50349)],
    "mask_reason": ["a", " A. ", "（Ａ）", ["A"]],
    "masked_attention": [
        sdpa,
        looped,
        in_numpy,
        in_place,
        *(filled(x) for x in (-INF, -1e9, -1e4, torch.finfo(torch.float32).min)),
        lambda q, k, v, m: (s(q, k) + (1 - m.float()) * -1e4).softmax(-1) @ v,
        lambda q, k, v, m: (s(q, k) + m.float().log()).softmax(-1) @ v,
        lambda q, k, v, m: F.normalize(s(q, k).softmax(-1) * m, p=1, dim=-1) @ v,
        lambda q, k, v, m: (w := s(q, k).softmax(-1) * m) / (w.sum(-1, keepdim=True) + 1e-9) @ v,
        lambda q, k, v, *, mask=None: sdpa(q.double(), k.double(), v.double(), mask).tolist(),
    ],
    "cached_mask": [
        lambda n, c: [[j <= c + i for j in range(n + c)] for i in range(n)],
        lambda n, c: np.tri(n, n + c, c),
        lambda n, c: torch.ones(n + c, n + c).tril().long()[c:],
    ],
    "split_heads": [
        lambda x, n: torch.stack(x.chunk(n, -1), 1),
        lambda x, n: x.view(*x.shape[:2], n, -1).permute(0, 2, 1, 3).contiguous(),
    ],
    "layer_norm": [
        lambda x, w, b, eps: F.layer_norm(x, w.shape, w, b, eps),
        lambda x, w, b, *, eps=1e-5: normed(x, w, b, (var(x) + eps) ** 0.5),
        lambda x, w, b, eps: normed(x, w, b, (ms(x) - x.mean(-1, True) ** 2 + eps).sqrt()),
    ],
    "rms_norm": [
        lambda x, w, eps: F.rms_norm(x, w.shape, w, eps),
        lambda x, w, eps: x.mul_((ms(x) + eps).rsqrt()).mul_(w),
    ],
    "pre_norm_step": [step_in_place],
    "post_norm_step": [lambda x, n, f: n(x.add_(f(x)))],
    "answer_only_loss": [
        lambda x, ids, m: ce(x[:, :-1], ids[:, 1:], m[:, 1:]).item(),
        lambda x, ids, m: sum(map(sum, row_loss(x, ids, m))) / m.sum(),
    ],
    "half_rms_norm": [lambda x: F.rms_norm(x.double(), x.shape[-1:], eps=1e-5)],
}

WRONG = {
    "three_position_mask": [
        (np.tri(3).T, "mask_flipped"),
        (~lib.causal_mask(3), "mask_flipped"),
        (np.tri(3, k=-1), "diagonal_hidden"),
        *((x, None) for x in (np.eye(3), np.ones((3, 3)), np.tri(3)[None], 2 * np.tri(3))),
        *((x, None) for x in (True, [], [[1], [1, 1], [1, 1, 1]], "tril", {}, len)),
        (torch.full((3, 3), -INF).triu(1), None),
    ],
    "three_position_output": [
        ([1.576, 1.576], "scale_wrong"),
        *((x, None) for x in (1.503, [1.503], [1.5, 1.5], [math.nan] * 2, ["1.503"] * 2)),
    ],
    "mask_reason": [(x, None) for x in ("AB", "E", 0, list("ABCD"), np.ones(3))],
    "masked_attention": [
        (lambda q, k, v, m: s(q, k).masked_fill(m, -INF).softmax(-1) @ v, "mask_flipped"),
        (lambda q, k, v, m: (s(q, k) + m * -1e9).softmax(-1) @ v, "mask_flipped"),
        (lambda q, k, v, m: sdpa(q, k, v, ~m), "mask_flipped"),
        (lambda q, k, v, m: filled(-1e9)(q, k, v, m.transpose(-1, -2)), "mask_flipped"),
        (lambda q, k, v, m: sdpa(q, k, v), "mask_ignored"),
        (lambda q, k, v, m: (s(q, k) * m.float()).softmax(-1) @ v, "mask_multiplied"),
        (filled(-1e-9), "mask_multiplied"),
        (lambda q, k, v, m: sdpa(q, k, v, m.float()), "mask_added_as_ones"),
        (lambda q, k, v, m: (s(q, k) - (~m).int()).softmax(-1) @ v, "mask_added_as_ones"),
        (lambda q, k, v, m: (s(q, k).softmax(-1) * m) @ v, "mask_after_softmax"),
        (lambda q, k, v, m: s(q, k).softmax(-1).where(m, -INF) @ v, "mask_after_softmax"),
        *((filled(x, axis), "softmax_wrong_axis") for x in (-INF, -1e9) for axis in (-2, 0, 1)),
        (scaled(lambda q, k, v: 1.0), "scale_wrong"),
        (scaled(lambda q, k, v: 1 / q.shape[-1]), "scale_wrong"),
        (scaled(lambda q, k, v: q.shape[-1] ** 0.5), "scale_wrong"),
        (scaled(lambda q, k, v: k.shape[-2] ** -0.5), "scale_wrong"),
        (scaled(lambda q, k, v: v.shape[-1] ** -0.5), "scale_wrong"),
        (scaled(lambda q, k, v: 2**-0.5), "scale_wrong"),
        (scaled(lambda q, k, v: 1 / 8), "scale_wrong"),
        (lambda q, k, v, m: sdpa(q, k, v, scale=1.0), "scale_wrong"),  # two mistakes at once
        (lambda q, k, v, m: sdpa(q, k, v, is_causal=True), "argument_ignored"),
        (lambda q, k, v, m: sdpa(q, k, v, m, dropout_p=0.1), "result_is_random"),
        (lambda q, k, v, m: sdpa(k, q, v, m), "order_swapped"),
        (lambda q, k, v, m: sdpa(q, k, k, m), "wrong_variable"),
        (lambda q, k, v, m: sdpa(q, k, v, m)[None], "extra_step"),
        (lambda q, k, v, m: sdpa(q, k, v, m) * 1.002, "extra_step"),
        (lambda q, k, v, m: sdpa(q, k, v, m) * math.nan, "extra_step"),
        (lambda q, k, v, m: torch.tensor([[2, 0], [0.66048, 1.33952]]), None),
        (lambda q, k, v, m: (s(q, k) + ~m * -INF).softmax(-1) @ v, "nan_produced"),
        (filled(-30), "wrong_number"),
        (lib.attention, "tuple_returned"),  # returns the weights too
        (lambda *arguments: lib.attention(*arguments)[0], "library_shortcut"),
    ],
    "cached_mask": [
        (lambda n, c: ones(n, c).tril(), "aligned_top_left"),
        (lambda n, c: lib.causal_mask(n + c)[:n], "aligned_top_left"),
        (lambda n, c: ones(n, c).triu(c + 1), "mask_flipped"),
        (lambda n, c: ones(n, c).triu(c), "mask_flipped"),
        (lambda n, c: [[j < c + i for j in range(n + c)] for i in range(n)], "diagonal_hidden"),
        (lambda n, c: ones(n, c).tril(c + 1), "off_by_one"),
        (lambda n, c: ones(n, c).tril(1), "aligned_top_left"),
        (lambda n, c: lib.causal_mask(n + c), "axis_wrong_length"),
        (ones, "future_visible"),
        (lambda n, c: lib.causal_mask(n, n + c), "library_shortcut"),
    ],
    "split_heads": [
        (lambda x, n: x.view(x.size(0), n, x.size(1), -1), "reshape_without_transpose"),
        (lambda x, n: x.view(*x.shape[:2], n, -1), "reshape_without_transpose"),
        (lambda x, n: x.view(*x.shape[:2], -1, n).permute(0, 3, 1, 2), "entries_rearranged"),
        (lambda x, n: torch.stack(x.chunk(n, -1), 1).squeeze(), "extra_step"),
    ],
    "layer_norm": [
        (lambda x, w, b, e: normed(x, w, b, (var(x, 1) + e).sqrt()), "unbiased_variance"),
        (lambda x, w, b, e: normed(x, w, b, x.std(-1, keepdim=True) + e), "unbiased_variance"),
        (lambda x, w, b, e: normed(x, w, b, var(x).sqrt() + e), "eps_outside_root"),
        (lambda x, w, b, e: F.layer_norm(x, w.shape, w, b), "wrong_number"),
        (lambda x, w, b, e: F.layer_norm(x, w.shape, w, None, e), "argument_ignored"),
        (lambda x, w, b, e: (F.layer_norm(x, w.shape, eps=e) + b) * w, "bias_before_weight"),
        (lambda x, w, b, e: F.layer_norm(x, x.shape, eps=e) * w + b, "wrong_axis"),
        (lambda x, w, b, e: normed(x, w, b, var(x).clamp(min=e).sqrt()), "wrong_number"),
        (F.layer_norm, None),  # takes other arguments
    ],
    "rms_norm": [
        (lambda x, w, e: F.layer_norm(x, w.shape, w, None, e), "mean_subtracted"),
        (lambda x, w, e: x * (var(x) + e).rsqrt() * w, "mean_subtracted"),
        (
            lambda x, w, e: w * x / (x.norm(dim=-1, keepdim=True) / len(w) ** 0.5 + e),
            "eps_outside_root",
        ),
        (lambda x, w, e: x * (ms(x) * len(w) + e).rsqrt() * w, "wrong_function"),
        (lambda x, w, e: x * (ms(x) + e).rsqrt(), "argument_ignored"),
    ],
    "pre_norm_step": [
        (lambda x, n, f: (x := n(x)) + f(x), "residual_from_normed"),
        (lambda x, n, f: n(f(x) + x), "norm_order_swapped"),
        (lambda x, n, f: f(n(x)), "step_missing"),
        (lambda x, n, f: x + f(x), "argument_ignored"),
        (lambda x, n, f: x + f(F.layer_norm(x, x.shape[-1:])), "argument_ignored"),
        (lambda x, n, f: x + f(n(n(x))), "extra_step"),
        (lambda x, n, f: lib.pre_norm(x, [(n, f)]), "library_shortcut"),
    ],
    "post_norm_step": [
        (step_in_place, "norm_order_swapped"),
        (lambda x, n, f: n(f(x)) + x, "norm_on_sublayer_output"),
        (lambda x, n, f: n(x + f(n(x))), "extra_step"),
        (lambda x, n, f: n(x) + n(f(x)), "norm_on_sublayer_output"),
    ],
    "answer_only_loss": [
        (ce, "labels_not_shifted"),
        (lib.answer_only_loss, "library_shortcut"),
        (lambda x, ids, m: ce(x[:, :-1], ids[:, 1:], m[:, :-1]), "loss_mask_off_by_one"),
        (lambda *a: np.mean([np.mean(row) for row in row_loss(*a)]), "mean_of_means"),
        (lambda x, ids, m: lib.next_token_loss(x, ids), "argument_ignored"),
        (
            lambda x, ids, m: lib.token_losses(x, ids).mul(m[:, 1:]).mean(),
            "divided_by_all_positions",
        ),
        (lambda x, ids, m: lib.answer_only_loss(x, ids, m & (ids != 0)), "wrong_option"),
        (lambda x, ids, m: lib.answer_only_loss(x, ids, m.cumsum(1) > 0), "extra_step"),
        (
            lambda x, ids, m: lib.answer_only_loss(x.softmax(-1), ids, m),
            "softmax_before_cross_entropy",
        ),
        (lambda x, ids, m: lib.answer_only_loss(x, ids, m)[None], "extra_step"),
    ],
    "real_token_mask": [(lambda ids, end: ~ids.eq(end), "padding_found_by_id")],
    "half_rms_norm": [(lambda x: x / (ms(x).float() + 1e-5).sqrt() * 1.1, "cast_missing")],
}
