"""Reading an answer as numbers, comparing it, and writing it out for feedback."""

import unicodedata
from typing import Any

import numpy as np
import torch
from torch import Tensor

from lecture_lib.display.matrices import matrix_html
from lecture_lib.grading.exercise import Mistake
from lecture_lib.grading.result import Exhibit
from lecture_lib.language import tr

MAX_ENTRIES = 1_000_000
MAX_DIMENSIONS = 8
MAX_SHOWN = 16  # feedback writes out no tensor with more entries
NOT_BOOLEAN = Mistake(
    "mask_not_boolean",
    ("A mask with values other than True and False", "掩码里有 True、False 以外的值"),
    (
        "A mask here holds only True and False (or 1 and 0), where True means 'may be seen'. Yours "
        "holds other values. −∞ belongs in the scores, and conditions are joined with `&`.",
        "这里的掩码只能含 True 和 False（或 1 和 0），True 表示“可以看”。你的掩码里还有别的值。"
        "−∞ 是填进分数里的，不放在掩码里；两个条件要用 `&` 连接。",
    ),
)


class Unreadable(Exception):
    """An answer of the wrong kind. The message is for the student."""

    def __init__(self, message: str, mistake: Mistake | None = None) -> None:
        super().__init__(message)
        self.mistake = mistake


def read_numbers(value: Any) -> np.ndarray:
    """A float64 copy of a number, a tensor, an array or nested lists of them."""
    try:
        numbers = to_array(value, MAX_DIMENSIONS)
    except (TypeError, ValueError, RuntimeError, OverflowError):
        kind = type(value).__name__
        raise Unreadable(
            tr(
                f"I need numbers (a tensor, an array, or lists with rows of equal length), and "
                f"cannot read this `{kind}` that way.",
                f"这里需要数值（张量、数组，或各行等长的列表），而这个 `{kind}` 读不成数值。",
            )
        ) from None
    return numbers


def to_array(value: Any, depth: int) -> np.ndarray:
    if isinstance(value, Tensor):
        if value.is_complex() or value.numel() > MAX_ENTRIES:
            raise ValueError
        value = value.detach().cpu().double().numpy()
    elif isinstance(value, list | tuple | range):
        if depth == 0 or len(value) > MAX_ENTRIES:
            raise ValueError
        value = [to_array(item, depth - 1) for item in value]
    elif hasattr(value, "__float__") and not isinstance(value, np.ndarray | np.generic):
        value = float(value)  # such as a Fraction
    array = np.asarray(value)
    if array.dtype.kind not in "biuf" or array.size > MAX_ENTRIES:
        raise ValueError
    return array.astype(np.float64)


def read_mask(value: Any) -> np.ndarray:
    numbers = read_numbers(value)
    if not np.isin(numbers, (0, 1)).all():
        raise Unreadable(tr(*NOT_BOOLEAN.advice), NOT_BOOLEAN if numbers.ndim else None)
    return numbers


def agree(got: np.ndarray, wanted: np.ndarray, tolerance: float) -> bool:
    """Same shape, with no broadcasting, and close values. NaN in `wanted` allows anything."""
    if got.shape != wanted.shape:
        return False
    # A search compares thousands of wrong results, and one entry is enough to reject most.
    if got.size and abs(got.item(-1) - wanted.item(-1)) > tolerance * (1 + abs(wanted.item(-1))):
        return False
    close = np.isclose(got, wanted, rtol=tolerance, atol=tolerance)
    return bool((close | np.isnan(wanted)).all())


def write(value: Any) -> str:
    """A short form that is the same on every machine."""
    if isinstance(value, Tensor) and value.dtype == torch.bool:
        value = value.int()
    if isinstance(value, Tensor | np.ndarray):
        if np.prod(value.shape) > MAX_SHOWN:
            return tr(
                f"a tensor of shape {tuple(value.shape)}", f"形状为 {tuple(value.shape)} 的张量"
            )
        value = value.tolist()
    if isinstance(value, list):
        return f"[{', '.join(map(write, value))}]"
    if isinstance(value, float):
        return (
            f"{round(value, 4) + 0.0:.10g}" if abs(value) > 5e-4 else f"{round(value, 6) + 0.0:g}"
        )
    return repr(value)


def wrong_shape(got: np.ndarray, wanted: np.ndarray) -> str:
    return shape_advice(str(got.shape), str(wanted.shape))


def shape_advice(got: str, wanted: str) -> str:
    def describe(shape: str) -> str:
        if shape == "()":
            return tr("a single number", "单个数")
        return tr(f"shape {shape}", f"形状 {shape}")

    return tr(
        f"Start with the shape: I expected {describe(wanted)} and got {describe(got)}.",
        f"先看形状：应当是{describe(wanted)}，得到的却是{describe(got)}。",
    )


def mask_pictures(wanted: np.ndarray, got: np.ndarray) -> Exhibit:
    """The expected mask beside the student's. Leading dimensions become separate grids."""
    titles = tr("expected", "应当是"), tr("yours", "你的")
    grids = [m.reshape(-1, *np.atleast_2d(m).shape[-2:]) != 0 for m in (wanted, got)]
    html = "".join(
        "<div>"
        + "".join(matrix_html(grid, title=title) for title, grid in zip(titles, pair, strict=True))
        + "</div>"
        for pair in zip(*grids, strict=True)
    )
    return Exhibit("", html, held_back=True)


def first_wrong_cell(wanted: np.ndarray, got: np.ndarray) -> str:
    """One cell, so that the rest of the mask is still the student's to work out."""
    place = [int(index) for index in np.argwhere(wanted != got)[0]]
    yours, right = bool(got[*place]), bool(wanted[*place])
    return tr(
        f"One wrong cell is {place}, counting from 0: yours is {yours}, and it should be {right}.",
        f"错的格子之一是 {place}（从 0 数起）：你的是 {yours}，应当是 {right}。",
    )


def columns(text: str) -> int:
    """A Chinese character is two columns wide in a terminal."""
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else 1 for c in text)
