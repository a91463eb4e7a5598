"""Working memories, as each vendor's synthesis and each simulator need them."""

import re
from copy import copy
from types import SimpleNamespace

from amaranth.hdl import Fragment, MemoryInstance

from ..lib.memory import STARTS_EMPTY

IN_LUTS = {
    "ram_style": "distributed",  # Vivado and Yosys
    "ramstyle": "MLAB, no_rw_check",  # Quartus
    "syn_ramstyle": "distributed_ram",  # Gowin
}
NO_BYPASS = {"no_rw_check": 1, "ramstyle": "no_rw_check", "syn_ramstyle": "no_rw_check"}
"""No word is needed in the clock in which it is written."""

ROWS_A_LOOP = 1024
"""Gowin's synthesis stops at a loop of over 2,000 rounds."""

INITIAL_WORDS = re.compile(r"(?ms)^ *cell \$meminit_v2 .*?^ *end\n")
DECLARATION = re.compile(r"(?m)((?:^  \(\*.*\n)*)^  reg (?:\[\d+:0\] )?(\w+) ?\[(\d+):0\];.*\n")
READ_REGISTER = re.compile(r"(?m)^  reg (?:\[\d+:0\] )?(\w+__n\d+);.*\n(?=  always @\(posedge)")


def only_in_simulation(verilog: str) -> str:
    """Quartus and Gowin obey the comments. Most other tools define the macro."""
    guarded = f"`ifndef SYNTHESIS\n{verilog}`endif\n"
    return f"// synthesis translate_off\n{guarded}// synthesis translate_on\n"


def prepare_memories(fragment: Fragment, *, insists_on_lut_ram: bool) -> None:
    """Gives each its attributes in every spelling, and takes its initial words away.

    They are all 0, and Amaranth would spell out each bit of them.
    """
    for child, *_ in fragment.subfragments:
        prepare_memories(child, insists_on_lut_ram=insists_on_lut_ram)
    if isinstance(fragment, MemoryInstance):
        attributes = fragment._attrs
        if "no_rw_check" in attributes:
            attributes |= NO_BYPASS
        has_no_clock = any(port._domain == "comb" for port in fragment._read_ports)
        # Yosys takes each spelling as an order, and fails on a part where it cannot obey.
        if insists_on_lut_ram and (has_no_clock or "ram_style" in attributes):
            attributes |= IN_LUTS
        else:
            attributes.pop("ram_style", None)
        assert not any(fragment._data.init._raw), "a table is no working memory"
        fragment._data = copy(fragment._data)
        fragment._data._init = SimpleNamespace(_raw=[])


def without_initial_words(rtlil: str) -> str:
    return INITIAL_WORDS.sub("", rtlil)


def _clearing(memory: str, rows: int, rows_a_loop: int) -> str:
    row = f"{memory}__row"
    loops = [
        f"for ({row} = {first}; {row} <= {min(first + rows_a_loop, rows) - 1}; {row} = {row} + 1) "
        f"{memory}[{row}] = 0;\n"
        for first in range(0, rows, rows_a_loop)
    ]
    block = "begin\n" + "".join(f"    {loop}" for loop in loops) + "  end\n"
    return f"  integer {row};\n  initial {block if len(loops) > 1 else loops[0]}"


def with_known_start(verilog: str) -> str:
    """A memory and its outputs may start at any value, but in simulation an X would spread."""

    def cleared(memory: re.Match[str]) -> str:
        attributes, name, last = memory.groups()
        rows = int(last) + 1
        if STARTS_EMPTY in attributes:
            return re.sub(rf".*{STARTS_EMPTY}.*\n", "", memory[0]) + _clearing(
                name, rows, ROWS_A_LOOP
            )
        return memory[0] + only_in_simulation(_clearing(name, rows, rows))

    verilog = READ_REGISTER.sub(
        lambda r: r[0] + only_in_simulation(f"  initial {r[1]} = 0;\n"), verilog
    )
    return DECLARATION.sub(cleared, verilog)
