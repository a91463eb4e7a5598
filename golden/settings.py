"""The choices that a user may make about a tokenizer, beyond what its source says."""

from typing import Annotated, Any, Literal, TypedDict

from .options import Option, declared, one_of
from .readers.presets import MODELS, PATTERNS
from .spec import ID_BITS

Side = Literal["left", "right"]
SIDES = ("left", "right")
WORD_LIST, RANK_FILE, GGUF_FILE = "a vocab.txt", "a rank file", "a GGUF file"
MODEL_FILE, BIN_FILE, TEKKEN_FILE = "a .model file", "a .bin file", "a tekken.json"
RWKV_FILE = "an RWKV vocabulary"

MAX_LENGTH = 1 << 31
MAX_STOP_IDS = 32
MAX_HELD = 1 << 16
"""The most ids that a core pads to, or holds back to truncate."""


class Settings(TypedDict, total=False):
    revision: Annotated[
        str,
        Option("the branch, tag or commit of a Hub name", metavar="NAME", of_vocabulary=True),
    ]
    subfolder: Annotated[
        str,
        Option(
            "where the tokenizer is, in a folder or under a Hub name",
            metavar="PATH",
            of_vocabulary=True,
        ),
    ]
    max_length: Annotated[
        int,
        Option(
            "truncates to this many ids, with the template's. 0 turns the source's truncation off",
            most=MAX_LENGTH,
        ),
    ]
    truncate_side: Annotated[Side, Option("where ids are cut off", refines="max_length")]
    truncation: Annotated[
        Literal["longest_first", "only_first", "only_second"],
        Option("which half of a pair is cut", refines="max_length"),
    ]
    stride: Annotated[
        int,
        Option(
            "sends what truncation would cut off too, in windows that overlap by this many ids",
            most=MAX_HELD,
            refines="max_length",
        ),
    ]
    pad: Annotated[bool, Option("pads to the maximum length, or turns the source's padding off")]
    pad_side: Annotated[Side, Option("where padding goes", refines="pad")]
    pad_id: Annotated[
        int,
        Option(
            "the id of padding",
            metavar="ID",
            most=(1 << ID_BITS) - 1,
            refines="pad",
            of_vocabulary=True,
        ),
    ]
    pairs: Annotated[bool, Option("lets two packets be one document, with type ids")]
    offsets: Annotated[
        bool,
        Option(
            "sends with each id the bytes of the text that it stands for",
            default=False,
            not_with={"chat": (True,)},
        ),
    ]
    bos: Annotated[bool, Option("starts with that id, or leaves out the template's first ids")]
    eos: Annotated[bool, Option("ends with that id, or leaves out the template's last ids")]
    lowercase: Annotated[
        bool, Option("the casing", opposite="--cased", only_for=(WORD_LIST,), of_vocabulary=True)
    ]
    pattern: Annotated[
        str,
        Option(
            f"how text is split: a regex, or {one_of([n for n in PATTERNS if n not in MODELS])}. "
            f"For a rank file, {one_of(list(MODELS))} gives all of that model's rules",
            metavar="REGEX",
            only_for=(RANK_FILE, GGUF_FILE),
            of_vocabulary=True,
        ),
    ]
    special: Annotated[
        dict[str, int],
        Option(
            "a special token; may be repeated",
            metavar="TEXT=ID",
            only_for=(RANK_FILE, MODEL_FILE, BIN_FILE, RWKV_FILE),
            of_vocabulary=True,
        ),
    ]
    control_tokens: Annotated[
        bool,
        Option(
            "lets text spell control tokens, such as <s> and </s>, as it does in other formats",
            only_for=(MODEL_FILE, BIN_FILE, TEKKEN_FILE),
            of_vocabulary=True,
        ),
    ]
    chat: Annotated[
        bool,
        Option(
            "takes conversations too, a packet a message, and wraps them in the model's template",
            default=False,
            not_with={"pairs": (True,)},
        ),
    ]
    chat_template: Annotated[
        str,
        Option(
            "a Jinja template, or a config that holds one, in place of the model's",
            metavar="FILE",
            refines="chat",
            of_vocabulary=True,
        ),
    ]
    chat_var: Annotated[
        dict[str, Any],
        Option(
            "a variable of the template, in JSON or as text; may be repeated",
            metavar="NAME=VALUE",
            refines="chat",
            of_vocabulary=True,
        ),
    ]
    stop: Annotated[
        list[int],
        Option(
            "an id at which the decoder ends its packet; may be repeated. "
            "With chat, the default is the model's own",
            metavar="ID",
            of_vocabulary=True,
        ),
    ]
    unescape: Annotated[
        Literal["none", "json"],
        Option("text comes as it stands between the quotes of a JSON string", default="none"),
    ]


SETTINGS = declared(Settings)
PLACES = {"revision", "subfolder"}
"""They say where a source is. A core has its own copy, and does not keep them."""
