"""The flags that `generate` and `inspect` share: one for each of the core's options."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

from typer import Option

from .hdl.limits import LIMITS

SIDE = "left|right"
FLAGS: dict[str, tuple[type, Any]] = {
    "lowercase": (bool, Option("--lowercase/--cased", help="The casing of a vocab.txt.")),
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
    **{
        name: (int, Option(metavar="N", help=f"Limit: {limit.meaning}. Default: {limit.default}."))
        for name, limit in LIMITS.items()
    },
}


def with_core_options(command: Callable[..., None]) -> Callable[..., None]:
    """Gives `command` the flags in place of its `**options`, which gets those that were used."""

    @wraps(command)
    def run(**arguments: Any) -> None:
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
    ]
    run.__dict__["__signature__"] = inspect.Signature([*own, *flags])
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in (*own, *flags)}
    return run
