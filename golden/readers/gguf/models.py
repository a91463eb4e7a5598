"""llama.cpp's kinds of BPE, WordPiece and Unigram, each with the steps before it."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace

import numpy as np
from gguf import TokenType

from ...errors import TokrtlError, UnsupportedError
from ...segment import merge
from ...spec import (
    Alignment,
    Bpe,
    Bytes,
    Charsmap,
    Compose,
    Map,
    NormalizerStep,
    Prefix,
    PreTokenizerStep,
    ReplaceRun,
    SortMarks,
    Spec,
    Split,
    Strip,
    Unigram,
    WordPiece,
)
from ...symbols import MARK
from ...unicode import codes_in, mapping, named_class, spell_out
from ..byte_level import UTF8_BYTES, over_bytes
from ..charsmap import read_charsmap
from ..models import UNKNOWN_PENALTY, needed_bytes
from ..sentencepiece_model import BLANK, keeping
from .header import Header
from .patterns import ASCII_SIGN, P, Scheme
from .tokens import Tokens, can_occur

MARK_SPACES = Map({ord(" "): MARK})
AT_MARKS = Alignment(word_mark=MARK)


def _spellable(ids: Mapping[str, int]) -> dict[str, int]:
    return {text: id_ for text, id_ in ids.items() if can_occur(text)}


def _pair_ranks(header: Header, tokens: Tokens) -> dict[tuple[str, str], int]:
    if not (merges := header.array("merges", str)):
        raise TokrtlError(f"{header.name} is a BPE vocabulary with no merges")
    ranks: dict[tuple[str, str], int] = {}
    ids = tokens.ids
    for rank, line in enumerate(merges):
        left, _, right = line[1:].partition(" ")
        left = line[:1] + left
        if not right:
            continue
        if not (left in ids and right in ids and left + right in ids):
            raise UnsupportedError(f"the merge {line!r:.60}, of or to what is no token,")
        ranks.setdefault((left, right), rank)
    return ranks


def _with_byte_fallback(spec: Spec, tokens: Tokens) -> Spec:
    """At a byte with no token llama.cpp aborts, or loses the byte. A core flags that text."""
    assert isinstance(spec.model, Bpe)
    own = {b: tokens.ids[name] for b in UTF8_BYTES if (name := f"<0x{b:02X}>") in tokens.ids}
    lacking = dict.fromkeys(sorted(needed_bytes(tokens.ids) - own.keys()), tokens.unused_id)
    model = replace(spec.model, byte_ids=own | lacking)
    return replace(spec, model=model, lacking_id=tokens.unused_id if lacking else None)


def of_merges(header: Header, tokens: Tokens, scheme: Scheme, splits: list[Split]) -> Spec:
    model = Bpe(
        ids=_spellable(tokens.ids),
        pair_ranks=_pair_ranks(header, tokens),
        of_bytes=False,
        whole_pieces=scheme.whole_pieces,
    )
    if header.get("tokenizer.ggml.metaspace.prepend_scheme", "never") != "never":
        raise UnsupportedError("tokenizer.ggml.metaspace.prepend_scheme")
    if not scheme.of_bytes:
        spec = Spec(pre_tokenizer=(MARK_SPACES, *splits), model=model, alignment=AT_MARKS)
        spec = _with_byte_fallback(spec, tokens)
        assert isinstance(spec.model, Bpe)
        if scheme.whole_line_ends:
            return replace(spec, model=_with_whole_line_ends(spec.model))
        return spec
    model = over_bytes(model)
    steps: list[PreTokenizerStep] = [*splits, Bytes()]
    # llama.cpp drops a byte with no token only after merging, so its neighbours stay apart.
    if lacking := tuple((byte, byte) for byte in UTF8_BYTES if chr(byte) not in model.ids):
        if model.whole_pieces:
            raise UnsupportedError("a vocabulary that lacks some bytes, and looks pieces up whole,")
        steps.append(Split(f"[{spell_out(lacking)}]", "Removed"))
    return Spec(pre_tokenizer=tuple(steps), model=model)


def _with_whole_line_ends(model: Bpe) -> Bpe:
    """llama.cpp looks a run of line ends up whole, and no other piece."""
    runs = [text for text in model.ids if not text.strip("\n")]
    if all(len(merge(run, model)) == 1 for run in runs):
        return model
    made = (text for text in model.ids if len(text) == 1 or merge(text, model) == [model.ids[text]])
    return replace(model, ids={text: model.ids[text] for text in (*made, *runs)}, whole_pieces=True)


def of_scores(header: Header, tokens: Tokens) -> Spec:
    """SentencePiece's BPE. Here tokens of every type can form by merging."""
    ids = _spellable(tokens.ids)
    for text in (text for text in ids if len(text) > 1):
        for end, rest in ((text[0], text[1:]), (text[-1], text[:-1])):
            if end not in ids and (len(rest) == 1 or rest in ids):
                raise UnsupportedError(f"the BPE piece {text!r}, where {end!r} is no piece,")
    ranks = {text: -tokens.scores[id_] for text, id_ in ids.items()}
    prefix = [Prefix(MARK)] if header.get("add_space_prefix", True) else []
    model = Bpe(ids=ids, token_ranks=ranks, of_bytes=False)
    spec = Spec(normalizer=(*prefix, MARK_SPACES), model=model, alignment=AT_MARKS)
    return _with_byte_fallback(spec, tokens)


