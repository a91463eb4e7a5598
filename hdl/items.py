"""What travels between stages. These layouts are part of the generated folder's format."""

from amaranth import Value
from amaranth.hdl import ShapeLike
from amaranth.lib import data, enum, stream
from amaranth.lib.wiring import In, Out, Signature

from ..golden.spec import ID_BITS


class Kind(enum.Enum, shape=2):  # type: ignore[call-arg]
    TEXT = 0
    """The value is still to be tokenized: a code point, or a symbol after the splitter."""
    ID = 1
    """The value is a finished id, which later stages pass on in order."""
    END = 2
    """The document ends. The value is its status."""
    UNKNOWN = 3
    """Only inside a stage. In the merge engine, a character that has no token."""


OPTIONS = data.StructLayout({"plain_text": 1, "no_template": 1, "pair": 1})
"""The same on every item of a document."""

HEADER = data.StructLayout({"role": 2, "more": 1, "continues": 1})
"""Of a message. Up to the stage `chat`, it comes before the text, as the value of an id."""

IN_USER = data.StructLayout({"options": OPTIONS, "header": HEADER, "spare": 1})
"""What `s_axis_tuser` holds. A core without chat reads only the options."""

CONVERSATION = 0b111
"""The options of every conversation. A core with chat takes no pairs, so no other has them."""


def is_conversation(item: data.View) -> Value:
    return item.options.pair


def has_more(user: Value) -> Value:
    """Whether a packet with this `s_axis_tuser` is a message, and not its conversation's last."""
    header = IN_USER(user).header
    return header.role.any() & header.more


NO_SIDEBAND = data.StructLayout({})
"""A *sideband* is data of a core's own choosing on each item, which stages pass on without reading.

What a stage makes of one item has that item's sideband. What it makes of several has the sideband
of one of them, or in a model of some item of the same piece. The template and padding have 0.
Some stages do read two sidebands: offsets, in `spans.layout`, and rows, in `output.rows`.
"""


def carrying(sideband: data.Layout, **own: ShapeLike) -> data.StructLayout:
    """A layout with the fields `own`, and those that `carried` hands on."""
    return data.StructLayout({**own, "options": OPTIONS, "sideband": sideband})


def carried(item: data.View) -> dict[str, data.View]:
    """The fields that go on unchanged, whatever else a stage makes of `item`."""
    return {"options": item.options, "sideband": item.sideband}


def item_layout(sideband: data.Layout = NO_SIDEBAND) -> data.StructLayout:
    """`first` marks text that starts a piece; text after an id or an end starts one regardless.

    `origin` marks text that comes from the document's first character. On an id both are 0, but
    after the stage `windows`, `origin` says that the id is in a later window of its half.
    """
    return carrying(sideband, value=ID_BITS, kind=Kind, first=1, origin=1)


def output_layout(sideband: data.Layout = NO_SIDEBAND) -> data.StructLayout:
    """An item from the template on."""
    return carrying(sideband, value=ID_BITS, kind=Kind, padding=1, type_id=1)


ITEM, OUTPUT = item_layout(), output_layout()

STATUS_BITS = 8
OUT_USER = data.StructLayout({"status": STATUS_BITS, "padding": 1, "type_id": 1, "spare": 6})
"""What `m_axis_tuser` holds."""

OFFSET_BITS = 32
USER_WITH_OFFSETS = data.StructLayout(
    {
        **{name: OUT_USER.members[name] for name in ("status", "padding", "type_id")},
        "starts_word": 1,
        "spare": 5,
        "start": OFFSET_BITS,
        "end": OFFSET_BITS,
    }
)


def out_user(*, offsets: bool) -> data.StructLayout:
    return USER_WITH_OFFSETS if offsets else OUT_USER


def id_beat(*, offsets: bool, ids: int = 1) -> data.StructLayout:
    """Each id has its own part of `user`. The status is in the lowest."""
    user = out_user(offsets=offsets)
    return data.StructLayout({"data": 32 * ids, "keep": ids, "last": 1, "user": user.size * ids})


def text_beat(width: int) -> data.StructLayout:
    return data.StructLayout({"data": 8 * width, "keep": width, "last": 1, "user": 8})


def cut_beat(width: int) -> data.StructLayout:
    """With a bit of `cuts` for each byte that starts a word.

    If that byte is not kept, it was a space, which the cut drops.
    """
    return data.StructLayout({**text_beat(width).members, "cuts": width})


BYTE_BEAT = text_beat(1)
ID_BEAT = id_beat(offsets=False)
ID_BEAT_IN = data.StructLayout({"data": 32, "keep": 1, "last": 1, "user": 8})
BYTE_BEAT_OUT = data.StructLayout({"data": 8, "keep": 1, "last": 1, "user": OUT_USER.size})


def is_text(item: data.View) -> Value:
    return item.kind == Kind.TEXT


def is_end(item: data.View) -> Value:
    return item.kind == Kind.END


def stage_members(i: data.Layout, o: data.Layout) -> Signature:
    return Signature({"i": In(stream.Signature(i)), "o": Out(stream.Signature(o))})
