"""The adapter to `tokenizers`, the one reference that truncates, wraps and pads by itself."""

from collections.abc import Mapping
from functools import cached_property
from itertools import count, pairwise
from typing import Any, Self

import tokenizers

from .document import Document, decode
from .errors import TokrtlError
from .finish import LIMIT_PASSED, Span, Token, shared_token
from .reference import Reference, edges_of_halves, usual_id
from .spec import Spec
from .windows import finished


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
        spec, self.tokenizer.encode_special_tokens = self._spec, document.plain_text
        texts = list(map(decode, document.halves))
        try:
            first = self.tokenizer.encode(*texts, add_special_tokens=document.template)
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # a panic in the library is not even an Exception
            if str(error).startswith(("Truncation error", "`stride` must")):
                return None
            raise TokrtlError(f"tokenizers cannot encode a document: {error}") from None
        windows = [first, *first.overflowing] if spec and spec.stride is not None else [first]
        tokens: list[Token] = []
        for number, window in enumerate(windows):
            padding = (not attended for attended in window.attention_mask)
            some = map(shared_token, window.ids, window.type_ids, padding)
            tokens += (token._replace(window=number) for token in some) if number else some
        if not (spec and spec.offsets):
            return tokens
        offsets = [pair for window in windows for pair in window.offsets]
        return self._with_spans(spec, document, tokens, offsets)

    def _with_spans(
        self, spec: Spec, document: Document, tokens: list[Token], offsets: list[tuple[int, int]]
    ) -> list[Token] | None:
        """`offsets` count characters.

        A window does not say which half a token is from, nor whether its first one starts a word.
        So each half is encoded whole too, and those two facts are cut up as the ids were.
        """
        halves = []
        for number, half in enumerate(document.halves, 1):
            self._uncut.encode_special_tokens = document.plain_text
            words = self._uncut.encode(decode(half), add_special_tokens=False).word_ids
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

    def normalize(self, text: str) -> str:
        return str(self.tokenizer.normalizer.normalize_str(text))

    def decode(self, ids: list[int]) -> str:
        return str(self.tokenizer.decode(ids, skip_special_tokens=False))

    def segment(self, text: str) -> list[tuple[str, list[int]]]:
        splitter, model = self.tokenizer.pre_tokenizer, self.tokenizer.model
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
        tokenizer, sides, self._spec = self.tokenizer, ("right", "left"), spec
        if spec.template != read.template:
            ids = {slot.id for slot in (*spec.template.single, *(spec.template.pair or ()))} - {
                None
            }
            words = []
            for slots in (spec.template.single, spec.template.pair or ()):
                halves = iter(("$A", "$B"))
                words.append([f"{next(halves) if i is None else f'id{i}'}:{t}" for i, t in slots])
            special = [(f"id{id_}", id_) for id_ in ids]
            processors = tokenizers.processors
            trimming = processors.ByteLevel(
                add_prefix_space=spec.alignment.keeps_first_space,
                trim_offsets=spec.alignment.trimmings > 0,
            )
            template = processors.TemplateProcessing(words[0], words[1], special)
            tokenizer.post_processor = processors.Sequence([trimming, template])
        if (spec.truncation, spec.stride) != (read.truncation, read.stride):
            tokenizer.no_truncation()
            if cut := spec.truncation:
                tokenizer.enable_truncation(
                    cut.max_length,
                    stride=spec.stride or 0,
                    strategy=cut.strategy,
                    direction=sides[cut.left],
                )
        if (fill := spec.padding) != read.padding:
            tokenizer.no_padding()
            if fill:
                tokenizer.enable_padding(
                    direction=sides[fill.left],
                    pad_id=fill.id,
                    pad_type_id=fill.type_id,
                    length=fill.length or None,
                    pad_to_multiple_of=fill.multiple,
                )
