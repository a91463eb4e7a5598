"""`python litex_soc.py CORE [TEXT]` builds a LiteX SoC around a core, and runs it in Icarus.

In place of a processor, a small bus master writes the text to the registers and prints the ids.
"""

import runpy
import subprocess
import sys
from pathlib import Path

from litex.build.generic_platform import Pins, Subsignal
from litex.build.sim import SimPlatform
from litex.gen import LiteXModule
from litex.soc.integration.soc import SoCRegion
from litex.soc.integration.soc_core import SoCMini
from litex.soc.interconnect import wishbone
from migen import Array, ClockDomain, Display, If, Signal

CLOCK = """
module bench;
    reg clk = 0, rst = 1;
    always #1 clk = !clk;
    initial #9 rst = 0;
    initial #4000 $finish;
    sim soc (.clk(clk), .rst(rst));
endmodule
"""
FLASH = ("flash", 0, *(Subsignal(pad, Pins(1)) for pad in ("cs_n", "clk", "mosi", "miso")))


class Master(LiteXModule):
    """Does the steps in turn. A step is an address and a word to write, or None to read."""

    def __init__(self):
        self.bus = wishbone.Interface(data_width=32, address_width=32, addressing="word")

    def program(self, steps, *, loop, valid, shown):
        """From step `loop` on it repeats. It waits at the address `valid` until that reads 1."""
        bus, at, pause = self.bus, Signal(max=len(steps)), Signal()
        self.comb += [
            bus.cyc.eq(~pause),
            bus.stb.eq(~pause),
            bus.sel.eq(15),
            bus.adr.eq(Array(address // 4 for address, _ in steps)[at]),
            bus.we.eq(Array(word is not None for _, word in steps)[at]),
            bus.dat_w.eq(Array(word or 0 for _, word in steps)[at]),
        ]
        is_done = bus.ack & ((bus.adr != valid // 4) | bus.dat_r[0])
        self.sync += [
            pause.eq(bus.ack),
            If(is_done, at.eq(at + 1), If(at == len(steps) - 1, at.eq(loop))),
            If(bus.ack & (bus.adr == shown // 4), Display("id %d", bus.dat_r)),
        ]


def soc_around(core, platform):
    soc = SoCMini(platform, clk_freq=int(1e6))
    soc.cd_sys = ClockDomain()
    soc.comb += [
        soc.cd_sys.clk.eq(platform.request("clk")),
        soc.cd_sys.rst.eq(platform.request("rst")),
    ]
    pads = [platform.request("flash")] if "flash_sck" in (core / "tokenizer.v").read_text() else []
    module = runpy.run_path(str(core / "tokenizer_litex.py"))
    soc.tokenizer = tokenizer = module["Tokenizer"](platform, *pads, with_csr=True)
    if hasattr(tokenizer, "s_axil"):
        soc.bus.add_slave("axil", tokenizer.s_axil, SoCRegion(origin=0x1000_0000, size=0x100))
    if hasattr(tokenizer, "m_axi"):
        soc.bus.add_master("tokenizer", tokenizer.m_axi)
    soc.master = Master()
    soc.bus.add_master("master", soc.master.bus)
    return soc


def main(core, text=""):
    def new_platform():
        return SimPlatform("SIM", [("clk", 0, Pins(1)), ("rst", 0, Pins(1)), FLASH])

    # The addresses are known only once a SoC is final, so the first one is for those alone.
    first = soc_around(Path(core), new_platform())
    first.finalize()
    region, at = first.csr.regions["tokenizer"], {}
    for register in region.obj:
        at[register.name] = region.origin + 4 * sum(-(-r.size // 32) for r in region.obj[: len(at)])
    steps = [(at["sink_csr_keep"], 1)]
    for number, byte in enumerate(text.encode(), 1):
        fields = {"data": byte, "last": int(number == len(text.encode())), "send": 1}
        steps += [(at[f"sink_csr_{name}"], word) for name, word in fields.items()]
    valid, shown = at["source_csr_valid"], at["source_csr_data"]
    polling = [(valid, None), (shown, None), (at["source_csr_take"], 1)]

    soc = soc_around(Path(core), platform := new_platform())
    soc.master.program(steps + polling, loop=len(steps), valid=valid, shown=shown)
    soc.finalize()
    platform.get_verilog(soc.get_fragment(), name="sim").write("sim.v")
    Path("bench.v").write_text(CLOCK)
    sources = [path for path, *_ in platform.sources]
    subprocess.run(["iverilog", "-s", "bench", "bench.v", "sim.v", *sources], check=True)
    subprocess.run(["vvp", "-n", "a.out"], check=True)


if __name__ == "__main__":
    main(*sys.argv[1:])
