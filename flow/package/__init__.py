"""What comes with the Verilog: a datasheet, test benches, constraints and files for tools."""

from importlib.resources import files

from ..hdl.export import fill_in


def filled(template: str, **fields: object) -> str:
    """No field may hold a user's text, but for a name that `check_name` has passed."""
    return fill_in(files(__package__).joinpath("templates", template).read_text(), **fields)
