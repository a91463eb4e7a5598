"""Jinja, for the Verilog and the other files that are written around a core."""

import jinja2
from amaranth.lib import data

from .memories import only_in_simulation


def span(width: int) -> str:
    """What goes before a signal's name in its declaration."""
    return f"[{width - 1}:0] " if width > 1 else ""


def concatenation(layout: data.Layout, **parts: str) -> str:
    """The Verilog that puts `parts` together as the fields of `layout`."""
    return (
        "{" + ", ".join(parts[name] for name, field in reversed(list(layout)) if field.width) + "}"
    )


def bits_of(layout: data.Layout, name: str) -> str:
    """The Verilog that selects a field."""
    return f"[{layout[name].offset} +: {layout[name].width}]"


class Templates:
    """Those in the folder `templates` of each of `packages`.

    Nothing is escaped. So no field may hold a user's text, but for a name that has been checked.
    """

    def __init__(self, *packages: str) -> None:
        self._environment = environment(
            jinja2.ChoiceLoader([jinja2.PackageLoader(package) for package in packages])
        )

    def render(self, template: str, /, **fields: object) -> str:
        return self._environment.get_template(f"{template}.j2").render(**fields)


def environment(loader: jinja2.BaseLoader) -> jinja2.Environment:
    made = jinja2.Environment(
        loader=loader,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    made.filters |= {
        "span": span,
        "only_in_simulation": only_in_simulation,
        "concatenation": concatenation,
        "bits_of": bits_of,
        "commas": "{:,}".format,
    }
    return made
