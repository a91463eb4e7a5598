"""The adapter to `tokenizers`, the one reference that truncates, wraps and pads by itself."""

from collections.abc import Mapping
from functools import cached_property
from itertools import count, pairwise
from typing import Any, NamedTuple, Self

import tokenizers

from .decoder import Ids, before_stop
from .decoding import Decoding
from .document import Document, decode
from .errors import TokrtlError
from .finish import LIMIT_PASSED, Span, Token, shared_token
from .reference import Reference, edges_of_halves, side_of, usual_id
from .spec import Spec
from .windows import finished


class Window(NamedTuple):
    """What the library gives for a document, or for one of its windows."""

    ids: list[int]
    type_ids: list[int]
    attention_mask: list[int]
    offsets: list[tuple[int, int]]
    """In characters; empty if they are not wanted."""


class Tokenizers(Reference):
    library = "tokenizers"
    version: str = tokenizers.__version__

    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer
        self._spec: Spec | None = None
        self.named: Mapping[str, str] = {}
        """The tokens that a config names, such as `pad_token`."""

    @classmethod
    def from_json(cls, text: str, name: str) -> Self:
        try:
            return cls(tokenizers.Tokenizer.from_str(text))
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # a panic in the library is not even an Exception
            raise TokrtlError(f"tokenizers cannot load {name}: {error}") from None

    def encode(self, document: Document) -> list[Token] | None:
        spec = self._spec
        try:
            windows = self._windows(list(map(decode, document.halves)), document)
        except (KeyboardInterrupt, SystemExit, MemoryError, TokrtlError):
            raise
        except BaseException as error:  # a panic in the library is not even an Exception
            if str(error).startswith(("Truncation error", "`stride` must")):
                return None
            raise TokrtlError(f"{self.library} cannot encode a document: {error}") from None
        tokens: list[Token] = []
        for number, window in enumerate(windows):
            padding = (not attended for attended in window.attention_mask)
            some = map(shared_token, window.ids, window.type_ids, padding)
            tokens += (token._replace(window=number) for token in some) if number else some
        if not (spec and spec.offsets):
            return tokens
        offsets = [pair for window in windows for pair in window.offsets]
        return self._with_spans(spec, document, tokens, offsets)

    def _windows(self, texts: list[str], document: Document) -> list[Window]:
        spec, self.tokenizer.encode_special_tokens = self._spec, document.plain_text
        first = self.tokenizer.encode(*texts, add_special_tokens=document.template)
        windows = [first, *first.overflowing] if spec and spec.stride is not None else [first]
        return [
            Window(w.ids, w.type_ids, w.attention_mask, w.offsets if spec and spec.offsets else [])
            for w in windows
        ]

    def _word_ids(self, text: str, *, plain_text: bool) -> list[int]:
        """Of the whole text, with no template."""
        self._uncut.encode_special_tokens = plain_text
        return list(self._uncut.encode(text, add_special_tokens=False).word_ids)

    def _with_spans(
        self, spec: Spec, document: Document, tokens: list[Token], offsets: list[tuple[int, int]]
    ) -> list[Token] | None:
        """`offsets` count characters.

        A window does not say which half a token is from, nor whether its first one starts a word.
        So each half is encoded whole too, and those two facts are cut up as the ids were.
        """
        halves = []
        for number, half in enumerate(document.halves, 1):
            words = self._word_ids(decode(half), plain_text=document.plain_text)
            marks = (Span(number, starts_word=a != b) for a, b in pairwise([None, *words]))
            halves.append([Token(0, span=mark) for mark in marks])
        marked, status = finished(spec, halves, template=document.template)
        if status & LIMIT_PASSED:
            return None
        edges = [None, *(one.tolist() for one in edges_of_halves(document))]
        for n, (start, end), (*_, mark, _) in zip(count(), offsets, marked):
            if own := edges[mark.start]:
                start, end = own[min(start, len(own) - 1)], own[min(end, len(own) - 1)]
            tokens[n] = tokens[n]._replace(span=Span(start, end, mark.starts_word))
        return tokens

    @cached_property
    def _uncut(self) -> Any:
        tokenizer = tokenizers.Tokenizer.from_str(self.tokenizer.to_str())
        tokenizer.no_truncation()
        tokenizer.no_padding()
        return tokenizer

    @property
    def _steps(self) -> Any:
        """The object that has the normalizer, the pre-tokenizer and the model."""
        return self.tokenizer

    def normalize(self, text: str) -> str:
        normalizer = self._steps.normalizer
        return text if normalizer is None else str(normalizer.normalize_str(text))

    def decode_packet(self, rules: Decoding, packet: Ids) -> str:
        ids = before_stop(rules, packet)
        return str(self.tokenizer.decode(ids, skip_special_tokens=not packet.keep_special))

    def segment(self, text: str) -> list[tuple[str, list[int]]]:
        splitter, model = self._steps.pre_tokenizer, self._steps.model
        pieces = [text] if splitter is None else [p for p, _ in splitter.pre_tokenize_str(text)]
        return [(piece, [token.id for token in model.tokenize(piece)]) for piece in pieces]

    def id_of(self, role: str) -> int | None:
        find = self.tokenizer.token_to_id
        usual, named = usual_id(role, find), self.named.get(f"{role}_token")
        return find(named) if usual is None and named else usual

    def highest_id(self) -> int:
        ids = self.tokenizer.get_vocab().values()
        return int(max([self.tokenizer.get_vocab_size(False) - 1, *ids]))

    def follow(self, spec: Spec, *, read: Spec) -> None:
        tokenizer, self._spec = self.tokenizer, spec
        if spec.template != read.template:
            tokenizer.post_processor = post_processor_of(spec)
        if (spec.truncation, spec.stride) != (read.truncation, read.stride):
            tokenizer.no_truncation()
            if cut := spec.truncation:
                tokenizer.enable_truncation(
                    cut.max_length,
                    stride=spec.stride or 0,
                    strategy=cut.strategy,
                    direction=side_of(cut),
                )
        if (fill := spec.padding) != read.padding:
            tokenizer.no_padding()
            if fill:
                tokenizer.enable_padding(
                    direction=side_of(fill),
                    pad_id=fill.id,
                    pad_type_id=fill.type_id,
                    length=fill.length or None,
                    pad_to_multiple_of=fill.multiple,
                )


def post_processor_of(spec: Spec) -> Any:
    """For a template that `--bos` or `--eos` has changed. No library has such an option."""
    templates = (spec.template.single, spec.template.pair or ())
    words = []
    for slots in templates:
        halves = iter(("$A", "$B"))
        words.append([f"{next(halves) if i is None else f'id{i}'}:{t}" for i, t in slots])
    ids = {slot.id for slots in templates for slot in slots} - {None}
    processors = tokenizers.processors
    trimming = processors.ByteLevel(
        add_prefix_space=spec.alignment.keeps_first_space,
        trim_offsets=spec.alignment.trimmings > 0,
    )
    special = [(f"id{id_}", id_) for id_ in ids]
    template = processors.TemplateProcessing(words[0], words[1], special)
    return processors.Sequence([trimming, template])
