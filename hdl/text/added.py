"""Added tokens: text that becomes an id before anything else can split it."""

from collections.abc import Sequence

from amaranth import Const, Module, Mux, Signal, Value
from amaranth.lib import data

from ...golden.spec import AddedToken
from ...golden.unicode import named_class
from ..items import NO_SIDEBAND, Kind, is_conversation, is_text
from ..lib.annotate import looked_up, with_next
from ..lib.draft import Draft
from ..lib.streams import registered
from ..lib.structs import changed, pack, struct
from ..limits import flagged
from ..packing.added import PackedTokens, pack_added_tokens
from ..packing.paged import members_of
from ..packing.store import ROM, Store
from ..spans.layout import as_first, joined, with_fields_of
from ..stage import Blueprint, Stage
from ..tables.paged import code_rom
from ..tables.trie import LongestMatch

CLASSES = data.StructLayout({"space": 1, "word": 1})


class AddedTokens(Stage):
    """Replaces the leftmost, longest matches of `tokens` with their ids, or `as_text` with codes.

    A match's characters, and white space that a token may yet swallow, go into a draft. At the
    match's last character all is known, and the id takes their place.

    Parameters
        spans: "joined" gives a result the span of all that it replaces. "trimmed" leaves out the
        blanks that it strips, but for a lone one on its left.

    Timing
        One item a clock, whatever the number of tokens.

    Limits
        `lstrip` takes back up to `space_run` characters.
    """

    own_clocks = 6

    def __init__(
        self,
        tokens: PackedTokens,
        *,
        space_run: int = 0,
        as_text: bool = False,
        blanks: str = "space",
        spans: str = "",
        store: Store = ROM,
        sideband: data.Layout = NO_SIDEBAND,
    ) -> None:
        self._tokens, self._as_text, self._spans = tokens, as_text, spans
        self._space_run = space_run if tokens.uses_lstrip else 0
        self._matches = LongestMatch(tokens.matches, in_pieces=False)
        wanted = {
            "space": tokens.uses_lstrip or tokens.uses_rstrip,
            "word": tokens.uses_single_word,
        }
        names = {"space": blanks, "word": "word"}
        classes = {name: members_of(named_class(names[name])) for name in wanted if wanted[name]}
        self._classes = None
        if classes:
            self._classes = code_rom(store, f"{tokens.name}_classes", pack(CLASSES, **classes))
        limits = ["space_run"] if tokens.uses_lstrip else []
        super().__init__(self._matches, self._classes, sideband=sideband, limits=limits)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        matches = self._matches
        i = matches.annotate(m, self.i)
        if self._classes:
            i = looked_up(m, i, "classes", self._classes, shape=CLASSES)
        if self._tokens.uses_single_word:
            i = with_next(m, i, "word_after", i.p.classes.word & is_text(i.p.item))
            word_after = i.p.word_after
        else:
            i, word_after = registered(m, i, "matched"), Const(0)
        item, match = i.p.item, i.p.match
        classes = CLASSES(Mux(is_text(item), i.p.classes, 0) if self._classes else Const(0, 2))

        grows = self._spans == "joined" and self._tokens.uses_rstrip  # as it swallows blanks
        draft = Draft(m, self.o, self._space_run + 2 * matches.longest + int(grows))
        moves = i.valid & draft.room
        m.d.comb += i.ready.eq(draft.room)
        blanks = Signal.like(draft.tail)  # where the white space at the draft's end starts
        blank_count = Signal(range(self._space_run + 1))
        spilled = Signal()
        swallowing = Signal()
        word_before = Signal()
        left = Signal(range(matches.longest + 1))

        pending = data.StructLayout(
            {"token": match.value.shape(), "at": len(blanks), "wanted": 1, "spilled": 1}
        )
        held = Signal(pending, reset_less=True)
        now = Signal(pending)
        m.d.comb += now.eq(held)
        with m.If(left == 0):
            new = match.value
            is_off = new.special & item.options.plain_text
            if "guarded" in new.shape().members:
                is_off = Mux(is_conversation(item), new.guarded, is_off)
            refused = is_off | new.single_word & word_before
            at = Mux(new.lstrip, blanks, draft.tail)
            m.d.comb += now.eq(
                struct(pending, token=new, at=at, wanted=~refused, spilled=new.lstrip & spilled)
            )
        remaining = Mux(left == 0, match.length, left)
        token = now.token
        accepts = (remaining == 1) & now.wanted & ~(token.single_word & word_after)
        plain = flagged(m, item, moves, accepts & now.spilled)
        if self._as_text:
            result = changed(m, item, value=token.id)
        else:
            result = changed(m, item, value=token.id, kind=Kind.ID, first=0, origin=0)
        if self._spans:
            first = self._first_span(m, item, moves, left == 0, match.value, blank_count)
            result = changed(m, result, sideband=joined(first, item.sideband))
        newest = Signal.like(result, reset_less=True)

        def settle(position: Value) -> None:
            """Nothing before `position` is white space that a later token could take."""
            m.d.sync += [blanks.eq(position), blank_count.eq(0)]
            with m.If(remaining <= 1):
                m.d.sync += draft.final.eq(position)

        with m.If(moves):
            m.d.sync += [held.eq(now), word_before.eq(classes.word)]
            m.d.sync += left.eq(Mux(remaining == 0, 0, remaining - 1))
            with m.If(accepts):
                draft.end_with(now.at, result)
                settle(now.at + 1)
                m.d.sync += [swallowing.eq(token.rstrip), spilled.eq(0)]
                if grows:
                    m.d.sync += [newest.eq(result), draft.final.eq(now.at + ~token.rstrip)]
            with m.Elif(~(swallowing & classes.space)):
                draft.append(plain)
                m.d.sync += swallowing.eq(0)
                with m.If(classes.space & (blank_count != self._space_run)):
                    m.d.sync += blank_count.eq(blank_count + 1)
                    with m.If(remaining <= 1):
                        m.d.sync += draft.final.eq(blanks)
                with m.Else():
                    settle(draft.tail + 1)
                    m.d.sync += spilled.eq(classes.space)
            if grows:
                with m.Else():
                    longer = joined(newest.sideband, item.sideband)
                    draft.put(draft.final, changed(m, newest, sideband=longer))
        return m

    def _first_span(
        self,
        m: Module,
        item: data.View,
        moves: Value,
        is_new: Value,
        token: data.View,
        blank_count: Value,
    ) -> data.View:
        """That of the first character of the present match, which `is_new` if `item` starts it."""
        first_blank, held = (Signal(self._sideband, reset_less=True) for _ in range(2))
        own = item.sideband if self._as_text else as_first(item.sideband, starts_word=1)
        blank = first_blank
        strips = token.lstrip & (blank_count != 0)
        if self._spans == "trimmed":
            blank, strips = with_fields_of(blank, took_space=1), token.lstrip & (blank_count == 1)
        first = self._sideband(Mux(is_new, Mux(strips, blank, own), held))
        with m.If(moves):
            m.d.sync += held.eq(first)
            with m.If(blank_count == 0):
                m.d.sync += first_blank.eq(own)
        return first


def added_tokens(
    name: str,
    tokens: Sequence[AddedToken],
    store: Store = ROM,
    *,
    space_run: int = 0,
    as_text: bool = False,
    guards: bool = False,
    spans: str = "",
) -> Blueprint:
    packed = pack_added_tokens(store, name, tokens, guards=guards)
    blanks = next((token.blanks for token in tokens if token.blanks != "space"), "space")
    return Blueprint(
        AddedTokens,
        packed,
        space_run=space_run,
        as_text=as_text,
        blanks=blanks,
        spans=spans,
        store=store.for_stages,
    )
