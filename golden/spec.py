"""A tokenizer as plain data. Every reader produces this, and nothing later knows the format."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import ClassVar, Literal, NamedTuple

from .chat.rules import Chat
from .decoding import Decoding
from .errors import unknown_step
from .steps import LAST as LAST
from .steps import LATER as LATER
from .steps import PLACED as PLACED
from .steps import UNPLACED as UNPLACED
from .steps import Bytes as Bytes
from .steps import Charsmap as Charsmap
from .steps import Compose as Compose
from .steps import Map as Map
from .steps import MarkPlaces as MarkPlaces
from .steps import NormalizerStep as NormalizerStep
from .steps import Prefix as Prefix
from .steps import PreTokenizerStep as PreTokenizerStep
from .steps import ReplaceRun as ReplaceRun
from .steps import ReplaceText as ReplaceText
from .steps import SortMarks as SortMarks
from .steps import Split as Split
from .steps import Strip as Strip
from .steps import Suffix as Suffix

ID_BITS = 21
"""Ids are as wide as code points, so that one field of a stream item holds either."""
MAX_TOKEN_CHARACTERS = 256
"""Of a token that a trie finds: any but BPE's."""


@dataclass(frozen=True)
class AddedToken:
    """Text that becomes one id before splitting. The plain-text option turns `special` ones off."""

    text: str
    id: int
    special: bool = False
    lstrip: bool = False
    rstrip: bool = False
    single_word: bool = False
    blanks: str = "space"
    """The name of the class that it strips. All tokens of one pass have the same."""
    guarded: bool = False
    """In a conversation only the template gives it, and no text."""


@dataclass(frozen=True, kw_only=True)
class LanguageCodes:
    """Marian's. In a text that starts with `>>`, all up to the first `<<` is one id."""

    ids: Mapping[str, int] = field(repr=False)
    unknown: int


@dataclass(frozen=True, kw_only=True)
class Bpe:
    """The lowest rank merges first, and of equal ones the leftmost.

    A symbol with no token becomes its bytes if `byte_ids` has them all, or else `unknown`. With
    neither, it is dropped.
    """

    ids: Mapping[str, int] = field(repr=False)
    pair_ranks: Mapping[tuple[str, str], int] = field(default_factory=dict, repr=False)
    token_ranks: Mapping[str, float] = field(default_factory=dict, repr=False)
    """The rank of any two tokens that join into this one."""
    of_bytes: bool = True
    """The symbols are bytes, written as code points below 256."""
    whole_pieces: bool = False
    """A piece that is a token is not merged."""
    every_occurrence: bool = False
    """The best pair merges wherever it stands, before any pair that this makes."""
    unknown: int | None = None
    fuses_unknowns: bool = False
    byte_ids: Mapping[int, int] | None = field(default=None, repr=False)
    lacks_bytes: bool = False
    """Some symbol with no token needs a byte that `byte_ids` lacks."""

    @property
    def may_drop(self) -> bool:
        return self.unknown is None and (self.byte_ids is None or self.lacks_bytes)

    def drops(self, symbol: str) -> bool:
        return not (symbol in self.ids or self.unknown is not None or can_spell(symbol, self))

    def rank(self, left: str, right: str) -> float | None:
        if self.token_ranks:
            return self.token_ranks.get(left + right)
        return self.pair_ranks.get((left, right))


@dataclass(frozen=True, kw_only=True)
class WordPiece:
    ids: Mapping[str, int] = field(repr=False)
    prefix: str
    unknown: int
    longest_word: int | None
    """A longer word is unknown. With None, a word may have any length."""


@dataclass(frozen=True, kw_only=True)
class Unigram:
    ids: Mapping[str, int] = field(repr=False)
    scores: Mapping[str, float] = field(repr=False)
    unknown: int
    unknown_score: float
    byte_ids: Mapping[int, int] | None = field(default=None, repr=False)
    """With byte fallback, the id of each byte."""
    lacks_bytes: bool = False
    """Some unknown text needs a byte that `byte_ids` lacks. Its whole run is then `unknown`."""
    runs: Mapping[str, int] | None = field(default=None, repr=False)
    """Marian's ids for whole runs of unknown text. With these, a token never joins such a run."""
    precision: Literal[24, 53]
    """The significant bits of a sum."""
    rebase_past: float | None = None
    """A best score of greater magnitude is subtracted from all live ones."""


