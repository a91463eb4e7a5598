"""The decoder: packets of ids in, packets of valid UTF-8 out."""

from collections.abc import Callable

from ...golden.decoder import Ids, decode
from ...golden.decoding import Decoding
from ...hdl.config import Build, Limits
from ...hdl.decoder.core import detokenizer
from ...hdl.packing.store import Store
from ...hdl.stage import Blueprints
from ...hdl.tops import Bus, Packeting, Vocabulary
from ...sim.benches.stimulus import random_packets
from ...sim.framing import DecoderFraming
from ...sim.module import Module
from ...sim.packets import Text

PACKETS = 40


class DecoderModule(Module[Ids, Text]):
    name, suffix, prefix = "decoder", "_decoder", "decoder_"

    @staticmethod
    def is_in(build: Build) -> bool:
        return build.has_decoder

    def buses(self) -> tuple[Bus, Bus]:
        return Bus("ids", self.build.out_ids), Bus("bytes", self.build.in_bytes or 1)

    def stages(self, vocabulary: Vocabulary, limits: Limits, store: Store) -> Blueprints:
        return {"detokenize": detokenizer(_rules_of(vocabulary), limits, store)}

    def packeting(self, vocabulary: Vocabulary) -> Packeting:
        return Packeting(may_stop=bool(vocabulary.spec.stop_ids))

    @property
    def framing(self) -> DecoderFraming:
        return DecoderFraming(in_band=self.build.in_band)

    def golden(self, vocabulary: Vocabulary) -> Callable[[Ids], Text]:
        return lambda packet: Text(*decode(_rules_of(vocabulary), packet))

    def stimulus(self, vocabulary: Vocabulary, seed: int) -> list[Ids]:
        return random_packets(_rules_of(vocabulary), seed, PACKETS, in_band=self.build.in_band)


def _rules_of(vocabulary: Vocabulary) -> Decoding:
    assert vocabulary.decoding, "it is read whenever the options ask for a decoder"
    return vocabulary.decoding
