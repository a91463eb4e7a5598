"""The commands. Each imports what it alone needs when it runs, so that `--help` is quick."""

import gc
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Unpack

import typer
from typer import Argument, Option

import tokrtl

from ..constraints.boards import BOARDS
from ..constraints.targets import TARGETS
from ..defaults import TRIES
from ..golden.errors import TokrtlError
from ..golden.files import parse_text
from ..golden.settings import Settings
from ..hdl.config import Options
from ..paths import read_file
from ..sim.defaults import MEMORY_LATENCY
from . import reports
from .flags import with_core_options, with_vocabulary_options
from .parameters import (
    Directory,
    Files,
    ImageFile,
    Json,
    Lines,
    NoTemplate,
    PlainText,
    Port,
    Seed,
    Simulator,
    Source,
    Texts,
    WarmUp,
    report,
)
from .training import train

app = typer.Typer(
    help="Compiles a model's tokenizer into synthesizable Verilog.",
    add_completion=False,
    no_args_is_help=True,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)


@app.command()
@with_core_options
def generate(
    source: Source,
    output: Annotated[Path, Option("-o", "--output", metavar="DIR", help="The folder to write.")],
    name: Annotated[str, Option(help="The name of the top module.")] = "tokenizer",
    force: Annotated[
        bool, Option("--force", help="Discard edits to the core that is replaced.")
    ] = False,
    as_json: Json = False,
    **options: Unpack[Options],
) -> None:
    """Write the Verilog core of a tokenizer."""
    gc.disable()  # the process ends with this command
    result = tokrtl.generate(source, output, name=name, force=force, **options)
    report(result, reports.generated_lines(result, output, options.get("target")), as_json)


def _earlier(files: list[Path] | None, lines: bool) -> Iterable[Any]:
    """The documents of `--warm-up`."""
    from .documents import Documents

    return Documents(files, None, lines=lines).all if files else ()


@app.command()
def encode(
    directory: Directory,
    files: Files = None,
    texts: Texts = None,
    lines: Lines = False,
    plain_text: PlainText = False,
    no_template: NoTemplate = False,
    simulator: Simulator = None,
    image: ImageFile = None,
    port: Port = None,
    warm_up: WarmUp = None,
    as_table: Annotated[bool, Option("--table", help="Print each token beside its text.")] = False,
    as_json: Json = False,
) -> None:
    """Run a core in simulation or on a board, and print its ids, a line for each document."""
    from ..folder.manifest import Folder
    from ..run.encode import Request, run_encoder
    from .documents import Documents
    from .ids import print_ids
    from .table import table_lines

    if as_table and as_json:
        raise TokrtlError("give either --table or --json")
    documents = Documents(files, texts, lines=lines)
    request = Request(plain_text, not no_template, simulator, image, port, _earlier(warm_up, lines))
    if as_table and Folder.open(directory).build.count_only:
        raise TokrtlError(f"the core in {directory} only counts, so it has no tokens for --table")
    result = run_encoder(directory, documents.all, request)
    if as_table:
        report(None, table_lines(result, documents.labels(), tokrtl.load_spec(directory)), False)
    else:
        print_ids(result, documents.labels(), as_json=as_json)


@app.command()
def decode(
    directory: Directory,
    files: Annotated[
        list[Path] | None, Argument(metavar="FILE...", help="A line of ids for each packet.")
    ] = None,
    ids: Annotated[list[str] | None, Option(help="The ids of a packet; may be repeated.")] = None,
    keep_special: Annotated[bool, Option("--keep-special", help="Spell special tokens.")] = False,
    simulator: Simulator = None,
    image: ImageFile = None,
    port: Port = None,
    as_json: Json = False,
) -> None:
    """Run a decoder in simulation or on a board, and print each packet's text and a newline."""
    from .documents import parse_ids, read_id_lines

    if bool(files) == bool(ids):
        raise TokrtlError("give either files or --ids")
    lines = [(f"--ids {number}", line) for number, line in enumerate(ids or [], 1)]
    for path in files or []:
        lines += read_id_lines(path)
    packets = [parse_ids(line, label) for label, line in lines]
    result = tokrtl.decode(
        directory, packets, keep_special=keep_special, simulator=simulator, image=image, port=port
    )
    for (label, _), text in zip(lines, result.documents, strict=True):
        reports.warn_of_status(label, text.status)
    report(result, (text.text.encode() for text in result.documents), as_json)


