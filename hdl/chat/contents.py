"""What happens to a message's content before it is wrapped."""

from amaranth import Module, Mux, Signal, Value
from amaranth.lib import data, stream

from ...golden.chat.rules import ASSISTANT, BLANKS, NO_ROLE
from ...golden.front import WAS_BLANK
from ..items import HEADER, NO_SIDEBAND, Kind, is_end, is_text
from ..lib.annotate import looked_up, with_fields
from ..lib.bits import select
from ..lib.draft import Draft
from ..lib.streams import skid_into
from ..lib.structs import changed, struct
from ..limits import flagged
from ..packing.chat import PackedTrims
from ..packing.store import ROM, Store
from ..packing.trie import PackedMatches
from ..stage import Stage
from ..tables.paged import code_rom
from ..tables.trie import LongestMatch
from ..tables.words import read_constants


def is_header(item: data.View) -> Value:
    return item.kind == Kind.ID


def header_in(item: data.View) -> data.View:
    return HEADER(item.value[: HEADER.size])


class TriggerWatch(Stage):
    """Flags a message that holds a text for which its template would do something else.

    Timing
        One item a clock.
    """

    def __init__(self, triggers: PackedMatches, *, sideband: data.Layout = NO_SIDEBAND) -> None:
        self._matches = LongestMatch(triggers, in_pieces=False)
        super().__init__(triggers, sideband=sideband)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i, o = self._matches.annotate(m, self.i), skid_into(m, self.o)
        item, match, moves = i.p.item, i.p.match, i.valid & i.ready
        role = Signal(2)
        with m.If(moves & ~is_text(item)):
            m.d.sync += role.eq(Mux(is_header(item), header_in(item).role, NO_ROLE))
        is_found = is_text(item) & (match.length != 0) & match.value.bit_select(role, 1)
        m.d.comb += [i.ready.eq(o.ready), o.valid.eq(i.valid)]
        m.d.comb += o.p.eq(flagged(m, item, moves, is_found))
        return m


class Trimmer(Stage):
    """Trims each content as its role, and that of the message before, ask.

    A message of which nothing is left, though it was not empty, ends with `WAS_BLANK`.

    Timing
        One item a clock.

    Limits
        It takes back up to `space_run` characters at a content's end.
    """

    own_clocks = 7

    def __init__(
        self,
        trims: PackedTrims,
        *,
        space_run: int,
        store: Store = ROM,
        sideband: data.Layout = NO_SIDEBAND,
    ) -> None:
        self._trims, self._size = trims, space_run if trims.trims_right else 0
        self._blanks = code_rom(store, "trim_blanks", {ord(c): n for n, c in enumerate(BLANKS, 1)})
        limits = ["space_run"] if trims.trims_right else []
        super().__init__(trims, self._blanks, sideband=sideband, limits=limits)

    def _with_rule(self, m: Module, platform: object) -> stream.Interface:
        """The input, with whether each character is a blank, and one to trim on either side."""
        trims, i = self._trims, looked_up(m, self.i, "blank", self._blanks)
        item, header = i.p.item, header_in(i.p.item)
        rule = Signal(trims.rule)
        role = Signal(2)  # of this message, if another follows
        previous_role = Signal(2)
        first_role = Mux(header.continues, ASSISTANT, NO_ROLE)
        place = struct(
            trims.place,
            previous_role=Mux(previous_role, previous_role, first_role),
            role=header.role,
            is_last=~header.more,
        )
        rules, sets = (read_constants(m, platform, one) for one in (trims.rules, trims.sets))
        with m.If(i.valid & i.ready & is_header(item)):
            m.d.sync += rule.eq(select(place.as_value(), rules))
            m.d.sync += role.eq(Mux(header.more, header.role, NO_ROLE))
        with m.If(i.valid & i.ready & is_end(item)):
            m.d.sync += [rule.eq(0), role.eq(NO_ROLE), previous_role.eq(role)]
        is_in = [one.bit_select(i.p.blank, 1) for one in sets]
        return with_fields(
            m,
            i,
            on_left=select(rule.left, is_in),
            on_right=select(rule.right, is_in),
            flags_blanks=rule.flags_blanks,
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        i = self._with_rule(m, platform)
        item = i.p.item
        draft = Draft(m, self.o, self._size)
        moves = i.valid & draft.room
        m.d.comb += i.ready.eq(draft.room)
        count = Signal(range(self._size + 1))  # of the blanks that may yet be taken back
        seen = Signal(data.StructLayout({"text": 1, "past_left": 1, "kept": 1, "no_blank": 1}))
        spilled = Signal()
        only_blanks = i.p.flags_blanks & seen.kept & ~seen.no_blank
        end = flagged(m, item, moves, is_end(item) & (spilled | only_blanks))
        was_blank = Mux(seen.text & ~seen.kept, WAS_BLANK, 0)
        with m.If(moves & ~is_text(item)):
            draft.end_with(draft.final, changed(m, end, value=end.value | was_blank), final=True)
            m.d.sync += [seen.eq(0), count.eq(0), spilled.eq(0)]
        with m.Elif(moves):
            m.d.sync += [seen.text.eq(1), seen.no_blank.eq(seen.no_blank | (i.p.blank == 0))]
            with m.If(seen.past_left | ~i.p.on_left):
                draft.append(item)
                m.d.sync += [seen.past_left.eq(1), count.eq(count + 1)]
                with m.If(~i.p.on_right | (count == self._size)):
                    m.d.sync += [draft.final.eq(draft.tail + 1), count.eq(0), seen.kept.eq(1)]
                    m.d.sync += spilled.eq(i.p.on_right)
        return m
