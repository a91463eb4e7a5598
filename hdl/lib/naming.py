"""Names for signals, as the Verilog and its waveforms show them."""

from typing import Any

from amaranth import Signal, Value


def name_signals(interface: Any, prefix: str) -> None:
    """Names each signal of a component or an interface after its place in it."""
    for path, _, value in interface.signature.flatten(interface):
        if isinstance(signal := Value.cast(value), Signal):
            signal.name = "__".join([prefix, *map(str, path)])
