"""What the files beside a vocabulary say of it, as `transformers` reads them."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ..golden.errors import TokrtlError
from ..golden.files import parse_json, parse_text
from ..golden.readers.vocab_txt import CONFIG
from ..paths import in_any_case, read_file

MODEL_CONFIG, TOKEN_MAP, ADDED = "config.json", "special_tokens_map.json", "added_tokens.json"
CONFIG_FILES = (CONFIG, MODEL_CONFIG, TOKEN_MAP, ADDED)
GENERATION, SENTENCES = "generation_config.json", "sentence_bert_config.json"
TEMPLATE, PROCESSORS_TEMPLATE = "chat_template.jinja", "chat_template.json"
ALL_CONFIG_FILES = (*CONFIG_FILES, GENERATION, SENTENCES, TEMPLATE, PROCESSORS_TEMPLATE)

FLAGS = ("single_word", "lstrip", "rstrip", "normalized", "special")
ROLES = ("bos", "eos", "unk", "sep", "pad", "cls", "mask")

Entry = dict[str, Any]
"""An added token, as tokenizer.json has it. Its id is None where the config gives none."""


class Configs:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.files = {
            name: self._object_in(path)
            for name in CONFIG_FILES
            if (path := in_any_case(folder / name)).exists()
        }
        self.tokenizer, self.model = (self.files.get(name, {}) for name in (CONFIG, MODEL_CONFIG))
        self._lists_ids = "added_tokens_decoder" in self.tokenizer
        # The two older files count only where the newer list is missing.
        self._naming = self.tokenizer | ({} if self._lists_ids else self.files.get(TOKEN_MAP, {}))

    @staticmethod
    def _object_in(path: Path) -> dict[str, Any]:
        content = parse_json(read_file(path), str(path))
        if not isinstance(content, dict):
            raise TokrtlError(f"{path} is not a JSON object")
        return content

    @property
    def kind(self) -> str | None:
        """The tokenizer's class, or else the model's type."""
        name = (
            self.tokenizer.get("tokenizer_class")
            or self.model.get("tokenizer_class")
            or self.model.get("model_type")
        )
        return str(name) if name else None

    def other_file(self, name: str) -> dict[str, Any] | None:
        """One that `AutoTokenizer` does not read."""
        path = in_any_case(self.folder / name)
        return self._object_in(path) if path.exists() else None

    def chat_template(self) -> str:
        """The tokenizer's own. It is empty if there is none."""
        path = in_any_case(self.folder / TEMPLATE)
        return read_template(path) if path.exists() else _template_in(self.tokenizer)

    def processors_template(self) -> str:
        """No tokenizer reads this one, so it counts only for a model that has no other."""
        return _template_in(self.other_file(PROCESSORS_TEMPLATE))

    def stop_ids(self) -> list[int]:
        given = (self.other_file(GENERATION) or {}).get("eos_token_id")
        if given is None:
            given = self.model.get("eos_token_id")
        ids = given if isinstance(given, list) else [given]
        return [id_ for id_ in ids if type(id_) is int]

    def named_tokens(self) -> dict[str, str]:
        """Those with a role, such as `bos_token`."""
        return {key: entry["content"] for key, entry in self._named().items()}

    def _named(self) -> dict[str, Entry]:
        extra = self._naming.get("extra_special_tokens")
        keys = dict.fromkeys([*(f"{role}_token" for role in ROLES), *self._naming])
        values = {key: self._naming.get(key) for key in keys if key.endswith("_token")}
        values |= extra if isinstance(extra, dict) else {}
        return {key: entry for key, value in values.items() if (entry := _special(value))}

    def added_tokens(self) -> list[Entry]:
        """In the order in which `transformers` adds them."""
        lists = (self._naming.get(f"{kind}_special_tokens") for kind in ("extra", "additional"))
        others = next((some for some in lists if isinstance(some, list) and some), [])
        special = [*self._named().values(), *filter(None, map(_special, others))]
        texts = {entry["content"] for entry in special}
        entries: dict[str, Entry] = {}
        for entry in (*sorted(self._with_ids(texts), key=lambda entry: entry["id"]), *special):
            entries.setdefault(entry["content"], entry)
        for text in self.named_tokens().values():
            entries[text]["special"] = True
        return list(entries.values())

    def _with_ids(self, special: set[str]) -> Iterator[Entry]:
        try:
            if self._lists_ids:
                for id_, token in self.tokenizer["added_tokens_decoder"].items():
                    yield _entry(token, int(id_))
            else:
                for text, id_ in self.files.get(ADDED, {}).items():
                    yield _entry({"content": text, "special": text in special}, int(id_))
        except (AttributeError, KeyError, TypeError, ValueError):
            file = self.folder / (CONFIG if self._lists_ids else ADDED)
            raise TokrtlError(f"the added tokens in {file} are damaged") from None


def read_template(path: Path) -> str:
    """A file of Jinja, or a config that has one."""
    data = read_file(path)
    if path.suffix.lower() != ".json":
        template = parse_text(data, str(path))
    else:
        template = _template_in(parse_json(data, str(path)))
    if not template.strip():
        raise TokrtlError(f"{path} holds no chat template")
    return template


def _template_in(config: Any) -> str:
    match config:
        case {"chat_template": str(template)}:
            return template
        case {"chat_template": list(several)}:
            for one in several:
                match one:
                    case {"name": "default", "template": str(template)}:
                        return template
    return ""


def _entry(token: dict[str, Any], id_: int | None) -> Entry:
    if not isinstance(token["content"], str):
        raise TypeError(token)
    flags = dict.fromkeys(FLAGS, False) | {"normalized": not token.get("special")}
    flags |= {flag: bool(token[flag]) for flag in FLAGS if flag in token}
    return {"id": id_, "content": token["content"], **flags}


def _special(value: Any) -> Entry | None:
    match value:
        case str(text) if text:
            return _entry({"content": text, "special": True}, None)
        case {"content": str(text)} if text:
            return _entry(value | {"special": True}, None)
    return None
