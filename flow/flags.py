"""The flags that `generate` and `inspect` share: one for each of the core's options."""

import inspect
import re
from collections.abc import Callable, Container
from functools import wraps
from typing import Annotated, Any

from typer import Option

from .golden.errors import TokrtlError
from .golden.readers.presets import PATTERNS
from .hdl.limits import LIMITS

SIDE = "left|right"
FLAGS: dict[str, tuple[Any, Any]] = {
    "decoder": (bool, Option("--decoder/--no-decoder", help="Also write NAME_decoder.")),
    "decoder_only": (bool, Option("--decoder-only/--with-encoder", help="Write only that.")),
    "lowercase": (bool, Option("--lowercase/--cased", help="The casing of a vocab.txt.")),
    "pattern": (str, Option(metavar="REGEX", help=f"For a rank file; or {', '.join(PATTERNS)}.")),
    "special": (list[str], Option(metavar="TEXT=ID", help="For a rank file; may be repeated.")),
    "bos": (bool, Option("--bos/--no-bos", help="Start with that id, if there is no template.")),
    "eos": (bool, Option("--eos/--no-eos", help="End with that id, if there is no template.")),
    "pairs": (bool, Option("--pairs/--no-pairs", help="Take two packets as one document.")),
    "max_length": (int, Option(metavar="N", help="Truncate to this many ids; 0 for no limit.")),
    "truncation": (
        str,
        Option(metavar="HOW", help="For pairs: longest_first, only_first or only_second."),
    ),
    "truncate_side": (str, Option(metavar=SIDE, help="Where ids are cut off.")),
    "pad": (bool, Option("--pad/--no-pad", help="Pad to the maximum length.")),
    "pad_side": (str, Option(metavar=SIDE, help="Where padding goes.")),
    "pad_id": (int, Option(metavar="ID", help="The id of padding.")),
    "tables": (
        str,
        Option(metavar="rom|load|axi", help="In ROM, in RAM from an image, or in external memory."),
    ),
    "headroom": (
        int,
        Option(metavar="PERCENT", help="Room in loaded tables for another vocabulary."),
    ),
    "profile": (str, Option(metavar="fast|small", help="A byte a clock, or the least area.")),
    "in_band": (bool, Option("--in-band/--no-in-band", help="Options and status go in tdata.")),
    "tag_bits": (int, Option(metavar="N", help="Carry a tag of N bits through, in tid.")),
    "registers": (bool, Option("--registers/--no-registers", help="Add AXI4-Lite registers.")),
    "lanes": (int, Option(metavar="N", help="Run N pipelines behind one wide input.")),
    "lane_buffer": (int, Option(metavar="BYTES", help="The queue of each lane. Default: 2048.")),
    "count_only": (
        bool,
        Option("--count-only/--with-ids", help="Send the number of ids, and not the ids."),
    ),
    **{
        name: (int, Option(metavar="N", help=f"Limit: {limit.meaning}. Default: {limit.default}."))
        for name, limit in LIMITS.items()
    },
}


def _special_token(entry: str) -> tuple[str, int]:
    if not (match := re.fullmatch(r"(?s)(.+)=([0-9]{1,10})", entry)):
        raise TokrtlError(f"--special takes TEXT=ID, not {entry!r}")
    return match[1], int(match[2])


def with_vocabulary_options(command: Callable[..., None]) -> Callable[..., None]:
    return with_core_options(command, ("lowercase", "pattern", "special", "pad_id"))


def with_core_options(
    command: Callable[..., None], names: Container[str] = FLAGS
) -> Callable[..., None]:
    """Gives `command` the flags in place of its `**options`, which gets those that were used."""

    @wraps(command)
    def run(**arguments: Any) -> None:
        if (entries := arguments["special"]) is not None:
            arguments["special"] = dict(map(_special_token, entries))
        command(**{k: v for k, v in arguments.items() if k not in FLAGS or v is not None})

    *own, _ = inspect.signature(command).parameters.values()
    flags = [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=None,
            annotation=Annotated[kind | None, flag],
        )
        for name, (kind, flag) in FLAGS.items()
        if name in names
    ]
    run.__dict__["__signature__"] = inspect.Signature([*own, *flags])
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *flags)}
    return run
