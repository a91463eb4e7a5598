"""llama.cpp's own vocabularies: its test vectors and the corpus, in Verilog."""

from pathlib import Path

import tokrtl

from . import exactness, sources

EVERY = 7


def check_vocabularies(corpus: Path) -> None:
    texts = ((corpus / f"{name}.txt").read_bytes() for name in exactness.FILES)
    lines = b"".join(texts).split(b"\n")[::EVERY]
    for path in sorted(sources.llama_cpp_models().glob("*.gguf")):
        if not (vectors := sources.vectors_of(path)):
            continue
        # Naming a target that it fits spares the search for options that would fit the others.
        core = exactness.generate_from(path.stem, path, target="xcu55c")
        given = [text for text, _ in vectors]
        packets = tokrtl.encode(core, given, plain_text=True, template=False).documents
        pairs = zip(packets, vectors, strict=True)
        wrong = sum((packet.ids, packet.flagged) != (ids, False) for packet, (_, ids) in pairs)
        print(f"{core.name}: {len(vectors)} vectors, {wrong} wrong")
        if wrong:
            exactness.failures.append(f"{core.name}: {wrong} vectors")
        print("against", exactness.check(core, f"every {EVERY}th line", lines).reference)
