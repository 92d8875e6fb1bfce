import pytest
import torch
from transformers import AutoTokenizer

from lecture_lib import load_pretrained, load_tokenizer
from lecture_lib.commands.download import LESSON_CHECKPOINTS
from tests.pretrained.oracle import assert_same_model, reference
from tests.sampled import exhaustive

pytestmark = [pytest.mark.hub, pytest.mark.slow]
TEXTS = [
    "translate English to German: The old lighthouse keeper counted the ships every night.",
    "我今天吃了一个苹果，然后去苹果公司上班。The shop opens at nine.",
]
FAMILIES = ["gpt2", "llama", "gpt_neox", "bert", "t5", "openai-gpt"]
CHECKPOINTS = list(zip(LESSON_CHECKPOINTS, FAMILIES, strict=True))


@pytest.mark.parametrize(
    ("name", "family"), CHECKPOINTS[:2] + [exhaustive(*pair) for pair in CHECKPOINTS[2:]]
)
def test_matches_transformers(name, family, two_threads):
    tokenizer = load_tokenizer(name)
    rows = [tokenizer.encode(text).ids for text in TEXTS]
    assert rows == AutoTokenizer.from_pretrained(name)(TEXTS)["input_ids"]
    ids = torch.tensor([row[: min(map(len, rows))] for row in rows])
    assert_same_model(load_pretrained(name), reference(name, family), ids)
