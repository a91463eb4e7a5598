"""A queue for items whose fate is decided from right to left."""

from typing import NamedTuple

from amaranth import Const, Module, Mux, Signal, Value
from amaranth.hdl import ShapeLike, ValueLike

from .memory import Ram
from .streams import delay

SLACK = 16
NO_SEED, NO_HOP = Const(0), Const(0, 0)


class Scan(NamedTuple):
    """One position of the backward pass. `seed` is for the top of a stretch."""

    valid: Value
    at: Value
    note: ValueLike
    is_top: Value
    is_bottom: Value
    seed: Value


class Rewind:
    """A ring of items, each with a note, and three passes that run at once at a position a clock.

    Its user appends at `newest` and moves `final` forward, never over `undecided` positions behind.
    Each new stretch up to `final` is scanned backward, for a verdict on each item, and then read
    forward. A scan may take in several stretches, so it must come out the same either way.

    Parameters
        keeps_rate: there is room to append while the longest stretch is scanned.
        in_flight: so many items may still be appended once there is no `room`.
    """

    def __init__(
        self,
        m: Module,
        item: ShapeLike,
        note: ShapeLike,
        *,
        undecided: int,
        keeps_rate: bool = False,
        in_flight: int = 0,
    ) -> None:
        self._m = m
        waiting = 2 * undecided if keeps_rate else undecided
        self._size = size = 1 << (waiting + in_flight + SLACK).bit_length()
        self.newest, self.final, self.sent = (
            Signal(range(size), name=name) for name in ("newest", "final", "sent")
        )
        self.room = Signal()
        self._items, self._notes = Ram(m, "items", item, size), Ram(m, "notes", note, size)
        m.d.sync += self.room.eq((self.newest - self.sent)[: len(self.sent)] < size - 4 - in_flight)

    def append(self, item: ValueLike, note: ValueLike, moves: Value) -> None:
        """Gives the item the position after `newest`."""
        m = self._m
        with m.If(moves):
            m.d.sync += self.newest.eq(self.newest + 1)
        moved = delay(m, moves, name="moved")
        self._items.write(self.newest, delay(m, item, name="item"), moved)
        self._notes.write(self.newest, delay(m, note, name="note"), moved)

    def scan_backward(self, seed: Value = NO_SEED, *, hop: Value = NO_HOP) -> Scan:
        """`seed` must change together with `final`. The scan passes over `hop` positions."""
        m, final = self._m, self.final
        at, bottom, top = (Signal.like(final, name=name) for name in ("at", "bottom", "top"))
        scanning = Signal()
        is_top = Signal()
        is_bottom = at == bottom
        with m.If(~scanning | is_bottom):
            m.d.sync += [scanning.eq(final != top), is_top.eq(1)]
            m.d.sync += [at.eq(final), top.eq(final), bottom.eq(top + 1)]
        with m.Else():
            m.d.sync += [at.eq(at - 1 - hop), is_top.eq(0)]
        return Scan(
            valid=delay(m, scanning, 2, name="scanned", reset=True),
            at=delay(m, at, 2, name="scanned_at"),
            note=delay(m, self._notes.read(at), name="scanned_note"),
            is_top=delay(m, is_top, 2, name="is_top"),
            is_bottom=delay(m, is_bottom, 2, name="is_bottom"),
            seed=delay(m, seed, 3, name="seed"),
        )

    def read_forward(
        self, scan: Scan, verdict: Value, ready: Value, *, hop: Value = NO_HOP
    ) -> tuple[Value, ValueLike, Value]:
        """Stores the scan's verdicts. Gives whether there is an item, the item and its verdict.

        In a clock that is `ready`, it passes over `hop` positions.
        """
        m = self._m
        verdicts = Ram(m, "verdicts", len(verdict), self._size)
        verdicts.write(scan.at, verdict, scan.valid)
        judged = Signal.like(self.final)
        top = Signal.like(self.final)
        with m.If(scan.valid & scan.is_top):
            m.d.sync += top.eq(scan.at)
        with m.If(scan.valid & scan.is_bottom):
            m.d.sync += judged.eq(Mux(scan.is_top, scan.at, top))

        reading = Signal()
        following = (self.sent + 1)[: len(self.sent)]
        with m.If(ready):
            m.d.sync += reading.eq(self.sent != judged)
            with m.If(self.sent != judged):
                m.d.sync += self.sent.eq(following + hop)
        item, verdict = self._items.read(following, ready), verdicts.read(following, ready)
        with m.If(ready):
            valid = delay(m, reading, name="has_read", reset=True)
            item, verdict = delay(m, item, name="read"), delay(m, verdict, name="verdict")
        return valid, item, verdict
