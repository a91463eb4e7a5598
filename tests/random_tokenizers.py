"""Small tokenizers made of random components with the reference libraries, and text for them."""

import base64
import functools
import json
import re
import struct
from collections import Counter
from contextlib import suppress
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import sentencepiece
from sentencepiece.sentencepiece_model_pb2 import ModelProto
from tokenizers import AddedToken, Regex, Tokenizer, models, processors
from tokenizers import normalizers as n
from tokenizers import pre_tokenizers as p

import tokrtl
from tokrtl.golden.document import Document
from tokrtl.golden.errors import UnsupportedError
from tokrtl.golden.readers.byte_level import BYTE_OF_LETTER
from tokrtl.golden.readers.presets import PATTERNS
from tokrtl.hdl.cuts.safe import safe_seams
from tokrtl.hdl.packing.seams import WORD_SEAMS

KINDS = ("bpe", "character-bpe", "wordpiece", "unigram", "affixed-bpe")
ALL_KINDS = (*KINDS, "sentencepiece", "sentencepiece-bpe", "ranks", "tekken", "gguf")
FAMILIES = ("rwkv", "version-2", "marian", "byt5")
"""The kinds that `random_families` makes. Version 2.0 needs a Python with `tokenizers` 1.0."""
OFFLINE_KINDS = (*ALL_KINDS, *(kind for kind in FAMILIES if kind != "version-2"))
WITH_OFFSETS = (*ALL_KINDS, "rwkv")
ALL_KINDS += FAMILIES
TRIES_FOR_CUTS = 30
COMMON = [*"aaabbce   "]
RARE = [
    *"AB.,#'12½▁\t\n\r\x00\x01\u3000\u200b\u00a0éệİΣ\u00b4ﬁ™©水각가\u1100\u1161\u11a8🧭\u0600",
    *"\u0301\u0323\u0302\u0344\u034f\u200d\U0001d165\U0001d16d\u0915\u094d\u0958",
    *("<s>", "<unk>", "  ", "\r\n", "'s", "e\u0301", "a\u0323\u0302"),
]
RULES = {
    "\x01": "",
    "\t": " ",
    "\r": " ",
    "\n": " ",
    "A": "a",
    "©": "(c)",
    "™": "TM",
    "\u00b4": " \u0301",
    "\u0344": "\u0308\u0301",
    "\u0600": "",
    "\u0958": "\u0915\u093c",
    "\u1161": "v",
    "e\u0301": "é",
    "e\u0323": "ẹ",
    "e\u0323\u0302": "ệ",
    "b\u0301\u0323": "b b",
    "\u1100\u1161": "가",
    "\u1100\u1161\u11a8": "각",
    "bc": "A",
}
BEHAVIOURS = ("removed", "isolated", "merged_with_previous", "merged_with_next", "contiguous")
SPLITS = (
    *PATTERNS.values(),
    *(r"\p{N}{1,3}", r"ab|b+", r"a+(?=b)|\s", r"(?i:ab?c)|\s+$", r"a.*?c|[^\w\s]", r"a{2}+|b?+c"),
    *(r"\ba|b\B|^\s+", r"\A.|(?<=a)b+|(?<!\s)c\z", r"[\w&&[^ab]]+|[^a[\s#]&&[^b]]"),
    *(r"\d{1,3}(?=(?:\d{3})*\b)", r"[ab]{1,2}(?=(?:[ab]{2})*\b)|c(?!a+b)"),
)
ESCAPES = ["\\", "\\n", "\\u0061", "\\u", "\\ud83e", "\\udded", "\\\\"]
BAD_BYTES = bytes.fromhex("808f909fa0bfc0c1c2dfe0edeff0f4f5ff")
BYTE_TOKENS = [f"<0x{byte:02X}>" for byte in range(256)]


