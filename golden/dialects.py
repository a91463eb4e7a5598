"""Rewrites a reference's regex for Python's `re`, and refuses what might mean something else there.

`tokenizers` uses Oniguruma, and `tiktoken` a Rust engine. The result names classes by the escapes
of `unicode`. It has no flags, and its anchors are looks at the character before or after.
"""

import operator
import re
from typing import Literal

from .errors import TokrtlError, UnsupportedError
from .unicode import Ranges, combined, complement, escaped_class, spell_out

Dialect = Literal["oniguruma", "rust"]

MAX_PATTERN = 4096
MAX_CLASS_ESCAPES = 128

_PART = re.compile(
    r"""(?xs)
      (?P<escape> \\[pP]\{[^}]*\} | \\[pP][A-Z] | \\[sSdDwW] )
    | (?P<code> \\x\{[0-9A-Fa-f]{1,6}\} | \\x[0-7][0-9A-Fa-f] | \\u[0-9A-Fa-f]{4} )
    | (?P<other> \\[0-9A-Za-z<>] | \(\?(?:<?[=!]|[a-z-]*[:)]|.) | \{[0-9]*(?:,[0-9]*)?\}[+?]? )
    | \\?."""
)
_CONTROLS = {r"\t": "\t", r"\n": "\n", r"\r": "\r", r"\f": "\f", r"\v": "\v"}
_NAMES = {
    r"\\[1-9k]": "a back-reference",
    r"\\[<>]": "a one-sided word boundary",
    r"\(\?>": "an atomic group",
    r"\(\?[a-z-]+[:)]": "the flag",
    r"\\[ZG]": "the anchor",
}
_LOOKS = ("(?=", "(?!", "(?<=", "(?<!")
_START, _END = r"(?<![\s\S])", r"(?![\s\S])"
_SET_OPERATIONS = {"&&": operator.and_, "--": operator.gt, "~~": operator.xor}
_MEMBER = re.compile(r"\\U(\w{8})(?:-\\U(\w{8}))?|(\\[pP]\{[^}]*\}|\\.)")
_OTHER_CASES = {"s": "\u017f", "k": "\u212a"}
_LIGATURES = re.compile("(?i)ss|st|ff|fi|fl")
"""Oniguruma lets one character, such as ß, match these."""


def translate(pattern: str, dialect: Dialect) -> str:
    if len(pattern) > MAX_PATTERN:
        raise UnsupportedError(f"a split pattern of over {MAX_PATTERN:,} characters")
    parts = list(_PART.finditer(pattern))
    if sum(part.lastgroup == "escape" for part in parts) > MAX_CLASS_ESCAPES:
        raise UnsupportedError(f"a split pattern with over {MAX_CLASS_ESCAPES} class escapes")
    parts.reverse()
    try:
        translated = _Translator(parts, dialect).group(ignore_case=False)
    except RecursionError:
        raise UnsupportedError("a split pattern with groups nested so deeply") from None
    if parts:
        raise TokrtlError("the split pattern has a ) too many")
    return translated


def _refuse(text: str) -> UnsupportedError:
    name = next(
        (name for form, name in _NAMES.items() if re.fullmatch(form, text)), "the construct"
    )
    return UnsupportedError(f"{name} {text} in a split pattern")


def _anchors(dialect: Dialect) -> dict[str, str]:
    """To Oniguruma, ^ and $ are the ends of a line, and no line starts where the text ends."""
    is_rust = dialect == "rust"
    word = r"\p{:word}" if is_rust else r"\p{:onig_word}"
    return {
        "^": _START if is_rust else r"(?<![^\n])(?=[\s\S])",
        "$": _END if is_rust else r"(?![^\n])",
        r"\A": _START,
        r"\z": _END,
        r"\b": f"(?:(?<={word})(?!{word})|(?<!{word})(?={word}))",
        r"\B": f"(?:(?<={word})(?={word})|(?<!{word})(?!{word}))",
    }


def _ranges_of(members: list[str]) -> Ranges:
    """Of what is written between brackets."""
    ranges: list[tuple[int, int]] = []
    for low, high, escape in _MEMBER.findall("".join(members)):
        ranges += escaped_class(escape) if escape else [(int(low, 16), int(high or low, 16))]
    if any(low > high for low, high in ranges):
        raise TokrtlError("the split pattern has a range that runs backward")
    return tuple(ranges)


