"""What `train` is asked for, checked before any long work begins."""

from dataclasses import dataclass, field
from importlib.util import find_spec
from pathlib import Path

from ..constraints.targets import find_target
from ..defaults import CORE_OPTIONS, EncoderSize
from ..golden.errors import TokrtlError
from ..golden.options import checked, flag_of, one_of
from ..hdl.config import ALL_OPTIONS, Options
from .models import MODELS

MOST_TOKENS, LONGEST_TOKEN = 1 << 18, 128
MOST_STRENGTH = 1000
PLOT_SUFFIXES = (".svg", ".png", ".pdf")
ENCODER_RANGES = {
    "layers": (1, 48),
    "heads": (1, 64),
    "width": (2, 4096),
    "window": (2, 4096),
    "steps": (1, 10**7),
}


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The arguments of `train`. `encoder` has only the sizes that were given."""

    model: str
    vocab_size: int | None
    special: list[str]
    max_token_length: int | None
    fit: str | None
    share: float | None
    core_options: Options
    plot: Path | None
    attention: float | None
    encoder: dict[str, int] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if self.model not in MODELS:
            raise TokrtlError(f"--model must be {one_of(list(MODELS))}, not {self.model!r}")
        _check_range("vocab_size", self.vocab_size, 1, MOST_TOKENS)
        _check_range("max_token_length", self.max_token_length, 2, LONGEST_TOKEN)
        for token in self.special:
            if not token.strip() or token.encode(errors="replace").decode() != token:
                raise TokrtlError(f"--special takes a token's text in UTF-8, not {token!r}")
        self._check_fit()
        self._check_attention()

    def _check_fit(self) -> None:
        if unknown := self.core_options.keys() - CORE_OPTIONS.keys():
            raise TypeError(f"{min(unknown)} is not an option of a trained vocabulary's core")
        if self.fit is None:
            own = [name for name in ("share", "plot") if getattr(self, name) is not None]
            for name in (*own, *self.core_options):
                raise TokrtlError(f"{flag_of(name)} has no effect alone: add --fit TARGET")
            return
        find_target(self.fit)
        checked(ALL_OPTIONS, self.core_options)
        _check_range("share", self.share, 1, 100)
        if self.core_options.get("target", self.fit) != self.fit:
            raise TokrtlError(f"--target must be the part that --fit names, {self.fit}")
        if self.plot:
            if self.plot.suffix.lower() not in PLOT_SUFFIXES:
                raise TokrtlError(f"--plot takes a file that ends in {one_of(PLOT_SUFFIXES)}")
            _require("matplotlib", "--plot", "plot")

    def _check_attention(self) -> None:
        _check_range("attention", self.attention, 0, MOST_STRENGTH)
        if self.attention is not None and self.model != "bpe":
            raise TokrtlError(f"--attention cannot go with --model {self.model}: it is for bpe")
        for name, value in self.encoder.items():
            _check_range(f"encoder_{name}", value, *ENCODER_RANGES[name])
            if self.attention is None:
                raise TokrtlError(f"--encoder-{name} has no effect alone: add --attention LAMBDA")
        size = EncoderSize(**self.encoder)
        if size.width % (2 * size.heads):
            raise TokrtlError(
                f"--encoder-width must be a multiple of twice the heads, {2 * size.heads}, "
                f"not {size.width}"
            )
        if self.attention:
            _require("torch", "--attention", "attention")


def _check_range(name: str, value: float | None, least: int, most: int) -> None:
    if value is not None and not least <= value <= most:
        raise TokrtlError(f"{flag_of(name)} must be {least:,} to {most:,}, not {value}")


def _require(package: str, flag: str, extra: str) -> None:
    if find_spec(package) is None:
        raise TokrtlError(
            f"{flag} needs {package}, which is not installed. It is in the extra `{extra}`: "
            f"run pip install '.[{extra}]' in a clone of tokrtl"
        )
