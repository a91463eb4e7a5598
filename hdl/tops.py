"""What the hardware knows of each kind of top module. The kinds are in `tokrtl.modules`."""

from abc import ABC, abstractmethod
from typing import ClassVar, Literal, NamedTuple, Protocol

from amaranth import Value
from amaranth.lib import data

from ..golden.decoding import Decoding
from ..golden.finish import MORE_WINDOWS
from ..golden.spec import Spec
from .config import Build, Limits
from .items import IN_USER, NO_SIDEBAND, OPTIONS, has_more, out_user
from .packing.store import Store
from .stage import Blueprints


class Vocabulary(Protocol):
    """A tokenizer as it was read. Only for a core with a decoder does it have a `decoding`."""

    @property
    def spec(self) -> Spec: ...

    @property
    def decoding(self) -> Decoding | None: ...


class Bus(NamedTuple):
    """One stream of a top module. A beat has up to so many `words`: bytes of text, or ids."""

    unit: Literal["bytes", "ids"]
    words: int = 1
    has_offsets: bool = False
    has_windows: bool = False
    """An answer may be several packets."""
    is_count: bool = False
    """Its one word is a number of ids."""

    @property
    def word_bytes(self) -> int:
        return 4 if self.unit == "ids" else 1

    @property
    def bytes(self) -> int:
        return self.words * self.word_bytes

    @property
    def ends_apart(self) -> bool:
        """On the way out, text ends with an empty beat. Ids end with the last of them."""
        return self.unit == "bytes"

    @property
    def has_user_for_each(self) -> bool:
        """On the way out, each word has its own part of `user`."""
        return self.unit == "ids"

    @property
    def beat_in(self) -> data.StructLayout:
        """`keep` has a bit for each word."""
        return self._beat(IN_USER.size)

    @property
    def beat_out(self) -> data.StructLayout:
        parts = self.words if self.has_user_for_each else 1
        return self._beat(out_user(offsets=self.has_offsets).size * parts)

    def _beat(self, user: int) -> data.StructLayout:
        return data.StructLayout(
            {"data": 8 * self.bytes, "keep": self.words, "last": 1, "user": user}
        )


class Packeting(NamedTuple):
    """How a core's documents and their answers differ from one packet each, in turn."""

    has_pairs: bool = False
    has_messages: bool = False
    may_stop: bool = False
    """An answer may end while its packet is still coming."""
    has_windows: bool = False
    """An answer may be several packets."""

    def asks_for_more(self, user: Value, *, is_first: Value) -> Value:
        """Whether another packet of its document follows the one that has these options."""
        if self.has_messages:
            return has_more(user)
        return OPTIONS(user[: OPTIONS.size]).pair & is_first & self.has_pairs

    def ends_answer(self, beat: data.View) -> Value:
        if self.has_windows:
            return beat.last & ((beat.user & MORE_WINDOWS) == 0)
        return beat.last


class TopModule(ABC):
    """One kind of top module, with the buses `i` and `o` that the options of `build` give it."""

    name: ClassVar[str]
    """Such as "decoder"."""
    suffix: ClassVar[str]
    """What follows the core's name in that of its Verilog module."""
    prefix: ClassVar[str]
    """What its ports start with, in the module that holds all top modules of a folder."""

    def __init__(self, build: Build) -> None:
        self.build = build
        self.i, self.o = self.buses()

    @abstractmethod
    def buses(self) -> tuple[Bus, Bus]:
        """Its input and its output."""

    @abstractmethod
    def stages(self, vocabulary: Vocabulary, limits: Limits, store: Store) -> Blueprints:
        """From beats of one word to beats of one word, or to the beats of the buses."""

    def sideband(self, vocabulary: Vocabulary) -> data.StructLayout:
        """That of the items between its stages."""
        return NO_SIDEBAND

    def packeting(self, vocabulary: Vocabulary) -> Packeting:
        return Packeting()

    @abstractmethod
    def heading(self, verilog_name: str, vocabulary: Vocabulary) -> str:
        """The comment before its Verilog module."""