@functools.cache
def charsmap():
    def codes(text):
        return " ".join(f"{ord(character):X}" for character in text)

    sentencepiece.set_min_log_level(2)
    with TemporaryDirectory() as folder:
        rules = Path(folder, "rules.tsv")
        rules.write_text("".join(f"{codes(key)}\t{codes(new)}\n" for key, new in RULES.items()))
        model = sentencepiece.SentencePieceNormalizer(rule_tsv=str(rules)).serialized_model_proto()
    return ModelProto.FromString(model).normalizer_spec.precompiled_charsmap


def coin(rng, chance=0.5):
    return rng.random() < chance


def text(rng, most=20, extra=()):
    units = [*COMMON, *rng.sample(RARE, rng.choice((0, 3, 8, 20))), *extra]
    return "".join(rng.choices(units, k=rng.randint(0, most)))


def normalizer(rng):
    content = rng.choice(["", " ", "b", "▁", "é B"])
    return rng.choice(
        [
            n.BertNormalizer(coin(rng), coin(rng), rng.choice([None, True, False]), coin(rng)),
            *(n.Lowercase(), n.StripAccents(), n.NFC(), n.NFD(), n.NFKC(), n.NFKD(), n.Nmt()),
            n.Strip(coin(rng, 0.7), coin(rng, 0.7)),
            n.Prepend(rng.choice(["▁", " ", "ab"])),
            n.Replace(rng.choice([" ", "a", "aa", "aba", " b"]), content),
            n.Replace(Regex(rng.choice([" {2,}", r"\s+", "[a-b]{3,}", r"\d", r"a\."])), content),
            n.Precompiled(charsmap()),
            n.Precompiled(charsmap()),
        ]
    )


def pre_tokenizer(rng):
    scheme = rng.choice(["always", "first", "first", "never"])
    return rng.choice(
        [
            *(p.BertPreTokenizer(), p.Whitespace(), p.WhitespaceSplit(), p.Digits(coin(rng))),
            p.Punctuation(rng.choice(BEHAVIOURS)),
            p.ByteLevel(add_prefix_space=coin(rng), use_regex=coin(rng)),
            p.Split(Regex(rng.choice(SPLITS)), rng.choice(BEHAVIOURS), coin(rng)),
            p.Split(rng.choice([" ", "aa", ". ", Regex(SPLITS[2])]), rng.choice(BEHAVIOURS)),
            *[p.Metaspace(rng.choice("▁▁b"), scheme, split=coin(rng, 0.7))] * 2,
        ]
    )


def words(rng, count):
    letters = [*rng.sample([r for r in RARE if len(r) == 1], 25), *"abce▁Ġ"]
    longer = ["".join(rng.choices("aaabbce▁#", k=rng.randint(2, 5))) for _ in range(count)]
    return list(dict.fromkeys([letter for letter in letters if coin(rng, 0.9)] + longer))


def tying_scores(rng, count):
    """A few float32 values, shared by many tokens, so that only rounding tells paths apart."""
    values = [struct.unpack("f", struct.pack("f", -rng.uniform(1, 14)))[0] for _ in range(4)]
    return rng.choices(rng.choice([values, [*values, -2.0, -4.0, 0.0, -0.3]]), k=count)


def affixed_bpe(rng):
    """Its affixes may also be plain text, so that one token has several readings."""
    prefix, suffix = rng.choice([("", "</w>"), ("", "b"), ("##", ""), ("a", "bc"), ("#", "▁")])
    letters = list(BYTE_OF_LETTER) if coin(rng) else [*"abceĠ▁#水"]
    forms = [(start, end) for start in ("", prefix) for end in ("", suffix)]
    tokens, merges = [start + letter + end for start, end in forms for letter in "abc"], []
    for _ in range(60):
        left, right = rng.choices(tokens, k=2)
        if right.startswith(prefix) and len(left + right) < 16:
            merges.append((left, right))
            tokens.append(left + right.removeprefix(prefix))
    keeps = rng.choice([1, 1, 0.9])
    symbols = (a + letter + b for a, b in forms for letter in letters if coin(rng, keeps))
    return models.BPE(
        {token: id_ for id_, token in enumerate(dict.fromkeys(["<unk>", *symbols, *tokens]))},
        merges,
        **({"unk_token": "<unk>"} if coin(rng) else {}),
        fuse_unk=coin(rng),
        continuing_subword_prefix=prefix,
        end_of_word_suffix=suffix,
    )


