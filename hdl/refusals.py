"""Options that are refused for what they meet: a source, a tokenizer or a call.

What an option's own declaration can say, such as its range, `golden.options.checked` refuses.
"""

from collections.abc import Container, Mapping

from ..golden.errors import TokrtlError
from ..golden.options import one_of
from ..golden.settings import SETTINGS
from ..golden.spec import Bpe, Spec
from .config import ALL_OPTIONS, LEAST_WORDS, LIMITS, WIDEST_SLICE, Build, Options, build_of


def refuse_for_source(options: Options, kinds: Container[str]) -> None:
    """`kinds` are those of source that this one counts as."""
    for name, value in options.items():
        option = ALL_OPTIONS[name]
        is_taken = not option.only_for or any(kind in kinds for kind in option.only_for)
        # In the other formats, text spells special tokens anyway.
        if not is_taken and (name, value) != ("control_tokens", True):
            raise TokrtlError(
                f"{option.flag} is for {one_of(option.only_for)}: this source sets its own"
            )


def refuse_for_tokenizer(options: Options, spec: Spec) -> None:
    """`spec` has the settings applied, and may have a stride of its own."""
    build = build_of(options)
    if build.count_only and (spec.offsets or spec.stride is not None):
        other = "--offsets" if spec.offsets else "--stride"
        raise TokrtlError(f"--count-only cannot go with {other}: it sends no ids")
    if options.get("chat") and options.get("control_tokens") is False:
        raise TokrtlError("--chat cannot go with --no-control-tokens: a template spells them")
    is_shortened = build.fragment_length != ALL_OPTIONS["fragment_length"].default
    if is_shortened and build.has_encoder and not isinstance(spec.model, Bpe):
        raise TokrtlError(f"--fragment-length is for BPE, and this model is {spec.model_name}")
    if build.word_cache:
        _refuse_for_word_cache(options, build, spec)


def _refuse_for_word_cache(options: Options, build: Build, spec: Spec) -> None:
    words, width = build.word_cache, build.bus_bytes
    if words < LEAST_WORDS or words.bit_count() > 1:
        raise TokrtlError(f"--word-cache must be a power of two from {LEAST_WORDS} on, not {words}")
    if width > WIDEST_SLICE and width % WIDEST_SLICE:
        raise TokrtlError(
            f"with --word-cache, --in-bytes must be at most {WIDEST_SLICE} or a multiple of that, "
            f"not {width}"
        )
    reasons = {
        "--offsets: an entry has no room for them": spec.offsets,
        "--chat: a conversation is never cut into words": options.get("chat"),
        "--decoder-only: it is part of the encoder": build.decoder_only,
    }
    for reason, applies in reasons.items():
        if applies:
            raise TokrtlError(f"--word-cache cannot go with {reason}")


def refuse_idle_stop_ids(given: Options, whole: Options) -> None:
    """`whole` has the options of a folder that is the source too."""
    if given.get("stop") and not (build_of(whole).has_decoder or whole.get("chat")):
        raise TokrtlError("--stop has no effect alone: add --decoder or --chat")


def refuse_hardware_options(
    given: Mapping[str, object], *, allowed: Container[str], taker: str
) -> None:
    """For a call that takes only some options, and must not pass over the others in silence."""
    for name, value in given.items():
        if name not in allowed and name in ALL_OPTIONS and value != ALL_OPTIONS[name].default:
            raise TokrtlError(f"{taker} cannot apply {name}={value!r}: {_way_to(name)}")


def _way_to(name: str) -> str:
    if name in SETTINGS:
        return "give it to tokrtl.load_spec"
    if name in LIMITS or name == "count_only":
        return "give it to the component, such as tokrtl.Core"
    if name in ("decoder", "decoder_only"):
        return "tokrtl.Decoder(spec) is the decoder"
    return "give it to tokrtl.generate, and use the folder through tokrtl.VerilogCore"
