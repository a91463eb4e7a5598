"""What the merge engines of several lanes share: the merge table, and perhaps a long-fragment unit.

A lane is a Verilog module of its own. It reaches these parts through two words, which pack the
streams between them: one goes `out`, and one comes `back`.
"""

from typing import NamedTuple

from amaranth import Cat, Module, Signal, Value
from amaranth.lib import data, stream, wiring
from amaranth.lib.wiring import In, Out

from ...lib.bits import first_set
from ...lib.streams import delay, new_stream, pulses, registered
from ...lib.structs import struct
from ...packing.banks import PackedBanks, bank_of
from ...tables.banks import Banks, request_layout
from .long.layouts import AnyUnit

CHUNK_BITS = 8
"""Enough to tell apart all chunks that are in a few lanes."""


class Sharing(NamedTuple):
    table: PackedBanks
    unit: AnyUnit | None

    @property
    def out(self) -> data.StructLayout:
        fields = {"asks": 1, "key": request_layout(self.table)}
        if self.unit:
            fields |= {"sends": 1, "symbol": self.unit.i.p.shape(), "chunk": CHUNK_BITS, "takes": 1}
        return data.StructLayout(fields)

    @property
    def back(self) -> data.StructLayout:
        fields = {"takes_key": 1, "answers": 1, "value": self.table.banks[0].slot["value"].width}
        if self.unit:
            fields |= {"takes_symbol": 1, "sends": 1, "token": self.unit.o.p.shape()}
        return data.StructLayout(fields)


def _stream_of(
    m: Module, name: str, valid: Value, payload: data.View, ready: Value
) -> stream.Interface:
    """The stream that arrives in those fields, through a register."""
    arriving = new_stream(payload.shape(), f"{name}_in")
    m.d.comb += [arriving.valid.eq(valid), arriving.p.eq(payload), ready.eq(arriving.ready)]
    return registered(m, arriving, name)


def _send(
    m: Module, source: stream.Interface, valid: Value, payload: data.View, ready: Value
) -> None:
    m.d.comb += [valid.eq(source.valid), payload.eq(source.p), source.ready.eq(ready)]


def _in_banks(m: Module, table: PackedBanks, keys: stream.Interface, name: str) -> stream.Interface:
    """A stream of `keys` as requests for the banks, from a register."""
    requests = new_stream(request_layout(table), f"{name}_in")
    key, bits = keys.p, table.bank_bits
    request = struct(requests.p.shape(), bank=bank_of(key, len(key), bits), rest=key[bits:])
    m.d.comb += [
        requests.valid.eq(keys.valid),
        requests.p.eq(request),
        keys.ready.eq(requests.ready),
    ]
    return registered(m, requests, name)


class BankPort:
    """A lane's way to the banks. A `request` may have to wait; each gets a `response`, in order."""

    ports = 1
    latency = 10
    """At least."""

    def __init__(self, m: Module, table: PackedBanks, out: data.View, back: data.View) -> None:
        self.request = new_stream(table.key_bits, "to_banks")
        self.response = pulses(len(back.value)).create(path=["from_banks"])
        _send(m, _in_banks(m, table, self.request, "keys"), out.asks, out.key, back.takes_key)
        m.d.comb += [self.response.valid.eq(back.answers), self.response.p.eq(back.value)]


class BorrowedUnit(AnyUnit):
    """Stands in a lane for the shared `unit`, which has its own way to the table.

    Each symbol says how many chunks have ended in this lane before it. `chunk_ends` counts one.
    """

    def __init__(self, unit: AnyUnit, out: data.View, back: data.View) -> None:
        self._out, self._back = out, back
        self.chunk_ends = Signal()
        super().__init__(unit.sizes, unit.sideband, in_flight=0)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        out, back = self._out, self._back
        chunk = Signal(CHUNK_BITS)
        with m.If(delay(m, self.chunk_ends, name="chunk_ended", reset=True)):
            m.d.sync += chunk.eq(chunk + 1)
        m.d.comb += out.chunk.eq(chunk)
        _send(m, registered(m, self.i, "symbols"), out.sends, out.symbol, back.takes_symbol)
        tokens = _stream_of(m, "tokens", back.sends, back.token, out.takes)
        wiring.connect(m, tokens, wiring.flipped(self.o))
        return m