@dataclass(frozen=True, kw_only=True)
class Greedy:
    """The longest token, again and again. Its symbols are bytes, and each of those is a token."""

    ids: Mapping[str, int] = field(repr=False)
    unknown: ClassVar[None] = None
    byte_ids: ClassVar[None] = None


AnyModel = Bpe | WordPiece | Unigram | Greedy


def is_of_bytes(model: AnyModel) -> bool:
    """Whether its symbols are bytes, written as code points below 256."""
    return isinstance(model, Greedy) or (isinstance(model, Bpe) and model.of_bytes)


def can_spell(text: str, model: Bpe | Unigram) -> bool:
    """Whether byte fallback has a token for each of its bytes."""
    return model.byte_ids is not None and all(map(model.byte_ids.__contains__, text.encode()))


class Slot(NamedTuple):
    """A place in a template, for an id or (None) for the next half of the document."""

    id: int | None
    type_id: int = 0


@dataclass(frozen=True)
class Template:
    single: tuple[Slot, ...] = (Slot(None),)
    pair: tuple[Slot, ...] | None = (Slot(None), Slot(None, 1))
    """None if it is one that a core cannot follow."""
    ends_once: bool = False
    """A half that ends with the template's last id does not get that again."""

    @property
    def own_end(self) -> int | None:
        """The id that is taken off the end of a half, since the template puts it back."""
        return self.single[-1].id if self.ends_once else None

    def slots(self, *, pair: bool, with_ids: bool) -> tuple[Slot, ...]:
        slots = (self.pair or ()) if pair else self.single
        return tuple(slot for slot in slots if with_ids or slot.id is None)

    def added(self, *, pair: bool, with_ids: bool) -> int:
        return sum(slot.id is not None for slot in self.slots(pair=pair, with_ids=with_ids))


def template_between(start: list[int], end: list[int]) -> Template:
    """Puts the same ids around a document, and around each half of a pair."""
    first, second = ([Slot(id_, half) for id_ in (*start, None, *end)] for half in (0, 1))
    return Template(tuple(first), tuple(first + second))


@dataclass(frozen=True, kw_only=True)
class Truncation:
    max_length: int
    strategy: str = "longest_first"
    left: bool = False


@dataclass(frozen=True, kw_only=True)
class Padding:
    """Pads to `length`, or with a `length` of 0 to the next `multiple`."""

    length: int
    multiple: int = 1
    id: int
    type_id: int = 0
    left: bool = False


@dataclass(frozen=True, kw_only=True)
class Alignment:
    """How a reference lines its tokens up with the original text, and what it does to windows.

    In the `style` "characters", that of `tokenizers`, each normalized character stands for one
    original character, and so does each of its bytes. In the other two, a character reaches to
    where the next one starts, so deleted text belongs to what comes before it. Then in "units",
    SentencePiece's, the last byte of a character stands for all of it; in "bytes", each for itself.
    """

    style: Literal["characters", "units", "bytes"] = "bytes"
    trimmings: int = 0
    """How many post-processors take the spaces at a token's ends out of its offsets."""
    keeps_first_space: bool = False
    """They leave a text's first token its space, if it has just one."""
    word_mark: str = ""
    """A character that starts a word, in a tokenizer that does not split its text."""
    normalizer: tuple[NormalizerStep, ...] | None = None
    """Steps that give the same text as the spec's, where those would give other offsets."""
    late_types: Literal["never", "bare", "always"] = "never"
    """When a half's later windows have the half's number as their type id, whatever the template
    says. "bare" is where the template's ids are left out."""

    @property
    def is_tiled(self) -> bool:
        return self.style != "characters"