def byte_tokens(rng):
    """For byte fallback. Half of the time some are missing."""
    share = rng.choice([1, 1, 0.95, 0.7])
    return [token for token in BYTE_TOKENS if coin(rng, share)]


def model(rng, kind):
    if kind == "affixed-bpe":
        return affixed_bpe(rng)
    if kind == "wordpiece":
        prefix = rng.choice(["##", "##", "a", ""])
        tokens = dict.fromkeys(["<unk>", *words(rng, 30), *(prefix + w for w in words(rng, 30))])
        return models.WordPiece(
            {token: id_ for id_, token in enumerate(tokens)},
            unk_token="<unk>",
            continuing_subword_prefix=prefix,
            max_input_chars_per_word=rng.choice([4, 9, 100]),
        )
    if kind == "unigram":
        fallback = coin(rng, 0.4)
        tokens = ["<unk>", "<s>", *words(rng, 60), *byte_tokens(rng) * fallback]
        scores = tying_scores(rng, len(tokens))
        return models.Unigram(list(zip(tokens, scores, strict=True)), 0, fallback)
    tokens, merges = [*"abc", "Ġ" if kind == "bpe" else "▁"], []
    for _ in range(20):
        merges.append(tuple(rng.choices(tokens, k=2)))
        tokens.append("".join(merges[-1]))
    fallback = coin(rng, 0.3)
    symbols = list(BYTE_OF_LETTER)[coin(rng, 0.2) * 12 :] if kind == "bpe" else []
    tokens = dict.fromkeys(
        [*symbols, "<unk>", *tokens, *words(rng, 9), *byte_tokens(rng) * fallback]
    )
    return models.BPE(
        {token: id_ for id_, token in enumerate(tokens)},
        merges,
        **({"unk_token": "<unk>"} if coin(rng) else {}),
        fuse_unk=coin(rng),
        byte_fallback=fallback,
        ignore_merges=coin(rng),
    )


def finish(rng, tokenizer):
    """Gives `tokenizer` a template, truncation and padding, or not."""
    specials = [("S", 1), ("E", 2)]
    tokenizer.post_processor = rng.choice(
        [
            processors.ByteLevel(),
            processors.BertProcessing(*specials),
            processors.RobertaProcessing(*specials),
            processors.TemplateProcessing("$A E", "$A E $B:1 E:1", specials),
            processors.Sequence(
                [
                    processors.ByteLevel(),
                    processors.TemplateProcessing("S:1 S $A:1", "$A:1 S $B:0", specials),
                ]
            ),
        ]
    )
    if truncates := coin(rng, 0.7):
        strategy = rng.choice(["longest_first"] * 3 + ["only_first", "only_second"])
        side = rng.choice(["left", "right"])
        tokenizer.enable_truncation(rng.randint(4, 12), strategy=strategy, direction=side)
    if coin(rng):
        length, multiple = rng.choice([None, 1, 9, 16]), rng.choice([None, None, 3])
        side = rng.choice(["left", "right"]) if length or truncates else "right"
        tokenizer.enable_padding(
            direction=side,
            pad_id=3,
            pad_type_id=rng.randrange(2),
            length=length,
            pad_to_multiple_of=multiple,
        )