class SharedParts(wiring.Component):
    """The banks and any unit, for so many `lanes`.

    The unit serves only the chunk whose ids are the next to leave. A later one might have no room
    for its tokens, and would then keep the unit from the chunk that it waits for.

    Members
        outs, backs: each lane's words. oldest, leaves: a bit for each lane, if it has that chunk,
        and if a chunk of it has left. Behind a cache, a chunk here is a document of misses.
        waits: for each lane, whether it waits for a bank, and for the unit.
    """

    def __init__(self, sharing: Sharing, lanes: int) -> None:
        self._sharing = sharing
        super().__init__(
            {
                "outs": In(sharing.out).array(lanes),
                "backs": Out(sharing.back).array(lanes),
                "oldest": In(lanes),
                "leaves": In(lanes),
                "waits": Out(2).array(lanes),
            }
        )

    def elaborate(self, platform: object) -> Module:
        m = Module()
        table, unit = self._sharing
        readers = len(self.outs) + (1 if unit else 0)
        m.submodules.banks = banks = Banks(table, readers)
        for n, (out, back) in enumerate(zip(self.outs, self.backs, strict=True)):
            request, response = banks.requests[n], banks.responses[n]
            m.d.comb += [
                request.valid.eq(out.asks),
                request.p.eq(out.key),
                back.takes_key.eq(request.ready),
                back.answers.eq(response.valid),
                back.value.eq(response.p),
                self.waits[n][0].eq(banks.waits[n]),
            ]
        if unit:
            m.submodules.unit = unit
            wiring.connect(m, _in_banks(m, table, unit.request, "unit_keys"), banks.requests[-1])
            m.d.comb += unit.response.valid.eq(banks.responses[-1].valid)
            m.d.comb += unit.response.p.eq(banks.responses[-1].p)
            self._lend(m, unit)
        return m

    def _lend(self, m: Module, unit: AnyUnit) -> None:
        """The oldest lane stays so for as long as the unit has a fragment of it.

        The long wires to each lane have registers at both ends.
        """
        oldest = delay(m, self.oldest, name="oldest", reset=True)
        leaves = delay(m, self.leaves, name="leaves", reset=True)
        offered = new_stream(unit.i.p.shape(), "offered")
        tokens = registered(m, unit.o, "tokens")
        may_send = Signal(len(self.outs))
        senders, receivers = [], []
        for n, (out, back) in enumerate(zip(self.outs, self.backs, strict=True)):
            sender = _stream_of(m, f"symbols{n}", out.sends, out.symbol, back.takes_symbol)
            receiver = new_stream(tokens.p.shape(), f"tokens{n}_in")
            _send(m, registered(m, receiver, f"tokens{n}"), back.sends, back.token, out.takes)
            gone = Signal(CHUNK_BITS, name=f"chunks_gone_{n}")
            with m.If(leaves[n]):
                m.d.sync += gone.eq(gone + 1)
            chunk = delay(m, out.chunk, name=f"lane{n}_chunk", reset=True)
            m.d.sync += may_send[n].eq(sender.valid & oldest[n] & (chunk == gone))
            m.d.comb += [
                sender.ready.eq(may_send[n] & offered.ready),
                receiver.valid.eq(tokens.valid & oldest[n]),
                receiver.p.eq(tokens.p),
                self.waits[n][1].eq(sender.valid),
            ]
            senders.append(sender)
            receivers.append(receiver)
        m.d.comb += [
            offered.valid.eq((may_send & Cat(sender.valid for sender in senders)).any()),
            offered.p.eq(first_set(list(oldest), [sender.p.as_value() for sender in senders])),
            tokens.ready.eq((oldest & Cat(receiver.ready for receiver in receivers)).any()),
        ]
        wiring.connect(m, registered(m, offered, "symbols"), unit.i)
