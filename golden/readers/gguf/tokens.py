"""The tokens of a GGUF file, and which of them llama.cpp finds in text before all else."""

import math
import re
from collections.abc import Iterator

from gguf import TokenType

from ...errors import TokrtlError, UnsupportedError
from ...spec import AddedToken
from ..vocabulary import check_id
from .header import Header

_ENDINGS = """<|eot_id|> <|eot|> <|eom_id|> <|im_end|> <|end|> <|return|> <|call|> <|calls|>
    <|flush|> <end_of_turn> <end_of_utterance> <|endoftext|> <|end_of_text|> </s> <eos> [EOS] <EOT>
    _<EOT> [EOT] <turn|> <|tool_response> <｜end▁of▁sentence｜> [e~[ <|ifm|im_end|>"""
ENDINGS = _ENDINGS.split()
"""llama.cpp takes these for control tokens that end an answer, whatever type the file gives."""

FILL_IN = {
    ("fim_pre", "prefix"): "<|fim_prefix|> <fim-prefix> <fim_prefix> <｜fim▁begin｜> <PRE> ▁<PRE> "
    "<|code_prefix|> <|prefix|> <|plamo:fim_prefix|>",
    ("fim_suf", "suffix"): "<|fim_suffix|> <fim-suffix> <fim_suffix> <｜fim▁hole｜> <SUF> ▁<SUF> "
    "<|code_suffix|> <|suffix|> <|plamo:fim_suffix|>",
    ("fim_mid", "middle"): "<|fim_middle|> <fim-middle> <fim_middle> <｜fim▁end｜> <MID> ▁<MID> "
    "<|code_middle|> <|middle|> <|plamo:fim_middle|>",
    ("fim_pad",): "<|fim_pad|> <fim-pad> <fim_pad> <PAD> [PAD]",
    ("fim_rep",): "<|fim_repo|> <|repo_name|> <fim-repo> <REPO> <reponame>",
    ("fim_sep",): "<|file_sep|> <|plamo:file_separator|>",
}
"""These too are control tokens, unless the file gives an id for their role."""
FILL_IN_ENDINGS = ("fim_pad", "fim_rep", "fim_sep")
"""The roles among those that end an answer."""

ALWAYS_FOUND = ("<|channel|>", "<|message|>", "<|start|>", "<|constrain|>")

_STRAY_BYTE = re.compile("[\udc80-\udcff]")


def can_occur(token: str) -> bool:
    """False if its bytes are no UTF-8."""
    return not _STRAY_BYTE.search(token)


def stored_bytes(token: str) -> str:
    """Its bytes as code points, even if they are no UTF-8."""
    return token.encode(errors="surrogateescape").decode("latin-1")


