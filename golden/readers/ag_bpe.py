"""Reads AG-BPE's JSON, and follows the encoder that its authors publish with it."""

from typing import Any

from ..errors import TokrtlError, UnsupportedError
from ..files import parse_json
from ..reference import GoldenAlone
from ..spec import Bpe, Compose, Map, ReplaceRun, SortMarks, Spec, Split, Strip, template_between
from ..unicode import escaped_class, mapping
from .presets import GPT2_PATTERN
from .vocabulary import checked_ids

_DELETED = (
    *(code for code in range(0x20) if chr(code) not in "\t\n\r"),
    *(0xA0, 0xAD, 0x180E, 0x2007, *range(0x200B, 0x200F), 0x2028, 0x2029, 0x202F),
    *(0x2060, 0x2061, 0x2063, 0xE000, 0xE001, 0xF8FF, 0xFE0F, 0xFEFF, 0xFFFD),
)
_CLEANED = dict.fromkeys(_DELETED, "") | {0x2018: "'", 0x2019: "'", 0x201C: '"', 0x201D: '"'}


def is_ag_bpe(content: Any) -> bool:
    return isinstance(content, dict) and isinstance(content.get("merges"), dict)


def read_ag_bpe(data: bytes, name: str) -> tuple[Spec, GoldenAlone]:
    match parse_json(data, name):
        case {"vocab": vocab, "merges": dict(merges), "special_tokens": dict(special)}:
            vocab = checked_ids(vocab)
        case _:
            raise TokrtlError(f'{name} lacks "vocab", "merges" or "special_tokens", as AG-BPE has')
    if "<unk>" not in vocab:
        raise TokrtlError(f"{name} has no unknown token <unk>")
    special = checked_ids(special) if special else {}
    ranks = _ranks(merges, vocab)
    # A character with no token still merges, and is unknown only if it stays alone.
    alone = {half: vocab["<unk>"] for pair in ranks for half in pair if len(half) == 1}
    start, end = ([special[token]] if token in special else [] for token in ("<bos>", "<eos>"))
    blank = ((ord(" "), ord(" ")),)
    spec = Spec(
        normalizer=(
            *(Map(mapping("python_nfkd")), SortMarks("python_"), Compose("python_"), Map(_CLEANED)),
            *(ReplaceRun(escaped_class(r"\s"), 1, " "), Strip(blank, left=True, right=True)),
        ),
        pre_tokenizer=(Split(GPT2_PATTERN),),
        model=Bpe(
            ids=alone | vocab,
            pair_ranks=ranks,
            of_bytes=False,
            every_occurrence=True,
            unknown=vocab["<unk>"],
        ),
        template=template_between(start, end),
    )
    return spec, GoldenAlone(spec, vocab, special)


def _ranks(merges: dict[str, Any], vocab: dict[str, int]) -> dict[tuple[str, str], int]:
    """Its loader splits a key at any white space, so merging ` t` with `h` merges t with h."""
    ranks = {}
    for key, rank in merges.items():
        if type(rank) is not int:
            raise TokrtlError(f"the rank of the merge {key!r} is {rank!r}, not a whole number")
        match key.split():
            case [left, right] if left + right in vocab:
                ranks[left, right] = rank
    if len(set(ranks.values())) < len(ranks):
        raise UnsupportedError("a rank that two of AG-BPE's merges share")
    return ranks
