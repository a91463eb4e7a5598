"""The adapters to the libraries whose ids are the right ones by definition."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from typing import Any, Self

import sentencepiece
import tiktoken
import tokenizers

from .errors import TokrtlError
from .finish import LIMIT_PASSED, Token, fill_template, pad, shared_token, truncate
from .model import Document, Model, decode
from .spec import Spec

ROLES = {
    "pad": ("[PAD]", "<pad>", "<|finetune_right_pad_id|>"),
    "bos": ("<s>", "<|begin_of_text|>", "<|startoftext|>"),
    "eos": ("</s>", "<|end_of_text|>", "<|endoftext|>"),
}


def _id_of(role: str, find: Callable[[str], int | None]) -> int | None:
    return next((id_ for id_ in map(find, ROLES[role]) if id_ is not None), None)


class Reference(ABC):
    library: str | None = None
    version: str | None = None

    @abstractmethod
    def encode(self, document: Document) -> list[Token] | None:
        """None if the document cannot be truncated in the way that was asked."""

    def normalize(self, text: str) -> str | None:
        """None if the library cannot tell."""
        return None

    def segment(self, text: str) -> list[tuple[str, list[int]]] | None:
        """The pieces of normalized text with their ids, if the library can tell."""
        return None

    def decode(self, ids: list[int]) -> str | None:
        """The text of ids that are all in the vocabulary, if there is a library to ask."""
        return None

    @abstractmethod
    def id_of(self, role: str) -> int | None:
        """The id for `pad`, `bos` or `eos`."""

    @abstractmethod
    def highest_id(self) -> int:
        """Of the whole vocabulary, with ids that no text gives."""

    @abstractmethod
    def follow(self, spec: Spec, *, read: Spec) -> None:
        """Takes over what the user's options changed in the spec that was `read`."""


