"""The adapters to the libraries whose ids are the right ones by definition."""

import re
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import accumulate, groupby, pairwise
from typing import Any

import numpy as np
import sentencepiece
import tiktoken
from sentencepiece.sentencepiece_model_pb2 import ModelProto

from .decoder import Ids, remaining
from .decoding import Decoding
from .document import Document, decode
from .errors import TokrtlError
from .finish import LIMIT_PASSED, Half, Span, Token
from .model import Model
from .offsets.edges import Edges, edges_of, original_offsets
from .spec import Padding, Spec, Truncation
from .windows import finished

ROLES = {
    "pad": ("[PAD]", "<pad>", "<|finetune_right_pad_id|>", "<|finetune_right_pad|>"),
    "bos": ("<s>", "<|begin_of_text|>", "<|startoftext|>"),
    "eos": ("</s>", "<|end_of_text|>", "<|endoftext|>"),
}


Offsets = Sequence[tuple[int, int]]


def edges_of_halves(document: Document) -> Sequence[Edges]:
    return document.edges or list(map(edges_of, document.halves))


def side_of(rule: Truncation | Padding) -> str:
    """As `tokenizers` names it."""
    return "left" if rule.left else "right"


def usual_id(role: str, find: Callable[[str], int | None]) -> int | None:
    return next((id_ for id_ in map(find, ROLES[role]) if id_ is not None), None)


def named_or_usual_id(
    role: str, named: Mapping[str, str], find: Callable[[str], int | None]
) -> int | None:
    """`named` has the tokens that a model gives a role, such as its `pad_token`."""
    token = named.get(f"{role}_token")
    return find(token) if token else usual_id(role, find)


class Reference(ABC):
    library: str | None = None
    version: str | None = None
    why_absent: str | None = None
    """Why the golden model stands in for the library, if it does."""
    truncates_left = False
    pads_left = False
    """The sides that its model has, for a user who asks for truncation or padding."""
    read_decoding: Callable[[], Decoding] | None = None
    """For a format whose own reader knows its decoder."""
    chat_template = ""
    stop_ids: Collection[int] = ()
    """These two are what the vocabulary's own file says, if it does."""
    notices: Sequence[str] = ()
    """What the file's reader has to tell its user."""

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

    def decode_packet(self, rules: Decoding, packet: Ids) -> str | None:
        """Most libraries cannot skip special tokens, and get what `rules` leave of `packet`."""
        return self.decode(remaining(rules, packet))

    @abstractmethod
    def id_of(self, role: str) -> int | None:
        """The id for `pad`, `bos` or `eos`."""

    @abstractmethod
    def highest_id(self) -> int:
        """Of the whole vocabulary, with ids that no text gives."""

    def take_options(self, settings: Mapping[str, Any]) -> None:  # noqa: B027
        """For a library whose call takes the user's options as they are."""

    @abstractmethod
    def follow(self, spec: Spec, *, read: Spec) -> None:
        """Takes over what the user's options changed in the spec that was `read`."""


class WithoutFinish(Reference):
    """A library that neither truncates nor pads. For those steps the golden model stands alone."""

    def __init__(self, spec: Spec) -> None:
        self._spec = spec

    @abstractmethod
    def _ids(self, text: str, plain_text: bool) -> list[int] | None: ...

    def _rendered_ids(self, text: str) -> list[int] | None:
        """Of what a chat template wrote."""
        return self._ids(text, False)

    def _offsets(self, text: str, plain_text: bool, ids: list[int]) -> Offsets | None:
        """In bytes of `text`. With None, those of the golden model stand."""
        return None

    @cached_property
    def _model(self) -> Model:
        bare = replace(self._spec, unescapes=False, truncation=None, stride=None, padding=None)
        return Model(bare)

    def _golden(self, text: str, plain_text: bool) -> list[Token]:
        return self._model.encode(Document(text.encode(), plain_text, template=False))[0]

    def encode(self, document: Document) -> list[Token] | None:
        texts = list(map(decode, document.halves))
        if document.is_rendered:
            answers = list(map(self._rendered_ids, texts))
        else:
            answers = [self._ids(text, document.plain_text) for text in texts]
        if len(halves := [ids for ids in answers if ids is not None]) < len(answers):
            return None
        if self._spec.offsets:
            each = zip(texts, halves, edges_of_halves(document), strict=True)
            halves = [self._with_spans(*half, plain_text=document.plain_text) for half in each]
        tokens, status = finished(self._spec, halves, template=document.template)
        return None if status & LIMIT_PASSED else tokens

    def _with_spans(self, text: str, ids: list[int], edges: Edges, *, plain_text: bool) -> Half:
        """No such library knows words, so their starts are the golden model's."""
        golden = [token.span for token in self._golden(text, plain_text)]
        golden += [Span()] * (len(ids) - len(golden))
        offsets = self._offsets(text, plain_text, ids) or [span[:2] for span in golden]
        moved = original_offsets(np.array(offsets, dtype=np.int64), text, edges).tolist()
        return [
            Token(id_, span=Span(start, end, span.starts_word))
            for id_, (start, end), span in zip(ids, moved, golden, strict=False)
        ]

    def follow(self, spec: Spec, *, read: Spec) -> None:
        self._spec = spec


