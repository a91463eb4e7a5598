"""Every option of a core. Those about the tokenizer itself are declared in `golden.settings`."""

from collections.abc import Container
from types import SimpleNamespace
from typing import Annotated, Literal, TypedDict, Unpack, cast

from ..golden.options import Option, checked, declared
from ..golden.settings import SETTINGS, Settings

FLASH_BYTES = 1 << 24
"""What addresses of three bytes reach."""
USUAL_FLASH_OFFSET = 1 << 20
MANY_LANES = 8
LEAST_WORDS, MOST_WORDS = 4, 1 << 16
SMALL_CACHE = 4096
"""With up to so many words, a lane is so busy with misses that it needs a look-up only in every
second clock."""
WIDEST_BUS, MOST_OUT_IDS = 64, 16
WIDEST_SLICE = 8
"""A cache goes through wider beats in slices of so many bytes."""
BLOCK_ROWS = 512
"""A wide queue of up to this depth takes no more block RAMs than a shorter one."""


def _limit(default: int, most: int, of: str) -> Option:
    return Option(f"the most {of}", default=default, least=1, most=most)


class Limits(TypedDict, total=False):
    """On text. Past one, a document is exact or flagged."""

    piece_lookahead: Annotated[
        int,
        _limit(
            768,
            1 << 14,
            "symbols of its piece, after its start, on which a token of BPE, "
            "or of a GGUF file's WordPiece, may depend",
        ),
    ]
    path_lookahead: Annotated[
        int,
        _limit(
            4000,
            1 << 17,
            "characters of its piece, after its start, on which a Unigram token may depend",
        ),
    ]
    split_lookahead: Annotated[
        int,
        _limit(
            4000,
            1 << 17,
            "characters in a row that the pattern, or Marian's language code, cannot place until "
            "it sees what follows",
        ),
    ]
    piece_length: Annotated[int, _limit(1 << 20, 1 << 40, "characters in one Unigram piece")]
    space_run: Annotated[
        int, _limit(960, 1 << 16, "white space characters in a row that are stripped leftward")
    ]
    mark_run: Annotated[int, _limit(32, 256, "combining marks in a row, once decomposed")]
    span_run: Annotated[
        int,
        _limit(256, 1 << 16, "characters in a row whose offsets wait for later text"),
    ]
    window_hold: Annotated[
        int, _limit(4096, 1 << 20, "ids of a text whose windows must wait for its document's end")
    ]
    byte_run: Annotated[
        int, _limit(1000, 1 << 16, "byte tokens in a row before a bad one, in ByteFallback")
    ]


class BuildOptions(TypedDict, total=False):
    """They change how a core is built and connected, and not how it tokenizes."""

    decoder: Annotated[bool, Option("writes NAME_decoder as well", default=False)]
    decoder_only: Annotated[
        bool, Option("writes NAME_decoder alone", default=False, opposite="--with-encoder")
    ]
    tables: Annotated[
        Literal["rom", "load", "axi", "flash"],
        Option(
            "tables in ROM, in RAM from an image, in external memory, or in SPI flash",
            default="rom",
        ),
    ]
    headroom: Annotated[
        int,
        Option(
            "room in the tables for another vocabulary",
            default=0,
            metavar="PERCENT",
            most=1000,
            refines="tables",
            needs=("load", "axi"),
        ),
    ]
    memory_width: Annotated[
        Literal[32, 64, 128],
        Option("the bits of the bus to memory", default=64, refines="tables", needs=("axi",)),
    ]
    flash_offset: Annotated[
        int,
        Option(
            "where the image lies in the flash. The default rises to clear the bitstream of "
            "--target",
            default=USUAL_FLASH_OFFSET,
            metavar="ADDRESS",
            most=FLASH_BYTES - 1,
            refines="tables",
            needs=("flash",),
        ),
    ]
    profile: Annotated[
        Literal["fast", "steady", "small"],
        Option(
            "a byte a clock on most text, a byte a clock on any text, or the least area",
            default="fast",
            choice_not_with={"steady": {"tables": ("axi", "flash")}},
        ),
    ]
    fragment_length: Annotated[
        int,
        Option(
            "the most symbols with no safe cut that BPE merges at full rate. Fewer save LUTs",
            default=64,
            least=16,
            most=64,
            refines="profile",
            needs=("fast",),
        ),
    ]
    target: Annotated[
        str,
        Option(
            "the part. ROMs are shaped for its block RAMs, and small ones go in LUTs; an image in "
            "flash goes behind its bitstream",
            default="",
            metavar="TARGET",
        ),
    ]
    in_band: Annotated[bool, Option("options and status go in tdata", default=False)]
    in_bytes: Annotated[
        int,
        Option(
            "the bytes of text in a beat. With 0 it is 1, or what the lanes and the cache need",
            default=0,
            most=WIDEST_BUS,
        ),
    ]
    out_ids: Annotated[int, Option("the ids in a beat", default=1, least=1, most=MOST_OUT_IDS)]
    tag_bits: Annotated[int, Option("carries a tag of N bits through, in tid", default=0, most=64)]
    registers: Annotated[bool, Option("adds AXI4-Lite registers", default=False)]
    lanes: Annotated[
        int,
        Option(
            "runs N pipelines behind one wide input",
            default=1,
            least=1,
            most=32,
            not_with={"tables": ("axi", "flash"), "profile": ("small",)},
        ),
    ]
    lane_buffer: Annotated[
        int,
        Option(
            "the queue of each lane. It is 2,048, or 512 beats with a cache or from 8 lanes on. "
            "For 8 steady lanes or more it is 65,536",
            metavar="BYTES",
            least=256,
            most=1 << 20,
            refines="lanes",
            or_refines="word_cache",
        ),
    ]
    word_cache: Annotated[
        int,
        Option(
            "remembers the ids of N words, a power of two from 4 on. Timing then tells of earlier "
            "documents. Not with --chat, --offsets or --decoder-only",
            default=0,
            most=MOST_WORDS,
            not_with={"tables": ("flash",), "profile": ("small",)},
        ),
    ]
    count_only: Annotated[
        bool,
        Option("sends the number of ids, and not the ids", default=False, opposite="--with-ids"),
    ]


