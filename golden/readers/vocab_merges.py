"""Reads vocab.json with merges.txt: byte-level BPE with GPT-2's pattern and no added tokens."""

import tokenizers

from ..errors import TokrtlError, UnsupportedError
from ..files import parse_json, parse_text
from ..spec import Alignment, Bytes, Spec, Split
from ..tokenizers_reference import Tokenizers
from .byte_level import over_bytes, unspell
from .presets import GPT2_PATTERN
from .vocabulary import read_merges


def read_vocab_merges(vocab_data: bytes, merges_data: bytes) -> tuple[Spec, Tokenizers]:
    vocab = parse_json(vocab_data, "vocab.json")
    lines = parse_text(merges_data, "merges.txt").splitlines()
    if not any(map(str.strip, lines)):
        raise TokrtlError("merges.txt is empty")
    merges = {
        f"line {number} of merges.txt": line.split()
        for number, line in enumerate(lines, 1)
        if line.strip() and not line.startswith("#version")
    }
    model = over_bytes(read_merges(vocab, merges.items()))
    pairs = [(left, right) for left, right in merges.values()]

    # The two files do not say which kind of BPE they hold, so other kinds are told by their marks.
    if any(len(token) == len("a</w>") and token.endswith("</w>") for token in vocab):
        raise TokrtlError(
            "vocab.json has an end_of_word_suffix, </w>, as CLIP's has, and does not say how text "
            "is split: name the model's folder, with its tokenizer_config.json"
        )
    if " " not in model.ids or not all(unspell(left + right) for left, right in pairs):
        raise UnsupportedError("a vocab.json that is not byte-level")
    _check_complete(vocab, pairs)
    tokenizer = tokenizers.Tokenizer(tokenizers.models.BPE(vocab, pairs))
    tokenizer.pre_tokenizer = tokenizers.pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = tokenizers.decoders.ByteLevel()
    spec = Spec(
        pre_tokenizer=(Split(GPT2_PATTERN), Bytes()),
        model=model,
        alignment=Alignment(style="characters"),
    )
    return spec, Tokenizers(tokenizer)


def _check_complete(vocab: dict[str, int], pairs: list[tuple[str, str]]) -> None:
    """A merges.txt cut at a line's end still parses, but leaves tokens that nothing makes.

    Special tokens are made by no merge either, but they are not two other tokens joined.
    """
    made = {left + right for left, right in pairs}
    for token in vocab:
        halves = ((token[:cut], token[cut:]) for cut in range(1, len(token)))
        if token not in made and any(left in vocab and right in vocab for left, right in halves):
            raise TokrtlError(
                f"merges.txt is truncated or belongs to another vocab.json: no line makes {token!r}"
            )
