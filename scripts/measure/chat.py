"""Chat and JSON: real models in Verilog, and llama.cpp's templates on the golden model."""

import json
import random
import re
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import tokrtl
from tokrtl.golden.chat.applying import with_chat
from tokrtl.golden.chat.reduce import EDGES, WORDS
from tokrtl.golden.chat.rules import ROLES, Message
from tokrtl.golden.chat.sandbox import Program
from tokrtl.golden.document import Document
from tokrtl.golden.model import Model
from tokrtl.golden.spec import AddedToken, Bpe, Bytes, Spec

from ..figures import store
from . import exactness, sources

CONVERSATIONS = 1000

LLAMA_2 = """
{%- set has_system = messages[0].role == 'system' %}
{%- for message in messages[1 if has_system else 0:] %}
    {%- if message.role != ['user', 'assistant'][loop.index0 % 2] %}
        {{- raise_exception('the user and the assistant must take turns') }}
    {%- elif message.role == 'assistant' %}
        {{- ' ' + message.content.strip() + ' ' + eos_token }}
    {%- else %}
        {%- set rules = '<<SYS>>\\n' + messages[0].content + '\\n<</SYS>>\\n\\n' %}
        {%- set text = (rules if has_system and loop.first else '') + message.content %}
        {{- bos_token + '[INST] ' + text.strip() + ' [/INST]' }}
    {%- endif %}
{%- endfor %}"""
"""Llama 2's format. Its system prompt is part of the user's first turn, and is trimmed with it."""

Messages = list[dict[str, str]]


def conversations(count: int, words: list[str], seed: int = 1) -> Iterator[Messages]:
    """In the usual order. A sixth of the contents have no words, and most have blanks at an end."""
    rng = random.Random(seed)
    for _ in range(count):
        roles = ["system"] * rng.randrange(2) + ["user", "assistant"] * 3
        roles = roles[: rng.randint(1 + (roles[0] == "system"), len(roles))]
        middles = (" ".join(rng.choices(words, k=rng.choice([0, 1, 1, 2, 5, 12]))) for _ in roles)
        contents = (rng.choice(EDGES) + middle + rng.choice(EDGES) for middle in middles)
        yield [{"role": r, "content": c} for r, c in zip(roles, contents, strict=True)]


def turn_by_turn(messages: Messages) -> Iterator[dict[str, Any]]:
    """The requests of a chat box: what is new before each of the assistant's answers."""
    answers = [n for n, message in enumerate(messages) if message["role"] == "assistant"]
    for before, end in zip([-1, *answers], [*answers, len(messages)], strict=True):
        if new := messages[before + 1 : end]:
            yield {"messages": new, "continues": before >= 0}


def rendered(template: str, messages: Messages, **variables: Any) -> str | None:
    """By `transformers` itself. None if the template rejects them."""
    from transformers.utils.chat_template_utils import render_jinja_template

    prompts = messages[-1]["role"] != "assistant"
    try:
        [text], _ = render_jinja_template(
            [messages], chat_template=template, add_generation_prompt=prompts, **variables
        )
    except Exception:  # a template fails in any way that it likes
        return None
    return str(text)


def judge_template(path: Path, count: int) -> str:
    """On a vocabulary of bytes, and the tags that the template holds: "exact", or why it is not."""
    template = path.read_text(encoding="utf-8")
    tags = sorted({"<s>", "</s>", *re.findall(r"<[|｜][\w▁]+[|｜]>", template)})
    plain = Spec(
        raw_tokens=tuple(AddedToken(tag, 256 + n, special=True) for n, tag in enumerate(tags)),
        pre_tokenizer=(Bytes(),),
        model=Bpe(ids={chr(byte): byte for byte in range(256)}),
    )
    variables = {"bos_token": "<s>", "eos_token": "</s>"}
    try:
        today = datetime.now().isoformat()  # `transformers` can be given no other date
        program = Program(template, variables, today)
        spec, _ = with_chat(plain, program, [], adds_stop=True, checks=True)
    except tokrtl.TokrtlError as error:
        return f"refused: {error}"
    model, flagged = Model(spec), 0
    for messages in conversations(count, list(WORDS), seed=2):
        given = tuple(Message(ROLES[one["role"]], one["content"].encode()) for one in messages)
        tokens, status = model.encode(Document(b"", messages=given))
        text = rendered(template, messages, **variables)
        if not status and (text is None or tokens != model.encode(Document(text.encode()))[0]):
            return f"WRONG for {messages}"
        flagged += bool(status) and text is not None
    return f"exact or flagged: {flagged} of {count} flagged" if flagged else "exact"


