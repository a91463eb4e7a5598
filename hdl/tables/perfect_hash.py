"""The logic of a perfect hash. `packing.perfect_hash` explains how it works."""

from amaranth import Cat, Module, Mux, Signal

from ..lib.streams import delay
from ..packing.contents import contents_in
from ..packing.perfect_hash import PackedHash
from ..packing.placement import stirred
from .table import Table
from .words import read_constants, word_table


class PerfectHash(Table):
    """The value of a key that is in the table, or else the table's `miss`.

    Timing
        Two clocks more than its two ROMs: six for a small table, eight for GPT-2's merges.
    """

    def __init__(self, packed: PackedHash) -> None:
        assert packed.placement.shape and packed.placement.buckets
        self._packed, self._shape = packed, packed.placement.shape
        self._buckets = word_table(packed.placement.buckets, key_is_register=True)
        self._slots = word_table(packed.slots)
        self.is_external = self._slots.is_external
        self.skip = Signal(packed.slots.ports)
        self.contents = contents_in(packed)
        self.latency = self._buckets.latency + self._slots.latency + 2
        super().__init__(self._shape.key_bits, packed.slot["value"].width, packed.slots.ports)

    def elaborate(self, platform: object) -> Module:
        m = Module()
        m.submodules.buckets = buckets = self._buckets
        m.submodules.slots = slots = self._slots
        packed, shape = self._packed, self._shape
        keys = list(self.request.p)
        if packed.placement.seed:
            [seed] = read_constants(m, platform, packed.placement.seed)
            keys = [Signal(self.key_bits, name="stirred") for _ in keys]
            m.d.comb += [
                k.eq(stirred(key, seed)) for k, key in zip(keys, self.request.p, strict=True)
            ]
        if self.is_external:
            wanted = Mux(self.request.valid, ~self.skip, 0)
            wanted = delay(m, wanted, 1 + buckets.latency, name="wanted", reset=True)
            m.d.comb += [slots.request.valid.eq(1), slots.skip.eq(~wanted)]
            was_read = delay(m, wanted, slots.latency, name="was_read")
        for table, clocks in ((buckets, 1), (slots, 1 + buckets.latency)):
            if table.reads_are_dear:
                asks = Mux(self.request.valid, ~self.skip, 0)
                m.d.comb += table.skip.eq(~delay(m, asks, clocks, name="asks", reset=True))
        values = []
        for port, key in enumerate(keys):
            scrambled = delay(
                m, Cat((key & mask).xor() for mask in packed.placement.masks), name="scrambled"
            )
            m.d.comb += buckets.request.p[port].eq(shape.bucket(scrambled))

            in_bucket = delay(m, scrambled, name="in_bucket")
            wrapped = Signal(range(-shape.rows, 1))
            m.d.comb += wrapped.eq(shape.wrapped_row(shape.home(in_bucket)))
            # It is always negative. A register for that sign would be shared by far-apart tables.
            wrapped = delay(m, wrapped[:-1], buckets.latency - 1, name="wrapped")
            wrapped = Cat(wrapped, 1).as_signed()
            displacing = delay(m, in_bucket, buckets.latency - 1, name="displacing")
            address = shape.slot(shape.home(displacing), buckets.response.p[port], wrapped, Mux)
            m.d.comb += slots.request.p[port].eq(address)

            check = shape.check(displacing)[: shape.check_bits]
            slot = packed.slot(slots.response.p[port])
            matches = slot.check == delay(m, check, slots.latency, name="check")
            if self.is_external:
                matches &= was_read[port]
            values.append(delay(m, Mux(matches, slot.value, packed.miss), name="value"))
        self.answer(m, values)
        return m
