"""Reading a student's own prompts and answers, from JSON Lines or CSV."""

import csv
import io
import json
import os
import random
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from lecture_lib.experiments.text import read_text
from lecture_lib.finetuning.chat import Pair
from lecture_lib.language import tr

PROMPT_NAMES = ("prompt", "question", "instruction", "input", "user", "提示", "问题", "输入")
ANSWER_NAMES = ("answer", "response", "completion", "output", "assistant", "回答", "答案", "输出")


class BadRow(ValueError):
    def __init__(self, line: int, english: str, chinese: str) -> None:
        super().__init__(tr(f"line {line}: {english}", f"第 {line} 行：{chinese}"))


def load_pairs(path: str | os.PathLike[str], *, encoding: str | None = None) -> list[Pair]:
    """(prompt, answer) for each row of a JSON Lines or CSV file of at most 10 MB."""
    file = Path(path).expanduser()
    text = re.sub(r"\r+\n|\r", "\n", read_text(file, encoding))
    is_json = file.suffix.lower() in (".jsonl", ".json") or text.lstrip().startswith("{")
    try:
        pairs = [pair_from(*row) for row in (json_rows(text) if is_json else csv_rows(text))]
        if not pairs:
            raise ValueError(tr("it holds no prompt and answer.", "里面没有任何问答对。"))
    except ValueError as error:
        raise ValueError(tr(f"{file.name}, {error}", f"{file.name}，{error}")) from None
    return pairs


def split_pairs(pairs: Sequence[Pair]) -> tuple[list[Pair], list[Pair]]:
    """Pairs to train on, and a held-out tenth of at most 50. No prompt is in both."""
    prompts = list(dict.fromkeys(prompt for prompt, _ in pairs))
    if len(prompts) < 2:
        raise ValueError(
            tr(
                "There must be at least two different prompts, so that one can be held out.",
                "至少要有两个不同的提示，才能留出一个用于测试。",
            )
        )
    held_out = random.Random(0).sample(prompts, min(max(len(prompts) // 10, 1), 50))
    answers = dict(pairs)
    return [p for p in pairs if p[0] not in held_out], [(p, answers[p]) for p in held_out]


def plain(name: str) -> str:
    return name.strip().casefold()


def json_rows(text: str) -> Iterator[tuple[int, dict[str, Any]]]:
    """Objects one after another. They may also be spread over lines, or stand in one list."""
    decoder, between = json.JSONDecoder(), re.compile(r"[\s,\[\]]*")
    line, place, counted = 1, 0, 0
    while (place := between.match(text, place).end()) < len(text):  # type: ignore[union-attr]
        line, counted = line + text.count("\n", counted, place), place
        try:
            row, place = decoder.raw_decode(text, place)
        except (json.JSONDecodeError, RecursionError) as error:
            reason = getattr(error, "msg", "too deeply nested")
            raise BadRow(
                line, f"this is not JSON ({reason}).", f"这不是合法的 JSON（{reason}）。"
            ) from None
        if not isinstance(row, dict):
            example = '{"prompt": "...", "answer": "..."}'
            raise BadRow(line, f"a row must look like {example}.", f"每一行应当形如 {example}。")
        yield line, turns_of(line, row["messages"]) if "messages" in row else row


def turns_of(line: int, messages: Any) -> dict[str, Any]:
    turns = messages if isinstance(messages, list) else []
    if [isinstance(turn, dict) and turn.get("role") for turn in turns] != ["user", "assistant"]:
        raise BadRow(
            line,
            "`messages` must be one turn of the user and then one of the assistant.",
            "`messages` 必须是用户的一轮，加上助手的一轮。",
        )
    return {turn["role"]: turn.get("content") for turn in turns}


def is_header(cells: Sequence[str]) -> bool:
    names = set(map(plain, cells))
    return not names.isdisjoint(PROMPT_NAMES) and not names.isdisjoint(ANSWER_NAMES)


def find_header(lines: Sequence[str]) -> tuple[int, str]:
    """Its index, and the separator that splits it. A title may stand above it."""
    for index, line in enumerate(lines[:20]):
        for separator in ",;\t|，":
            if is_header(
                next(csv.reader([line[:10_000]], delimiter=separator, skipinitialspace=True))
            ):
                return index, separator
    raise ValueError(
        tr(
            "it has no header row with the columns `prompt` and `answer`.",
            "没有找到含有 `prompt` 和 `answer`（或“问题”和“回答”）两列的表头。",
        )
    )


def csv_rows(text: str) -> Iterator[tuple[int, dict[str, Any]]]:
    lines = io.StringIO(text).readlines()
    start, separator = find_header(lines)
    reader = csv.reader(lines[start:], delimiter=separator, skipinitialspace=True, strict=True)
    line = start + 1
    header: list[str] = []
    try:
        for cells in reader:
            header = header or [plain(cell) for cell in cells]
            if "".join(cells).strip() and list(map(plain, cells)) != header:
                yield line, by_column(line, header, cells, separator)
            line = start + reader.line_num + 1
    except csv.Error as error:
        raise BadRow(
            line,
            f"this is not CSV ({error}). Close each quotation mark, and double one inside a text.",
            f'这不是合法的 CSV（{error}）。引号必须成对，文本中的引号要写成 ""。',
        ) from None


def by_column(line: int, header: list[str], cells: list[str], separator: str) -> dict[str, Any]:
    named = [name for name in header if name in PROMPT_NAMES + ANSWER_NAMES]
    if len(set(named)) < len(named):
        raise ValueError(tr("its header names a column twice.", "表头里有重名的列。"))
    n_columns = max(n for n, name in enumerate(header, start=1) if name)
    if "".join(cells[n_columns:]).strip():
        raise BadRow(
            line,
            f"it has more cells than the header. Put a text that contains {separator!r} in quotes.",
            f"这一行的单元格比表头多。含有 {separator!r} 的文本要放在引号里。",
        )
    return dict(zip(header, cells, strict=False))


def text_under(line: int, row: dict[str, Any], names: Sequence[str]) -> str:
    values = {name: row[name] for name in names if row.get(name) is not None}
    for name, value in values.items():
        if isinstance(value, bool) or not isinstance(value, str | int | float):
            raise BadRow(line, f"`{name}` must be text.", f"`{name}` 必须是文本。")
    texts = {name: str(value).strip() for name, value in values.items() if str(value).strip()}
    if list(texts) == ["instruction", "input"]:  # a task, and the text that it is about
        return "\n".join(texts.values())
    if len(texts) > 1:
        both = " and ".join(f"`{name}`" for name in texts)
        raise BadRow(
            line, f"it has {both}. Keep one.", f"同时有 {both.replace('and', '和')}，请只留一个。"
        )
    if not texts:
        raise BadRow(line, f"its `{names[0]}` is missing or empty.", f"`{names[0]}` 缺失或为空。")
    return texts.popitem()[1]


def pair_from(line: int, row: dict[str, Any]) -> Pair:
    row = {plain(name): value for name, value in row.items()}
    return text_under(line, row, PROMPT_NAMES), text_under(line, row, ANSWER_NAMES)
