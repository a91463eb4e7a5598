"""Applies a user's settings to the spec that was read, and to its reference."""

from dataclasses import replace

from .errors import TokrtlError, UnsupportedError
from .offsets.plan import check_offsets
from .options import checked, flag_of
from .reference import Reference
from .settings import MAX_HELD, MAX_LENGTH, MAX_STOP_IDS, SETTINGS, SIDES, Settings
from .spec import ID_BITS, Padding, Spec, Template, Truncation, template_between


def apply_settings(read: Spec, reference: Reference, settings: Settings) -> Spec:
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


def _stop_ids(ids: list[int], reference: Reference) -> tuple[int, ...]:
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


def _template(read: Template, reference: Reference, settings: Settings) -> Template:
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
    read: Truncation | None, reference: Reference, settings: Settings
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
    read: Padding | None, truncation: Truncation | None, reference: Reference, settings: Settings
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
