"""The classes of `transformers` that have no form as a tokenizer.json: which are read, and how."""

import base64
from typing import Any

from ..golden.errors import UnsupportedError
from ..golden.readers.python_classes import BYT5, MARIAN, PythonClass
from .configs import Configs

DICTIONARIES = {
    "CpmTokenizer": "jieba",
    "CpmAntTokenizer": "jieba",
    "RoFormerTokenizer": "jieba",
    "cpmant": "jieba",
    "roformer": "jieba",
    "FastSpeech2ConformerTokenizer": "g2p-en",
    "Wav2Vec2PhonemeCTCTokenizer": "eSpeak",
}
"""The program that each needs, by the name of the class or the model's type."""
JAPANESE = {"mecab": "MeCab", "sudachi": "Sudachi", "jumanpp": "Juman++"}


def refuse_dictionaries(configs: Configs, label: str) -> None:
    """No package that the user could install would help, so the library is not even asked."""
    kind = (configs.kind or "").removesuffix("Fast")
    program = DICTIONARIES.get(kind)
    if kind == "BertJapaneseTokenizer" and configs.tokenizer.get("do_word_tokenize", True):
        program = JAPANESE.get(str(configs.tokenizer.get("word_tokenizer_type")))
    if program:
        raise UnsupportedError(
            f"{label}, which looks words up in the dictionary of {program}. A tokenizer that needs "
            "a dictionary"
        )


def is_known_python_class(auto: Any) -> bool:
    return type(auto).__name__ in (MARIAN, BYT5)


def kept_of(auto: Any) -> PythonClass:
    """All that the class has loaded from its files."""
    added = auto.added_tokens_decoder
    for token in added.values():
        if token.single_word:
            raise UnsupportedError(f"single_word on {token.content!r}, in {type(auto).__name__},")
    if type(auto).__name__ == BYT5:
        decoded = {chr(byte): byte + auto.offset for byte in range(256)}
        own: dict[str, Any] = {"ids": decoded | auto.added_tokens_encoder, "decoded": decoded}
    else:
        own = _of_marian(auto)
    return PythonClass(
        python_class=type(auto).__name__,
        added=[
            {"text": token.content, "id": id_, "lstrip": token.lstrip, "rstrip": token.rstrip}
            for id_, token in added.items()
            if auto.added_tokens_encoder[token.content] == id_
        ],
        special=dict(zip(auto.all_special_tokens, auto.all_special_ids, strict=True)),
        unknown=auto.unk_token_id,
        eos=auto.eos_token_id,
        **own,
    )


def _of_marian(auto: Any) -> dict[str, Any]:
    if auto.sp_model_kwargs:
        raise UnsupportedError(f"sp_model_kwargs, in {MARIAN},")

    def encoded(processor: Any) -> str:
        return base64.b64encode(processor.serialized_model_proto()).decode()

    return {
        "ids": auto.get_vocab(),
        "decoded": {token: id_ for id_, token in auto.decoder.items()},
        "model": encoded(auto.spm_source),
        "decoder_model": encoded(auto.spm_target) if auto.separate_vocabs else "",
    }