def _unknown(header: Header, tokens: Tokens, default: int) -> int:
    if (id_ := tokens.id_of("unknown", default)) is None:
        raise TokrtlError(f"{header.name} has no unknown token")
    return id_


def of_words(header: Header, tokens: Tokens) -> Spec:
    """WordPiece, with a mark on the tokens that start a word and no prefix on the others."""
    alone = f"{ASCII_SIGN}|{P}|\\p{{:bert_chinese}}"
    return Spec(
        normalizer=tuple(_word_normalizer(header)),
        pre_tokenizer=(
            Split(f"{alone}|(?:(?!{ASCII_SIGN})[^\\s{P}\\p{{:bert_chinese}}])+", "Removed", True),
            Prefix(MARK),
        ),
        model=WordPiece(
            ids=_spellable(tokens.ids),
            prefix="",
            unknown=_unknown(header, tokens, 100),
            longest_word=None,
        ),
        alignment=Alignment(style="characters"),
    )


def _word_normalizer(header: Header) -> Iterator[Map]:
    def deleting(codes: Iterable[int]) -> Map:
        return Map({code: "" for code in codes if code not in blanks})

    blanks = set(codes_in(named_class("space")))
    lower_key, accent_key = (
        f"tokenizer.ggml.normalizer.{n}" for n in ("lowercase", "strip_accents")
    )
    lowers = header.get(lower_key, True)
    if header.get(accent_key, lowers):
        yield Map(mapping("llama_bases"))
        # The releases that wrote neither key kept the marks that stand on their own.
        if lower_key in header or accent_key in header:
            yield deleting(codes_in(named_class("llama_M")))
    yield deleting([0xFFFD, *codes_in(named_class("llama_C"))])
    if lowers:
        yield Map(mapping("llama_lowercase"))


def of_paths(header: Header, tokens: Tokens) -> Spec:
    """Unigram. It sums in doubles, over the whole text between added tokens."""
    own = tokens.of_type(TokenType.USER_DEFINED)
    ids = _spellable(tokens.of_type(TokenType.NORMAL, TokenType.UNUSED) | own)
    normal = [tokens.scores[id_] for id_ in tokens.of_type(TokenType.NORMAL).values()]
    if not normal:
        raise TokrtlError(f"{header.name} is damaged: it has no ordinary tokens")
    unknown = _unknown(header, tokens, 2)
    if unknown in ids.values():
        raise UnsupportedError(f"an unknown token, {unknown}, that is also an ordinary one,")
    model = Unigram(
        ids=ids,
        scores={text: 0.0 if text in own else float(tokens.scores[ids[text]]) for text in ids},
        unknown=unknown,
        unknown_score=float(np.float32(min(normal)) - np.float32(UNKNOWN_PENALTY)),
        precision=53,
    )
    return Spec(normalizer=tuple(_path_normalizer(header, own)), model=model, alignment=AT_MARKS)


def _path_normalizer(header: Header, own: Iterable[str]) -> Iterator[NormalizerStep]:
    if header.get("tokenizer.ggml.normalizer.nfc", False):
        yield from (Map(mapping("python_nfd")), SortMarks("python_"), Compose("python_"))
    if blob := bytes(number % 256 for number in header.array("precompiled_charsmap", int)):
        yield Charsmap(keeping(read_charsmap(blob), own), by_grapheme=False)
    if header.get("remove_extra_whitespaces", False):
        yield from (Strip(BLANK, left=True, right=True), ReplaceRun(BLANK, 1, MARK), Prefix(MARK))
    elif header.get("add_space_prefix", False):
        raise UnsupportedError("Unigram with add_space_prefix and no remove_extra_whitespaces")
    else:
        yield MARK_SPACES
