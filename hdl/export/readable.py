"""Makes the Verilog that Yosys writes fit to be read and debugged. It changes no logic.

- An escaped name becomes a plain one.
- A slice that is exactly a field of a struct is called by the field's name.
- A net with only a number is named after the signal that it leads to.
- A state is called by its name.
- A source location becomes a comment, and what is of use only to Yosys is dropped.
"""

import re
from collections import Counter
from collections.abc import Mapping

from .legends import Legend

ESCAPED = re.compile(r"\\(\S+) ")
NUMBERED = re.compile(r"_(?<!\w_)\d+_\b")
"""Such as `_12_`. With its first character first, it is found much sooner than with `\\b`."""
SLICE = re.compile(r"\b(\w+) ?(\[\d+(?::\d+)?\])")
SOURCE_ATTRIBUTE = re.compile(r'\(\* src = "([^"|]*)[^"]*" \*\) ?')
USELESS_ATTRIBUTE = re.compile(r"\(\* (?:enum_\w+|generator|top|init|full_case|\\\S+ ) +=.*?\*\) ?")
STATEMENT = re.compile(r"^(\s*(?:assign |if \(.*\) |else )?(\w+) ?(?:\[.*?\])? +<?= )(.*)$")
"""All up to the value, the signal that gets it, and the value."""
CONNECTION = re.compile(r"^\s*\.(\w+)\(")
MULTIPLEXER = re.compile(r"^\w+(?:\[\d+\])? \? (\S+) : (\S+);$")


class _Line:
    def __init__(self, code: str, source: str = "") -> None:
        self.code, self.source = code, source


def readable(verilog: str, legends: Mapping[str, Legend]) -> str:
    verilog = USELESS_ATTRIBUTE.sub("", verilog)
    plain = _plain_names(verilog)
    texts = []
    for module in re.findall(r"(?ms)^module .*?\nendmodule\n", verilog):
        [name] = re.findall(r"^module \\?([^\s(]+)", module)
        legend = legends[name]
        lines = _lines_of(ESCAPED.sub(lambda found: plain[found[1]], module))
        _name_fields(lines, {new for old, new in plain.items() if "." in old})
        for register, states in legend.states.items():
            _name_states(lines, register, states)
        _name_nets(lines)
        body = (f"{line.code}  // {line.source}" if line.source else line.code for line in lines)
        texts.append(legend.header + "\n".join(body) + "\n")
    return "\n".join(texts)


def _plain_names(verilog: str) -> dict[str, str]:
    """A plain name for each escaped one. It holds for the whole file, since ports have them too."""
    taken = set(re.findall(r"\w+", " ".join(set(ESCAPED.sub(" ", verilog).split()))))
    modules = set(re.findall(r"(?m)^module \\(\S+)", verilog))
    names = {}
    for escaped in dict.fromkeys(ESCAPED.findall(verilog)):
        name = re.sub(r"\W", "_", escaped.replace(".", "_" if escaped in modules else "__"))
        while name in taken or name == escaped:  # a name with no odd character was a keyword
            name += "_"
        names[escaped] = name
        taken.add(name)
    return names


def _lines_of(module: str) -> list[_Line]:
    """The source of a line is an attribute in it, or on the line before."""
    lines = []
    source = ""
    for text in module.splitlines():
        if "(* src" in text and (found := SOURCE_ATTRIBUTE.search(text)):
            source, text = found[1], SOURCE_ATTRIBUTE.sub("", text)
        code = text.rstrip()
        if "  " in code.lstrip():
            code = re.sub(r"(?<=\S)  +", " ", code)
        if code.startswith("  wire [-1:0] "):  # a field of no bits
            source = ""
        elif code.startswith("  (*"):
            lines.append(_Line(code))
        elif code:
            is_wire = code.startswith(("  wire ", "  input ", "  output "))
            lines.append(_Line(code, "" if is_wire else source))
            source = ""
    return lines


def _name_fields(lines: list[_Line], field_names: set[str]) -> None:
    """Amaranth declares a wire for each field, but its logic slices the whole struct."""
    # A slice has no sign, so a signed field cannot stand for it.
    signed = {line.code.split()[-1][:-1] for line in lines if line.code.startswith("  wire signed")}
    fields: dict[tuple[str, str], str] = {}
    uses = []
    for line in lines:
        if not (statement := STATEMENT.match(line.code)):
            continue
        if statement[2] not in field_names:
            uses.append((line, statement))
            continue
        field, part = statement[2], SLICE.fullmatch(statement[3].removesuffix(";"))
        if part and field.startswith(f"{part[1]}__") and field not in signed:
            fields.setdefault((part[1], part[2]), field)
    for line, statement in uses:
        value = SLICE.sub(lambda part: fields.get((part[1], part[2]), part[0]), statement[3])
        line.code = statement[1] + value


def _name_states(lines: list[_Line], register: str, states: list[str]) -> None:
    width = (len(states) - 1).bit_length()
    names = [re.sub(r"\W", "_", f"state_{state}").upper() for state in states]

    def named(number: re.Match[str]) -> str:
        return names[int(number[1], 16)]

    statements = {s[2]: (line, s) for line in lines if (s := STATEMENT.match(line.code))}
    # The next state comes through a tree of multiplexers, whose constants are states.
    choices = [register]
    for choice in choices:
        line, statement = statements[choice]
        value = statement[3]
        if multiplexer := MULTIPLEXER.match(value):
            choices += NUMBERED.findall(" ".join(multiplexer.groups()))
            line.code = statement[1] + re.sub(rf"\b{width}'h([0-9a-f]+)", named, value)
        else:
            inputs = NUMBERED.findall(value.rpartition("{")[0] or value)
            choices += [net for net in inputs if net in statements and f"{net}(" not in value]
    for line in lines:
        code = line.code.replace(f"! {register};", f"{register} == {names[0]};")
        line.code = re.sub(rf"(?<={register} == )\d+'h([0-9a-f]+)", named, code)
    constants = [f"  localparam [{width - 1}:0] {name} = {n};" for n, name in enumerate(names)]
    body = next(number for number, line in enumerate(lines, 1) if line.code.endswith(");"))
    lines[body:body] = map(_Line, constants)


def _name_nets(lines: list[_Line]) -> None:
    leads_to: dict[str, str] = {}
    conditions: list[str] = []
    for line in lines:
        nets = NUMBERED.findall(line.code)
        if found := STATEMENT.match(line.code):
            target = found[2]
        elif found := CONNECTION.match(line.code):
            target = found[1]
        else:
            conditions += nets if line.code.lstrip().startswith("if (") else []
            continue
        for net in (*conditions, *nets):
            if net != target:
                leads_to.setdefault(net, target)
        conditions = []

    names: dict[str, str] = {}
    counts: Counter[str] = Counter()
    text = "\n".join(line.code for line in lines)
    for net in dict.fromkeys(NUMBERED.findall(text)):
        owner, seen = net, set()
        while owner not in seen and NUMBERED.fullmatch(owner):
            seen.add(owner)
            owner = leads_to.get(owner, "unused")
        counts[owner] += 1
        names[net] = f"{owner}__n{counts[owner]}"
    named = NUMBERED.sub(lambda net: names[net[0]], text).split("\n")
    for line, code in zip(lines, named, strict=True):
        line.code = code
