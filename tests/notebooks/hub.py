"""Which notebooks need checkpoints from the Hugging Face hub."""

import re

LOADERS = re.compile(r"\b(load_pretrained|load_tokenizer|Checkpoint|published)\(")


def loads_checkpoints(cells):
    return any(map(LOADERS.search, cells))
