"""The datasheet of one core, in Markdown. Nothing of the vocabulary goes into it but numbers."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from fractions import Fraction

from ..golden.bounds import most_ids
from ..golden.decoder import piece_of
from ..golden.decoding import Decoding
from ..golden.spec import Spec
from ..hdl.hardware import Hardware
from ..hdl.lanes.cuts import may_cut_at_spaces
from ..hdl.limits import LIMITS
from ..hdl.shell.options import Build
from ..hdl.shell.ports import Port, added_ports, span, stream_ports
from ..hdl.shell.registers import REGISTERS
from ..inspection import Inspection
from ..source import Source
from . import filled

MODELS = {"bpe": "BPE", "wordpiece": "WordPiece", "unigram": "Unigram"}
HOMES = {"rom": "ROM", "ram": "RAM, from the image", "external": "external memory"}
MEANINGS = {
    "aclk": "the only clock",
    "aresetn": "synchronous, active low; one clock of it is enough",
    "s_axis_tkeep": "0 for a byte that carries nothing; it may come anywhere",
    "s_axis_tlast": "ends a packet",
    "m_axis_tlast": "ends a packet",
    "s_axis_tid": "a tag, read on a document's first beat",
    "m_axis_tid": "that tag, on every beat of the answer",
    "tables_ready": "an image has been verified",
}
BUSES = {
    "s_axis": "AXI4-Stream, in",
    "m_axis": "AXI4-Stream, out",
    "s_axis_image": "AXI4-Stream, for images",
    "m_axi": "AXI4 reads",
    "s_axil": "AXI4-Lite",
}


def datasheet(
    name: str,
    source: Source,
    hardware: Hardware,
    inspection: Inspection,
    limits: Mapping[str, int],
    core_id: int,
) -> str:
    build, reference = hardware.build, source.reference
    tops = {name: False} if hardware.encoder else {}
    tops |= {f"{name}_decoder": True} if hardware.decoder else {}
    equals = f"`{reference.library}` {reference.version}" if reference.library else "its encoder"
    sections = [
        f"# {name}\n",
        f"A {MODELS[source.spec.model_name]} tokenizer of {inspection.tokens:,} tokens, generated "
        "by tokrtl. Each packet in gives one packet out, in order. Its contents equal those of "
        f"{equals}, or its status says that they may not.\n",
        _table(
            ("profile", "tables", "stages", "core id", "vocabulary id"),
            [
                (
                    build.profile,
                    build.tables,
                    ", ".join(hardware.stages),
                    f"0x{core_id:08X}",
                    f"0x{source.vocabulary_id:08X}",
                )
            ],
        ),
    ]
    for top, decodes in tops.items():
        sections += _module(top, source, build, decodes=decodes)
    sections += ["## Status\n", filled("status.md"), "## Limits\n"]
    sections.append(
        "Within these the output is exact. Past one, it is exact or status bit 1 is set.\n"
    )
    rows = [(f"`--{n.replace('_', '-')}`", f"{v:,}", LIMITS[n].meaning) for n, v in limits.items()]
    sections.append(
        _table(("option", "value", "the most"), [*rows, ("", "any", "bytes in a document")])
    )
    sections += _tables(inspection)
    if build.loads:
        how = filled("axi.md" if build.uses_axi else "load.md")
        sections.append(filled("image.md", NAME=name, BYTES=f"{inspection.image_bytes:,}", HOW=how))
    if build.registers:
        listed = [(f"0x{r.address:02X}", n, r.bits, r.meaning) for n, r in REGISTERS.items()]
        sections += [
            filled("registers.md", NAME=name),
            _table(("offset", "name", "bits", "holds"), listed),
        ]
    sections.append(filled("using.md", NAME=name, TOP=next(iter(tops))))
    return "\n".join(sections)


def _table(heads: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [heads, ["---"] * len(heads), *rows]
    return "".join(f"| {' | '.join(map(str, line))} |\n" for line in lines)


def _module(top: str, source: Source, build: Build, *, decodes: bool) -> Iterator[str]:
    words = ("an id", "a byte of UTF-8") if decodes else ("a byte of UTF-8", "an id")
    if not decodes:
        text = (
            f"{build.bus_bytes} bytes of UTF-8, the first lowest" if build.lanes > 1 else words[0]
        )
        words = (text, "a number of ids" if build.count_only else words[1])
    meanings = MEANINGS | {
        "s_axis_tdata": words[0],
        "m_axis_tdata": words[1],
        "s_axis_tuser": "not used" if build.in_band else "options, read on a packet's first beat",
        "m_axis_tuser": "0" if build.in_band else "bits 0 to 7: the status, on the last beat",
        "s_axis_image_tdata": "the address of an image" if build.uses_axi else "a word of an image",
    }
    ports = [Port("aclk", True, 1), Port("aresetn", True, 1)]
    ports += stream_ports(*build.buses(decodes=decodes)) + added_ports(build)
    yield f"## Module {top}\n"
    yield _table(
        ("port", "direction", "bits", "meaning"),
        [
            (
                f"`{n}`",
                "in" if is_input else "out",
                w,
                meanings.get(n) or BUSES[n.rpartition("_")[0]],
            )
            for n, is_input, w in ports
        ],
    )
    role = "decoder" if decodes else "encoder"
    yield filled(f"{role}_in_band.md" if build.in_band else f"{role}.md")
    if decodes and source.decoding:
        yield _most_bytes(source.decoding, build)
    else:
        options = ["Bit 0: special tokens in the text are plain text", "Bit 1: add no template"]
        options += ["Bit 2: the next packet is this document's second half"] * source.spec.pairs
        yield f"Options. {'. '.join(options)}. Send the others as 0.\n"
        if build.lanes > 1:
            cuts = "may" if may_cut_at_spaces(source.spec) else "may not"
            yield filled("lanes.md", LANES=build.lanes, BUFFER=f"{build.lane_buffer:,}", MAY=cuts)
        yield filled("count_only.md") if build.count_only else _most_ids(source.spec, build)
    wires = "".join(f"wire {span(port.width)}{top}_{port.name};\n" for port in ports[2:])
    joins = ",\n".join(f"    .{port.name}({top}_{port.name})" for port in ports[2:])
    yield (
        f'```verilog\n{wires}\n{top} #(.MEM_DIR(".")) {top}_0 (\n'
        f"    .aclk(aclk),\n    .aresetn(aresetn),\n{joins}\n);\n```\n"
    )


def _most_ids(spec: Spec, build: Build) -> str:
    bound = most_ids(spec)
    more = bound.more * (1 + spec.pairs)
    more += max(spec.template.added(pair=pair, with_ids=True) for pair in {False, spec.pairs})

    def formula(rate: Fraction) -> str:
        return (
            "n" if rate == 1 else f"{float(rate) + 0.004:.2f}".rstrip("0").rstrip(".") + " n"
        ) + f" + {more}" * (more > 0)

    text = (
        f"**The most ids.** A document of n bytes gives at most {formula(bound.valid_rate)} ids if "
        f"it is valid UTF-8, and {formula(bound.rate)} whatever its bytes."
    )
    if spec.truncation:
        text += f" Truncation leaves at most {spec.truncation.max_length:,}."
    if spec.padding and spec.padding.length:
        text += f" Padding then makes them at least {spec.padding.length:,}."
    elif spec.padding:
        text += f" Padding then rounds them up to a multiple of {spec.padding.multiple:,}."
    return text + " The status takes one word more." * build.in_band + "\n"


def _most_bytes(rules: Decoding, build: Build) -> str:
    texts = (piece_of(rules, id_, first=f).data for id_ in rules.tokens for f in (False, True))
    most = max(
        len(text) + 2 * sum(byte > 0x7F for byte in text) if len(text) > 1 else 3 for text in texts
    )
    status = " The status takes one byte more." * build.in_band
    return f"**The most bytes.** No id gives more than {most:,}.{status}\n"


def _tables(inspection: Inspection) -> Iterator[str]:
    yield "## Tables\n"
    total = inspection.table_bits + inspection.decoder_table_bits
    outside = f", of which {inspection.external_bits:,} are external" * bool(
        inspection.external_bits
    )
    yield (
        f"The tables have {total:,} bits{outside}. Queues and other working memories have "
        f"{inspection.working_bits:,} more.\n"
    )
    yield _table(
        ("stage", "table", "words", "bits a word", "in"),
        [
            (stage.name, table.name, f"{table.depth:,}", table.width, HOMES[table.home])
            for stage in inspection.stages
            for table in stage.tables
        ],
    )
