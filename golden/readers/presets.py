"""The split patterns and special tokens of models whose rank files do not hold them."""

import re
from collections.abc import Iterable
from itertools import count
from typing import NamedTuple

from ..errors import TokrtlError

GPT2_PATTERN = r"'s|'t|'re|'ve|'m|'ll|'d| ?\p{L}+| ?\p{N}+| ?[^\s\p{L}\p{N}]+|\s+(?!\S)|\s+"

_CONTRACTION = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
_LEAD = r"[^\r\n\p{L}\p{N}]?"
_UPPER, _LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
_SIGNS = r" ?[^\s\p{L}\p{N}]+"
_BLANKS = r"\s*[\r\n]+|\s+(?!\S)|\s+"


def _by_letters(digits: str) -> str:
    return rf"{_CONTRACTION}|{_LEAD}\p{{L}}+|{digits}|{_SIGNS}[\r\n]*|{_BLANKS}"


def _by_case(ending: str, digits: str) -> str:
    words = f"{_LEAD}{_UPPER}*{_LOWER}+{ending}|{_LEAD}{_UPPER}+{_LOWER}*{ending}"
    return rf"{words}|{digits}|{_SIGNS}[\r\n/]*|{_BLANKS}"


PATTERNS = {
    "gpt2": GPT2_PATTERN,
    "cl100k": (
        r"'(?i:[sdmt]|ll|ve|re)|[^\r\n\p{L}\p{N}]?+\p{L}++|\p{N}{1,3}+"
        r"| ?[^\s\p{L}\p{N}]++[\r\n]*+|\s++$|\s*[\r\n]|\s+(?!\S)|\s"
    ),
    "o200k": _by_case(_CONTRACTION + "?", r"\p{N}{1,3}"),
    "llama3": _by_letters(r"\p{N}{1,3}"),
    "qwen2": _by_letters(r"\p{N}"),
    "tekken": _by_case("", r"\p{N}"),
}


def _tokens(*names: str | Iterable[str]) -> tuple[str, ...]:
    """A string holds any number of names, with blanks between them."""
    groups = (group.split() if isinstance(group, str) else group for group in names)
    return tuple(f"<|{name}|>" for group in groups for name in group)


def _reserved(kind: str, start: int, end: int) -> list[str]:
    return [f"{kind}reserved_special_token_{number}" for number in range(start, end)]


_LLAMA3 = _tokens(
    "begin_of_text end_of_text",
    _reserved("", 0, 2),
    "finetune_right_pad_id step_id start_header_id end_header_id eom_id eot_id python_tag image",
    _reserved("", 2, 246),
)
_LLAMA4 = _tokens(
    "begin_of_text end_of_text fim_prefix fim_middle fim_suffix",
    "header_start header_end eom eot step",
    _reserved("text_post_train_", 0, 6),
    "python_start python_end finetune_right_pad",
    _reserved("text_post_train_", 8, 69),
    "image_start image_end",
    _reserved("vision_", 0, 2),
    "tile_x_separator tile_y_separator",
    _reserved("vision_", 2, 6),
    "image",
    _reserved("vision_", 6, 7),
    "patch",
    _reserved("vision_", 7, 1048),
    _reserved("reasoning_", 0, 8),
    "reasoning_thinking_start reasoning_thinking_end",
    _reserved("", 0, 904),
)
_LANGUAGES = """en zh de es ru ko fr ja pt tr pl ca nl ar sv it id hi fi vi he uk el ms cs ro da hu
    ta no th ur hr bg lt la mi ml cy sk te fa lv bn sr az sl kn et mk br eu is hy ne mn bs kk sq sw
    gl mr pa si km sn yo so af oc ka be tg sd gu am yi lo uz fo ht ps tk nn mt sa lb my bo tl mg as
    tt haw ln ha ba jw su"""


def _whisper(languages: str) -> tuple[str, ...]:
    times = (f"{step / 50:.2f}" for step in range(1501))
    tasks = "translate transcribe startoflm startofprev nospeech notimestamps"
    return _tokens("endoftext startoftranscript", languages, tasks, times)


class Preset(NamedTuple):
    """All that a model's own code adds to its rank file."""

    pattern: str
    special: tuple[str, ...]
    """Their ids follow the last rank."""
    composes: bool = False
    """The text is put in NFC first."""


MODELS = {
    "llama3": Preset(PATTERNS["llama3"], _LLAMA3),
    "llama4": Preset(PATTERNS["o200k"], _LLAMA4),
    "qwen": Preset(
        PATTERNS["qwen2"],
        _tokens("endoftext im_start im_end", (f"extra_{number}" for number in range(205))),
        composes=True,
    ),
    "whisper": Preset(GPT2_PATTERN, _whisper(_LANGUAGES)),
    "whisper-v3": Preset(GPT2_PATTERN, _whisper(f"{_LANGUAGES} yue")),
}
PRESETS = PATTERNS | {name: preset.pattern for name, preset in MODELS.items()}

BEFORE_FORMAT_5 = {name: regex for name, regex in PATTERNS.items() if name not in MODELS}
"""In a folder that was first written in an earlier format, these names are only their regex."""

MORE_THAN_RANKS = {
    "qwen2": "Qwen also has NFC and special tokens. Give the model's folder, or for the first "
    "Qwen's qwen.tiktoken --pattern qwen",
    "tekken": "Tekken also has 1,000 control tokens before its ids, and uses only some of its "
    "ranks. Give the model's tekken.json",
}
"""The patterns with a model's name that would not give that model's ids from a rank file."""

_END, _END_OF_PROMPT = _tokens("endoftext endofprompt")
_FILL_IN = dict(zip(_tokens("fim_prefix fim_middle fim_suffix"), count(100258)))
OPENAI_SPECIAL = {
    ("gpt2", "306cd27f03c1a714"): {_END: 50256},
    ("gpt2", "94b5ca7dff4d0076"): {_END: 50256},
    ("cl100k", "223921b76ee99bde"): {_END: 100257, **_FILL_IN, _END_OF_PROMPT: 100276},
    ("o200k", "446a9538cb6c348e"): {_END: 199999, _END_OF_PROMPT: 200018},
}
"""The special tokens of r50k_base, p50k_base, cl100k_base and o200k_base, by their pattern and the
start of their file's SHA-256. Other vocabularies use these patterns too, with other tokens."""


def pattern_named(name: str) -> str:
    """A preset's pattern, or `name` itself if that is a regex."""
    if re.fullmatch(r"\w*", name) and name not in PRESETS:
        raise TokrtlError(
            f"there is no preset pattern {name!r}; the presets are {', '.join(PRESETS)}"
        )
    return PRESETS.get(name, name)