class SentencePiece(WithoutFinish):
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

    def _parts(self, text: str, plain_text: bool) -> list[str]:
        """Texts and special tokens in turn."""
        return self._any_special.split(text) if self.special and not plain_text else [text]

    def _ids(self, text: str, plain_text: bool) -> list[int]:
        return self._ids_of_parts(self._parts(text, plain_text), self.processor.encode)

    def _ids_of_parts(self, parts: list[str], encode: Callable[[str], list[int]]) -> list[int]:
        ids: list[int] = []
        for number, part in enumerate(parts):
            ids += [self.special[part]] if number % 2 else encode(part)
        return ids

    def _rendered_ids(self, text: str) -> list[int]:
        """A template that writes the space before a text has written SentencePiece's own."""

        def encode(part: str) -> list[int]:
            processor = self._without_prefix if part.startswith(" ") else self.processor
            return list(processor.encode(part))

        return self._ids_of_parts(self._parts(text, False), encode)

    @cached_property
    def _without_prefix(self) -> Any:
        """A model that trims spaces, or has its own at the end, never doubles one in front."""
        proto = ModelProto.FromString(self.processor.serialized_model_proto())
        trims = proto.normalizer_spec.remove_extra_whitespaces
        if not (trims or proto.trainer_spec.treat_whitespace_as_suffix):
            proto.normalizer_spec.add_dummy_prefix = False
        return sentencepiece.SentencePieceProcessor(model_proto=proto.SerializeToString())

    def _offsets(self, text: str, plain_text: bool, ids: list[int]) -> Offsets:
        offsets, at = [], 0
        for number, part in enumerate(self._parts(text, plain_text)):
            if number % 2:
                offsets.append((at, at + len(part.encode())))
            else:
                pieces = self.processor.encode(part, out_type="proto").pieces
                offsets += [(at + piece.begin, at + piece.end) for piece in pieces]
            at += len(part.encode())
        return offsets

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
        return id_ if id_ >= 0 else usual_id(role, self.special.get)

    def highest_id(self) -> int:
        return max([int(self.processor.get_piece_size()) - 1, *self.special.values()])


class Tiktoken(WithoutFinish):
    """Text spells the `special` tokens only if the spec has them. A normalizer there is NFC."""

    library = "tiktoken"
    version: str = tiktoken.__version__

    def __init__(
        self, ranks: dict[bytes, int], pattern: str, special: Mapping[str, int], spec: Spec
    ) -> None:
        super().__init__(spec)
        self.ranks, self.special, self._pattern = ranks, dict(special), pattern
        self._encoding_of(
            {b"a": 0}
        )  # a pattern is refused at once, and needs no real ranks for that

    @cached_property
    def encoding(self) -> tiktoken.Encoding:
        """It is slow to make, and most commands ask it nothing."""
        return self._encoding_of(self.ranks)

    def _encoding_of(self, ranks: dict[bytes, int]) -> tiktoken.Encoding:
        try:
            return tiktoken.Encoding(
                "core", pat_str=self._pattern, mergeable_ranks=ranks, special_tokens=self.special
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

    def _offsets(self, text: str, plain_text: bool, ids: list[int]) -> Offsets | None:
        """Each token's own bytes, if those add up to the text."""
        tokens = self.encoding.decode_tokens_bytes(ids)
        if b"".join(tokens) != text.encode():
            return None
        return list(pairwise(accumulate(map(len, tokens), initial=0)))

    def normalize(self, text: str) -> str:
        return unicodedata.normalize("NFC", text) if self._spec.normalizer else text

    def decode(self, ids: list[int]) -> str:
        return self.encoding.decode(ids)

    def id_of(self, role: str) -> int | None:
        return usual_id(role, self.special.get)

    def highest_id(self) -> int:
        return max([*self.ranks.values(), *self.special.values()])


class ByGoldenModel(WithoutFinish):
    """Stands in where there is no library, so that only the core and the model are compared."""

    def _ids(self, text: str, plain_text: bool) -> list[int] | None:
        return [token.id for token in self._golden(text, plain_text)]


class GoldenAlone(ByGoldenModel):
    why_absent = "this format has no reference library"

    def __init__(self, spec: Spec, vocab: Mapping[str, int], special: Mapping[str, int]) -> None:
        super().__init__(spec)
        self.vocab, self.special = vocab, special

    def id_of(self, role: str) -> int | None:
        return usual_id(role, self.special.get)

    def highest_id(self) -> int:
        return max([*self.vocab.values(), *self.special.values()])
