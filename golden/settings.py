"""The choices that a user may make about a tokenizer, beyond what its source says."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, Any, Literal, TypedDict

from .errors import TokrtlError, UnsupportedError
from .offsets.plan import check_offsets
from .options import Option, checked, declared, flag_of, one_of
from .readers.presets import MODELS, PATTERNS
from .spec import ID_BITS, Padding, Spec, Template, Truncation, template_between

if TYPE_CHECKING:  # the command line needs the declarations, and no library
    from .reference import Reference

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


def apply_settings(read: Spec, reference: "Reference", settings: Settings) -> Spec:
    """The spec with `settings`, which `reference` follows from now on."""
    checked(SETTINGS, settings)
    truncation = _truncation(read.truncation, reference, settings)
    spec = replace(
        read,
        template=_template(read.template, reference, settings),
        truncation=truncation,
        stride=settings.get("stride", read.stride) if truncation else None,
        offsets=settings.get("offsets", False),
        padding=_padding(read.padding, truncation, reference, settings),
        pairs=settings.get("pairs", False),
        unescapes=settings.get("unescape") == "json",
        stop_ids=_stop_ids(settings.get("stop", []), reference),
    )
    _check(spec)
    reference.take_options(settings)
    reference.follow(spec, read=read)
    return spec


def _stop_ids(ids: list[int], reference: "Reference") -> tuple[int, ...]:
    if len(ids) > MAX_STOP_IDS:
        raise UnsupportedError(f"a list of over {MAX_STOP_IDS} stop ids")
    for id_ in ids:
        if type(id_) is not int or not 0 <= id_ <= reference.highest_id():
            raise TokrtlError(f"--stop {id_!r} is no id of this vocabulary")
    return tuple(sorted({*ids}))


def _refuse_refinements(absent: str, settings: Settings) -> None:
    for name in settings:
        if SETTINGS[name].refines == absent:
            raise TokrtlError(f"{flag_of(name)} needs {flag_of(absent)}")


def _template(read: Template, reference: "Reference", settings: Settings) -> Template:
    ids = [slot.id for slot in read.single]
    sides = {"bos": ids[: ids.index(None)], "eos": ids[ids.index(None) + 1 :]}
    own = {role: [id_ for id_ in some if id_ is not None] for role, some in sides.items()}
    ends = dict(own)
    for role in ends:
        if settings.get(role) is False:
            ends[role] = []
        elif settings.get(role) and not ends[role]:
            if (id_ := reference.id_of(role)) is None:
                raise TokrtlError(f"--{role} was given, but this source has no such token")
            ends[role] = [id_]
    if ends == own:
        return read
    ends_once = read.ends_once and bool(ends["eos"])
    return replace(template_between(ends["bos"], ends["eos"]), ends_once=ends_once)


def _truncation(
    read: Truncation | None, reference: "Reference", settings: Settings
) -> Truncation | None:
    length = settings.get("max_length", read.max_length if read else 0)
    if not 0 <= length <= MAX_LENGTH:
        raise TokrtlError(f"the maximum length must be 0 to {MAX_LENGTH:,}, not {length}")
    if not length:
        _refuse_refinements("max_length", settings)
        return None
    read = read or Truncation(max_length=length, left=reference.truncates_left)
    return Truncation(
        max_length=length,
        strategy=settings.get("truncation", read.strategy),
        left=settings.get("truncate_side", SIDES[not read.left]) == "left",
    )


def _padding(
    read: Padding | None, truncation: Truncation | None, reference: "Reference", settings: Settings
) -> Padding | None:
    if settings.get("pad"):
        if truncation is None:
            raise TokrtlError("--pad needs --max-length")
        id_ = settings.get("pad_id", read.id if read else reference.id_of("pad"))
        if id_ is None:
            raise TokrtlError("this source has no padding token: give its id with --pad-id")
        read = read or Padding(length=0, id=id_, left=reference.pads_left)
        read = replace(read, length=truncation.max_length, multiple=1)
    elif read is None or "pad" in settings:
        _refuse_refinements("pad", settings)
        return None
    left = settings.get("pad_side", SIDES[not read.left]) == "left"
    return replace(read, id=settings.get("pad_id", read.id), left=left)


def _check(spec: Spec) -> None:
    if spec.pairs and spec.template.pair is None:
        raise UnsupportedError(
            "--pairs with a template that does not hold A, then B, once each, in types 0 and 1,"
        )
    if cut := spec.truncation:
        added = [spec.template.added(pair=pair, with_ids=True) for pair in (False, spec.pairs)]
        if cut.max_length < max(added):
            raise TokrtlError(
                f"a maximum length of {cut.max_length} is under the template's {max(added)} ids"
            )
        if (cut.left or spec.pairs) and cut.max_length > MAX_HELD:
            raise UnsupportedError(f"truncating pairs, or on the left, to over {MAX_HELD:,} ids")
        if spec.stride is not None:
            _check_stride(spec.stride, cut.max_length, max(added))
    if spec.offsets:
        check_offsets(spec)
    if fill := spec.padding:
        if not 0 <= fill.id < 1 << ID_BITS:
            raise TokrtlError(f"the padding id must be 0 to {(1 << ID_BITS) - 1:,}, not {fill.id}")
        if max(fill.length, fill.multiple) > MAX_HELD:
            raise UnsupportedError(f"padding to over {MAX_HELD:,} ids")
        if fill.left and not fill.length and not (cut and cut.max_length <= MAX_HELD):
            raise UnsupportedError(
                f"padding to a multiple on the left, with no truncation to {MAX_HELD:,} or fewer,"
            )


def _check_stride(stride: int, max_length: int, added: int) -> None:
    if max_length > MAX_HELD:
        raise UnsupportedError(f"a window of over {MAX_HELD:,} ids")
    if stride >= max_length - added:
        raise TokrtlError(
            f"a stride of {stride} leaves no room for new ids: a window of {max_length} holds "
            f"{max_length - added} beside the template's. Lower --stride, or raise --max-length"
        )
