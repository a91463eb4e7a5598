"""Says where a source was read as asked, but may not give the ids that its user expects."""

from collections.abc import Iterator
from contextlib import suppress

from ..golden.auto_reference import ModelReference
from ..golden.chat.rules import Chat
from ..golden.errors import TokrtlError
from ..golden.readers.rank_file import RANKS
from ..golden.reference import Reference
from ..golden.spec import Spec
from ..golden.tokenizers_reference import Tokenizers
from .about import About
from .configs import Configs
from .finding import Found, is_for_transformers
from .formats import GGUF, JSON, is_for_tokenizers_1


def notices(found: Found, spec: Spec, reference: Reference) -> Iterator[str]:
    if RANKS in found.files and spec.lacking_id is not None:
        yield (
            f"{found.name} has no token for some bytes, and may be cut short. tiktoken fails on "
            "a text that needs one, and the core flags it."
        )
    yield from reference.notices
    if steps := About.among(found.files).steps_of_file:
        yield (
            f"AutoTokenizer rebuilds the {' and '.join(steps).replace('_', '-')} of {found.name} "
            "from the defaults of its class, with no key asking for that. The model's own "
            "tokenizer.json has another, and the core follows the file."
        )
    if spec.chat:
        yield from _of_chat(spec.chat)
    if found.configs:
        with suppress(TokrtlError):
            yield from _of_configs(found, found.configs, reference, spec)


def _of_configs(found: Found, configs: Configs, reference: Reference, spec: Spec) -> Iterator[str]:
    if isinstance(reference, ModelReference):
        for entry in configs.added_tokens():
            id_ = reference.token_to_id(entry["content"])
            if entry["id"] not in (None, id_):
                yield (
                    f"The config gives {entry['content']!r} the id {entry['id']}. It gets {id_}, "
                    "as it does in transformers."
                )
                break
        return
    bare = f"{found.name} is read as the bare file"
    remedy = "To get the model's ids, name its folder, with no option that is for a bare file."
    own = {token.id for token in spec.added_tokens}
    texts = {token.text for token in spec.added_tokens}
    if isinstance(reference, Tokenizers):
        texts |= {
            token.content for token in reference.tokenizer.get_added_tokens_decoder().values()
        }
    missing = [
        e for e in configs.added_tokens() if e["content"] not in texts and e["id"] not in own
    ]
    if is_for_tokenizers_1(found.files):
        if configs.files:
            yield f"{bare}: transformers cannot open version 2.0, so its configs do not count."
    elif missing and GGUF not in found.files:
        yield (
            f"{bare}, without {len(missing):,} added tokens that its config lists, such as "
            f"{missing[0]['content']!r:.60}. {remedy if JSON in found.files else ''}"
        ).strip()
    elif configs.kind and is_for_transformers(found.files, configs):
        yield f"{bare}. Its config names {configs.kind!r:.60}, which may give other ids. {remedy}"


def _of_chat(chat: Chat) -> Iterator[str]:
    if chat.stop_token is not None:
        return
    if not any(isinstance(part, int) for text in chat.fixed_texts for part in text):
        yield "The chat template writes no added token of this vocabulary. Is it this model's?"
    else:
        yield (
            "No stop id ends the assistant's turn in this template, so a conversation that "
            "continues is flagged. --stop names one."
        )