def tokenizer_json(rng, kind=None):
    """The file's bytes, and the added tokens."""
    kind = kind or rng.choice(KINDS)
    tokenizer = Tokenizer(model(rng, kind))
    if steps := [normalizer(rng) for _ in range(rng.choice([0, 1, 1, 2, 3]))]:
        tokenizer.normalizer = n.Sequence(steps)
    steps = [pre_tokenizer(rng) for _ in range(rng.choice([0, 1, 1, 2, 3]))]
    if kind == "bpe" or (kind == "affixed-bpe" and coin(rng)):
        steps += [p.ByteLevel(add_prefix_space=coin(rng), use_regex=coin(rng))]
        steps += [p.Digits()] * coin(rng, 0.2)
    if steps:
        tokenizer.pre_tokenizer = p.Sequence(steps)
    added = rng.sample(["<s>", "ab", "abc", "b ", " c", "  ", "É", "水", "c"], rng.randint(0, 4))
    for content in added:
        flags = ("single_word", "lstrip", "rstrip", "normalized", "special")
        tokenizer.add_tokens([AddedToken(content, **{flag: coin(rng, 0.35) for flag in flags})])
    if coin(rng):
        finish(rng, tokenizer)
    return json.dumps(json.loads(tokenizer.to_str())).encode(), added


def sentencepiece_model(rng, *, bpe=False, scale=1):
    """The file's bytes, and the pieces that are not ordinary."""
    proto, kinds = ModelProto(), ModelProto.SentencePiece
    special = {"<unk>": kinds.UNKNOWN, "<s>": kinds.CONTROL, "</s>": kinds.CONTROL}
    for piece in rng.sample(["ab", "A", "e\u0323", "▁▁", "c.c", "a b"], 3):
        special[piece] = rng.choice(
            [kinds.USER_DEFINED, kinds.USER_DEFINED, kinds.CONTROL if bpe else kinds.UNUSED]
        )
    proto.trainer_spec.byte_fallback = coin(rng, 0.4)
    pieces = special | dict.fromkeys(BYTE_TOKENS * proto.trainer_spec.byte_fallback, kinds.BYTE)
    proto.trainer_spec.model_type = proto.trainer_spec.BPE if bpe else proto.trainer_spec.UNIGRAM
    for word in [*words(rng, 200 if bpe else 60), *"abce▁#" * bpe]:
        pieces.setdefault(word.replace("\0", "0"), kinds.NORMAL)
    for (piece, kind), score in zip(pieces.items(), tying_scores(rng, len(pieces)), strict=True):
        proto.pieces.add(piece=piece, type=kind, score=score * scale)
    options = proto.normalizer_spec
    options.precompiled_charsmap = charsmap() * coin(rng, 0.8)
    options.add_dummy_prefix, options.remove_extra_whitespaces = coin(rng, 0.7), coin(rng, 0.7)
    options.escape_whitespaces = coin(rng, 0.9)
    proto.trainer_spec.treat_whitespace_as_suffix = coin(rng, 0.3)
    return proto.SerializeToString(), list(special)


def rank_file(rng):
    """The file's bytes, and the options that go with it."""
    longer = ["".join(rng.choices("aaabbce ", k=rng.randint(2, 5))) for _ in range(150)]
    tokens = [bytes([byte]) for byte in range(256)] + [t.encode() for t in dict.fromkeys(longer)]
    if coin(rng):
        rng.shuffle(tokens)
    lines = (b"%s %d\n" % (base64.b64encode(token), rank) for rank, token in enumerate(tokens))
    return b"".join(lines), {"pattern": rng.choice(SPLITS), "special": {"<s>": 900, "cb": 901}}


def tekken_json(rng):
    longer = dict.fromkeys(
        "".join(rng.choices("aaabbce ", k=rng.randint(2, 5))) for _ in range(150)
    )
    tokens = [*(bytes([byte]) for byte in range(256)), *map(str.encode, longer)]
    sizes = {"default_vocab_size": len(tokens) + 10, "default_num_special_tokens": 30}
    config = {"pattern": PATTERNS["tekken"], "num_vocab_tokens": len(tokens), "version": "v3"}
    vocab = [
        {"rank": rank, "token_bytes": base64.b64encode(token).decode(), "token_str": None}
        for rank, token in enumerate(tokens)
    ]
    return json.dumps({"config": config | sizes, "vocab": vocab}).encode()


