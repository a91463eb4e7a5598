"""Puts a chat template's fixed texts around the contents."""

from amaranth import Module, Mux, Signal
from amaranth.hdl import ValueLike
from amaranth.lib import data, stream

from ...golden.chat.rules import BLANK, CONTINUING, EMPTY, START, TEXT, Chat
from ...golden.finish import INVALID_UTF8, LIMIT_PASSED
from ...golden.front import WAS_BLANK
from ..items import CONVERSATION, NO_SIDEBAND, Kind, is_end, is_text
from ..lib.annotate import looked_up
from ..lib.streams import new_stream, skid_into
from ..packing.chat import PackedChat, pack_chat, pack_triggers, pack_trims
from ..packing.store import Store
from ..stage import Blueprint, Blueprints, Stage
from ..tables.sparse import sparse_table
from .contents import TriggerWatch, Trimmer, header_in, is_header

CLOCKS_A_MESSAGE = 16
"""At most, beside one for each item of its content and its fixed texts."""


class ChatWrapper(Stage):
    """Makes one document of a conversation's messages. Other documents pass as they are.

    At each message it looks up a move, by its state and the message's header and first item. The
    move says what to write before the content, and after the last one. The template's added tokens
    leave as ids, so later stages need never find them in a conversation's text.

    A message with no move flags the document, as does a packet with no role inside a conversation.

    Timing
        One item out a clock, and up to `CLOCKS_A_MESSAGE` more for each message.
    """

    own_clocks = 5

    def __init__(self, chat: PackedChat, *, sideband: data.Layout = NO_SIDEBAND) -> None:
        self._chat = chat
        self._moves, self._text = sparse_table(chat.moves), sparse_table(chat.text)
        super().__init__(chat, sideband=sideband)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        layout = {"item": self._item, "is_fixed": 1, "address": self._text.key_bits}
        steps = new_stream(data.StructLayout(layout), "steps")
        self._step(m, steps)
        i = looked_up(m, steps, "word", self._text, key=steps.p.address, shape=self._chat.word)
        o = skid_into(m, self.o)
        m.d.comb += [i.ready.eq(o.ready), o.valid.eq(i.valid), o.p.eq(i.p.item)]
        with m.If(i.p.is_fixed):
            kind = Mux(i.p.word.is_id, Kind.ID, Kind.TEXT)
            m.d.comb += [o.p.value.eq(i.p.word.value), o.p.kind.eq(kind)]
            m.d.comb += o.p.origin.eq(i.p.item.origin & ~i.p.word.is_id)
        return m

    def _step(self, m: Module, o: stream.Interface) -> None:
        """Sends each item of the contents, and an address for each of the fixed texts."""
        chat, i, header = self._chat, self.i, header_in(self.i.p)
        m.submodules.moves = moves = self._moves
        key = Signal(chat.key, reset_less=True)
        move = Signal(chat.move, reset_less=True)
        span = Signal(chat.span, reset_less=True)
        status = Signal(2, reset_less=True)
        at_origin = Signal(reset_less=True)
        m.d.comb += [o.p.item.eq(i.p), o.p.address.eq(span.start), moves.request.p[0].eq(key)]

        def take_header() -> None:
            m.d.comb += i.ready.eq(1)
            m.d.sync += [key.role.eq(header.role), key.is_last.eq(~header.more)]
            m.next = "First item"

        def send_span(then: str, following: ValueLike | None = None) -> None:
            """The item that ends the span is still waiting at the input."""
            m.d.comb += [o.valid.eq(span.length != 0), o.p.is_fixed.eq(1)]
            with m.If(span.length == 0):
                if following is not None:
                    m.d.sync += span.eq(following)
                m.next = then
            with m.Elif(o.ready):
                m.d.sync += [span.start.eq(span.start + 1), span.length.eq(span.length - 1)]

        with m.FSM() as machine:
            with m.State("Outside"):
                with m.If(i.valid & is_header(i.p)):
                    take_header()
                    m.d.sync += [status.eq(0), at_origin.eq(~header.continues)]
                    m.d.sync += key.state.eq(Mux(header.continues, CONTINUING, START))
                with m.Else():
                    m.d.comb += [o.valid.eq(i.valid), i.ready.eq(o.ready)]
            with m.State("Between"), m.If(i.valid):
                with m.If(is_header(i.p)):
                    take_header()
                with m.Else():  # no move has a role of 0
                    m.d.sync += [key.role.eq(0), key.is_last.eq(1)]
                    m.next = "First item"
            with m.State("First item"), m.If(i.valid):
                without_text = Mux(i.p.value & WAS_BLANK, BLANK, EMPTY)
                m.d.sync += key.content.eq(Mux(is_text(i.p), TEXT, without_text))
                m.next = "Ask"
            with m.State("Ask"):
                m.d.comb += moves.request.valid.eq(1)
                m.next = "Wait"
            with m.State("Wait"), m.If(moves.response.valid):
                found = chat.move(moves.response.p[0])
                m.d.sync += [move.eq(found), span.eq(found.head), key.state.eq(found.state)]
                m.d.sync += status.eq(status | Mux(found.is_known, 0, LIMIT_PASSED))
                m.next = "Head"
            with m.State("Head"):
                send_span("Before", move.before)
            with m.State("Before"):
                send_span("Content", move.after)
            with m.State("Content"):
                with m.If(i.valid & is_end(i.p)):
                    m.d.sync += status.eq(status | i.p.value & (INVALID_UTF8 | LIMIT_PASSED))
                    m.d.comb += i.ready.eq(~key.is_last)
                    with m.If(key.is_last):
                        m.next = "After"
                    with m.Else():
                        m.next = "Between"
                with m.Else():
                    m.d.comb += [o.valid.eq(i.valid), i.ready.eq(o.ready)]
            with m.State("After"):
                send_span("End")
            with m.State("End"):
                m.d.comb += [o.valid.eq(1), o.p.item.value.eq(status), i.ready.eq(o.ready)]
                with m.If(o.ready):
                    m.next = "Outside"
        with m.If(~machine.ongoing("Outside")):
            m.d.comb += [o.p.item.options.eq(CONVERSATION), o.p.item.origin.eq(at_origin)]
            m.d.comb += o.p.item.first.eq(0)
            with m.If(o.valid & o.ready):
                m.d.sync += at_origin.eq(0)


def chat_stages(chat: Chat, store: Store, *, space_run: int) -> Blueprints:
    """A core that loads its tables can always trim, since most other templates do."""
    stages = {}
    if store.has("triggers", bool(chat.triggers)):
        stages["triggers"] = Blueprint(TriggerWatch, pack_triggers(store, "triggers", chat))
    if store.allow_for(this=bool(chat.trims), every=True):
        trims = pack_trims(store, "trim", chat)
        stages["trim"] = Blueprint(Trimmer, trims, space_run=space_run, store=store.for_stages)
    return stages | {"chat": Blueprint(ChatWrapper, pack_chat(store, "chat", chat))}
