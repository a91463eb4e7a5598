"""A bridge on the pins of a board."""

from collections.abc import Sequence

from amaranth import Const, Elaboratable, Instance, Module, Signal
from amaranth.build import Platform
from amaranth.hdl import ValueLike
from amaranth.lib import io

from .bridge import Bridge


class Pins(Elaboratable):
    """Joins `bridge` to the UART and the flash of an Amaranth platform.

    Parameters
        held_high: other pins, each as its resource and its name in that.
        flash_clock: a primitive that stands for that pin: its type, its input, and one to tie low.
    """

    def __init__(
        self,
        bridge: Bridge,
        held_high: Sequence[tuple[str, str]],
        flash_clock: Sequence[str] | None,
    ) -> None:
        self._bridge, self._held_high, self._flash_clock = bridge, held_high, flash_clock

    def elaborate(self, platform: Platform) -> Module:
        m = Module()
        m.submodules.bridge = bridge = self._bridge

        def drive(name: str, pin: io.PortLike, value: ValueLike) -> None:
            m.submodules[name] = buffer = io.Buffer("o", pin)
            m.d.comb += buffer.o.eq(value)

        def sense(name: str, pin: io.PortLike, signal: Signal) -> None:
            m.submodules[name] = buffer = io.Buffer("i", pin)
            m.d.comb += signal.eq(buffer.i)

        uart = platform.request("uart", dir="-")
        sense("rx", uart.rx, bridge.rx)
        drive("tx", uart.tx, bridge.tx)
        for resource, name in self._held_high:
            drive(f"{resource}_{name}", getattr(platform.request(resource, dir="-"), name), 1)
        if "flash_sck" not in bridge.signature.members:
            return m

        has_all_pins = ("spi_flash_1x", 0) in platform.resources
        flash = platform.request("spi_flash_1x" if has_all_pins else "spi_flash", dir="-")
        # A platform inverts the pins that are active low.
        drive("flash_cs", flash.cs, ~bridge.flash_cs_n)
        drive("flash_copi", flash.copi, bridge.flash_mosi)
        sense("flash_cipo", flash.cipo, bridge.flash_miso)
        for name in ("wp", "hold"):
            if hasattr(flash, name):
                drive(f"flash_{name}", getattr(flash, name), 0)
        if self._flash_clock:
            kind, input_, tied_low = self._flash_clock
            ports = ("i", input_, bridge.flash_sck), ("i", tied_low, Const(0))
            m.submodules.flash_clock = Instance(kind, *ports, ("a", "keep", 1))
        else:
            drive("flash_clk", flash.clk, bridge.flash_sck)
        return m