def large_bpe(rng, count=110_000):
    """A tokenizer.json of at least `count` merges, perhaps with a few out of order."""
    letters, merges, known = "abce#Ġ12", [], set()
    tokens = list(letters)
    while len(merges) < count:
        # Tokens that end up as neighbours in some text make a merge that can fire.
        trained = Tokenizer(models.BPE({t: n for n, t in enumerate(tokens)}, merges))
        sample = "".join(rng.choices(letters, k=40 * len(tokens) + 99))
        words = [sample[start : start + 60] for start in range(0, len(sample), 60)]
        pairs = Counter(two for one in trained.encode_batch(words) for two in pairwise(one.tokens))
        for pair, _ in pairs.most_common(len(tokens)):
            if (token := "".join(pair)) not in known:
                known.add(token)
                merges.append(pair)
                tokens.append(token)
    for _ in range(rng.choice([0, 200])):
        merges.insert(rng.randrange(count), merges.pop(rng.randrange(count)))
    vocab = {token: id_ for id_, token in enumerate(dict.fromkeys([*BYTE_OF_LETTER, *tokens]))}
    tokenizer = Tokenizer(models.BPE(vocab, merges))
    tokenizer.pre_tokenizer = p.ByteLevel(add_prefix_space=False, use_regex=False)
    return tokenizer.to_str().encode()


def source(rng, kind, folder):
    """The path of a new source of `kind`, its options, and its tokens that are not ordinary."""
    options = {}
    if kind in FAMILIES:
        import random_families

        return random_families.source(rng, kind, folder)
    if kind == "ranks":
        (data, options), special = rank_file(rng), ["<s>"]
    elif kind == "tekken":
        data, options, special = tekken_json(rng), {"control_tokens": coin(rng)}, ["<s>", "[INST]"]
    elif kind == "gguf":
        import random_gguf

        path = random_gguf.vocabulary(rng, rng.choice(random_gguf.KINDS), folder / "source")
        data, special = path.read_bytes(), [*random_gguf.ADDED, "\n"]
    elif kind == "large-bpe":
        data, special = large_bpe(rng), [*"#12"]
    elif kind.startswith("sentencepiece"):
        data, special = sentencepiece_model(rng, bpe="bpe" in kind, scale=rng.choice([1, 200]))
        if coin(rng):
            options = {"control_tokens": coin(rng), "special": {"<s>b": 900, "cb▁": 901}}
            special += options["special"]
    else:
        data, special = tokenizer_json(rng, kind)
    (folder / "source").write_bytes(data)
    return folder / "source", options | {"pairs": coin(rng)}, special


def documents(rng, count, special, *, pairs):
    def one():
        return text(rng, rng.choice([3, 8, 20, 20, 150]), special)

    return [(one(), one()) if pairs and coin(rng) else one() for _ in range(count)]


def span_options(rng):
    """Offsets, and often windows or escapes."""
    options = {"offsets": True} | ({"unescape": "json"} if coin(rng, 0.2) else {})
    if coin(rng, 0.4):
        return options | {"max_length": rng.randint(9, 14), "stride": rng.randrange(4)}
    return options | ({"max_length": 0, "pad": False} if coin(rng) else {})


def rough_documents(rng, count, special, spec):
    """Some have bad bytes, and escapes if the core reads those."""

    def half():
        data = text(rng, rng.choice([3, 8, 20, 60]), [*special, *ESCAPES * spec.unescapes]).encode()
        at = rng.randint(0, len(data))
        return data[:at] + bytes(rng.choices(BAD_BYTES, k=rng.choice([0, 0, 0, 2]))) + data[at:]

    pairs = (half() if spec.pairs and coin(rng) else None for _ in range(count))
    return [Document(half(), coin(rng, 0.2), coin(rng, 0.8), pair) for pair in pairs]