_STAGE_NAMES = {
    Map: "respell",
    Prefix: "prefix",
    Split: "split",
    Bytes: "symbols",
    MarkPlaces: "places",
    Bpe: "bpe",
    WordPiece: "wordpiece",
    Unigram: "unigram",
    Greedy: "greedy",
}


def _stage_name(step: object) -> str:
    if type(step) not in _STAGE_NAMES:
        raise unknown_step(step)
    return _STAGE_NAMES[type(step)]


@dataclass(frozen=True, kw_only=True)
class Spec:
    """A tokenizer, as `tokrtl.load_spec` returns it. Its fields are private."""

    unescapes: bool = False
    chat: Chat | None = None
    raw_tokens: tuple[AddedToken, ...] = ()
    codes: LanguageCodes | None = None
    normalizer: tuple[NormalizerStep, ...] = ()
    normalized_tokens: tuple[AddedToken, ...] = ()
    pre_tokenizer: tuple[PreTokenizerStep, ...] = ()
    model: AnyModel
    lacking_id: int | None = None
    """Stands where the reference's ids are not known. It is left out, and flags its document."""
    template: Template = Template()
    truncation: Truncation | None = None
    padding: Padding | None = None
    stride: int | None = None
    """What truncation cuts off comes in further windows, which overlap by so many ids."""
    pairs: bool = False
    offsets: bool = False
    alignment: Alignment = Alignment()
    stop_ids: tuple[int, ...] = ()
    read_decoding: Callable[[], Decoding] | None = field(default=None, compare=False, repr=False)
    """It is read only when it is wanted, since not every tokenizer's decoder is supported."""

    @property
    def added_tokens(self) -> tuple[AddedToken, ...]:
        tokens = self.raw_tokens + self.normalized_tokens
        return tuple(token for token in tokens if token.id != self.lacking_id)

    @property
    def whole_texts(self) -> dict[str, int]:
        """Marian's language codes and runs of unknown text, which its model does not have."""
        runs = self.model.runs if isinstance(self.model, Unigram) else None
        return {**(runs or {}), **(self.codes.ids if self.codes else {})}

    @property
    def model_name(self) -> str:
        return _stage_name(self.model)

    @property
    def has_template(self) -> bool:
        return self.pairs or self.template.single != Template().single or self.padding is not None

    @property
    def trims_offsets(self) -> bool:
        return self.offsets and self.alignment.trimmings > 0

    @property
    def needs_origin(self) -> bool:
        return any(isinstance(s, Prefix) and s.only_at_origin for s in self.pre_tokenizer)

    def pre_tokenizer_stages(self) -> dict[str, PreTokenizerStep]:
        """The steps by the names of their stages, which old folders rely on."""
        seen: Counter[str] = Counter()
        stages = {}
        for step in self.pre_tokenizer:
            name = _stage_name(step)
            seen[name] += 1
            stages[name if seen[name] == 1 else f"{name}{seen[name]}"] = step
        return stages

    def highest_id(self) -> int:
        """Of those that text can give."""
        ids = [*self.model.ids.values(), *(token.id for token in self.added_tokens)]
        ids += self.whole_texts.values()
        ids.append(self.lacking_id or 0)
        if not isinstance(self.model, WordPiece):
            ids += [self.model.unknown or 0, *(self.model.byte_ids or {}).values()]
        return max(ids, default=0)

    def token_bytes(self) -> dict[int, bytes]:
        """The text of every id that text can give, for showing tokens to people."""
        has_bytes = is_of_bytes(self.model)
        tokens = {id_: text for text, id_ in self.model.ids.items() if id_ != self.lacking_id}
        match self.pre_tokenizer:
            case (*before, MarkPlaces() as places):
                tokens = {id_: places.unmarked(text) for id_, text in tokens.items()}
                has_bytes = before[-1:] == [Bytes()]
        coding = "latin-1" if has_bytes else "utf-8"
        texts = {id_: text.encode(coding) for id_, text in tokens.items()}
        texts |= {id_: text.encode() for text, id_ in self.whole_texts.items()}
        return texts | {token.id: token.text.encode() for token in self.added_tokens}