class Tokens:
    def __init__(self, header: Header) -> None:
        self._header, name = header, header.name
        texts = header.array("tokens", str)
        if not texts:
            raise TokrtlError(f"{name} has no tokens: it holds no vocabulary")
        check_id(texts[-1], len(texts) - 1)
        self.texts = [text or f"[EMPTY_{id_}]" for id_, text in enumerate(texts)]
        self.ids = {text: id_ for id_, text in enumerate(self.texts)}
        self.scores: list[float] = header.array("scores", int | float) or [0.0] * len(texts)
        self.types: list[int] = header.array("token_type", int) or [TokenType.NORMAL] * len(texts)
        if len(self.ids) < len(texts):
            twice = next(text for id_, text in enumerate(self.texts) if self.ids[text] != id_)
            raise TokrtlError(f"{name} is damaged: it has the token {twice!r} twice")
        if min(len(self.scores), len(self.types)) < len(texts):
            raise TokrtlError(f"{name} is damaged: it has fewer scores or types than tokens")
        if not all(map(math.isfinite, self.scores)):
            raise TokrtlError(f"{name} is damaged: one of its scores is not a number")

    @property
    def unused_id(self) -> int:
        """It stands for text that a core flags."""
        check_id("for flagged text", len(self.texts))
        return len(self.texts)

    def id_of(self, role: str, default: int | None = None) -> int | None:
        """llama.cpp passes over an id that is out of range."""
        ids = (self._header.get(f"{role}_token_id", -1), -1 if default is None else default)
        return next((id_ for id_ in ids if 0 <= id_ < len(self.texts)), None)

    def type_of(self, id_: int) -> int:
        """As the decoder takes it."""
        is_tag = self.texts[id_] == "</s>" and self._has_html_tag()
        return TokenType.NORMAL if is_tag else self.types[id_]

    def stop_ids(self, eos: int | None) -> set[int]:
        """Those that end generation."""
        named = (eos, *map(self.id_of, ("eot", "eom", *FILL_IN_ENDINGS)))
        texts = {*ENDINGS, *(self.texts[id_] for id_ in named if id_ is not None)}
        for role in FILL_IN_ENDINGS:
            texts.update(self._standing_in_for((role,)))
        if self._has_html_tag():
            texts.discard("</s>")
        if self._has_channels():
            texts.discard("<|end|>")
        return {self.ids[text] for text in texts if text in self.ids}

    def of_type(self, *types: int) -> dict[str, int]:
        return {text: id_ for text, id_ in self.ids.items() if self.types[id_] in types}

    def added(self) -> tuple[AddedToken, ...]:
        """User-defined ones always form. Control tokens are special: plain text turns them off."""
        special = dict.fromkeys(self.of_type(TokenType.USER_DEFINED), False)
        special |= dict.fromkeys(self.of_type(TokenType.CONTROL, TokenType.UNKNOWN), True)
        special = {text: kind for text, kind in special.items() if can_occur(text)}
        for text, is_special in self._known_by_name():
            if text in self.ids:
                special[text] = is_special
        if self._has_html_tag():
            special.pop("</s>", None)
        left, right = self._strips(set(special))
        return tuple(
            AddedToken(
                text,
                self.ids[text],
                special[text],
                text in left,
                text in right,
                blanks="llama_blank",
            )
            for text in sorted(special, key=self.ids.__getitem__)
        )

    def _known_by_name(self) -> Iterator[tuple[str, bool]]:
        yield from ((text, True) for text in (*ENDINGS, *self._fill_in_by_name()))
        yield from ((text, False) for text in ALWAYS_FOUND)
        if self._has_channels():
            yield "<|end|>", False

    def _fill_in_by_name(self) -> Iterator[str]:
        for texts in map(self._standing_in_for, FILL_IN):
            # Of several, llama.cpp takes the one that its hash table happens to list first.
            if len(texts) > 1 and not self.of_type(TokenType.CONTROL).keys() >= set(texts):
                raise UnsupportedError(
                    f"a vocabulary with both {texts[0]!r} and {texts[1]!r}, of which llama.cpp "
                    "makes either a control token,"
                )
            yield from texts

    def _standing_in_for(self, roles: tuple[str, ...]) -> list[str]:
        """The tokens with a name for that role in filling in, if the file gives it no id."""
        if any(self.id_of(role) is not None for role in roles):
            return []
        return [text for text in FILL_IN[roles].split() if text in self.ids]

    def _has_channels(self) -> bool:
        """As gpt-oss has. Then `<|end|>` ends a message, and the answer goes on."""
        has = self.ids.__contains__
        has_call = has("<|call|>") or has("<|calls|>")
        return has_call and (has("<|return|>") or has("<|flush|>"))

    def _has_html_tag(self) -> bool:
        """Whether `</s>` is ordinary text."""
        ends = [
            self.texts[id_] for id_ in map(self.id_of, ("eos", "eot", "eom")) if id_ is not None
        ]
        is_plamo = "<|plamo:eos|>" in ends
        return is_plamo or "<|tool_response>" in self.ids or '<rfl:parameter name="' in self.ids

    def _strips(self, texts: set[str]) -> tuple[set[str], set[str]]:
        """Those that strip leftward, and rightward. llama.cpp knows them by the model's name."""
        header = self._header
        kind = header.get("pre", "") + " " + header.get("general.architecture", "")
        model = header.get("general.name", "").lower()
        masked = ("jina-v2-de", "jina-v2-es", "jina-v2-code", "nomic-bert-moe", "jina-bert-v3")
        if any(name in kind for name in masked):
            return {"<mask>"}, set()
        if "phi-3" in model or "phi3" in model:
            return set(), texts - {"<unk>", "<s>", "<|endoftext|>"}
        return {"[MASK]"} if "modern-bert" in model else set(), set()