@app.command()
def compare(
    directory: Directory,
    files: Files = None,
    texts: Texts = None,
    lines: Lines = False,
    plain_text: PlainText = False,
    no_template: NoTemplate = False,
    gaps: Annotated[float, Option(help="The share of clocks with no input offered.")] = 0,
    stalls: Annotated[float, Option(help="The share of clocks with no output taken.")] = 0,
    seed: Seed = 1,
    simulator: Simulator = None,
    memory_latency: Annotated[int, Option(help="In clocks, for --tables axi.")] = MEMORY_LATENCY,
    source: Annotated[
        str | None,
        Option("--source", metavar="SOURCE", help="Load this vocabulary, and compare with it."),
    ] = None,
    image: ImageFile = None,
    port: Port = None,
    captured: Annotated[
        Path | None, Option(metavar="FILE", help="Check this dump of output in band; run nothing.")
    ] = None,
    of_decoder: Annotated[bool, Option("--decoder", help="The dump is the decoder's.")] = False,
    warm_up: WarmUp = None,
    as_json: Json = False,
) -> None:
    """Compare a core with the golden model and the reference.

    With no documents, it runs text made from the core's own tables. It exits 1 on any difference,
    on a flag that no limit explains, and if nothing was checked.
    """
    from .documents import Documents

    documents = Documents(files, texts, lines=lines) if files or texts or lines else None
    result = tokrtl.compare(
        directory,
        documents.all if documents else None,
        plain_text=plain_text,
        template=not no_template,
        simulator=simulator,
        gaps=gaps,
        stalls=stalls,
        seed=seed,
        memory_latency=memory_latency,
        source=source,
        image=image,
        port=port,
        captured=captured,
        decoder=of_decoder,
        warm_up=_earlier(warm_up, lines),
    )
    label_of = documents.label if documents else lambda number: f"own text {number + 1:,}"
    report(result, reports.comparison_lines(result, label_of), as_json, ok=result.passed)


@app.command()
def sim(
    directory: Directory,
    waves: Annotated[bool, Option("--waves", help="Keep waveforms in DIR/NAME_waves.")] = False,
    seed: Seed = 1,
    as_json: Json = False,
) -> None:
    """Run the cocotb benches on a core, in Icarus. Exit 1 if one fails."""
    tests = tokrtl.simulate(directory, waves=waves, seed=seed)
    failed = sum(test.failure is not None for test in tests)
    data = {"passed": len(tests) - failed, "failed": failed, "tests": tests}
    report(data, reports.bench_lines(tests), as_json, ok=not failed)


@app.command()
def synth(
    directory: Directory,
    target: Annotated[str, Option(help=", ".join(target.name for target in TARGETS))],
    of_decoder: Annotated[bool, Option("--decoder", help="The decoder, not the encoder.")] = False,
    both: Annotated[bool, Option("--both", help="Both in one module, as with flash.")] = False,
    seed: Seed = 1,
    seeds: Annotated[int, Option(help="Route with so many seeds, and report the median.")] = 1,
    as_json: Json = False,
) -> None:
    """Synthesize a core, and route it where open tools can. Exit 1 if it does not fit."""
    result = tokrtl.synthesize(
        directory, target, seed=seed, decoder=of_decoder, both=both, seeds=seeds
    )
    report(result, reports.synthesis_lines(result), as_json, ok=result.fits)


