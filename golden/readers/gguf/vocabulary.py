"""Puts a GGUF file's tokens, model and flags together."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from gguf import TokenType

from ...decoding import Decoding, DropDummyPrefix
from ...dialects import translate
from ...errors import TokrtlError, UnsupportedError
from ...llama_cpp import LlamaCpp
from ...settings import Settings
from ...spec import Bpe, Spec, Split, Template, template_between
from ...symbols import MARK
from ..byte_level import unspell
from ..presets import pattern_named
from ..rwkv import CHAT_TEMPLATE
from . import models, rwkv
from .before_format_5 import EarlierTokens, earlier_scheme
from .header import Header
from .overlaps import with_added_tokens
from .patterns import Scheme, scheme_named
from .tokens import Tokens, stored_bytes

DEFAULT_IDS = {
    "llama": {"bos": 1, "eos": 2},
    "gpt2": {"bos": 11, "eos": 11},
    "gemma4": {},
    "bert": {"bos": 101, "seperator": 102, "padding": 0},
    "t5": {"eos": 1, "padding": 0},
    "rwkv": {},
}
"""For each value of `tokenizer.ggml.model`. The spelling of the keys is the format's."""
WITH_MERGES = ("gpt2", "gemma4")


def read_gguf(
    data: bytes, name: str, settings: Settings, *, is_before_format_5: bool = False
) -> tuple[Spec, LlamaCpp]:
    header, pattern = Header(data, name), settings.get("pattern")
    kind = _kind_of(header, pattern)
    tokens = EarlierTokens(header) if is_before_format_5 else Tokens(header)
    pre = "gemma4" if kind == "gemma4" else header.get("pre", "") or "default"
    if kind not in WITH_MERGES:
        scheme = Scheme((), adds_bos=kind == "llama", insists_on_bos=kind == "bert")
    elif is_before_format_5:
        scheme = earlier_scheme(pre, kind=kind, has_pattern=pattern is not None)
    else:
        scheme = scheme_named(pre, has_pattern=pattern is not None)
    spec = _spec_of(header, tokens, kind, scheme, pattern)
    spec = with_added_tokens(spec, tokens)
    if kind == "rwkv" and settings.get("chat"):
        spec = rwkv.flagging_control_tokens(spec, tokens)

    defaults = DEFAULT_IDS[kind] | ({} if scheme.has_bos_id else {"bos": None})
    bos, eos, separator, pad = (
        tokens.id_of(key, defaults.get(key)) for key in ("bos", "eos", "seperator", "padding")
    )
    roles = {"bos": bos, "eos": separator if kind == "bert" else eos, "pad": pad}
    spec = replace(spec, template=_template_of(header, kind, scheme, roles))

    has_space = header.get("add_space_prefix", kind == "llama") or kind == "bert"
    read_decoding = partial(_decoding, tokens, spec, drops_space=has_space)
    if kind == "rwkv":
        read_decoding = partial(rwkv.decoding_of, tokens, spec)
    reference = LlamaCpp(
        data,
        spec,
        roles,
        size=len(tokens.texts),
        read_decoding=read_decoding,
        given=settings.keys(),
    )
    template = header.get("tokenizer.chat_template", "")
    reference.chat_template = CHAT_TEMPLATE if template == rwkv.TEMPLATE_NAME else template
    reference.stop_ids = tokens.stop_ids(eos)
    if kind == "gpt2" and pattern is None and not header.get("pre", ""):
        reference.notices = [
            f"{name} has no tokenizer.ggml.pre. It gets llama.cpp's default patterns, "
            "which may not be the model's: --pattern gives another."
        ]
    return spec, reference


def _kind_of(header: Header, pattern: str | None) -> str:
    kind, name = header.get("model", "none"), header.name
    if kind in ("none", "no_vocab"):
        raise TokrtlError(
            f"{name} is a GGUF file with no vocabulary, as adapters, projectors and the later "
            "parts of a split model are"
        )
    if kind not in DEFAULT_IDS:
        raise UnsupportedError(f"a GGUF vocabulary of the kind {kind!r:.40}")
    if pattern is not None and kind not in WITH_MERGES:
        raise TokrtlError(f"--pattern is for BPE with merges, and {name} is of the kind {kind!r}")
    return kind


def _spec_of(
    header: Header, tokens: Tokens, kind: str, scheme: Scheme, pattern: str | None
) -> Spec:
    """The steps and the model."""
    match kind:
        case "llama":
            return models.of_scores(header, tokens)
        case "bert":
            return models.of_words(header, tokens)
        case "t5":
            return models.of_paths(header, tokens)
        case "rwkv":
            return rwkv.of_longest_matches(tokens, header.name)
    if pattern is None:
        return models.of_merges(header, tokens, scheme, scheme.splits)
    split = Split(translate(pattern_named(pattern), "rust"))
    return models.of_merges(header, tokens, scheme, [split])


def _template_of(
    header: Header, kind: str, scheme: Scheme, roles: Mapping[str, int | None]
) -> Template:
    adds_bos = header.get("add_bos_token", scheme.adds_bos) or scheme.insists_on_bos
    adds_eos = header.get("add_eos_token", kind == "t5") or kind == "bert"
    if kind == "rwkv":  # there llama.cpp heeds neither flag
        return template_between([], [])

    def id_of(role: str) -> int:
        if (id_ := roles[role]) is None:
            raise TokrtlError(f"{header.name} asks for a {role} token, and has none")
        return id_

    return template_between([id_of("bos")] if adds_bos else [], [id_of("eos")] if adds_eos else [])


def _decoding(tokens: Tokens, spec: Spec, *, drops_space: bool) -> Decoding:
    """Each id gives what `llama_token_to_piece` does."""
    added = {token.id for token in spec.added_tokens}
    is_of_bytes = isinstance(spec.model, Bpe) and spec.model.of_bytes

    def bytes_of(id_: int, text: str) -> str:
        kind = tokens.type_of(id_)
        if id_ not in added:
            if kind == TokenType.BYTE and (byte := byte_named.get(text)):
                return byte
            if kind != TokenType.NORMAL:
                return ""
            if is_of_bytes and (unspelled := unspell(text)):
                return unspelled
            text = text if is_of_bytes else text.replace(MARK, " ")
        return stored_bytes(text)

    byte_named = {f"<0x{byte:02X}>": chr(byte) for byte in range(256)}
    return Decoding(
        tokens={id_: bytes_of(id_, text) for id_, text in enumerate(tokens.texts)},
        special=frozenset(token.id for token in spec.added_tokens if token.special),
        steps=(DropDummyPrefix(" ", False),) if drops_space else (),
        joining="raw",
    )
