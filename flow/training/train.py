"""`train`: from documents to a tokenizer.json."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from tokenizers import Tokenizer

from ..constraints.targets import find_target
from ..defaults import USUAL_SIZE, EncoderSize
from ..folder.estimate import Fit
from ..golden.errors import TokrtlError
from ..hdl.config import Options
from ..paths import PathLike, check_replaceable, is_among, replace_file
from ..run.inputs import Texts
from ..sim.progress import log
from .compression import compression_of
from .corpus import corpus_of, size_of
from .fit import Budget, Trial, largest_that_fits
from .guided import GuidedBpe
from .models import MODELS, Vocabularies
from .recipe import MOST_TOKENS, Recipe


@dataclass(frozen=True, kw_only=True)
class Training:
    path: str
    tokens: int
    bytes_per_token: float
    """On the text that was held out. Unknown text counts as a token for each byte."""
    unknown_share: float = 0
    """The share of that text's bytes, from 0 to 1, that became unknown tokens."""
    trained_bytes: int
    held_out_bytes: int
    fit: Fit | None
    """With `fit`: an estimate of what its core takes."""
    trials: list[Trial]
    """With `fit`: each size that was tried, from the smallest to the largest."""


def train(
    documents: Texts,
    output: PathLike,
    *,
    model: str = "bpe",
    vocab_size: int | None = None,
    special: Sequence[str] = (),
    max_token_length: int | None = None,
    fit: str | None = None,
    share: float | None = None,
    core_options: Options | None = None,
    plot: PathLike | None = None,
    attention: float | None = None,
    encoder_layers: int | None = None,
    encoder_heads: int | None = None,
    encoder_width: int | None = None,
    encoder_window: int | None = None,
    encoder_steps: int | None = None,
    seed: int = 1,
) -> Training:
    """Learns a vocabulary from `documents`, as `encode` takes them, and writes it to `output`.

    The arguments are the command's options. `core_options` are those of `generate`, for `fit`.
    """
    encoder = {
        "layers": encoder_layers,
        "heads": encoder_heads,
        "width": encoder_width,
        "window": encoder_window,
        "steps": encoder_steps,
    }
    recipe = Recipe(
        model=model,
        vocab_size=vocab_size,
        special=[special] if isinstance(special, str) else list(special),
        max_token_length=max_token_length,
        fit=fit,
        share=share,
        core_options=core_options or {},
        plot=None if plot is None else Path(plot),
        attention=attention,
        encoder={name: value for name, value in encoder.items() if value is not None},
    )
    template = recipe.core_options.get("chat_template")
    for path in filter(None, (Path(output), recipe.plot)):
        check_replaceable(path)
        if template and is_among(path, [Path(template)]):
            raise TokrtlError(f"{path} is the chat template: choose another file to write")
    if recipe.plot and is_among(recipe.plot, [Path(output)]):
        raise TokrtlError("--plot and -o name the same file: choose another for one of them")

    corpus = corpus_of(documents, [*recipe.special, *filter(None, [MODELS[model].unknown])], seed)
    log.info("Training on %s bytes", f"{size_of(corpus.training):,}")
    vocabularies = _vocabularies(recipe, corpus.training, seed)
    size = vocab_size or (MOST_TOKENS if fit else USUAL_SIZE)
    if size < vocabularies.least:
        raise TokrtlError(
            f"the alphabet and the special tokens alone are more than {size:,} tokens: "
            f"ask for --vocab-size {vocabularies.least} or more"
        )

    chosen = None
    trials: list[Trial] = []
    if fit:
        budget = Budget(find_target(fit), share or 100, recipe.core_options)
        tokenizer, trials = largest_that_fits(vocabularies, corpus.held_out, budget, size)
        chosen = next(one for one in trials if one.tokens == tokenizer.get_vocab_size())
    else:
        tokenizer = _whole(vocabularies, size)
    replace_file(Path(output), tokenizer.to_str(pretty=True).encode() + b"\n")
    if recipe.plot and chosen:
        from .plot import plot_of

        replace_file(recipe.plot, plot_of(trials, chosen, budget, recipe.plot.suffix.lower()))
    compression = compression_of(tokenizer, corpus.held_out)
    return Training(
        path=str(output),
        tokens=tokenizer.get_vocab_size(),
        bytes_per_token=compression.bytes_per_token,
        unknown_share=compression.unknown_share,
        trained_bytes=size_of(corpus.training),
        held_out_bytes=size_of(corpus.held_out),
        fit=chosen.fit if chosen else None,
        trials=trials,
    )


def _vocabularies(recipe: Recipe, passages: list[str], seed: int) -> Vocabularies:
    common = (passages, recipe.special, recipe.max_token_length)
    if recipe.attention is None:
        return MODELS[recipe.model](*common)
    if not recipe.attention:
        return GuidedBpe(*common, attention=None, strength=0)
    from .encoder import Encoder

    encoder = Encoder(EncoderSize(**recipe.encoder), seed)
    return GuidedBpe(*common, attention=encoder, strength=recipe.attention)


def _whole(vocabularies: Vocabularies, size: int) -> Tokenizer:
    tokenizer = vocabularies.of_size(size)
    if (got := tokenizer.get_vocab_size()) < size:
        raise TokrtlError(
            f"the corpus is too small for {size:,} tokens: "
            f"give more text, or ask for --vocab-size {got} or less"
        )
    return tokenizer
