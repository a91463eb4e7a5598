"""Counts the logic of an elaborated module, bit by bit, for an estimate of its LUTs."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from amaranth import Const, Shape, Value
from amaranth.hdl import MemoryInstance, ValueLike
from amaranth.hdl._ast import Assign, Concat, Operator, Part, Slice, Statement, Switch, SwitchValue

from ..lib.links import Elaborated, fragments_in
from ..tables.ram import SharedRam


class MemoryShape(NamedTuple):
    width: int
    depth: int
    in_luts: bool = False
    """It cannot, or may not, be a block RAM."""
    read_ports: int = 1
    is_large: bool = False
    """It is in UltraRAM, where there is any."""


def working_memories(module: Elaborated) -> Iterator[MemoryShape]:
    """Every memory in `module` that is not a table."""
    for memory in fragments_in(module.fragment):
        if isinstance(memory, MemoryInstance):
            ports, shape = memory._read_ports, Shape.cast(memory._data.shape)
            has_no_clock = any(port._domain == "comb" for port in ports)
            is_ordered = module.platform.insists_on_lut_ram and "ram_style" in memory._attrs
            yield MemoryShape(
                shape.width, memory._data.depth, has_no_clock or is_ordered, len(ports)
            )
    for ram in module.parts(SharedRam):
        yield MemoryShape(ram.width, ram.depth, is_large=ram.is_large)
    for inner in module.inner_modules:
        yield from working_memories(inner)


def gates_in(module: Elaborated) -> Counter[str]:
    """The bits of `choices`, `sums`, `logic` and `registers`, before any is optimized away."""
    counter = _Counter()
    for fragment in fragments_in(module.fragment):
        for domain, statements in fragment.statements.items():
            counter.add_block(statements, has_clock=domain != "comb")
    for inner, copies in Counter(module.inner_modules).items():
        counter.gates.update({kind: bits * copies for kind, bits in gates_in(inner).items()})
    return counter.gates


def _varying_bits(value: Value) -> int:
    match value:
        case Const():
            return 0
        case Concat():
            return sum(map(_varying_bits, value.parts))
        case Slice():
            return min(len(value), _varying_bits(value.value))
    return len(value)


class _Counter:
    def __init__(self) -> None:
        self.gates: Counter[str] = Counter()
        self._seen: dict[int, Value] = {}

    def add_block(self, statements: Iterable[Statement], *, has_clock: bool) -> None:
        """A signal's first source is free. Each further one is a choice."""
        sources: Counter[int] = Counter()
        widths = {}
        for assignment in self._assignments(statements):
            for signal in assignment.lhs._lhs_signals():
                widths[id(signal)] = len(signal)
                sources[id(signal)] += min(
                    len(signal), len(assignment.lhs), _varying_bits(assignment.rhs)
                )
        self.gates["choices"] += sum(max(0, sources[key] - width) for key, width in widths.items())
        if has_clock:
            self.gates["registers"] += sum(widths.values())

    def _assignments(self, statements: Iterable[Statement]) -> Iterator[Assign]:
        for statement in statements:
            if isinstance(statement, Assign):
                self._add(statement.rhs)
                yield statement
            elif isinstance(statement, Switch):
                self._add(statement.test)
                for _, inner, _ in statement.cases:
                    self.gates["logic"] += 1
                    yield from self._assignments(inner)

    def _add(self, root: ValueLike) -> None:
        waiting = [Value.cast(root)]
        while waiting:
            value = waiting.pop()
            if id(value) not in self._seen:
                self._seen[id(value)] = value
                waiting += self._count(value)

    def _count(self, value: Value) -> Iterable[Value]:
        """Gives its operands."""
        match value:
            case Slice():
                return [value.value]
            case Concat():
                return list(value.parts)
            case Part():
                self.gates["choices"] += _varying_bits(value.value)
                return [value.value, value.offset]
            case SwitchValue():
                options = [option for _, option in value.cases]
                sizes = sorted(map(_varying_bits, options))
                self.gates["choices"] += sum(sizes[:-1])
                self.gates["logic"] += sizes[-1] - sizes[-2] if len(sizes) > 1 else 0
                return [value.test, *options]
            case Operator():
                self._count_operator(value.operator, value.operands)
                return list(value.operands)
        return []

    def _count_operator(self, operator: str, operands: Sequence[Value]) -> None:
        sizes = [_varying_bits(operand) for operand in operands]
        if operator in ("+", "-", "<", "<=", ">", ">="):
            self.gates["sums"] += max(sizes)
        elif operator in ("<<", ">>"):
            self.gates["choices"] += len(operands[0]) * sizes[1]
        elif operator in ("&", "|", "^"):
            self.gates["logic"] += min(sizes)
        elif operator in ("==", "!=", "b", "r|", "r&", "r^"):
            self.gates["logic"] += max(0, sum(sizes) - 1)
