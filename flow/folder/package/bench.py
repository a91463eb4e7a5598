"""The self-checking Verilog bench of a top module, and its vectors."""

from collections.abc import Iterator, Sequence

from amaranth.lib import data

from ...hdl.config import limits_of
from ...hdl.export.rendering import bits_of
from ...hdl.hardware import Elaboration
from ...hdl.lib.structs import pack
from ...hdl.limits import lowest_lowered
from ...hdl.packing.contents import Contents
from ...hdl.shell.flash import verifying_clocks
from ...hdl.shell.ports import added_ports, ports_of
from ...sim.backends.verilog import BASE
from ...sim.framing import Given, Sent, wide_beats, wide_beats_out
from ...sim.module import Module
from ...sources.source import Source
from . import package_templates

SEED = 1
LIMIT_MARGIN = 4
PATIENCE = 100_000
TAG_BITS = 8


def bench_files(core: Elaboration, source: Source) -> dict[str, str]:
    files: dict[str, str] = {}
    for module in source.modules:
        files |= _bench(core, module, list(_vectors(module, source)))
    return files


def _vectors(module: Module[Given, Sent], source: Source) -> Iterator[tuple[Given, Sent]]:
    """Inputs that keep well within the core's limits, and the answer to each."""
    most = lowest_lowered(limits_of(source.options)) / LIMIT_MARGIN
    golden = module.golden(source)
    for given in [*module.stimulus(source, SEED), *module.more_stimulus(source, SEED)]:
        if module.framing.size_of(given) <= most:
            sent = golden(given)
            if not module.may_differ(sent, source):
                yield given, sent


def _bench(
    core: Elaboration, module: Module[Given, Sent], vectors: list[tuple[Given, Sent]]
) -> dict[str, str]:
    hardware, name = core.hardware, core.platform.name
    build, framing, top = module.build, module.framing, name + module.suffix
    beat_in, beat_out = module.i.beat_in, module.o.beat_out
    vector_in = data.StructLayout({"beat": beat_in, "tag": TAG_BITS})
    inputs, outputs = [], []
    for number, (given, sent) in enumerate(vectors):
        for beat in wide_beats(framing.beats_in([given]), beat_in):
            inputs.append(pack(vector_in, beat=beat, tag=number % (1 << TAG_BITS)))
        outputs += wide_beats_out(framing.beats_out(sent), framing.layout_out, beat_out)

    roms = [table for table in hardware.tables if type(table) is Contents]
    image, size = f'{{MEM_DIR, "/{name}.img"}}', hardware.layout.size
    waiting = size if build.uses_axi else 0
    if build.uses_flash:
        waiting = 10 * PATIENCE + verifying_clocks(size)
    bench = package_templates.render(
        "shipped_bench.v",
        name=name,
        top=top,
        build=build,
        bytes_in=module.i.bytes,
        bytes_out=module.o.bytes,
        vector_in=vector_in,
        beat_in=beat_in,
        beat_out=beat_out,
        beats_in=len(inputs),
        beats_out=len(outputs),
        has_windows=module.o.has_windows,
        roms=roms,
        sums={rom.name: _sum(rom.words) for rom in roms},
        image=image,
        image_bytes=size,
        patience=PATIENCE + waiting,
        added_ports=ports_of(added_ports(build)),
        memory={"module": f"{top}_tb_memory", "file": image, "size": size, "base": BASE},
        tag=f"vector{bits_of(vector_in, 'tag')}",
    )
    return {
        f"{top}_tb.v": bench,
        f"{top}_tb_in.hex": "".join(f"{beat:x}\n" for beat in inputs),
        f"{top}_tb_out.hex": "".join(f"{beat:x}\n" for beat in outputs),
    }


def _sum(words: Sequence[int]) -> int:
    """Each word counts an odd number of times, so a change to any one shows."""
    total, mask = 0, (1 << 128) - 1
    for word in words:
        total = (3 * total + word) & mask
    return total
