"""`make docs`: writes the table of options in docs/commands.md, from their declarations."""

import re
from pathlib import Path

from tokrtl.cli.flags import metavar_of, rules_of, spelling_of
from tokrtl.golden.options import Option
from tokrtl.hdl.config import ALL_OPTIONS

PAGE = Path(__file__).parents[1] / "docs" / "commands.md"
HEAD = "| option | default | does | rules |\n|---|---|---|---|\n"


def row_of(option: Option) -> str:
    value = "" if option.kind is bool else f" {metavar_of(option)}"
    flags = ", ".join(f"`{flag}{value}`" for flag in spelling_of(option))
    default = f"{option.default:,}" if option.kind is int and option.default else option.default
    rules = re.sub(r"--[a-z-]+", r"`\g<0>`", "; ".join(rules_of(option)))
    cells = (flags, default or "", option.help, rules)
    return "| " + " | ".join(str(cell).replace("|", r"\|") for cell in cells) + " |\n"


def with_current_table(page: str) -> str:
    before, after = page.split(HEAD)
    rest = re.sub(r"\A(\|.*\n)*", "", after)
    return before + HEAD + "".join(map(row_of, ALL_OPTIONS.values())) + rest


if __name__ == "__main__":
    PAGE.write_text(with_current_table(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
