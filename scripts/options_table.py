"""The table of options in docs/commands.md, from their declarations."""

import re

from tokrtl.cli.flags import metavar_of, rules_of, spelling_of
from tokrtl.golden.options import Option
from tokrtl.hdl.config import ALL_OPTIONS

from .figures.markdown import table


def row_of(option: Option) -> list[str]:
    value = "" if option.kind is bool else f" {metavar_of(option)}"
    flags = ", ".join(f"`{flag}{value}`" for flag in spelling_of(option))
    default = f"{option.default:,}" if option.kind is int and option.default else option.default
    rules = re.sub(r"--[a-z-]+", r"`\g<0>`", "; ".join(rules_of(option)))
    cells = (flags, default or "", option.help, rules)
    return [str(cell).replace("|", r"\|") for cell in cells]


def options_table() -> str:
    rows = map(row_of, ALL_OPTIONS.values())
    return table(["option", "default", "does", "rules"], rows, text_columns=4)