class Tokenizers(Reference):
    library = "tokenizers"
    version: str = tokenizers.__version__

    def __init__(self, tokenizer: Any) -> None:
        self.tokenizer = tokenizer

    @classmethod
    def from_json(cls, text: str, name: str) -> Self:
        try:
            return cls(tokenizers.Tokenizer.from_str(text))
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # a panic in the library is not even an Exception
            raise TokrtlError(f"tokenizers cannot load {name}: {error}") from None

    def encode(self, document: Document) -> list[Token] | None:
        self.tokenizer.encode_special_tokens = document.plain_text
        texts = map(decode, document.halves)
        try:
            encoding = self.tokenizer.encode(*texts, add_special_tokens=document.template)
        except Exception as error:  # the library raises nothing narrower
            if str(error).startswith("Truncation error"):
                return None
            raise TokrtlError(f"tokenizers cannot encode a document: {error}") from None
        padding = (not attended for attended in encoding.attention_mask)
        return list(map(shared_token, encoding.ids, encoding.type_ids, padding))

    def normalize(self, text: str) -> str:
        return str(self.tokenizer.normalizer.normalize_str(text))

    def decode(self, ids: list[int]) -> str:
        return str(self.tokenizer.decode(ids, skip_special_tokens=False))

    def segment(self, text: str) -> list[tuple[str, list[int]]]:
        splitter, model = self.tokenizer.pre_tokenizer, self.tokenizer.model
        pieces = [text] if splitter is None else [p for p, _ in splitter.pre_tokenize_str(text)]
        return [(piece, [token.id for token in model.tokenize(piece)]) for piece in pieces]

    def id_of(self, role: str) -> int | None:
        return _id_of(role, self.tokenizer.token_to_id)

    def highest_id(self) -> int:
        ids = self.tokenizer.get_vocab().values()
        return int(max([self.tokenizer.get_vocab_size(False) - 1, *ids]))

    def follow(self, spec: Spec, *, read: Spec) -> None:
        tokenizer, sides = self.tokenizer, ("right", "left")
        if spec.template != read.template:
            ids = {slot.id for slot in spec.template.single} - {None}
            words = []
            for slots in (spec.template.single, spec.template.pair or ()):
                halves = iter(("$A", "$B"))
                words.append([f"{next(halves) if i is None else f'id{i}'}:{t}" for i, t in slots])
            special = [(f"id{id_}", id_) for id_ in ids]
            tokenizer.post_processor = tokenizers.processors.TemplateProcessing(
                single=words[0], pair=words[1], special_tokens=special
            )
        if (cut := spec.truncation) != read.truncation:
            tokenizer.no_truncation()
            if cut:
                tokenizer.enable_truncation(
                    cut.max_length, strategy=cut.strategy, direction=sides[cut.left]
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


class _WithoutFinish(Reference):
    """A library that neither truncates nor pads. For those steps the golden model stands alone."""

    def __init__(self, spec: Spec) -> None:
        self._spec = spec

    @abstractmethod
    def _ids(self, text: str, plain_text: bool) -> list[int]: ...

    def encode(self, document: Document) -> list[Token] | None:
        halves = [self._ids(decode(half), document.plain_text) for half in document.halves]
        kept, status = truncate(self._spec, halves, document.template)
        tokens = pad(fill_template(self._spec, kept, document.template), self._spec.padding)
        return None if status & LIMIT_PASSED else tokens

    def follow(self, spec: Spec, *, read: Spec) -> None:
        self._spec = spec


class SentencePiece(_WithoutFinish):
    library = "sentencepiece"
    version: str = sentencepiece.__version__

    def __init__(self, data: bytes, name: str, spec: Spec) -> None:
        super().__init__(spec)
        try:
            self.processor = sentencepiece.SentencePieceProcessor(model_proto=data)
        except (RuntimeError, OSError, ValueError) as error:
            raise TokrtlError(f"sentencepiece cannot load {name}: {error}") from None

    def _ids(self, text: str, plain_text: bool) -> list[int]:
        return list(self.processor.encode(text))

    def normalize(self, text: str) -> str:
        return str(self.processor.normalize(text))

    def decode(self, ids: list[int]) -> str:
        return str(self.processor.decode(ids)) if ids else ""

    def id_of(self, role: str) -> int | None:
        id_ = int(getattr(self.processor, f"{role}_id")())
        return id_ if id_ >= 0 else None

    def highest_id(self) -> int:
        return int(self.processor.get_piece_size()) - 1


class Tiktoken(_WithoutFinish):
    library = "tiktoken"
    version: str = tiktoken.__version__

    def __init__(
        self, ranks: dict[bytes, int], pattern: str, special: Mapping[str, int], spec: Spec
    ) -> None:
        super().__init__(spec)
        self.ranks, self.special = ranks, dict(special)
        try:
            self.encoding = tiktoken.Encoding(
                "core", pat_str=pattern, mergeable_ranks=ranks, special_tokens=self.special
            )
        except ValueError as error:
            raise TokrtlError(f"tiktoken cannot use the pattern: {error}") from None

    def _ids(self, text: str, plain_text: bool) -> list[int]:
        allowed: Any = set() if plain_text else "all"
        try:
            return self.encoding.encode(text, allowed_special=allowed, disallowed_special=())
        except ValueError as error:
            raise TokrtlError(f"tiktoken cannot encode a document: {error}") from None

    def decode(self, ids: list[int]) -> str:
        return self.encoding.decode(ids)

    def id_of(self, role: str) -> int | None:
        return _id_of(role, self.special.get)

    def highest_id(self) -> int:
        return self.encoding.max_token_value


class GoldenAlone(_WithoutFinish):
    """Stands in where a format has no library, so that only the core and the model are compared."""

    def __init__(self, spec: Spec, vocab: Mapping[str, int], special: Mapping[str, int]) -> None:
        super().__init__(spec)
        self._model, self.vocab, self.special = Model(spec), vocab, special

    def _ids(self, text: str, plain_text: bool) -> list[int]:
        tokens, _ = self._model.encode(Document(text.encode(), plain_text, template=False))
        return [token.id for token in tokens]

    def id_of(self, role: str) -> int | None:
        return _id_of(role, self.special.get)

    def highest_id(self) -> int:
        return max([*self.vocab.values(), *self.special.values()])
