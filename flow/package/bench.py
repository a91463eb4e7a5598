"""The self-checking Verilog bench of a top module, and its vectors."""

import random
from collections.abc import Sequence

from ..golden.decoder import decode
from ..golden.model import Document, Model
from ..hdl.hardware import Hardware
from ..hdl.items import BYTE_BEAT_OUT, ID_BEAT, ID_BEAT_IN, PADDING_BIT, TYPE_ID_BIT, text_beat
from ..hdl.limits import lowest_lowered
from ..hdl.primitives import Contents, contents_of
from ..hdl.shell.options import Build
from ..hdl.stage import Stage
from ..options import separate
from ..sim.beats import options_of, pack
from ..sim.decoding import id_beats, random_packets
from ..sim.design import Packet
from ..sim.expected import expected_packet
from ..sim.framing import framed, words_of
from ..sim.stimulus import documents_for
from ..sim.surroundings import surroundings
from ..source import Source
from . import filled

SEED = 1
MORE_DOCUMENTS, TOKENS_IN_ONE = 12, 12
PATIENCE = 100_000
CHECK_SUM = """\
        $readmemh({{MEM_DIR, "/{file}"}}, words, 0, {depth} - 1);
        check_sum("{file}", {depth}, 128'h{sum:x});
"""

Vectors = tuple[list[list[int]], list[list[int]]]
"""The beats in, and the beats out, of each document."""


def bench_files(name: str, source: Source, hardware: Hardware) -> dict[str, str]:
    files: dict[str, str] = {}
    if hardware.encoder:
        vectors = _encoder_vectors(source, hardware.build)
        files |= _bench(name, name, hardware, vectors, hardware.encoder)
    if hardware.decoder:
        vectors = _decoder_vectors(source, hardware.build.in_band)
        files |= _bench(name, f"{name}_decoder", hardware, vectors, hardware.decoder)
    return files


def _encoder_vectors(source: Source, build: Build) -> Vectors:
    rng, tokens = random.Random(SEED), sorted(source.spec.token_bytes().values())
    documents = documents_for(source.spec, SEED, build)
    documents += [
        Document(b" ".join(rng.choices(tokens, k=TOKENS_IN_ONE))) for _ in range(MORE_DOCUMENTS)
    ]
    most = lowest_lowered(separate(source.options)[1])
    documents = [document for document in documents if document.size * 4 <= most]
    model = Model(source.spec)
    return (
        [_text_beats(document, build) for document in documents],
        [_id_beats(expected_packet(model, one, build), build.in_band) for one in documents],
    )


def _text_beats(document: Document, build: Build) -> list[int]:
    width, beats = build.bus_bytes, []
    for half, options in zip(document.halves, options_of(document), strict=True):
        text = options.to_bytes(width, "little") * build.in_band + half
        for start in range(0, len(text) or 1, width):
            part = text[start : start + width]
            fields = {
                "data": int.from_bytes(part, "little"),
                "keep": (1 << len(part)) - 1,
                "last": start + width >= len(text),
                "user": 0 if start or build.in_band else options,
            }
            beats.append(pack(text_beat(width), **fields))
    return beats


def _id_beats(packet: Packet, in_band: bool) -> list[int]:
    columns = packet.ids, packet.type_ids, packet.attention_mask
    if in_band:
        beats = [pack(ID_BEAT, data=word, keep=1) for word in (*words_of(*columns), packet.status)]
        return [*beats[:-1], beats[-1] | pack(ID_BEAT, last=1)]
    beats = [
        pack(ID_BEAT, data=id_, keep=1, user=type_id << TYPE_ID_BIT | (not seen) << PADDING_BIT)
        for id_, type_id, seen in zip(*columns, strict=True)
    ] or [0]
    return [*beats[:-1], beats[-1] | pack(ID_BEAT, last=1, user=packet.status)]


def _decoder_vectors(source: Source, in_band: bool) -> Vectors:
    assert source.decoding
    most = lowest_lowered(separate(source.options)[1])
    packets = random_packets(source.decoding, SEED, 40, in_band=in_band)
    inputs, outputs = [], []
    for packet in (packet for packet in packets if len(packet.ids) <= most):
        beats = id_beats([packet])
        inputs.append((framed(beats, ID_BEAT_IN) if in_band else beats).tolist())
        text, status = decode(source.decoding, packet)
        end = {"data": status, "keep": 1} if in_band else {"user": status}
        spelled = [pack(BYTE_BEAT_OUT, data=byte, keep=1) for byte in text.encode()]
        outputs.append([*spelled, pack(BYTE_BEAT_OUT, last=1, **end)])
    return inputs, outputs


def _bench(
    name: str, top: str, hardware: Hardware, vectors: Vectors, core: Stage
) -> dict[str, str]:
    build, size = hardware.build, hardware.layout.size
    tag_at = core.i.p.shape().size
    inputs = [beat | n % 256 << tag_at for n, beats in enumerate(vectors[0]) for beat in beats]
    outputs = [beat for beats in vectors[1] for beat in beats]
    roms = [table for table in contents_of(*hardware.parts) if type(table) is Contents]
    sums = "".join(
        CHECK_SUM.format(file=f"{name}_{rom.name}.mem", depth=len(rom.words), sum=_sum(rom.words))
        for rom in roms
    )
    image = f'{{MEM_DIR, "/{name}.img"}}'
    tag_bits = min(8, build.tag_bits)
    bench = filled(
        "bench.v",
        TOP=top,
        IN=len(core.i.p.data) // 8,
        OUT=len(core.o.p.data) // 8,
        KEEP=len(core.i.p.keep),
        BEATS_IN=len(inputs),
        BEATS_OUT=len(outputs),
        IMAGE_WORDS=1 if build.uses_axi else size // 4 * build.loads,
        OPEN_IMAGE=f'$fopen({image}, "rb")' if build.tables == "load" else 0,
        PATIENCE=PATIENCE + size * build.uses_axi,
        WIDEST=max([1, *(rom.width for rom in roms)]),
        DEEPEST=max([1, *(len(rom.words) for rom in roms)]),
        SUMS=sums,
        WRONG_TAG=f"m_axis_tid !== packets_out[{tag_bits - 1}:0]" if tag_bits else 0,
        **surroundings(
            build, module=f"{top}_tb_memory", file=image, size=size, tag=f"beat[{tag_at} +: 8]"
        ),
    )
    return {
        f"{top}_tb.v": bench,
        f"{top}_tb_in.hex": "".join(f"{beat:x}\n" for beat in inputs),
        f"{top}_tb_out.hex": "".join(f"{beat:x}\n" for beat in outputs),
    }


def _sum(words: Sequence[int]) -> int:
    """Each word counts an odd number of times, so a change to any one shows."""
    total = 0
    for word in words:
        total = (3 * total + word) & (1 << 128) - 1
    return total
