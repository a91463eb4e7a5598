"""Names for signals, as the Verilog and its waveforms show them."""

from amaranth import Signal, Value
from amaranth.lib import wiring


def name_signals(interface: wiring.Component | wiring.PureInterface, prefix: str) -> None:
    """Names each signal of a component or an interface after its place in it."""
    for path, _, value in interface.signature.flatten(interface):
        if isinstance(signal := Value.cast(value), Signal):
            signal.name = "__".join([prefix, *map(str, path)])