class Options(Settings, BuildOptions, Limits, total=False):
    """What `generate` takes."""


LIMITS, BUILD_OPTIONS, ALL_OPTIONS = declared(Limits), declared(BuildOptions), declared(Options)


class Build(SimpleNamespace):
    """Each of `BuildOptions` as an attribute, checked and with its default.

    `offsets` and `windows` say whether the encoder sends those, since that shapes its output bus.
    """

    def __init__(
        self, *, offsets: bool = False, windows: bool = False, **options: Unpack[BuildOptions]
    ) -> None:
        super().__init__(**checked(BUILD_OPTIONS, options), offsets=offsets, windows=windows)

    @property
    def has_encoder(self) -> bool:
        return not self.decoder_only

    @property
    def has_decoder(self) -> bool:
        return bool(self.decoder or self.decoder_only)

    @property
    def has_lanes(self) -> bool:
        """Whether the text is dealt. A cache is part of a lane, even if there is only one."""
        return bool(self.lanes > 1 or self.word_cache)

    @property
    def lanes_a_front(self) -> int:
        """A front takes a word a clock: too few for two steady lanes on every text."""
        is_paired = self.lanes >= 4 and self.lanes % 2 == 0 and not self.is_steady
        return 2 if is_paired and 0 < self.word_cache <= SMALL_CACHE else 1

    @property
    def bus_bytes(self) -> int:
        """Of the encoder's input. Lanes get more than they can use, so that their queues fill."""
        needed = 1 << self.lanes.bit_length() if self.has_lanes else 1
        if self.lanes_a_front > 1:  # a small cache at most doubles their rate
            needed = 2 << (self.lanes - 1).bit_length()
        elif self.word_cache:
            needed *= 2
        return int(self.in_bytes or min(WIDEST_BUS, needed))

    @property
    def lane_bytes(self) -> int:
        """Many lanes need more room, so that a slow stretch in one does not stop the others."""
        is_deep = self.lanes >= MANY_LANES or self.word_cache
        usual = max(2048, BLOCK_ROWS * self.bus_bytes) if is_deep else 2048
        return int(self.lane_buffer or (1 << 16 if self.lanes_hold_documents else usual))

    @property
    def lanes_hold_documents(self) -> bool:
        """Many steady lanes keep their rate on text with no cuts too, which is dealt whole."""
        return self.is_steady and self.lanes >= MANY_LANES

    @property
    def row_ids(self) -> int:
        """The most that leave the lanes at once. Behind a cache, ids are counted only then."""
        if self.count_only and self.word_cache:
            return int(max(self.out_ids, min(MOST_OUT_IDS, self.bus_bytes // 2)))
        return int(self.out_ids)

    @property
    def sends_rows(self) -> bool:
        """Whether ids leave the lanes several at a time."""
        return bool(self.has_lanes and self.row_ids > 1 and not (self.offsets or self.windows))

    @property
    def loads(self) -> bool:
        """It takes images through a port, and they may be of any vocabulary that fits."""
        return self.tables in ("load", "axi")

    @property
    def uses_axi(self) -> bool:
        return bool(self.tables == "axi")

    @property
    def uses_flash(self) -> bool:
        return bool(self.tables == "flash")

    @property
    def has_image(self) -> bool:
        return self.loads or self.uses_flash

    @property
    def pauses(self) -> bool:
        """The stages wait for memory that is off the chip."""
        return self.uses_axi or self.uses_flash

    @property
    def is_small(self) -> bool:
        return bool(self.profile == "small")

    @property
    def is_steady(self) -> bool:
        return bool(self.profile == "steady")

    @property
    def has_shell(self) -> bool:
        is_wide = self.in_bytes > 1 or self.out_ids > 1
        return bool(self.has_image or self.in_band or self.registers or self.tag_bits or is_wide)


def among(names: Container[str], options: Options) -> Options:
    return cast(Options, {name: value for name, value in options.items() if name in names})


def settings_of(options: Options) -> Settings:
    return cast(Settings, among(SETTINGS, options))


def limits_of(options: Options) -> Limits:
    return cast(Limits, among(LIMITS, options))


def build_of(options: Options) -> Build:
    own = cast(BuildOptions, among(BUILD_OPTIONS, options))
    return Build(offsets=options.get("offsets", False), windows="stride" in options, **own)
