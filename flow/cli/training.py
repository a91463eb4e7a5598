"""The command `train`."""

import shlex
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

import tokrtl

from ..defaults import CORE_OPTIONS, USUAL_SIZE, EncoderSize
from ..golden.errors import TokrtlError
from ..paths import is_among
from ..training.models import MODELS
from ..training.recipe import MOST_TOKENS
from .flags import as_typed, with_flags
from .parameters import Files, Json, Lines, Seed, Texts, report

if TYPE_CHECKING:
    from ..training.train import Training

MANY_UNKNOWNS = 0.01
"""Above this share, the report says where they come from."""


def _encoder_option(name: str, what: str) -> Any:
    return Option(metavar="N", help=f"The encoder's {what}. Default {getattr(EncoderSize, name)}.")


@partial(with_flags, options=list(CORE_OPTIONS.values()))
def train(
    output: Annotated[Path, Option("-o", "--output", metavar="FILE", help="The file to write.")],
    files: Files = None,
    texts: Texts = None,
    lines: Lines = False,
    model: Annotated[str, Option(metavar="|".join(MODELS), help="Its kind.")] = "bpe",
    vocab_size: Annotated[
        int | None,
        Option(metavar="N", help=f"All its tokens. Default {USUAL_SIZE}. With --fit, the most."),
    ] = None,
    special: Annotated[
        list[str] | None, Option(metavar="TEXT", help="A special token; may be repeated.")
    ] = None,
    max_token_length: Annotated[
        int | None,
        Option(
            metavar="N", help="In bytes for bpe, else in characters. Default 32, or 16 for unigram."
        ),
    ] = None,
    fit: Annotated[
        str | None, Option(metavar="TARGET", help="Find the largest whose core fits this part.")
    ] = None,
    share: Annotated[
        float | None, Option(metavar="PERCENT", help="Of the part's memory. Default 100.")
    ] = None,
    plot: Annotated[
        Path | None, Option(metavar="FILE", help="Draw compression against memory.")
    ] = None,
    attention: Annotated[
        float | None,
        Option(
            metavar="LAMBDA", help="Guide merges by attention. At 1 it weighs as frequency does."
        ),
    ] = None,
    encoder_layers: Annotated[int | None, _encoder_option("layers", "layers")] = None,
    encoder_heads: Annotated[int | None, _encoder_option("heads", "heads")] = None,
    encoder_width: Annotated[int | None, _encoder_option("width", "width")] = None,
    encoder_window: Annotated[int | None, _encoder_option("window", "window, in tokens")] = None,
    encoder_steps: Annotated[int | None, _encoder_option("steps", "steps in each training")] = None,
    seed: Seed = 1,
    as_json: Json = False,
    **options: Any,
) -> None:
    """Learn a vocabulary, and write it as a tokenizer.json. Options of a core are for --fit."""
    from .documents import Documents

    documents = Documents(files, texts, lines=lines, only_utf8=True)
    for path in filter(None, (output, plot)):
        if is_among(path, files or ()):
            raise TokrtlError(f"{path} is part of the corpus: choose another file to write")
    core_options: Any = options
    result = tokrtl.train(
        documents.all,
        output,
        model=model,
        vocab_size=vocab_size,
        special=special or (),
        max_token_length=max_token_length,
        fit=fit,
        share=share,
        core_options=core_options,
        plot=plot,
        attention=attention,
        encoder_layers=encoder_layers,
        encoder_heads=encoder_heads,
        encoder_width=encoder_width,
        encoder_window=encoder_window,
        encoder_steps=encoder_steps,
        seed=seed,
    )
    said = _training_lines(result, model, as_typed(options), vocab_size or MOST_TOKENS)
    report(result, said, as_json)


def _training_lines(result: "Training", model: str, flags: list[str], most: int) -> Iterator[str]:
    from ..training.fit import resources_of

    yield f"Wrote {result.path}: {result.tokens:,} tokens, from {result.trained_bytes:,} bytes"
    yield f"{result.bytes_per_token:.3f} bytes a token, on {result.held_out_bytes:,} held out"
    if unknown := MODELS[model].unknown:
        yield f"{result.unknown_share:.2%} of those bytes are {unknown}, and count as a token each"
    if result.unknown_share > MANY_UNKNOWNS:
        yield f"{unknown} is {MODELS[model].what_is_unknown}. With --model bpe nothing is unknown."
    if result.fit:
        yield f"{result.fit.target}: an estimated {resources_of(result.fit)}"
        if result.trials[-1].is_within_share and result.tokens < most:
            yield "The part has room to spare. The corpus, or a limit of this core, allows no more."
    yield "To make its core:"
    yield "    " + shlex.join(["tokrtl", "generate", result.path, "-o", "build/core", *flags])
