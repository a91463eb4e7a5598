"""The adapters to the libraries whose ids are the right ones by definition."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from dataclasses import replace
from functools import cached_property
from itertools import groupby
from typing import Any, Self

import sentencepiece
import tiktoken
import tokenizers

from .document import Document, decode
from .errors import TokrtlError
from .finish import LIMIT_PASSED, Token, fill_template, pad, shared_token, truncate
from .model import Model
from .spec import Spec

ROLES = {
    "pad": ("[PAD]", "<pad>", "<|finetune_right_pad_id|>", "<|finetune_right_pad|>"),
    "bos": ("<s>", "<|begin_of_text|>", "<|startoftext|>"),
    "eos": ("</s>", "<|end_of_text|>", "<|endoftext|>"),
}


def _id_of(role: str, find: Callable[[str], int | None]) -> int | None:
    return next((id_ for id_ in map(find, ROLES[role]) if id_ is not None), None)


class Reference(ABC):
    library: str | None = None
    version: str | None = None
    why_absent: str | None = None
    """Why the golden model stands in for the library, if it does."""
    has_optional_ends = False
    """Its template is a default, which `--no-bos` and `--no-eos` turn off."""
    chat_template = ""
    stop_ids: Collection[int] = ()
    """These two are what the vocabulary's own file says, if it does."""

    @property
    def inner(self) -> "Reference":
        """The adapter to the library itself."""
        return self

    @property
    def title(self) -> str | None:
        """What gives the ids, if that is not the golden model."""
        return self.library and f"{self.library} {self.version}"

    @abstractmethod
    def encode(self, document: Document) -> list[Token] | None:
        """None if the library has no answer, as where it cannot truncate in the way asked."""

    def encode_all(self, documents: Iterable[Document]) -> Iterator[list[Token] | None]:
        return map(self.encode, documents)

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
        find = self.tokenizer.token_to_id
        usual, named = _id_of(role, find), self.named.get(f"{role}_token")
        return find(named) if usual is None and named else usual

    def highest_id(self) -> int:
        ids = self.tokenizer.get_vocab().values()
        return int(max([self.tokenizer.get_vocab_size(False) - 1, *ids]))

    def follow(self, spec: Spec, *, read: Spec) -> None:
        tokenizer, sides = self.tokenizer, ("right", "left")
        if spec.template != read.template:
            ids = {slot.id for slot in (*spec.template.single, *(spec.template.pair or ()))} - {
                None
            }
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
    def _ids(self, text: str, plain_text: bool) -> list[int] | None: ...

    def encode(self, document: Document) -> list[Token] | None:
        answers = [self._ids(decode(half), document.plain_text) for half in document.halves]
        if len(halves := [ids for ids in answers if ids is not None]) < len(answers):
            return None
        kept, status = truncate(self._spec, halves, document.template)
        tokens = pad(fill_template(self._spec, kept, document.template), self._spec.padding)
        return None if status & LIMIT_PASSED else tokens

    def follow(self, spec: Spec, *, read: Spec) -> None:
        self._spec = spec


class SentencePiece(_WithoutFinish):
    """The library knows no `special` tokens. As in llama.cpp, it gets the texts between them."""

    library = "sentencepiece"
    version: str = sentencepiece.__version__

    def __init__(self, data: bytes, name: str, spec: Spec) -> None:
        super().__init__(spec)
        self.special = {token.text: token.id for token in spec.raw_tokens}
        try:
            self.processor = sentencepiece.SentencePieceProcessor(model_proto=data)
        except (RuntimeError, OSError, ValueError) as error:
            raise TokrtlError(f"sentencepiece cannot load {name}: {error}") from None

    @cached_property
    def _any_special(self) -> re.Pattern[str]:
        longest_first = sorted(self.special, key=len, reverse=True)
        return re.compile(f"({'|'.join(map(re.escape, longest_first))})")

    def _ids(self, text: str, plain_text: bool) -> list[int]:
        parts = self._any_special.split(text) if self.special and not plain_text else [text]
        ids: list[int] = []
        for number, part in enumerate(parts):
            ids += [self.special[part]] if number % 2 else self.processor.encode(part)
        return ids

    def normalize(self, text: str) -> str:
        return str(self.processor.normalize(text))

    def decode(self, ids: list[int]) -> str:
        names, unknown = {id_: text for text, id_ in self.special.items()}, self.processor.unk_id()
        texts: list[str] = []
        for is_special, run in groupby(ids, names.__contains__):
            if is_special:
                texts += map(names.__getitem__, run)
            else:
                # Behind an unknown token, the library keeps a leading space.
                before = [unknown] if texts else []
                skipped = len(self.processor.decode(before)) if before else 0
                texts.append(self.processor.decode([*before, *run])[skipped:])
        return "".join(texts)

    def id_of(self, role: str) -> int | None:
        id_ = int(getattr(self.processor, f"{role}_id")())
        return id_ if id_ >= 0 else _id_of(role, self.special.get)

    def highest_id(self) -> int:
        return max([int(self.processor.get_piece_size()) - 1, *self.special.values()])


class Tiktoken(_WithoutFinish):
    """Text spells the `special` tokens only if the spec has them. A normalizer there is NFC."""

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

    def _ids(self, text: str, plain_text: bool) -> list[int] | None:
        allowed: Any = "all" if self._spec.added_tokens and not plain_text else set()
        try:
            return self.encoding.encode(
                self.normalize(text), allowed_special=allowed, disallowed_special=()
            )
        except ValueError as error:
            raise TokrtlError(f"tiktoken cannot encode a document: {error}") from None
        except BaseException as error:
            if type(error).__name__ == "PanicException" and self._spec.lacking_id is not None:
                return None  # a byte that has no token was left alone
            raise

    def normalize(self, text: str) -> str:
        return unicodedata.normalize("NFC", text) if self._spec.normalizer else text

    def decode(self, ids: list[int]) -> str:
        return self.encoding.decode(ids)

    def id_of(self, role: str) -> int | None:
        return _id_of(role, self.special.get)

    def highest_id(self) -> int:
        return self.encoding.max_token_value


class ByGoldenModel(_WithoutFinish):
    """Stands in where there is no library, so that only the core and the model are compared."""

    @cached_property
    def _model(self) -> Model:
        return Model(replace(self._spec, truncation=None, padding=None))

    def _ids(self, text: str, plain_text: bool) -> list[int] | None:
        tokens, _ = self._model.encode(Document(text.encode(), plain_text, template=False))
        return [token.id for token in tokens]


class GoldenAlone(ByGoldenModel):
    why_absent = "this format has no reference library"

    def __init__(self, spec: Spec, vocab: Mapping[str, int], special: Mapping[str, int]) -> None:
        super().__init__(spec)
        self.vocab, self.special = vocab, special

    def id_of(self, role: str) -> int | None:
        return _id_of(role, self.special.get)

    def highest_id(self) -> int:
        return max([*self.vocab.values(), *self.special.values()])
