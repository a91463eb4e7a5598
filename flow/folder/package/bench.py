"""The self-checking Verilog bench of a top module, and its vectors."""

import random
from collections.abc import Sequence
from typing import Any, NamedTuple

from amaranth.lib import data

from ...golden.decoder import decode
from ...golden.decoding import Decoding
from ...golden.document import Document
from ...golden.model import Model
from ...golden.spec import Spec
from ...hdl.config import Build, limits_of
from ...hdl.export.rendering import bits_of
from ...hdl.hardware import Elaboration, Top
from ...hdl.lib.structs import pack
from ...hdl.limits import lowest_lowered
from ...hdl.packing.contents import Contents, contents_in
from ...hdl.shell.flash import verifying_clocks
from ...hdl.shell.ports import added_ports, beats_of, ports_of
from ...sim.backends.verilog import BASE
from ...sim.benches.stimulus import documents_for, random_packets
from ...sim.expected import expected_packet, may_differ
from ...sim.framing import framing_of, wide_beats, wide_beats_out
from ...sim.packets import Text
from ...sources.source import Source
from . import package_templates

SEED = 1
MORE_DOCUMENTS, TOKENS_IN_ONE, PACKETS_OF_IDS = 12, 12, 40
PATIENCE = 100_000
TAG_BITS = 8


class Vector(NamedTuple):
    """A document and its packet of ids, or a packet of ids and its text."""

    given: Any
    sent: Any


def bench_files(core: Elaboration, source: Source) -> dict[str, str]:
    files: dict[str, str] = {}
    build = core.hardware.build
    most = lowest_lowered(limits_of(source.options))
    for top in core.tops:
        if source.decoding and top.decodes:
            vectors = _decoder_vectors(source.decoding, build, most)
        else:
            vectors = _encoder_vectors(source.spec, build, most)
        files |= _bench(core, top, vectors)
    return files


def _encoder_vectors(spec: Spec, build: Build, most: float) -> list[Vector]:
    """They keep well within `most`, the lowest of the core's limits."""
    rng, tokens = random.Random(SEED), sorted(spec.token_bytes().values())
    documents = documents_for(spec, SEED, build)
    documents += [
        Document(b" ".join(rng.choices(tokens, k=TOKENS_IN_ONE))) for _ in range(MORE_DOCUMENTS)
    ]
    model = Model(spec)
    within = (document for document in documents if document.size * 4 <= most)
    vectors = (Vector(document, expected_packet(model, document, build)) for document in within)
    return [vector for vector in vectors if not may_differ(vector.sent, spec)]


def _decoder_vectors(rules: Decoding, build: Build, most: float) -> list[Vector]:
    packets = random_packets(rules, SEED, PACKETS_OF_IDS, in_band=build.in_band)
    return [Vector(one, Text(*decode(rules, one))) for one in packets if len(one.ids) <= most]


def _bench(core: Elaboration, top: Top, vectors: list[Vector]) -> dict[str, str]:
    hardware, name = core.hardware, core.platform.name
    build = hardware.build
    beat_in, beat_out = beats_of(build, decodes=top.decodes)
    framing = framing_of(build, decodes=top.decodes)
    vector_in = data.StructLayout({"beat": beat_in, "tag": TAG_BITS})
    inputs, outputs = [], []
    for number, (given, sent) in enumerate(vectors):
        for beat in wide_beats(framing.beats_in([given]), beat_in):
            inputs.append(pack(vector_in, beat=beat, tag=number % (1 << TAG_BITS)))
        outputs += wide_beats_out(framing.beats_out(sent), framing.layout_out, beat_out)

    roms = [table for table in contents_in(*hardware.parts) if type(table) is Contents]
    image, size = f'{{MEM_DIR, "/{name}.img"}}', hardware.layout.size
    bytes_in, bytes_out = build.buses(decodes=top.decodes)
    waiting = size if build.uses_axi else 0
    if build.uses_flash:
        waiting = 10 * PATIENCE + verifying_clocks(size)
    bench = package_templates.render(
        "shipped_bench.v",
        name=name,
        top=top.name,
        build=build,
        bytes_in=bytes_in,
        bytes_out=bytes_out,
        vector_in=vector_in,
        beat_in=beat_in,
        beat_out=beat_out,
        beats_in=len(inputs),
        beats_out=len(outputs),
        has_windows=build.windows and not top.decodes,
        roms=roms,
        sums={rom.name: _sum(rom.words) for rom in roms},
        image=image,
        image_bytes=size,
        patience=PATIENCE + waiting,
        added_ports=ports_of(added_ports(build)),
        memory={"module": f"{top.name}_tb_memory", "file": image, "size": size, "base": BASE},
        tag=f"vector{bits_of(vector_in, 'tag')}",
    )
    return {
        f"{top.name}_tb.v": bench,
        f"{top.name}_tb_in.hex": "".join(f"{beat:x}\n" for beat in inputs),
        f"{top.name}_tb_out.hex": "".join(f"{beat:x}\n" for beat in outputs),
    }


def _sum(words: Sequence[int]) -> int:
    """Each word counts an odd number of times, so a change to any one shows."""
    total = 0
    for word in words:
        total = (3 * total + word) & (1 << 128) - 1
    return total
