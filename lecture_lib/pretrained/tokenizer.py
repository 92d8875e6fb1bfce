"""`load_tokenizer`: a checkpoint's own way of turning text into ids and back."""

from pathlib import Path
from typing import Any

from tokenizers import AddedToken, Tokenizer, decoders, normalizers, pre_tokenizers, processors
from tokenizers.models import BPE, WordPiece

from lecture_lib.pretrained.files import read_json, tokenizer_files
from lecture_lib.pretrained.hub import Name

BERT_TOKENS = {
    f"{role}_token": f"[{role.upper()}]" for role in ("unk", "cls", "sep", "pad", "mask")
}
TOKEN_FLAGS = ("single_word", "lstrip", "rstrip", "normalized", "special")
# The classes whose rules are known, for a checkpoint that brings only its vocabulary.
CLASSES = {"vocab.txt": ("Bert",), "vocab.json": ("GPT2", "GPTNeoX")}


def load_tokenizer(name_or_folder: Name) -> Tokenizer:
    """A `tokenizers.Tokenizer`: `.encode(text).ids` and `.decode(ids)`. It never cuts or pads."""
    folder, files = tokenizer_files(name_or_folder)
    settings = read_json(folder / "special_tokens_map.json", optional=True)
    settings |= read_json(folder / "tokenizer_config.json", optional=True)
    if settings.get("auto_map"):
        raise ValueError("The tokenizer's auto_map asks for remote code, which is never run.")
    try:
        if files[0].name == "tokenizer.json":
            tokenizer = Tokenizer.from_str(files[0].read_text(encoding="utf-8-sig"))
        else:
            tokenizer = from_vocabulary(files, settings)
    except Exception as error:  # tokenizers raises nothing more specific
        raise ValueError(f"{' with '.join(map(str, files))} cannot be used: {error}") from None
    follow_settings(tokenizer, settings)
    tokenizer.no_truncation()
    tokenizer.no_padding()
    return tokenizer


def follow_settings(tokenizer: Tokenizer, settings: dict[str, Any]) -> None:
    """Where tokenizer_config.json and tokenizer.json disagree, the first is right."""
    if isinstance(tokenizer.normalizer, normalizers.BertNormalizer):
        for ours, theirs in [
            ("lowercase", "do_lower_case"),
            ("strip_accents", "strip_accents"),
            ("handle_chinese_chars", "tokenize_chinese_chars"),
        ]:
            if settings.get(theirs) is not None:
                setattr(tokenizer.normalizer, ours, settings[theirs])
    if isinstance(tokenizer.pre_tokenizer, pre_tokenizers.ByteLevel):
        given = settings.get("add_prefix_space")
        if given is not None:
            tokenizer.pre_tokenizer.add_prefix_space = given
    is_t5 = str(settings.get("tokenizer_class")).startswith("T5Tokenizer")
    if is_t5 and isinstance(tokenizer.pre_tokenizer, pre_tokenizers.Metaspace):
        # Some files would make a token of a trailing space, which T5 never saw in training.
        steps = [pre_tokenizers.WhitespaceSplit(), tokenizer.pre_tokenizer]
        tokenizer.pre_tokenizer = pre_tokenizers.Sequence(steps)


def from_vocabulary(files: list[Path], settings: dict[str, Any]) -> Tokenizer:
    folder = files[0].parent
    config = read_json(folder / "config.json", optional=True)
    named = settings.get("tokenizer_class") or config.get("tokenizer_class")
    kind = str(named or config.get("model_type", "")).lower().replace("_", "")
    kind = kind.removesuffix("fast").removesuffix("tokenizer")
    if kind and kind not in map(str.lower, CLASSES[files[0].name]):
        raise ValueError(f"the rules of {named or kind} are not known; it needs a tokenizer.json")
    if files[0].name == "vocab.txt":
        settings = BERT_TOKENS | settings
        tokenizer = word_pieces(files[0], settings)
    else:
        settings = {"eos_token": "<|endoftext|>"} | settings
        tokenizer = byte_pairs(files[0], files[1], settings)
        if kind == "gptneox":
            tokenizer.normalizer = normalizers.NFC()
    add_tokens(tokenizer, folder, settings)
    return tokenizer


def word_pieces(vocabulary: Path, settings: dict[str, Any]) -> Tokenizer:
    lines = vocabulary.read_text(encoding="utf-8-sig").removesuffix("\n").split("\n")
    ids = {token: index for index, token in enumerate(lines)}
    unk, cls, sep = (content(settings[key]) for key in ("unk_token", "cls_token", "sep_token"))
    if absent := [token for token in (unk, cls, sep) if token not in ids]:
        raise ValueError(f"it lacks {', '.join(absent)}")
    tokenizer = Tokenizer(WordPiece(ids, unk_token=unk))
    tokenizer.normalizer = normalizers.BertNormalizer()
    tokenizer.pre_tokenizer = pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing((sep, ids[sep]), (cls, ids[cls]))
    tokenizer.decoder = decoders.WordPiece()
    return tokenizer


def byte_pairs(vocabulary: Path, merges: Path, settings: dict[str, Any]) -> Tokenizer:
    lines = merges.read_text(encoding="utf-8-sig").split("\n")
    pairs = [tuple(line.split()) for line in lines if line and not line.startswith("#version")]
    tokenizer = Tokenizer(BPE(read_json(vocabulary), pairs))  # type: ignore[arg-type]
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    if settings.get("add_eos_token"):
        raise ValueError("add_eos_token is not supported without a tokenizer.json")
    if settings.get("add_bos_token"):
        bos = content(settings.get("bos_token") or "<|endoftext|>")
        tokenizer.post_processor = processors.TemplateProcessing(
            single=[bos, "$A"], special_tokens=[(bos, tokenizer.token_to_id(bos))]
        )
    return tokenizer


def add_tokens(tokenizer: Tokenizer, folder: Path, settings: dict[str, Any]) -> None:
    """The tokens that are matched whole, before the text is split."""
    listed = read_json(folder / "added_tokens.json", optional=True)
    added = {index: {"content": text} for text, index in listed.items()}
    added |= {int(i): token for i, token in settings.get("added_tokens_decoder", {}).items()}
    for index, token in sorted(added.items()):
        flags = {flag: token[flag] for flag in TOKEN_FLAGS if flag in token}
        tokenizer.add_tokens([AddedToken(token["content"], **flags)])
        if tokenizer.token_to_id(token["content"]) != index:
            raise ValueError(f"the added token {token['content']!r} cannot get its id, {index}")
    special = [token for key, token in settings.items() if key.endswith("_token")]
    special += settings.get("additional_special_tokens") or []
    done = {token["content"] for token in added.values() if token.get("special")}
    texts = [content(token) for token in special if isinstance(token, str | dict)]
    tokenizer.add_special_tokens([text for text in texts if text not in done])


def content(token: str | dict[str, Any]) -> str:
    return token if isinstance(token, str) else token["content"]