@app.command()
def stalls(
    directory: Directory,
    files: Files = None,
    texts: Texts = None,
    lines: Lines = False,
    simulator: Simulator = None,
    warm_up: WarmUp = None,
    as_json: Json = False,
) -> None:
    """Say which stages held the input back, and for how many clocks."""
    from ..run.encode import Request, run_encoder
    from .documents import Documents

    documents = Documents(files, texts, lines=lines)
    request = Request(simulator=simulator, warm_up=_earlier(warm_up, lines))
    result = run_encoder(directory, documents.all, request).summary
    if result.simulator == "amaranth":
        raise TokrtlError("stalls are counted in Verilog: use Verilator or Icarus")
    data: dict[str, Any] = {"bytes": result.bytes, "clocks": result.clocks, "stalls": result.stalls}
    data |= {"advice": result.advice, "lane_stalls": result.lane_stalls, "words": result.words}
    report(data, reports.stall_lines(result), as_json)


def _text_of(files: list[Path]) -> str:
    return "".join(parse_text(read_file(path), str(path)) for path in files)


@app.command()
def bench(
    directory: Directory,
    files: Annotated[
        list[Path], Argument(metavar="FILE...", help="Text. Its last megabyte at most is timed.")
    ],
    mhz: Annotated[float | None, Option(help="Default: what `synth` reached.")] = None,
    seed: Seed = 1,
    tries: Annotated[
        int, Option(help="The texts to try in the search for each contender's slowest.")
    ] = TRIES,
    warm_up: Annotated[
        list[Path] | None,
        Option(metavar="FILE", help="More text to warm every cache: 10 MB is fair."),
    ] = None,
    simulator: Simulator = None,
    as_json: Json = False,
) -> None:
    """Set a core's speed beside the software's. Exit 1 if the core's ids differ."""
    text, more = _text_of(files), _text_of(warm_up or [])
    result = tokrtl.benchmark(
        directory, text, mhz=mhz, seed=seed, simulator=simulator, tries=tries, warm_up=more
    )
    report(result, reports.benchmark_lines(result), as_json, ok=not result.core.different)


@app.command()
def build(
    directory: Directory,
    name: Annotated[str, Option("--board", help=", ".join(BOARDS))],
    seed: Seed = 1,
    as_json: Json = False,
) -> None:
    """Make a bitstream of a core behind a UART. Exit 1 if it does not fit, or misses the clock."""
    result = tokrtl.build_board(directory, name, seed=seed)
    lines = [*reports.synthesis_lines(result.synthesis)]
    if result.image_bytes:
        lines.append(
            f"image       {result.image_bytes:,} of the flash's {result.flash_bytes:,} bytes"
        )
    if result.path:
        lines += [f"Wrote {result.path}. To put it on the board:", f"    {result.command}"]
    report(result, lines, as_json, ok=result.path is not None)


@app.command()
@with_vocabulary_options
def image(
    directory: Directory,
    source: Source,
    output: Annotated[
        Path | None,
        Option("-o", "--output", metavar="FILE", help="Default: the source's name, with .img."),
    ] = None,
    as_json: Json = False,
    **settings: Unpack[Settings],
) -> None:
    """Write a vocabulary's tables, for a core that loads them."""
    result = tokrtl.write_image(directory, source, output, **settings)
    report(result, [f"Wrote {result.path}: {result.bytes:,} bytes"], as_json)


@app.command()
@with_core_options
def inspect(
    source: Source,
    details: Annotated[bool, Option("--details", help="List every table and target.")] = False,
    as_json: Json = False,
    **options: Unpack[Options],
) -> None:
    """Estimate a tokenizer's size, and name the options with which it fits each target."""
    gc.disable()  # the process ends with this command
    result = tokrtl.inspect(source, **options)
    lines = reports.inspection_lines(result, options.get("target"), details=details)
    report(result, lines, as_json)


app.command()(train)
