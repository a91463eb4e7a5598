"""`make measure-training`: the figures of `train` in docs/results.md."""

import sys
from pathlib import Path
from statistics import mean
from typing import Annotated

import typer
from tokenizers import Tokenizer

import tokrtl
from tokrtl.hdl.config import Options
from tokrtl.training.corpus import corpus_of
from tokrtl.training.models import MODELS

from .affixes import share_on_borders, words_in
from .benchmark import MEGABYTE, measure
from .exactness import check, failures, generate_from
from .sources import kernel_text

FOLDER = Path("build/trained")
FITS: dict[str, tuple[int, Options]] = {
    "ice40-up5k": (100, {"profile": "small"}),
    "ecp5-25f": (100, {"profile": "small"}),
    "ecp5-85f": (50, {}),
}
STRENGTHS, SEEDS, TOKENS = (0, 0.5, 2, 8), (1, 2, 3), 8000


def check_fit(text: str, target: str) -> None:
    """The vocabulary that `train` finds, and one that is a quarter larger."""
    share, options = FITS[target]
    chosen, larger = FOLDER / f"{target}.json", FOLDER / f"{target}.larger.json"
    found = tokrtl.train([text], chosen, fit=target, share=share, core_options=options)
    print(f"{found.tokens:,} tokens, {found.bytes_per_token:.3f} bytes a token; {found.fit}")
    tokrtl.train([text], larger, vocab_size=round(1.25 * found.tokens))
    for path in (chosen, larger):
        core = generate_from(f"trained.{path.stem}", path, **options)
        if path == chosen:
            check(core, "held out", corpus_of([text], [], seed=1).held_out)
        result = tokrtl.synthesize(core, target)
        print(f"{result.brams} block RAMs, {result.luts:,} LUTs, {result.fmax_mhz} MHz", flush=True)


def compare_strengths(text: str) -> None:
    words, path = words_in(text), FOLDER / "guided.json"
    for strength in (None, *STRENGTHS):
        rates, shares = [], []
        for seed in SEEDS:
            result = tokrtl.train([text], path, vocab_size=TOKENS, attention=strength, seed=seed)
            rates.append(result.bytes_per_token)
            shares.append(100 * share_on_borders(Tokenizer.from_file(str(path)), words))
        cells = (
            f"{mean(one):.3f} ({', '.join(f'{n:.3f}' for n in one)})" for one in (rates, shares)
        )
        print("the library" if strength is None else strength, *cells, sep=" | ", flush=True)


def benchmark(text: str) -> None:
    runs = [(size, f"--model {model}") for model in MODELS for size in (2, 20)]
    for megabytes, options in (*runs, (2, "--attention 0.5")):
        (path := FOLDER / "text.txt").write_bytes(text.encode()[: megabytes * MEGABYTE])
        command = ("train", path, "-o", FOLDER / "timed.json", "--vocab-size", str(TOKENS))
        measure(f"{megabytes} MB, {options}", "-m", "tokrtl", *command, *options.split())


def main(
    corpus: Path,
    linux_doc: Annotated[Path, typer.Argument(help="The folder of Debian's linux-doc.")],
    part: Annotated[
        list[str] | None, typer.Option(help=f"{', '.join(FITS)}, attention, benchmark")
    ] = None,
) -> None:
    FOLDER.mkdir(parents=True, exist_ok=True)
    kernel = kernel_text(linux_doc)
    for name in part or (*FITS, "attention", "benchmark"):
        if name == "attention":
            compare_strengths((corpus / "english.txt").read_text())
        elif name == "benchmark":
            benchmark(kernel)
        else:
            check_fit(kernel[: 4 * MEGABYTE], name)
    sys.exit("\n".join(failures) or 0)


if __name__ == "__main__":
    typer.run(main)
