"""Puts a register on every port of a netlist, so that the router times the paths from and to them.

These registers have a clock of their own, so their paths are reported apart from fmax.
"""

from itertools import count
from typing import Any

from ..constraints.families import Cell, Router

CORE_CLOCK, PORT_CLOCK = "aclk", "port_clock"


def add_port_registers(module: dict[str, Any], router: Router) -> int:
    """Changes `module`, which is in Yosys's JSON. Gives the number of registers that it adds.

    If the router `needs_pins`, the registers of the inputs form a chain, and those of the outputs
    lead nowhere. The module then needs pins only for its clocks.
    """
    flip_flop, keeps_ports = router.flip_flop, not router.needs_pins
    ports, cells = module["ports"], module["cells"]
    used = {bit for cell in cells.values() for bits in cell["connections"].values() for bit in bits}
    known = used | {bit for net in module["netnames"].values() for bit in net["bits"]}
    new_bits = count(1 + max(bit for bit in known if isinstance(bit, int)))
    clock, before = next(new_bits), len(cells)
    previous: int | str = "1"
    for name in [name for name in ports if name != CORE_CLOCK]:
        port = ports[name]
        for place, inner in enumerate(port["bits"]):
            if isinstance(inner, int) and inner in used:  # neither a constant nor ignored
                port["bits"][place] = outer = next(new_bits)
                d: int | str
                d, q = (outer, inner) if port["direction"] == "input" else (inner, outer)
                if port["direction"] == "input" and not keeps_ports:
                    d, previous = previous, q
                cells[f"port {name}[{place}]"] = _cell(flip_flop, clock, d, q)
        module["netnames"].pop(name, None)
        if not keeps_ports:
            del ports[name]
    ports[PORT_CLOCK] = {"direction": "input", "bits": [clock]}
    module["netnames"][PORT_CLOCK] = {"bits": [clock]}
    added = len(cells) - before
    if not router.input_buffer:
        return added
    for name in (CORE_CLOCK, PORT_CLOCK):
        [inner], pin = ports[name]["bits"], next(new_bits)
        cells[f"{name} buffer"] = _cell(router.input_buffer, None, pin, inner)
        ports[name]["bits"] = [pin]
        module["netnames"][f"{name}_pin"] = {"bits": [pin]}
    return added


def _cell(kind: Cell, clock: int | None, d: int | str, q: int) -> dict[str, Any]:
    inputs = {kind.d: [d], **{pin: ["0"] for pin in kind.tied_low}}
    inputs |= {} if clock is None else {kind.clock: [clock]}
    return {
        "type": kind.type,
        "parameters": dict(kind.parameters),
        "port_directions": dict.fromkeys(inputs, "input") | {kind.q: "output"},
        "connections": inputs | {kind.q: [q]},
    }
