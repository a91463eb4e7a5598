"""The tokenizers that are measured."""

import json
import random
import string
from pathlib import Path

from huggingface_hub import hf_hub_download

BYTE_LEVEL = (
    "FacebookAI/roberta-base",
    "openai/whisper-tiny",
    "HuggingFaceTB/SmolLM2-135M-Instruct",
    "answerdotai/ModernBERT-base",
)
WORDPIECE = (
    "google-bert/bert-base-uncased",
    "google-bert/bert-base-cased",
    "google-bert/bert-base-multilingual-cased",
    "sentence-transformers/all-MiniLM-L6-v2",
)
GPT2, T5, XLM_R = "openai-community/gpt2", "google-t5/t5-small", "FacebookAI/xlm-roberta-base"


def with_added_tokens(count: int) -> Path:
    """bert-base-cased with `count` more tokens: half single CJK characters, half short words."""
    root = json.loads(Path(hf_hub_download(WORDPIECE[1], "tokenizer.json")).read_bytes())
    chinese = [*range(0x3400, 0x4DB6), *range(0x4E00, 0x9FA6)]
    tokens = dict.fromkeys(map(chr, chinese[: count // 2]))
    rng = random.Random(1)
    while len(tokens) < count:
        tokens["".join(rng.choices(string.ascii_lowercase, k=rng.randint(3, 8)))] = None
    flags = root["added_tokens"][0] | {"special": False, "normalized": True}
    root["added_tokens"] += [flags | {"content": token} for token in tokens]
    path = Path("build/sources", f"added-{count}.json")
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(root))
    return path