class _Translator:
    def __init__(self, parts: list[re.Match[str]], dialect: Dialect) -> None:
        self._parts = parts
        self._is_rust = dialect == "rust"
        self._anchors = _anchors(dialect)

    def group(self, *, ignore_case: bool) -> str:
        """Up to the parenthesis that closes it."""
        out: list[str] = []
        before = ""
        while self._parts and self._parts[-1][0] != ")":
            part = self._parts.pop()
            text = part[0]
            if ignore_case and not self._is_rust and _LIGATURES.fullmatch(before + text):
                raise UnsupportedError(f"{before + text} in a case-insensitive group")
            before = text
            if text in ("(", "(?:", "(?i:", *_LOOKS):
                body = self.group(ignore_case=ignore_case or text == "(?i:")
                if not self._parts:
                    raise TokrtlError("the split pattern has a ( too many")
                self._parts.pop()
                out.append(f"{text if text in _LOOKS else '(?:'}{body})")
            elif text in "*+?" or re.fullmatch(r"\{[0-9]+(,[0-9]*)?\}[+?]?", text):
                self._repeat(out, text)
            elif text == "[":
                negated, members = self._brackets(ignore_case)
                opening = "[^" if negated else "["
                out.append(f"{opening}{members}]" if members else r"[^\s\S]")
            elif text in self._anchors:
                out.append(self._anchors[text])
            elif text in "|.":
                out.append(text.replace(".", r"[^\n]"))
            elif text == "{":
                raise _refuse(text)
            else:
                members = self._member(part, ignore_case, in_brackets=False)
                out.append(f"[{members}]")
        return "".join(out)

    def _repeat(self, out: list[str], text: str) -> None:
        if not out or out[-1] == "|":
            raise TokrtlError(f"the split pattern has {text} with nothing to repeat")
        # To Oniguruma a counted repeat is never possessive, and an exact one never lazy.
        if not self._is_rust and re.fullmatch(r"\{.*\}\+|\{[0-9]+\}\?", text):
            out[-1] = f"(?:{out[-1]}{text[:-1]}){text[-1]}"
        else:
            out[-1] += text

    def _brackets(self, ignore_case: bool) -> tuple[bool, str]:
        """Whether the class is negated, and its members. Python has no operations on classes."""
        negated = self._take("^")
        members = self._union(ignore_case)
        if self._take("]"):
            return negated, "".join(members)
        ranges = _ranges_of(members)
        while not self._take("]"):
            operation = _SET_OPERATIONS[self._parts.pop()[0] + self._parts.pop()[0]]
            ranges = combined(operation, ranges, _ranges_of(self._union(ignore_case)))
        return False, spell_out(complement(ranges) if negated else ranges)

    def _take(self, text: str) -> bool:
        """Reads the next part if it is `text`, and says whether it was."""
        if not self._parts or self._parts[-1][0] != text:
            return False
        self._parts.pop()
        return True

    def _union(self, ignore_case: bool) -> list[str]:
        """The members up to a closing bracket or an operation, which stays unread."""
        members: list[str] = []
        while self._parts:
            text, following = self._parts[-1][0], "".join(p[0] for p in self._parts[-2:-1])
            is_operation = text + following in _SET_OPERATIONS
            if is_operation and not (self._is_rust or text == "&"):
                raise _refuse(f"{text * 2} within a class")
            if text == "]" or is_operation:
                if not members:
                    raise UnsupportedError("a class, or a side of &&, with nothing in it")
                return members
            part = self._parts.pop()
            if text == "[":
                if following == ":":
                    raise UnsupportedError("a POSIX class, such as [:alpha:], in a split pattern")
                members.append(self._nested(ignore_case))
            elif text == "-" and members and following != "]":
                is_class = re.match(r"\\[pPsSdDwW]|\[|&", following)
                if ignore_case or is_class or not following or len(members[-1]) != 10:
                    raise _refuse("- between those members of a class")
                members[-1] += "-" + self._member(self._parts.pop(), False, in_brackets=True)
            elif text[0] in "({" and len(text) > 1:
                self._parts += [next(_PART.finditer(c)) for c in reversed(text)]
            else:
                members.append(self._member(part, ignore_case, in_brackets=True))
        raise TokrtlError("the split pattern has a [ too many")

    def _nested(self, ignore_case: bool) -> str:
        negated, members = self._brackets(ignore_case)
        ranges = _ranges_of([members])
        return spell_out(complement(ranges) if negated else ranges)

    def _member(self, part: re.Match[str], ignore_case: bool, *, in_brackets: bool) -> str:
        """One character or class, as it is written between brackets."""
        text = part[0]
        if part.lastgroup == "escape":
            if text[1] in "wW":
                kind = "word" if self._is_rust else "bracket_word" if in_brackets else "onig_word"
                text = f"\\{'p' if text[1] == 'w' else 'P'}{{:{kind}}}"
            elif ":" in text or (len(text) == 3 and not self._is_rust):
                raise _refuse(text)
            elif len(text) == 3:
                text = f"{text[:2]}{{{text[2]}}}"
            if ignore_case:
                raise UnsupportedError(f"the class {part[0]} in a case-insensitive group")
            escaped_class(text)
            return text
        if part.lastgroup == "other" and text not in _CONTROLS:
            raise _refuse(text)
        is_code = part.lastgroup == "code"
        code = int(text[2:].strip("{}"), 16) if is_code else ord(_CONTROLS.get(text, text[-1]))
        if ignore_case and code > 0x7F and chr(code) not in "‘’":
            raise UnsupportedError(f"U+{code:04X}, which is not ASCII, in a case-insensitive group")
        codes = [code]
        if ignore_case and (letter := chr(code).lower()).isalpha():
            codes = list(map(ord, letter + letter.upper() + _OTHER_CASES.get(letter, "")))
        return "".join(f"\\U{code:08x}" for code in codes)
