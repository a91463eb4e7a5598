"""The adapter to an `AutoTokenizer` whose class is Python, and has no `tokenizers` behind it."""

import warnings
from collections.abc import Mapping
from typing import Any

from .auto_reference import ModelFolder, ModelReference
from .decoder import Ids
from .decoding import Decoding
from .document import Document, decode
from .errors import UnsupportedError
from .finish import Token, shared_token
from .reference import WithoutFinish
from .spec import Spec


class PythonReference(ModelReference, WithoutFinish):
    """Where `--bos` or `--eos` has changed the template, it gives only each half's ids."""

    def __init__(
        self, spec: Spec, ids: Mapping[str, int], highest_decoded: int, folder: ModelFolder
    ) -> None:
        ModelReference.__init__(self, folder)
        WithoutFinish.__init__(self, spec)
        self._vocabulary, self._finishes = ids, True
        self._highest_id = max(highest_decoded, *ids.values())

    def follow(self, spec: Spec, *, read: Spec) -> None:
        refused = {
            "--offsets": spec.offsets,
            "--stride": spec.stride is not None,
            "--pairs with --max-length": spec.pairs and spec.truncation,
        }
        for option, is_given in refused.items():
            if is_given:
                raise UnsupportedError(f"{option}, for a class with no tokenizer.json,")
        super().follow(spec, read=read)
        self._finishes = spec.template == read.template

    def encode(self, document: Document) -> list[Token] | None:
        if not self._finishes:
            return super().encode(document)
        answer = self._in_a_batch(
            list(map(decode, document.halves)),
            plain_text=document.plain_text,
            add_special_tokens=document.template,
            return_attention_mask=True,
            **self._options(),
        )
        [ids], [mask] = answer["input_ids"], answer["attention_mask"]
        pairs = zip(self._with_pad_id(ids, mask), mask, strict=True)
        return [shared_token(id_, 0, not attended) for id_, attended in pairs]

    def _ids(self, text: str, plain_text: bool) -> list[int]:
        answer = self._in_a_batch([text], plain_text=plain_text, add_special_tokens=False)
        return list(answer["input_ids"][0])

    def _in_a_batch(self, texts: list[str], **options: Any) -> Any:
        """Outside one, a text with no ids is not padded. ByT5 warns of a text that has its eos."""
        with warnings.catch_warnings(action="ignore"):
            return self._call([[text] for text in texts], **options)

    def decode_packet(self, rules: Decoding, packet: Ids) -> str:
        """These classes raise an error at an id that they do not have."""
        known = [id_ for id_ in packet.ids if id_ in rules.tokens]
        return super().decode_packet(rules, packet._replace(ids=known))

    def token_to_id(self, token: str) -> int | None:
        return self._vocabulary.get(token)

    def highest_id(self) -> int:
        return self._highest_id
