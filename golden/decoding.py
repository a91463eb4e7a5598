"""A decoder as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from .steps import NormalizerStep, Split


class WordSpaces(NamedTuple):
    """Puts a space before each later token, or takes `prefix` off it."""

    prefix: str | None
    cleans_up: bool


class MarkSpaces(NamedTuple):
    """Turns each `mark` into a space, or in the first token perhaps into nothing."""

    mark: str
    drops_first: bool


class DropDummyPrefix(NamedTuple):
    """Takes one `mark` off the first token with text, and if it `repeats`, until some is left."""

    mark: str
    repeats: bool


class EndWords(NamedTuple):
    """Turns a `suffix` into a space, but drops the last token's.

    Only the next token shows that one was not the last. So the space is the start of that token,
    and a token with no suffix leaves the next one counting as the first, which has no space.
    """

    suffix: str


class Trim(NamedTuple):
    """Takes up to `start` of `character` off the start, and up to `stop` off the end."""

    character: str = " "
    start: int = 0
    stop: int = 0


class Rewrite(NamedTuple):
    rule: NormalizerStep


class Prompt(NamedTuple):
    """A packet whose first id `opens` one is skipped, with the special tokens, until it `ends`."""

    opens: int
    ends: int


TokenStep = WordSpaces | MarkSpaces | DropDummyPrefix | EndWords | Trim | Rewrite


@dataclass(frozen=True, kw_only=True)
class Decoding:
    tokens: Mapping[int, str] = field(repr=False)
    special: frozenset[int] = field(repr=False)
    steps: tuple[TokenStep, ...] = ()
    """What is done to each token on its own."""
    joining: Literal["text", "spelled", "raw", "valid", "runs", "pieces"] = "text"
    """Tokens are text; or bytes, `spelled` as letters or `raw`; or text among byte tokens. A bad
    byte spoils the whole of one of those `runs`, and among `pieces` only itself. `valid` is as
    `raw`, but bad bytes are left out, and not replaced."""
    byte_of: Mapping[int, int] = field(default_factory=dict, repr=False)
    trim: Trim = field(default_factory=Trim)
    """For the start of the whole text."""
    verbatim: frozenset[int] = field(default=frozenset(), repr=False)
    """The ids whose tokens no step changes."""
    restarting: frozenset[int] = frozenset()
    """Verbatim tokens, each with some text, after which the next counts as the first again."""
    stop_ids: frozenset[int] = frozenset()
    """A packet ends before the first of these."""
    prompt: Prompt | None = None
    text_steps: tuple[NormalizerStep | Split, ...] = ()
    """What a model's class does to the whole text, at the very end."""

    @property
    def returns_to_start(self) -> bool:
        """Whether a later token, too, can count as the first."""
        return any(isinstance(step, EndWords) for step in self.steps)