TO_TRIM = [*"aab   é水\n\u3000", "<mask>", "<end>", "    "]


def trimming_bpe(*, keeps_first, prefixes):
    """Like RoBERTa, with tokens that have spaces at either end, or that strip them."""
    merges = [("Ġ", "a"), ("Ġ", "Ġ"), ("ĠĠ", "b"), ("b", "Ġ"), ("Ġ", "Ã"), ("Ġa", "ĠĠ")]
    tokens = [*BYTE_OF_LETTER, *map("".join, merges)]
    tokenizer = Tokenizer(models.BPE({token: id_ for id_, token in enumerate(tokens)}, merges))
    tokenizer.pre_tokenizer = p.ByteLevel(add_prefix_space=prefixes, use_regex=keeps_first)
    tokenizer.add_tokens([AddedToken("<mask>", lstrip=True), AddedToken("<end>", rstrip=True)])
    tokenizer.add_tokens([AddedToken("    ", normalized=False)])
    tokenizer.post_processor = processors.RobertaProcessing(("E", 2), ("S", 1), True, keeps_first)
    return tokenizer


def generated(rng, kind, folder, **build):
    """As `source`, for one that has a core, in `folder`/core.

    Most random tokenizers allow no cut. For a cache, the first few of those are passed over.
    """
    tries = TRIES_FOR_CUTS if "word_cache" in build else 0
    while True:
        path, options, special = source(rng, kind, folder)
        options |= {"control_tokens": True} if "chat" in build else {}
        with suppress(UnsupportedError):
            tries -= 1
            if tries > 0 and not safe_seams(tokrtl.load_spec(path, **options), WORD_SEAMS):
                continue
            tokrtl.generate(path, folder / "core", **(options | build))
            return path, options, special


def relative(rng, kind, path):
    """The path of another vocabulary with the stages of the one at `path`, and about its size."""
    if kind in FAMILIES:
        import random_families

        return random_families.relative(rng, kind, path)
    if kind == "ranks":
        data, _ = rank_file(rng)
    elif kind == "tekken":
        data = tekken_json(rng)
    elif kind == "gguf":  # the same tokens, with two of them exchanged
        data, size = path.read_bytes(), (1).to_bytes(8, "little")
        data = b"".join(
            {size + b"#": size + b"b", size + b"b": size + b"#"}.get(part, part)
            for part in re.split(b"(" + size + b"[#b])", data)
        )
    elif kind.startswith("sentencepiece"):
        proto = ModelProto.FromString(path.read_bytes())
        pieces = [piece for piece in proto.pieces if piece.type == piece.NORMAL]
        texts = rng.sample([piece.piece for piece in pieces], len(pieces))
        for piece, text in zip(pieces, texts, strict=True):
            piece.piece = text
        data = proto.SerializeToString()
    else:
        root = json.loads(path.read_bytes())
        own, new = root["model"], json.loads(Tokenizer(model(rng, kind)).to_str())["model"]
        fixed = ["byte_fallback"]
        if kind == "affixed-bpe":
            fixed += ["continuing_subword_prefix", "end_of_word_suffix"]
        while any(new.get(key) != own.get(key) for key in fixed):
            new = json.loads(Tokenizer(model(rng, kind)).to_str())["model"]
        own |= {key: new[key] for key in ("vocab", "merges") if key in new}
        if kind != "unigram":
            own["vocab"] = dict(
                zip(
                    own["vocab"],
                    rng.sample(range(len(own["vocab"])), len(own["vocab"])),
                    strict=True,
                )
            )
        data = json.dumps(root).encode()
    path.with_name("relative").write_bytes(data)
    return path.with_name("relative")
