"""Prints a Unigram tokenizer.json with only its best pieces, so that its core fits a small part."""

import json
from pathlib import Path

import typer
from huggingface_hub import hf_hub_download


def main(model: str, pieces: int) -> None:
    """Keeps the PIECES of the Hub's MODEL that score highest, and every single character."""
    root = json.loads(Path(hf_hub_download(model, "tokenizer.json")).read_bytes())
    vocab = root["model"]["vocab"]
    ranked = sorted(range(len(vocab)), key=lambda id_: (len(vocab[id_][0]) > 1, -vocab[id_][1]))
    root["model"]["vocab"] = [vocab[id_] for id_ in sorted(ranked[:pieces])]
    print(json.dumps(root))


if __name__ == "__main__":
    typer.run(main)