def check_templates() -> None:
    paths = sorted((sources.llama_cpp_models() / "templates").glob("*.jinja"))
    verdicts = {path.stem: judge_template(path, 300) for path in paths}
    for name, verdict in verdicts.items():
        if verdict != "exact":
            print(f"{name}: {verdict}")
        if verdict.startswith("WRONG"):
            exactness.failures.append(name)
    counts = {
        "all": len(verdicts),
        "exact": sum(verdict == "exact" for verdict in verdicts.values()),
        "refused": sum(verdict.startswith("refused") for verdict in verdicts.values()),
    }
    print(f"templates: {counts}")
    store.record_software("templates", "llama.cpp", counts)


def check_conversations(core: Path, corpus: Path) -> None:
    texts = ((corpus / f"{name}.txt").read_text(encoding="utf-8") for name in exactness.FILES)
    words = [word for text in texts for word in random.Random(1).sample(text.split(), 300)]
    tokens = [token.text for token in tokrtl.load_spec(core).added_tokens if token.guarded]
    words = [word for word in (*words, *WORDS * 30) if not any(map(word.__contains__, tokens))]
    whole = list(conversations(CONVERSATIONS, words))
    rate = exactness.rate(core, "whole conversations", whole)
    turns = [request for messages in whole for request in turn_by_turn(messages)]
    exactness.check(core, "turn by turn, gaps and stalls", turns, gaps=0.2, stalls=0.3)
    check_hostile(core)
    exactness.record("chat", core, {"conversations": rate})


def check_hostile(core: Path) -> None:
    """Contents of the template's own tokens, whole and in halves, must add none of their ids."""
    tokens = [token for token in tokrtl.load_spec(core).added_tokens if token.guarded]
    roles, guarded = ("system", "user", "assistant", "user"), {token.id for token in tokens}
    cases = [["x"] * len(roles)]
    for text in (token.text for token in tokens[:300]):
        half = len(text) // 2
        cases += [
            [text] * len(roles),
            [text[:half], text[half:], text[:half], text[half:] + text[:half]],
        ]
    given = [[{"role": r, "content": c} for r, c in zip(roles, one, strict=True)] for one in cases]
    packets = tokrtl.encode(core, given).documents
    own, *others = ([id_ for id_ in packet.ids if id_ in guarded] for packet in packets)
    leaks = sum(ids != own for ids in others)
    print(
        f"{core.name}: {len(others)} conversations of {len(guarded)} guarded tokens, {leaks} leak"
    )
    if leaks or not own:
        exactness.failures.append(f"{core.name}: a content gave a guarded token")


def check_cost(core: Path, corpus: Path) -> None:
    """Beside a core with no chat, which is given the rendered text."""
    template = json.loads((core / "tokenizer_source" / "tokrtl.json").read_bytes())["chat_template"]
    plain = exactness.generate("smollm2.plain")
    words = (corpus / "english.txt").read_text(encoding="utf-8").split()[:5000]
    short = list(conversations(CONVERSATIONS, words))
    long = [
        [{"role": "user", "content": " ".join(words[n : n + 500])}] for n in range(0, 5000, 500)
    ]
    cases = {"short": short, "long": long, "one": short[:1]}
    as_messages, as_text = {}, {}
    for label, given in cases.items():
        texts = [rendered(template, messages) or "" for messages in given]
        as_messages[label] = tokrtl.encode(core, given).clocks
        as_text[label] = tokrtl.encode(plain, texts).clocks
    print(f"clocks: {as_messages}, and as plain text {as_text}")
    exactness.record("chat-cost", core, as_messages)
    exactness.record("chat-cost", plain, as_text)


def check_chat(corpus: Path) -> None:
    sources.DOWNLOADS.mkdir(parents=True, exist_ok=True)
    (sources.DOWNLOADS / "llama-2.jinja").write_text(LLAMA_2)
    for name in ("smollm2", "mistral", "qwen3", "llama-3", "deepseek", "gemma3"):
        check_conversations(core := exactness.generate(f"{name}.chat"), corpus)
        if name == "smollm2":
            check_cost(core, corpus)


def check_json(corpus: Path) -> None:
    escaped, plain = exactness.generate("gpt2.json"), exactness.generate("gpt2")
    texts = [(corpus / f"{name}.txt").read_bytes().decode() for name in exactness.FILES]
    expected, rates = tokrtl.encode(plain, texts).documents, {}
    for is_ascii in (True, False):
        label = f"the corpus, from `json.dumps` with `ensure_ascii={is_ascii}`"
        run = tokrtl.encode(escaped, [json.dumps(t, ensure_ascii=is_ascii)[1:-1] for t in texts])
        rates[label] = run.bytes / run.clocks
        print(f"{label}: {rates[label]:.3f} a clock")
        if run.documents != expected:
            exactness.failures.append(f"{escaped.name}: other ids on {label}")
    exactness.record("json", escaped, rates)
